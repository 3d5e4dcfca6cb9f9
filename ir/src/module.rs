//! A module: the symbols that become one assembly file.

use crate::{
    AliasClass, AliasClassInfo, Effects, Function, Label, Layout, LayoutId, Op, Position, RecordId,
    RecordType, Signature, Type, Value,
};
use cranelift_entity::{PrimaryMap, SecondaryMap};
use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};
use strum::{EnumString, IntoStaticStr};

crate::ids! {
    /// A function or a piece of data, defined here or elsewhere.
    Symbol "symbol";
}

/// The functions, data and types that become one assembly file.
///
/// Declare each function, then give it a body with a [`crate::FunctionBuilder`]. Indexing by a [`Symbol`]
/// gives its [`Declaration`], to read or to change.
///
/// ```
/// # mod nilas { pub use nilas_ir as ir; }
/// use nilas::ir::{FunctionBuilder, Linkage, Module, Signature, Type, Visibility, verify};
///
/// let mut module = Module::default();
/// let puts = module.import_function("puts", Signature::new(&[Type::PTR], &[Type::I32]))?;
/// let greet = module.declare_function("greet", Signature::new(&[], &[]), Linkage::Export)?;
/// module[greet].visibility = Visibility::Hidden;
///
/// let mut builder = FunctionBuilder::new(&mut module, greet);
/// let greeting = builder.string("hello");
/// builder.call(puts, &[greeting]);
/// builder.ret(&[]);
/// builder.define()?;
///
/// verify(&module)?;
/// assert_eq!(module.find("greet"), Some(greet));
/// # Ok::<(), nilas::ir::Error>(())
/// ```
#[derive(Clone)]
pub struct Module {
    /// The target that the module was written for.
    pub triple: Option<String>,
    /// Its code goes into an executable, never a shared library, so thread-locals are cheaper to reach.
    pub is_program: bool,
    /// Another optimiser has been over it, so the simplifier only tidies it, and keeps that one's choices.
    pub is_optimised: bool,
    /// The loader may replace any exported definition that is not `dso_local`, by one that does otherwise.
    pub is_interposable: bool,
    symbols: IndexMap<String, Declaration, FxBuildHasher>,
    /// Apart from the declarations, so that threads can change bodies while they share the rest.
    #[doc(hidden)]
    pub bodies: SecondaryMap<Symbol, Option<Box<Function>>>,
    /// The shapes of memory, from [`Module::struct_layout`] and its like.
    pub layouts: PrimaryMap<LayoutId, Layout>,
    pub(crate) scalar_layouts: FxHashMap<Type, LayoutId>,
    /// The record types, from [`Module::declare_record`].
    pub records: PrimaryMap<RecordId, RecordType>,
    #[doc(hidden)]
    pub alias_classes: PrimaryMap<AliasClass, AliasClassInfo>,
    /// Run before `main`, lowest priority first.
    pub constructors: Vec<Hook>,
    /// Run after `main`, highest priority first.
    pub destructors: Vec<Hook>,
    /// Text that goes to the assembler as it is.
    pub assembly: Vec<String>,
    /// Conventions, stack maps and heaps, for a language that has its own.
    pub runtime: crate::Runtime,
    /// The source program, for a debugger.
    pub source: crate::debug::Source,
}

/// What a symbol is, and how the linker treats it.
#[derive(Clone, Debug)]
pub struct Declaration {
    /// A function, data, or another name for one.
    pub kind: SymbolKind,
    /// Where it is defined, and who sees it.
    pub linkage: Linkage,
    /// Whether other shared objects see it.
    pub visibility: Visibility,
    /// It is sure to resolve within this program or library, so it needs no GOT or PLT.
    pub is_dso_local: bool,
    /// Kept even if nothing refers to it.
    pub is_kept: bool,
    /// Kept, by the linker too.
    pub is_retained: bool,
    /// A thread-local that exists from the start of each thread, so that reaching it calls nothing.
    pub is_initial_exec: bool,
    /// Only its contents matter, so it may share an address with an equal symbol.
    pub is_mergeable: bool,
    /// In bytes: a power of two. A function gets at least what its target likes.
    pub align: u32,
    /// The section that holds it, in place of the usual one.
    pub section: Option<String>,
    /// The signature of its COMDAT group.
    pub group: Option<String>,
    /// Where an error about it points.
    pub position: Position,
}

/// What a symbol stands for.
#[derive(Clone, Debug)]
pub enum SymbolKind {
    /// Code. Unless it is imported, it needs a body.
    Function(FunctionInfo),
    /// Bytes in memory.
    Data(Data),
    /// Another name for a place in a symbol defined here.
    Alias {
        /// The symbol that it lies in.
        target: Symbol,
        /// In bytes, from that one's start.
        offset: i64,
    },
    /// A function whose address the loader asks this one for.
    Resolved {
        /// A function of this module that returns a `ptr`.
        resolver: Symbol,
    },
}

