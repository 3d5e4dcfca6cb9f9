//! Runs programs under gdb and lldb, in batch mode. A foreign one runs under qemu's gdb stub.

use crate::compiler::{Build, Source};
use anyhow::{Context, Result, ensure};
use nilas_toolchain::{HOST, Tool, Toolchain};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Debugger {
    Gdb,
    Lldb,
}

/// A program with debug information.
pub struct Debuggee {
    toolchain: Toolchain,
    program: PathBuf,
}

impl Debuggee {
    /// Compiles with `-g`, has the DWARF verified, and links. Its files start with `stem`.
    pub(crate) fn build(
        source: &Source,
        build: &Build,
        stem: &Path,
        link_flags: &[String],
    ) -> Result<Debuggee> {
        let toolchain = Toolchain::new(&build.arch);
        let [assembly, object, program] = ["s", "o", "exe"].map(|extension| stem.with_extension(extension));
        std::fs::write(&assembly, source.compile_for_debugger(build)?)?;
        toolchain.gcc().arg("-c").arg(&assembly).writing(&object).run_silently()?;
        let verify = Tool::llvm("llvm-dwarfdump").arg("--verify").arg(&object);
        let verdict = String::from_utf8(verify.output()?.stdout)?;
        ensure!(
            verdict.contains("No errors.") && !verdict.contains("warning:"),
            "`{verify}` says\n{verdict}"
        );
        // A foreign program is static, so that no debugger has to find its libraries.
        let kind = if build.arch == HOST { "-pie" } else { "-static" };
        toolchain.gcc().arg(kind).arg(&object).args(link_flags).arg("-lm").writing(&program).run()?;
        Ok(Debuggee { toolchain, program })
    }

    /// Builds a Mach program in this folder.
    pub fn of_file(path: &Path, arch: &str, level: u8, folder: &Path) -> Result<Debuggee> {
        let source = Source { path: path.into(), text: std::fs::read_to_string(path)? };
        let build = Build { arch: arch.into(), level, extras: Default::default() };
        Debuggee::build(&source, &build, &folder.join(format!("{arch}-O{level}")), &[])
    }

    /// Gives all that the debugger prints for these commands, of which `run` starts the program.
    pub fn debug(&self, debugger: Debugger, commands: &[String]) -> Result<String> {
        // A socket's path must be short.
        let folder = tempfile::tempdir()?;
        let socket = folder.path().join("stub");
        let is_foreign = self.toolchain.arch != HOST;
        let (settings, connect) = match debugger {
            Debugger::Gdb => (["set width 0", "set debuginfod enabled off"], "target remote "),
            Debugger::Lldb => (
                ["settings set target.disable-aslr false", "settings set auto-confirm true"],
                "process connect unix-connect://",
            ),
        };
        let mut script: Vec<String> = settings.map(String::from).into();
        script.extend(is_foreign.then(|| format!("{connect}{}", socket.display())));
        script.extend(
            commands.iter().map(|command| {
                if is_foreign && command == "run" { "continue".into() } else { command.clone() }
            }),
        );
        let path = self.program.with_extension(format!("{debugger:?}").to_lowercase());
        std::fs::write(&path, script.join("\n") + "\n")?;
        let tool = match debugger {
            Debugger::Gdb => Tool::new(if is_foreign { "gdb-multiarch" } else { "gdb" })
                .args(["-nx", "-q", "-batch", "-x"]),
            Debugger::Lldb => Tool::llvm("lldb").args(["--no-lldbinit", "--batch", "--source"]),
        };
        let tool = tool.arg(&path).arg(&self.program);
        let output = std::thread::scope(|threads| {
            if is_foreign {
                let stub = self.toolchain.program_under_stub(&self.program, &socket);
                let stub = threads.spawn(move || stub.output());
                let start = Instant::now();
                while !socket.exists() && !stub.is_finished() && start.elapsed() < Duration::from_secs(60) {
                    std::thread::sleep(Duration::from_millis(5));
                }
            }
            tool.output()
        })?;
        let [printed, complaints] =
            [output.stdout, output.stderr].map(|text| String::from_utf8_lossy(&text).into_owned());
        ensure!(output.status.success(), "`{tool}` ended with {}\n{printed}{complaints}", output.status);
        Ok(printed)
    }
}

/// Replaces `$line(TEXT)` by the number of the first line of code that contains the text.
pub(crate) fn with_line_numbers(command: &str, source: &str) -> Result<String> {
    let Some((before, rest)) = command.split_once("$line(") else { return Ok(command.into()) };
    let (text, after) = rest.rsplit_once(')').context("`$line(` is never closed")?;
    let is_code = |line: &str| !line.trim_start().starts_with([';', '/']);
    let index = source.lines().position(|line| is_code(line) && line.contains(text));
    Ok(format!("{before}{}{after}", index.with_context(|| format!("no line has `{text}`"))? + 1))
}

/// Assembly without what only describes it.
pub(crate) fn without_debug_info(assembly: &str) -> Vec<&str> {
    let is_moment = |line: &str| {
        let numbers = line
            .trim_start_matches('.')
            .strip_prefix('L')
            .and_then(|rest| rest.strip_suffix(':')?.split_once('m'));
        numbers.is_some_and(|(function, moment)| {
            function.parse::<u32>().is_ok() && moment.parse::<u32>().is_ok()
        })
    };
    let (mut lines, mut is_debug, mut section) = (Vec::new(), false, "");
    for line in assembly.lines() {
        let directive = line.split_whitespace().next().unwrap_or_default();
        if matches!(directive, ".section" | ".text" | ".data" | ".bss") {
            is_debug = line.contains(".section .debug_") || line.contains(".section __DWARF,");
            lines.extend((!is_debug && std::mem::replace(&mut section, line) != line).then_some(line));
        } else if !is_debug
            && !matches!(directive, ".loc" | ".file" | ".subsections_via_symbols")
            && !is_moment(line)
        {
            lines.push(line);
        }
    }
    lines
}
