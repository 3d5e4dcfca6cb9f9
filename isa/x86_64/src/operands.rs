//! The operands of x86-64 instructions, and the Rust that `operands.isle` declares.

use crate::abi::Features;
use nilas_ir::{Flags, FloatCond, Function, IntCond, Op, Type, Update, Value};
use nilas_isa::{Anchor, VReg};
use nilas_lower::{Lowering, Mem};
use strum::{FromRepr, IntoStaticStr};

#[allow(warnings, clippy::all)]
pub mod rules {
    include!(concat!(env!("OUT_DIR"), "/rules.rs"));
}

/// An address's mode: [`Mem::BASED`], whether it has an index, and above that the scale's logarithm.
pub const INDEXED: u8 = 2;
pub const SCALE_SHIFT: u8 = 2;

/// Leaves room in a displacement for the place of a slot in the frame, or of a symbol in the program.
pub const MAX_DISPLACEMENT: i64 = 1 << 24;
const MAX_ADDRESS_STEPS: usize = 6;

/// A condition on the flags. Each stands beside its negation.
#[derive(Clone, Copy, PartialEq, Eq, Debug, FromRepr, IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
#[repr(u8)]
#[rustfmt::skip]
pub enum Cond {
    O, No, B, Ae, E, Ne, Be, A, S, Ns, P, Np, L, Ge, Le, G,
    // No one instruction tests these two.
    EqualAndOrdered, UnequalOrUnordered,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug, FromRepr, IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
#[repr(u8)]
#[rustfmt::skip]
pub enum Alu { Add, And, Or, Xor, Sub }

#[derive(Clone, Copy, Debug, FromRepr, IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
#[repr(u8)]
#[rustfmt::skip]
pub enum Shift { Shl, Shr, Sar, Rol, Ror }

/// In the order of their encodings.
#[derive(Clone, Copy, Debug)]
#[rustfmt::skip]
pub enum Rounding { Nearest, Down, Up, TowardZero }

impl Cond {
    #[inline]
    pub fn of(variant: u8) -> Cond {
        Cond::from_repr(variant).expect("the variant is a condition")
    }

    #[inline]
    pub fn negated(self) -> Cond {
        Cond::of(self as u8 ^ 1)
    }
}

pub struct Selector<'a> {
    lowering: Lowering<'a>,
    features: Features,
}

/// `base + index * stride + offset`, while an address is taken apart.
struct Parts {
    base: Value,
    index: Option<Value>,
    stride: i64,
    offset: i64,
}

impl<'a> Selector<'a> {
    pub fn new(lowering: Lowering<'a>) -> Selector<'a> {
        let features = lowering.module[lowering.symbol].as_function().map(Features::of).unwrap_or_default();
        Selector { lowering, features }
    }

    #[inline]
    fn function(&self) -> &'a Function {
        self.lowering.function()
    }

