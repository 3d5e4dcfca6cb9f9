//! The operations on lanes. Each lane is a scalar, and is poison if one of its bytes is.

use crate::compute;
use crate::datum::Datum;
use crate::integer::signed;
use crate::stop::Result;
use nilas_ir::vector::BYTES;
use nilas_ir::{Inst, Op, Type};

/// `ty` is the type of the first operand.
pub fn compute(inst: &Inst, ty: Type, operands: &[Datum]) -> Result<Datum> {
    let (from, to, count) = (ty.lane(), inst.ty.lane(), ty.lane_count());
    let width = from.bytes() as usize;
    let lane = |operand: usize, index: usize| operands[operand].slice(index * width, width);
    let of_both = |index: usize| lane(index / count, index % count);
    let each = |make: &dyn Fn(usize) -> Datum| {
        Datum::vector(to.bytes() as usize, (0..inst.ty.lane_count()).map(make))
    };
    Ok(match inst.op {
        Op::Splat => each(&|_| operands[0].clone()),
        Op::ExtractLane => lane(0, inst.attribute as usize),
        Op::InsertLane => bytewise(|byte| match byte / width == inst.attribute as usize {
            true => operands[1].slice(byte % width, 1),
            false => operands[0].slice(byte, 1),
        }),
        Op::Shuffle => bytewise(|byte| match lane(2, byte / width).bits().map(|index| index as usize) {
            Some(index) if index < 2 * count => {
                operands[index / count].slice(index % count * width + byte % width, 1)
            }
            _ => Datum::Poison,
        }),
        Op::Lookup => bytewise(|byte| match lane(1, byte).bits() {
            Some(index) if index < BYTES as u128 => lane(0, index as usize),
            _ => exactly(to, [lane(1, byte)], |_| 0),
        }),
        Op::Blend => bytewise(|byte| blend([0, 1, 2].map(|operand| operands[operand].slice(byte, 1)))),
        Op::Spack | Op::Upack => {
            each(&|index| exactly(to, [of_both(index)], |[bits]| clamp(inst.op, to, signed(from, bits))))
        }
        Op::Dot => each(&|index| {
            let factors =
                [lane(0, 2 * index), lane(1, 2 * index), lane(0, 2 * index + 1), lane(1, 2 * index + 1)];
            exactly(to, factors, |factors| {
                let [a, b, c, d] = factors.map(|bits| signed(from, bits));
                a * b + c * d
            })
        }),
        Op::SaddSat | Op::UaddSat | Op::SsubSat | Op::UsubSat | Op::Uavg => {
            each(&|index| exactly(to, [lane(0, index), lane(1, index)], |bits| unbounded(inst.op, to, bits)))
        }
        Op::Signs => signs(from, (0..count).map(|index| lane(0, index))),
        op if let Some(step) = op.reduced() => (1..count).try_fold(lane(0, 0), |total, index| {
            compute::compute(&Inst::new(step, to, &[]), to, &[total, lane(0, index)])
        })?,
        _ => {
            let scalars = |index| (0..operands.len()).map(|operand| lane(operand, index)).collect::<Vec<_>>();
            let lanes = (0..count.min(inst.ty.lane_count())).map(|index| scalar(inst, from, &scalars(index)));
            Datum::vector(to.bytes() as usize, lanes.collect::<Result<Vec<_>>>()?)
        }
    })
}

/// One lane of an operation that scalars have too.
fn scalar(inst: &Inst, from: Type, operands: &[Datum]) -> Result<Datum> {
    let op = match inst.op {
        Op::IcmpLanes => Op::Icmp,
        Op::FcmpLanes => Op::Fcmp,
        _ => return compute::compute(&Inst { ty: inst.ty.lane(), ..*inst }, from, operands),
    };
    let truth = compute::compute(&Inst { op, ty: Type::I1, ..*inst }, from, operands)?;
    compute::compute(&Inst::new(Op::Sext, inst.ty.lane(), &[]), Type::I1, &[truth])
}

fn bytewise(byte: impl Fn(usize) -> Datum) -> Datum {
    Datum::vector(1, (0..BYTES).map(byte))
}

/// A lane that is poison, or else `undef`, if any of those that it depends on is.
fn exactly<const N: usize>(ty: Type, lanes: [Datum; N], compute: impl Fn([u128; N]) -> i128) -> Datum {
    if lanes.contains(&Datum::Poison) {
        Datum::Poison
    } else if lanes.iter().all(|lane| lane.bits().is_some()) {
        Datum::known(compute(lanes.map(|lane| lane.bits().unwrap_or(0))) as u128 & ty.mask())
    } else {
        Datum::undef(ty)
    }
}

/// An operation whose steps do not wrap.
fn unbounded(op: Op, ty: Type, [a, b]: [u128; 2]) -> i128 {
    let [a, b] = [a, b].map(|bits| if is_signed(op) { signed(ty, bits) } else { bits as i128 });
    match op {
        Op::Uavg => (a + b + 1) / 2,
        Op::SaddSat | Op::UaddSat => clamp(op, ty, a + b),
        _ => clamp(op, ty, a - b),
    }
}

fn is_signed(op: Op) -> bool {
    matches!(op, Op::SaddSat | Op::SsubSat | Op::Spack)
}

fn clamp(op: Op, ty: Type, number: i128) -> i128 {
    let all = ty.mask() as i128;
    if is_signed(op) { number.clamp(!(all >> 1), all >> 1) } else { number.clamp(0, all) }
}

/// One byte. Poison counts only where the mask may choose it.
fn blend(bytes: [Datum; 3]) -> Datum {
    use Datum::Scalar;
    match bytes {
        [Scalar { bits: 0xff, .. }, chosen, _] | [Scalar { bits: 0, undef: 0 }, _, chosen] => chosen,
        [
            Scalar { bits: mask, undef },
            Scalar { bits: a, undef: undef_a },
            Scalar { bits: b, undef: undef_b },
        ] => Datum::partly_known(Type::I8, a & mask | b & !mask, undef | undef_a & mask | undef_b & !mask),
        _ => Datum::Poison,
    }
}

/// A poison lane gives an `undef` bit, so that the others can still be used.
fn signs(ty: Type, lanes: impl Iterator<Item = Datum>) -> Datum {
    let (mut all, mut unknown) = (0, 0);
    for (index, lane) in lanes.enumerate() {
        let (bits, undef) =
            if let Datum::Scalar { bits, undef } = lane { (bits, undef) } else { (0, ty.mask()) };
        all |= bits >> (ty.bits() - 1) << index;
        unknown |= undef >> (ty.bits() - 1) << index;
    }
    Datum::partly_known(Type::I32, all, unknown)
}
