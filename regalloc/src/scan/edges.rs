//! Decides what the registers hold where a block starts, and makes each edge agree.
//!
//! A join hears only from the blocks before it. So a cold block that rejoins has no say in the hot
//! code, and pays for all the differences itself.

use super::{ExitState, Holding, Scan};
use crate::graph::{Incoming, headed_loop};
use crate::liveness::{NEVER, SegmentId};
use crate::narrow;
use crate::shuffle::{Move, Place};
use cranelift_entity::EntityRef;
use nilas_ir::Position;
use nilas_isa::{Block, BlockEdge, BlockId, Origin, Reg, RegSet, Span, VReg};

/// Values without a home leave this many registers free at the head of a loop.
const LOOP_SCRATCH: u32 = 3;
/// A value that arrives in a register this often is loaded on the other edges.
const RELOADED_SHARE: f32 = 0.55;

/// What a join's choices depend on.
#[derive(Clone, Copy)]
struct Join {
    /// How often it is entered from the blocks before it.
    frequency: f32,
    /// Only one of its edges comes from there, and it heads no loop: values stay where they are.
    inherits: bool,
    /// If it heads a loop, what the plan takes in that.
    taken_in_loop: Option<RegSet>,
}

impl Scan<'_> {
    pub(super) fn save_exit(&mut self) {
        let start = self.scratch.exit_holdings.len();
        for reg in self.known.iter() {
            let vreg = self.holders[reg.index()];
            let value = self.value(vreg);
            if value.reg == reg && (value.is_live_out || matches!(self.origin(vreg), Origin::Constant(_))) {
                self.scratch.exit_holdings.push(Holding { reg, vreg });
            }
        }
        let holdings = Span::new(start, self.scratch.exit_holdings.len());
        self.scratch.exits.push(ExitState { holdings, unsaved: self.dirty });
    }

    #[inline]
    fn load_exit(&mut self, block: BlockId) {
        let exit = self.scratch.exits[block.index()];
        self.known = RegSet::EMPTY;
        for index in exit.holdings.range() {
            let Holding { reg, vreg } = self.scratch.exit_holdings[index];
            self.remember(reg, vreg);
        }
        self.dirty = exit.unsaved & self.known;
    }

    /// Whether a block simply goes on from where its one predecessor ended.
    #[inline]
    fn continues(&self, block: BlockId) -> bool {
        self.graph.incoming(block).len() == 1 && self.code.blocks[block].params.is_empty()
    }

    pub(super) fn enter_block(&mut self) {
        self.busy = RegSet::EMPTY;
        if !self.continues(self.block) {
            return self.enter_join();
        }
        let from = self.graph.incoming(self.block)[0].from;
        if from.index() + 1 != self.block.index() {
            self.load_exit(from);
        }
        let mut live_in = self.liveness.live_in(self.block);
        while let Some(id) = live_in.next(self.liveness) {
            let vreg = self.track(id);
            self.busy |= RegSet::from(self.location(vreg));
        }
        self.dirty = self.dirty & self.busy;
    }

    fn enter_join(&mut self) {
        let mut undecided = std::mem::take(&mut self.scratch.undecided);
        let mut live_in = self.liveness.live_in(self.block);
        undecided.extend(std::iter::from_fn(|| live_in.next(self.liveness)));
        let live_in_count = undecided.len();
        undecided.extend(self.liveness.used_params(self.code, self.block));
        undecided.iter().for_each(|&id| _ = self.track(id));

        let join = self.count_arrivals();
        (self.known, self.dirty) = (RegSet::EMPTY, RegSet::EMPTY);
        if !join.inherits {
            // Parameters go first: one that is left in memory costs a store on every edge.
            undecided.rotate_left(live_in_count);
            undecided.retain(|&id| !self.start_in(id, self.home_at_entry(id, join)));
        }
        for id in undecided.drain(..) {
            self.start_in(id, self.other_at_entry(id, join));
        }
        self.scratch.undecided = undecided;
    }

    /// Notes of each value how often, where and how it arrives.
    fn count_arrivals(&mut self) -> Join {
        let incoming = self.graph.incoming(self.block);
        let earlier = &incoming[..incoming.partition_point(|edge| edge.from < self.block)];
        let (mut frequency, mut hottest) = (0.0, -1.0);
        for &Incoming { from, edge } in earlier {
            let edge = self.code.edges[edge as usize];
            let weight = edge.frequency.max(f32::MIN_POSITIVE);
            let is_hottest = weight > hottest;
            hottest = hottest.max(weight);
            frequency += weight;
            self.load_exit(from);
            let arrive = |scan: &mut Self, vreg: VReg, reg: Option<Reg>| {
                let is_dirty = reg.is_some_and(|reg| scan.dirty.contains(reg));
                let value = scan.value_mut(vreg);
                value.arrivals += weight;
                value.arrives_unsaved |= is_dirty;
                value.arrives_in =
                    if is_hottest { reg.or(value.arrives_in) } else { value.arrives_in.or(reg) };
            };
            for reg in self.known.iter() {
                arrive(self, self.holders[reg.index()], Some(reg));
            }
            for (arg, param) in edge.args.range().zip(self.code.blocks[self.block].params.range()) {
                let (arg, param) = (self.code.vreg_lists[arg], self.code.vreg_lists[param]);
                let reg = self.location(arg);
                if reg.is_some() || self.webs.leader(arg) != self.webs.leader(param) {
                    arrive(self, param, reg);
                }
            }
        }
        let taken_in_loop = headed_loop(self.code, self.block).map(|id| self.plan.taken_in_loop(id));
        Join { frequency, inherits: earlier.len() == 1 && taken_in_loop.is_none(), taken_in_loop }
    }

    #[inline]
    fn home_at_entry(&self, id: SegmentId, join: Join) -> Option<Reg> {
        let segment = &self.liveness.segments[id];
        let value = self.value(segment.vreg);
        let share = value.arrivals / join.frequency;
        let is_wanted = share >= RELOADED_SHARE
            || share > 0.0 && (segment.first_use != NEVER || !segment.is_live_in)
            || join.taken_in_loop.is_some()
                && (!self.code.blocks[self.block].is_cold || segment.weight > 0.0);
        let free = self.fit_for(segment.vreg) - self.busy;
        segment
            .home
            .filter(|&home| segment.owns_home && segment.from == self.now && is_wanted && free.contains(home))
    }

    /// A register for a value that does not start in its home, if one is worth having.
    #[inline]
    fn other_at_entry(&self, id: SegmentId, join: Join) -> Option<Reg> {
        let segment = &self.liveness.segments[id];
        let value = self.value(segment.vreg);
        let share = value.arrivals / join.frequency;
        let is_param = !segment.is_live_in;
        let mut free = self.fit_for(segment.vreg) - self.busy - self.registers.unsaved;
        let is_wanted = match join.taken_in_loop {
            Some(taken) => {
                let has_room = free.len() > LOOP_SCRATCH;
                free = free - taken;
                has_room && segment.from == self.now && (share > 0.0 || segment.first_use != NEVER)
            }
            None => share > 0.95 || share >= RELOADED_SHARE && segment.first_use != NEVER,
        };
        if !is_wanted {
            return None;
        }
        let arrival = RegSet::from(value.arrives_in);
        if join.inherits && !is_param {
            return value.arrives_in;
        }
        if (free & arrival).is_empty() && !is_param && segment.first_use == NEVER {
            return None;
        }
        let regs = narrow(narrow(free, arrival), segment.home.into());
        self.registers.cheapest(narrow(regs, regs - self.plan.taken.in_block(self.block)))
    }

    /// Records where a value starts, and says whether that is a register.
    #[inline]
    fn start_in(&mut self, id: SegmentId, reg: Option<Reg>) -> bool {
        let Some(reg) = reg else { return false };
        let segment = &mut self.liveness.segments[id];
        let (vreg, is_param) = (segment.vreg, !segment.is_live_in);
        let is_dirty = is_param || self.scratch.values[vreg.index()].arrives_unsaved;
        (segment.entry, segment.enters_saved) = (Some(reg), !is_dirty);
        self.occupy(reg, vreg);
        if is_dirty {
            self.dirty.insert(reg);
        }
        if is_param {
            self.note_definition(vreg, reg);
            self.output.note_parameter(vreg);
        }
        true
    }

    pub(super) fn mend_edges(&mut self) {
        self.position = Position::NONE;
        for block in self.code.blocks.keys() {
            for index in self.code.blocks[block].edges.range() {
                let edge = self.code.edges[index];
                if !self.continues(edge.target) {
                    self.load_exit(block);
                    let is_cold = self.code.blocks[block].is_cold || self.code.blocks[edge.target].is_cold;
                    self.inst_cost = crate::inst_cost(&Block {
                        frequency: edge.frequency,
                        is_cold,
                        ..self.code.blocks[block]
                    });
                    if self.code.blocks[block].is_cold && !self.code.blocks[edge.target].is_cold {
                        self.code.frame.rejoins_with_slots =
                            self.code.frame.rejoins_with_slots || self.has_param_in_slot(edge.target);
                    }
                    let start = self.output.len();
                    self.mend_edge(&edge);
                    self.output.end_edge(index, start);
                }
            }
        }
    }

    fn has_param_in_slot(&self, block: BlockId) -> bool {
        self.liveness.used_params(self.code, block).any(|id| self.liveness.segments[id].entry.is_none())
    }

    fn mend_edge(&mut self, edge: &BlockEdge) {
        self.busy = RegSet::EMPTY;
        let mut kept = RegSet::EMPTY;
        let mut live_in = self.liveness.live_in(edge.target);
        while let Some(id) = live_in.next(self.liveness) {
            let segment = self.liveness.segments[id];
            let location = self.location(segment.vreg);
            if let Some(reg) = location.filter(|_| segment.entry.is_none() || segment.enters_saved) {
                self.save(reg);
            }
            if let Some(reg) = segment.entry {
                kept.insert(reg);
                if location != Some(reg) {
                    let step = self.move_to(Place::Reg(reg), segment.vreg);
                    self.scratch.shuffle.add(step);
                }
            }
        }
        for (arg, param) in edge.args.range().zip(self.code.blocks[edge.target].params.range()) {
            let (arg, param) = (self.code.vreg_lists[arg], self.code.vreg_lists[param]);
            let life = self.liveness.value(param);
            let Some(id) = life.definition.expand().filter(|_| life.is_used) else { continue };
            let entry = self.liveness.segments[id].entry;
            kept |= entry.into();
            let to = entry.map_or(self.slot_of(param), Place::Reg);
            if self.slot_of(arg) != self.slot_of(param) {
                self.output.note_unsaved_argument(param, None);
            } else if self.location(arg).is_some_and(|reg| self.dirty.contains(reg)) {
                self.output.note_unsaved_argument(param, Some(arg));
            }
            if to == self.slot_of(arg) {
                self.location(arg).inspect(|&reg| self.save(reg));
            } else if self.origin(arg) != Origin::Undefined {
                let step = self.move_to(to, arg);
                self.scratch
                    .shuffle
                    .add(Move { bytes: step.bytes.min(self.code.vregs[param].bytes), ..step });
            }
        }
        self.run_shuffle(kept);
    }
}
