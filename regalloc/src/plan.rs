//! Gives each web a home register, those that earn the most from one first.
//!
//! The plan is advice: the scan makes any plan right. A web may lose its home in some blocks, as around
//! a rare call, may have another home in each loop, or may have none. Cold blocks, and loops that do
//! not mention a web, never keep it from a register.

use crate::graph::{Graph, headed_loop};
use crate::liveness::{Constrained, Liveness, Segment, SegmentId};
use crate::occupancy::Occupancy;
use crate::webs::{Partner, Webs};
use crate::{Registers, inst_cost, refill};
use cranelift_entity::EntityRef;
use nilas_isa::{BlockId, Code, LoopId, Machine, Origin, Reg, RegSet, Span, VReg};

// Costs, in loads or stores for each call of the function.
/// Saving and restoring a callee-saved register, which takes short instructions.
const FIRST_SAVE_COST: f32 = 0.9;
/// Leaving a register and coming back, for each run of the block. The store is often made only once.
const EVICTION_COST: f32 = 1.5;
const MOVE_COST: f32 = 0.4;
/// Making a constant again.
const CONSTANT_COST: f32 = 0.6;
/// How many enclosing loops a use counts for.
const LOOP_REACH: usize = 8;

#[derive(Clone, Copy, PartialEq)]
enum Need {
    Firm,
    /// In a loop that does not mention the web.
    Idle,
    /// In a cold block of a web that also has hot ones.
    Cold,
}

#[derive(Clone, Copy)]
struct Part {
    segment: SegmentId,
    need: Need,
    in_loop: Option<LoopId>,
}

/// A web, or what one loop holds of it.
#[derive(Clone, Copy)]
struct Claim {
    leader: VReg,
    parts: Span,
    /// What it costs to have no register.
    benefit: f32,
    is_cold: bool,
}

#[derive(Clone, Copy)]
struct Choice {
    reg: Reg,
    cost: f32,
    /// No firm part has to give it up.
    is_free: bool,
}

#[derive(Default)]
pub struct Plan {
    pub taken: Occupancy,
    /// By loop: what its hot blocks take, those of its inner loops too.
    taken_in_loop: Vec<RegSet>,
    /// Registers that some value would like, so that others had better not.
    wished: Occupancy,
    /// By leader: the home that its web got last, or that its shares should try first.
    homes: Vec<Option<Reg>>,
    /// By leader: what it costs its web to have no register.
    benefits: Vec<f32>,
    /// By loop: the last web that it was found to mention.
    mentions: Vec<Option<VReg>>,
    /// By block: the callee-saved registers, if it can do without the frame.
    spared: Vec<RegSet>,
    parts: Vec<Part>,
    claims: Vec<Claim>,
    order: Vec<u64>,
}

pub struct Planner<'a> {
    pub plan: &'a mut Plan,
    pub code: &'a Code,
    pub machine: &'a Machine,
    pub graph: &'a Graph,
    pub liveness: &'a mut Liveness,
    pub webs: &'a Webs,
    pub registers: &'a mut Registers,
}

impl Plan {
    /// Starts with only what instructions clobber and demand.
    pub fn reset(&mut self, code: &Code, graph: &Graph, liveness: &Liveness) {
        self.taken.reset(graph, code.blocks.len());
        refill(&mut self.benefits, code.vregs.len(), 0.0);
        refill(&mut self.taken_in_loop, code.loops.len(), RegSet::EMPTY);
        for &Constrained { block, during, regs, .. } in &liveness.constrained {
            self.taken.take_at(block, during, regs);
            self.take_in_loops(code, block, regs);
        }
    }

    pub fn benefit(&self, leader: VReg) -> f32 {
        self.benefits[leader.index()]
    }

    #[inline]
    pub fn taken_in_loop(&self, id: LoopId) -> RegSet {
        self.taken_in_loop[id.index()]
    }

