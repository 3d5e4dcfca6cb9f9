//! Integers wider than 128 bits. The parts of one are its 64-bit words, lowest first, and then the bits
//! that are left over.

use super::cast::{Cast, Sign};
use super::{Body, Typed, Values};
use crate::llvm::types::{Shape, Ty};
use nilas_ir::{IntCond, Op, Type, Value};

const WORD_BITS: u32 = 64;

impl Body<'_, '_> {
    fn width(&self, ty: Ty) -> Option<u32> {
        self.types.wide_bits(ty).or(ty.is_int().then(|| ty.bits()))
    }

    /// An integer of any width as whole words.
    pub(super) fn words(&mut self, integer: Typed, sign: Sign) -> Values {
        let mut words = self.values(integer);
        let top =
            Typed { ty: self.types.scalars(integer.ty)[words.len() - 1], value: words[words.len() - 1] };
        words.pop();
        if top.ty.bits() <= WORD_BITS {
            words.push(self.resize(top, Ty::I64, sign));
        } else {
            let whole = self.extended(top.ty, top.value, sign);
            let upper = self.builder.lshr(whole, i64::from(WORD_BITS));
            words.extend([whole, upper].map(|half| self.builder.trunc(Type::I64, half)));
        }
        words
    }

    /// The integer of any width that has the lowest bits of enough words.
    pub(super) fn join_words(&mut self, ty: Ty, words: &[Value]) -> Typed {
        if ty.mach() == Type::I128 {
            let [lower, upper] = [words[0], words[1]].map(|word| self.builder.zext(Type::I128, word));
            let upper = self.builder.shl(upper, i64::from(WORD_BITS));
            return Typed { ty, value: self.builder.or(lower, upper) };
        }
        let parts = self.types.scalars(ty).into_iter().zip(words);
        let parts: Values = parts
            .map(|(part, &value)| self.resize(Typed { ty: Ty::I64, value }, part, Sign::Unsigned))
            .collect();
        self.assemble(ty, &parts)
    }

    /// The word that extends these.
    fn filler(&mut self, words: &[Value], sign: Sign) -> Value {
        match sign {
            Sign::Signed => self.builder.ashr(words[words.len() - 1], i64::from(WORD_BITS - 1)),
            Sign::Unsigned => self.number(Ty::I64, 0),
        }
    }

    pub(super) fn wide_constant(&mut self, ty: Ty, words: &[u64]) -> Typed {
        let words: Values = words.iter().map(|&word| self.number(Ty::I64, word.into())).collect();
        self.join_words(ty, &words)
    }

    pub(super) fn wide_cast(&mut self, cast: Cast, from: Typed, to: Ty) -> Option<Typed> {
        if cast == Cast::Bits {
            return self.wide_bitcast(from, to);
        }
        let (from_bits, to_bits) = (self.width(from.ty)?, self.width(to)?);
        let sign = match cast {
            Cast::Extend(sign) if from_bits < to_bits => sign,
            Cast::Truncate if from_bits > to_bits => Sign::Unsigned,
            _ => return None,
        };
        let mut words = self.words(from, sign);
        let filler = self.filler(&words, sign);
        words.resize(to_bits.div_ceil(WORD_BITS) as usize, filler);
        Some(self.join_words(to, &words))
    }

    /// To or from a vector, by way of one of words.
    fn wide_bitcast(&mut self, from: Typed, to: Ty) -> Option<Typed> {
        let bits = |ty| self.types.wide_bits(ty).unwrap_or(self.types.bits(ty));
        let bits = Some(bits(to)).filter(|&to| to == bits(from.ty) && to.is_multiple_of(WORD_BITS))?;
        let vector = self.types.intern(Shape::Vector { element: Ty::I64, count: (bits / WORD_BITS).into() });
        let [source, target] =
            [from.ty, to].map(|ty| if self.types.wide_bits(ty).is_some() { vector } else { ty });
        let from = if source == from.ty { from } else { self.of_lanes(vector, &self.values(from)) };
        let result = self.reinterpret(from, target);
        if target == to {
            return Some(result);
        }
        let words = self.lanes(result);
        Some(self.assemble(to, &words))
    }

