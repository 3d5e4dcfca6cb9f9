//! If-conversion: a branch whose arms only compute a little, and meet at once, becomes selects.
//!
//! No cold handler takes part, and a branch whose weights make it easy to predict stays.

use crate::edit;
use crate::summary::cost;
use crate::unit::{Unit, is_speculable};
use nilas_ir::{Edge, Function, HandlerId, Inst, Op, Type, Value};
use smallvec::SmallVec;

/// How many instructions, with the selects, may take the branch's place.
const MAX_COST: u32 = 4;
const MAX_ARM_COST: u32 = 2;
const MAX_ARM_LENGTH: usize = 4;
/// A branch that goes one way so many times as often as the other is predictable.
const PREDICTABLE: u64 = 16;

/// One way from the branch to the join.
struct Arm {
    /// The handler on the way, if there is one.
    handler: Option<HandlerId>,
    onward: Edge,
    cost: u32,
}

/// Tells how many branches went.
pub fn run(unit: &mut Unit) -> usize {
    unit.need_cfg();
    let (mut count, mut has_aliases) = (0, false);
    for index in (0..unit.graph.cfg.order().len()).rev() {
        let handler = unit.graph.cfg.order()[index];
        let Some(arms) = convertible(unit, handler) else { continue };
        if count == 0 {
            unit.need_coldness();
        }
        let (cfg, coldness) = (&unit.graph.cfg, &unit.graph.coldness);
        if coldness.is_cold(handler) || (0..2).any(|edge| coldness.is_cold_edge(cfg, handler, edge)) {
            continue;
        }
        convert(unit.f, handler, &arms);
        count += 1;
        // With its join, the handler may be an arm of the branch around it.
        let join = arms[0].onward.target;
        if cfg.predecessors(join).len() == 2 && !unit.f[join].is_cold && is_short_jump(unit.f, join) {
            edit::merge(unit.f, handler);
            has_aliases = true;
        }
    }
    if has_aliases {
        unit.f.resolve_aliases();
    }
    if count > 0 {
        unit.graph.forget();
    }
    count
}

fn is_short_jump(f: &Function, handler: HandlerId) -> bool {
    f.body(handler).len() <= MAX_ARM_LENGTH + 1 && f[f.exit(handler)].op == Op::Jump
}

#[inline]
fn convertible(unit: &Unit, handler: HandlerId) -> Option<[Arm; 2]> {
    let f = &*unit.f;
    let [yes, no] = &f[handler].edges[..] else { return None };
    let arms = [arm(unit, yes)?, arm(unit, no)?];
    let is_biased = u64::from(yes.weight.max(no.weight)) > PREDICTABLE * u64::from(yes.weight.min(no.weight));
    if arms[0].onward.target != arms[1].onward.target || f[f.exit(handler)].op != Op::Branch || is_biased {
        return None;
    }
    let mut total = arms[0].cost + arms[1].cost;
    for (&a, &b) in
        f.edge_args(&arms[0].onward).iter().zip(f.edge_args(&arms[1].onward)).filter(|(a, b)| a != b)
    {
        // A record that passes through a parameter can still be unboxed, and `undef` is free there.
        let is_plain = [a, b].iter().all(|&arg| !matches!(f[arg].op, Op::Record | Op::Undef));
        if !is_plain || f[a].ty.is_float() || !(1..=64).contains(&f[a].ty.bits()) {
            return None;
        }
        total += 1;
    }
    (total <= MAX_COST).then_some(arms)
}

#[inline]
fn arm(unit: &Unit, edge: &Edge) -> Option<Arm> {
    let f = &*unit.f;
    if unit.graph.cfg.predecessors(edge.target).len() > 1 {
        return Some(Arm { handler: None, onward: *edge, cost: 0 });
    }
    let (&[onward], (&exit, body)) = (&f[edge.target].edges[..], f.body(edge.target).split_last()?) else {
        return None;
    };
    let is_quick =
        |&value: &Value| is_speculable(f[value].op) && !f[value].ty.is_float() && f[value].ty != Type::I128;
    if f[exit].op != Op::Jump
        || !edge.args.is_empty()
        || onward.is_cold
        || body.len() > MAX_ARM_LENGTH
        || !body.iter().all(is_quick)
    {
        return None;
    }
    // An offset that is not part of an access takes an instruction.
    let cost = body.iter().map(|&value| cost(f, value) + u32::from(f[value].op == Op::Offset)).sum();
    (cost <= MAX_ARM_COST).then_some(Arm { handler: Some(edge.target), onward, cost })
}

fn convert(f: &mut Function, handler: HandlerId, arms: &[Arm; 2]) {
    for arm in arms.iter().filter_map(|arm| arm.handler) {
        for index in 0..f.body(arm).len() - 1 {
            edit::insert_last(f, handler, f.body(arm)[index]);
        }
        edit::discard(f, arm);
    }
    let condition = f[f.exit(handler)].args[0];
    let mut args: SmallVec<[Value; 8]> = f.edge_args(&arms[0].onward).into();
    for (index, arg) in args.iter_mut().enumerate() {
        let other = f.edge_args(&arms[1].onward)[index];
        if *arg != other {
            *arg = edit::add_last(f, handler, Inst::new(Op::Select, f[other].ty, &[condition, *arg, other]));
        }
    }
    let edge = Edge::new(arms[0].onward.target, f.list(&args));
    edit::set_jump(f, handler, edge);
}
