//! A compiler for Mini, the language of `docs/tutorial-managed.md`. It prints a program's assembly:
//!
//!     cargo run --example mini examples/mini/primes.mini [TARGET]

mod generate;
mod syntax;

use nilas::{Error, Language, Options, Result};
use std::process::ExitCode;

fn main() -> ExitCode {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let Some(path) = arguments.first() else {
        eprintln!("usage: mini PROGRAM.mini [TARGET]");
        return ExitCode::FAILURE;
    };
    let assembly = std::fs::read_to_string(path)
        .map_err(|error| format!("error: cannot read {path}: {error}"))
        .and_then(|source| {
            let render = |error: Error| error.render(path, &source);
            let target = arguments.get(1).map(|name| name.parse()).transpose().map_err(render)?;
            compile(path, &source, &Options { target, ..Options::default() }).map_err(render)
        });
    match assembly {
        Ok(assembly) => print!("{assembly}"),
        Err(message) => {
            eprintln!("{message}");
            return ExitCode::FAILURE;
        }
    }
    ExitCode::SUCCESS
}

pub fn compile(path: &str, source: &str, options: &Options) -> Result<String> {
    let program = syntax::parse(source)?;
    let mut module = nilas::read(include_str!("runtime.mach"), Language::Mach)?;
    generate::program(&mut module, path, &program)?;
    nilas::compile(module, options)
}
