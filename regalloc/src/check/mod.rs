//! Checks an allocation against the contract of `Code`. It shares no logic with the allocator.
//!
//! The function is run on symbols: each register and slot holds a set of values, and where paths meet
//! only what all of them agree on is kept. Every use must find its value in its place. The sets only
//! shrink on the way to the fixed point, so a use that fails on any visit is a real fault.

mod contents;
mod frame;
mod lifetimes;
mod operands;
#[cfg(test)]
mod tests;

pub use frame::check_frame;

use contents::{Contents, Fact, Place, facts_of, meet};
use cranelift_entity::{EntityRef, SecondaryMap};
use lifetimes::Lifetimes;
use nilas_ir::analysis::Cfg;
use nilas_ir::{Error, HandlerId, Position, Result};
use nilas_isa::{
    BlockEdge, BlockId, Code, Machine, MachineInst, Opcode, OpcodeTraits, Operand, Origin, RegOperand,
    RegSet, Role, VReg,
};
use std::collections::BTreeSet;

/// What is wrong with one instruction.
type Finding = std::result::Result<(), String>;

/// Remembers a function as it was before allocation.
#[derive(Default)]
pub struct Checker {
    before: Code,
}

impl Checker {
    pub fn record(&mut self, code: &Code) {
        self.before.clone_from(code);
    }

    /// Checks the recorded function once it has registers, with or without its frame.
    pub fn check_allocation(&self, code: &Code, machine: &Machine) -> Result<()> {
        operands::check(&self.before, code, machine)?;
        let lifetimes = Lifetimes::new(&self.before, code);
        Simulation { code, machine, lifetimes: &lifetimes, contents: Contents::default() }.run()
    }
}

fn fault(machine: &Machine, block: BlockId, inst: &MachineInst, finding: &str) -> Error {
    Error::new(inst.position, format!("`{}` in {block}: {finding}", machine.info(inst).name))
}

fn block_fault(block: BlockId, finding: &str) -> Error {
    Error::new(Position::NONE, format!("{block} {finding}"))
}

struct Simulation<'a> {
    code: &'a Code,
    machine: &'a Machine,
    lifetimes: &'a Lifetimes,
    contents: Contents,
}

