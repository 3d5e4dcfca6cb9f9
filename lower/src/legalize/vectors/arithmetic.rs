//! Builds arithmetic on lanes from simpler operations on whole vectors.

use super::super::rewriter::Rewriter;
use super::{ints, width_of, wrapped_counts};
use nilas_ir::{Flags, FloatCond, Inst, IntCond, Op, Type, Value};

impl Rewriter<'_> {
    /// `None` where one lane at a time is as good.
    pub(super) fn expand_arithmetic(&mut self, inst: Inst) -> Option<Value> {
        use Op::*;
        let ([x, y, _], ty) = (inst.args, inst.ty);
        let width = width_of(ty);
        Some(match inst.op {
            Shl | Lshr | Ashr => self.expand_shift(inst)?,
            Sdiv | Udiv | Srem | Urem => self.divide_by_constant(inst)?,
            Rotl | Rotr => self.rotate_lanes(inst.op, x, y),
            Smin | Smax | Umin | Umax => self.expand_extreme(inst.op, x, y),
            Abs => self.expand_magnitude(x),
            Mul if ty == Type::I8X16 => self.multiply_bytes(x, y),
            Smulh | Umulh if width < 8 => {
                let products = self.long_products(if inst.op == Smulh { Sext } else { Zext }, x, y);
                self.shuffle(ty, products, |lane| Some(2 * lane + 1))
            }
            Popcount => self.count_ones_in_lanes(x),
            Bswap => {
                let bytes = self.shuffle(Type::I8X16, [x; 2], |byte| Some(byte ^ (width - 1)));
                self.view(ty, bytes)
            }
            Bitreverse => {
                let swapped = self.unary(Bswap, x);
                self.swap_runs(swapped, 1, 8)
            }
            Fneg | Fabs | Copysign => self.change_signs(inst),
            Fmin | Fmax => {
                let is_second =
                    self.fcmp_lanes(if inst.op == Fmin { FloatCond::Olt } else { FloatCond::Ogt }, y, x);
                let (chosen, is_first_nan) =
                    (self.blend(is_second, y, x), self.fcmp_lanes(FloatCond::Uno, x, x));
                self.blend(is_first_nan, y, chosen)
            }
            _ => return None,
        })
    }

    fn expand_shift(&mut self, inst: Inst) -> Option<Value> {
        let (op, ty, [x, y, _]) = (inst.op, inst.ty, inst.args);
        let (count, last) = (self.function[y], i128::from(ty.lane().bits()) - 1);
        let wrapped = match count.op {
            Op::Vector => self.function.constant(wrapped_counts(&count)),
            _ if inst.flags.contains(Flags::IN_RANGE) => y,
            Op::Splat => {
                let wrapped = self.binary_with(Op::And, count.args[0], last);
                self.emit(Inst::new(Op::Splat, ty, &[wrapped]))
            }
            _ => self.binary_with(Op::And, y, last),
        };
        if wrapped != y {
            return Some(self.flagged(op, Flags::IN_RANGE, ty, &[x, wrapped]));
        }
        match (op, count.uniform_bits().map(|count| count as i128)) {
            (_, Some(0)) => Some(x),
            (Op::Shl, Some(1)) => Some(self.binary(Op::Add, x, x)),
            (_, Some(count)) => self.shift_by_number(op, x, count),
            (Op::Shl, None) if count.op == Op::Vector && self.has(Op::Mul, x) => {
                let factors = self.lanes_constant(ty, |lane| 1 << count.lane(lane).bits());
                Some(self.binary(Op::Mul, x, factors))
            }
            _ => None,
        }
    }

    fn shift_by_number(&mut self, op: Op, x: Value, count: i128) -> Option<Value> {
        let ty = self.type_of(x);
        let last = i128::from(ty.lane().bits()) - 1;
        Some(match (op, ty) {
            (Op::Ashr, Type::I64X2) if count == last => {
                let upper = self.shuffle(Type::I32X4, [x; 2], |lane| Some(lane | 1));
                let signs = self.sign(upper);
                self.view(ty, signs)
            }
            (Op::Ashr, _) if count == last => {
                let zero = self.int(ty, 0);
                self.icmp_lanes(IntCond::Slt, x, zero)
            }
            (Op::Ashr, _) => {
                let (lowered, sign) = (self.binary_with(Op::Lshr, x, count), 1 << (last - count));
                let biased = self.binary_with(Op::Xor, lowered, sign);
                self.binary_with(Op::Sub, biased, sign)
            }
            (_, Type::I8X16) => {
                let pairs = self.view(Type::I16X8, x);
                let shifted = self.binary_with(op, pairs, count);
                let shifted = self.view(ty, shifted);
                self.binary_with(Op::And, shifted, if op == Op::Shl { 0xff << count } else { 0xff >> count })
            }
            _ => return None,
        })
    }

    fn rotate_lanes(&mut self, op: Op, x: Value, count: Value) -> Value {
        let (ty, counts) = (self.type_of(x), self.function[count]);
        let rest = match counts.op {
            Op::Vector => self.lanes_constant(ty, |lane| counts.lane(lane).bits().wrapping_neg()),
            _ => self.negate(count),
        };
        let (left, right) = if op == Op::Rotl { (count, rest) } else { (rest, count) };
        let width = width_of(ty);
        if let Some(bytes) =
            self.function[right].uniform_bits().filter(|bits| bits % 8 == 0).map(|bits| bits / 8)
            && let Some(rotated) = self.native_shuffle([x; 2], 1, |byte| {
                Some(byte / width * width + (byte + (bytes % 8) as usize) % width)
            })
        {
            return self.view(ty, rotated);
        }
        let (high, low) = (self.binary(Op::Shl, x, left), self.binary(Op::Lshr, x, right));
        self.binary(Op::Or, high, low)
    }

    fn expand_extreme(&mut self, op: Op, x: Value, y: Value) -> Value {
        if matches!(op, Op::Umin | Op::Umax) && self.has(Op::UsubSat, x) {
            let excess = self.binary(Op::UsubSat, x, y);
            return if op == Op::Umin {
                self.binary(Op::Sub, x, excess)
            } else {
                self.binary(Op::Add, excess, y)
            };
        }
        let is_greater = self.icmp_lanes(
            if matches!(op, Op::Smin | Op::Smax) { IntCond::Sgt } else { IntCond::Ugt },
            x,
            y,
        );
        if matches!(op, Op::Smax | Op::Umax) {
            self.blend(is_greater, x, y)
        } else {
            self.blend(is_greater, y, x)
        }
    }

    fn expand_magnitude(&mut self, x: Value) -> Value {
        if let Some(op) = [Op::Smax, Op::Umin].into_iter().find(|&op| self.has(op, x)) {
            let negated = self.negate(x);
            return self.binary(op, negated, x);
        }
        let sign = self.sign(x);
        let flipped = self.binary(Op::Xor, x, sign);
        self.binary(Op::Sub, flipped, sign)
    }

    /// The even bytes and the odd ones, each in 16-bit lanes.
    fn multiply_bytes(&mut self, x: Value, y: Value) -> Value {
        let [x, y] = [x, y].map(|factor| self.view(Type::I16X8, factor));
        let even = self.binary(Op::Mul, x, y);
        let even = self.binary_with(Op::And, even, 0xff);
        let (lowered, in_place) = (self.binary_with(Op::Lshr, x, 8), self.binary_with(Op::And, y, 0xff00));
        let odd = self.binary(Op::Mul, lowered, in_place);
        let both = self.binary(Op::Or, even, odd);
        self.view(Type::I8X16, both)
    }

    fn count_ones_in_lanes(&mut self, x: Value) -> Value {
        let ty = self.type_of(x);
        if ty == Type::I8X16 {
            return self.count_ones_in_bytes(x);
        }
        let halves = self.view(ints(width_of(ty) / 2), x);
        let counts = self.unary(Op::Popcount, halves);
        let (counts, bits) = (self.view(ty, counts), i128::from(ty.lane().bits() / 2));
        let raised = self.binary_with(Op::Shl, counts, bits);
        let sums = self.binary(Op::Add, counts, raised);
        self.binary_with(Op::Lshr, sums, bits)
    }

    fn change_signs(&mut self, inst: Inst) -> Value {
        let ty = inst.ty.with_int_lanes();
        let (bits, magnitude) = (self.view(ty, inst.args[0]), (ty.lane().mask() >> 1) as i128);
        let changed = match inst.op {
            Op::Fneg => self.flip_signs(bits),
            Op::Fabs => self.binary_with(Op::And, bits, magnitude),
            _ => {
                let (mask, signs) = (self.int(ty, magnitude), self.view(ty, inst.args[1]));
                self.blend(mask, bits, signs)
            }
        };
        self.view(inst.ty, changed)
    }

    /// The saturating operations and the mean, which scalars lack.
    pub(super) fn expand_unbounded(&mut self, inst: Inst) -> Value {
        use Op::*;
        let [x, y, _] = inst.args;
        match inst.op {
            Uavg => {
                let (either, difference) = (self.binary(Or, x, y), self.binary(Xor, x, y));
                let half = self.binary_with(Lshr, difference, 1);
                self.binary(Sub, either, half)
            }
            UaddSat => {
                let sum = self.binary(Add, x, y);
                let wraps = self.icmp_lanes(IntCond::Ugt, x, sum);
                self.binary(Or, sum, wraps)
            }
            UsubSat if self.has(Umax, x) => {
                let greater = self.binary(Umax, x, y);
                self.binary(Sub, greater, y)
            }
            UsubSat => {
                let (difference, fits) = (self.binary(Sub, x, y), self.icmp_lanes(IntCond::Ugt, x, y));
                self.binary(And, difference, fits)
            }
            _ => {
                // As in `overflows`. A result can overflow only toward the side that `x` is on.
                let wrapped = self.binary(if inst.op == SaddSat { Add } else { Sub }, x, y);
                let changed = self.binary(Xor, x, wrapped);
                let opposed = self.binary(Xor, y, if inst.op == SaddSat { wrapped } else { x });
                let both = self.binary(And, changed, opposed);
                let (overflows, side) = (self.sign(both), self.sign(x));
                let limit = self.binary_with(Xor, side, (inst.ty.lane().mask() >> 1) as i128);
                self.blend(overflows, limit, wrapped)
            }
        }
    }
}
