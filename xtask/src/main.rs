//! The project's chores, behind `cargo xtask`.

mod bench;
mod packages;
mod ship;

use anyhow::{Context, Result, ensure};
use clap::Parser;
use std::process::Command;

#[derive(Parser)]
#[command(bin_name = "cargo xtask", about = "The project's chores")]
enum Chore {
    /// Install the Debian packages that the other chores need and that are missing
    Setup,
    /// Run every test, or those whose name contains FILTER
    Test { filter: Option<String> },
    /// Run the tests, and accept the snapshots that changed
    Bless { filter: Option<String> },
    /// Build the commands statically, into an archive under target/dist
    Dist,
    /// Install nilas from its packages outside the checkout, and build a crate that depends on it
    CheckInstall,
    /// Check the scripts of `nilas explain`, and test its page in Chromium. It needs Node.js 20.19 or later
    Page,
    /// Measure nilas on real programs, or on inputs that grow
    #[command(subcommand)]
    Bench(bench::Bench),
    /// List the operations of Mach that a target does not lower yet
    Missing { target: String },
    /// Look for wrong code with generated programs
    #[command(disable_help_flag = true)]
    Fuzz {
        #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
        arguments: Vec<String>,
    },
}

fn main() -> Result<()> {
    let chore = Chore::parse();
    if !matches!(chore, Chore::Dist | Chore::CheckInstall) {
        packages::install_missing()?;
    }
    let test = ["test", "--workspace", "--no-fail-fast", "--quiet"];
    match chore {
        Chore::Setup => Ok(()),
        Chore::Test { filter } => run(cargo().args(test).args(filter)),
        Chore::Bless { filter } => run(cargo().args(test).args(filter).env("INSTA_UPDATE", "always")),
        Chore::Dist => ship::dist::make(),
        Chore::CheckInstall => ship::install::check(),
        Chore::Page => check_page(),
        Chore::Bench(bench) => bench.run(),
        Chore::Missing { target } => {
            run(cargo().args(["run", "--quiet", "--package=nilas-filetests", "--bin=missing", "--", &target]))
        }
        Chore::Fuzz { arguments } => run(cargo()
            .args(["run", "--profile=quick", "--package=nilas-filetests", "--bin=fuzz", "--"])
            .args(arguments)),
    }
}

fn check_page() -> Result<()> {
    run(cargo().args(["build", "--quiet", "--bin=nilas"]))?;
    let (folder, nilas) =
        (nilas_toolchain::root().join("explain"), nilas_toolchain::work_folder("debug")?.join("nilas"));
    for words in [&["ci", "--no-audit", "--no-fund"][..], &["run", "check"], &["test"]] {
        run(Command::new("npm").args(words).current_dir(&folder).env("NILAS", &nilas))?;
    }
    Ok(())
}

fn cargo() -> Command {
    let mut command = Command::new(std::env::var_os("CARGO").unwrap_or("cargo".into()));
    command.current_dir(nilas_toolchain::root());
    command
}

/// Runs a command on this terminal.
fn run(command: &mut Command) -> Result<()> {
    let status = command.status().with_context(|| format!("cannot run {command:?}"))?;
    ensure!(status.success(), "{command:?} ended with {status}");
    Ok(())
}
