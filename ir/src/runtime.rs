//! What a module says of its language's runtime: calling conventions, stack maps and heaps.
//!
//! Registers are named here, and mean something only once a target is chosen.

use crate::{CallSite, Module, Position, Signature, Symbol, Type};
use cranelift_entity::PrimaryMap;
use strum::{EnumString, IntoStaticStr};

crate::ids! {
    /// A machine register that the module names.
    Register "register";
    /// One of a runtime's conventions.
    ConventionId "convention";
    /// One of a runtime's formats of stack map.
    StackMapId "stack_map";
    /// One of a runtime's heaps.
    HeapId "heap";
}

/// What a module says of its language's runtime. `docs/managed.md` explains each part.
#[derive(Clone, Default, Debug)]
pub struct Runtime {
    /// Those that the others name, from [`Runtime::register`].
    pub registers: PrimaryMap<Register, NamedRegister>,
    /// For [`Signature::convention`].
    pub conventions: PrimaryMap<ConventionId, Convention>,
    /// For [`Convention::safepoint`] and [`Safepoint::map`].
    pub stack_maps: PrimaryMap<StackMapId, StackMap>,
    /// For [`crate::FunctionBuilder::allocate`], and for records.
    pub heaps: PrimaryMap<HeapId, Heap>,
    /// The `ref` that stands for poison and `undef`, so that a collector never sees garbage.
    pub non_pointer: i64,
    /// nilas calls nothing that the module does not: it writes inline code, or gives an error.
    pub forbids_runtime_calls: bool,
    /// Every frame has a frame pointer. Code that needs no frame still sets none up.
    pub links_frames: bool,
}

/// A machine register, whose name is checked once the target is known.
#[derive(Clone, Debug)]
pub struct NamedRegister {
    /// What the text calls it.
    pub name: String,
    /// It is the first of these that the target has.
    pub choices: Vec<String>,
    /// Where an error about it points.
    pub position: Position,
}

/// A word in memory, at a fixed distance from where a pinned register points.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Cell {
    /// The pinned register.
    pub base: Register,
    /// In bytes.
    pub offset: i32,
}

/// A calling convention. The default is C's.
#[derive(Clone, Default, Debug)]
pub struct Convention {
    /// What the text calls it.
    pub name: String,
    /// Integer and float registers are each taken in this order. Further arguments go on the stack.
    pub arguments: Option<Vec<Register>>,
    /// The same for results, of which further ones are an error. For both, `None` is as in C.
    pub results: Option<Vec<Register>>,
    /// The registers that a callee gives back unchanged.
    pub preserved: Preserved,
    /// Never allocated and never saved: each is a variable that callers and callees share.
    pub pinned: Vec<Register>,
    /// Calls are safepoints, with this format unless they name another.
    pub safepoint: Option<StackMapId>,
    /// Such a safepoint's callee needs no more stack than [`StackCheck::margin`] leaves below an unchecked frame.
    pub is_shallow: bool,
    /// Every frame is linked by the frame pointer, though a path that needs no frame sets none up.
    pub has_frame_pointer: bool,
    /// For a stack that grows.
    pub stack_check: Option<StackCheck>,
    /// The caller loads the stack pointer from here for the time of the call.
    pub stack: Option<Cell>,
    /// Where an error about it points.
    pub position: Position,
}

/// The registers that a callee gives back unchanged.
#[derive(Clone, Default, PartialEq, Eq, Debug)]
pub enum Preserved {
    /// The target's callee-saved registers.
    #[default]
    AsInC,
    /// All but those that hold the call's results.
    All,
    /// These, and no others.
    Only(Vec<Register>),
}

/// Before a frame is set up, makes sure that the stack has room for it.
#[derive(Clone, Copy, Debug)]
pub struct StackCheck {
    /// Holds the lowest address that may be used.
    pub limit: Cell,
    /// So many bytes beyond the frame must be free too.
    pub margin: u16,
    /// A frame of at most this size needs no check, if each call is shallow or on another stack.
    pub leaf_bytes: u16,
    /// Called with the bytes wanted as its one argument, on the stack. It may move the stack.
    pub grow: Symbol,
}

