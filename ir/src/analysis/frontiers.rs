//! Iterated dominance frontiers: where the definitions of a variable meet.
//!
//! The frontiers themselves can be quadratic in size, so they are not stored. The edges into joins are
//! listed by their sources' places in the dominator tree's preorder. A handler's frontier is then found
//! in one stretch of that list, and a tree of minima leads straight to the edges that count.

use super::{Cfg, Dominators, NONE, refill};
use crate::HandlerId;
use cranelift_entity::EntityRef;
use std::ops::Range;

#[derive(Clone, Default)]
pub struct Frontiers {
    targets: Vec<HandlerId>,
    /// For each place in the preorder, its first edge in `targets`.
    starts: Vec<u32>,
    /// An implicit binary tree, whose second half is its leaves: one for each edge.
    tree: Vec<Summary>,
    leaves: Vec<Summary>,
    /// For each join, the place of the latest source listed.
    latest_sources: Vec<u32>,
    /// What a query changed in the tree, to be put back.
    saved: Vec<(usize, Summary)>,
    is_found: Vec<bool>,
    found: Vec<HandlerId>,
}

#[derive(Clone, Copy)]
struct Summary {
    /// An edge counts for those of its source's dominators that stand after this place: they do not
    /// strictly dominate its target, nor has an earlier edge given them that target. The least of these.
    after: u32,
    /// The place of the target's immediate dominator. The greatest of these.
    scope: u32,
}

impl Summary {
    const EMPTY: Summary = Summary { after: NONE, scope: 0 };

    fn merge(self, other: Summary) -> Summary {
        Summary { after: self.after.min(other.after), scope: self.scope.max(other.scope) }
    }
}

struct Query {
    edges: Range<usize>,
    place: u32,
    scope: u32,
}

impl Frontiers {
    pub fn compute(&mut self, cfg: &Cfg, dominators: &Dominators) {
        self.targets.clear();
        self.starts.clear();
        self.leaves.clear();
        refill(&mut self.latest_sources, cfg.handler_count(), 0);
        refill(&mut self.is_found, cfg.handler_count(), false);
        for (&source, place) in dominators.preorder().iter().zip(0..) {
            self.starts.push(self.targets.len() as u32);
            for &target in cfg.successors(source) {
                let Some(parent) = dominators.parent(target).filter(|&parent| parent != source) else {
                    continue;
                };
                let scope = dominators.span(parent).start;
                let earlier = std::mem::replace(&mut self.latest_sources[target.index()], place);
                self.targets.push(target);
                self.leaves.push(Summary { after: scope.max(earlier), scope });
            }
        }
        self.starts.push(self.targets.len() as u32);
        let width = self.leaves.len().next_power_of_two();
        refill(&mut self.tree, 2 * width, Summary::EMPTY);
        self.tree[width..][..self.leaves.len()].copy_from_slice(&self.leaves);
        for node in (1..width).rev() {
            self.tree[node] = self.tree[2 * node].merge(self.tree[2 * node + 1]);
        }
    }

    /// The iterated frontier of some reachable handlers, among those that `scope` strictly dominates.
    /// `scope` dominates all that are given.
    pub fn iterated(
        &mut self,
        dominators: &Dominators,
        scope: HandlerId,
        handlers: impl IntoIterator<Item = HandlerId>,
    ) -> &[HandlerId] {
        self.found.clear();
        let mut given = handlers.into_iter();
        let mut followed = 0..;
        while let Some(handler) = given.next().or_else(|| self.found.get(followed.next()?).copied()) {
            let span = dominators.span(handler);
            let edges = self.starts[span.start as usize] as usize..self.starts[span.end as usize] as usize;
            if handler != scope && !edges.is_empty() {
                // Starts from the lowest node that covers the stretch.
                let height = usize::BITS - (edges.start ^ (edges.end - 1)).leading_zeros();
                let node = (self.tree.len() / 2 + edges.start) >> height;
                self.take(
                    node,
                    height,
                    &Query { edges, place: span.start, scope: dominators.span(scope).start },
                );
            }
        }
        while let Some((node, summary)) = self.saved.pop() {
            self.tree[node] = summary;
        }
        for handler in &self.found {
            self.is_found[handler.index()] = false;
        }
        &self.found
    }

    /// Finds the edges under a node that count, and takes them out, so that none is found twice.
    fn take(&mut self, node: usize, height: u32, query: &Query) {
        let summary = self.tree[node];
        let first = (node << height) - self.tree.len() / 2;
        let is_apart = first >= query.edges.end || first + (1 << height) <= query.edges.start;
        if is_apart || summary.after >= query.place || summary.scope < query.scope {
            return;
        }
        self.saved.push((node, summary));
        if height > 0 {
            self.take(2 * node, height - 1, query);
            self.take(2 * node + 1, height - 1, query);
            self.tree[node] = self.tree[2 * node].merge(self.tree[2 * node + 1]);
        } else {
            self.tree[node] = Summary::EMPTY;
            let target = self.targets[first];
            if !std::mem::replace(&mut self.is_found[target.index()], true) {
                self.found.push(target);
            }
        }
    }
}
