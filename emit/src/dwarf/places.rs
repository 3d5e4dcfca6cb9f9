//! Follows values through registers and stack slots, by a dataflow over the allocated code.
//!
//! A place holds a value if it does so on every path. It goes on holding one that is dead, until it is
//! overwritten. Moves copy whatever their source holds, and a block's parameter is wherever each of its
//! arguments was.

use super::holdings::{Holding, Place, State, holding_of};
use cranelift_entity::{EntityRef, EntitySet};
use nilas_ir::HandlerId;
use nilas_ir::analysis::Cfg;
use nilas_ir::debug::{Form, Trail};
use nilas_isa::{
    BlockId, Code, Location, Machine, MachineInst, Opcode, OpcodeTraits, Operand, Origin, Reg, RegSet, Role,
    VReg, ValueMap,
};
use rustc_hash::FxHashMap;
use std::ops::Range;

/// If the states have not settled by then, nothing is carried from block to block.
const MAX_ROUNDS: usize = 24;

/// The three times at which an instruction changes what places hold.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Phase {
    Before,
    During,
    After,
}

/// What instructions do to a state.
#[derive(Clone, Copy)]
pub struct Stepper<'a> {
    pub code: &'a Code,
    pub machine: &'a Machine,
    /// The values to notice where an operand names them. None for an instruction that stands for
    /// several, whose names are true on only one path.
    pub followed: Option<&'a EntitySet<VReg>>,
}

pub struct Places {
    /// The values that some phantom mentions.
    pub wanted: EntitySet<VReg>,
    /// Those, the arguments of calls, and whatever flows into either.
    pub followed: EntitySet<VReg>,
    /// Each block's instructions before layout, in the order of their indices, and its first state.
    blocks: Vec<(Range<u32>, State)>,
    starts: Vec<bool>,
}

/// Stands for what an argument register held at the entry, if no virtual register does.
pub fn arrival(code: &Code, reg: Reg) -> VReg {
    VReg::new(code.vregs.len() + reg.index())
}

impl Places {
    pub fn new(trail: &Trail, code: &Code, machine: &Machine, values: &ValueMap) -> Places {
        let (mut wanted, mut first) =
            (EntitySet::with_capacity(code.vregs.len() + Reg::COUNT), State::default());
        for id in trail.exprs.ids() {
            let Form::Value(value) = trail.exprs[id].form else { continue };
            if let Some(register) = values.register(value) {
                wanted.insert(register);
            } else if let Some(Location::Reg(reg)) = values.argument(value).map(|argument| argument.location)
            {
                wanted.insert(arrival(code, reg));
                first.add(Holding::new(arrival(code, reg), Place::Reg(reg), 16), &mut |_| {});
            }
        }
        let followed = followed(code, machine, &wanted);
        let entries = solve(Stepper { code, machine, followed: Some(&followed) }, first);
        let blocks = code.blocks.values().zip(entries).filter(|(block, _)| !block.insts.is_empty());
        let mut blocks: Vec<_> = blocks
            .map(|(block, entry)| (block.insts.start..block.insts.end, entry.unwrap_or_default()))
            .collect();
        blocks.sort_unstable_by_key(|(insts, _)| insts.start);
        let mut starts = vec![false; code.insts.len()];
        blocks.iter().for_each(|(insts, _)| starts[insts.start as usize] = true);
        Places { wanted, followed, blocks, starts }
    }

    /// Whether a block started at this instruction before layout.
    #[inline]
    pub fn starts_block(&self, inst: u32) -> bool {
        self.starts[inst as usize]
    }

    /// Gives `state` what holds before an instruction, sorted, and tells how many it took to get there.
    pub fn restore(&self, stepper: Stepper, inst: u32, state: &mut State) -> usize {
        let block = self.blocks.get(self.blocks.partition_point(|(insts, _)| insts.end <= inst));
        let Some((insts, entry)) = block.filter(|(insts, _)| insts.contains(&inst)) else {
            *state = State::default();
            return 0;
        };
        state.clone_from(entry);
        stepper.run(&stepper.code.insts[insts.start as usize..inst as usize], state);
        (inst - insts.start) as usize
    }
}