/// How a safepoint's entry in the module's table is laid out.
#[derive(Clone, Default, Debug)]
pub struct StackMap {
    /// What the text calls it.
    pub name: String,
    /// One after another, with no padding but what they ask for.
    pub fields: Vec<MapField>,
    /// Where an error about it points.
    pub position: Position,
}

/// A part of a stack map's entry.
#[derive(Clone, Debug)]
pub enum MapField {
    /// Written once.
    Item(MapItem),
    /// The items once for each member of a group.
    Each(MapGroup, Vec<MapItem>),
}

/// Things of which a safepoint has any number.
#[derive(Clone, PartialEq, Eq, Debug)]
pub enum MapGroup {
    /// The roots in the frame.
    Slots,
    /// The roots in these registers. No other integer register keeps its value across the safepoint.
    Registers(Vec<Register>),
    /// What a refill is called to allocate, from the lowest address up.
    Objects,
}

/// One number, address or gap in a stack map's entry.
#[derive(Clone, Copy, Debug)]
pub enum MapItem {
    /// `quantity * times / per + plus`.
    Number {
        /// From `i8` to `i64`. A value that does not fit is an error.
        ty: Type,
        /// What is measured.
        quantity: Quantity,
        /// A factor.
        times: u32,
        /// A divisor.
        per: u32,
        /// Added last.
        plus: i64,
    },
    /// An absolute address if the type is `ptr`, and else the distance to it from the item itself.
    Address {
        /// `ptr`, or an integer type.
        ty: Type,
        /// Which address.
        of: MapAddress,
    },
    /// Padding, up to a multiple of so many bytes.
    Align(u32),
}

/// What a stack map can say of a safepoint. Sizes and distances are in bytes.
#[derive(Clone, Copy, PartialEq, Eq, Debug, EnumString, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Quantity {
    /// For an item that is a constant.
    Zero,
    /// From the stack pointer at the call up to where it was at the call of this function.
    FrameSize,
    /// From the stack pointer at the call up to where the frame pointer points. The function must have one.
    FramePointer,
    /// From there to the caller's frame pointer, which the return address follows. It is the same in all frames.
    LinkOffset,
    /// How many roots are in the frame.
    Slots,
    /// How many roots are in registers.
    Registers,
    /// How many objects a refill is to allocate.
    Objects,
    /// How many roots there are in all.
    Roots,
    /// Of a slot, from the stack pointer at the call.
    Offset,
    /// Of a register, in its group's list.
    Index,
    /// Of an object.
    Size,
}

/// An address that a stack map can hold.
#[derive(Clone, Copy, PartialEq, Eq, Debug, EnumString, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum MapAddress {
    /// Where the call returns to, by which a collector finds the entry.
    ReturnAddress,
    /// The call's or the object's. The item is 0 if there is none.
    Note,
}

/// Memory that is handed out from the top down, by moving a pinned register.
#[derive(Clone, Debug)]
pub struct Heap {
    /// What the text calls it.
    pub name: String,
    /// The pinned register, which points to the last block handed out.
    pub pointer: Register,
    /// Holds the lowest value that the pointer may have.
    pub limit: Cell,
    /// Called once the pointer has passed the limit, with the size if it takes a parameter. It leaves
    /// the pointer at the start of a fresh block of that size.
    pub refill: Symbol,
    /// From the start of an object to where its reference points.
    pub offset: u16,
    /// Neighbouring allocations become one, up to this size.
    pub merged_bytes: u32,
    /// Where an error about it points.
    pub position: Position,
}

/// What a call says of its entry in the table of stack maps.
#[derive(Clone, Default, Debug)]
pub struct Safepoint {
    /// Overrides the convention's format.
    pub map: Option<StackMapId>,
    /// Data that the entry can point to, such as a source location.
    pub note: Option<Symbol>,
    /// The call stands for an allocation from this heap, whose refill is its callee.
    pub heap: Option<HeapId>,
    /// Legalising fills this in, for the call of a refill.
    #[doc(hidden)]
    pub objects: Vec<HeapObject>,
}

