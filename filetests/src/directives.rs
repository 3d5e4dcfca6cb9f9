//! Reads what the comments of a filetest ask for.

use crate::compiler::{Build, Extras};
use crate::debugger::Debugger;
use crate::hot_loops::SameLoops;
use anyhow::{Context, Result, bail, ensure};

#[derive(Default)]
pub struct Directives {
    pub tests: Vec<Test>,
    /// The `run:` lines.
    pub calls: Vec<String>,
    pub only: Option<String>,
    /// It cannot be built for macOS.
    pub needs_elf: bool,
    /// It cannot run there.
    pub needs_linux: bool,
    pub link_flags: Vec<String>,
    pub stdout: Option<Vec<u8>>,
    pub ending: Ending,
    /// The interpreter takes no part.
    pub is_native: bool,
}

#[derive(Default)]
pub struct Test {
    pub kind: Kind,
    pub arch: Option<String>,
    pub level: Option<u8>,
    pub clang_level: Option<u8>,
    pub extras: Extras,
    /// Lines for the filecheck crate.
    pub patterns: Vec<String>,
    pub has_snapshot: bool,
    pub placements: Vec<Placement>,
    pub same_loops: Vec<SameLoops>,
    /// For the debugger.
    pub commands: Vec<String>,
}

#[derive(PartialEq, Eq, Default)]
pub enum Kind {
    Print,
    Error,
    Passes(Vec<String>),
    Compile,
    Debug(Debugger),
    #[default]
    Run,
}

pub struct Placement {
    pub symbol: String,
    pub section: String,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Ending {
    Status(i32),
    Trap,
}

impl Default for Ending {
    fn default() -> Ending {
        Ending::Status(0)
    }
}

/// The name and the rest of a comment line that has the form of a directive.
pub fn directive(line: &str) -> Option<(&str, &str)> {
    let line = line.trim();
    let (name, rest) = line.strip_prefix([';', '#']).or(line.strip_prefix("//"))?.split_once(':')?;
    Some((name.trim(), rest.strip_prefix(' ').unwrap_or(rest)))
}

impl Directives {
    pub fn parse(text: &str) -> Result<Directives> {
        let mut directives = Directives::default();
        for (name, rest) in text.lines().filter_map(directive) {
            directives.add(name, rest).with_context(|| format!("in `{name}: {rest}`"))?;
        }
        Ok(directives)
    }

    fn add(&mut self, name: &str, rest: &str) -> Result<()> {
        match name {
            "test" => self.add_test(rest)?,
            "run" => self.calls.push(rest.trim().to_string()),
            "only" => self.only = Some(rest.trim().to_string()),
            "elf" => self.needs_elf = true,
            "linux" => self.needs_linux = true,
            "link" => self.link_flags.extend(rest.split_whitespace().map(String::from)),
            "stdout" => self.stdout.get_or_insert_default().extend(rest.bytes().chain([b'\n'])),
            "exit" if rest == "trap" => self.ending = Ending::Trap,
            "exit" => self.ending = Ending::Status(rest.parse()?),
            "command" => self.current()?.commands.push(rest.trim().into()),
            "snapshot" => self.current()?.has_snapshot = true,
            "same_loops" => {
                let test = self.current()?;
                ensure!(test.kind == Kind::Compile, "only `test: compile` has loops");
                test.same_loops.push(SameLoops::parse(rest)?);
            }
            "section" => {
                let (symbol, section) =
                    rest.trim().rsplit_once(' ').context("expected a symbol and a section")?;
                let test = self.current()?;
                ensure!(test.kind == Kind::Compile, "only `test: compile` has sections");
                test.placements.push(Placement { symbol: symbol.trim().into(), section: section.into() });
            }
            "check" | "sameln" | "nextln" | "unordered" | "not" | "regex" => {
                ensure!(!rest.is_empty(), "the pattern is empty");
                self.current()?.patterns.push(format!("{name}: {rest}"));
            }
            _ => {}
        }
        Ok(())
    }

    fn current(&mut self) -> Result<&mut Test> {
        let test = self.tests.last_mut().filter(|test| test.kind != Kind::Run);
        test.context("no `test:` above it has an output to check")
    }

    fn add_test(&mut self, line: &str) -> Result<()> {
        let mut words = line.split([' ', ',']).filter(|word| !word.is_empty());
        let kind = match words.next() {
            Some("print") => Kind::Print,
            Some("error") => Kind::Error,
            Some("passes") => Kind::Passes(words.by_ref().map(String::from).collect()),
            Some("compile") => Kind::Compile,
            Some("gdb") => Kind::Debug(Debugger::Gdb),
            Some("lldb") => Kind::Debug(Debugger::Lldb),
            Some("run") => Kind::Run,
            _ => bail!("the kinds of test are print, error, passes, compile, gdb, lldb and run"),
        };
        let mut test = Test { kind, ..Test::default() };
        for word in words {
            match word {
                "native" => self.is_native = true,
                "--function-sections" => test.extras.has_function_sections = true,
                "-g0" => test.extras.skips_debug = true,
                _ if let Some(count) = word.strip_prefix("--registers=") => {
                    test.extras.register_limit = Some(count.parse()?)
                }
                "clang-O0" => test.clang_level = Some(0),
                "-O0" | "-O1" | "-O2" => test.level = Some(word[2..].parse()?),
                _ => test.arch = Some(word.to_string()),
            }
        }
        self.tests.push(test);
        Ok(())
    }
}

impl Test {
    /// The builds that it asks for. `levels` are those to use if it names none.
    pub fn builds(&self, arches: &[String], levels: &[u8]) -> Vec<Build> {
        let arches = self.arch.as_ref().map_or(arches, std::slice::from_ref);
        let levels = self.level.as_ref().map_or(levels, std::slice::from_ref);
        let build = |arch: &String, level| Build { arch: arch.clone(), level, extras: self.extras };
        arches.iter().flat_map(|arch| levels.iter().map(|&level| build(arch, level))).collect()
    }
}
