//! Makes phantoms of the values that have left a function, from their definitions.

use super::{Expr, ExprId, Exprs, Form, Trail};
use crate::analysis::Cfg;
use crate::{Function, Inst, Op, SlotId, Traits, Type, Value};
use cranelift_entity::EntitySet;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// How many removed instructions deep a phantom may look.
const MAX_DEPTH: u32 = 24;
/// The same for instructions that remain, whose results may have lost their registers.
const MAX_FALLBACK_DEPTH: u32 = 2;

/// Brings the phantoms up to date: afterwards they use only values that the function still has.
pub fn settle(function: &mut Function) {
    with_trail(function, |function, trail| {
        let mut cfg = Cfg::default();
        cfg.compute(function);
        rebuild(function, trail, &cfg, |_, _| None);
    });
}

/// Settles for the last time. Each value gains other ways to find it: its `home`, if it has one, and
/// its definition.
pub fn prepare_for_lowering(function: &mut Function, homes: &FxHashMap<Value, SlotId>) {
    settle(function);
    with_trail(function, |function, trail| {
        trail.remake_exprs(|exprs, expr| match expr.form {
            Form::Value(value) => with_fallbacks(function, homes, exprs, value, 0),
            _ => exprs.add(expr),
        });
    });
}

fn with_trail(function: &mut Function, work: impl FnOnce(&Function, &mut Trail)) {
    if let Some(mut trail) = function.trail.take() {
        work(function, &mut trail);
        function.trail = Some(trail);
    }
}

fn with_fallbacks(
    function: &Function,
    homes: &FxHashMap<Value, SlotId>,
    exprs: &mut Exprs,
    value: Value,
    depth: u32,
) -> ExprId {
    let (inst, itself) = (&function[value], exprs.value(function, value));
    let fallback = if let Some(&home) = homes.get(&value) {
        let address = exprs.add(Expr::new(Form::Slot(home), Type::PTR, &[]));
        exprs.apply(Op::Load, inst.ty, &[address])
    } else if depth < MAX_FALLBACK_DEPTH && is_recomputable(inst) {
        let operands = function.operands(value).iter();
        let args = operands.map(|&operand| with_fallbacks(function, homes, exprs, operand, depth + 1)).collect();
        definition(exprs, inst, args)
    } else {
        ExprId::MISSING
    };
    exprs.either(itself, fallback)
}

/// Whether it gives the same from the same operands, at any later time.
fn is_recomputable(inst: &Inst) -> bool {
    Exprs::can_apply(inst.op) && inst.op != Op::Load || inst.op == Op::Freeze
}

fn definition(exprs: &mut Exprs, inst: &Inst, args: SmallVec<[ExprId; 2]>) -> ExprId {
    match (inst.op, &args[..]) {
        (Op::Freeze, &[operand]) => operand,
        // The legaliser's pair of halves.
        (Op::Record, &[low, high]) if inst.ty == Type::I128 => exprs.parts(&[(0, low), (8, high)]),
        _ => exprs.add(Expr { form: Form::Apply(inst.op, inst.attribute), ty: inst.ty, args }),
    }
}

impl Trail {
    pub(super) fn remake_exprs(&mut self, rewrite: impl FnMut(&mut Exprs, Expr) -> ExprId) {
        let old = std::mem::take(&mut self.exprs);
        let remade = self.exprs.import(&old, rewrite);
        self.lets.0.values_mut().for_each(|it| it.value = remade.get(it.value));
    }
}

/// Settles, with what `substitute` gives in place of a value.
pub(super) fn rebuild(
    function: &Function,
    trail: &mut Trail,
    cfg: &Cfg,
    substitute: impl Fn(&mut Exprs, Value) -> Option<ExprId>,
) {
    let mut present = EntitySet::with_capacity(function.insts.len());
    for &handler in cfg.order() {
        present.extend(function.params(handler).iter().chain(function.body(handler)).copied());
    }
    let removed = std::mem::take(&mut trail.removed);
    let mut salvage = Salvage { function, present, removed, substitute, known: FxHashMap::default() };
    trail.remake_exprs(|exprs, expr| match expr.form {
        Form::Value(value) => salvage.value(exprs, value, 0),
        _ => exprs.add(expr),
    });
    trail.removed = salvage.removed;
}

struct Salvage<'a, F> {
    function: &'a Function,
    present: EntitySet<Value>,
    removed: FxHashMap<Value, Inst>,
    substitute: F,
    /// For the values that are gone.
    known: FxHashMap<Value, ExprId>,
}

impl<F: Fn(&mut Exprs, Value) -> Option<ExprId>> Salvage<'_, F> {
    fn value(&mut self, exprs: &mut Exprs, mut value: Value, depth: u32) -> ExprId {
        let function = self.function;
        let inst = loop {
            if let Some(substitute) = (self.substitute)(exprs, value) {
                return substitute;
            }
            match function.insts.get(value) {
                None => return ExprId::MISSING,
                Some(inst) if inst.op != Op::Alias => break *inst,
                Some(alias) if alias.args[0] != Value::NONE => value = alias.args[0],
                Some(&alias) => break self.removed.get(&value).copied().unwrap_or(alias),
            }
        };
        if inst.op.is_constant() || function[value].op != Op::Alias && self.present.contains(value) {
            return exprs.value(function, value);
        }
        if depth > MAX_DEPTH || !is_recomputable(&inst) {
            return ExprId::MISSING;
        }
        if let Some(&known) = self.known.get(&value) {
            return known;
        }
        let operands = match inst.op.is(Traits::LIST) {
            true => inst.list.as_slice(&function.lists),
            false => &inst.args[..inst.op.info().operands.len()],
        };
        let args = operands.iter().map(|&operand| self.value(exprs, operand, depth + 1)).collect();
        let expr = definition(exprs, &inst, args);
        self.known.insert(value, expr);
        expr
    }
}
