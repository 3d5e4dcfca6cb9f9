//! Memory operands, and the places that they can name on every target.

use crate::Lowering;
use cranelift_entity::EntityRef;
use cranelift_entity::packed_option::PackedOption;
use nilas_ir::{Op, SlotId, Symbol, Type, Value};
use nilas_isa::{Address, Anchor, Operand, PoolEntry, Role, VReg};

const MAX_OFFSET: u64 = 1 << 24;
const MAX_SYMBOL_OFFSET: i64 = 1 << 20;
const MAX_OFFSET_STEPS: usize = 4;

/// An address with its registers.
#[derive(Clone, Copy, Debug)]
pub struct Mem {
    pub address: Address,
    pub base: PackedOption<VReg>,
    pub index: PackedOption<VReg>,
}

impl Mem {
    pub const BASED: u8 = Address::BASED;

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

    /// A pointer as another and a constant, where an access holds only some offsets at no cost.
    #[inline]
    pub fn peel_offsets(&self, pointer: Value, is_in_reach: impl Fn(i64) -> bool) -> (Value, i64) {
        let (mut base, mut offset) = (pointer, 0);
        for _ in 0..MAX_OFFSET_STEPS {
            let inst = &self.function[base];
            let sum = inst.get::<i64>().wrapping_add(offset);
            if inst.op != Op::Offset || !self.folds_into_address(base) || sum.unsigned_abs() >= MAX_OFFSET {
                break;
            }
            let is_constant = self.function[inst.args[0]].op.is_constant();
            if !is_in_reach(sum) && !is_constant && !self.is_selected_once(base) {
                break;
            }
            (base, offset) = (inst.args[0], sum);
        }
        (base, offset)
    }

    /// Whether a relocation may add it to a symbol.
    #[inline]
    pub fn is_symbol_offset(&self, bytes: i64) -> Option<()> {
        (0..MAX_SYMBOL_OFFSET).contains(&bytes).then_some(())
    }

    #[inline]
    pub fn based_mem(&self, base: VReg) -> Mem {
        Mem::based(base)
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
