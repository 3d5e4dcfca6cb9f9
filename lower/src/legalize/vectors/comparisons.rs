//! Builds comparisons of lanes from the few that a target has, and collects their signs.

use super::super::rewriter::Rewriter;
use super::{ints, width_of};
use nilas_ir::vector::BYTES;
use nilas_ir::{FloatCond, Inst, IntCond, Op, Type, Value};

impl Rewriter<'_> {
    fn comparison(&self, cond: IntCond, x: Value, y: Value) -> Inst {
        Inst::new(Op::IcmpLanes, self.type_of(x), &[x, y]).with(cond)
    }

    pub(super) fn icmp_lanes(&mut self, cond: IntCond, x: Value, y: Value) -> Value {
        self.emit(self.comparison(cond, x, y))
    }

    pub(super) fn fcmp_lanes(&mut self, cond: FloatCond, x: Value, y: Value) -> Value {
        self.emit(Inst::new(Op::FcmpLanes, self.type_of(x).with_int_lanes(), &[x, y]).with(cond))
    }

    pub(super) fn expand_comparison(&mut self, inst: Inst) -> Option<Value> {
        let [x, y, _] = inst.args;
        let swapped = Inst::new(inst.op, inst.ty, &[y, x]);
        let [mirror, opposite, opposite_mirror] = if inst.op == Op::IcmpLanes {
            let cond: IntCond = inst.get();
            [swapped.with(cond.swapped()), inst.with(cond.negated()), swapped.with(cond.negated().swapped())]
        } else {
            let cond: FloatCond = inst.get();
            [swapped.with(cond.swapped()), inst.with(cond.negated()), swapped.with(cond.negated().swapped())]
        };
        if let Some(mask) = self.if_native(mirror) {
            return Some(mask);
        }
        match self.if_native(opposite).or_else(|| self.if_native(opposite_mirror)) {
            Some(mask) => Some(self.not(mask)),
            None if inst.op == Op::IcmpLanes => self.compare_ints(inst.get(), x, y),
            None => self.compare_floats(inst.get(), x, y),
        }
    }

    fn compare_ints(&mut self, cond: IntCond, x: Value, y: Value) -> Option<Value> {
        use IntCond::*;
        Some(match cond {
            Ule | Uge
                if let op = (if cond == Ule { Op::Umin } else { Op::Umax })
                    && self.has(op, x) =>
            {
                let extreme = self.binary(op, x, y);
                self.icmp_lanes(Eq, extreme, x)
            }
            Ult | Ugt => {
                let [x, y] = [x, y].map(|value| self.flip_signs(value));
                self.icmp_lanes(if cond == Ult { Slt } else { Sgt }, x, y)
            }
            Ne | Sge | Sle | Uge | Ule => {
                let opposite = self.icmp_lanes(cond.negated(), x, y);
                self.not(opposite)
            }
            Slt => self.icmp_lanes(Sgt, y, x),
            Eq | Sgt => self.compare_by_halves(cond, x, y)?,
        })
    }

    pub(super) fn flip_signs(&mut self, x: Value) -> Value {
        let inst = self.function[x];
        let signs = Inst::splat(inst.ty, 1 << (inst.ty.lane().bits() - 1)).bits();
        let constant = |this: &mut Self, bits| this.function.constant(Inst::number(inst.ty, bits));
        if inst.op == Op::Vector {
            return constant(self, inst.bits() ^ signs);
        }
        let signs = constant(self, signs);
        self.binary(Op::Xor, x, signs)
    }

    /// Compares 64-bit lanes through their 32-bit halves.
    fn compare_by_halves(&mut self, cond: IntCond, x: Value, y: Value) -> Option<Value> {
        (self.type_of(x) == Type::I64X2).then_some(())?;
        let [x_halves, y_halves] = [x, y].map(|value| self.view(Type::I32X4, value));
        let equal = self.if_native(self.comparison(IntCond::Eq, x_halves, y_halves))?;
        let mask = if cond == IntCond::Eq {
            let others = self.shuffle(Type::I32X4, [equal; 2], |lane| Some(lane ^ 1));
            self.binary(Op::And, equal, others)
        } else {
            // Where the upper halves are equal, that of the difference is the borrow from the lower.
            let difference = self.binary(Op::Sub, y, x);
            let difference = self.view(Type::I32X4, difference);
            let by_lower = self.binary(Op::And, equal, difference);
            let by_upper = self.icmp_lanes(IntCond::Sgt, x_halves, y_halves);
            let either = self.binary(Op::Or, by_lower, by_upper);
            self.shuffle(Type::I32X4, [either; 2], |lane| Some(lane | 1))
        };
        Some(self.view(Type::I64X2, mask))
    }

    fn compare_floats(&mut self, cond: FloatCond, x: Value, y: Value) -> Option<Value> {
        use FloatCond::*;
        Some(match cond {
            One | Ord => {
                let above = self.fcmp_lanes(if cond == One { Ogt } else { Oge }, x, y);
                let below = self.fcmp_lanes(Olt, x, y);
                self.binary(Op::Or, above, below)
            }
            Ueq | Uno => {
                let opposite = self.fcmp_lanes(cond.negated(), x, y);
                self.not(opposite)
            }
            _ => return None,
        })
    }

    pub(super) fn expand_signs(&mut self, x: Value) -> Value {
        let ty = self.type_of(x);
        let (width, zero) = (width_of(ty), self.int(ty, 0));
        if width == 2
            && let Some(bytes) = self.if_native(Inst::new(Op::Spack, Type::I8X16, &[x, zero]))
            && let Some(signs) = self.if_native(Inst::new(Op::Signs, Type::I32, &[bytes]))
        {
            return signs;
        }
        // Each negative lane gives its own bit. Bytes have too few, so each is joined to one of the upper half.
        let is_mask = matches!(self.function[x].op, Op::IcmpLanes | Op::FcmpLanes);
        let negative = if is_mask { x } else { self.icmp_lanes(IntCond::Slt, x, zero) };
        let weights = self.lanes_constant(ty, |lane| 1 << (lane % 8));
        let mut bits = self.binary(Op::And, negative, weights);
        if width == 1 {
            let upper = self.shuffle(ty, [bits; 2], |lane| (lane < 8).then_some(lane + 8));
            let joined = self.shuffle(ty, [bits, upper], |lane| Some(lane % 2 * BYTES + lane / 2));
            bits = self.view(ints(2), joined);
        }
        let sum = self.emit(Inst::new(Op::ReduceAdd, self.type_of(bits).lane(), &[bits]));
        self.cast(if width == 8 { Op::Trunc } else { Op::Zext }, Type::I32, sum)
    }
}
