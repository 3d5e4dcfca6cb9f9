//! `nilas reduce`: shrinks a module while a command still fails on it in the same way.

use super::Failure;
use super::input::Input;
use super::output::Output;
use nilas::ir::Module;
use nilas::ir::text::print;
use std::io;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

/// An edit may make a loop endless. A run is stopped after so many times the first one's, and a second.
const PATIENCE: u32 = 10;

/// The user's command, and the folder for the files that it reads and writes.
struct Trial<'a> {
    words: &'a [String],
    folder: tempfile::TempDir,
    limit: Duration,
}

/// How a command fails.
#[derive(PartialEq)]
struct Symptom {
    status: ExitStatus,
    /// The first line of its standard error, without the digits.
    opening: String,
}

pub fn reduce(path: &Path, output: &Output, words: &[String]) -> Result<(), Failure> {
    output.refuse_to_overwrite(path)?;
    let module = super::read_verified(&Input::read(path)?, path)?;
    let cannot_run = |error: io::Error| Failure::new(format!("cannot run `{}`: {error}", words[0]));
    let mut trial = Trial { words, folder: tempfile::tempdir().map_err(cannot_run)?, limit: Duration::MAX };
    let start = Instant::now();
    let symptom = trial.run(&module).map_err(cannot_run)?;
    if symptom.status.success() {
        return Err(Failure::new("the command does not fail on this module, written as Mach"));
    }
    trial.limit = start.elapsed() * PATIENCE + Duration::from_secs(1);
    let module = nilas::reduce(module, |module| trial.run(module).is_ok_and(|found| found == symptom));
    output.write(print(&module).as_bytes())
}

impl Trial<'_> {
    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    fn run(&self, module: &Module) -> io::Result<Symptom> {
        let (candidate, errors) = (self.path("candidate.mach"), self.path("errors"));
        std::fs::write(&candidate, print(module))?;
        let mut command = Command::new(&self.words[0]);
        command.args(self.words[1..].iter().map(|word| word.replace("{}", &candidate.to_string_lossy())));
        if !self.words[1..].iter().any(|word| word.contains("{}")) {
            command.arg(&candidate);
        }
        command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(std::fs::File::create(&errors)?);
        let status = self.wait(command.spawn()?)?;
        let errors = std::fs::read(errors)?;
        let errors = String::from_utf8_lossy(&errors);
        let opening = errors.trim_start().lines().next().unwrap_or_default();
        Ok(Symptom { status, opening: opening.replace(|letter: char| letter.is_ascii_digit(), "") })
    }

    fn wait(&self, mut child: std::process::Child) -> io::Result<ExitStatus> {
        let start = Instant::now();
        while start.elapsed() < self.limit {
            if let Some(status) = child.try_wait()? {
                return Ok(status);
            }
            std::thread::sleep(Duration::from_millis(1) + start.elapsed() / 16);
        }
        child.kill()?;
        child.wait()?;
        Err(io::ErrorKind::TimedOut.into())
    }
}
