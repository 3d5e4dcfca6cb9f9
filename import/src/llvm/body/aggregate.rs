//! Aggregates as their parts, and the instructions that only rearrange those.

use super::{Body, Typed, Values};
use crate::llvm::cursor::fail;
use crate::llvm::types::{Member, Ty};
use nilas_ir::{Result, Type, Value};

impl Body<'_, '_> {
    fn part_count(&self, ty: Ty) -> usize {
        self.types.layout(ty).map_or(0, |layout| layout.parts as usize)
    }

    /// One part of a compound value. A scalar is each of its own parts.
    #[inline]
    pub(super) fn part(&self, typed: Typed, index: usize) -> Value {
        if typed.ty.is_compound() { self.parts[typed.value.as_u32() as usize + index] } else { typed.value }
    }

    pub(super) fn values(&self, typed: Typed) -> Values {
        (0..self.part_count(typed.ty)).map(|index| self.part(typed, index)).collect()
    }

    pub(super) fn assemble(&mut self, ty: Ty, parts: &[Value]) -> Typed {
        if !ty.is_compound() {
            return Typed { ty, value: parts.first().copied().unwrap_or_default() };
        }
        let value = Value::from_u32(self.parts.len() as u32);
        self.parts.extend_from_slice(parts);
        Typed { ty, value }
    }

    /// A member of a compound value, which shares its parts.
    pub(super) fn member_of(&self, whole: Typed, member: Member) -> Typed {
        let value = if member.ty.is_compound() {
            Value::from_u32(whole.value.as_u32() + member.first_part)
        } else {
            self.part(whole, member.first_part as usize)
        };
        Typed { ty: member.ty, value }
    }

    /// Makes a value from one Mach value of each part's type.
    #[inline]
    pub(super) fn each_part(&mut self, ty: Ty, mut make: impl FnMut(&mut Self, Type) -> Value) -> Typed {
        if !ty.is_compound() {
            return Typed { ty, value: make(self, ty.mach()) };
        }
        let parts: Values = self.types.part_types(ty).into_iter().map(|part| make(self, part)).collect();
        self.assemble(ty, &parts)
    }

    /// Applies an operation part by part, or to a vector lane by lane. Each compound operand has the
    /// shape of the result.
    #[inline(always)]
    pub(super) fn partwise<const N: usize>(
        &mut self,
        ty: Ty,
        operands: [Typed; N],
        mut apply: impl FnMut(&mut Self, [Value; N]) -> Value,
    ) -> Typed {
        if !ty.is_compound() {
            return Typed { ty, value: apply(self, operands.map(|operand| operand.value)) };
        }
        self.compound_partwise(ty, operands, &mut apply)
    }

    #[inline(never)]
    fn compound_partwise<const N: usize>(
        &mut self,
        ty: Ty,
        operands: [Typed; N],
        apply: &mut dyn FnMut(&mut Self, [Value; N]) -> Value,
    ) -> Typed {
        if let Some(count) = self.types.lanes(ty) {
            let each = |index| {
                let lanes = operands.map(|operand| self.lane(operand, index));
                apply(self, lanes)
            };
            let lanes: Values = (0..count as usize).map(each).collect();
            return self.of_lanes(ty, &lanes);
        }
        let parts: Values = (0..self.part_count(ty))
            .map(|index| {
                let parts = operands.map(|operand| self.part(operand, index));
                apply(self, parts)
            })
            .collect();
        self.assemble(ty, &parts)
    }

    /// Reads the indices of `extractvalue` or `insertvalue`.
    fn path(&mut self, ty: Ty) -> Result<Member> {
        let mut member = Member { ty, offset: 0, first_part: 0 };
        self.cursor.expect(b',')?;
        loop {
            let position = self.cursor.position();
            let index = self.cursor.number()?;
            let is_member =
                index < self.types.member_count(member.ty) && self.types.lanes(member.ty).is_none();
            let Some(inner) = self.types.member(member.ty, index).filter(|_| is_member) else {
                return fail(
                    position,
                    format_args!("`{}` has no member {index}", self.types.show(member.ty)),
                );
            };
            member = Member { first_part: member.first_part + inner.first_part, ..inner };
            if !self.cursor.eat_list_comma() {
                return Ok(member);
            }
        }
    }

    pub(super) fn extract_value(&mut self) -> Result<Typed> {
        let whole = self.typed()?;
        let member = self.path(whole.ty)?;
        self.types.parts(member.ty, self.position())?;
        Ok(self.member_of(whole, member))
    }

    pub(super) fn insert_value(&mut self) -> Result<Typed> {
        let (whole, new) = (self.typed()?, self.next_typed()?);
        let member = self.path(whole.ty)?;
        self.types.expect_same(member.ty, new.ty, self.position())?;
        let (mut parts, new) = (self.values(whole), self.values(new));
        parts[member.first_part as usize..][..new.len()].copy_from_slice(&new);
        Ok(self.assemble(whole.ty, &parts))
    }
}
