//! Finds where each value is live, as one segment for each block.
//!
//! The work is bounded by a multiple of the function's size. Past that budget a value that is live far
//! and wide is *stored*: it goes to a slot of its own where it is defined, so its segments need not be
//! complete. A quick allocation stores every result that leaves its block.
//! Constants are always at hand too, and are live only where that saves making them again.

use crate::Effort;
use crate::graph::{Graph, Point};
use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{EntityRef, PrimaryMap};
use nilas_isa::{BlockId, Code, MachineInst, Operand, Origin, Reg, RegOperand, RegSet, Role, VReg};

nilas_ir::ids! {
    SegmentId "segment";
}

pub const NEVER: Point = Point::MAX;

/// How many segments a function may have for each of its points.
const SEGMENTS_PER_POINT: usize = 8;
/// A huge function gets only so many, and one more for each point.
const MANY_SEGMENTS: usize = 1 << 20;
/// About so many segments fit a processor's cache. The tests pretend that none do.
const CACHED_SEGMENTS: usize = if cfg!(debug_assertions) { 0 } else { 1 << 16 };
/// How many blocks a value may still cross once the budget is spent.
const SHORT_WALK: usize = 16;
/// A constant is hoisted if it is used in at least this share of its loop's iterations.
const HOISTING_SHARE: f32 = 0.2;

/// The part of one block in which one value is live.
#[derive(Clone, Copy)]
pub struct Segment {
    pub vreg: VReg,
    pub block: BlockId,
    pub from: Point,
    pub to: Point,
    pub first_use: Point,
    /// What one more instruction for each mention of the value here would cost.
    pub weight: f32,
    next_of_value: PackedOption<SegmentId>,
    next_live_in: PackedOption<SegmentId>,
    pub is_live_in: bool,
    pub is_live_out: bool,
    /// The register that the plan would like the value in.
    pub home: Option<Reg>,
    /// Nothing else is planned for `home` here.
    pub owns_home: bool,
    /// Where the value is when the block starts, if it is a join. In memory otherwise.
    pub entry: Option<Reg>,
    /// The value's slot holds it when the block starts, as well as `entry`.
    pub enters_saved: bool,
}

#[derive(Clone, Copy, Default)]
pub struct ValueLife {
    /// The segment that holds the definition.
    pub definition: PackedOption<SegmentId>,
    newest: PackedOption<SegmentId>,
    /// The latest operand that uses it, or `u32::MAX` if none does in its newest segment.
    last_operand: u32,
    pub is_stored: bool,
    pub is_used: bool,
}

/// An instruction that demands or clobbers registers, or ties a result.
#[derive(Clone, Copy)]
pub struct Constrained {
    pub inst: MachineInst,
    pub block: BlockId,
    pub during: Point,
    /// All that it demands and clobbers.
    pub regs: RegSet,
}

#[derive(Default)]
pub struct Liveness {
    pub constrained: Vec<Constrained>,
    pub segments: PrimaryMap<SegmentId, Segment>,
    values: Vec<ValueLife>,
    first_live_in: Vec<PackedOption<SegmentId>>,
    /// By operand: the point of the next use of its value in the same block.
    pub next_uses: Vec<Point>,
    /// By block: the latest segment made there, which is the current value's if it has one.
    latest: Vec<PackedOption<SegmentId>>,
    pending: Vec<BlockId>,
    /// The values that some block uses without defining them.
    crossing: Vec<VReg>,
}

impl Liveness {
    pub fn compute(&mut self, code: &Code, graph: &Graph, effort: Effort) {
        self.segments.clear();
        self.crossing.clear();
        self.constrained.clear();
        crate::refill(&mut self.values, code.vregs.len(), ValueLife::default());
        crate::refill(&mut self.first_live_in, code.blocks.len(), None.into());
        crate::refill(&mut self.latest, code.blocks.len(), None.into());
        crate::refill(&mut self.next_uses, code.operands.len(), NEVER);
        for block in code.blocks.keys() {
            self.read_block(code, graph, block, effort);
        }
        if self.segments.len() > CACHED_SEGMENTS + 2 * self.values.len() {
            self.group_by_value();
        }
        let points = graph.point_count();
        let budget = self.segments.len() + (SEGMENTS_PER_POINT * points + 4096).min(MANY_SEGMENTS + points);
        for index in 0..self.crossing.len() {
            let vreg = self.crossing[index];
            let limit = budget.max(self.segments.len() + SHORT_WALK);
            if code.vregs[vreg].origin != Origin::Defined {
                self.hoist(code, graph, vreg, budget);
            } else if effort == Effort::Full || self.is_param(graph, vreg) {
                self.spread(graph, vreg, limit);
            } else {
                self.store(vreg);
            }
        }
    }

