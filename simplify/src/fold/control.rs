//! The walk's work at both ends of a handler: which edges can be taken, and what parameters are.
//!
//! The graph stays as it is until the walk ends, so that the analyses keep their meaning.

use super::Folder;
use super::bits::{Bits, is_tracked, sign_bit};
use crate::edit;
use nilas_ir::analysis::Predecessor;
use nilas_ir::{CasesId, Edge, Flags, HandlerId, Inst, IntCond, Op, Value};

/// How many cases of a switch are searched for what an edge says.
const MAX_CASES: usize = 32;

/// How control leaves a handler.
#[derive(Clone, Copy, PartialEq, Eq, Default)]
pub enum Leaves {
    /// The walk has not finished it yet.
    #[default]
    Unknown,
    /// It is never entered.
    Dead,
    Never,
    By(u32),
    AnyWay,
}

impl Folder<'_> {
    #[inline]
    pub(super) fn may_take(&self, edge: Predecessor) -> bool {
        match self.state.handlers[edge.handler].leaves {
            Leaves::Unknown | Leaves::AnyWay => true,
            Leaves::By(index) => index == edge.edge,
            Leaves::Dead | Leaves::Never => false,
        }
    }

    #[inline]
    fn is_done(&self, handler: HandlerId) -> bool {
        self.state.handlers[handler].leaves != Leaves::Unknown
    }

    /// Makes a handler the current one, if it can run.
    pub(super) fn enter(&mut self, handler: HandlerId) -> bool {
        let dominators = &self.unit.graph.dominators;
        let parent = dominators.parent(handler);
        let (mut ways_in, mut way_in, mut is_header) = (0, None, false);
        self.state.entries.clear();
        for &edge in self.unit.graph.cfg.predecessors(handler) {
            if self.may_take(edge) {
                self.state.entries.push(edge);
                is_header |= !self.is_done(edge.handler);
                if self.is_done(edge.handler) || !dominators.dominates(handler, edge.handler) {
                    (ways_in, way_in) = (ways_in + 1, Some(edge));
                }
            }
        }
        let is_cut_off = |parent| matches!(self.state.handlers[parent].leaves, Leaves::Dead | Leaves::Never);
        if parent.is_some_and(|parent| ways_in == 0 || is_cut_off(parent)) {
            self.state.handlers[handler].leaves = Leaves::Dead;
            return false;
        }
        while let Some(closed) = self.state.open.pop_if(|open| Some(*open) != parent) {
            self.state.handlers[closed].is_open = false;
        }
        self.state.open.push(handler);
        self.handler = handler;
        let above = parent.map(|parent| &self.state.handlers[parent]);
        let counts = above.map_or((0, 0), |above| (above.barriers, above.costly_calls));
        let (start, state) = (self.state.memory.write_count(), &mut self.state.handlers[handler]);
        (state.is_open, (state.barriers, state.costly_calls), state.writes) = (true, counts, start..start);
        let way_in = way_in.filter(|edge| self.unit.is_raw && ways_in == 1 && self.is_done(edge.handler));
        if let Some(edge) = way_in {
            self.assume_edge(edge);
        }
        for index in 0..self.unit.f.params(handler).len() {
            self.fold_param(index);
            if let (true, Some(edge)) = (is_header, way_in) {
                self.bound_counter(index, edge);
            }
        }
        if is_header {
            self.state.headers.push(handler);
        }
        true
    }

    fn assume_edge(&mut self, edge: Predecessor) {
        let f = &mut *self.unit.f;
        let exit = f[f.exit(edge.handler)];
        match exit.op {
            _ if self.state.handlers[edge.handler].leaves != Leaves::AnyWay => {}
            Op::Branch => self.assume(exit.args[0], (edge.edge == 0).into(), 3),
            Op::Switch if edge.edge != 0 && f.cases[exit.get::<CasesId>()].len() <= MAX_CASES => {
                let mut cases = f.cases[exit.get::<CasesId>()].iter().filter(|case| case.edge == edge.edge);
                if let (Some(&case), None) = (cases.next(), cases.next()) {
                    let value = f.int(f[exit.args[0]].ty, case.value.into());
                    self.assume_order(IntCond::Eq, exit.args[0], value);
                }
            }
            _ => {}
        }
    }

    #[inline]
    fn argument(&mut self, edge: Predecessor, index: usize) -> Value {
        let f = &mut *self.unit.f;
        f.resolve(f.edge_args(&f[edge.handler].edges[edge.edge as usize])[index])
    }

    /// Whether a value is a constant, or is defined in a handler that strictly dominates this one.
    fn is_defined_above(&self, value: Value) -> bool {
        let is_above = |home| self.unit.graph.dominators.strictly_dominates(home, self.handler);
        self.unit.f[value].op.is_constant() || self.state.values[value].home.expand().is_some_and(is_above)
    }

    /// Replaces a parameter that only one value reaches, or else finds its bits.
    fn fold_param(&mut self, index: usize) {
        let param = self.unit.f.params(self.handler)[index];
        self.state.values[param].home = self.handler.into();
        if let Some(value) = self.only_argument(param, index) {
            return self.replace(param, value);
        }
        if is_tracked(self.unit.f[param].ty)
            && self.state.entries.iter().all(|edge| self.is_done(edge.handler))
        {
            let bits = (0..self.state.entries.len()).map(|entry| {
                let argument = self.argument(self.state.entries[entry], index);
                self.bits(argument)
            });
            self.state.values[param].bits = bits.reduce(Bits::meet).unwrap_or_default();
        }
    }

    fn only_argument(&mut self, param: Value, index: usize) -> Option<Value> {
        let (mut only, mut poison, mut undef) = (None, None, None);
        for entry in 0..self.state.entries.len() {
            let argument = self.argument(self.state.entries[entry], index);
            match self.unit.f[argument].op {
                Op::Poison => poison = Some(argument),
                Op::Undef => undef = Some(argument),
                _ if argument == param || only == Some(argument) => {}
                _ if only.is_some() => return None,
                _ => only = Some(argument),
            }
        }
        let Some(only) = only else { return undef.or(poison) };
        let op = self.unit.f[only].op;
        if undef.is_some() && !op.is_constant() && op != Op::Freeze {
            return None;
        }
        // A value on every edge dominates the handler, even if the tree that the walk began with denies it.
        let is_on_every_edge = poison.or(undef).is_none()
            && self.state.entries.iter().all(|edge| self.is_done(edge.handler))
            && self.state.values[only].home != self.handler.into();
        (is_on_every_edge || self.is_defined_above(only)).then_some(only)
    }

    /// Finds what holds of a loop's counter on every round, by induction.
    fn bound_counter(&mut self, index: usize, way_in: Predecessor) {
        let counter = self.unit.f.params(self.handler)[index];
        let Inst { op, ty, .. } = self.unit.f[counter];
        let (&[first, second], Op::Param, true) = (&self.state.entries[..], op, is_tracked(ty)) else {
            return;
        };
        let back = if first == way_in { second } else { first };
        let (start, next) = (self.argument(way_in, index), self.argument(back, index));
        let Inst { op: Op::Add, flags, args: [base, step, _], .. } = self.unit.f[next] else { return };
        let Some(step) = self.unit.f.as_int(step).filter(|_| self.unit.f.past_aliases(base) == counter)
        else {
            return;
        };
        self.state.values[counter].bits = self.bits(start).lowest(step.trailing_zeros());
        if step <= 0 {
            return;
        }
        let mut stays_signed = flags.contains(Flags::NSW);
        if let Some((cond, limit)) = self.back_edge_test(back, next) {
            for less in [IntCond::Ult, IntCond::Slt] {
                if (cond == less || cond == IntCond::Ne && step == 1)
                    && self.decide(less, start, limit) == Some(true)
                {
                    self.assume_order(less, counter, limit);
                    stays_signed |= less == IntCond::Slt && step == 1;
                }
            }
        }
        if stays_signed && self.range(start).signed.min >= 0 {
            self.state.values[counter].bits = self.state.values[counter].bits.with_zeros(sign_bit(ty));
        }
    }

    /// How `value` compares with something from before the loop whenever a back edge is taken.
    fn back_edge_test(&mut self, back: Predecessor, value: Value) -> Option<(IntCond, Value)> {
        let f = &mut *self.unit.f;
        let Inst { op: Op::Branch, args: [condition, ..], .. } = f[f.exit(back.handler)] else { return None };
        let test @ Inst { op: Op::Icmp, .. } = f[condition] else { return None };
        let cond = if back.edge == 0 { test.get() } else { test.get::<IntCond>().negated() };
        let [a, b] = [0, 1].map(|operand| f.resolve(test.args[operand]));
        let (cond, limit) = if a == value { (cond, b) } else { (cond.swapped(), a) };
        ((a == value || b == value) && self.is_defined_above(limit)).then_some((cond, limit))
    }

    pub(super) fn fold_exit(&mut self, exit: Value) -> Leaves {
        self.unit.f.resolve_operands(exit);
        let inst = self.unit.f[exit];
        if !matches!(inst.op, Op::Branch | Op::Switch) {
            return Leaves::AnyWay;
        }
        match (inst.op, self.unit.f[inst.args[0]].op) {
            (_, Op::Poison) => Leaves::Never,
            (_, Op::Undef) => Leaves::By(0),
            (Op::Branch, _) => {
                self.truth(inst.args[0]).map_or(Leaves::AnyWay, |truth| Leaves::By((!truth).into()))
            }
            _ => {
                let span = self.range(inst.args[0]).unsigned;
                let cases = self.unit.f.cases[inst.get::<CasesId>()].iter();
                let mut possible = cases.filter(|case| (span.min..=span.max).contains(&case.value.into()));
                match possible.next() {
                    None => Leaves::By(0),
                    Some(case) if span.min == span.max => Leaves::By(case.edge),
                    Some(_) => Leaves::AnyWay,
                }
            }
        }
    }

    /// Looks again at the parameters of loops, then makes the graph say what the walk found.
    pub(super) fn finish(&mut self) {
        while let Some(header) = self.state.headers.pop().filter(|_| self.state.found.changed) {
            self.handler = header;
            self.state.entries.clear();
            for &edge in self.unit.graph.cfg.predecessors(header) {
                if self.may_take(edge) {
                    self.state.entries.push(edge);
                }
            }
            for index in 0..self.unit.f.params(header).len() {
                let param = self.unit.f.params(header)[index];
                if self.unit.f[param].op == Op::Param
                    && let Some(value) = self.only_argument(param, index)
                    && self.is_defined_above(value)
                {
                    self.replace(param, value);
                    self.state.found.is_unfinished = true;
                }
            }
        }
        let mut has_new_graph = false;
        for &handler in self.unit.graph.cfg.order() {
            let f = &mut *self.unit.f;
            match self.state.handlers[handler].leaves {
                Leaves::Unknown | Leaves::AnyWay => continue,
                Leaves::Never if f[f.exit(handler)].op == Op::Unreachable => continue,
                Leaves::Never => edit::set_unreachable(f, handler),
                Leaves::Dead => edit::discard(f, handler),
                Leaves::By(edge) => {
                    edit::set_jump(f, handler, Edge { is_cold: false, ..f[handler].edges[edge as usize] })
                }
            }
            has_new_graph = true;
        }
        if has_new_graph {
            self.unit.graph.forget();
            self.state.found.changed = true;
        }
    }
}
