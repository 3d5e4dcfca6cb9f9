//! Joins values that would like one register into webs, hottest affinity first.
//!
//! No two values of a web are live at once, so a web needs one register and one spill slot. An
//! affinity that joins no web is still a hint to the plan.

use crate::graph::{Graph, Point};
use crate::liveness::{Constrained, Liveness, Segment};
use cranelift_entity::EntityRef;
use cranelift_entity::packed_option::PackedOption;
use fixedbitset::FixedBitSet;
use nilas_isa::{Code, Machine, OpcodeTraits, Operand, Origin, Reg, RegOperand, Role, VReg};
use std::collections::BinaryHeap;
use std::ops::Range;

/// A move on an edge may cost a jump too, so it outweighs one before an instruction.
const TIE_SHARE: f32 = 0.4;
const PREFERENCE_SHARE: f32 = 0.1;
/// A longer segment counts as all of its block, since marking its points would take quadratic time.
const MAX_MARKED_POINTS: Point = 1 << 14;

#[derive(Clone, Copy)]
pub enum Partner {
    /// An argument and its parameter, or the two ends of a tie.
    Joinable(VReg),
    Preferred(VReg),
    Demanded(Reg),
}

#[derive(Clone, Copy)]
pub struct Affinity {
    pub partner: Partner,
    pub weight: f32,
    next: u32,
}

#[derive(Clone, Copy)]
struct Member {
    leader: VReg,
    next: PackedOption<VReg>,
    first_affinity: u32,
    /// The leader of the last web that it was offered to.
    offered_to: PackedOption<VReg>,
    is_placed: bool,
}

#[derive(Default)]
pub struct Webs {
    members: Vec<Member>,
    affinities: Vec<Affinity>,
    /// Keys from [`crate::rank`], of values that have a joinable partner.
    seeds: Vec<u64>,
    frontier: BinaryHeap<u64>,
    cover: Cover,
}

/// Where the growing web is live. Most of its segments fill their block, and cost one store.
#[derive(Default)]
struct Cover {
    /// By block: `stamp` if the web is live somewhere in it, and one more if throughout.
    blocks: Vec<u64>,
    stamp: u64,
    points: FixedBitSet,
    ranges: Vec<Range<usize>>,
}

impl Cover {
    #[inline]
    fn overlaps(&self, segment: &Segment) -> bool {
        let mark = self.blocks[segment.block.index()];
        mark > self.stamp
            || mark == self.stamp
                && (fills_block(segment) || self.points.contains_any_in_range(points(segment)))
    }

    #[inline]
    fn add(&mut self, segment: &Segment) {
        if fills_block(segment) {
            self.blocks[segment.block.index()] = self.stamp + 1;
        } else {
            self.blocks[segment.block.index()] = self.stamp;
            self.points.insert_range(points(segment));
            self.ranges.push(points(segment));
        }
    }

    fn clear(&mut self) {
        self.stamp += 2;
        self.ranges.drain(..).for_each(|range| self.points.remove_range(range));
    }
}

#[inline]
fn fills_block(segment: &Segment) -> bool {
    segment.is_live_in && segment.is_live_out || segment.to > segment.from + MAX_MARKED_POINTS
}

fn points(segment: &Segment) -> Range<usize> {
    segment.from as usize..segment.to as usize + 1
}

impl Webs {
    /// Leaves every value in a web of its own.
    pub fn reset(&mut self, code: &Code) {
        self.affinities.clear();
        self.seeds.clear();
        self.members.clear();
        self.members.extend(code.vregs.keys().map(|leader| Member {
            leader,
            next: None.into(),
            first_affinity: u32::MAX,
            offered_to: None.into(),
            is_placed: false,
        }));
    }

    pub fn join(&mut self, code: &Code, graph: &Graph, liveness: &Liveness) {
        self.find_edge_affinities(code, liveness);
        // After a second return, a slot must still hold what it held at the first.
        if code.frame.returns_twice {
            return;
        }
        self.cover.points.grow(graph.point_count() + 1);
        self.cover.blocks.resize(self.cover.blocks.len().max(code.blocks.len()), 0);
        self.cover.clear();
        self.seeds.sort_unstable();
        while let Some(key) = self.seeds.pop() {
            let seed = VReg::from_u32(key as u32);
            if !self.members[seed.index()].is_placed && !liveness.value(seed).is_stored {
                self.grow(seed, liveness);
            }
        }
    }

    /// The value that stands for a value's web.
    #[inline]
    pub fn leader(&self, vreg: VReg) -> VReg {
        self.members[vreg.index()].leader
    }