    pub(super) fn wide_binary(&mut self, op: Op, left: Typed, right: Typed) -> Option<Typed> {
        let sign = if matches!(op, Op::Sdiv | Op::Srem | Op::Ashr) { Sign::Signed } else { Sign::Unsigned };
        let (a, b) = (self.words(left, sign), self.words(right, sign));
        let words = match op {
            Op::And | Op::Or | Op::Xor => {
                a.iter().zip(&b).map(|(&a, &b)| self.builder.apply(op, &[a, b])).collect()
            }
            Op::Add | Op::Sub => self.carry_through(op, &a, &b),
            Op::Mul => self.multiply(&a, &b),
            Op::Shl | Op::Lshr | Op::Ashr => self.shift(op, a, b[0]),
            Op::Udiv | Op::Urem => self.divide(&a, &b)[usize::from(op == Op::Urem)].clone(),
            Op::Sdiv | Op::Srem => {
                let [a_sign, b_sign] = [&a, &b].map(|words| self.filler(words, sign));
                let (a, b) = (self.negate_if(a_sign, &a), self.negate_if(b_sign, &b));
                let result_sign = if op == Op::Srem { a_sign } else { self.builder.xor(a_sign, b_sign) };
                let magnitudes = self.divide(&a, &b);
                self.negate_if(result_sign, &magnitudes[usize::from(op == Op::Srem)])
            }
            _ => return None,
        };
        Some(self.join_words(left.ty, &words))
    }

    /// Adds or subtracts.
    fn carry_through(&mut self, op: Op, a: &[Value], b: &[Value]) -> Values {
        let test = if op == Op::Add { Op::UaddOverflows } else { Op::UsubOverflows };
        let (builder, mut carry) = (&mut self.builder, None);
        let step = |(&a, &b): (&Value, &Value)| {
            let (mut word, mut carries) = (builder.apply(op, &[a, b]), builder.apply(test, &[a, b]));
            if let Some(carry) = carry {
                let operands = [word, builder.zext(Type::I64, carry)];
                let carries_again = builder.apply(test, &operands);
                (word, carries) = (builder.apply(op, &operands), builder.or(carries, carries_again));
            }
            carry = Some(carries);
            word
        };
        a.iter().zip(b).map(step).collect()
    }

    /// `mask` is 0 or -1.
    fn negate_if(&mut self, mask: Value, words: &[Value]) -> Values {
        let inverted: Values = words.iter().map(|&word| self.builder.xor(word, mask)).collect();
        self.carry_through(Op::Sub, &inverted, &vec![mask; words.len()])
    }

    fn multiply(&mut self, a: &[Value], b: &[Value]) -> Values {
        let mut product = Values::from_elem(self.number(Ty::I64, 0), a.len());
        for (place, &factor) in b.iter().enumerate() {
            for (op, start) in [(Op::Mul, place), (Op::Umulh, place + 1)] {
                let terms = a[..a.len() - start].iter().map(|&word| self.builder.apply(op, &[word, factor]));
                let terms: Values = terms.collect();
                let sum = self.carry_through(Op::Add, &product[start..], &terms);
                product[start..].copy_from_slice(&sum);
            }
        }
        product
    }

