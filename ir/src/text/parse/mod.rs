//! Reads a module.
//!
//! Symbols may be used before they are declared, so the items are visited in rounds: symbols' names,
//! then types in the order of the text, then symbols' declarations, then bodies.

mod body;
mod calls;
mod data;
mod exceptions;
mod exits;
mod input;
mod instructions;
mod mnemonics;
mod numbers;
mod operands;
mod own_text;
mod phantoms;
mod runtime;
mod signatures;
mod source;
mod symbols;
mod types;

use super::FORMAT_VERSION;
use super::lexer::{Kind, tokenize};
use crate::debug::SourceFile;
use crate::{Error, Hook, Module, Position, Result};
use input::Input;
use own_text::OwnText;

/// What the reader adds for a debugger.
#[derive(Clone, Default, Debug)]
pub struct ParseOptions {
    /// The text's own file. If it has no `source` items, a debugger will step through the text itself.
    pub file: Option<SourceFile>,
    /// See [`crate::FunctionBuilder::keep_variables`].
    pub keeps_variables: bool,
}

/// Reads Mach text. The module may still be ill-typed: see [`crate::verify()`].
///
/// ```
/// # mod nilas { pub use nilas_ir as ir; }
/// use nilas::ir::text::{parse, print};
///
/// let printed = print(&parse("func @twice(%x: i64) -> i64 {\n%y = add %x, %x\nreturn %y\n}")?);
/// assert!(printed.contains("    %y = add %x, %x\n"));
/// assert_eq!(print(&parse(&printed)?), printed);
/// # Ok::<(), nilas::ir::Error>(())
/// ```
pub fn parse(source: &str) -> Result<Module> {
    parse_with(source, ParseOptions::default())
}

/// The same, with debug information that points into the text itself.
pub fn parse_with(source: &str, options: ParseOptions) -> Result<Module> {
    read(source, options).map_err(|error| error.located_in(source))
}

fn read(source: &str, options: ParseOptions) -> Result<Module> {
    check_version(source)?;
    let tokens = tokenize(source)?;
    let (mut input, mut module) = (Input::new(source, &tokens.list), Module::default());
    let (mut symbols, mut sources, mut others) = (Vec::new(), Vec::new(), Vec::new());
    for &start in &tokens.item_starts {
        input.seek(start);
        if input.word() == Some("source") {
            sources.push(start);
            input.reserve_source(&mut module)?;
            continue;
        }
        match input.reserve_symbol(&mut module)? {
            Some(symbol) => symbols.push((start, symbol)),
            None => others.push(start),
        }
    }
    for start in others {
        input.seek(start);
        input.item(&mut module)?;
        input.end_of_line()?;
    }
    input.own_text = options
        .file
        .clone()
        .filter(|_| sources.is_empty())
        .map(|file| OwnText::new(&mut module, file, source));
    for start in sources {
        input.seek(start);
        input.source_item(&mut module)?;
        input.end_of_line()?;
    }
    let mut bodies = Vec::new();
    for (index, &(start, symbol)) in symbols.iter().enumerate() {
        let end = symbols.get(index + 1).map_or(tokens.list.len(), |next| next.0);
        input.seek(start);
        bodies.extend(input.declaration(&mut module, symbol, end)?);
    }
    let mut locals = body::Locals::default();
    for body in bodies {
        body::read(&mut input, &mut module, &mut locals, body, &options)?;
    }
    Ok(module)
}

/// Runs before the lexer, which may not know the tokens of a later version.
fn check_version(source: &str) -> Result<()> {
    let mut rest = source.trim_start_matches('\u{feff}').trim_start();
    while rest.starts_with(';') {
        rest = rest.split_once(['\r', '\n']).map_or("", |(_, rest)| rest.trim_start());
    }
    let mut words = rest.split([';', '\r', '\n']).next().unwrap_or_default().split_whitespace();
    match (words.next(), words.next()) {
        (Some("mach"), Some(version))
            if !version.parse().is_ok_and(|known| (1..=FORMAT_VERSION).contains(&known)) =>
        {
            let message =
                format!("this text is Mach version {version}, but nilas reads version {FORMAT_VERSION}");
            Err(Error::new(Position((source.len() - rest.len()) as u32), message))
        }
        _ => Ok(()),
    }
}

impl Input<'_> {
    /// An item that is not a symbol.
    fn item(&mut self, module: &mut Module) -> Result<()> {
        const ITEMS: &str = "a declaration, such as `func`, `data`, `const` or `layout`";
        let (is_first, keyword) = (self.place() == 0, self.expect(Kind::Word, ITEMS)?);
        match self.text(keyword) {
            "mach" if is_first => drop(self.expect(Kind::Number, "a version")?),
            "mach" => return Err(keyword.error("the `mach` line must come first")),
            "target" => module.triple = Some(self.utf8_string()?),
            "program" => module.is_program = true,
            "optimised" => module.is_optimised = true,
            "interposable" => module.is_interposable = true,
            "asm" => module.assembly.push(self.utf8_string()?),
            "layout" => self.layout_item(module)?,
            "record" => self.record_item(module)?,
            "class" => self.class_item(module)?,
            "register" => self.register_item(module)?,
            "convention" => self.convention_item(module)?,
            "stack_map" => self.stack_map_item(module)?,
            "heap" => self.heap_item(module)?,
            "non_pointer" => module.runtime.non_pointer = self.number(module)?,
            "frame_pointers" => module.runtime.links_frames = true,
            "no_runtime_calls" => module.runtime.forbids_runtime_calls = true,
            "constructor" => {
                let hook = self.hook(module)?;
                module.constructors.push(hook);
            }
            "destructor" => {
                let hook = self.hook(module)?;
                module.destructors.push(hook);
            }
            word => return Err(keyword.error(format!("expected {ITEMS}, found `{word}`"))),
        }
        Ok(())
    }

    fn hook(&mut self, module: &Module) -> Result<Hook> {
        let function = self.symbol(module)?;
        Ok(Hook {
            function,
            priority: if self.eat_word("priority") { self.number(module)? } else { u16::MAX },
        })
    }
}
