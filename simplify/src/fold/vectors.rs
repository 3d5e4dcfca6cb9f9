//! Folds the operations on lanes. The rules for scalars never see them.

use super::{Folder, MAX_REWRITE_DEPTH, evaluate};
use nilas_ir::vector::{Shuffle, Source};
use nilas_ir::{Inst, Op, Value};

impl Folder<'_> {
    /// A simpler value for an instruction that works on lanes.
    #[inline(never)]
    pub(super) fn rewrite_lanes(&mut self, value: Value) -> Option<Value> {
        let f = &mut *self.unit.f;
        let inst = f[value];
        let [x, y, z] = inst.args;
        let is_number = |value: Value| matches!(f[value].op, Op::Int | Op::Float);
        match inst.op {
            Op::ExtractLane => match f.lane_source(x, inst.attribute as usize) {
                Source::Scalar(lane) => Some(lane),
                Source::Vector(source) => (source != x && self.depth < MAX_REWRITE_DEPTH)
                    .then(|| self.emit(Inst::new(inst.op, inst.ty, &[source]).with(inst.get::<i64>()))),
            },
            Op::Splat if is_number(x) => Some(f.constant(Inst::splat(inst.ty, f[x].bits()))),
            Op::InsertLane if is_number(y) && f[x].op.is_constant() => {
                // Lanes that are poison or `undef` may be anything, and a uniform vector is cheapest.
                let is_kept = |lane| f[x].op == Op::Vector && lane != inst.attribute as usize;
                let lane = |lane| if is_kept(lane) { f[x].lane(lane).bits() } else { f[y].bits() };
                Some(f.constant(Inst::from_lanes(inst.ty, lane)))
            }
            Op::Shuffle if f[x].op != Op::Undef && f[y].op != Op::Undef => {
                Shuffle::of(f, &inst).as_identity()
            }
            Op::Blend if y == z || f.is_vector_of(x, u128::MAX) => Some(y),
            Op::Blend if f.is_vector_of(x, 0) => Some(z),
            Op::Add | Op::Sub | Op::Or | Op::Xor | Op::Shl | Op::Lshr | Op::Ashr if f.is_vector_of(y, 0) => {
                Some(x)
            }
            Op::And if f.is_vector_of(y, u128::MAX) => Some(x),
            op if op.needs_vectors() => None,
            _ => {
                let last = *f.operands(value).last()?;
                let is_known = inst.op != Op::Fma && f[x].op == Op::Vector && f[last].op == Op::Vector;
                let constant = is_known.then(|| evaluate_lanes(&inst, &f[x], &f[last]))??;
                Some(f.constant(constant))
            }
        }
    }
}

fn evaluate_lanes(inst: &Inst, a: &Inst, b: &Inst) -> Option<Inst> {
    let (scalar, mut lanes) = (Inst { ty: inst.ty.lane(), ..*inst }, [0; nilas_ir::vector::BYTES]);
    for (index, lane) in lanes.iter_mut().enumerate().take(a.ty.lane_count().min(inst.ty.lane_count())) {
        *lane = evaluate(&scalar, &a.lane(index), &b.lane(index))?.bits();
    }
    Some(Inst::from_lanes(inst.ty, |index| lanes[index]))
}