    /// Whether every rule for this `i32` ends with an instruction that writes 32 bits.
    #[inline]
    fn writes_word(&self, value: Value) -> Option<()> {
        use Op::*;
        let op = self.function()[value].op;
        let is_arithmetic =
            matches!(op, Add | Sub | Mul | Sdiv | Udiv | Srem | Urem | Abs | Smin | Smax | Umin | Umax);
        let is_bitwise =
            matches!(op, And | Or | Xor | Shl | Lshr | Ashr | Rotl | Rotr | Clz | Ctz | Popcount | Bswap);
        (is_arithmetic || is_bitwise || matches!(op, Select | Sext)).then_some(())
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
    fn not_negative(&self, number: i64) -> Option<()> {
        (number >= 0).then_some(())
    }

    #[inline]
    fn scale_log2(&self, shift: i64) -> Option<i64> {
        (1..=3).contains(&shift).then_some(shift)
    }

    #[inline]
    fn is_displacement(&self, bytes: i64) -> Option<()> {
        (-MAX_DISPLACEMENT..MAX_DISPLACEMENT).contains(&bytes).then_some(())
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

    #[inline]
    fn scaled_mem(&self, base: VReg, index: VReg, scale_log2: i64) -> Mem {
        indexed(Mem::based(base), index, scale_log2 as u32)
    }

    #[inline]
    fn has_no_registers(&self, mem: Mem) -> Option<()> {
        (mem.address.mode == 0).then_some(())
    }

    #[inline]
    fn base_plus_offset(&self, mem: Mem) -> Option<(VReg, i64)> {
        mem.base.expand().filter(|_| mem.index.is_none()).map(|base| (base, mem.address.offset.into()))
    }

    #[inline]
    fn base_plus_index(&self, mem: Mem) -> Option<(VReg, VReg)> {
        let is_plain = mem.address.mode == Mem::BASED | INDEXED && mem.address.offset == 0;
        mem.base.expand().zip(mem.index.expand()).filter(|_| is_plain)
    }

    /// Folds as much of a pointer's computation as one address can hold.
    fn match_address(&mut self, pointer: Value) -> Mem {
        let mut parts = Parts { base: pointer, index: None, stride: 1, offset: 0 };
        for _ in 0..MAX_ADDRESS_STEPS {
            if self.fold_base(&mut parts).is_none() {
                break;
            }
        }
        self.fold_index(&mut parts);
        let Parts { base, index, stride, offset } = parts;
        let inst = &self.function()[base];
        let mem = match inst.op {
            Op::Slot => self.place_mem(base),
            Op::Symbol if index.is_none() && self.near(inst.get()).is_some() => {
                Mem::at(Anchor::Symbol(inst.get()))
            }
            _ => Mem::based(self.reg(base)),
        };
        let Some(index) = index else { return mem.displaced(offset) };
        let scale_log2 = stride.trailing_zeros().min(3);
        let index = rules::constructor_multiple(self, Type::I64, index, stride >> scale_log2);
        indexed(mem.displaced(offset), index, scale_log2)
    }

    fn fold_base(&self, parts: &mut Parts) -> Option<()> {
        let inst = &self.function()[parts.base];
        if !matches!(inst.op, Op::Offset | Op::Index) || !self.folds_into_address(parts.base) {
            return None;
        }
        let number: i64 = inst.get();
        if inst.op == Op::Offset {
            parts.displace(number)?;
        } else if let Some(index) = self.imm(inst.args[1]) {
            parts.displace(index.wrapping_mul(number))?;
        } else if parts.index.is_none() && (is_scale(number) || self.is_selected_once(parts.base)) {
            (parts.index, parts.stride) = (Some(inst.args[1]), number);
        } else {
            return None;
        }
        parts.base = inst.args[0];
        Some(())
    }

    /// Takes a constant term, then a shift, out of an index that nothing else needs.
    fn fold_index(&self, parts: &mut Parts) {
        for wanted in [Op::Add, Op::Shl] {
            let Some(index) = parts.index.filter(|&index| self.has_one_use(index).is_some()) else { return };
            let inst = &self.function()[index];
            let op =
                if inst.op == Op::Or && inst.flags.contains(Flags::DISJOINT) { Op::Add } else { inst.op };
            let Some(number) = (op == wanted).then(|| self.imm(inst.args[1])).flatten() else { continue };
            if op == Op::Add && parts.displace(number.wrapping_mul(parts.stride)).is_some() {
                parts.index = Some(inst.args[0]);
            } else if op == Op::Shl && (0..4).contains(&number) && is_scale(parts.stride << number) {
                (parts.index, parts.stride) = (Some(inst.args[0]), parts.stride << number);
            }
        }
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

impl Parts {
    fn displace(&mut self, bytes: i64) -> Option<()> {
        let sum = self.offset.wrapping_add(bytes);
        (-MAX_DISPLACEMENT..MAX_DISPLACEMENT).contains(&sum).then(|| self.offset = sum)
    }
}

fn is_scale(stride: i64) -> bool {
    matches!(stride, 1 | 2 | 4 | 8)
}

fn indexed(mut mem: Mem, index: VReg, scale_log2: u32) -> Mem {
    mem.address.mode |= INDEXED | (scale_log2 as u8) << SCALE_SHIFT;
    Mem { index: index.into(), ..mem }
}

impl<'a> std::ops::Deref for Selector<'a> {
    type Target = Lowering<'a>;
    #[inline]
    fn deref(&self) -> &Lowering<'a> {
        &self.lowering
    }
}

impl std::ops::DerefMut for Selector<'_> {
    #[inline]
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.lowering
    }
}
