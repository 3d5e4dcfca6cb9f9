//! Takes a module through the passes: first those over all of it, then each function's on some thread.

use crate::backend::{Backend, Shared, Watch};
use crate::passes::timed;
use crate::{Language, Level, Options, Pass, Target, Timings};
use nilas_emit::Assembly;
use nilas_ir::{Error, Function, Module, Position, Result, Symbol, SymbolKind, catch_panic};
use nilas_isa::Text;
use rayon::prelude::*;
use std::ops::Range;
use std::sync::{Mutex, PoisonError};

/// A thread is worth waking for this many instructions.
const INSTRUCTIONS_PER_THREAD: usize = 2000;
/// Room for this much assembly usually saves copying it as it grows.
const BYTES_PER_INSTRUCTION: usize = 32;

/// Verifies a module, optimises it and gives its assembly, which `gcc` or `clang` assembles and links.
///
/// ```
/// use nilas::{Language, Level, Options, Target};
///
/// let module = nilas::read("func @answer() -> i32 { return 42 }", Language::Mach)?;
/// for &target in Target::all() {
///     let options = Options { target: Some(target), level: Level::O1, ..Options::default() };
///     assert!(nilas::compile(module.clone(), &options)?.contains("answer:"));
/// }
/// # Ok::<(), nilas::Error>(())
/// ```
pub fn compile(module: Module, options: &Options) -> Result<String> {
    run(module, options, None, None)
}

/// The same, and adds the time of each pass to `timings`.
pub fn compile_timed(module: Module, options: &Options, timings: &Timings) -> Result<String> {
    run(module, options, Some(timings), None)
}

/// Reads and compiles. An error knows its line and column.
pub fn compile_text(text: &str, language: Language, options: &Options) -> Result<String> {
    compile(crate::read_for(text, language, options)?, options).map_err(|error| error.located_in(text))
}

pub(crate) fn run(
    mut module: Module,
    options: &Options,
    timings: Option<&Timings>,
    watch: Option<&dyn Watch>,
) -> Result<String> {
    if options.debug == crate::DebugInfo::Dropped {
        module.strip_debug();
    }
    let last = options.stop_after.unwrap_or(Pass::Print);
    let target = last.is_in_backend().then(|| Target::choose(options.target, module.triple.as_deref()));
    let target = target.transpose()?;
    for pass in Pass::all().take_while(|&pass| pass <= last && !pass.is_in_backend()) {
        timed(timings, pass, || catch_panic(pass.name(), || run_on_module(pass, &mut module, options)))?;
        if options.verify && pass > Pass::Verify {
            verify(&module).map_err(|error| blame(pass, &error))?;
        }
        watch.map_or(Ok(()), |watch| watch.after_module_pass(pass, &mut module))?;
    }
    let Some(target) = target else {
        return catch_panic(Pass::Print.name(), || Ok(nilas_ir::text::print(&module)));
    };

    if let Some(cpu) = &options.cpu {
        add_features(&mut module, target, cpu)?;
    }
    nilas_import::extensions::check_features(&options.features.join(","), Position::NONE)?;
    adjust_features(&mut module, &options.features);
    target.isa.adapt(&mut module);
    nilas_lower::legalize::declare_runtime(&mut module);
    let instructions = count_instructions(&module);
    let threads = threads_for(instructions);
    let mut jobs = take_bodies(&mut module);
    watch.inspect(|watch| jobs.retain(|job| job.symbol == watch.symbol()));
    let assembly_options = nilas_emit::Options {
        function_sections: options.function_sections,
        data_sections: options.data_sections,
        optimizes_layout: options.level > Level::O0,
    };
    let assembly = &Assembly::new(&module, target.isa.machine(), target.syntax, assembly_options)?;
    let runtime = &nilas_isa::Runtime::new(&module, target.isa.machine(), target.isa.convention())?;
    let shared = Shared { module: &module, runtime, target, options, assembly, last, timings, watch };

    let mut text = Text(String::with_capacity(instructions * BYTES_PER_INSTRUCTION));
    if last == Pass::Print {
        assembly.header(&mut text);
    }
    compile_functions(&shared, jobs, threads, &mut text)?;
    if last == Pass::Print {
        timed(timings, Pass::Print, || catch_panic(Pass::Print.name(), || assembly.trailer(&mut text)))?;
    }
    Ok(text.0)
}

fn run_on_module(pass: Pass, module: &mut Module, options: &Options) -> Result<()> {
    let level = match options.level {
        Level::O0 => nilas_simplify::Level::None,
        Level::O1 => nilas_simplify::Level::Cheap,
        Level::O2 => nilas_simplify::Level::Full,
    };
    let simplifier = nilas_simplify::Options { level, ..Default::default() };
    match pass {
        Pass::Verify => verify(module)?,
        Pass::Simplify => nilas_simplify::simplify(module, &simplifier),
        Pass::Finish => nilas_simplify::finish(module, &simplifier),
        _ => {}
    }
    Ok(())
}

