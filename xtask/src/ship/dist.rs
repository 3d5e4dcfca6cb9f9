//! Builds the commands statically for this host, into an archive with the licences of all that they hold.

use super::{VERSION, try_commands};
use anyhow::{Context, Result, ensure};
use nilas_toolchain::{Tool, root, work_folder};
use object::{Object, ObjectSection};
use serde::Deserialize;
use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Stdio;

const OWN_FILES: [&str; 4] = ["README.md", "CHANGELOG.md", "LICENSE-APACHE", "LICENSE-MIT"];
/// Where Debian keeps the terms of the C library and of gcc's runtime, which are linked in.
const SYSTEM_LICENCES: [(&str, &str); 3] = [
    ("glibc", "/usr/share/doc/libc6/copyright"),
    ("glibc", "/usr/share/common-licenses/LGPL-2.1"),
    ("libgcc", "/usr/share/doc/libgcc-s1/copyright"),
];

/// What cargo says of each crate that it builds. Its other messages lack these.
#[derive(Deserialize)]
struct Artifact {
    manifest_path: Option<PathBuf>,
    executable: Option<PathBuf>,
}

pub fn make() -> Result<()> {
    let triple = ask_rustc("host-tuple")?;
    let (name, dist) = (format!("nilas-{VERSION}-{triple}"), work_folder("dist")?);
    let scratch = tempfile::tempdir()?;
    let folder = scratch.path().join(&name);
    let (commands, licences) = (folder.join("bin"), folder.join("licenses"));

    for artifact in build(&triple)? {
        if let Some(command) = artifact.executable {
            ensure_static(&command)?;
            copy_into(&commands, &command)?;
        }
        if let Some(package) = artifact.manifest_path.as_deref().and_then(Path::parent) {
            copy_package_licences(package, &licences)?;
        }
    }
    fs::write(licences.join("CRATES"), list_crates()?)?;
    copy_runtime_licences(&licences)?;
    OWN_FILES.iter().try_for_each(|file| copy_into(&folder, &root().join(file)))?;
    try_commands(&commands)?;

    let archive = dist.join(format!("{name}.tar.gz"));
    let tar = Tool::new("tar").args(["--owner=0", "--group=0", "--sort=name", "-czf"]);
    tar.arg(&archive).arg(name).in_folder(scratch.path()).run_silently()?;
    println!("{}", archive.display());
    Ok(())
}

fn build(triple: &str) -> Result<Vec<Artifact>> {
    let mut cargo = crate::cargo();
    cargo.args(["build", "--release", "--locked", "--package=nilas", "--config=profile.release.strip=true"]);
    // Naming the target keeps the flag from procedural macros, which cannot be static.
    cargo.args(["--target", triple]).env("CARGO_ENCODED_RUSTFLAGS", "-Ctarget-feature=+crt-static");
    let output = cargo.arg("--message-format=json-render-diagnostics").stderr(Stdio::inherit()).output()?;
    ensure!(output.status.success(), "the static build failed");
    Ok(serde_json::Deserializer::from_slice(&output.stdout).into_iter().collect::<Result<_, _>>()?)
}

fn ensure_static(command: &Path) -> Result<()> {
    let bytes = fs::read(command)?;
    let needs_loader =
        object::File::parse(&*bytes)?.sections().any(|section| section.name() == Ok(".interp"));
    ensure!(!needs_loader, "{} is not static", command.display());
    Ok(())
}

/// At any depth, since a package may bundle another's sources.
fn copy_package_licences(package: &Path, licences: &Path) -> Result<()> {
    let is_from_registry = package.join("Cargo.toml.orig").exists();
    if !is_from_registry {
        return Ok(());
    }
    let packages = package.parent().context("a package lies in some folder")?;
    for stem in ["LICEN[CS]E", "COPYING", "NOTICE"] {
        for file in glob::glob(&format!("{}/**/{stem}*", glob::Pattern::escape(&package.to_string_lossy())))?
        {
            let file = file?;
            if let Some(place) = file.strip_prefix(packages)?.parent().filter(|_| file.is_file()) {
                copy_into(&licences.join(place), &file)?;
            }
        }
    }
    Ok(())
}

/// A line for each that names its licence, since some packages hold no text of theirs.
fn list_crates() -> Result<String> {
    let tree = Tool::new(crate::cargo().get_program()).args(["tree", "--package=nilas", "--edges=normal"]);
    let tree = tree.args(["--prefix=none", "--format={p}: {l}"]).in_folder(root()).run()?;
    let tree = String::from_utf8(tree)?;
    let others =
        tree.split_inclusive('\n').filter(|line| !line.starts_with("nilas") && !line.contains("(*)"));
    Ok(others.collect::<BTreeSet<_>>().into_iter().collect())
}

fn copy_runtime_licences(licences: &Path) -> Result<()> {
    let rust = format!("{}/share/doc/rust/COPYRIGHT-library.html", ask_rustc("sysroot")?);
    for (owner, file) in SYSTEM_LICENCES.into_iter().chain([("rust", &*rust)]) {
        if let Err(error) = copy_into(&licences.join(owner), Path::new(file)) {
            eprintln!("warning: the archive lacks the licence of {owner}: {error:#}");
        }
    }
    Ok(())
}

fn copy_into(folder: &Path, file: &Path) -> Result<()> {
    fs::create_dir_all(folder)?;
    let copy = folder.join(file.file_name().context("a file has a name")?);
    fs::copy(file, copy).with_context(|| format!("cannot copy {}", file.display()))?;
    Ok(())
}

fn ask_rustc(fact: &str) -> Result<String> {
    Ok(String::from_utf8(Tool::new("rustc").args(["--print", fact]).in_folder(root()).run()?)?.trim().into())
}
