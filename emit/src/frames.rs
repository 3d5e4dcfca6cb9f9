//! What an ISA says of its frames, and all that is shared by those whose calls leave the return address in
//! a register.
//!
//! Such a prologue first *pushes*: it moves the stack pointer a little, and saves registers. Then it
//! *allocates* the rest, which may be many pages.

use crate::{Locals, Printer};
use nilas_isa::{
    Address, Anchor, Cell, Frame, FrameSlotId, Operand, OtherStack, PAGE_BYTES, Print, Reg, RegSet,
    RegisterFile, STACK_ALIGN, Text, put,
};

const MAX_UNROLLED_PAGES: i64 = 2;
/// A call touches no stack, so what two functions leave untouched must not add up to more than a page.
const MAX_UNTOUCHED: i64 = PAGE_BYTES / 2;

/// An ISA implements either this or [`LinkedFrames`].
pub trait FrameSyntax {
    /// Prints CFI that gives the CFA and each saved register's place while the frame is set up,
    /// whatever the state before.
    fn describe_frame(&self, printer: &mut Printer);

    /// Prints CFI that brings back the state at the function's entry, whatever the state before.
    fn describe_no_frame(&self, printer: &mut Printer);

    /// Puts the stack and frame pointers back where the prologue left them, when the first is so far
    /// above its place. The frame is neither dynamic nor realigned.
    fn regain_frame(&self, printer: &mut Printer, stack_offset: i64);

    /// The distance from the stack pointer at a call up to where it was at the call of this function.
    fn frame_size(&self, printer: &Printer) -> i64;

    /// The distance from the stack pointer at a call up to where the frame pointer points.
    fn frame_pointer_offset(&self, printer: &Printer) -> i64 {
        self.frame_size(printer) - 16
    }

    /// The distance from where a frame pointer points to the caller's, which the return address follows.
    fn link_offset(&self) -> i64 {
        0
    }

    /// The distance from the stack pointer at a call up to a slot. The frame has a fixed size.
    fn slot_offset(&self, printer: &Printer, slot: FrameSlotId) -> i64;

    /// Moves the stack pointer into the keeper, and loads the other stack's.
    fn enter_stack(&self, printer: &mut Printer, stack: &OtherStack);

    fn leave_stack(&self, printer: &mut Printer, stack: &OtherStack);
}

/// Memory at some distance from a register.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Place {
    pub base: Reg,
    pub offset: i64,
}

pub struct FrameShape {
    pub saved: RegSet,
    pub pushed_bytes: i64,
    pub allocated_bytes: i64,
    /// From the stack pointer up to the bottom of the locals.
    pub locals_offset: i64,
    /// From the CFA down to where the frame pointer points.
    pub link_depth: i64,
}

impl Place {
    #[inline]
    pub fn displaced(self, bytes: i64) -> Place {
        Place { offset: self.offset + bytes, ..self }
    }
}

impl FrameShape {
    /// It pushes only the saved registers, and the frame pointer points to the lowest.
    #[inline]
    pub fn new(frame: &Frame, frame_pointer: Reg, return_address: Reg) -> FrameShape {
        let mut saved = frame.saved;
        if frame.has_frame_pointer {
            saved.insert(frame_pointer);
        }
        if frame.has_frame_pointer || frame.has_calls {
            saved.insert(return_address);
        }
        let round = |bytes: u64| bytes.min(1 << 32).next_multiple_of(STACK_ALIGN.into()) as i64;
        let pushed_bytes = round(8 * u64::from(saved.len()));
        // Realigning rounds up within this slack, so it skips no page.
        let allocated_bytes = round(frame.local_bytes) + i64::from(frame.align.saturating_sub(STACK_ALIGN));
        FrameShape { saved, pushed_bytes, allocated_bytes, locals_offset: 0, link_depth: pushed_bytes }
    }

    /// From the stack pointer up to the CFA, in a frame of fixed size.
    #[inline]
    pub fn size(&self) -> i64 {
        self.pushed_bytes + self.allocated_bytes
    }
}

