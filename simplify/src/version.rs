//! Loop versioning: checks that come out the same in every round are made once, before the loop.
//!
//! If they all pass, the loop runs without them. If not, a cold copy of the whole loop runs, so a handler
//! that rejoins still runs as often, and when, it would have.

use crate::duplicate::{Duplicator, copy_cost};
use crate::edit;
use crate::unit::{Graph, Unit, is_speculable};
use cranelift_entity::{EntitySet, SecondaryMap};
use nilas_ir::analysis::{LoopId, Predecessor};
use nilas_ir::{Edge, Function, HandlerId, Inst, Op, Type, Value};
use smallvec::{SmallVec, smallvec};

/// Odds that say that an edge is for failures. A way that is only unlikely may be taken in every round.
const FAILURE_ODDS: u64 = 100_000;
const MAX_HANDLERS: usize = 64;
const MAX_ENTRIES: usize = 2;
/// A longer loop would not notice the check.
const MAX_COST_PER_CHECK: u32 = 24;
/// How many instructions of the loop may lie between a check and what it depends on.
const MAX_DEPTH: u32 = 3;

#[derive(Default)]
pub struct Versioner {
    /// The values that the current loop defines.
    inside: EntitySet<Value>,
    copies: SecondaryMap<HandlerId, Option<HandlerId>>,
}

#[derive(Clone, Copy)]
struct Check {
    handler: HandlerId,
    condition: Value,
    /// The edge that it takes if all is well.
    passing: usize,
}

type Checks = SmallVec<[Check; 8]>;

impl Versioner {
    pub fn run(&mut self, unit: &mut Unit, duplicator: &mut Duplicator) -> bool {
        if !unit.f.handlers.keys().any(|handler| as_check(unit.f, handler).is_some()) {
            return false;
        }
        unit.need_cfg();
        if !unit.graph.cfg.has_cycle() {
            return false;
        }
        unit.need_loops();
        let loops = unit.graph.loops.all();
        let chosen: Vec<_> = loops.filter_map(|id| Some((id, self.choose_checks(unit, id)?))).collect();
        // The guards come first, so that the copy of a loop which leads into another has its guard too.
        let guards: Vec<_> = chosen.iter().map(|(id, checks)| self.add_guards(unit, *id, checks)).collect();
        for ((id, checks), guards) in chosen.iter().zip(guards) {
            let slow = self.copy_loop(unit, *id, duplicator);
            guards.iter().for_each(|&guard| unit.f[guard].edges[0].target = slow);
            for check in checks {
                let onward = unit.f[check.handler].edges[check.passing];
                edit::set_jump(unit.f, check.handler, onward);
            }
        }
        if !chosen.is_empty() {
            duplicator.finish(unit);
        }
        !chosen.is_empty()
    }

    /// The invariant checks of a loop that is worth a copy. Each runs in every round: one that may be
    /// skipped may well be one that would fail.
    fn choose_checks(&mut self, unit: &mut Unit, id: LoopId) -> Option<Checks> {
        let (f, loops) = (&*unit.f, &unit.graph.loops);
        let handlers = Some(loops.handlers(id)).filter(|handlers| handlers.len() <= MAX_HANDLERS)?;
        let mut checks: Checks = handlers.iter().filter_map(|&handler| as_check(f, handler)).collect();
        let is_plain = |handler| matches!(f[f.exit(handler)].op, Op::Jump | Op::Branch);
        let entries = entries(unit.graph, id);
        if checks.is_empty()
            || !loops.is_reducible(id)
            || !handlers.iter().all(|&handler| loops.innermost(handler) == Some(id) && is_plain(handler))
            || entries.len() > MAX_ENTRIES
            || !entries.iter().all(|entry| is_plain(entry.handler))
        {
            return None;
        }
        self.find_inside(unit, id);
        checks.retain(|check| self.is_invariant(unit.f, check.condition, MAX_DEPTH));
        checks.first()?;
        unit.need_dominators();
        unit.need_coldness();
        let graph = &*unit.graph;
        let header = graph.loops.header(id);
        let is_hot = |handler| !graph.coldness.is_cold(handler);
        let latches = graph.cfg.predecessors(header).iter().map(|edge| edge.handler);
        let latches = latches.filter(|&latch| graph.loops.contains(id, latch) && is_hot(latch));
        checks.retain(|check| latches.clone().all(|latch| graph.dominators.dominates(check.handler, latch)));
        let mut cost = 0;
        for &handler in graph.loops.handlers(id) {
            cost += (copy_cost(unit, handler)? + 1) * u32::from(is_hot(handler));
        }
        (is_hot(header) && cost <= MAX_COST_PER_CHECK * checks.len() as u32).then_some(checks)
    }

