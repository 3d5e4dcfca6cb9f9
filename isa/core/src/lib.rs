//! What a target of nilas is: machine code, registers and conventions.

mod code;
mod convention;
mod exceptions;
mod frame;
mod operand;
mod peephole;
mod print;
mod registers;
mod runtime;
mod table;
mod target;
mod text;
mod values;

pub use code::*;
pub use convention::*;
pub use exceptions::*;
pub use frame::*;
pub use operand::*;
pub use peephole::*;
pub use print::{CodePrinter, print_code};
pub use registers::*;
pub use runtime::*;
pub use table::*;
pub use target::*;
pub use text::*;
pub use values::*;
