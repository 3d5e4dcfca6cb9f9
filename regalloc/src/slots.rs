//! Gives each spilled web a frame slot. Webs that are never live at once share one.

use crate::graph::Graph;
use crate::liveness::Liveness;
use crate::occupancy::{Occupancy, Stretch};
use crate::rewrite::Output;
use crate::shuffle::{Place, Spare};
use crate::webs::Webs;
use cranelift_entity::EntityRef;
use cranelift_entity::packed_option::PackedOption;
use nilas_isa::{Code, FrameSlotId, Operand, Reg, RegSet, VReg};

/// The shared slots of 8 bytes. The rest of the 64 have 16, and a web that finds none gets its own.
const NARROW: RegSet = RegSet::range(Reg(0), Reg(51));

#[derive(Default)]
pub struct Slots {
    taken: Occupancy,
    /// By leader.
    assigned: Vec<PackedOption<FrameSlotId>>,
    /// By leader: how many operands name its slot.
    mentions: Vec<u32>,
    leaders: Vec<VReg>,
    extent: Vec<Stretch>,
}

impl Slots {
    pub fn assign(
        &mut self,
        code: &mut Code,
        output: &Output,
        graph: &Graph,
        liveness: &Liveness,
        webs: &Webs,
    ) {
        if output.slot_uses.is_empty() {
            return;
        }
        self.rank_webs(code, output);
        self.taken.reset(graph, code.blocks.len());
        crate::refill(&mut self.assigned, code.vregs.len(), None.into());
        let mut shared = [None; Reg::COUNT];
        for index in 0..self.leaders.len() {
            let leader = self.leaders[index];
            let is_wide = webs.members(leader).any(|member| code.vregs[member].bytes > 8);
            let mut free = if is_wide { RegSet(!NARROW.0) } else { NARROW };
            if liveness.value(leader).is_stored || code.frame.returns_twice {
                free = RegSet::EMPTY;
            } else {
                self.find_extent(graph, liveness, webs.members(leader));
                self.extent.iter().for_each(|&stretch| free = free - self.taken.during(stretch));
            }
            let mut add_slot =
                || if is_wide { code.frame.add_slot(16, 16) } else { code.frame.add_slot(8, 8) };
            let slot = match free.first() {
                Some(place) => {
                    self.extent.iter().for_each(|&stretch| self.taken.take(stretch, place.into()));
                    *shared[place.index()].get_or_insert_with(add_slot)
                }
                None => add_slot(),
            };
            self.assigned[leader.index()] = slot.into();
        }
        let mut spares = [None; 2];
        for slot_use in &output.slot_uses {
            let assigned = match slot_use.place {
                Place::Slot(leader) => self.assigned[leader.index()].unwrap(),
                spare => {
                    let index = usize::from(spare == Place::Spare(Spare::Cycle));
                    *spares[index].get_or_insert_with(|| code.frame.add_slot(16, 16))
                }
            };
            if let Operand::Spilled { slot, .. } = &mut code.operands[slot_use.operand as usize] {
                *slot = assigned;
            }
        }
    }

    /// Where a web needs its slot: where it is live, and on the edges that write a parameter there.
    fn find_extent(&mut self, graph: &Graph, liveness: &Liveness, members: impl Iterator<Item = VReg>) {
        self.extent.clear();
        for id in members.flat_map(|member| liveness.segments_of(member)) {
            let segment = &liveness.segments[id];
            self.extent.push(segment.into());
            if !segment.is_live_in && segment.from == graph.first_point(segment.block) {
                self.extent.extend(graph.incoming(segment.block).iter().map(|edge| {
                    let end = graph.last_point(edge.from);
                    Stretch { block: edge.from, from: end, to: end, is_whole: false }
                }));
            }
        }
    }

    /// The most mentioned go first, to get the slots whose offsets encode shortest.
    fn rank_webs(&mut self, code: &Code, output: &Output) {
        crate::refill(&mut self.mentions, code.vregs.len(), 0);
        self.leaders.clear();
        for slot_use in &output.slot_uses {
            if let Place::Slot(leader) = slot_use.place {
                self.mentions[leader.index()] += 1;
                if self.mentions[leader.index()] == 1 {
                    self.leaders.push(leader);
                }
            }
        }
        self.leaders.sort_by_key(|leader| std::cmp::Reverse(self.mentions[leader.index()]));
    }
}
