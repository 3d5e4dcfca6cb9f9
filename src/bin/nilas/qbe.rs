//! What the command line has in common with QBE's.

use nilas::{Result, Target};

/// Whether this is the `nilas-qbe` command.
pub const IS_STAND_IN: bool = matches!(env!("CARGO_BIN_NAME").as_bytes(), b"nilas-qbe");

/// QBE's names for targets, and nilas's.
const TARGETS: &[(&str, &str)] = &[
    ("amd64_sysv", "x86_64"),
    ("arm64", "aarch64"),
    ("arm64_apple", "aarch64-apple-darwin"),
    ("rv64", "riscv64"),
];

/// By either kind of name.
pub fn target_named(name: &str) -> Result<Target> {
    TARGETS.iter().find(|&&(own, _)| own == name).map_or(name, |&(_, architecture)| architecture).parse()
}

/// The answer to `-t?`.
pub fn default_target() -> Result<&'static str> {
    let target = Target::choose(None, None)?;
    let is_named = |&&(_, name): &&(&str, &str)| name.parse().ok() == Some(target);
    Ok(TARGETS.iter().find(is_named).map_or(target.architecture(), |&(name, _)| name))
}
