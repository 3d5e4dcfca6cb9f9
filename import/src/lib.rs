//! Reads other compilers' IR into Mach.

pub mod llvm;
