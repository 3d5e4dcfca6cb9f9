//! Improves each block once its registers are known, mostly by knowing where the flags are live.

use crate::MACHINE;
use crate::insts::*;
use crate::operands::{Alu, Cond};
use nilas_isa::{Code, MachineInst, OpcodeTraits, Operand, repeats_comparison};

/// How many instructions may stand between a comparison and the arithmetic that stands in for it.
const MAX_DISTANCE: usize = 6;

/// Which of the flags a later instruction reads.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Live {
    Nothing,
    ZeroAndSign,
    All,
}

pub fn polish(code: &mut Code) {
    let mut insts = Vec::new();
    for block in code.blocks.keys() {
        let span = code.blocks[block].insts;
        insts.clear();
        for &inst in &code.insts[span.range()] {
            if !(matches!(inst.opcode, CMP | TEST | FCMP)
                && repeats_comparison(code, &MACHINE, &insts, &inst))
            {
                push_clearing_early(code, &mut insts, inst);
            }
        }
        use_dead_flags(code, &mut insts);
        code.replace_insts(block, &insts);
    }
}

/// `xor` is the cheapest way to a zero, or to a register for `set` to fill, but must precede the comparison.
fn push_clearing_early(code: &Code, insts: &mut Vec<MachineInst>, inst: MachineInst) {
    if let (SET, [target]) | (MOV_IMM, [target, Operand::Imm(0)]) = (inst.opcode, code.operands_of(&inst))
        && let Some(comparison) = insts.last().filter(|last| matches!(last.opcode, CMP | TEST | BT | FCMP))
        && code.operands_of(comparison).iter().all(|operand| operand.reg() != target.reg())
    {
        insts.insert(insts.len() - 1, MachineInst { opcode: ZERO, ..inst });
        insts.extend((inst.opcode == SET).then_some(MachineInst { opcode: SET_BYTE, ..inst }));
    } else {
        insts.push(inst);
    }
}

/// Walks backward, and picks the shorter forms that the live flags allow.
fn use_dead_flags(code: &mut Code, insts: &mut Vec<MachineInst>) {
    let mut live = Live::Nothing;
    let mut kept = insts.len();
    for index in (0..insts.len()).rev() {
        let mut inst = insts[index];
        let first = inst.operands.start as usize;
        match (inst.opcode, code.operands_of(&inst)) {
            (MOV_IMM, [_, Operand::Imm(0)]) if live == Live::Nothing => inst.opcode = ZERO,
            (SUM | SUM_IMM, _) if live == Live::Nothing => add_in_place(code, &mut inst),
            (CMP, &[Operand::Imm(0), tested @ Operand::Reg(_)]) => {
                if are_flags_set_by(code, &mut insts[..index], &inst, live) {
                    continue;
                }
                (inst.opcode, code.operands[first]) = (TEST, tested);
            }
            _ => {}
        }
        if matches!(inst.opcode, ALU | ALU_MEM) && inst.variant == Alu::Add as u8 && live < Live::All {
            inst.opcode = match (inst.opcode, code.operands_of(&inst)) {
                (ALU, [_, _, Operand::Imm(1)]) => INC,
                (ALU, [_, _, Operand::Imm(-1)]) => DEC,
                (ALU_MEM, [Operand::Imm(1), ..]) => INC_MEM,
                (ALU_MEM, [Operand::Imm(-1), ..]) => DEC_MEM,
                (opcode, _) => opcode,
            };
        }
        live = live_before(&inst, live);
        kept -= 1;
        insts[kept] = inst;
    }
    insts.drain(..kept);
}

fn live_before(inst: &MachineInst, after: Live) -> Live {
    let traits = MACHINE.info(inst).traits;
    let passing = if traits.contains(OpcodeTraits::WRITES_FLAGS) { Live::Nothing } else { after };
    if !traits.contains(OpcodeTraits::READS_FLAGS) {
        return passing;
    }
    // One that reads the carry has no condition, and so variant 0, which is `Cond::O`.
    let is_simple = matches!(Cond::of(inst.variant), Cond::E | Cond::Ne | Cond::S | Cond::Ns);
    passing.max(if is_simple { Live::ZeroAndSign } else { Live::All })
}

/// Turns `lea` into `add`, if the sum replaces one of its terms.
fn add_in_place(code: &mut Code, inst: &mut MachineInst) {
    let [sum, lhs, rhs] = &mut code.operands[inst.operands.range()] else { return };
    if sum.reg() == rhs.reg() {
        std::mem::swap(lhs, rhs);
    }
    if sum.reg() == lhs.reg() {
        (inst.opcode, inst.variant) = (ALU, Alu::Add as u8);
    }
}

/// Whether the instruction that computed a register can stand for its comparison with 0.
fn are_flags_set_by(
    code: &mut Code,
    earlier: &mut [MachineInst],
    comparison: &MachineInst,
    live: Live,
) -> bool {
    let Some(reg) = code.operands_of(comparison)[1].reg() else { return false };
    let interferes = |inst: &&mut MachineInst| {
        MACHINE.has(inst, OpcodeTraits::WRITES_FLAGS | OpcodeTraits::READS_FLAGS)
            || code.writes(inst).contains(reg)
    };
    let Some(source) = earlier.iter_mut().rev().take(MAX_DISTANCE).find(interferes) else { return false };
    if source.size != comparison.size || !code.writes(source).contains(reg) {
        return false;
    }
    if matches!(source.opcode, SUM | SUM_IMM) && live < Live::All {
        add_in_place(code, source);
    }
    match source.opcode {
        // The bitwise operations clear the carry and overflow flags, as the comparison would.
        ALU => source.variant != Alu::Add as u8 || live < Live::All,
        SUB | NEG => live < Live::All,
        _ => false,
    }
}
