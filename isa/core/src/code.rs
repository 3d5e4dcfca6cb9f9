//! Code: one function as machine instructions, before and after allocation.
//!
//! Before allocation it is in SSA form, and its blocks are in Linear's order: hot ones, then cold
//! ones, each in reverse postorder. Critical edges are not split: the allocator adds a block, at the
//! end, to each one that needs moves. Condition flags never live from one block to the next, and
//! nothing that the allocator inserts changes them.

use crate::{Frame, LabelTable, Operand, PoolEntry, PoolId, RegClass, StringId, VReg};
use cranelift_entity::PrimaryMap;
use nilas_ir::{Case, Position};
use std::ops::Range;

nilas_ir::ids! {
    BlockId "b";
    LoopId "loop";
}

#[derive(Clone, Default, Debug)]
pub struct Code {
    pub blocks: PrimaryMap<BlockId, Block>,
    pub loops: PrimaryMap<LoopId, Loop>,
    pub vregs: PrimaryMap<VReg, VRegInfo>,
    pub frame: Frame,
    pub pool: PrimaryMap<PoolId, PoolEntry>,
    /// Names of runtime functions, and templates of inline assembly.
    pub strings: PrimaryMap<StringId, String>,
    pub labels: LabelTable,
    pub sites: PrimaryMap<crate::SiteId, crate::Site>,
    /// Whether some instruction is a `ROOT`.
    pub has_root_marks: bool,
    /// The values that a collector may move.
    pub roots: cranelift_entity::EntitySet<VReg>,
    pub exceptions: crate::Exceptions,
    // The pools that spans point into. Their order means nothing. All but `edges` may hold unused entries.
    pub insts: Vec<MachineInst>,
    pub operands: Vec<Operand>,
    pub edges: Vec<BlockEdge>,
    pub vreg_lists: Vec<VReg>,
    pub cases: Vec<Case>,
}

/// A run of entries in one of a function's pools.
#[derive(Clone, Copy, PartialEq, Eq, Debug, Default)]
pub struct Span {
    pub start: u32,
    pub end: u32,
}

#[derive(Clone, Copy, Debug)]
pub struct Block {
    /// In `vreg_lists`. The entry has none: its `ENTRY` instruction defines the arguments.
    pub params: Span,
    pub insts: Span,
    pub edges: Span,
    pub exit: Exit,
    /// How often it runs for each call of the function.
    pub frequency: f32,
    pub is_cold: bool,
    /// The innermost loop that it is in.
    pub in_loop: Option<LoopId>,
    /// Whether the frame is set up when the block starts. The frame pass decides.
    pub has_frame: bool,
}

/// How a block ends.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Exit {
    /// Takes its one edge. No instruction stands for that: layout prints a jump where it needs one.
    Jump,
    /// Its last instruction takes edge 0 or falls through to edge 1, and can be printed inverted.
    Branch,
    /// Its last instruction jumps through a table of these `cases`, which count up from 0.
    Table(Span),
    /// Its last instruction jumps to a label; these `cases` give each label number's edge. A function
    /// has at most one such block, so a label's address is that of its edge's target.
    Indirect(Span),
    /// Its last instruction is a call that defines nothing. Edge 0 is its return, and edge 1 an exception.
    /// Until layout, each leads to a block of its own that starts with `ENTRY`.
    Call(crate::Landing),
    /// Its last instruction is a return or a tail call. The epilogue goes before it.
    Leave,
    /// Control does not reach its end.
    Stop,
}

#[derive(Clone, Copy, Debug)]
pub struct BlockEdge {
    pub target: BlockId,
    /// In `vreg_lists`. After allocation they are already where the target's parameters are.
    pub args: Span,
    /// How often it is taken for each call of the function.
    pub frequency: f32,
}

/// A cycle in the graph. Its header is the first of its blocks; an irreducible one has other entries.
#[derive(Clone, Copy, Debug)]
pub struct Loop {
    pub header: BlockId,
    pub parent: Option<LoopId>,
}

#[derive(Clone, Copy, Debug)]
pub struct MachineInst {
    pub opcode: Opcode,
    /// The operand size in bytes.
    pub size: u8,
    /// A condition or the like; the ISA gives it its meaning.
    pub variant: u8,
    pub operands: Span,
    /// Where the input wrote the instruction that this one comes from.
    pub position: Position,
}

