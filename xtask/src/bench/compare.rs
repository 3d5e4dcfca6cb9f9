//! Gives each program of the corpus to nilas and to LLVM, runs the results, and takes their figures.

use super::corpus::{Flavor, drivers, programs};
use super::measure::measure;
use super::report::{Figures, Report};
use super::{Subject, chart};
use anyhow::{Result, ensure};
use nilas_toolchain::{Tool, Toolchain};
use object::{Object, ObjectSection};
use std::fs;
use std::path::{Path, PathBuf};

/// A compilation that takes this many seconds is steady enough to be timed once.
const LONG_COMPILATION: f64 = 2.0;

#[derive(clap::Args)]
pub struct Options {
    /// The programs [default: all]
    names: Vec<String>,
    #[command(flatten)]
    subject: Subject,
    #[arg(long, value_enum, default_value = "scalar")]
    flavor: Flavor,
    /// How many times `time` takes each figure; it reports the best
    #[arg(long, default_value_t = 5, value_parser = clap::value_parser!(u32).range(1..))]
    rounds: u32,
    /// Time nilas with this flag too, as in `--also=-O0`; may be repeated
    #[arg(long, value_name = "FLAG", allow_hyphen_values = true)]
    also: Vec<String>,
    /// Time the way to an object file, assembler included, in place of that to assembly
    #[arg(long)]
    objects: bool,
    /// Draw compile time against run time in this SVG file
    #[arg(long, value_name = "FILE")]
    chart: Option<PathBuf>,
}

struct BackEnd {
    label: String,
    compiler: Tool,
    /// None if the compiler writes an object.
    assembler: Option<Tool>,
}

pub fn print_paths(options: &Options) -> Result<()> {
    for program in programs(&options.names)? {
        println!("{}", program.build(&options.subject.toolchain(), options.flavor)?.display());
    }
    Ok(())
}

pub fn check(options: &Options) -> Result<()> {
    for_each_program(options, &[nilas(options, None)?], 1, |name, _| println!("{name}: right"))
}

pub fn time(options: &Options) -> Result<()> {
    let mut back_ends = peers(options);
    back_ends.push(nilas(options, None)?);
    for flag in &options.also {
        back_ends.push(nilas(options, Some(flag))?);
    }
    let mut report = Report::start(back_ends.iter().map(|back_end| back_end.label.clone()).collect());
    let outcome =
        for_each_program(options, &back_ends, options.rounds, |name, figures| report.add(name, figures));
    report.finish();
    outcome?;
    options.chart.iter().try_for_each(|path| Ok(fs::write(path, chart::draw(&report.standings()))?))
}

/// Goes on past a program that fails.
fn for_each_program(
    options: &Options,
    back_ends: &[BackEnd],
    rounds: u32,
    mut take: impl FnMut(&str, Vec<Figures>),
) -> Result<()> {
    let (toolchain, programs) = (options.subject.toolchain(), programs(&options.names)?);
    let mut failed = 0;
    for program in &programs {
        let module = program.build(&toolchain, options.flavor);
        match module.and_then(|module| sample(&module, &toolchain, back_ends, rounds)) {
            Ok(figures) => take(&program.name, figures),
            Err(error) => {
                eprintln!("{}: {error:#}", program.name);
                failed += 1;
            }
        }
    }
    ensure!(failed == 0, "{failed} of {} programs failed", programs.len());
    Ok(())
}

fn nilas(options: &Options, flag: Option<&str>) -> Result<BackEnd> {
    Ok(BackEnd {
        label: flag.map_or("nilas".into(), |flag| format!("nilas {flag}")),
        compiler: options.subject.compiler()?.args(flag).args(options.objects.then_some("-c")),
        assembler: (!options.objects).then(|| options.subject.toolchain().gcc()),
    })
}

