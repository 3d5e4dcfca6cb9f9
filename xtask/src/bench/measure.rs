//! What one command costs.

use anyhow::Result;
use nilas_toolchain::Tool;
use nix::sys::resource::{UsageWho, getrusage};
use nix::sys::time::TimeValLike;

pub struct Usage {
    /// CPU time, over all threads, in user and system mode.
    pub seconds: f64,
    pub peak_megabytes: f64,
    pub stdout: Vec<u8>,
}

/// No other child process may end meanwhile.
pub fn measure(tool: Tool) -> Result<Usage> {
    // A child inherits its parent's peak memory, so a small parent has to take that figure.
    let report = tempfile::NamedTempFile::new()?;
    let tool = tool.under(Tool::new("/usr/bin/time").args(["-f", "%M"]).writing(report.path())).within(900);
    let before = children_seconds()?;
    let stdout = tool.run()?;
    let seconds = children_seconds()? - before;
    let kilobytes: f64 = std::fs::read_to_string(report.path())?.trim().parse()?;
    Ok(Usage { seconds, peak_megabytes: kilobytes / 1024.0, stdout })
}

fn children_seconds() -> Result<f64> {
    let usage = getrusage(UsageWho::RUSAGE_CHILDREN)?;
    Ok((usage.user_time() + usage.system_time()).num_microseconds() as f64 / 1e6)
}
