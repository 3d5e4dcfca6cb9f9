//! The command line.

use super::qbe::{self, IS_STAND_IN};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, CommandFactory, FromArgMatches, Parser, Subcommand, ValueEnum};
use nilas::ir::debug::SourceFile;
use nilas::{DebugInfo, Language, Level, Options, Pass, Result};
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::str::FromStr;
use strum::VariantNames;

/// Compiles Mach, LLVM IR or QBE's IL to assembly
#[derive(Parser)]
#[command(name = env!("CARGO_BIN_NAME"), version, args_conflicts_with_subcommands = true, args_override_self = true)]
#[command(disable_help_subcommand = true, arg_required_else_help = !IS_STAND_IN, subcommand_negates_reqs = true)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Option<Command>,
    #[command(flatten)]
    pub compile: Compile,
}

#[derive(Subcommand)]
pub enum Command {
    /// Runs a program's `main` in the interpreter
    Run {
        /// A .mach, .ll or .ssa file, or - for standard input
        input: PathBuf,
        /// The program's own arguments
        #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
        arguments: Vec<String>,
    },
    /// Writes a web page that shows one function after each pass
    Explain(Explain),
    /// Shrinks a module, and writes it as Mach, while a command still fails on it in the same way
    Reduce {
        /// A .mach or .ll file, or - for standard input
        input: PathBuf,
        /// Where to write
        #[arg(short, long, value_name = "OUT", default_value = "-")]
        output: PathBuf,
        /// The command. A candidate's path takes the place of {}, or else comes last
        #[arg(last = true, required = true)]
        command: Vec<String>,
    },
}

#[derive(Args)]
pub struct Explain {
    /// A .mach, .ll or .ssa file, or - for standard input
    pub input: PathBuf,
    /// The function to show
    #[arg(short, long, value_name = "NAME")]
    pub function: String,
    /// Where to write
    #[arg(short, long, value_name = "OUT", default_value = "-")]
    pub output: PathBuf,
    #[command(flatten)]
    pub settings: Settings,
}

#[derive(Args)]
pub struct Compile {
    /// A .mach or .ll file, any number of .ssa or .qbe files, or - for standard input
    #[arg(value_name = "INPUT", required = true)]
    pub inputs: Vec<PathBuf>,
    /// Where to write [default: standard output, or NAME.o with -c]
    #[arg(short, long, value_name = "OUT")]
    pub output: Option<PathBuf>,
    #[command(flatten)]
    pub settings: Settings,
    /// Let a debugger step through Mach text that names no source of its own
    #[arg(short = 'g', overrides_with = "drops_debug")]
    describes_text: bool,
    /// Drop the input's debug information; also written -g0
    #[arg(long = "no-debug", overrides_with = "describes_text")]
    drops_debug: bool,
    /// How many threads to use at most [default: one for each 4 MiB of input, up to one a processor]
    #[arg(short, long, value_name = "N")]
    pub jobs: Option<NonZeroUsize>,
    /// Write an object file, by way of the system's assembler
    #[arg(short = 'c', conflicts_with_all = ["emit", "stop_after"])]
    pub assembles: bool,
    /// Give each function a section of its own
    #[arg(long)]
    function_sections: bool,
    /// Give each piece of data a section of its own
    #[arg(long)]
    data_sections: bool,
    /// What to write
    #[arg(long, value_name = "FORM", default_value = "asm")]
    emit: Form,
    /// Write the program as it stands after this pass
    #[arg(long, value_name = "PASS", value_parser = by_name::<Pass>(), conflicts_with = "emit")]
    stop_after: Option<Pass>,
    /// Report each pass's time on standard error
    #[arg(long)]
    pub time_passes: bool,
    /// Allocate only so many registers of each class, to test the allocator
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u8).range(6..), hide = true)]
    registers: Option<u8>,
    /// Check the work of the passes
    #[arg(long)]
    verify: bool,
}

