//! Follows values through registers and stack slots, by a dataflow over the allocated code.
//!
//! A place holds a value if it does so on every path. It goes on holding one that is dead, until it is
//! overwritten. Moves copy whatever their source holds, and a block's parameter is wherever each of its
//! arguments was.

use cranelift_entity::EntityRef;
use nilas_ir::HandlerId;
use nilas_ir::analysis::Cfg;
use nilas_isa::{
    BlockEdge, BlockId, Code, FrameSlotId, Location, Machine, MachineInst, Opcode, OpcodeTraits, Operand,
    Origin, Reg, RegSet, Role, VReg, ValueMap,
};
use std::ops::Range;

/// The oldest holdings are forgotten beyond this many, which keeps the work linear.
const MAX_HOLDINGS: usize = 160;
/// If the states have not settled by then, nothing is carried from block to block.
const MAX_ROUNDS: usize = 24;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub enum Place {
    Reg(Reg),
    Slot(FrameSlotId),
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub struct Holding {
    /// A virtual register, or past those the [`arrival`] of an argument.
    pub value: VReg,
    pub place: Place,
    /// How much of the value is there.
    pub bytes: u8,
}

#[derive(Clone, Default)]
pub struct State(pub Vec<Holding>);

/// The three times at which an instruction changes what places hold.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Phase {
    Before,
    During,
    After,
}

/// Whether an instruction's operands can be trusted to name their values.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Naming {
    Exact,
    /// It stands for several instructions.
    Shared,
}

pub struct Places {
    /// Each block's instructions before layout, in the order of their indices, and its first state.
    blocks: Vec<(Range<u32>, State)>,
}

/// Stands for what an argument register held at the entry, if no virtual register does.
pub fn arrival(code: &Code, reg: Reg) -> VReg {
    VReg::new(code.vregs.len() + reg.index())
}

impl Places {
    pub fn new(code: &Code, machine: &Machine, values: &ValueMap) -> Places {
        let mut cfg = Cfg::default();
        let handler = |block: BlockId| HandlerId::new(block.index());
        cfg.compute_graph(code.blocks.len(), |from| {
            code.edges_of(BlockId::new(from.index())).iter().map(move |edge| handler(edge.target))
        });
        let mut entries: Vec<Option<State>> = vec![None; code.blocks.len()];
        let unclaimed = values.arguments.iter().filter(|argument| values.register(argument.value).is_none());
        let arrivals = unclaimed.filter_map(|argument| match argument.location {
            Location::Reg(reg) => {
                Some(Holding { value: arrival(code, reg), place: Place::Reg(reg), bytes: 16 })
            }
            _ => None,
        });
        entries[0] = Some(State(arrivals.collect()));
        let mut is_pending = vec![false; code.blocks.len()];
        is_pending[0] = true;
        let (mut state, mut passed) = (State::default(), State::default());
        for _ in 0..MAX_ROUNDS {
            for block in cfg.order().iter().map(|handler| BlockId::new(handler.index())) {
                if !std::mem::take(&mut is_pending[block.index()]) {
                    continue;
                }
                state.0.clone_from(&entries[block.index()].as_ref().expect("an edge has reached it").0);
                code.insts_of(block).iter().for_each(|inst| state.run(code, machine, inst, Naming::Exact));
                state.0.sort_unstable();
                for edge in code.edges_of(block) {
                    let arriving = state.across(code, edge, &mut passed);
                    is_pending[edge.target.index()] |= match &mut entries[edge.target.index()] {
                        Some(entry) => entry.intersect(arriving),
                        entry => entry.replace(arriving.clone()).is_none(),
                    };
                }
            }
            if !is_pending.contains(&true) {
                break;
            }
        }
        if is_pending.contains(&true) {
            entries[1..].fill(None);
        }
        let blocks = code.blocks.values().zip(entries).filter(|(block, _)| !block.insts.is_empty());
        let mut blocks: Vec<_> = blocks
            .map(|(block, entry)| (block.insts.start..block.insts.end, entry.unwrap_or_default()))
            .collect();
        blocks.sort_unstable_by_key(|(insts, _)| insts.start);
        Places { blocks }
    }

    /// Whether a block started at this instruction before layout.
    pub fn starts_block(&self, inst: u32) -> bool {
        self.blocks.binary_search_by_key(&inst, |(insts, _)| insts.start).is_ok()
    }

