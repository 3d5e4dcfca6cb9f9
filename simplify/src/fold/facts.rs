//! What the branches that led here say of integers and pointers: their order and their ranges.

use super::bits::{is_tracked, mask, sign_bit};
use super::{Folder, constant};
use nilas_ir::{HandlerId, Inst, IntCond, Op, Type, Value};

/// How many facts about one value a question looks at, the newest first.
const MAX_FACTS: usize = 6;
/// How many operands or facts away a range is looked for.
const RANGE_DEPTH: u32 = 2;

/// How a value compares with another, in a handler and those that it dominates.
#[derive(Clone, Copy)]
pub struct Fact {
    cond: IntCond,
    other: Value,
    handler: HandlerId,
    /// The one before it about the same value, counted from 1.
    previous: u32,
}

/// A set of the ways in which two integers can stand to each other, signed and unsigned at once.
#[derive(Clone, Copy)]
pub struct Orders(u8);

impl Orders {
    const ALL: Orders = Orders(0b11111);
    /// Signed and unsigned agree.
    const SAME_SIGN: Orders = Orders(0b10011);

    pub fn of(cond: IntCond) -> Orders {
        const EQUAL: u8 = 1;
        const LESS: u8 = 0b00110;
        const BELOW: u8 = 0b01010;
        let sets = [EQUAL, LESS, !(LESS | EQUAL), BELOW, !(BELOW | EQUAL)];
        let set = sets[cond as usize / 2];
        Orders(if (cond as u8).is_multiple_of(2) { set } else { !set } & Orders::ALL.0)
    }

    fn keep(&mut self, other: Orders) {
        self.0 &= other.0;
    }

    pub fn decide(self, cond: IntCond) -> Option<bool> {
        let holding = self.0 & Orders::of(cond).0;
        if holding == self.0 { Some(true) } else { (holding == 0).then_some(false) }
    }
}

/// Inclusive bounds. They cross only in code that never runs.
#[derive(Clone, Copy)]
pub struct Span {
    pub min: i128,
    pub max: i128,
}

#[derive(Clone, Copy)]
pub struct Range {
    pub unsigned: Span,
    pub signed: Span,
}

impl Span {
    fn narrow(&mut self, other: Span) {
        *self = Span { min: self.min.max(other.min), max: self.max.min(other.max) };
    }

    fn contains(self, other: Span) -> bool {
        self.min <= other.min && other.max <= self.max
    }

    fn plus(self, other: Span) -> Span {
        Span { min: self.min + other.min, max: self.max + other.max }
    }

    fn minus(self, other: Span) -> Span {
        Span { min: self.min - other.max, max: self.max - other.min }
    }

    fn times(self, other: Span) -> Span {
        let [a, b, c, d] =
            [(self.min, other.min), (self.min, other.max), (self.max, other.min), (self.max, other.max)]
                .map(|(x, y)| x.saturating_mul(y));
        Span { min: a.min(b).min(c).min(d), max: a.max(b).max(c).max(d) }
    }

    fn exclude(&mut self, other: Span) {
        if other.min == other.max {
            self.min += i128::from(self.min == other.min);
            self.max -= i128::from(self.max == other.max);
        }
    }

    fn order(self, other: Span, less: IntCond, orders: &mut Orders) {
        let greater = less.swapped();
        if self.max <= other.min {
            orders.keep(Orders::of(if self.max < other.min { less } else { greater.negated() }));
        }
        if self.min >= other.max {
            orders.keep(Orders::of(if self.min > other.max { greater } else { less.negated() }));
        }
    }
}

impl Range {
    fn full(ty: Type) -> Range {
        let half = i128::from(sign_bit(ty));
        Range { unsigned: Span { min: 0, max: mask(ty).into() }, signed: Span { min: -half, max: half - 1 } }
    }

    /// Keeps the values that compare so with one in `other`.
    fn assume(&mut self, cond: IntCond, other: Range) {
        use IntCond::*;
        let (span, bound) = if cond.is_signed() {
            (&mut self.signed, other.signed)
        } else {
            (&mut self.unsigned, other.unsigned)
        };
        match cond {
            Slt | Ult => span.max = span.max.min(bound.max - 1),
            Sle | Ule => span.max = span.max.min(bound.max),
            Sgt | Ugt => span.min = span.min.max(bound.min + 1),
            Sge | Uge => span.min = span.min.max(bound.min),
            Eq => {
                span.narrow(bound);
                self.signed.narrow(other.signed);
            }
            Ne => {
                span.exclude(bound);
                self.signed.exclude(other.signed);
            }
        }
    }
}

