//! Lays out the frame, and sets it up only on the paths that need it.
//!
//! A block needs the frame if it calls, or touches a slot or a callee-saved register, and so does each
//! block between two such. A cold block that rejoins takes its frame down again, unless it touched
//! memory that has to last.

use crate::graph::Graph;
use crate::rewrite::split_edge;
use crate::saves::ExtraSaves;
use cranelift_entity::EntityRef;
use nilas_ir::Position;
use nilas_isa::{
    Anchor, BlockId, Code, Exit, FrameSlotId, Machine, MachineInst, Opcode, OpcodeTraits, Operand, Reg,
    RegSet, STACK_ALIGN, Span,
};

/// The frame is set up at the entry unless doing it later skips it this often, with few prologues.
const SKIPPED_SHARE: f32 = 0.15;
const MOST_HOT_PROLOGUES: usize = 2;
/// More instructions than this may well need the callee-saved registers.
const LONGEST_EARLY_EXIT: usize = 40;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Need {
    Nothing,
    /// Until the last instruction that touches it.
    Passing,
    /// Until the function returns: the address of something in the frame may be about.
    Lasting,
}

pub fn lay_out_frame(code: &mut Code, machine: &Machine) {
    let extra_saves = ExtraSaves::plan(code);
    let mut is_used = vec![false; code.frame.slots.len()];
    let needs: Vec<Need> =
        code.blocks.keys().map(|block| read_needs(code, machine, block, &mut is_used)).collect();
    extra_saves.slots().for_each(|slot| is_used[slot.index()] = true);
    place_slots(code, &is_used);
    if code.frame.has_frame_pointer {
        code.frame.saved.remove(machine.registers.frame_pointer);
    }
    let is_optional = is_frame_optional(code) && extra_saves.is_empty();
    if is_optional && needs.iter().all(|&need| need == Need::Nothing) {
        return;
    }
    if code.frame.has_base_pointer() {
        code.frame.saved.insert(machine.registers.base_pointer);
    }
    // An epilogue before the end would undo a write to a borrowed register.
    let may_wait = needs[0] == Need::Nothing && is_optional && code.frame.departures.borrowed.is_empty();
    let region = may_wait.then(|| Region::find(code, &needs));
    match region.filter(|region| region.is_worth_it(code) && region.has_room_for_checks(code)) {
        Some(region) => region.enclose(code),
        None => {
            code.blocks.values_mut().skip(1).for_each(|block| block.has_frame = true);
            insert(code, BlockId::ENTRY, 0, Opcode::PROLOGUE);
            code.blocks.keys().for_each(|block| leave_frame(code, block));
            extra_saves.insert(code);
        }
    }
}

fn is_frame_optional(code: &Code) -> bool {
    !code.frame.has_frame_pointer || code.frame.departures.has_lazy_frame_pointer
}

/// Before allocation: the few blocks that a call-free way out of a calling function runs through.
pub fn early_exit_blocks(code: &Code, machine: &Machine) -> Vec<BlockId> {
    let need = |block| {
        let calls =
            code.insts_of(block).iter().any(|inst| machine.info(inst).traits.contains(OpcodeTraits::CALLS));
        if calls { Need::Passing } else { Need::Nothing }
    };
    if !is_frame_optional(code) || need(BlockId::ENTRY) != Need::Nothing {
        return Vec::new();
    }
    let is_hot = |block: &BlockId| !code.blocks[*block].is_cold;
    let needs: Vec<Need> = code
        .blocks
        .keys()
        .map(|block| if code.blocks[block].in_loop.is_some() { Need::Passing } else { need(block) })
        .collect();
    let region = Region::find(code, &needs);
    let outside: Vec<BlockId> =
        code.blocks.keys().filter(|block| is_hot(block) && !region.has(*block)).collect();
    let length: usize = outside.iter().map(|&block| code.blocks[block].insts.len()).sum();
    if length <= LONGEST_EARLY_EXIT && region.is_worth_it(code) { outside } else { Vec::new() }
}

