//! The operands of x86-64 instructions, and the Rust that the rules declare.

use crate::abi::Features;
use crate::vectors::{Permutation, Sse};
use nilas_ir::{FloatCond, IntCond, Op, Update, Value};
use nilas_lower::Lowering;

#[allow(warnings, clippy::all)]
pub mod rules {
    include!(concat!(env!("OUT_DIR"), "/rules.rs"));
}

nilas_isa::variants! {
    /// A condition on the flags. Each stands beside its negation. No one instruction tests the last two.
    Cond { O, No, B, Ae, E, Ne, Be, A, S, Ns, P, Np, L, Ge, Le, G, EqualAndOrdered, UnequalOrUnordered }
    Alu { Add, And, Or, Xor, Sub }
    Shift { Shl, Shr, Sar, Rol, Ror }
}

/// In the order of their encodings.
#[derive(Clone, Copy, Debug)]
#[rustfmt::skip]
pub enum Rounding { Nearest, Down, Up, TowardZero }

impl Cond {
    #[inline]
    pub fn negated(self) -> Cond {
        Cond::of(self as u8 ^ 1)
    }
}

pub struct Selector<'a> {
    pub lowering: Lowering<'a>,
    pub features: Features,
}

impl<'a> Selector<'a> {
    pub fn new(lowering: Lowering<'a>) -> Selector<'a> {
        let features = lowering.module[lowering.symbol].as_function().map(Features::of).unwrap_or_default();
        Selector { lowering, features }
    }

    #[inline]
    fn negated(&self, cond: &Cond) -> Cond {
        cond.negated()
    }

    #[inline]
    fn fits_i32(&self, number: i64) -> Option<i64> {
        i32::try_from(number).ok().map(i64::from)
    }

    #[inline]
    fn fits_u32(&self, number: i64) -> Option<i64> {
        u32::try_from(number).ok().map(|bits| (bits as i32).into())
    }

    #[inline]
    fn scale_log2(&self, shift: i64) -> Option<i64> {
        (1..=3).contains(&shift).then_some(shift)
    }

    #[inline]
    fn int_cond(&self, cond: &IntCond) -> Cond {
        use Cond::*;
        [E, Ne, L, Ge, G, Le, B, Ae, A, Be][*cond as usize]
    }

    fn needs_swap(&self, cond: &FloatCond) -> Option<()> {
        matches!(cond, FloatCond::Olt | FloatCond::Ole | FloatCond::Ugt | FloatCond::Uge).then_some(())
    }

    /// Of a comparison that needs no swap.
    fn float_cond(&self, cond: &FloatCond) -> Cond {
        match cond {
            FloatCond::Oeq => Cond::EqualAndOrdered,
            FloatCond::Ogt => Cond::A,
            FloatCond::Oge => Cond::Ae,
            FloatCond::One => Cond::Ne,
            FloatCond::Ord => Cond::Np,
            FloatCond::Uno => Cond::P,
            FloatCond::Ueq => Cond::E,
            FloatCond::Ult => Cond::B,
            FloatCond::Ule => Cond::Be,
            _ => Cond::UnequalOrUnordered,
        }
    }

    fn alu_of(&self, value: Value) -> Alu {
        match self.function()[value].op {
            Op::And => Alu::And,
            Op::Or => Alu::Or,
            Op::Xor => Alu::Xor,
            _ => Alu::Add,
        }
    }

    fn atomic_alu(&self, update: &Update) -> Alu {
        match update {
            Update::And => Alu::And,
            Update::Or => Alu::Or,
            Update::Xor => Alu::Xor,
            Update::Sub => Alu::Sub,
            _ => Alu::Add,
        }
    }

    fn low_word(&self, bits: u128) -> i64 {
        bits as i64
    }

    /// Matches `(1 + 2^scale) << shift`, for a scale of 1 to 3.
    fn lea_factor(&self, factor: i64) -> Option<(i64, i64)> {
        let shift = factor.trailing_zeros() % 64;
        let scale = (factor >> shift).wrapping_sub(1);
        matches!(scale, 2 | 4 | 8).then(|| (scale.trailing_zeros().into(), shift.into()))
    }

    fn has_lzcnt(&self) -> Option<()> {
        self.features.lzcnt.then_some(())
    }

    fn has_bmi1(&self) -> Option<()> {
        self.features.bmi1.then_some(())
    }

    fn has_bmi2(&self) -> Option<()> {
        self.features.bmi2.then_some(())
    }
}
