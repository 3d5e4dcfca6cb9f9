//! Numbers as they are written, before they have a type.

use super::input::Input;
use crate::text::lexer::{Kind, Token};
use crate::text::literal::{read_float, read_integer, sign_bit};
use crate::{Inst, Module, Result, Type};

#[derive(Clone, Copy)]
pub struct Number<'s> {
    /// All of it, with its sign.
    pub token: Token,
    is_negative: bool,
    form: Form<'s>,
}

#[derive(Clone, Copy)]
enum Form<'s> {
    /// Digits, `inf` or `nan`.
    Written(&'s str),
    /// A size, an alignment or a field's offset.
    Measured(u64),
    Bits(u128),
}

impl Number<'_> {
    /// Its bits as a value of this type. An integer may be written signed or unsigned. A vector has
    /// it in every lane.
    pub fn bits(self, ty: Type) -> Result<u128> {
        let misfit = || self.token.error(format!("this number does not fit `{ty}`"));
        if ty.bits() == 0 {
            return Err(self.token.error("a number cannot stand for a record"));
        }
        match self.form {
            Form::Bits(bits) => (bits <= ty.mask() && !self.is_negative).then_some(bits).ok_or_else(misfit),
            _ if ty.is_vector() => Ok(Inst::splat(ty, self.bits(ty.lane())?).bits()),
            Form::Written(text) if ty.is_float() => {
                let bits = read_float(text, ty).map_err(|message| self.token.error(message))?;
                Ok(if self.is_negative { bits | sign_bit(ty) } else { bits })
            }
            Form::Measured(_) if ty.is_float() => Err(misfit()),
            _ => match self.magnitude()? {
                magnitude if !self.is_negative && magnitude <= ty.mask() => Ok(magnitude),
                magnitude if self.is_negative && magnitude <= sign_bit(ty) => {
                    Ok(magnitude.wrapping_neg() & ty.mask())
                }
                _ => Err(misfit()),
            },
        }
    }

    fn magnitude(self) -> Result<u128> {
        match self.form {
            Form::Measured(measure) => Ok(measure.into()),
            Form::Bits(bits) => Ok(bits),
            Form::Written(text) => read_integer(text).ok_or_else(|| {
                self.token.error(format!("expected an integer of at most 128 bits, found `{text}`"))
            }),
        }
    }
}

impl<'s> Input<'s> {
    pub fn untyped_number(&mut self, module: &Module, what: &str) -> Result<Number<'s>> {
        let first = self.peek();
        let is_negative = self.eat(Kind::Minus);
        let token = self.peek();
        let form = match (token.kind, self.text(token)) {
            (Kind::Number, text) | (Kind::Word, text @ ("inf" | "nan")) => {
                self.bump();
                Form::Written(text)
            }
            (Kind::Word, "bits") => {
                self.bump();
                let digits = self.parenthesized(|input| input.expect(Kind::Number, "an integer"))?;
                Form::Bits(
                    Number { token: digits, is_negative, form: Form::Written(self.text(digits)) }
                        .magnitude()?,
                )
            }
            (Kind::Word, measure @ ("sizeof" | "alignof")) => {
                self.bump();
                let (size, align) = self.parenthesized(|input| input.measures(module))?;
                Form::Measured(if measure == "sizeof" { size } else { align.into() })
            }
            (Kind::Word, path) if path.contains('.') => Form::Measured(self.field_offset(module)?),
            _ => return Err(self.unexpected(what)),
        };
        Ok(Number { token: Token { start: first.start, ..token }, is_negative, form })
    }

    /// Reads `[1, 2, 3, 4]`.
    pub fn lanes(&mut self, module: &Module, ty: Type) -> Result<Inst> {
        let (bracket, mut lanes) = (self.bump(), Vec::new());
        while lanes.is_empty() || self.eat(Kind::Comma) {
            lanes.push(self.untyped_number(module, "a number")?.bits(ty.lane())?);
        }
        self.expect(Kind::CloseBracket, "`]`")?;
        if lanes.len() != ty.lane_count() {
            return Err(bracket.error(format!("`{ty}` has {} lanes, not {}", ty.lane_count(), lanes.len())));
        }
        Ok(Inst::from_lanes(ty, |lane| lanes[lane]))
    }

    /// An integer that is no operand: a count, a size or an offset.
    pub fn number<T: TryFrom<i128>>(&mut self, module: &Module) -> Result<T> {
        if let Some(small) = self.small_number().and_then(|small| i128::from(small).try_into().ok()) {
            self.bump();
            return Ok(small);
        }
        let number = self.untyped_number(module, "a number")?;
        let value = i128::try_from(number.magnitude()?)
            .ok()
            .map(|value| if number.is_negative { -value } else { value });
        value
            .and_then(|value| value.try_into().ok())
            .ok_or_else(|| number.token.error("this number is out of range"))
    }

    pub fn alignment(&mut self, module: &Module) -> Result<u32> {
        let position = self.peek().position();
        let align = self.number(module)?;
        crate::verify::check_alignment(align).map_err(|error| error.or_at(position))?;
        Ok(align as u32)
    }

    /// The sum of the terms `+ 8` and `- 4` that follow, if any do.
    #[inline]
    pub fn displacement(&mut self, module: &Module) -> Result<Option<i64>> {
        let mut sum = None;
        while self.eat(Kind::Plus) || self.is(Kind::Minus) {
            sum = Some(self.number::<i64>(module)?.wrapping_add(sum.unwrap_or(0)));
        }
        Ok(sum)
    }
}
