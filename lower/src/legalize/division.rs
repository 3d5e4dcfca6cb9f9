//! Division and remainder by a constant, as shifts and multiplications (Granlund and Montgomery, 1994).

use super::rewriter::Rewriter;
use nilas_ir::{Flags, Inst, IntCond, Op, Type, Value};

/// `x * multiplier >> shift` is the quotient.
#[derive(Clone, Copy)]
struct Reciprocal {
    multiplier: u128,
    shift: u32,
}

impl Reciprocal {
    /// The shortest that serves dividends of up to `2^magnitude_bits`, if its multiplier has no more
    /// than `width` bits. The divisor is no power of two.
    fn find(divisor: u128, magnitude_bits: u32, width: u32) -> Option<Reciprocal> {
        let candidates =
            (width..128).map(|shift| Reciprocal { multiplier: (1 << shift) / divisor + 1, shift });
        candidates.take_while(|candidate| candidate.multiplier >> width == 0).find(
            |&Reciprocal { multiplier, shift }| {
                multiplier * divisor - (1 << shift) <= 1 << (shift - magnitude_bits)
            },
        )
    }
}

/// The inverse of an odd number modulo `2^128`. Each of Newton's steps doubles the bits that are right.
fn inverse(odd: u128) -> u128 {
    (0..6).fold(odd, |guess, _| guess.wrapping_mul(2u128.wrapping_sub(odd.wrapping_mul(guess))))
}

