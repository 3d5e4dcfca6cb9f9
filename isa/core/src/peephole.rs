//! What every ISA's peephole pass asks of code that has its registers.

use crate::{BlockId, Code, Machine, MachineInst, OpcodeTraits, Operand, RegSet, Role, Span};

/// How many instructions may stand between a comparison and one whose flags it repeats.
const MAX_DISTANCE: usize = 6;

impl Code {
    #[inline]
    pub fn reads(&self, inst: &MachineInst) -> RegSet {
        self.registers_where(inst, Role::is_use)
    }

    /// Without what a call clobbers.
    #[inline]
    pub fn writes(&self, inst: &MachineInst) -> RegSet {
        self.registers_where(inst, |role| !role.is_use())
    }

    #[inline]
    fn registers_where(&self, inst: &MachineInst, is_wanted: impl Fn(Role) -> bool) -> RegSet {
        self.operands_of(inst).iter().fold(RegSet::EMPTY, |set, operand| match operand {
            Operand::Reg(it) if is_wanted(it.role) => set | it.reg.into(),
            _ => set,
        })
    }

    #[inline]
    pub fn replace_insts(&mut self, block: BlockId, insts: &[MachineInst]) {
        let span = self.blocks[block].insts;
        self.blocks[block].insts = if insts.len() <= span.len() {
            let span = Span { end: span.start + insts.len() as u32, ..span };
            self.insts[span.range()].copy_from_slice(insts);
            span
        } else {
            Span::push(&mut self.insts, insts.iter().copied())
        };
    }
}

/// Whether these are the same registers and numbers. Memory is never the same.
#[inline]
pub fn are_same_inputs(first: &[Operand], second: &[Operand]) -> bool {
    first.iter().zip(second).all(|(a, b)| match a {
        Operand::Reg(_) => a.reg() == b.reg(),
        Operand::Imm(_) => a == b,
        _ => false,
    })
}

/// Whether the flags still hold the outcome of this comparison.
pub fn repeats_comparison(
    code: &Code,
    machine: &Machine,
    earlier: &[MachineInst],
    inst: &MachineInst,
) -> bool {
    for other in earlier.iter().rev().take(MAX_DISTANCE) {
        if machine.has(other, OpcodeTraits::WRITES_FLAGS) {
            return (other.opcode, other.size) == (inst.opcode, inst.size)
                && other.variant == inst.variant
                && are_same_inputs(code.operands_of(inst), code.operands_of(other));
        }
        if !(code.writes(other) & code.reads(inst)).is_empty() {
            return false;
        }
    }
    false
}
