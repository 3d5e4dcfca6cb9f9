//! The contents of data. Numbers are little-endian, and nothing is padded between them.

use super::input::Input;
use crate::text::lexer::Kind;
use crate::{Error, Label, LayoutId, Module, Piece, Place, Result, Symbol, Type};

impl Input<'_> {
    /// The pieces after `=`, filled up with zeros to the layout's size, and their natural alignment.
    pub fn contents(&mut self, module: &mut Module, layout: Option<LayoutId>) -> Result<(Vec<Piece>, u32)> {
        let (mut pieces, mut align, mut ty) = (Vec::new(), 1, None);
        let position = self.peek().position();
        let mut has_more = self.eat(Kind::Equals);
        while has_more {
            let stated = self.eat_type(module);
            ty = stated.or(ty);
            let is_number = !self.is_piece();
            let scalar = if self.word() == Some("null") { Some(Type::PTR) } else { ty.filter(|_| is_number) };
            let piece = self.piece(module, ty, stated)?;
            align = align.max(scalar.map_or(piece.natural_align(), Type::align));
            match (pieces.last_mut(), piece) {
                (Some(Piece::Bytes(run)), Piece::Bytes(bytes)) if is_number && stated.is_none() => {
                    run.extend(bytes)
                }
                (_, piece) => pieces.push(piece),
            }
            has_more = self.eat(Kind::Comma);
        }
        let Some(layout) = layout.map(|layout| &module.layouts[layout]) else { return Ok((pieces, align)) };
        let size = pieces.iter().map(Piece::size).fold(0, u64::saturating_add);
        let too_long =
            || Error::new(position, format!("these are {size} bytes, but the layout has {}", layout.size));
        let rest = layout.size.checked_sub(size).ok_or_else(too_long)?;
        pieces.extend((rest > 0 || pieces.is_empty()).then_some(Piece::Zeros(rest)));
        Ok((pieces, layout.align))
    }

    /// Whether what follows is something other than a number.
    fn is_piece(&self) -> bool {
        matches!(self.peek().kind, Kind::String | Kind::Bytes | Kind::Global)
            || matches!(self.word(), Some("zeros" | "label" | "null" | "stack_maps"))
    }

    /// `ty` is the last type that was written, and `stated` the one just before this piece.
    fn piece(&mut self, module: &mut Module, ty: Option<Type>, stated: Option<Type>) -> Result<Piece> {
        let token = self.peek();
        if !self.is_piece() {
            let number = self.untyped_number(module, "a number, a string, a symbol or `zeros`")?;
            let ty = ty.ok_or_else(|| {
                number.token.error("this number needs a type").with_help("write one before it: `i32 1, 2, 3`")
            })?;
            return Ok(Piece::Bytes(number.bits(ty)?.to_le_bytes()[..ty.align() as usize].to_vec()));
        }
        if self.is(Kind::Global) || self.word() == Some("label") {
            return self.address(module, stated);
        }
        self.bump();
        match (token.kind, self.text(token), stated) {
            (Kind::String, _, Some(Type::PTR)) => {
                Ok(Piece::Address { target: Place::Symbol(module.string(self.unquote(token)?)), offset: 0 })
            }
            (Kind::String, _, None) => Ok(Piece::Bytes([self.unquote(token)?, vec![0]].concat())),
            (Kind::Bytes, _, None) => Ok(Piece::Bytes(self.unquote(token)?)),
            (_, "null", None | Some(Type::PTR)) => Ok(Piece::Bytes(vec![0; 8])),
            (_, "stack_maps", None) => Ok(Piece::StackMaps),
            (_, "zeros", None) => Ok(Piece::Zeros(self.number(module)?)),
            _ => Err(token.error("this cannot follow that type")),
        }
    }

    /// Reads `@a + 8`, or `i32 @a - @b + 8`.
    fn address(&mut self, module: &Module, stated: Option<Type>) -> Result<Piece> {
        let (token, to) = (self.peek(), self.place_in_memory(module)?);
        let Some(ty) = stated.filter(|&ty| ty != Type::PTR) else {
            return Ok(Piece::Address { target: to, offset: self.displacement(module)?.unwrap_or(0) });
        };
        if !(ty.is_int() && (8..=64).contains(&ty.bits()) && self.eat(Kind::Minus)) {
            let error = token.error(format!("an address is a `ptr`, not `{ty}`"));
            return Err(error.with_help("a distance is written `i32 @to - @from`"));
        }
        let from = self.place_in_memory(module)?;
        Ok(Piece::Distance {
            to,
            from,
            offset: self.displacement(module)?.unwrap_or(0),
            bytes: ty.bytes() as u8,
        })
    }

    fn place_in_memory(&mut self, module: &Module) -> Result<Place> {
        if self.eat_word("label") {
            self.label(module, None).map(Place::Label)
        } else {
            self.symbol(module).map(Place::Symbol)
        }
    }

    /// Reads `(@function, number)`, or `(number)` within a function.
    pub fn label(&mut self, module: &Module, within: Option<Symbol>) -> Result<Label> {
        self.parenthesized(|input| {
            let function = match within {
                Some(function) if !input.is(Kind::Global) => function,
                _ => input.symbol(module).and_then(|function| input.comma().map(|()| function))?,
            };
            Ok(Label { function, number: input.number(module)? })
        })
    }
}
