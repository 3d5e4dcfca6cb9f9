//! Makes phantoms of the values that have left a function, from their definitions.

use super::{Expr, ExprId, Exprs, Form, Trail};
use crate::analysis::Cfg;
use crate::{Function, Inst, Module, Op, SlotId, Type, Value, Variable};
use cranelift_entity::EntitySet;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// How many removed instructions deep a phantom may look.
const MAX_DEPTH: u32 = 24;
/// The same for instructions that remain, whose results may have lost their registers.
const MAX_FALLBACK_DEPTH: u32 = 2;

/// Brings the phantoms up to date: afterwards they use only values that the function still has.
pub fn settle(function: &mut Function) {
    settle_with(function, |_, _, _| None);
}

/// The same, with what `substitute` gives in place of a value. That may use values that are gone.
pub fn settle_with(
    function: &mut Function,
    substitute: impl Fn(&mut Exprs, &Function, Value) -> Option<ExprId>,
) {
    with_trail(function, |function, trail| {
        let mut cfg = Cfg::default();
        cfg.compute(function);
        rebuild(function, trail, &cfg, |exprs, value| substitute(exprs, function, value));
    });
}

/// Says that each of these values is stored in a slot of its own as soon as it is defined.
pub fn note_homes(function: &mut Function, homes: &FxHashMap<Value, SlotId>) {
    settle_with(function, |exprs, function, value| at_home(function, homes, exprs, value));
    function.trail.iter_mut().for_each(|trail| trail.has_homes = true);
}

/// Settles for the last time, and turns records into bytes. A value that has no home gains its definition,
/// for when it has lost its register.
pub fn prepare_for_lowering(module: &Module, function: &mut Function) {
    settle(function);
    with_trail(function, |function, trail| {
        let has_homes = trail.has_homes;
        trail.remake_exprs(|exprs, expr| match expr.form {
            Form::Value(value) if !has_homes => with_fallbacks(function, exprs, value, 0),
            Form::Apply(Op::Record | Op::Field | Op::Tag, _) => exprs.without_record(module, &expr),
            _ => exprs.add(expr),
        });
    });
}

/// Reads each variable that has moved to memory at its address.
pub(crate) fn follow_variables(function: &mut Function, address_of: impl Fn(Variable) -> Option<Value>) {
    with_trail(function, |function, trail| {
        trail.remake_exprs(|exprs, expr| match expr.form {
            Form::Variable(variable) if let Some(address) = address_of(variable) => {
                let address = exprs.value(function, address);
                exprs.apply(Op::Load, expr.ty, &[address])
            }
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

/// The value is in a register until it has been stored.
fn at_home(
    function: &Function,
    homes: &FxHashMap<Value, SlotId>,
    exprs: &mut Exprs,
    value: Value,
) -> Option<ExprId> {
    let address = exprs.add(Expr::new(Form::Slot(*homes.get(&value)?), Type::PTR, &[]));
    let stored = exprs.apply(Op::Load, function[value].ty, &[address]);
    // The halves of an `i128` are not always both there.
    let itself =
        if function[value].ty == Type::I128 { ExprId::MISSING } else { exprs.value(function, value) };
    Some(exprs.either(itself, stored))
}

fn with_fallbacks(function: &Function, exprs: &mut Exprs, value: Value, depth: u32) -> ExprId {
    let (inst, itself) = (&function[value], exprs.value(function, value));
    if depth == MAX_FALLBACK_DEPTH || !is_recomputable(inst) {
        return itself;
    }
    let args =
        function.operands(value).iter().map(|&operand| with_fallbacks(function, exprs, operand, depth + 1));
    let args = args.collect();
    let fallback = definition(exprs, inst, args);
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
        (Op::Record, &[low, high]) if inst.ty.bits() == 128 => exprs.parts(&[(0, low), (8, high)]),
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
    let mut salvage = Salvage { function, present, substitute, known: FxHashMap::default() };
    trail.remake_exprs(|exprs, expr| match expr.form {
        Form::Value(value) => salvage.value(exprs, value, 0),
        _ => exprs.add(expr),
    });
}

struct Salvage<'a, F> {
    function: &'a Function,
    present: EntitySet<Value>,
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
                Some(alias) => value = alias.args[0],
            }
        };
        if inst.op.is_constant() || self.present.contains(value) {
            return exprs.value(function, value);
        }
        if depth > MAX_DEPTH || !is_recomputable(&inst) {
            return ExprId::MISSING;
        }
        if let Some(&known) = self.known.get(&value) {
            return known;
        }
        let is_pair = inst.op == Op::Record && inst.ty.bits() == 128;
        let operands = if is_pair { &inst.args[..2] } else { function.operands(value) };
        let args = operands.iter().map(|&operand| self.value(exprs, operand, depth + 1)).collect();
        let expr = definition(exprs, &inst, args);
        self.known.insert(value, expr);
        expr
    }
}
