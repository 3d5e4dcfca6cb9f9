//! How each symbol of a module is spelled in assembly.
//!
//! A name is written as it is, or in quotes. One that some assembler cannot read either way is
//! replaced if the symbol is local, and refused if not.

use crate::{ObjectFormat, elf, macho};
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
        let first = self.0.iter().find_map(|part| part.bytes().next());
        let is_plain = !first.is_some_and(|first| first.is_ascii_digit())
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

/// What the format puts before a name, and the rest. LLVM's mark for a name that is to get nothing is kept
/// only where there is something to get.
fn split_prefix(name: &str, format: ObjectFormat) -> (&'static str, &str) {
    match format {
        ObjectFormat::Elf => ("", name),
        ObjectFormat::MachO => {
            name.strip_prefix('\x01').map_or((macho::SYMBOL_PREFIX, name), |rest| ("", rest))
        }
    }
}

/// Why a symbol cannot have this name.
fn objection(name: &str, format: ObjectFormat, sections: &FxHashSet<&str>) -> Option<&'static str> {
    let (prefix, name) = split_prefix(name, format);
    if !is_quotable(name) {
        Some("it is empty, or has a control character or one of `\" \\ , ; @`")
    } else if !prefix.is_empty() {
        None
    } else if name.starts_with('%') || name == "." {
        Some("assemblers read it as a register or as the current address")
    } else if name.starts_with(format.label_prefix()) || name.starts_with(format.private_prefix()) {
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
    pub fn new(module: &Module, format: ObjectFormat) -> Result<Names> {
        let sections = module.symbols().filter_map(|symbol| module[symbol].section.as_deref()).collect();
        let (mut spellings, mut unwritable) = (Text::default(), Vec::new());
        let mut entries = PrimaryMap::with_capacity(module.symbols().len());
        for symbol in module.symbols() {
            let start = spellings.0.len();
            match spell(&mut spellings, module, symbol, format, &sections) {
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

fn spell(
    text: &mut Text,
    module: &Module,
    symbol: Symbol,
    format: ObjectFormat,
    sections: &FxHashSet<&str>,
) -> Result<()> {
    let (name, declaration) = (module.name(symbol), &module[symbol]);
    if declaration.linkage == Linkage::Private {
        // The labels that nilas invents have a digit after the prefix.
        if is_quotable(name) && !name.as_bytes()[0].is_ascii_digit() {
            put!(*text, Quoted(&[format.private_prefix(), name]));
        } else {
            put!(*text, format.private_prefix(), symbol.as_u32());
        }
        return Ok(());
    }
    let print = |text: &mut Text, name: &str| {
        let (prefix, name) = split_prefix(name, format);
        put!(*text, Quoted(&[prefix, name]))
    };
    match objection(name, format, sections) {
        None => print(text, name),
        Some(_) if declaration.linkage.is_local() => print(text, &replacement(module, symbol)),
        Some(reason) => {
            let message =
                format!("the name `{}` cannot be written in assembly: {reason}", name.escape_debug());
            return Err(Error::new(declaration.position, message));
        }
    }
    Ok(())
}