/// For a fault that `Options::verify` found.
pub(crate) fn blame(pass: Pass, fault: &Error) -> Error {
    Error::bug(fault.position(), &format!("after the pass `{}`, {}", pass.name(), fault.message()))
}

fn verify(module: &Module) -> Result<()> {
    if threads_for(count_instructions(module)) == 1 {
        return nilas_ir::verify(module);
    }
    nilas_ir::verify_declarations(module)?;
    let symbols: Vec<Symbol> = module.symbols().collect();
    let fault = symbols.par_iter().find_map_first(|&symbol| {
        nilas_ir::verify_function(module, symbol, module.bodies[symbol].as_ref()?).err()
    });
    fault.map_or(Ok(()), Err)
}

fn count_instructions(module: &Module) -> usize {
    module.bodies.values().flatten().map(|function| function.insts.len()).sum()
}

fn threads_for(instructions: usize) -> usize {
    match instructions / INSTRUCTIONS_PER_THREAD {
        // Even asking rayon would start its threads.
        0 | 1 => 1,
        wanted => wanted.min(rayon::current_num_threads()),
    }
}

fn add_features(module: &mut Module, target: Target, cpu: &str) -> Result<()> {
    let processors = target.isa.processors();
    let Some(processor) = processors.iter().find(|processor| processor.name == cpu) else {
        let names: Vec<_> = processors.iter().map(|processor| processor.name).collect();
        let message = format!("`{cpu}` is not a processor of `{target}`; choose from {}", names.join(", "));
        return Err(Error::new(Position::NONE, message));
    };
    let features = (processor.features)();
    for symbol in module.symbols() {
        if let SymbolKind::Function(info) = &mut module[symbol].kind {
            info.features.extend(features.iter().map(|&feature| feature.into()));
        }
    }
    Ok(())
}

fn adjust_features(module: &mut Module, changes: &[String]) {
    for change in changes {
        let name = change.trim_start_matches(['+', '-']);
        for symbol in module.symbols() {
            if let SymbolKind::Function(info) = &mut module[symbol].kind {
                info.features.retain(|feature| feature.trim_start_matches('+') != name);
                info.features.extend((!change.starts_with('-')).then(|| name.into()));
            }
        }
    }
}

struct Job {
    symbol: Symbol,
    function: Box<Function>,
}

/// Each job owns its body, which is freed as soon as it is compiled.
fn take_bodies(module: &mut Module) -> Vec<Job> {
    let mut bodies = std::mem::take(&mut module.bodies);
    let jobs = bodies.iter_mut().filter_map(|(symbol, body)| Some(Job { symbol, function: body.take()? }));
    jobs.filter(|job| module[job.symbol].linkage.is_defined()).collect()
}

/// What one thread printed, and where each function is in that.
#[derive(Default)]
struct Batch {
    text: Text,
    outcomes: Vec<(Symbol, Result<Range<usize>>)>,
}

/// Appends the functions in the order of their symbols, or gives the error of the first that fails.
fn compile_functions(shared: &Shared, jobs: Vec<Job>, threads: usize, text: &mut Text) -> Result<()> {
    if threads == 1 {
        let mut backend = Backend::default();
        return jobs.into_iter().try_for_each(|job| backend.compile(shared, job.symbol, job.function, text));
    }
    let queue = Mutex::new(jobs.into_iter());
    let next_job = || queue.lock().unwrap_or_else(PoisonError::into_inner).next();
    let work = |_| {
        let (mut backend, mut batch) = (Backend::default(), Batch::default());
        while let Some(Job { symbol, function }) = next_job() {
            let start = batch.text.0.len();
            let outcome = backend.compile(shared, symbol, function, &mut batch.text);
            if outcome.is_err() {
                // It may have stopped in the middle of a pass.
                backend = Backend::default();
            }
            batch.outcomes.push((symbol, outcome.map(|()| start..batch.text.0.len())));
        }
        batch
    };
    let batches: Vec<Batch> = (0..threads).into_par_iter().map(work).collect();

    let outcomes =
        batches.iter().flat_map(|batch| batch.outcomes.iter().map(move |outcome| (batch, outcome)));
    let mut outcomes: Vec<_> = outcomes.collect();
    outcomes.sort_by_key(|(_, (symbol, _))| *symbol);
    text.0.reserve(batches.iter().map(|batch| batch.text.0.len()).sum());
    for (batch, (_, outcome)) in outcomes {
        text.0.push_str(&batch.text.0[outcome.clone()?]);
    }
    Ok(())
}
