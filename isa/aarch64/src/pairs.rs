//! Merges a load or a store with its neighbour in memory, or with the addition that moves its base.
//!
//! Each instruction is matched against the few before it, and one of the two moves to the other.

use crate::Aarch64;
use crate::address::{POST_INDEXED, PRE_INDEXED};
use crate::insts::*;
use crate::operands::{Alu, Touch};
use nilas_emit::{LinkedFrames, Place};
use nilas_isa::{Address, Code, MachineInst, Opcode, Operand, Reg, RegClass, RegSet, Span};
use nilas_lower::Mem;
use smallvec::SmallVec;

const WINDOW: usize = 10;

/// A load or a store that may move, be it a row or a spill.
#[derive(Clone, Copy)]
struct Access {
    is_store: bool,
    /// What is loaded or stored, and the memory, as indices of the function's operands.
    value: usize,
    memory: usize,
    /// `None` unless it is a register and a number.
    place: Option<Place>,
    bytes: i64,
    /// Nothing else can point to it.
    is_spill: bool,
}

/// What stands between two instructions.
#[derive(Default)]
struct Between {
    read: RegSet,
    written: RegSet,
    accesses: SmallVec<[Access; WINDOW]>,
}

impl Access {
    #[inline]
    fn of(code: &Code, inst: &MachineInst) -> Option<Access> {
        let start = inst.operands.start as usize;
        let (is_store, value, memory) = match (inst.opcode, code.operands_of(inst)) {
            (Opcode::MOVE, [Operand::Reg(_), Operand::Spilled { .. }]) => (false, 0, 1),
            (Opcode::MOVE, [Operand::Spilled { .. }, Operand::Reg(_)]) => (true, 1, 0),
            (LOAD_PAIR | STORE_PAIR, _) => (inst.opcode == STORE_PAIR, 0, 2),
            (LOAD | FLOAD | LOAD_SIGNED_32 | LOAD_SIGNED_64 | STORE, _)
                if inst.variant == Touch::Plain as u8 =>
            {
                (inst.opcode == STORE, 0, 1)
            }
            _ => return None,
        };
        let operands = &code.operands_of(inst)[memory..];
        Some(Access {
            is_store,
            value: start + value,
            memory: start + memory,
            place: Aarch64::place(&code.frame, operands),
            bytes: i64::from(inst.size) * if memory == 2 { 2 } else { 1 },
            is_spill: matches!(operands[0], Operand::Spilled { .. }),
        })
    }

    /// Provided that no base register changes between the two.
    fn conflicts_with(&self, other: &Access) -> bool {
        (self.is_store || other.is_store)
            && match (self.place, other.place) {
                (Some(a), Some(b)) if a.base == b.base => {
                    a.offset < b.offset + other.bytes && b.offset < a.offset + self.bytes
                }
                _ => !self.is_spill && !other.is_spill,
            }
    }

    fn reg(&self, code: &Code) -> Option<Reg> {
        code.operands[self.value].reg()
    }

    fn class(&self, code: &Code) -> RegClass {
        self.reg(code).map_or(RegClass::Int, Reg::class)
    }
}

impl Between {
    /// Adds an instruction, unless nothing may move past it.
    #[inline]
    fn add(&mut self, code: &Code, inst: &MachineInst, access: Option<Access>) -> Option<()> {
        let is_move = inst.opcode == Opcode::MOVE && code.operands_of(inst)[0].reg().is_some();
        if access.is_none() && !is_move && !(Opcode::FIRST_ROW..LOAD.0).contains(&inst.opcode.0) {
            return None;
        }
        self.accesses.extend(access);
        self.read |= code.reads(inst);
        self.written |= code.writes(inst);
        Some(())
    }

    fn lets_pass(&self, code: &Code, access: &Access) -> bool {
        let disturbed = if access.is_store { self.written } else { self.written | self.read };
        access.reg(code).is_none_or(|reg| !disturbed.contains(reg))
            && !self.accesses.iter().any(|other| other.conflicts_with(access))
    }
}

/// Merges an instruction into those before it, if it can.
#[inline]
pub fn merge(code: &mut Code, earlier: &mut Vec<MachineInst>, inst: MachineInst) -> Option<()> {
    if let Some(step) = Step::of(code, &inst) {
        return update_base_after(code, earlier, step);
    }
    let access = Access::of(code, &inst)?;
    pair(code, earlier, inst, access).or_else(|| update_base_before(code, earlier, inst, access))
}

fn can_pair(inst: &MachineInst) -> bool {
    inst.size >= 4 && matches!(inst.opcode, Opcode::MOVE | LOAD | FLOAD | STORE)
}

fn fits_pair(offset: i64, size: u8) -> bool {
    offset % i64::from(size) == 0 && (-64..64).contains(&(offset / i64::from(size)))
}

