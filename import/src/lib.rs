//! Reads other compilers' IR into Mach.

mod cursor;
pub mod llvm;
pub mod qbe;
mod reading;
