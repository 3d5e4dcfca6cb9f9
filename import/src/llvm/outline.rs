//! The quick scan that finds where each top-level item starts, without reading it.
//!
//! An item starts a line. Whoever reads one checks that it ends where the next starts.

use super::cursor::{Cursor, fail};
use super::names::{Name, Table};
use nilas_ir::{Position, Result};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ItemKind {
    /// `target`, `module asm` and the like.
    Setting,
    Type,
    Comdat,
    Attributes,
    Global,
    Function,
    NamedMetadata,
}

#[derive(Clone, Copy)]
pub struct Item {
    pub kind: ItemKind,
    pub start: Position,
    pub end: Position,
}

#[derive(Default)]
pub struct Outline<'a> {
    /// All but the numbered metadata, in the order of the text.
    pub items: Vec<Item>,
    /// Where each numbered metadata node continues after its `=`.
    pub nodes: Table<'a, Option<Position>>,
    /// The nodes that are plain tuples.
    pub tuples: Vec<Name<'a>>,
    pub debug_roots: Vec<Name<'a>>,
}

impl Item {
    /// Checks that a cursor has read exactly this item.
    pub fn expect_end(&self, cursor: &Cursor) -> Result<()> {
        if cursor.position() < self.end {
            cursor.expected("the end of the line")
        } else if cursor.position() > self.end {
            fail(self.end, "the item before this line is incomplete")
        } else {
            Ok(())
        }
    }
}

impl<'a> Outline<'a> {
    pub fn scan(mut cursor: Cursor<'a>) -> Result<Outline<'a>> {
        let mut outline = Outline::default();
        outline.nodes.reset(cursor.rest().len());
        while !cursor.is_at_end() {
            let start = cursor.position();
            let mut head = cursor;
            if cursor.peek() == b'!' && cursor.peek_second().is_ascii_digit() {
                outline.node(&mut cursor)?;
            } else if let Some(kind) = classify(&mut head) {
                outline.close(start);
                outline.items.push(Item { kind, start, end: Position::NONE });
                if cursor.eat_word("define") {
                    skip_definition(&mut cursor)?;
                    outline.close(cursor.position());
                } else {
                    cursor.skip_line();
                }
            } else if outline.items.last().is_some_and(|item| item.end == Position::NONE) {
                cursor.skip_line();
            } else {
                return cursor.expected("a definition or a declaration");
            }
        }
        outline.close(cursor.position());
        Ok(outline)
    }

    pub fn items_of(&self, kind: ItemKind) -> impl Iterator<Item = Item> {
        self.items.iter().copied().filter(move |item| item.kind == kind)
    }

    fn close(&mut self, end: Position) {
        if let Some(item) = self.items.last_mut() {
            item.end = item.end.min(end);
        }
    }

    fn node(&mut self, cursor: &mut Cursor<'a>) -> Result<()> {
        let start = cursor.position();
        let mut head = *cursor;
        let name = head.name()?;
        if !head.eat(b'=') {
            cursor.skip_line();
            return Ok(());
        }
        self.close(start);
        head.eat_word("distinct");
        if self.nodes.entry(name).replace(head.position()).is_some() {
            return fail(start, format_args!("`!{name}` is defined twice"));
        }
        if head.rest().starts_with(b"!{") {
            self.tuples.push(name);
        } else if super::debug::is_root(head.rest()) {
            self.debug_roots.push(name);
        }
        // Printed nodes fill one line, and only others are worth the search for their end.
        *cursor = head;
        cursor.skip_line();
        if cursor.peek() != b'!' || !starts_item(*cursor) {
            head.skip_metadata()?;
            *cursor = head;
        }
        Ok(())
    }
}

fn starts_item(mut cursor: Cursor) -> bool {
    cursor.name().is_ok() && cursor.peek() == b'='
}

fn classify(cursor: &mut Cursor) -> Option<ItemKind> {
    let kind = match cursor.peek() {
        b'%' => ItemKind::Type,
        b'$' => ItemKind::Comdat,
        b'@' => ItemKind::Global,
        b'!' => ItemKind::NamedMetadata,
        b'^' => ItemKind::Setting,
        _ => {
            return match cursor.word() {
                b"define" | b"declare" => Some(ItemKind::Function),
                b"attributes" => Some(ItemKind::Attributes),
                b"target" | b"source_filename" | b"module" | b"uselistorder" | b"uselistorder_bb" => {
                    Some(ItemKind::Setting)
                }
                _ => None,
            };
        }
    };
    starts_item(*cursor).then_some(kind)
}

fn skip_definition(cursor: &mut Cursor) -> Result<()> {
    cursor.skip_to(b'@')?;
    cursor.name()?;
    cursor.skip_group(b"()")?;
    cursor.skip_to(b'{')?;
    cursor.skip_group(b"{}")
}