    /// Moves whole words by each bit of the count in turn, and then the bits that are left.
    fn shift(&mut self, op: Op, mut words: Values, count: Value) -> Values {
        let filler = self.filler(&words, if op == Op::Ashr { Sign::Signed } else { Sign::Unsigned });
        // In this order, every word takes its bits from later ones.
        let turn = |words: &mut Values| {
            if op == Op::Shl {
                words.reverse()
            }
        };
        let later = |words: &Values, index: usize| words.get(index).copied().unwrap_or(filler);
        turn(&mut words);
        for step in (0..words.len().next_power_of_two().ilog2()).map(|power| 1 << power) {
            let bit = self.builder.and(count, step as i64 * i64::from(WORD_BITS));
            let moves = self.builder.icmp(IntCond::Ne, bit, 0);
            let choose = |index: usize| self.builder.select(moves, later(&words, index + step), words[index]);
            words = (0..words.len()).map(choose).collect();
        }
        let (along, against) = if op == Op::Shl { (Op::Shl, Op::Lshr) } else { (Op::Lshr, Op::Shl) };
        let (one, rest) = (self.number(Ty::I64, 1), self.builder.not(count));
        let combine = |index: usize| {
            // In two steps, since the count may be 0.
            let entering = self.builder.apply(against, &[later(&words, index + 1), one]);
            let entering = self.builder.apply(against, &[entering, rest]);
            let staying = self.builder.apply(along, &[words[index], count]);
            self.builder.or(staying, entering)
        };
        let mut shifted: Values = (0..words.len()).map(combine).collect();
        turn(&mut shifted);
        shifted
    }

    /// The quotient and the remainder, by long division: a loop that takes one bit at a time.
    fn divide(&mut self, dividend: &[Value], divisor: &[Value]) -> [Values; 2] {
        let (length, zero) = (dividend.len(), self.number(Ty::I64, 0));
        // The dividend, which turns into the quotient, and above it the remainder with a word to spare.
        let mut state = Values::from(dividend);
        state.resize(2 * length + 1, zero);
        state.push(self.number(Ty::I64, length as u128 * u128::from(WORD_BITS)));
        let (step, done) = (self.builder.handler(&vec![Type::I64; state.len()]), self.builder.handler(&[]));
        self.builder.jump(step.with(&state));
        self.builder.switch_to(step);

        let state: Values = self.builder.function().params(step).into();
        let (both, left) = (&state[..=2 * length], state[2 * length + 1]);
        let mut next = self.carry_through(Op::Add, both, both);
        let divisor = [divisor, &[zero]].concat();
        let reduced = self.carry_through(Op::Sub, &next[length..], &divisor);
        let fits = self.builder.icmp(IntCond::Sge, reduced[length], 0);
        for (word, reduced) in next[length..].iter_mut().zip(reduced) {
            *word = self.builder.select(fits, reduced, *word);
        }
        let digit = self.builder.zext(Type::I64, fits);
        next[0] = self.builder.or(next[0], digit);
        next.push(self.builder.sub(left, 1));
        let goes_on = self.builder.icmp(IntCond::Ne, left, 1);
        self.builder.branch(goes_on, step.with(&next), done);
        self.builder.switch_to(done);
        [next[..length].into(), next[length..2 * length].into()]
    }

    /// The highest word that differs decides.
    pub(super) fn wide_compare(&mut self, cond: IntCond, operands: [Typed; 2]) -> Value {
        use IntCond::*;
        let sign = if cond.is_signed() { Sign::Signed } else { Sign::Unsigned };
        let [a, b] = operands.map(|operand| self.words(operand, sign));
        let unsigned = [Eq, Ne, Ult, Uge, Ugt, Ule, Ult, Uge, Ugt, Ule][cond as usize];
        let mut outcome = self.builder.icmp(unsigned, a[0], b[0]);
        for index in 1..a.len() {
            let own =
                self.builder.icmp(if index + 1 == a.len() { cond } else { unsigned }, a[index], b[index]);
            let is_tie = self.builder.icmp(Eq, a[index], b[index]);
            outcome = self.builder.select(is_tie, outcome, own);
        }
        outcome
    }

