//! The bits of an integer that are the same whenever it is not poison.

use nilas_ir::{Flags, Function, Inst, Op, Type, Value};

/// Nothing is known of an `i128`, nor of the bits above a type's width.
#[derive(Clone, Copy, Default)]
pub struct Bits {
    pub zeros: u64,
    pub ones: u64,
}

/// The bits of an integer type of at most 64.
#[inline]
pub fn mask(ty: Type) -> u64 {
    low_bits(ty.bits())
}

#[inline]
fn low_bits(count: u32) -> u64 {
    !u64::MAX.unbounded_shl(count)
}

#[inline]
pub fn sign_bit(ty: Type) -> u64 {
    mask(ty) ^ mask(ty) >> 1
}

#[inline]
pub fn is_tracked(ty: Type) -> bool {
    ty.is_int() && ty != Type::I128
}

impl Bits {
    #[inline]
    pub fn exactly(ty: Type, value: u64) -> Bits {
        Bits { zeros: !value & mask(ty), ones: value }
    }

    /// What holds of both.
    #[inline]
    pub fn meet(self, other: Bits) -> Bits {
        Bits { zeros: self.zeros & other.zeros, ones: self.ones & other.ones }
    }

    /// The highest unsigned value.
    #[inline]
    pub fn max(self, ty: Type) -> u64 {
        !self.zeros & mask(ty)
    }

    #[inline]
    pub fn is_non_negative(self, ty: Type) -> bool {
        self.zeros & sign_bit(ty) != 0
    }

    fn at_most(max: u64) -> Bits {
        Bits { zeros: !low_bits(64 - max.leading_zeros()), ones: 0 }
    }

    fn map(self, shift: impl Fn(u64) -> u64) -> Bits {
        Bits { zeros: shift(self.zeros), ones: shift(self.ones) }
    }

    /// What is known of so many low bits.
    pub fn lowest(self, count: u32) -> Bits {
        self.map(|bits| bits & low_bits(count))
    }

    pub fn with_zeros(self, zeros: u64) -> Bits {
        Bits { zeros: self.zeros | zeros, ones: self.ones & !zeros }
    }

    fn sign_extended(self, ty: Type) -> Bits {
        let unused = 64 - ty.bits();
        self.map(|bits| ((bits << unused) as i64 >> unused) as u64)
    }

    /// The bits of an instruction of a tracked type, from those of its operands.
    #[inline]
    pub fn of(f: &Function, inst: &Inst, bits: impl Fn(Value) -> Bits) -> Bits {
        let (ty, [x, y, z]) = (inst.ty, inst.args);
        let count = || (f[y].op == Op::Int).then(|| f[y].attribute as u32 % ty.bits());
        let found = match inst.op {
            Op::And => Bits { zeros: bits(x).zeros | bits(y).zeros, ones: bits(x).ones & bits(y).ones },
            Op::Or => Bits { zeros: bits(x).zeros & bits(y).zeros, ones: bits(x).ones | bits(y).ones },
            Op::Xor => {
                let (a, b) = (bits(x), bits(y));
                Bits { zeros: a.zeros & b.zeros | a.ones & b.ones, ones: a.zeros & b.ones | a.ones & b.zeros }
            }
            Op::Shl => count().map_or(Bits::default(), |n| bits(x).map(|b| b << n).with_zeros(low_bits(n))),
            Op::Lshr => match count() {
                Some(n) => bits(x).map(|b| b >> n).with_zeros(!(mask(ty) >> n)),
                None => Bits::at_most(bits(x).max(ty)),
            },
            Op::Ashr => {
                count().map_or(Bits::default(), |n| bits(x).sign_extended(ty).map(|b| (b as i64 >> n) as u64))
            }
            Op::Add | Op::Mul => Bits::sum_or_product(inst, bits(x), bits(y)),
            Op::Udiv => Bits::at_most(bits(x).max(ty) / bits(y).ones.max(1)),
            Op::Urem => Bits::at_most(bits(x).max(ty).min(bits(y).max(ty).saturating_sub(1))),
            Op::Umin => Bits::at_most(bits(x).max(ty).min(bits(y).max(ty))),
            Op::Umax | Op::Smin | Op::Smax => bits(x).meet(bits(y)),
            Op::Clz | Op::Ctz | Op::Popcount => Bits::at_most(ty.bits().into()),
            Op::Select => bits(y).meet(bits(z)),
            Op::Zext => bits(x).with_zeros(!mask(f[x].ty)),
            Op::Sext => bits(x).sign_extended(f[x].ty),
            Op::Trunc
                if inst.flags.contains(Flags::NSW)
                    && is_tracked(f[x].ty)
                    && bits(x).is_non_negative(f[x].ty) =>
            {
                bits(x).with_zeros(sign_bit(ty))
            }
            Op::Trunc => bits(x),
            _ => return Bits::default(),
        };
        found.map(|bits| bits & mask(ty))
    }

    fn sum_or_product(inst: &Inst, a: Bits, b: Bits) -> Bits {
        let ty = inst.ty;
        let (a_low, b_low) = (a.zeros.trailing_ones(), b.zeros.trailing_ones());
        let (max, low) = match inst.op {
            Op::Add => (a.max(ty).checked_add(b.max(ty)), a_low.min(b_low)),
            _ => (a.max(ty).checked_mul(b.max(ty)), a_low + b_low),
        };
        let keeps_sign = inst.flags.contains(Flags::NSW) && a.meet(b).is_non_negative(ty);
        let sign = if keeps_sign { sign_bit(ty) } else { 0 };
        Bits::at_most(max.unwrap_or(u64::MAX)).with_zeros(low_bits(low) | sign)
    }
}