#[derive(Clone, Copy, Debug)]
#[doc(hidden)]
pub struct HeapObject {
    pub size: u32,
    pub note: Option<Symbol>,
}

impl Convention {
    /// The name of the convention that [`Runtime::preserve_all`] gives.
    pub const PRESERVE_ALL: &str = "preserve_all";
}

#[doc(hidden)]
impl StackMap {
    /// The registers that may hold roots.
    pub fn registers(&self) -> &[Register] {
        let listed = self.fields.iter().find_map(|field| match field {
            MapField::Each(MapGroup::Registers(registers), _) => Some(&registers[..]),
            _ => None,
        });
        listed.unwrap_or_default()
    }
}

impl Heap {
    /// The most that one allocation may ask for.
    pub const MAX_OBJECT_BYTES: u32 = 1 << 24;
}

impl Runtime {
    /// The register of this name, which is added if it is new. `r15|x27` is whichever the target has.
    pub fn register(&mut self, name: &str) -> Register {
        let found = self.registers.iter().find(|(_, register)| register.name == name).map(|(id, _)| id);
        found.unwrap_or_else(|| {
            let choices = name.split('|').map(String::from).collect();
            self.registers.push(NamedRegister { name: name.into(), choices, position: Position::NONE })
        })
    }

    /// The convention for cold calls: C's, but the callee preserves every register.
    pub fn preserve_all(&mut self) -> ConventionId {
        let name = Convention::PRESERVE_ALL;
        let found = self.conventions.iter().find(|(_, it)| it.name == name).map(|(id, _)| id);
        let new = || Convention { name: name.into(), preserved: Preserved::All, ..Convention::default() };
        found.unwrap_or_else(|| self.conventions.push(new()))
    }

    /// `None` for C's.
    #[inline]
    #[doc(hidden)]
    pub fn convention_of(&self, signature: &Signature) -> Option<&Convention> {
        signature.convention.map(|id| &self.conventions[id])
    }

    /// Whether a value of this type may change at a safepoint, which a copy in a slot would miss.
    #[doc(hidden)]
    pub fn may_move(&self, ty: crate::Type) -> bool {
        !self.stack_maps.is_empty() && matches!(ty, crate::Type::REF | crate::Type::PTR)
    }

    /// The format of a call's stack map, if it is a safepoint.
    #[inline]
    #[doc(hidden)]
    pub fn map_of(&self, site: &CallSite) -> Option<StackMapId> {
        let own = site.safepoint.as_ref().and_then(|safepoint| safepoint.map);
        own.or_else(|| self.convention_of(&site.signature)?.safepoint)
    }

    /// The functions that code may call though no instruction names them.
    #[doc(hidden)]
    pub fn implied_callees(&self) -> impl Iterator<Item = Symbol> {
        let growers = self.conventions.values().filter_map(|convention| Some(convention.stack_check?.grow));
        growers.chain(self.heaps.values().map(|heap| heap.refill))
    }
}

impl CallSite {
    /// The heap that it allocates from, if it stands for an allocation.
    #[inline]
    pub fn heap(&self) -> Option<HeapId> {
        self.safepoint.as_ref()?.heap
    }

    /// Its safepoint, to be filled in.
    pub fn safepoint_mut(&mut self) -> &mut Safepoint {
        self.safepoint.get_or_insert_default()
    }
}

impl Module {
    /// The site of an allocation: a call of the heap's refill that takes the size and gives a `ref`.
    pub fn allocation_site(&self, heap: HeapId) -> CallSite {
        let refill = self.runtime.heaps.get(heap).and_then(|heap| self.get(heap.refill)?.as_function());
        let convention = refill.and_then(|refill| refill.signature.convention);
        let mut site = CallSite::new(Signature { convention, ..Signature::new(&[Type::I64], &[Type::REF]) });
        site.safepoint_mut().heap = Some(heap);
        site
    }
}
