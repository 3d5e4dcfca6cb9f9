//! Operands: names, symbols, strings, and literals that take their type from where they stand.

use super::body::BodyReader;
use super::numbers::Number;
use crate::text::lexer::{Kind, Token};
use crate::{Inst, Op, Result, Type, Value};

#[derive(Clone, Copy)]
pub enum Operand<'s> {
    Value(Value),
    Number(Number<'s>),
    /// `poison` or `undef`.
    Vague(Token, Op),
}

impl<'s> BodyReader<'_, 's> {
    /// An operand where a literal would have this type, if that is known.
    #[inline]
    pub fn value(&mut self, ty: Option<Type>) -> Result<Value> {
        if let Some(value) = self.plain_value(ty) {
            return Ok(value);
        }
        let operand = self.operand()?;
        self.typed(operand, ty)
    }

    /// The quick way through an operand of one token: a value's name, or a small integer.
    #[inline(always)]
    pub fn plain_value(&mut self, ty: Option<Type>) -> Option<Value> {
        let &[token, Token { kind: Kind::Comma | Kind::Newline | Kind::CloseParen, .. }, ..] =
            self.input.rest()
        else {
            return None;
        };
        let value = if token.kind == Kind::Local {
            self.value_named(token)?
        } else {
            let number = self.input.small_number()?;
            self.builder.int(ty.filter(|ty| ty.is_int() && ty.mask() >= number.into())?, number.into())
        };
        self.input.bump();
        Some(value)
    }

    #[inline]
    pub fn typed(&mut self, operand: Operand, ty: Option<Type>) -> Result<Value> {
        match (operand, ty) {
            (Operand::Value(value), _) => Ok(value),
            (Operand::Number(number), Some(ty)) => {
                Ok(self.builder.constant(Inst::number(ty, number.bits(ty)?)))
            }
            (Operand::Vague(_, op), Some(ty)) => Ok(self.builder.constant(Inst::new(op, ty, &[]))),
            (Operand::Number(Number { token, .. }) | Operand::Vague(token, _), None) => {
                let text = self.input.text(token);
                let ty =
                    if text.contains('.') && !text.starts_with(char::is_alphabetic) { "f64" } else { "i64" };
                let error = token.error(format!("nothing here gives `{text}` a type"));
                Err(error.with_help(format!("write one before it, as in `{ty} {text}`")))
            }
        }
    }

    /// An operand in a list of known types. If the list is too short, the error is about the count.
    pub fn listed(&mut self, operand: Operand, ty: Option<Type>) -> Result<Value> {
        match (operand, ty) {
            (Operand::Number(_) | Operand::Vague(..), None) => Ok(self.builder.poison(Type::I64)),
            _ => self.typed(operand, ty),
        }
    }

    pub fn operand(&mut self) -> Result<Operand<'s>> {
        if let Some(value) = self.plain_value(None) {
            return Ok(Operand::Value(value));
        }
        let stated = self.input.eat_type(self.builder.module());
        if let Some(ty) = stated.filter(|ty| ty.is_vector() && self.input.is(Kind::OpenBracket)) {
            let constant = self.input.lanes(self.builder.module(), ty)?;
            return Ok(Operand::Value(self.builder.constant(constant)));
        }
        let (token, operand) = (self.input.peek(), self.atom()?);
        if stated.is_none() && !matches!(operand, Operand::Value(_)) {
            return Ok(operand);
        }
        let value = self.typed(operand, stated)?;
        self.check_stated(token, value, stated)?;
        self.displaced(value).map(Operand::Value)
    }

    /// Holds a value to the type that the text wrote for it.
    #[inline]
    pub fn check_stated(&self, token: Token, value: Value, stated: Option<Type>) -> Result<()> {
        match (stated, self.builder.type_of(value)) {
            (Some(stated), found) if stated != found => {
                let [stated, found] = [stated, found].map(|ty| self.builder.module().type_name(ty));
                Err(token.error(format!("the type written is `{stated}`, but the operand is `{found}`")))
            }
            _ => Ok(()),
        }
    }

    /// Applies the `+ 8` that may follow a pointer.
    #[inline]
    pub fn displaced(&mut self, pointer: Value) -> Result<Value> {
        let token = self.input.peek();
        if matches!(token.kind, Kind::Plus | Kind::Minus)
            && !matches!(self.builder.type_of(pointer), Type::PTR | Type::REF)
        {
            let error =
                token.error(format!("`{}` only moves a pointer by a constant", self.input.text(token)));
            return Err(error.with_help("arithmetic is written `add %a, %b`"));
        }
        let bytes = self.input.displacement(self.builder.module())?;
        Ok(bytes.map_or(pointer, |bytes| self.builder.offset(pointer, bytes)))
    }

    #[inline]
    fn atom(&mut self) -> Result<Operand<'s>> {
        let token = self.input.peek();
        let value = match token.kind {
            Kind::Local => self.look_up(token)?,
            Kind::Global => {
                let symbol = self.input.symbol(self.builder.module())?;
                return Ok(Operand::Value(self.builder.address(symbol)));
            }
            Kind::String => self.builder.string(self.input.unquote(token)?),
            _ => match self.input.text(token) {
                "true" => self.builder.int(Type::I1, 1),
                "false" => self.builder.int(Type::I1, 0),
                "null" => self.builder.null(),
                "poison" => return Ok(Operand::Vague(self.input.bump(), Op::Poison)),
                "undef" => return Ok(Operand::Vague(self.input.bump(), Op::Undef)),
                "label" => {
                    self.input.bump();
                    let label = self.input.label(self.builder.module(), Some(self.symbol))?;
                    return Ok(Operand::Value(
                        self.builder.constant(Inst::new(Op::Label, Type::PTR, &[]).with(label)),
                    ));
                }
                _ => {
                    return self
                        .input
                        .untyped_number(self.builder.module(), "an operand")
                        .map(Operand::Number);
                }
            },
        };
        self.input.bump();
        Ok(Operand::Value(value))
    }
}