fn followed(code: &Code, machine: &Machine, wanted: &EntitySet<VReg>) -> EntitySet<VReg> {
    let (mut followed, mut flows) = (wanted.clone(), Vec::new());
    for block in code.blocks.keys() {
        for edge in code.edges_of(block) {
            flows.extend(code.params_of(edge.target).iter().copied().zip(code.args_of(edge).iter().copied()));
        }
        for inst in
            code.insts_of(block).iter().filter(|inst| machine.info(inst).traits.contains(OpcodeTraits::CALLS))
        {
            let arguments = code.operands_of(inst).iter().filter_map(holding_of).map(|(value, _)| value);
            followed.extend(arguments.filter(|&value| code.vregs[value].origin == Origin::Defined));
        }
    }
    flows.sort_unstable_by_key(|&(param, _)| param);
    let mut pending: Vec<VReg> = flows
        .chunk_by(|a, b| a.0 == b.0)
        .map(|group| group[0].0)
        .filter(|&param| followed.contains(param))
        .collect();
    while let Some(param) = pending.pop() {
        let args =
            flows[flows.partition_point(|flow| flow.0 < param)..].iter().take_while(|flow| flow.0 == param);
        pending.extend(
            args.map(|flow| flow.1)
                .filter(|&arg| code.vregs[arg].origin != Origin::Undefined && followed.insert(arg)),
        );
    }
    followed
}

/// The state at the start of each block that is reached.
fn solve(stepper: Stepper, mut first: State) -> Vec<Option<State>> {
    let (code, mut cfg) = (stepper.code, Cfg::default());
    cfg.compute_graph(code.blocks.len(), |from| {
        code.edges_of(BlockId::new(from.index())).iter().map(|edge| HandlerId::new(edge.target.index()))
    });
    let (mut entries, mut is_pending) = (vec![None; code.blocks.len()], vec![false; code.blocks.len()]);
    first.sort();
    (entries[0], is_pending[0]) = (Some(first), true);
    let (mut state, mut passed) = (State::default(), State::default());
    let mut first_uses = FxHashMap::default();
    for _ in 0..MAX_ROUNDS {
        for block in cfg.order().iter().map(|handler| BlockId::new(handler.index())) {
            if !std::mem::take(&mut is_pending[block.index()]) {
                continue;
            }
            state.clone_from(entries[block.index()].as_ref().expect("an edge has reached it"));
            stepper.run(code.insts_of(block), &mut state);
            for edge in code.edges_of(block) {
                let (params, args) = (code.params_of(edge.target), code.args_of(edge));
                let mut free: &[Holding] = &[];
                if args.iter().any(|&arg| code.vregs[arg].origin == Origin::Undefined) {
                    free =
                        first_uses.entry(edge.target).or_insert_with(|| params_as_used(stepper, edge.target));
                }
                let arriving = state.across(params, args, free, &mut passed);
                is_pending[edge.target.index()] |= match &mut entries[edge.target.index()] {
                    Some(entry) => entry.intersect(arriving),
                    entry => entry.replace(arriving.clone()).is_none(),
                };
            }
        }
        if !is_pending.contains(&true) {
            return entries;
        }
    }
    entries[1..].fill(None);
    entries
}

/// Where a block reads its parameters before it has written there. Nothing moves poison into place, so
/// this is all that tells where such an argument is.
fn params_as_used(stepper: Stepper, block: BlockId) -> Vec<Holding> {
    let (code, mut holdings) = (stepper.code, Vec::new());
    let (params, mut lost, mut has_spilled) = (code.params_of(block), RegSet::EMPTY, false);
    for inst in code.insts_of(block) {
        let operands = code.operands_of(inst);
        let is_spill = matches!((inst.opcode, operands), (Opcode::MOVE, [Operand::Spilled { .. }, _]));
        has_spilled |= is_spill || stepper.machine.info(inst).traits.contains(OpcodeTraits::SPILLS);
        for operand in
            operands.iter().filter(|operand| !matches!(operand, Operand::Reg(it) if !it.role.is_use()))
        {
            if let Some((value, place)) =
                holding_of(operand).filter(|(value, _)| params.binary_search(value).is_ok())
            {
                let holding = Holding::new(value, place, code.vregs[value].bytes);
                let is_written = if let Place::Slot(_) = place { has_spilled } else { holding.is_in(lost) };
                holdings.extend((!is_written && stepper.is_kept(place)).then_some(holding));
            }
        }
        lost |= written(operands, |_| true);
    }
    holdings
}

