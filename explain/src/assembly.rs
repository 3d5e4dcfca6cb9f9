//! The column of assembly, in which each register stands for the value that it holds there.

use crate::Recorder;
use crate::code::vreg_of;
use crate::page::{Column, Kind, Row, Stage};
use crate::things::ThingId;
use cranelift_entity::EntityRef;
use nilas_emit::Printed;
use nilas_isa::{BlockId, CodePrinter, Operand};
use nilas_lower::AsmDialect;
use rustc_hash::FxHashMap;

/// A function as it was printed.
pub struct Assembled<'a> {
    pub text: &'a str,
    pub instructions: &'a [Printed],
    pub dialect: &'a AsmDialect,
    pub block_label: &'a dyn Fn(BlockId) -> String,
}

/// The lines that are worth showing, with spaces for tabs.
fn lines(text: &str) -> impl Iterator<Item = String> {
    text.lines().filter(|line| !line.starts_with("\t.cfi_")).map(|line| line.replace('\t', "    "))
}

impl Recorder<'_> {
    pub fn show_assembly(&mut self, stage: Stage, printer: CodePrinter, assembled: Assembled) {
        let (code, blocks) = (printer.code, self.blocks(printer.code));
        let labels: FxHashMap<String, ThingId> = code
            .blocks
            .keys()
            .map(|block| ((assembled.block_label)(block), blocks[block.index()].thing))
            .collect();
        let note = |line: String| {
            let mut row = Row::default();
            row.parts.words(&line, |word| labels.get(word).copied().into_iter().collect());
            row
        };
        let (mut rows, mut done, mut current) = (Vec::new(), 0, None);
        for printed in assembled.instructions {
            rows.extend(lines(&assembled.text[done..printed.text.start]).map(note));
            done = printed.text.end;
            if current.replace(printed.block) != Some(printed.block) {
                rows.push(self.head(code, printed.block));
            }
            let inst = printed.inst.map(|index| &code.insts[index as usize]);
            let operands = inst.map_or(&[][..], |inst| code.operands_of(inst));
            let held: Vec<(&Operand, ThingId)> = operands
                .iter()
                .filter_map(|operand| Some((operand, self.register(vreg_of(operand)?))))
                .collect();
            let meaning = |word: &str| match (assembled.dialect.register)(word.trim_start_matches('%')) {
                Some(reg) => held.iter().filter(|it| it.0.reg() == Some(reg)).map(|it| it.1).collect(),
                None => labels.get(word).copied().into_iter().collect(),
            };
            for line in lines(&assembled.text[printed.text.clone()]) {
                let jump = || Row { kind: Kind::Work, ..Row::default() };
                let mut row = inst.map_or_else(jump, |inst| self.bare_row(printer, inst));
                row.about.extend(held.iter().map(|it| it.1));
                row.parts.words(&line, meaning);
                rows.push(Row { block: Some(printed.block.index()), ..row });
            }
        }
        rows.extend(lines(&assembled.text[done..]).map(note));
        self.columns.push(Column { stage, rows, blocks });
    }
}
