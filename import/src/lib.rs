//! Reads other compilers' IR into Mach. Each importer has a feature of its name.

// Each importer uses only a part of what they share.
#![cfg_attr(not(all(feature = "llvm", feature = "qbe")), allow(dead_code))]

mod cursor;
pub mod extensions;
#[cfg(feature = "llvm")]
pub mod llvm;
#[cfg(feature = "qbe")]
pub mod qbe;
mod reading;
mod system;

pub use system::System;
