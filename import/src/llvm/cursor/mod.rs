//! The tokens of LLVM's text, in which line breaks mean nothing.

mod printed;

use super::names::Name;
use crate::cursor::{SPACE, Syntax, WINDOW, WORD, classes};
pub use crate::reading::{fail, refuse};
use memchr::{memchr, memchr3, memrchr3};
use nilas_ir::{Error, Position, Result};
use std::borrow::Cow;
use std::fmt::Display;

/// How deeply types and constants may nest.
pub const MAX_NESTING: u32 = 200;

#[inline(always)]
fn is(byte: u8, class: u8) -> bool {
    Llvm::is(byte, class)
}

pub fn show(word: &[u8]) -> Cow<'_, str> {
    String::from_utf8_lossy(&word[..word.len().min(80)])
}

pub type Cursor<'a> = crate::cursor::Cursor<'a, Llvm>;

#[derive(Clone, Copy, Default)]
pub struct Llvm {
    nesting: u32,
}

impl Syntax for Llvm {
    const CLASSES: &[u8; 256] = &classes(b" \t\r\n;", b"_.$-");

    #[inline(never)]
    fn skip_space(cursor: &mut Cursor) {
        if !cursor.eat_printed("\n  ") && !cursor.eat_printed("\n\n") {
            cursor.skip_any_space();
        }
    }

    fn unexpected(cursor: &Cursor, what: &dyn Display) -> Error {
        let Some(first) = cursor.text.get(cursor.at..).and_then(|rest| rest.chars().next()) else {
            return Error::new(cursor.position(), format!("expected {what}, but the text ends"));
        };
        let found = if first.is_ascii_alphanumeric() || "%@!#$-_.".contains(first) {
            show(&cursor.text.as_bytes()[cursor.at..cursor.word_end(cursor.at + 1)]).into_owned()
        } else if first.is_ascii_graphic() {
            first.to_string()
        } else {
            first.escape_default().to_string()
        };
        Error::new(cursor.position(), format!("expected {what}, found `{found}`"))
    }
}

impl<'a> Cursor<'a> {
    #[inline(always)]
    pub fn peek_second(&self) -> u8 {
        self.byte(self.at + 1)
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

    pub fn skip_line(&mut self) {
        self.resume_at(self.line_end(self.at));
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

    /// The same for what is claimed of a pointer. LLVM says of null that it is aligned to 2^32.
    #[inline]
    pub fn claimed_alignment(&mut self) -> Result<u8> {
        if self.eat_word("4294967296") { Ok(31) } else { self.alignment() }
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
        self.syntax.nesting += 1;
        if self.syntax.nesting > MAX_NESTING { too_deep(self.position()) } else { Ok(()) }
    }

    pub fn leave(&mut self) {
        self.syntax.nesting -= 1;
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
