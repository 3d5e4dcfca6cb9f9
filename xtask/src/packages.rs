//! Installs the Debian packages that the tests and benchmarks need.

use crate::run;
use anyhow::{Context, Result};
use std::process::Command;

/// Where there is no dpkg, the tools are the user's to install, and a test that lacks one fails.
pub fn install_missing() -> Result<()> {
    let mut missing = nilas_toolchain::packages();
    let mut query = Command::new("dpkg-query");
    let Ok(listing) =
        query.args(["--show", "--showformat=${db:Status-Status} ${Package}\n"]).args(&missing).output()
    else {
        eprintln!("This is not Debian, so nothing is installed. The tools needed are: {}", missing.join(" "));
        return Ok(());
    };
    let listing = String::from_utf8_lossy(&listing.stdout);
    missing.retain(|package| !listing.lines().any(|line| line.strip_prefix("installed ") == Some(package)));
    if missing.is_empty() {
        return Ok(());
    }
    eprintln!("Installing {}", missing.join(" "));
    run(apt_get().arg("update"))
        .and_then(|()| run(apt_get().args(["install", "--yes", "--no-install-recommends"]).args(&missing)))
        .with_context(|| format!("cannot install these packages: {}", missing.join(" ")))
}

fn apt_get() -> Command {
    let mut command = Command::new(if nix::unistd::geteuid().is_root() { "env" } else { "sudo" });
    command.args(["DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq"]);
    command
}
