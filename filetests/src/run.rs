//! The tests that run code: `run:` lines and whole programs.
//!
//! What the file says must be what the interpreter does. That in turn is what the module must do
//! after each list of passes, and natively in each build.

use crate::calls::{self, Call, Claim, Transcript};
use crate::compiler::{Build, Source};
use crate::directives::{Ending, Kind};
use crate::driver::{Driver, TRAP_SIGNALS};
use crate::file::{RUN_LEVELS, TestFile};
use anyhow::{Context, Result, bail, ensure};
use nilas::interp::Stop;
use nilas::ir::Module;
use nilas_toolchain::{APPLE, Tool, Toolchain};
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};

/// How many wrong calls a failure lists.
const SHOWN: usize = 12;
/// The seconds that a program may take.
const PATIENCE: u32 = 60;

/// What every form of a module must do.
#[derive(Default)]
pub struct Expectation {
    pub calls: Vec<Call>,
    pub transcript: Transcript,
    program: Option<Behaviour>,
}

/// What a run of `main` does.
struct Behaviour {
    stdout: Vec<u8>,
    ending: Ending,
}

pub fn check(file: &TestFile) -> Result<()> {
    let builds = file.run_builds();
    let Some(first) = builds.first() else { return Ok(()) };
    let mut sources = file.sources(&first.arch, &RUN_LEVELS)?;
    let expectation = Expectation::after_passes(file, &sources[0])?;
    for builds in builds.chunk_by(|a, b| a.arch == b.arch) {
        if builds[0].arch != first.arch {
            sources = file.sources(&builds[0].arch, &RUN_LEVELS)?;
        }
        expectation.check_natively(file, &sources, builds)?;
    }
    Ok(())
}

impl Expectation {
    /// Does all that needs no target.
    pub fn after_passes(file: &TestFile, source: &Source) -> Result<Expectation> {
        let expectation = Expectation::of(file, source)?;
        if !file.directives.is_native {
            expectation.check_passes(file, source)?;
        }
        Ok(expectation)
    }

    fn of(file: &TestFile, source: &Source) -> Result<Expectation> {
        let (directives, module) = (&file.directives, source.read()?);
        let mut calls = calls::parse(&directives.calls, &module)?;
        let has_main = directives.calls.is_empty() || module.find("main").is_some();
        let transcript = if directives.is_native {
            let claimed = |call: &Call| match &call.claim {
                Claim::Is(outcome) => Ok(outcome.clone()),
                _ => bail!("without the interpreter, {call} needs its results"),
            };
            let stdout = directives.stdout.clone().filter(|_| !has_main).unwrap_or_default();
            Transcript { outcomes: calls.iter().map(claimed).collect::<Result<_>>()?, stdout }
        } else {
            calls::settle(&mut calls, &module, |stop| source.describe(&stop.into_error()))?
        };

        let mut program = None;
        if has_main && directives.tests.iter().any(|test| test.kind == Kind::Run) {
            let mut stated = Behaviour {
                stdout: directives.stdout.clone().unwrap_or_default(),
                ending: directives.ending,
            };
            if !directives.is_native {
                let interpreted =
                    interpret_main(&module).map_err(|stop| source.describe(&stop.into_error()))?;
                stated.stdout = directives.stdout.clone().unwrap_or_else(|| interpreted.stdout.clone());
                stated.check(&interpreted).with_context(|| format!("nilas run {}", source.path.display()))?;
            }
            program = Some(stated);
        }
        Ok(Expectation { calls, transcript, program })
    }

    fn check_passes(&self, file: &TestFile, source: &Source) -> Result<()> {
        let whole = vec!["simplify".to_string()];
        let kinds = file.directives.tests.iter().map(|test| &test.kind);
        let named =
            kinds.filter_map(|kind| if let Kind::Passes(passes) = kind { Some(passes) } else { None });
        for passes in named.filter(|&passes| *passes != whole).chain([&whole]) {
            let module = source.after_passes(passes)?;
            if let Err(error) = self.check_interpreted(&module) {
                let kept = file.folder.join("after-passes.mach");
                std::fs::write(&kept, nilas::ir::text::print(&module))?;
                bail!(error.context(format!(
                    "{} gives {}, which is wrong",
                    source.print_command(passes),
                    kept.display()
                )));
            }
        }
        Ok(())
    }

    fn check_interpreted(&self, module: &Module) -> Result<()> {
        self.check_calls(&calls::replay(&self.calls, module)?)?;
        self.program.as_ref().map_or(Ok(()), |program| program.check(&interpret_main(module)?))
    }