    #[inline]
    pub fn value(&self, vreg: VReg) -> &ValueLife {
        &self.values[vreg.index()]
    }

    #[inline]
    pub fn segments_of(&self, vreg: VReg) -> impl Iterator<Item = SegmentId> {
        std::iter::successors(self.value(vreg).newest.expand(), |&id| {
            self.segments[id].next_of_value.expand()
        })
    }

    /// The segments that define those parameters of a block that are used.
    #[inline]
    pub fn used_params(&self, code: &Code, block: BlockId) -> impl Iterator<Item = SegmentId> {
        let lives = code.params_of(block).iter().map(|&param| self.value(param));
        lives.filter(|life| life.is_used).filter_map(|life| life.definition.expand())
    }

    /// The start of a walk over the segments that are live into a block.
    #[inline]
    pub fn live_in(&self, block: BlockId) -> LiveIn {
        LiveIn(self.first_live_in[block.index()])
    }

    fn read_block(&mut self, code: &Code, graph: &Graph, block: BlockId, effort: Effort) {
        let info = &code.blocks[block];
        let keeps_constants = effort == Effort::Full && !info.is_cold;
        let (start, cost) = (graph.first_point(block), crate::inst_cost(info));
        for &param in code.params_of(block) {
            self.define(param, block, start);
        }
        for (during, inst) in (start + 1..).step_by(2).zip(code.insts_of(block)) {
            let (mut regs, mut has_tie) = (RegSet::EMPTY, false);
            for (index, operand) in inst.operands.range().zip(code.operands_of(inst)) {
                let Operand::Reg(RegOperand { vreg, role, reg }) = *operand else {
                    if let Operand::Clobbers(clobbers) = *operand {
                        regs |= clobbers;
                    }
                    continue;
                };
                reg.inspect(|&reg| regs.insert(reg));
                let id = if role.is_use() {
                    match code.vregs[vreg].origin {
                        Origin::Defined => {}
                        Origin::Constant(_) if keeps_constants && reg.is_none() => {}
                        _ => continue,
                    }
                    let id = self.reach(vreg, block, start, during - Point::from(role != Role::LateUse));
                    match self.next_uses.get_mut(self.values[vreg.index()].last_operand as usize) {
                        Some(next_use) => *next_use = during,
                        None => self.segments[id].first_use = during,
                    }
                    self.values[vreg.index()].last_operand = index as u32;
                    id
                } else {
                    has_tie |= matches!(role, Role::Tied(_) | Role::Prefers(_));
                    let id = self.define(vreg, block, during + 1);
                    self.segments[id].from -= if role == Role::EarlyDef { 2 } else { 0 };
                    id
                };
                self.segments[id].weight += cost;
            }
            if has_tie || !regs.is_empty() {
                self.constrained.push(Constrained { inst: *inst, block, during, regs });
            }
        }
        for &arg in code.edges_of(block).iter().flat_map(|edge| code.args_of(edge)) {
            if code.vregs[arg].origin == Origin::Defined {
                let id = self.reach(arg, block, start, graph.last_point(block));
                self.segments[id].is_live_out = true;
            }
        }
    }

    #[inline]
    fn define(&mut self, vreg: VReg, block: BlockId, point: Point) -> SegmentId {
        let id = self.add_segment(vreg, block, point);
        self.values[vreg.index()].definition = id.into();
        id
    }

    /// Makes a value live up to a point of the block that is being read.
    #[inline]
    fn reach(&mut self, vreg: VReg, block: BlockId, start: Point, to: Point) -> SegmentId {
        let life = &mut self.values[vreg.index()];
        life.is_used = true;
        let id = match life.newest.expand() {
            Some(id) if self.segments[id].block == block => id,
            newest => {
                if newest == life.definition.expand() {
                    self.crossing.push(vreg);
                }
                self.add_segment(vreg, block, start)
            }
        };
        self.segments[id].to = self.segments[id].to.max(to);
        id
    }

    #[inline]
    fn add_segment(&mut self, vreg: VReg, block: BlockId, from: Point) -> SegmentId {
        let life = &mut self.values[vreg.index()];
        let id = self.segments.push(Segment {
            vreg,
            block,
            from,
            to: from,
            first_use: NEVER,
            weight: 0.0,
            next_of_value: life.newest,
            next_live_in: None.into(),
            is_live_in: false,
            is_live_out: false,
            home: None,
            owns_home: false,
            entry: None,
            enters_saved: false,
        });
        life.newest = id.into();
        life.last_operand = u32::MAX;
        id
    }

    #[inline]
    fn mark_live_in(&mut self, id: SegmentId) {
        let segment = &mut self.segments[id];
        segment.is_live_in = true;
        segment.next_live_in = std::mem::replace(&mut self.first_live_in[segment.block.index()], id.into());
    }

