//! What a target of nilas is: machine code, registers and conventions.

mod code;
mod frame;
mod operand;
mod registers;
mod target;
mod text;

pub use code::*;
pub use frame::*;
pub use operand::*;
pub use registers::*;
pub use target::*;
pub use text::*;
