//! The stack frame: its shape, its prologue and epilogue, and their CFI.
//!
//! From the top: the return address, rbp if it is the frame pointer, the saved registers, then the locals.

use crate::regs::{self, RBP, RBX, RSP};
use nilas_emit::{Locals, Printer};
use nilas_isa::{Anchor, Frame, PAGE_BYTES, Reg, RegSet, STACK_ALIGN, put};

/// What a function that makes no call may use below the stack pointer.
const RED_ZONE: i64 = 128;
const MAX_UNROLLED_PAGES: i64 = 4;

struct Shape {
    /// Apart from the frame pointer.
    saved: RegSet,
    /// From the CFA down to the last register pushed.
    pushed_bytes: i64,
    /// From there down to the bottom of the locals, if they are not realigned.
    local_bytes: i64,
    /// How far the prologue moves the stack pointer after its pushes.
    allocated_bytes: i64,
}

impl Shape {
    #[inline]
    fn of(frame: &Frame) -> Shape {
        let saved = if frame.has_base_pointer() { frame.saved | RBX.into() } else { frame.saved };
        let pushed_bytes = 8 * i64::from(1 + u32::from(frame.has_frame_pointer) + saved.len());
        let is_fixed_leaf = !frame.has_calls
            && !frame.is_dynamic
            && !frame.is_realigned()
            && frame.departures.stack_check.is_none();
        let size = frame.local_bytes.min(1 << 32) + pushed_bytes as u64;
        let mut local_bytes = size.next_multiple_of(STACK_ALIGN.into()) as i64 - pushed_bytes;
        // Realigning rounds up within this slack, so it skips no page.
        local_bytes += i64::from(frame.align.saturating_sub(STACK_ALIGN));
        let allocated_bytes = if is_fixed_leaf && local_bytes <= RED_ZONE { 0 } else { local_bytes };
        Shape { saved, pushed_bytes, local_bytes, allocated_bytes }
    }
}

/// The register through which the frame's anchors are reached, and the distance from it.
#[inline]
pub fn locate(printer: &Printer, anchor: Anchor) -> Option<(Reg, i64)> {
    let frame = &printer.code.frame;
    Some(match anchor {
        Anchor::Outgoing => (RSP, 0),
        Anchor::Incoming if !printer.has_frame() => (RSP, 8),
        Anchor::Incoming if frame.has_frame_pointer => (RBP, 16),
        Anchor::Incoming => {
            let shape = Shape::of(frame);
            (RSP, shape.allocated_bytes + shape.pushed_bytes)
        }
        Anchor::Slot(slot) => {
            let (shape, offset) = (Shape::of(frame), frame.slots[slot].offset.min(1 << 32) as i64);
            match (frame.is_dynamic, frame.is_realigned()) {
                (true, true) => (RBX, offset),
                (true, false) => (RBP, offset - shape.local_bytes - shape.pushed_bytes + 16),
                (false, _) => (RSP, offset - shape.local_bytes + shape.allocated_bytes),
            }
        }
        _ => return None,
    })
}

pub fn locals(frame: &Frame) -> Locals {
    let shape = Shape::of(frame);
    match frame.is_realigned() {
        true => Locals::At(if frame.is_dynamic { RBX } else { RSP }),
        false => Locals::BelowCfa(shape.pushed_bytes + shape.local_bytes),
    }
}

/// From the stack pointer up to the CFA, in a frame of fixed size.
pub fn size(frame: &Frame) -> i64 {
    let shape = Shape::of(frame);
    shape.pushed_bytes + shape.allocated_bytes
}

pub fn prologue(printer: &mut Printer) {
    let frame = &printer.code.frame;
    let shape = Shape::of(frame);
    if printer.refuses_frame(shape.local_bytes) {
        return;
    }
    crate::stacks::check(printer, size(frame));
    let mut depth = 8;
    if frame.has_frame_pointer {
        put!(printer.text, "\tpushq %rbp\n\t.cfi_def_cfa_offset 16\n\t.cfi_offset %rbp, -16\n");
        put!(printer.text, "\tmovq %rsp, %rbp\n");
        if !is_found_from_stack_pointer(frame) {
            put!(printer.text, "\t.cfi_def_cfa_register %rbp\n");
        }
        depth = 16;
    }
    for reg in shape.saved.iter() {
        depth += 8;
        put!(printer.text, "\tpushq %", regs::name(reg, 8), '\n');
        describe_depth(printer, depth);
    }
    describe_saved(printer, &shape);
    allocate(printer, depth, shape.allocated_bytes);
    if frame.is_realigned() {
        put!(
            printer.text,
            "\taddq $",
            frame.align - STACK_ALIGN,
            ", %rsp\n\tandq $-",
            frame.align,
            ", %rsp\n"
        );
    }
    if frame.has_base_pointer() {
        put!(printer.text, "\tmovq %rsp, %rbx\n");
    }
}

