//! One walk down the dominator tree that folds, numbers values, forwards memory and settles branches.
//!
//! Each instruction is met after its operands and is replaced by the simplest value known to equal it.
//! What the walk learns in a handler is valid while that handler is *open*: it dominates the current one.
//! Nothing is undone on the way back up; a stale entry is told by its closed handler. Dead
//! instructions are left for `sweep`.

mod bits;
mod constant;
mod control;
mod facts;
mod memory;
mod moving;
mod terms;
mod vectors;

#[allow(warnings, clippy::all)]
mod rules {
    include!(concat!(env!("OUT_DIR"), "/rules.rs"));
}

pub use constant::{compare, evaluate, is_address};
pub use facts::Orders;
#[cfg(feature = "rule-coverage")]
pub use rules::{forget_rule_coverage, rule_coverage};

use crate::edit;
use crate::unit::{Unit, is_overflow_test};
use bits::Bits;
use cranelift_entity::SecondaryMap;
use cranelift_entity::packed_option::PackedOption;
use nilas_ir::{HandlerId, Inst, IntCond, Member, Op, Traits, Type, Value};
use rustc_hash::FxHashMap;
use std::hash::{Hash, Hasher};
use std::ops::Range;

/// How deeply rules may build on each other's results.
const MAX_REWRITE_DEPTH: u32 = 8;

#[derive(Default)]
pub struct Fold {
    values: SecondaryMap<Value, ValueState>,
    handlers: SecondaryMap<HandlerId, HandlerState>,
    /// The current handler and its dominators.
    open: Vec<HandlerId>,
    expressions: FxHashMap<Expression, Value>,
    facts: Vec<facts::Fact>,
    memory: memory::Memory,
    /// The current handler's new body.
    body: Vec<Value>,
    /// The edges by which the current handler can be entered.
    entries: Vec<nilas_ir::analysis::Predecessor>,
    /// Handlers with parameters, met before all their arguments.
    headers: Vec<HandlerId>,
    pub found: Found,
}

/// What the last walk did.
#[derive(Clone, Copy, Default)]
pub struct Found {
    pub changed: bool,
    /// Another walk is likely to find more.
    pub is_unfinished: bool,
}

#[derive(Clone, Copy, Default)]
struct ValueState {
    bits: Bits,
    home: PackedOption<HandlerId>,
    /// A computation that has this for its newest operand, or `NONE`.
    user: Value,
    /// Its newest fact, counted from 1.
    fact: u32,
}

#[derive(Clone, Default)]
struct HandlerState {
    leaves: control::Leaves,
    is_open: bool,
    /// Its stretch of the memory's writes.
    writes: Range<u32>,
    /// How many writes to all shared memory stand in it and its dominators.
    barriers: u32,
    /// The same for calls that preserve no register.
    costly_calls: u32,
    /// The last search for writes that met it.
    search: u32,
}

#[derive(Clone, Copy, PartialEq, Eq)]
struct Expression {
    op: Op,
    ty: Type,
    args: [Value; 3],
    attribute: u64,
}

impl Hash for Expression {
    #[inline]
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u64(u64::from(self.args[0].as_bits()) << 32 | u64::from(self.args[1].as_bits()));
        state.write_u64(self.attribute << 8 | self.op as u64);
        state.write_u32(self.args[2].as_bits());
    }
}

pub struct Folder<'a> {
    unit: Unit<'a>,
    state: &'a mut Fold,
    handler: HandlerId,
    /// The instruction being folded, from which new ones derive.
    origin: Value,
    depth: u32,
}

/// Empties a table, at a cost that suits this function rather than the largest so far.
fn reset_table<K: Eq + Hash, V>(table: &mut FxHashMap<K, V>, size: usize) {
    if table.capacity() > 16 * size + 1024 {
        *table = FxHashMap::default();
    }
    table.clear();
}

