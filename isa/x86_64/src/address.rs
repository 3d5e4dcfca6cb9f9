//! Addresses: a base, an index times 1, 2, 4 or 8, and a displacement.

use crate::operands::{Selector, rules};
use nilas_ir::{Flags, Op, Type, Value};
use nilas_isa::{Anchor, VReg};
use nilas_lower::Mem;

/// An address's mode: [`Mem::BASED`], whether it has an index, and above that the scale's logarithm.
pub const INDEXED: u8 = 2;
pub const SCALE_SHIFT: u8 = 2;

/// Leaves room in a displacement for the place of a slot in the frame, or of a symbol in the program.
pub const MAX_DISPLACEMENT: i64 = 1 << 24;
const MAX_ADDRESS_STEPS: usize = 6;

/// `base + index * stride + offset`, while an address is taken apart.
struct Parts {
    base: Value,
    index: Option<Value>,
    stride: i64,
    offset: i64,
}

impl Selector<'_> {
    #[inline]
    pub fn is_displacement(&self, bytes: i64) -> Option<()> {
        (-MAX_DISPLACEMENT..MAX_DISPLACEMENT).contains(&bytes).then_some(())
    }

    #[inline]
    pub fn scaled_mem(&self, base: VReg, index: VReg, scale_log2: i64) -> Mem {
        indexed(Mem::based(base), index, scale_log2 as u32)
    }

    #[inline]
    pub fn has_no_registers(&self, mem: Mem) -> Option<()> {
        (mem.address.mode == 0).then_some(())
    }

    #[inline]
    pub fn base_plus_offset(&self, mem: Mem) -> Option<(VReg, i64)> {
        mem.base.expand().filter(|_| mem.index.is_none()).map(|base| (base, mem.address.offset.into()))
    }

    #[inline]
    pub fn base_plus_index(&self, mem: Mem) -> Option<(VReg, VReg)> {
        let is_plain = mem.address.mode == Mem::BASED | INDEXED && mem.address.offset == 0;
        mem.base.expand().zip(mem.index.expand()).filter(|_| is_plain)
    }

    /// Folds as much of a pointer's computation as one address can hold.
    pub fn match_address(&mut self, pointer: Value) -> Mem {
        let mut parts = Parts { base: pointer, index: None, stride: 1, offset: 0 };
        for _ in 0..MAX_ADDRESS_STEPS {
            if self.fold_base(&mut parts).is_none() {
                break;
            }
        }
        self.fold_index(&mut parts);
        let Parts { base, index, stride, offset } = parts;
        let inst = &self.function()[base];
        let mem = match inst.op {
            Op::Slot => self.place_mem(base),
            Op::Symbol if index.is_none() && self.near(inst.get()).is_some() => {
                Mem::at(Anchor::Symbol(inst.get()))
            }
            _ => Mem::based(self.reg(base)),
        };
        let Some(index) = index else { return mem.displaced(offset) };
        let scale_log2 = stride.trailing_zeros().min(3);
        let index = rules::constructor_multiple(self, Type::I64, index, stride >> scale_log2);
        indexed(mem.displaced(offset), index, scale_log2)
    }

    fn fold_base(&self, parts: &mut Parts) -> Option<()> {
        let inst = &self.function()[parts.base];
        if !matches!(inst.op, Op::Offset | Op::Index) || !self.folds_into_address(parts.base) {
            return None;
        }
        let number: i64 = inst.get();
        if inst.op == Op::Offset {
            parts.displace(number)?;
        } else if let Some(index) = self.imm(inst.args[1]) {
            parts.displace(index.wrapping_mul(number))?;
        } else if parts.index.is_none() && (is_scale(number) || self.is_selected_once(parts.base)) {
            (parts.index, parts.stride) = (Some(inst.args[1]), number);
        } else {
            return None;
        }
        parts.base = inst.args[0];
        Some(())
    }

    /// Takes a constant term, then a shift, out of an index that nothing else needs.
    fn fold_index(&self, parts: &mut Parts) {
        for wanted in [Op::Add, Op::Shl] {
            let Some(index) = parts.index.filter(|&index| self.has_one_use(index).is_some()) else { return };
            let inst = &self.function()[index];
            let op =
                if inst.op == Op::Or && inst.flags.contains(Flags::DISJOINT) { Op::Add } else { inst.op };
            let Some(number) = (op == wanted).then(|| self.imm(inst.args[1])).flatten() else { continue };
            if op == Op::Add && parts.displace(number.wrapping_mul(parts.stride)).is_some() {
                parts.index = Some(inst.args[0]);
            } else if op == Op::Shl && (0..4).contains(&number) && is_scale(parts.stride << number) {
                (parts.index, parts.stride) = (Some(inst.args[0]), parts.stride << number);
            }
        }
    }
}

impl Parts {
    fn displace(&mut self, bytes: i64) -> Option<()> {
        let sum = self.offset.wrapping_add(bytes);
        (-MAX_DISPLACEMENT..MAX_DISPLACEMENT).contains(&sum).then(|| self.offset = sum)
    }
}

fn is_scale(stride: i64) -> bool {
    matches!(stride, 1 | 2 | 4 | 8)
}

fn indexed(mut mem: Mem, index: VReg, scale_log2: u32) -> Mem {
    mem.address.mode |= INDEXED | (scale_log2 as u8) << SCALE_SHIFT;
    Mem { index: index.into(), ..mem }
}