/// What is declared of a function, apart from its body.
#[derive(Clone, Debug, Default)]
pub struct FunctionInfo {
    /// Its parameters, results and convention.
    pub signature: Signature,
    /// Promises about every call of it.
    pub effects: Effects,
    /// How readily it is inlined.
    pub inline: Inline,
    /// Its frame is linked by the frame pointer, for profilers and the like.
    pub keeps_frame_pointer: bool,
    /// The function that the unwinder asks what this one's calls catch.
    pub personality: Option<Symbol>,
    /// Whether it calls `__stack_chk_fail` if something wrote past its slots.
    pub stack_protector: Option<StackProtector>,
    /// Instruction-set extensions that it may use, by LLVM's names.
    pub features: Vec<String>,
    /// Bytes that lie directly before its entry.
    pub prefix: Vec<u8>,
}

/// The contents of a symbol that is not code. See [`Module::define_data`].
#[derive(Clone, Debug, Default)]
pub struct Data {
    /// One after another, with no padding. Empty if it is defined elsewhere.
    pub pieces: Vec<Piece>,
    /// Writing to it is undefined.
    pub is_constant: bool,
    /// Each thread has its own instance, which starts with these contents.
    pub is_thread_local: bool,
}

/// A stretch of data.
#[derive(Clone, PartialEq, Eq, Debug)]
pub enum Piece {
    /// Exactly these. Every target is little-endian.
    Bytes(Vec<u8>),
    /// So many bytes of 0.
    Zeros(u64),
    /// A pointer.
    Address {
        /// What it points to.
        target: Place,
        /// Bytes to add to that address.
        offset: i64,
    },
    /// `to - from + offset`, in so many bytes.
    Distance {
        /// The address that is counted to.
        to: Place,
        /// The address that is counted from.
        from: Place,
        /// Bytes to add.
        offset: i64,
        /// The size of the signed integer that holds it.
        bytes: u8,
    },
    /// An `i64` count, then an entry for each safepoint of the module. Nothing follows it, and only
    /// the count is part of its size.
    StackMaps,
}

/// An address that data can hold.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Place {
    /// That of a function, or of data.
    Symbol(Symbol),
    /// One that a function's `jump_indirect` recognises.
    Label(Label),
}

/// A function that runs before or after `main`.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Hook {
    /// It takes no arguments.
    pub function: Symbol,
    /// As in C, where 65535 is the usual one and those up to 100 are the system's.
    pub priority: u16,
}

/// Where a symbol is defined, and who can name it.
#[derive(Clone, Copy, PartialEq, Eq, Debug, EnumString, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Linkage {
    /// Defined elsewhere.
    Import,
    /// Defined elsewhere, or null.
    WeakImport,
    /// Defined elsewhere. The definition here is the same, and serves only to optimise.
    Available,
    /// Seen only in this module.
    Local,
    /// Local, and left out of the symbol table.
    Private,
    /// Defined here, and seen by other modules.
    Export,
    /// Another module's definition may replace it.
    Weak,
    /// Weak, but all definitions mean the same, and this one may be dropped if unused.
    Shared,
    /// Zeroed data that the linker merges by name.
    Common,
}

/// How far beyond its program or shared library a symbol is seen.
#[derive(Clone, Copy, PartialEq, Eq, Debug, Default, EnumString, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Visibility {
    /// Everywhere, and the loader may bind it to another object's definition.
    #[default]
    Default,
    /// Not at all.
    Hidden,
    /// Everywhere, but its own object always uses this definition.
    Protected,
}

/// How readily a call is replaced by its callee's body.
#[derive(Clone, Copy, PartialEq, Eq, Debug, Default, EnumString, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Inline {
    /// If that seems to pay.
    #[default]
    Auto,
    /// More readily than `Auto`.
    Hint,
    /// Whatever its size, wherever it can be.
    Always,
    /// The call stays.
    Never,
}

/// When a function checks, before it returns, that nothing wrote past the end of its slots.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug, EnumString, IntoStaticStr)]
pub enum StackProtector {
    /// If it still has a slot or an `alloca` once it is simplified.
    #[strum(serialize = "stack_protector")]
    WhenExposed,
    /// Whatever its frame holds.
    #[strum(serialize = "stack_protector.always")]
    Always,
}

impl Piece {
    /// In bytes.
    pub fn size(&self) -> u64 {
        match *self {
            Piece::Bytes(ref bytes) => bytes.len() as u64,
            Piece::Zeros(count) => count,
            Piece::Address { .. } | Piece::StackMaps => Type::PTR.bytes().into(),
            Piece::Distance { bytes, .. } => bytes.into(),
        }
    }

    pub(crate) fn natural_align(&self) -> u32 {
        if matches!(self, Piece::Bytes(_) | Piece::Zeros(_)) { 1 } else { self.size() as u32 }
    }
}

impl Linkage {
    /// Whether this module's output defines the symbol.
    pub fn is_defined(self) -> bool {
        !matches!(self, Linkage::Import | Linkage::WeakImport | Linkage::Available)
    }

    /// Whether only this module can name the symbol.
    pub fn is_local(self) -> bool {
        matches!(self, Linkage::Local | Linkage::Private)
    }
}