    /// Gives `state` what holds before an instruction, and tells how many it took to get there.
    pub fn restore(&self, code: &Code, machine: &Machine, inst: u32, state: &mut State) -> usize {
        state.0.clear();
        let block = self.blocks.get(self.blocks.partition_point(|(insts, _)| insts.end <= inst));
        let Some((insts, entry)) = block.filter(|(insts, _)| insts.contains(&inst)) else { return 0 };
        state.0.extend_from_slice(&entry.0);
        let earlier = &code.insts[insts.start as usize..inst as usize];
        earlier.iter().for_each(|inst| state.run(code, machine, inst, Naming::Exact));
        earlier.len()
    }
}

impl State {
    /// Keeps what a sorted state has too, and tells whether that changed anything.
    pub fn intersect(&mut self, other: &State) -> bool {
        let (length, mut has_narrowed) = (self.0.len(), false);
        self.0.retain_mut(|holding| {
            let found =
                other.0.binary_search_by_key(&(holding.value, holding.place), |it| (it.value, it.place));
            let Ok(index) = found else { return false };
            has_narrowed |= other.0[index].bytes < holding.bytes;
            holding.bytes = holding.bytes.min(other.0[index].bytes);
            true
        });
        has_narrowed || self.0.len() < length
    }

    /// What this sorted state becomes on an edge.
    fn across<'a>(&'a self, code: &Code, edge: &BlockEdge, passed: &'a mut State) -> &'a State {
        let params = code.params_of(edge.target);
        if params.is_empty() {
            return self;
        }
        passed.0.clear();
        for (&param, &arg) in params.iter().zip(code.args_of(edge)) {
            let holdings =
                self.0[self.0.partition_point(|it| it.value < arg)..].iter().take_while(|it| it.value == arg);
            passed.0.extend(holdings.map(|holding| Holding { value: param, ..*holding }));
        }
        passed.0.truncate(MAX_HOLDINGS);
        // A parameter's value from an earlier round is gone. Parameters are numbered in order.
        passed.0.extend(self.0.iter().filter(|holding| params.binary_search(&holding.value).is_err()));
        passed.0.truncate(MAX_HOLDINGS);
        passed.0.sort_unstable();
        passed
    }

    #[inline]
    fn run(&mut self, code: &Code, machine: &Machine, inst: &MachineInst, naming: Naming) {
        for phase in [Phase::Before, Phase::During, Phase::After] {
            self.step(code, machine, inst, phase, naming, &mut |_| {});
        }
    }

    /// Does one phase of an instruction, and reports each value whose places change.
    #[inline]
    pub fn step(
        &mut self,
        code: &Code,
        machine: &Machine,
        inst: &MachineInst,
        phase: Phase,
        naming: Naming,
        changed: &mut impl FnMut(VReg),
    ) {
        let operands = code.operands_of(inst);
        let named = |operand: &Operand, bytes: Option<u8>| {
            let (value, place) = holding_of(operand).filter(|_| naming == Naming::Exact)?;
            let info = code.vregs[value];
            let is_kept = !matches!(place, Place::Reg(reg) if !machine.registers.allocatable.contains(reg));
            let bytes = bytes.map_or(info.bytes, |bytes| bytes.min(info.bytes));
            (is_kept && info.origin != Origin::Undefined).then_some(Holding { value, place, bytes })
        };
        match (phase, inst.opcode, operands) {
            (Phase::Before, Opcode::EPILOGUE, _) => {
                let saved = machine.registers.callee_saved;
                self.forget(changed, |it| !matches!(it.place, Place::Reg(reg) if !saved.contains(reg)));
            }
            (Phase::Before, Opcode::MOVE, [_, from]) => self.add(named(from, Some(inst.size)), changed),
            (Phase::After, Opcode::MOVE, [to, from]) => {
                if let (Some((_, target)), Some((_, source))) = (holding_of(to), holding_of(from)) {
                    self.copy(target, source, inst.size, machine, changed);
                }
                self.add(named(to, Some(inst.size)), changed);
            }
            (Phase::Before, ..) if machine.has(inst, OpcodeTraits::SPILLS) => {}
            (Phase::Before, ..) => {
                for operand in operands {
                    match operand {
                        Operand::Reg(it) if it.role == Role::EarlyDef => {
                            self.overwrite(it.reg.map_or(RegSet::EMPTY, RegSet::from), changed)
                        }
                        Operand::Reg(it) if !it.role.is_use() => {}
                        _ => self.add(named(operand, None), changed),
                    }
                }
            }
            (Phase::During, ..) => {
                let traits = machine.info(inst).traits;
                if traits.contains(OpcodeTraits::TAIL_CALLS) {
                    self.forget(changed, |_| true);
                } else if traits.contains(OpcodeTraits::CALLS) {
                    let (lost, halved) = (written(operands), machine.registers.half_saved);
                    let is_lost =
                        |it: &Holding, reg| lost.contains(reg) || halved.contains(reg) && it.bytes > 8;
                    self.forget(changed, |it| matches!(it.place, Place::Reg(reg) if is_lost(it, reg)));
                }
            }
            (Phase::After, ..) => {
                self.overwrite(written(operands), changed);
                if !code.sites.is_empty() {
                    self.forget_moved(code, inst, changed);
                }
                if machine.has(inst, OpcodeTraits::SPILLS) {
                    for operand in operands {
                        let Operand::Spilled { slot, .. } = *operand else { continue };
                        self.forget(changed, |it| it.place == Place::Slot(slot));
                        self.add(named(operand, Some(inst.size)), changed);
                    }
                }
                for operand in
                    operands.iter().filter(|operand| matches!(operand, Operand::Reg(it) if !it.role.is_use()))
                {
                    self.add(named(operand, None), changed);
                }
            }
        }
    }

