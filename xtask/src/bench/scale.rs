//! Checks that compile time and memory grow in step with the input, and that the code stays right.

use super::Subject;
use super::measure::measure;
use super::report::Figures;
use super::shapes::Shape;
use anyhow::{Result, ensure};
use clap::ValueEnum;
use nilas_toolchain::{Tool, work_folder};

/// How many times more an input ten times as large may cost.
const TIME_LIMIT: f64 = 15.0;
const MEMORY_LIMIT: f64 = 12.0;

#[derive(clap::Args)]
pub struct Options {
    /// The shapes [default: all]
    #[arg(value_enum)]
    shapes: Vec<Shape>,
    #[command(flatten)]
    subject: Subject,
    /// The smaller of the two sizes
    #[arg(long, default_value_t = 10_000, value_parser = clap::value_parser!(u64).range(1..=1_000_000))]
    size: u64,
    /// How often each is compiled; the best time counts
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u32).range(1..))]
    rounds: u32,
    /// Only compile: assembling and interpreting take most of the time
    #[arg(long)]
    no_run: bool,
}

pub fn run(options: &Options) -> Result<()> {
    let compiler = options.subject.compiler()?;
    let shapes = if options.shapes.is_empty() { Shape::value_variants() } else { &options.shapes };
    println!("From N = {} to {}", options.size, 10 * options.size);
    println!("shape       small s  large s  growth  small MB  large MB  growth");
    let mut failed = 0;
    for &shape in shapes {
        if let Err(error) = compare_sizes(shape, options, &compiler) {
            eprintln!("{}: {error:#}", shape.name());
            failed += 1;
        }
    }
    ensure!(failed == 0, "{failed} of {} shapes failed", shapes.len());
    Ok(())
}

fn compare_sizes(shape: Shape, options: &Options, compiler: &Tool) -> Result<()> {
    let sample = |size| sample(shape, size, options, compiler);
    let (small, large) = (sample(options.size)?, sample(10 * options.size)?);
    let (time, memory) =
        (large.compile_seconds / small.compile_seconds, large.peak_megabytes / small.peak_megabytes);
    print!("{:10} {:8.3} {:8.3} {time:7.1} ", shape.name(), small.compile_seconds, large.compile_seconds);
    println!("{:9.0} {:9.0} {memory:7.1}", small.peak_megabytes, large.peak_megabytes);
    ensure!(time <= TIME_LIMIT, "time grows more than {TIME_LIMIT} times");
    ensure!(memory <= MEMORY_LIMIT, "memory grows more than {MEMORY_LIMIT} times");
    Ok(())
}

/// The module stays under `target/bench/scale/`, for a profiler.
fn sample(shape: Shape, size: u64, options: &Options, compiler: &Tool) -> Result<Figures> {
    let module = work_folder("bench/scale")?.join(format!("{}-{size}.{}", shape.name(), shape.extension()));
    let (assembly, program) = (module.with_extension("s"), module.with_extension(""));
    std::fs::write(&module, shape.module(size))?;
    let mut figures = Figures::UNMEASURED;
    for _ in 0..options.rounds {
        figures
            .add_compilation(&measure(compiler.clone().args(shape.flags()).arg(&module).writing(&assembly))?);
    }
    if options.no_run {
        return Ok(figures);
    }
    let toolchain = options.subject.toolchain();
    toolchain.gcc().arg(&assembly).writing(&program).within(900).run()?;
    let interpreted = compiler.without_arguments().arg("run").arg(&module).within(900).run()?;
    ensure!(
        toolchain.program(&program).run()? == interpreted,
        "at N = {size}, its checksum is not the interpreter's"
    );
    Ok(figures)
}
