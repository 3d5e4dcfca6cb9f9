//! Removes what is dead, and tidies the graph: edges skip empty handlers, and straight lines are joined.
//!
//! A cold handler keeps its mark and its own place. The edges of `jump_indirect` stay as they are.

use crate::edit;
use crate::marks::Marks;
use crate::unit::Unit;
use cranelift_entity::SecondaryMap;
use nilas_ir::analysis::Cfg;
use nilas_ir::{CasesId, Edge, Function, HandlerId, Inst, Op, Region, Type, Value};
use smallvec::SmallVec;

/// Edges skip an empty handler only if that copies no more arguments than this.
const MAX_FORWARDED_ARGS: usize = 4096;

#[derive(Default)]
pub struct Sweep {
    /// Every value that is in use, constants too.
    pub live: Marks,
    /// How many instructions are left.
    pub size: usize,
    /// Whether one of them builds a record.
    pub has_records: bool,
    pending: Vec<Value>,
    places: SecondaryMap<Value, Place>,
    /// Parameters with a use other than their own handler's edges.
    used_below: Marks,
}

/// Where a parameter stands.
#[derive(Clone, Copy)]
struct Place {
    handler: HandlerId,
    index: u32,
}

impl Default for Place {
    fn default() -> Place {
        Place { handler: HandlerId::ENTRY, index: 0 }
    }
}

impl Sweep {
    /// Tells whether the graph changed.
    pub fn run(&mut self, unit: &mut Unit) -> bool {
        let mut changed = false;
        // Dropping a branch kills its condition, which may empty another handler.
        for _ in 0..4 {
            unit.need_cfg();
            self.mark(unit);
            self.remove_dead(unit);
            let dropped_branch = self.tidy_exits(unit);
            changed |= dropped_branch.is_some();
            if dropped_branch != Some(Tidied::Branch) {
                break;
            }
        }
        join_lines(unit) || changed
    }

    /// Finds the live values, and resolves the aliases among their operands.
    fn mark(&mut self, unit: &mut Unit) {
        let (f, cfg) = (&mut *unit.f, &unit.graph.cfg);
        self.live.reset(f);
        self.used_below.reset(f);
        self.has_records = false;
        for &handler in cfg.order() {
            for (index, &param) in f.params(handler).iter().enumerate() {
                self.places[param] = Place { handler, index: index as u32 };
            }
            for &value in f.body(handler) {
                if f[value].has_effect() && !is_pure_call(unit.module, f, value) {
                    self.live.insert(value);
                    self.pending.push(value);
                }
            }
        }
        while let Some(value) = self.pending.pop() {
            self.has_records |= f[value].op == Op::Record;
            if f[value].op == Op::Param {
                self.need_arguments(f, cfg, self.places[value]);
            } else if !self.need_operands(f, value) {
                f.resolve_operands(value);
                self.need_operands(f, value);
            }
        }
    }

    /// Stops at an alias, and tells whether it met none.
    #[inline(always)]
    fn need_operands(&mut self, f: &Function, value: Value) -> bool {
        for &operand in f.operands(value) {
            let op = f[operand].op;
            match op {
                Op::Alias => return false,
                Op::Param => _ = self.used_below.insert(operand),
                _ => {}
            }
            if self.live.insert(operand) && !op.is_constant() {
                self.pending.push(operand);
            }
        }
        true
    }

    fn need_arguments(&mut self, f: &mut Function, cfg: &Cfg, Place { handler, index }: Place) {
        for edge in cfg.predecessors(handler) {
            let mut args = f[edge.handler].edges[edge.edge as usize].args;
            let mut arg = args.as_slice(&f.lists)[index as usize];
            if f[arg].op == Op::Alias {
                arg = f.resolve(arg);
                args.as_mut_slice(&mut f.lists)[index as usize] = arg;
            }
            let op = f[arg].op;
            if self.live.insert(arg) && !op.is_constant() {
                self.pending.push(arg);
            }
            if op == Op::Param && self.places[arg].handler != edge.handler {
                self.used_below.insert(arg);
            }
        }
    }

