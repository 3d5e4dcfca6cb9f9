//! Builds `bin/guided.rs` with coverage counters, and runs it on each language.

use crate::mutants::{Sample, samples};
use crate::{TestFile, paths};
use anyhow::{Result, ensure};
use nilas::Language;
use nilas_toolchain::{HOST, Toolchain, root, work_folder};
use std::path::PathBuf;
use std::process::Command;

/// What cargo-fuzz passes, less its sanitizer: safe Rust needs none, and then a stable toolchain will do.
const RUSTFLAGS: &str = "-Cpasses=sancov-module -Cllvm-args=-sanitizer-coverage-level=3 \
    -Cllvm-args=-sanitizer-coverage-inline-8bit-counters -Cllvm-args=-sanitizer-coverage-pc-table";

const MAX_BYTES: usize = 12_000;

/// Each language's corpus stays under `target/guided/`, so the next run goes on from there.
pub fn fuzz_guided(languages: &[Language], seconds: u32) -> Result<()> {
    let (program, mut samples) = (build()?, samples()?);
    if languages.contains(&Language::Llvm) {
        samples.extend(samples_from_clang()?);
    }
    for &language in languages {
        let name = format!("{language:?}").to_lowercase();
        let corpus = work_folder(format!("guided/{name}"))?;
        for (index, sample) in samples.iter().filter(|sample| sample.language == language).enumerate() {
            std::fs::write(corpus.join(format!("sample{index}")), &sample.text)?;
        }
        let limits = [format!("-max_total_time={seconds}"), format!("-max_len={MAX_BYTES}")];
        let mut fuzzer = Command::new(&program);
        fuzzer.env("NILAS_LANGUAGE", &name).arg(&corpus).args(limits);
        fuzzer.arg(format!("-artifact_prefix={}-", corpus.display()));
        fuzzer.args(["-timeout=20", "-verbosity=0", "-print_funcs=0", "-print_final_stats=1"]);
        ensure!(
            fuzzer.status()?.success(),
            "{fuzzer:?} found a fault; give it the file in place of the folder to see that again"
        );
        println!("{name}: no fault in {seconds} seconds");
    }
    Ok(())
}

/// The small filetests in C, which bring attributes and debug metadata.
fn samples_from_clang() -> Result<Vec<Sample>> {
    let mut sources = Vec::new();
    for path in paths()? {
        let file = TestFile::load(&path)?;
        if file.source.is_c() && file.source.text.len() <= MAX_BYTES / 10 {
            sources.extend(file.sources(&file.arches()[0], &[0, 2])?);
        }
    }
    let texts = sources.into_iter().map(|source| source.text).filter(|text| text.len() <= MAX_BYTES);
    Ok(texts.map(|text| Sample { language: Language::Llvm, text }).collect())
}

fn build() -> Result<PathBuf> {
    // Naming the target keeps the flags from build scripts.
    let triple = Toolchain::new(HOST).triple();
    let mut cargo = Command::new(std::env::var_os("CARGO").unwrap_or("cargo".into()));
    cargo.current_dir(root()).env("RUSTFLAGS", RUSTFLAGS).args(["build", "--target", &triple]);
    cargo.args(["--profile=guided", "--package=nilas-filetests", "--bin=guided", "--features=guided"]);
    ensure!(cargo.status()?.success(), "{cargo:?} failed");
    Ok(work_folder(triple)?.join("guided/guided"))
}