/// The options that decide a function's instructions.
#[derive(Args)]
pub struct Settings {
    /// A triple, its first word, or QBE's name for it; ? prints the default [default: the module's, or the host]
    #[arg(short, long)]
    target: Option<String>,
    /// How hard to optimise
    #[arg(short = 'O', default_value = "2")]
    level: LevelName,
    /// The input's language [default: by its extension, or its contents]
    #[arg(short = 'x', long, value_parser = by_name::<Language>())]
    language: Option<Language>,
    /// Use this processor's extensions: x86-64-v2, x86-64-v3 or native
    #[arg(long)]
    cpu: Option<String>,
    /// Add or remove extensions, as in +popcnt,-bmi2
    #[arg(long, value_name = "LIST", value_delimiter = ',', allow_hyphen_values = true)]
    features: Vec<String>,
    /// Allocate and lay out cold handlers as any other, to see what they earn
    #[arg(long)]
    ignore_cold: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum LevelName {
    #[value(name = "0")]
    Zero,
    #[value(name = "1")]
    One,
    #[value(name = "2")]
    Two,
}

#[derive(Clone, Copy, ValueEnum)]
enum Form {
    Mach,
    Linear,
    Code,
    Asm,
}

fn by_name<T>() -> impl TypedValueParser<Value = T>
where
    T: VariantNames + FromStr<Err = strum::ParseError> + Clone + Send + Sync + 'static,
{
    PossibleValuesParser::new(T::VARIANTS).try_map(|name| name.parse())
}

impl Arguments {
    /// clap has no way to say `-g0`, since `-g` takes no value.
    pub fn read() -> Arguments {
        let mut words: Vec<_> = std::env::args_os().collect();
        if words.get(1).is_none_or(|first| first != "run" && first != "reduce") {
            words = super::llc::translate(words);
            let options = words.iter_mut().take_while(|word| *word != "--");
            options.filter(|word| *word == "-g0").for_each(|word| *word = "--no-debug".into());
        }
        let asks = |pair: &[std::ffi::OsString]| pair[1] == "-t?" || pair[0] == "-t" && pair[1] == "?";
        let mut command = Arguments::command();
        if IS_STAND_IN || words.windows(2).any(asks) {
            command = command.mut_arg("inputs", |inputs| inputs.required(false).default_value("-"));
        }
        Arguments::from_arg_matches(&command.get_matches_from(words)).unwrap_or_else(|error| error.exit())
    }
}

impl Compile {
    pub fn asks_for_target(&self) -> bool {
        self.settings.target.as_deref() == Some("?")
    }

    fn debug(&self) -> DebugInfo {
        let text = |path: PathBuf| path.to_string_lossy().into_owned();
        match self.inputs.first() {
            _ if self.drops_debug => DebugInfo::Dropped,
            Some(path) if self.describes_text => {
                let directory = std::env::current_dir().map(text).unwrap_or_default();
                DebugInfo::OrText(SourceFile { path: text(path.clone()), directory })
            }
            _ => DebugInfo::AsGiven,
        }
    }

    pub fn options(&self) -> Result<Options> {
        Ok(Options {
            debug: self.debug(),
            function_sections: self.function_sections,
            data_sections: self.data_sections,
            register_limit: self.registers,
            verify: self.verify,
            stop_after: self.stop_after.or(match self.emit {
                Form::Mach => Some(Pass::Simplify),
                Form::Linear => Some(Pass::Order),
                Form::Code => Some(Pass::Polish),
                Form::Asm => None,
            }),
            ..self.settings.options()?
        })
    }
}

impl Settings {
    pub fn language(&self, path: &Path, text: &str) -> Language {
        let stated = self.language.or(IS_STAND_IN.then_some(Language::Qbe));
        stated.unwrap_or_else(|| Language::of(path, text))
    }

    pub fn options(&self) -> Result<Options> {
        Ok(Options {
            target: self.target.as_deref().map(qbe::target_named).transpose()?,
            cpu: self.cpu.clone(),
            features: self.features.clone(),
            level: match self.level {
                LevelName::Zero => Level::O0,
                LevelName::One => Level::O1,
                LevelName::Two => Level::O2,
            },
            ignore_cold: self.ignore_cold,
            ..Options::default()
        })
    }
}
