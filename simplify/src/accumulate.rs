//! Shortens the chain by which a sum is carried from one round of a loop to the next.
//!
//! Tagged integers add as `(total + x) - 1`. As `total + (x - 1)`, only one step waits for the last round.

use crate::edit;
use crate::unit::Unit;
use nilas_ir::{Function, HandlerId, Inst, Op, Value};

pub fn run(unit: &mut Unit) -> bool {
    unit.need_cfg();
    let (f, cfg) = (&mut *unit.f, &unit.graph.cfg);
    let mut sums: Vec<(Value, Value)> = Vec::new();
    for &handler in cfg.order().iter().filter(|_| cfg.has_cycle()) {
        for edge in f[handler].edges.iter().filter(|edge| cfg.is_back_edge(handler, edge.target)) {
            let carried = f.edge_args(edge).iter().copied().zip(f.params(edge.target).iter().copied());
            sums.extend(carried.filter(|&(sum, total)| term(f, sum, total).is_some()));
        }
    }
    sums.sort_by_key(|pair| pair.0);
    sums.dedup_by_key(|pair| pair.0);
    for &handler in cfg.order().iter().filter(|_| !sums.is_empty()) {
        regroup(f, handler, &sums);
    }
    !sums.is_empty()
}

/// The `x` of a sum `(total + x) + constant` or `(total - x) + constant`.
fn term(f: &Function, sum: Value, total: Value) -> Option<Value> {
    let Inst { op: Op::Add, args: [inner, constant, _], .. } = f[sum] else { return None };
    match f[inner] {
        _ if f[constant].op != Op::Int => None,
        Inst { op: Op::Add | Op::Sub, args: [first, x, _], .. } if first == total => Some(x),
        Inst { op: Op::Add, args: [x, second, _], .. } if second == total => Some(x),
        _ => None,
    }
    .filter(|&x| x != total)
}

/// Rewrites those of the sorted pairs of a sum and its total that a handler holds.
fn regroup(f: &mut Function, handler: HandlerId, sums: &[(Value, Value)]) {
    let mut body = Vec::with_capacity(f.body(handler).len());
    for index in 0..f.body(handler).len() {
        let sum = f.body(handler)[index];
        if let Ok(place) = sums.binary_search_by_key(&sum, |pair| pair.0)
            && let total = sums[place].1
            && let Some(x) = term(f, sum, total)
        {
            let Inst { ty, args: [inner, constant, _], .. } = f[sum];
            let op = f[inner].op;
            let step = edit::derive(f, sum, Inst::new(op, ty, &[x, constant]));
            edit::rewrite(f, sum, Inst::new(op, ty, &[total, step]));
            body.push(step);
        }
        body.push(sum);
    }
    edit::set_body(f, handler, &body);
}
