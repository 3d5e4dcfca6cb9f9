//! Operands: local names, which may be used before they are defined, and constants.

use super::cast::Cast;
use super::{Body, Typed, Values, arithmetic};
use crate::llvm::cursor::{Cursor, fail, refuse, show};
use crate::llvm::literal::Members;
use crate::llvm::names::Name;
use crate::llvm::types::{Shape, Ty};
use nilas_ir::{Inst, Op, Position, Result, Type, Value};

/// A value or a block. Its type is `VOID` until it is mentioned.
#[derive(Clone, Copy, Default)]
pub struct Local {
    /// A block's value is its index.
    pub typed: Typed,
    /// Where it was first used, until it is defined.
    pub awaited_at: Option<Position>,
}

impl<'a> Body<'_, 'a> {
    /// Reads a type and an operand of it.
    #[inline(always)]
    pub(super) fn typed(&mut self) -> Result<Typed> {
        let ty = self.types.parse(&mut self.cursor)?;
        self.operand(ty)
    }

    /// Reads a comma, a type and an operand.
    #[inline]
    pub(super) fn next_typed(&mut self) -> Result<Typed> {
        self.cursor.expect(b',')?;
        self.typed()
    }

    /// Reads a type, which must be this one, and an operand.
    #[inline(always)]
    pub(super) fn typed_as(&mut self, expected: Ty) -> Result<Typed> {
        let position = self.cursor.position();
        let ty = self.types.parse(&mut self.cursor)?;
        self.types.expect_same(expected, ty, position)?;
        self.operand(ty)
    }

    #[inline(always)]
    pub(super) fn operand(&mut self, ty: Ty) -> Result<Typed> {
        let position = self.cursor.position();
        let Some(number) = self.cursor.eat_printed_number("%") else { return self.any_operand(ty) };
        self.local(Name::Number(number), ty, position)
    }

    #[inline(never)]
    fn any_operand(&mut self, ty: Ty) -> Result<Typed> {
        if self.cursor.peek() != b'%' {
            return self.constant(ty);
        }
        let position = self.cursor.position();
        let name = self.cursor.name()?;
        self.local(name, ty, position)
    }

    #[inline(always)]
    fn local(&mut self, name: Name<'a>, ty: Ty, position: Position) -> Result<Typed> {
        let typed = self.locals.entry(name).typed;
        let is_ready = typed.ty == ty && ty != Ty::VOID && ty != Ty::LABEL;
        if is_ready { Ok(typed) } else { self.forward_use(name, ty, position) }
    }

    #[inline(never)]
    pub(super) fn forward_use(&mut self, name: Name<'a>, ty: Ty, position: Position) -> Result<Typed> {
        self.types.parts(ty, position)?;
        let known = self.locals.entry(name).typed.ty;
        if known != Ty::VOID {
            return self.types.difference(ty, known, position);
        }
        let typed = self.each_part(ty, |body, part| body.builder.placeholder(part));
        *self.locals.entry(name) = Local { typed, awaited_at: Some(position) };
        self.undefined += 1;
        Ok(typed)
    }

    #[inline(always)]
    pub(super) fn define(&mut self, name: Name<'a>, typed: Typed, position: Position) -> Result<()> {
        if let Name::Number(number) = name {
            self.next_number = number + 1;
        }
        let earlier = std::mem::replace(self.locals.entry(name), Local { typed, awaited_at: None });
        if earlier.typed.ty == Ty::VOID { Ok(()) } else { self.fulfil(name, earlier, typed, position) }
    }

    #[inline(never)]
    fn fulfil(&mut self, name: Name<'a>, earlier: Local, typed: Typed, position: Position) -> Result<()> {
        let Some(used_at) = earlier.awaited_at else {
            return fail(position, format_args!("`%{name}` is defined twice"));
        };
        self.types.expect_same(earlier.typed.ty, typed.ty, used_at)?;
        self.undefined -= 1;
        if typed.ty != Ty::LABEL {
            for (placeholder, mut value) in self.values(earlier.typed).into_iter().zip(self.values(typed)) {
                // Only code that never runs may define a value as itself.
                if self.builder.function_mut().resolve(value) == placeholder {
                    value = self.builder.poison(self.builder.type_of(value));
                }
                self.builder.define_placeholder(placeholder, value);
            }
        }
        Ok(())
    }

    pub(super) fn expect_all_defined(&self) -> Result<()> {
        let awaited =
            (self.undefined > 0).then(|| self.locals.values().filter_map(|local| local.awaited_at).min());
        awaited.flatten().map_or(Ok(()), |position| self.not_defined(position))
    }

    pub(super) fn not_defined<T>(&self, position: Position) -> Result<T> {
        fail(position, format_args!("`%{}` is not defined", self.cursor.moved_to(position).name()?))
    }

    #[inline(always)]
    pub(super) fn constant(&mut self, ty: Ty) -> Result<Typed> {
        if ty.mach() == Type::VOID {
            self.types.parts(ty, self.cursor.position())?;
        } else if let Some(bits) = self.cursor.scalar_literal(ty)? {
            return Ok(Typed { ty, value: self.number(ty, bits) });
        } else if ty == Ty::PTR && self.cursor.peek() == b'@' {
            let symbol = self.unit.symbol(&mut self.cursor)?;
            return Ok(Typed { ty, value: self.builder.address(symbol) });
        }
        self.cursor.enter()?;
        let constant = self.rare_constant(ty);
        self.cursor.leave();
        constant
    }

    #[inline(never)]
    fn rare_constant(&mut self, ty: Ty) -> Result<Typed> {
        if let Some(mut members) = Members::open(&mut self.cursor, self.types, ty)? {
            let mut parts = Values::new();
            while let Some(member) = members.next(&mut self.cursor, self.types)? {
                let constant = self.constant(member.ty)?;
                parts.extend(self.values(constant));
            }
            let is_vector = self.types.lanes(ty).is_some();
            return Ok(if is_vector { self.of_lanes(ty, &parts) } else { self.assemble(ty, &parts) });
        }
        if let Some(words) = self.cursor.wide_literal(self.types, ty)? {
            return Ok(self.wide_constant(ty, &words));
        }
        let start = self.cursor;
        match self.cursor.word() {
            // Each lane of a mask is all ones or all zeros.
            b"poison" | b"undef" if self.types.lanes(ty).is_some() && self.types.lane(ty) == Ty::I1 => {
                Ok(self.each_part(ty, |body, part| body.builder.int(part, 0)))
            }
            b"poison" => Ok(self.each_part(ty, |body, part| body.builder.poison(part))),
            b"undef" => Ok(self.each_part(ty, |body, part| body.builder.undef(part))),
            b"zeroinitializer" => {
                Ok(self.each_part(ty, |body, part| body.builder.constant(Inst::number(part, 0))))
            }
            b"dso_local_equivalent" | b"no_cfi" => self.constant(ty),
            b"blockaddress" if ty == Ty::PTR => {
                let label = self.unit.label(&mut self.cursor)?;
                Ok(Typed {
                    ty,
                    value: self.builder.constant(Inst::new(Op::Label, Type::PTR, &[]).with(label)),
                })
            }
            b"splat" if self.types.lanes(ty).is_some() => {
                self.cursor.expect(b'(')?;
                let lane = self.typed_as(self.types.lane(ty))?;
                self.cursor.expect(b')')?;
                Ok(self.partwise(ty, [lane], |_, [lane]| lane))
            }
            b"c" if let Some(&Shape::Array { element: Ty::I8, count }) = self.types.shape(ty) => {
                let bytes = self.cursor.byte_string(count)?;
                let parts: Values = bytes.into_iter().map(|byte| self.number(Ty::I8, byte.into())).collect();
                Ok(self.assemble(ty, &parts))
            }
            word @ (b"icmp" | b"fcmp") => {
                let typed =
                    if word == b"icmp" { self.integer_comparison() } else { self.float_comparison() }?;
                self.types.expect_same(ty, typed.ty, start.position()).map(|()| typed)
            }
            [b'a'..=b'z', ..] if self.cursor.eat_expression_start()? => {
                let typed = self.expression(start)?;
                self.types.expect_same(ty, typed.ty, start.position())?;
                self.cursor.expect(b')').map(|()| typed)
            }
            _ => start.expected(format_args!("a value of type `{}`", self.types.show(ty))),
        }
    }

    /// A constant expression becomes the instructions that compute it.
    fn expression(&mut self, start: Cursor<'a>) -> Result<Typed> {
        match start.peek_word() {
            b"getelementptr" => self.element_address(),
            b"select" => self.select(),
            b"extractelement" => self.extract_element(),
            b"insertelement" => self.insert_element(),
            b"shufflevector" => self.shuffle(),
            word if let Some(cast) = Cast::named(word) => self.cast(cast),
            word if let Some(op) = arithmetic::binary_op(word) => {
                let left = self.typed()?;
                self.cursor.expect(b',')?;
                let right = self.typed_as(left.ty)?;
                self.apply_binary(op, Default::default(), left, right)
            }
            word => refuse(start.position(), format_args!("`{}` in a constant", show(word))),
        }
    }

    /// The scalar constant with these bits.
    #[inline]
    pub(super) fn number(&mut self, ty: Ty, bits: u128) -> Value {
        self.builder.function_mut().constant(Inst::number(ty.mach(), bits))
    }

    /// The bits of a number of this type, if the value is a constant one.
    #[inline]
    pub(super) fn known_bits(&self, ty: Ty, value: Value) -> Option<u128> {
        let inst = &self.builder.function()[value];
        matches!(inst.op, Op::Int | Op::Float).then(|| inst.bits() & ty.mask())
    }
}
