//! Decides which handlers and edges are cold.
//!
//! A handler is hot if the entry reaches it without crossing a cold edge. An edge is cold if
//! - it or its target is marked `cold`;
//! - it leads only to a cold or non-returning call, a trap, `unreachable` or a mark, with no loop on
//!   the way, while a sibling does not; or
//! - a sibling outweighs it a thousandfold, unless that would leave a loop no hot way out.

use super::{Cfg, LoopId, Loops, NONE, refill};
use crate::{Edge, Function, HandlerId, Module, Op, Value};
use cranelift_entity::EntityRef;

const COLD_WEIGHT_RATIO: u64 = 1000;

#[derive(Clone, Default)]
pub struct Coldness {
    is_hot: Vec<bool>,
    /// By the numbers that [`Cfg::edges`] gives.
    verdicts: Vec<Verdict>,
    /// Every path from the handler soon does something rare.
    is_doomed: Vec<bool>,
    reaches: Vec<Reach>,
    /// For each loop, the nearest around it, or itself, that has no hot way out.
    nearest_closed: Vec<Option<LoopId>>,
    pending: Vec<HandlerId>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Verdict {
    Hot,
    Outweighed,
    Cold,
}

/// The extreme numbers among the innermost loops of some handlers; `NONE` stands for no loop.
#[derive(Clone, Copy)]
struct Reach {
    first: u32,
    last: u32,
}

impl Reach {
    fn only(innermost: Option<LoopId>) -> Reach {
        let number = innermost.map_or(NONE, LoopId::as_u32);
        Reach { first: number, last: number }
    }

    fn is_within(self, id: LoopId, loops: &Loops) -> bool {
        self.last != NONE
            && [self.first, self.last].iter().all(|&end| loops.encloses(id, LoopId::from_u32(end)))
    }
}

impl Coldness {
    pub fn compute(&mut self, module: &Module, function: &Function, cfg: &Cfg, loops: &Loops) {
        refill(&mut self.verdicts, cfg.edge_count(), Verdict::Hot);
        refill(&mut self.is_doomed, cfg.handler_count(), false);
        for &handler in cfg.order().iter().rev() {
            let has_way_on = self.judge_edges(function, cfg, handler);
            let is_dead_end = !has_way_on && !function[handler].edges.is_empty();
            self.is_doomed[handler.index()] = is_dead_end
                || handler != HandlerId::ENTRY && rare_instruction(module, function, handler).is_some();
        }
        if cfg.has_cycle() && self.verdicts.contains(&Verdict::Outweighed) {
            self.find_reaches(cfg, loops);
            self.reopen_loops(cfg, loops);
        }
        self.spread_heat(cfg);
    }

    /// Returns whether some edge is neither marked nor doomed. In postorder, the target of a back edge
    /// is not yet doomed, which is what stops the inference at loops.
    fn judge_edges(&mut self, function: &Function, cfg: &Cfg, handler: HandlerId) -> bool {
        let edges = &function[handler].edges;
        let is_marked = |edge: &Edge| edge.is_cold || function[edge.target].is_cold;
        let is_rare = |edge: &Edge| is_marked(edge) || self.is_doomed[edge.target.index()];
        let heaviest = edges.iter().filter(|edge| !is_rare(edge)).map(|edge| edge.weight).max();
        for (edge, verdict) in edges.iter().zip(&mut self.verdicts[cfg.edges(handler)]) {
            let threshold = u64::from(edge.weight) * COLD_WEIGHT_RATIO;
            if is_marked(edge) || heaviest.is_some() && is_rare(edge) {
                *verdict = Verdict::Cold;
            } else if edge.weight > 0 && threshold <= heaviest.unwrap_or(0).into() {
                *verdict = Verdict::Outweighed;
            }
        }
        heaviest.is_some()
    }

    /// Finds the loops that each handler gets to by hot edges, going no further than a back edge.
    fn find_reaches(&mut self, cfg: &Cfg, loops: &Loops) {
        self.reaches.clear();
        self.reaches.extend(
            (0..cfg.handler_count()).map(|index| Reach::only(loops.innermost(HandlerId::new(index)))),
        );
        for &handler in cfg.order().iter().rev() {
            for (target, &verdict) in cfg.successors(handler).iter().zip(&self.verdicts[cfg.edges(handler)]) {
                if verdict == Verdict::Hot {
                    let (own, next) = (self.reaches[handler.index()], self.reaches[target.index()]);
                    self.reaches[handler.index()] =
                        Reach { first: own.first.min(next.first), last: own.last.max(next.last) };
                }
            }
        }
    }

    /// Makes hot the outweighed edges that lead out of a loop with no other hot way out.
    fn reopen_loops(&mut self, cfg: &Cfg, loops: &Loops) {
        self.nearest_closed.clear();
        for id in loops.all() {
            let is_closed = self.reaches[loops.header(id).index()].is_within(id, loops);
            let around = loops.parent(id).and_then(|parent| self.nearest_closed[parent.index()]);
            self.nearest_closed.push(if is_closed { Some(id) } else { around });
        }
        for &handler in cfg.order() {
            let Some(closed) = loops.innermost(handler).and_then(|id| self.nearest_closed[id.index()]) else {
                continue;
            };
            for (target, verdict) in
                cfg.successors(handler).iter().zip(&mut self.verdicts[cfg.edges(handler)])
            {
                if *verdict == Verdict::Outweighed && !self.reaches[target.index()].is_within(closed, loops) {
                    *verdict = Verdict::Hot;
                }
            }
        }
    }

    /// Calls everything hot.
    pub fn ignore(&mut self, cfg: &Cfg) {
        refill(&mut self.verdicts, cfg.edge_count(), Verdict::Hot);
        self.spread_heat(cfg);
    }

    fn spread_heat(&mut self, cfg: &Cfg) {
        refill(&mut self.is_hot, cfg.handler_count(), false);
        self.pending.extend(cfg.order().first());
        while let Some(handler) = self.pending.pop() {
            if !std::mem::replace(&mut self.is_hot[handler.index()], true) {
                let edges = cfg.successors(handler).iter().zip(&self.verdicts[cfg.edges(handler)]);
                self.pending.extend(edges.filter(|edge| *edge.1 == Verdict::Hot).map(|edge| edge.0));
            }
        }
    }

    /// Never true of the entry.
    #[inline]
    pub fn is_cold(&self, handler: HandlerId) -> bool {
        !self.is_hot[handler.index()]
    }

    /// Whether an edge is rarely taken when its handler runs, be that handler hot or cold.
    #[inline]
    pub fn is_cold_edge(&self, cfg: &Cfg, handler: HandlerId, edge: usize) -> bool {
        self.verdicts[cfg.edges(handler).start + edge] != Verdict::Hot
    }

    /// Whether it is cold only by its weight.
    pub fn is_outweighed_edge(&self, cfg: &Cfg, handler: HandlerId, edge: usize) -> bool {
        self.verdicts[cfg.edges(handler).start + edge] == Verdict::Outweighed
    }
}

/// The first instruction of a handler that makes it cold.
pub fn rare_instruction(module: &Module, function: &Function, handler: HandlerId) -> Option<Value> {
    function.body(handler).iter().copied().find(|&value| match function[value].op {
        Op::Trap | Op::Unreachable | Op::ThrowJump => true,
        Op::Call | Op::TailCall => {
            let effects = module.call_effects(function, value);
            effects.is_cold || effects.never_returns
        }
        _ => false,
    })
}
