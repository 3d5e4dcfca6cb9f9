//! The language-specific data area, which tells a personality where each call's exception lands.
//!
//! Each part of a function has a table of its own, which covers all of its calls. The tables of both parts
//! share the actions and the types that follow them.

use crate::layout::Placed;
use crate::printer::LabelKind;
use crate::{Assembly, LocalLabel, Printer};
use nilas_ir::Symbol;
use nilas_isa::{ActionId, BlockId, Code, Exceptions, Exit, Landing, Text, put};

// DWARF's encodings of a pointer.
const OMITTED: u8 = 0xff;
const LEB128: u8 = 0x01;
const FOUR_BYTES: u8 = 0x03;
const RELATIVE: u8 = 0x1b;
/// Relative, to a cell that holds the address.
const INDIRECT: u8 = 0x9b;

#[derive(Clone, Copy, PartialEq, Eq)]
struct Pad {
    block: BlockId,
    action: Option<ActionId>,
}

/// The calls from `start` up to the next range.
struct Range {
    start: LocalLabel,
    pad: Option<Pad>,
}

struct Table {
    label: LocalLabel,
    start: LocalLabel,
    end: LocalLabel,
    ranges: Vec<Range>,
}

/// Follows the calls of a function as it is printed.
#[derive(Default)]
pub struct CallSites {
    tables: Vec<Table>,
    /// The start of the part that has the landing pads.
    base: Option<LocalLabel>,
    /// The part that is being printed has a table.
    is_open: bool,
}

fn pad_of(code: &Code, block: BlockId) -> Option<Pad> {
    let Exit::Call(Landing::Unwinder(action)) = code.blocks[block].exit else { return None };
    Some(Pad { block: code.edges_of(block)[1].target, action })
}

/// If not, the function has one table, and its pads are counted from its own start.
fn may_split(assembly: &Assembly, printer: &Printer) -> bool {
    assembly.directives.may_split(&assembly.module[printer.function])
}

impl CallSites {
    /// Comes just after `.cfi_startproc`. `pad` is one of the function's landing pads.
    pub fn start_part(
        &mut self,
        assembly: &Assembly,
        printer: &mut Printer,
        blocks: &[Placed],
        pad: BlockId,
    ) {
        let start = printer.fresh_label();
        printer.define(start);
        if blocks.iter().any(|placed| placed.block == pad && !placed.is_copy) {
            self.base = Some(start);
        }
        self.is_open = blocks.iter().any(|placed| pad_of(printer.code, placed.block).is_some());
        if self.is_open {
            let (mut label, end) = (printer.fresh_label(), printer.fresh_label());
            if !may_split(assembly, printer) {
                label.kind = LabelKind::CallSites;
            }
            let info = assembly.module[printer.function].as_function();
            let personality = info.and_then(|info| info.personality).expect("the verifier requires one");
            put!(printer.text, "\t.cfi_personality ", u32::from(INDIRECT), ',');
            assembly.directives.personality(assembly, &mut printer.text, personality);
            put!(printer.text, "\n\t.cfi_lsda ", u32::from(RELATIVE), ',', label, '\n');
            self.tables.push(Table { label, start, end, ranges: vec![Range { start, pad: None }] });
        }
    }

    #[inline]
    pub fn is_open(&self) -> bool {
        self.is_open
    }

    /// Comes just before each call. `ended` is the block that the call ends, if any.
    pub fn note_call(&mut self, printer: &mut Printer, ended: Option<BlockId>) {
        let pad = ended.and_then(|block| pad_of(printer.code, block));
        let ranges = &mut self.tables.last_mut().expect("a part is open").ranges;
        if ranges.last().is_some_and(|range| range.pad != pad) {
            let start = printer.fresh_label();
            printer.define(start);
            ranges.push(Range { start, pad });
        }
    }

    pub fn end_part(&mut self, printer: &mut Printer) {
        if let Some(table) = self.tables.last().filter(|_| std::mem::take(&mut self.is_open)) {
            printer.define(table.end);
        }
    }

    pub fn is_empty(&self) -> bool {
        self.tables.is_empty()
    }

