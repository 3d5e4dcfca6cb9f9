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
    pub bodies: SecondaryMap<Symbol, Option<Box<Function>>>,
    pub layouts: PrimaryMap<LayoutId, Layout>,
    pub(crate) scalar_layouts: FxHashMap<Type, LayoutId>,
    pub records: PrimaryMap<RecordId, RecordType>,
    pub alias_classes: PrimaryMap<AliasClass, AliasClassInfo>,
    /// Run before `main`, lowest priority first.
    pub constructors: Vec<Hook>,
    pub destructors: Vec<Hook>,
    /// Text that goes to the assembler as it is.
    pub assembly: Vec<String>,
    pub runtime: crate::Runtime,
    pub source: crate::debug::Source,
}

#[derive(Clone, Debug)]
pub struct Declaration {
    pub kind: SymbolKind,
    pub linkage: Linkage,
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
    pub align: u32,
    pub section: Option<String>,
    /// The signature of its COMDAT group.
    pub group: Option<String>,
    pub position: Position,
}

#[derive(Clone, Debug)]
pub enum SymbolKind {
    Function(FunctionInfo),
    Data(Data),
    /// Another name for a place in a symbol defined here.
    Alias {
        target: Symbol,
        offset: i64,
    },
    /// A function whose address the loader asks this one for.
    Resolved {
        resolver: Symbol,
    },
}

#[derive(Clone, Debug, Default)]
pub struct FunctionInfo {
    pub signature: Signature,
    pub effects: Effects,
    pub inline: Inline,
    pub keeps_frame_pointer: bool,
    /// The function that the unwinder asks what this one's calls catch.
    pub personality: Option<Symbol>,
    pub stack_protector: Option<StackProtector>,
    /// Instruction-set extensions that it may use, by LLVM's names.
    pub features: Vec<String>,
    /// Bytes that lie directly before its entry.
    pub prefix: Vec<u8>,
}

#[derive(Clone, Debug, Default)]
pub struct Data {
    /// Empty if it is defined elsewhere.
    pub pieces: Vec<Piece>,
    pub is_constant: bool,
    pub is_thread_local: bool,
}

#[derive(Clone, PartialEq, Eq, Debug)]
pub enum Piece {
    Bytes(Vec<u8>),
    Zeros(u64),
    /// A pointer.
    Address {
        target: Place,
        offset: i64,
    },
    /// `to - from + offset`, in so many bytes.
    Distance {
        to: Place,
        from: Place,
        offset: i64,
        bytes: u8,
    },
    /// An `i64` count, then an entry for each safepoint of the module. Nothing follows it, and only
    /// the count is part of its size.
    StackMaps,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Place {
    Symbol(Symbol),
    Label(Label),
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Hook {
    pub function: Symbol,
    pub priority: u16,
}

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
    Export,
    /// Another module's definition may replace it.
    Weak,
    /// Weak, but all definitions mean the same, and this one may be dropped if unused.
    Shared,
    /// Zeroed data that the linker merges by name.
    Common,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug, Default, EnumString, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Visibility {
    #[default]
    Default,
    Hidden,
    Protected,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug, Default, EnumString, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Inline {
    #[default]
    Auto,
    /// More readily than `Auto`.
    Hint,
    Always,
    Never,
}

/// When a function checks, before it returns, that nothing wrote past the end of its slots.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug, EnumString, IntoStaticStr)]
pub enum StackProtector {
    /// If it still has a slot or an `alloca` once it is simplified.
    #[strum(serialize = "stack_protector")]
    WhenExposed,
    #[strum(serialize = "stack_protector.always")]
    Always,
}

impl Piece {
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

    pub fn is_local(self) -> bool {
        matches!(self, Linkage::Local | Linkage::Private)
    }
}

impl Declaration {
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
    pub fn is_near(&self) -> bool {
        let is_bound = self.is_dso_local || self.linkage.is_local() || self.visibility != Visibility::Default;
        is_bound && self.linkage != Linkage::WeakImport && !matches!(self.kind, SymbolKind::Resolved { .. })
    }

    #[inline]
    pub fn as_function(&self) -> Option<&FunctionInfo> {
        if let SymbolKind::Function(info) = &self.kind { Some(info) } else { None }
    }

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

    #[inline]
    pub fn find(&self, name: &str) -> Option<Symbol> {
        self.symbols.get_index_of(name).map(|index| Symbol(index as u32))
    }

    /// The declaration of a symbol that may not be this module's.
    #[inline]
    pub fn get(&self, symbol: Symbol) -> Option<&Declaration> {
        self.symbols.get_index(symbol.0 as usize).map(|(_, declaration)| declaration)
    }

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
