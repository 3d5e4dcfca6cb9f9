//! The intrinsics that compute on scalars, as Mach operations.

use super::cast::{Sign, spare_bits};
use super::{Body, Typed};
use crate::llvm::types::Ty;
use nilas_ir::{Flags, FloatCond, Inst, IntCond, Op, Value};

/// The bits of `is.fpclass` that stand for NaNs.
const SIGNALLING_NAN: u32 = 1;
const QUIET_NAN: u32 = 2;

impl Body<'_, '_> {
    pub(super) fn integer_intrinsic(&mut self, stem: &str, ty: Ty, args: &[Value]) -> Option<Value> {
        Some(match (stem, args) {
            ("smin" | "smax" | "umin" | "umax", &[left, right]) => {
                self.scalar_binary(stem.parse().ok()?, Flags::empty(), ty, [left, right])
            }
            ("abs", &[value, _]) => {
                let value = self.extended(ty, value, Sign::Signed);
                self.builder.abs(value)
            }
            ("ctpop", &[value]) => {
                let value = self.extended(ty, value, Sign::Unsigned);
                self.builder.popcount(value)
            }
            ("ctlz" | "cttz", &[value, is_nonzero]) => {
                let flags = if self.known_bits(Ty::I1, is_nonzero) == Some(1) {
                    Flags::NONZERO
                } else {
                    Flags::empty()
                };
                self.count_zeros(if stem == "ctlz" { Op::Clz } else { Op::Ctz }, flags, Typed { ty, value })
            }
            ("bswap" | "bitreverse", &[value]) => {
                let reversed = self.builder.apply(stem.parse().ok()?, &[value]);
                self.lowered(ty, reversed)
            }
            ("fshl", &[high, low, count]) => self.funnel_shift(Op::Rotl, ty, [high, low], count),
            ("fshr", &[high, low, count]) => self.funnel_shift(Op::Rotr, ty, [high, low], count),
            (_, &[left, right]) => self.saturating(stem.strip_suffix(".sat")?, ty, [left, right])?,
            _ => return None,
        })
    }

    /// Moves an integer to the top of its Mach type, where it overflows when that does.
    fn raised(&mut self, ty: Ty, value: Value) -> Value {
        if ty.is_odd() { self.builder.shl(value, spare_bits(ty)) } else { value }
    }

    fn lowered(&mut self, ty: Ty, value: Value) -> Value {
        if ty.is_odd() { self.builder.lshr(value, spare_bits(ty)) } else { value }
    }

    fn count_zeros(&mut self, op: Op, flags: Flags, Typed { ty, mut value }: Typed) -> Value {
        if ty.is_odd() {
            // Ones in the unused bits stop the count at the width.
            let stop = self.number(ty, if op == Op::Clz { (1 << spare_bits(ty)) - 1 } else { !ty.mask() });
            value = if op == Op::Clz { self.raised(ty, value) } else { value };
            value = self.builder.or(value, stop);
        }
        self.builder.push(Inst::new(op, ty.mach(), &[value]).with_flags(flags))
    }

    fn funnel_shift(&mut self, rotation: Op, ty: Ty, [high, low]: [Value; 2], count: Value) -> Value {
        let width = i64::from(ty.bits());
        if width == 1 {
            return if rotation == Op::Rotl { high } else { low };
        }
        if high == low && !ty.is_odd() {
            return self.builder.apply(rotation, &[high, count]);
        }
        let low = self.extended(ty, low, Sign::Unsigned);
        let (upper, lower) = match self.known_bits(ty, count).map(|count| (count % width as u128) as i64) {
            Some(0) => return if rotation == Op::Rotl { high } else { low },
            Some(count) => {
                let left = if rotation == Op::Rotl { count } else { width - count };
                (self.builder.shl(high, left), self.builder.lshr(low, width - left))
            }
            None => {
                let count = self.extended(ty, count, Sign::Unsigned);
                let builder = &mut self.builder;
                let count =
                    if ty.is_odd() { builder.urem(count, width) } else { builder.and(count, width - 1) };
                // The other half moves by one and then by the rest, which is never the whole width.
                let most = builder.int(ty.mach(), (width - 1).into());
                let rest = builder.sub(most, count);
                if rotation == Op::Rotl {
                    let low = builder.lshr(low, 1);
                    (builder.shl(high, count), builder.lshr(low, rest))
                } else {
                    let high = builder.shl(high, 1);
                    (builder.shl(high, rest), builder.lshr(low, count))
                }
            }
        };
        self.builder.or(upper, lower)
    }

