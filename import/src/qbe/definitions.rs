//! Reads all but the bodies of functions, and declares every global that the text mentions.
//!
//! A global is an import from its first mention until it is defined.

use super::library;
use super::scanner::{Scanner, unescape};
use super::types::{AbiType, Aggregates, returning};
use crate::System;
use crate::reading::refuse;
use nilas_ir::debug::{FileId, Language, Line, ScopeId};
use nilas_ir::{
    Data, Declaration, FunctionInfo, Linkage, Module, Op, Piece, Position, Result, Symbol, SymbolKind, Type,
};
use rustc_hash::{FxHashMap, FxHashSet};
use std::borrow::Cow;

const DEFAULT_DATA_ALIGN: u32 = 8;

/// All that the readers of bodies share.
pub struct Unit<'a> {
    pub system: System,
    pub module: Module,
    pub aggregates: Aggregates<'a>,
    /// The imports whose calls are operations of Mach.
    pub block_functions: Vec<(Symbol, Op)>,
    pub float_functions: Vec<(Symbol, Op, Type)>,
    /// The globals that are marked `extern` somewhere.
    externs: FxHashSet<Symbol>,
    files: FxHashMap<&'a str, FileId>,
    /// The one that the last `dbgfile` named.
    file: Option<FileId>,
}

/// A function, up to its body.
pub struct Header<'a> {
    pub symbol: Symbol,
    pub result: Option<AbiType>,
    /// Each with the place of its name.
    pub params: Vec<(AbiType, Position)>,
    /// On the opening brace.
    pub body: Scanner<'a>,
    /// Of the body's text.
    pub length: usize,
    /// Only if it has a `dbgloc`. The first is its own line.
    pub source: Option<(FileId, ScopeId)>,
}

/// The words before `function` or `data`.
#[derive(Default)]
struct Prefix<'a> {
    is_exported: bool,
    is_common: bool,
    is_thread_local: bool,
    section: Option<Cow<'a, str>>,
    section_flags: Option<&'a str>,
}

impl<'a> Unit<'a> {
    pub fn read(text: &'a str, system: System) -> Result<(Unit<'a>, Vec<Header<'a>>)> {
        let (module, aggregates, block_functions, float_functions, externs, files, file) = Default::default();
        let mut unit =
            Unit { system, module, aggregates, block_functions, float_functions, externs, files, file };
        let (mut scanner, mut headers) = (Scanner::new(text), Vec::new());
        while !scanner.is_at_end() {
            if scanner.eat_word("type") {
                unit.aggregates.define(&mut scanner, &mut unit.module)?;
            } else if scanner.eat_word("dbgfile") {
                unit.enter_file(scanner.raw_string()?);
            } else {
                headers.extend(unit.definition(&mut scanner)?);
            }
        }
        unit.settle();
        Ok((unit, headers))
    }

    fn settle(&mut self) {
        self.module.is_program = true;
        self.module.runtime.links_frames = true;
        for &symbol in &self.externs {
            self.module[symbol].is_dso_local = false;
        }
        let import = |name| {
            self.module.find(name).filter(|&symbol| {
                self.module[symbol].linkage == Linkage::Import && self.module[symbol].as_function().is_some()
            })
        };
        let known = library::FLOAT_FUNCTIONS.iter();
        self.float_functions = known.filter_map(|&(name, op, ty)| Some((import(name)?, op, ty))).collect();
        // It is the only function that nilas would call of its own accord, and there may be no C library.
        if import("memcpy").is_some() {
            let known = library::BLOCK_FUNCTIONS.iter();
            self.block_functions = known.filter_map(|&(name, op)| Some((import(name)?, op))).collect();
        } else {
            self.module.runtime.forbids_runtime_calls = true;
        }
    }

    fn enter_file(&mut self, raw: &'a str) {
        let source = &mut self.module.source;
        source.language = Language::None;
        self.file = Some(*self.files.entry(raw).or_insert_with(|| {
            let mut path = Vec::new();
            unescape(raw, &mut path);
            source.add_file(String::from_utf8_lossy(&path))
        }));
    }

