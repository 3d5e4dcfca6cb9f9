//! The list of targets, and how one is chosen.

use nilas_emit::{ObjectFormat, Syntax};
use nilas_ir::{Error, Position, Result};
use nilas_lower::InstructionSet;
use std::fmt;
use std::str::FromStr;
use target_lexicon::{Architecture, BinaryFormat, Environment, OperatingSystem, Triple};

macro_rules! targets {
    ($($feature:literal: $triple:literal => $isa:expr,)*) => {
        static TARGETS: &[Target] =
            &[$(#[cfg(feature = $feature)] Target { triple: $triple, isa: &$isa, syntax: &$isa },)*];
        /// Each triple that this build lacks, and the feature that would give it.
        static LEFT_OUT: &[(&str, &str)] = &[$(#[cfg(not(feature = $feature))] ($triple, $feature),)*];
    };
}

targets! {
    "x86_64": "x86_64-unknown-linux-gnu" => nilas_x86_64::X86_64,
    "aarch64": "aarch64-unknown-linux-gnu" => nilas_aarch64::Aarch64::Linux,
    "aarch64": "aarch64-apple-darwin" => nilas_aarch64::Aarch64::Apple,
    "riscv64": "riscv64-unknown-linux-gnu" => nilas_riscv64::Riscv64,
}

/// An ISA and an operating system. It parses from a triple, or from the triple's first word.
#[derive(Clone, Copy)]
pub struct Target {
    triple: &'static str,
    pub(crate) isa: &'static dyn InstructionSet,
    pub(crate) syntax: &'static dyn Syntax,
}

impl Target {
    /// Those that this build has: each needs the feature that is named after its architecture.
    pub fn all() -> &'static [Target] {
        TARGETS
    }

    /// The machine that nilas is running on, if that is a target.
    pub fn host() -> Option<Target> {
        Target::fitting(&host_triple())
    }

    /// Its full name, such as `x86_64-unknown-linux-gnu`.
    pub fn triple(self) -> &'static str {
        self.triple
    }

    /// The first word of the triple.
    pub fn architecture(self) -> &'static str {
        self.triple.split_once('-').map_or(self.triple, |(architecture, _)| architecture)
    }

    /// Whether its objects are Mach-O and its ABI is Apple's. The others' are ELF.
    pub fn is_apple(self) -> bool {
        self.syntax.object_format() == ObjectFormat::MachO
    }

    /// Settles on the one that is asked for, or else the one that a module's triple names, or else the
    /// host. A triple that names no known architecture counts as absent.
    pub fn choose(asked: Option<Target>, module_triple: Option<&str>) -> Result<Target> {
        Target::choose_on(&host_triple(), asked, module_triple)
    }

    fn choose_on(host: &Triple, asked: Option<Target>, module_triple: Option<&str>) -> Result<Target> {
        let stated = module_triple.and_then(|text| Some((text, parse_triple(text)?)));
        match (asked, stated) {
            (Some(target), Some((text, triple))) if !fits(target.triple, &triple) => {
                let message = format!("the module is written for `{text}`, but the target is `{target}`");
                let help = "have the front end write it for this target, or leave out `-t`";
                Err(Error::new(Position::NONE, message).with_help(help))
            }
            (Some(target), _) => Ok(target),
            (None, Some((text, triple))) => Target::fitting(&triple).ok_or_else(|| {
                no_target(Some(&triple), format!("the module is written for `{text}`, which is not a target"))
            }),
            (None, None) => Target::fitting(host).ok_or_else(|| {
                let error = no_target(Some(host), format!("this host, `{host}`, is not a target"));
                match TARGETS.first().filter(|_| error.help().is_none()) {
                    Some(target) => error.with_help(format!("choose one, as in `-t {target}`")),
                    None => error,
                }
            }),
        }
    }

    fn fitting(triple: &Triple) -> Option<Target> {
        TARGETS.iter().copied().find(|target| fits(target.triple, triple))
    }
}

/// The vendor and the C library make no difference, and what a triple leaves out agrees.
fn fits(target: &str, triple: &Triple) -> bool {
    let own = Triple::from_str(target).expect("a target has a valid triple");
    let has_short_pointers = matches!(triple.environment, Environment::Gnux32 | Environment::GnuIlp32);
    triple.architecture == own.architecture
        && [own.operating_system, OperatingSystem::Unknown].contains(&triple.operating_system)
        && [own.binary_format, BinaryFormat::Unknown].contains(&triple.binary_format)
        && !has_short_pointers
}

fn host_triple() -> Triple {
    let host = Triple::host();
    Triple { architecture: std::env::consts::ARCH.parse().unwrap_or(host.architecture), ..host }
}

/// Reads as much of a triple as is known, and gives `None` if even its architecture is not.
fn parse_triple(text: &str) -> Option<Triple> {
    let mut words = text.split('-');
    // Rust's triples name the extensions that every Linux has.
    let first = words.next()?.replace("riscv64gc", "riscv64");
    let architecture = first.parse().ok().filter(|&found| found != Architecture::Unknown)?;
    // Vendors are many, and LLVM puts versions after the names of systems.
    let mut triple = Triple { architecture, ..Triple::unknown() };
    for word in words.filter(|&word| word != "unknown") {
        let unversioned = word.trim_end_matches(|letter: char| letter.is_ascii_digit() || letter == '.');
        let unversioned = if matches!(unversioned, "macos" | "macosx") { "darwin" } else { unversioned };
        triple.operating_system = unversioned.parse().unwrap_or(triple.operating_system);
        triple.environment = word.parse().unwrap_or(triple.environment);
        triple.binary_format = word.parse().unwrap_or(triple.binary_format);
    }
    Some(triple)
}

fn no_target(wanted: Option<&Triple>, message: String) -> Error {
    if let Some((triple, feature)) =
        wanted.and_then(|wanted| LEFT_OUT.iter().find(|(own, _)| fits(own, wanted)))
    {
        return crate::left_out(&format!("the target `{triple}`"), feature);
    }
    let triples: Vec<_> = TARGETS.iter().map(|target| target.triple).collect();
    let triples = if triples.is_empty() { "no target in this build".into() } else { triples.join(", ") };
    Error::new(Position::NONE, format!("{message}; nilas compiles for {triples}"))
}

impl FromStr for Target {
    type Err = Error;

    fn from_str(text: &str) -> Result<Target> {
        // A word that means nothing is more likely a slip than a vendor.
        let in_old_spelling = text.replace("macosx", "macos").replace("macos", "macosx");
        let is_whole = Triple::from_str(&in_old_spelling).is_ok();
        let triple = parse_triple(text).filter(|_| is_whole);
        triple
            .as_ref()
            .and_then(Target::fitting)
            .ok_or_else(|| no_target(triple.as_ref(), format!("`{text}` is not a target")))
    }
}

impl PartialEq for Target {
    fn eq(&self, other: &Target) -> bool {
        self.triple == other.triple
    }
}

impl Eq for Target {}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.triple)
    }
}

