//! Finds where each web wants a register, and how much.

use super::{BlockFacts, Plan, Planner};
use crate::liveness::{Segment, SegmentId};
use crate::occupancy::Stretch;
use crate::webs::Partner;
use cranelift_entity::EntityRef;
use nilas_isa::{Code, LoopId, Origin, RegSet, Span, VReg};

/// Making a constant again, as a share of a reload.
const CONSTANT_COST: f32 = 0.6;
/// How many enclosing loops a use counts for.
const LOOP_REACH: usize = 8;

#[derive(Clone, Copy, PartialEq)]
pub enum Need {
    Firm,
    /// At the head of a loop that does not mention the web. It stands for all of that loop.
    Idle,
    /// In a cold block of a web that also has hot ones.
    Cold,
}

#[derive(Clone, Copy)]
pub struct Part {
    pub segment: SegmentId,
    pub stretch: Stretch,
    pub weight: f32,
    pub need: Need,
    pub in_loop: Option<LoopId>,
}

/// A web, or what one loop holds of it.
#[derive(Clone, Copy)]
pub struct Claim {
    pub leader: VReg,
    pub parts: Span,
    /// What it costs to have no register.
    pub benefit: f32,
    pub is_cold: bool,
}

impl Planner<'_> {
    pub(super) fn gather_claims(&mut self) {
        self.plan.parts.clear();
        self.plan.claims.clear();
        self.weigh_edge_moves();
        for (vreg, info) in &self.code.vregs {
            if info.origin != Origin::Defined {
                self.claim_for_constant(vreg);
            } else if self.webs.leader(vreg) == vreg {
                self.claim_for_web(vreg);
            }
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

    fn claim_for_web(&mut self, leader: VReg) {
        let start = self.plan.parts.len();
        let mut wishes = RegSet::EMPTY;
        for member in self.webs.members(leader) {
            for id in self.liveness.segments_of(member) {
                self.plan.add_part(self.code, id, &self.liveness.segments[id], leader);
            }
            for affinity in self.webs.affinities(member) {
                if let Partner::Demanded(reg) = affinity.partner {
                    wishes.insert(reg);
                }
            }
        }
        self.plan.add_claim(leader, start, |uses| uses);
        if !wishes.is_empty() {
            for part in self.plan.parts[start..].iter().filter(|part| part.need == Need::Firm) {
                self.plan.wished.take(part.stretch, wishes);
            }
        }
    }

    /// The loops that a constant is hoisted from make one claim, and each other block that repeats it one.
    fn claim_for_constant(&mut self, vreg: VReg) {
        let segments = || self.liveness.segments_of(vreg).map(|id| (id, &self.liveness.segments[id]));
        let start = self.plan.parts.len();
        for (id, segment) in segments().filter(|(_, segment)| segment.is_live_out) {
            self.plan.add_part(self.code, id, segment, vreg);
        }
        self.plan.add_claim(vreg, start, |uses| uses * CONSTANT_COST);
        for (id, segment) in segments().filter(|(_, segment)| segment.is_live_in && !segment.is_live_out) {
            let first_use = self.plan.blocks[segment.block.index()].inst_cost;
            self.plan.add_part(self.code, id, segment, vreg);
            self.plan.add_claim(vreg, self.plan.parts.len() - 1, |uses| (uses - first_use) * CONSTANT_COST);
        }
    }
}

impl Plan {
    #[inline]
    fn add_part(&mut self, code: &Code, id: SegmentId, segment: &Segment, leader: VReg) {
        let BlockFacts { in_loop, is_cold, .. } = self.blocks[segment.block.index()];
        let need = if is_cold { Need::Cold } else { Need::Firm };
        self.parts.push(Part { segment: id, stretch: segment.into(), weight: segment.weight, need, in_loop });
        if segment.weight > 0.0 && !is_cold {
            for id in std::iter::successors(in_loop, |&id| code.loops[id].parent).take(LOOP_REACH) {
                if self.loops[id.index()].mentions.replace(leader) == Some(leader) {
                    break;
                }
            }
        }
    }

    /// Makes a claim of the parts from `start` on. `worth` gives its benefit from the weight of its uses.
    #[inline]
    fn add_claim(&mut self, leader: VReg, start: usize, worth: impl Fn(f32) -> f32) {
        let is_cold = self.parts[start..].iter().all(|part| part.need == Need::Cold);
        let (mut uses, mut room, mut end) = (0.0, 0.0, start);
        for index in start..self.parts.len() {
            let mut part = self.parts[index];
            let block = &self.blocks[part.stretch.block.index()];
            if !is_cold && part.in_loop.is_some_and(|id| self.loops[id.index()].mentions != Some(leader)) {
                if !block.is_header || block.is_cold {
                    continue;
                }
                part.need = Need::Idle;
            } else if is_cold || part.need == Need::Firm {
                part.need = Need::Firm;
                uses += part.weight;
                room += (part.stretch.to - part.stretch.from + 2) as f32 * block.inst_cost;
            }
            self.parts[end] = part;
            end += 1;
        }
        self.parts.truncate(end);
        if end == start {
            return;
        }
        let benefit = worth(uses).max(0.0);
        self.webs[leader.index()].benefit = benefit;
        // Room counts for less than benefit, so that short values do not break up every long one.
        let room = room.max(f32::MIN_POSITIVE).sqrt();
        let priority = benefit / (room * room.sqrt()) * if is_cold { 1e-9 } else { 1.0 };
        self.order.push(crate::rank(priority, self.claims.len() as u32));
        self.claims.push(Claim { leader, parts: Span::new(start, end), benefit, is_cold });
    }
}