pub trait LinkedFrames {
    const FILE: RegisterFile;
    const STACK_POINTER: Reg;
    /// Never allocated.
    const FAR: Reg;
    /// See [`FrameSyntax::link_offset`].
    const LINK_OFFSET: i64 = 0;
    /// A line that reads the word at the stack pointer.
    const TOUCH: &str;
    /// Lines that move the stack pointer down to `FAR`, a page at a time, and touch each.
    const PROBE_LOOP: &str;

    fn shape(frame: &Frame) -> FrameShape;

    /// Each saved register, and how far below the CFA it lies.
    fn saves(shape: &FrameShape) -> impl Iterator<Item = (Reg, i64)>;

    /// As CFI has it.
    fn name(reg: Reg) -> impl Print;

    /// It may change `FAR`, and moves the stack pointer in one step.
    fn print_sum(text: &mut Text, dst: Reg, base: Reg, offset: i64);

    /// Loads into `FAR`.
    fn print_load(printer: &mut Printer, cell: Cell);

    /// Where a memory operand is, if that is just a register and a number. Its registers follow it.
    #[inline]
    fn place(frame: &Frame, operands: &[Operand]) -> Option<Place> {
        match *operands.first()? {
            Operand::Spilled { slot, .. } => Self::locate(frame, Anchor::Slot(slot)),
            Operand::Address(Address { anchor, offset, mode: 0 }) => {
                Self::locate(frame, anchor).map(|place| place.displaced(offset.into()))
            }
            Operand::Address(Address { anchor: Anchor::None, offset, mode: Address::BASED }) => {
                Some(Place { base: operands[1].reg()?, offset: offset.into() })
            }
            _ => None,
        }
    }

    /// Where one of the frame's anchors is, while the frame is set up.
    #[inline]
    fn locate(frame: &Frame, anchor: Anchor) -> Option<Place> {
        let shape = Self::shape(frame);
        let (base, offset) = match anchor {
            Anchor::Outgoing => (Self::STACK_POINTER, 0),
            Anchor::Incoming if frame.has_frame_pointer => (Self::FILE.frame_pointer, shape.link_depth),
            Anchor::Incoming => (Self::STACK_POINTER, shape.size()),
            Anchor::Slot(slot) => {
                let offset = frame.slots[slot].offset.min(1 << 32) as i64;
                match (frame.is_dynamic, frame.is_realigned()) {
                    (true, true) => (Self::FILE.base_pointer, offset),
                    (true, false) => (Self::FILE.frame_pointer, offset + shape.link_depth - shape.size()),
                    (false, _) => (Self::STACK_POINTER, offset + shape.locals_offset),
                }
            }
            _ => return None,
        };
        Some(Place { base, offset })
    }

    fn locate_locals(frame: &Frame) -> Locals {
        let shape = Self::shape(frame);
        match frame.is_realigned() {
            true => Locals::At(if frame.is_dynamic { Self::FILE.base_pointer } else { Self::STACK_POINTER }),
            false => Locals::BelowCfa(shape.size() - shape.locals_offset),
        }
    }

    /// Moves the stack pointer down after the push, and touches each page on the way.
    fn allocate(printer: &mut Printer, shape: &FrameShape) {
        let (mut depth, pages) = (shape.pushed_bytes, shape.allocated_bytes / PAGE_BYTES);
        if pages > MAX_UNROLLED_PAGES {
            depth += pages * PAGE_BYTES;
            Self::print_sum(&mut printer.text, Self::FAR, Self::STACK_POINTER, -pages * PAGE_BYTES);
            if !printer.code.frame.has_frame_pointer {
                put!(printer.text, "\t.cfi_def_cfa ", Self::name(Self::FAR), ", ", depth, '\n');
            }
            put!(printer.text, Self::PROBE_LOOP);
            describe_stack_pointer::<Self>(printer, Self::STACK_POINTER);
        }
        while depth < shape.size() {
            let step = PAGE_BYTES.min(shape.size() - depth);
            depth += step;
            Self::print_sum(&mut printer.text, Self::STACK_POINTER, Self::STACK_POINTER, -step);
            printer.describe_depth(depth);
            if step > MAX_UNTOUCHED {
                put!(printer.text, Self::TOUCH);
            }
        }
    }