fn read_needs(code: &mut Code, machine: &Machine, block: BlockId, is_used: &mut [bool]) -> Need {
    let mut need = Need::Nothing;
    let mut touched = RegSet::EMPTY;
    let mut traits = OpcodeTraits::empty();
    for inst in code.insts_of(block) {
        traits |= machine.info(inst).traits;
        for operand in code.operands_of(inst) {
            match *operand {
                Operand::Reg(operand) => touched |= operand.reg.into(),
                Operand::Clobbers(regs) => touched |= regs,
                Operand::Spilled { slot, .. } => {
                    is_used[slot.index()] = true;
                    need = need.max(Need::Passing);
                }
                Operand::Address(address) => match address.anchor {
                    Anchor::Slot(slot) => {
                        is_used[slot.index()] = true;
                        need = Need::Lasting;
                    }
                    Anchor::Incoming | Anchor::Outgoing => need = need.max(Need::Passing),
                    _ => {}
                },
                Operand::Imm(_) | Operand::Site(_) => {}
            }
        }
    }
    let saved = touched & code.frame.departures.callee_saved(&machine.registers);
    code.frame.saved |= saved;
    if traits.contains(OpcodeTraits::CALLS) {
        code.frame.has_calls = true;
        code.frame.has_deep_calls = code.frame.has_deep_calls || has_deep_call(code, machine, block);
    }
    if traits.contains(OpcodeTraits::USES_STACK) || code.frame.returns_twice {
        Need::Lasting
    } else if traits.contains(OpcodeTraits::CALLS) || !saved.is_empty() {
        need.max(Need::Passing)
    } else {
        need
    }
}

fn has_deep_call(code: &Code, machine: &Machine, block: BlockId) -> bool {
    let mut calls =
        code.insts_of(block).iter().filter(|inst| machine.info(inst).traits.contains(OpcodeTraits::CALLS));
    calls.any(|call| code.site_of(call).is_none_or(|site| !code.sites[site].is_shallow()))
}

/// Small slots go lowest, where their offsets encode shortest.
fn place_slots(code: &mut Code, is_used: &[bool]) {
    let frame = &mut code.frame;
    let mut order: Vec<FrameSlotId> = frame.slots.keys().filter(|slot| is_used[slot.index()]).collect();
    order.sort_by_key(|&slot| (frame.canary == Some(slot), frame.slots[slot].size.max(8)));
    frame.align = frame.align.max(STACK_ALIGN);
    frame.local_bytes = frame.outgoing_bytes.into();
    for id in order {
        let slot = &mut frame.slots[id];
        slot.is_placed = true;
        slot.offset = frame.local_bytes.next_multiple_of(slot.align.into());
        frame.local_bytes = slot.offset + slot.size.max(1);
    }
}

/// The blocks that run with the frame set up.
struct Region {
    graph: Graph,
    contains: Vec<bool>,
}

impl Region {
    fn find(code: &Code, needs: &[Need]) -> Region {
        let mut graph = Graph::default();
        graph.find_incoming(code);
        let having = |least: Need| needs.iter().map(|&need| need >= least).collect::<Vec<bool>>();
        let after = |block| code.edges_of(block).iter().map(|edge| edge.target);
        let rejoins = |from, to| {
            code.blocks[from].is_cold && !code.blocks[to].is_cold && !code.frame.rejoins_with_slots
        };

        let lasting = flood(having(Need::Lasting), after);
        let seeds = lasting.iter().zip(needs).map(|(&lasts, &need)| lasts || need > Need::Nothing).collect();
        let follows = flood(seeds, |block| after(block).filter(move |&next| !rejoins(block, next)));
        let precedes =
            flood(having(Need::Passing), |block| graph.incoming(block).iter().map(|edge| edge.from));
        // Where paths with and without the frame meet and nothing needs it any more, it is taken down.
        let is_optional = |block: &BlockId| !precedes[block.index()] && !lasting[block.index()];
        let outside = flood(follows.iter().map(|&follows| !follows).collect(), |block| {
            after(block).filter(is_optional)
        });
        Region { contains: outside.iter().map(|&is_outside| !is_outside).collect(), graph }
    }

    fn has(&self, block: BlockId) -> bool {
        self.contains[block.index()]
    }

    /// Whether one prologue at a block's start serves all its edges.
    fn starts_at(&self, block: BlockId) -> bool {
        self.has(block) && !self.graph.incoming(block).iter().any(|edge| self.has(edge.from))
    }

