//! Prints one function: its hot part, its cold part, its jump tables and its constants.

use crate::data::{align, integer_directive, zeros};
use crate::dwarf::{Listing, Printed, Tracker};
use crate::format::SymbolType;
use crate::layout::{Layout, Parts, Placed, frame_after};
use crate::lsda::CallSites;
use crate::names::Quoted;
use crate::printer::LabelKind;
use crate::section::{Contents, Section};
use crate::{Assembly, LocalLabel, Printer, Sense};
use nilas_ir::debug::Trail;
use nilas_ir::{Label, Result, Symbol};
use nilas_isa::{
    Address, Anchor, BlockId, Code, Exit, MachineInst, Opcode, OpcodeTraits, Operand, Text, ValueMap, put,
};

/// Lays out and prints functions, one after another, and keeps its scratch space between them.
#[derive(Default)]
pub struct Emitter {
    layout: Layout,
    tracker: Option<Tracker>,
    /// Of the last function, if someone has asked.
    listing: Option<Listing>,
}

impl Emitter {
    /// For a function with debug information, just before its layout.
    pub fn track(&mut self, assembly: &Assembly, trail: &Trail, code: &Code, values: ValueMap) {
        self.tracker = Some(Tracker::new(assembly, trail, code, values));
    }

    /// Chooses the order of the blocks, and may rewrite the graph to that end. The code must have its
    /// registers and its frame.
    pub fn lay_out(&mut self, assembly: &Assembly, function: Symbol, code: &mut Code) {
        let declaration = &assembly.module[function];
        let parts = if Contents::of(declaration) == Contents::ColdCode {
            Parts::AllCold
        } else if declaration.section.is_some() && !assembly.has_own_section(function)
            || !assembly.directives.may_split(declaration)
        {
            Parts::Together
        } else {
            Parts::Apart
        };
        self.layout.compute(code, assembly, parts);
        self.tracker.iter_mut().for_each(|tracker| tracker.note_shared(self.layout.shared_tails()));
    }

    /// Checks the last layout, which made `after` of `before`.
    pub fn check_layout(&self, before: &Code, after: &Code) -> Result<()> {
        self.layout.check(before, after)
    }

    /// The blocks of the function that was last laid out. One that is copied comes again.
    pub fn order(&self) -> impl Iterator<Item = BlockId> {
        let (main, cold) = self.layout.parts();
        main.iter().chain(cold).map(|placed| placed.block)
    }

    /// Makes [`Emitter::listing`] work from now on.
    pub fn keep_listing(&mut self) {
        self.listing.get_or_insert_default();
    }

    /// What was printed for each instruction of the last function, if that had no debug information.
    pub fn listing(&self) -> &[Printed] {
        self.listing.as_ref().map_or(&[], |listing| &listing.insts)
    }

    /// Appends the function that was last laid out.
    pub fn print(
        &mut self,
        assembly: &Assembly,
        function: Symbol,
        trail: Option<&Trail>,
        code: &Code,
        text: &mut Text,
    ) -> Result<()> {
        let debug = self.tracker.take().zip(trail);
        let listing = (debug.is_some() || self.listing.is_some()).then(Listing::default);
        let printer = Printer {
            text: std::mem::take(text),
            afterwards: Text::default(),
            module: assembly.module,
            function,
            code,
            format: assembly.format,
            names: &assembly.names,
            block: BlockId::ENTRY,
            has_frame: false,
            fresh_labels: 0,
            error: None,
        };
        let layout = &self.layout;
        let mut writer = Writer {
            assembly,
            layout,
            printer,
            section: Section::TEXT,
            unwind: Unwind::NoFrame,
            call_sites: CallSites::default(),
            listing,
        };
        writer.function();
        *text = writer.printer.text;
        if let (Some((tracker, trail)), Some(listing)) = (debug, &writer.listing) {
            tracker.describe(assembly, function, (trail, code), listing, text);
        }
        if self.listing.is_some() {
            self.listing = writer.listing;
        }
        writer.printer.error.map_or(Ok(()), Err)
    }
}

