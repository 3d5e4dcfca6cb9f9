//! Runs generated tests over a range of seeds. `cargo xtask fuzz` builds and starts it.

use anyhow::{Result, ensure};
use clap::{Parser, ValueEnum};
use nilas_filetests::{Generator, TestFile, arches, reduce, report};
use rayon::prelude::*;
use std::path::PathBuf;

/// Looks for wrong code with generated programs. What fails stays under target/generated/.
#[derive(Parser)]
#[command(bin_name = "cargo xtask fuzz")]
struct Options {
    /// What to generate [default: all]
    #[arg(value_enum)]
    generators: Vec<Generator>,
    /// The first seed [default: a random one]
    #[arg(long)]
    seed: Option<u32>,
    /// How many seeds to try, for each generator and target
    #[arg(long, default_value_t = 100)]
    count: u32,
    /// The target [default: all]
    #[arg(long)]
    arch: Option<String>,
    /// Run one filetest, from anywhere, and generate nothing
    #[arg(long, value_name = "FILE")]
    replay: Option<PathBuf>,
    /// Shrink a Mach filetest that fails, and generate nothing
    #[arg(long, value_name = "FILE")]
    reduce: Option<PathBuf>,
}

fn main() -> Result<()> {
    let options = Options::parse();
    if let Some(path) = options.replay {
        return TestFile::load(&std::path::absolute(path)?)?
            .check()
            .map_err(|error| anyhow::anyhow!(report(&error)));
    }
    if let Some(path) = options.reduce {
        // A panic may be the symptom, and would be reported at every step.
        std::panic::set_hook(Box::new(|_| {}));
        println!("{}", reduce(&std::path::absolute(path)?)?.display());
        return Ok(());
    }
    let first = u64::from(options.seed.unwrap_or_else(|| fastrand::u32(..)));
    let seeds = first..first + u64::from(options.count);
    let generators =
        if options.generators.is_empty() { Generator::value_variants() } else { &options.generators };
    let mut total = 0;
    for arch in options.arch.map_or_else(arches, |arch| vec![arch]) {
        for &generator in generators {
            let failures =
                seeds.clone().into_par_iter().filter(|&seed| fails(generator, seed, &arch)).count();
            println!("{generator} on {arch}, seeds {seeds:?}: {failures} failed");
            total += failures;
        }
    }
    ensure!(total == 0, "{total} generated tests failed");
    Ok(())
}

fn fails(generator: Generator, seed: u64, arch: &str) -> bool {
    let outcome = std::panic::catch_unwind(|| generator.check(seed, arch));
    let outcome = outcome.unwrap_or_else(|_| Err(anyhow::anyhow!("it panics")));
    outcome.inspect_err(|error| eprintln!("{generator} on {arch}, seed {seed}: {}\n", report(error))).is_err()
}
