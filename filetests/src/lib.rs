//! Runs filetests, whose format `README.md` describes, and generates more of them from seeds.

mod apple;
mod batch;
mod calls;
mod compiler;
mod debugger;
mod directives;
mod driver;
mod file;
mod generate;
mod guided;
mod hot_loops;
pub mod mutants;
mod output;
mod reduce;
mod repeat;
mod run;
mod values;

pub use compiler::arches;
pub use debugger::{Debuggee, Debugger};
pub use file::{TestFile, paths};
pub use generate::{Generator, Tally};
pub use guided::fuzz_guided;
pub use reduce::reduce;

/// A failure and its causes, one to a line, without the runner's own backtrace.
pub fn report(error: &anyhow::Error) -> String {
    error.chain().map(|cause| cause.to_string()).collect::<Vec<_>>().join("\n")
}