impl Stepper<'_> {
    /// Leaves the state sorted.
    fn run(self, insts: &[MachineInst], state: &mut State) {
        for inst in insts {
            self.step(inst, Phase::Before, state, &mut |_| {});
            self.step(inst, Phase::During, state, &mut |_| {});
            self.step(inst, Phase::After, state, &mut |_| {});
        }
        state.sort();
    }

    /// Does one phase of an instruction, and reports each value whose places change.
    #[inline(always)]
    pub fn step(self, inst: &MachineInst, phase: Phase, state: &mut State, changed: &mut impl FnMut(VReg)) {
        let (operands, registers) = (self.code.operands_of(inst), &self.machine.registers);
        match (phase, inst.opcode, operands) {
            (Phase::Before, Opcode::EPILOGUE, _) => {
                state.forget(changed, |it| !it.is_in(RegSet(!registers.callee_saved.0)));
            }
            (Phase::Before, ..) => {
                state.overwrite(written(operands, |role| role == Some(Role::EarlyDef)), changed)
            }
            (Phase::During, ..) => {
                let traits = self.machine.info(inst).traits;
                if traits.contains(OpcodeTraits::TAIL_CALLS) {
                    state.forget(changed, |_| true);
                } else if traits.contains(OpcodeTraits::CALLS) {
                    let lost = written(operands, |_| true);
                    state.forget(changed, |it| {
                        it.is_in(lost) || it.is_in(registers.half_saved) && it.bytes() > 8
                    });
                    self.forget_moved(inst, state, changed);
                }
            }
            (Phase::After, Opcode::MOVE, [to, from]) => {
                if let (Some((_, target)), Some((_, source))) = (holding_of(to), holding_of(from)) {
                    state.copy(target, Some(source).filter(|_| self.is_kept(target)), inst.size, changed);
                }
                self.name(to, inst.size, state, changed);
            }
            (Phase::After, ..) if self.machine.info(inst).traits.contains(OpcodeTraits::SPILLS) => {
                for slot in operands.iter().filter(|operand| matches!(operand, Operand::Spilled { .. })) {
                    holding_of(slot).inspect(|&(_, place)| state.copy(place, None, 0, changed));
                    self.name(slot, inst.size, state, changed);
                }
            }
            (Phase::After, ..) => {
                state.overwrite(written(operands, |_| true), changed);
                self.forget_moved(inst, state, changed);
                for operand in
                    operands.iter().filter(|operand| matches!(operand, Operand::Reg(it) if !it.role.is_use()))
                {
                    self.name(operand, u8::MAX, state, changed);
                }
            }
        }
    }

    /// From a safepoint on, a copy that the collector was not told of points to where its object was.
    #[inline]
    fn forget_moved(self, inst: &MachineInst, state: &mut State, changed: &mut impl FnMut(VReg)) {
        let code = self.code;
        if !code.sites.is_empty()
            && let Some(safepoint) = code.site_of(inst).and_then(|site| code.sites[site].safepoint())
        {
            let is_listed = |place| match place {
                Place::Reg(reg) => safepoint.registers.contains(reg),
                Place::Slot(slot) => safepoint.slots.contains(&slot),
            };
            state.forget(changed, |it| code.roots.contains(it.value()) && !is_listed(it.place()));
        }
    }

    /// A register that is never allocated may change at any time.
    #[inline]
    fn is_kept(self, place: Place) -> bool {
        !matches!(place, Place::Reg(reg) if !self.machine.registers.allocatable.contains(reg))
    }

    #[inline]
    fn name(self, operand: &Operand, bytes: u8, state: &mut State, changed: &mut impl FnMut(VReg)) {
        if let Some((value, place)) = holding_of(operand)
            && self.followed.is_some_and(|followed| followed.contains(value))
            && self.is_kept(place)
        {
            state.add(Holding::new(value, place, bytes.min(self.code.vregs[value].bytes)), changed);
        }
    }
}

/// The registers that the chosen outputs overwrite. Clobbers have no role.
#[inline(always)]
fn written(operands: &[Operand], is_chosen: impl Fn(Option<Role>) -> bool) -> RegSet {
    operands.iter().fold(RegSet::EMPTY, |regs, operand| match *operand {
        Operand::Reg(it) if !it.role.is_use() && is_chosen(Some(it.role)) => {
            it.reg.map_or(regs, |reg| regs | reg.into())
        }
        Operand::Clobbers(lost) if is_chosen(None) => regs | lost,
        _ => regs,
    })
}
