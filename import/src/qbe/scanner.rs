//! The tokens of QBE's text. Within a body a line break is one.

use crate::System;
use crate::cursor::{Cursor, Syntax, WORD, classes};
use memchr::memchr2;
use nilas_ir::{Error, Position, Result, Type};
use std::borrow::Cow;
use std::fmt::Display;

pub type Scanner<'a> = Cursor<'a, Qbe>;

#[derive(Clone, Copy, Default)]
pub struct Qbe {
    /// Elsewhere line breaks count as space.
    pub is_in_body: bool,
}

impl Syntax for Qbe {
    const CLASSES: &[u8; 256] = &classes(b" \t\r\n#", b"_.$");

    #[inline(always)]
    fn skip_space(scanner: &mut Scanner) {
        if !(scanner.peek() == b'\n' && scanner.syntax.is_in_body) {
            scanner.skip_any_space();
        }
    }

    fn unexpected(scanner: &Scanner, what: &dyn Display) -> Error {
        let found = match scanner.peek() {
            _ if scanner.is_at_end() => "but the text ends".into(),
            b'\n' | b'\r' => "but the line ends".into(),
            b'"' => "found a string".into(),
            _ => format!("found `{}`", scanner.token().escape_debug()),
        };
        scanner.error(format_args!("expected {what}, {found}"))
    }
}

#[inline(always)]
fn is_word(byte: u8) -> bool {
    Qbe::is(byte, WORD)
}

impl<'a> Scanner<'a> {
    #[inline(never)]
    fn skip_any_space(&mut self) {
        loop {
            match self.peek() {
                b' ' | b'\t' => self.at += 1,
                b'\n' | b'\r' if !self.syntax.is_in_body => self.at += 1,
                b'#' => self.at = self.line_end(self.at),
                _ => return,
            }
        }
    }

    #[inline(always)]
    pub fn is_at_line_end(&self) -> bool {
        matches!(self.peek(), b'\n' | b'\r')
    }

    /// Moves to the next line that has a token.
    #[inline(always)]
    pub fn end_line(&mut self) -> Result<()> {
        if self.eat_printed("\n\t") {
            return Ok(());
        }
        if !self.is_at_line_end() {
            return self.expected("the end of the line");
        }
        while self.is_at_line_end() {
            self.resume_at(self.at + 1);
        }
        Ok(())
    }

    /// After an element of a list, moves past its comma. Only the last may lack one.
    #[inline]
    pub fn end_element(&mut self, close: u8) -> Result<()> {
        if self.eat(b',') || self.peek() == close {
            return Ok(());
        }
        self.expected(format_args!("`,` or `{}`", char::from(close)))
    }

