//! Pinned registers, references and allocation.

use super::FunctionBuilder;
use crate::{CallSite, HeapId, Inst, Module, Op, Register, Type, Value};
use std::ops::Deref;

impl<M: Deref<Target = Module>> FunctionBuilder<M> {
    /// What a pinned register holds now, as a `ptr`.
    pub fn get_pinned(&mut self, register: Register) -> Value {
        self.append(Inst::new(Op::GetPinned, Type::PTR, &[]).with(register))
    }

    /// Changes a pinned register, for callers and callees too.
    pub fn set_pinned(&mut self, register: Register, pointer: Value) {
        self.with_attribute(Op::SetPinned, &[pointer], register);
    }

    /// The derived pointer for a `ref`. Any other value is left as it is.
    #[inline]
    pub fn as_address(&mut self, value: Value) -> Value {
        if self.type_of(value) == Type::REF { self.bitcast(Type::PTR, value) } else { value }
    }

    /// A reference to so many new bytes, which must be filled in before the next safepoint.
    pub fn allocate(&mut self, heap: HeapId, bytes: u32) -> Value {
        self.allocate_with(self.module.allocation_site(heap), bytes, None)
    }

    /// The same, with a site that starts as [`Module::allocation_site`]. If it catches a jump, it needs a cell.
    pub fn allocate_with(&mut self, site: CallSite, bytes: u32, cell: Option<Value>) -> Value {
        let Some(heap) = site.heap().and_then(|heap| self.module.runtime.heaps.get(heap)) else {
            return self.misuse(format_args!("there is no such heap"));
        };
        let (refill, bytes) = (self.address(heap.refill), self.int(Type::I64, bytes.into()));
        let args: Vec<Value> = [bytes].into_iter().chain(cell).collect();
        self.call_with(site, refill, &args)
    }
}
