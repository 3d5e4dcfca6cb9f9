//! Turns a tree of branches that compare one value with constants into a switch.
//!
//! A front end that has no switch writes a chain or a binary search. Lowering chooses better, given all the
//! cases at once. A tree with weights stays, since it was shaped with knowledge.

use crate::edit;
use crate::unit::Unit;
use nilas_ir::analysis::Cfg;
use nilas_ir::{Case, Edge, Function, HandlerId, Inst, IntCond, Op, Type, Value};
use rustc_hash::{FxHashMap, FxHashSet};

const MIN_CASES: usize = 4;
/// A range of more values than this can only be the default.
const MAX_LISTED: u64 = 4;
/// How often, on average, a handler may be met in trees that come to nothing.
const VISITS_PER_HANDLER: usize = 4;

/// `subject cond number`, as a branch's condition.
#[derive(Clone, Copy)]
struct Test {
    subject: Value,
    cond: IntCond,
    number: u64,
}

/// An edge, and the values that may take it: unsigned, with both ends included.
#[derive(Clone, Copy)]
struct Way {
    edge: Edge,
    low: u64,
    high: u64,
}

#[derive(Default)]
pub struct Switcher {
    /// The handlers of the tree, below its root.
    inner: Vec<HandlerId>,
    /// The ways out. Where two overlap, the earlier has the value.
    leaves: Vec<Way>,
    pending: Vec<Way>,
}

impl Switcher {
    pub fn run(&mut self, unit: &mut Unit) -> bool {
        unit.need_cfg();
        let (f, cfg) = (&mut *unit.f, &unit.graph.cfg);
        let (mut budget, mut changed) = (VISITS_PER_HANDLER * cfg.order().len(), false);
        for &root in cfg.order() {
            let Some(test) = test_of(f, root) else { continue };
            self.explore(f, cfg, root, test);
            if self.inner.len() + 1 >= MIN_CASES && self.convert(f, root, test.subject) {
                changed = true;
            } else if let Some(rest) = budget.checked_sub(self.inner.len()) {
                budget = rest;
            } else {
                break;
            }
        }
        if changed {
            unit.graph.forget();
        }
        changed
    }

    fn explore(&mut self, f: &Function, cfg: &Cfg, root: HandlerId, test: Test) {
        self.inner.clear();
        self.leaves.clear();
        self.divide(&f[root].edges, test, 0, f[test.subject].ty.mask() as u64);
        while let Some(way) = self.pending.pop() {
            let next = way.edge.target;
            let is_bare = || {
                let only_tests = f.body(next).len() == 1
                    || f.body(next)[0] == f[f.exit(next)].args[0] && f.body(next).len() == 2;
                only_tests && cfg.predecessors(next).len() == 1 && f.params(next).is_empty()
            };
            match test_of(f, next) {
                Some(inner)
                    if inner.subject == test.subject
                        && is_bare()
                        && !way.edge.is_cold
                        && !f[next].is_cold =>
                {
                    self.inner.push(next);
                    self.divide(&f[next].edges, inner, way.low, way.high);
                }
                _ => self.leaves.push(way),
            }
        }
    }

    /// Shares the values from `low` to `high` between a branch's edges.
    fn divide(&mut self, edges: &[Edge], Test { cond, number, .. }: Test, low: u64, high: u64) {
        let is_negated = matches!(cond, IntCond::Ne | IntCond::Uge | IntCond::Ugt);
        let [yes, no] = if is_negated { [edges[1], edges[0]] } else { [edges[0], edges[1]] };
        let within = |edge, from: Option<u64>, to: Option<u64>| {
            Some(Way { edge, low: from?.max(low), high: to?.min(high) }).filter(|way| way.low <= way.high)
        };
        let (below, above) = (number.checked_sub(1), number.checked_add(1));
        let ways = match cond {
            IntCond::Eq | IntCond::Ne => {
                self.leaves.extend(within(yes, Some(number), Some(number)));
                let (from, to) = (
                    if number == low { above } else { Some(low) },
                    if number == high { below } else { Some(high) },
                );
                [within(no, from, to), None]
            }
            IntCond::Ult | IntCond::Uge => {
                [within(yes, Some(low), below), within(no, Some(number), Some(high))]
            }
            _ => [within(yes, Some(low), Some(number)), within(no, above, Some(high))],
        };
        self.pending.extend(ways.into_iter().flatten());
    }

    fn convert(&self, f: &mut Function, root: HandlerId, subject: Value) -> bool {
        let Some(default) = self.leaves.iter().max_by_key(|way| way.high - way.low) else { return false };
        let is_default = |edge: &Edge| {
            (edge.target, edge.is_cold) == (default.edge.target, default.edge.is_cold)
                && f.edge_args(edge) == f.edge_args(&default.edge)
        };
        let (mut edges, mut cases) = (vec![default.edge], Vec::new());
        let (mut taken, mut numbers) = (FxHashSet::default(), FxHashMap::default());
        for Way { edge, low, high } in &self.leaves {
            if is_default(edge) {
                taken.extend((low == high).then_some(*low));
                continue;
            }
            if high - low >= MAX_LISTED {
                return false;
            }
            let number =
                *numbers.entry((edge.target, edge.is_cold, f.edge_args(edge))).or_insert_with(|| {
                    edges.push(*edge);
                    edges.len() as u32 - 1
                });
            cases.extend(
                (*low..=*high).filter(|&value| taken.insert(value)).map(|value| Case { value, edge: number }),
            );
        }
        if cases.len() < MIN_CASES {
            return false;
        }
        for &handler in &self.inner {
            // Code further down may use the comparison too.
            if let &[comparison, _] = f.body(handler) {
                edit::insert_last(f, root, comparison);
            }
            edit::discard(f, handler);
        }
        let cases = f.cases.push(cases);
        edit::rewrite(f, f.exit(root), Inst::new(Op::Switch, Type::VOID, &[subject]).with(cases));
        f[root].edges = edges.into();
        true
    }
}

#[inline]
fn test_of(f: &Function, handler: HandlerId) -> Option<Test> {
    let [Edge { weight: 0, .. }, Edge { weight: 0, .. }] = f[handler].edges[..] else { return None };
    let exit = Some(&f[f.exit(handler)]).filter(|exit| exit.op == Op::Branch)?;
    let comparison = Some(&f[exit.args[0]]).filter(|inst| inst.op == Op::Icmp)?;
    let ([subject, constant, _], cond) = (comparison.args, comparison.get::<IntCond>());
    let is_plain = f.as_int(constant).is_some() && f[subject].ty.is_int() && !cond.is_signed();
    is_plain.then(|| Test { subject, cond, number: f[constant].attribute })
}
