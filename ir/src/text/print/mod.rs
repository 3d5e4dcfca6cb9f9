//! Prints a module: its settings, its types, then its symbols in order.

mod body;
mod data;
mod locals;
pub(super) mod marks;
mod names;
mod phantoms;
mod runtime;
mod source;
mod types;

use super::literal::quoted;
use super::{EFFECT_MARKS, FORMAT_VERSION, INLINE_WORDS, REGIONS};
use crate::{
    Declaration, Effects, Function, FunctionInfo, HandlerId, Inline, Linear, Linkage, Module, Param, Passing,
    Region, Signature, Symbol, SymbolKind, Visibility,
};
use cranelift_entity::EntityRef;
use locals::Locals;
use names::{TypeNames, is_name_letter};
use std::cell::Cell;
use std::fmt::{Display, Formatter, Result, from_fn};

/// The text of a module. Handlers that no entry reaches are left out.
pub fn print(module: &Module) -> String {
    let printer = Printer::new(module);
    from_fn(|out| printer.module(out)).to_string()
}

/// The text of one function, with a body that need not be in the module.
pub fn print_function(module: &Module, symbol: Symbol, function: &Function) -> String {
    let printer = Printer::new(module);
    from_fn(|out| printer.declaration(out, symbol, Some(function))).to_string()
}

/// The text of a function in its linear order, with each handler's frequency and loop in a comment.
/// The signature is the one that legalising gave it.
pub fn print_linear(
    module: &Module,
    symbol: Symbol,
    signature: &Signature,
    function: &Function,
    linear: &Linear,
) -> String {
    print_locals(module, symbol, signature, Locals::new(function, Some(linear)))
}

/// The same, or without `linear` in the usual order, but as lines for [`marks::Marked::pieces`].
pub fn print_marked(
    module: &Module,
    symbol: Symbol,
    signature: &Signature,
    function: &Function,
    linear: Option<&Linear>,
) -> String {
    let mut locals = Locals::new(function, linear);
    locals.is_marked = true;
    print_locals(module, symbol, signature, locals)
}

fn print_locals(module: &Module, symbol: Symbol, signature: &Signature, locals: Locals) -> String {
    let info = FunctionInfo {
        signature: signature.clone(),
        ..module[symbol].as_function().cloned().unwrap_or_default()
    };
    let (printer, locals) = (Printer::new(module), Cell::new(Some(locals)));
    from_fn(|out| printer.function(out, symbol, &info, locals.take())).to_string()
}

struct Printer<'m> {
    module: &'m Module,
    names: TypeNames,
    runtime_names: runtime::RuntimeNames,
}

/// Items with commas between them.
fn commas<T: Display>(items: impl Iterator<Item = T> + Clone) -> impl Display {
    from_fn(move |out| {
        items
            .clone()
            .enumerate()
            .try_for_each(|(index, item)| write!(out, "{}{item}", if index == 0 { "" } else { ", " }))
    })
}

fn strings(texts: &[String]) -> impl Display {
    commas(texts.iter().map(|text| quoted(text.as_bytes())))
}

/// The ` + 8` after an address.
fn displacement(offset: i64) -> impl Display {
    from_fn(move |out| match offset {
        0 => Ok(()),
        _ => write!(out, " {} {}", if offset < 0 { '-' } else { '+' }, offset.unsigned_abs()),
    })
}

impl<'m> Printer<'m> {
    fn new(module: &'m Module) -> Self {
        Printer {
            module,
            names: TypeNames::new(module),
            runtime_names: runtime::RuntimeNames::new(&module.runtime),
        }
    }

