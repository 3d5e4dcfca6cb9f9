//! Builds the operations that change the width or the kind of lanes.

use super::super::rewriter::Rewriter;
use super::{ints, width_of};
use nilas_ir::{Flags, Inst, Op, Type, Value};

impl Rewriter<'_> {
    pub(super) fn expand_lane_conversion(&mut self, inst: Inst) -> Option<Value> {
        let (op, x, to) = (inst.op, inst.args[0], inst.ty);
        let from = self.type_of(x);
        match (op, from, to) {
            (Op::Zext | Op::Sext, ..) if width_of(to) > 2 * width_of(from) => {
                let halfway = self.cast(op, ints(2 * width_of(from)), x);
                Some(self.cast(op, to, halfway))
            }
            (Op::Zext | Op::Sext, ..) => Some(self.extend_by_interleaving(op, to, x)),
            (Op::Uitof, ..) if inst.flags.contains(Flags::NONNEG) => Some(self.cast(Op::Sitof, to, x)),
            (Op::Uitof, Type::I32X4, Type::F32X4) => {
                // Both halves convert exactly, so only their sum is rounded.
                let halves = [self.binary_with(Op::Lshr, x, 16), self.binary_with(Op::And, x, 0xffff)];
                let [upper, lower] = halves.map(|half| self.cast(Op::Sitof, to, half));
                let upper = self.binary_with(Op::Fmul, upper, 65536f32.to_bits().into());
                Some(self.binary(Op::Fadd, upper, lower))
            }
            (Op::Uitof, Type::I32X4, Type::F64X2) => {
                // From 2^52 on, the lowest bit of a double counts 1.
                let (wide, base) =
                    (self.cast(Op::Zext, Type::I64X2, x), 4503599627370496f64.to_bits().into());
                let bits = self.binary_with(Op::Or, wide, base);
                let sum = self.view(to, bits);
                Some(self.binary_with(Op::Fsub, sum, base))
            }
            (Op::Sitof, Type::I32X4, Type::F64X2) => {
                let wide = self.cast(Op::Sext, Type::I64X2, x);
                self.if_native(Inst::new(op, to, &[wide]))
            }
            (Op::Ftosi, Type::F64X2, Type::I32X4) => {
                let (wide, zero) =
                    (self.if_native(Inst::new(op, Type::I64X2, &[x]))?, self.int(Type::I64X2, 0));
                Some(self.emit(Inst::new(Op::Spack, to, &[wide, zero])))
            }
            _ => None,
        }
    }

    fn extend_by_interleaving(&mut self, op: Op, to: Type, x: Value) -> Value {
        let (from, count) = (self.type_of(x), to.lane_count());
        let (x, first) = self.function.upper_half_source(x).map_or((x, 0), |source| (source, count));
        let x = self.view(from, x);
        let filler = match op {
            Op::Zext => self.int(from, 0),
            _ if to == Type::I64X2 => self.sign(x),
            _ => x,
        };
        let zipped = self.shuffle(from, [x, filler], |lane| Some(lane % 2 * 2 * count + first + lane / 2));
        let wide = self.view(to, zipped);
        if op == Op::Sext && to != Type::I64X2 {
            self.binary_with(Op::Ashr, wide, from.lane().bits().into())
        } else {
            wide
        }
    }

    pub(super) fn expand_pack(&mut self, inst: Inst) -> Value {
        let all = inst.ty.lane().mask() as i128;
        let (least, greatest) = if inst.op == Op::Spack { (!(all >> 1), all >> 1) } else { (0, all) };
        let clamped = [inst.args[0], inst.args[1]].map(|x| {
            let x = self.binary_with(Op::Smin, x, greatest);
            self.binary_with(Op::Smax, x, least)
        });
        self.shuffle(inst.ty, clamped, |lane| Some(2 * lane))
    }

    /// The products at twice the width, of the lower lanes and of the upper.
    pub(super) fn long_products(&mut self, extension: Op, x: Value, y: Value) -> [Value; 2] {
        let ty = self.type_of(x);
        let (wide, count) = (ints(2 * width_of(ty)), ty.lane_count() / 2);
        [0, count].map(|first| {
            let [x, y] = [x, y].map(|factor| {
                if let constant @ Inst { op: Op::Vector, .. } = self.function[factor] {
                    let lane = |lane| constant.lane(first + lane);
                    let extended = |index| {
                        if extension == Op::Sext { lane(index).signed() as u128 } else { lane(index).bits() }
                    };
                    return self.lanes_constant(wide, extended);
                }
                let half = self.shuffle(ty, [factor; 2], |lane| (lane < count).then_some(first + lane));
                self.cast(extension, wide, half)
            });
            self.binary(Op::Mul, x, y)
        })
    }

    pub(super) fn expand_dot(&mut self, inst: Inst) -> Value {
        let products = self.long_products(Op::Sext, inst.args[0], inst.args[1]);
        let [even, odd] =
            [0, 1].map(|parity| self.shuffle(inst.ty, products, |lane| Some(2 * lane + parity)));
        self.binary(Op::Add, even, odd)
    }
}