impl Simulation<'_> {
    fn run(&mut self) -> Result<()> {
        let code = self.code;
        let order = reverse_postorder(code);
        let mut ranks = SecondaryMap::<BlockId, usize>::new();
        order.iter().enumerate().for_each(|(rank, &block)| ranks[block] = rank);

        let mut starts = SecondaryMap::<BlockId, Option<Vec<Fact>>>::new();
        starts[BlockId::ENTRY] = Some(Vec::new());
        let mut pending = BTreeSet::from([0]);
        while let Some(rank) = pending.pop_first() {
            let block = order[rank];
            self.contents.load(starts[block].as_deref().unwrap_or_default());
            for inst in code.insts_of(block) {
                self.step(inst).map_err(|finding| fault(self.machine, block, inst, &finding))?;
            }
            let end = self.contents.facts();
            for edge in code.edges_of(block) {
                let mut start = self.cross(edge, &end);
                if let Some(known) = &starts[edge.target] {
                    start = meet(known, &start);
                }
                if starts[edge.target].as_ref() != Some(&start) {
                    starts[edge.target] = Some(start);
                    pending.insert(ranks[edge.target]);
                }
            }
        }
        Ok(())
    }

    /// What holds at an edge's target. The parameters' old values are not live there, so they go.
    fn cross(&self, edge: &BlockEdge, end: &[Fact]) -> Vec<Fact> {
        let is_kept = |fact: &Fact| self.lifetimes.is_live_into(self.code, edge.target, fact.value);
        let mut facts: Vec<Fact> = end.iter().copied().filter(is_kept).collect();
        let passed = self.code.params_of(edge.target).iter().zip(self.code.args_of(edge));
        for (&param, &arg) in passed.filter(|&(&param, _)| self.lifetimes.is_used(param)) {
            let arg = self.lifetimes.source(arg);
            if self.code.vregs[arg].origin == Origin::Undefined {
                facts.push(Fact::whole(param, Place::Anywhere));
            }
            // As an integer, a pointer may have the bits of an earlier place.
            let is_root = self.code.roots.contains(param);
            let passed = |&fact: &Fact| Fact { value: param, is_stale: fact.is_stale && is_root, ..fact };
            facts.extend(facts_of(end, arg).iter().map(passed));
        }
        facts.sort_unstable();
        facts
    }

    fn step(&mut self, inst: &MachineInst) -> Finding {
        let operands = self.code.operands_of(inst);
        match inst.opcode {
            Opcode::PROLOGUE => {
                let scratch = self.code.frame.departures.stack_check.map(|check| check.scratch);
                self.contents.clear_regs(scratch.into());
            }
            Opcode::EPILOGUE => {
                self.contents.clear_regs(self.code.frame.departures.callee_saved(&self.machine.registers));
                self.contents.clear_slots();
            }
            Opcode::MOVE => self.contents.copy(place_of(&operands[0]), place_of(&operands[1]), inst.size),
            _ => {
                self.write(operands, |role| role == Role::EarlyDef);
                self.read(operands, |role| matches!(role, Role::Use | Role::UseOrSlot))?;
                self.clobber(inst);
                self.write(operands, |role| !role.is_use());
                self.read(operands, |role| role == Role::LateUse)?;
            }
        }
        Ok(())
    }

    fn read(&self, operands: &[Operand], is_now: impl Fn(Role) -> bool) -> Finding {
        for operand in operands {
            let Some((vreg, _)) = value_and_role(operand).filter(|&(_, role)| is_now(role)) else { continue };
            let (value, place) = (self.lifetimes.source(vreg), place_of(operand));
            let held = self.contents.bytes_held(place, value);
            if self.code.vregs[value].origin != Origin::Undefined && held < self.code.vregs[vreg].bytes {
                let part = if held == 0 { "nothing".into() } else { format!("only {held} bytes") };
                return Err(format!("{} holds {part} of {vreg}", place.name(self.machine)));
            }
        }
        Ok(())
    }

    fn write(&mut self, operands: &[Operand], is_now: impl Fn(Role) -> bool) {
        for operand in operands {
            if let Some((vreg, _)) = value_and_role(operand).filter(|&(_, role)| is_now(role)) {
                self.contents.define(place_of(operand), vreg);
            }
        }
    }

    fn clobber(&mut self, inst: &MachineInst) {
        self.contents.clear_regs(clobbers_of(self.code, inst));
        if let Some(safepoint) = self.code.site_of(inst).and_then(|site| self.code.sites[site].safepoint()) {
            let is_listed = |place| match place {
                Place::Reg(reg) => safepoint.registers.contains(reg),
                Place::Slot(slot) => safepoint.slots.contains(&slot),
                Place::Anywhere => true,
            };
            self.contents.outdate(|fact| !is_listed(fact.place) && self.code.roots.contains(fact.value));
        }
        if self.machine.info(inst).traits.contains(OpcodeTraits::CALLS) {
            for reg in self.machine.registers.half_saved.iter() {
                self.contents.copy(Place::Reg(reg), Place::Reg(reg), 8);
            }
        }
    }
}

fn value_and_role(operand: &Operand) -> Option<(VReg, Role)> {
    match *operand {
        Operand::Reg(RegOperand { vreg, role, .. }) => Some((vreg, role)),
        Operand::Spilled { vreg, .. } => Some((vreg, Role::UseOrSlot)),
        _ => None,
    }
}

fn place_of(operand: &Operand) -> Place {
    match *operand {
        Operand::Spilled { slot, .. } => Place::Slot(slot),
        _ => Place::Reg(operand.reg().expect("every operand was seen to have its place")),
    }
}

fn clobbers_of(code: &Code, inst: &MachineInst) -> RegSet {
    code.operands_of(inst).iter().fold(RegSet::EMPTY, |all, operand| match *operand {
        Operand::Clobbers(regs) => all | regs,
        _ => all,
    })
}

fn reverse_postorder(code: &Code) -> Vec<BlockId> {
    let mut cfg = Cfg::default();
    cfg.compute_graph(code.blocks.len(), |block| {
        code.edges_of(BlockId::new(block.index())).iter().map(|edge| HandlerId::new(edge.target.index()))
    });
    cfg.order().iter().map(|block| BlockId::new(block.index())).collect()
}
