//! Orders a function's handlers for lowering.
//!
//! Hot handlers come first and cold ones last, each in reverse postorder, with the hot handlers of a
//! loop together. Every hot handler has a hot path from the entry, so every definition still precedes
//! its uses, and every handler but the entry follows one of its predecessors. No edge is split.

use crate::analysis::{Cfg, Coldness, Frequencies, Loops};
use crate::{Function, HandlerId, Module};

/// A read-only order over a function. `compute` refills it without allocating anew.
#[derive(Clone, Default)]
pub struct Linear {
    /// Orders every function as if nothing in it were cold.
    pub ignores_cold: bool,
    pub cfg: Cfg,
    pub loops: Loops,
    coldness: Coldness,
    frequencies: Frequencies,
    order: Vec<HandlerId>,
    first_cold: usize,
    hot_cfg: Cfg,
    hot_loops: Loops,
}

impl Linear {
    pub fn compute(&mut self, module: &Module, function: &Function) {
        let Linear { cfg, loops, coldness, order, .. } = self;
        cfg.compute(function);
        loops.compute(cfg);
        if self.ignores_cold {
            coldness.ignore(cfg)
        } else {
            coldness.compute(module, function, cfg, loops)
        }
        self.frequencies.compute(function, cfg, loops, coldness);

        let is_hot = |handler: &HandlerId| !coldness.is_cold(*handler);
        order.clear();
        if loops.all().all(|id| loops.is_reducible(id)) {
            order.extend(loops.order().iter().copied().filter(is_hot));
        } else {
            // The search may have entered a loop from cold code, and so taken the wrong entry for its header.
            self.hot_cfg.compute_graph(cfg.handler_count(), |from| {
                cfg.successors(from).iter().copied().filter(is_hot)
            });
            self.hot_loops.compute(&self.hot_cfg);
            order.extend_from_slice(self.hot_loops.order());
        }
        self.first_cold = order.len();
        order.extend(loops.order().iter().filter(|handler| !is_hot(handler)));
    }

    /// Every handler that the entry reaches.
    #[inline]
    pub fn order(&self) -> &[HandlerId] {
        &self.order
    }

    /// The index in the order at which the cold handlers start; its length if there are none.
    #[inline]
    pub fn first_cold(&self) -> usize {
        self.first_cold
    }

    #[inline]
    pub fn is_cold(&self, handler: HandlerId) -> bool {
        self.coldness.is_cold(handler)
    }

    /// Whether an edge is rarely taken when its handler runs. Its target may yet be hot.
    #[inline]
    pub fn is_cold_edge(&self, handler: HandlerId, edge: usize) -> bool {
        self.coldness.is_cold_edge(&self.cfg, handler, edge)
    }

    /// Whether an edge is cold only by its weight.
    pub fn is_outweighed_edge(&self, handler: HandlerId, edge: usize) -> bool {
        self.coldness.is_outweighed_edge(&self.cfg, handler, edge)
    }

    /// How often a handler runs for each call, by estimate: finite, and above zero.
    #[inline]
    pub fn frequency(&self, handler: HandlerId) -> f32 {
        self.frequencies.handler(handler)
    }

    #[inline]
    pub fn edge_frequency(&self, handler: HandlerId, edge: usize) -> f32 {
        self.frequencies.edge(&self.cfg, handler, edge)
    }
}
