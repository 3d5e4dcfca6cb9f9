//! Memory operands, and the places that they can name on every target.

use crate::Lowering;
use cranelift_entity::EntityRef;
use cranelift_entity::packed_option::PackedOption;
use nilas_ir::{Op, SlotId, Symbol, Type, Value};
use nilas_isa::{Address, Anchor, Operand, PoolEntry, Role, VReg};

/// An address with its registers. On every ISA, mode 0 has none, and [`Mem::BASED`] has only a base.
#[derive(Clone, Copy, Debug)]
pub struct Mem {
    pub address: Address,
    pub base: PackedOption<VReg>,
    pub index: PackedOption<VReg>,
}

impl Mem {
    pub const BASED: u8 = 1;

    #[inline]
    pub fn at(anchor: Anchor) -> Mem {
        Mem { address: Address { anchor, offset: 0, mode: 0 }, base: None.into(), index: None.into() }
    }

    #[inline]
    pub fn based(base: VReg) -> Mem {
        let address = Address { anchor: Anchor::None, offset: 0, mode: Mem::BASED };
        Mem { address, base: base.into(), index: None.into() }
    }

    /// The sum must fit in 32 bits.
    #[inline]
    pub fn displaced(mut self, bytes: i64) -> Mem {
        self.address.offset += bytes as i32;
        self
    }

    #[inline]
    pub(crate) fn push(self, operands: &mut Vec<Operand>, role: Role) {
        operands.push(Operand::Address(self.address));
        for reg in [self.base, self.index] {
            if let Some(reg) = reg.expand() {
                operands.push(Operand::new(reg, role));
            }
        }
    }
}

impl Lowering<'_> {
    /// The memory at a pointer, in a form that stays valid when displaced a little.
    pub(crate) fn pointed_to(&mut self, pointer: Value) -> Mem {
        if self.function[pointer].op == Op::Slot {
            self.place_mem(pointer)
        } else {
            Mem::based(self.reg(pointer))
        }
    }

    /// Where a `slot` or a `label` is.
    pub fn place_mem(&mut self, place: Value) -> Mem {
        let inst = &self.function[place];
        if inst.op == Op::Label {
            self.code.labels.push(inst.get());
            return Mem::at(Anchor::Label(self.code.labels.len() as u32 - 1));
        }
        let (id, frame) = (inst.get::<SlotId>(), &mut self.code.frame);
        let slot = self.function.slots[id];
        frame.align = frame.align.max(slot.align);
        let known = &mut self.tables.slots[id.index()];
        let placed = *known.get_or_insert_with(|| frame.add_slot(slot.size, slot.align));
        if self.function.canary == Some(id) {
            frame.canary = Some(placed);
        }
        Mem::at(Anchor::Slot(placed))
    }

    #[inline]
    pub fn symbol_mem(&self, symbol: Symbol) -> Mem {
        Mem::at(Anchor::Symbol(symbol))
    }

    pub fn table_mem(&self) -> Mem {
        Mem::at(Anchor::Table)
    }

    pub fn incoming_mem(&self, offset: i64) -> Mem {
        Mem::at(Anchor::Incoming).displaced(offset)
    }

    pub fn pool_mem(&mut self, ty: Type, bits: u128) -> Mem {
        let (entry, pool) = (PoolEntry { bits, bytes: ty.align() as u8 }, &mut self.code.pool);
        Mem::at(Anchor::Pool(*self.tables.pool.entry(entry).or_insert_with(|| pool.push(entry))))
    }

    /// 16 bytes, with only the sign bit of this type set.
    pub fn sign_mask(&mut self, ty: Type) -> Mem {
        self.pool_mem(Type::F128, 1 << (ty.bits() - 1))
    }

    pub fn magnitude_mask(&mut self, ty: Type) -> Mem {
        self.pool_mem(Type::F128, ty.mask() >> 1)
    }

    pub fn scratch_mem(&mut self) -> Mem {
        let frame = &mut self.code.frame;
        Mem::at(Anchor::Slot(*self.scratch_slot.get_or_insert_with(|| frame.add_slot(16, 16))))
    }

    #[inline]
    pub fn displaced(&self, mem: Mem, bytes: i64) -> Mem {
        mem.displaced(bytes)
    }

    pub fn move_stack_pointer(&mut self) {
        self.code.frame.is_dynamic = true;
    }

    pub fn keep_frame_pointer(&mut self) {
        self.code.frame.has_frame_pointer = true;
    }
}
