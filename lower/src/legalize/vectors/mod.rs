//! Operations on lanes that a target lacks.
//!
//! Each is built from others if that is known to be short, and else done one lane at a time. An
//! expansion asks what the target has, and names no target. Where there are no vector registers, a vector
//! is a pair of words, and every operation ends up in `lanes.rs`.

mod arithmetic;
mod comparisons;
mod conversions;
mod lanes;
mod shuffles;

pub(super) use lanes::gather_insertions;

use super::Target;
use super::rewriter::Rewriter;
use nilas_ir::vector::Shuffle;
use nilas_ir::{Flags, Function, Inst, Op, Type, Value};

#[inline(never)]
pub(super) fn is_native(function: &Function, target: &dyn Target, inst: &Inst) -> bool {
    let is_plain = match inst.op {
        Op::Shl | Op::Lshr | Op::Ashr => match &function[inst.args[1]] {
            count if count.op == Op::Vector => {
                count.bits() != 0 && wrapped_counts(count).bits() == count.bits()
            }
            _ => inst.flags.contains(Flags::IN_RANGE),
        },
        Op::Zext | Op::Sext => 2 * inst.ty.lane_count() == function[inst.args[0]].ty.lane_count(),
        Op::Shuffle => Shuffle::of(function, inst).as_identity().is_none(),
        _ => true,
    };
    is_plain && target.has_vector_operation(function, inst)
}

fn wrapped_counts(counts: &Inst) -> Inst {
    Inst::from_lanes(counts.ty, |lane| counts.lane(lane).bits() % u128::from(counts.ty.lane().bits()))
}

/// The vector of integers of so many bytes.
fn ints(width: usize) -> Type {
    [Type::I8X16, Type::I16X8, Type::I32X4, Type::I64X2][width.ilog2() as usize]
}

/// The bytes of a lane.
fn width_of(ty: Type) -> usize {
    ty.lane().bytes() as usize
}

impl Rewriter<'_> {
    pub fn expand_lanes(&mut self, inst: Inst) -> Value {
        use Op::*;
        let [x, y, _] = inst.args;
        let composed = match inst.op {
            Splat => return self.splat(inst.ty, x),
            ExtractLane => return self.expand_extraction(x, inst.attribute as usize),
            InsertLane => return self.expand_insertion(inst),
            Shuffle => return self.expand_shuffle(inst),
            Lookup => return self.look_up_in_memory(x, y),
            Blend => return self.expand_blend(inst),
            Signs => return self.expand_signs(x),
            op if let Some(step) = op.reduced() => return self.reduce(step, x),
            Spack | Upack => return self.expand_pack(inst),
            Dot => return self.expand_dot(inst),
            SaddSat | UaddSat | SsubSat | UsubSat | Uavg => return self.expand_unbounded(inst),
            And | Or | Xor => return self.in_words(inst),
            _ if !self.has_registers(x) => None,
            IcmpLanes | FcmpLanes => self.expand_comparison(inst),
            Zext | Sext | Sitof | Uitof | Ftosi => self.expand_lane_conversion(inst),
            _ => self.expand_arithmetic(inst),
        };
        composed.unwrap_or_else(|| self.lane_by_lane(inst))
    }

    /// Whether the target has registers for such vectors.
    fn has_registers(&self, vector: Value) -> bool {
        self.is_native(&Inst::new(Op::ExtractLane, self.type_of(vector).lane(), &[vector]))
    }

    /// Whether the target has an operation on two vectors like this one.
    fn has(&self, op: Op, like: Value) -> bool {
        self.is_native(&Inst::new(op, self.type_of(like), &[like; 2]))
    }

    fn if_native(&mut self, inst: Inst) -> Option<Value> {
        self.is_native(&inst).then(|| self.append(inst))
    }

    /// The same bits, as a vector of another type.
    fn view(&mut self, ty: Type, x: Value) -> Value {
        let x = self.function.resolve(x);
        let source = self.function.past_vector_cast(x);
        let source = self.function.resolve(source);
        match self.function[source] {
            inst if inst.op == Op::Vector => self.function.constant(Inst::number(ty, inst.bits())),
            inst if inst.op.is_constant() => self.function.constant(Inst::new(inst.op, ty, &[])),
            _ if self.type_of(x) == ty => x,
            _ => self.cast(Op::Bitcast, ty, source),
        }
    }

    fn lanes_constant(&mut self, ty: Type, bits: impl FnMut(usize) -> u128) -> Value {
        self.function.constant(Inst::from_lanes(ty, bits))
    }

    fn blend(&mut self, mask: Value, if_set: Value, if_clear: Value) -> Value {
        self.emit(Inst::new(Op::Blend, self.type_of(if_set), &[mask, if_set, if_clear]))
    }

    fn expand_blend(&mut self, inst: Inst) -> Value {
        let [mask, if_set, if_clear] = inst.args.map(|operand| self.view(Type::I64X2, operand));
        let difference = self.binary(Op::Xor, if_set, if_clear);
        let changes = self.binary(Op::And, difference, mask);
        let blended = self.binary(Op::Xor, if_clear, changes);
        self.view(inst.ty, blended)
    }
}