    #[inline]
    fn add_part(&mut self, code: &Code, id: SegmentId, segment: &Segment, leader: VReg) {
        let block = &code.blocks[segment.block];
        let need = if block.is_cold { Need::Cold } else { Need::Firm };
        self.parts.push(Part { segment: id, need, in_loop: block.in_loop });
        if segment.weight > 0.0 && !block.is_cold {
            for id in std::iter::successors(block.in_loop, |&id| code.loops[id].parent).take(LOOP_REACH) {
                if self.mentions[id.index()].replace(leader) == Some(leader) {
                    break;
                }
            }
        }
    }

    /// Makes a claim of the parts from `start` on. `worth` gives its benefit from the weight of its uses.
    #[inline]
    fn add_claim(
        &mut self,
        code: &Code,
        liveness: &Liveness,
        leader: VReg,
        start: usize,
        worth: impl Fn(f32) -> f32,
    ) {
        let parts = &mut self.parts[start..];
        if parts.is_empty() {
            return;
        }
        let is_cold = parts.iter().all(|part| part.need == Need::Cold);
        let (mut uses, mut room) = (0.0, 0.0);
        for part in parts.iter_mut().filter(|part| is_cold || part.need == Need::Firm) {
            if !is_cold && part.in_loop.is_some_and(|id| self.mentions[id.index()] != Some(leader)) {
                part.need = Need::Idle;
                continue;
            }
            let segment = &liveness.segments[part.segment];
            part.need = Need::Firm;
            uses += segment.weight;
            room += (segment.to - segment.from + 2) as f32 * inst_cost(&code.blocks[segment.block]);
        }
        let benefit = worth(uses).max(0.0);
        self.benefits[leader.index()] = benefit;
        // Room counts for less than benefit, so that short values do not break up every long one.
        let room = room.max(f32::MIN_POSITIVE).sqrt();
        let priority = benefit / (room * room.sqrt()) * if is_cold { 1e-9 } else { 1.0 };
        self.order.push(crate::rank(priority, self.claims.len() as u32));
        self.claims.push(Claim { leader, parts: Span::new(start, self.parts.len()), benefit, is_cold });
    }

    #[inline]
    fn take_in_loops(&mut self, code: &Code, block: BlockId, regs: RegSet) {
        let block = &code.blocks[block];
        let mut next = block.in_loop;
        while let Some(id) = next
            && !(regs - self.taken_in_loop[id.index()]).is_empty()
            && block.is_cold == code.blocks[code.loops[id].header].is_cold
        {
            self.taken_in_loop[id.index()] |= regs;
            next = code.loops[id].parent;
        }
    }
}

