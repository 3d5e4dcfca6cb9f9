//! A function's stack frame, as far as it is the same on every target.
//!
//! The locals are one area: the outgoing arguments at its bottom, then the slots. The ISA puts the
//! saved registers, the frame pointer and the return address above it.

use crate::RegSet;
use cranelift_entity::PrimaryMap;

nilas_ir::ids! {
    FrameSlotId "slot";
}

#[derive(Clone, Default, Debug)]
pub struct Frame {
    // Lowering fills these in.
    pub slots: PrimaryMap<FrameSlotId, FrameSlot>,
    /// The slot that lies above all others.
    pub canary: Option<FrameSlotId>,
    /// The most that any call passes on the stack.
    pub outgoing_bytes: u32,
    /// Room at the very top, for [`crate::UnnamedRegisters::BelowStackArguments`]. It keeps the stack aligned.
    pub unnamed_bytes: u32,
    /// The stack pointer moves after the prologue.
    pub is_dynamic: bool,
    /// Asked for, or needed since the frame is dynamic or some slot is aligned beyond the stack.
    pub has_frame_pointer: bool,
    /// A call may return twice, so no two spilled values share a slot.
    pub returns_twice: bool,
    /// The alignment of the locals, never less than the stack's own.
    pub align: u32,
    pub departures: crate::Departures,

    // The frame pass fills these in.
    /// The callee-saved registers that the function changes, apart from the frame pointer.
    pub saved: RegSet,
    /// The size of the locals, not rounded up.
    pub local_bytes: u64,
    pub has_calls: bool,
    /// Some call is not [shallow](crate::Site::is_shallow).
    pub has_deep_calls: bool,
    /// A cold block passes a hot one an argument in a slot, so it may not take the frame down.
    pub rejoins_with_slots: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct FrameSlot {
    pub size: u64,
    pub align: u32,
    /// From the bottom of the locals. The frame pass sets it.
    pub offset: u64,
    /// A slot that no instruction mentions gets no place.
    pub is_placed: bool,
}

/// The alignment of the stack pointer at a call, on every target.
pub const STACK_ALIGN: u32 = 16;
/// The smallest guard below a stack.
pub const PAGE_BYTES: i64 = 4096;

impl Frame {
    #[inline]
    pub fn add_slot(&mut self, size: u64, align: u32) -> FrameSlotId {
        self.slots.push(FrameSlot { size, align, offset: 0, is_placed: false })
    }

    pub fn is_realigned(&self) -> bool {
        self.align > STACK_ALIGN
    }

    /// Whether neither the stack pointer nor the frame pointer can reach the slots.
    pub fn has_base_pointer(&self) -> bool {
        self.is_dynamic && self.is_realigned()
    }
}
