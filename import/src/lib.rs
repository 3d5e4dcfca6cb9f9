//! Reads other compilers' IR into Mach.

pub mod llvm;
pub mod qbe;
mod reading;