    fn remove_dead(&mut self, unit: &mut Unit) {
        let (f, cfg) = (&mut *unit.f, &unit.graph.cfg);
        self.size = 0;
        for &handler in cfg.order() {
            let body = f.body(handler);
            let kept = body.iter().filter(|&&value| self.live.contains(value)).count();
            if kept < body.len() {
                edit::retain(f, handler, |value| self.live.contains(value));
            }
            self.size += kept;
            if handler != HandlerId::ENTRY
                && f.params(handler).iter().any(|&param| !self.live.contains(param))
            {
                let kept: SmallVec<[bool; 32]> =
                    f.params(handler).iter().map(|&p| self.live.contains(p)).collect();
                edit::retain_params(f, handler, |index| kept[index]);
                for edge in cfg.predecessors(handler) {
                    edit::retain_args(f, edge.handler, edge.edge as usize, |index| kept[index]);
                }
                for (index, &param) in f.params(handler).iter().enumerate() {
                    self.places[param].index = index as u32;
                }
            }
        }
    }

    /// Successors come first, so that an edge needs one step to skip a chain of empty handlers.
    fn tidy_exits(&mut self, unit: &mut Unit) -> Option<Tidied> {
        let mut tidied = None;
        for &handler in unit.graph.cfg.order().iter().rev() {
            let op = unit.f[unit.f.exit(handler)].op;
            if op == Op::JumpIndirect {
                continue;
            }
            for index in 0..unit.f[handler].edges.len() {
                if self.is_skippable(unit, handler, unit.f[handler].edges[index].target) {
                    let edge = unit.f[handler].edges[index];
                    unit.f[handler].edges[index] = self.skip(unit.f, edge);
                    tidied = tidied.max(Some(Tidied::Edge));
                }
            }
            tidied = tidied.max(match op {
                Op::Branch => tidy_branch(unit.f, handler),
                Op::Switch => tidy_switch(unit.f, handler),
                _ => None,
            });
        }
        if tidied.is_some() {
            unit.graph.forget();
        }
        tidied
    }

    #[inline]
    fn is_skippable(&self, unit: &Unit, from: HandlerId, handler: HandlerId) -> bool {
        let (f, cfg) = (&*unit.f, &unit.graph.cfg);
        let (&[exit], [onward]) = (f.body(handler), &f[handler].edges[..]) else { return false };
        f[exit].op == Op::Jump
            && !f[handler].is_cold
            && !cfg.is_back_edge(from, handler)
            && onward.target != handler
            && f.edge_args(onward).len() * (cfg.predecessors(handler).len() - 1) <= MAX_FORWARDED_ARGS
            && f.params(handler).iter().all(|&param| !self.used_below.contains(param))
            // A loop keeps the one way back, and the one way in, that it has.
            && (cfg.predecessors(handler).len() == 1 || !is_header(unit, onward.target))
            && !is_header(unit, handler)
    }

