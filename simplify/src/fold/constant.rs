//! Computes operations on constants.

use nilas_ir::{FloatCond, Function, Inst, IntCond, Linkage, Module, Op, Packed, Symbol, Type};

/// The result of an operation whose operands are all numbers, if it is defined and can be had exactly.
pub fn evaluate(inst: &Inst, a: &Inst, b: &Inst) -> Option<Inst> {
    let bits = match (inst.op, a.op) {
        (Op::Bitcast, _) => a.bits(),
        (_, Op::Int) => integer(inst, a, b)?,
        _ => float(inst, a, b)?,
    };
    Some(Inst::number(inst.ty, bits))
}

pub fn compare(cond: IntCond, a: &Inst, b: &Inst) -> bool {
    use IntCond::*;
    let order = if cond.is_signed() { a.signed().cmp(&b.signed()) } else { a.bits().cmp(&b.bits()) };
    match cond {
        Eq => order.is_eq(),
        Ne => order.is_ne(),
        Slt | Ult => order.is_lt(),
        Sge | Uge => order.is_ge(),
        Sgt | Ugt => order.is_gt(),
        Sle | Ule => order.is_le(),
    }
}

fn integer(inst: &Inst, a: &Inst, b: &Inst) -> Option<u128> {
    let (x, y, sx, sy) = (a.bits(), b.bits(), a.signed(), b.signed());
    let (width, mask) = (a.ty.bits(), a.ty.mask());
    let (count, unused) = (y as u32 % width, 128 - width);
    let leaves_signed = |exact: Option<i128>| exact.is_none_or(|n| n << unused >> unused != n).into();
    let leaves_unsigned = |exact: Option<u128>| exact.is_none_or(|n| n > mask).into();
    Some(match inst.op {
        Op::Add => x.wrapping_add(y),
        Op::Sub => x.wrapping_sub(y),
        Op::Mul => x.wrapping_mul(y),
        Op::Smulh if width <= 64 => ((sx * sy) >> width) as u128,
        Op::Umulh if width <= 64 => (x * y) >> width,
        Op::Sdiv | Op::Srem if leaves_signed(sx.checked_div(sy)) != 0 => return None,
        Op::Sdiv => (sx / sy) as u128,
        Op::Srem => (sx % sy) as u128,
        Op::Udiv => x.checked_div(y)?,
        Op::Urem => x.checked_rem(y)?,
        Op::And => x & y,
        Op::Or => x | y,
        Op::Xor => x ^ y,
        Op::Shl => x << count,
        Op::Lshr => x >> count,
        Op::Ashr => (sx >> count) as u128,
        Op::Rotl => x << count | x.unbounded_shr(width - count),
        Op::Rotr => x >> count | x.unbounded_shl(width - count),
        Op::Smin => sx.min(sy) as u128,
        Op::Smax => sx.max(sy) as u128,
        Op::Umin => x.min(y),
        Op::Umax => x.max(y),
        Op::Abs => sx.unsigned_abs(),
        Op::Clz => (x.leading_zeros() - unused).into(),
        Op::Ctz => x.trailing_zeros().min(width).into(),
        Op::Popcount => x.count_ones().into(),
        Op::Bswap if width >= 8 => x.swap_bytes() >> unused,
        Op::Bitreverse => x.reverse_bits() >> unused,
        Op::SaddOverflows => leaves_signed(sx.checked_add(sy)),
        Op::SsubOverflows => leaves_signed(sx.checked_sub(sy)),
        Op::SmulOverflows => leaves_signed(sx.checked_mul(sy)),
        Op::UaddOverflows => leaves_unsigned(x.checked_add(y)),
        Op::UsubOverflows => leaves_unsigned(x.checked_sub(y)),
        Op::UmulOverflows => leaves_unsigned(x.checked_mul(y)),
        Op::Icmp => compare(inst.get(), a, b).into(),
        Op::Zext | Op::Trunc => x,
        Op::Sext => sx as u128,
        Op::Sitof if inst.ty == Type::F32 => (sx as f32).to_bits().into(),
        Op::Sitof if inst.ty == Type::F64 => (sx as f64).to_bits().into(),
        Op::Uitof if inst.ty == Type::F32 => (x as f32).to_bits().into(),
        Op::Uitof if inst.ty == Type::F64 => (x as f64).to_bits().into(),
        _ => return None,
    })
}

fn as_double(number: &Inst) -> Option<f64> {
    match number.ty {
        Type::F32 => Some(f32::from_bits(number.attribute as u32).into()),
        Type::F64 => Some(f64::from_bits(number.attribute)),
        _ => None,
    }
}

/// Singles are computed as doubles, which have bits enough that rounding twice does no harm.
fn float(inst: &Inst, a: &Inst, b: &Inst) -> Option<u128> {
    let (x, y) = (as_double(a)?, as_double(b)?);
    let result = match inst.op {
        Op::Fadd => x + y,
        Op::Fsub => x - y,
        Op::Fmul => x * y,
        Op::Fdiv => x / y,
        Op::Fneg => -x,
        Op::Fabs => x.abs(),
        Op::Sqrt => x.sqrt(),
        Op::Floor => x.floor(),
        Op::Ceil => x.ceil(),
        Op::Ftrunc => x.trunc(),
        Op::Nearest => x.round_ties_even(),
        Op::Fconvert => x,
        Op::Ftosi => {
            let max = (inst.ty.mask() >> 1) as i128;
            return Some((x as i128).clamp(!max, max) as u128);
        }
        Op::Ftoui => return Some((x as u128).min(inst.ty.mask())),
        Op::Fcmp => {
            let outcome = x.partial_cmp(&y).map_or(8, |order| [4, 1, 2][(order as i8 + 1) as usize]);
            return Some((inst.get::<FloatCond>().pack() & outcome != 0).into());
        }
        _ => return None,
    };
    // Which NaN comes out is the target's business.
    match inst.ty {
        _ if result.is_nan() => None,
        Type::F32 => Some((result as f32).to_bits().into()),
        Type::F64 => Some(result.to_bits().into()),
        _ => None,
    }
}

/// Whether a pointer is surely not null.
pub fn is_address(f: &Function, module: &Module, pointer: nilas_ir::Value) -> bool {
    match f[pointer].op {
        Op::Slot | Op::Alloca | Op::Record => true,
        Op::Symbol => module[f[pointer].get::<Symbol>()].linkage != Linkage::WeakImport,
        _ => false,
    }
}
