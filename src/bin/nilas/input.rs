//! Reads the input, and shows errors in it.

use super::Failure;
use nilas::Error;
use nilas::ir::Position;
use std::io::Read;
use std::path::{Path, PathBuf};

pub struct Input {
    /// For messages.
    pub name: String,
    pub text: String,
    /// The files that follow the first in the text, and where each starts.
    others: Vec<(usize, String)>,
}

/// Whether a path stands for standard input or output.
pub fn is_dash(path: &Path) -> bool {
    path.as_os_str() == "-"
}

impl Input {
    pub fn read(path: &Path) -> Result<Input, Failure> {
        let name = if is_dash(path) { "<stdin>".into() } else { path.display().to_string() };
        let bytes =
            read_bytes(path).map_err(|error| Failure::new(format!("cannot read `{name}`: {error}")))?;
        #[cfg(feature = "llvm")]
        nilas_import::llvm::refuse_bitcode(&bytes).map_err(|error| Failure(error.render(&name, "")))?;
        match String::from_utf8(bytes) {
            Ok(text) => Ok(Input { name, text, others: Vec::new() }),
            Err(fault) => {
                let error =
                    Error::new(Position(fault.utf8_error().valid_up_to() as u32), "this is not UTF-8 text");
                Err(Failure(error.with_length(3).render(&name, &String::from_utf8_lossy(fault.as_bytes()))))
            }
        }
    }

    /// Reads at least one file, as one text.
    pub fn read_all(paths: &[PathBuf]) -> Result<Input, Failure> {
        let mut input = Input::read(&paths[0])?;
        for path in &paths[1..] {
            let Input { name, text, .. } = Input::read(path)?;
            input.text.push('\n');
            input.others.push((input.text.len(), name));
            input.text.push_str(text.trim_start_matches('\u{feff}'));
        }
        Ok(input)
    }

    pub fn explain(&self, error: &Error) -> Failure {
        let position = Some(error.position()).filter(|&position| position != Position::NONE);
        let file = position.and_then(|at| self.others.iter().rfind(|(start, _)| *start <= at.0 as usize));
        Failure(match file {
            Some((start, name)) => error.clone().counted_from(*start).render(name, &self.text[*start..]),
            None => error.render(&self.name, &self.text),
        })
    }
}

fn read_bytes(path: &Path) -> std::io::Result<Vec<u8>> {
    // A position in the text has 31 bits, and some files have no end.
    const LIMIT: u64 = nilas_ir::debug::Trail::MAX_TEXT_BYTES as u64;
    let too_long = || std::io::Error::other("a module may have at most 2 GiB of text");
    let mut bytes = Vec::new();
    if is_dash(path) {
        std::io::stdin().take(LIMIT).read_to_end(&mut bytes)?;
    } else {
        let file = std::fs::File::open(path)?;
        let length = Some(file.metadata()?.len()).filter(|&length| length < LIMIT).ok_or_else(too_long)?;
        bytes.try_reserve_exact(length as usize)?;
        file.take(LIMIT).read_to_end(&mut bytes)?;
    }
    if bytes.len() as u64 == LIMIT { Err(too_long()) } else { Ok(bytes) }
}
