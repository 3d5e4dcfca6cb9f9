//! The shape of a function as the allocator reads it: predecessors, loop members and points.
//!
//! Each instruction has two points, one during it and one after it, and each block has two more before
//! its first instruction. A value that one instruction defines and another last uses covers the points
//! between them, and is live during neither.

use cranelift_entity::{EntityRef, SecondaryMap};
use nilas_isa::{BlockId, Code, LoopId, Span};

pub type Point = u32;

#[derive(Clone, Copy)]
pub struct Incoming {
    pub from: BlockId,
    /// An index into `Code::edges`.
    pub edge: u32,
}

#[derive(Clone, Default)]
pub struct LoopShape {
    /// How often it is entered from outside.
    pub entry_frequency: f32,
    first_block: Option<BlockId>,
    first_child: Option<LoopId>,
    next_sibling: Option<LoopId>,
}

#[derive(Default)]
pub struct Graph {
    incoming: Vec<Incoming>,
    incoming_spans: Vec<Span>,
    /// By block, and one more for the end of the function.
    first_points: Vec<Point>,
    pub loops: SecondaryMap<LoopId, LoopShape>,
    next_in_loop: SecondaryMap<BlockId, Option<BlockId>>,
}

impl Graph {
    pub fn compute(&mut self, code: &Code) {
        self.find_incoming(code);
        self.first_points.clear();
        let mut point = 1;
        for block in code.blocks.values() {
            self.first_points.push(point);
            point += 2 * (block.insts.len() as Point + 1);
        }
        self.first_points.push(point);
        self.link_loops(code);
    }

    pub fn find_incoming(&mut self, code: &Code) {
        crate::refill(&mut self.incoming_spans, code.blocks.len(), Span::default());
        for edge in &code.edges {
            self.incoming_spans[edge.target.index()].end += 1;
        }
        let mut total = 0;
        for span in &mut self.incoming_spans {
            let count = span.end;
            *span = Span { start: total, end: total };
            total += count;
        }
        crate::refill(&mut self.incoming, total as usize, Incoming { from: BlockId::ENTRY, edge: 0 });
        for (from, block) in &code.blocks {
            for edge in block.edges.start..block.edges.end {
                let span = &mut self.incoming_spans[code.edges[edge as usize].target.index()];
                self.incoming[span.end as usize] = Incoming { from, edge };
                span.end += 1;
            }
        }
    }

    fn link_loops(&mut self, code: &Code) {
        self.loops.clear();
        if code.loops.is_empty() {
            return;
        }
        for (id, block) in &code.blocks {
            if let Some(owner) = block.in_loop {
                self.next_in_loop[id] = self.loops[owner].first_block.replace(id);
            }
        }
        for (id, info) in &code.loops {
            let entries = self.incoming(info.header).iter().filter(|edge| edge.from < info.header);
            self.loops[id].entry_frequency =
                entries.map(|entry| code.edges[entry.edge as usize].frequency).sum();
            if let Some(parent) = info.parent {
                self.loops[id].next_sibling = self.loops[parent].first_child.replace(id);
            }
        }
    }

    /// In the order of the blocks that they come from.
    #[inline]
    pub fn incoming(&self, block: BlockId) -> &[Incoming] {
        &self.incoming[self.incoming_spans[block.index()].range()]
    }

    /// The point before the first instruction. The point during instruction `n` is `2 * n + 1` later.
    #[inline]
    pub fn first_point(&self, block: BlockId) -> Point {
        self.first_points[block.index()]
    }

    /// The point after the last instruction.
    #[inline]
    pub fn last_point(&self, block: BlockId) -> Point {
        self.first_points[block.index() + 1] - 2
    }

    pub fn point_count(&self) -> usize {
        self.first_points.last().map_or(0, |&end| end as usize)
    }

    /// Visits the blocks of a loop, those of its inner loops too, until `visit` says to stop.
    pub fn visit_loop(&self, outer: LoopId, mut visit: impl FnMut(BlockId) -> bool) {
        let mut pending: smallvec::SmallVec<[LoopId; 8]> = smallvec::smallvec![outer];
        while let Some(id) = pending.pop() {
            let shape = &self.loops[id];
            if !std::iter::successors(shape.first_block, |&block| self.next_in_loop[block]).all(&mut visit) {
                return;
            }
            pending.extend(std::iter::successors(shape.first_child, |&child| self.loops[child].next_sibling));
        }
    }
}

/// The loop that a block heads, if any.
#[inline]
pub fn headed_loop(code: &Code, block: BlockId) -> Option<LoopId> {
    code.blocks[block].in_loop.filter(|&id| code.loops[id].header == block)
}
