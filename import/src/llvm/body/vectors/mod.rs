//! LLVM's vectors, in Mach's.
//!
//! Lanes are packed from the lowest up, into as many Mach vectors as they need. What is left of the last
//! means nothing. A vector of `i1` is a *mask*, each of whose lanes is all ones or all zeros. Lanes of
//! any other type that Mach has no vector for are held as scalars.
//!
//! A function here that gives `None` leaves its instruction to be done lane by lane.

mod compute;
mod convert;
mod intrinsics;
mod memory;
mod neon;
mod rearrange;
mod sse;

use super::{Body, Typed, Values};
use crate::llvm::types::Ty;
use nilas_ir::vector::Source;
use nilas_ir::{Inst, IntCond, Op, Type, Value};

/// So many lanes, in Mach vectors of one type.
#[derive(Clone)]
pub struct Run {
    ty: Type,
    count: usize,
    pub parts: Values,
}

/// The vector of integers of so many bits, from 8 to 64.
fn ints(bits: u32) -> Type {
    Type::vector(Ty::int(bits).mach()).unwrap_or(Type::VOID)
}

impl Run {
    fn lane_bits(&self) -> u32 {
        self.ty.lane().bits()
    }
}

impl Body<'_, '_> {
    fn is_mask(&self, ty: Ty) -> bool {
        ty.is_compound() && self.types.lane(ty) == Ty::I1
    }

    /// The lanes of a packed vector. Those of a mask are as wide as they were computed.
    pub(super) fn run(&self, vector: Typed) -> Option<Run> {
        let (ty, count) = (self.types.packing(vector.ty)?, self.types.lanes(vector.ty)? as usize);
        let computed = self.masks.get(&vector.value).filter(|_| self.is_mask(vector.ty));
        Some(computed.cloned().unwrap_or_else(|| Run { ty, count, parts: self.values(vector) }))
    }

    /// The same, if they are integers, pointers or floats that Mach can compute with.
    fn numbers(&self, vector: Typed) -> Option<Run> {
        self.run(vector).filter(|_| !matches!(self.types.lane(vector.ty), Ty::I1 | Ty::HALF))
    }

    /// The value of a packed type that has these bits, or for a mask these truths.
    fn of_run(&mut self, ty: Ty, run: Run) -> Typed {
        let packing = self.types.packing(ty).unwrap_or(run.ty);
        if !self.is_mask(ty) || run.ty == packing {
            let viewed = self.view(packing, &run);
            return self.assemble(ty, &viewed.parts);
        }
        let held = self.resize_mask(run.clone(), packing);
        let mask = self.assemble(ty, &held.parts);
        self.masks.insert(mask.value, run);
        mask
    }

    /// The same bits, in lanes of another type.
    fn view(&mut self, ty: Type, run: &Run) -> Run {
        let parts = run.parts.iter().map(|&part| self.view_part(ty, part)).collect();
        Run { ty, count: (run.count * run.lane_bits() as usize).div_ceil(ty.lane().bits() as usize), parts }
    }

    fn view_part(&mut self, ty: Type, part: Value) -> Value {
        let source = self.builder.function().past_vector_cast(part);
        match self.builder.function()[source] {
            _ if self.builder.type_of(part) == ty => part,
            inst if inst.ty == ty => source,
            inst if inst.op == Op::Vector => self.builder.constant(Inst::number(ty, inst.bits())),
            inst if inst.op.is_constant() => self.builder.constant(Inst::new(inst.op, ty, &[])),
            _ => self.builder.bitcast(ty, source),
        }
    }

    /// Computes each part from those of runs that have as many.
    fn map<const N: usize>(
        &mut self,
        runs: [&Run; N],
        mut make: impl FnMut(&mut Self, [Value; N]) -> Value,
    ) -> Run {
        let parts: Values =
            (0..runs[0].parts.len()).map(|index| make(self, runs.map(|run| run.parts[index]))).collect();
        let ty = self.builder.type_of(parts[0]);
        Run { ty, count: runs[0].count * ty.lane_count() / runs[0].ty.lane_count(), parts }
    }

