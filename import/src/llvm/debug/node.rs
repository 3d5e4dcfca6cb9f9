//! The syntax of specialised nodes: `!Kind(field: value, ...)`.

use crate::llvm::cursor::{Cursor, unescape};
use crate::llvm::metadata::Metadata;
use crate::llvm::names::Name;
use nilas_ir::Position;
use smallvec::SmallVec;

pub struct Node<'a> {
    pub kind: &'a str,
    start: Cursor<'a>,
    fields: SmallVec<[(&'a [u8], Position); 14]>,
}

impl<'a> Node<'a> {
    pub fn read(metadata: &Metadata<'a>, name: Name<'a>) -> Option<Node<'a>> {
        Node::at(metadata.start.moved_to(metadata.nodes.get(name)?))
    }

    pub fn at(mut cursor: Cursor<'a>) -> Option<Node<'a>> {
        (cursor.peek() == b'!' && cursor.peek_second() == b'D').then_some(())?;
        let Name::Text(kind) = cursor.name().ok()? else { return None };
        let mut node = Node { kind, start: cursor, fields: SmallVec::new() };
        cursor.eat(b'(').then_some(())?;
        while cursor.peek() != b')' {
            let field = cursor.word();
            cursor.eat(b':').then_some(())?;
            node.fields.push((field, cursor.position()));
            skip_value(&mut cursor)?;
            cursor.eat(b',');
        }
        Some(node)
    }

    pub fn field(&self, name: &str) -> Option<Cursor<'a>> {
        let &(_, position) = self.fields.iter().find(|(field, _)| *field == name.as_bytes())?;
        Some(self.start.moved_to(position))
    }

    pub fn reference(&self, name: &str) -> Option<Name<'a>> {
        reference(&mut self.field(name)?)
    }

    pub fn number(&self, name: &str) -> Option<u64> {
        self.field(name)?.eat_digits(0)
    }

    /// An integer of any sign, after its type if it has one.
    pub fn integer(&self, name: &str) -> Option<i128> {
        let mut cursor = self.field(name)?;
        if cursor.peek() == b'i' {
            cursor.word();
        }
        std::str::from_utf8(cursor.word()).ok()?.parse().ok()
    }

    pub fn word(&self, name: &str) -> &'a [u8] {
        self.field(name).map_or(&[], |cursor| cursor.peek_word())
    }

    /// With its escapes as they are; empty if there is none.
    pub fn raw_text(&self, name: &str) -> &'a str {
        self.field(name)
            .filter(|cursor| cursor.peek() == b'"')
            .and_then(|mut it| it.raw_string().ok())
            .unwrap_or("")
    }

    pub fn text(&self, name: &str) -> String {
        let raw = self.raw_text(name);
        if raw.contains('\\') { String::from_utf8_lossy(&unescape(raw)).into_owned() } else { raw.into() }
    }

    pub fn has_flag(&self, name: &str, flag: &str) -> bool {
        let Some(mut cursor) = self.field(name) else { return false };
        loop {
            if cursor.word() == flag.as_bytes() {
                return true;
            }
            if !cursor.eat(b'|') {
                return false;
            }
        }
    }

    /// The members of a tuple, each where it is written out, or none for `null`.
    pub fn list(&self, metadata: &Metadata<'a>, name: &str) -> Vec<Cursor<'a>> {
        let mut members = Vec::new();
        if let Some(mut cursor) = self.field(name).and_then(|cursor| follow(metadata, cursor))
            && cursor.eat(b'!')
            && cursor.eat(b'{')
        {
            while cursor.peek() != b'}' {
                members.push(cursor);
                if skip_value(&mut cursor).is_none() || !cursor.eat(b',') {
                    break;
                }
            }
        }
        members
    }

    /// The specialised nodes in a tuple.
    pub fn nodes(&self, metadata: &Metadata<'a>, name: &str) -> Vec<Node<'a>> {
        self.list(metadata, name)
            .into_iter()
            .filter_map(|member| Node::at(follow(metadata, member)?))
            .collect()
    }
}

impl Cursor<'_> {
    #[inline(always)]
    pub(super) fn eat_field(&mut self, name: &str) -> bool {
        self.eat_word(name) && self.eat(b':')
    }
}

/// Reads `!N`.
#[inline]
pub fn reference<'a>(cursor: &mut Cursor<'a>) -> Option<Name<'a>> {
    if cursor.peek() == b'!' { cursor.eat_digits(1).map(Name::Number) } else { None }
}

/// Where the node that is written out, or referred to, here is written out.
#[inline]
pub fn follow<'a>(metadata: &Metadata<'a>, mut cursor: Cursor<'a>) -> Option<Cursor<'a>> {
    match reference(&mut cursor) {
        Some(name) => metadata.nodes.get(name).map(|position| cursor.moved_to(position)),
        None => Some(cursor),
    }
}

/// Moves to the comma or the bracket that ends a value.
#[inline]
pub fn skip_value(cursor: &mut Cursor) -> Option<()> {
    loop {
        match cursor.peek() {
            b',' | b')' | b'}' => return Some(()),
            b'"' => drop(cursor.raw_string().ok()?),
            b'(' => cursor.skip_group(b"()").ok()?,
            b'{' => cursor.skip_group(b"{}").ok()?,
            b'[' => cursor.skip_group(b"[]").ok()?,
            b'<' => cursor.skip_group(b"<>").ok()?,
            b'!' | b'|' | b'%' | b'@' | b'+' => cursor.advance(1),
            _ => (!cursor.word().is_empty()).then_some(())?,
        }
    }
}