    /// Makes a value live out of a block. Gives the segment if the block had none for it.
    #[inline(always)]
    fn mark_live_out(&mut self, graph: &Graph, vreg: VReg, block: BlockId) -> Option<SegmentId> {
        let known = self.latest[block.index()].expand().filter(|&id| self.segments[id].vreg == vreg);
        let id = known.unwrap_or_else(|| self.add_segment(vreg, block, graph.first_point(block)));
        self.latest[block.index()] = id.into();
        self.segments[id].to = graph.last_point(block);
        self.segments[id].is_live_out = true;
        known.is_none().then_some(id)
    }

    /// Puts each value's segments side by side, so that the many walks over them do not wait for memory.
    #[cold]
    fn group_by_value(&mut self) {
        let mut order: Vec<SegmentId> = self.segments.keys().collect();
        order.sort_by_cached_key(|&id| self.segments[id].vreg);
        let mut new_ids = vec![PackedOption::default(); order.len()];
        order.iter().enumerate().for_each(|(new, old)| new_ids[old.index()] = SegmentId::new(new).into());
        let renumber =
            |id: &mut PackedOption<SegmentId>| *id = id.expand().map_or(*id, |old| new_ids[old.index()]);
        self.segments.values_mut().for_each(|segment| renumber(&mut segment.next_of_value));
        for life in &mut self.values {
            renumber(&mut life.definition);
            renumber(&mut life.newest);
        }
        self.segments = order.into_iter().map(|id| self.segments[id]).collect();
    }

    fn is_param(&self, graph: &Graph, vreg: VReg) -> bool {
        let definition = self.value(vreg).definition.expand().map(|id| &self.segments[id]);
        definition.is_some_and(|segment| segment.from == graph.first_point(segment.block))
    }

    /// Leaves a value live only in the blocks that mention it.
    fn store(&mut self, vreg: VReg) {
        self.values[vreg.index()].is_stored = true;
        let ValueLife { definition, newest: mut next, .. } = *self.value(vreg);
        while let Some(id) = next.expand().filter(|&id| definition != id.into()) {
            self.mark_live_in(id);
            next = self.segments[id].next_of_value;
        }
    }

    /// Walks back from a value's uses to its definition.
    fn spread(&mut self, graph: &Graph, vreg: VReg, limit: usize) {
        let life = *self.value(vreg);
        let mut next = life.newest;
        while let Some(id) = next.expand() {
            let Segment { block, next_of_value, .. } = self.segments[id];
            self.latest[block.index()] = id.into();
            if life.definition != id.into() {
                self.mark_live_in(id);
                self.pending.push(block);
            }
            next = next_of_value;
        }
        while let Some(block) = self.pending.pop() {
            for edge in graph.incoming(block) {
                if let Some(id) = self.mark_live_out(graph, vreg, edge.from) {
                    self.mark_live_in(id);
                    self.pending.push(edge.from);
                }
                if self.segments.len() > limit {
                    self.values[vreg.index()].is_stored = true;
                    self.pending.clear();
                    return;
                }
            }
        }
    }

    /// Makes a constant live throughout each loop that uses it often, and elsewhere between its uses in
    /// one block.
    fn hoist(&mut self, code: &Code, graph: &Graph, vreg: VReg, budget: usize) {
        let uses: smallvec::SmallVec<[SegmentId; 8]> = self.segments_of(vreg).collect();
        for &id in &uses {
            self.latest[self.segments[id].block.index()] = id.into();
        }
        for &id in &uses {
            let Segment { block, weight, is_live_in, .. } = self.segments[id];
            let Some(owner) = code.blocks[block].in_loop else { continue };
            if is_live_in
                || weight < HOISTING_SHARE * crate::inst_cost(&code.blocks[code.loops[owner].header])
            {
                continue;
            }
            graph.visit_loop(owner, |member| {
                self.mark_live_out(graph, vreg, member);
                let id = self.latest[member.index()].unwrap();
                if !self.segments[id].is_live_in {
                    self.mark_live_in(id);
                }
                self.segments.len() < budget
            });
        }
        for id in uses {
            let segment = &mut self.segments[id];
            if !segment.is_live_in && segment.to > segment.first_use {
                segment.from = segment.first_use - 1;
                self.mark_live_in(id);
            }
        }
    }
}

/// A walk over a block's live-in segments that leaves them free to change.
pub struct LiveIn(PackedOption<SegmentId>);

impl LiveIn {
    #[inline]
    pub fn next(&mut self, liveness: &Liveness) -> Option<SegmentId> {
        self.0.expand().inspect(|&id| self.0 = liveness.segments[id].next_live_in)
    }
}
