//! What became of a function's values and slots in its Code. Only debug information needs it.

use crate::{FrameSlotId, Location, VReg};
use cranelift_entity::EntityRef;
use nilas_ir::{Position, SlotId, Value};

#[derive(Clone, Default, Debug)]
pub struct ValueMap {
    /// By value. Its lower bits are the value's.
    pub registers: Vec<Option<VReg>>,
    /// By slot.
    pub slots: Vec<Option<FrameSlotId>>,
    /// In the order of their values.
    pub arguments: Vec<Argument>,
    /// By block: the position of its exit, for which no instruction may stand.
    pub exits: Vec<Position>,
}

/// A parameter of the function, and where the caller puts it.
#[derive(Clone, Copy, Debug)]
pub struct Argument {
    pub value: Value,
    pub location: Location,
    /// The value is the address of that place.
    pub is_copy: bool,
}

impl ValueMap {
    #[inline]
    pub fn register(&self, value: Value) -> Option<VReg> {
        *self.registers.get(value.index())?
    }

    pub fn slot(&self, slot: SlotId) -> Option<FrameSlotId> {
        *self.slots.get(slot.index())?
    }

    #[inline]
    pub fn argument(&self, value: Value) -> Option<&Argument> {
        self.arguments
            .binary_search_by_key(&value, |argument| argument.value)
            .ok()
            .map(|index| &self.arguments[index])
    }
}
