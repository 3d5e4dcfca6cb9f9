//! Aggregates and vectors as their parts, and the instructions that only rearrange those.

use super::cast::Sign;
use super::{Body, Typed, Values};
use crate::llvm::cursor::fail;
use crate::llvm::types::{Member, Ty};
use nilas_ir::{IntCond, Result, Type, Value};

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
        let parts: Values = self.types.scalars(ty).into_iter().map(|part| make(self, part.mach())).collect();
        self.assemble(ty, &parts)
    }

    /// Applies an operation part by part. Each compound operand has as many parts as the result.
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
            let Some(inner) =
                self.types.member(member.ty, index).filter(|_| index < self.types.member_count(member.ty))
            else {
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

    fn vector(&mut self) -> Result<Typed> {
        let position = self.cursor.position();
        let vector = self.typed()?;
        self.types
            .lanes(vector.ty)
            .map_or_else(|| self.types.mismatch("a vector", vector.ty, position), |_| Ok(vector))
    }

    /// Reads a comma and the index of a lane, as an `i64`.
    fn lane_index(&mut self) -> Result<Value> {
        let index = self.next_typed()?;
        if !index.ty.is_int() {
            return self.types.mismatch("an integer index", index.ty, self.position());
        }
        Ok(self.resize(index, Ty::I64, Sign::Unsigned))
    }

    /// `new` if the index is that of this lane, and else `old`.
    fn choose_lane(&mut self, index: Value, lane: usize, [new, old]: [Value; 2]) -> Value {
        match self.known_bits(Ty::I64, index) {
            Some(index) if index == lane as u128 => new,
            Some(_) => old,
            None => {
                let is_chosen = self.builder.icmp(IntCond::Eq, index, lane as i64);
                self.builder.select(is_chosen, new, old)
            }
        }
    }

    pub(super) fn extract_element(&mut self) -> Result<Typed> {
        let (vector, index) = (self.vector()?, self.lane_index()?);
        let mut value = self.part(vector, 0);
        for lane in 1..self.part_count(vector.ty) {
            value = self.choose_lane(index, lane, [self.part(vector, lane), value]);
        }
        Ok(Typed { ty: self.types.lane(vector.ty), value })
    }

    pub(super) fn insert_element(&mut self) -> Result<Typed> {
        let vector = self.vector()?;
        self.cursor.expect(b',')?;
        let (new, index) = (self.typed_as(self.types.lane(vector.ty))?, self.lane_index()?);
        let mut lanes = self.values(vector);
        for (lane, old) in lanes.iter_mut().enumerate() {
            *old = self.choose_lane(index, lane, [new.value, *old]);
        }
        Ok(self.assemble(vector.ty, &lanes))
    }

    pub(super) fn shuffle(&mut self) -> Result<Typed> {
        let first = self.vector()?;
        self.cursor.expect(b',')?;
        let second = self.typed_as(first.ty)?;
        self.cursor.expect(b',')?;
        if self.cursor.peek() != b'<' {
            return self.cursor.expected("a constant mask");
        }
        let (position, mask) = (self.cursor.position(), self.vector()?);
        let mut lanes = self.values(first);
        lanes.extend(self.values(second));
        let (lane, mut is_constant) = (self.types.lane(first.ty), true);
        let ty = self.types.with_lanes_of(lane, mask.ty);
        let shuffled = self.partwise(ty, [mask], |body, [index]| {
            is_constant &= body.builder.function()[index].op.is_constant();
            let chosen = body.known_bits(Ty::I32, index).and_then(|index| lanes.get(index as usize).copied());
            chosen.unwrap_or_else(|| body.builder.poison(lane.mach()))
        });
        if is_constant { Ok(shuffled) } else { fail(position, "the mask of a shuffle must be a constant") }
    }
}
