//! Metadata, which is read only on demand, and only as far as the asker needs.

use super::cursor::Cursor;
use super::names::{Name, Table};
use super::types::Ty;
use nilas_ir::{Position, Result};

pub struct Metadata<'a> {
    pub start: Cursor<'a>,
    pub nodes: Table<'a, Option<Position>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Element<'a> {
    Node(Name<'a>),
    Text(&'a str),
    Int(u64),
}

/// The elements of a tuple, up to the first that is of another kind.
#[derive(Clone)]
pub struct Elements<'a>(Option<Cursor<'a>>);

impl<'a> Metadata<'a> {
    pub fn elements(&self, node: Name<'a>) -> Elements<'a> {
        self.nodes.get(node).map_or(Elements(None), |position| Elements::at(self.start.moved_to(position)))
    }

    /// The elements of the tuple that is written out, or referred to, here.
    pub fn elements_at(&self, position: Position) -> Elements<'a> {
        let mut cursor = self.start.moved_to(position);
        cursor
            .eat_digits(1)
            .map_or_else(|| Elements::at(cursor), |number| self.elements(Name::Number(number)))
    }
}

impl<'a> Elements<'a> {
    pub fn at(mut cursor: Cursor<'a>) -> Elements<'a> {
        Elements((cursor.eat(b'!') && cursor.eat(b'{')).then_some(cursor))
    }
}

impl<'a> Iterator for Elements<'a> {
    type Item = Element<'a>;

    fn next(&mut self) -> Option<Element<'a>> {
        let mut cursor = self.0.take()?;
        let element = match [cursor.peek(), cursor.peek_second()] {
            [b'!', b'"'] => {
                cursor.advance(1);
                Element::Text(cursor.raw_string().ok()?)
            }
            [b'!', _] => Element::Node(Name::Number(cursor.eat_digits(1)?)),
            [b'i', _] => {
                let ty = Ty::int(cursor.eat_digits(1)?.clamp(1, 64) as u32);
                Element::Int((cursor.scalar_literal(ty).ok()?? & ty.mask()) as u64)
            }
            _ => return None,
        };
        self.0 = cursor.eat(b',').then_some(cursor);
        Some(element)
    }
}

impl Cursor<'_> {
    /// Consumes a reference to a node, or a node that is written out.
    #[inline]
    pub fn skip_metadata(&mut self) -> Result<()> {
        if self.peek() == b'!' && self.eat_digits(1).is_some() {
            return Ok(());
        }
        self.expect(b'!')?;
        match self.peek() {
            b'{' => self.skip_group(b"{}"),
            b'"' => self.raw_string().map(drop),
            _ => self.bare_name().and_then(|_| self.skip_group(b"()")),
        }
    }

    /// Consumes `!kind !node`.
    pub fn skip_attachment(&mut self) -> Result<()> {
        self.expect_name(b'!')?;
        self.skip_metadata()
    }
}
