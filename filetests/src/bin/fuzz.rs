//! Runs generated tests over a range of seeds. `cargo xtask fuzz` builds and starts it.

use anyhow::{Result, ensure};
use clap::{Parser, ValueEnum};
use nilas::Language;
use nilas_filetests::{Generator, Tally, TestFile, arches, fuzz_guided, reduce, report};
use rayon::prelude::*;
use std::path::PathBuf;

/// So many seeds share one program.
const BATCH: u64 = 20;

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
    /// Let libFuzzer damage text in these languages, and generate nothing: mach, llvm or qbe
    #[arg(long, value_name = "LANGUAGE", num_args = 1..)]
    guided: Vec<Language>,
    /// How long libFuzzer has for each
    #[arg(long, default_value_t = 120, requires = "guided")]
    seconds: u32,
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
    if !options.guided.is_empty() {
        return fuzz_guided(&options.guided, options.seconds);
    }
    let first = u64::from(options.seed.unwrap_or_else(|| fastrand::u32(..)));
    let seeds = first..first + u64::from(options.count);
    let generators =
        if options.generators.is_empty() { Generator::value_variants() } else { &options.generators };
    let (arches, mut total) = (options.arch.map_or_else(arches, |arch| vec![arch]), 0);
    for &generator in generators {
        let batches = seeds.clone().step_by(BATCH as usize).map(|first| first..seeds.end.min(first + BATCH));
        let tallies = batches.par_bridge().map(|seeds| {
            let tally = generator.check_all(seeds, &arches)?;
            tally.failures.iter().for_each(|failure| eprintln!("{}\n", report(failure)));
            Ok(tally)
        });
        let tallies = tallies.collect::<Result<Vec<Tally>>>()?;
        let failed: usize = tallies.iter().map(|tally| tally.failures.len()).sum();
        let passed_over: u64 = tallies.iter().map(|tally| tally.passed_over).sum();
        println!(
            "{generator} on {}, seeds {seeds:?}: {passed_over} passed over, {failed} failed",
            arches.join(", ")
        );
        total += failed;
    }
    ensure!(total == 0, "{total} generated tests failed");
    Ok(())
}
