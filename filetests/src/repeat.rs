//! Expands the `for:` loops of a filetest.

use crate::directives::directive;
use anyhow::{Context, Result, ensure};

/// A loop whose `end:` is still to come.
struct Open<'a> {
    header: &'a str,
    /// The text that precedes it.
    before: String,
}

pub fn expand(source: &str) -> Result<String> {
    let (mut open, mut text) = (Vec::new(), String::new());
    for line in source.split_inclusive('\n') {
        match directive(line) {
            Some(("for", header)) => open.push(Open { header, before: std::mem::take(&mut text) }),
            Some(("end", "")) => {
                let Open { header, before } = open.pop().context("an `end:` has no `for:`")?;
                text = before + &repeat(header, &text).with_context(|| format!("in `for: {header}`"))?;
            }
            _ => text.push_str(line),
        }
    }
    ensure!(open.is_empty(), "a `for:` has no `end:`");
    Ok(text)
}

fn repeat(header: &str, body: &str) -> Result<String> {
    let (names, words) = header.split_once(" in ").context("expected `NAME in WORD...`")?;
    let names: Vec<String> = names.split(',').map(|name| format!("{{{}}}", name.trim())).collect();
    let instance = |word: &str| {
        ensure!(word.split(',').count() == names.len(), "`{word}` does not have {} parts", names.len());
        Ok(names
            .iter()
            .zip(word.split(','))
            .fold(body.to_string(), |text, (name, part)| text.replace(name, part)))
    };
    words.split_whitespace().map(instance).collect()
}
