//! The textual languages that nilas reads.

use nilas_ir::{Module, Result};
use std::path::Path;
use strum::{EnumString, VariantNames};

#[derive(Clone, Copy, PartialEq, Eq, Debug, EnumString, VariantNames)]
#[strum(serialize_all = "lowercase")]
pub enum Language {
    Mach,
    /// LLVM IR, as clang prints it.
    Llvm,
}

impl Language {
    /// By a file's extension if that tells, or else by how its lines start.
    pub fn of(path: &Path, text: &str) -> Language {
        const LLVM_OPENINGS: [&str; 6] =
            ["source_filename", "target datalayout", "target triple", "define ", "declare ", "@"];
        let is_llvm = |line: &str| LLVM_OPENINGS.iter().any(|opening| line.starts_with(opening));
        match path.extension().and_then(|extension| extension.to_str()) {
            Some("mach") => Language::Mach,
            Some("ll") => Language::Llvm,
            _ if text.trim_start_matches('\u{feff}').lines().any(is_llvm) => Language::Llvm,
            _ => Language::Mach,
        }
    }
}

/// Reads a module. [`crate::compile`] verifies it, and so does [`nilas_ir::verify`].
pub fn read(text: &str, language: Language) -> Result<Module> {
    let module = match language {
        Language::Mach => nilas_ir::text::parse(text),
        Language::Llvm => nilas_import::llvm::read(text),
    };
    module.map_err(|error| error.located_in(text))
}
