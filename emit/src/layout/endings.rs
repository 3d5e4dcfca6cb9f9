//! Given the order of the blocks, decides how each ends: by falling through, by a branch or a jump, or
//! with a copy of a small block in place of the jump. Also picks the blocks to align.

use super::thread::is_void;
use super::{Branch, Layout, Parts, Placed};
use crate::Sense;
use nilas_isa::{BlockEdge, BlockId, Code, Exit, Machine, Opcode, OpcodeTraits};

/// So few instructions take hardly more room than a jump to them.
const TINY: usize = 3;
/// The most instructions in a return that is copied onto a path that many calls take.
const SMALL_RETURN: usize = 8;
/// The share of a function's calls that is many.
const MANY_CALLS: f32 = 0.3;
/// Each copy of an interpreter's dispatch is predicted by itself, which is worth many instructions.
const SMALL_DISPATCH: usize = 20;

/// Whether a block that ends without falling through is better copied than jumped to along this edge.
pub fn is_worth_copying(code: &Code, edge: &BlockEdge) -> bool {
    let target = &code.blocks[edge.target];
    let limit = match target.exit {
        Exit::Indirect(_) if !target.is_cold => SMALL_DISPATCH,
        Exit::Leave if !target.is_cold && edge.frequency >= MANY_CALLS => SMALL_RETURN,
        Exit::Leave => TINY,
        _ => return false,
    };
    is_within(code, edge.target, limit)
}

fn is_within(code: &Code, block: BlockId, limit: usize) -> bool {
    let insts = code.insts_of(block);
    let restores = || insts.iter().any(|inst| inst.opcode == Opcode::EPILOGUE);
    insts.len() <= limit && (insts.len() + code.frame.saved.len() as usize <= limit || !restores())
}

/// A block that is about to be placed.
#[derive(Clone, Copy)]
struct Site {
    block: BlockId,
    /// The block that follows in the same section.
    next: Option<BlockId>,
}

impl Layout {
    /// Fills `placed` from `order`. Without `copying`, each block is printed once.
    pub(super) fn place(&mut self, code: &Code, machine: &Machine, copying: Option<Parts>) {
        self.placed.clear();
        self.places.clear();
        for (index, &block) in self.order.iter().enumerate() {
            self.places[block] = index as u32;
        }
        for (index, &block) in self.order.iter().enumerate() {
            let is_cold = code.blocks[block].is_cold;
            let next = self.order.get(index + 1).copied().filter(|&it| code.blocks[it].is_cold == is_cold);
            let site = Site { block, next };
            let placed = ending(code, site);
            let copied = placed.jump.filter(|_| copying.is_some_and(|parts| parts != Parts::AllCold));
            match copied.filter(|&target| self.should_copy(code, machine, site, target)) {
                Some(target) => {
                    let copy =
                        Placed { is_copy: true, is_cold, ..ending(code, Site { block: target, next }) };
                    self.placed.extend([Placed { jump: None, ..placed }, copy]);
                }
                None => self.placed.push(placed),
            }
        }
        self.find_targets(code);
        if self.placed.len() > self.order.len() {
            self.drop_unused(code);
        }
    }

    fn should_copy(&self, code: &Code, machine: &Machine, site: Site, target: BlockId) -> bool {
        let (from, to) = (&code.blocks[site.block], &code.blocks[target]);
        let edge = code.edges_of(site.block).iter().find(|edge| edge.target == target);
        let edge = edge.expect("a jump follows an edge");
        let pays = match to.exit {
            _ if from.is_cold != to.is_cold => {
                from.is_cold && to.exit == Exit::Leave && is_within(code, target, TINY)
            }
            Exit::Branch => {
                !to.is_cold && is_within(code, target, TINY) && self.saves_a_branch(code, site, edge)
            }
            _ => is_worth_copying(code, edge),
        };
        let is_unique = |inst| machine.info(inst).traits.contains(OpcodeTraits::UNIQUE);
        pays && !code.insts_of(target).iter().any(is_unique)
    }

