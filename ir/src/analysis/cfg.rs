//! The graph of handlers: an order, successors and predecessors, in flat arrays.

use super::{NONE, refill};
use crate::{Function, HandlerId};
use cranelift_entity::EntityRef;
use std::ops::Range;

#[derive(Clone, Default)]
pub struct Cfg {
    order: Vec<HandlerId>,
    ranks: Vec<u32>,
    successor_starts: Vec<u32>,
    successors: Vec<HandlerId>,
    predecessor_starts: Vec<u32>,
    predecessors: Vec<Predecessor>,
    has_cycle: bool,
    /// The depth-first tree, in preorder.
    pub(super) visits: Vec<Visit>,
    visit_indices: Vec<u32>,
    stack: Vec<Frame>,
}

/// An edge, seen from its target.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Predecessor {
    pub handler: HandlerId,
    /// An index into that handler's edges.
    pub edge: u32,
}

#[derive(Clone, Copy)]
pub(super) struct Visit {
    pub handler: HandlerId,
    pub parent: u32,
    /// The index after its last descendant.
    pub end: u32,
}

#[derive(Clone)]
struct Frame {
    visit: u32,
    edges_left: Range<usize>,
}

impl Cfg {
    pub fn compute(&mut self, function: &Function) {
        self.compute_graph(function.handlers.len(), |from| {
            function[from].edges.iter().map(|edge| edge.target)
        });
    }

    /// The same for any graph of so many nodes, whose entry is the first.
    pub fn compute_graph<I>(&mut self, count: usize, mut successors: impl FnMut(HandlerId) -> I)
    where
        I: Iterator<Item = HandlerId>,
    {
        self.successors.clear();
        refill(&mut self.successor_starts, 1, 0);
        for index in 0..count {
            successors(HandlerId::new(index)).for_each(|target| self.successors.push(target));
            self.successor_starts.push(self.successors.len() as u32);
        }
        self.search(count);
        self.invert(count);
    }

    fn search(&mut self, count: usize) {
        self.order.clear();
        self.visits.clear();
        refill(&mut self.visit_indices, count, NONE);
        self.has_cycle = false;
        if count > 0 {
            self.enter(HandlerId::ENTRY, 0);
        }
        while let Some(frame) = self.stack.last_mut() {
            let visit = frame.visit;
            // Searching from the last edge puts the first edge's target first in the order.
            if let Some(edge) = frame.edges_left.next_back() {
                let target = self.successors[edge];
                match self.visit_indices[target.index()] {
                    NONE => self.enter(target, visit),
                    seen => self.has_cycle |= self.visits[seen as usize].end == NONE,
                }
            } else {
                self.stack.pop();
                self.visits[visit as usize].end = self.visits.len() as u32;
                self.order.push(self.visits[visit as usize].handler);
            }
        }
        self.order.reverse();
        refill(&mut self.ranks, count, NONE);
        for (rank, handler) in self.order.iter().enumerate() {
            self.ranks[handler.index()] = rank as u32;
        }
    }

    #[inline(always)]
    fn enter(&mut self, handler: HandlerId, parent: u32) {
        let visit = self.visits.len() as u32;
        self.visit_indices[handler.index()] = visit;
        self.visits.push(Visit { handler, parent, end: NONE });
        self.stack.push(Frame { visit, edges_left: self.edges(handler) });
    }

    /// Sorts the edges by target, by counting.
    fn invert(&mut self, count: usize) {
        refill(&mut self.predecessor_starts, count + 1, 0);
        for &handler in &self.order {
            for edge in self.edges(handler) {
                self.predecessor_starts[self.successors[edge].index()] += 1;
            }
        }
        let mut total = 0;
        for start in &mut self.predecessor_starts {
            total += *start;
            *start = total;
        }
        refill(&mut self.predecessors, total as usize, Predecessor { handler: HandlerId::ENTRY, edge: 0 });
        for &handler in self.order.iter().rev() {
            for (edge, target) in self.successors[self.edges(handler)].iter().enumerate().rev() {
                let start = &mut self.predecessor_starts[target.index()];
                *start -= 1;
                self.predecessors[*start as usize] = Predecessor { handler, edge: edge as u32 };
            }
        }
    }

    /// The handlers that the entry reaches, in reverse postorder.
    #[inline]
    pub fn order(&self) -> &[HandlerId] {
        &self.order
    }

    /// A reachable handler's index in [`Cfg::order`].
    #[inline]
    pub fn rank(&self, handler: HandlerId) -> u32 {
        self.ranks[handler.index()]
    }

    /// False too for a handler added since.
    #[inline]
    pub fn is_reachable(&self, handler: HandlerId) -> bool {
        self.ranks.get(handler.index()).is_some_and(|&rank| rank != NONE)
    }

    /// One for each edge from a reachable handler, in the order of those handlers.
    #[inline]
    pub fn predecessors(&self, handler: HandlerId) -> &[Predecessor] {
        let starts = &self.predecessor_starts;
        &self.predecessors[starts[handler.index()] as usize..starts[handler.index() + 1] as usize]
    }

    /// One for each edge.
    #[inline]
    pub fn successors(&self, handler: HandlerId) -> &[HandlerId] {
        &self.successors[self.edges(handler)]
    }

    /// The numbers of a handler's edges, among the function's [`Cfg::edge_count`].
    #[inline]
    pub fn edges(&self, handler: HandlerId) -> Range<usize> {
        self.successor_starts[handler.index()] as usize..self.successor_starts[handler.index() + 1] as usize
    }

    pub fn edge_count(&self) -> usize {
        self.successors.len()
    }

    /// How many handlers there are, reachable or not.
    pub fn handler_count(&self) -> usize {
        self.ranks.len()
    }

    /// Whether an edge goes back to the header of a loop that holds its source.
    #[inline]
    pub fn is_back_edge(&self, from: HandlerId, to: HandlerId) -> bool {
        self.rank(to) <= self.rank(from)
    }

    pub fn has_cycle(&self) -> bool {
        self.has_cycle
    }

    #[inline]
    pub(super) fn visit_index(&self, handler: HandlerId) -> u32 {
        self.visit_indices[handler.index()]
    }
}
