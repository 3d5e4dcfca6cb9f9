//! Reads types. A named one is read when it is first used, and a typed pointer reads as `ptr`.

use super::id::{MAX_INT_BITS, SIMPLE_NAMES};
use super::{Layout, Shape, Ty, Types};
use crate::llvm::cursor::{Cursor, MAX_NESTING, fail, refuse, show, too_deep};
use nilas_ir::{Position, Result};
use smallvec::SmallVec;

#[derive(Clone, Copy)]
pub enum Definition {
    Unread(Position),
    Reading,
    Read(Ty),
}

impl<'a> Types<'a> {
    /// Notes the definition at the cursor, to be read when its name is first used.
    pub fn announce(&mut self, mut cursor: Cursor<'a>) -> Result<()> {
        let position = cursor.position();
        let name = cursor.name()?;
        cursor.expect(b'=')?;
        cursor.expect_word("type")?;
        match self.named.insert(name, Definition::Unread(cursor.position())) {
            Some(_) => fail(position, format_args!("the type `%{name}` is defined twice")),
            None => Ok(()),
        }
    }

    #[inline(always)]
    pub fn parse(&mut self, cursor: &mut Cursor<'a>) -> Result<Ty> {
        match cursor.eat_printed_type() {
            Some(ty) => Ok(ty),
            None => self.parse_any(cursor),
        }
    }

    #[inline(never)]
    fn parse_any(&mut self, cursor: &mut Cursor<'a>) -> Result<Ty> {
        let ty = if cursor.eat_word("ptr") {
            Ty::PTR
        } else if cursor.peek() == b'i'
            && let Some(bits) = cursor.eat_digits(1)
        {
            if bits == 0 || bits > MAX_INT_BITS.into() {
                return fail(cursor.position(), "the integer type before this has an impossible width");
            }
            let bits = bits as u32;
            if (129..=super::MAX_WIDE_BITS).contains(&bits) {
                self.intern(Shape::Wide { bits })
            } else {
                Ty(bits)
            }
        } else {
            self.parse_rare(cursor)?
        };
        if matches!(cursor.peek(), b'*' | b'(' | b'a') { self.parse_suffixes(cursor, ty) } else { Ok(ty) }
    }

    /// Reads a type that has a size.
    pub fn parse_sized(&mut self, cursor: &mut Cursor<'a>) -> Result<Layout> {
        let position = cursor.position();
        let ty = self.parse(cursor)?;
        self.sized(ty, position)
    }

    #[inline(never)]
    fn parse_rare(&mut self, cursor: &mut Cursor<'a>) -> Result<Ty> {
        let start = *cursor;
        if matches!(cursor.peek(), b'%' | b'[' | b'<' | b'{') {
            cursor.enter()?;
            let ty =
                if cursor.peek() == b'%' { self.parse_named(cursor) } else { self.parse_literal(cursor) };
            cursor.leave();
            return ty;
        }
        match cursor.word() {
            b"void" => Ok(Ty::VOID),
            b"token" | b"x86_mmx" | b"x86_amx" | b"ppc_fp128" | b"target" => {
                refuse(start.position(), format_args!("the type `{}`", show(start.peek_word())))
            }
            word => match SIMPLE_NAMES.iter().position(|name| name.as_bytes() == word) {
                Some(index) => Ok(Ty(Ty::PTR.0 + index as u32)),
                None => start.expected("a type"),
            },
        }
    }

    fn parse_named(&mut self, cursor: &mut Cursor<'a>) -> Result<Ty> {
        let position = cursor.position();
        let name = cursor.name()?;
        match self.named.get(&name) {
            Some(&Definition::Read(ty)) => Ok(ty),
            Some(Definition::Reading) => Ok(Ty::OPAQUE),
            // What a typed pointer points to may lead back to the type being read.
            Some(Definition::Unread(_)) if matches!(cursor.peek(), b'*' | b'(') => Ok(Ty::OPAQUE),
            Some(&Definition::Unread(start)) => {
                self.named.insert(name, Definition::Reading);
                let ty = self.parse(&mut cursor.moved_to(start))?;
                self.named.insert(name, Definition::Read(ty));
                Ok(ty)
            }
            None => fail(position, format_args!("the type `%{name}` is not defined")),
        }
    }

    fn parse_literal(&mut self, cursor: &mut Cursor<'a>) -> Result<Ty> {
        let position = cursor.position();
        let is_angled = cursor.eat(b'<');
        let shape = if cursor.eat(b'{') {
            let mut fields = SmallVec::new();
            while cursor.has_element(fields.len(), b'}')? {
                fields.push(self.parse(cursor)?);
            }
            Shape::Struct { fields, is_packed: is_angled }
        } else {
            if !is_angled {
                cursor.expect(b'[')?;
            } else if cursor.eat_word("vscale") {
                return refuse(position, "a scalable vector");
            }
            let count = cursor.number()?;
            cursor.expect_word("x")?;
            let element = self.parse(cursor)?;
            if !is_angled {
                cursor.expect(b']')?;
                Shape::Array { element, count }
            } else if count == 0 || count > u32::MAX.into() || element.bits() == 0 {
                return fail(position, "a vector has at least one lane, of a scalar type");
            } else {
                Shape::Vector { element, count }
            }
        };
        if is_angled {
            cursor.expect(b'>')?;
        }
        let ty = self.intern(shape);
        if self.layout(ty).is_some_and(|layout| layout.depth > MAX_NESTING) {
            too_deep(position)
        } else {
            Ok(ty)
        }
    }

    #[inline(never)]
    fn parse_suffixes(&mut self, cursor: &mut Cursor<'a>, mut ty: Ty) -> Result<Ty> {
        loop {
            cursor.address_space()?;
            if cursor.eat(b'*') {
                ty = Ty::PTR;
            } else if cursor.peek() == b'(' {
                ty = self.parse_function(cursor, ty)?;
            } else {
                return Ok(ty);
            }
        }
    }

    fn parse_function(&mut self, cursor: &mut Cursor<'a>, result: Ty) -> Result<Ty> {
        let mut past = *cursor;
        past.skip_group(b"()")?;
        if past.peek() == b'*' {
            *cursor = past;
            return Ok(Ty::OPAQUE);
        }
        cursor.enter()?;
        cursor.expect(b'(')?;
        let (mut count, mut fixed_params) = (0, None);
        while cursor.has_element(count, b')')? {
            if cursor.eat_word("...") {
                fixed_params = Some(count as u32);
            } else {
                self.parse(cursor)?;
            }
            count += 1;
        }
        cursor.leave();
        Ok(self.intern(Shape::Function { result, fixed_params }))
    }
}

impl Cursor<'_> {
    /// Consumes `addrspace(0)` if it is here, and refuses any other.
    #[inline]
    pub fn address_space(&mut self) -> Result<()> {
        let position = self.position();
        if self.eat_word("addrspace") && !(self.eat(b'(') && self.eat_word("0") && self.eat(b')')) {
            return refuse(position, "an address space other than 0");
        }
        Ok(())
    }
}
