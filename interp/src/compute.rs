//! The operations that depend on their operands alone, and how poison and `undef` pass through them.
//!
//! Poison in any operand makes the result poison. `undef` is followed bit by bit through masks,
//! shifts and casts, as C's bit-fields need, and taints the whole result of anything else.

use crate::datum::Datum;
use crate::stop::{Result, Stop};
use crate::{float, integer};
use nilas_ir::{Flags, Inst, Op, Type};

/// `ty` is the type of the first operand.
pub fn compute(inst: &Inst, ty: Type, operands: &[Datum]) -> Result<Datum> {
    match inst.op {
        Op::Select => return Ok(select(inst.ty, operands)),
        Op::Freeze => return Ok(freeze(&operands[0])),
        Op::Bitcast if inst.ty.is_vector() => return Ok(operands[0].clone()),
        Op::Sdiv | Op::Udiv | Op::Srem | Op::Urem => check_division(inst.op, ty, operands)?,
        _ => {}
    }
    let (mut bits, mut undef) = ([0; 3], [0; 3]);
    for (index, operand) in operands.iter().enumerate() {
        let Datum::Scalar { bits: known, undef: unknown } = *operand else { return Ok(Datum::Poison) };
        (bits[index], undef[index]) = (known, unknown);
    }
    if undef == [0; 3] {
        return Ok(on_bits(inst, ty, bits).map_or(Datum::Poison, |bits| Datum::known(bits & inst.ty.mask())));
    }
    let plain = inst.with_flags(Flags::empty());
    let result = on_bits(&plain, ty, bits).unwrap_or_default();
    Ok(Datum::partly_known(inst.ty, result, undef_bits(&plain, ty, bits, undef)))
}

fn on_bits(inst: &Inst, ty: Type, operands: [u128; 3]) -> Option<u128> {
    let [a, b, _] = operands;
    let Inst { op, flags, .. } = *inst;
    match op {
        Op::Icmp => Some(integer::compare(inst.get(), ty, [a, b]).into()),
        Op::Fcmp => Some(float::compare(inst.get(), ty, [a, b]).into()),
        Op::Offset => Some(a.wrapping_add(inst.attribute.into())),
        Op::Index => Some(a.wrapping_add(b.wrapping_mul(inst.attribute.into()))),
        Op::Zext | Op::Sext | Op::Trunc | Op::Bitcast => integer::convert(op, flags, ty, inst.ty, a),
        Op::Fconvert | Op::Sitof | Op::Uitof | Op::Ftosi | Op::Ftoui => {
            float::convert(op, flags, ty, inst.ty, a)
        }
        _ if ty.is_float() => Some(float::compute(op, ty, operands)),
        _ => integer::compute(op, flags, ty, [a, b]),
    }
}

/// Which bits of the result depend on `undef`.
fn undef_bits(inst: &Inst, ty: Type, [a, b, _]: [u128; 3], [undef_a, undef_b, _]: [u128; 3]) -> u128 {
    let moved = || on_bits(inst, ty, [undef_a, b, 0]).unwrap_or(u128::MAX);
    match inst.op {
        Op::And => (undef_a | undef_b) & (a | undef_a) & (b | undef_b),
        Op::Or => (undef_a | undef_b) & !a & !b,
        Op::Xor => undef_a | undef_b,
        Op::Shl | Op::Lshr | Op::Ashr | Op::Rotl | Op::Rotr if undef_b == 0 => moved(),
        Op::Zext | Op::Sext | Op::Trunc | Op::Bitcast | Op::Bswap | Op::Bitreverse => moved(),
        // Carries only go up.
        Op::Add | Op::Sub | Op::Mul => u128::MAX << (undef_a | undef_b).trailing_zeros(),
        _ => u128::MAX,
    }
}

fn select(ty: Type, operands: &[Datum]) -> Datum {
    let [condition, yes, no] = operands else { unreachable!("`select` has three operands") };
    match condition.bits() {
        Some(0) => no.clone(),
        Some(_) => yes.clone(),
        None if operands.iter().any(|it| matches!(it, Datum::Poison | Datum::Spoilt { .. })) => Datum::Poison,
        None if yes == no => yes.clone(),
        None => Datum::undef(ty),
    }
}

/// Any value would be right for poison and `undef`. This picks 0.
fn freeze(operand: &Datum) -> Datum {
    Datum::known(if let Datum::Scalar { bits, .. } | Datum::Spoilt { bits, .. } = *operand {
        bits
    } else {
        0
    })
}

fn check_division(op: Op, ty: Type, operands: &[Datum]) -> Result<()> {
    let divisor = operands[1].observe("the divisor")?;
    if divisor == 0 {
        return Err(Stop::undefined("division by zero"));
    }
    let is_signed = matches!(op, Op::Sdiv | Op::Srem);
    if is_signed && divisor == ty.mask() && operands[0].observe("what -1 divides")? == integer::sign_bit(ty) {
        return Err(Stop::undefined(format_args!("the least {ty} is divided by -1")));
    }
    Ok(())
}
