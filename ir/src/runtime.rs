//! What a module says of its language's runtime: calling conventions, stack maps and heaps.
//!
//! Registers are named here, and mean something only once a target is chosen.

use crate::{CallSite, Module, Position, Signature, Symbol, Type};
use cranelift_entity::PrimaryMap;
use strum::{EnumString, IntoStaticStr};

crate::ids! {
    /// A machine register that the module names.
    Register "register";
    ConventionId "convention";
    StackMapId "stack_map";
    HeapId "heap";
}

#[derive(Clone, Default, Debug)]
pub struct Runtime {
    pub registers: PrimaryMap<Register, NamedRegister>,
    pub conventions: PrimaryMap<ConventionId, Convention>,
    pub stack_maps: PrimaryMap<StackMapId, StackMap>,
    pub heaps: PrimaryMap<HeapId, Heap>,
    /// The `ref` that stands for poison and `undef`, so that a collector never sees garbage.
    pub non_pointer: i64,
    /// nilas calls nothing that the module does not: it writes inline code, or gives an error.
    pub forbids_runtime_calls: bool,
    /// Every frame has a frame pointer. Code that needs no frame still sets none up.
    pub links_frames: bool,
}

#[derive(Clone, Debug)]
pub struct NamedRegister {
    pub name: String,
    /// It is the first of these that the target has.
    pub choices: Vec<String>,
    pub position: Position,
}

/// A word in memory, at a fixed distance from where a pinned register points.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Cell {
    pub base: Register,
    pub offset: i32,
}

/// A calling convention. The default is C's.
#[derive(Clone, Default, Debug)]
pub struct Convention {
    pub name: String,
    /// Integer and float registers are each taken in this order. Further arguments go on the stack.
    pub arguments: Option<Vec<Register>>,
    pub results: Option<Vec<Register>>,
    pub preserved: Preserved,
    /// Never allocated and never saved: each is a variable that callers and callees share.
    pub pinned: Vec<Register>,
    /// Calls are safepoints, with this format unless they name another.
    pub safepoint: Option<StackMapId>,
    /// Every frame is linked by the frame pointer, though a path that needs no frame sets none up.
    pub has_frame_pointer: bool,
    pub stack_check: Option<StackCheck>,
    /// The caller loads the stack pointer from here for the time of the call.
    pub stack: Option<Cell>,
    pub position: Position,
}

#[derive(Clone, Default, PartialEq, Eq, Debug)]
pub enum Preserved {
    #[default]
    AsInC,
    /// All but those that hold the call's results.
    All,
    Only(Vec<Register>),
}

/// Before a frame is set up, makes sure that the stack has room for it.
#[derive(Clone, Copy, Debug)]
pub struct StackCheck {
    /// Holds the lowest address that may be used.
    pub limit: Cell,
    /// So many bytes beyond the frame must be free too.
    pub margin: u16,
    /// A function that calls nothing needs no check for a frame of at most this size.
    pub leaf_bytes: u16,
    /// Called with the bytes wanted as its one argument, on the stack. It may move the stack.
    pub grow: Symbol,
}

/// How a safepoint's entry in the module's table is laid out.
#[derive(Clone, Default, Debug)]
pub struct StackMap {
    pub name: String,
    pub fields: Vec<MapField>,
    pub position: Position,
}

#[derive(Clone, Debug)]
pub enum MapField {
    Item(MapItem),
    /// The items once for each member of a group.
    Each(MapGroup, Vec<MapItem>),
}

#[derive(Clone, PartialEq, Eq, Debug)]
pub enum MapGroup {
    /// The roots in the frame.
    Slots,
    /// The roots in these registers. No other integer register keeps its value across the safepoint.
    Registers(Vec<Register>),
    /// What a refill is called to allocate, from the lowest address up.
    Objects,
}

#[derive(Clone, Copy, Debug)]
pub enum MapItem {
    /// `quantity * times / per + plus`.
    Number {
        ty: Type,
        quantity: Quantity,
        times: u32,
        per: u32,
        plus: i64,
    },
    /// An absolute address if the type is `ptr`, and else the distance to it from the item itself.
    Address {
        ty: Type,
        of: MapAddress,
    },
    Align(u32),
}

#[derive(Clone, Copy, PartialEq, Eq, Debug, EnumString, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Quantity {
    Zero,
    /// From the stack pointer at the call up to where it was at the call of this function.
    FrameSize,
    /// From the stack pointer at the call up to where the frame pointer points. The function must have one.
    FramePointer,
    /// From there to the caller's frame pointer, which the return address follows. It is the same in all frames.
    LinkOffset,
    /// How many there are of each group; the roots are the first two together.
    Slots,
    Registers,
    Objects,
    Roots,
    /// Of a slot, from the stack pointer at the call.
    Offset,
    /// Of a register, in its group's list.
    Index,
    /// Of an object.
    Size,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug, EnumString, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum MapAddress {
    ReturnAddress,
    /// The call's or the object's. The item is 0 if there is none.
    Note,
}

/// Memory that is handed out from the top down, by moving a pinned register.
#[derive(Clone, Debug)]
pub struct Heap {
    pub name: String,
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
    pub objects: Vec<HeapObject>,
}

#[derive(Clone, Copy, Debug)]
pub struct HeapObject {
    pub size: u32,
    pub note: Option<Symbol>,
}

impl Convention {
    /// The name of the convention that [`Runtime::preserve_all`] gives.
    pub const PRESERVE_ALL: &str = "preserve_all";
}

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
    pub fn convention_of(&self, signature: &Signature) -> Option<&Convention> {
        signature.convention.map(|id| &self.conventions[id])
    }

    /// The format of a call's stack map, if it is a safepoint.
    #[inline]
    pub fn map_of(&self, site: &CallSite) -> Option<StackMapId> {
        let own = site.safepoint.as_ref().and_then(|safepoint| safepoint.map);
        own.or_else(|| self.convention_of(&site.signature)?.safepoint)
    }

    /// The functions that code may call though no instruction names them.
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
