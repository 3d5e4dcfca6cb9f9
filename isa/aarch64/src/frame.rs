//! The stack frame: its shape, its prologue and its epilogue.
//!
//! The saved registers are on top, with x29 and x30 lowest if there is a frame pointer, and the locals are
//! below them. A small frame has them the other way round, so that the first save allocates all of it.

use crate::Aarch64;
use crate::immediates::print_sum;
use crate::regs::{self, BASE, FAR, FP, LR, SP, Sized};
use nilas_emit::{FrameShape, LinkedFrames, Printer};
use nilas_isa::{Cell, Frame, Print, Reg, RegClass, RegSet, RegisterFile, STACK_ALIGN, Text, put};
use smallvec::SmallVec;

const FRAME_RECORD: RegSet = RegSet::of(&[FP, LR]);
/// How far a save of one register, and of two, can move the stack pointer and back.
const MAX_PUSH: [i64; 2] = [240, 496];

/// One `str` or `stp` of the prologue.
#[derive(Clone, Copy)]
struct Save {
    first: Reg,
    second: Option<Reg>,
    /// From the first save.
    offset: i64,
}

impl LinkedFrames for Aarch64 {
    const FILE: RegisterFile = regs::FILE;
    const STACK_POINTER: Reg = SP;
    const FAR: Reg = FAR;
    const TOUCH: &str = "\tldr xzr, [sp]\n";
    const PROBE_LOOP: &str = "1:\n\tsub sp, sp, #4096\n\tldr xzr, [sp]\n\tcmp sp, x16\n\tb.ne 1b\n";

    #[inline]
    fn shape(frame: &Frame) -> FrameShape {
        let shape = FrameShape::new(frame, FP, LR);
        let (size, starts_with_pair) = (shape.size(), (shape.saved & RegClass::Int.all()).len() > 1);
        let is_fixed = frame.outgoing_bytes == 0 && !frame.is_dynamic && !frame.is_realigned();
        if is_fixed && !shape.saved.is_empty() && size <= MAX_PUSH[usize::from(starts_with_pair)] {
            let locals_offset = shape.pushed_bytes;
            return FrameShape {
                pushed_bytes: size,
                allocated_bytes: 0,
                locals_offset,
                link_depth: size,
                ..shape
            };
        }
        shape
    }

    fn saves(shape: &FrameShape) -> impl Iterator<Item = (Reg, i64)> {
        let regs = in_pairs(shape).into_iter().flat_map(|save| [save.first].into_iter().chain(save.second));
        regs.zip(0..).map(|(reg, index)| (reg, shape.pushed_bytes - 8 * index))
    }

    fn name(reg: Reg) -> impl Print {
        Sized(reg, 8)
    }

    fn print_sum(text: &mut Text, dst: Reg, base: Reg, offset: i64) {
        print_sum(text, dst, base, offset);
    }

    fn print_load(printer: &mut Printer, cell: Cell) {
        crate::stacks::load(printer, cell);
    }
}

fn in_pairs(shape: &FrameShape) -> SmallVec<[Save; 12]> {
    let record = if shape.saved & FRAME_RECORD == FRAME_RECORD { FRAME_RECORD } else { RegSet::EMPTY };
    let (mut saves, mut offset) = (SmallVec::new(), 0);
    let mut regs = record.iter().chain((shape.saved - record).iter()).peekable();
    while let Some(first) = regs.next() {
        let second = regs.next_if(|next| next.class() == first.class());
        saves.push(Save { first, second, offset });
        offset += if second.is_some() { 16 } else { 8 };
    }
    saves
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

pub fn prologue(printer: &mut Printer) {
    let frame = &printer.code.frame;
    let shape = Aarch64::shape(frame);
    if printer.refuses_frame(shape.allocated_bytes) {
        return;
    }
    crate::stacks::check(printer, shape.size());
    if let Some((first, others)) = in_pairs(&shape).split_first() {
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
        Aarch64::describe_saved(printer, &shape);
    }
    if frame.has_frame_pointer {
        put!(printer.text, "\tmov x29, sp\n\t.cfi_def_cfa_register x29\n");
    }
    Aarch64::allocate(printer, &shape);
    if frame.is_realigned() {
        print_sum(&mut printer.text, FAR, SP, (frame.align - STACK_ALIGN).into());
        put!(printer.text, "\tand sp, x16, #-", frame.align, '\n');
    }
    if frame.has_base_pointer() {
        print_sum(&mut printer.text, BASE, SP, 0);
    }
}

pub fn epilogue(printer: &mut Printer) {
    let frame = &printer.code.frame;
    let shape = Aarch64::shape(frame);
    Aarch64::deallocate(printer, &shape);
    if let Some((first, others)) = in_pairs(&shape).split_first() {
        others.iter().rev().for_each(|save| save.print(printer, "ld"));
        first.print_start(printer, "ld");
        put!(printer.text, "], #", shape.pushed_bytes, '\n');
        // There is no red zone, so a signal may now overwrite the saves.
        Aarch64::describe_none(printer);
    }
}
