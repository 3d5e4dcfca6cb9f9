//! The methods behind the terms of `terms.isle`.

use super::Folder;
use super::bits::{is_tracked, mask};
use nilas_ir::{Flags, FloatCond, Function, Inst, IntCond, Op, Type, Value};

impl Folder<'_> {
    #[inline]
    pub(super) fn function(&self) -> &Function {
        self.unit.f
    }

    fn ty(&self, value: Value) -> Type {
        self.unit.f[value].ty
    }

    pub(super) fn literal(&mut self, ty: Type, value: i128) -> Value {
        self.unit.f.constant(Inst::number(ty, value as u128))
    }

    pub(super) fn binary(&mut self, op: &Op, a: Value, b: Value) -> Value {
        self.emit(Inst::new(*op, self.ty(a), &[a, b]))
    }

    pub(super) fn cast(&mut self, op: &Op, ty: Type, value: Value) -> Value {
        if ty == self.ty(value) { value } else { self.emit(Inst::new(*op, ty, &[value])) }
    }

    pub(super) fn compare(&mut self, cond: &IntCond, a: Value, b: Value) -> Value {
        self.emit(Inst::new(Op::Icmp, Type::I1, &[a, b]).with(*cond))
    }

    pub(super) fn float_compare(&mut self, cond: &FloatCond, a: Value, b: Value) -> Value {
        self.emit(Inst::new(Op::Fcmp, Type::I1, &[a, b]).with(*cond))
    }

    pub(super) fn choose(&mut self, condition: Value, a: Value, b: Value) -> Value {
        self.emit(Inst::new(Op::Select, self.ty(a), &[condition, a, b]))
    }

    pub(super) fn displace(&mut self, pointer: Value, offset: i64) -> Value {
        self.emit(Inst::new(Op::Offset, Type::PTR, &[pointer]).with(offset))
    }

    pub(super) fn element(&mut self, pointer: Value, index: Value, stride: i64) -> Value {
        self.emit(Inst::new(Op::Index, Type::PTR, &[pointer, index]).with(stride))
    }

    pub(super) fn step(&mut self, pointer: Value, count: Value, stride: i64) -> Value {
        self.displace(pointer, (self.unit.f[count].signed() as i64).wrapping_mul(stride))
    }

    pub(super) fn invert(&mut self, value: Value) -> Value {
        let ones = self.literal(self.ty(value), -1);
        self.binary(&Op::Xor, value, ones)
    }

    pub(super) fn resize(&mut self, extension: &Op, ty: Type, value: Value) -> Value {
        self.cast(if ty.bits() < self.ty(value).bits() { &Op::Trunc } else { extension }, ty, value)
    }

    pub(super) fn add_exactly(&mut self, a: Value, b: Value) -> Value {
        self.emit(Inst::new(Op::Add, self.ty(a), &[a, b]).with_flags(Flags::NSW))
    }

    pub(super) fn narrow_exactly(&mut self, ty: Type, value: Value) -> Value {
        self.emit(Inst::new(Op::Trunc, ty, &[value]).with_flags(Flags::NSW))
    }

    pub(super) fn zext_nonneg(&mut self, ty: Type, value: Value) -> Value {
        self.emit(Inst::new(Op::Zext, ty, &[value]).with_flags(Flags::NONNEG))
    }

    pub(super) fn add_negated(&mut self, difference: Value) -> Value {
        let Inst { ty, flags, args: [x, c, _], .. } = self.unit.f[difference];
        let negated = self.literal(ty, self.unit.f[c].signed().wrapping_neg());
        let flags = if negated == c { Flags::empty() } else { flags & Flags::NSW };
        self.emit(Inst::new(Op::Add, ty, &[x, negated]).with_flags(flags))
    }

    pub(super) fn negated(&self, cond: &IntCond) -> IntCond {
        cond.negated()
    }

    pub(super) fn float_negated(&self, cond: &FloatCond) -> FloatCond {
        cond.negated()
    }

    pub(super) fn unsigned(&self, cond: &IntCond) -> IntCond {
        match *cond {
            IntCond::Slt => IntCond::Ult,
            IntCond::Sle => IntCond::Ule,
            IntCond::Sgt => IntCond::Ugt,
            IntCond::Sge => IntCond::Uge,
            other => other,
        }
    }

    pub(super) fn sum(&self, a: i64, b: i64) -> i64 {
        a.wrapping_add(b)
    }

    pub(super) fn log2(&self, constant: Value) -> Option<i128> {
        let bits = self.unit.f[constant].bits();
        bits.is_power_of_two().then(|| bits.ilog2().into())
    }

    /// A stride times a power of two, if an address can still scale by that.
    pub(super) fn scaled(&self, stride: i64, count: Value) -> Option<i64> {
        let count = self.unit.f[count].attribute;
        (count <= 3 && (1..=8 >> count).contains(&stride)).then(|| stride << count)
    }

    pub(super) fn wrapped_count(&self, count: Value) -> Option<i128> {
        let (count, width) = (self.unit.f[count].bits(), u128::from(self.ty(count).bits()));
        (count >= width).then(|| (count % width) as i128)
    }

    pub(super) fn total_count(&self, a: Value, b: Value) -> Option<i128> {
        let total = self.unit.f[a].bits().checked_add(self.unit.f[b].bits())?;
        (total < self.ty(a).bits().into()).then_some(total as i128)
    }

    pub(super) fn fill_width(&self, a: Value, b: Value) -> bool {
        self.unit.f[a].bits().checked_add(self.unit.f[b].bits()) == Some(self.ty(a).bits().into())
    }

    pub(super) fn is_sign_place(&self, count: Value) -> bool {
        self.unit.f[count].bits() == u128::from(self.ty(count).bits() - 1)
    }

    pub(super) fn is_integer(&self, ty: Type) -> bool {
        ty.is_int()
    }

    pub(super) fn is_equality(&self, cond: &IntCond) -> bool {
        matches!(cond, IntCond::Eq | IntCond::Ne)
    }

    pub(super) fn is_non_negative(&self, value: Value) -> bool {
        is_tracked(self.ty(value)) && self.bits(value).is_non_negative(self.ty(value))
    }

    pub(super) fn is_defined(&self, value: Value) -> bool {
        matches!(self.unit.f[value].op, Op::Int | Op::Float | Op::Vector | Op::Symbol | Op::Slot | Op::Freeze)
    }

    /// The bits that may be set.
    fn possible(&self, value: Value) -> u128 {
        match self.unit.f[value] {
            constant @ Inst { op: Op::Int, .. } => constant.bits(),
            Inst { ty, .. } => ty.mask() & !u128::from(self.bits(value).zeros),
        }
    }

    pub(super) fn lies_within(&self, value: Value, constant: Value) -> bool {
        self.possible(value) & !self.unit.f[constant].bits() == 0
    }

    pub(super) fn set_bits(&self, value: Value, constant: Value) -> Option<i128> {
        Some(self.bits(value).ones & self.unit.f[constant].attribute)
            .filter(|&bits| bits != 0)
            .map(i128::from)
    }

    pub(super) fn are_disjoint(&self, a: Value, b: Value) -> bool {
        self.possible(a) & self.possible(b) == 0
    }

    pub(super) fn is_shifted_out(&self, value: Value, count: Value) -> bool {
        self.possible(value) >> (self.unit.f[count].attribute as u32 % self.ty(value).bits()) == 0
    }

    pub(super) fn has_clear_low(&self, ty: Type, value: Value) -> bool {
        self.possible(value) & ty.mask() == 0
    }

    pub(super) fn survives(&self, extension: &Op, narrow: Type, value: Value) -> bool {
        let inst = &self.unit.f[value];
        match extension {
            Op::Zext => self.possible(value) <= narrow.mask(),
            _ if inst.op == Op::Int => Inst::number(narrow, inst.bits()).signed() == inst.signed(),
            _ => self.possible(value) <= (mask(narrow) >> 1).into(),
        }
    }

    pub(super) fn is_raw(&self) -> bool {
        self.unit.is_raw
    }
}
