//! Lets parameters of one type that are never both defined on an edge share one.
//!
//! This comes last of all: a shared parameter has lost the poison that would simplify a later join.

use crate::edit;
use crate::unit::Unit;
use nilas_ir::analysis::Predecessor;
use nilas_ir::{Function, HandlerId, Op, Value};
use smallvec::SmallVec;

/// How many earlier parameters one is tried with.
const MAX_PARTNERS: usize = 32;

pub fn run(unit: &mut Unit) -> bool {
    if !unit.f.insts.values().any(|inst| inst.op == Op::Poison) {
        return false;
    }
    unit.need_cfg();
    let (f, cfg) = (&mut *unit.f, &unit.graph.cfg);
    let mut changed = false;
    for &handler in &cfg.order()[1..] {
        changed |= f.params(handler).len() > 1 && share_params(f, handler, cfg.predecessors(handler));
    }
    if changed {
        f.resolve_aliases();
    }
    changed
}

fn argument(f: &mut Function, edge: &Predecessor, index: usize) -> Value {
    f.resolve(f.edge_args(&f[edge.handler].edges[edge.edge as usize])[index])
}

fn share_params(f: &mut Function, handler: HandlerId, edges: &[Predecessor]) -> bool {
    let mut kept: SmallVec<[usize; 8]> = SmallVec::new();
    for index in 0..f.params(handler).len() {
        let param = f.params(handler)[index];
        let partner = kept.iter().copied().rev().take(MAX_PARTNERS).find(|&other| {
            f[f.params(handler)[other]].ty == f[param].ty
                && edges.iter().all(|edge| {
                    let [a, b] = [index, other].map(|index| argument(f, edge, index));
                    a == b || f[a].op == Op::Poison || f[b].op == Op::Poison
                })
        });
        let Some(partner) = partner else {
            kept.push(index);
            continue;
        };
        for edge in edges {
            let arg = argument(f, edge, index);
            if f[arg].op != Op::Poison {
                f.handlers[edge.handler].edges[edge.edge as usize].args.as_mut_slice(&mut f.lists)[partner] =
                    arg;
            }
        }
        edit::replace(f, param, f.params(handler)[partner]);
    }
    let (is_kept, changed) =
        (|index| kept.binary_search(&index).is_ok(), kept.len() < f.params(handler).len());
    if changed {
        edit::retain_params(f, handler, is_kept);
        edges.iter().for_each(|edge| edit::retain_args(f, edge.handler, edge.edge as usize, is_kept));
    }
    changed
}
