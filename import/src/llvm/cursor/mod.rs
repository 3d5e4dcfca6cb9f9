//! Reads tokens straight from the text.
//!
//! A cursor always rests on the first byte of a token: whatever consumes one also consumes the space
//! and comments after it. Line breaks mean nothing. At the end of the text the next byte reads as 0.

mod printed;

use super::names::Name;
pub use crate::reading::{fail, refuse};
use memchr::{memchr, memchr2, memchr3, memrchr3};
use nilas_ir::{Position, Result};
use printed::WINDOW;
use std::borrow::Cow;
use std::fmt::Display;

/// How deeply types and constants may nest.
pub const MAX_NESTING: u32 = 200;

const SPACE: u8 = 1;
const WORD: u8 = 2;

static CLASSES: [u8; 256] = {
    let mut classes = [0; 256];
    let mut byte = 0u8;
    while byte < 128 {
        classes[byte as usize] = match byte {
            b' ' | b'\t' | b'\r' | b'\n' | b';' => SPACE,
            b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'_' | b'.' | b'$' | b'-' => WORD,
            _ => 0,
        };
        byte += 1;
    }
    classes
};

#[inline(always)]
fn is(byte: u8, class: u8) -> bool {
    CLASSES[usize::from(byte)] == class
}

pub fn show(word: &[u8]) -> Cow<'_, str> {
    String::from_utf8_lossy(&word[..word.len().min(80)])
}

#[derive(Clone, Copy)]
pub struct Cursor<'a> {
    text: &'a str,
    at: usize,
    nesting: u32,
}

impl<'a> Cursor<'a> {
    /// A cursor on the first token.
    pub fn new(text: &'a str) -> Cursor<'a> {
        let mut cursor = Cursor { text, at: 0, nesting: 0 };
        cursor.advance(text.len() - text.trim_start_matches('\u{feff}').len());
        cursor
    }

    /// Another cursor on the same text.
    #[inline]
    pub fn moved_to(&self, position: Position) -> Cursor<'a> {
        Cursor { at: position.0 as usize, ..*self }
    }

    #[inline(always)]
    pub fn position(&self) -> Position {
        Position(self.at as u32)
    }

    pub fn is_at_end(&self) -> bool {
        self.at >= self.text.len()
    }

    #[inline(always)]
    pub fn rest(&self) -> &'a [u8] {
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
    pub fn peek_second(&self) -> u8 {
        self.byte(self.at + 1)
    }

    /// Consumes so many bytes, and the space after them.
    #[inline(always)]
    pub fn advance(&mut self, bytes: usize) {
        self.resume_at(self.at + bytes);
    }

    #[inline(always)]
    fn resume_at(&mut self, mut at: usize) {
        if self.byte(at) == b' ' {
            at += 1;
        }
        self.at = at;
        if is(self.byte(at), SPACE) {
            self.skip_space();
        }
    }

    #[inline(never)]
    fn skip_space(&mut self) {
        if !self.eat_printed("\n  ") && !self.eat_printed("\n\n") {
            self.skip_any_space();
        }
    }

    #[inline(never)]
    fn skip_any_space(&mut self) {
        let mut at = self.at;
        loop {
            // Long runs of blanks align the comments after labels.
            while self.window_at(at) == &[b' '; WINDOW] {
                at += WINDOW;
            }
            let blanks = u128::from_le_bytes(*self.window_at(at)) ^ u128::from_le_bytes([b' '; WINDOW]);
            at += blanks.trailing_zeros() as usize / 8;
            match self.byte(at) {
                b';' => at = self.line_end(at) + 1,
                byte if is(byte, SPACE) => at += 1,
                _ => break,
            }
        }
        self.at = at.min(self.text.len());
    }

    fn line_end(&self, at: usize) -> usize {
        memchr2(b'\n', b'\r', &self.text.as_bytes()[at..]).map_or(self.text.len(), |length| at + length)
    }

    pub fn skip_line(&mut self) {
        self.resume_at(self.line_end(self.at));
    }

    #[inline(always)]
    pub fn eat(&mut self, byte: u8) -> bool {
        if byte == b',' && self.eat_printed(", ") {
            return true;
        }
        let is_there = self.peek() == byte;
        if is_there {
            self.advance(1);
        }
        is_there
    }

    #[inline(always)]
    pub fn expect(&mut self, byte: u8) -> Result<()> {
        if self.eat(byte) { Ok(()) } else { self.expected_byte(byte) }
    }

    /// Consumes a comma that continues a list, but not one that starts the attached metadata.
    #[inline(always)]
    pub fn eat_list_comma(&mut self) -> bool {
        let start = self.at;
        if self.eat(b',') && self.peek() == b'!' {
            self.at = start;
        }
        self.at != start
    }

