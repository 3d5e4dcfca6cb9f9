//! Scalar literals and the brackets of compound ones, which data and code write alike.

use super::cursor::{Cursor, fail, refuse, unescape};
use super::types::{Member, Shape, Ty, Types};
use nilas_ir::Result;

impl<'a> Cursor<'a> {
    /// Reads a number, `true`, `false` or `null` of a scalar type, if one is here, and gives its bits.
    /// An integer's are not cut to its width.
    #[inline(always)]
    pub fn scalar_literal(&mut self, ty: Ty) -> Result<Option<u128>> {
        if self.peek() == b'%' {
            return Ok(None);
        }
        if ty.is_int()
            && let Some(number) = self.eat_digits(0)
        {
            return Ok(Some(number.into()));
        }
        self.rare_literal(ty)
    }

    fn rare_literal(&mut self, ty: Ty) -> Result<Option<u128>> {
        let start = *self;
        let bits = match self.peek() {
            b'n' if ty == Ty::PTR && self.eat_word("null") => Some(0),
            b't' if ty == Ty::I1 && self.eat_word("true") => Some(1),
            b'f' if ty == Ty::I1 && self.eat_word("false") => Some(0),
            b'0'..=b'9' | b'-' | b'+' if ty.is_float() => float(self.float_text(), ty),
            b'0'..=b'9' | b'-' if ty.is_int() => integer(self.word()),
            b'u' if ty.is_int() && self.peek_second() == b'0' => {
                self.word().strip_prefix(b"u0x").and_then(hex)
            }
            _ => return Ok(None),
        };
        match bits {
            None if ty.bits() > 128 => refuse(start.position(), "an integer wider than 4,096 bits"),
            None => {
                start.expected(if ty.is_int() { "an integer" } else { "a float that its type holds exactly" })
            }
            bits => Ok(bits),
        }
    }

    /// Reads a number of a type wider than 128 bits, if one is here, and gives its words, lowest first.
    pub fn wide_literal(&mut self, types: &Types, ty: Ty) -> Result<Option<Vec<u64>>> {
        let Some(bits) = types.wide_bits(ty).filter(|_| matches!(self.peek(), b'0'..=b'9' | b'-')) else {
            return Ok(None);
        };
        let (start, text) = (*self, self.word());
        let digits = text.strip_prefix(b"-").unwrap_or(text);
        if digits.is_empty() || !digits.iter().all(u8::is_ascii_digit) {
            return start.expected("an integer");
        }
        let mut words = vec![0u64; bits.div_ceil(64) as usize];
        let step = if digits.len() < text.len() { -1 } else { 1 };
        for digit in digits {
            let mut carry = step * i128::from(digit - b'0');
            for word in &mut words {
                carry += i128::from(*word) * 10;
                (*word, carry) = (carry as u64, carry >> 64);
            }
        }
        words[(bits as usize - 1) / 64] &= u64::MAX >> (bits.wrapping_neg() % 64);
        Ok(Some(words))
    }

    /// Reads what follows the `c` of a string constant.
    pub fn byte_string(&mut self, count: u64) -> Result<Vec<u8>> {
        let position = self.position();
        let bytes = unescape(self.raw_string()?);
        if bytes.len() as u64 != count {
            return fail(position, format_args!("this string has {} bytes, not {count}", bytes.len()));
        }
        Ok(bytes)
    }

    fn float_text(&mut self) -> &'a [u8] {
        let rest = self.rest();
        let length =
            rest.iter().take_while(|byte| byte.is_ascii_alphanumeric() || b"+-.".contains(byte)).count();
        self.advance(length);
        &rest[..length]
    }
}

fn integer(text: &[u8]) -> Option<u128> {
    let digits = text.strip_prefix(b"-").unwrap_or(text);
    let magnitude: u128 = str::from_utf8(digits).ok()?.parse().ok()?;
    Some(if digits.len() < text.len() { magnitude.wrapping_neg() } else { magnitude })
}

