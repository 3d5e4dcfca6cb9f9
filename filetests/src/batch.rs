//! Makes the `run:` lines of many filetests in one program for each target, which saves most of the links
//! and emulators that they would start one by one.

use crate::calls::Call;
use crate::compiler::Source;
use crate::driver::Driver;
use crate::file::TestFile;
use crate::run::Expectation;
use anyhow::Result;
use nilas_toolchain::Toolchain;
use std::path::Path;

/// Whether a file only calls functions of its own, on Linux.
pub fn admits(file: &TestFile) -> bool {
    let is_for_linux = file.arches().iter().all(|arch| crate::arches().contains(arch));
    is_for_linux && !file.directives.calls.is_empty() && file.peer.is_none() && !file.source.is_c()
}

/// A failure does not say which file is at fault.
pub fn check(files: &[&TestFile], folder: &Path) -> Result<()> {
    let expectations = files.iter().map(|file| Expectation::after_passes(file, &file.source));
    let expectations = expectations.collect::<Result<Vec<_>>>()?;
    for arch in crate::arches() {
        let (mut whole, mut assemblies) = (Expectation::default(), Vec::new());
        for (file, expectation) in files.iter().zip(&expectations) {
            for build in file.run_builds().iter().filter(|build| build.arch == arch) {
                let suffix = format!(".{}", assemblies.len());
                let path = folder.join(format!("{arch}{suffix}.s"));
                std::fs::write(&path, renamed(&file.source, &expectation.calls, &suffix).compile(build)?)?;
                assemblies.push(path);
                whole.calls.extend(expectation.calls.iter().map(|call| call.with_suffix(&suffix)));
                whole.transcript.outcomes.extend_from_slice(&expectation.transcript.outcomes);
                whole.transcript.stdout.extend_from_slice(&expectation.transcript.stdout);
            }
        }
        if !assemblies.is_empty() {
            let linker = Toolchain::new(&arch).gcc().args(assemblies).arg("-lm").within(900);
            let driver = Driver::new(&whole.calls, &arch, folder)?;
            whole.check_calls(&driver.run(&whole.calls, linker, &folder.join(&arch))?)?;
        }
    }
    Ok(())
}

/// Gives each function that is called a longer name. The file must export nothing else.
fn renamed(source: &Source, calls: &[Call], suffix: &str) -> Source {
    let mut text = String::new();
    for piece in
        source.text.split_inclusive(|letter: char| !letter.is_alphanumeric() && !"@_.".contains(letter))
    {
        let (word, end) = piece.split_at(piece.floor_char_boundary(piece.len() - 1));
        let is_called =
            word.strip_prefix('@').is_some_and(|name| calls.iter().any(|call| call.callee.name == name));
        text.extend([word, if is_called { suffix } else { "" }, end]);
    }
    Source { text, path: source.path.clone() }
}
