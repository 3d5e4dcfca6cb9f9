//! Improves each block once its registers are known: merges accesses, and drops needless comparisons.

use crate::insts::*;
use crate::operands::{Alu, Cond};
use crate::{MACHINE, pairs};
use nilas_isa::{Code, MachineInst, OpcodeTraits, Operand, RegSet};

/// How many instructions may stand between a comparison and the arithmetic that stands in for it.
const MAX_DISTANCE: usize = 6;

pub fn polish(code: &mut Code) {
    let mut insts = Vec::new();
    for block in code.blocks.keys() {
        let span = code.blocks[block].insts.range();
        insts.clear();
        for index in span.clone() {
            let inst = code.insts[index];
            let is_absorbed = match inst.opcode {
                CMP | FCMP | FCMP_ZERO if nilas_isa::repeats_comparison(code, &MACHINE, &insts, &inst) => {
                    true
                }
                CMP => set_flags_earlier(code, &mut insts, &inst, &code.insts[index + 1..span.end]).is_some(),
                _ => pairs::merge(code, &mut insts, inst).is_some(),
            };
            if !is_absorbed {
                insts.push(inst);
            }
        }
        code.replace_insts(block, &insts);
    }
}

/// Has a subtraction of the same operands set the flags, or the arithmetic whose result is compared with 0.
fn set_flags_earlier(
    code: &Code,
    earlier: &mut [MachineInst],
    comparison: &MachineInst,
    later: &[MachineInst],
) -> Option<()> {
    let (compared, needed) = (code.operands_of(comparison), code.reads(comparison));
    let is_zero_test = comparison.variant == Alu::Sub as u8 && compared[1] == Operand::Imm(0);
    for inst in earlier.iter_mut().rev().take(MAX_DISTANCE) {
        let is_alu = inst.opcode == ALU && inst.size == comparison.size;
        let stands_in = if code.writes(inst) & needed == RegSet::EMPTY {
            is_alu
                && inst.variant == comparison.variant
                && nilas_isa::are_same_inputs(&code.operands_of(inst)[1..], compared)
        } else {
            let has_flags =
                matches!(is_alu.then(|| Alu::of(inst.variant))?, Alu::Add | Alu::Sub | Alu::And | Alu::Bic);
            (is_zero_test && has_flags && needs_only_zero_and_sign(later)).then_some(true)?
        };
        if stands_in {
            inst.opcode = ALUS;
            return Some(());
        }
        if MACHINE.has(inst, OpcodeTraits::READS_FLAGS | OpcodeTraits::WRITES_FLAGS) {
            return None;
        }
    }
    None
}

/// Whether that is all that these instructions read of the flags, before they set them anew.
fn needs_only_zero_and_sign(later: &[MachineInst]) -> bool {
    for inst in later {
        let is_simple = || matches!(Cond::of(inst.variant), Cond::Eq | Cond::Ne | Cond::Mi | Cond::Pl);
        if MACHINE.has(inst, OpcodeTraits::READS_FLAGS) && !is_simple() {
            return false;
        }
        if MACHINE.has(inst, OpcodeTraits::WRITES_FLAGS) {
            break;
        }
    }
    true
}
