//! The stack frame: its shape, its prologue and epilogue, and their CFI.
//!
//! The saved registers are on top, with x29 and x30 lowest if there is a frame pointer, and the locals are
//! below them. A small frame has them the other way round, so that the first save allocates all of it.

use crate::address::Place;
use crate::immediates::print_sum;
use crate::regs::{BASE, FAR, FP, LR, SP, Sized};
use nilas_emit::{Locals, Printer};
use nilas_isa::{Anchor, Frame, PAGE_BYTES, Reg, RegClass, RegSet, STACK_ALIGN, put};
use smallvec::SmallVec;

const FRAME_RECORD: RegSet = RegSet::of(&[FP, LR]);
const MAX_UNROLLED_PAGES: i64 = 2;
/// A call touches no stack, so what two functions leave untouched must not add up to more than a page.
const MAX_UNTOUCHED: i64 = PAGE_BYTES / 2;
/// How far a save of one register, and of two, can move the stack pointer and back.
const MAX_PUSH: [i64; 2] = [240, 496];

struct Shape {
    saved: RegSet,
    /// From the CFA down to the first save.
    pushed_bytes: i64,
    /// How far the prologue moves the stack pointer after its saves.
    allocated_bytes: i64,
    /// From the stack pointer up to the bottom of the locals.
    locals_offset: i64,
}

/// One `str` or `stp` of the prologue.
#[derive(Clone, Copy)]
struct Save {
    first: Reg,
    second: Option<Reg>,
    /// From the first save.
    offset: i64,
}

impl Shape {
    #[inline]
    fn of(frame: &Frame) -> Shape {
        let mut saved = frame.saved;
        if frame.has_frame_pointer {
            saved |= FRAME_RECORD;
        } else if frame.has_calls {
            saved.insert(LR);
        }
        let round = |bytes: u64| bytes.next_multiple_of(STACK_ALIGN.into()) as i64;
        let (saved_bytes, local_bytes) = (8 * u64::from(saved.len()), frame.local_bytes.min(1 << 32));
        let (total, starts_with_pair) =
            (round(saved_bytes) + round(local_bytes), (saved & RegClass::Int.all()).len() > 1);
        let is_fixed = frame.outgoing_bytes == 0 && !frame.is_dynamic && !frame.is_realigned();
        if is_fixed && !saved.is_empty() && total <= MAX_PUSH[usize::from(starts_with_pair)] {
            return Shape {
                saved,
                pushed_bytes: total,
                allocated_bytes: 0,
                locals_offset: round(saved_bytes),
            };
        }
        // Realigning rounds up within this slack, so it skips no page.
        let allocated_bytes = round(local_bytes) + i64::from(frame.align.saturating_sub(STACK_ALIGN));
        Shape { saved, pushed_bytes: round(saved_bytes), allocated_bytes, locals_offset: 0 }
    }

    fn saves(&self) -> SmallVec<[Save; 12]> {
        let record = if self.saved & FRAME_RECORD == FRAME_RECORD { FRAME_RECORD } else { RegSet::EMPTY };
        let (mut saves, mut offset) = (SmallVec::new(), 0);
        let mut regs = record.iter().chain((self.saved - record).iter()).peekable();
        while let Some(first) = regs.next() {
            let second = regs.next_if(|next| next.class() == first.class());
            saves.push(Save { first, second, offset });
            offset += if second.is_some() { 16 } else { 8 };
        }
        saves
    }
}

impl Save {
    /// Prints up to the bracket's `sp`. `stem` is `st` or `ld`.
    fn print_start(self, printer: &mut Printer, stem: &str) {
        match self.second {
            Some(second) => {
                put!(printer.text, '\t', stem, "p ", Sized(self.first, 8), ", ", Sized(second, 8))
            }
            None => put!(printer.text, '\t', stem, "r ", Sized(self.first, 8)),
        }
        put!(printer.text, ", [sp");
    }

    fn print(self, printer: &mut Printer, stem: &str) {
        self.print_start(printer, stem);
        put!(printer.text, ", #", self.offset, "]\n");
    }
}

/// Where one of the frame's anchors is, while the frame is set up.
#[inline]
pub fn locate(frame: &Frame, anchor: Anchor) -> Option<Place> {
    let shape = Shape::of(frame);
    let (base, offset) = match anchor {
        Anchor::Outgoing => (SP, 0),
        Anchor::Incoming if frame.has_frame_pointer => (FP, shape.pushed_bytes),
        Anchor::Incoming => (SP, shape.pushed_bytes + shape.allocated_bytes),
        Anchor::Slot(slot) => {
            let offset = frame.slots[slot].offset.min(1 << 32) as i64;
            match (frame.is_dynamic, frame.is_realigned()) {
                (true, true) => (BASE, offset),
                (true, false) => (FP, offset - shape.allocated_bytes),
                (false, _) => (SP, offset + shape.locals_offset),
            }
        }
        _ => return None,
    };
    Some(Place { base, offset })
}

pub fn locals(frame: &Frame) -> Locals {
    let shape = Shape::of(frame);
    match frame.is_realigned() {
        true => Locals::At(if frame.is_dynamic { BASE } else { SP }),
        false => Locals::BelowCfa(shape.pushed_bytes + shape.allocated_bytes - shape.locals_offset),
    }
}

