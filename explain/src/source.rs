//! The input's own text: its column, and the names that it gives, which importers do not keep.
//!
//! Every language here writes one statement on a line, as `%name = ...`. Where that guess fails, a value
//! only gets a duller name.

use crate::page::{Column, Kind, Row, Stage, is_in_word};
use crate::things::ThingId;
use nilas_ir::Position;
use rustc_hash::FxHashMap;
use std::collections::BTreeSet;
use std::ops::RangeInclusive;

const STAGE: Stage = Stage { name: "input", about: "The function's text, and the lines that were inlined." };
const LONGEST_LINE: usize = 400;

pub(crate) struct Source<'a> {
    text: &'a str,
    /// Where each line starts.
    starts: Vec<usize>,
    /// The function's lines, counted from 1.
    own: RangeInclusive<usize>,
    /// What the words in those lines stand for.
    meanings: FxHashMap<String, Vec<ThingId>>,
}

impl<'a> Source<'a> {
    pub fn new(text: &'a str, start: Position) -> Source<'a> {
        let ends = text.match_indices('\n').map(|(index, _)| index + 1);
        let starts = std::iter::once(0).chain(ends).collect();
        let mut source = Source { text, starts, own: 1..=1, meanings: FxHashMap::default() };
        let (first, count) = (source.line_at(start).unwrap_or(1), source.starts.len());
        source.own = first..=(first..count).find(|&line| source.line(line).starts_with('}')).unwrap_or(count);
        source
    }

    pub fn line_at(&self, position: Position) -> Option<usize> {
        let offset = position.0 as usize;
        (offset < self.text.len()).then(|| self.starts.partition_point(|&start| start <= offset))
    }

    fn line(&self, number: usize) -> &'a str {
        let line = &self.text[self.starts[number - 1]..*self.starts.get(number).unwrap_or(&self.text.len())];
        line[..line.floor_char_boundary(LONGEST_LINE)].trim_end()
    }

    /// The name, with its sigil, that a line assigns to.
    pub fn assigned_on(&self, line: usize) -> Option<&'a str> {
        let name = self.line(line).split_once('=')?.0.trim();
        (name.starts_with('%') && name.chars().all(is_in_word)).then_some(name)
    }

    /// The names of the function's parameters, or none unless it seems to have so many.
    pub fn parameters(&self, count: usize) -> Vec<&'a str> {
        let list = self.line(*self.own.start()).split_once('(').unwrap_or_default().1;
        let last_words = list.split([',', ')']).filter_map(|item| item.rsplit(' ').next());
        exactly(count, last_words.filter(|word| word.starts_with('%')))
    }

    /// The same for LLVM's `alloca` and QBE's `alloc8` and its kin.
    pub fn slots(&self, count: usize) -> Vec<&'a str> {
        let lines = self.own.clone().filter(|&line| self.line(line).contains(" alloc"));
        exactly(count, lines.filter_map(|line| self.assigned_on(line)))
    }

    /// The label that stands just above a line, without its sigil.
    pub fn label_above(&self, line: usize) -> Option<&'a str> {
        let word = self.line(Some(line - 1).filter(|&above| above > 0)?).split_whitespace().next()?;
        word.strip_prefix('@').or(word.strip_suffix(':')).filter(|label| label.chars().all(is_in_word))
    }

    /// Notes what a word stands for, if the line that defines it is the function's own.
    pub fn define(&mut self, word: String, line: Option<usize>, thing: ThingId) {
        if line.is_none_or(|line| self.own.contains(&line)) {
            self.meanings.entry(word).or_default().push(thing);
        }
    }

    /// The function's lines, and all others that these columns come from.
    pub fn column(&self, others: &[Column]) -> Column {
        let origins = others.iter().flat_map(|column| &column.rows).filter_map(|row| row.line);
        let foreign: BTreeSet<usize> = origins.filter(|line| !self.own.contains(line)).collect();
        let (mut rows, mut next) = (Vec::new(), *self.own.start());
        for line in self.own.clone().chain(foreign) {
            if std::mem::replace(&mut next, line + 1) != line {
                rows.push(Row::note("⋯"));
            }
            let mut row = Row { kind: Kind::Work, line: Some(line), ..Row::default() };
            let meaning = |word: &str| self.meanings.get(word).filter(|_| self.own.contains(&line)).cloned();
            row.parts.words(self.line(line), |word| meaning(word).unwrap_or_default());
            rows.push(row);
        }
        Column { stage: STAGE, rows, blocks: Vec::new() }
    }
}

fn exactly<T>(count: usize, items: impl Iterator<Item = T>) -> Vec<T> {
    Some(Vec::from_iter(items)).filter(|items| items.len() == count).unwrap_or_default()
}