fn hex(digits: &[u8]) -> Option<u128> {
    u128::from_str_radix(str::from_utf8(digits).ok()?, 16).ok()
}

fn float(text: &[u8], ty: Ty) -> Option<u128> {
    let double = match (text, ty) {
        ([b'0', b'x', b'K', digits @ ..], Ty::FP80)
        | ([b'0', b'x', b'H', digits @ ..], Ty::HALF)
        | ([b'0', b'x', b'R', digits @ ..], Ty::BFLOAT) => {
            return hex(digits).filter(|&bits| bits <= ty.mask());
        }
        // The lower half is written first.
        ([b'0', b'x', b'L', digits @ ..], Ty::FP128) if digits.len() == 32 => {
            return Some(hex(digits)?.rotate_left(64));
        }
        ([b'0', b'x', digits @ ..], _) => f64::from_bits(hex(digits)?.try_into().ok()?),
        _ => str::from_utf8(text).ok()?.parse().ok()?,
    };
    let bits = double.to_bits();
    match ty {
        Ty::DOUBLE => Some(bits.into()),
        // A conversion would make a signalling NaN quiet.
        Ty::FLOAT if double.is_nan() => Some((bits >> 63 << 31 | 0xff << 23 | bits >> 29 & 0x7f_ffff).into()),
        Ty::FLOAT => (f64::from(double as f32) == double).then(|| (double as f32).to_bits().into()),
        Ty::HALF => exact_half(double).map(u128::from),
        _ => None,
    }
}

fn exact_half(double: f64) -> Option<u16> {
    let sign = if double.is_sign_negative() { 0x8000 } else { 0 };
    if !double.is_finite() {
        return Some(sign | 0x7c00 | (double.to_bits() >> 42 & 0x3ff) as u16);
    }
    let exponent = ((double.abs().to_bits() >> 52) as i32 - 1023).max(-14);
    // With the leading 1, which carries into the exponent.
    let units = double.abs() * 2f64.powi(10 - exponent);
    (exponent <= 15 && units.fract() == 0.0).then(|| sign | (((exponent + 14) << 10) + units as i32) as u16)
}

/// Walks the members of an array, vector or struct constant, and checks their types and number.
pub struct Members {
    ty: Ty,
    brackets: &'static [u8],
    index: u64,
}

impl Members {
    /// Consumes the brackets that open a constant of this type, if they are here.
    pub fn open(cursor: &mut Cursor, types: &Types, ty: Ty) -> Result<Option<Members>> {
        let brackets: &[u8] = match types.shape(ty) {
            Some(Shape::Array { .. }) => b"[]",
            Some(Shape::Vector { .. }) => b"<>",
            Some(Shape::Struct { is_packed: false, .. }) => b"{}",
            Some(Shape::Struct { is_packed: true, .. }) => b"<{}>",
            _ => return Ok(None),
        };
        if cursor.peek() != brackets[0] {
            return Ok(None);
        }
        let (opening, closing) = brackets.split_at(brackets.len() / 2);
        opening.iter().try_for_each(|&bracket| cursor.expect(bracket))?;
        Ok(Some(Members { ty, brackets: closing, index: 0 }))
    }

    /// Reads up to the next member's value, or past the closing brackets.
    pub fn next<'a>(&mut self, cursor: &mut Cursor<'a>, types: &mut Types<'a>) -> Result<Option<Member>> {
        let (position, count) = (cursor.position(), types.member_count(self.ty));
        let has_more = cursor.has_element(self.index as usize, self.brackets[0])?;
        if has_more != (self.index < count) {
            return fail(
                position,
                format_args!("a constant of type `{}` has {count} members", types.show(self.ty)),
            );
        }
        let Some(member) = types.member(self.ty, self.index).filter(|_| has_more) else {
            self.brackets[1..].iter().try_for_each(|&bracket| cursor.expect(bracket))?;
            return Ok(None);
        };
        let position = cursor.position();
        let found = types.parse(cursor)?;
        types.expect_same(member.ty, found, position)?;
        self.index += 1;
        Ok(Some(member))
    }
}