    /// The edge that does what this one and its empty target do.
    fn skip(&mut self, f: &mut Function, edge: Edge) -> Edge {
        let onward = f[edge.target].edges[0];
        let passed = |&arg: &Value| match self.places[arg] {
            Place { handler, index } if f[arg].op == Op::Param && handler == edge.target => {
                f.edge_args(&edge)[index as usize]
            }
            _ => arg,
        };
        let args: SmallVec<[Value; 8]> = f.edge_args(&onward).iter().map(passed).collect();
        Edge { target: onward.target, args: f.list(&args), is_cold: edge.is_cold || onward.is_cold, ..edge }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Tidied {
    Edge,
    /// Some value may have lost its last use.
    Branch,
}

/// Predecessors stand in order, so a back edge is the last.
#[inline]
pub fn is_header(unit: &Unit, handler: HandlerId) -> bool {
    let cfg = &unit.graph.cfg;
    cfg.predecessors(handler).last().is_some_and(|edge| cfg.is_back_edge(edge.handler, handler))
}

#[inline]
fn is_pure_call(module: &nilas_ir::Module, f: &Function, value: Value) -> bool {
    f[value].op == Op::Call && {
        let effects = module.call_effects(f, value);
        effects.writes == Region::Nothing && effects.always_returns
    }
}

/// What is returned, if that is all that happens after a hot edge.
#[inline]
pub fn returned_after(f: &Function, edge: &Edge) -> Option<SmallVec<[Value; 2]>> {
    let &[exit] = f.body(edge.target) else { return None };
    if f[exit].op != Op::Return || edge.is_cold || f[edge.target].is_cold {
        return None;
    }
    let passed = |&value: &Value| {
        let index = f.params(edge.target).iter().position(|&param| param == value);
        index.map_or(value, |index| f.edge_args(edge)[index])
    };
    Some(f.operands(exit).iter().map(passed).collect())
}

#[inline]
fn are_alike(f: &Function, a: &Edge, b: &Edge) -> bool {
    if a.target == b.target {
        return f.edge_args(a) == f.edge_args(b);
    }
    let is_last = |edge: &Edge| f[edge.target].edges.is_empty();
    is_last(a)
        && is_last(b)
        && returned_after(f, a).is_some_and(|results| Some(results) == returned_after(f, b))
}

fn is_dead_end(f: &Function, edge: &Edge) -> bool {
    f[edge.target].edges.is_empty() && f[f.body(edge.target)[0]].op == Op::Unreachable
}

fn tidy_branch(f: &mut Function, handler: HandlerId) -> Option<Tidied> {
    let (exit, [yes, no]) = (f.exit(handler), [0, 1].map(|index| f[handler].edges[index]));
    let only = if are_alike(f, &yes, &no) {
        Edge { is_cold: yes.is_cold && no.is_cold, ..yes }
    } else if is_dead_end(f, &yes) {
        Edge { is_cold: false, ..no }
    } else if is_dead_end(f, &no) {
        Edge { is_cold: false, ..yes }
    } else {
        let Inst { op: Op::Xor, args: [inverse, ones, _], .. } = f[f[exit].args[0]] else { return None };
        f.as_int(ones).filter(|&ones| ones == -1)?;
        f[exit].args[0] = inverse;
        f[handler].edges.swap(0, 1);
        return Some(Tidied::Branch);
    };
    edit::set_jump(f, handler, only);
    Some(Tidied::Branch)
}

/// A switch with one way to go is a jump, and one with a single case is a branch.
fn tidy_switch(f: &mut Function, handler: HandlerId) -> Option<Tidied> {
    let (exit, default) = (f.exit(handler), f[handler].edges[0]);
    let inst = f[exit];
    let edge_of = |case: &nilas_ir::Case| f[handler].edges[case.edge as usize];
    let mut cases =
        f.cases[inst.get::<CasesId>()].iter().filter(|case| !are_alike(f, &edge_of(case), &default));
    match (cases.next().copied(), cases.next()) {
        (None, _) => edit::set_jump(f, handler, default),
        (Some(case), None) => {
            f[handler].edges = [edge_of(&case), default].into();
            let value = f.int(f[inst.args[0]].ty, case.value.into());
            let test = Inst::new(Op::Icmp, Type::I1, &[inst.args[0], value]).with(nilas_ir::IntCond::Eq);
            let test = edit::add_last(f, handler, test);
            edit::rewrite(f, exit, Inst::new(Op::Branch, Type::VOID, &[test]));
        }
        _ => return None,
    }
    Some(Tidied::Branch)
}

/// Merges each handler that one hot jump alone reaches.
fn join_lines(unit: &mut Unit) -> bool {
    unit.need_cfg();
    let (f, cfg) = (&mut *unit.f, &unit.graph.cfg);
    let (mut changed, mut has_aliases) = (false, false);
    for &handler in cfg.order() {
        while let [edge] = f[handler].edges[..]
            && cfg.predecessors(edge.target).len() == 1
            && f[f.exit(handler)].op == Op::Jump
            && (f[handler].is_cold || !edge.is_cold && !f[edge.target].is_cold)
        {
            has_aliases |= !edge.args.is_empty();
            edit::merge(f, handler);
            changed = true;
        }
    }
    if has_aliases {
        f.resolve_aliases();
    }
    if changed {
        unit.graph.forget();
    }
    changed
}
