//! Turns assembly into an object file with the system's assembler.

use super::Failure;
use nilas::Target;
use std::io::{self, Write};
use std::process::{Command, Stdio};

/// Gives the object file's bytes. The assembler's own messages go to standard error.
pub fn assemble(text: &str, target: Target) -> Result<Vec<u8>, Failure> {
    let is_native = Target::host() == Some(target);
    let program = if is_native { "as".into() } else { format!("{}-linux-gnu-as", target.architecture()) };
    run(&program, text).map_err(|error| match error.kind() {
        io::ErrorKind::NotFound => {
            Failure::new(format!("`-c` needs `{program}`, from GNU binutils: {error}"))
        }
        _ => Failure::new(format!("cannot assemble with `{program}`: {error}")),
    })
}

fn run(program: &str, text: &str) -> io::Result<Vec<u8>> {
    let directory = tempfile::tempdir().map_err(io::Error::other)?;
    let object = directory.path().join("out.o");
    let mut child = Command::new(program).arg("-o").arg(&object).stdin(Stdio::piped()).spawn()?;
    let written = child.stdin.take().expect("its input is a pipe").write_all(text.as_bytes());
    let status = child.wait()?;
    if !status.success() {
        return Err(io::Error::other(status.to_string()));
    }
    written.and_then(|()| std::fs::read(object))
}