impl fmt::Debug for Target {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.triple)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings_of_one_target_agree() {
        for text in ["x86_64", "x86_64-linux-gnu", "x86_64-pc-linux-gnu", "x86_64-unknown-linux-musl"] {
            assert_eq!(text.parse::<Target>().unwrap(), TARGETS[0], "{text}");
        }
        for text in
            ["", "x86", "x86_64-unknown-linx", "x86_64-pc-windows-msvc", "x86_64-unknown-linux-gnux32"]
        {
            assert!(text.parse::<Target>().is_err(), "{text}");
        }
    }

    #[test]
    fn macos_has_many_names() {
        for text in ["arm64-apple-darwin23.1.0", "arm64-apple-macosx14.0.0", "aarch64-apple-macos"] {
            assert_eq!(text.parse::<Target>().unwrap().triple(), "aarch64-apple-darwin", "{text}");
        }
        for text in ["arm64-apple-ios17.0", "arm64e-apple-macosx14.0.0"] {
            assert!(text.parse::<Target>().is_err(), "{text}");
        }
    }

    #[test]
    fn a_module_contradicts_only_by_what_it_says() {
        for triple in ["", "unknown-unknown-unknown", "x86_64-redhat-linux", "x86_64-unknown-unknown"] {
            assert_eq!(Target::choose(Some(TARGETS[0]), Some(triple)).unwrap(), TARGETS[0], "{triple}");
        }
        for triple in ["riscv64-unknown-linux-gnu", "x86_64-apple-macosx14.0.0", "x86_64-pc-windows-msvc19.3"]
        {
            assert!(Target::choose(Some(TARGETS[0]), Some(triple)).is_err(), "{triple}");
        }
    }

    #[test]
    fn a_foreign_host_is_told_a_target_that_works() {
        let host = "powerpc64-unknown-freebsd".parse().unwrap();
        let error = Target::choose_on(&host, None, None).unwrap_err();
        let advised = error.help().unwrap().split("-t ").nth(1).unwrap().trim_end_matches('`');
        assert!(Target::choose_on(&host, Some(advised.parse().unwrap()), None).is_ok());
    }
}
