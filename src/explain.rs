//! Watches one function go through the passes, and has it drawn as a page.

use crate::backend::{Backend, Shared, Subject, Watch};
use crate::{DebugInfo, Language, Level, Options, Pass, Target};
use nilas_explain::{Assembled, Heading, Recorder, Stage};
use nilas_ir::{Error, Module, Position, Result, Symbol};
use nilas_isa::CodePrinter;
use std::sync::{Mutex, MutexGuard, PoisonError};
use strum::EnumMessage;

/// Gives a page of HTML that shows one function of this text after each pass. It needs no other file.
///
/// Debug information and [`Options::stop_after`] are ignored.
pub fn explain(text: &str, language: Language, function: &str, options: &Options) -> Result<String> {
    let options = &Options { debug: DebugInfo::Dropped, stop_after: None, ..options.clone() };
    let module = crate::read_for(text, language, options)?;
    let symbol = find_function(&module, function)?;
    let target = Target::choose(options.target, module.triple.as_deref())?;
    let heading =
        Heading { function: module.name(symbol).into(), settings: format!("{target} -{:?}", options.level) };
    let watch = Recording {
        symbol,
        level: options.level,
        recorder: Mutex::new(Recorder::new(text, module[symbol].position)),
    };
    crate::pipeline::run(module, options, None, Some(&watch)).map_err(|error| error.located_in(text))?;
    Ok(watch.recorder.into_inner().unwrap_or_else(PoisonError::into_inner).into_html(heading))
}

fn find_function(module: &Module, name: &str) -> Result<Symbol> {
    let is_compiled =
        |&symbol: &Symbol| module.bodies[symbol].is_some() && module[symbol].linkage.is_defined();
    let found = module.find(name).or_else(|| module.find(name.strip_prefix(['@', '$'])?));
    found.filter(is_compiled).ok_or_else(|| {
        let names = module.symbols().filter(is_compiled).map(|symbol| module.name(symbol));
        let message = format!("the input defines no function `{}`", name.escape_debug());
        Error::new(Position::NONE, message).suggesting("", name, names)
    })
}

struct Recording<'a> {
    symbol: Symbol,
    level: Level,
    recorder: Mutex<Recorder<'a>>,
}

fn stage(pass: Pass) -> Stage {
    Stage { name: pass.name(), about: pass.get_documentation().unwrap_or_default() }
}

impl<'a> Recording<'a> {
    fn recorder(&self) -> MutexGuard<'_, Recorder<'a>> {
        self.recorder.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Watch for Recording<'_> {
    fn symbol(&self) -> Symbol {
        self.symbol
    }

    fn after_module_pass(&self, pass: Pass, module: &mut Module) -> Result<()> {
        // What was read can be shown only once it is verified.
        let pass = match pass {
            Pass::Read => return Ok(()),
            Pass::Verify => Pass::Read,
            _ => pass,
        };
        let symbol = self.symbol;
        let (Some(mut body), Some(info)) = (module.bodies[symbol].take(), module[symbol].as_function())
        else {
            let message = format!(
                "nothing is left of `{}`: it is unused, or inlined wherever it is called",
                module.name(symbol)
            );
            return Err(
                Error::new(module[symbol].position, message).with_help("explain a caller, or add `-O0`")
            );
        };
        self.recorder().show_mach(stage(pass), module, (symbol, &info.signature), &body, None);
        // At `-O0`, which simplifies nothing, a value with a name would get a home for debuggers.
        if pass == Pass::Read && self.level > Level::O0 {
            self.recorder().tag(&mut body);
        }
        module.bodies[symbol] = Some(body);
        Ok(())
    }

    fn after_pass(&self, pass: Pass, backend: &mut Backend, shared: &Shared, subject: &mut Subject) {
        let Backend { signature, linear, lowerer, code, emitter, .. } = backend;
        let (mut recorder, module, isa) = (self.recorder(), shared.module, shared.target.isa);
        let printer = CodePrinter { module, code, machine: isa.machine() };
        let (stage, log) = (stage(pass), lowerer.take_rule_log());
        emitter.keep_listing();
        if pass == Pass::Lower {
            recorder.note_lowering(&lowerer.value_map(isa, &subject.function, signature, linear), &log);
        }
        match pass {
            Pass::Legalize | Pass::Order => {
                let linear = (pass == Pass::Order).then_some(&*linear);
                recorder.show_mach(stage, module, (self.symbol, signature), &subject.function, linear);
            }
            Pass::Layout => {
                recorder.show_code(stage, printer, emitter.order());
                // What comes before the function is no part of it.
                subject.text.0.clear();
            }
            Pass::Print => {
                let block_label = &|block| shared.assembly.block_label(self.symbol, block);
                let (text, instructions, dialect) = (&subject.text.0, emitter.listing(), isa.asm_dialect());
                recorder.show_assembly(
                    stage,
                    printer,
                    Assembled { text, instructions, dialect, block_label },
                );
            }
            _ => recorder.show_code(stage, printer, code.blocks.keys()),
        }
    }
}
