//! Orders blocks so that the likeliest edges fall through and loops are contiguous.
//!
//! Each block starts as a chain of its own. Edges are taken from the most valuable down, and each joins
//! two chains if it leads from the end of one to the start of another (Pettis and Hansen, 1990). That
//! is done for one loop at a time, inner ones first, and what is left of a loop is then strung into one
//! chain. The least valuable edge of a cycle is the one that cannot join, which rotates the loop.

use super::endings::is_worth_copying;
use super::thread::is_void;
use cranelift_entity::{EntityRef, SecondaryMap};
use nilas_isa::{BlockEdge, BlockId, Code, Exit, LoopId};
use std::cmp::Reverse;

/// How much more an edge is worth if a jump, and not just a taken branch, is what it would cost. So a
/// block that a branch may skip stays in line until it is skipped five times in seven.
const JUMP_WORTH: f32 = 2.5;
/// A chain that runs in a smaller share of a loop's iterations may lie outside the loop.
const RARE_IN_LOOP: f32 = 1.0 / 16.0;
/// An edge that crosses more loop boundaries than this counts as being in no loop.
const MOST_LOOPS_CROSSED: u32 = 8;

#[derive(Default)]
pub struct Chains {
    nodes: Vec<Node>,
    depths: SecondaryMap<LoopId, u32>,
    steps: Vec<Step>,
    /// The chains of the loop that is being strung, by their roots.
    members: Vec<BlockId>,
    stack: Vec<LoopId>,
}

/// A block's place in its chain. A chain is a tree of parents, and its root speaks for it.
#[derive(Clone, Copy)]
struct Node {
    parent: BlockId,
    next: Option<BlockId>,
    first: BlockId,
    last: BlockId,
    /// The earliest place in the input's order among the chain's blocks.
    rank: u32,
    /// The highest among them.
    frequency: f32,
}

/// A piece of work. They sort into the order in which they are done.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Step {
    /// The loop's depth and number, then for a join its worth, as the bits of a float.
    priority: Reverse<u128>,
    to: BlockId,
    /// `None` says that `to` is in the loop, and comes after the loop's joins.
    from: Option<BlockId>,
}

impl Step {
    fn scope(self) -> u64 {
        (self.priority.0 >> 32) as u64
    }
}

impl Chains {
    /// Puts the blocks in their printed order: the entry first, and the cold ones last.
    pub fn arrange(&mut self, code: &Code, blocks: &mut Vec<BlockId>) {
        self.start(code, blocks);
        self.find_depths(code);
        let mut steps = std::mem::take(&mut self.steps);
        self.find_steps(code, blocks, &mut steps);
        for scope in steps.chunk_by(|a, b| a.scope() == b.scope()) {
            self.members.clear();
            for step in scope {
                match step.from {
                    Some(from) => self.try_join(from, step.to),
                    None => self.members.push(step.to),
                }
            }
            if !self.members.is_empty() {
                self.string_loop(code, LoopId::from_u32(scope[0].scope() as u32));
            }
        }
        self.steps = steps;

        self.members.clear();
        self.members.extend(blocks.drain(..).filter(|&block| self.nodes[block.index()].parent == block));
        self.members.sort_unstable_by_key(|&root| (code.blocks[root].is_cold, self.nodes[root.index()].rank));
        for root in &self.members {
            let first = self.nodes[root.index()].first;
            blocks.extend(std::iter::successors(Some(first), |block| self.nodes[block.index()].next));
        }
    }

    fn start(&mut self, code: &Code, blocks: &[BlockId]) {
        self.nodes.clear();
        self.nodes.extend(code.blocks.iter().map(|(id, block)| {
            let rank = 2 * id.as_u32();
            Node { parent: id, next: None, first: id, last: id, rank, frequency: block.frequency }
        }));
        // A block that was added to an edge has a late number, but belongs beside its neighbours.
        for &block in blocks.iter().filter(|&&block| code.blocks[block].exit == Exit::Jump) {
            let target = code.edges_of(block)[0].target;
            if code.blocks[target].is_cold == code.blocks[block].is_cold && !heads_loop(code, target) {
                let rank = &mut self.nodes[block.index()].rank;
                *rank = (*rank).min(2 * target.as_u32() + 1);
            }
        }
    }

    fn find_depths(&mut self, code: &Code) {
        self.depths.clear();
        for id in code.loops.keys() {
            let outwards = std::iter::successors(Some(id), |&id| code.loops[id].parent);
            self.stack.extend(outwards.take_while(|&id| self.depths[id] == 0));
            while let Some(id) = self.stack.pop() {
                self.depths[id] = self.depth(code.loops[id].parent) + 1;
            }
        }
    }

    fn depth(&self, scope: Option<LoopId>) -> u32 {
        scope.map_or(0, |id| self.depths[id])
    }

