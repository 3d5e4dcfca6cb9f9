//! Reads tokens straight from the text.
//!
//! A scanner always rests on the first byte of a token, and a line break is one. At the end of the text
//! the next byte reads as 0.

use memchr::memchr2;
use nilas_ir::{Error, Position, Result, Type};
use std::fmt::Display;

static IS_WORD: [bool; 256] = {
    let mut table = [false; 256];
    let mut byte = 0u8;
    while byte < 128 {
        table[byte as usize] = byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.' | b'$');
        byte += 1;
    }
    table
};

#[inline(always)]
pub fn is_word(byte: u8) -> bool {
    IS_WORD[usize::from(byte)]
}

#[derive(Clone, Copy)]
pub struct Scanner<'a> {
    text: &'a str,
    at: usize,
    /// Whether line breaks count as space, as they do in data and types.
    pub joins_lines: bool,
}

impl<'a> Scanner<'a> {
    pub fn new(text: &'a str) -> Scanner<'a> {
        let mut scanner = Scanner { text, at: 0, joins_lines: true };
        scanner.resume_at(text.len() - text.trim_start_matches('\u{feff}').len());
        scanner
    }

    /// Another scanner on the same text.
    #[inline]
    pub fn moved_to(&self, position: Position) -> Scanner<'a> {
        Scanner { at: position.0 as usize, ..*self }
    }

    #[inline(always)]
    pub fn position(&self) -> Position {
        Position(self.at as u32)
    }

    pub fn is_at_end(&self) -> bool {
        self.at >= self.text.len()
    }

    #[inline(always)]
    fn rest(&self) -> &'a [u8] {
        self.text.as_bytes().get(self.at..).unwrap_or_default()
    }

    #[inline(always)]
    fn byte(&self, at: usize) -> u8 {
        self.text.as_bytes().get(at).copied().unwrap_or(0)
    }

    #[inline(always)]
    pub fn peek(&self) -> u8 {
        self.byte(self.at)
    }

    #[inline(always)]
    fn resume_at(&mut self, mut at: usize) {
        while matches!(self.byte(at), b' ' | b'\t') {
            at += 1;
        }
        self.at = at;
        if self.joins_lines || self.peek() == b'#' {
            self.skip_comments();
        }
    }

    #[inline(never)]
    fn skip_comments(&mut self) {
        loop {
            match self.peek() {
                b'#' => self.at += memchr2(b'\n', b'\r', self.rest()).unwrap_or(self.rest().len()),
                b' ' | b'\t' | b'\n' | b'\r' if self.joins_lines => self.at += 1,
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
        if !self.is_at_line_end() {
            return self.expected("the end of the line");
        }
        while self.is_at_line_end() {
            self.resume_at(self.at + 1);
        }
        Ok(())
    }

    #[inline(always)]
    pub fn eat(&mut self, byte: u8) -> bool {
        let is_there = self.peek() == byte;
        if is_there {
            self.resume_at(self.at + 1);
        }
        is_there
    }

    #[inline(always)]
    pub fn expect(&mut self, byte: u8) -> Result<()> {
        if self.eat(byte) { Ok(()) } else { self.expected_byte(byte) }
    }

    /// After an element of a list, moves past its comma. Only the last may lack one.
    #[inline]
    pub fn end_element(&mut self, close: u8) -> Result<()> {
        if self.eat(b',') || self.peek() == close {
            return Ok(());
        }
        self.expected(format_args!("`,` or `{}`", char::from(close)))
    }

    #[inline(always)]
    fn word_end(&self, mut at: usize) -> usize {
        while is_word(self.byte(at)) {
            at += 1;
        }
        at
    }

    /// The keyword here; empty if there is none.
    #[inline(always)]
    pub fn word(&mut self) -> &'a [u8] {
        let (start, end) = (self.at, self.word_end(self.at));
        self.resume_at(end);
        self.text.as_bytes().get(start..end).unwrap_or_default()
    }

    #[inline]
    pub fn eat_word(&mut self, word: &str) -> bool {
        let end = self.at + word.len();
        let is_there = self.rest().starts_with(word.as_bytes()) && !is_word(self.byte(end));
        if is_there {
            self.resume_at(end);
        }
        is_there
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
        let (mut at, mut number) = (start, Some(0u64));
        while let digit @ 0..10 = self.byte(at).wrapping_sub(b'0') {
            number = number.and_then(|number| number.checked_mul(10)?.checked_add(digit.into()));
            at += 1;
        }
        if at == start || is_word(self.byte(at)) {
            return self.expected("a decimal integer");
        }
        let Some(number) = number else { return Err(self.error("this number does not fit in 64 bits")) };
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
                b'#' => self.skip_comments(),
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

    #[cold]
    #[inline(never)]
    fn expected_byte(&self, byte: u8) -> Result<()> {
        self.expected(format_args!("`{}`", char::from(byte)))
    }

    #[cold]
    #[inline(never)]
    pub fn expected<T>(&self, what: impl Display) -> Result<T> {
        let found = match self.peek() {
            _ if self.is_at_end() => "but the text ends".into(),
            b'\n' | b'\r' => "but the line ends".into(),
            b'"' => "found a string".into(),
            _ => format!("found `{}`", self.token().escape_debug()),
        };
        Err(self.error(format_args!("expected {what}, {found}")))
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