    /// The wrapped result, and whether it overflowed.
    pub(super) fn overflowing(
        &mut self,
        operation: &str,
        ty: Ty,
        operands: [Value; 2],
    ) -> Option<[Value; 2]> {
        let (op, test) = match operation {
            "sadd" => (Op::Add, Op::SaddOverflows),
            "uadd" => (Op::Add, Op::UaddOverflows),
            "ssub" => (Op::Sub, Op::SsubOverflows),
            "usub" => (Op::Sub, Op::UsubOverflows),
            "smul" => (Op::Mul, Op::SmulOverflows),
            "umul" => (Op::Mul, Op::UmulOverflows),
            _ => return None,
        };
        let [left, right] = operands;
        let right =
            if op == Op::Mul { self.extended(ty, right, sign_of(operation)) } else { self.raised(ty, right) };
        let tested = [self.raised(ty, left), right];
        Some([self.builder.apply(op, &operands), self.builder.apply(test, &tested)])
    }

    fn saturating(&mut self, operation: &str, ty: Ty, operands @ [left, right]: [Value; 2]) -> Option<Value> {
        let sign = sign_of(operation);
        let [result, overflows] = match operation {
            "sadd" | "uadd" | "ssub" | "usub" => self.overflowing(operation, ty, operands)?,
            "sshl" | "ushl" => {
                let shifted = self.scalar_binary(Op::Shl, Flags::empty(), ty, operands);
                let back = if sign == Sign::Signed { Op::Ashr } else { Op::Lshr };
                let restored = self.scalar_binary(back, Flags::empty(), ty, [shifted, right]);
                [shifted, self.compare(IntCond::Ne, ty, [restored, left])]
            }
            _ => return None,
        };
        let limit = if sign == Sign::Unsigned {
            self.number(ty, if operation == "usub" { 0 } else { ty.mask() })
        } else {
            // A signed result can overflow only toward the side that the left operand is on.
            let (left, greatest) = (self.extended(ty, left, sign), self.number(ty, ty.mask() >> 1));
            let side = self.builder.ashr(left, i64::from(ty.bits()) - 1);
            self.builder.xor(side, greatest)
        };
        Some(self.builder.select(overflows, limit, result))
    }

    pub(super) fn three_way(&mut self, ty: Ty, [left, right]: [Typed; 2], sign: Sign) -> Option<Value> {
        let greater = if sign == Sign::Signed { IntCond::Sgt } else { IntCond::Ugt };
        (left.ty == right.ty).then(|| {
            let [is_greater, is_less] = [greater, greater.swapped()].map(|cond| {
                let value = self.compare(cond, left.ty, [left.value, right.value]);
                self.resize(Typed { ty: Ty::I1, value }, ty, Sign::Unsigned)
            });
            self.builder.sub(is_greater, is_less)
        })
    }

    pub(super) fn saturating_conversion(&mut self, float: Value, ty: Ty, sign: Sign) -> Value {
        let mut whole = self.float_to_int(float, ty, sign, Flags::empty());
        if whole.ty != ty && sign == Sign::Signed {
            let (greatest, least) =
                (self.number(whole.ty, ty.mask() >> 1), self.number(whole.ty, !(ty.mask() >> 1)));
            whole.value = self.builder.smin(whole.value, greatest);
            whole.value = self.builder.smax(whole.value, least);
        } else if whole.ty != ty {
            let greatest = self.number(whole.ty, ty.mask());
            whole.value = self.builder.umin(whole.value, greatest);
        }
        self.resize(whole, ty, sign)
    }