    fn definition(&mut self, scanner: &mut Scanner<'a>) -> Result<Option<Header<'a>>> {
        const WORDS: [&str; 8] =
            ["function", "data", "type", "dbgfile", "export", "thread", "common", "section"];
        let mut prefix = Prefix::default();
        loop {
            let start = *scanner;
            match scanner.word() {
                b"export" => prefix.is_exported = true,
                b"common" => prefix.is_common = true,
                b"thread" => prefix.is_thread_local = true,
                b"section" => prefix.read_section(scanner, self.system)?,
                b"data" => return self.data(scanner, &prefix).map(|()| None),
                b"function" if prefix.is_common || prefix.is_thread_local => {
                    return Err(start.error("only data can be `thread` or `common`"));
                }
                b"function" => return self.function(scanner, &prefix).map(Some),
                _ => {
                    let error = start.expected("a definition, such as `function` or `data`");
                    return error.map_err(|error| error.suggesting("", start.token(), WORDS));
                }
            }
        }
    }

    fn data(&mut self, scanner: &mut Scanner<'a>, prefix: &Prefix) -> Result<()> {
        let name = *scanner;
        let symbol = self.mention(scanner)?;
        scanner.expect(b'=')?;
        let align = scanner.eat_alignment()?.unwrap_or(DEFAULT_DATA_ALIGN);
        let pieces = self.pieces(scanner)?;
        let flags = prefix.section_flags.unwrap_or_default();
        if flags.contains('x') && !prefix.is_in(".text") {
            return refuse(name.position(), "data in an executable section other than `.text`");
        }
        let is_constant =
            prefix.is_in(".rodata") || prefix.is_in(".text") || flags.contains('a') && !flags.contains('w');
        let has_addresses = pieces.iter().any(|piece| matches!(piece, Piece::Address { .. }));
        let is_thread_local =
            prefix.is_thread_local || flags.contains('T') || prefix.is_in(".tdata") || prefix.is_in(".tbss");
        self.define(name, symbol, SymbolKind::Data(Data { pieces, is_constant, is_thread_local }), prefix)?;
        self.module[symbol].align = align;
        if has_addresses && prefix.is_in(".rodata") {
            // The loader must be able to write them.
            self.module[symbol].section = None;
        }
        Ok(())
    }

    fn function(&mut self, scanner: &mut Scanner<'a>, prefix: &Prefix) -> Result<Header<'a>> {
        let result = (scanner.peek() != b'$').then(|| self.aggregates.abi_type(scanner)).transpose()?;
        let name = *scanner;
        let symbol = self.mention(scanner)?;
        let (mut signature, mut params) = (returning(result), Vec::new());
        scanner.expect(b'(')?;
        while !scanner.eat(b')') {
            if scanner.eat_word("...") {
                signature = signature.variadic();
                scanner.expect(b')')?;
                break;
            }
            let ty = self.aggregates.param_type(scanner, params.len())?.on(self.system);
            params.push((ty, scanner.position()));
            signature.params.push(ty.param());
            scanner.name(b'%')?;
            scanner.end_element(b')')?;
        }
        let info = FunctionInfo { signature, ..FunctionInfo::default() };
        self.define(name, symbol, SymbolKind::Function(info), prefix)?;
        let body = *scanner;
        self.skip_body(scanner)?;
        let source = self.file.and_then(|file| {
            let line = Line::new(file, body.after_word("dbgloc", scanner.position())?.integer().ok()? as u32);
            let name = self.module.name(symbol).to_owned();
            Some((file, self.module.source.add_function(name, None, line)))
        });
        Ok(Header { symbol, result, params, body, length: scanner.at - body.at, source })
    }

    /// Declares the globals on the way.
    fn skip_body(&mut self, scanner: &mut Scanner<'a>) -> Result<()> {
        let start = *scanner;
        scanner.expect(b'{')?;
        loop {
            scanner.skip_to_global();
            if scanner.eat(b'}') {
                return Ok(());
            }
            let mut before = *scanner;
            if scanner.is_at_end() || before.uneat_word("data") {
                return Err(start.error("this `{` is never closed"));
            }
            let symbol = self.mention(scanner)?;
            let is_thread_local = before.uneat_word("thread");
            if before.uneat_word("extern") {
                self.externs.insert(symbol);
            }
            let is_unknown = matches!(&self.module[symbol], Declaration { linkage: Linkage::Import, kind: SymbolKind::Data(data), .. } if !data.is_thread_local);
            if is_unknown && is_thread_local {
                self.module[symbol].kind = SymbolKind::Data(Data { is_thread_local, ..Data::default() });
            } else if is_unknown && before.uneat_word("call") {
                // Each call states its own signature.
                let effects = library::effects(self.module.name(symbol));
                self.module[symbol].kind =
                    SymbolKind::Function(FunctionInfo { effects, ..Default::default() });
            }
        }
    }

    /// Reads `$name`.
    pub(super) fn mention(&mut self, scanner: &mut Scanner<'a>) -> Result<Symbol> {
        let position = scanner.position();
        let name = scanner.global(self.system)?;
        Ok(self.module.find(&name).unwrap_or_else(|| {
            let import = Declaration::new(SymbolKind::Data(Data::default()), Linkage::Import);
            self.module
                .declare(name, Declaration { position, is_dso_local: true, ..import })
                .expect("the name is free")
        }))
    }

    fn define(&mut self, at: Scanner, symbol: Symbol, kind: SymbolKind, prefix: &Prefix) -> Result<()> {
        let name = self.module.name(symbol);
        if self.module[symbol].linkage != Linkage::Import {
            return Err(at.error(format_args!("`${name}` is defined twice")));
        }
        let linkage = match prefix {
            Prefix { is_common: true, .. } => Linkage::Common,
            Prefix { is_exported: true, .. } => Linkage::Export,
            _ if name.starts_with(".L") => Linkage::Private,
            _ => Linkage::Local,
        };
        // What is in a table such as `.init_array` is found by the linker, not by name.
        let is_kept =
            prefix.section.is_some() && ![".text", ".data", ".bss"].iter().any(|it| prefix.is_in(it));
        self.module[symbol] = Declaration {
            is_dso_local: true,
            is_kept,
            section: prefix.section.as_deref().map(Into::into),
            position: at.position(),
            ..Declaration::new(kind, linkage)
        };
        Ok(())
    }
}

impl<'a> Prefix<'a> {
    fn read_section(&mut self, scanner: &mut Scanner<'a>, system: System) -> Result<()> {
        let section = self.section.insert(scanner.raw_string()?.into());
        if system == System::Apple && scanner.peek() == b'"' {
            // The first string was the segment.
            *section = format!("{section},{}", scanner.raw_string()?).into();
        }
        let position = scanner.position();
        self.section_flags = (scanner.peek() == b'"').then(|| scanner.raw_string()).transpose()?;
        match self.section_flags.and_then(|flags| flags.chars().find(|&flag| !"awxT".contains(flag))) {
            Some(flag) => refuse(position, format_args!("the section flag `{}`", flag.escape_debug())),
            None => Ok(()),
        }
    }

    /// Whether its section is this one, or adds a dot and more to its name.
    fn is_in(&self, family: &str) -> bool {
        let rest = self.section.as_deref().and_then(|section| section.strip_prefix(family));
        rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
    }
}
