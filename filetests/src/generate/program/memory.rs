//! Loads, stores, copies and atomics that stay within the module's data or the function's buffer.

use super::{Body, MEMORY_BYTES};
use nilas::ir::{Access, Ordering, Packed, Type, Update, Value};

impl Body<'_> {
    /// The buffer is the slot, an alloca, or the module's data, which leaves the function no frame.
    pub fn choose_buffer(&mut self) {
        let memory = self.build.address(self.world.memory);
        match self.world.random.u8(..8) {
            0..3 => return self.buffer = memory,
            3 => self.buffer = self.build.alloca(MEMORY_BYTES as i64, self.world.pick(&[16, 32])),
            _ => {}
        }
        if self.world.random.bool() {
            self.build.copy(self.buffer, memory, MEMORY_BYTES as i64);
        } else {
            self.build.fill(self.buffer, self.world.random.i64(..) & 0x41, MEMORY_BYTES as i64);
        }
    }

    /// The address of so many bytes, at a multiple of `align`.
    fn place(&mut self, bytes: u64, align: u64) -> Value {
        let base = if self.world.random.bool() { self.buffer } else { self.build.address(self.world.memory) };
        // Most accesses crowd into the first bytes, so that they overlap.
        let reach = if self.world.random.bool() { 16 } else { MEMORY_BYTES / 2 - bytes };
        let offset = (self.world.random.u64(..=reach) / align * align) as i64;
        if self.world.random.u8(..3) > 0 {
            return self.build.offset(base, offset);
        }
        let (index, stride) = (
            self.expression(Type::I64, 1),
            self.world.pick(&[1, 2, 4, 8, 12, 16u64]).next_multiple_of(align),
        );
        let index = self.build.and(index, 3);
        let element = self.build.index(base, index, stride as i64);
        self.build.offset(element, offset)
    }

    /// A place for a scalar, and what an access to it may promise.
    fn access(&mut self, ty: Type) -> (Value, Access) {
        let access = if self.world.random.u8(..4) == 0 { Access::PLAIN } else { Access::aligned(ty) };
        let is_volatile = self.world.random.u8(..12) == 0;
        (self.place(ty.bytes().into(), 1 << access.align_log2), Access { is_volatile, ..access })
    }

    pub fn read_memory(&mut self, ty: Type) -> Value {
        // Not all bytes make an `i1` or an `f80`.
        let stored = match ty {
            Type::I1 => Type::I8,
            Type::F80 => Type::F64,
            _ => ty,
        };
        let (address, access) = self.access(stored);
        let mut value = self.build.load_with(stored, address, access);
        if ty.lane().is_float() {
            value = self.without_nan(value);
        }
        match ty {
            Type::I1 => self.build.trunc(ty, value),
            Type::F80 => self.build.fconvert(ty, value),
            _ => value,
        }
    }

    pub fn write_memory(&mut self) {
        match self.world.random.u8(..10) {
            0 => self.write_range(),
            1 => self.update_atomically(),
            2 | 3 => self.update_in_place(),
            _ => {
                let vector = self.world.random.choice(&self.world.vectors).copied();
                let ty = vector.filter(|_| self.world.random.bool()).unwrap_or_else(|| self.world.scalar());
                let mut value = self.expression(ty, 2);
                if ty.lane().is_float() {
                    value = self.without_nan(value);
                }
                let (address, access) = self.access(ty);
                self.build.store_with(address, value, access);
            }
        }
    }

    fn write_range(&mut self) {
        let bytes = self.world.random.u64(..=MEMORY_BYTES / 2);
        let (to, mut length) = (self.place(bytes, 1), self.build.int(Type::I64, bytes.into()));
        if self.world.random.u8(..4) == 0 {
            let limit = self.expression(Type::I64, 0);
            length = self.build.umin(length, limit);
        }
        if self.world.random.bool() {
            let byte = self.expression(Type::I8, 1);
            self.build.fill(to, byte, length);
        } else {
            let from = self.place(bytes, 1);
            self.build.copy_overlapping(to, from, length);
        }
    }

    /// A load, an operation and a store, which a target may make one instruction of.
    fn update_in_place(&mut self) {
        use nilas::ir::Op::*;
        let (ty, op) = (self.word_type(), self.world.pick(&[Add, Sub, And, Or, Xor]));
        let (address, access) = self.access(ty);
        let old = self.build.load_with(ty, address, access);
        if self.world.random.u8(..4) == 0 {
            self.statement(0);
        }
        let operand = self.expression(ty, 1);
        let new = self.build.apply(op, &[old, operand]);
        self.build.store_with(address, new, access);
        self.recent.push(self.world.pick(&[old, new]));
    }

    fn update_atomically(&mut self) {
        let (ty, ordering) =
            (self.word_type(), self.world.pick(&[Ordering::Relaxed, Ordering::AcqRel, Ordering::SeqCst]));
        let (address, operand) = (self.place(ty.bytes().into(), ty.bytes().into()), self.expression(ty, 1));
        let old = if self.world.random.u8(..4) == 0 {
            let expected =
                if self.world.random.bool() { self.build.load(ty, address) } else { self.expression(ty, 0) };
            self.build.compare_swap(address, expected, operand, ordering)
        } else {
            self.build.atomic(
                Update::unpack(self.world.random.u64(..=Update::Umax.pack())),
                address,
                operand,
                ordering,
            )
        };
        if self.world.random.bool() {
            self.keep(old);
        }
    }

    fn word_type(&mut self) -> Type {
        self.world.pick(&[Type::I8, Type::I16, Type::I32, Type::I64])
    }
}
