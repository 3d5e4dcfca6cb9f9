//! What the ISAs that have vectors share: the form of their tables, and the Rust of `vectors.isle`.

use crate::Lowering;
use nilas_ir::{FloatCond, Function, Inst, IntCond, Op, Type, Value};

/// An operation on lanes that one instruction does. `M` names the instructions.
pub struct Native<M> {
    op: Op,
    /// The types that its first operand may have.
    types: &'static [Type],
    condition: u64,
    result: Option<Type>,
    mnemonic: M,
}

impl<M: Copy> Native<M> {
    pub const fn new(op: Op, types: &'static [Type], mnemonic: M) -> Native<M> {
        Native { op, types, condition: 0, result: None, mnemonic }
    }

    pub const fn int_comparison(cond: IntCond, types: &'static [Type], mnemonic: M) -> Native<M> {
        Native { condition: cond as u64, ..Native::new(Op::IcmpLanes, types, mnemonic) }
    }

    pub const fn float_comparison(cond: FloatCond, mnemonic: M) -> Native<M> {
        Native { condition: cond as u64, ..Native::new(Op::FcmpLanes, lanes::FLOATS, mnemonic) }
    }

    /// Only with a result of this type.
    pub const fn to(self, result: Type) -> Native<M> {
        Native { result: Some(result), ..self }
    }

    /// The instruction of a table that does this.
    #[inline]
    pub fn find(table: &[Native<M>], function: &Function, inst: &Inst) -> Option<M> {
        let fits = |row: &&Native<M>| {
            row.op == inst.op
                && row.condition == inst.attribute
                && row.types.contains(&function[inst.args[0]].ty)
                && row.result.is_none_or(|ty| ty == inst.ty)
        };
        table.iter().find(fits).map(|row| row.mnemonic)
    }
}

/// Sets of vector types, for tables. A number is the width of the integer lanes.
pub mod lanes {
    use nilas_ir::Type;

    pub const INTS: &[Type] = &[Type::I8X16, Type::I16X8, Type::I32X4, Type::I64X2];
    pub const UP_TO_16: &[Type] = INTS.split_at(2).0;
    pub const UP_TO_32: &[Type] = INTS.split_at(3).0;
    pub const FROM_16: &[Type] = INTS.split_at(1).1;
    pub const ONLY_8: &[Type] = &[Type::I8X16];
    pub const ONLY_16: &[Type] = &[Type::I16X8];
    pub const ONLY_32: &[Type] = &[Type::I32X4];
    pub const ONLY_64: &[Type] = &[Type::I64X2];
    pub const FLOATS: &[Type] = &[Type::F32X4, Type::F64X2];
    pub const SINGLES: &[Type] = &[Type::F32X4];
    pub const DOUBLES: &[Type] = &[Type::F64X2];
}

impl Lowering<'_> {
    #[inline]
    pub fn works_on_lanes(&self, value: Value) -> Option<()> {
        self.function[value].works_on_lanes().then_some(())
    }

    #[inline]
    pub fn any_vector(&self, ty: Type) -> Option<Type> {
        ty.is_vector().then_some(ty)
    }

    #[inline]
    pub fn lane_size(&self, ty: Type) -> u8 {
        ty.lane().bytes() as u8
    }

    pub fn one_operand(&self, value: Value) -> Option<Value> {
        if let &[x] = self.function.operands(value) { Some(x) } else { None }
    }

    pub fn two_operands(&self, value: Value) -> Option<(Value, Value)> {
        if let &[x, y] = self.function.operands(value) { Some((x, y)) } else { None }
    }

    pub fn uniform(&self, value: Value) -> Option<i64> {
        let inst = &self.function[value];
        inst.uniform_bits().map(|_| inst.lane(0).signed() as i64)
    }

    pub fn vague(&self, value: Value) -> Option<()> {
        matches!(self.function[value].op, Op::Poison | Op::Undef).then_some(())
    }

    pub fn uncast(&self, value: Value) -> Value {
        self.function.past_vector_cast(value)
    }

    pub fn low_words(&self, value: Value) -> Option<Value> {
        const LOWER_WORDS: u128 = 0xffff_ffff_0000_0000_ffff_ffff;
        let inst = &self.function[value];
        let is_masked = inst.op == Op::And && self.function.is_vector_of(inst.args[1], LOWER_WORDS);
        self.function.has_clear_upper_words(value).then_some(if is_masked { inst.args[0] } else { value })
    }
}