    /// `pick` gives, for each of `count` lanes, one of all the lanes of `sources`, unless any will do.
    fn gather(&mut self, sources: &[Value], count: usize, pick: impl Fn(usize) -> Option<usize>) -> Run {
        let ty = self.builder.type_of(sources[0]);
        let (each, poison) = (ty.lane_count(), self.builder.poison(ty));
        let part = |start: usize| {
            let pick = |lane: usize| (start + lane < count).then(|| pick(start + lane))?;
            let mut needed = Values::new();
            for source in (0..each).filter_map(pick).map(|from| sources[from / each]) {
                needed.extend((!needed.contains(&source)).then_some(source));
            }
            let place = |lane| {
                let from = pick(lane)?;
                Some((needed.iter().position(|&source| source == sources[from / each])?, from % each))
            };
            let first = *needed.first().unwrap_or(&poison);
            if (0..each).all(|lane| place(lane).is_none_or(|place| place == (0, lane))) {
                return first;
            }
            // The first shuffle takes from two sources, and each later one adds a source.
            (1..needed.len().max(2)).fold(first, |so_far, next| {
                self.builder.shuffle(so_far, *needed.get(next).unwrap_or(&poison), |lane| {
                    match place(lane)? {
                        (source, from) if source == next => Some(each + from),
                        (source, from) if source < next => Some(if next == 1 { from } else { lane }),
                        _ => None,
                    }
                })
            })
        };
        Run { ty, count, parts: (0..count).step_by(each).map(part).collect() }
    }

    fn part_lane(&mut self, part: Value, lane: usize) -> Value {
        match self.builder.function_mut().lane_source(part, lane) {
            Source::Scalar(value) => value,
            Source::Vector(vector) => self.builder.extract_lane(vector, lane),
        }
    }

    /// One lane of a vector. A scalar is each of its own lanes.
    pub(super) fn lane(&mut self, vector: Typed, index: usize) -> Value {
        let Some(packing) = self.types.packing(vector.ty) else { return self.part(vector, index) };
        let ty = self.types.lane(vector.ty);
        let computed = self.masks.get(&vector.value).filter(|_| ty == Ty::I1);
        let each = computed.map_or(packing, |run| run.ty).lane_count();
        let part = computed.map_or_else(|| self.part(vector, index / each), |run| run.parts[index / each]);
        let value = self.part_lane(part, index % each);
        match self.known_bits(ty, value) {
            Some(bits) => self.number(ty, bits),
            None if ty == Ty::I1 => self.builder.icmp(IntCond::Ne, value, 0),
            None => self.recast(value, ty),
        }
    }

    pub(super) fn lanes(&mut self, vector: Typed) -> Values {
        (0..self.types.lanes(vector.ty).unwrap_or(1) as usize).map(|index| self.lane(vector, index)).collect()
    }

    /// A scalar, as a lane of this Mach vector.
    fn as_lane(&mut self, packing: Type, value: Value) -> Value {
        let (from, to) = (self.builder.type_of(value), Ty::int(packing.lane().bits()));
        match from {
            Type::I1 => self.resize(Typed { ty: Ty::I1, value }, to, super::cast::Sign::Signed),
            Type::PTR => self.recast(value, to),
            _ => value,
        }
    }

    /// The vector that has these lanes, or the scalar that is this one.
    pub(super) fn of_lanes(&mut self, ty: Ty, lanes: &[Value]) -> Typed {
        let Some(packing) = self.types.packing(ty) else { return self.assemble(ty, lanes) };
        let parts: Values =
            lanes.chunks(packing.lane_count()).map(|lanes| self.part_of_lanes(packing, lanes)).collect();
        self.assemble(ty, &parts)
    }

    fn part_of_lanes(&mut self, ty: Type, lanes: &[Value]) -> Value {
        let function = self.builder.function();
        let is_number = |lane: &Value| matches!(function[*lane].op, Op::Int | Op::Float);
        let is_vague = |lane: &Value| matches!(function[*lane].op, Op::Poison | Op::Undef);
        let computed: smallvec::SmallVec<[usize; 16]> =
            (0..lanes.len()).filter(|&index| !is_number(&lanes[index]) && !is_vague(&lanes[index])).collect();
        if computed.len() > 1 && lanes.iter().all(|&lane| lane == lanes[0]) {
            let lane = self.as_lane(ty, lanes[0]);
            return self.builder.splat(lane);
        }
        // The lanes that may be anything repeat a number, since a uniform constant is the most use.
        let base = match lanes.iter().find(|lane| is_number(lane)) {
            Some(first) => Inst::from_lanes(ty, |index| {
                let lane = &function[*lanes.get(index).filter(|lane| is_number(lane)).unwrap_or(first)];
                if lane.ty == Type::I1 { lane.signed() as u128 } else { lane.bits() }
            }),
            None if lanes.iter().any(is_vague) => Inst::number(ty, 0),
            None => Inst::new(Op::Poison, ty, &[]),
        };
        let base = self.builder.constant(base);
        computed.into_iter().fold(base, |vector, index| {
            let lane = self.as_lane(ty, lanes[index]);
            self.builder.insert_lane(vector, lane, index)
        })
    }
}
