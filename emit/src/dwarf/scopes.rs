//! The tree of blocks and inlined calls in one part of a function, with the code that each covers.

use super::chunk::Moment;
use super::{Listing, Subject};
use nilas_ir::debug::{FrameId, Fuel, ScopeId, ScopeKind};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use std::ops::Range;

/// The fuel for what takes memory, so that deep scopes cannot take much more of it than the code does.
const NODE_COST: usize = 64;
const RANGE_COST: usize = 4;

pub struct Node {
    pub scope: ScopeId,
    pub frame: Option<FrameId>,
    pub ranges: SmallVec<[Range<Moment>; 2]>,
    pub children: Vec<usize>,
    parent: usize,
    depth: usize,
}

/// The first node is the function itself.
pub fn find(subject: Subject, listing: &Listing, part: Range<usize>) -> Vec<Node> {
    let root = Node::new(subject.trail.scope, None, 0, 0);
    let mut tree = Tree { subject, nodes: vec![root], numbers: FxHashMap::default(), open: vec![0] };
    tree.nodes[0].ranges.push(Moment::before(part.start)..Moment::before(part.end));
    let mut fuel = Fuel::for_size(part.len() + subject.trail.frames.len());
    let mut current = (subject.trail.scope, None);
    for index in part.clone() {
        let Some(inst) = listing.insts[index].inst else { continue };
        let location = subject.tracker.sites.of(inst).location;
        if current != (location.scope, location.frame) {
            current = (location.scope, location.frame);
            let known = tree.nodes.len();
            let node = tree.node(current);
            let entered = tree.move_to(node, Moment::before(index));
            if fuel.burn(NODE_COST * (tree.nodes.len() - known) + RANGE_COST * entered).is_err() {
                tree.move_to(0, Moment::before(index + 1));
                break;
            }
        }
    }
    tree.move_to(0, Moment::before(part.end));
    tree.nodes
}

impl Node {
    fn new(scope: ScopeId, frame: Option<FrameId>, parent: usize, depth: usize) -> Node {
        Node { scope, frame, ranges: SmallVec::new(), children: Vec::new(), parent, depth }
    }
}

type Key = (ScopeId, Option<FrameId>);

struct Tree<'a> {
    subject: Subject<'a>,
    nodes: Vec<Node>,
    numbers: FxHashMap<Key, usize>,
    /// The nodes around the current instruction, from the root in.
    open: Vec<usize>,
}

impl Tree<'_> {
    fn outer(&self, (scope, frame): Key) -> Option<Key> {
        let scope = &self.subject.assembly.module.source.scopes[scope];
        if scope.kind == ScopeKind::Block {
            return Some((scope.parent?, frame));
        }
        let call = self.subject.trail.frames[frame?];
        Some((call.scope, call.frame))
    }

    fn node(&mut self, mut key: Key) -> usize {
        let mut new: SmallVec<[Key; 4]> = SmallVec::new();
        let mut node = loop {
            match (self.numbers.get(&key), self.outer(key)) {
                (Some(&known), _) => break known,
                (None, None) => break 0,
                (None, Some(outer)) => new.push(std::mem::replace(&mut key, outer)),
            }
        };
        for key in new.into_iter().rev() {
            let parent = std::mem::replace(&mut node, self.nodes.len());
            self.nodes.push(Node::new(key.0, key.1, parent, self.nodes[parent].depth + 1));
            self.nodes[parent].children.push(node);
            self.numbers.insert(key, node);
        }
        node
    }

    /// Ends and starts ranges, and tells how many it started.
    fn move_to(&mut self, mut node: usize, moment: Moment) -> usize {
        let mut entered: SmallVec<[usize; 4]> = SmallVec::new();
        while self.open.get(self.nodes[node].depth) != Some(&node) {
            entered.push(node);
            node = self.nodes[node].parent;
        }
        for left in self.open.drain(self.nodes[node].depth + 1..) {
            self.nodes[left].ranges.last_mut().expect("an open node has a range").end = moment;
        }
        entered.iter().for_each(|&node| self.nodes[node].ranges.push(moment..moment));
        self.open.extend(entered.iter().rev());
        entered.len()
    }
}