    /// The builds are all for one target.
    fn check_natively(&self, file: &TestFile, sources: &[Source], builds: &[Build]) -> Result<()> {
        let toolchain = Toolchain::new(&builds[0].arch);
        let driver =
            (!self.calls.is_empty()).then(|| Driver::new(&self.calls, &toolchain.arch, &file.folder));
        let (driver, peer) = (driver.transpose()?, peer_object(file, &toolchain)?);
        for (source, build) in
            sources.iter().flat_map(|source| builds.iter().map(move |build| (source, build)))
        {
            let assembly = file.write_assembly(source, build)?;
            let flags = &file.directives.link_flags;
            let wants_lld = flags.iter().any(|flag| flag == "-fuse-ld=lld");
            let linker = if wants_lld { toolchain.gcc_with_lld() } else { toolchain.gcc() };
            let mut linker = linker.arg(&assembly).args(&peer);
            if toolchain.arch != APPLE {
                linker = linker.args(flags).args(["-lm", "-pthread"]);
            }
            let origin = || format!("{} -o {}", source.command(build), assembly.display());
            if let Some(driver) = &driver {
                let found = driver.run(&self.calls, linker.clone(), &assembly.with_extension("driver"));
                found.and_then(|found| self.check_calls(&found)).with_context(origin)?;
            }
            if let Some(program) = &self.program {
                program
                    .check_natively(&toolchain, linker, &assembly.with_extension(""))
                    .with_context(origin)?;
            }
        }
        Ok(())
    }

    pub fn check_calls(&self, found: &Transcript) -> Result<()> {
        let pairs = self.calls.iter().zip(self.transcript.outcomes.iter().zip(&found.outcomes));
        let mut wrong: Vec<_> =
            pairs.filter(|(call, (expected, found))| !call.allows(expected, found)).collect();
        let count = wrong.len();
        wrong.dedup_by_key(|(call, _)| &call.callee.name);
        let lines = wrong
            .iter()
            .take(SHOWN)
            .map(|(call, (expected, found))| format!("\n{call} {found}; right code {expected}"));
        ensure!(count == 0, "{count} of {} calls are wrong:{}", self.calls.len(), lines.collect::<String>());
        check_stdout(&self.transcript.stdout, &found.stdout)
    }
}

impl Behaviour {
    fn check(&self, found: &Behaviour) -> Result<()> {
        ensure!(found.ending == self.ending, "it ends with {:?}, not {:?}", found.ending, self.ending);
        // A trap loses what the C library had not yet written.
        let is_cut_short = self.ending == Ending::Trap && self.stdout.starts_with(&found.stdout);
        if is_cut_short { Ok(()) } else { check_stdout(&self.stdout, &found.stdout) }
    }

    fn check_natively(&self, toolchain: &Toolchain, linker: Tool, program: &Path) -> Result<()> {
        let (linker, command) = (linker.writing(program), toolchain.program(program).within(PATIENCE));
        linker.run()?;
        // A core file, if the system writes one, goes with the test's other files.
        let output = command.clone().in_folder(program.parent().unwrap_or(program)).output()?;
        let ending = match (output.status.code(), output.status.signal()) {
            (Some(status), _) => Ending::Status(status),
            (_, Some(signal)) if TRAP_SIGNALS.contains(&signal) => Ending::Trap,
            _ => bail!("{linker}\n{command}\nit dies of {}", output.status),
        };
        self.check(&Behaviour { stdout: output.stdout, ending })
            .with_context(|| format!("{linker}\n{command}"))
    }
}

fn interpret_main(module: &Module) -> Result<Behaviour, Stop> {
    let mut machine = calls::interpreter(module)?;
    let ending = match machine.run_main(&["test"]) {
        Ok(status) => Ending::Status(status & 0xff),
        Err(Stop::Trap(_)) => Ending::Trap,
        Err(stop) => return Err(stop),
    };
    Ok(Behaviour { stdout: machine.output().to_vec(), ending })
}

fn peer_object(file: &TestFile, toolchain: &Toolchain) -> Result<Option<PathBuf>> {
    let Some(peer) = &file.peer else { return Ok(None) };
    let object = file.folder.join(format!("peer-{}.o", toolchain.arch));
    toolchain.gcc().args(["-O2", "-fasynchronous-unwind-tables", "-c"]).arg(peer).writing(&object).run()?;
    Ok(Some(object))
}

fn check_stdout(expected: &[u8], found: &[u8]) -> Result<()> {
    let same = expected.iter().zip(found).take_while(|(a, b)| a == b).count();
    let line = expected[..same].iter().filter(|&&byte| byte == b'\n').count();
    let show = |text: &[u8]| {
        text.split_inclusive(|&byte| byte == b'\n').nth(line).unwrap_or(b"").escape_ascii().to_string()
    };
    ensure!(
        expected == found,
        "line {} of its output is \"{}\", not \"{}\"",
        line + 1,
        show(found),
        show(expected)
    );
    Ok(())
}
