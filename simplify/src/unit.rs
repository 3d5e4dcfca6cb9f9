//! What a pass works on: one function, what is known of the rest, and analyses that are kept until the
//! graph changes.

use crate::alias::Aliases;
use crate::edit;
use crate::summary::Summaries;
use nilas_ir::analysis::{Cfg, Coldness, Dominators, Frequencies, Loops};
use nilas_ir::{Function, Module, Op, Symbol, Value, VariableResolver};

pub struct Unit<'a> {
    pub f: &'a mut Function,
    pub symbol: Symbol,
    pub module: &'a Module,
    pub summaries: &'a Summaries,
    pub graph: &'a mut Graph,
    pub aliases: &'a mut Aliases,
    /// No earlier optimiser chose the shape of this code, so every pass has a turn.
    pub is_raw: bool,
}

/// Each analysis is valid after the matching `need_` call, until [`Graph::forget`].
#[derive(Default)]
pub struct Graph {
    pub cfg: Cfg,
    pub dominators: Dominators,
    pub loops: Loops,
    pub coldness: Coldness,
    pub frequencies: Frequencies,
    resolver: VariableResolver,
    valid: Valid,
    has_stale_edges: bool,
}

#[derive(Default)]
struct Valid {
    cfg: bool,
    dominators: bool,
    loops: bool,
    coldness: bool,
}

impl Graph {
    /// A pass calls this when it has changed handlers or edges.
    pub fn forget(&mut self) {
        self.valid = Valid::default();
    }
}

/// Whether it was stale.
fn refresh(is_valid: &mut bool) -> bool {
    !std::mem::replace(is_valid, true)
}

impl Unit<'_> {
    pub fn reborrow(&mut self) -> Unit<'_> {
        Unit { f: self.f, graph: self.graph, aliases: self.aliases, ..*self }
    }

    /// Also empties the handlers that nothing reaches.
    pub fn need_cfg(&mut self) {
        if refresh(&mut self.graph.valid.cfg) {
            let cfg = &mut self.graph.cfg;
            cfg.compute(self.f);
            let mut had_edges = false;
            for handler in self.f.handlers.keys().filter(|&handler| !cfg.is_reachable(handler)) {
                had_edges |= !self.f[handler].edges.is_empty();
                edit::discard(self.f, handler);
            }
            self.graph.has_stale_edges = had_edges;
        }
    }

    pub fn need_dominators(&mut self) {
        self.need_cfg();
        if refresh(&mut self.graph.valid.dominators) {
            self.graph.dominators.compute(&self.graph.cfg);
        }
    }

    pub fn need_loops(&mut self) {
        self.need_cfg();
        if refresh(&mut self.graph.valid.loops) {
            self.graph.loops.compute(&self.graph.cfg);
        }
    }

    pub fn need_coldness(&mut self) {
        self.need_loops();
        if refresh(&mut self.graph.valid.coldness) {
            let Graph { cfg, loops, coldness, .. } = self.graph;
            coldness.compute(self.module, self.f, cfg, loops);
        }
    }

    pub fn need_frequencies(&mut self) {
        self.need_coldness();
        let Graph { cfg, loops, coldness, frequencies, .. } = self.graph;
        frequencies.compute(self.f, cfg, loops, coldness);
    }

    /// Turns `get` and `set` into SSA, and resolves aliases.
    pub fn resolve_variables(&mut self) {
        self.need_cfg();
        if self.graph.has_stale_edges {
            // The resolver reads the edges of unreachable handlers too.
            self.graph.cfg.compute(self.f);
            self.graph.has_stale_edges = false;
        }
        self.need_dominators();
        let Graph { cfg, dominators, resolver, .. } = self.graph;
        resolver.resolve_with(self.f, cfg, dominators);
    }
}

/// The function that a call names.
#[inline]
pub fn direct_callee(f: &Function, call: Value) -> Option<Symbol> {
    let callee = &f[f.operands(call)[0]];
    (callee.op == Op::Symbol).then(|| callee.get())
}

pub fn is_plain_store(inst: &nilas_ir::Inst) -> bool {
    inst.op == Op::Store && inst.get::<nilas_ir::Access>().is_plain()
}

pub fn is_overflow_test(op: Op) -> bool {
    (Op::SaddOverflows as u8..=Op::UmulOverflows as u8).contains(&(op as u8))
}

/// Whether an operation only computes, so that it may run where it would not have, or more than once.
#[inline]
pub fn is_speculable(op: Op) -> bool {
    use nilas_ir::Traits;
    !op.is(Traits::all().difference(Traits::COMMUTES)) && !matches!(op, Op::Result | Op::Alias)
}

/// Whether an operation usually takes no machine instruction of its own.
#[inline]
pub fn is_free(op: Op) -> bool {
    matches!(op, Op::Offset | Op::Trunc | Op::Bitcast | Op::Freeze | Op::Result | Op::Jump | Op::Unreachable)
}
