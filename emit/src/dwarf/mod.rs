//! Describes a module in DWARF 5, as one compile unit.
//!
//! A function's description starts before layout: `places` follows its values through registers and
//! slots, and `sites` says where in the source each instruction is. Printing leaves a list of what it
//! printed. From that, `timeline` finds what changes where, `instance` writes the entries and their
//! location lists, and `lines` splices labels and `.loc` into the text. No instruction is touched.
//!
//! A function's cold part is a function of its own to the debugger, named `NAME.cold`. Otherwise gdb
//! would move its breakpoints whenever the linker puts it below the hot part.

mod calls;
mod chunk;
mod entries;
mod holdings;
mod instance;
mod lines;
mod locate;
mod places;
mod scopes;
mod sites;
mod timeline;
mod types;
mod unit;

pub(crate) use unit::Unit;

use crate::Assembly;
use crate::layout::SharedTail;
use nilas_ir::Symbol;
use nilas_ir::debug::Trail;
use nilas_isa::{BlockId, Code, Reg, Text, ValueMap};
use std::ops::Range;

/// What a debugger needs to know of an ISA.
pub trait DebugInfo {
    /// A register's number in DWARF.
    fn register_number(&self, reg: Reg) -> u8;

    /// Where the bottom of the locals is while the frame is set up.
    fn locals(&self, code: &Code) -> Locals;

    /// What follows a thread-local's name in a `.quad` to give its offset in its module's block, if
    /// assemblers have a way to say that.
    fn thread_local_suffix(&self) -> Option<&'static str>;
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Locals {
    /// So many bytes below the CFA.
    BelowCfa(i64),
    /// At the address in this register.
    At(Reg),
}

/// One printed instruction.
#[derive(Clone)]
pub struct Printed {
    /// Its index in the code. A jump that layout made has none.
    pub inst: Option<u32>,
    pub block: BlockId,
    pub text: Range<usize>,
}

/// What was printed of a function, in order.
#[derive(Default)]
pub(crate) struct Listing {
    pub insts: Vec<Printed>,
    /// Where the cold part starts among them, if there is one.
    pub split: Option<usize>,
}

/// What is known of a function before layout changes its graph.
pub(crate) struct Tracker {
    values: ValueMap,
    places: places::Places,
    sites: sites::Sites,
}

/// All that is known of one function.
#[derive(Clone, Copy)]
struct Subject<'a> {
    assembly: &'a Assembly<'a>,
    unit: &'a Unit,
    symbol: Symbol,
    trail: &'a Trail,
    code: &'a Code,
    tracker: &'a Tracker,
}

impl Listing {
    #[inline]
    pub fn add(&mut self, inst: Option<u32>, block: BlockId, text: Range<usize>) {
        if !text.is_empty() {
            self.insts.push(Printed { inst, block, text });
        }
    }

    pub fn start_cold_part(&mut self) {
        self.split = Some(self.insts.len());
    }
}

impl Tracker {
    /// The code must have its registers and its frame.
    pub fn new(assembly: &Assembly, trail: &Trail, code: &Code, values: ValueMap) -> Tracker {
        let places = places::Places::new(trail, code, assembly.machine, &values);
        Tracker { places, sites: sites::Sites::new(&assembly.module.source, trail, code, &values), values }
    }

    pub fn note_shared(&mut self, tails: &[SharedTail]) {
        self.sites.note_shared(tails);
    }

    /// Adds debug information to a function that has just been printed, and returns to the text section.
    pub fn describe(
        &self,
        assembly: &Assembly,
        symbol: Symbol,
        (trail, code): (&Trail, &Code),
        listing: &Listing,
        text: &mut Text,
    ) {
        let Some(unit) = assembly.unit.as_ref().filter(|_| !listing.insts.is_empty()) else { return };
        let subject = Subject { assembly, unit, symbol, trail, code, tracker: self };
        if unit.has_only_lines {
            return lines::splice(subject, listing, &vec![false; 2 * listing.insts.len()], text);
        }
        let timeline = timeline::Timeline::new(subject, listing);
        let mut sections = instance::Sections::default();
        let split = listing.split.unwrap_or(listing.insts.len());
        for part in [0..split, split..listing.insts.len()].into_iter().filter(|part| !part.is_empty()) {
            instance::describe(subject, &timeline, listing, part, &mut sections);
        }
        let labels = sections.labels(listing.insts.len());
        lines::splice(subject, listing, &labels, text);
        sections.print(subject, text);
    }
}