    pub(super) fn float_intrinsic(&mut self, stem: &str, ty: Ty, args: &[Value]) -> Option<Value> {
        let op = match (stem, args) {
            ("fabs" | "sqrt" | "floor" | "ceil", [_]) | ("copysign", [_, _]) | ("fma", [_, _, _]) => {
                stem.parse().ok()?
            }
            ("trunc", [_]) => Op::Ftrunc,
            ("roundeven", [_]) => Op::Nearest,
            ("minnum", [_, _]) => Op::Fmin,
            ("maxnum", [_, _]) => Op::Fmax,
            ("canonicalize", &[value]) => return Some(self.builder.fmul(value, 1.0)),
            ("fmuladd", &[left, right, addend]) => {
                let product = self.builder.fmul(left, right);
                return Some(self.builder.fadd(product, addend));
            }
            ("minimum" | "maximum" | "minimumnum" | "maximumnum", &[left, right]) => {
                return Some(self.extremum(stem, ty, [left, right]));
            }
            _ => return None,
        };
        Some(self.builder.apply(op, args))
    }

    /// IEEE 754's minimum and maximum, for which -0 is less than +0.
    fn extremum(&mut self, stem: &str, ty: Ty, [left, right]: [Value; 2]) -> Value {
        let builder = &mut self.builder;
        let beats = if stem.starts_with("min") { FloatCond::Olt } else { FloatCond::Ogt };
        let one = builder.float(ty.mach(), 1.0);
        let (left_sign, is_tie) = (builder.copysign(one, left), builder.fcmp(FloatCond::Oeq, left, right));
        let (wins_tie, wins) = (builder.fcmp(beats, left_sign, 0.0), builder.fcmp(beats, left, right));
        let wins = builder.select(is_tie, wins_tie, wins);
        let winner = builder.select(wins, left, right);
        if stem.ends_with("num") {
            let is_right_nan = builder.fcmp(FloatCond::Uno, right, right);
            return builder.select(is_right_nan, left, winner);
        }
        let (has_nan, nan) = (builder.fcmp(FloatCond::Uno, left, right), builder.fadd(left, right));
        builder.select(has_nan, nan, winner)
    }

    /// `is.fpclass`. Each class is a range of a float's bits.
    pub(super) fn is_in_classes(&mut self, float: Typed, classes: u32) -> Value {
        let bits = self.as_integer(float);
        let sign = 1u128 << (bits.ty.bits() - 1);
        let fraction_bits = match float.ty {
            Ty::HALF => 10,
            Ty::FLOAT => 23,
            Ty::DOUBLE => 52,
            Ty::FP80 => 63,
            _ => 112,
        };
        // The x87 format writes out the leading 1, between the exponent and the fraction.
        let least_normal = if float.ty == Ty::FP80 { 1 << 64 } else { 1 << fraction_bits };
        let infinity = sign - (1 << fraction_bits);
        let starts = [0, 1, least_normal, infinity, infinity + 1, infinity | 1 << (fraction_bits - 1), sign];
        let positive = [1 << 6, 1 << 7, 1 << 8, 1 << 9, SIGNALLING_NAN, QUIET_NAN];
        let negative = [1 << 5, 1 << 4, 1 << 3, 1 << 2, SIGNALLING_NAN, QUIET_NAN];
        let mut is_any = self.number(Ty::I1, 0);
        for (base, side) in [(0, positive), (sign, negative)] {
            let mut first = 0;
            for run in side.chunk_by(|a, b| (classes & a == 0) == (classes & b == 0)) {
                if classes & run[0] != 0 {
                    let start = self.number(bits.ty, base + starts[first]);
                    let length = self.number(bits.ty, starts[first + run.len()] - starts[first]);
                    let distance = self.builder.sub(bits.value, start);
                    let is_within = self.compare(IntCond::Ult, bits.ty, [distance, length]);
                    is_any = self.builder.or(is_within, is_any);
                }
                first += run.len();
            }
        }
        is_any
    }
}

fn sign_of(operation: &str) -> Sign {
    if operation.starts_with('s') { Sign::Signed } else { Sign::Unsigned }
}
