//! Builds a filetest for macOS too, and runs what it runs. Its patterns are for ELF, and are left out.

use crate::compiler::Build;
use crate::directives::Kind;
use crate::file::{RUN_LEVELS, TestFile};
use anyhow::{Context, Result};
use nilas_toolchain::{APPLE, Tool, Toolchain};
use std::fs;
use std::path::Path;

const ARCH: &str = "aarch64";

impl TestFile {
    /// `None` if it is for other targets, or says that it needs ELF, or is meant to fail.
    pub fn for_apple(mut self) -> Result<Option<TestFile>> {
        let suits = |arch: &Option<String>| arch.as_deref().is_none_or(|arch| arch == ARCH);
        let directives = &mut self.directives;
        let is_faulty = directives.tests.iter().any(|test| test.kind == Kind::Error);
        directives.tests.retain(|test| suits(&test.arch) && test.kind != Kind::Print);
        let is_idle = directives.tests.is_empty() && directives.calls.is_empty();
        if is_faulty || is_idle || directives.needs_elf || !suits(&directives.only) {
            return Ok(None);
        }
        directives.tests.iter_mut().for_each(|test| test.arch = None);
        directives.only = Some(APPLE.into());
        self.folder.push("apple");
        fs::create_dir_all(&self.folder)?;
        Ok(Some(self))
    }

    pub fn check_on_apple(&self) -> Result<()> {
        for (source, level) in self.sources(APPLE, &RUN_LEVELS)?.iter().cycle().zip(RUN_LEVELS) {
            let build = Build { arch: APPLE.into(), level, extras: Default::default() };
            let assembly = self.folder.join(format!("debug-O{level}.s"));
            fs::write(&assembly, source.compile_for_debugger(&build)?)?;
            self.check_object(&assembly).with_context(|| source.command(&build) + " -g")?;
        }
        if self.directives.needs_linux { Ok(()) } else { crate::run::check(self) }
    }

    /// Assembles and links, and verifies the debug information before and after.
    fn check_object(&self, assembly: &Path) -> Result<()> {
        let [object, library, bundle] =
            ["o", "dylib", "dSYM"].map(|extension| assembly.with_extension(extension));
        let (clang, verify) =
            (Toolchain::new(APPLE).gcc(), Tool::llvm("llvm-dwarfdump").args(["--verify", "--quiet"]));
        clang.clone().arg("-c").arg(assembly).writing(&object).run_silently()?;
        verify.clone().arg(&object).run_silently()?;
        // What has a peer may need it to link, and is linked with it to run.
        if self.peer.is_some() && !self.directives.needs_linux {
            return Ok(());
        }
        clang.arg("-shared").arg(&object).writing(&library).run_silently()?;
        if self.directives.tests.iter().any(|test| matches!(test.kind, Kind::Debug(_))) {
            Tool::llvm("dsymutil").arg(&library).writing(&bundle).run_silently()?;
            verify.arg(&bundle).run_silently()?;
        }
        Ok(())
    }
}
