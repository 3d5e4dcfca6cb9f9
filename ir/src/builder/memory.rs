//! Addresses, loads and stores, atomics and the stack.

use super::{FunctionBuilder, Operand};
use crate::{Access, Inst, LayoutId, Module, Op, Ordering, Packed, Shape, Slot, Type, Update, Value};
use std::ops::Deref;

impl<M: Deref<Target = Module>> FunctionBuilder<M> {
    /// The address of new space in the frame, for the whole of the function.
    pub fn slot(&mut self, layout: LayoutId) -> Value {
        match self.module.layouts.get(layout) {
            Some(layout) => self.sized_slot(Slot { size: layout.size, align: layout.align }),
            None => self.unknown_layout(layout),
        }
    }

    /// The same, by size and alignment.
    #[inline]
    pub fn sized_slot(&mut self, slot: Slot) -> Value {
        let slot = self.function.slots.push(slot);
        self.intern(Inst { position: self.position, ..Inst::new(Op::Slot, Type::PTR, &[]).with(slot) })
    }

    /// `base + bytes`.
    #[inline]
    pub fn offset(&mut self, base: Value, bytes: i64) -> Value {
        let base = self.as_address(base);
        self.with_attribute(Op::Offset, &[base], bytes)
    }

    /// `base + index * stride`.
    #[inline]
    pub fn index(&mut self, base: Value, index: impl Operand, stride: i64) -> Value {
        let (base, index) = (self.as_address(base), index.into_value(self, Type::I64));
        self.with_attribute(Op::Index, &[base, index], stride)
    }

    /// The address of a field of the struct or union at `base`.
    pub fn field_address(&mut self, layout: LayoutId, base: Value, name: &str) -> Value {
        let field = match self.module.layouts.get(layout).map(|layout| &layout.shape) {
            Some(Shape::Fields(fields) | Shape::Union(fields)) => {
                fields.iter().find(|field| field.name == name)
            }
            _ => None,
        };
        match field {
            Some(field) => self.offset(base, field.offset as i64),
            None => self.misuse(format_args!("the layout has no field named `{name}`")),
        }
    }

    /// The address of an element of the array at `base`, whose elements have this layout.
    pub fn element_address(&mut self, element: LayoutId, base: Value, index: impl Operand) -> Value {
        match self.module.layouts.get(element) {
            Some(layout) => self.index(base, index, layout.size as i64),
            None => self.unknown_layout(element),
        }
    }

    /// A load from an address of any alignment.
    #[inline]
    pub fn load(&mut self, ty: Type, address: Value) -> Value {
        self.load_with(ty, address, Access::PLAIN)
    }

    /// A load that is aligned, volatile, atomic, immutable or of an alias class.
    #[inline]
    pub fn load_with(&mut self, ty: Type, address: Value, access: Access) -> Value {
        let address = self.as_address(address);
        self.append(Inst::new(Op::Load, ty, &[address]).with(access))
    }

    /// A store to an address of any alignment.
    #[inline]
    pub fn store(&mut self, address: Value, value: Value) {
        self.store_with(address, value, Access::PLAIN);
    }

    /// A store that is aligned, volatile, atomic or of an alias class.
    #[inline]
    pub fn store_with(&mut self, address: Value, value: Value, access: Access) {
        let address = self.as_address(address);
        self.with_attribute(Op::Store, &[address, value], access);
    }

    /// Copies between places that are the same or do not overlap.
    #[inline]
    pub fn copy(&mut self, to: Value, from: Value, bytes: impl Operand) {
        let bytes = bytes.into_value(self, Type::I64);
        self.with_attribute(Op::Copy, &[to, from, bytes], Access::PLAIN);
    }

    /// Copies between places that may overlap: Mach's `move`.
    #[inline]
    pub fn copy_overlapping(&mut self, to: Value, from: Value, bytes: impl Operand) {
        let bytes = bytes.into_value(self, Type::I64);
        self.with_attribute(Op::Move, &[to, from, bytes], Access::PLAIN);
    }

    /// Sets so many bytes to one `i8`.
    #[inline]
    pub fn fill(&mut self, to: Value, byte: impl Operand, bytes: impl Operand) {
        let (byte, bytes) = (byte.into_value(self, Type::I8), bytes.into_value(self, Type::I64));
        self.with_attribute(Op::Fill, &[to, byte, bytes], Access::PLAIN);
    }

    /// Updates memory atomically, and gives the old value.
    pub fn atomic(&mut self, update: Update, address: Value, value: Value, ordering: Ordering) -> Value {
        let access = Access { update, ordering, ..Access::aligned(self.type_of(value)) };
        self.with_attribute(Op::Atomic, &[address, value], access)
    }

    /// Stores `new` if memory holds `expected`, and gives what it held.
    pub fn compare_swap(&mut self, address: Value, expected: Value, new: Value, ordering: Ordering) -> Value {
        let access = Access { ordering, ..Access::aligned(self.type_of(new)) };
        self.with_attribute(Op::CompareSwap, &[address, expected, new], access)
    }

    /// Orders this thread's other accesses, as C11's `atomic_thread_fence` does.
    pub fn fence(&mut self, ordering: Ordering) {
        self.with_attribute(Op::Fence, &[], Access { ordering, ..Access::PLAIN });
    }

    /// Asks for memory to be cached. The hint is 0 (no reuse) to 3 (every cache), plus 4 before a write.
    pub fn prefetch(&mut self, address: Value, hint: u8) {
        self.with_attribute(Op::Prefetch, &[address], i64::from(hint));
    }

    /// Stack that lasts until the function returns, or until a [`Self::stack_restore`].
    pub fn alloca(&mut self, bytes: impl Operand, align: u32) -> Value {
        let bytes = bytes.into_value(self, Type::I64);
        self.with_attribute(Op::Alloca, &[bytes], i64::from(align))
    }

    /// Marks how much [`Self::alloca`] has given so far.
    pub fn stack_save(&mut self) -> Value {
        self.apply(Op::StackSave, &[])
    }

    /// Frees what [`Self::alloca`] has given since this call of the function made the mark.
    pub fn stack_restore(&mut self, saved: Value) {
        self.apply(Op::StackRestore, &[saved]);
    }

    /// The frame pointer of the current call.
    pub fn frame_address(&mut self) -> Value {
        self.apply(Op::FrameAddress, &[])
    }

    /// Where the current call returns to.
    pub fn return_address(&mut self) -> Value {
        self.apply(Op::ReturnAddress, &[])
    }

    #[inline]
    pub(super) fn with_attribute(&mut self, op: Op, operands: &[Value], attribute: impl Packed) -> Value {
        self.append(self.inst(op, operands).with(attribute))
    }

    fn unknown_layout(&mut self, layout: LayoutId) -> Value {
        self.misuse(format_args!("{layout} is not a layout of this module"))
    }
}

impl Access {
    /// An ordinary access at a scalar's natural alignment.
    #[inline]
    pub fn aligned(ty: Type) -> Access {
        Access { align_log2: ty.align().trailing_zeros() as u8, ..Access::PLAIN }
    }
}
