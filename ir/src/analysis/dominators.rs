//! The dominator tree, by the algorithm of Lengauer and Tarjan with path compression.

use super::{Cfg, NONE, refill};
use crate::HandlerId;
use cranelift_entity::EntityRef;
use std::ops::Range;

#[derive(Clone, Default)]
pub struct Dominators {
    nodes: Vec<Node>,
    preorder: Vec<HandlerId>,
    /// By index in the depth-first tree.
    vertices: Vec<Vertex>,
    path: Vec<u32>,
}

#[derive(Clone, Copy)]
struct Node {
    parent: HandlerId,
    depth: u32,
    /// Its subtree's place in the preorder.
    start: u32,
    end: u32,
}

#[derive(Clone, Copy)]
struct Vertex {
    semi: u32,
    dominator: u32,
    ancestor: u32,
    /// The vertex of least `semi` on the compressed path to `ancestor`.
    best: u32,
    /// The first of the vertices whose semidominator this is.
    bucket: u32,
    next_in_bucket: u32,
    subtree_size: u32,
}

impl Dominators {
    pub fn compute(&mut self, cfg: &Cfg) {
        self.vertices.clear();
        self.vertices.extend(cfg.visits.iter().zip(0..).map(|(visit, index)| Vertex {
            semi: index,
            dominator: 0,
            ancestor: visit.parent,
            best: index,
            bucket: NONE,
            next_in_bucket: NONE,
            subtree_size: 1,
        }));
        self.find_semidominators(cfg);
        for index in 1..self.vertices.len() {
            let Vertex { semi, dominator, .. } = self.vertices[index];
            if dominator != semi {
                self.vertices[index].dominator = self.vertices[dominator as usize].dominator;
            }
        }
        self.number_tree(cfg);
    }

    fn find_semidominators(&mut self, cfg: &Cfg) {
        for index in (0..self.vertices.len()).rev() {
            let current = index as u32;
            let mut member = self.vertices[index].bucket;
            while member != NONE {
                let best = self.best_above(member, current);
                let dominator = if self.vertices[best as usize].semi < current { best } else { current };
                self.vertices[member as usize].dominator = dominator;
                member = self.vertices[member as usize].next_in_bucket;
            }
            let mut semi = current;
            for predecessor in cfg.predecessors(cfg.visits[index].handler) {
                let best = self.best_above(cfg.visit_index(predecessor.handler), current);
                semi = semi.min(self.vertices[best as usize].semi);
            }
            self.vertices[index].semi = semi;
            self.vertices[index].next_in_bucket =
                std::mem::replace(&mut self.vertices[semi as usize].bucket, current);
        }
    }

    /// The vertex of least `semi` among this one and its ancestors after `current`.
    #[inline(always)]
    fn best_above(&mut self, vertex: u32, current: u32) -> u32 {
        if self.vertices[vertex as usize].ancestor > current {
            self.compress(vertex, current);
        }
        self.vertices[vertex as usize].best
    }

    fn compress(&mut self, vertex: u32, current: u32) {
        let mut top = vertex;
        while self.vertices[top as usize].ancestor > current {
            self.path.push(top);
            top = self.vertices[top as usize].ancestor;
        }
        while let Some(below) = self.path.pop() {
            let Vertex { ancestor, best, .. } = self.vertices[top as usize];
            let own_best = self.vertices[below as usize].best;
            if self.vertices[best as usize].semi < self.vertices[own_best as usize].semi {
                self.vertices[below as usize].best = best;
            }
            self.vertices[below as usize].ancestor = ancestor;
            top = below;
        }
    }

    fn number_tree(&mut self, cfg: &Cfg) {
        for index in (1..self.vertices.len()).rev() {
            let Vertex { dominator, subtree_size, .. } = self.vertices[index];
            self.vertices[dominator as usize].subtree_size += subtree_size;
        }
        let unreached = Node { parent: HandlerId::ENTRY, depth: 0, start: NONE, end: NONE };
        refill(&mut self.nodes, cfg.handler_count(), unreached);
        refill(&mut self.preorder, cfg.order().len(), HandlerId::ENTRY);
        let Some((entry, rest)) = cfg.order().split_first() else { return };
        self.nodes[entry.index()] = Node { start: 0, end: 1, ..unreached };
        // A node's `end` grows as its children take their places.
        for &handler in rest {
            let vertex = self.vertices[cfg.visit_index(handler) as usize];
            let parent = cfg.visits[vertex.dominator as usize].handler;
            let Node { depth, end: start, .. } = self.nodes[parent.index()];
            self.nodes[parent.index()].end += vertex.subtree_size;
            self.nodes[handler.index()] = Node { parent, depth: depth + 1, start, end: start + 1 };
            self.preorder[start as usize] = handler;
        }
    }

    /// The immediate dominator. The entry has none.
    #[inline]
    pub fn parent(&self, handler: HandlerId) -> Option<HandlerId> {
        let node = &self.nodes[handler.index()];
        (node.depth > 0).then_some(node.parent)
    }

    /// The handlers that it immediately dominates, in reverse postorder.
    #[inline]
    pub fn children(&self, handler: HandlerId) -> impl Iterator<Item = HandlerId> {
        let Range { start, end } = self.span(handler);
        let at = move |place: u32| (place < end).then(|| self.preorder[place as usize]);
        std::iter::successors(at(start.saturating_add(1)), move |child| at(self.nodes[child.index()].end))
    }

    /// 0 for the entry.
    #[inline]
    pub fn depth(&self, handler: HandlerId) -> u32 {
        self.nodes[handler.index()].depth
    }

    /// A reachable handler dominates itself. False if either is unreachable.
    #[inline]
    pub fn dominates(&self, above: HandlerId, below: HandlerId) -> bool {
        self.span(above).contains(&self.nodes[below.index()].start)
    }

    #[inline]
    pub fn strictly_dominates(&self, above: HandlerId, below: HandlerId) -> bool {
        above != below && self.dominates(above, below)
    }

    /// The tree in preorder. Only back edges go backward in it, if the graph is reducible.
    #[inline]
    pub fn preorder(&self) -> &[HandlerId] {
        &self.preorder
    }

    /// Where the handlers that it dominates stand in [`Dominators::preorder`], itself first.
    #[inline]
    pub fn span(&self, handler: HandlerId) -> Range<u32> {
        let node = &self.nodes[handler.index()];
        node.start..node.end
    }

    /// The nearest handler that dominates both, in time proportional to its distance from `first`.
    pub fn common(&self, mut first: HandlerId, second: HandlerId) -> HandlerId {
        while first != HandlerId::ENTRY && !self.dominates(first, second) {
            first = self.nodes[first.index()].parent;
        }
        first
    }
}