    fn module(&self, out: &mut Formatter) -> Result {
        let module = self.module;
        writeln!(out, "mach {FORMAT_VERSION}")?;
        if let Some(triple) = &module.triple {
            writeln!(out, "target {}", quoted(triple.as_bytes()))?;
        }
        if module.is_optimised {
            writeln!(out, "optimised")?;
        }
        if module.is_interposable {
            writeln!(out, "interposable")?;
        }
        if module.is_program {
            writeln!(out, "program")?;
        }
        module.assembly.iter().try_for_each(|text| writeln!(out, "asm {}", quoted(text.as_bytes())))?;
        self.runtime(out)?;
        self.types(out)?;
        self.source(out)?;
        for (keyword, hooks) in [("constructor", &module.constructors), ("destructor", &module.destructors)] {
            for hook in hooks {
                writeln!(out, "{keyword} {} priority {}", self.symbol(hook.function), hook.priority)?;
            }
        }
        let mut needs_gap = true;
        for symbol in module.symbols() {
            let body = module.bodies[symbol].as_deref();
            if std::mem::replace(&mut needs_gap, body.is_some()) || body.is_some() {
                writeln!(out)?;
            }
            self.declaration(out, symbol, body)?;
        }
        Ok(())
    }

    fn declaration(&self, out: &mut Formatter, symbol: Symbol, body: Option<&Function>) -> Result {
        let (declaration, name) = (&self.module[symbol], self.symbol(symbol));
        let has_contents = match &declaration.kind {
            SymbolKind::Function(_) => body.is_some(),
            SymbolKind::Data(data) => !data.pieces.is_empty(),
            _ => true,
        };
        if declaration.linkage != if has_contents { Linkage::Export } else { Linkage::Import } {
            write!(out, "{} ", <&str>::from(declaration.linkage))?;
        }
        if declaration.visibility != Visibility::Default {
            write!(out, "{} ", <&str>::from(declaration.visibility))?;
        }
        let attributes = attributes(declaration);
        match &declaration.kind {
            SymbolKind::Function(info) => {
                return self.function(out, symbol, info, body.map(|body| Locals::new(body, None)));
            }
            SymbolKind::Data(data) => {
                let locality = if data.is_thread_local { "thread_local " } else { "" };
                write!(
                    out,
                    "{locality}{} {name}{attributes}",
                    if data.is_constant { "const" } else { "data" }
                )?;
                self.contents(out, &data.pieces, declaration.align)?;
            }
            SymbolKind::Alias { target, offset } => {
                write!(out, "alias {name}{attributes} = {}{}", self.symbol(*target), displacement(*offset))?;
            }
            SymbolKind::Resolved { resolver } => {
                write!(out, "ifunc {name}{attributes} = {}", self.symbol(*resolver))?
            }
        }
        writeln!(out)
    }

    fn function(
        &self,
        out: &mut Formatter,
        symbol: Symbol,
        info: &FunctionInfo,
        locals: Option<Locals>,
    ) -> Result {
        let params = info.signature.params.iter().enumerate().map(|(index, &param)| {
            let name = locals
                .as_ref()
                .and_then(|locals| Some(locals.value(*locals.function.params(HandlerId::ENTRY).get(index)?)));
            from_fn(move |out| {
                name.as_ref().map_or(Ok(()), |name| write!(out, "{name}: "))?;
                self.param(param).fmt(out)
            })
        });
        write!(out, "func {}({}", self.symbol(symbol), commas(params))?;
        if info.signature.fixed_params.is_some() {
            out.write_str(if info.signature.params.is_empty() { "..." } else { ", ..." })?;
        }
        out.write_str(")")?;
        if !info.signature.results.is_empty() {
            self.results(out, &info.signature.results)?;
        }
        self.convention(out, &info.signature)?;
        self.call_attributes(out, info.effects, info.inline)?;
        write!(
            out,
            "{}{}",
            if info.keeps_frame_pointer { " frame_pointer" } else { "" },
            attributes(&self.module[symbol])
        )?;
        if let Some(protector) = info.stack_protector {
            write!(out, " {}", <&str>::from(protector))?;
        }
        if let Some(personality) = info.personality {
            write!(out, " personality({})", self.symbol(personality))?;
        }
        if !info.prefix.is_empty() {
            write!(out, " prefix {}", quoted(&info.prefix))?;
        }
        if !info.features.is_empty() {
            write!(out, " features({})", strings(&info.features))?;
        }
        match &locals {
            Some(locals) => body::print(out, self, symbol, locals),
            None => writeln!(out),
        }
    }