/// The first is the reference. GNU as rejects llc's debug directives, so clang assembles for these.
fn peers(options: &Options) -> Vec<BackEnd> {
    let clang = || options.subject.toolchain().clang();
    let peer = |label: &str, compiler| BackEnd {
        label: label.into(),
        compiler,
        assembler: (!options.objects).then(clang),
    };
    let llc = |level| {
        let llc =
            Tool::llvm("llc").args(["-relocation-model=pic", "-asm-verbose=false", "-addrsig=false", level]);
        llc.args(options.objects.then_some("-filetype=obj"))
    };
    match options.flavor {
        Flavor::Naive => {
            let form = if options.objects { "-c" } else { "-S" };
            vec![peer("clang -O2", clang().args(Flavor::Scalar.clang_flags()).arg(form))]
        }
        _ => vec![peer("llc -O2", llc("-O2")), peer("llc -O0", llc("-O0"))],
    }
}

/// The back ends take turns, so that a noisy machine slows all of them alike.
fn sample(module: &Path, toolchain: &Toolchain, back_ends: &[BackEnd], rounds: u32) -> Result<Vec<Figures>> {
    let (scratch, expected) = (tempfile::tempdir()?, expected_output(module, toolchain)?);
    let assembly = |index: usize| scratch.path().join(format!("{index}.s"));
    let mut all = vec![Figures::UNMEASURED; back_ends.len()];
    for round in 0..rounds {
        for (index, (back_end, figures)) in back_ends.iter().zip(&mut all).enumerate() {
            if round == 0 || figures.compile_seconds < LONG_COMPILATION {
                figures.add_compilation(&measure(
                    back_end.compiler.clone().arg(module).writing(&assembly(index)),
                )?);
            }
        }
    }
    let mut programs = Vec::new();
    for (index, (back_end, figures)) in back_ends.iter().zip(&mut all).enumerate() {
        let object = assembly(index).with_extension("o");
        match back_end.assembler.clone() {
            Some(assembler) => _ = assembler.arg("-c").arg(assembly(index)).writing(&object).run()?,
            None => fs::rename(assembly(index), &object)?,
        }
        add_sizes(&object, figures)?;
        programs.push(link(&object, toolchain)?);
    }
    for _ in 0..rounds {
        for ((back_end, program), figures) in back_ends.iter().zip(&programs).zip(&mut all) {
            let usage = measure(program.clone())?;
            ensure!(
                usage.stdout == expected,
                "built by {}, it prints something else than LLVM's build",
                back_end.label
            );
            figures.run_seconds = figures.run_seconds.min(usage.seconds);
        }
    }
    Ok(all)
}

fn add_sizes(object: &Path, figures: &mut Figures) -> Result<()> {
    let bytes = fs::read(object)?;
    for section in object::File::parse(&*bytes)?.sections() {
        let (name, kilobytes) = (section.name()?, section.size() as f64 / 1024.0);
        if name.starts_with(".text") {
            figures.text_kilobytes += kilobytes;
            figures.hot_kilobytes += if name.starts_with(".text.unlikely") { 0.0 } else { kilobytes };
        }
    }
    Ok(())
}

/// Gives the command that runs the program.
fn link(object: &Path, toolchain: &Toolchain) -> Result<Tool> {
    let program = object.with_extension("");
    toolchain
        .gcc()
        .arg("-O2")
        .arg(object)
        .arg(drivers().join("checks.c"))
        .args(["-lm", "-pthread"])
        .writing(&program)
        .run()?;
    Ok(toolchain.program(&program).within(300))
}

fn expected_output(module: &Path, toolchain: &Toolchain) -> Result<Vec<u8>> {
    let (kept, object) = (module.with_extension("out"), module.with_extension("o"));
    if !kept.exists() {
        toolchain
            .clang()
            .args(["-O1", "-fPIE", "-w", "-c"])
            .arg(module)
            .writing(&object)
            .within(900)
            .run()?;
        fs::write(&kept, link(&object, toolchain)?.run()?)?;
    }
    Ok(fs::read(kept)?)
}
