//! Feeds damaged text to the readers. Whatever it is, nilas must compile it or refuse it, and never panic.
//!
//! The tests damage the filetests blindly. `bin/guided.rs` lets libFuzzer do so, with coverage as its guide.

use crate::{TestFile, paths};
use anyhow::{Context, Result, anyhow, ensure};
use fastrand::Rng;
use nilas::ir::debug::SourceFile;
use nilas::ir::{Error, text};
use nilas::{DebugInfo, Language, Level, Options, Target};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::path::Path;

/// A longer filetest is too slow to be a sample.
const MAX_BYTES: usize = 6000;
/// How many mutants one seed makes of each sample.
const MUTANTS: usize = 6;
#[rustfmt::skip]
const EDGE_WORDS: [&str; 24] = [
    "0", "1", "-1", "3", "8", "64", "128", "255", "4096", "65536", "2147483647", "2147483648", "4294967296",
    "9223372036854775807", "-9223372036854775808", "i1", "i8", "i64", "i128", "ptr", "poison", "undef", "null", "é",
];

/// A filetest without its comments.
pub struct Sample {
    pub language: Language,
    pub text: String,
}

pub fn samples() -> Result<Vec<Sample>> {
    let mut samples = Vec::new();
    for path in paths()? {
        let source = TestFile::load(&path)?.source;
        let lines =
            source.text.split_inclusive('\n').filter(|line| !line.trim_start().starts_with([';', '#']));
        let text: String = lines.collect();
        if !source.is_c() && text.len() <= MAX_BYTES {
            samples.push(Sample { language: Language::of(&path, &text), text });
        }
    }
    Ok(samples)
}

/// A sample's mutants depend on nothing but it and the seed. One that fails is left in the folder.
pub(crate) fn check(seed: u64, folder: &Path) -> Result<()> {
    for Sample { language, text } in samples()? {
        let mut random = Rng::with_seed(hash(&text) ^ seed);
        for _ in 0..MUTANTS {
            let mutant = mutate(&text, &mut random);
            if let Err(error) = survive(&mutant, language) {
                let path = folder.join("mutant").with_extension(format!("{language:?}").to_lowercase());
                std::fs::write(&path, mutant)?;
                return Err(error).context(path.display().to_string());
            }
        }
    }
    Ok(())
}

fn hash(text: &str) -> u64 {
    BuildHasherDefault::<DefaultHasher>::default().hash_one(text)
}

/// Changes a word or a line, most often to another of the same text, so that much of it still reads.
pub fn mutate(text: &str, random: &mut Rng) -> String {
    let is_in_word = |letter: char| letter.is_alphanumeric() || "_%@!$".contains(letter);
    let by_lines = random.u8(..4) == 0;
    let mut pieces: Vec<&str> = if by_lines {
        text.split_inclusive('\n').collect()
    } else {
        let pieces = text.split_inclusive(|letter| !is_in_word(letter));
        let halves = pieces.map(|piece| piece.split_at(piece.trim_end_matches(|it| !is_in_word(it)).len()));
        halves.flat_map(<[&str; 2]>::from).filter(|piece| !piece.is_empty()).collect()
    };
    let places: Vec<usize> = (0..pieces.len()).filter(|&index| !pieces[index].trim().is_empty()).collect();
    let (Some(&at), Some(&other)) = (random.choice(&places), random.choice(&places)) else {
        return text.into();
    };
    match random.u8(..10) {
        0 => pieces[at] = "",
        1 => pieces.insert(at, pieces[other]),
        2 => pieces.swap(at, other),
        3 | 4 if !by_lines => pieces[at] = EDGE_WORDS[random.usize(..EDGE_WORDS.len())],
        _ => {
            let kind =
                |piece: &str| piece.chars().next().map(|first| if first.is_numeric() { '0' } else { first });
            let alike: Vec<_> = pieces.iter().filter(|piece| kind(piece) == kind(pieces[at])).collect();
            pieces[at] = random.choice(alike).copied().unwrap_or_default();
        }
    }
    pieces.concat()
}

/// Reads, prints and compiles a text, with options that follow from it.
pub fn survive(text: &str, language: Language) -> Result<()> {
    let mut random = Rng::with_seed(hash(text));
    let own = DebugInfo::OrText(SourceFile { path: "mutant".into(), directory: String::new() });
    let mut options = Options {
        level: [Level::O0, Level::O1, Level::O2, Level::O2][random.usize(..4)],
        debug: if random.u8(..4) == 0 { own } else { DebugInfo::AsGiven },
        verify: true,
        ..Options::default()
    };
    let module = nilas::read_for(text, language, &options);
    let module = match module.and_then(|module| nilas::ir::verify(&module).map(|()| module)) {
        Ok(module) => module,
        Err(error) => return excuse(&error, text),
    };
    let printed = text::print(&module);
    text::parse(&printed)
        .map_err(|error| anyhow!("what is printed cannot be read:\n{}", error.render("", &printed)))?;
    options.target = random.choice(Target::all()).copied().filter(|_| module.triple.is_none());
    let compiled = nilas::compile(module, &options).map(drop).or_else(|error| excuse(&error, text));
    compiled.with_context(|| format!("with {options:?}"))
}

/// Any error will do that is the text's fault, and can be shown.
fn excuse(error: &Error, text: &str) -> Result<()> {
    let shown = error.render("mutant", text);
    ensure!(!error.message().starts_with("a bug in nilas"), "{shown}");
    Ok(())
}
