//! The ways in which nilas leaves the checkout: as cargo's packages, and as a static binary.

pub mod dist;
pub mod install;

use anyhow::{Result, ensure};
use nilas_toolchain::{Tool, root};
use std::path::Path;

/// Every package of the workspace has this version.
const VERSION: &str = env!("CARGO_PKG_VERSION");

/// Requires that the commands in this folder, run from an empty one, make programs that work.
fn try_commands(commands: &Path) -> Result<()> {
    let example = root().join("examples/checked_sum.mach");
    expect_output(Tool::new(commands.join("nilas")).arg(example), "the sum is 77\n")?;
    let source = tempfile::NamedTempFile::new()?;
    let main = "export function w $main() {\n@start\n call $puts(l $text)\n ret 0\n}";
    std::fs::write(&source, format!("data $text = {{ b \"hello\", b 0 }}\n{main}\n"))?;
    expect_output(Tool::new(commands.join("nilas-qbe")).arg(source.path()), "hello\n")
}

/// Links and runs the assembly that a compiler prints. `cc` is there wherever rustc can link.
fn expect_output(compiler: Tool, expected: &str) -> Result<()> {
    let folder = tempfile::tempdir()?;
    let (assembly, program) = (folder.path().join("program.s"), folder.path().join("program"));
    std::fs::write(&assembly, compiler.clone().in_folder(folder.path()).run()?)?;
    Tool::new("cc").arg(assembly).writing(&program).run_silently()?;
    let output = String::from_utf8(Tool::new(program).run()?)?;
    ensure!(output == expected, "the program from `{compiler}` prints {output:?}, and not {expected:?}");
    Ok(())
}
