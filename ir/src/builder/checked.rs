//! Checked operations: a plain one, a test, and a branch whose first edge is cold.
//!
//! Each ends the current handler and goes on in a fresh one.

use super::{FunctionBuilder, Operand, Successor};
use crate::{IntCond, Module, Op, Type, Value};
use smallvec::SmallVec;
use std::ops::Deref;

/// An operation on two integers that can fail.
#[derive(Clone, Copy, PartialEq, Eq, Debug, strum::EnumIter, strum::EnumString, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Checked {
    /// Fails if the signed sum does not fit.
    Add,
    /// Fails if the signed difference does not fit.
    Sub,
    /// Fails if the signed product does not fit.
    Mul,
    /// Fails if the unsigned sum does not fit.
    Uadd,
    /// Fails if the unsigned difference would be negative.
    Usub,
    /// Fails if the unsigned product does not fit.
    Umul,
    /// Fails on a divisor of 0, which wraps to 0, and on the minimum divided by -1.
    Sdiv,
    /// The remainder, which fails where `Sdiv` does.
    Srem,
    /// Unsigned division, which fails on a divisor of 0.
    Udiv,
    /// The unsigned remainder, which fails on a divisor of 0.
    Urem,
    /// Fails on a count that is not below the width, as do all shifts.
    Shl,
    /// Shifts right, with zeros.
    Lshr,
    /// Shifts right, with copies of the sign.
    Ashr,
    /// A left shift that also fails on signed overflow.
    Sshl,
    /// A left shift that also fails if it drops a set bit.
    Ushl,
}

