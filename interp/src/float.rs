//! IEEE 754 arithmetic on known bits, in software, rounding to nearest. `None` is poison.
//!
//! Mach leaves two things to the target, and these functions make one choice for each: the sign and
//! payload of a computed NaN, and which of two zeros `fmin` and `fmax` give.

use crate::integer::{sign_bit, signed};
use nilas_ir::{Flags, FloatCond, Op, Type};
use rustc_apfloat::ieee::{Double, Quad, Single, X87DoubleExtended};
use rustc_apfloat::{Float, FloatConvert, Round, Status};
use std::cmp::Ordering;

/// Evaluates the body with `$F` standing for the format of a type.
macro_rules! in_format {
    ($ty:expr, $F:ident => $body:expr) => {
        in_format!($ty, $F => $body; F32 Single, F64 Double, F80 X87DoubleExtended, F128 Quad)
    };
    ($ty:expr, $F:ident => $body:expr; $($name:ident $format:ty),*) => {
        match $ty {
            $(Type::$name => {
                type $F = $format;
                $body
            })*
            other => unreachable!("{other} is not a float type"),
        }
    };
}

/// An operation whose operands and result have the type `ty`. It ignores the operands it lacks.
pub fn compute(op: Op, ty: Type, operands: [u128; 3]) -> u128 {
    let [a, b, _] = operands;
    let sign = sign_bit(ty);
    match op {
        // These three touch only the sign, even of a NaN.
        Op::Fneg => a ^ sign,
        Op::Fabs => a & !sign,
        Op::Copysign => a & !sign | b & sign,
        _ => in_format!(ty, F => arithmetic(op, operands.map(F::from_bits)).to_bits()),
    }
}

fn arithmetic<F: Float>(op: Op, [a, b, c]: [F; 3]) -> F {
    match op {
        Op::Fadd => (a + b).value,
        Op::Fsub => (a - b).value,
        Op::Fmul => (a * b).value,
        Op::Fdiv => (a / b).value,
        Op::Frem => a.c_fmod(b).value,
        Op::Fmin | Op::Fmax if a.is_nan() => b,
        Op::Fmin | Op::Fmax if b.is_nan() => a,
        Op::Fmin => a.minimum(b),
        Op::Fmax => a.maximum(b),
        Op::Fma => a.mul_add(b, c).value,
        Op::Sqrt => square_root(a),
        Op::Floor => a.round_to_integral(Round::TowardNegative).value,
        Op::Ceil => a.round_to_integral(Round::TowardPositive).value,
        Op::Ftrunc => a.round_to_integral(Round::TowardZero).value,
        Op::Nearest => a.round_to_integral(Round::NearestTiesToEven).value,
        _ => unreachable!("{op:?} is not a float operation"),
    }
}

/// Takes the root of the significand one bit at a time, far enough to round it once.
fn square_root<F: Float>(a: F) -> F {
    if a.is_nan() || a.is_negative() && !a.is_zero() {
        return F::NAN;
    }
    if !a.is_finite_non_zero() {
        return a;
    }
    let precision = F::PRECISION as i32;
    let exponent = (a.ilogb() - precision + 1) & !1;
    let significand = a.scalbn(-exponent).to_u128(128).value;
    let fraction_bits = precision / 2 + 4;
    let (mut root, mut rest) = (0u128, 0u128);
    for pair in (-fraction_bits..64).rev() {
        rest = rest << 2 | if pair >= 0 { significand >> (2 * pair) & 3 } else { 0 };
        let step = root << 2 | 1;
        root = root << 1 | u128::from(rest >= step);
        rest = rest.checked_sub(step).unwrap_or(rest);
    }
    F::from_u128(root | u128::from(rest != 0)).value.scalbn(exponent / 2 - fraction_bits)
}

pub fn compare(cond: FloatCond, ty: Type, [a, b]: [u128; 2]) -> bool {
    let outcome = match in_format!(ty, F => F::from_bits(a).partial_cmp(&F::from_bits(b))) {
        Some(Ordering::Equal) => FloatCond::Oeq,
        Some(Ordering::Greater) => FloatCond::Ogt,
        Some(Ordering::Less) => FloatCond::Olt,
        None => FloatCond::Uno,
    };
    cond as u8 & outcome as u8 != 0
}

/// A conversion to, from or between floats.
pub fn convert(op: Op, flags: Flags, from: Type, to: Type, a: u128) -> Option<u128> {
    Some(match op {
        Op::Fconvert => in_format!(from, F => in_format!(to, G => {
            FloatConvert::<G>::convert(F::from_bits(a), &mut false).value.to_bits()
        })),
        Op::Sitof => in_format!(to, F => F::from_i128(signed(from, a)).value.to_bits()),
        Op::Uitof if flags.contains(Flags::NONNEG) && signed(from, a) < 0 => return None,
        Op::Uitof => in_format!(to, F => F::from_u128(a).value.to_bits()),
        _ => {
            let (saturated, fits) = in_format!(from, F => to_integer(op, to, F::from_bits(a)));
            return (fits || !flags.contains(Flags::IN_RANGE)).then_some(saturated);
        }
    })
}

/// The saturated result of `ftosi` or `ftoui`, and whether it fitted without saturating.
fn to_integer<F: Float>(op: Op, to: Type, a: F) -> (u128, bool) {
    let (status, wide, saturated) = if op == Op::Ftosi {
        let (wide, least) = (a.to_i128(128), signed(to, sign_bit(to)));
        (wide.status, wide.value as u128, wide.value.clamp(least, !least) as u128)
    } else {
        let wide = a.to_u128(128);
        (wide.status, wide.value, wide.value.min(to.mask()))
    };
    (if a.is_nan() { 0 } else { saturated }, !status.contains(Status::INVALID_OP) && wide == saturated)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn square_roots_match_the_host() {
        for bits in (0..0x7ff0_0000_0000_0000u64).step_by(0x0007_3c6e_f372_fe95).chain(0..100) {
            let root = f64::from_bits(bits).sqrt().to_bits();
            assert_eq!(compute(Op::Sqrt, Type::F64, [bits.into(), 0, 0]), root.into(), "{bits:#x}");
        }
    }

    #[test]
    fn square_root_of_two_in_quad_precision() {
        let root = compute(Op::Sqrt, Type::F128, [0x4000 << 112, 0, 0]);
        assert_eq!(root, 0x3fff_6a09_e667_f3bc_c908_b2fb_1366_ea95);
    }
}