impl Planner<'_> {
    pub fn run(&mut self) {
        let plan = &mut *self.plan;
        plan.wished.reset(self.graph, self.code.blocks.len());
        refill(&mut plan.homes, self.code.vregs.len(), None);
        refill(&mut plan.mentions, self.code.loops.len(), None);
        plan.parts.clear();
        plan.claims.clear();
        self.spare_early_exits();
        self.weigh_edge_moves();
        for vreg in self.code.vregs.keys().filter(|&vreg| self.webs.leader(vreg) == vreg) {
            self.add_claims(vreg);
        }
        self.plan.order.sort_unstable();
        while let Some(key) = self.plan.order.pop() {
            self.settle(self.plan.claims[key as u32 as usize]);
        }
    }

    /// Keeps callee-saved registers out of the short paths that need no frame otherwise.
    fn spare_early_exits(&mut self) {
        refill(&mut self.plan.spared, self.code.blocks.len(), RegSet::EMPTY);
        for block in crate::frame::early_exit_blocks(self.code, self.machine) {
            self.plan.spared[block.index()] = self.registers.callee_saved;
            self.plan.taken.take_throughout(block, self.registers.callee_saved);
        }
    }

    /// A move between two webs is a use of both.
    fn weigh_edge_moves(&mut self) {
        for edge in self.code.edges.iter().filter(|edge| !edge.args.is_empty()) {
            for (&arg, &param) in self.code.args_of(edge).iter().zip(self.code.params_of(edge.target)) {
                if self.webs.leader(arg) != self.webs.leader(param)
                    && self.code.vregs[arg].origin != Origin::Undefined
                {
                    for id in [arg, param].map(|end| self.liveness.value(end).definition) {
                        id.map(|id| self.liveness.segments[id].weight += edge.frequency);
                    }
                }
            }
        }
    }

    fn add_claims(&mut self, leader: VReg) {
        let is_constant = self.code.vregs[leader].origin != Origin::Defined;
        let mut wishes = RegSet::EMPTY;
        let mut start = self.plan.parts.len();
        if is_constant {
            // Outside the loops that it is hoisted from, each block that repeats it decides for itself.
            for id in self.liveness.segments_of(leader) {
                let segment = &self.liveness.segments[id];
                if segment.is_live_in && !segment.is_live_out {
                    let first_use = inst_cost(&self.code.blocks[segment.block]);
                    self.plan.parts.push(Part { segment: id, need: Need::Firm, in_loop: None });
                    self.plan.add_claim(self.code, self.liveness, leader, start, |uses| {
                        (uses - first_use) * CONSTANT_COST
                    });
                    start += 1;
                }
            }
        }
        for member in self.webs.members(leader) {
            for id in self.liveness.segments_of(member) {
                let segment = &self.liveness.segments[id];
                if !is_constant || segment.is_live_out {
                    self.plan.add_part(self.code, id, segment, leader);
                }
            }
            for affinity in self.webs.affinities(member) {
                if let Partner::Demanded(reg) = affinity.partner {
                    wishes.insert(reg);
                }
            }
        }
        let scale = if is_constant { CONSTANT_COST } else { 1.0 };
        self.plan.add_claim(self.code, self.liveness, leader, start, |uses| uses * scale);
        if !wishes.is_empty() {
            for part in self.plan.parts[start..].iter().filter(|part| part.need == Need::Firm) {
                self.plan.wished.take(&self.liveness.segments[part.segment], wishes);
            }
        }
    }

    fn settle(&mut self, claim: Claim) {
        let choice = self.choose(claim);
        if choice.cost > FIRST_SAVE_COST && self.settle_by_loop(claim, choice) {
            return;
        }
        if choice.cost <= claim.benefit {
            self.grant(claim, choice);
        }
    }

    /// Gives each loop's share of a web its own choice, if moving between them is the lesser cost.
    fn settle_by_loop(&mut self, claim: Claim, whole: Choice) -> bool {
        let parts = &mut self.plan.parts[claim.parts.range()];
        let segments = &self.liveness.segments;
        let firm = parts.iter().filter(|part| part.need == Need::Firm);
        let headed = firm.filter_map(|part| headed_loop(self.code, segments[part.segment].block));
        let crossings: f32 = headed.map(|id| self.graph.loops[id].entry_frequency).sum();
        if crossings == 0.0 || whole.cost.min(claim.benefit) < crossings {
            return false;
        }
        let heat = |id: LoopId| self.code.blocks[self.code.loops[id].header].frequency;
        parts
            .sort_by_key(|part| std::cmp::Reverse(part.in_loop.map(|id| crate::rank(heat(id), id.as_u32()))));
        let mut start = claim.parts.start as usize;
        while start < claim.parts.end as usize {
            let rest = &self.plan.parts[start..claim.parts.end as usize];
            let in_loop = rest[0].in_loop;
            let share = &rest[..rest.iter().take_while(|part| part.in_loop == in_loop).count()];
            let firm = share.iter().filter(|part| part.need == Need::Firm);
            let uses: f32 = firm.map(|part| self.liveness.segments[part.segment].weight).sum();
            let benefit = uses - in_loop.map_or(0.0, |id| self.graph.loops[id].entry_frequency);
            let share = Claim { parts: Span::new(start, start + share.len()), benefit, ..claim };
            start = share.parts.end as usize;
            if benefit > 0.0 {
                if whole.cost <= claim.benefit {
                    self.plan.homes[claim.leader.index()] = Some(whole.reg);
                }
                let choice = self.choose(share);
                if choice.cost <= benefit {
                    self.grant(share, choice);
                }
            }
        }
        true
    }

    /// The registers that a part cannot keep, and what losing one would cost.
    #[inline(always)]
    fn conflicts(&self, part: &Part) -> (RegSet, f32) {
        let segment = &self.liveness.segments[part.segment];
        match part.need {
            Need::Firm => {
                let lost = self.plan.taken.during(segment) - self.plan.spared[segment.block.index()];
                (lost, inst_cost(&self.code.blocks[segment.block]) * EVICTION_COST)
            }
            Need::Idle if let Some(id) = headed_loop(self.code, segment.block) => {
                (self.plan.taken_in_loop(id), self.graph.loops[id].entry_frequency * EVICTION_COST)
            }
            _ => (RegSet::EMPTY, 0.0),
        }
    }

    fn choose(&self, claim: Claim) -> Choice {
        let parts = &self.plan.parts[claim.parts.range()];
        let class = self.registers.fit_for(&self.code.vregs[claim.leader]);
        let (mut blocked, mut wished) = (self.registers.unsaved, RegSet::EMPTY);
        for part in parts {
            blocked |= self.conflicts(part).0;
            wished |= self.plan.wished.during(&self.liveness.segments[part.segment]);
        }
        let mut costs = [0.0; 32];
        let hinted = self.credit_hints(claim, &mut costs);
        let mut candidates = class - blocked;
        let is_free = !candidates.is_empty();
        if is_free {
            candidates = crate::narrow(candidates, hinted);
        } else {
            candidates =
                if claim.is_cold { crate::narrow(class, class - self.registers.unsaved) } else { class };
            for reg in (candidates & self.registers.unsaved).iter() {
                costs[usize::from(reg.number())] += FIRST_SAVE_COST;
            }
            for part in parts {
                let (lost, cost) = self.conflicts(part);
                (lost & class).iter().for_each(|reg| costs[usize::from(reg.number())] += cost);
            }
        }
        let cost_of = |reg: Reg| costs[usize::from(reg.number())];
        let mut cost = 0.0;
        if !is_free || !(candidates & hinted).is_empty() {
            cost = candidates.iter().map(cost_of).fold(f32::MAX, f32::min);
            candidates.iter().filter(|&reg| cost_of(reg) > cost).for_each(|reg| candidates.remove(reg));
        }
        let reg = self.registers.cheapest(crate::narrow(candidates, class - wished));
        Choice { reg: reg.expect("every class has a register"), cost, is_free }
    }

    /// Lowers the cost of each register that would save a move, and gives those registers.
    fn credit_hints(&self, claim: Claim, costs: &mut [f32; 32]) -> RegSet {
        let mut hinted = RegSet::EMPTY;
        let mut credit = |reg: Reg, weight: f32| {
            hinted.insert(reg);
            costs[usize::from(reg.number())] -= weight * MOVE_COST;
        };
        // A later share of a web follows the one before it, and need not read the affinities again.
        if let Some(reg) = self.plan.homes[claim.leader.index()] {
            credit(reg, claim.benefit * 0.1);
            return hinted;
        }
        for affinity in self.webs.members(claim.leader).flat_map(|member| self.webs.affinities(member)) {
            let reg = match affinity.partner {
                Partner::Demanded(reg) => Some(reg),
                Partner::Joinable(other) | Partner::Preferred(other) => {
                    self.plan.homes[self.webs.leader(other).index()]
                }
            };
            reg.inspect(|&reg| credit(reg, affinity.weight));
        }
        hinted
    }

    fn grant(&mut self, claim: Claim, Choice { reg, is_free, .. }: Choice) {
        self.plan.homes[claim.leader.index()] = Some(reg);
        self.registers.unsaved.remove(reg);
        for index in claim.parts.range() {
            let part = self.plan.parts[index];
            let segment: &mut Segment = &mut self.liveness.segments[part.segment];
            segment.home = Some(reg);
            if part.need == Need::Idle {
                self.plan.wished.take(segment, reg.into());
            } else if is_free && part.need == Need::Firm && self.plan.spared[segment.block.index()].is_empty()
                || !self.plan.taken.during(segment).contains(reg)
            {
                segment.owns_home = true;
                self.plan.taken.take(segment, reg.into());
                self.plan.take_in_loops(self.code, segment.block, reg.into());
            }
        }
    }
}
