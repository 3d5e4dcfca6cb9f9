//! Reads debug metadata.
//!
//! Scopes and variables, and the types that they need, are read before the bodies. Locations are read
//! where a body names them. As in `llc`, what is malformed or unknown is left out, and is no error.

mod expression;
mod node;
mod scopes;
mod types;

pub use expression::{Described, Operand, translate};
pub use node::{follow, skip_value};

use super::Unit;
use super::cursor::Cursor;
use super::metadata::Metadata;
use super::names::{Name, Table};
use nilas_ir::debug::{FileId, Line, ProvenanceId, ScopeId, Source, SourceTypeId};
use nilas_ir::{Position, Symbol};
use rustc_hash::FxHashMap;

/// What the bodies need to know of the nodes.
#[derive(Default)]
pub struct Index<'a> {
    /// The `!dbg` nodes of functions and variables.
    attachments: Vec<(Name<'a>, Name<'a>)>,
    meanings: Table<'a, Meaning>,
    functions: FxHashMap<Symbol, ScopeId>,
}

#[derive(Clone, Copy, Default)]
enum Meaning {
    #[default]
    Unread,
    Nothing,
    File(FileId),
    Type(SourceTypeId),
    /// Locations in it are in this file.
    Scope(ScopeId, FileId),
    Variable(ProvenanceId),
}

/// A `DILocation`.
#[derive(Clone, Copy)]
pub struct Place<'a> {
    pub line: Line,
    pub scope: ScopeId,
    pub inlined_at: Option<Name<'a>>,
}

struct Reader<'r, 'a> {
    metadata: &'r Metadata<'a>,
    meanings: &'r mut Table<'a, Meaning>,
    source: &'r mut Source,
    files: FxHashMap<std::path::PathBuf, FileId>,
    modules: FxHashMap<(Option<ScopeId>, &'a str), ScopeId>,
    /// Types that have an id and no contents yet.
    unread_types: Vec<(Name<'a>, SourceTypeId)>,
}

/// Whether the node that starts here is one from which reading starts.
#[inline]
pub fn is_root(node: &[u8]) -> bool {
    node.starts_with(b"!DI")
        && !node.starts_with(b"!DILocation")
        && [&b"!DILocalVariable"[..], b"!DILexicalBlock", b"!DISubprogram", b"!DICompileUnit"]
            .iter()
            .any(|kind| node.starts_with(kind))
}

impl<'a> Unit<'a> {
    pub(super) fn read_debug(&mut self, roots: &[Name<'a>]) {
        if roots.is_empty() {
            return;
        }
        let Index { attachments, meanings, functions } = &mut self.debug;
        meanings.reset(self.start.rest().len());
        let mut source = Source::default();
        let (files, modules, unread_types) = Default::default();
        let mut reader =
            Reader { metadata: &self.metadata, meanings, source: &mut source, files, modules, unread_types };
        roots.iter().find_map(|&root| reader.compile_unit(root));
        roots.iter().for_each(|&root| reader.root(root));
        for &(name, node) in attachments.iter() {
            let symbol =
                name.symbol_name(Position::NONE, self.system).ok().and_then(|name| self.module.find(&name));
            let Some(symbol) = symbol else { continue };
            if self.module[symbol].as_function().is_none() {
                reader.global(node, symbol);
            } else if let Some(scope) = reader.function(node) {
                functions.insert(symbol, scope);
            }
        }
        reader.finish_types();
        if !source.is_empty() {
            self.module.source = source;
        }
    }
}

impl<'a> Index<'a> {
    /// Notes the attachment here, if it is the debug node of the symbol of this name.
    pub fn notice(&mut self, symbol: Name<'a>, mut cursor: Cursor<'a>) {
        if cursor.eat_word("!dbg") {
            self.attachments.extend(node::reference(&mut cursor).map(|node| (symbol, node)));
        }
    }

    pub fn function(&self, symbol: Symbol) -> Option<ScopeId> {
        self.functions.get(&symbol).copied()
    }

    #[inline]
    pub fn variable(&self, cursor: &mut Cursor<'a>) -> Option<ProvenanceId> {
        if let Meaning::Variable(variable) = self.meanings.get(node::reference(cursor)?) {
            Some(variable)
        } else {
            None
        }
    }

    /// Reads the `DILocation` that is written out, or referred to, here.
    #[inline]
    pub fn place(&self, metadata: &Metadata<'a>, cursor: Cursor<'a>) -> Option<Place<'a>> {
        let mut cursor = node::follow(metadata, cursor)?;
        (cursor.eat_word("!DILocation") && cursor.eat(b'(')).then_some(())?;
        let (mut number, mut column, mut scope, mut inlined_at) = (0, 0, None, None);
        loop {
            if cursor.eat_field("line") {
                number = cursor.eat_digits(0)? as u32;
            } else if cursor.eat_field("column") {
                column = cursor.eat_digits(0)? as u32;
            } else if cursor.eat_field("scope") {
                scope = node::reference(&mut cursor);
            } else if cursor.eat_field("inlinedAt") {
                inlined_at = Some(node::reference(&mut cursor)?);
            } else {
                cursor.word();
                cursor.eat(b':');
                node::skip_value(&mut cursor)?;
            }
            if !cursor.eat(b',') {
                break;
            }
        }
        let Meaning::Scope(scope, file) = self.meanings.get(scope?) else { return None };
        Some(Place { line: Line { file, number, column }, scope, inlined_at })
    }

    pub fn place_of(&self, metadata: &Metadata<'a>, node: Name<'a>) -> Option<Place<'a>> {
        self.place(metadata, metadata.start.moved_to(metadata.nodes.get(node)?))
    }
}