    /// Moves to the element at `index` of a bracketed list, or past the bracket that closes it.
    #[inline(always)]
    pub fn has_element(&mut self, index: usize, close: u8) -> Result<bool> {
        if self.eat(close) {
            Ok(false)
        } else if index == 0 || self.eat(b',') {
            Ok(true)
        } else {
            self.expected(format_args!("`,` or `{}`", char::from(close)))
        }
    }

    #[inline]
    fn word_end(&self, at: usize) -> usize {
        match self.window_at(at).iter().position(|&byte| !is(byte, WORD)) {
            Some(length @ 1..) => at + length,
            Some(0) if !is(self.byte(at), WORD) => at,
            _ => self.long_word_end(at),
        }
    }

    #[inline(never)]
    fn long_word_end(&self, at: usize) -> usize {
        let rest = self.text.as_bytes().get(at..).unwrap_or_default();
        at + rest.iter().position(|&byte| !is(byte, WORD)).unwrap_or(rest.len())
    }

    /// The keyword or number here; empty if there is none.
    #[inline(always)]
    pub fn peek_word(&self) -> &'a [u8] {
        self.text.as_bytes().get(self.at..self.word_end(self.at)).unwrap_or_default()
    }

    #[inline(always)]
    pub fn word(&mut self) -> &'a [u8] {
        let word = self.peek_word();
        self.advance(word.len());
        word
    }

    #[inline(always)]
    pub fn eat_word(&mut self, word: &str) -> bool {
        let end = self.at + word.len();
        let is_there = self.peek() == word.as_bytes()[0]
            && self.rest().starts_with(word.as_bytes())
            && !is(self.byte(end), WORD);
        if is_there {
            self.resume_at(end);
        }
        is_there
    }

    #[inline(always)]
    pub fn expect_word(&mut self, word: &str) -> Result<()> {
        if self.eat_word(word) { Ok(()) } else { self.expected_token(word.as_bytes()) }
    }

    /// Consumes `prefix` bytes and the word after them, if that word is a number of at most 19 digits.
    #[inline(always)]
    pub fn eat_digits(&mut self, prefix: usize) -> Option<u64> {
        self.eat_short_number(prefix).or_else(|| self.eat_long_number(prefix))
    }

    #[inline(never)]
    fn eat_long_number(&mut self, prefix: usize) -> Option<u64> {
        let start = self.at + prefix;
        let (mut at, mut number) = (start, 0u64);
        while let digit @ 0..10 = self.byte(at).wrapping_sub(b'0') {
            number = number.wrapping_mul(10).wrapping_add(digit.into());
            at += 1;
        }
        if !(1..20).contains(&(at - start)) || is(self.byte(at), WORD) {
            return None;
        }
        self.resume_at(at);
        Some(number)
    }

    #[inline]
    pub fn number(&mut self) -> Result<u64> {
        self.eat_digits(0).map_or_else(|| self.expected("a number"), Ok)
    }

    /// Reads an alignment, and gives its logarithm.
    #[inline]
    pub fn alignment(&mut self) -> Result<u8> {
        let position = self.position();
        match self.number()? {
            bytes if bytes.is_power_of_two() && bytes < 1 << 32 => Ok(bytes.trailing_zeros() as u8),
            _ => fail(position, "an alignment must be a power of two, at most 2147483648"),
        }
    }

    /// Reads the name after the sigil here.
    #[inline(always)]
    pub fn name(&mut self) -> Result<Name<'a>> {
        self.name_after(1)
    }

    /// Reads a name without a sigil.
    #[inline(always)]
    pub fn bare_name(&mut self) -> Result<Name<'a>> {
        self.name_after(0)
    }

    #[inline(always)]
    fn name_after(&mut self, prefix: usize) -> Result<Name<'a>> {
        match self.eat_short_number(prefix) {
            Some(number) => Ok(Name::Number(number)),
            None => self.any_name(prefix),
        }
    }

    #[inline(never)]
    fn any_name(&mut self, prefix: usize) -> Result<Name<'a>> {
        let start = self.at + prefix;
        match self.byte(start) {
            b'0'..=b'9' if let Some(number) = self.eat_long_number(prefix) => Ok(Name::Number(number)),
            b'"' => {
                self.at = start;
                self.raw_string().map(Name::Text)
            }
            byte if is(byte, WORD) => {
                let end = self.word_end(start);
                self.resume_at(end);
                Ok(Name::Text(&self.text[start..end]))
            }
            _ => self.expected("a name"),
        }
    }

    #[inline(always)]
    pub fn expect_name(&mut self, sigil: u8) -> Result<Name<'a>> {
        if self.peek() != sigil {
            return self.expected(format_args!("a name that starts with `{}`", char::from(sigil)));
        }
        self.name()
    }

    /// The text between quotes, with its escapes as they are.
    pub fn raw_string(&mut self) -> Result<&'a str> {
        if self.peek() != b'"' {
            return self.expected("a string");
        }
        let start = self.at + 1;
        let Some(length) = memchr(b'"', &self.text.as_bytes()[start..]) else {
            return fail(self.position(), "this string never ends");
        };
        self.resume_at(start + length + 1);
        Ok(&self.text[start..start + length])
    }

    pub fn string(&mut self) -> Result<String> {
        let position = self.position();
        unescape_text(self.raw_string()?, position).map(Cow::into_owned)
    }

    /// Moves to the next `byte` that is in no string or comment.
    pub fn skip_to(&mut self, byte: u8) -> Result<()> {
        if self.find([byte; 2]) { Ok(()) } else { self.expected_token(&[byte]) }
    }

    /// Consumes an opening bracket, and all up to and with its partner.
    pub fn skip_group(&mut self, brackets: &[u8; 2]) -> Result<()> {
        let start = self.position();
        self.expect(brackets[0])?;
        let mut depth = 1u32;
        while depth > 0 {
            if !self.find(*brackets) {
                return fail(start, format_args!("this `{}` is never closed", char::from(brackets[0])));
            }
            depth = if self.peek() == brackets[0] { depth + 1 } else { depth - 1 };
            self.advance(1);
        }
        Ok(())
    }

    fn find(&mut self, wanted: [u8; 2]) -> bool {
        loop {
            let rest = self.rest();
            let Some(length) = memchr3(wanted[0], wanted[1], b'"', rest) else { return false };
            self.at += length;
            if memrchr3(b'\n', b'\r', b';', &rest[..length]).is_some_and(|last| rest[last] == b';') {
                self.skip_line();
            } else if rest[length] != b'"' {
                return true;
            } else if self.raw_string().is_err() {
                return false;
            }
        }
    }

    /// Counts one more level of nesting, until [`Cursor::leave`].
    pub fn enter(&mut self) -> Result<()> {
        self.nesting += 1;
        if self.nesting > MAX_NESTING { too_deep(self.position()) } else { Ok(()) }
    }

    pub fn leave(&mut self) {
        self.nesting -= 1;
    }

    #[cold]
    #[inline(never)]
    fn expected_byte(&self, byte: u8) -> Result<()> {
        self.expected_token(&[byte])
    }

    #[cold]
    #[inline(never)]
    fn expected_token<T>(&self, token: &[u8]) -> Result<T> {
        self.expected(format_args!("`{}`", show(token)))
    }

    #[cold]
    #[inline(never)]
    pub fn expected<T>(&self, what: impl Display) -> Result<T> {
        let Some(first) = self.text.get(self.at..).and_then(|rest| rest.chars().next()) else {
            return fail(self.position(), format_args!("expected {what}, but the text ends"));
        };
        let found = if first.is_ascii_alphanumeric() || "%@!#$-_.".contains(first) {
            show(&self.text.as_bytes()[self.at..self.word_end(self.at + 1)]).into_owned()
        } else if first.is_ascii_graphic() {
            first.to_string()
        } else {
            first.escape_default().to_string()
        };
        fail(self.position(), format_args!("expected {what}, found `{found}`"))
    }
}

