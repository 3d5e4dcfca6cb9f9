//! Each file under `filetests/` as a test of its own, and the first few seeds of each generator.

use anyhow::Result;
use libtest_mimic::{Arguments, Trial};
use nilas_filetests::{Generator, TestFile, arches, paths, report};
use nilas_toolchain::APPLE;

/// How many seeds of each generator run. `cargo xtask fuzz` runs more.
const SEEDS: [(Generator, u64); 6] = [
    (Generator::Mach, 24),
    (Generator::Managed, 6),
    (Generator::AbiMach, 3),
    (Generator::AbiLlvm, 2),
    (Generator::Csmith, 3),
    (Generator::Debugger, 2),
];

/// These stop at a `return`, at the start of a handler with parameters, under a call that passes 2^31, and
/// after a move between slots that borrows a register.
const DEBUGGER_SEEDS: [u64; 4] = [920003, 920004, 920005, 930007];

/// How many times the calls of macOS's ABI are held against clang's.
const APPLE_SEEDS: u64 = 3;

fn main() -> Result<()> {
    let mut trials = Vec::new();
    for path in paths()? {
        // A file that does not load fails below.
        if let Ok(Some(file)) = TestFile::load(&path).and_then(TestFile::for_apple) {
            trials.push(trial(format!("apple/{}", TestFile::name(&path)), move || file.check_on_apple()));
        }
        trials.push(trial(TestFile::name(&path), move || TestFile::load(&path)?.check()));
    }
    for (generator, count) in SEEDS {
        let pinned = DEBUGGER_SEEDS.into_iter().filter(|_| matches!(generator, Generator::Debugger));
        for (seed, arch) in
            (1..=count).chain(pinned).flat_map(|seed| arches().into_iter().map(move |arch| (seed, arch)))
        {
            trials.push(trial(format!("generated/{generator}-{arch}-{seed}"), move || {
                generator.check(seed, &arch)
            }));
        }
    }
    for generator in [Generator::AbiMach, Generator::AbiLlvm] {
        for seed in 1..=APPLE_SEEDS {
            trials.push(trial(format!("generated/{generator}-{APPLE}-{seed}"), move || {
                generator.check(seed, APPLE)
            }));
        }
    }
    trials.push(trial("generated/mutants".into(), || Generator::Mutants.check(1, nilas_toolchain::HOST)));
    libtest_mimic::run(&Arguments::from_args(), trials).exit()
}

fn trial(name: String, test: impl FnOnce() -> Result<()> + Send + 'static) -> Trial {
    Trial::test(name, || test().map_err(|error| report(&error).into()))
}
