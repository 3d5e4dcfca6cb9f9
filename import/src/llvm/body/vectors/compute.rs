//! Arithmetic, comparisons and `select` on packed vectors.

use super::super::cast::Sign;
use super::super::{Body, Typed, Values};
use super::Run;
use crate::llvm::types::Ty;
use nilas_ir::{Flags, Inst, Op, Packed, Type, Value};

impl Body<'_, '_> {
    /// Two operands of one type, in lanes of one width even if they are masks.
    fn matching_runs(&mut self, [left, right]: [Typed; 2]) -> Option<[Run; 2]> {
        let (left, right) = (self.run(left)?, self.run(right)?);
        let is_constant = self.builder.function()[left.parts[0]].op.is_constant();
        let ty = if is_constant { right.ty } else { left.ty };
        Some([self.resize_mask(left, ty), self.resize_mask(right, ty)])
    }

    pub(super) fn apply_to_runs<const N: usize>(&mut self, op: Op, runs: [&Run; N]) -> Run {
        self.map(runs, |body, parts| body.builder.apply(op, &parts))
    }

    pub(in super::super) fn vector_binary(
        &mut self,
        op: Op,
        flags: Flags,
        operands: [Typed; 2],
    ) -> Option<Typed> {
        let ty = operands[0].ty;
        match op {
            Op::And | Op::Or | Op::Xor => {}
            // What is left of the last part might be a divisor of 0, or a call for nothing.
            Op::Sdiv | Op::Udiv | Op::Srem | Op::Urem | Op::Frem => {
                let divisor = self.numbers(operands[1])?;
                let uniform = self.builder.function()[*divisor.parts.last()?].uniform_bits();
                let is_harmless =
                    op != Op::Frem && uniform.is_some_and(|bits| bits != divisor.ty.lane().mask());
                (is_harmless || divisor.count.is_multiple_of(divisor.ty.lane_count())).then_some(())?;
            }
            _ => drop(self.numbers(operands[0])?),
        }
        let [left, right] = self.matching_runs(operands)?;
        let result = self.map([&left, &right], |body, parts| {
            // Counting the lanes of a mask is subtracting it.
            if op == Op::Add
                && let Some((term, negated)) = body.beside_negation(parts)
            {
                return body.builder.sub(term, negated);
            }
            body.builder.push(Inst::new(op, left.ty, &parts).with_flags(flags & Flags::IN_RANGE))
        });
        Some(self.of_run(ty, result))
    }

    /// One of two terms, and what the other is the negation of.
    fn beside_negation(&self, [x, y]: [Value; 2]) -> Option<(Value, Value)> {
        let function = self.builder.function();
        let is_negation = |term: &Inst| term.op == Op::Sub && function.is_vector_of(term.args[0], 0);
        [(x, y), (y, x)]
            .into_iter()
            .find(|it| is_negation(&function[it.1]))
            .map(|(term, other)| (term, function[other].args[1]))
    }

    /// `fneg` or `freeze`.
    #[inline]
    pub(in super::super) fn vector_unary(&mut self, op: Op, operand: Typed) -> Option<Typed> {
        let run = self.run(operand)?;
        let mut result = self.apply_to_runs(op, [&run]);
        if self.is_mask(operand.ty) {
            result =
                self.map([&result], |body, [part]| body.builder.icmp_lanes(nilas_ir::IntCond::Slt, part, 0));
        }
        Some(self.of_run(operand.ty, result))
    }

    pub(in super::super) fn vector_comparison(
        &mut self,
        op: Op,
        cond: impl Packed,
        ty: Ty,
        operands: [Typed; 2],
    ) -> Option<Typed> {
        (self.types.lane(operands[0].ty) != Ty::HALF).then_some(())?;
        let [left, right] = self.matching_runs(operands)?;
        let mask = self
            .map([&left, &right], |body, parts| body.builder.push(body.builder.inst(op, &parts).with(cond)));
        Some(self.of_run(ty, mask))
    }

    pub(in super::super) fn vector_select(&mut self, [condition, yes, no]: [Typed; 3]) -> Option<Typed> {
        let ty = yes.ty;
        let [yes, no] = self.matching_runs([yes, no])?;
        let result = match self.run(condition) {
            Some(mask) => {
                let mask = self.resize_mask(mask, yes.ty.with_int_lanes());
                self.apply_to_runs(Op::Blend, [&mask, &yes, &no])
            }
            None => self.map([&yes, &no], |body, [yes, no]| body.builder.select(condition.value, yes, no)),
        };
        Some(self.of_run(ty, result))
    }

    /// Moves each of a vector of addresses by a stride times its own index, or times one for all.
    pub(in super::super) fn vector_step(
        &mut self,
        addresses: Typed,
        index: Typed,
        stride: i64,
    ) -> Option<Typed> {
        let bases = self.run(addresses)?;
        let indices = if index.ty.is_compound() {
            let indices = self.numbers(index)?;
            self.resize_run(indices, Type::I64X2, Sign::Signed)
        } else {
            let index = self.resize(index, Ty::I64, Sign::Signed);
            let part = self.part_of_lanes(Type::I64X2, &[index; 2]);
            Run { parts: Values::from_elem(part, bases.parts.len()), ..bases.clone() }
        };
        let moved = self.map([&bases, &indices], |body, [base, index]| {
            let bytes = match stride {
                1 => index,
                2.. if stride.count_ones() == 1 => body.builder.shl(index, i64::from(stride.ilog2())),
                _ => body.builder.mul(index, stride),
            };
            body.builder.add(base, bytes)
        });
        Some(self.of_run(addresses.ty, moved))
    }
}