impl<M: Deref<Target = Module>> FunctionBuilder<M> {
    /// The result of an operation, where it has not failed. What follows goes into a fresh handler.
    ///
    /// The failure's edge is cold. Among its arguments, [`Value::WRAPPED`] stands for the wrapped result.
    ///
    /// ```
    /// # mod nilas { pub use nilas_ir as ir; }
    /// use nilas::ir::{Checked, FunctionBuilder, Linkage, Module, Signature, Type, Value, text};
    ///
    /// let mut module = Module::default();
    /// let signature = Signature::new(&[Type::I64], &[Type::I64]);
    /// let report = module.import_function("report_overflow", signature.clone())?;
    /// let next = module.declare_function("next", signature, Linkage::Export)?;
    /// let mut builder = FunctionBuilder::new(&mut module, next);
    /// let (x, overflow) = (builder.param(0), builder.cold_handler(&[Type::I64]));
    /// let sum = builder.checked(Checked::Add, x, 1, overflow.with(&[Value::WRAPPED]));
    /// builder.ret(&[sum]);
    ///
    /// builder.switch_to(overflow);
    /// let wrapped = builder.handler_param(overflow, 0);
    /// let substitute = builder.call(report, &[wrapped]);
    /// builder.ret(&[substitute]);
    /// builder.define()?;
    /// assert!(text::print(&module).contains("sadd_overflows"));
    /// # Ok::<(), nilas::ir::Error>(())
    /// ```
    pub fn checked<'a>(
        &mut self,
        operation: Checked,
        left: Value,
        right: impl Operand,
        failure: impl Into<Successor<'a>>,
    ) -> Value {
        let (operands, failure) = ([left, self.beside(left, right)], failure.into());
        match operation {
            Checked::Add => self.overflowing(Op::Add, Op::SaddOverflows, operands, failure),
            Checked::Sub => self.overflowing(Op::Sub, Op::SsubOverflows, operands, failure),
            Checked::Mul => self.overflowing(Op::Mul, Op::SmulOverflows, operands, failure),
            Checked::Uadd => self.overflowing(Op::Add, Op::UaddOverflows, operands, failure),
            Checked::Usub => self.overflowing(Op::Sub, Op::UsubOverflows, operands, failure),
            Checked::Umul => self.overflowing(Op::Mul, Op::UmulOverflows, operands, failure),
            Checked::Sdiv => self.dividing(Op::Sdiv, operands, failure),
            Checked::Srem => self.dividing(Op::Srem, operands, failure),
            Checked::Udiv => self.dividing(Op::Udiv, operands, failure),
            Checked::Urem => self.dividing(Op::Urem, operands, failure),
            Checked::Shl => self.shifting(Op::Shl, None, operands, failure),
            Checked::Lshr => self.shifting(Op::Lshr, None, operands, failure),
            Checked::Ashr => self.shifting(Op::Ashr, None, operands, failure),
            Checked::Sshl => self.shifting(Op::Shl, Some(Op::Ashr), operands, failure),
            Checked::Ushl => self.shifting(Op::Shl, Some(Op::Lshr), operands, failure),
        }
    }

    /// Narrows a signed integer, and fails if that changes its value.
    pub fn checked_trunc<'a>(&mut self, to: Type, value: Value, failure: impl Into<Successor<'a>>) -> Value {
        self.narrowing(Self::sext, to, value, failure.into())
    }

    /// Narrows an unsigned integer, and fails if that changes its value.
    pub fn checked_utrunc<'a>(&mut self, to: Type, value: Value, failure: impl Into<Successor<'a>>) -> Value {
        self.narrowing(Self::zext, to, value, failure.into())
    }

    /// Fails unless `index < length`, both read as unsigned.
    pub fn check_bounds<'a>(
        &mut self,
        index: Value,
        length: impl Operand,
        failure: impl Into<Successor<'a>>,
    ) {
        let is_outside = self.icmp(IntCond::Uge, index, length);
        self.fail_if(is_outside, failure);
    }

    /// Takes a cold edge if the condition holds, and otherwise goes on in a fresh handler.
    #[inline]
    pub fn fail_if<'a>(&mut self, condition: Value, failure: impl Into<Successor<'a>>) {
        let success = self.handler(&[]);
        self.branch(condition, failure.into().cold(), success);
        self.switch_to(success);
    }

    fn overflowing(&mut self, op: Op, test: Op, operands: [Value; 2], failure: Successor) -> Value {
        let result = self.apply(op, &operands);
        let overflows = self.apply(test, &operands);
        self.fail_with(overflows, result, failure);
        result
    }

    fn dividing(&mut self, op: Op, [dividend, divisor]: [Value; 2], failure: Successor) -> Value {
        let ty = self.type_of(dividend);
        let is_zero = self.icmp(IntCond::Eq, divisor, 0);
        let (mut fails, mut wrapped) = (is_zero, self.int(ty, 0));
        if matches!(op, Op::Sdiv | Op::Srem) {
            let minimum = self.int(ty, !(ty.mask() >> 1) as i128);
            let is_minimum = self.icmp(IntCond::Eq, dividend, minimum);
            let is_minus_one = self.icmp(IntCond::Eq, divisor, -1);
            let overflows = self.and(is_minimum, is_minus_one);
            fails = self.or(is_zero, overflows);
            if op == Op::Sdiv && failure.args.contains(&Value::WRAPPED) {
                wrapped = self.select(is_zero, wrapped, minimum);
            }
        }
        self.fail_with(fails, wrapped, failure);
        self.apply(op, &[dividend, divisor])
    }

    /// With an `inverse`, the shift also fails if that does not undo it.
    fn shifting(
        &mut self,
        op: Op,
        inverse: Option<Op>,
        [value, count]: [Value; 2],
        failure: Successor,
    ) -> Value {
        let result = self.apply(op, &[value, count]);
        let mut fails = self.icmp(IntCond::Uge, count, i64::from(self.type_of(value).bits()));
        if let Some(inverse) = inverse {
            let undone = self.apply(inverse, &[result, count]);
            let differs = self.icmp(IntCond::Ne, undone, value);
            fails = self.or(fails, differs);
        }
        self.fail_with(fails, result, failure);
        result
    }

    fn narrowing(
        &mut self,
        widen: fn(&mut Self, Type, Value) -> Value,
        to: Type,
        value: Value,
        failure: Successor,
    ) -> Value {
        let narrow = self.trunc(to, value);
        let widened = widen(self, self.type_of(value), narrow);
        let differs = self.icmp(IntCond::Ne, widened, value);
        self.fail_with(differs, narrow, failure);
        narrow
    }

    fn fail_with(&mut self, condition: Value, wrapped: Value, failure: Successor) {
        let args = failure.args.iter().map(|&arg| if arg == Value::WRAPPED { wrapped } else { arg });
        let args: SmallVec<[Value; 8]> = args.collect();
        self.fail_if(condition, Successor { args: &args, ..failure });
    }
}
