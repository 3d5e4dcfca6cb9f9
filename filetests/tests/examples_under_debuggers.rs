//! At `-O0`, every variable of the examples prints on every line of its scope.

use anyhow::{Result, ensure};
use nilas_filetests::{Debuggee, Debugger, arches};
use nilas_toolchain::{root, work_folder};

const COMPLAINTS: [&str; 5] = ["optimized out", "not available", "no location", "<error", "<could not"];
/// How many times each line stops the program.
const STOPS: usize = 3;

fn commands(debugger: Debugger, file: &str, text: &str) -> Vec<String> {
    let statements =
        (1..).zip(text.lines()).filter(|(_, line)| line.starts_with("    ") && !line.trim().starts_with(';'));
    let mut commands = Vec::new();
    for (line, _) in statements {
        commands.extend(match debugger {
            Debugger::Gdb => vec![format!("break {file}:{line}"), format!("enable count {STOPS} $bpnum")],
            Debugger::Lldb => vec![format!(
                "breakpoint set -f {file} -l {line} --one-shot true --auto-continue true -C 'frame variable'"
            )],
        });
    }
    let rest: &[&str] = match debugger {
        Debugger::Gdb => &["run", "while $_isvoid($_exitcode)", "backtrace full", "continue", "end"],
        Debugger::Lldb => &["run"],
    };
    commands.into_iter().chain(rest.iter().map(|&command| command.into())).collect()
}

#[test]
fn every_variable_prints_without_optimisation() -> Result<()> {
    for path in
        glob::glob(&format!("{}/*.mach", glob::Pattern::escape(&root().join("examples").to_string_lossy())))?
    {
        let (text, path) =
            (std::fs::read_to_string(path.as_ref().map_err(|error| anyhow::anyhow!("{error}"))?)?, path?);
        // Some examples are no whole program, or have a source of their own.
        if !text.contains("func @main(") || text.contains("\nsource ") {
            continue;
        }
        let file = path.file_name().unwrap_or_default().to_string_lossy();
        for arch in arches() {
            let debuggee = Debuggee::of_file(&path, &arch, 0, &work_folder(format!("examples/{file}"))?)?;
            for debugger in [Debugger::Gdb, Debugger::Lldb] {
                let printed = debuggee.debug(debugger, &commands(debugger, &file, &text))?;
                let is_complete = printed.contains(" = ")
                    && !COMPLAINTS.iter().any(|complaint| printed.contains(complaint));
                ensure!(is_complete, "{debugger:?} prints of {file} on {arch}:\n{printed}");
            }
        }
    }
    Ok(())
}

#[test]
fn a_record_that_was_never_allocated_prints() -> Result<()> {
    for arch in arches() {
        let debuggee = Debuggee::of_file(
            &root().join("examples/phantom_pair.mach"),
            &arch,
            2,
            &work_folder("examples/showcase")?,
        )?;
        let commands = ["break report", "run", "up", "print *pair", "disassemble sum_pair"].map(String::from);
        let printed = debuggee.debug(Debugger::Gdb, &commands)?;
        ensure!(printed.contains("= {first = 3, second = 4}") && !printed.contains("malloc"), "{printed}");
    }
    Ok(())
}

#[test]
fn a_printer_finds_a_type_by_its_stamp() -> Result<()> {
    let examples = root().join("examples");
    for (arch, level) in arches().iter().flat_map(|arch| [(arch, 0), (arch, 2)]) {
        let debuggee =
            Debuggee::of_file(&examples.join("stamps.mach"), arch, level, &work_folder("examples/stamps")?)?;
        let load = format!("source {}", examples.join("stamps.py").display());
        let printed = debuggee.debug(
            Debugger::Gdb,
            &[&load, "break Weather::show", "run", "up", "info locals"].map(String::from),
        )?;
        ensure!(printed.contains("degrees = 21") && printed.contains("sky = Cloudy"), "{printed}");
    }
    Ok(())
}
