//! How each symbol of a module is spelled in assembly.
//!
//! A name is written as it is, or in quotes. One that some assembler cannot read either way is
//! replaced if the symbol is local, and refused if not.

use crate::elf;
use cranelift_entity::PrimaryMap;
use nilas_ir::{Error, Linkage, Module, Result, Symbol};
use nilas_isa::{Print, Span, Text, put};
use rustc_hash::FxHashSet;
use std::sync::atomic::{AtomicBool, Ordering};

pub(crate) struct Names {
    spellings: Text,
    entries: PrimaryMap<Symbol, Entry>,
    /// Imports whose names are faults only if they are used. A local that was dropped is such an import.
    unwritable: Vec<(Symbol, Error)>,
}

struct Entry {
    spelling: Span,
    is_mentioned: AtomicBool,
}

/// A name made of these parts, which prints in quotes if it needs them.
#[derive(Clone, Copy)]
pub(crate) struct Quoted<'a>(pub &'a [&'a str]);

impl Print for Quoted<'_> {
    fn print(self, text: &mut Text) {
        let is_plain = !self.0[0].starts_with(|first: char| first.is_ascii_digit())
            && self.0.iter().all(|part| part.bytes().all(is_plain));
        let quote = if is_plain { "" } else { "\"" };
        put!(*text, quote);
        self.0.iter().for_each(|&part| put!(*text, part));
        put!(*text, quote);
    }
}

fn is_plain(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'.'
}

/// Whether quotes are enough to get the name through every assembler.
pub(crate) fn is_quotable(name: &str) -> bool {
    let is_refused = |byte: u8| byte.is_ascii_control() || matches!(byte, b'"' | b'\\' | b',' | b';' | b'@');
    !name.is_empty() && !name.bytes().any(is_refused)
}

/// Why a symbol cannot have this name.
fn objection(name: &str, sections: &FxHashSet<&str>) -> Option<&'static str> {
    if !is_quotable(name) {
        Some("it is empty, or has a control character or one of `\" \\ , ; @`")
    } else if name.starts_with('%') || name == "." {
        Some("assemblers read it as a register or as the current address")
    } else if name.starts_with(elf::LOCAL_PREFIX) {
        Some("assemblers keep such names for local labels")
    } else if elf::is_standard_section(name) || sections.contains(name) {
        Some("it is the name of a section")
    } else {
        None
    }
}

/// A plain name for a local symbol. Its number at the end tells it from other replacements.
fn replacement(module: &Module, symbol: Symbol) -> String {
    let kept = module.name(symbol).chars().map(|c| if c.is_ascii_alphanumeric() { c } else { '_' });
    let mut name = format!("_{}.{}", kept.collect::<String>(), symbol.as_u32());
    while module.find(&name).is_some() {
        name.insert(0, '_');
    }
    name
}

impl Names {
    pub fn new(module: &Module) -> Result<Names> {
        let sections = module.symbols().filter_map(|symbol| module[symbol].section.as_deref()).collect();
        let (mut spellings, mut unwritable) = (Text::default(), Vec::new());
        let mut entries = PrimaryMap::with_capacity(module.symbols().len());
        for symbol in module.symbols() {
            let start = spellings.0.len();
            match spell(&mut spellings, module, symbol, &sections) {
                Err(error) if module[symbol].linkage == Linkage::Import => unwritable.push((symbol, error)),
                outcome => outcome?,
            }
            let spelling = Span::new(start, spellings.0.len());
            entries.push(Entry { spelling, is_mentioned: AtomicBool::new(false) });
        }
        Ok(Names { spellings, entries, unwritable })
    }

    /// Once all is printed, fails if that needed an import whose name cannot be written.
    pub fn check_mentions(&self) -> Result<()> {
        let fault = self.unwritable.iter().find(|(symbol, _)| self.is_mentioned(*symbol));
        fault.map_or(Ok(()), |(_, error)| Err(error.clone()))
    }

    #[inline]
    pub fn get(&self, symbol: Symbol) -> &str {
        &self.spellings.0[self.entries[symbol].spelling.range()]
    }

    /// The spelling without its quotes, to build other names from.
    pub fn bare(&self, symbol: Symbol) -> &str {
        self.get(symbol).trim_matches('"')
    }

    /// The spelling, for a reference to the symbol.
    #[inline]
    pub fn mention(&self, symbol: Symbol) -> &str {
        // Reading first keeps threads from fighting over the cache line.
        if !self.is_mentioned(symbol) {
            self.entries[symbol].is_mentioned.store(true, Ordering::Relaxed);
        }
        self.get(symbol)
    }

    #[inline]
    pub fn is_mentioned(&self, symbol: Symbol) -> bool {
        self.entries[symbol].is_mentioned.load(Ordering::Relaxed)
    }
}

fn spell(text: &mut Text, module: &Module, symbol: Symbol, sections: &FxHashSet<&str>) -> Result<()> {
    let (name, declaration) = (module.name(symbol), &module[symbol]);
    if declaration.linkage == Linkage::Private {
        // The labels that nilas invents have a digit after the prefix.
        if is_quotable(name) && !name.as_bytes()[0].is_ascii_digit() {
            put!(*text, Quoted(&[elf::LOCAL_PREFIX, name]));
        } else {
            put!(*text, elf::LOCAL_PREFIX, symbol.as_u32());
        }
        return Ok(());
    }
    match objection(name, sections) {
        None => put!(*text, Quoted(&[name])),
        Some(_) if declaration.linkage.is_local() => put!(*text, replacement(module, symbol).as_str()),
        Some(reason) => {
            let message =
                format!("the name `{}` cannot be written in assembly: {reason}", name.escape_debug());
            return Err(Error::new(declaration.position, message));
        }
    }
    Ok(())
}
