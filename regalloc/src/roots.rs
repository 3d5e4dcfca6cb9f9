//! Finds the roots at each safepoint, in code that has its registers.
//!
//! A place is a root if what it holds will later be read as a managed value. That finds every copy
//! that matters and no other, whatever the scan did to make them.

use crate::graph::Graph;
use cranelift_entity::EntityRef;
use nilas_isa::{BlockId, Code, FrameSlotId, MachineInst, Opcode, Operand, RegSet, Site, VReg};
use std::collections::BTreeSet;

#[derive(Clone, Default, PartialEq)]
struct Places {
    registers: RegSet,
    /// Sorted.
    slots: Vec<FrameSlotId>,
}

pub fn find(code: &mut Code) {
    let mut graph = Graph::default();
    graph.find_incoming(code);
    let mut live_in = vec![Places::default(); code.blocks.len()];
    let mut pending: BTreeSet<BlockId> = code.blocks.keys().collect();
    while let Some(block) = pending.pop_last() {
        let mut live = Places::default();
        for edge in code.edges_of(block) {
            live.registers |= live_in[edge.target.index()].registers;
            live.slots.extend(&live_in[edge.target.index()].slots);
        }
        live.slots.sort();
        live.slots.dedup();
        for index in code.blocks[block].insts.range().rev() {
            live.step_back(code, code.insts[index]);
        }
        if live != live_in[block.index()] {
            live_in[block.index()] = live;
            pending.extend(graph.incoming(block).iter().map(|edge| edge.from));
        }
    }
}

/// The vreg of an operand that is a place, and whether the instruction reads it.
fn access(operand: &Operand) -> Option<(VReg, bool)> {
    match *operand {
        Operand::Reg(operand) => Some((operand.vreg, operand.role.is_use())),
        Operand::Spilled { vreg, .. } => Some((vreg, true)),
        _ => None,
    }
}

impl Places {
    fn step_back(&mut self, code: &mut Code, inst: MachineInst) {
        let operands = &code.operands[inst.operands.range()];
        if let (Opcode::MOVE, [to, from]) = (inst.opcode, operands) {
            let is_same_value = access(to).map(|it| it.0) == access(from).map(|it| it.0);
            if self.remove(to) && is_same_value {
                self.insert(from);
            }
            if is_same_value {
                return;
            }
        }
        for operand in operands {
            match (operand, access(operand)) {
                (&Operand::Clobbers(lost), _) => self.registers = self.registers - lost,
                (_, Some((_, false))) => _ = self.remove(operand),
                _ => {}
            }
        }
        if let Some(site) = code.site_of(&inst)
            && let Site::Safepoint(safepoint) = &mut code.sites[site]
        {
            safepoint.registers = self.registers;
            safepoint.slots.clone_from(&self.slots);
        }
        for operand in code.operands_of(&inst) {
            if access(operand).is_some_and(|(vreg, is_read)| is_read && code.roots.contains(vreg)) {
                self.insert(operand);
            }
        }
    }

    fn insert(&mut self, place: &Operand) {
        if let Operand::Spilled { slot, .. } = *place {
            if let Err(index) = self.slots.binary_search(&slot) {
                self.slots.insert(index, slot);
            }
        } else if let Some(reg) = place.reg() {
            self.registers.insert(reg);
        }
    }

    /// Says whether it was there.
    fn remove(&mut self, place: &Operand) -> bool {
        if let Operand::Spilled { slot, .. } = place {
            return self.slots.binary_search(slot).map(|index| self.slots.remove(index)).is_ok();
        }
        let found = place.reg().filter(|&reg| self.registers.contains(reg));
        found.inspect(|&reg| self.registers.remove(reg)).is_some()
    }
}

/// Removes the `ROOT` instructions, which do nothing. The result is no longer fit for the checker.
pub fn drop_root_marks(code: &mut Code) {
    if !code.has_root_marks {
        return;
    }
    for block in code.blocks.values_mut() {
        let mut kept = block.insts.start as usize;
        for index in block.insts.range() {
            if code.insts[index].opcode != Opcode::ROOT {
                code.insts[kept] = code.insts[index];
                kept += 1;
            } else if kept > block.insts.start as usize {
                // For the debugger, what filled the register now defines the root.
                let root = code.operands[code.insts[index].operands.start as usize];
                if let Some(Operand::Reg(result)) =
                    code.operands[code.insts[kept - 1].operands.range()].first_mut()
                    && let Operand::Reg(root) = root
                    && !result.role.is_use()
                    && result.reg == root.reg
                {
                    result.vreg = root.vreg;
                }
            }
        }
        block.insts.end = kept as u32;
    }
}
