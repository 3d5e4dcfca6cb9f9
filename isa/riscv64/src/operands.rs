//! The operands of riscv64 instructions, and the Rust that the rules declare.

use crate::immediates;
use nilas_ir::{Flags, IntCond, Op, Type, Update, Value};
use nilas_lower::{Input, Lowering, Mem};

/// A number that takes more instructions is loaded from memory.
const MAX_NUMBER_COST: usize = 4;
/// The search for extended signs may go far, since every comparison of `i32`s needs them.
const SIGN_BUDGET: usize = 120;

#[allow(warnings, clippy::all)]
pub mod rules {
    include!(concat!(env!("OUT_DIR"), "/rules.rs"));

    // The ABI copies no argument onto the stack.
    fn constructor_copy_bytes(_: &mut Selector, _: VReg, _: VReg, _: i64) {
        unreachable!()
    }

    fn constructor_address_of(_: &mut Selector, _: Mem) -> VReg {
        unreachable!()
    }
}

nilas_isa::variants! {
    Alu { Add, Sub, And, Or, Xor, Sll, Srl, Sra, Slt, Sltu, Mul, Mulh, Mulhu, Div, Divu, Rem, Remu }
}

pub struct Selector<'a> {
    pub lowering: Lowering<'a>,
}

/// Numbers.
impl Selector<'_> {
    #[inline]
    fn twelve_bits(&self, number: i64) -> Option<i64> {
        immediates::is_small(number).then_some(number)
    }

    #[inline]
    fn two_addends(&self, number: i64) -> Option<(i64, i64)> {
        immediates::two_addends(number)
    }

    #[inline]
    fn is_costly(&self, number: i64) -> Option<()> {
        (i32::try_from(number).is_err() && immediates::cost(number) > MAX_NUMBER_COST).then_some(())
    }

    fn number_mem(&mut self, number: i64) -> Mem {
        self.pool_mem(Type::I64, (number as u64).into())
    }

    fn low_word(&self, bits: u128) -> i64 {
        (bits as i32).into()
    }

    /// Matches a constant as its register would hold it.
    #[inline]
    fn held_imm(&self, value: Value) -> Option<i64> {
        if self.function()[value].ty == Type::I32 { self.imm(value) } else { self.unsigned_imm(value) }
    }

    #[inline]
    fn immediate(&self, input: Input) -> Option<i64> {
        if let Input::Imm(number) = input { Some(number) } else { None }
    }

    /// How many bits of a register lie above a value.
    #[inline]
    fn spare_bits(&self, ty: Type) -> i64 {
        64 - self.bits_of(ty)
    }
}

/// Extensions, conditions and operations.
impl Selector<'_> {
    #[inline]
    fn is_sign_extended(&mut self, value: Value) -> Option<()> {
        nilas_lower::is_extended(self, value, SIGN_BUDGET, rules::constructor_sign_bits)
    }

    #[inline]
    fn costly_zext(&mut self, value: Value) -> Option<(Type, Value)> {
        let inst = &self.function()[value];
        let source = self.has_one_use(value).filter(|()| inst.op == Op::Zext).map(|()| inst.args[0])?;
        let ty = self.function()[source].ty;
        let is_costly = ty == Type::I16 || ty == Type::I32 && !inst.flags.contains(Flags::NONNEG);
        (is_costly && nilas_lower::is_zero_extended(self, source).is_none()).then_some((ty, source))
    }

    #[inline]
    fn equality(&self, cond: &IntCond) -> Option<()> {
        (*cond <= IntCond::Ne).then_some(())
    }

    #[inline]
    fn negated(&self, cond: &IntCond) -> IntCond {
        cond.negated()
    }

    fn update_number(&self, update: &Update) -> i64 {
        *update as i64
    }
}
