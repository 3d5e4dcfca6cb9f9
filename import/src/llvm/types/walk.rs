//! The walk of `getelementptr` through a type, which data and code share.

use super::{Shape, Ty, Types};
use crate::llvm::cursor::{Cursor, fail};
use nilas_ir::{Position, Result};

/// How far the indices have led.
pub struct Walk {
    ty: Ty,
    /// The first index steps over whole values of the type, and the others go into it.
    is_first: bool,
}

impl<'a> Types<'a> {
    /// Reads the type that starts a `getelementptr`, and the comma.
    #[inline]
    pub fn start_walk(&mut self, cursor: &mut Cursor<'a>) -> Result<Walk> {
        let ty = self.parse(cursor)?;
        cursor.expect(b',')?;
        Ok(Walk { ty, is_first: true })
    }

    /// Takes a known index, and gives how many bytes it moves.
    #[inline]
    pub fn constant_step(&self, walk: &mut Walk, index: i64, position: Position) -> Result<i64> {
        if walk.is_first {
            return Ok(self.stride(walk, position)?.wrapping_mul(index));
        }
        let Some(member) = self.member(walk.ty, index as u64) else {
            return fail(position, format_args!("`{}` has no member {index}", self.show(walk.ty)));
        };
        walk.ty = member.ty;
        Ok(member.offset as i64)
    }

    /// Takes an unknown index, and gives how many bytes each unit of it moves.
    #[inline]
    pub fn stride(&self, walk: &mut Walk, position: Position) -> Result<i64> {
        if !std::mem::take(&mut walk.is_first) {
            let Some(&(Shape::Array { element, .. } | Shape::Vector { element, .. })) = self.shape(walk.ty)
            else {
                return fail(position, format_args!("`{}` cannot take a variable index", self.show(walk.ty)));
            };
            walk.ty = element;
        }
        Ok(if walk.ty == Ty::I8 { 1 } else { self.sized(walk.ty, position)?.size as i64 })
    }
}

impl Cursor<'_> {
    /// Consumes the promises of a `getelementptr`. Mach needs none of them.
    #[inline]
    pub fn skip_address_flags(&mut self) -> Result<()> {
        if (self.eat_printed("inbounds nuw ") || self.eat_printed("inbounds "))
            && !self.window().starts_with(b"inr")
            && self.peek() != b'n'
        {
            return Ok(());
        }
        while self.eat_word("inbounds") | self.eat_word("nuw") || self.eat_word("nusw") {}
        if self.eat_word("inrange") { self.skip_group(b"()") } else { Ok(()) }
    }

    /// Consumes the flags and the parenthesis that follow the operator of a constant expression.
    pub fn eat_expression_start(&mut self) -> Result<bool> {
        while self.eat_word("nsw") || self.eat_word("nuw") {}
        self.skip_address_flags()?;
        Ok(self.eat(b'('))
    }
}
