//! A C program from Csmith as LLVM IR, with what gcc's build of it prints.
//!
//! It prints the same on every target, and passes only numbers and pointers to the C library. So one run of
//! gcc's build serves for all targets, and so does clang's IR for any one. They take turns at that.

use super::Generated;
use anyhow::Result;
use fastrand::Rng;
use nilas_toolchain::{HOST, Tool, Toolchain};
use std::path::Path;

/// Csmith's programs need not end. One that takes longer than this many seconds is passed over.
const PATIENCE: u32 = 1;

/// Gives what clang makes without its optimiser and with it.
pub fn generate(seed: u64, arches: &[String], folder: &Path) -> Result<Option<[Generated; 2]>> {
    // Packed structs are left out, since Csmith takes misaligned pointers into them.
    let csmith = Tool::new("csmith").args(["--no-packed-struct", "--no-argc", "--seed", &seed.to_string()]);
    let text = String::from_utf8(csmith.in_folder(folder).run()?)?;
    let (host, source, program) = (Toolchain::new(HOST), folder.join("program.c"), folder.join("reference"));
    std::fs::write(&source, text.replace("\"csmith.h\"", "<csmith/csmith.h>"))?;
    host.gcc().arg("-w").arg(&source).writing(&program).run()?;
    let Ok(stdout) = host.program(&program).within(PATIENCE).run() else { return Ok(None) };
    let stdout = String::from_utf8(stdout)?;

    let mut random = Rng::with_seed(seed);
    let clang = Toolchain::new(&arches[random.usize(..arches.len())]).clang();
    let clang = clang.args(["-Dmain=program", "-fPIE", "-w", "-S", "-emit-llvm", "-o", "-"]).arg(&source);
    let clang = clang.args(super::is_described(seed).then_some("-g"));
    let mut translate = |flags: &[&str]| -> Result<Generated> {
        let mut text = super::builds(seed, random.fork()).replace("run", "run native");
        text += &format!("; run: @program() == 0\n; stdout: {stdout}");
        let ir = String::from_utf8(clang.clone().args(flags).run()?)?;
        text.extend(ir.split_inclusive('\n').filter(|line| !line.starts_with("target ")));
        Ok(Generated { extension: "ll", text, peer: None })
    };
    // The second leaves its IR as plain, but lets the simplifier inline and tells it of types.
    let plain = [&["-O0"][..], &["-O2", "-Xclang", "-disable-llvm-passes"]][(seed / 4 % 2) as usize];
    Ok(Some([translate(plain)?, translate(&["-O2"])?]))
}