impl Declaration {
    /// With an alignment of 1, the default visibility, and no marks.
    pub fn new(kind: SymbolKind, linkage: Linkage) -> Declaration {
        Declaration {
            kind,
            linkage,
            visibility: Visibility::Default,
            is_dso_local: false,
            is_kept: false,
            is_retained: false,
            is_initial_exec: false,
            is_mergeable: false,
            align: 1,
            section: None,
            group: None,
            position: Position::NONE,
        }
    }

    /// Whether code may reach it by a PC-relative address.
    #[inline]
    #[doc(hidden)]
    pub fn is_near(&self) -> bool {
        let is_bound = self.is_dso_local || self.linkage.is_local() || self.visibility != Visibility::Default;
        is_bound && self.linkage != Linkage::WeakImport && !matches!(self.kind, SymbolKind::Resolved { .. })
    }

    /// `None` for data, an alias or a resolved function.
    #[inline]
    pub fn as_function(&self) -> Option<&FunctionInfo> {
        if let SymbolKind::Function(info) = &self.kind { Some(info) } else { None }
    }

    /// `None` for a function or an alias.
    #[inline]
    pub fn as_data(&self) -> Option<&Data> {
        if let SymbolKind::Data(data) = &self.kind { Some(data) } else { None }
    }
}

impl Default for Module {
    fn default() -> Module {
        let root = AliasClassInfo { name: "all".into(), parent: AliasClass::ALL };
        Module {
            triple: None,
            is_program: false,
            is_optimised: false,
            is_interposable: false,
            symbols: IndexMap::default(),
            bodies: SecondaryMap::new(),
            layouts: PrimaryMap::new(),
            scalar_layouts: FxHashMap::default(),
            records: PrimaryMap::new(),
            alias_classes: [root].into_iter().collect(),
            constructors: Vec::new(),
            destructors: Vec::new(),
            assembly: Vec::new(),
            runtime: Default::default(),
            source: Default::default(),
        }
    }
}

impl Module {
    /// Adds a symbol, unless its name is taken.
    pub fn declare(&mut self, name: impl Into<String>, declaration: Declaration) -> Option<Symbol> {
        let symbol = Symbol(self.symbols.len() as u32);
        let indexmap::map::Entry::Vacant(entry) = self.symbols.entry(name.into()) else { return None };
        entry.insert(declaration);
        Some(symbol)
    }

    /// Gives a symbol another name, unless that is taken. Says whether it did.
    pub fn rename(&mut self, symbol: Symbol, name: String) -> bool {
        self.symbols.replace_index(symbol.0 as usize, name).is_ok()
    }

    /// The symbol that has this name.
    #[inline]
    pub fn find(&self, name: &str) -> Option<Symbol> {
        self.symbols.get_index_of(name).map(|index| Symbol(index as u32))
    }

    /// The declaration of a symbol that may not be this module's.
    #[inline]
    pub fn get(&self, symbol: Symbol) -> Option<&Declaration> {
        self.symbols.get_index(symbol.0 as usize).map(|(_, declaration)| declaration)
    }

    /// A symbol's name, without `@`. It panics if the symbol is another module's.
    #[inline]
    pub fn name(&self, symbol: Symbol) -> &str {
        self.symbols.get_index(symbol.0 as usize).expect("a symbol of this module").0
    }

    /// In the order of declaration.
    pub fn symbols(&self) -> impl DoubleEndedIterator<Item = Symbol> + ExactSizeIterator + use<> {
        (0..self.symbols.len() as u32).map(Symbol)
    }

    /// Whether a definition that means something else may take this one's place.
    pub fn is_replaceable(&self, symbol: Symbol) -> bool {
        let declaration = &self[symbol];
        matches!(declaration.linkage, Linkage::Weak | Linkage::Common)
            || self.is_interposable && !declaration.is_near()
    }

    /// All that is known of a `call` or `tail_call`, from its site and its callee.
    #[inline]
    #[doc(hidden)]
    pub fn call_effects(&self, function: &Function, call: Value) -> Effects {
        let site = &function.calls[function[call].get()];
        if site.heap().is_some() {
            // What is known of the refill, such as that it is cold, says nothing of the allocation.
            return site.effects;
        }
        let callee = &function[function.operands(call)[0]];
        let declared =
            (callee.op == Op::Symbol).then(|| self[callee.get::<Symbol>()].as_function()).flatten();
        let effects = declared.map_or(site.effects, |info| site.effects.and(info.effects));
        // A callee that never returns may still throw, and then this call goes on.
        let only_throws = effects.never_returns && site.catch.is_some();
        if only_throws { Effects { never_returns: false, is_cold: true, ..effects } } else { effects }
    }
}

impl std::ops::Index<Symbol> for Module {
    type Output = Declaration;
    #[inline]
    fn index(&self, symbol: Symbol) -> &Declaration {
        &self.symbols[symbol.0 as usize]
    }
}

impl std::ops::IndexMut<Symbol> for Module {
    #[inline]
    fn index_mut(&mut self, symbol: Symbol) -> &mut Declaration {
        &mut self.symbols[symbol.0 as usize]
    }
}
