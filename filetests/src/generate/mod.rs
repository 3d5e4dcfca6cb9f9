//! Makes filetests from seeds. What a seed finds is then a file that anyone can run again.

mod abi;
mod csmith;
mod managed;
mod program;
mod watched;

use crate::{TestFile, batch};
use anyhow::{Context, Result};
use fastrand::Rng;
use nilas_toolchain::work_folder;
use std::fs;
use std::ops::Range;
use std::path::Path;

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
pub enum Generator {
    /// Well-defined Mach programs, against the interpreter after each pass and natively
    Mach,
    /// Mach programs over references, under a collector that moves everything, against the interpreter
    Managed,
    /// Calls between Mach and gcc's code, in both directions, with nilas classifying the structs
    AbiMach,
    /// The same between clang's LLVM IR and gcc's code
    AbiLlvm,
    /// Csmith's C programs through clang, against gcc
    Csmith,
    /// Mach programs under gdb, whose values are held against the interpreter's
    Debugger,
    /// The filetests with random damage, which nilas must compile or refuse
    Mutants,
}

/// The text of a filetest, and of its companions.
#[derive(PartialEq)]
struct Generated {
    extension: &'static str,
    text: String,
    peer: Option<String>,
}

/// What came of some seeds.
#[derive(Default)]
pub struct Tally {
    pub passed_over: u64,
    pub failures: Vec<anyhow::Error>,
}

impl Generator {
    /// Makes the test for one seed and runs it. If it fails, its files stay under `target/generated/`.
    pub fn check(self, seed: u64, arch: &str) -> Result<()> {
        self.check_all(seed..seed + 1, &[arch.into()])?.failures.pop().map_or(Ok(()), Err)
    }

    /// The same for several seeds and targets, which share what work they can.
    pub fn check_all(self, seeds: Range<u64>, arches: &[String]) -> Result<Tally> {
        let folder = work_folder(format!("generated/{self}-{}-{}", arches.join("-"), seeds.start))?;
        let (mut tally, mut files) = (Tally::default(), Vec::new());
        for seed in seeds {
            match self.write_tests(seed, arches, &work_folder(folder.join(seed.to_string()))?) {
                Ok(Some(written)) => files.extend(written),
                Ok(None) => tally.passed_over += 1,
                Err(error) => tally.failures.push(error.context(format!("{self}, seed {seed}"))),
            }
        }
        let (together, alone): (Vec<_>, Vec<_>) = files.iter().partition(|file| batch::admits(file));
        tally.failures.extend(failures_among(&alone));
        if let Err(error) = batch::check(&together, &folder) {
            let culprits = failures_among(&together);
            tally.failures.extend(if culprits.is_empty() { vec![error] } else { culprits });
        }
        if tally.failures.is_empty() {
            files.into_iter().try_for_each(TestFile::clean)?;
            fs::remove_dir_all(folder)?;
        }
        Ok(tally)
    }

    /// `None` if the seed is passed over. A generator that makes no filetest does its checking here.
    fn write_tests(self, seed: u64, arches: &[String], folder: &Path) -> Result<Option<Vec<TestFile>>> {
        let mut tests = Vec::new();
        match self {
            Generator::Mach => tests = shared(arches, |arch| program::generate(seed, arch))?,
            Generator::Managed => tests.push((managed::generate(seed), arches.join(" "))),
            Generator::AbiMach => tests = shared(arches, |arch| abi::through_mach(seed, arch))?,
            Generator::AbiLlvm => tests = shared(arches, |arch| Ok(abi::through_llvm(seed, arch)))?,
            Generator::Csmith => {
                let Some(modules) = csmith::generate(seed, arches, folder)? else { return Ok(None) };
                tests.extend(modules.map(|generated| (generated, arches.join(" "))));
            }
            Generator::Debugger => arches.iter().try_for_each(|arch| watched::check(seed, arch, folder))?,
            Generator::Mutants => crate::mutants::check(seed, folder)?,
        }
        let write = |(index, (Generated { extension, text, peer }, only))| {
            let path = folder.join(format!("test{index}.{extension}"));
            let comment = if extension == "c" { "//" } else { ";" };
            fs::write(&path, format!("{comment} only: {only}\n{text}"))?;
            peer.map(|peer| fs::write(path.with_extension("peer.c"), peer)).transpose()?;
            TestFile::load(&path)
        };
        tests.into_iter().enumerate().map(write).collect::<Result<_>>().map(Some)
    }
}

/// Each distinct test, and the targets that have it.
fn shared(arches: &[String], make: impl Fn(&str) -> Result<Generated>) -> Result<Vec<(Generated, String)>> {
    let mut tests: Vec<(Generated, String)> = Vec::new();
    for arch in arches {
        let generated = make(arch)?;
        match tests.iter_mut().find(|(known, _)| *known == generated) {
            Some((_, only)) => *only += &format!(" {arch}"),
            None => tests.push((generated, arch.clone())),
        }
    }
    Ok(tests)
}

fn failures_among(files: &[&TestFile]) -> Vec<anyhow::Error> {
    let check = |file: &&TestFile| {
        file.check().with_context(|| format!("cargo xtask fuzz --replay {}", file.path.display())).err()
    };
    files.iter().filter_map(check).collect()
}

/// Whether a seed's tests are also compiled with debug information, which takes several times as long.
fn is_described(seed: u64) -> bool {
    seed.is_multiple_of(4)
}

/// The `test: run` lines: `-O2` and one of the other levels, each as likely as not with few registers.
fn builds(seed: u64, mut random: Rng) -> String {
    let debug = if is_described(seed) { "" } else { " -g0" };
    let line = |level| {
        let registers =
            if random.bool() { format!(" --registers={}", random.u8(6..10)) } else { String::new() };
        format!("; test: run -O{level}{debug}{registers}\n")
    };
    [2, u64::from(seed.is_multiple_of(3))].map(line).concat()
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