impl Rewriter<'_> {
    pub fn expand_division(&mut self, inst: Inst) -> Value {
        let [x, y, _] = inst.args;
        if inst.ty.bits() < 32 {
            return self.widen(inst);
        }
        if let Some(result) = self.divide_by_constant(inst) {
            return result;
        }
        match (inst.op, inst.ty) {
            (Op::Sdiv, Type::I128) => self.call_runtime("__divti3", &[x, y], Type::I128),
            (Op::Udiv, Type::I128) => self.call_runtime("__udivti3", &[x, y], Type::I128),
            (Op::Srem, Type::I128) => self.call_runtime("__modti3", &[x, y], Type::I128),
            (Op::Urem, Type::I128) => self.call_runtime("__umodti3", &[x, y], Type::I128),
            (Op::Srem | Op::Urem, _) => {
                let quotient = self.binary(if inst.op == Op::Srem { Op::Sdiv } else { Op::Udiv }, x, y);
                self.remainder(x, y, quotient)
            }
            _ => self.unsupported(inst),
        }
    }

    fn remainder(&mut self, x: Value, divisor: Value, quotient: Value) -> Value {
        let multiple = self.binary(Op::Mul, quotient, divisor);
        self.binary(Op::Sub, x, multiple)
    }

    /// A vector is divided if its lanes all have one divisor.
    pub fn divide_by_constant(&mut self, inst: Inst) -> Option<Value> {
        let [x, y, _] = inst.args;
        let bits = self.constant(y).or(self.function[y].uniform_bits()).filter(|&bits| bits != 0)?;
        let signed = Inst::number(inst.ty.lane(), bits).signed();
        let (is_signed, is_remainder) =
            (matches!(inst.op, Op::Sdiv | Op::Srem), matches!(inst.op, Op::Srem | Op::Urem));
        let is_negative = is_signed && signed < 0;
        let divisor = if is_negative { signed.unsigned_abs() } else { bits };
        let (twos, shift) = (divisor.trailing_zeros(), if is_signed { Op::Ashr } else { Op::Lshr });
        let quotient = if inst.flags.contains(Flags::EXACT) && !is_remainder {
            let odd_multiple = self.binary_with(shift, x, twos.into());
            self.binary_with(Op::Mul, odd_multiple, inverse(divisor >> twos) as i128)
        } else if divisor.is_power_of_two() {
            if inst.op == Op::Urem {
                return Some(self.binary_with(Op::And, x, (divisor - 1) as i128));
            }
            let biased = if is_signed { self.bias_toward_zero(x, twos) } else { x };
            if is_remainder {
                let multiple = self.binary_with(Op::And, biased, -1 << twos);
                return Some(self.binary(Op::Sub, x, multiple));
            }
            self.binary_with(shift, biased, twos.into())
        } else if matches!(inst.ty, Type::I128 | Type::I64X2) {
            return None;
        } else if is_signed {
            self.signed_quotient(x, divisor)
        } else {
            self.unsigned_quotient(x, divisor)
        };
        Some(if is_remainder {
            let divisor = self.int(inst.ty, divisor as i128);
            self.remainder(x, divisor, quotient)
        } else if is_negative {
            self.negate(quotient)
        } else {
            quotient
        })
    }

    /// Adds `2^twos - 1` to a negative number, so that a right shift rounds it up.
    fn bias_toward_zero(&mut self, x: Value, twos: u32) -> Value {
        let sign = match twos {
            0 => return x,
            1 => x,
            _ => self.sign(x),
        };
        let bias = self.binary_with(Op::Lshr, sign, (self.type_of(x).lane().bits() - twos).into());
        self.binary(Op::Add, x, bias)
    }

    fn signed_quotient(&mut self, x: Value, divisor: u128) -> Value {
        let (ty, width) = (self.type_of(x), self.type_of(x).lane().bits());
        let Reciprocal { multiplier, shift } =
            Reciprocal::find(divisor, width - 1, width).expect("the sign leaves a bit to spare");
        let rounded_down = if ty == Type::I32 {
            let wide = self.cast(Op::Sext, Type::I64, x);
            let product = self.binary_with(Op::Mul, wide, multiplier as i128);
            let shifted = self.binary_with(Op::Ashr, product, shift.into());
            self.cast(Op::Trunc, ty, shifted)
        } else {
            let high = self.binary_with(Op::Smulh, x, multiplier as i128);
            // `smulh` takes such a multiplier for `2^width` less.
            let high = if multiplier >> (width - 1) != 0 { self.binary(Op::Add, high, x) } else { high };
            self.binary_with(Op::Ashr, high, (shift - width).into())
        };
        let sign = self.sign(x);
        self.binary(Op::Sub, rounded_down, sign)
    }

    fn unsigned_quotient(&mut self, x: Value, divisor: u128) -> Value {
        let (ty, twos) = (self.type_of(x), divisor.trailing_zeros());
        if divisor > ty.mask() / 2 {
            let fits = self.icmp_with(IntCond::Uge, x, divisor as i128);
            return self.cast(Op::Zext, ty, fits);
        }
        let wide = if ty.is_vector() { x } else { self.cast(Op::Zext, Type::I64, x) };
        let width = self.type_of(wide).lane().bits();
        let quotient = if ty == Type::I32
            && let Some(reciprocal) = Reciprocal::find(divisor, 32, 32)
        {
            let product = self.binary_with(Op::Mul, wide, reciprocal.multiplier as i128);
            self.binary_with(Op::Lshr, product, reciprocal.shift.into())
        } else if let Some(reciprocal) = Reciprocal::find(divisor, ty.lane().bits(), width) {
            self.multiply_high(wide, reciprocal)
        } else if let Some(reciprocal) = Reciprocal::find(divisor >> twos, width - twos, width) {
            let shifted = self.binary_with(Op::Lshr, wide, twos.into());
            self.multiply_high(shifted, reciprocal)
        } else {
            // The multiplier has one bit too many. Averaging with `x` adds the top one without overflow.
            let log = divisor.ilog2();
            let high =
                self.binary_with(Op::Umulh, x, ((((2 << log) - divisor) << width) / divisor + 1) as i128);
            let gap = self.binary(Op::Sub, x, high);
            let half_gap = self.binary_with(Op::Lshr, gap, 1);
            let mean = self.binary(Op::Add, high, half_gap);
            self.binary_with(Op::Lshr, mean, log.into())
        };
        self.cast(Op::Trunc, ty, quotient)
    }

    fn multiply_high(&mut self, x: Value, reciprocal: Reciprocal) -> Value {
        let high = self.binary_with(Op::Umulh, x, reciprocal.multiplier as i128);
        self.binary_with(Op::Lshr, high, (reciprocal.shift - self.type_of(x).lane().bits()).into())
    }
}