    fn find_inside(&mut self, unit: &Unit, id: LoopId) {
        self.inside.clear();
        for &handler in unit.graph.loops.handlers(id) {
            self.inside.extend(unit.f.params(handler).iter().chain(unit.f.body(handler)).copied());
        }
    }

    fn is_invariant(&self, f: &Function, value: Value, depth: u32) -> bool {
        !self.inside.contains(value)
            || depth > 0
                && is_speculable(f[value].op)
                && f.operands(value).iter().all(|&operand| self.is_invariant(f, operand, depth - 1))
    }

    /// Puts a handler on each way into the loop. Its first edge is for a check that fails.
    fn add_guards(&mut self, unit: &mut Unit, id: LoopId, checks: &[Check]) -> SmallVec<[HandlerId; 2]> {
        self.find_inside(unit, id);
        let add_guard = |entry: Predecessor| {
            let f = &mut *unit.f;
            let guard = edit::split_edge(f, entry.handler, entry.edge as usize);
            let mut failures = SmallVec::<[Value; 8]>::new();
            for (index, check) in checks.iter().enumerate() {
                let is_same =
                    |other: &Check| (other.condition, other.passing) == (check.condition, check.passing);
                failures.extend((!checks[..index].iter().any(is_same)).then(|| self.fails(f, guard, check)));
            }
            let either = |a, b| edit::add_last(f, guard, Inst::new(Op::Or, Type::I1, &[a, b]));
            let any_fails = failures.into_iter().reduce(either).expect("the loop has a check");
            edit::rewrite(f, f.exit(guard), Inst::new(Op::Branch, Type::VOID, &[any_fails]));
            let fast = f[guard].edges[0];
            let args = fast.args.deep_clone(&mut f.lists);
            f[guard].edges = smallvec![Edge { args, is_cold: true, ..fast }, fast];
            guard
        };
        let entries = entries(unit.graph, id);
        entries.into_iter().map(add_guard).collect()
    }

    fn fails(&self, f: &mut Function, guard: HandlerId, check: &Check) -> Value {
        let condition = self.recompute(f, guard, check.condition);
        // The loop might have ended before it branched on poison.
        let condition = edit::add_last(f, guard, Inst::new(Op::Freeze, Type::I1, &[condition]));
        let flip = f.int(Type::I1, 1);
        let negation = Inst::new(Op::Xor, Type::I1, &[condition, flip]);
        if check.passing == 0 { edit::add_last(f, guard, negation) } else { condition }
    }

    /// An invariant value, in a handler before the loop.
    fn recompute(&self, f: &mut Function, guard: HandlerId, value: Value) -> Value {
        if !self.inside.contains(value) {
            return value;
        }
        let mut inst = f[value];
        for operand in &mut inst.args[..inst.op.info().operands.len()] {
            *operand = self.recompute(f, guard, *operand);
        }
        edit::add_last(f, guard, inst)
    }

    /// Gives the header of the copy.
    fn copy_loop(&mut self, unit: &mut Unit, id: LoopId, duplicator: &mut Duplicator) -> HandlerId {
        let handlers = unit.graph.loops.handlers(id);
        for &handler in handlers {
            self.copies[handler] = Some(duplicator.copy_alone(unit.f, handler));
        }
        let copy_of = |handler| self.copies[handler].expect("it is in the loop");
        for &handler in handlers {
            for edge in &mut unit.f[copy_of(handler)].edges {
                if unit.graph.loops.contains(id, edge.target) {
                    edge.target = copy_of(edge.target);
                }
            }
        }
        copy_of(handlers[0])
    }
}

#[inline]
fn as_check(f: &Function, handler: HandlerId) -> Option<Check> {
    let [first, second] = &f[handler].edges[..] else { return None };
    let fails = |edge: &Edge, other: &Edge| {
        let is_outweighed = edge.weight > 0 && u64::from(edge.weight) * FAILURE_ODDS <= other.weight.into();
        is_outweighed || edge.is_cold || f[edge.target].is_cold
    };
    let passing = match (fails(first, second), fails(second, first)) {
        (false, true) => 0,
        (true, false) => 1,
        _ => return None,
    };
    let exit = &f[f.exit(handler)];
    (exit.op == Op::Branch).then_some(Check { handler, condition: exit.args[0], passing })
}

fn entries(graph: &Graph, id: LoopId) -> SmallVec<[Predecessor; MAX_ENTRIES]> {
    let edges = graph.cfg.predecessors(graph.loops.header(id)).iter().copied();
    edges.filter(|edge| !graph.loops.contains(id, edge.handler)).collect()
}
