//! The `nilas` command. Any failure prints a message, exits with status 1 and writes no output.

mod arguments;
mod assembler;
mod input;
mod llc;
mod memory;
mod output;
mod qbe;
mod reduce;

use arguments::{Arguments, Command, Compile, Explain};
use input::Input;
use nilas::interp::{Interpreter, Stop};
use nilas::{Language, Pass, Target, Timings};
use output::Output;
use std::io::Write;
use std::num::NonZeroUsize;
use std::path::Path;
use std::process::ExitCode;

#[global_allocator]
static ALLOCATOR: memory::Allocator = memory::Allocator;

// With its own copy of the unwinder, the command starts without loading libgcc_s.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[link(name = "gcc_eh", kind = "static", modifiers = "-bundle")]
unsafe extern "C" {}

/// A thread is worth starting for this much input.
const BYTES_PER_THREAD: usize = 1 << 16;
/// The same where nobody asked for threads. They cost up to a tenth more processor time, and a smaller
/// input is done before the wait matters.
const BYTES_PER_UNASKED_THREAD: usize = 1 << 22;

/// A message that is ready to print.
struct Failure(String);

impl Failure {
    fn new(message: impl std::fmt::Display) -> Failure {
        Failure(format!("error: {message}"))
    }
}

pub fn main() -> ExitCode {
    let arguments = Arguments::read();
    let outcome = match &arguments.command {
        Some(Command::Run { input, arguments }) => run(input, arguments),
        Some(Command::Explain(arguments)) => explain(arguments).map(|()| ExitCode::SUCCESS),
        Some(Command::Reduce { input, output, command }) => {
            reduce::reduce(input, &Output::at(output), command).map(|()| ExitCode::SUCCESS)
        }
        None => compile(&arguments.compile).map(|()| ExitCode::SUCCESS),
    };
    outcome.unwrap_or_else(|Failure(message)| {
        report(&format!("{message}\n"));
        ExitCode::FAILURE
    })
}

/// If standard error is closed too, there is nobody left to tell.
fn report(text: &str) {
    let _ = std::io::stderr().write_all(text.as_bytes());
}

fn compile(arguments: &Compile) -> Result<(), Failure> {
    if arguments.asks_for_target() {
        let name = qbe::default_target().map_err(Failure::new)?;
        return Output::Standard.write(format!("{name}\n").as_bytes());
    }
    let options = arguments.options().map_err(Failure::new)?;
    let paths = &arguments.inputs;
    let output = match &arguments.output {
        Some(output) => Output::at(output),
        None if arguments.assembles => Output::object_for(&paths[0])?,
        None => Output::Standard,
    };
    paths.iter().try_for_each(|path| output.refuse_to_overwrite(path))?;

    let timings = Timings::default();
    let input = timings.measure(Pass::Read, || Input::read_all(paths))?;
    start_threads(arguments.jobs, &input);
    let language = arguments.settings.language(&paths[0], &input.text);
    if paths.len() > 1 && language != Language::Qbe {
        return Err(Failure::new("only QBE's IL can come in several files"));
    }
    let module = timings.measure(Pass::Read, || nilas::read_for(&input.text, language, &options));
    let module = module.map_err(|error| input.explain(&error))?;
    let triple = module.triple.clone();
    let text = if arguments.time_passes {
        nilas::compile_timed(module, &options, &timings).inspect(|_| report(&timings.to_string()))
    } else {
        nilas::compile(module, &options)
    };
    let text = text.map_err(|error| input.explain(&error))?;

    if arguments.assembles {
        let target = Target::choose(options.target, triple.as_deref()).map_err(Failure::new)?;
        output.write(&assembler::assemble(&text, target)?)
    } else {
        output.write(text.as_bytes())
    }
}

fn explain(Explain { input: path, function, output, settings }: &Explain) -> Result<(), Failure> {
    let (options, output) = (settings.options().map_err(Failure::new)?, Output::at(output));
    output.refuse_to_overwrite(path)?;
    let input = Input::read(path)?;
    start_threads(None, &input);
    let page = nilas::explain(&input.text, settings.language(path, &input.text), function, &options);
    output.write(page.map_err(|error| input.explain(&error))?.as_bytes())
}

/// This thread is one of the pool's, so a pool of one starts none.
fn start_threads(limit: Option<NonZeroUsize>, input: &Input) {
    let wanted = input.text.len() / if limit.is_some() { BYTES_PER_THREAD } else { BYTES_PER_UNASKED_THREAD };
    let available = || limit.or_else(|| std::thread::available_parallelism().ok()).map_or(1, usize::from);
    let threads = if wanted <= 1 { 1 } else { wanted.min(available()) };
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).use_current_thread();
    if let Err(error) = pool.build_global() {
        report(&format!("error: cannot start {threads} threads: {error}; try -j1\n"));
        std::process::exit(1);
    }
}

fn read_verified(input: &Input, path: &Path) -> Result<nilas::ir::Module, Failure> {
    nilas::read(&input.text, Language::of(path, &input.text))
        .and_then(|module| nilas::ir::verify(&module).map(|()| module))
        .map_err(|error| input.explain(&error))
}

fn run(path: &Path, arguments: &[String]) -> Result<ExitCode, Failure> {
    let input = Input::read(path)?;
    start_threads(None, &input);
    let module = read_verified(&input, path)?;
    let explain = |stop: Stop| input.explain(&stop.into_error());
    let mut interpreter = Interpreter::with_fuel(&module, u64::MAX).map_err(explain)?;
    let arguments: Vec<&str> = [&input.name].into_iter().chain(arguments).map(String::as_str).collect();
    let status = interpreter.run_main(&arguments);
    Output::Standard.write(interpreter.output())?;
    Ok(ExitCode::from(status.map_err(explain)? as u8))
}
