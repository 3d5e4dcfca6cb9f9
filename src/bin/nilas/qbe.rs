//! What the command line has in common with QBE's.

use nilas::{Result, Target};

/// Whether this is the `nilas-qbe` command.
pub const IS_STAND_IN: bool = matches!(env!("CARGO_BIN_NAME").as_bytes(), b"nilas-qbe");

/// QBE's names for targets, and their architectures.
const TARGETS: [(&str, &str); 2] = [("amd64_sysv", "x86_64"), ("arm64", "aarch64")];

/// By either kind of name.
pub fn target_named(name: &str) -> Result<Target> {
    TARGETS.iter().find(|&&(own, _)| own == name).map_or(name, |&(_, architecture)| architecture).parse()
}

/// The answer to `-t?`.
pub fn default_target() -> Result<&'static str> {
    let architecture = Target::choose(None, None)?.architecture();
    Ok(TARGETS.iter().find(|&&(_, other)| other == architecture).map_or(architecture, |&(name, _)| name))
}
