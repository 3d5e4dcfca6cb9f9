//! Reads QBE's intermediate language into Mach. `docs/qbe.md` lists where the two differ.
//!
//! One pass reads the types and the data, and declares every symbol. Then the bodies are read in parallel.

mod body;
mod data;
mod definitions;
mod library;
mod scanner;
mod types;

use crate::System;
use crate::reading::{check_length, in_parallel};
use definitions::Unit;
use nilas_ir::{Inline, Module, Result, SymbolKind};

/// Reads a module, with its bodies in parallel on the current rayon pool. It does not verify it.
pub fn read(text: &str) -> Result<Module> {
    read_for(text, System::Elf)
}

/// The same for any system. Narrow arguments, quoted names and sections depend on it.
pub fn read_for(text: &str, system: System) -> Result<Module> {
    check_length(text)?;
    let (mut unit, headers) = Unit::read(text, system)?;
    let bodies = in_parallel(text, &headers, body::Scratch::default, |scratch, header| {
        body::read(&unit, header, scratch)
    });
    let observers = library::Observers::of(&unit.module);
    for (header, body) in headers.iter().zip(bodies) {
        let body = body?;
        if let SymbolKind::Function(info) = &mut unit.module[header.symbol].kind
            && observers.forbid_inlining(&body)
        {
            info.inline = Inline::Never;
        }
        unit.module.define_function(header.symbol, body)?;
    }
    Ok(unit.module)
}
