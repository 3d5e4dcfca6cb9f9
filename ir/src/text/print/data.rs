//! Prints the contents of data.

use super::{Printer, displacement};
use crate::text::literal::quoted;
use crate::{Inst, Label, Piece, Place, Type};
use std::fmt::{Display, Formatter, Result, from_fn};

const NUMBERS_PER_LINE: usize = 16;

impl Printer<'_> {
    pub fn contents(&self, out: &mut Formatter, pieces: &[Piece], align: u32) -> Result {
        let separator = if pieces.len() > 4 { ",\n    " } else { ", " };
        for (index, piece) in pieces.iter().enumerate() {
            out.write_str(if index == 0 { " = " } else { separator })?;
            match *piece {
                Piece::Bytes(ref contents) => bytes(out, contents, align)?,
                Piece::StackMaps => out.write_str("stack_maps")?,
                Piece::Zeros(count) => write!(out, "zeros {count}")?,
                Piece::Address { target, offset } => {
                    write!(out, "{}{}", self.place(target), displacement(offset))?
                }
                Piece::Distance { to, from, offset, bytes } => {
                    let (bits, to, from) = (u32::from(bytes) * 8, self.place(to), self.place(from));
                    write!(out, "i{bits} {to} - {from}{}", displacement(offset))?;
                }
            }
        }
        Ok(())
    }

    pub fn place(&self, place: Place) -> impl Display {
        from_fn(move |out| match place {
            Place::Symbol(symbol) => self.symbol(symbol).fmt(out),
            Place::Label(Label { function, number }) => {
                write!(out, "label({}, {number})", self.symbol(function))
            }
        })
    }
}

/// Bytes as a string if they look like text, or else as the widest integers that the alignment suggests.
fn bytes(out: &mut Formatter, bytes: &[u8], align: u32) -> Result {
    let text = bytes.strip_suffix(&[0]).unwrap_or(bytes);
    let is_text =
        |text: &str| !text.contains(|letter: char| letter.is_control() && !letter.is_ascii_whitespace());
    if str::from_utf8(text).is_ok_and(is_text) {
        return write!(out, "{}{}", if text.len() == bytes.len() { "b" } else { "" }, quoted(text));
    }
    let width = 1 << (bytes.len() | align as usize | 8).trailing_zeros();
    let ty = Type::int(width as u32 * 8).unwrap_or(Type::I8);
    write!(out, "{ty} ")?;
    for (index, chunk) in bytes.chunks(width).enumerate() {
        let bits = chunk.iter().rev().fold(0, |bits, &byte| bits << 8 | u128::from(byte));
        let separator = match index {
            0 => "",
            _ if index % NUMBERS_PER_LINE == 0 => ",\n    ",
            _ => ", ",
        };
        write!(out, "{separator}{}", Inst::number(ty, bits).signed())?;
    }
    Ok(())
}
