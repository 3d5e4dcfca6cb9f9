//! Follows phantoms through the resolution of variables.
//!
//! Three things change as a function runs, where a phantom took them for fixed: an assignable variable,
//! a slot that became variables, and a value that has been copied, which now means whichever copy ran
//! last. Each becomes a [`Form::Variable`], and the lets that mention one are made anew wherever it
//! changes. No parameter is added for their sake.

use super::joins::{Assignment, Graph, Placed};
use super::{Expr, ExprId, Exprs, Form, Fuel, Lets, OutOfFuel, Point, Trail, View, settle};
use crate::analysis::{Cfg, Dominators};
use crate::{Function, HandlerId, Op, SlotId, Type, Value, Variable};
use cranelift_entity::{EntityRef, SecondaryMap};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

#[derive(Clone, Copy, Debug)]
pub struct Copy {
    pub handler: HandlerId,
    pub old: Value,
    pub new: Value,
}

#[derive(Clone, Copy, Debug)]
pub struct Promotion {
    pub slot: SlotId,
    pub offset: u64,
    pub variable: Variable,
}

/// Begins before variables are resolved, and finishes while their accesses still stand in the bodies.
pub struct Restatement {
    assignments: Vec<Assignment>,
    /// By variable: the bindings of which some let mentions it.
    watchers: Vec<Vec<u32>>,
    /// By expression: the variables that it mentions.
    mentions: Vec<SmallVec<[u32; 2]>>,
}

/// Does for the copies that were noted what resolving variables would, in a function that has none.
pub fn restate(function: &mut Function) {
    if function.trail.as_ref().is_some_and(|trail| !trail.copies.is_empty()) {
        let (mut cfg, mut dominators) = (Cfg::default(), Dominators::default());
        cfg.compute(function);
        if let Some(restatement) = Restatement::begin(function, &cfg) {
            dominators.compute(&cfg);
            restatement.finish(function, &cfg, &dominators);
        }
    }
}

impl Restatement {
    pub fn begin(function: &mut Function, cfg: &Cfg) -> Option<Restatement> {
        let mut trail = function.trail.take()?;
        let restatement = Restatement::new(function, &mut trail, cfg);
        function.trail = Some(trail);
        restatement
    }

    fn new(function: &Function, trail: &mut Trail, cfg: &Cfg) -> Option<Restatement> {
        let copies = std::mem::take(&mut trail.copies);
        let mut latest = FxHashMap::default();
        for copy in &copies {
            let next = Variable::new(function.variables.len() + latest.len());
            latest.entry(copy.old).or_insert(next);
        }
        if !copies.is_empty() || !trail.promotions.is_empty() {
            settle::rebuild(function, trail, cfg, |exprs, value| {
                latest.get(&value).map(|&variable| exprs.variable(variable, function[value].ty))
            });
            promote(function, trail);
        }
        let mentions = find_mentions(&trail.exprs);
        let mut watchers = vec![Vec::new(); function.variables.len() + latest.len()];
        for it in trail.lets.all() {
            mentions[it.value.index()].iter().for_each(|&variable| watchers[variable as usize].push(it.key));
        }
        for keys in &mut watchers {
            keys.sort_unstable();
            keys.dedup();
        }
        let mut assignments = Vec::new();
        let mut assign = |handler, index: usize, variable: Variable, value| {
            if !watchers[variable.index()].is_empty() {
                let value = trail.exprs.value(function, value);
                assignments.push(Assignment { handler, index: index as u32, key: variable.as_u32(), value });
            }
        };
        copies.iter().for_each(|copy| assign(copy.handler, 0, latest[&copy.old], copy.new));
        for &handler in cfg.order() {
            for (index, &inst) in function.body(handler).iter().enumerate() {
                if function[inst].op == Op::Set {
                    assign(handler, index + 1, function[inst].get(), function[inst].args[0]);
                }
            }
        }
        watchers.iter().any(|keys| !keys.is_empty()).then_some(Restatement {
            assignments,
            watchers,
            mentions,
        })
    }

    pub fn finish(self, function: &mut Function, cfg: &Cfg, dominators: &Dominators) {
        let Some(mut trail) = function.trail.take() else { return };
        if self.remake_lets(function, &mut trail, Graph { cfg, dominators }).is_err() {
            trail.give_up();
        }
        trail.remake_exprs(|exprs, expr| match expr.form {
            Form::Variable(_) => ExprId::MISSING,
            _ => exprs.add(expr),
        });
        function.trail = Some(trail);
    }

