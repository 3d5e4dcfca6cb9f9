//! Bytes of a debug section, with holes that the assembler fills.

use crate::printer::LabelKind;
use crate::{Assembly, LocalLabel, ObjectFormat, data};
use gimli::constants::{DW_LLE_offset_pair, DW_LLE_start_end, DW_RLE_offset_pair, DW_RLE_start_end};
use nilas_ir::Symbol;
use nilas_isa::{Print, Text, put};

/// A place in a function's code. Twice the index of a printed instruction is its start, and the number
/// after that its last byte.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub struct Moment(pub u32);

#[derive(Clone, Default, PartialEq, Eq)]
pub struct Chunk {
    pub bytes: Vec<u8>,
    /// Each stands before the byte at its index.
    pub holes: Vec<(u32, Hole)>,
    /// Where the last entry starts, if it awaits its first child.
    pub childless: Option<usize>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Hole {
    /// Defines a label, and takes no room.
    Define(Target),
    /// Four bytes: a label's offset in its section.
    Offset(DebugSection, Target),
    /// Four bytes: an entry's offset in the unit.
    Entry(Target),
    /// Eight bytes.
    Address(Edge),
    /// Four bytes, from the first to the second.
    Length(Edge, Edge),
    /// Two numbers of variable length: a range, counted from a base.
    Range {
        base: Edge,
        start: Edge,
        end: Edge,
    },
    Symbol(Symbol),
    ThreadLocal(Symbol),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum DebugSection {
    Info,
    Abbreviations,
    Lines,
    LocationLists,
    RangeLists,
}

impl DebugSection {
    /// What follows `.debug_`.
    pub fn name(self) -> &'static str {
        ["info", "abbrev", "line", "loclists", "rnglists"][self as usize]
    }

    /// Defined only where offsets are counted from it.
    pub fn start(self) -> Target {
        Target::Numbered("section", self as u32)
    }
}

/// A label in a debug section.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Target {
    Named(&'static str),
    Numbered(&'static str, u32),
    /// One of the current function's own.
    Local(u32),
}

/// An address in the current function: a label, or the byte before one.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Edge {
    /// Twice the index of a printed instruction for its start, and one more for its end.
    pub label: u32,
    pub is_before: bool,
}

/// What starts an entry of a list, by how the entry gives its range.
#[derive(Clone, Copy)]
pub struct EntryCodes {
    offsets: u8,
    addresses: u8,
}

pub const RANGE_CODES: EntryCodes =
    EntryCodes { offsets: DW_RLE_offset_pair.0, addresses: DW_RLE_start_end.0 };
pub const LOCATION_CODES: EntryCodes =
    EntryCodes { offsets: DW_LLE_offset_pair.0, addresses: DW_LLE_start_end.0 };

impl Moment {
    pub const NEVER: Moment = Moment(u32::MAX);

    pub fn before(inst: usize) -> Moment {
        Moment(2 * inst as u32)
    }

    /// Where a caller's frame is looked up while this instruction's callee runs.
    pub fn during(inst: usize) -> Moment {
        Moment(2 * inst as u32 + 1)
    }

    /// As the start of a range.
    pub fn start(self) -> Edge {
        Edge { label: self.0, is_before: self.0 % 2 == 1 }
    }

    /// As the end of one. It stays in the section of the instruction before it.
    pub fn end(self, part_end: Moment) -> Edge {
        if self == part_end { Edge::after(self.0 as usize / 2 - 1) } else { self.start() }
    }
}

impl Edge {
    pub fn after(inst: usize) -> Edge {
        Edge { label: 2 * inst as u32 + 1, is_before: false }
    }
}

impl Chunk {
    #[inline]
    pub fn byte(&mut self, byte: u8) {
        self.bytes.push(byte);
    }

    #[inline]
    pub fn unsigned(&mut self, mut number: u64) {
        while number >= 0x80 {
            self.bytes.push(number as u8 | 0x80);
            number >>= 7;
        }
        self.bytes.push(number as u8);
    }

    #[inline]
    pub fn signed(&mut self, mut number: i64) {
        while !(-0x40..0x40).contains(&number) {
            self.bytes.push(number as u8 | 0x80);
            number >>= 7;
        }
        self.bytes.push(number as u8 & 0x7f);
    }

    /// Up to its first NUL, if it has one.
    pub fn string(&mut self, text: &str) {
        self.bytes.extend(text.bytes().take_while(|&byte| byte != 0));
        self.bytes.push(0);
    }

    #[inline]
    pub fn hole(&mut self, hole: Hole) {
        self.holes.push((self.bytes.len() as u32, hole));
    }

    #[inline]
    pub fn append(&mut self, other: &Chunk) {
        let start = self.bytes.len() as u32;
        self.holes.extend(other.holes.iter().map(|&(at, hole)| (start + at, hole)));
        self.bytes.extend_from_slice(&other.bytes);
    }

