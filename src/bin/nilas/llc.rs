//! Rewrites the common options of LLVM's `llc` as nilas's own, so that a build can swap one for the other.

use std::ffi::OsString;

/// llc takes a value after `=` or as the next word, and an option after one dash or two.
const WITH_VALUE: [&str; 7] =
    ["mtriple", "march", "mcpu", "mattr", "relocation-model", "code-model", "filetype"];

/// For each of nilas's processors, how the names start of those of LLVM that have all its extensions.
const PROCESSORS: [(&str, &str); 4] = [
    ("x86-64", "core2 penryn k8 opteron athlon64 nocona amdfam10"),
    ("x86-64-v2", "nehalem corei7 westmere sandybridge ivybridge silvermont goldmont tremont btver2 bdver"),
    (
        "x86-64-v3",
        "x86-64-v4 haswell core-avx2 broadwell skylake cascadelake cooperlake cannonlake icelake tigerlake \
         rocketlake alderlake raptorlake meteorlake arrowlake lunarlake sapphirerapids emeraldrapids \
         graniterapids znver",
    ),
    ("armv8-a", "cortex-a cortex-x neoverse- apple- ampere thunderx a64fx grace"),
];

pub fn translate(words: impl IntoIterator<Item = OsString>) -> Vec<OsString> {
    let (mut words, mut translated) = (words.into_iter(), Vec::new());
    while let Some(word) = words.next() {
        if word == "--" {
            translated.extend(std::iter::once(word).chain(words.by_ref()));
            break;
        }
        let option = word.to_str().and_then(|text| text.strip_prefix("--").or(text.strip_prefix('-')));
        let own = option.and_then(|option| match option.split_once('=') {
            Some((name, value)) => own_words(name, value),
            None if WITH_VALUE.contains(&option) => own_words(option, &words.next()?.to_string_lossy()),
            None => own_words(option, ""),
        });
        match own {
            Some(own) => translated.extend(own.into_iter().map(OsString::from)),
            None => translated.push(word),
        }
    }
    translated
}

/// `None` leaves the word as it is.
fn own_words(name: &str, value: &str) -> Option<Vec<String>> {
    let word = match (name, value) {
        ("mtriple", _) => format!("--target={value}"),
        ("march", _) => format!("--target={}", value.replace('-', "_")),
        // All code is position-independent, which suits every link.
        ("mcpu", "generic" | "")
        | ("code-model", "small")
        | ("filetype", "asm")
        | ("relocation-model", "pic" | "static") => {
            return Some(vec![]);
        }
        ("mcpu", _) => format!("--cpu={}", own_processor(value)),
        ("mattr", _) => format!("--features={value}"),
        ("filetype", "obj") => "-c".into(),
        ("function-sections" | "data-sections", "" | "1" | "true") => format!("--{name}"),
        ("function-sections" | "data-sections", "0" | "false") => return Some(vec![]),
        ("O3", "") | ("O", "3") => "-O2".into(),
        // Spelled so, clap's error names the option.
        ("relocation-model" | "code-model" | "filetype", _) => format!("--{name}={value}"),
        _ => return None,
    };
    Some(vec![word])
}

fn own_processor(name: &str) -> &str {
    let fits = |(_, starts): &&(&str, &str)| starts.split(' ').any(|start| name.starts_with(start));
    PROCESSORS.iter().find(fits).map_or(name, |processor| processor.0)
}