/// From the stack pointer up to the CFA, in a frame of fixed size.
pub fn size(frame: &Frame) -> i64 {
    let shape = Shape::of(frame);
    shape.pushed_bytes + shape.allocated_bytes
}

pub fn frame_pointer_offset(frame: &Frame) -> i64 {
    Shape::of(frame).allocated_bytes
}

pub fn regain(printer: &mut Printer, stack_offset: i64) {
    let frame = &printer.code.frame;
    print_sum(&mut printer.text, SP, SP, -stack_offset);
    if frame.has_frame_pointer {
        print_sum(&mut printer.text, FP, SP, frame_pointer_offset(frame));
    }
}

pub fn prologue(printer: &mut Printer) {
    let frame = &printer.code.frame;
    let shape = Shape::of(frame);
    if printer.refuses_frame(shape.allocated_bytes) {
        return;
    }
    crate::stacks::check(printer, size(frame));
    if let Some((first, others)) = shape.saves().split_first() {
        first.print_start(printer, "st");
        put!(
            printer.text,
            ", #",
            -shape.pushed_bytes,
            "]!\n\t.cfi_def_cfa_offset ",
            shape.pushed_bytes,
            '\n'
        );
        others.iter().for_each(|save| save.print(printer, "st"));
        describe_saved(printer, &shape);
    }
    if frame.has_frame_pointer {
        put!(printer.text, "\tmov x29, sp\n\t.cfi_def_cfa_register x29\n");
    }
    allocate(printer, shape.pushed_bytes, shape.allocated_bytes);
    if frame.is_realigned() {
        print_sum(&mut printer.text, FAR, SP, (frame.align - STACK_ALIGN).into());
        put!(printer.text, "\tand sp, x16, #-", frame.align, '\n');
    }
    if frame.has_base_pointer() {
        print_sum(&mut printer.text, BASE, SP, 0);
    }
}

/// Moves the stack pointer down, and touches each page on the way.
fn allocate(printer: &mut Printer, mut depth: i64, bytes: i64) {
    let (end, pages) = (depth + bytes, bytes / PAGE_BYTES);
    if pages > MAX_UNROLLED_PAGES {
        let is_tracked = !printer.code.frame.has_frame_pointer;
        depth += pages * PAGE_BYTES;
        print_sum(&mut printer.text, FAR, SP, -pages * PAGE_BYTES);
        if is_tracked {
            put!(printer.text, "\t.cfi_def_cfa x16, ", depth, '\n');
        }
        put!(
            printer.text,
            "1:\n\tsub sp, sp, #",
            PAGE_BYTES,
            "\n\tldr xzr, [sp]\n\tcmp sp, x16\n\tb.ne 1b\n"
        );
        if is_tracked {
            put!(printer.text, "\t.cfi_def_cfa_register sp\n");
        }
    }
    while depth < end {
        let step = PAGE_BYTES.min(end - depth);
        depth += step;
        print_sum(&mut printer.text, SP, SP, -step);
        printer.describe_depth(depth);
        if step > MAX_UNTOUCHED {
            put!(printer.text, "\tldr xzr, [sp]\n");
        }
    }
}

pub fn epilogue(printer: &mut Printer) {
    let frame = &printer.code.frame;
    let shape = Shape::of(frame);
    if frame.is_dynamic || frame.is_realigned() {
        print_sum(&mut printer.text, SP, FP, 0);
    } else if shape.allocated_bytes > 0 {
        print_sum(&mut printer.text, SP, SP, shape.allocated_bytes);
        printer.describe_depth(shape.pushed_bytes);
    }
    if let Some((first, others)) = shape.saves().split_first() {
        others.iter().rev().for_each(|save| save.print(printer, "ld"));
        first.print_start(printer, "ld");
        put!(printer.text, "], #", shape.pushed_bytes, '\n');
        // There is no red zone, so a signal may now overwrite the saves.
        describe_none(printer);
    }
}

pub fn describe(printer: &mut Printer) {
    let shape = Shape::of(&printer.code.frame);
    if printer.code.frame.has_frame_pointer {
        put!(printer.text, "\t.cfi_def_cfa x29, ", shape.pushed_bytes, '\n');
    }
    printer.describe_depth(shape.pushed_bytes + shape.allocated_bytes);
    describe_saved(printer, &shape);
}

pub fn describe_none(printer: &mut Printer) {
    put!(printer.text, "\t.cfi_def_cfa sp, 0\n");
    for reg in Shape::of(&printer.code.frame).saved.iter() {
        put!(printer.text, "\t.cfi_restore ", Sized(reg, 8), '\n');
    }
}

fn describe_saved(printer: &mut Printer, shape: &Shape) {
    let regs = shape.saves().into_iter().flat_map(|save| [save.first].into_iter().chain(save.second));
    for (reg, offset) in regs.zip((-shape.pushed_bytes..).step_by(8)) {
        put!(printer.text, "\t.cfi_offset ", Sized(reg, 8), ", ", offset, '\n');
    }
}