/// What the CFI printed so far says.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Unwind {
    NoFrame,
    Frame,
    /// After an epilogue: right for the path that came through it, and no other.
    Stale,
    /// The state that the next block needs is on the assembler's stack.
    Remembered,
}

struct Writer<'a> {
    assembly: &'a Assembly<'a>,
    layout: &'a Layout,
    printer: Printer<'a>,
    section: Section<'a>,
    unwind: Unwind,
    call_sites: CallSites,
    /// Kept only for debug information, or on request.
    listing: Option<Listing>,
}

impl<'a> Writer<'a> {
    fn function(&mut self) {
        let (assembly, function) = (self.assembly, self.printer.function);
        let (name, declaration) = (assembly.names.get(function), &assembly.module[function]);
        let (main, cold) = self.layout.parts();

        self.enter(assembly.section_of(function));
        assembly.directives.bind(&mut self.printer.text, name, declaration);
        let least = 1 << assembly.syntax.instruction_align_log2();
        let is_hot = self.section.contents == Contents::Code;
        let usual = if is_hot { 1 << assembly.syntax.hot_align_log2() } else { least };
        align(&mut self.printer.text, declaration.align.max(usual));
        declaration.as_function().iter().for_each(|info| prefix(&mut self.printer.text, &info.prefix, least));
        assembly.directives.begin(&mut self.printer.text, name, SymbolType::Function);
        if !cold.is_empty() && !assembly.format.drops_by_section() {
            // The jumps back are relative to the last symbol, and nothing can interpose on this one.
            self.printer.define(self.printer.label(LabelKind::Entry, 0));
        }
        self.part(name, main);

        if !cold.is_empty() {
            self.listing.iter_mut().for_each(Listing::start_cold_part);
            self.enter(assembly.section_beside(function, Contents::ColdCode));
            align(&mut self.printer.text, least);
            let name = self.cold_name().0;
            assembly.directives.begin(&mut self.printer.text, &name, SymbolType::Function);
            self.part(&name, cold);
        }
        main.iter().chain(cold).for_each(|placed| self.jump_table(placed.block));
        self.constants();
        if !self.call_sites.is_empty() {
            self.enter(assembly.section_beside(function, Contents::CallSites));
            self.call_sites.print(assembly, &mut self.printer);
        }
        self.enter(Section::TEXT);
        self.report_labels();
    }

    fn enter(&mut self, section: Section<'a>) {
        if section != self.section {
            self.assembly.directives.enter(&mut self.printer.text, section);
            self.section = section;
        }
    }

    /// `NAME.cold`, unless the module has a symbol of that name.
    fn cold_name(&self) -> Text {
        let (module, function) = (self.assembly.module, self.printer.function);
        let mut suffix = String::from(".cold");
        while module.find(&[module.name(function), &suffix].concat()).is_some() {
            suffix.push('_');
        }
        let mut name = Text::default();
        put!(name, Quoted(&[self.assembly.names.bare(function), &suffix]));
        name
    }

    /// Prints blocks under one FDE, and ends the symbol that they are under.
    fn part(&mut self, name: &str, blocks: &[Placed]) {
        put!(self.printer.text, "\t.cfi_startproc\n");
        self.unwind = Unwind::NoFrame;
        if let Some(pad) = self.layout.landing_pad {
            self.call_sites.start_part(self.assembly, &mut self.printer, blocks, pad);
        }
        for (index, placed) in blocks.iter().enumerate() {
            self.start_block(placed);
            let (start, next) = (self.printer.text.0.len(), blocks.get(index + 1).map(|next| next.block));
            self.block(placed, next);
            if next.is_none()
                && self.printer.text.0.len() == start
                && !self.assembly.format.drops_by_section()
            {
                // Or else the block's label would belong to whatever follows.
                zeros(&mut self.printer.text, 1 << self.assembly.syntax.instruction_align_log2());
            }
        }
        self.call_sites.end_part(&mut self.printer);
        if !self.printer.afterwards.0.is_empty() {
            self.assembly.syntax.describe_no_frame(&mut self.printer);
            put!(self.printer.text, std::mem::take(&mut self.printer.afterwards).0.as_str());
        }
        put!(self.printer.text, "\t.cfi_endproc\n");
        self.assembly.directives.end(&mut self.printer.text, name);
    }

