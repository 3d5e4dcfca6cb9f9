//! Splices labels and the directives for the line table into a function's text.

use super::chunk::code_label;
use super::sites::Site;
use super::{Listing, Subject};
use nilas_isa::{Opcode, Text, put};

/// `labels` says which are needed, before and after each instruction.
pub fn splice(
    Subject { assembly, unit, symbol, tracker, code, .. }: Subject,
    listing: &Listing,
    labels: &[bool],
    text: &mut Text,
) {
    let start = listing.insts[0].text.start;
    let plain = text.0.split_off(start);
    let first = |is_wanted: &dyn Fn(u32) -> bool| {
        listing.insts.iter().position(|printed| printed.inst.is_some_and(is_wanted))
    };
    let body_start = tracker.sites.body_start.and_then(|body_start| first(&|inst| inst == body_start));
    let body_start =
        body_start.or_else(|| first(&|inst| code.insts[inst as usize].opcode != Opcode::PROLOGUE));
    let (mut done, mut row) = (0, None::<Site>);
    for (index, printed) in listing.insts.iter().enumerate() {
        let (from, to) = (printed.text.start - start, printed.text.end - start);
        let define = |text: &mut Text, label: usize| {
            if labels[label] {
                put!(*text, code_label(assembly.format, symbol, label as u32), ":\n");
            }
        };
        put!(*text, &plain[done..from]);
        define(text, 2 * index);
        let previous = row.filter(|_| Some(index) != listing.split);
        let site = printed.inst.map_or(row.unwrap_or(tracker.sites.start), |inst| tracker.sites.of(inst));
        let goes_on =
            |row: Site| row.location.line == site.location.line && row.is_statement >= site.is_statement;
        // A cold part has no prologue, and a debugger must not guess one.
        let is_start = [body_start, listing.split].contains(&Some(index));
        if is_start || !previous.is_some_and(goes_on) {
            let line = site.location.line;
            put!(*text, "\t.loc ", unit.file_number(line.file), ' ', line.number, ' ', line.column);
            if previous.is_none_or(|row| row.is_statement != site.is_statement) {
                put!(*text, " is_stmt ", u8::from(site.is_statement));
            }
            put!(*text, if is_start { " prologue_end\n" } else { "\n" });
            row = Some(site);
        }
        put!(*text, &plain[from..to]);
        define(text, 2 * index + 1);
        done = to;
    }
    put!(*text, &plain[done..]);
}
