//! Compares the hot loops of two functions, to show what a cold handler costs them.

use anyhow::{Context, Result, ensure};
use std::collections::HashMap;

/// The loops of `guarded` hold those of `plain`, and at most `extra` more instructions.
pub struct SameLoops {
    plain: String,
    guarded: String,
    extra: usize,
}

impl SameLoops {
    pub fn parse(text: &str) -> Result<SameLoops> {
        let [plain, guarded, extra] = text.split_whitespace().collect::<Vec<_>>()[..] else {
            anyhow::bail!("expected two functions and a count");
        };
        Ok(SameLoops { plain: plain.into(), guarded: guarded.into(), extra: extra.parse()? })
    }

    pub fn check(&self, assembly: &str) -> Result<()> {
        let (plain, guarded) = (looping(assembly, &self.plain)?, looping(assembly, &self.guarded)?);
        let accesses = |lines: &[&str]| lines.iter().filter(|line| touches_stack(line)).count();
        ensure!(
            (plain.len()..=plain.len() + self.extra).contains(&guarded.len())
                && accesses(&plain) == accesses(&guarded),
            "the loops of `{}` are\n{}\nbut those of `{}` are\n{}",
            self.plain,
            plain.join("\n"),
            self.guarded,
            guarded.join("\n")
        );
        Ok(())
    }
}

fn touches_stack(line: &str) -> bool {
    line.split(|c: char| !c.is_alphanumeric()).any(|word| word == "sp" || word == "rsp")
}

/// The instructions before a function's first return that stand between a label and a later branch to it.
/// One that loads or stores a pair is listed twice: whether two slots are neighbours is chance.
fn looping<'a>(assembly: &'a str, name: &str) -> Result<Vec<&'a str>> {
    let start = format!("{name}:");
    let lines = assembly.lines().map(str::trim).skip_while(|&line| line != start);
    let lines: Vec<&str> = lines.take_while(|&line| line != "ret" && !line.starts_with(".size")).collect();
    let mut labels = HashMap::new();
    let mut extent = None;
    for (index, line) in lines.iter().enumerate() {
        if let Some(label) = line.strip_suffix(':') {
            labels.insert(label, index);
        } else if let Some(&head) = line.rsplit([' ', '\t', ',']).next().and_then(|target| labels.get(target))
        {
            extent = Some((extent.map_or(head, |(first, _)| head.min(first)), index));
        }
    }
    let (first, last) = extent.with_context(|| format!("`{name}` has no loop"))?;
    let instructions = lines[first..=last].iter().copied().filter(|line| !line.starts_with('.'));
    let count = |line: &str| if line.starts_with("ldp ") || line.starts_with("stp ") { 2 } else { 1 };
    Ok(instructions.flat_map(|line| std::iter::repeat_n(line, count(line))).collect())
}
