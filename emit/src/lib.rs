//! Lays out machine code and prints it as assembly.
#![allow(dead_code)]

mod elf;
mod names;
mod printer;
mod syntax;

pub use printer::{LocalLabel, Printer};
pub use syntax::{BranchLimits, Sense, Syntax};
