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
//! module is compiled on the current [`rayon`] pool, and the output is the same for any number of threads.

mod backend;
mod language;
mod options;
mod passes;
mod pipeline;
mod reduce;
mod target;

pub use nilas_interp as interp;
pub use nilas_ir as ir;
pub use nilas_simplify as simplify;

pub use language::{Language, read, read_for};
pub use nilas_ir::{Error, Result};
pub use options::{DebugInfo, Level, Options};
pub use passes::{Pass, Timings};
pub use pipeline::{compile, compile_text, compile_timed};
pub use reduce::reduce;
pub use target::Target;