fn pair(code: &mut Code, earlier: &mut Vec<MachineInst>, inst: MachineInst, second: Access) -> Option<()> {
    let place = second.place.filter(|_| can_pair(&inst))?;
    let mut between = Between::default();
    for index in (earlier.len().saturating_sub(WINDOW)..earlier.len()).rev() {
        let other = earlier[index];
        if code.writes(&other).contains(place.base) {
            return None;
        }
        let access = Access::of(code, &other);
        if let Some(first @ Access { place: Some(Place { base, offset }), .. }) = access
            && base == place.base
            && (offset - place.offset).abs() == second.bytes
            && (first.is_store, first.bytes, first.class(code))
                == (second.is_store, second.bytes, second.class(code))
            && can_pair(&other)
            && fits_pair(offset.min(place.offset), inst.size)
            && (first.is_store || first.reg(code) != second.reg(code))
        {
            let accesses = if offset < place.offset { [first, second] } else { [second, first] };
            if between.lets_pass(code, &second) {
                earlier[index] = paired(code, other, accesses);
            } else if between.lets_pass(code, &first) {
                earlier.remove(index);
                earlier.push(paired(code, inst, accesses));
            } else {
                return None;
            }
            return Some(());
        }
        between.add(code, &other, access)?;
    }
    None
}

/// A spill that is the higher of the two still names its slot, after the pair's own operands.
fn paired(code: &mut Code, inst: MachineInst, [low, high]: [Access; 2]) -> MachineInst {
    let start = code.operands.len();
    let has_base = matches!(code.operands[low.memory], Operand::Address(Address { mode: Mem::BASED, .. }));
    let extra = [has_base.then_some(low.memory + 1), high.is_spill.then_some(high.memory)];
    for index in [low.value, high.value, low.memory].into_iter().chain(extra.into_iter().flatten()) {
        code.operands.push(code.operands[index]);
    }
    let opcode = if low.is_store { STORE_PAIR } else { LOAD_PAIR };
    MachineInst { opcode, variant: 0, operands: Span::new(start, code.operands.len()), ..inst }
}

/// An addition of a number to a register, in place.
#[derive(Clone, Copy)]
struct Step {
    reg: Reg,
    result: Operand,
    bytes: i64,
}

impl Step {
    #[inline]
    fn of(code: &Code, inst: &MachineInst) -> Option<Step> {
        let (ALU, 8, &[result, source, Operand::Imm(number), _]) =
            (inst.opcode, inst.size, code.operands_of(inst))
        else {
            return None;
        };
        let bytes = match Alu::of(inst.variant) {
            Alu::Add => number,
            Alu::Sub => -number,
            _ => return None,
        };
        result.reg().filter(|&reg| source.reg() == Some(reg)).map(|reg| Step { reg, result, bytes })
    }

    /// The access that also takes this step. `offset` is the access's from the base before the step.
    fn taken_by(
        self,
        code: &mut Code,
        inst: MachineInst,
        access: Access,
        offset: i64,
    ) -> Option<MachineInst> {
        let is_pair = matches!(inst.opcode, LOAD_PAIR | STORE_PAIR);
        let fits = if is_pair { fits_pair(self.bytes, inst.size) } else { (-256..256).contains(&self.bytes) };
        let Operand::Address(address @ Address { mode: Mem::BASED, .. }) = code.operands[access.memory]
        else {
            return None;
        };
        let moves_base =
            code.operands[access.value..access.memory].iter().any(|it| it.reg() == Some(self.reg));
        if !fits || moves_base || offset != 0 && offset != self.bytes {
            return None;
        }
        let mode = if offset == 0 { POST_INDEXED } else { PRE_INDEXED };
        code.operands[access.memory] =
            Operand::Address(Address { offset: self.bytes as i32, mode, ..address });
        let start = code.operands.len();
        code.operands.extend_from_within(inst.operands.range());
        code.operands.push(self.result);
        Some(MachineInst { operands: Span::new(start, code.operands.len()), ..inst })
    }
}

/// The nearest of the last few instructions that reads or writes a register.
fn last_mention(code: &Code, earlier: &[MachineInst], reg: Reg) -> Option<usize> {
    let start = earlier.len().saturating_sub(WINDOW);
    let is_barrier = |inst: &MachineInst| {
        inst.opcode != Opcode::MOVE && !(Opcode::FIRST_ROW..=STORE_PAIR.0).contains(&inst.opcode.0)
    };
    let mentions =
        |inst: &MachineInst| code.operands_of(inst).iter().any(|operand| operand.reg() == Some(reg));
    earlier[start..].iter().rposition(|inst| is_barrier(inst) || mentions(inst)).map(|index| start + index)
}

fn update_base_after(code: &mut Code, earlier: &mut [MachineInst], step: Step) -> Option<()> {
    let index = last_mention(code, earlier, step.reg)?;
    let access = Access::of(code, &earlier[index])?;
    let place = access.place.filter(|place| place.base == step.reg)?;
    earlier[index] = step.taken_by(code, earlier[index], access, place.offset)?;
    Some(())
}

fn update_base_before(
    code: &mut Code,
    earlier: &mut Vec<MachineInst>,
    inst: MachineInst,
    access: Access,
) -> Option<()> {
    let place = access.place.filter(|_| !access.is_spill)?;
    let index = last_mention(code, earlier, place.base)?;
    let step = Step::of(code, &earlier[index])?;
    let merged = step.taken_by(code, inst, access, place.offset + step.bytes)?;
    earlier.remove(index);
    earlier.push(merged);
    Some(())
}
