//! An optimising code generator: IR in, assembly out.
//!
//! Make a [`ir::Module`] with [`ir::FunctionBuilder`], or [`read`] one from text, and [`compile`] it.
//!
//! ```
//! use nilas::{Language, Options};
//!
//! let text = "func @double(%x: i64) -> i64 {\n %y = add %x, %x\n return %y\n}";
//! let options = Options { target: Some("x86_64".parse()?), ..Options::default() };
//! let assembly = nilas::compile(nilas::read(text, Language::Mach)?, &options)?;
//! assert!(assembly.contains("double:"));
//! # Ok::<(), nilas::Error>(())
//! ```
//!
//! The library never prints or exits; [`Error::render`] gives a message with its source line. A large
//! module is compiled on the current rayon pool, which has a thread for each processor unless
//! [`with_threads`] says otherwise. The output is the same for any number of threads.
//!
//! # Features
//!
//! All are on by default. Asking for a target or a language that was left out gives an [`Error`] that
//! names its feature.
//!
//! | Feature | Gives |
//! |---|---|
//! | `x86_64`, `aarch64`, `riscv64` | Each [`Target`] of that architecture |
//! | `llvm`, `qbe` | That [`Language`]. Mach is always there |
//! | `interp` | The module `interp`, which runs Mach |
//! | `explain` | The function `explain`, which shows the passes as a web page |
//! | `cli` | The commands, and nothing that a library needs |

#![warn(missing_docs)]

mod backend;
#[cfg(feature = "explain")]
mod explain;
pub mod ir;
mod language;
mod options;
mod passes;
mod pipeline;
mod reduce;
mod target;
mod threads;

#[cfg(feature = "interp")]
#[doc(inline)]
pub use nilas_interp as interp;

#[cfg(feature = "explain")]
pub use explain::explain;
pub use language::{Language, read, read_for};
pub use nilas_ir::{Error, Result};
pub use options::{DebugInfo, Level, Options};
pub use passes::{Pass, Timings};
pub use pipeline::{compile, compile_text, compile_timed};
pub use reduce::reduce;
pub use target::Target;
pub use threads::with_threads;

/// The error for something that needs a feature which this build lacks.
fn left_out(what: &str, feature: &str) -> Error {
    Error::new(
        ir::Position::NONE,
        format!("{what} needs the feature `{feature}`, which this build of nilas lacks"),
    )
    .with_help(format!("build nilas with `--features {feature}`, or add it to the dependency's `features`"))
}