    fn start_block(&mut self, placed: &Placed) {
        let Writer { printer, assembly, .. } = self;
        printer.block = placed.block;
        printer.has_frame = printer.code.blocks[placed.block].has_frame;
        let wanted = if printer.has_frame { Unwind::Frame } else { Unwind::NoFrame };
        match std::mem::replace(&mut self.unwind, wanted) {
            state if state == wanted => {}
            Unwind::Remembered => put!(printer.text, "\t.cfi_restore_state\n"),
            _ if printer.has_frame => assembly.syntax.describe_frame(printer),
            _ => assembly.syntax.describe_no_frame(printer),
        }
        if placed.is_copy {
            return;
        }
        if placed.is_aligned {
            align(&mut printer.text, 1 << assembly.syntax.hot_align_log2());
        }
        for number in self.layout.addresses_at(placed.block) {
            printer.define(printer.label(LabelKind::Address, number));
        }
        if self.layout.is_target(placed.block) {
            printer.define(block_label(printer, placed.block));
        }
    }

    fn block(&mut self, placed: &Placed, next: Option<BlockId>) {
        let (syntax, code) = (self.assembly.syntax, self.printer.code);
        let insts = code.insts_of(placed.block);
        let (body, last) = insts.split_at(insts.len() - placed.branch.iter().len());
        let first = code.blocks[placed.block].insts.start;
        for (index, inst) in body.iter().enumerate() {
            let start = self.printer.text.0.len();
            if self.call_sites.is_open()
                && self.assembly.machine.info(inst).traits.contains(OpcodeTraits::CALLS)
            {
                self.call_sites
                    .note_call(&mut self.printer, (index + 1 == insts.len()).then_some(placed.block));
            }
            match inst.opcode {
                Opcode::ENTRY => self.arrive(inst),
                Opcode::PROLOGUE | Opcode::EPILOGUE => self.change_frame(inst, &body[index..], next),
                _ if !code.sites.is_empty()
                    && let Some(site) = code.site_of(inst) =>
                {
                    self.assembly.call_at_site(&mut self.printer, inst, &code.sites[site])
                }
                _ => syntax.instruction(&mut self.printer, inst),
            }
            self.list(Some(first + index as u32), start);
        }
        if let Some(branch) = placed.branch {
            let (start, printer) = (self.printer.text.0.len(), &mut self.printer);
            let target = block_label(printer, branch.target);
            if branch.is_far {
                let skip = printer.fresh_label();
                let opposite = if branch.sense == Sense::Direct { Sense::Inverted } else { Sense::Direct };
                syntax.branch(printer, &last[0], opposite, skip);
                syntax.far_jump(printer, target);
                printer.define(skip);
            } else {
                syntax.branch(printer, &last[0], branch.sense, target);
            }
            self.list(Some(first + body.len() as u32), start);
        }
        if let Some(target) = placed.jump {
            let (start, printer) = (self.printer.text.0.len(), &mut self.printer);
            match placed.is_jump_far {
                true => syntax.far_jump(printer, block_label(printer, target)),
                false => syntax.jump(printer, block_label(printer, target)),
            }
            self.list(None, start);
        }
    }

    /// Notes that the text from `start` on is that of one instruction.
    #[inline]
    fn list(&mut self, inst: Option<u32>, start: usize) {
        if let Some(listing) = &mut self.listing {
            listing.add(inst, self.printer.block, start..self.printer.text.0.len());
        }
    }

