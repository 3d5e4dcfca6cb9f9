//! The source program as a debugger sees it: files, types, scopes and variables.

use crate::{Symbol, Type};
use cranelift_entity::PrimaryMap;
use rustc_hash::FxHashMap;
use strum::{EnumString, IntoStaticStr};

crate::ids! {
    FileId "file";
    SourceTypeId "type";
    ScopeId "scope";
    /// A variable or parameter of the source program.
    ProvenanceId "variable";
}

/// Empty if the module has no debug information.
#[derive(Clone, Default, Debug)]
pub struct Source {
    pub language: Language,
    /// The first is the module's own.
    pub files: PrimaryMap<FileId, SourceFile>,
    pub types: PrimaryMap<SourceTypeId, SourceType>,
    pub scopes: PrimaryMap<ScopeId, Scope>,
    pub variables: PrimaryMap<ProvenanceId, Provenance>,
    pub statics: Vec<Static>,
    /// The types made so far for those of Mach.
    pub(super) of_mach: FxHashMap<Type, SourceTypeId>,
}

/// Whose expressions and printing a debugger uses.
#[derive(Clone, Copy, PartialEq, Eq, Default, Debug, EnumString, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Language {
    C,
    /// Shows module paths best.
    #[default]
    Cpp,
    /// Only lines are described, and the assembler writes the rest, in a DWARF that any reader knows.
    None,
}

#[derive(Clone, PartialEq, Eq, Debug)]
pub struct SourceFile {
    pub path: String,
    /// What a relative path starts from; may be empty.
    pub directory: String,
}

/// A place in a source file. Lines and columns count from 1, and 0 stands for none.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Line {
    pub file: FileId,
    pub number: u32,
    pub column: u32,
}

#[derive(Clone, PartialEq, Eq, Debug)]
pub struct Scope {
    pub kind: ScopeKind,
    /// Empty for a block.
    pub name: String,
    /// Declared earlier. A block lies in a block or a function, and the others in a module or in none.
    pub parent: Option<ScopeId>,
    pub line: Option<Line>,
}

#[derive(Clone, PartialEq, Eq, Debug)]
pub enum ScopeKind {
    /// One step of a module path.
    Module,
    Function {
        result: Option<SourceTypeId>,
    },
    Block,
}

/// Where a variable comes from. Its module path is that of its scope.
#[derive(Clone, PartialEq, Eq, Debug)]
pub struct Provenance {
    pub name: String,
    pub ty: SourceTypeId,
    /// Only a [`Static`] may have none.
    pub scope: Option<ScopeId>,
    pub line: Option<Line>,
    /// Its place among its function's parameters, from 1.
    pub parameter: Option<u16>,
    /// The front end's own number for it. A debugger sees it as a type named `__stamp_N`.
    pub stamp: Option<u64>,
}

/// A variable that lives at a symbol.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Static {
    pub variable: ProvenanceId,
    pub symbol: Symbol,
}

#[derive(Clone, PartialEq, Eq, Debug)]
pub struct SourceType {
    /// May be empty.
    pub name: String,
    pub module: Option<ScopeId>,
    /// In bytes.
    pub size: u64,
    pub kind: TypeKind,
}

/// Types may refer to each other in any order. Where one is optional, none stands for `void`.
#[derive(Clone, PartialEq, Eq, Debug)]
pub enum TypeKind {
    Base(Encoding),
    Derived(Derivation, Option<SourceTypeId>),
    Struct(Vec<SourceField>),
    Union(Vec<SourceField>),
    /// A struct whose fields are declared elsewhere.
    Opaque,
    /// Outermost dimension first; a count may be unknown.
    Array {
        element: SourceTypeId,
        counts: Vec<Option<u64>>,
    },
    Enum(Vec<Enumerator>),
    /// One of several structs, told apart by an integer.
    Variant {
        tag_offset: u64,
        tag_size: u64,
        cases: Vec<VariantCase>,
    },
    Function {
        params: Vec<SourceTypeId>,
        result: Option<SourceTypeId>,
    },
}

#[derive(Clone, Copy, PartialEq, Eq, Debug, EnumString, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Encoding {
    Signed,
    Unsigned,
    Float,
    Complex,
    Bool,
    SignedChar,
    UnsignedChar,
    Unicode,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug, EnumString, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Derivation {
    Pointer,
    Reference,
    /// Another name.
    Alias,
    Const,
    Volatile,
}

#[derive(Clone, PartialEq, Eq, Debug)]
pub struct SourceField {
    pub name: String,
    pub ty: SourceTypeId,
    pub place: FieldPlace,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum FieldPlace {
    /// So many bytes in.
    Offset(u64),
    Bits {
        offset: u64,
        width: u64,
    },
    /// A base class, so many bytes in.
    Base(u64),
}

#[derive(Clone, PartialEq, Eq, Debug)]
pub struct Enumerator {
    pub name: String,
    pub value: i128,
}

#[derive(Clone, PartialEq, Eq, Debug)]
pub struct VariantCase {
    pub name: String,
    /// None for the case that every other value stands for.
    pub tag: Option<u64>,
    /// A struct whose offsets count from the start of the whole.
    pub fields: Option<SourceTypeId>,
}

impl Source {
    pub fn is_empty(&self) -> bool {
        self.files.is_empty()
    }

    pub fn add_file(&mut self, path: impl Into<String>) -> FileId {
        self.files.push(SourceFile { path: path.into(), directory: String::new() })
    }

    pub fn add_type(&mut self, name: impl Into<String>, size: u64, kind: TypeKind) -> SourceTypeId {
        self.types.push(SourceType { name: name.into(), module: None, size, kind })
    }

    pub fn add_module(&mut self, name: impl Into<String>, parent: Option<ScopeId>) -> ScopeId {
        self.scopes.push(Scope { kind: ScopeKind::Module, name: name.into(), parent, line: None })
    }

    pub fn add_function(&mut self, name: impl Into<String>, module: Option<ScopeId>, line: Line) -> ScopeId {
        let kind = ScopeKind::Function { result: None };
        self.scopes.push(Scope { kind, name: name.into(), parent: module, line: Some(line) })
    }

    pub fn add_block(&mut self, parent: ScopeId, line: Line) -> ScopeId {
        let block =
            Scope { kind: ScopeKind::Block, name: String::new(), parent: Some(parent), line: Some(line) };
        self.scopes.push(block)
    }

    /// A local variable, with no stamp.
    pub fn add_variable(
        &mut self,
        name: impl Into<String>,
        ty: SourceTypeId,
        scope: ScopeId,
        line: Line,
    ) -> ProvenanceId {
        let (scope, line) = (Some(scope), Some(line));
        self.variables.push(Provenance { name: name.into(), ty, scope, line, parameter: None, stamp: None })
    }
}

impl Line {
    pub fn new(file: FileId, number: u32) -> Line {
        Line { file, number, column: 0 }
    }
}

impl TypeKind {
    /// The types that it mentions.
    pub fn parts(&self) -> Vec<SourceTypeId> {
        match self {
            TypeKind::Base(_) | TypeKind::Opaque | TypeKind::Enum(_) => Vec::new(),
            TypeKind::Derived(_, target) => target.iter().copied().collect(),
            TypeKind::Struct(fields) | TypeKind::Union(fields) => {
                fields.iter().map(|field| field.ty).collect()
            }
            TypeKind::Array { element, .. } => vec![*element],
            TypeKind::Variant { cases, .. } => cases.iter().filter_map(|case| case.fields).collect(),
            TypeKind::Function { params, result } => params.iter().chain(result).copied().collect(),
        }
    }
}