pub fn too_deep<T>(position: Position) -> Result<T> {
    fail(position, format_args!("types and constants may nest at most {MAX_NESTING} deep"))
}

/// The bytes that a string stands for.
pub fn unescape(raw: &str) -> Vec<u8> {
    let digit = |byte: Option<&u8>| char::from(*byte?).to_digit(16);
    let mut bytes = Vec::with_capacity(raw.len());
    let mut rest = raw.as_bytes();
    while let Some(plain) = memchr(b'\\', rest) {
        bytes.extend_from_slice(&rest[..plain]);
        rest = &rest[plain + 1..];
        if let (Some(high), Some(low)) = (digit(rest.first()), digit(rest.get(1))) {
            bytes.push((high * 16 + low) as u8);
            rest = &rest[2..];
        } else {
            bytes.push(b'\\');
            rest = rest.strip_prefix(b"\\").unwrap_or(rest);
        }
    }
    bytes.extend_from_slice(rest);
    bytes
}

pub fn unescape_text(raw: &str, position: Position) -> Result<Cow<'_, str>> {
    if !raw.as_bytes().contains(&b'\\') {
        return Ok(raw.into());
    }
    String::from_utf8(unescape(raw)).map(Cow::Owned).or_else(|_| refuse(position, "text that is not UTF-8"))
}