/// Moves the stack pointer down, and touches each page on the way.
fn allocate(printer: &mut Printer, mut depth: i64, bytes: i64) {
    let (end, pages) = (depth + bytes, bytes / PAGE_BYTES);
    if pages > MAX_UNROLLED_PAGES {
        probe_in_loop(printer, depth, pages * PAGE_BYTES);
        depth += pages * PAGE_BYTES;
    }
    while depth < end {
        let step = PAGE_BYTES.min(end - depth);
        depth += step;
        put!(printer.text, "\tsubq $", step, ", %rsp\n");
        describe_depth(printer, depth);
        if step == PAGE_BYTES {
            put!(printer.text, "\ttestq %rsp, (%rsp)\n");
        }
    }
}

/// The loop borrows r11, which may be live, and keeps it in the top word of what it allocates.
fn probe_in_loop(printer: &mut Printer, depth: i64, bytes: i64) {
    let tracks_stack_pointer = is_found_from_stack_pointer(&printer.code.frame);
    put!(printer.text, "\tmovq %r11, -8(%rsp)\n\tleaq -", bytes, "(%rsp), %r11\n");
    if tracks_stack_pointer {
        put!(printer.text, "\t.cfi_def_cfa %r11, ", depth + bytes, '\n');
    }
    put!(
        printer.text,
        "1:\n\tsubq $",
        PAGE_BYTES,
        ", %rsp\n\ttestq %rsp, (%rsp)\n\tcmpq %r11, %rsp\n\tjne 1b\n"
    );
    if tracks_stack_pointer {
        put!(printer.text, "\t.cfi_def_cfa_register %rsp\n");
    }
    put!(printer.text, "\tmovq ", bytes - 8, "(%rsp), %r11\n");
}

pub fn epilogue(printer: &mut Printer) {
    let frame = &printer.code.frame;
    let shape = Shape::of(frame);
    let mut depth = shape.pushed_bytes;
    if frame.is_dynamic || frame.is_realigned() {
        put!(printer.text, "\tleaq ", 16 - depth, "(%rbp), %rsp\n");
    } else if shape.allocated_bytes > 0 {
        put!(printer.text, "\taddq $", shape.allocated_bytes, ", %rsp\n");
        describe_depth(printer, depth);
    }
    for reg in (0..16).rev().map(Reg::int).filter(|&reg| shape.saved.contains(reg)) {
        depth -= 8;
        put!(printer.text, "\tpopq %", regs::name(reg, 8), '\n');
        describe_depth(printer, depth);
    }
    if frame.has_frame_pointer {
        put!(printer.text, "\tpopq %rbp\n\t.cfi_def_cfa %rsp, 8\n");
    }
}

pub fn regain(printer: &mut Printer, stack_offset: i64) {
    put!(printer.text, "\tsubq $", stack_offset, ", %rsp\n");
    if printer.code.frame.has_frame_pointer {
        let shape = Shape::of(&printer.code.frame);
        put!(printer.text, "\tleaq ", shape.allocated_bytes + shape.pushed_bytes - 16, "(%rsp), %rbp\n");
    }
}

pub fn describe(printer: &mut Printer) {
    let shape = Shape::of(&printer.code.frame);
    if !is_found_from_stack_pointer(&printer.code.frame) {
        put!(printer.text, "\t.cfi_def_cfa %rbp, 16\n");
    }
    if printer.code.frame.has_frame_pointer {
        put!(printer.text, "\t.cfi_offset %rbp, -16\n");
    }
    describe_depth(printer, shape.pushed_bytes + shape.allocated_bytes);
    describe_saved(printer, &shape);
}

pub fn describe_none(printer: &mut Printer) {
    let frame = &printer.code.frame;
    let frame_pointer = if frame.has_frame_pointer { RBP.into() } else { RegSet::EMPTY };
    put!(printer.text, "\t.cfi_def_cfa %rsp, 8\n");
    for reg in (Shape::of(frame).saved | frame_pointer).iter() {
        put!(printer.text, "\t.cfi_restore %", regs::name(reg, 8), '\n');
    }
}

/// How an unwinder finds the frame. Other code of a declared convention may link its frames without
/// saying where it saved `rbp`, so an unwinder that has passed through it has lost that register.
pub fn is_found_from_stack_pointer(frame: &Frame) -> bool {
    !frame.has_frame_pointer || frame.departures.has_lazy_frame_pointer
}

fn describe_depth(printer: &mut Printer, depth: i64) {
    if is_found_from_stack_pointer(&printer.code.frame) {
        put!(printer.text, "\t.cfi_def_cfa_offset ", depth, '\n');
    }
}

fn describe_saved(printer: &mut Printer, shape: &Shape) {
    let mut depth = shape.pushed_bytes - 8 * i64::from(shape.saved.len());
    for reg in shape.saved.iter() {
        depth += 8;
        put!(printer.text, "\t.cfi_offset %", regs::name(reg, 8), ", -", depth, '\n');
    }
}
