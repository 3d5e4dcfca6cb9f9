//! Reads and writes pinned registers.
//!
//! Each access starts as a move. To the allocator the register is one that an operand demands, for a
//! value that is undefined or unused. Most of the moves then go: their neighbours name the register.

use crate::{Head, Lowering};
use cranelift_entity::SecondaryMap;
use nilas_ir::{Error, Op, Result, Type, Value};
use nilas_isa::{
    BlockId, Code, Departures, Machine, MachineInst, Opcode, OpcodeTraits, Operand, Origin, Reg, RegClass,
    RegOperand, RegSet, Role, VReg,
};
use smallvec::SmallVec;

impl Lowering<'_> {
    /// Lowers `get_pinned` or `set_pinned`.
    pub(crate) fn access_pinned(&mut self, value: Value) -> Result<()> {
        let inst = &self.function[value];
        let (reg, new) = (self.runtime.registers[inst.get()], self.new_reg(Type::PTR));
        if reg.class() != RegClass::Int {
            return Err(self.error(format!("`{}` cannot hold a pointer", self.register_name(reg))));
        }
        let operands = if inst.op == Op::GetPinned {
            let contents = self.new_reg(Type::PTR);
            self.code.vregs[contents].origin = Origin::Undefined;
            self.bind(value, new);
            [Operand::new(new, Role::Def), Operand::fixed(contents, Role::Use, reg)]
        } else {
            [Operand::fixed(new, Role::Def, reg), Operand::new(self.reg(inst.args[0]), Role::Use)]
        };
        let start = self.code.operands.len();
        self.code.operands.extend(operands);
        let inst = self.inst_from(Head { opcode: Opcode::MOVE, size: 8, variant: 0 }, start);
        self.code.insts.push(inst);
        Ok(())
    }

    /// Some instructions work only in certain registers, which must not be pinned.
    pub(crate) fn check_pinned(&self) -> Result<()> {
        let (code, machine) = (&*self.code, self.isa.machine());
        let Departures { pinned, borrowed, .. } = code.frame.departures;
        let insts = code.blocks.keys().flat_map(|block| code.insts_of(block));
        for inst in insts.filter(|inst| inst.opcode.0 >= Opcode::FIRST_ROW) {
            let taken = code.operands_of(inst).iter().fold(RegSet::EMPTY, |taken, operand| match *operand {
                // Inline assembly says what it means to change.
                Operand::Clobbers(_) if machine.has(inst, OpcodeTraits::UNIQUE) => taken,
                Operand::Clobbers(lost) if machine.has(inst, OpcodeTraits::CALLS) => {
                    taken | (lost - borrowed)
                }
                Operand::Clobbers(lost) => taken | lost,
                _ => operand.reg().map_or(taken, |reg| taken | reg.into()),
            });
            if let Some(reg) = (taken & pinned).first() {
                let message = format!("this needs `{}`, which is pinned", self.register_name(reg));
                return Err(Error::new(inst.position, message));
            }
        }
        Ok(())
    }
}

/// A value that a pinned register is known to hold.
#[derive(Clone, Copy)]
struct Held {
    value: VReg,
    /// What an operand names instead.
    contents: VReg,
    reg: Reg,
}

type UseCounts = SecondaryMap<VReg, u32>;

pub(crate) fn use_in_place(code: &mut Code, machine: &Machine) {
    let mut uses = UseCounts::new();
    for block in code.blocks.keys() {
        for operand in code.insts_of(block).iter().flat_map(|inst| code.operands_of(inst)) {
            if let Operand::Reg(operand) = operand {
                uses[operand.vreg] += u32::from(operand.role.is_use());
            }
        }
        code.edges_of(block).iter().flat_map(|edge| code.args_of(edge)).for_each(|&arg| uses[arg] += 1);
    }
    for block in code.blocks.keys() {
        read_in_place(code, machine, block, &mut uses);
        drop_moves(code, block, &uses);
    }
}

/// The two ends of a move that reads or writes a pinned register.
fn ends(code: &Code, inst: &MachineInst) -> Option<[RegOperand; 2]> {
    match *code.operands_of(inst) {
        [Operand::Reg(to), Operand::Reg(from)] if inst.opcode == Opcode::MOVE => {
            to.reg.or(from.reg).filter(|&reg| code.frame.departures.pinned.contains(reg)).map(|_| [to, from])
        }
        _ => None,
    }
}

fn read_in_place(code: &mut Code, machine: &Machine, block: BlockId, uses: &mut UseCounts) {
    /// Older copies are left alone, which bounds the work.
    const REMEMBERED: usize = 8;
    let mut held = SmallVec::<[Held; REMEMBERED]>::new();
    for index in code.blocks[block].insts.range() {
        let inst = code.insts[index];
        let accessed = ends(code, &inst);
        let is_tied = |operand: &Operand| matches!(operand, Operand::Reg(it) if matches!(it.role, Role::Tied(_) | Role::LateUse));
        if accessed.is_none() && !held.is_empty() && !code.operands_of(&inst).iter().any(is_tied) {
            for operand in &mut code.operands[inst.operands.range()] {
                if let Operand::Reg(RegOperand { vreg, role: Role::Use | Role::UseOrSlot, reg: None }) =
                    *operand
                    && let Some(held) = held.iter().find(|held| held.value == vreg)
                {
                    *operand = Operand::fixed(held.contents, Role::Use, held.reg);
                    uses[vreg] -= 1;
                }
            }
        }
        match accessed {
            Some([to, RegOperand { vreg: contents, reg: Some(reg), .. }]) => {
                held.truncate(REMEMBERED - 1);
                held.insert(0, Held { value: to.vreg, contents, reg });
            }
            Some([to, _]) => held.retain(|held| Some(held.reg) != to.reg),
            // Inline assembly is `UNIQUE`, and may change any register that it knows of.
            None if machine.info(&inst).traits.intersects(OpcodeTraits::CALLS | OpcodeTraits::UNIQUE) => {
                held.clear()
            }
            None => {}
        }
    }
}

/// Drops each read that nothing uses any more, and each write that the instruction before it can do.
fn drop_moves(code: &mut Code, block: BlockId, uses: &UseCounts) {
    let span = code.blocks[block].insts;
    let mut kept = span.start as usize;
    for index in span.range() {
        let inst = code.insts[index];
        let is_dropped = match ends(code, &inst) {
            Some([to, from]) if from.reg.is_some() => uses[to.vreg] == 0,
            Some([to, from]) => {
                uses[from.vreg] == 1
                    && kept > span.start as usize
                    && redirect(code, code.insts[kept - 1], from.vreg, to)
            }
            None => false,
        };
        if !is_dropped {
            code.insts[kept] = inst;
            kept += 1;
        }
    }
    code.blocks[block].insts.end = kept as u32;
}

/// Makes an instruction put its result straight into a pinned register, if it can.
fn redirect(code: &mut Code, inst: MachineInst, value: VReg, pinned: RegOperand) -> bool {
    let is_plain = inst.opcode.0 >= Opcode::FIRST_ROW;
    match code.operands[inst.operands.range()].first_mut() {
        Some(Operand::Reg(result @ RegOperand { role: Role::Def | Role::Prefers(_), reg: None, .. }))
            if is_plain && result.vreg == value =>
        {
            *result = pinned;
            true
        }
        _ => false,
    }
}
