//! Calls nilas as the tests need it: with every check on, and with errors that say how to see them again.

use crate::debugger::without_debug_info;
use anyhow::{Context, Result, anyhow, ensure};
use nilas::ir::debug::SourceFile;
use nilas::ir::text::{parse, print};
use nilas::ir::{Error, Module, verify};
use nilas::{DebugInfo, Language, Level, Options, Target};
use nilas_simplify as simplify;
use std::path::PathBuf;
use strum::IntoEnumIterator;

const COMMAND: &str = "cargo run -q --bin nilas --";

/// One way to compile.
pub struct Build {
    pub arch: String,
    pub level: u8,
    pub extras: Extras,
}

/// The options that few tests give.
#[derive(Clone, Copy, Default)]
pub struct Extras {
    pub has_function_sections: bool,
    pub register_limit: Option<u8>,
    /// It is not compiled with `-g` as well.
    pub skips_debug: bool,
}

/// A file that nilas, or first clang, reads.
#[derive(Clone)]
pub struct Source {
    pub path: PathBuf,
    pub text: String,
}

/// The architectures of all the targets that are Linux, or only the one that `NILAS_ARCH` names.
pub fn arches() -> Vec<String> {
    std::env::var("NILAS_ARCH").map_or_else(|_| all_arches(), |arch| vec![arch])
}

fn all_arches() -> Vec<String> {
    Target::all()
        .iter()
        .filter(|target| !target.is_apple())
        .map(|target| target.architecture().to_string())
        .collect()
}

pub fn simplifier_passes() -> Vec<String> {
    simplify::Pass::iter().map(|pass| <&str>::from(pass).to_string()).collect()
}

fn options(build: &Build, debug: DebugInfo) -> Result<Options, Error> {
    Ok(Options {
        target: Some(build.arch.parse()?),
        level: [Level::O0, Level::O1, Level::O2][usize::from(build.level)],
        function_sections: build.extras.has_function_sections,
        register_limit: build.extras.register_limit,
        debug,
        verify: true,
        ..Options::default()
    })
}

pub fn compile(module: Module, build: &Build) -> Result<String, Error> {
    nilas::compile(module, &options(build, DebugInfo::AsGiven)?)
}

/// Prints a module, and reads that back.
pub fn reread(module: &Module) -> Result<Module> {
    let printed = Source { path: "printed.mach".into(), text: print(module) };
    parse(&printed.text).map_err(|error| printed.describe(&error)).context("what is printed cannot be read")
}

fn pass_named(name: &str) -> Result<simplify::Pass> {
    name.parse().map_err(|_| anyhow!("`{name}` is none of {}", simplifier_passes().join(", ")))
}

fn run_pass(name: &str, module: &mut Module, options: &simplify::Options) -> Result<()> {
    match name {
        "reread" => *module = reread(module)?,
        "simplify" => simplify::simplify(module, options),
        "finish" => simplify::finish(module, options),
        _ => simplify::run_passes(module, &[pass_named(name)?]),
    }
    verify(module).context("it leaves bad Mach")
}

impl Source {
    pub fn is_c(&self) -> bool {
        self.path.extension().is_some_and(|extension| extension == "c")
    }

    /// The architecture that its triple names, if that is a target's.
    pub fn stated_arch(&self) -> Option<String> {
        let triple = self
            .text
            .lines()
            .filter(|line| line.starts_with("target "))
            .filter_map(|line| line.split('"').nth(1));
        triple
            .filter_map(|triple| triple.split('-').next())
            .map(String::from)
            .find(|arch| all_arches().contains(arch))
    }

    fn parse(&self) -> Result<Module, Error> {
        nilas::read(&self.text, Language::of(&self.path, &self.text))
    }

    /// Reads and verifies it.
    pub fn read(&self) -> Result<Module> {
        self.parse()
            .and_then(|module| verify(&module).map(|()| module))
            .map_err(|error| self.describe(&error))
    }

    pub fn after_passes(&self, passes: &[String]) -> Result<Module> {
        let mut module = self.read()?;
        let passes = match passes {
            [flag, passes @ ..] if flag == "-g" => {
                let options = Options { debug: self.as_own_source(), ..Options::default() };
                module = nilas::read_for(&self.text, Language::Mach, &options)?;
                passes
            }
            _ => passes,
        };
        let disabled =
            passes.iter().filter_map(|pass| pass.strip_prefix('-')).map(pass_named).collect::<Result<_>>()?;
        let options = simplify::Options { disabled, ..Default::default() };
        for pass in passes.iter().filter(|pass| !pass.starts_with('-')) {
            run_pass(pass, &mut module, &options)
                .with_context(|| format!("in the pass `{pass}` of {}", self.print_command(passes)))?;
        }
        Ok(module)
    }

    fn compile_with(&self, build: &Build, debug: DebugInfo) -> Result<String, Error> {
        nilas::compile_text(&self.text, Language::of(&self.path, &self.text), &options(build, debug)?)
    }

    pub fn try_compile(&self, build: &Build) -> Result<String, Error> {
        self.compile_with(build, DebugInfo::AsGiven)
    }

    fn as_own_source(&self) -> DebugInfo {
        DebugInfo::OrText(SourceFile { path: self.path.to_string_lossy().into(), directory: String::new() })
    }

    /// As with `-g`.
    pub fn compile_for_debugger(&self, build: &Build) -> Result<String> {
        let assembly = self.compile_with(build, self.as_own_source());
        assembly.map_err(|error| self.describe(&error).context(self.command(build) + " -g"))
    }

    /// The assembly without debug information, once that is seen to change nothing else.
    pub fn compile(&self, build: &Build) -> Result<String> {
        let plain = self.compile_with(build, DebugInfo::Dropped);
        let plain = plain.map_err(|error| self.describe(&error).context(self.command(build)))?;
        let is_same = build.extras.skips_debug
            || without_debug_info(&self.compile_for_debugger(build)?) == without_debug_info(&plain);
        ensure!(is_same, "`{}` gives other code with -g than with -g0", self.command(build));
        Ok(plain)
    }

    pub fn describe(&self, error: &Error) -> anyhow::Error {
        anyhow!(error.render(&self.path.to_string_lossy(), &self.text))
    }

    pub fn command(&self, Build { arch, level, extras }: &Build) -> String {
        let sections = if extras.has_function_sections { " --function-sections" } else { "" };
        let registers =
            extras.register_limit.map(|count| format!(" --registers={count}")).unwrap_or_default();
        format!("{COMMAND} --verify -t {arch} -O{level}{sections}{registers} {}", self.path.display())
    }

    /// How to see the module after these passes, where the command line can show that.
    pub fn print_command(&self, passes: &[String]) -> String {
        let (path, passes) = (self.path.display(), passes.join(" "));
        match &*passes {
            "" => format!("{COMMAND} --stop-after verify {path}"),
            "simplify" => format!("{COMMAND} --stop-after simplify {path}"),
            _ => format!("`test: passes {passes}` in {path}"),
        }
    }
}
