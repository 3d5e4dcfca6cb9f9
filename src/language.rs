//! The textual languages that nilas reads.

use crate::{DebugInfo, Level, Options};
use nilas_ir::text::ParseOptions;
use nilas_ir::{Module, Result};
use std::path::Path;
use strum::{EnumString, VariantNames};

/// A language that [`read`] takes. It parses from `mach`, `llvm` or `qbe`.
#[derive(Clone, Copy, PartialEq, Eq, Debug, EnumString, VariantNames)]
#[strum(serialize_all = "lowercase")]
pub enum Language {
    /// The text of nilas's own IR.
    Mach,
    /// LLVM IR, as clang prints it. It needs the feature `llvm`.
    Llvm,
    /// QBE's intermediate language. It needs the feature `qbe`.
    Qbe,
}

impl Language {
    /// By a file's extension if that tells, or else by how its lines start.
    pub fn of(path: &Path, text: &str) -> Language {
        const LLVM_OPENINGS: [&str; 6] =
            ["source_filename", "target datalayout", "target triple", "define ", "declare ", "@"];
        let is_llvm = |line: &str| LLVM_OPENINGS.iter().any(|opening| line.starts_with(opening));
        let is_qbe = |line: &str| {
            let mut words = line.split_ascii_whitespace();
            let opens_item = words.next().is_some_and(|word| ["export", "function", "data"].contains(&word));
            line.starts_with('#')
                || line.starts_with("dbgfile")
                || opens_item && words.any(|word| word.starts_with('$'))
        };
        let mut lines = text.trim_start_matches('\u{feff}').lines();
        match path.extension().and_then(|extension| extension.to_str()) {
            Some("mach") => Language::Mach,
            Some("ll") => Language::Llvm,
            Some("ssa" | "qbe") => Language::Qbe,
            _ => match lines.find(|line| is_qbe(line) || is_llvm(line)) {
                Some(line) if is_llvm(line) => Language::Llvm,
                Some(_) => Language::Qbe,
                None => Language::Mach,
            },
        }
    }
}

/// Reads a module. [`crate::compile`] verifies it, and so does [`crate::ir::verify`].
///
/// ```
/// let error = nilas::read("func @f() {\n  jump nowhere\n}", nilas::Language::Mach).err().unwrap();
/// assert_eq!(error.location().unwrap().line, 2);
/// ```
pub fn read(text: &str, language: Language) -> Result<Module> {
    read_for(text, language, &Options::default())
}

/// The same, for a module that will be compiled with these options: it heeds their target, level and `debug`.
pub fn read_for(text: &str, language: Language, options: &Options) -> Result<Module> {
    let module = nilas_ir::catch_panic(crate::Pass::Read.name(), || match (language, &options.debug) {
        (Language::Mach, debug) => {
            let file = if let DebugInfo::OrText(file) = debug { Some(file.clone()) } else { None };
            nilas_ir::text::parse_with(
                text,
                ParseOptions { file, keeps_variables: options.level == Level::O0 },
            )
        }
        #[cfg(feature = "llvm")]
        (Language::Llvm, DebugInfo::Dropped) => nilas_import::llvm::read_without_debug(text),
        #[cfg(feature = "qbe")]
        (Language::Qbe, _) => {
            use nilas_import::System;
            let is_apple = options.target.map_or(cfg!(target_os = "macos"), crate::Target::is_apple);
            nilas_import::qbe::read_for(text, if is_apple { System::Apple } else { System::Elf })
        }
        #[cfg(feature = "llvm")]
        (Language::Llvm, _) => nilas_import::llvm::read(text),
        #[cfg(not(feature = "llvm"))]
        (Language::Llvm, _) => Err(crate::left_out("LLVM IR", "llvm")),
        #[cfg(not(feature = "qbe"))]
        (Language::Qbe, _) => Err(crate::left_out("QBE's IL", "qbe")),
    });
    module.map_err(|error| error.located_in(text))
}
