//! Makes the lowering rules tell `Lowering::note_rule` what they do, for `nilas explain`.

use crate::coverage::rule_place;

/// Adds a note before each instruction that a rule emits, and at the end of each rule that lowers a value.
/// `sources` are the files of ISLE, by name.
pub fn instrument(code: &str, sources: &[(String, String)]) -> String {
    let (mut output, mut is_outermost) = (String::new(), false);
    let mut lines = code.lines();
    while let Some(line) = lines.next() {
        if let Some(term) = line.strip_prefix("pub fn constructor_") {
            is_outermost = matches!(term, "lower(" | "lower_effect(");
        }
        // A rule's effects come in a straight line before the comment that names it.
        let note = match emitted_row(line) {
            Some(row) => lines.clone().find_map(rule_place).zip(Some(format!("Some(crate::insts::{row})"))),
            None => rule_place(line).filter(|_| is_outermost).zip(Some("None".into())),
        };
        if let Some((place, row)) = note {
            output += &format!("ctx.note_rule({:?}, {row});\n", quote(&place, sources));
        }
        output += line;
        output.push('\n');
    }
    output
}

fn emitted_row(line: &str) -> Option<&str> {
    let name = line.split_once("ctx.")?.1.split_once('(')?.0;
    name.starts_with(char::is_uppercase).then_some(name)
}

/// The place from the root of the repository, and on further lines the rule with its comment.
fn quote(place: &str, sources: &[(String, String)]) -> String {
    let (file, number) = place.rsplit_once(':').expect("a place has a line");
    let text = &sources.iter().find(|(name, _)| name == file).expect("a rule is in a source").1;
    let (lines, first) = (text.lines().collect::<Vec<_>>(), number.parse::<usize>().expect("a number") - 1);
    let comment = lines[..first].iter().rev().take_while(|line| line.starts_with(";; ")).count();
    let rest = lines[first + 1..].iter().take_while(|line| line.starts_with(' ')).count();
    let package = std::env::var("CARGO_PKG_NAME").unwrap_or_default();
    let folder =
        if file.starts_with("src/") { package.replace("nilas-", "isa/") + "/" } else { String::new() };
    format!("{folder}{place}\n{}", lines[first - comment..=first + rest].join("\n"))
}
