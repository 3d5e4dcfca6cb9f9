//! The contents of a `data` definition.

use super::definitions::Unit;
use super::scanner::{Scanner, unescape};
use super::types::field_type;
use crate::reading::refuse;
use nilas_ir::{Layout, Piece, Place, Result, Type};

impl<'a> Unit<'a> {
    /// Reads the fields, with their braces.
    pub(super) fn pieces(&mut self, scanner: &mut Scanner<'a>) -> Result<Vec<Piece>> {
        let mut pieces = Vec::new();
        scanner.expect(b'{')?;
        while !scanner.eat(b'}') {
            let start = *scanner;
            match scanner.word() {
                b"z" => pieces.push(Piece::Zeros(scanner.number_up_to(Layout::MAX_SIZE)?)),
                word if let Some(ty) = field_type(word) => {
                    self.item(scanner, ty, &mut pieces)?;
                    while !matches!(scanner.peek(), b',' | b'}') {
                        self.item(scanner, ty, &mut pieces)?;
                    }
                }
                _ => return start.expected("a field's type, such as `b`, `h`, `w`, `l`, `s`, `d` or `z`"),
            }
            scanner.end_element(b'}')?;
        }
        if pieces.is_empty() {
            pieces.push(Piece::Zeros(0));
        }
        Ok(pieces)
    }

    fn item(&mut self, scanner: &mut Scanner<'a>, ty: Type, pieces: &mut Vec<Piece>) -> Result<()> {
        match scanner.peek() {
            b'"' => unescape(scanner.raw_string()?, last_bytes(pieces)),
            b'$' if ty != Type::I64 => {
                return refuse(scanner.position(), "an address in a field that is not `l`");
            }
            b'$' => {
                let target = Place::Symbol(self.mention(scanner)?);
                let offset = if scanner.eat(b'+') { scanner.integer()? as i64 } else { 0 };
                pieces.push(Piece::Address { target, offset });
            }
            _ if let Some(bits) = scanner.eat_constant()? => {
                last_bytes(pieces).extend_from_slice(&bits.to_le_bytes()[..ty.bytes() as usize]);
            }
            _ => return scanner.expected("a number, a string or a global"),
        }
        Ok(())
    }
}

fn last_bytes(pieces: &mut Vec<Piece>) -> &mut Vec<u8> {
    if !matches!(pieces.last(), Some(Piece::Bytes(_))) {
        pieces.push(Piece::Bytes(Vec::new()));
    }
    let Some(Piece::Bytes(bytes)) = pieces.last_mut() else { unreachable!("one was just added") };
    bytes
}
