//! Runs the system's compilers, linkers and emulators for the tests and benchmarks.
//!
//! It alone knows what Debian calls them. A tool that is missing, fails or hangs is an error that
//! quotes its command line.

mod apple;

pub use apple::APPLE;

use anyhow::{Context, Result, bail, ensure};
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

/// The architectures that nilas targets, each with Debian's name for it.
const ARCHITECTURES: [(&str, &str); 3] = [("x86_64", "amd64"), ("aarch64", "arm64"), ("riscv64", "riscv64")];
const LLVM_VERSION: u32 = 22;
pub const HOST: &str = std::env::consts::ARCH;
/// Keeps clang's optimiser from making vectors.
pub const NO_VECTORS: [&str; 2] = ["-fno-vectorize", "-fno-slp-vectorize"];

/// The root of the repository.
pub fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("this crate is a folder of the repository")
}

/// A folder under `target/`, which is made if it is missing.
pub fn work_folder(name: impl AsRef<Path>) -> Result<PathBuf> {
    let folder = root().join(std::env::var_os("CARGO_TARGET_DIR").unwrap_or("target".into())).join(name);
    std::fs::create_dir_all(&folder).with_context(|| format!("cannot create {}", folder.display()))?;
    Ok(folder)
}

/// The Debian packages that hold every tool.
pub fn packages() -> Vec<String> {
    let mut packages = Vec::from(
        ["gcc", "g++", "libc6-dev", "qemu-user", "gdb", "gdb-multiarch", "csmith", "libcsmith-dev", "time"]
            .map(String::from),
    );
    packages.push("chromium".into());
    packages.extend(["clang", "llvm", "lld", "lldb"].map(|name| format!("{name}-{LLVM_VERSION}")));
    for (arch, debian) in ARCHITECTURES.into_iter().filter(|&(arch, _)| arch != HOST) {
        packages.extend([
            format!("gcc-{}-linux-gnu", arch.replace('_', "-")),
            format!("libc6-dev-{debian}-cross"),
        ]);
    }
    packages
}

/// The tools for one architecture, native or foreign, or for [`APPLE`].
#[derive(Clone, PartialEq, Eq, Debug)]
pub struct Toolchain {
    pub arch: String,
}

impl Toolchain {
    pub fn new(arch: impl ToString) -> Toolchain {
        Toolchain { arch: arch.to_string() }
    }

    pub fn triple(&self) -> String {
        format!("{}-unknown-linux-gnu", self.arch)
    }

    /// It assembles with GNU as, and links with ld.bfd. For [`APPLE`], clang and ld64.lld stand in.
    pub fn gcc(&self) -> Tool {
        if self.arch == APPLE {
            return apple::clang_with_linker();
        }
        Tool::new(format!("{}-linux-gnu-gcc", self.arch)).arg("-Wno-psabi")
    }

    pub fn gcc_with_lld(&self) -> Tool {
        self.gcc().arg(format!("-B/usr/lib/llvm-{LLVM_VERSION}/bin")).arg("-fuse-ld=lld")
    }

    pub fn clang(&self) -> Tool {
        if self.arch == APPLE {
            return apple::clang();
        }
        Tool::llvm("clang").arg(format!("--target={}-linux-gnu", self.arch))
    }

    /// Runs a static program in qemu, which first waits for a debugger at this Unix socket.
    pub fn program_under_stub(&self, path: &Path, socket: &Path) -> Tool {
        Tool::new(format!("qemu-{}", self.arch)).arg("-g").arg(socket).arg(path)
    }

    /// Runs a program built for this architecture.
    pub fn program(&self, path: &Path) -> Tool {
        if self.arch == APPLE {
            return apple::loader().arg(path);
        }
        if self.arch == HOST {
            return Tool::new(path);
        }
        Tool::new(format!("qemu-{}", self.arch))
            .arg("-L")
            .arg(format!("/usr/{}-linux-gnu", self.arch))
            .arg(path)
    }
}

/// A command line. It displays as a shell would read it.
#[derive(Clone, Debug)]
pub struct Tool {
    words: Vec<String>,
    seconds: u32,
    folder: Option<PathBuf>,
}

impl Tool {
    pub fn new(program: impl AsRef<OsStr>) -> Tool {
        Tool { words: Vec::new(), seconds: 120, folder: None }.arg(program)
    }

    /// One of LLVM's programs.
    pub fn llvm(name: &str) -> Tool {
        Tool::new(format!("{name}-{LLVM_VERSION}"))
    }

    pub fn arg(mut self, word: impl AsRef<OsStr>) -> Tool {
        self.words.push(word.as_ref().to_string_lossy().into_owned());
        self
    }

    pub fn args(self, words: impl IntoIterator<Item: AsRef<OsStr>>) -> Tool {
        words.into_iter().fold(self, Tool::arg)
    }

    /// Adds `-o PATH`.
    pub fn writing(self, path: &Path) -> Tool {
        self.arg("-o").arg(path)
    }

    /// Kills it after so many seconds.
    pub fn within(self, seconds: u32) -> Tool {
        Tool { seconds, ..self }
    }

    pub fn in_folder(self, folder: &Path) -> Tool {
        Tool { folder: Some(folder.to_path_buf()), ..self }
    }

    pub fn without_arguments(&self) -> Tool {
        Tool::new(&self.words[0])
    }

    /// The same, as the arguments of another command.
    pub fn under(self, wrapper: Tool) -> Tool {
        Tool { words: [wrapper.words, self.words].concat(), ..self }
    }

    /// Runs it to its end, whatever its exit status.
    pub fn output(&self) -> Result<Output> {
        let mut command = Command::new("timeout");
        command.args(["--foreground", "--kill-after=5", &self.seconds.to_string()]).args(&self.words);
        command.current_dir(self.folder.as_deref().unwrap_or(Path::new("."))).stdin(Stdio::null());
        let output = command.output().with_context(|| format!("cannot run `{self}`"))?;
        match output.status.code() {
            Some(124) => bail!("`{self}` did not end within {} seconds", self.seconds),
            Some(127) if output.stderr.starts_with(b"timeout:") => {
                bail!("`{}` is missing; `cargo xtask setup` installs it", self.words[0])
            }
            _ => Ok(output),
        }
    }

    /// What it prints. It must succeed.
    pub fn run(&self) -> Result<Vec<u8>> {
        Ok(self.successful_output()?.stdout)
    }

    /// It must succeed without a warning.
    pub fn run_silently(&self) -> Result<()> {
        let output = self.successful_output()?;
        ensure!(output.stderr.is_empty(), "`{self}` warns:\n{}", excerpt(&output.stderr));
        Ok(())
    }

    fn successful_output(&self) -> Result<Output> {
        let output = self.output()?;
        ensure!(
            output.status.success(),
            "`{self}` ended with {}\n{}",
            output.status,
            excerpt(&output.stderr)
        );
        Ok(output)
    }
}

fn excerpt(text: &[u8]) -> String {
    String::from_utf8_lossy(&text[..text.len().min(2000)]).into_owned()
}

impl std::fmt::Display for Tool {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(&shlex::try_join(self.words.iter().map(String::as_str)).map_err(|_| std::fmt::Error)?)
    }
}
