//! The operands of aarch64 instructions, and the Rust that the rules declare.

use crate::regs::Sized;
use crate::vectors::{Factor, Factors, Neon, Permutation};
use crate::{Aarch64, immediates};
use nilas_ir::{FloatCond, IntCond, Op, Type, Update, Value};
use nilas_isa::{Text, put};
use nilas_lower::Lowering;

#[allow(warnings, clippy::all)]
pub mod rules {
    include!(concat!(env!("OUT_DIR"), "/rules.rs"));
}

nilas_isa::variants! {
    /// A condition on the flags. Each stands beside its negation.
    Cond { Eq, Ne, Hs, Lo, Mi, Pl, Vs, Vc, Hi, Ls, Ge, Lt, Gt, Le }
    Alu { Add, Sub, And, Orr, Eor, Bic, Orn, Eon }
    /// What is done to a register on its way into an instruction. An extension shifts left too.
    Modifier { Lsl, Lsr, Asr, Ror, Uxtb, Uxth, Uxtw, Sxtb, Sxth, Sxtw }
    /// Whether an access may be merged with another, or moved.
    Touch { Plain, Exact }
}

impl Modifier {
    /// Packs it with a count, as the `how` of a row. A plain register's is 0.
    #[inline]
    pub fn by(self, count: i64) -> i64 {
        (self as i64) << 6 | count
    }

    #[inline]
    pub fn print(text: &mut Text, Sized(reg, size): Sized, how: i64) {
        let (modifier, count) = (Modifier::of((how >> 6) as u8), how & 63);
        put!(*text, Sized(reg, if modifier >= Modifier::Uxtb { 4 } else { size }));
        if how != 0 {
            put!(*text, ", ", modifier.name());
        }
        if count != 0 || how != 0 && modifier < Modifier::Uxtb {
            put!(*text, " #", count);
        }
    }
}

pub struct Selector<'a> {
    pub lowering: Lowering<'a>,
    pub system: Aarch64,
}

impl Selector<'_> {
    fn is_apple(&self) -> Option<()> {
        (self.system == Aarch64::Apple).then_some(())
    }
}

/// Numbers.
impl Selector<'_> {
    /// Matches what `add` or else `sub` can take.
    #[inline]
    fn addend(&self, number: i64) -> Option<i64> {
        immediates::is_arithmetic(number.unsigned_abs()).then_some(number)
    }

    /// Matches what two additions can take and one `mov` cannot, as the two parts.
    fn two_addends(&self, number: i64) -> Option<(i64, i64)> {
        let low = number % 0x1000;
        (number.unsigned_abs() >> 24 == 0 && immediates::cost(number, 8) > 1).then(|| (number - low, low))
    }

    /// The bits above a narrow constant may be whatever makes it fit, but a small one stays small.
    #[inline]
    fn bit_pattern(&self, value: Value) -> Option<i64> {
        let size = self.word_size(self.function()[value].ty);
        let choices = [self.unsigned_imm(value)?, self.imm(value)?];
        choices.into_iter().find(|&number| immediates::is_logical(number as u64, size))
    }

    /// How much of a field fits in a register, from this bit up.
    fn clipped(&self, ty: Type, low: i64, width: i64) -> i64 {
        width.min(i64::from(ty.bits()) - low)
    }

    /// Gives the bits of the same number as a double.
    fn float_imm(&self, ty: Type, bits: u128) -> Option<i64> {
        let number = match ty {
            Type::F32 => f32::from_bits(bits as u32).into(),
            Type::F64 => f64::from_bits(bits as u64),
            _ => return None,
        };
        immediates::is_float(number).then(|| number.to_bits() as i64)
    }
}

/// Shifted and extended registers.
impl Selector<'_> {
    #[inline]
    fn how(&self, modifier: &Modifier, count: i64) -> i64 {
        modifier.by(count)
    }

    #[inline]
    fn shifted_by(&self, value: Value) -> Option<(Value, i64)> {
        let inst = &self.function()[value];
        let modifier = match inst.op {
            Op::Shl => Modifier::Lsl,
            Op::Lshr => self.word(inst.ty).and(Some(Modifier::Lsr))?,
            Op::Ashr => self.word(inst.ty).and(Some(Modifier::Asr))?,
            _ => return None,
        };
        let count = self.has_one_use(value).and(self.imm(inst.args[1]))?;
        Some((inst.args[0], modifier.by(count & (self.bits_of(inst.ty) - 1))))
    }

    /// Matches an extension that would cost an instruction, and that its user had better do itself.
    #[inline]
    pub fn extended(&mut self, value: Value) -> Option<(Value, Modifier)> {
        use Modifier::*;
        let inst = &self.function()[value];
        let source = inst.args[0];
        let bits = match inst.op {
            Op::Zext | Op::Sext => self.function()[source].ty.bits(),
            Op::And => self
                .unsigned_imm(inst.args[1])
                .and_then(|mask| self.power_of_two(mask.wrapping_add(1)))? as u32,
            _ => return None,
        };
        let index = [8, 16, 32].iter().position(|&known| known == bits && bits < inst.ty.bits())?;
        let is_free = match inst.op {
            Op::Zext => nilas_lower::is_zero_extended(self, source),
            Op::Sext => self.extends_sign(source),
            _ => None,
        };
        let is_local = self.has_one_use(value).is_some() || self.is_elsewhere(value).is_none();
        let modifiers = if inst.op == Op::Sext { [Sxtb, Sxth, Sxtw] } else { [Uxtb, Uxth, Uxtw] };
        (is_free.is_none() && is_local).then_some((source, modifiers[index]))
    }
}

/// Conditions and operations.
impl Selector<'_> {
    #[inline]
    fn negated(&self, cond: &Cond) -> Cond {
        Cond::of(*cond as u8 ^ 1)
    }

    #[inline]
    fn int_cond(&self, cond: &IntCond) -> Cond {
        use Cond::*;
        [Eq, Ne, Lt, Ge, Gt, Le, Lo, Hs, Hi, Ls][*cond as usize]
    }

    /// Matches `Eq` and `Ne`.
    #[inline]
    fn equality(&self, cond: &IntCond) -> Option<Cond> {
        (*cond <= IntCond::Ne).then(|| self.int_cond(cond))
    }

    /// The legaliser leaves neither `One` nor `Ueq`.
    fn float_cond(&self, cond: &FloatCond) -> Cond {
        use Cond::*;
        [Eq, Gt, Ge, Mi, Ls, Ne, Vc, Vs, Eq, Hi, Pl, Lt, Le, Ne][*cond as usize - 1]
    }

    /// The bits N, Z, C and V, such that a condition holds.
    fn flags_for(&self, cond: &Cond) -> i64 {
        match cond {
            Cond::Mi | Cond::Lt => 8,
            Cond::Eq | Cond::Le => 4,
            Cond::Hs | Cond::Hi => 2,
            Cond::Vs => 1,
            _ => 0,
        }
    }

    fn atomic_alu(&self, update: &Update) -> i64 {
        [Alu::Add, Alu::Sub, Alu::And, Alu::Orr, Alu::Eor][*update as usize - Update::Add as usize] as i64
    }
}
