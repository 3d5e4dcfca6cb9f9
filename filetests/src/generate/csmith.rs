//! A C program from Csmith, with what gcc's build of it prints.

use super::Generated;
use anyhow::Result;
use nilas_toolchain::{Tool, Toolchain};
use std::path::Path;

/// Csmith's programs need not end. One that takes longer than this many seconds is passed over.
const PATIENCE: u32 = 1;

pub fn generate(seed: u64, arch: &str, folder: &Path) -> Result<Option<Generated>> {
    // Packed structs are left out, since Csmith takes misaligned pointers into them.
    let csmith =
        Tool::new("csmith").args(["--no-packed-struct", "--seed", &seed.to_string()]).in_folder(folder);
    let text = String::from_utf8(csmith.run()?)?.replace("\"csmith.h\"", "<csmith/csmith.h>");
    let (toolchain, source, program) =
        (Toolchain::new(arch), folder.join("reference.c"), folder.join("reference"));
    std::fs::write(&source, &text)?;
    toolchain.gcc().arg("-w").arg(source).writing(&program).run()?;
    let Ok(stdout) = toolchain.program(&program).within(PATIENCE).run() else { return Ok(None) };
    let text = format!("// stdout: {}{text}", String::from_utf8(stdout)?);
    Ok(Some(Generated { extension: "c", text, peer: None }))
}