    fn is_worth_it(&self, code: &Code) -> bool {
        let (mut frequency, mut hot_prologues) = (0.0, 0);
        for block in code.blocks.keys().filter(|&block| self.has(block)) {
            let entries = self.graph.incoming(block).iter().filter(|edge| !self.has(edge.from));
            frequency += entries.clone().map(|entry| code.edges[entry.edge as usize].frequency).sum::<f32>();
            if !code.blocks[block].is_cold {
                hot_prologues += if self.starts_at(block) { 1 } else { entries.count() };
            }
        }
        hot_prologues == 0 || hot_prologues <= MOST_HOT_PROLOGUES && frequency <= 1.0 - SKIPPED_SHARE
    }

    /// Whether the register that a stack check overwrites is dead wherever a prologue would stand.
    fn has_room_for_checks(&self, code: &Code) -> bool {
        let Some(check) = code.frame.departures.stack_check else { return true };
        let first_use = |block| code.insts_of(block).iter().find_map(|inst| reads(code, inst, check.scratch));
        let is_read: Vec<Option<bool>> = code.blocks.keys().map(first_use).collect();
        let incoming = |block| self.graph.incoming(block).iter().map(|edge| edge.from);
        let is_live = flood(is_read.iter().map(|&it| it == Some(true)).collect(), |block| {
            incoming(block).filter(|from| is_read[from.index()].is_none())
        });
        let is_entered = |block| self.has(block) && incoming(block).any(|from| !self.has(from));
        !code.blocks.keys().any(|block| is_live[block.index()] && is_entered(block))
    }

    fn enclose(&self, code: &mut Code) {
        for block in (0..self.contains.len()).map(BlockId::new) {
            if self.starts_at(block) {
                insert(code, block, 0, Opcode::PROLOGUE);
            } else {
                code.blocks[block].has_frame = self.has(block);
                for entry in
                    self.graph.incoming(block).iter().filter(|edge| self.has(edge.from) != self.has(block))
                {
                    let mut at = entry.from;
                    if code.blocks[at].exit != Exit::Jump {
                        at = split_edge(code, at, entry.edge as usize, Span::default());
                        code.blocks[at].has_frame = self.has(entry.from);
                    }
                    let change = if self.has(block) { Opcode::PROLOGUE } else { Opcode::EPILOGUE };
                    insert(code, at, code.blocks[at].insts.len(), change);
                }
            }
            if self.has(block) {
                leave_frame(code, block);
            }
        }
    }
}

/// Whether an instruction reads a register, or only writes it; `None` if neither.
fn reads(code: &Code, inst: &MachineInst, reg: Reg) -> Option<bool> {
    let access = |operand: &Operand| match *operand {
        Operand::Reg(it) if it.reg == Some(reg) => Some(it.role.is_use()),
        Operand::Clobbers(regs) if regs.contains(reg) => Some(false),
        _ => None,
    };
    code.operands_of(inst).iter().filter_map(access).max()
}

/// Extends a set of blocks by all that `next` leads to.
fn flood<I: Iterator<Item = BlockId>>(mut set: Vec<bool>, next: impl Fn(BlockId) -> I) -> Vec<bool> {
    let mut pending: Vec<BlockId> = (0..set.len()).filter(|&index| set[index]).map(BlockId::new).collect();
    while let Some(block) = pending.pop() {
        pending.extend(next(block).filter(|next| !std::mem::replace(&mut set[next.index()], true)));
    }
    set
}

fn leave_frame(code: &mut Code, block: BlockId) {
    if code.blocks[block].exit == Exit::Leave {
        insert(code, block, code.blocks[block].insts.len() - 1, Opcode::EPILOGUE);
    }
}

fn insert(code: &mut Code, block: BlockId, index: usize, opcode: Opcode) {
    let start = code.insts.len();
    code.insts.extend_from_within(code.blocks[block].insts.range());
    // An epilogue belongs to its return, so that a breakpoint on that stops while the frame still stands.
    let next = code.insts.get(start + index).filter(|_| opcode == Opcode::EPILOGUE);
    let position = next.map_or(Position::NONE, |next| next.position);
    let inst = MachineInst { opcode, size: 0, variant: 0, operands: Span::default(), position };
    code.insts.insert(start + index, inst);
    code.blocks[block].insts = Span::new(start, code.insts.len());
}
