//! Loop rotation: a loop that tests at its top gets a copy of the test before it, so that the test
//! comes to stand at its bottom.

use crate::duplicate::{Duplicator, copy_cost};
use crate::unit::Unit;
use nilas_ir::analysis::Predecessor;
use nilas_ir::{HandlerId, Op};
use smallvec::SmallVec;

/// How many instructions may be copied for one loop.
const MAX_COST: u32 = 20;

pub fn run(unit: &mut Unit, duplicator: &mut Duplicator) -> bool {
    unit.need_cfg();
    if !unit.graph.cfg.has_cycle() {
        return false;
    }
    unit.need_loops();
    let headers: SmallVec<[HandlerId; 8]> =
        unit.graph.cfg.order().iter().copied().filter(|&handler| tests_at_top(unit, handler)).collect();
    if !headers.is_empty() {
        unit.need_coldness();
    }
    let mut changed = false;
    // From the last, so that a copy never adds an entry to a loop that is still to come.
    for &header in headers.iter().rev() {
        let graph = &*unit.graph;
        let is_entry = |edge: &&Predecessor| !graph.cfg.is_back_edge(edge.handler, header);
        let entries = graph.cfg.predecessors(header).iter().filter(is_entry);
        let is_plain = |edge: &Predecessor| unit.f[unit.f.exit(edge.handler)].op != Op::JumpIndirect;
        let count = entries.clone().count().min(MAX_COST as usize + 1) as u32;
        if !graph.coldness.is_cold(header)
            && !(0..2).any(|edge| graph.coldness.is_cold_edge(&graph.cfg, header, edge))
            && entries.clone().all(is_plain)
            && copy_cost(unit, header).is_some_and(|cost| cost.max(1) * count <= MAX_COST)
        {
            for &entry in entries {
                duplicator.copy(unit.f, entry, None);
            }
            changed = true;
        }
    }
    if changed {
        duplicator.finish(unit);
    }
    changed
}

/// Whether a handler heads a loop and may leave it, while no handler that goes round again may.
fn tests_at_top(unit: &Unit, handler: HandlerId) -> bool {
    let (cfg, loops) = (&unit.graph.cfg, &unit.graph.loops);
    let Some(id) = loops.headed_by(handler).filter(|&id| loops.is_reducible(id)) else { return false };
    let may_leave = |handler| cfg.successors(handler).iter().take(2).any(|&next| !loops.contains(id, next));
    let mut latches = cfg.predecessors(handler).iter().filter(|edge| loops.contains(id, edge.handler));
    unit.f[unit.f.exit(handler)].op == Op::Branch
        && may_leave(handler)
        && !latches.any(|edge| may_leave(edge.handler))
}