/// A row of the ISA's instruction table, or one of the few that every ISA prints.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Opcode(pub u16);

impl Opcode {
    /// Defines the register arguments, each in its demanded register, or what arrives after a call. It
    /// prints nothing, unless its first operand is the address in the frame at which the stack pointer
    /// arrives.
    pub const ENTRY: Opcode = Opcode(0);
    /// Copies `size` bytes or more to its first operand from its second, within one register class.
    /// After allocation either may be `Spilled`. It changes no flags.
    pub const MOVE: Opcode = Opcode(1);
    /// Sets up the frame. It may change the flags, and no allocatable register.
    pub const PROLOGUE: Opcode = Opcode(2);
    /// Takes the frame down and restores the saved registers. It may change the flags.
    pub const EPILOGUE: Opcode = Opcode(3);
    /// Marks where a word starts or ceases to be a root: its result is tied to it. It goes once the roots are found.
    pub const ROOT: Opcode = Opcode(4);
    /// The opcode of the first row of an ISA's table.
    pub const FIRST_ROW: u16 = 5;
}

bitflags::bitflags! {
    /// What shared passes need to know of an opcode.
    #[derive(Clone, Copy, PartialEq, Eq, Debug, Default)]
    pub struct OpcodeTraits: u16 {
        /// The use that its result is tied to may change places with the next operand, if that is a
        /// register.
        const COMMUTES = 1;
        /// It needs the frame, and an aligned stack.
        const CALLS = 1 << 1;
        const READS_FLAGS = 1 << 2;
        const WRITES_FLAGS = 1 << 3;
        /// It reads or moves the stack or frame pointer, so it needs the frame.
        const USES_STACK = 1 << 4;
        /// It writes its `Spilled` operands. Only a peephole pass makes such an instruction.
        const SPILLS = 1 << 15;
        /// Its text may not be printed twice.
        const UNIQUE = 1 << 5;
        /// It leaves the function for another. As in a call, its first operand is the callee.
        const TAIL_CALLS = 1 << 6;
    }
}

#[derive(Clone, Copy, Debug)]
pub struct VRegInfo {
    pub class: RegClass,
    /// How much of the register a move or a spill must keep: 4, 8 or 16.
    pub bytes: u8,
    pub origin: Origin,
}

/// Where a virtual register gets its value.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Origin {
    /// From an instruction in a block, or as a parameter.
    Defined,
    /// From the instruction at this index in `insts`, which stands in no block. The allocator copies
    /// it to where the value is wanted, and hoists it out of loops when a register is free. Its first
    /// operand is the `Def`; it has no other register operand, and it changes no flags.
    Constant(u32),
    /// Poison or `undef`: any register will do, as it is.
    Undefined,
}

impl Span {
    #[inline]
    pub fn new(start: usize, end: usize) -> Span {
        Span { start: start as u32, end: end as u32 }
    }

    /// Appends to a pool, and gives the span of what was added.
    #[inline]
    pub fn push<T>(pool: &mut Vec<T>, items: impl IntoIterator<Item = T>) -> Span {
        let start = pool.len();
        pool.extend(items);
        Span::new(start, pool.len())
    }

    #[inline]
    pub fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }

    #[inline]
    pub fn len(self) -> usize {
        (self.end - self.start) as usize
    }

    #[inline]
    pub fn is_empty(self) -> bool {
        self.start == self.end
    }
}

impl BlockId {
    pub const ENTRY: BlockId = BlockId(0);
}

impl Code {
    #[inline]
    pub fn insts_of(&self, block: BlockId) -> &[MachineInst] {
        &self.insts[self.blocks[block].insts.range()]
    }

    #[inline]
    pub fn edges_of(&self, block: BlockId) -> &[BlockEdge] {
        &self.edges[self.blocks[block].edges.range()]
    }

    #[inline]
    pub fn params_of(&self, block: BlockId) -> &[VReg] {
        &self.vreg_lists[self.blocks[block].params.range()]
    }

    #[inline]
    pub fn args_of(&self, edge: &BlockEdge) -> &[VReg] {
        &self.vreg_lists[edge.args.range()]
    }

    #[inline]
    pub fn operands_of(&self, inst: &MachineInst) -> &[Operand] {
        &self.operands[inst.operands.range()]
    }
}
