//! Integer arithmetic on known bits. `None` is poison.
//!
//! Operands come zero-extended. The caller cuts results to their type, and rules out the divisions
//! that are undefined.

use nilas_ir::{Flags, IntCond, Op, Type, Update};

pub fn signed(ty: Type, bits: u128) -> i128 {
    let unused = 128 - ty.bits();
    (bits << unused) as i128 >> unused
}

/// The bits of the least signed number.
pub fn sign_bit(ty: Type) -> u128 {
    1 << (ty.bits() - 1)
}

/// An operation whose operands have the type `ty`. A unary one ignores `b`.
pub fn compute(op: Op, flags: Flags, ty: Type, [a, b]: [u128; 2]) -> Option<u128> {
    let (x, y, width) = (signed(ty, a), signed(ty, b), ty.bits());
    let count = (b % u128::from(width)) as u32;
    let result =
        match op {
            Op::Add => a.wrapping_add(b),
            Op::Sub => a.wrapping_sub(b),
            Op::Mul => a.wrapping_mul(b),
            Op::Umulh => upper_half(ty, a, b),
            // Read as unsigned, a negative factor is 2^width too large.
            Op::Smulh => upper_half(ty, a, b)
                .wrapping_sub(if x < 0 { b } else { 0 })
                .wrapping_sub(if y < 0 { a } else { 0 }),
            Op::Sdiv => (x / y) as u128,
            Op::Udiv => a / b,
            Op::Srem => (x % y) as u128,
            Op::Urem => a % b,
            Op::And => a & b,
            Op::Or => a | b,
            Op::Xor => a ^ b,
            Op::Shl => a << count,
            Op::Lshr => a >> count,
            Op::Ashr => (x >> count) as u128,
            Op::Rotl => a << count | a.unbounded_shr(width - count),
            Op::Rotr => a >> count | a.unbounded_shl(width - count),
            Op::Smin => x.min(y) as u128,
            Op::Smax => x.max(y) as u128,
            Op::Umin => a.min(b),
            Op::Umax => a.max(b),
            Op::Abs => x.unsigned_abs(),
            Op::Clz => (a.leading_zeros() - (128 - width)).into(),
            Op::Ctz => a.trailing_zeros().min(width).into(),
            Op::Popcount => a.count_ones().into(),
            Op::Bswap => a.swap_bytes() >> (128 - 8 * ty.bytes()),
            Op::Bitreverse => a.reverse_bits() >> (128 - width),
            _ => overflows(op, ty, [a, b]).into(),
        };
    (!flags.intersects(broken_promises(op, ty, [a, b]))).then_some(result)
}

/// The flags that these operands would make false.
fn broken_promises(op: Op, ty: Type, [a, b]: [u128; 2]) -> Flags {
    let (x, y, width) = (signed(ty, a), signed(ty, b), u128::from(ty.bits()));
    let count = (b % width) as u32;
    let wraps = |signed_test, unsigned_test| {
        when(overflows(signed_test, ty, [a, b]), Flags::NSW)
            | when(overflows(unsigned_test, ty, [a, b]), Flags::NUW)
    };
    let out_of_range = when(b >= width, Flags::IN_RANGE);
    match op {
        Op::Add => wraps(Op::SaddOverflows, Op::UaddOverflows),
        Op::Sub => wraps(Op::SsubOverflows, Op::UsubOverflows),
        Op::Mul => wraps(Op::SmulOverflows, Op::UmulOverflows),
        Op::Sdiv => when(x % y != 0, Flags::EXACT),
        Op::Udiv => when(a % b != 0, Flags::EXACT),
        Op::Or => when(a & b != 0, Flags::DISJOINT),
        Op::Shl => {
            let shifted = a << count & ty.mask();
            when(signed(ty, shifted) >> count != x, Flags::NSW)
                | when(shifted >> count != a, Flags::NUW)
                | out_of_range
        }
        Op::Lshr | Op::Ashr => when(a >> count << count != a, Flags::EXACT) | out_of_range,
        Op::Rotl | Op::Rotr => out_of_range,
        Op::Abs => when(a == sign_bit(ty), Flags::NSW),
        Op::Clz | Op::Ctz => when(a == 0, Flags::NONZERO),
        _ => Flags::empty(),
    }
}

fn when(is_broken: bool, flag: Flags) -> Flags {
    if is_broken { flag } else { Flags::empty() }
}

fn overflows(op: Op, ty: Type, [a, b]: [u128; 2]) -> bool {
    let (x, y) = (signed(ty, a), signed(ty, b));
    let past_signed = |exact: Option<i128>| exact.is_none_or(|exact| signed(ty, exact as u128) != exact);
    let past_unsigned = |exact: Option<u128>| exact.is_none_or(|exact| exact > ty.mask());
    match op {
        Op::SaddOverflows => past_signed(x.checked_add(y)),
        Op::SsubOverflows => past_signed(x.checked_sub(y)),
        Op::SmulOverflows => past_signed(x.checked_mul(y)),
        Op::UaddOverflows => past_unsigned(a.checked_add(b)),
        Op::UsubOverflows => past_unsigned(a.checked_sub(b)),
        Op::UmulOverflows => past_unsigned(a.checked_mul(b)),
        _ => unreachable!("{op:?} is not an integer operation"),
    }
}

/// Of the unsigned product.
fn upper_half(ty: Type, a: u128, b: u128) -> u128 {
    let (low, high) = a.carrying_mul(b, 0);
    if ty == Type::I128 { high } else { low >> ty.bits() }
}

/// `zext`, `sext`, `trunc` or `bitcast`.
pub fn convert(op: Op, flags: Flags, from: Type, to: Type, a: u128) -> Option<u128> {
    let x = signed(from, a);
    let broken = match op {
        Op::Zext => when(x < 0, Flags::NONNEG),
        Op::Trunc => when(signed(to, a) != x, Flags::NSW) | when(a > to.mask(), Flags::NUW),
        _ => Flags::empty(),
    };
    (!flags.intersects(broken)).then_some(if op == Op::Sext { x as u128 } else { a })
}

pub fn compare(cond: IntCond, ty: Type, [a, b]: [u128; 2]) -> bool {
    let (x, y) = (signed(ty, a), signed(ty, b));
    match cond {
        IntCond::Eq => a == b,
        IntCond::Ne => a != b,
        IntCond::Slt => x < y,
        IntCond::Sge => x >= y,
        IntCond::Sgt => x > y,
        IntCond::Sle => x <= y,
        IntCond::Ult => a < b,
        IntCond::Uge => a >= b,
        IntCond::Ugt => a > b,
        IntCond::Ule => a <= b,
    }
}

/// The operation behind an atomic update. A swap has none, and `nand` then inverts the result.
pub fn update_operation(update: Update) -> Option<Op> {
    Some(match update {
        Update::Swap => return None,
        Update::Add => Op::Add,
        Update::Sub => Op::Sub,
        Update::And | Update::Nand => Op::And,
        Update::Or => Op::Or,
        Update::Xor => Op::Xor,
        Update::Smin => Op::Smin,
        Update::Smax => Op::Smax,
        Update::Umin => Op::Umin,
        Update::Umax => Op::Umax,
    })
}
