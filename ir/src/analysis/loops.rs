//! The forest of loops.
//!
//! A loop's header is the target of a back edge. Its body is those of the header's descendants in the
//! depth-first tree that reach the header without leaving them. So every cycle lies in a loop, and a
//! loop with several entries has one of them for its header. This is Havlak's forest, found with
//! Ramalingam's remedy for the quadratic case: an edge joins the search only at its ends' common ancestor.

use super::{Cfg, NONE, refill};
use crate::HandlerId;
use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{EntityRef, PrimaryMap};

crate::ids! {
    /// Loops are numbered in preorder: each is followed by those nested in it.
    LoopId "loop";
}

#[derive(Clone, Default)]
pub struct Loops {
    loops: PrimaryMap<LoopId, Loop>,
    innermost: Vec<PackedOption<LoopId>>,
    order: Vec<HandlerId>,
    /// By index in the depth-first tree.
    vertices: Vec<Vertex>,
    links: Vec<Link>,
    pending: Vec<u32>,
}

#[derive(Clone, Copy, Default)]
struct Loop {
    parent: PackedOption<LoopId>,
    depth: u32,
    is_reducible: bool,
    /// The number after that of the last loop in it.
    end_id: u32,
    /// Its place in the order.
    start: u32,
    end: u32,
}

#[derive(Clone, Copy)]
struct Vertex {
    /// A link in a union-find forest.
    up: u32,
    /// The header of the innermost loop that it is in and does not head.
    header: u32,
    /// The first link whose ends have this for their nearest common ancestor.
    deferred: u32,
    /// The first link that enters it or the loop that it heads.
    entering: u32,
    /// What it stands for once its loop is collapsed.
    handler_count: u32,
    loop_count: u32,
    /// The extremes among the predecessors of its loop's other handlers.
    first_source: u32,
    last_source: u32,
}

/// An edge other than a back edge, in a linked list.
#[derive(Clone, Copy)]
struct Link {
    from: u32,
    to: u32,
    next: u32,
}

impl Loops {
    pub fn compute(&mut self, cfg: &Cfg) {
        self.loops.clear();
        refill(&mut self.innermost, cfg.handler_count(), None.into());
        self.order.clear();
        self.order.extend_from_slice(cfg.order());
        if cfg.has_cycle() {
            self.defer_edges(cfg);
            for index in (0..cfg.visits.len()).rev() {
                self.release_edges(index);
                self.collapse(cfg, index as u32);
            }
            self.number_loops(cfg);
        }
    }

    fn defer_edges(&mut self, cfg: &Cfg) {
        self.links.clear();
        self.vertices.clear();
        self.vertices.extend(cfg.visits.iter().zip(0..).map(|(visit, index)| Vertex {
            up: visit.parent,
            header: NONE,
            deferred: NONE,
            entering: NONE,
            handler_count: 1,
            loop_count: 0,
            first_source: index,
            last_source: index,
        }));
        for (visit, from) in cfg.visits.iter().zip(0..) {
            for &target in cfg.successors(visit.handler) {
                if cfg.is_back_edge(visit.handler, target) {
                    continue;
                }
                let to = cfg.visit_index(target);
                let is_ancestor = |vertex: u32, _| cfg.visits[vertex as usize].end > from;
                let common = if to > from { from } else { self.climb(to, is_ancestor) };
                let next =
                    std::mem::replace(&mut self.vertices[common as usize].deferred, self.links.len() as u32);
                self.links.push(Link { from, to, next });
            }
        }
        for (vertex, index) in self.vertices.iter_mut().zip(0..) {
            vertex.up = index;
        }
    }

    /// Follows `up` until `is_top(vertex, up)`, and shortens the way for next time.
    #[inline]
    fn climb(&mut self, mut vertex: u32, is_top: impl Fn(u32, u32) -> bool) -> u32 {
        let mut top = vertex;
        while !is_top(top, self.vertices[top as usize].up) {
            top = self.vertices[top as usize].up;
        }
        while vertex != top {
            vertex = std::mem::replace(&mut self.vertices[vertex as usize].up, top);
        }
        top
    }

    /// The header of the outermost loop found so far that holds the vertex, or else the vertex.
    fn representative(&mut self, vertex: u32) -> u32 {
        self.climb(vertex, |vertex, up| vertex == up)
    }

    fn release_edges(&mut self, ancestor: usize) {
        let mut link = self.vertices[ancestor].deferred;
        while link != NONE {
            let Link { to, next, .. } = self.links[link as usize];
            let to = self.representative(to);
            self.links[link as usize].next =
                std::mem::replace(&mut self.vertices[to as usize].entering, link);
            link = next;
        }
    }

