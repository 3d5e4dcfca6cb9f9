//! Turns assembly into an object file with the system's assembler.

use super::Failure;
use nilas::Target;
use std::io::{self, Write};
use std::process::{Command, Stdio};

/// Gives the object file's bytes. The assembler's own messages go to standard error.
pub fn assemble(text: &str, target: Target) -> Result<Vec<u8>, Failure> {
    let architecture = target.architecture();
    let gnu_as =
        if Target::host() == Some(target) { "as".into() } else { format!("{architecture}-linux-gnu-as") };
    let (words, origin): (&[&str], _) = match architecture {
        _ if target.is_apple() => {
            (&["clang", "--target=arm64-apple-macos11", "-c", "-xassembler", "-"], "LLVM or Xcode")
        }
        // Inline assembly may use whatever extensions the front end was told of.
        "aarch64" => (&[&gnu_as, "-march=all"], "GNU binutils"),
        _ => (&[&gnu_as], "GNU binutils"),
    };
    let program = words[0];
    run(words, text).map_err(|error| match error.kind() {
        io::ErrorKind::NotFound => Failure::new(format!("`-c` needs `{program}`, from {origin}: {error}")),
        _ => Failure::new(format!("cannot assemble with `{program}`: {error}")),
    })
}

fn run(words: &[&str], text: &str) -> io::Result<Vec<u8>> {
    let directory = tempfile::tempdir().map_err(io::Error::other)?;
    let object = directory.path().join("out.o");
    let mut child =
        Command::new(words[0]).args(&words[1..]).arg("-o").arg(&object).stdin(Stdio::piped()).spawn()?;
    let written = child.stdin.take().expect("its input is a pipe").write_all(text.as_bytes());
    let status = child.wait()?;
    if !status.success() {
        return Err(io::Error::other(status.to_string()));
    }
    written.and_then(|()| std::fs::read(object))
}
