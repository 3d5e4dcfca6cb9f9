//! Checks what the table of operations cannot say of vectors.

use super::body::Checker;
use super::require;
use crate::{FloatCond, Inst, IntCond, Op, Result, Type};

impl Checker<'_> {
    /// An operation that is for vectors alone, or a conversion that has one.
    #[inline(never)]
    pub fn vector_operation(&self, inst: &Inst) -> Result<()> {
        let (name, from, to) = (inst.op.info().name, self.function[inst.args[0]].ty, inst.ty);
        let (from_bits, to_bits) = (from.lane().bits(), to.lane().bits());
        let has_result = match inst.op {
            Op::ExtractLane | Op::InsertLane => {
                let lane = inst.get::<i64>();
                require!(inst.attribute < from.lane_count() as u64, "`{from}` has no lane {lane}");
                true
            }
            Op::Shuffle => {
                let (order, ty) = (&self.function[inst.args[2]], from.with_int_lanes());
                require!(
                    order.op == Op::Vector && order.ty == ty,
                    "the order of this `shuffle` is a constant `{ty}`"
                );
                true
            }
            Op::IcmpLanes => IntCond::from_repr(inst.attribute as u8).is_some(),
            Op::FcmpLanes => FloatCond::from_repr(inst.attribute as u8).is_some(),
            Op::Lookup => from == Type::I8X16,
            Op::Spack | Op::Upack => from_bits == 2 * to_bits,
            Op::Dot => 2 * from_bits == to_bits,
            op if op.needs_vectors() => true,
            _ if from.is_vector() != to.is_vector() => false,
            Op::Zext | Op::Sext => from_bits < to_bits,
            _ => true,
        };
        require!(has_result, "`{name}` does not lead from `{from}` to `{to}`");
        Ok(())
    }
}