    /// Prints the tables, into the current section.
    pub fn print(&self, assembly: &Assembly, printer: &mut Printer) {
        let (exceptions, base) = (&printer.code.exceptions, self.base.expect("some part has the pads"));
        let (actions, offsets) = encode_actions(exceptions);
        let (sites_end, types_end) = (printer.fresh_label(), printer.fresh_label());
        let (has_types, has_base) = (!exceptions.actions.is_empty(), may_split(assembly, printer));
        let action_of = |range: &Range| {
            range.pad.and_then(|pad| pad.action).map_or(0, |action| offsets[action.as_u32() as usize] + 1)
        };
        let is_relaxed = assembly.syntax.is_relaxed_by_linker();
        let (encoding, directive) =
            if is_relaxed { (FOUR_BYTES, "\t.long ") } else { (LEB128, "\t.uleb128 ") };
        let type_bytes = has_types.then(|| actions.len() + 4 * exceptions.types.len());
        let mut counted = if is_relaxed { self.count_distances(action_of, type_bytes) } else { Vec::new() };
        for table in &self.tables {
            printer.define(table.label);
            if has_base {
                // A pad at offset 0 would read as none, so the base is one byte early.
                put!(printer.text, "\t.byte ", u32::from(RELATIVE), "\n\t.long ", base, "-1-.\n");
            } else {
                put!(printer.text, "\t.byte ", u32::from(OMITTED), '\n');
            }
            put!(printer.text, "\t.byte ", u32::from(if has_types { INDIRECT } else { OMITTED }), '\n');
            if has_types {
                print_distance(printer, types_end, counted.pop());
            }
            // The first table seems to go on into the second, but a search stops at its last range.
            put!(printer.text, "\t.byte ", u32::from(encoding), '\n');
            print_distance(printer, sites_end, counted.pop());
            let ends = table.ranges[1..].iter().map(|range| range.start).chain([table.end]);
            for (range @ &Range { start, pad }, end) in table.ranges.iter().zip(ends) {
                put!(printer.text, directive, start, '-', table.start, ',', end, '-', start, ',');
                match pad.map(|pad| printer.label(LabelKind::Block, pad.block.as_u32())) {
                    Some(pad) => put!(printer.text, pad, '-', base, if has_base { "+1" } else { "" }),
                    None => put!(printer.text, '0'),
                }
                put!(printer.text, if is_relaxed { "\n\t.uleb128 " } else { "," }, action_of(range), '\n');
            }
        }
        printer.define(sites_end);
        if has_types {
            print_bytes(&mut printer.text, &actions);
            print_types(assembly, &mut printer.text, &exceptions.types);
            printer.define(types_end);
            print_bytes(&mut printer.text, &exceptions.exclusions);
        }
    }

    /// The distances in the headers of tables with entries of four bytes, the last first. An assembler for
    /// a linker that relaxes may refuse every difference of labels in a number of variable length.
    fn count_distances(&self, action_of: impl Fn(&Range) -> u32, type_bytes: Option<usize>) -> Vec<usize> {
        let length = |number: usize| (number | 1).ilog2() as usize / 7 + 1;
        let (mut distances, mut to_sites_end) = (Vec::new(), 0);
        for table in self.tables.iter().rev() {
            to_sites_end += table.ranges.iter().map(|it| 12 + length(action_of(it) as usize)).sum::<usize>();
            distances.push(to_sites_end);
            to_sites_end += 1 + length(to_sites_end);
            let to_types_end = type_bytes.map(|bytes| to_sites_end + bytes);
            distances.extend(to_types_end);
            to_sites_end += 6 + to_types_end.map_or(0, length);
        }
        distances
    }
}

/// Prints how far a label is from the end of what this prints. The assembler counts, unless that is done.
fn print_distance(printer: &mut Printer, to: LocalLabel, counted: Option<usize>) {
    if let Some(distance) = counted {
        return put!(printer.text, "\t.uleb128 ", distance, '\n');
    }
    let from = printer.fresh_label();
    put!(printer.text, "\t.uleb128 ", to, '-', from, '\n');
    printer.define(from);
}

/// The table of actions, and where each starts in it.
fn encode_actions(exceptions: &Exceptions) -> (Vec<u8>, Vec<u32>) {
    let (mut bytes, mut offsets) = (Vec::new(), Vec::<u32>::new());
    let put = |bytes: &mut Vec<u8>, number| leb128::write::signed(bytes, number).expect("a vector has room");
    for action in exceptions.actions.values() {
        offsets.push(bytes.len() as u32);
        put(&mut bytes, action.selector.into());
        let here = bytes.len() as i64;
        put(&mut bytes, action.next.map_or(0, |next| i64::from(offsets[next.as_u32() as usize]) - here));
    }
    (bytes, offsets)
}

fn print_bytes(text: &mut Text, bytes: &[u8]) {
    for (index, &byte) in bytes.iter().enumerate() {
        put!(*text, if index == 0 { "\t.byte " } else { "," }, u32::from(byte));
    }
    put!(*text, if bytes.is_empty() { "" } else { "\n" });
}

/// The first type comes last. Personalities read entries at any alignment.
fn print_types(assembly: &Assembly, text: &mut Text, types: &[Option<Symbol>]) {
    for ty in types.iter().rev() {
        put!(*text, "\t.long ");
        match *ty {
            Some(symbol) => {
                assembly.directives.distance_to_cell(assembly, text, symbol);
                put!(*text, '\n');
            }
            None => put!(*text, "0\n"),
        }
    }
}