    /// Whether a copy of a test would fall through, or would spare a loop two taken branches in a row.
    fn saves_a_branch(&self, code: &Code, site: Site, edge: &BlockEdge) -> bool {
        let test = &code.blocks[edge.target];
        let mut outcomes = code.edges_of(edge.target).iter();
        let is_often_taken = |outcome: &BlockEdge| {
            self.places[outcome.target] != self.places[edge.target] + 1
                && outcome.frequency > test.frequency * 0.7
        };
        let is_busy = test.in_loop.is_some() && edge.frequency >= (test.frequency * 0.2).max(1.0);
        outcomes.any(|outcome| Some(outcome.target) == site.next || is_busy && is_often_taken(outcome))
    }

    /// Removes the blocks that only their copies are needed of.
    fn drop_unused(&mut self, code: &Code) {
        let mut placed = std::mem::take(&mut self.placed);
        let mut is_fallen_into = true;
        placed.retain(|placed| {
            let is_used = is_fallen_into
                || placed.is_copy
                || self.is_target(placed.block)
                || self.addresses_at(placed.block).next().is_some();
            is_fallen_into = is_used && falls_through(code, placed);
            is_used
        });
        self.placed = placed;
    }

    /// Aligns the hot blocks that many iterations of an innermost loop jump back to.
    pub(super) fn align_loops(&mut self, code: &Code) {
        if code.loops.is_empty() {
            return;
        }
        self.find_places();
        self.outer_loops.clear();
        self.outer_loops.extend(code.loops.values().filter_map(|inner| inner.parent));
        for index in 0..self.placed.len() {
            let placed = self.placed[index];
            for target in placed.branch.map(|branch| branch.target).into_iter().chain(placed.jump) {
                let place = self.places[target] as usize;
                if place <= index && !placed.is_cold && self.is_loop_top(code, place) {
                    self.placed[place].is_aligned = true;
                }
            }
        }
    }

    fn is_loop_top(&self, code: &Code, place: usize) -> bool {
        let (before, top) = (&self.placed[place - 1], self.placed[place].block);
        let Some(id) = code.blocks[top].in_loop.filter(|&id| !self.outer_loops.contains(id)) else {
            return false;
        };
        let frequency = code.blocks[top].frequency;
        // Falling in runs the padding.
        let fallen = code.edges_of(before.block).iter().filter(|_| falls_through(code, before));
        let fallen: f32 = fallen.take(2).filter(|edge| edge.target == top).map(|edge| edge.frequency).sum();
        let iterations = code.blocks[code.loops[id].header].frequency;
        frequency >= (iterations * 0.3).max(1.0) && fallen <= frequency * 0.3
    }
}

fn falls_through(code: &Code, placed: &Placed) -> bool {
    placed.jump.is_none()
        && matches!(code.blocks[placed.block].exit, Exit::Jump | Exit::Branch | Exit::Call(_))
}

fn ending(code: &Code, Site { block, next }: Site) -> Placed {
    let is_cold = code.blocks[block].is_cold;
    let (branch, onward) = match (code.blocks[block].exit, code.edges_of(block)) {
        (Exit::Call(_), [edge, _]) if is_void(code, edge.target) => (None, None),
        (Exit::Jump, [edge]) | (Exit::Call(_), [edge, _]) => (None, Some(edge.target)),
        (Exit::Branch, [taken, other]) => {
            // The branch goes along the edge that least wants to be the one that follows it.
            let wish = |edge: &BlockEdge| match code.blocks[edge.target] {
                _ if Some(edge.target) == next => f32::INFINITY,
                target if matches!(target.exit, Exit::Indirect(_)) && !target.is_cold => f32::MAX,
                _ => -edge.frequency,
            };
            let is_inverted = wish(taken) > wish(other);
            let sense = if is_inverted { Sense::Inverted } else { Sense::Direct };
            let (taken, other) = if is_inverted { (other, taken) } else { (taken, other) };
            (Some(Branch { sense, target: taken.target, is_far: false }), Some(other.target))
        }
        _ => (None, None),
    };
    let jump = onward.filter(|_| onward != next);
    Placed { block, is_copy: false, is_aligned: false, is_cold, branch, jump, is_jump_far: false }
}