    /// Reads a name, and gives it without its sigil.
    #[inline(always)]
    pub fn name(&mut self, sigil: u8) -> Result<&'a str> {
        let (start, end) = (self.at + 1, self.word_end(self.at + 1));
        if self.peek() != sigil || start == end {
            return self.unusual_name(sigil);
        }
        self.resume_at(end);
        Ok(&self.text[start..end])
    }

    /// Reads `$name`. A name in quotes is the assembler's.
    #[inline]
    pub fn global(&mut self, system: System) -> Result<Cow<'a, str>> {
        let is_quoted = self.rest().starts_with(b"$\"");
        let name = self.name(b'$')?.into();
        Ok(if is_quoted { system.verbatim(name) } else { name })
    }

    #[cold]
    fn unusual_name(&mut self, sigil: u8) -> Result<&'a str> {
        if sigil == b'$' && self.rest().starts_with(b"$\"") {
            self.at += 1;
            return self.raw_string();
        }
        self.expected(match sigil {
            b'$' => "a global, such as `$name`",
            b'%' => "a temporary, such as `%name`",
            b'@' => "a label, such as `@name`",
            _ => "a type, such as `:name`",
        })
    }

    /// An integer, or a float after `s_` or `d_`, as 64 bits.
    #[inline]
    pub fn eat_constant(&mut self) -> Result<Option<u64>> {
        match self.rest() {
            [b'0'..=b'9' | b'-' | b'+', ..] => self.integer().map(Some),
            [b's' | b'd', b'_', ..] => self.float().map(Some),
            _ => Ok(None),
        }
    }

    /// An integer that may have a sign, in two's complement.
    #[inline]
    pub fn integer(&mut self) -> Result<u64> {
        let is_negative = self.peek() == b'-';
        let start = if matches!(self.peek(), b'-' | b'+') { self.at + 1 } else { self.at };
        let (mut at, mut number) = (start, 0u64);
        while let digit @ 0..10 = self.byte(at).wrapping_sub(b'0') {
            number = number.wrapping_mul(10).wrapping_add(digit.into());
            at += 1;
        }
        if at == start || is_word(self.byte(at)) {
            return self.expected("a decimal integer");
        }
        if at - start > u64::MAX.ilog10() as usize && self.text[start..at].parse::<u64>().is_err() {
            return Err(self.error("this number does not fit in 64 bits"));
        }
        self.resume_at(at);
        Ok(if is_negative { number.wrapping_neg() } else { number })
    }

    /// A size, a count or a line.
    pub fn number_up_to(&mut self, limit: u64) -> Result<u64> {
        let start = *self;
        match self.integer()? {
            number if number <= limit => Ok(number),
            _ => Err(start.error(format_args!("this number must be from 0 to {limit}"))),
        }
    }

    pub fn eat_alignment(&mut self) -> Result<Option<u32>> {
        if !self.eat_word("align") {
            return Ok(None);
        }
        let start = *self;
        match u32::try_from(self.integer()?) {
            Ok(bytes) if bytes.is_power_of_two() => Ok(Some(bytes)),
            _ => Err(start.error("an alignment is a power of two, at most 2^31")),
        }
    }

    fn float(&mut self) -> Result<u64> {
        let end = self.token_end();
        let digits = &self.text[self.at + 2..end];
        let ty = if self.peek() == b's' { Type::F32 } else { Type::F64 };
        let bits = float_bits(digits, ty).ok_or_else(|| self.error("this is not a float"))?;
        self.resume_at(end);
        Ok(bits)
    }

    /// The text between quotes, with its escapes as they are.
    pub fn raw_string(&mut self) -> Result<&'a str> {
        if self.peek() != b'"' {
            return self.expected("a string");
        }
        let (start, mut end) = (self.at + 1, self.at + 1);
        while let Some(length) = self.text.as_bytes().get(end..).and_then(|rest| memchr2(b'"', b'\\', rest)) {
            end += length;
            if self.byte(end) == b'"' {
                self.resume_at(end + 1);
                return Ok(&self.text[start..end]);
            }
            end += 2;
        }
        Err(self.error("this string never ends"))
    }

    /// Moves to the next global of a body, or else to the `}` that ends it, or to the end of the text.
    pub fn skip_to_global(&mut self) {
        loop {
            let found = memchr::memchr3(b'$', b'}', b'#', self.rest());
            self.at += found.unwrap_or(self.rest().len());
            match self.peek() {
                b'#' => self.skip_any_space(),
                b'$' if self.is_within_name() => self.at = self.word_end(self.at),
                _ => return,
            }
        }
    }

    /// A scanner on the token after this keyword, where that first stands before `end`.
    pub fn after_word(&self, word: &str, end: Position) -> Option<Scanner<'a>> {
        self.text[self.at..end.0 as usize].match_indices(word).find_map(|(offset, _)| {
            let mut found = Scanner { at: self.at + offset, ..*self };
            (!found.is_within_name() && found.eat_word(word)).then_some(found)
        })
    }

    fn is_within_name(&self) -> bool {
        let before = self.text.as_bytes()[..self.at].last();
        before.is_some_and(|&byte| is_word(byte) || b"%@:".contains(&byte))
    }

    /// Moves back to this keyword, if it is the token before.
    pub fn uneat_word(&mut self, word: &str) -> bool {
        let Some(before) = self.text[..self.at].trim_end_matches([' ', '\t']).strip_suffix(word) else {
            return false;
        };
        let earlier = Scanner { at: before.len(), ..*self };
        let is_whole = !earlier.is_within_name();
        if is_whole {
            *self = earlier;
        }
        is_whole
    }

    fn token_end(&self) -> usize {
        let goes_on = |byte: &&u8| is_word(**byte) || b"+-".contains(byte);
        match self.peek() {
            first if goes_on(&&first) || b"%@:".contains(&first) => {
                self.at + 1 + self.rest()[1..].iter().take_while(goes_on).count()
            }
            _ => self.text.ceil_char_boundary(self.at + 1),
        }
    }

    /// The token here, for a message.
    pub fn token(&self) -> &'a str {
        self.text.get(self.at..self.token_end()).unwrap_or_default()
    }

    /// An error that marks the token here.
    #[cold]
    #[inline(never)]
    pub fn error(&self, message: impl Display) -> Error {
        Error::new(self.position(), message.to_string()).with_length(self.token().len())
    }
}

/// Reads a decimal or a hexadecimal float, as C does.
fn float_bits(text: &str, ty: Type) -> Option<u64> {
    let (sign, magnitude) = text.strip_prefix('-').map_or((0, text), |rest| (1 << (ty.bits() - 1), rest));
    match ty {
        _ if magnitude.starts_with("0x") => {
            Some(sign | nilas_ir::text::read_float(magnitude, ty).ok()? as u64)
        }
        Type::F32 => text.parse().ok().map(|value: f32| value.to_bits().into()),
        _ => text.parse().ok().map(f64::to_bits),
    }
}

/// Appends the bytes that a string stands for. Its escapes are those of the GNU assembler.
pub fn unescape(raw: &str, bytes: &mut Vec<u8>) {
    let mut rest = raw.as_bytes();
    while let Some(plain) = memchr::memchr(b'\\', rest) {
        bytes.extend_from_slice(&rest[..plain]);
        rest = &rest[plain + 1..];
        let (byte, length) = match rest[0] {
            b'0'..=b'7' => leading_number(&rest[..rest.len().min(3)], 8),
            b'x' | b'X' => {
                rest = &rest[1..];
                leading_number(rest, 16)
            }
            b'b' => (8, 1),
            b't' => (b'\t', 1),
            b'n' => (b'\n', 1),
            b'v' => (11, 1),
            b'f' => (12, 1),
            b'r' => (b'\r', 1),
            other => (other, 1),
        };
        bytes.push(byte);
        rest = &rest[length..];
    }
    bytes.extend_from_slice(rest);
}

/// Its low byte, and how many digits it has.
fn leading_number(text: &[u8], radix: u8) -> (u8, usize) {
    let digits = text.iter().map_while(|&byte| char::from(byte).to_digit(radix.into()));
    digits.fold((0u8, 0), |(value, count), digit| {
        (value.wrapping_mul(radix).wrapping_add(digit as u8), count + 1)
    })
}
