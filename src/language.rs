//! The textual languages that nilas reads.

use crate::{DebugInfo, Level, Options};
use nilas_ir::text::ParseOptions;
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
    read_for(text, language, &Options::default())
}

/// The same, for a module that will be compiled with these options: it heeds their level and `debug`.
pub fn read_for(text: &str, language: Language, options: &Options) -> Result<Module> {
    let module = match (language, &options.debug) {
        (Language::Mach, debug) => {
            let file = if let DebugInfo::OrText(file) = debug { Some(file.clone()) } else { None };
            nilas_ir::text::parse_with(
                text,
                ParseOptions { file, keeps_variables: options.level == Level::O0 },
            )
        }
        (Language::Llvm, DebugInfo::Dropped) => nilas_import::llvm::read_without_debug(text),
        (Language::Llvm, _) => nilas_import::llvm::read(text),
    };
    module.map_err(|error| error.located_in(text))
}
