//! Jump threading: an edge that settles its target's branch gets a copy of the target without it.
//!
//! No cold handler is copied, nor a loop's header, which would give the loop a second entry.

use crate::duplicate::{Duplicator, MAX_LENGTH, copy_cost};
use crate::edit;
use crate::fold::{Orders, compare, evaluate, is_address};
use crate::sweep::is_header;
use crate::unit::{Unit, is_speculable};
use nilas_ir::analysis::Predecessor;
use nilas_ir::{CasesId, HandlerId, Inst, IntCond, Member, Op, Type, Value};

/// How many instructions, beside the branch and its comparison, one edge may have copied.
const MAX_COST: u32 = 7;
/// How many branches above an edge, and operations below it, are looked at.
const MAX_DEPTH: u32 = 4;
/// A switch is not searched for each of its entries, nor are arguments copied, past this product.
const MAX_WORK: usize = 1 << 16;

#[derive(Default)]
pub struct Threader {
    pending: Vec<Predecessor>,
    /// How many edges the last run threaded.
    pub count: usize,
}

impl Threader {
    pub fn run(&mut self, unit: &mut Unit, duplicator: &mut Duplicator) -> bool {
        unit.need_cfg();
        let cfg = &unit.graph.cfg;
        for &handler in cfg.order().iter().rev().filter(|&&handler| is_candidate(unit, handler)) {
            self.pending.extend(cfg.predecessors(handler));
        }
        let mut budget = 64 + 4 * cfg.order().len() as u32;
        self.count = 0;
        while let Some(entry) = self.pending.pop() {
            let f = &*unit.f;
            let handler = f[entry.handler].edges[entry.edge as usize].target;
            let Some(way) = (Crossing { unit, entry, handler }).way() else { continue };
            if self.count == 0 {
                unit.need_coldness();
            }
            let Some(cost) = copy_cost(unit, handler).filter(|&cost| cost <= MAX_COST && cost < budget)
            else {
                continue;
            };
            if unit.graph.coldness.is_cold(handler)
                || unit.f[unit.f.exit(entry.handler)].op == Op::JumpIndirect
            {
                continue;
            }
            budget -= cost + 1;
            self.count += 1;
            self.thread(unit, duplicator, entry, way);
        }
        if self.count > 0 {
            duplicator.finish(unit);
        }
        self.count > 0
    }

    fn thread(&mut self, unit: &mut Unit, duplicator: &mut Duplicator, entry: Predecessor, way: Way) {
        let handler = unit.f[entry.handler].edges[entry.edge as usize].target;
        match way {
            Way::Either => _ = duplicator.copy(unit.f, entry, None),
            Way::Nowhere => {
                let copy = duplicator.copy(unit.f, entry, Some(0));
                edit::set_unreachable(unit.f, copy);
            }
            Way::Edge(index) => {
                let copy = duplicator.copy(unit.f, entry, Some(index));
                unit.f[copy].edges[0].is_cold |= is_unlikely(unit, handler, index);
                if is_candidate(unit, unit.f[copy].edges[0].target) {
                    self.pending.push(Predecessor { handler: copy, edge: 0 });
                }
            }
        }
    }
}

/// Whether only its weight makes an edge cold, so that a jump in its place must say so.
fn is_unlikely(unit: &Unit, handler: HandlerId, edge: usize) -> bool {
    unit.f[handler].edges[edge].weight != 0
        && unit.graph.coldness.is_cold_edge(&unit.graph.cfg, handler, edge)
}

#[inline]
fn is_candidate(unit: &Unit, handler: HandlerId) -> bool {
    let (f, cfg) = (&*unit.f, &unit.graph.cfg);
    if !cfg.is_reachable(handler) || cfg.predecessors(handler).len() < 2 || f.body(handler).len() > MAX_LENGTH
    {
        return false;
    }
    let exit = &f[f.exit(handler)];
    let cases = match exit.op {
        Op::Branch => 1,
        Op::Switch => f.cases[exit.get::<CasesId>()].len(),
        _ => return false,
    };
    let args = f[handler].edges.iter().take(2).map(|edge| f.edge_args(edge).len()).sum::<usize>();
    (cases + args).saturating_sub(1).saturating_mul(cfg.predecessors(handler).len()) <= MAX_WORK
        && !is_header(unit, handler)
}

#[derive(Clone, Copy)]
enum Way {
    Edge(usize),
    /// The branch would observe poison.
    Nowhere,
    /// Not settled, but the handler only branches on a comparison that is made just before the edge.
    Either,
}

/// One edge into a handler, and what is known when it is taken.
struct Crossing<'a> {
    unit: &'a Unit<'a>,
    entry: Predecessor,
    handler: HandlerId,
}

