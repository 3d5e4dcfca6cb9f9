//! Builds programs for macOS without a Mac or its SDK, and runs them on Linux.
//!
//! C is compiled against glibc's headers, and the linker leaves every import to the loader. `loader.c`
//! then maps the Mach-O file under qemu, and binds it to glibc.

use crate::{Tool, Toolchain, work_folder};
use anyhow::Result;
use std::path::PathBuf;
use std::sync::LazyLock;

/// Stands where an architecture would.
pub const APPLE: &str = "aarch64-apple-darwin";

pub(crate) fn clang() -> Tool {
    let folders = ["/usr/aarch64-linux-gnu/include", "/usr/include/aarch64-linux-gnu", "/usr/include"];
    let clang = Tool::llvm("clang").args(["--target=arm64-apple-macos13", "-Qunused-arguments"]);
    // Only for Apple does clang define this, and glibc has its own.
    clang.args(["-U__nonnull", "-nostdlibinc"]).args(folders.map(|folder| format!("-isystem{folder}")))
}

pub(crate) fn clang_with_linker() -> Tool {
    let linker = "-Wl,-undefined,dynamic_lookup,-dead_strip,-fixup_chains";
    // With this and asynchronous tables, clang writes DWARF's unwind tables: the only ones that libgcc reads.
    clang().args(["-fomit-frame-pointer", "-Dnoipa=noinline", "-fuse-ld=lld", "-nostdlib", linker])
}

/// Its arguments are a program and that one's own.
pub(crate) fn loader() -> Tool {
    static PATH: LazyLock<PathBuf> = LazyLock::new(|| build_loader().expect("the loader builds"));
    Toolchain::new("aarch64").program(&PATH)
}

fn build_loader() -> Result<PathBuf> {
    let path = work_folder("apple")?.join("loader");
    // Another process may be running the old one.
    let fresh = path.with_extension(std::process::id().to_string());
    let gcc = Toolchain::new("aarch64").gcc().arg(concat!(env!("CARGO_MANIFEST_DIR"), "/src/loader.c"));
    gcc.args(["-O1", "-Wall", "-Wl,-z,norelro"]).writing(&fresh).run_silently()?;
    std::fs::rename(fresh, &path)?;
    Ok(path)
}
