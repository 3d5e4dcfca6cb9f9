//! The stack frame: its shape, its prologue and its epilogue.
//!
//! From the top: the unnamed arguments that came in registers, ra, s0, the other saved registers, then
//! the locals. The frame pointer points just above ra.

use crate::Riscv64;
use crate::address::{Access, AccessKind};
use crate::regs::{self, BASE, FAR, FP, RA, SP};
use nilas_emit::{FrameShape, LinkedFrames, Place, Printer};
use nilas_isa::{Cell, Frame, Print, Reg, RegisterFile, STACK_ALIGN, Text, put};

/// Up to this size, one step allocates all of a frame, and its saves are still compressed.
const MAX_PUSH: i64 = 496;

impl LinkedFrames for Riscv64 {
    const FILE: RegisterFile = regs::FILE;
    const STACK_POINTER: Reg = SP;
    const FAR: Reg = FAR;
    const LINK_OFFSET: i64 = -16;
    const TOUCH: &str = "\tld zero, 0(sp)\n";
    const PROBE_LOOP: &str = "\tli t0, 4096\n1:\n\tsub sp, sp, t0\n\tld zero, 0(sp)\n\tbne sp, t1, 1b\n";

    #[inline]
    fn shape(frame: &Frame) -> FrameShape {
        let mut shape = FrameShape::new(frame, FP, RA);
        shape.link_depth = frame.unnamed_bytes.into();
        shape.pushed_bytes += shape.link_depth;
        if shape.size() <= MAX_PUSH {
            (shape.pushed_bytes, shape.allocated_bytes) = (shape.size(), 0);
        }
        shape
    }

    fn saves(shape: &FrameShape) -> impl Iterator<Item = (Reg, i64)> {
        shape.saved.iter().zip(1..).map(|(reg, count)| (reg, shape.link_depth + 8 * count))
    }

    fn name(reg: Reg) -> impl Print {
        regs::name(reg)
    }

    fn print_sum(text: &mut Text, dst: Reg, base: Reg, offset: i64) {
        crate::immediates::print_sum(text, dst, base, offset);
    }

    fn print_load(printer: &mut Printer, Cell { base, offset }: Cell) {
        let load = Access { kind: AccessKind::Load, reg: FAR, size: 8 };
        load.print_at(printer, Place { base, offset: offset.into() });
    }
}

pub fn prologue(printer: &mut Printer) {
    let frame = &printer.code.frame;
    let shape = Riscv64::shape(frame);
    if printer.refuses_frame(shape.allocated_bytes) {
        return;
    }
    crate::stacks::check(printer, shape.size());
    if shape.pushed_bytes > 0 {
        put!(printer.text, "\taddi sp, sp, ", -shape.pushed_bytes, '\n');
        put!(printer.text, "\t.cfi_def_cfa_offset ", shape.pushed_bytes, '\n');
        access_saved(printer, &shape, AccessKind::Store);
        Riscv64::describe_saved(printer, &shape);
    }
    if frame.has_frame_pointer {
        Riscv64::print_sum(&mut printer.text, FP, SP, shape.pushed_bytes - shape.link_depth);
        put!(printer.text, "\t.cfi_def_cfa s0, ", shape.link_depth, '\n');
    }
    Riscv64::allocate(printer, &shape);
    if frame.is_realigned() {
        let bits = frame.align.ilog2();
        Riscv64::print_sum(&mut printer.text, FAR, SP, (frame.align - STACK_ALIGN).into());
        put!(printer.text, "\tsrli t1, t1, ", bits, "\n\tslli sp, t1, ", bits, '\n');
    }
    if frame.has_base_pointer() {
        Riscv64::print_sum(&mut printer.text, BASE, SP, 0);
    }
}

pub fn epilogue(printer: &mut Printer) {
    let frame = &printer.code.frame;
    let shape = Riscv64::shape(frame);
    Riscv64::deallocate(printer, &shape);
    if frame.has_frame_pointer {
        put!(printer.text, "\t.cfi_def_cfa sp, ", shape.pushed_bytes, '\n');
    }
    if shape.pushed_bytes > 0 {
        access_saved(printer, &shape, AccessKind::Load);
        put!(printer.text, "\taddi sp, sp, ", shape.pushed_bytes, '\n');
        // There is no red zone, so a signal may now overwrite the saves.
        Riscv64::describe_none(printer);
    }
}

fn access_saved(printer: &mut Printer, shape: &FrameShape, kind: AccessKind) {
    for (reg, depth) in Riscv64::saves(shape) {
        Access { kind, reg, size: 8 }
            .print_at(printer, Place { base: SP, offset: shape.pushed_bytes - depth });
    }
}
