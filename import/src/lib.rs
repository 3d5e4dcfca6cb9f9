//! Reads other compilers' IR into Mach.

mod cursor;
pub mod llvm;
pub mod qbe;
mod reading;
mod system;

pub use system::System;
