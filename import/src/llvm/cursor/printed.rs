//! Quick ways through text that is spaced as LLVM prints it, a phrase at a time.
//!
//! One that fails has consumed nothing, and its caller falls back on the cursor's general methods.

use super::{Cursor, Llvm, is};
use crate::cursor::{SPACE, Syntax, WORD};
use crate::llvm::types::Ty;

/// Whether a type is sure to have ended before a token that starts with this byte.
static ENDS_TYPE: [bool; 256] = {
    let mut ends = [false; 256];
    let mut byte = b'!';
    while byte <= b'~' {
        ends[byte as usize] = !matches!(byte, b'*' | b'(' | b'a' | b';');
        byte += 1;
    }
    ends
};

impl<'a> Cursor<'a> {
    /// Consumes a phrase, and the number that it runs into.
    #[inline(always)]
    pub fn eat_printed_number(&mut self, phrase: &str) -> Option<u64> {
        if self.window().starts_with(phrase.as_bytes()) { self.eat_digits(phrase.len()) } else { None }
    }

    /// As [`Cursor::word`], but quicker for the commonest instructions.
    #[inline(always)]
    pub fn operator(&mut self) -> &'a [u8] {
        macro_rules! first_of {
            ($($word:literal)*) => {$(
                if self.eat_printed(concat!($word, " ")) {
                    return $word.as_bytes();
                }
            )*};
        }
        first_of!("load" "br" "getelementptr" "store" "icmp");
        self.word()
    }

    /// Converts up to four digits at once, as their count is too irregular for a loop to be predicted.
    #[inline(always)]
    pub(super) fn eat_short_number(&mut self, prefix: usize) -> Option<u64> {
        const EACH: u32 = u32::from_le_bytes([1; 4]);
        let window = self.window_at(self.at + prefix);
        let digits = u32::from_le_bytes(*window.first_chunk()?) ^ (EACH * u32::from(b'0'));
        let others = (digits.wrapping_add(EACH * 0x76) | digits) & (EACH * 0x80);
        let count = others.trailing_zeros() as usize / 8;
        if count == 0 {
            return None;
        }
        let end = self.at + prefix + count;
        match Llvm::CLASSES[usize::from(window[count])] {
            WORD => return None,
            SPACE if !is(window[count + 1], SPACE) && window[count] == b' ' => self.at = end + 1,
            SPACE => {
                self.at = end;
                Llvm::skip_space(self);
            }
            _ => self.at = end,
        }
        let pairs = (digits << (32 - 8 * count)).wrapping_mul(10 << 8 | 1) >> 8 & 0x00ff_00ff;
        Some((pairs.wrapping_mul(100 << 16 | 1) >> 16).into())
    }

    /// Consumes one of the commonest types, if it is here as LLVM prints it.
    #[inline(always)]
    pub fn eat_printed_type(&mut self) -> Option<Ty> {
        let window = self.window();
        let is = |name: &str| window.starts_with(name.as_bytes());
        let (ty, length) = match () {
            _ if is("ptr") => (Ty::PTR, 3),
            _ if is("i32") => (Ty::I32, 3),
            _ if is("i64") => (Ty::I64, 3),
            _ if is("i8") => (Ty::I8, 2),
            _ if is("i16") => (Ty::int(16), 3),
            _ if is("i1") => (Ty::I1, 2),
            _ if is("void") => (Ty::VOID, 4),
            _ => return None,
        };
        match window[length] {
            b' ' if ENDS_TYPE[usize::from(window[length + 1])] => self.at += length + 1,
            b',' => self.at += length,
            b'\n' if window[length + 1..].starts_with(b"  ") && window[length + 3] == b'%' => {
                self.at += length + 3
            }
            _ => return None,
        }
        Some(ty)
    }

    /// A quick test that lets most calls skip the search for keywords.
    #[inline(always)]
    pub fn is_at_plain_type(&self) -> bool {
        matches!(
            self.window(),
            [b'i', b'0'..=b'9', ..] | [b'p', b't', b'r', b' ', ..] | [b'v', b'o', b'i', b'd', ..]
        )
    }
}