    /// Puts the stack pointer back where the push left it.
    fn deallocate(printer: &mut Printer, shape: &FrameShape) {
        let (frame, top) = (&printer.code.frame, Self::STACK_POINTER);
        if frame.is_dynamic || frame.is_realigned() {
            let offset = shape.link_depth - shape.pushed_bytes;
            Self::print_sum(&mut printer.text, top, Self::FILE.frame_pointer, offset);
        } else if shape.allocated_bytes > 0 {
            Self::print_sum(&mut printer.text, top, top, shape.allocated_bytes);
            printer.describe_depth(shape.pushed_bytes);
        }
    }

    fn describe_none(printer: &mut Printer) {
        put!(printer.text, "\t.cfi_def_cfa ", Self::name(Self::STACK_POINTER), ", 0\n");
        for reg in Self::shape(&printer.code.frame).saved.iter() {
            put!(printer.text, "\t.cfi_restore ", Self::name(reg), '\n');
        }
    }

    fn describe_saved(printer: &mut Printer, shape: &FrameShape) {
        for (reg, depth) in Self::saves(shape) {
            put!(printer.text, "\t.cfi_offset ", Self::name(reg), ", ", -depth, '\n');
        }
    }
}

/// Says which register stands for the stack pointer, unless the frame pointer tells where the CFA is.
fn describe_stack_pointer<Isa: LinkedFrames + ?Sized>(printer: &mut Printer, reg: Reg) {
    if !printer.code.frame.has_frame_pointer {
        put!(printer.text, "\t.cfi_def_cfa_register ", Isa::name(reg), '\n');
    }
}

impl<Isa: LinkedFrames> FrameSyntax for Isa {
    fn describe_frame(&self, printer: &mut Printer) {
        let shape = Isa::shape(&printer.code.frame);
        if printer.code.frame.has_frame_pointer {
            put!(
                printer.text,
                "\t.cfi_def_cfa ",
                Isa::name(Isa::FILE.frame_pointer),
                ", ",
                shape.link_depth,
                '\n'
            );
        }
        printer.describe_depth(shape.size());
        Isa::describe_saved(printer, &shape);
    }

    fn describe_no_frame(&self, printer: &mut Printer) {
        Isa::describe_none(printer);
    }

    fn regain_frame(&self, printer: &mut Printer, stack_offset: i64) {
        Isa::print_sum(&mut printer.text, Isa::STACK_POINTER, Isa::STACK_POINTER, -stack_offset);
        if printer.code.frame.has_frame_pointer {
            let offset = self.frame_pointer_offset(printer);
            Isa::print_sum(&mut printer.text, Isa::FILE.frame_pointer, Isa::STACK_POINTER, offset);
        }
    }

    fn frame_size(&self, printer: &Printer) -> i64 {
        Isa::shape(&printer.code.frame).size()
    }

    fn frame_pointer_offset(&self, printer: &Printer) -> i64 {
        let shape = Isa::shape(&printer.code.frame);
        shape.size() - shape.link_depth
    }

    fn link_offset(&self) -> i64 {
        Isa::LINK_OFFSET
    }

    fn slot_offset(&self, printer: &Printer, slot: FrameSlotId) -> i64 {
        Isa::locate(&printer.code.frame, Anchor::Slot(slot)).map_or(0, |place| place.offset)
    }

    fn enter_stack(&self, printer: &mut Printer, stack: &OtherStack) {
        Isa::print_sum(&mut printer.text, stack.keeper, Isa::STACK_POINTER, 0);
        describe_stack_pointer::<Isa>(printer, stack.keeper);
        Isa::print_load(printer, stack.pointer);
        Isa::print_sum(&mut printer.text, Isa::STACK_POINTER, Isa::FAR, 0);
    }

    fn leave_stack(&self, printer: &mut Printer, stack: &OtherStack) {
        Isa::print_sum(&mut printer.text, Isa::STACK_POINTER, stack.keeper, 0);
        describe_stack_pointer::<Isa>(printer, Isa::STACK_POINTER);
    }
}
