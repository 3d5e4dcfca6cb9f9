//! The operands of machine instructions.

use crate::{FrameSlotId, Reg, RegSet};
use nilas_ir::{Label, Symbol};

nilas_ir::ids! {
    /// A virtual register. It is defined once, by an instruction or as a block's parameter.
    VReg "r";
    /// An entry of the function's constant pool.
    PoolId "pool";
    /// An entry of the function's `strings`.
    StringId "string";
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Operand {
    Reg(RegOperand),
    /// A `UseOrSlot` or an end of a move, which the allocator left in memory.
    Spilled {
        vreg: VReg,
        slot: FrameSlotId,
    },
    Imm(i64),
    /// Memory, or its address. The registers that the mode calls for follow as operands.
    Address(Address),
    /// Registers that lose their values, after the uses are read and before the results appear.
    Clobbers(RegSet),
    /// A call that is a safepoint, or runs on another stack.
    Site(crate::SiteId),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct RegOperand {
    pub vreg: VReg,
    pub role: Role,
    /// Before allocation, the register that the instruction demands, if any. After, the one it got.
    pub reg: Option<Reg>,
}

/// How an instruction treats a register. It may demand a register for a `Use`, a `Def` or an
/// `EarlyDef`, one that is allocatable or not.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Role {
    /// Read before anything is written.
    Use,
    /// The same, but a stack slot will do. At most one operand of an instruction is left in a slot.
    UseOrSlot,
    /// Still read after results are written and registers clobbered.
    LateUse,
    Def,
    /// Written while the uses are still needed, so it shares a register with none. Also a temporary.
    EarlyDef,
    /// Overwrites the register of the `Use` at this index among the instruction's operands.
    Tied(u8),
    /// A `Def` that is cheaper in the register of the use at this index.
    Prefers(u8),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Address {
    pub anchor: Anchor,
    pub offset: i32,
    /// Which registers follow, and how they are scaled; the ISA gives it its meaning.
    pub mode: u8,
}

/// What an address is relative to.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Anchor {
    /// Only its registers.
    None,
    Slot(FrameSlotId),
    /// The first of the arguments that the caller put on the stack.
    Incoming,
    /// The first of the stack arguments of a call from here.
    Outgoing,
    Symbol(Symbol),
    /// A function of the C runtime, by name.
    Runtime(StringId),
    Pool(PoolId),
    /// An index into the function's `labels`.
    Label(u32),
    /// The jump table of the block that the instruction is in.
    Table,
}

/// A constant in read-only memory.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct PoolEntry {
    pub bits: u128,
    /// 4, 8 or 16; also its alignment.
    pub bytes: u8,
}

/// The labels that an `Anchor::Label` can name.
pub type LabelTable = Vec<Label>;

impl Address {
    /// On every ISA, mode 0 has no registers, and this one has only a base.
    pub const BASED: u8 = 1;
}

impl Role {
    #[inline]
    pub fn is_use(self) -> bool {
        matches!(self, Role::Use | Role::UseOrSlot | Role::LateUse)
    }
}

impl Operand {
    #[inline]
    pub fn new(vreg: VReg, role: Role) -> Operand {
        Operand::Reg(RegOperand { vreg, role, reg: None })
    }

    #[inline]
    pub fn fixed(vreg: VReg, role: Role, reg: Reg) -> Operand {
        Operand::Reg(RegOperand { vreg, role, reg: Some(reg) })
    }

    /// After allocation, the register of a register operand.
    #[inline]
    pub fn allocated(&self) -> Reg {
        self.reg().expect("the operand has a register")
    }

    /// The register that it has or demands.
    #[inline]
    pub fn reg(&self) -> Option<Reg> {
        if let Operand::Reg(operand) = self { operand.reg } else { None }
    }
}

impl Anchor {
    /// Whether it lies in the function's own frame.
    #[inline]
    pub fn needs_frame(self) -> bool {
        matches!(self, Anchor::Slot(_) | Anchor::Outgoing)
    }
}

/// The size that marks an operand of inline assembly as one of its labels.
pub const ASM_LABEL_SIZE: u8 = u8::MAX;