impl Crossing<'_> {
    fn way(&self) -> Option<Way> {
        let f = &*self.unit.f;
        let exit = &f[f.exit(self.handler)];
        let Some(known) = self.value(exit.args[0], MAX_DEPTH) else {
            let is_own_test = |test| matches!(f.body(self.entry.handler), &[.., last, _] if last == test);
            let test =
                self.argument(exit.args[0]).filter(|&test| matches!(f[test].op, Op::Icmp | Op::Fcmp))?;
            let is_bare = exit.op == Op::Branch && f.body(self.handler).len() == 1;
            return (is_bare && is_own_test(test) && f[self.entry.handler].edges.len() == 1)
                .then_some(Way::Either);
        };
        match (known.op, exit.op) {
            (Op::Poison, _) => Some(Way::Nowhere),
            (Op::Int, Op::Branch) => Some(Way::Edge((known.attribute == 0).into())),
            (Op::Int, _) => {
                let case = f.cases[exit.get::<CasesId>()].iter().find(|case| case.value == known.attribute);
                Some(Way::Edge(case.map_or(0, |case| case.edge as usize)))
            }
            _ => None,
        }
    }

    /// What the edge passes for a parameter of the handler.
    fn argument(&self, param: Value) -> Option<Value> {
        let f = &*self.unit.f;
        let params = if f[param].op == Op::Param { f.params(self.handler) } else { &[] };
        let index = params.iter().position(|&other| other == param)?;
        Some(f.edge_args(&f[self.entry.handler].edges[self.entry.edge as usize])[index])
    }

    /// The value from before the edge that one in the handler equals.
    fn outer(&self, value: Value) -> Option<Value> {
        self.argument(value).or_else(|| (!self.unit.f.body(self.handler).contains(&value)).then_some(value))
    }

    /// The constant that a value used in the handler has.
    fn value(&self, value: Value, depth: u32) -> Option<Inst> {
        let f = &*self.unit.f;
        if let Some(outer) = self.outer(value) {
            return self.outer_value(outer);
        }
        let inst = &f[value];
        if inst.op == Op::Tag {
            let record = &f[self.outer(inst.args[0])?];
            return (record.op == Op::Record)
                .then(|| Inst::number(inst.ty, record.get::<Member>().variant.into()));
        }
        let operands = f.operands(value);
        if depth == 0 || !is_speculable(inst.op) || !(1..=2).contains(&operands.len()) {
            return None;
        }
        let (first, last) = (operands[0], operands[operands.len() - 1]);
        if let (Op::Icmp, Some(a), Some(b)) = (inst.op, self.outer(first), self.outer(last))
            && let Some(truth) = self.decide(inst.get(), a, b)
        {
            return Some(Inst::number(Type::I1, truth.into()));
        }
        match [self.value(first, depth - 1)?, self.value(last, depth - 1)?] {
            [poison @ Inst { op: Op::Poison, .. }, _] | [_, poison @ Inst { op: Op::Poison, .. }] => {
                Some(poison)
            }
            [a, b] => evaluate(inst, &a, &b),
        }
    }

    fn outer_value(&self, value: Value) -> Option<Inst> {
        let inst = self.unit.f[value];
        let truth = match inst.op {
            Op::Int | Op::Poison => return Some(inst),
            Op::Icmp => self.decide(inst.get(), inst.args[0], inst.args[1]),
            _ if inst.ty == Type::I1 => {
                self.branches().find(|branch| branch.0 == value).map(|branch| branch.1)
            }
            _ => None,
        };
        truth.map(|truth| Inst::number(Type::I1, truth.into()))
    }

    /// The conditions of the branches that alone lead to the edge, and how each went.
    fn branches(&self) -> impl Iterator<Item = (Value, bool)> {
        let (f, cfg) = (&*self.unit.f, &self.unit.graph.cfg);
        let above = move |edge: &Predecessor| match cfg
            .is_reachable(edge.handler)
            .then(|| cfg.predecessors(edge.handler))
        {
            Some(&[only]) => Some(only),
            _ => None,
        };
        std::iter::successors(Some(self.entry), above).take(MAX_DEPTH as usize).filter_map(move |edge| {
            let exit = &f[f.exit(edge.handler)];
            (exit.op == Op::Branch).then_some((exit.args[0], edge.edge == 0))
        })
    }

    /// Settles a comparison of values from before the edge.
    fn decide(&self, cond: IntCond, a: Value, b: Value) -> Option<bool> {
        let f = &*self.unit.f;
        if f[a].op.is_constant() {
            let is_null_test = f.as_int(b) == Some(0) && is_address(f, self.unit.module, a);
            return is_null_test.then(|| Orders::of(IntCond::Ugt).decide(cond))?;
        }
        self.branches().find_map(|(condition, truth)| {
            let test = Some(&f[condition]).filter(|test| test.op == Op::Icmp && test.args[0] == a)?;
            let known: IntCond = if truth { test.get() } else { test.get::<IntCond>().negated() };
            let (bound, other) = (&f[test.args[1]], &f[b]);
            match known {
                _ if test.args[1] == b => Orders::of(known).decide(cond),
                _ if bound.op != Op::Int || other.op != Op::Int => None,
                IntCond::Eq => Some(compare(cond, bound, other)),
                // If `b` fails the known test, `a` is not `b`.
                _ if !compare(known, other, bound) => Orders::of(IntCond::Ne).decide(cond),
                _ => None,
            }
        })
    }
}