    /// Merges into a vertex the loop that it heads, if any, by walking backward from its back edges.
    fn collapse(&mut self, cfg: &Cfg, header: u32) {
        let handler = cfg.visits[header as usize].handler;
        let latches = cfg.predecessors(handler).iter().filter(|from| cfg.is_back_edge(from.handler, handler));
        self.pending.extend(latches.map(|from| cfg.visit_index(from.handler)));
        let mut whole = self.vertices[header as usize];
        whole.loop_count = u32::from(!self.pending.is_empty());
        while let Some(member) = self.pending.pop() {
            let member = self.representative(member) as usize;
            if member == header as usize {
                continue;
            }
            let part = self.vertices[member];
            self.vertices[member] = Vertex { up: header, header, ..part };
            whole.handler_count += part.handler_count;
            whole.loop_count += part.loop_count;
            let sources =
                cfg.predecessors(cfg.visits[member].handler).iter().map(|from| cfg.visit_index(from.handler));
            for source in sources.chain([part.first_source, part.last_source]) {
                whole.first_source = whole.first_source.min(source);
                whole.last_source = whole.last_source.max(source);
            }
            let mut link = part.entering;
            while link != NONE {
                self.pending.push(self.links[link as usize].from);
                link = self.links[link as usize].next;
            }
        }
        self.vertices[header as usize] = whole;
    }

    /// Gives each loop its number and its place. `end_id` and `end` grow as its members take theirs.
    fn number_loops(&mut self, cfg: &Cfg) {
        let mut outside = Loop::default();
        for _ in self.vertices.iter().filter(|vertex| vertex.loop_count > 0) {
            self.loops.push(outside);
        }
        for &handler in cfg.order() {
            let index = cfg.visit_index(handler);
            let vertex = self.vertices[index as usize];
            let header = cfg.visits.get(vertex.header as usize);
            let parent = header.and_then(|header| self.innermost(header.handler));
            let around = parent.map_or(&mut outside, |parent| &mut self.loops[parent]);
            let Loop { depth, end_id: id, end: start, .. } = *around;
            around.end_id += vertex.loop_count;
            around.end += vertex.handler_count;
            self.order[start as usize] = handler;
            self.innermost[handler.index()] = parent.into();
            if vertex.loop_count > 0 {
                let is_reducible =
                    vertex.first_source >= index && vertex.last_source < cfg.visits[index as usize].end;
                self.innermost[handler.index()] = LoopId(id).into();
                self.loops[LoopId(id)] = Loop {
                    parent: parent.into(),
                    depth: depth + 1,
                    is_reducible,
                    end_id: id + 1,
                    start,
                    end: start + 1,
                };
            }
        }
    }

    /// Every loop, each before those nested in it.
    pub fn all(&self) -> impl DoubleEndedIterator<Item = LoopId> + ExactSizeIterator + use<> {
        self.loops.keys()
    }

    /// A reverse postorder in which each loop's handlers stand together.
    #[inline]
    pub fn order(&self) -> &[HandlerId] {
        &self.order
    }

    /// The header, then the rest in [`Loops::order`], with those of nested loops.
    #[inline]
    pub fn handlers(&self, id: LoopId) -> &[HandlerId] {
        &self.order[self.loops[id].start as usize..self.loops[id].end as usize]
    }

    #[inline]
    pub fn header(&self, id: LoopId) -> HandlerId {
        self.order[self.loops[id].start as usize]
    }

    #[inline]
    pub fn parent(&self, id: LoopId) -> Option<LoopId> {
        self.loops[id].parent.expand()
    }

    /// 1 for an outermost loop.
    #[inline]
    pub fn depth(&self, id: LoopId) -> u32 {
        self.loops[id].depth
    }

    /// Whether the header is its only entry, and so dominates it.
    #[inline]
    pub fn is_reducible(&self, id: LoopId) -> bool {
        self.loops[id].is_reducible
    }

    #[inline]
    pub fn innermost(&self, handler: HandlerId) -> Option<LoopId> {
        self.innermost.get(handler.index()).and_then(|id| id.expand())
    }

    /// How many loops hold the handler.
    #[inline]
    pub fn nesting(&self, handler: HandlerId) -> u32 {
        self.innermost(handler).map_or(0, |id| self.depth(id))
    }

    /// The loop whose header this is.
    #[inline]
    pub fn headed_by(&self, handler: HandlerId) -> Option<LoopId> {
        self.innermost(handler).filter(|&id| self.header(id) == handler)
    }

    #[inline]
    pub fn contains(&self, id: LoopId, handler: HandlerId) -> bool {
        self.innermost(handler).is_some_and(|inner| self.encloses(id, inner))
    }

    /// Whether `inner` is `outer` or is nested in it.
    #[inline]
    pub fn encloses(&self, outer: LoopId, inner: LoopId) -> bool {
        (outer.0..self.loops[outer].end_id).contains(&inner.0)
    }

    /// Whether an edge leaves a loop.
    #[inline]
    pub fn is_exit(&self, from: HandlerId, to: HandlerId) -> bool {
        self.innermost(from).is_some_and(|id| !self.contains(id, to))
    }
}