    fn arrive(&mut self, entry: &MachineInst) {
        let frame = &self.printer.code.frame;
        let [Operand::Address(Address { anchor: Anchor::Slot(slot), offset, .. }), ..] =
            *self.printer.code.operands_of(entry)
        else {
            return;
        };
        if frame.is_dynamic || frame.is_realigned() {
            let message = "`catch_jump` needs a frame of a fixed size, aligned to at most 16 bytes";
            self.printer.fail(entry.position, message);
        }
        let offset = self.assembly.syntax.slot_offset(&self.printer, slot) + i64::from(offset);
        self.assembly.syntax.regain_frame(&mut self.printer, offset);
    }

    /// Prints a prologue or an epilogue, which is the first of the `rest` of its block.
    fn change_frame(&mut self, inst: &MachineInst, rest: &[MachineInst], next: Option<BlockId>) {
        let printer = &mut self.printer;
        let is_wanted_again = next
            .is_some_and(|next| printer.code.blocks[next].has_frame == printer.has_frame)
            && frame_after(printer.has_frame, rest) != printer.has_frame;
        self.unwind = match self.unwind {
            Unwind::Remembered => Unwind::Remembered,
            Unwind::Frame | Unwind::NoFrame if is_wanted_again => {
                put!(printer.text, "\t.cfi_remember_state\n");
                Unwind::Remembered
            }
            Unwind::NoFrame | Unwind::Stale => Unwind::Frame,
            Unwind::Frame => Unwind::Stale,
        };
        self.assembly.syntax.instruction(printer, inst);
        printer.has_frame = inst.opcode == Opcode::PROLOGUE;
    }

    fn jump_table(&mut self, block: BlockId) {
        let code = self.printer.code;
        let Exit::Table(cases) = code.blocks[block].exit else { return };
        self.enter(self.assembly.section_beside(self.printer.function, Contents::ReadOnly));
        let printer = &mut self.printer;
        let table = printer.label(LabelKind::Table, block.as_u32());
        align(&mut printer.text, 4);
        printer.define(table);
        for case in &code.cases[cases.range()] {
            let target = block_label(printer, code.edges_of(block)[case.edge as usize].target);
            self.assembly.syntax.table_entry(printer, target, table);
        }
    }

    fn constants(&mut self) {
        for (id, entry) in &self.printer.code.pool {
            let section = Section::standard(Contents::Constants(entry.bytes.into()));
            if section != self.section {
                self.enter(section);
                align(&mut self.printer.text, entry.bytes.into());
            }
            let printer = &mut self.printer;
            printer.define(printer.label(LabelKind::Pool, id.as_u32()));
            put!(printer.text, integer_directive(entry.bytes));
            match entry.bytes {
                4 => put!(printer.text, entry.bits as u32, '\n'),
                8 => put!(printer.text, entry.bits as u64, '\n'),
                _ => put!(printer.text, entry.bits as u64, ',', (entry.bits >> 64) as u64, '\n'),
            }
        }
    }

    fn report_labels(&self) {
        let function = self.printer.function;
        for &label in &self.printer.code.labels {
            self.assembly.labels().mention(label);
        }
        for number in self.layout.addresses() {
            self.assembly.labels().define(Label { function, number });
        }
    }
}

/// Prints what lies before a function's entry, after the zeros that keep its instructions aligned.
fn prefix(text: &mut Text, bytes: &[u8], align: u32) {
    let padding = bytes.len().next_multiple_of(align as usize) - bytes.len();
    for &byte in std::iter::repeat_n(&0, padding).chain(bytes) {
        put!(*text, integer_directive(1), u32::from(byte), '\n');
    }
}

fn block_label(printer: &Printer, block: BlockId) -> LocalLabel {
    printer.label(LabelKind::Block, block.as_u32())
}
