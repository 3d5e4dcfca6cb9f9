//! Turns the programs of `bench/programs.toml` into one LLVM IR module each.
//!
//! Their sources come from the crates that bundle them. Modules are kept under `target/bench/`, by a
//! hash of what they were built from.

use anyhow::{Context, Result};
use nilas_toolchain::{NO_VECTORS, Tool, Toolchain, root, work_folder};
use rayon::prelude::*;
use std::collections::BTreeMap;
use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};

#[derive(Clone, Copy, PartialEq, Eq, Hash, clap::ValueEnum)]
pub enum Flavor {
    /// Optimised by `clang -O2`, without vectors
    Scalar,
    /// The same, with overflow, shift, bounds and null checks whose cold handlers rejoin
    Checked,
    /// `scalar` with debug information
    Debug,
    /// Not optimised, as a simple front end emits it; timed beside all of `clang -O2`
    Naive,
    /// Plain `clang -O2`, with vectors
    Stock,
}

/// An entry of `programs.toml`. Its paths are relative to its crate.
#[derive(Default, Hash, serde::Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Program {
    #[serde(skip)]
    pub name: String,
    #[serde(rename = "crate")]
    package: Option<String>,
    sources: Vec<String>,
    exclude: Vec<String>,
    include: Vec<String>,
    flags: Vec<String>,
}

pub fn drivers() -> PathBuf {
    root().join("bench/drivers")
}

/// The programs with these names, or all of them.
pub fn programs(names: &[String]) -> Result<Vec<Program>> {
    let mut all: BTreeMap<String, Program> =
        toml::from_str(&fs::read_to_string(root().join("bench/programs.toml"))?)?;
    let known: Vec<String> = all.keys().cloned().collect();
    let take = |name: &String| {
        let program =
            all.remove(name).with_context(|| format!("`{name}` is not one of {}", known.join(", ")))?;
        Ok(Program { name: name.clone(), ..program })
    };
    (if names.is_empty() { &known[..] } else { names }).iter().map(take).collect()
}

impl Flavor {
    pub fn clang_flags(self) -> Vec<&'static str> {
        const CHECKS: &str =
            "-fsanitize=signed-integer-overflow,shift,integer-divide-by-zero,array-bounds,null";
        let own = match self {
            Flavor::Scalar => NO_VECTORS.to_vec(),
            Flavor::Checked => [NO_VECTORS, [CHECKS, "-fsanitize-minimal-runtime"]].concat(),
            Flavor::Debug => [&NO_VECTORS[..], &["-g"]].concat(),
            Flavor::Naive => vec!["-Xclang", "-disable-llvm-passes"],
            Flavor::Stock => Vec::new(),
        };
        [vec!["-O2", "-fPIE", "-w"], own].concat()
    }
}

impl Program {
    /// The path of its module.
    pub fn build(&self, toolchain: &Toolchain, flavor: Flavor) -> Result<PathBuf> {
        let driver = drivers().join(&self.name).with_extension("c");
        let mut hasher = DefaultHasher::new();
        (self, flavor.clang_flags()).hash(&mut hasher);
        [fs::read(&driver)?, fs::read(drivers().join("sample.h"))?].hash(&mut hasher);
        let folder = work_folder(format!("bench/{}-{:016x}", toolchain.arch, hasher.finish()))?;
        let module = folder.join(&self.name).with_extension("ll");
        if module.exists() {
            return Ok(module);
        }

        let base = self.package.as_deref().map_or(Ok(drivers()), crate_folder)?;
        let includes = self.include.iter().map(|path| base.join(path)).chain([drivers()]);
        let clang = toolchain.clang().args(flavor.clang_flags()).args(&self.flags).within(900);
        let clang = clang.args(includes.map(|path| format!("-I{}", path.display())));
        let clang = clang.args(["-ffp-contract=off", "-c", "-emit-llvm"]);
        let scratch = tempfile::tempdir_in(&folder)?;
        let compile = |(index, source)| {
            let unit = scratch.path().join(format!("{index}.bc"));
            clang.clone().arg(source).writing(&unit).run().map(|_| unit)
        };
        let sources = [vec![driver], self.source_paths(&base)?].concat();
        let units: Vec<PathBuf> = sources.into_par_iter().enumerate().map(compile).collect::<Result<_>>()?;
        let linked = scratch.path().join("all.ll");
        Tool::llvm("llvm-link").arg("-S").args(units).writing(&linked).run()?;
        fs::rename(linked, &module)?;
        Ok(module)
    }

    fn source_paths(&self, base: &Path) -> Result<Vec<PathBuf>> {
        let mut paths = Vec::new();
        for pattern in &self.sources {
            paths.extend(matches(base, pattern)?);
        }
        for pattern in &self.exclude {
            let pattern = glob::Pattern::new(&format!("*/{pattern}"))?;
            paths.retain(|path| !pattern.matches_path(path));
        }
        Ok(paths)
    }
}

fn matches(base: &Path, pattern: &str) -> Result<Vec<PathBuf>> {
    let base = glob::Pattern::escape(&base.to_string_lossy());
    Ok(glob::glob(&format!("{base}/{pattern}"))?.collect::<Result<_, _>>()?)
}

/// Where cargo has unpacked `NAME@VERSION`, which it fetches if need be.
fn crate_folder(name: &str) -> Result<PathBuf> {
    let home = std::env::var_os("CARGO_HOME")
        .map(PathBuf::from)
        .or_else(|| Some(std::env::home_dir()?.join(".cargo")));
    let (home, stem) = (home.context("cannot tell where cargo's home is")?, name.replace('@', "-"));
    // A version may end with build metadata, after a plus sign.
    let find = || {
        ["", "+*"].iter().find_map(|end| matches(&home, &format!("registry/src/*/{stem}{end}")).ok()?.pop())
    };
    if find().is_none() {
        crate::run(crate::cargo().args(["info", "--quiet", name]).stdout(std::process::Stdio::null()))?;
    }
    find().with_context(|| format!("cargo did not unpack {name}"))
}
