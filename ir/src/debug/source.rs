//! The source program as a debugger sees it: files, types, scopes and variables.

use crate::{Symbol, Type};
use cranelift_entity::PrimaryMap;
use rustc_hash::FxHashMap;
use strum::{EnumString, IntoStaticStr};

crate::ids! {
    /// One of the source's files.
    FileId "file";
    /// One of the source's types.
    SourceTypeId "type";
    /// One of the source's modules, functions and blocks.
    ScopeId "scope";
    /// A variable or parameter of the source program.
    ProvenanceId "variable";
}

/// The source program as a debugger sees it. It is empty if the module has no debug information.
#[derive(Clone, Default, Debug)]
pub struct Source {
    /// How a debugger reads expressions and prints values.
    pub language: Language,
    /// The first is the module's own.
    pub files: PrimaryMap<FileId, SourceFile>,
    /// From [`Source::add_type`] and [`crate::Module::source_type_of`].
    pub types: PrimaryMap<SourceTypeId, SourceType>,
    /// Modules, functions and blocks.
    pub scopes: PrimaryMap<ScopeId, Scope>,
    /// Locals, parameters and statics.
    pub variables: PrimaryMap<ProvenanceId, Provenance>,
    /// Where the variables live that belong to no call.
    pub statics: Vec<Static>,
    /// The types made so far for those of Mach.
    pub(super) of_mach: FxHashMap<Type, SourceTypeId>,
}

/// Whose expressions and printing a debugger uses.
#[derive(Clone, Copy, PartialEq, Eq, Default, Debug, EnumString, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Language {
    /// For a language with no module paths.
    C,
    /// Shows module paths best.
    #[default]
    Cpp,
    /// Only lines are described, and the assembler writes the rest, in a DWARF that any reader knows.
    None,
}

/// A file that a debugger can show.
#[derive(Clone, PartialEq, Eq, Debug)]
pub struct SourceFile {
    /// Absolute, or relative to the directory.
    pub path: String,
    /// What a relative path starts from; may be empty.
    pub directory: String,
}

/// A place in a source file. Lines and columns count from 1, and 0 stands for none.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Line {
    /// The file.
    pub file: FileId,
    /// The line.
    pub number: u32,
    /// The column.
    pub column: u32,
}

/// A region of the source in which variables are seen.
#[derive(Clone, PartialEq, Eq, Debug)]
pub struct Scope {
    /// A module, a function or a block.
    pub kind: ScopeKind,
    /// Empty for a block.
    pub name: String,
    /// Declared earlier. A block lies in a block or a function, and the others in a module or in none.
    pub parent: Option<ScopeId>,
    /// Where it starts.
    pub line: Option<Line>,
}

/// What a scope is.
#[derive(Clone, PartialEq, Eq, Debug)]
pub enum ScopeKind {
    /// One step of a module path.
    Module,
    /// A function of the source, which may have been inlined anywhere.
    Function {
        /// `None` if it gives nothing.
        result: Option<SourceTypeId>,
    },
    /// A part of a function that has variables of its own.
    Block,
}

/// Where a variable comes from. Its module path is that of its scope.
#[derive(Clone, PartialEq, Eq, Debug)]
pub struct Provenance {
    /// What a user types in the debugger.
    pub name: String,
    /// How the debugger shows its value.
    pub ty: SourceTypeId,
    /// Only a [`Static`] may have none.
    pub scope: Option<ScopeId>,
    /// Where it is declared.
    pub line: Option<Line>,
    /// Its place among its function's parameters, from 1.
    pub parameter: Option<u16>,
    /// The front end's own number for it. A debugger sees it as a type named `__stamp_N`.
    pub stamp: Option<u64>,
}

/// A variable that lives at a symbol.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Static {
    /// Its name, type and scope.
    pub variable: ProvenanceId,
    /// The data that holds it.
    pub symbol: Symbol,
}

/// A type of the source language.
#[derive(Clone, PartialEq, Eq, Debug)]
pub struct SourceType {
    /// May be empty.
    pub name: String,
    /// The module whose path qualifies its name.
    pub module: Option<ScopeId>,
    /// In bytes.
    pub size: u64,
    /// What it is made of.
    pub kind: TypeKind,
}