impl Fold {
    pub fn run(&mut self, unit: &mut Unit) -> bool {
        unit.need_dominators();
        if unit.is_raw {
            unit.aliases.update(unit.f);
        }
        self.values.clear();
        self.values.resize(unit.f.insts.len());
        self.handlers.clear();
        self.handlers.resize(unit.f.handlers.len());
        self.open.clear();
        self.facts.clear();
        self.headers.clear();
        reset_table(&mut self.expressions, unit.f.insts.len());
        self.memory.reset(unit.f.insts.len());
        self.found = Found::default();
        let (handler, origin) = (HandlerId::ENTRY, Value::NONE);
        Folder { unit: unit.reborrow(), state: self, handler, origin, depth: 0 }.walk();
        self.found.changed
    }
}

impl Folder<'_> {
    fn walk(&mut self) {
        for index in 0..self.unit.graph.dominators.preorder().len() {
            let handler = self.unit.graph.dominators.preorder()[index];
            if self.enter(handler) {
                self.fold_body();
            }
        }
        self.finish();
    }

    #[inline]
    fn is_open(&self, handler: HandlerId) -> bool {
        self.state.handlers[handler].is_open
    }

    #[inline]
    fn bits(&self, value: Value) -> Bits {
        let inst = &self.unit.f[value];
        match inst.op {
            Op::Int if inst.ty != Type::I128 => Bits::exactly(inst.ty, inst.attribute),
            _ => self.state.values[value].bits,
        }
    }

    fn fold_body(&mut self) {
        self.state.body.clear();
        let count = self.unit.f.body(self.handler).len() - 1;
        let mut index = 0;
        let mut goes_on = true;
        while goes_on && index < count {
            let body = self.unit.f.body(self.handler);
            let (value, next) = (body[index], body[index + 1]);
            if is_overflow_test(self.unit.f[next].op) && self.fold_checked(value, next) {
                index += 1;
            } else {
                goes_on = self.fold(value);
            }
            index += 1;
        }
        let exit = self.unit.f.exit(self.handler);
        self.state.handlers[self.handler].leaves =
            if goes_on { self.fold_exit(exit) } else { control::Leaves::Never };
        self.state.handlers[self.handler].writes.end = self.state.memory.write_count();
        self.state.body.push(exit);
        edit::set_body(self.unit.f, self.handler, &self.state.body);
    }

    /// Folds an instruction of the original body, and tells whether control can get past it.
    #[inline]
    fn fold(&mut self, value: Value) -> bool {
        self.origin = value;
        self.unit.f.resolve_operands(value);
        let inst = &self.unit.f[value];
        let observed = match inst.op {
            Op::Load | Op::Store => Some(inst.args[0]),
            Op::Sdiv | Op::Udiv | Op::Srem | Op::Urem => Some(inst.args[1]),
            Op::Call => Some(self.unit.f.operands(value)[0]),
            _ => None,
        };
        if observed.is_some_and(|operand| self.unit.f[operand].op == Op::Poison) {
            return false;
        }
        let new = match inst.op {
            // An earlier optimiser has forwarded what could be.
            op if !self.unit.is_raw && op.is(Traits::READS | Traits::WRITES) => self.keep(value),
            Op::Load => self.load(value),
            op if op.is(Traits::WRITES) => return self.effect(value),
            _ => self.reduce(value),
        };
        self.replace(value, new);
        true
    }

    #[inline]
    fn replace(&mut self, old: Value, new: Value) {
        if old != new {
            edit::replace(self.unit.f, old, new);
            self.state.found.changed = true;
        }
    }

    /// Keeps an operation as it is beside its overflow test, so that one instruction can do both.
    fn fold_checked(&mut self, value: Value, test: Value) -> bool {
        let f = &*self.unit.f;
        if !matches!(f[value].op, Op::Add | Op::Sub | Op::Mul) || f[value].args != f[test].args {
            return false;
        }
        self.fold(test);
        if self.unit.f[test].op == Op::Alias {
            self.fold(value);
            return true;
        }
        self.state.body.pop();
        self.unit.f.resolve_operands(value);
        self.order_operands(value);
        *self.latest_like(value) = value;
        self.keep(value);
        self.state.values[value].bits = self.bits_of(value);
        self.state.body.push(test);
        true
    }

    /// The simplest value that equals a new computation.
    fn emit(&mut self, inst: Inst) -> Value {
        let value = edit::derive(self.unit.f, self.origin, inst);
        self.depth += 1;
        let value = self.reduce(value);
        self.depth -= 1;
        value
    }

    /// The simplest value that equals a computation. If that is the computation, it joins the body.
    fn reduce(&mut self, value: Value) -> Value {
        if !self.unit.module.runtime.stack_maps.is_empty() {
            self.pin_addresses(value);
        }
        self.order_operands(value);
        // The rest knows only scalars, and values that are moved whole.
        if self.unit.f[value].works_on_lanes() {
            return self.rewrite_lanes(value).unwrap_or_else(|| self.number(value));
        }
        if let Some(simpler) = self.fold_constants(value) {
            return simpler;
        }
        let bits = self.bits_of(value);
        let Inst { op, ty, args: [a, b, c], .. } = self.unit.f[value];
        if bits.zeros | bits.ones != 0 && bits.max(ty) == bits.ones {
            return self.unit.f.int(ty, bits.ones.into());
        }
        let truth = match op {
            _ if !self.unit.is_raw => None,
            Op::Icmp => self.decide(self.unit.f[value].get(), a, b),
            Op::Select => self.truth(a),
            _ if is_overflow_test(op) => self.cannot_overflow(op, a, b).then_some(false),
            _ => None,
        };
        if let Some(truth) = truth {
            return if op == Op::Select {
                [c, b][usize::from(truth)]
            } else {
                self.unit.f.int(ty, truth.into())
            };
        }
        if self.depth < MAX_REWRITE_DEPTH {
            let rewritten = match op {
                Op::Tag | Op::Field => self.project(value),
                _ => rules::constructor_rewrite(self, value),
            };
            if let Some(rewritten) = rewritten {
                return rewritten;
            }
        }
        self.state.values[value].bits = bits;
        self.number(value)
    }

    #[inline]
    fn bits_of(&self, value: Value) -> Bits {
        let inst = &self.unit.f[value];
        if bits::is_tracked(inst.ty) {
            Bits::of(self.unit.f, inst, |value| self.bits(value))
        } else {
            Bits::default()
        }
    }

    /// Puts a constant second, where rules look for it.
    #[inline]
    fn order_operands(&mut self, value: Value) {
        let f = &mut *self.unit.f;
        let Inst { op, args: [a, b, _], .. } = f[value];
        if (op == Op::Icmp || op.is(Traits::COMMUTES)) && f[a].op.is_constant() {
            let is_number = |value: Value| matches!(f[value].op, Op::Int | Op::Float);
            if !f[b].op.is_constant() || is_number(a) && !is_number(b) {
                f[value].args.swap(0, 1);
                if op == Op::Icmp {
                    f[value] = f[value].with(f[value].get::<IntCond>().swapped());
                }
            }
        }
    }

    #[inline]
    fn fold_constants(&mut self, value: Value) -> Option<Value> {
        let f = &mut *self.unit.f;
        let inst = &f[value];
        let operands = &inst.args[..inst.op.info().operands.len()];
        let (&first, &last) = (operands.first()?, operands.last()?);
        let (a, b) = (&f[first], &f[last]);
        if !a.op.is_constant() && !b.op.is_constant() {
            return None;
        }
        match (inst.op, a.op, b.op) {
            (Op::Select | Op::Fma | Op::Freeze, ..) => None,
            (_, Op::Poison, _) | (_, _, Op::Poison) => Some(f.poison(f[value].ty)),
            (Op::Bitcast | Op::Trunc, Op::Undef, _) => Some(f.undef(f[value].ty)),
            (Op::Tag | Op::Field, ..) => None,
            (_, Op::Undef, _) | (_, _, Op::Undef) => {
                let zero = |f: &mut nilas_ir::Function, operand| match f[operand] {
                    Inst { op: Op::Undef, ty, .. } => f.constant(Inst::number(ty, 0)),
                    _ => operand,
                };
                edit::map_operands(f, value, zero);
                self.order_operands(value);
                self.fold_constants(value)
            }
            (_, Op::Int | Op::Float, Op::Int | Op::Float) | (Op::Bitcast, Op::Vector, _) => {
                evaluate(inst, a, b).map(|result| f.constant(result))
            }
            _ => None,
        }
    }

    /// The tag or a field of a record whose construction is in sight.
    fn project(&mut self, projection: Value) -> Option<Value> {
        let inst = self.unit.f[projection];
        let (member, record) = (inst.get::<Member>(), self.unit.f[inst.args[0]]);
        if inst.op == Op::Tag && !self.unit.module.records[member.record].has_tag() {
            return Some(self.unit.f.int(inst.ty, 0));
        }
        let is_built = |value: Value| self.unit.f[value].op == Op::Record;
        if record.op == Op::Select && record.args[1..].iter().all(|&arm| is_built(arm)) {
            let arms =
                [1, 2].map(|arm| self.emit(Inst::new(inst.op, inst.ty, &[record.args[arm]]).with(member)));
            return Some(self.choose(record.args[0], arms[0], arms[1]));
        }
        let built = (record.op == Op::Record).then(|| record.get::<Member>())?;
        (built.record == member.record).then(|| match inst.op {
            Op::Tag => self.unit.f.int(inst.ty, built.variant.into()),
            _ if built.variant == member.variant => {
                self.unit.f.operands(inst.args[0])[usize::from(member.field)]
            }
            _ => self.unit.f.poison(inst.ty),
        })
    }

    #[inline]
    fn expression(&self, value: Value) -> Expression {
        let Inst { op, ty, mut args, attribute, .. } = self.unit.f[value];
        if op.is(Traits::COMMUTES) && args[0] > args[1] {
            args.swap(0, 1);
        }
        Expression { op, ty, args, attribute }
    }

    /// An equal computation that dominates this one, or else this one.
    #[inline]
    fn number(&mut self, value: Value) -> Value {
        let op = self.unit.f[value].op;
        if op.is(Traits::UNIQUE | Traits::LIST) {
            return self.keep(value);
        }
        let earlier = *self.latest_like(value);
        // What an earlier optimiser computes twice, it did not want in a register all the way between.
        let is_near = |home: HandlerId| home == self.handler || self.unit.is_raw && self.is_open(home);
        if earlier == value {
            return self.keep(value);
        }
        if !is_near(self.state.values[earlier].home.unwrap()) {
            *self.latest_like(value) = value;
            return self.keep(value);
        }
        let flags = self.unit.f[value].flags;
        self.unit.f[earlier].flags &= flags;
        // What followed from a flag, here or in an operand, may no longer hold.
        self.state.values[earlier].bits = self.bits_of(earlier);
        earlier
    }

    /// Where the latest computation like this one is noted. If there was none, it is this one. Most are the first
    /// to have their newest operand, and need no hashing.
    #[inline]
    fn latest_like(&mut self, value: Value) -> &mut Value {
        let expression = self.expression(value);
        if let Some(newest) = expression.args.into_iter().filter(|&arg| arg != Value::NONE).max() {
            let user = self.state.values[newest].user;
            if user == Value::NONE {
                self.state.values[newest].user = value;
            }
            if user == Value::NONE || self.expression(user) == expression {
                return &mut self.state.values[newest].user;
            }
        }
        self.state.expressions.entry(expression).or_insert(value)
    }

    #[inline]
    fn keep(&mut self, value: Value) -> Value {
        self.state.values[value].home = self.handler.into();
        self.state.body.push(value);
        value
    }
}