    /// After a safepoint, a copy that the collector was not told of points to where its object was.
    fn forget_moved(&mut self, code: &Code, inst: &MachineInst, changed: &mut impl FnMut(VReg)) {
        let Some(safepoint) = code.site_of(inst).and_then(|site| code.sites[site].safepoint()) else {
            return;
        };
        let is_listed = |place| match place {
            Place::Reg(reg) => safepoint.registers.contains(reg),
            Place::Slot(slot) => safepoint.slots.contains(&slot),
        };
        self.forget(changed, |it| code.roots.contains(it.value) && !is_listed(it.place));
    }

    #[inline]
    fn forget(&mut self, changed: &mut impl FnMut(VReg), is_lost: impl Fn(&Holding) -> bool) {
        self.0.retain(|holding| {
            let is_lost = is_lost(holding);
            if is_lost {
                changed(holding.value);
            }
            !is_lost
        });
    }

    #[inline]
    fn overwrite(&mut self, regs: RegSet, changed: &mut impl FnMut(VReg)) {
        if !regs.is_empty() {
            self.forget(changed, |it| matches!(it.place, Place::Reg(reg) if regs.contains(reg)));
        }
    }

    #[inline]
    fn add(&mut self, holding: Option<Holding>, changed: &mut impl FnMut(VReg)) {
        let Some(holding) = holding else { return };
        if self.0.iter().rev().any(|it| (it.value, it.place) == (holding.value, holding.place)) {
            return;
        }
        if self.0.len() >= MAX_HOLDINGS {
            changed(self.0.remove(0).value);
        }
        self.0.push(holding);
        changed(holding.value);
    }

    fn copy(
        &mut self,
        target: Place,
        source: Place,
        bytes: u8,
        machine: &Machine,
        changed: &mut impl FnMut(VReg),
    ) {
        if target == source {
            return;
        }
        self.forget(changed, |it| it.place == target);
        if matches!(target, Place::Reg(reg) if !machine.registers.allocatable.contains(reg)) {
            return;
        }
        for index in 0..self.0.len() {
            let holding = self.0[index];
            if holding.place == source && self.0.len() < MAX_HOLDINGS {
                self.0.push(Holding { place: target, bytes: holding.bytes.min(bytes), ..holding });
                changed(holding.value);
            }
        }
    }
}

#[inline]
pub fn holding_of(operand: &Operand) -> Option<(VReg, Place)> {
    match *operand {
        Operand::Reg(it) => Some((it.vreg, Place::Reg(it.reg?))),
        Operand::Spilled { vreg, slot } => Some((vreg, Place::Slot(slot))),
        _ => None,
    }
}

#[inline]
fn written(operands: &[Operand]) -> RegSet {
    operands.iter().fold(RegSet::EMPTY, |regs, operand| match *operand {
        Operand::Reg(it) if !it.role.is_use() => it.reg.map_or(regs, |reg| regs | reg.into()),
        Operand::Clobbers(lost) => regs | lost,
        _ => regs,
    })
}
