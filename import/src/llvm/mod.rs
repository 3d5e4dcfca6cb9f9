//! Reads LLVM IR, as text, into Mach. `docs/llvm.md` lists what is supported and what is refused.
//!
//! A quick scan finds the items of the module. Then every symbol is declared and the data is read.
//! Last the bodies are read in parallel, each in one pass, straight into the builder.

mod abi;
mod attributes;
mod body;
mod cursor;
mod data;
mod debug;
mod literal;
mod metadata;
mod names;
mod outline;
mod placement;
mod refusals;
mod settings;
mod symbols;
mod tbaa;
mod types;

use crate::System;
use crate::reading::{check_length, in_parallel};
use abi::{Arch, Prototype};
use attributes::FunctionAttributes;
use cursor::{Cursor, fail};
use metadata::Metadata;
use names::{Name, Table};
use nilas_ir::{AliasClass, Error, Label, Module, Position, Result, Symbol};
use outline::{ItemKind, Outline};
use rustc_hash::{FxHashMap, FxHashSet};
use std::sync::OnceLock;
use types::Types;

/// Reads a module, with its bodies in parallel on the current rayon pool. It does not verify it.
pub fn read(text: &str) -> Result<Module> {
    read_nodes(text, |outline| &outline.debug_roots)
}

/// The same, but passes over any debug information.
pub fn read_without_debug(text: &str) -> Result<Module> {
    read_nodes(text, |_| &[])
}

fn read_nodes<'a>(
    text: &'a str,
    debug_roots: impl for<'o> Fn(&'o Outline<'a>) -> &'o [Name<'a>],
) -> Result<Module> {
    refuse_bitcode(text.as_bytes())?;
    check_length(text)?;
    let start = Cursor::new(text);
    let mut outline = Outline::scan(start)?;
    let mut unit = Unit::new(start, &mut outline);
    let mut types = Types::default();
    for item in outline.items_of(ItemKind::Type) {
        types.announce(start.moved_to(item.start))?;
    }
    unit.read_settings(&outline, &mut types)?;
    unit.alias_classes = tbaa::read(&unit.metadata, &outline.tuples, &mut unit.module);
    let definitions = unit.read_symbols(&outline, &mut types)?;
    unit.read_debug(debug_roots(&outline));

    let new_scratch = || body::Scratch::new(types.clone());
    let bodies = in_parallel(text, &definitions, new_scratch, |scratch, definition| {
        body::read(&unit, definition, scratch)
    });
    for (definition, body) in definitions.iter().zip(bodies) {
        definition.complete(&mut unit.module, body?)?;
    }
    Ok(unit.module)
}

/// Fails, with advice, if these are the bytes of a bitcode file.
pub fn refuse_bitcode(bytes: &[u8]) -> Result<()> {
    let magics: [&[u8]; 3] = [b"BC\xc0\xde", b"\xde\xc0\x17\x0b", "BC\u{fffd}".as_bytes()];
    if magics.iter().any(|magic| bytes.starts_with(magic)) {
        return Err(Error::new(Position::NONE, "this is LLVM bitcode, and nilas reads only text")
            .with_help("run `llvm-dis` on it, or give clang `-S -emit-llvm`"));
    }
    Ok(())
}

type Labels<'a> = FxHashMap<(Symbol, Name<'a>), u32>;

/// All that the readers of bodies share.
struct Unit<'a> {
    /// On the first token.
    start: Cursor<'a>,
    module: Module,
    arch: Option<Arch>,
    system: System,
    metadata: Metadata<'a>,
    debug: debug::Index<'a>,
    attribute_groups: Table<'a, Option<FunctionAttributes>>,
    feature_lists: Vec<Vec<String>>,
    /// The COMDATs that only keep their members together.
    loose_groups: FxHashSet<Name<'a>>,
    /// By access tag.
    alias_classes: Table<'a, Option<AliasClass>>,
    /// Of the functions that have an attribute that changes how a value is passed.
    prototypes: FxHashMap<Symbol, Prototype<'a>>,
    /// The numbers of the blocks whose address is taken.
    labels: OnceLock<Labels<'a>>,
}

impl<'a> Unit<'a> {
    fn new(start: Cursor<'a>, outline: &mut Outline<'a>) -> Unit<'a> {
        let mut attribute_groups = Table::default();
        attribute_groups.reset(start.rest().len());
        Unit {
            start,
            module: Module::default(),
            arch: None,
            system: System::Elf,
            metadata: Metadata { start, nodes: std::mem::take(&mut outline.nodes) },
            debug: debug::Index::default(),
            attribute_groups,
            feature_lists: Vec::new(),
            loose_groups: FxHashSet::default(),
            alias_classes: Table::default(),
            prototypes: FxHashMap::default(),
            labels: OnceLock::new(),
        }
    }

    /// Reads `@name`.
    #[inline]
    fn features(&self, attributes: &FunctionAttributes) -> &[String] {
        attributes.features.map_or(&[], |index| &self.feature_lists[index as usize])
    }

    fn symbol(&self, cursor: &mut Cursor<'a>) -> Result<Symbol> {
        let position = cursor.position();
        let is_quoted = cursor.peek_second() == b'"';
        let name = cursor.expect_name(b'@')?;
        let found = match name {
            Name::Text(text) if !is_quoted => self.module.find(text),
            _ => self.module.find(&name.symbol_name(position, self.system)?),
        };
        match found {
            Some(symbol) => Ok(symbol),
            None if name.reserved().is_some() => fail(position, format_args!("`@{name}` has no address")),
            None => fail(position, format_args!("`@{name}` is not declared")),
        }
    }

    /// Reads what follows `blockaddress`.
    fn label(&self, cursor: &mut Cursor<'a>) -> Result<Label> {
        let position = cursor.position();
        let key @ (function, _) = self.block_name(cursor)?;
        match self.labels().get(&key) {
            Some(&number) => Ok(Label { function, number }),
            None => fail(position, "`blockaddress` needs a function that this module defines"),
        }
    }

    fn block_name(&self, cursor: &mut Cursor<'a>) -> Result<(Symbol, Name<'a>)> {
        cursor.expect(b'(')?;
        let function = self.symbol(cursor)?;
        cursor.expect(b',')?;
        let block = cursor.expect_name(b'%')?;
        cursor.expect(b')')?;
        Ok((function, block))
    }

    fn labels(&self) -> &Labels<'a> {
        self.labels.get_or_init(|| self.number_labels())
    }

    /// Searches the whole text, since any body or initialiser may mention any label.
    fn number_labels(&self) -> Labels<'a> {
        let mut labels = Labels::default();
        for offset in memchr::memmem::find_iter(self.start.rest(), "blockaddress") {
            let mut cursor = self.start.moved_to(Position(self.start.position().0 + offset as u32));
            if cursor.eat_word("blockaddress")
                && let Ok(key @ (function, _)) = self.block_name(&mut cursor)
                && self.module[function].as_function().is_some()
                && self.module[function].linkage.is_defined()
            {
                let number = labels.len() as u32;
                labels.entry(key).or_insert(number);
            }
        }
        labels
    }
}
