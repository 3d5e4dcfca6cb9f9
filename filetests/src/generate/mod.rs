//! Makes filetests from seeds. What a seed finds is then a file that anyone can run again.

mod abi;
mod csmith;
mod program;
mod watched;

use crate::TestFile;
use anyhow::{Context, Result};
use nilas_toolchain::work_folder;
use std::fs;

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
pub enum Generator {
    /// Well-defined Mach programs, against the interpreter after each pass and natively
    Mach,
    /// Calls between Mach and gcc's code, in both directions, with nilas classifying the structs
    AbiMach,
    /// The same between clang's LLVM IR and gcc's code
    AbiLlvm,
    /// Csmith's C programs through clang, against gcc
    Csmith,
    /// Mach programs under gdb, whose values are held against the interpreter's
    Debugger,
}

/// The text of a filetest, and of its companions.
struct Generated {
    extension: &'static str,
    text: String,
    peer: Option<String>,
}

impl Generator {
    /// Makes the test for one seed and runs it. If it fails, its files stay under `target/generated/`.
    pub fn check(self, seed: u64, arch: &str) -> Result<()> {
        let folder = work_folder(format!("generated/{self}-{arch}-{seed}"))?;
        let generated = match self {
            Generator::Mach => Some(program::generate(seed, arch)?),
            Generator::AbiMach => Some(abi::through_mach(seed, arch)?),
            Generator::AbiLlvm => Some(abi::through_llvm(seed, arch)),
            Generator::Csmith => csmith::generate(seed, arch, &folder)?,
            Generator::Debugger => watched::check(seed, arch, &folder).map(|()| None)?,
        };
        if let Some(Generated { extension, text, peer }) = generated {
            let path = folder.join("test").with_extension(extension);
            let comment = if extension == "c" { "//" } else { ";" };
            fs::write(&path, format!("{comment} only: {arch}\n{text}"))?;
            if let Some(peer) = peer {
                fs::write(path.with_extension("peer.c"), peer)?;
            }
            let file = TestFile::load(&path)?;
            file.check().with_context(|| format!("cargo xtask fuzz --replay {}", path.display()))?;
            file.clean()?;
        }
        Ok(fs::remove_dir_all(folder)?)
    }
}

impl std::fmt::Display for Generator {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(clap::ValueEnum::to_possible_value(self).ok_or(std::fmt::Error)?.get_name())
    }
}

/// The scalars that a program can make of any bits, which a reference is not.
fn value_types() -> impl Iterator<Item = nilas::ir::Type> {
    nilas::ir::Type::scalars().filter(|&ty| ty != nilas::ir::Type::REF)
}
