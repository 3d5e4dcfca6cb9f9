//! Writes the result. A regular file is replaced whole, or left as it was.

use super::Failure;
use super::input::is_dash;
use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

pub enum Output {
    Standard,
    File(PathBuf),
}

impl Output {
    pub fn at(path: &Path) -> Output {
        if is_dash(path) { Output::Standard } else { Output::File(path.into()) }
    }

    /// `NAME.o` in the current directory, as a C compiler has it.
    pub fn object_for(input: &Path) -> Result<Output, Failure> {
        let name = input.file_name().filter(|_| !is_dash(input));
        let name = name.ok_or_else(|| Failure::new("`-c` needs `-o` when the input has no name"))?;
        Ok(Output::File(Path::new(name).with_extension("o")))
    }

    pub fn refuse_to_overwrite(&self, input: &Path) -> Result<(), Failure> {
        let Output::File(path) = self else { return Ok(()) };
        // Opening a pipe to compare it would wait for its other end.
        let is_regular = |path: &Path| path.metadata().is_ok_and(|metadata| metadata.is_file());
        let is_input = || match input {
            _ if is_dash(input) => Ok(same_file::Handle::stdin()? == same_file::Handle::from_path(path)?),
            _ if is_regular(input) => same_file::is_same_file(input, path),
            _ => Ok(false),
        };
        if is_regular(path) && is_input().unwrap_or(false) {
            return Err(Failure::new(format!("the output `{}` is the input", path.display())));
        }
        Ok(())
    }

    pub fn write(&self, bytes: &[u8]) -> Result<(), Failure> {
        let (name, outcome) = match self {
            Output::Standard => {
                let mut stdout = io::stdout().lock();
                ("standard output".into(), stdout.write_all(bytes).and_then(|()| stdout.flush()))
            }
            Output::File(path) => (format!("`{}`", path.display()), write_file(path, bytes)),
        };
        match outcome {
            // A reader that has seen enough is no fault.
            Err(error) if error.kind() != ErrorKind::BrokenPipe => {
                Err(Failure::new(format!("cannot write {name}: {error}")))
            }
            _ => Ok(()),
        }
    }
}

fn write_file(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let existing = fs::metadata(path).ok();
    let is_special = existing.as_ref().is_some_and(|metadata| !metadata.is_file());
    let Some(file) = follow_links(path).filter(|_| !is_special) else {
        return File::options().append(true).open(path)?.write_all(bytes);
    };
    if existing.is_some() {
        // Renaming would get past a file's own protection.
        File::options().write(true).open(&file)?;
    }
    let directory = file.parent().unwrap_or(Path::new(""));
    let create = |path: &Path| File::create_new(path);
    let mut temporary = match tempfile::Builder::new().prefix(".nilas").make_in(directory, create) {
        Err(error) if error.kind() == ErrorKind::PermissionDenied => return fs::write(file, bytes),
        outcome => outcome?,
    };
    temporary.as_file_mut().write_all(bytes)?;
    if let Some(metadata) = existing {
        temporary.as_file().set_permissions(metadata.permissions())?;
    }
    temporary.persist(file)?;
    Ok(())
}

/// The file that symbolic links lead to, which need not exist. `None` if they go round, or through an
/// open descriptor, as `/dev/stdout` does: its owner would not see a file that took its place.
fn follow_links(path: &Path) -> Option<PathBuf> {
    const MOST_LINKS: usize = 40;
    let mut path = path.to_path_buf();
    for _ in 0..MOST_LINKS {
        if path.starts_with("/proc") || path.starts_with("/dev/fd") {
            return None;
        }
        let Ok(target) = fs::read_link(&path) else { return Some(path) };
        path = path.parent()?.join(target);
    }
    None
}
