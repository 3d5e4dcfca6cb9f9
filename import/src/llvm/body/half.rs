//! `half`, which Mach lacks. It is held as its bits, and computed on as a `double`.
//!
//! A `double` has more than twice the precision, so rounding its result again gives the right `half`.

use super::{Body, Typed};
use crate::llvm::types::Ty;
use nilas_ir::{IntCond, Type, Value};

const SIGN: i64 = 0x8000;
const INFINITY: i64 = 0x7c00;
const QUIET_NAN: i64 = 0x7e00;
/// How far a `half`'s exponent and fraction lie below a `double`'s, and its sign.
const FRACTION_SHIFT: i64 = 42;
const SIGN_SHIFT: i64 = 48;
/// The difference between the biases of the exponents.
const REBIAS: i64 = 1023 - 15;
const DOUBLE_INFINITY: i64 = 0x7ff << 52;

/// The bits of two to a power, as a `double`.
const fn power(exponent: i64) -> i64 {
    (1023 + exponent) << 52
}

impl Body<'_, '_> {
    /// A scalar on which Mach can compute.
    #[inline]
    pub(super) fn promoted(&mut self, scalar: Typed) -> Typed {
        if scalar.ty == Ty::HALF {
            Typed { ty: Ty::DOUBLE, value: self.widen_half(scalar.value) }
        } else {
            scalar
        }
    }

    #[cold]
    fn widen_half(&mut self, half: Value) -> Value {
        let b = &mut self.builder;
        let bits = b.zext(Type::I64, half);
        let (sign, magnitude) = (b.and(bits, SIGN), b.and(bits, SIGN - 1));
        let (sign, aligned) = (b.shl(sign, SIGN_SHIFT), b.shl(magnitude, FRACTION_SHIFT));
        // Scaling corrects the exponent, and normalises a subnormal.
        let tiny = b.bitcast(Type::F64, aligned);
        let scaled = b.fmul(tiny, f64::from_bits(power(REBIAS) as u64));
        let (finite, special) = (b.bitcast(Type::I64, scaled), b.or(aligned, DOUBLE_INFINITY));
        let is_finite = b.icmp(IntCond::Ult, magnitude, INFINITY);
        let magnitude = b.select(is_finite, finite, special);
        let bits = b.or(magnitude, sign);
        b.bitcast(Type::F64, bits)
    }

    /// The `half` nearest to a `double`.
    #[cold]
    pub(super) fn round_to_half(&mut self, double: Value) -> Value {
        let b = &mut self.builder;
        let bits = b.bitcast(Type::I64, double);
        let magnitude = b.and(bits, i64::MAX);
        let kept = b.lshr(magnitude, FRACTION_SHIFT);

        // Adding just under half a unit, and one more if that is odd, rounds to even.
        let is_odd = b.and(kept, 1);
        let bias = b.add(is_odd, (1 << (FRACTION_SHIFT - 1)) - 1 - (REBIAS << 52));
        let rounded = b.add(magnitude, bias);
        let rounded = b.lshr(rounded, FRACTION_SHIFT);
        let normal = b.umin(rounded, INFINITY);

        // The last place of this sum is worth the least subnormal.
        let absolute = b.fabs(double);
        let sum = b.fadd(absolute, f64::from_bits(power(28) as u64));
        let sum = b.bitcast(Type::I64, sum);
        let subnormal = b.sub(sum, power(28));

        let payload = b.and(kept, 0x3ff);
        let nan = b.or(payload, QUIET_NAN);
        let (is_subnormal, is_nan) =
            (b.icmp(IntCond::Ult, magnitude, power(-14)), b.icmp(IntCond::Ugt, magnitude, DOUBLE_INFINITY));
        let number = b.select(is_subnormal, subnormal, normal);
        let magnitude = b.select(is_nan, nan, number);
        let top = b.lshr(bits, SIGN_SHIFT);
        let sign = b.and(top, SIGN);
        let bits = b.or(magnitude, sign);
        b.trunc(Type::I16, bits)
    }

    /// An intrinsic with a `half` among its arguments.
    #[cold]
    pub(super) fn half_intrinsic(&mut self, stem: &str, ty: Ty, args: &[Typed]) -> Option<Value> {
        match (stem, args) {
            ("is.fpclass", &[operand, classes]) => {
                Some(self.is_in_classes(operand, self.known_bits(classes.ty, classes.value)? as u32))
            }
            ("fabs", [operand]) => Some(self.builder.and(operand.value, SIGN - 1)),
            _ => {
                let args: Vec<_> = args.iter().map(|&arg| self.promoted(arg)).collect();
                let value =
                    self.scalar_intrinsic(stem, if ty == Ty::HALF { Ty::DOUBLE } else { ty }, &args)?;
                Some(if ty == Ty::HALF { self.round_to_half(value) } else { value })
            }
        }
    }

    pub(super) fn negate_half(&mut self, half: Value) -> Value {
        self.builder.xor(half, -SIGN)
    }

    /// Across a call it travels in the lower bits of a `float`. Some ABIs want ones above it.
    #[cold]
    pub(super) fn send_half(&mut self, half: Value) -> Value {
        let bits = self.builder.zext(Type::I32, half);
        let bits = self.builder.or(bits, -1i64 << 16);
        self.builder.bitcast(Type::F32, bits)
    }

    #[cold]
    pub(super) fn receive_half(&mut self, float: Value) -> Value {
        let bits = self.builder.bitcast(Type::I32, float);
        self.builder.trunc(Type::I16, bits)
    }
}
