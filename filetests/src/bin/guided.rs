//! The target for libFuzzer. `cargo xtask fuzz --guided` builds it with coverage counters, and starts it.

#![no_main]

use libfuzzer_sys::{fuzz_mutator, fuzz_target, fuzzer_mutate};
use nilas::Language;
use nilas_filetests::{mutants, report};
use std::sync::LazyLock;

static LANGUAGE: LazyLock<Language> = LazyLock::new(|| {
    let name = std::env::var("NILAS_LANGUAGE").ok();
    name.and_then(|name| name.parse().ok()).expect("NILAS_LANGUAGE is mach, llvm or qbe")
});

fuzz_target!(|text: &str| {
    if let Err(error) = mutants::survive(text, *LANGUAGE) {
        panic!("{}", report(&error));
    }
});

// libFuzzer changes bytes, which seldom gets past the reader. Changes of whole words do.
fuzz_mutator!(|data: &mut [u8], size: usize, room: usize, seed: u32| {
    let text = str::from_utf8(&data[..size]).ok().filter(|_| !seed.is_multiple_of(3));
    let mutant = text.map(|text| mutants::mutate(text, &mut fastrand::Rng::with_seed(seed.into())));
    let Some(mutant) = mutant.filter(|mutant| mutant.len() <= room) else {
        return fuzzer_mutate(data, size, room);
    };
    data[..mutant.len()].copy_from_slice(mutant.as_bytes());
    mutant.len()
});
