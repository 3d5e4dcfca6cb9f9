//! The statements of a generated function. Some branch, but all come together again.

use super::{Body, Callee};
use nilas::ir::{Checked, HandlerId, Member, RecordId, Signature, Type, Value};

/// The most statements that a call of any function may run.
const COST_LIMIT: u64 = 3000;

impl Body<'_> {
    /// `depth` bounds how far statements nest within it.
    pub fn statement(&mut self, depth: u32) {
        self.own.cost += self.rounds;
        match self.world.random.u8(..20) {
            0..3 => self.write_memory(),
            3 | 4 => self.call(),
            5..8 if depth > 0 => self.diamond(depth - 1),
            8 | 9 if depth > 0 => self.checked(depth - 1),
            10 => self.set_payload(),
            11 => self.use_payload(),
            12 | 13 => {
                let ty = self.world.any_type(self.build.module());
                let value = self.expression(ty, 3);
                self.absorb(value);
            }
            _ => {
                let target = self.world.pick(&self.variables);
                let value = self.expression(target.ty, 2);
                self.build.set(target.variable, value);
            }
        }
    }

    /// Fills a handler that leads to `join`. What it defines is not in scope afterwards.
    fn arm(&mut self, handler: HandlerId, join: HandlerId, fill: impl FnOnce(&mut Self)) {
        let scope = self.recent.len();
        self.build.switch_to(handler);
        fill(self);
        self.build.jump(join);
        self.recent.truncate(scope);
        self.build.switch_to(join);
    }

    fn diamond(&mut self, depth: u32) {
        let [yes, no, join] = [5, 10, u8::MAX].map(|odds| self.new_handler(odds));
        self.branch(yes, no);
        for handler in [yes, no] {
            let count = self.world.random.usize(..3);
            self.arm(handler, join, |body| (0..count).for_each(|_| body.statement(depth)));
        }
    }

    /// A checked operation whose cold handler does some work and rejoins.
    fn checked(&mut self, depth: u32) {
        use Checked::*;
        let operation = self.world.pick(&[
            Add, Add, Sub, Mul, Uadd, Usub, Umul, Sdiv, Srem, Udiv, Urem, Shl, Lshr, Ashr, Sshl, Ushl,
        ]);
        let ty = self.world.integer();
        let (left, right) = (self.expression(ty, 1), self.expression(ty, 1));
        let (failure, join) = (self.build.handler(&[ty]), self.build.handler(&[]));
        let result = self.build.checked(operation, left, right, failure.with(&[Value::WRAPPED]));
        self.arm(self.build.current(), join, |body| body.keep(result));
        self.arm(failure, join, |body| {
            let wrapped = body.build.handler_param(failure, 0);
            body.absorb(wrapped);
            body.call();
            body.statement(depth);
        });
    }

    fn set_payload(&mut self) {
        let [some, none, join] = [10, 10, u8::MAX].map(|odds| self.new_handler(odds));
        self.branch(some, none);
        for handler in [some, none] {
            self.arm(handler, join, |body| {
                let ty = body.payload.ty;
                let value = if handler == some { body.expression(ty, 1) } else { body.build.poison(ty) };
                body.build.set(body.payload.variable, value);
                body.build.set(body.has_payload, i64::from(handler == some));
            });
        }
    }

    fn use_payload(&mut self) {
        let (is_there, payload) = (self.build.get(self.has_payload), self.build.get(self.payload.variable));
        if self.world.random.bool() {
            let otherwise = self.expression(self.payload.ty, 0);
            let value = self.build.select(is_there, payload, otherwise);
            return self.keep(value);
        }
        let [some, join] = [10, u8::MAX].map(|odds| self.new_handler(odds));
        self.build.branch(is_there, some, join);
        self.arm(some, join, |body| body.keep(payload));
    }

    /// An earlier function that this one can afford to call, perhaps of just this signature.
    pub fn callee(&mut self, signature: Option<&Signature>) -> Option<Callee> {
        let fits = |callee: &&Callee| {
            self.own.cost + self.rounds * callee.cost <= COST_LIMIT
                && signature.is_none_or(|wanted| callee.signature == *wanted)
        };
        let candidates: Vec<&Callee> = self.world.callees.iter().filter(fits).collect();
        let callee = self.world.random.choice(candidates)?.clone();
        self.own.cost += self.rounds * callee.cost;
        Some(callee)
    }

    pub fn arguments(&mut self, callee: &Callee) -> Vec<Value> {
        callee.signature.params.iter().map(|param| self.expression(param.ty, 1)).collect()
    }

    fn call(&mut self) {
        let Some(callee) = self.callee(None) else { return };
        let (arguments, mut address) = (self.arguments(&callee), self.build.address(callee.symbol));
        if self.world.random.u8(..4) == 0
            && let Some(other) = self.callee(Some(&callee.signature))
        {
            let (condition, other) = (self.expression(Type::I1, 1), self.build.address(other.symbol));
            address = self.build.select(condition, address, other);
        }
        let call = self.build.call_indirect(&callee.signature, address, &arguments);
        let results: Vec<Value> =
            (0..callee.signature.results.len()).map(|index| self.build.result(call, index)).collect();
        for result in results {
            match self.world.random.u8(..5) {
                0 => {}
                1 => self.absorb(result),
                _ => self.keep(result),
            }
        }
    }

    /// Puts a value in a variable of its type, or else in the hash.
    pub fn keep(&mut self, value: Value) {
        let ty = self.build.type_of(value);
        let places: Vec<_> = self.variables.iter().filter(|place| place.ty == ty).collect();
        match self.world.random.choice(places) {
            Some(place) => self.build.set(place.variable, value),
            None => self.absorb(value),
        }
    }

    /// The record type whose values have this type.
    pub fn record_of(&self, ty: Type) -> Option<RecordId> {
        self.world
            .records
            .iter()
            .copied()
            .find(|&record| self.build.module().record_value_type(record) == Some(ty))
    }

    /// Makes the hash depend on all of a value.
    pub fn absorb(&mut self, value: Value) {
        let ty = self.build.type_of(value);
        if let Some(record) = self.record_of(ty) {
            return self.absorb_record(record, value);
        }
        if ty.is_vector() {
            return self.absorb_vector(value);
        }
        let mut word = if ty.is_float() { self.float_bits(value) } else { value };
        if self.build.type_of(word) == Type::I128 {
            let upper = self.build.lshr(word, 64);
            word = self.build.add(word, upper);
        }
        let (word, hash) = (self.resize(word, Type::I64), self.build.get(self.hash));
        let turned = self.build.rotl(hash, 23);
        let spread = self.build.mul(turned, 1_000_003);
        let mixed = self.build.add(spread, word);
        self.build.set(self.hash, mixed);
    }

    fn absorb_record(&mut self, record: RecordId, value: Value) {
        let counts: Vec<usize> =
            self.build.module().records[record].variants.iter().map(|variant| variant.fields.len()).collect();
        let (arms, join): (Vec<HandlerId>, _) =
            (counts.iter().map(|_| self.new_handler(10)).collect(), self.build.handler(&[]));
        let tag = self.build.tag(record, value);
        self.absorb(tag);
        self.build.switch(tag, arms[0], (1..).zip(arms[1..].iter().copied()));
        for ((variant, handler), count) in (0..).zip(arms).zip(counts) {
            self.arm(handler, join, |body| {
                for field in 0..count as u16 {
                    let part = body.build.field(Member { record, variant, field }, value);
                    body.absorb(part);
                }
            });
        }
    }
}