/// Types may refer to each other in any order. Where one is optional, none stands for `void`.
#[derive(Clone, PartialEq, Eq, Debug)]
pub enum TypeKind {
    /// A number, a truth value or a character.
    Base(Encoding),
    /// A pointer to another type, another name for it, or a qualified form.
    Derived(Derivation, Option<SourceTypeId>),
    /// Fields that are all there at once.
    Struct(Vec<SourceField>),
    /// Fields that share their bytes.
    Union(Vec<SourceField>),
    /// A struct whose fields are declared elsewhere.
    Opaque,
    /// Outermost dimension first; a count may be unknown.
    Array {
        /// The type of each.
        element: SourceTypeId,
        /// The length of each dimension.
        counts: Vec<Option<u64>>,
    },
    /// An integer with named values.
    Enum(Vec<Enumerator>),
    /// One of several structs, told apart by an integer.
    Variant {
        /// Where the integer is, in bytes.
        tag_offset: u64,
        /// Its size in bytes.
        tag_size: u64,
        /// What each of its values means.
        cases: Vec<VariantCase>,
    },
    /// What a pointer to a function points to.
    Function {
        /// In order.
        params: Vec<SourceTypeId>,
        /// `None` if it gives nothing.
        result: Option<SourceTypeId>,
    },
}

/// How a debugger reads the bytes of a base type.
#[derive(Clone, Copy, PartialEq, Eq, Debug, EnumString, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Encoding {
    /// An integer in two's complement.
    Signed,
    /// An integer that is never negative.
    Unsigned,
    /// A binary float of the type's size.
    Float,
    /// Two floats: the real part, then the imaginary.
    Complex,
    /// 0 is false.
    Bool,
    /// A signed byte, shown as a character too.
    SignedChar,
    /// An unsigned byte, shown as a character too.
    UnsignedChar,
    /// A code unit of UTF-8, UTF-16 or UTF-32, by its size.
    Unicode,
}

/// How a type is made from another.
#[derive(Clone, Copy, PartialEq, Eq, Debug, EnumString, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Derivation {
    /// The address of one.
    Pointer,
    /// The same, but a debugger shows what it points to.
    Reference,
    /// Another name.
    Alias,
    /// As C's `const`.
    Const,
    /// As C's `volatile`.
    Volatile,
}

/// A part of a struct or a union.
#[derive(Clone, PartialEq, Eq, Debug)]
pub struct SourceField {
    /// May be empty.
    pub name: String,
    /// Its type.
    pub ty: SourceTypeId,
    /// Where it lies in the whole.
    pub place: FieldPlace,
}

/// Where a field lies.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum FieldPlace {
    /// So many bytes in.
    Offset(u64),
    /// A bit field.
    Bits {
        /// In bits, from the start of the whole.
        offset: u64,
        /// In bits.
        width: u64,
    },
    /// A base class, so many bytes in.
    Base(u64),
}

/// A named value of an enumeration.
#[derive(Clone, PartialEq, Eq, Debug)]
pub struct Enumerator {
    /// What the debugger prints.
    pub name: String,
    /// The integer that it stands for.
    pub value: i128,
}

/// One of the forms of a [`TypeKind::Variant`].
#[derive(Clone, PartialEq, Eq, Debug)]
pub struct VariantCase {
    /// What the debugger prints.
    pub name: String,
    /// None for the case that every other value stands for.
    pub tag: Option<u64>,
    /// A struct whose offsets count from the start of the whole.
    pub fields: Option<SourceTypeId>,
}

impl Source {
    /// Whether there is no debug information.
    pub fn is_empty(&self) -> bool {
        self.files.is_empty()
    }

    /// A file, with no directory. The first is the module's own.
    pub fn add_file(&mut self, path: impl Into<String>) -> FileId {
        self.files.push(SourceFile { path: path.into(), directory: String::new() })
    }

    /// A type of so many bytes, in no module.
    pub fn add_type(&mut self, name: impl Into<String>, size: u64, kind: TypeKind) -> SourceTypeId {
        self.types.push(SourceType { name: name.into(), module: None, size, kind })
    }

    /// One step of a module path.
    pub fn add_module(&mut self, name: impl Into<String>, parent: Option<ScopeId>) -> ScopeId {
        self.scopes.push(Scope { kind: ScopeKind::Module, name: name.into(), parent, line: None })
    }

    /// A function with no result, for [`crate::FunctionBuilder::describe`].
    pub fn add_function(&mut self, name: impl Into<String>, module: Option<ScopeId>, line: Line) -> ScopeId {
        let kind = ScopeKind::Function { result: None };
        self.scopes.push(Scope { kind, name: name.into(), parent: module, line: Some(line) })
    }

    /// A block within a function or another block.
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
    /// With no column.
    pub fn new(file: FileId, number: u32) -> Line {
        Line { file, number, column: 0 }
    }
}

#[doc(hidden)]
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
