//! Reads tokens straight from the text, for every importer. Each adds the tokens of its own [`Syntax`].
//!
//! A cursor always rests on the first byte of a token: whatever consumes one also consumes the space
//! and comments after it. At the end of the text the next byte reads as 0.

use memchr::memchr2;
use nilas_ir::{Error, Position, Result};
use std::fmt::Display;

/// How many bytes can be seen at once.
pub const WINDOW: usize = 16;

/// The class of a byte that may start space or a comment.
pub const SPACE: u8 = 1;
pub const WORD: u8 = 2;

/// The class of each byte. A word has letters, digits and the bytes of `in_words`.
pub const fn classes(spaces: &[u8], in_words: &[u8]) -> [u8; 256] {
    let mut classes = [0; 256];
    let mut index = 0;
    while index < classes.len() {
        if (index as u8).is_ascii_alphanumeric() {
            classes[index] = WORD;
        }
        if index < spaces.len() {
            classes[spaces[index] as usize] = SPACE;
        }
        if index < in_words.len() {
            classes[in_words[index] as usize] = WORD;
        }
        index += 1;
    }
    classes
}

pub trait Syntax: Copy + Default {
    const CLASSES: &[u8; 256];

    /// Moves from a byte of the class [`SPACE`] to the next token.
    fn skip_space(cursor: &mut Cursor<Self>);

    /// The error for a token that is not `what` it should be.
    fn unexpected(cursor: &Cursor<Self>, what: &dyn Display) -> Error;

    #[inline(always)]
    fn is(byte: u8, class: u8) -> bool {
        Self::CLASSES[usize::from(byte)] == class
    }
}

#[derive(Clone, Copy)]
pub struct Cursor<'a, S> {
    pub text: &'a str,
    pub at: usize,
    pub syntax: S,
}

impl<'a, S: Syntax> Cursor<'a, S> {
    /// A cursor on the first token.
    pub fn new(text: &'a str) -> Self {
        let mut cursor = Cursor { text, at: 0, syntax: S::default() };
        cursor.advance(text.len() - text.trim_start_matches('\u{feff}').len());
        cursor
    }

    /// Another cursor on the same text.
    #[inline]
    pub fn moved_to(&self, position: Position) -> Self {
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
    pub fn byte(&self, at: usize) -> u8 {
        self.text.as_bytes().get(at).copied().unwrap_or(0)
    }

    #[inline(always)]
    pub fn peek(&self) -> u8 {
        self.byte(self.at)
    }

    /// The bytes from here on, behind one bounds check. Near the end they are zeros, which match nothing.
    #[inline(always)]
    pub fn window_at(&self, at: usize) -> &'a [u8; WINDOW] {
        // An offset that is known to be small cannot overflow.
        let at = at as u32 as usize;
        self.text.as_bytes().get(at..at + WINDOW).and_then(|bytes| bytes.first_chunk()).unwrap_or_else(|| {
            std::hint::cold_path();
            &[0; WINDOW]
        })
    }

    #[inline(always)]
    pub fn window(&self) -> &'a [u8; WINDOW] {
        self.window_at(self.at)
    }

    /// Consumes so many bytes, and the space after them.
    #[inline(always)]
    pub fn advance(&mut self, bytes: usize) {
        self.resume_at(self.at + bytes);
    }

    #[inline(always)]
    pub fn resume_at(&mut self, mut at: usize) {
        if self.byte(at) == b' ' {
            at += 1;
        }
        self.at = at;
        if S::is(self.byte(at), SPACE) {
            S::skip_space(self);
        }
    }

    pub fn line_end(&self, at: usize) -> usize {
        memchr2(b'\n', b'\r', &self.text.as_bytes()[at..]).map_or(self.text.len(), |length| at + length)
    }

    /// Consumes a phrase that ends with a space, if the next token follows it at once.
    #[inline(always)]
    pub fn eat_printed(&mut self, phrase: &str) -> bool {
        let window = self.window();
        let is_there = window.starts_with(phrase.as_bytes()) && !S::is(window[phrase.len()], SPACE);
        if is_there {
            self.at += phrase.len();
        }
        is_there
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

    #[inline(always)]
    pub fn word_end(&self, at: usize) -> usize {
        match self.window_at(at).iter().position(|&byte| !S::is(byte, WORD)) {
            Some(length @ 1..) => at + length,
            Some(0) if !S::is(self.byte(at), WORD) => at,
            _ => self.long_word_end(at),
        }
    }

    #[inline(never)]
    fn long_word_end(&self, at: usize) -> usize {
        let rest = self.text.as_bytes().get(at..).unwrap_or_default();
        at + rest.iter().position(|&byte| !S::is(byte, WORD)).unwrap_or(rest.len())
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
            && !S::is(self.byte(end), WORD);
        if is_there {
            self.resume_at(end);
        }
        is_there
    }

    #[inline(always)]
    pub fn expect_word(&mut self, word: &str) -> Result<()> {
        if self.eat_word(word) { Ok(()) } else { self.expected_token(word.as_bytes()) }
    }

    #[cold]
    #[inline(never)]
    fn expected_byte(&self, byte: u8) -> Result<()> {
        self.expected_token(&[byte])
    }

    #[cold]
    #[inline(never)]
    pub fn expected_token<T>(&self, token: &[u8]) -> Result<T> {
        self.expected(format_args!("`{}`", String::from_utf8_lossy(token)))
    }

    #[cold]
    #[inline(never)]
    pub fn expected<T>(&self, what: impl Display) -> Result<T> {
        Err(S::unexpected(self, &what))
    }
}