    fn results(&self, out: &mut Formatter, results: &[Param]) -> Result {
        match results {
            &[only] => write!(out, " -> {}", self.param(only)),
            _ => write!(out, " -> ({})", commas(results.iter().map(|&result| self.param(result)))),
        }
    }

    fn param(&self, param: Param) -> impl Display {
        from_fn(move |out| write!(out, "{}{}", self.ty(param.ty), self.passing(param.passing)))
    }

    fn passing(&self, passing: Passing) -> impl Display {
        let align = |log2: u8| 1u64.unbounded_shl(log2.into());
        from_fn(move |out| match passing {
            Passing::Direct => Ok(()),
            Passing::SignExtend => out.write_str(" sext"),
            Passing::ZeroExtend => out.write_str(" zext"),
            Passing::Struct(layout) => write!(out, " by_value({})", self.layout(layout)),
            Passing::StructResult(layout) => write!(out, " struct_result({})", self.layout(layout)),
            Passing::StackCopy { size, align_log2 } => {
                write!(out, " stack_copy({size}, {})", align(align_log2))
            }
            Passing::Environment => out.write_str(" env"),
            Passing::ResultPointer => out.write_str(" result_pointer"),
            Passing::Group { count, align_log2 } => {
                write!(out, " register_group({count}, {})", align(align_log2))
            }
        })
    }

    fn call_attributes(&self, out: &mut Formatter, mut effects: Effects, inline: Inline) -> Result {
        for mark in EFFECT_MARKS {
            if *(mark.flag)(&mut effects) {
                write!(out, " {}", mark.word)?;
            }
        }
        for (verb, region) in [("reads", effects.reads), ("writes", effects.writes)] {
            match (region, REGIONS.iter().find(|&&(_, named)| named == region)) {
                (Region::Class(class), _) => write!(out, " {verb}({})", self.names.classes[class.index()])?,
                (Region::Everything, _) | (_, None) => {}
                (_, Some((word, _))) => write!(out, " {verb}({word})")?,
            }
        }
        INLINE_WORDS
            .iter()
            .filter(|&&(_, policy)| policy == inline)
            .try_for_each(|(word, _)| write!(out, " {word}"))
    }

    fn symbol(&self, symbol: Symbol) -> impl Display {
        let name = self.module.name(symbol);
        from_fn(move |out| match !name.is_empty() && name.chars().all(is_name_letter) {
            true => write!(out, "@{name}"),
            false => write!(out, "@{}", quoted(name.as_bytes())),
        })
    }
}

/// The attributes that any symbol may have after its name.
fn attributes(declaration: &Declaration) -> impl Display {
    from_fn(move |out| {
        let Declaration { align, section, group, .. } = declaration;
        for (is_set, word) in [
            (declaration.is_dso_local, " dso_local"),
            (declaration.is_kept, " kept"),
            (declaration.is_retained, " retained"),
            (declaration.is_mergeable, " mergeable"),
            (declaration.is_initial_exec, " initial_exec"),
        ] {
            out.write_str(if is_set { word } else { "" })?;
        }
        let is_implied = declaration
            .as_data()
            .is_none_or(|data| data.pieces.iter().all(|piece| piece.natural_align() == 1));
        if *align != 1 || !is_implied {
            write!(out, " align {align}")?;
        }
        for (word, text) in [("section", section), ("group", group)] {
            text.iter().try_for_each(|text| write!(out, " {word} {}", quoted(text.as_bytes())))?;
        }
        Ok(())
    })
}