    pub(super) fn wide_intrinsic(&mut self, stem: &str, ty: Ty, args: &[Typed]) -> Option<Typed> {
        let first = *args.first().filter(|first| first.ty == ty)?;
        let mut words = self.words(first, if stem == "abs" { Sign::Signed } else { Sign::Unsigned });
        let words = match (stem, args) {
            ("smin" | "smax" | "umin" | "umax", &[left, right]) if right.ty == ty => {
                let cond = [&stem[..1], if stem.ends_with("min") { "lt" } else { "gt" }].concat();
                let wins = self.wide_compare(cond.parse().ok()?, [left, right]);
                return Some(
                    self.partwise(ty, [left, right], |body, [a, b]| body.builder.select(wins, a, b)),
                );
            }
            ("abs", _) => {
                let sign = self.filler(&words, Sign::Signed);
                self.negate_if(sign, &words)
            }
            ("bswap", _) => {
                let spare = self.spare_bits(ty)?;
                words = words.iter().rev().map(|&word| self.builder.apply(Op::Bswap, &[word])).collect();
                self.shift(Op::Lshr, words, spare)
            }
            ("ctpop" | "ctlz" | "cttz", _) => {
                let count = self.count_bits(stem, ty, &words)?;
                words.fill(self.number(Ty::I64, 0));
                words[0] = count;
                words
            }
            _ => return None,
        };
        Some(self.join_words(ty, &words))
    }

    /// Computes the exact result in twice the words, and asks whether cutting it short changes it.
    pub(super) fn wide_overflowing(&mut self, operation: &str, left: Typed, right: Typed) -> Option<Typed> {
        let sign = if operation.starts_with('s') { Sign::Signed } else { Sign::Unsigned };
        let [a, b] = [left, right].map(|operand| self.doubled_words(operand, sign));
        let exact = match operation {
            "sadd" | "uadd" => self.carry_through(Op::Add, &a, &b),
            "ssub" | "usub" => self.carry_through(Op::Sub, &a, &b),
            "smul" | "umul" => self.multiply(&a, &b),
            _ => return None,
        };
        let (result, mut overflows) = (self.join_words(left.ty, &exact), self.number(Ty::I1, 0));
        for (kept, exact) in self.doubled_words(result, sign).into_iter().zip(exact) {
            let differs = self.builder.icmp(IntCond::Ne, kept, exact);
            overflows = self.builder.or(overflows, differs);
        }
        let (ty, mut parts) = (self.types.pair(left.ty, Ty::I1), self.values(result));
        parts.push(overflows);
        Some(self.assemble(ty, &parts))
    }

    fn doubled_words(&mut self, integer: Typed, sign: Sign) -> Values {
        let mut words = self.words(integer, sign);
        words.resize(2 * words.len(), self.filler(&words, sign));
        words
    }

    /// How many bits of its top word an integer does not use.
    fn spare_bits(&mut self, ty: Ty) -> Option<Value> {
        Some(self.number(Ty::I64, (self.width(ty)?.wrapping_neg() % WORD_BITS).into()))
    }

    fn count_bits(&mut self, stem: &str, ty: Ty, words: &[Value]) -> Option<Value> {
        let op = match stem {
            "ctpop" => Op::Popcount,
            "ctlz" => Op::Clz,
            _ => Op::Ctz,
        };
        let mut count = self.number(Ty::I64, 0);
        // Zeros are counted toward the end from which they start, and afresh at each word that is not 0.
        for index in 0..words.len() {
            let word = words[if op == Op::Ctz { words.len() - 1 - index } else { index }];
            let own = self.builder.apply(op, &[word]);
            let (sum, is_zero) = (self.builder.add(count, own), self.builder.icmp(IntCond::Eq, word, 0));
            count = if op == Op::Popcount { sum } else { self.builder.select(is_zero, sum, own) };
        }
        let (spare, width) = (self.spare_bits(ty)?, i64::from(self.width(ty)?));
        Some(if op == Op::Clz { self.builder.sub(count, spare) } else { self.builder.umin(count, width) })
    }
}