    fn find_steps(&self, code: &Code, blocks: &[BlockId], steps: &mut Vec<Step>) {
        let priority = |scope: Option<LoopId>, worth: u32| {
            let number = scope.map_or(0, LoopId::as_u32);
            Reverse(u128::from(self.depth(scope)) << 64 | u128::from(number) << 32 | u128::from(worth))
        };
        steps.clear();
        for &block in blocks {
            let in_loop = code.blocks[block].in_loop;
            if let Some(id) = in_loop {
                // A loop is in its parent by way of its header.
                let parent = code.loops[id].parent.filter(|_| code.loops[id].header == block);
                let scopes = [in_loop, parent].into_iter().filter(Option::is_some);
                steps.extend(scopes.map(|scope| Step {
                    priority: priority(scope, 0),
                    to: block,
                    from: None,
                }));
            }
            for edge in code.edges_of(block).iter().filter(|edge| may_fall_through(code, block, edge)) {
                let scope = self.common_loop(code, in_loop, code.blocks[edge.target].in_loop);
                let worth = worth(code, block, edge).to_bits().max(1);
                steps.push(Step { priority: priority(scope, worth), to: edge.target, from: Some(block) });
            }
        }
        steps.sort_unstable();
    }

    fn common_loop(&self, code: &Code, mut a: Option<LoopId>, mut b: Option<LoopId>) -> Option<LoopId> {
        for _ in 0..MOST_LOOPS_CROSSED {
            if a == b {
                return a;
            }
            let deeper = if self.depth(a) > self.depth(b) { &mut a } else { &mut b };
            *deeper = code.loops[(*deeper)?].parent;
        }
        None
    }

    fn root(&mut self, mut block: BlockId) -> BlockId {
        loop {
            let parent = self.nodes[block.index()].parent;
            if parent == block {
                return block;
            }
            self.nodes[block.index()].parent = self.nodes[parent.index()].parent;
            block = parent;
        }
    }

    fn try_join(&mut self, from: BlockId, to: BlockId) {
        if self.nodes[from.index()].next.is_none() {
            let (front, back) = (self.root(from), self.root(to));
            if front != back && self.nodes[back.index()].first == to {
                self.append(front, back);
            }
        }
    }

    /// Both are roots, and `front` stays one.
    fn append(&mut self, front: BlockId, back: BlockId) {
        let Node { first, last, rank, frequency, .. } = self.nodes[back.index()];
        self.nodes[back.index()].parent = front;
        let root = &mut self.nodes[front.index()];
        root.rank = root.rank.min(rank);
        root.frequency = root.frequency.max(frequency);
        let end = std::mem::replace(&mut root.last, last);
        self.nodes[end.index()].next = Some(first);
    }

    /// Makes one chain of those that hold the loop's `members`: the header's first, and last the one
    /// that would gain most by falling out of the loop.
    fn string_loop(&mut self, code: &Code, id: LoopId) {
        let header = &code.blocks[code.loops[id].header];
        let main = self.root(code.loops[id].header);
        let mut members = std::mem::take(&mut self.members);
        members.iter_mut().for_each(|member| *member = self.root(*member));
        members.retain(|&root| root != main && code.blocks[root].is_cold == header.is_cold);
        members.sort_unstable_by_key(|&root| (self.nodes[root.index()].rank, root));
        members.dedup();

        let exit_frequency = |root: BlockId| self.exit_frequency(code, self.nodes[root.index()].last, id);
        let is_rare = |root: &BlockId| self.nodes[root.index()].frequency < header.frequency * RARE_IN_LOOP;
        let best = (0..members.len()).max_by_key(|&index| exit_frequency(members[index]).to_bits());
        match best.filter(|&index| exit_frequency(members[index]) > exit_frequency(main)) {
            Some(index) => members[index..].rotate_left(1),
            None if exit_frequency(main) > 0.0 && members.iter().all(is_rare) => members.clear(),
            None => {}
        }
        members.iter().for_each(|&member| self.append(main, member));
        self.members = members;
    }

    /// How often the block could fall out of the loop.
    fn exit_frequency(&self, code: &Code, block: BlockId, id: LoopId) -> f32 {
        if code.blocks[block].exit != Exit::Branch {
            return 0.0;
        }
        let leaves = |edge: &&BlockEdge| {
            may_fall_through(code, block, edge)
                && self.common_loop(code, Some(id), code.blocks[edge.target].in_loop) != Some(id)
        };
        code.edges_of(block).iter().filter(leaves).map(|edge| edge.frequency).fold(0.0, f32::max)
    }
}

fn heads_loop(code: &Code, block: BlockId) -> bool {
    code.blocks[block].in_loop.is_some_and(|id| code.loops[id].header == block)
}

fn may_fall_through(code: &Code, block: BlockId, edge: &BlockEdge) -> bool {
    matches!(code.blocks[block].exit, Exit::Jump | Exit::Branch | Exit::Call(_))
        && code.blocks[block].is_cold == code.blocks[edge.target].is_cold
        && !is_void(code, edge.target)
}

/// What is saved if the edge falls through.
fn worth(code: &Code, block: BlockId, edge: &BlockEdge) -> f32 {
    let has_no_rival =
        code.edges_of(block).iter().filter(|edge| may_fall_through(code, block, edge)).count() == 1;
    let factor = if !has_no_rival {
        1.0
    } else if code.blocks[block].exit == Exit::Jump && is_worth_copying(code, edge) {
        // A copy will save the jump, so only space is at stake.
        1.0 / 1024.0
    } else {
        JUMP_WORTH
    };
    // Frequencies that differ only by rounding should tie, so that the input's order decides.
    f32::from_bits((edge.frequency.max(0.0) * factor).to_bits().wrapping_add(1 << 7) & !0xff)
}