    fn remake_lets(
        mut self,
        function: &mut Function,
        trail: &mut Trail,
        graph: Graph,
    ) -> Result<(), OutOfFuel> {
        let fuel = &mut Fuel::for_size(function.insts.len() + trail.lets.all().len());
        let assignments = std::mem::take(&mut self.assignments);
        let placed = Placed::new(function, &mut trail.exprs, graph, assignments, self.watchers.len(), fuel)?;
        // Instructions outside the bodies keep their old points, which must not name the new lets.
        let old_lets = std::mem::take(&mut trail.lets);
        let old_points: Vec<_> = trail.points.iter_mut().map(|point| point.lets.take()).collect();
        let (mut old, mut new) = (View::new(trail.bindings.len()), View::new(trail.bindings.len()));
        let (mut variable_lets, mut variables) = (Lets::default(), View::new(self.watchers.len()));
        let mut exits = SecondaryMap::<HandlerId, [_; 3]>::new();
        let mut stale = Vec::new();
        for &handler in graph.dominators.preorder() {
            let above = graph.dominators.parent(handler).map_or([None; 3], |parent| exits[parent]);
            old.move_to(&old_lets, above[0], fuel)?;
            new.move_to(&trail.lets, above[1], fuel)?;
            variables.move_to(&variable_lets, above[2], fuel)?;
            let mut changes = placed.of(handler);
            for index in 0..function.body(handler).len() {
                while let [change, rest @ ..] = changes
                    && change.index as usize <= index
                {
                    changes = rest;
                    if variables.bind(&mut variable_lets, change.key, change.value) {
                        stale.extend(&self.watchers[change.key as usize]);
                    }
                }
                let value = function.body(handler)[index];
                if function[value].op == Op::Alias {
                    continue;
                }
                let point = trail.point(function[value].position).copied();
                if let Some(lets) = old_points.get(Trail::point_index(function[value].position)) {
                    old.move_to(&old_lets, *lets, fuel)?;
                    stale.extend(&old.touched);
                }
                fuel.burn(stale.len())?;
                for key in stale.drain(..) {
                    let value = self.substitute(&mut trail.exprs, old.value(key), &variables);
                    new.bind(&mut trail.lets, key, value);
                }
                let point =
                    point.unwrap_or(Point { position: function[value].position, location: None, lets: None });
                function[value].position = trail.add_point(Point { lets: new.innermost(), ..point });
            }
            exits[handler] = [old.innermost(), new.innermost(), variables.innermost()];
        }
        Ok(())
    }

    fn substitute(&self, exprs: &mut Exprs, id: ExprId, variables: &View) -> ExprId {
        if self.mentions[id.index()].is_empty() {
            return id;
        }
        let mut expr = exprs[id].clone();
        if let Form::Variable(variable) = expr.form {
            return variables.value(variable.as_u32());
        }
        expr.args.iter_mut().for_each(|arg| *arg = self.substitute(exprs, *arg, variables));
        exprs.add(expr)
    }
}

#[doc(hidden)]
impl Exprs {
    /// What an assignable variable of this type holds, as it changes.
    pub fn variable(&mut self, variable: Variable, ty: Type) -> ExprId {
        self.add(Expr::new(Form::Variable(variable), ty, &[]))
    }
}

fn find_mentions(exprs: &Exprs) -> Vec<SmallVec<[u32; 2]>> {
    let mut mentions: Vec<SmallVec<_>> = Vec::with_capacity(exprs.ids().len());
    for id in exprs.ids() {
        mentions.push(match exprs[id].form {
            Form::Variable(variable) => [variable.as_u32()].into_iter().collect(),
            _ => exprs[id].args.iter().flat_map(|arg| mentions[arg.index()].iter().copied()).collect(),
        });
    }
    mentions
}

/// Makes what lay in promoted slots consist of their variables.
fn promote(function: &Function, trail: &mut Trail) {
    let mut promotions = std::mem::take(&mut trail.promotions);
    if promotions.is_empty() {
        return;
    }
    promotions.sort_by_key(|it| (it.slot, it.offset));
    trail.remake_exprs(|exprs, expr| {
        let (Form::Memory | Form::Apply(Op::Load, _), &[address]) = (expr.form, &expr.args[..]) else {
            return exprs.add(expr);
        };
        let (base, start) = exprs.split_offset(address);
        let Form::Slot(slot) = exprs[base].form else { return exprs.add(expr) };
        let pieces = &promotions[promotions.partition_point(|it| it.slot < slot)..];
        let pieces = &pieces[..pieces.partition_point(|it| it.slot == slot)];
        if pieces.is_empty() {
            return exprs.add(expr);
        }
        let part = |it: &Promotion| {
            let offset = it.offset.checked_sub(start as u64)?;
            Some((offset, exprs.variable(it.variable, function.variables[it.variable])))
        };
        let parts: Vec<_> = pieces.iter().filter_map(part).collect();
        match parts[..] {
            _ if expr.form == Form::Memory => exprs.parts(&parts),
            [(0, first), ..] if exprs[first].ty == expr.ty => first,
            _ => ExprId::MISSING,
        }
    });
}