    /// Appends the range of an entry, in a list that has this base.
    pub fn list_entry(
        &mut self,
        assembly: &Assembly,
        codes: EntryCodes,
        base: Edge,
        [start, end]: [Edge; 2],
    ) {
        if assembly.syntax.is_relaxed_by_linker() {
            self.byte(codes.addresses);
            self.hole(Hole::Address(start));
            self.hole(Hole::Address(end));
        } else {
            self.byte(codes.offsets);
            self.hole(Hole::Range { base, start, end });
        }
    }

    /// Appends an expression, after its size.
    #[inline]
    pub fn expression(&mut self, expression: &Chunk) {
        let size = |(_, hole): &(u32, Hole)| if matches!(hole, Hole::Offset(..)) { 4 } else { 8 };
        self.unsigned((expression.bytes.len() + expression.holes.iter().map(size).sum::<usize>()) as u64);
        self.append(expression);
    }

    #[inline]
    pub fn mark(&self) -> (usize, usize) {
        (self.bytes.len(), self.holes.len())
    }

    #[inline]
    pub fn rewind(&mut self, (bytes, holes): (usize, usize)) {
        self.bytes.truncate(bytes);
        self.holes.truncate(holes);
    }

    pub fn is_empty(&self) -> bool {
        self.mark() == (0, 0)
    }

    /// The labels in code that it mentions.
    pub fn code_labels(&self, mut visit: impl FnMut(u32)) {
        for &(_, hole) in &self.holes {
            match hole {
                Hole::Address(edge) => visit(edge.label),
                Hole::Length(start, end) => [start, end].into_iter().for_each(|edge| visit(edge.label)),
                Hole::Range { base, start, end } => {
                    [base, start, end].into_iter().for_each(|edge| visit(edge.label))
                }
                _ => {}
            }
        }
    }

    /// Its labels in code and its local targets are those of `function`.
    pub fn print(&self, assembly: &Assembly, function: Symbol, text: &mut Text) {
        let mut done = 0;
        let code = |edge: Edge| InCode(code_label(assembly.format, function, edge.label), edge);
        let label = |target| InDebug { format: assembly.format, function, target };
        for &(at, hole) in &self.holes {
            data::string(text, &self.bytes[done..at as usize]);
            done = at as usize;
            match hole {
                Hole::Define(target) => put!(*text, label(target), ":\n"),
                Hole::Offset(_, target) if assembly.format.links_debug_sections() => {
                    put!(*text, "\t.long ", label(target), '\n')
                }
                Hole::Offset(section, target) => {
                    put!(*text, "\t.long ", label(target), '-', label(section.start()), '\n')
                }
                Hole::Entry(target) => {
                    put!(*text, "\t.long ", label(target), '-', label(UNIT), '\n')
                }
                Hole::Address(edge) => put!(*text, "\t.quad ", code(edge), '\n'),
                Hole::Length(start, end) => put!(*text, "\t.long ", code(end), '-', code(start), '\n'),
                Hole::Range { base, start, end } => {
                    put!(
                        *text,
                        "\t.uleb128 ",
                        code(start),
                        '-',
                        code(base),
                        ',',
                        code(end),
                        '-',
                        code(base),
                        '\n'
                    );
                }
                Hole::Symbol(symbol) => put!(*text, "\t.quad ", assembly.names.get(symbol), '\n'),
                Hole::ThreadLocal(symbol) => {
                    let suffix = assembly.syntax.debug_info().thread_local_suffix().unwrap_or_default();
                    put!(*text, "\t.quad ", assembly.names.get(symbol), suffix, '\n');
                }
            }
        }
        data::string(text, &self.bytes[done..]);
    }
}

/// The start of the compile unit.
pub const UNIT: Target = Target::Named("unit");

pub fn code_label(format: ObjectFormat, function: Symbol, number: u32) -> LocalLabel {
    LocalLabel { format, owner: function, kind: LabelKind::Moment, number }
}

struct InCode(LocalLabel, Edge);

impl Print for InCode {
    #[inline]
    fn print(self, text: &mut Text) {
        put!(*text, self.0, if self.1.is_before { "-1" } else { "" });
    }
}

pub struct InDebug {
    pub format: ObjectFormat,
    pub function: Symbol,
    pub target: Target,
}

impl Print for InDebug {
    #[inline]
    fn print(self, text: &mut Text) {
        let InDebug { format, function, target } = self;
        // As with all the labels that nilas invents, a digit follows the prefix.
        match target {
            Target::Named(name) => put!(*text, format.label_prefix(), '0', name),
            Target::Numbered(name, number) => put!(*text, format.label_prefix(), number, name),
            Target::Local(number) => {
                put!(*text, LocalLabel { format, owner: function, kind: LabelKind::Debug, number })
            }
        }
    }
}