impl Folder<'_> {
    /// Notes how two values compare from here on.
    pub(super) fn assume_order(&mut self, cond: IntCond, a: Value, b: Value) {
        for (subject, fact) in [(a, (cond, b)), (b, (cond.swapped(), a))] {
            if !self.unit.f[subject].op.is_constant() {
                let previous = self.newest_fact(subject);
                self.state.facts.push(Fact { cond: fact.0, other: fact.1, handler: self.handler, previous });
                self.state.values[subject].fact = self.state.facts.len() as u32;
            }
        }
    }

    /// Notes that an `i1` has this value from here on.
    pub(super) fn assume(&mut self, condition: Value, truth: i128, depth: u32) {
        let Inst { op, args: [a, b, c], .. } = self.unit.f[condition];
        if op == Op::Icmp {
            let cond: IntCond = self.unit.f[condition].get();
            return self.assume_order(if truth != 0 { cond } else { cond.negated() }, a, b);
        }
        let known = self.unit.f.int(Type::I1, truth);
        self.assume_order(IntCond::Eq, condition, known);
        let is = |value, bit| self.unit.f.as_int(value).is_some_and(|int| int & 1 == bit);
        let parts = match (op, truth) {
            _ if depth == 0 => return,
            (Op::And, 1) | (Op::Or, 0) => [a, b],
            (Op::Select, 1) if is(c, 0) => [a, b],
            (Op::Select, 0) if is(b, 1) => [a, c],
            (Op::Xor, _) if is(b, 1) => return self.assume(a, truth ^ 1, depth - 1),
            _ => return,
        };
        parts.into_iter().for_each(|part| self.assume(part, truth, depth - 1));
    }

    /// Drops the facts of handlers that the walk has left.
    #[inline]
    fn newest_fact(&mut self, value: Value) -> u32 {
        let mut index = self.state.values[value].fact;
        while index != 0 && !self.is_open(self.state.facts[index as usize - 1].handler) {
            index = self.state.facts[index as usize - 1].previous;
            self.state.values[value].fact = index;
        }
        index
    }

    #[inline]
    fn for_facts(&mut self, value: Value, mut visit: impl FnMut(&mut Self, Fact)) {
        let mut index = self.newest_fact(value);
        for _ in 0..MAX_FACTS {
            let Some(&fact) = self.state.facts.get((index as usize).wrapping_sub(1)) else { break };
            visit(self, fact);
            index = fact.previous;
        }
    }

    /// The range of an integer of at most 64 bits.
    pub(super) fn range(&mut self, value: Value) -> Range {
        self.range_within(value, RANGE_DEPTH)
    }

    fn range_within(&mut self, value: Value, depth: u32) -> Range {
        let inst = &self.unit.f[value];
        if inst.op == Op::Int {
            let exactly = |value| Span { min: value, max: value };
            return Range { unsigned: exactly(inst.attribute.into()), signed: exactly(inst.signed()) };
        }
        let (ty, bits) = (inst.ty, self.bits(value));
        let mut range = Range::full(ty);
        let positive = Span { min: 0, max: range.signed.max };
        range.unsigned = Span { min: bits.ones.into(), max: bits.max(ty).into() };
        if depth > 0 {
            self.narrow_by_operands(value, &mut range, depth - 1);
            self.for_facts(value, |folder, fact| {
                let other = folder.range_within(fact.other, if depth == RANGE_DEPTH { 1 } else { 0 });
                range.assume(fact.cond, other);
            });
        }
        if positive.contains(range.unsigned) {
            range.signed.narrow(range.unsigned);
        }
        if positive.contains(range.signed) {
            range.unsigned.narrow(range.signed);
        }
        range
    }

    fn narrow_by_operands(&mut self, value: Value, range: &mut Range, depth: u32) {
        let Inst { op, ty, args: [a, b, _], .. } = self.unit.f[value];
        match op {
            Op::Zext => range.unsigned.narrow(self.range_within(a, depth).unsigned),
            Op::Sext => range.signed.narrow(self.range_within(a, depth).signed),
            Op::Urem => range.assume(IntCond::Ult, self.range_within(b, 0)),
            Op::Umin | Op::And => range.assume(IntCond::Ule, self.range_within(b, 0)),
            Op::Add if self.unit.f[b].op == Op::Int => {
                let (a, step, full) =
                    (self.range_within(a, depth), self.range_within(b, 0).signed, Range::full(ty));
                if full.unsigned.contains(a.unsigned.plus(step)) {
                    range.unsigned.narrow(a.unsigned.plus(step));
                }
                if full.signed.contains(a.signed.plus(step)) {
                    range.signed.narrow(a.signed.plus(step));
                }
            }
            _ => {}
        }
    }

    /// Whether a comparison is sure to hold, or sure to fail.
    pub(super) fn decide(&mut self, cond: IntCond, a: Value, b: Value) -> Option<bool> {
        use IntCond::*;
        let mut orders = if a == b { Orders::of(Eq) } else { Orders::ALL };
        let is_bound_constant = self.unit.f[b].op == Op::Int;
        self.for_facts(a, |folder, first| {
            if first.other == b {
                orders.keep(Orders::of(first.cond));
            } else if !is_bound_constant {
                folder.for_facts(first.other, |_, second| {
                    if let (true, Some(cond)) = (second.other == b, chain(first.cond, second.cond)) {
                        orders.keep(Orders::of(cond));
                    }
                });
            }
        });
        let f = &*self.unit.f;
        if is_tracked(f[a].ty) {
            if matches!(f[a].op, Op::Urem) && f[a].args[1] == b {
                orders.keep(Orders::of(Ult));
            }
            let (x, y) = (self.bits(a), self.bits(b));
            if x.ones & y.zeros | x.zeros & y.ones != 0 {
                orders.keep(Orders::of(Ne));
            }
            let (x, y) = (self.range(a), self.range(b));
            x.unsigned.order(y.unsigned, Ult, &mut orders);
            x.signed.order(y.signed, Slt, &mut orders);
            if x.signed.min >= 0 && y.signed.min >= 0 {
                orders.keep(Orders::SAME_SIGN);
            }
        } else if f.as_int(b) == Some(0) && constant::is_address(f, self.unit.module, a) {
            orders.keep(Orders::of(Ugt));
        }
        orders.decide(cond)
    }

    /// The value of an `i1`, if it is settled here.
    pub(super) fn truth(&mut self, condition: Value) -> Option<bool> {
        let inst = self.unit.f[condition];
        match inst.op {
            Op::Int => Some(inst.attribute != 0),
            // One that stands in this handler was asked when it was met.
            Op::Icmp if self.state.values[condition].home == self.handler.into() => None,
            Op::Icmp => self.decide(inst.get(), inst.args[0], inst.args[1]),
            _ => {
                let Span { min, max } = self.range(condition).unsigned;
                (min == max).then_some(min != 0)
            }
        }
    }

    /// Whether the operands of an overflow test leave no room for it to be true.
    pub(super) fn cannot_overflow(&mut self, op: Op, a: Value, b: Value) -> bool {
        let ty = self.unit.f[a].ty;
        if !is_tracked(ty) {
            return false;
        }
        let (x, y, full) = (self.range(a), self.range(b), Range::full(ty));
        match op {
            Op::SaddOverflows => full.signed.contains(x.signed.plus(y.signed)),
            Op::SsubOverflows => full.signed.contains(x.signed.minus(y.signed)),
            Op::SmulOverflows => full.signed.contains(x.signed.times(y.signed)),
            Op::UaddOverflows => full.unsigned.contains(x.unsigned.plus(y.unsigned)),
            Op::UmulOverflows => full.unsigned.contains(x.unsigned.times(y.unsigned)),
            _ => self.decide(IntCond::Uge, a, b) == Some(true),
        }
    }
}

/// How `a` stands to `c`, given how it stands to `b` and how `b` stands to `c`.
fn chain(first: IntCond, second: IntCond) -> Option<IntCond> {
    let or_equal = |cond: IntCond| cond.swapped().negated();
    match (first, second) {
        (IntCond::Eq, other) | (other, IntCond::Eq) => Some(other),
        (IntCond::Ne, _) | (_, IntCond::Ne) => None,
        _ if first == second => Some(first),
        // Of a strict order and its loose form, the strict one has the even number.
        _ if or_equal(first) == second => Some(if (first as u8).is_multiple_of(2) { first } else { second }),
        _ => None,
    }
}
