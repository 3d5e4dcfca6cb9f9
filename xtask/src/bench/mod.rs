//! The benchmarks: real C programs beside LLVM, and generated inputs that grow.

mod chart;
mod compare;
mod corpus;
mod mach_shapes;
mod measure;
mod report;
mod scale;
mod shapes;

use anyhow::{Context, Result};
use nilas_toolchain::{HOST, Tool, Toolchain, work_folder};

#[derive(clap::Subcommand)]
pub enum Bench {
    /// Build each program's LLVM IR, and print its path
    Ir(compare::Options),
    /// Check that each program prints what LLVM's build of it prints
    Check(compare::Options),
    /// Compare compile time, memory, run time and size with LLVM's
    Time(compare::Options),
    /// Report how compile time and memory grow when the input grows tenfold
    Scale(scale::Options),
}

/// What is measured.
#[derive(clap::Args)]
struct Subject {
    /// The command that runs nilas, with any flags [default: a release build of this checkout]
    #[arg(long, value_name = "COMMAND")]
    nilas: Option<String>,
    /// The target; a foreign one runs under qemu, where run times mean little
    #[arg(long, default_value = HOST)]
    arch: String,
}

impl Bench {
    pub fn run(self) -> Result<()> {
        match self {
            Bench::Ir(options) => compare::print_paths(&options),
            Bench::Check(options) => compare::check(&options),
            Bench::Time(options) => compare::time(&options),
            Bench::Scale(options) => scale::run(&options),
        }
    }
}

impl Subject {
    fn toolchain(&self) -> Toolchain {
        Toolchain::new(&self.arch)
    }

    /// The command that compiles for the target, given an input and an output.
    fn compiler(&self) -> Result<Tool> {
        let nilas = match &self.nilas {
            Some(command) => {
                let words = shlex::split(command).context("--nilas has an open quote")?;
                let (program, flags) = words.split_first().context("--nilas is empty")?;
                Tool::new(program).args(flags)
            }
            None => {
                crate::run(crate::cargo().args(["build", "--release", "--package=nilas", "--bin=nilas"]))?;
                Tool::new(work_folder("release")?.join("nilas"))
            }
        };
        Ok(nilas.arg("-t").arg(self.toolchain().triple()))
    }
}