    #[inline]
    pub fn members(&self, leader: VReg) -> impl Iterator<Item = VReg> {
        std::iter::successors(Some(leader), |member| self.members[member.index()].next.expand())
    }

    #[inline]
    pub fn affinities(&self, vreg: VReg) -> impl Iterator<Item = &Affinity> {
        let first = self.affinities.get(self.members[vreg.index()].first_affinity as usize);
        std::iter::successors(first, |affinity| self.affinities.get(affinity.next as usize))
    }

    pub fn find_operand_affinities(&mut self, code: &Code, machine: &Machine, liveness: &Liveness) {
        for Constrained { inst, block, during, .. } in &liveness.constrained {
            let (operands, frequency) = (code.operands_of(inst), code.blocks[*block].frequency);
            for operand in operands {
                let Operand::Reg(RegOperand { vreg, role, reg }) = *operand else { continue };
                if let Some(reg) = reg {
                    self.add(vreg, Partner::Demanded(reg), frequency);
                } else if let Role::Tied(first) | Role::Prefers(first) = role {
                    let commutes = machine.info(inst).traits.contains(OpcodeTraits::COMMUTES);
                    for source in operands.iter().skip(first.into()).take(1 + usize::from(commutes)) {
                        if let Operand::Reg(source) = source
                            && may_end_at(liveness, source.vreg, *during)
                        {
                            self.tie(role, vreg, source.vreg, frequency);
                        }
                    }
                }
            }
        }
    }

    fn find_edge_affinities(&mut self, code: &Code, liveness: &Liveness) {
        for edge in code.edges.iter().filter(|edge| !edge.args.is_empty()) {
            for (&arg, &param) in code.args_of(edge).iter().zip(code.params_of(edge.target)) {
                let may_join = code.vregs[arg].origin == Origin::Defined && !liveness.value(arg).is_stored;
                if arg != param && may_join {
                    self.pair(arg, param, edge.frequency);
                }
            }
        }
    }

    fn tie(&mut self, role: Role, result: VReg, source: VReg, frequency: f32) {
        if matches!(role, Role::Tied(_)) {
            self.pair(result, source, frequency * TIE_SHARE);
        } else {
            self.add(result, Partner::Preferred(source), frequency * PREFERENCE_SHARE);
            self.add(source, Partner::Preferred(result), frequency * PREFERENCE_SHARE);
        }
    }

    fn pair(&mut self, a: VReg, b: VReg, weight: f32) {
        self.add(a, Partner::Joinable(b), weight);
        self.add(b, Partner::Joinable(a), weight);
        self.seeds.push(crate::rank(weight, b.as_u32()));
    }

    #[inline]
    fn add(&mut self, vreg: VReg, partner: Partner, weight: f32) {
        let next =
            std::mem::replace(&mut self.members[vreg.index()].first_affinity, self.affinities.len() as u32);
        self.affinities.push(Affinity { partner, weight, next });
    }

    /// Adds to a web whatever its strongest affinity leads to and it does not overlap.
    fn grow(&mut self, leader: VReg, liveness: &Liveness) {
        let segments = |vreg| liveness.segments_of(vreg).map(|id| &liveness.segments[id]);
        self.frontier.push(leader.as_u32().into());
        while let Some(key) = self.frontier.pop() {
            let vreg = VReg::from_u32(key as u32);
            let member = &mut self.members[vreg.index()];
            if std::mem::replace(&mut member.offered_to, leader.into()) == leader.into()
                || liveness.value(vreg).is_stored
                || vreg != leader && segments(vreg).any(|segment| self.cover.overlaps(segment))
            {
                continue;
            }
            segments(vreg).for_each(|segment| self.cover.add(segment));
            member.is_placed = true;
            if vreg != leader {
                member.leader = leader;
                self.members[vreg.index()].next = self.members[leader.index()].next;
                self.members[leader.index()].next = vreg.into();
            }
            let mut next = self.members[vreg.index()].first_affinity;
            while let Some(affinity) = self.affinities.get(next as usize) {
                if let Partner::Joinable(partner) = affinity.partner
                    && !self.members[partner.index()].is_placed
                {
                    self.frontier.push(crate::rank(affinity.weight, partner.as_u32()));
                }
                next = affinity.next;
            }
        }
        self.cover.clear();
    }
}

/// False if a value is no register of its own, or plainly outlives the instruction at this point.
fn may_end_at(liveness: &Liveness, vreg: VReg, during: Point) -> bool {
    let definition = liveness.value(vreg).definition.expand().map(|id| &liveness.segments[id]);
    definition.is_some_and(|segment| segment.to < during)
}
