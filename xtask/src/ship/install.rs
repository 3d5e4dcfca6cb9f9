//! Uses the packages as someone without the checkout would: installs the commands, and depends on the library.

use super::{VERSION, expect_output, try_commands};
use crate::{cargo, run};
use anyhow::{Result, ensure};
use nilas_toolchain::{HOST, Tool, root};
use std::fmt::Write;
use std::fs;
use std::path::Path;
use std::process::Command;

/// The `nilas` package is no place for these.
const LEFT_BEHIND: [&str; 4] = ["bench", "clients", "filetests", "tests"];

pub fn check() -> Result<()> {
    let scratch = tempfile::tempdir()?;
    let (folder, builds) = (scratch.path(), scratch.path().join("target"));
    unpack_packages(folder, &builds)?;
    let package = folder.join(format!("nilas-{VERSION}"));
    for name in LEFT_BEHIND {
        ensure!(!package.join(name).exists(), "the package `nilas` holds `{name}`");
    }

    // The packaged lock file expects the other packages in a registry. This one pins the same dependencies.
    fs::copy(root().join("Cargo.lock"), package.join("Cargo.lock"))?;
    Tool::new(cargo().get_program()).args(["update", "--workspace"]).in_folder(&package).run()?;
    let install = ["install", "--quiet", "--debug", "--locked", "--path=.", "--root=.."];
    run(cargo_in(&package, &builds).args(install))?;
    try_commands(&folder.join("bin"))?;

    let user = folder.join("user");
    write_user(&user)?;
    run(cargo_in(&user, &builds).args(["build", "--quiet"]))?;
    expect_output(Tool::new(builds.join("debug/user")), "built\n")
}

/// Leaves a configuration beside them, by which they stand in for the registry's.
fn unpack_packages(folder: &Path, builds: &Path) -> Result<()> {
    let package = ["package", "--quiet", "--workspace", "--no-verify", "--allow-dirty", "--target-dir"];
    run(cargo().args(package).arg(builds))?;
    let mut config = String::from("[profile.dev]\ndebug = false\nincremental = false\n\n[patch.crates-io]\n");
    let suffix = format!("-{VERSION}.crate");
    for entry in fs::read_dir(builds.join("package"))? {
        let entry = entry?;
        if let Some(name) = entry.file_name().to_string_lossy().strip_suffix(&suffix) {
            Tool::new("tar").arg("-xf").arg(entry.path()).in_folder(folder).run_silently()?;
            writeln!(config, "{name} = {{ path = \"{name}-{VERSION}\" }}")?;
        }
    }
    fs::create_dir(folder.join(".cargo"))?;
    Ok(fs::write(folder.join(".cargo/config.toml"), config)?)
}

/// A crate that depends on nothing but nilas, and on one feature of that.
fn write_user(folder: &Path) -> Result<()> {
    fs::create_dir_all(folder.join("src"))?;
    fs::write(folder.join("src/main.rs"), include_str!("user.rs"))?;
    fs::copy(root().join("Cargo.lock"), folder.join("Cargo.lock"))?;
    let nilas = format!("{{ version = \"{VERSION}\", default-features = false, features = [\"{HOST}\"] }}");
    let manifest =
        format!("[package]\nname = \"user\"\nedition = \"2024\"\n\n[dependencies]\nnilas = {nilas}\n");
    Ok(fs::write(folder.join("Cargo.toml"), manifest)?)
}

fn cargo_in(folder: &Path, builds: &Path) -> Command {
    let mut command = cargo();
    command.current_dir(folder).env("CARGO_TARGET_DIR", builds);
    command
}
