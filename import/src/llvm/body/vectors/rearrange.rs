//! `extractelement`, `insertelement`, `shufflevector`, and the intrinsics that only move lanes.

use super::super::cast::Sign;
use super::super::{Body, Typed, Values};
use super::Run;
use crate::llvm::cursor::fail;
use crate::llvm::literal::Members;
use crate::llvm::types::Ty;
use nilas_ir::vector::Source;
use nilas_ir::{IntCond, Result, Value};

impl Body<'_, '_> {
    /// Reads a vector, and gives it with the number of its lanes.
    fn vector(&mut self) -> Result<(Typed, usize)> {
        let position = self.cursor.position();
        let vector = self.typed()?;
        match self.types.lanes(vector.ty) {
            Some(count) => Ok((vector, count as usize)),
            None => self.types.mismatch("a vector", vector.ty, position),
        }
    }

    /// Reads a comma and the index of a lane, as an `i64`.
    fn lane_index(&mut self) -> Result<Value> {
        let index = self.next_typed()?;
        if !index.ty.is_int() {
            return self.types.mismatch("an integer index", index.ty, self.position());
        }
        Ok(self.resize(index, Ty::I64, Sign::Unsigned))
    }

    /// An index that is out of range gives poison, so any lane will do for it.
    fn known_lane(&self, index: Value, count: usize) -> Option<usize> {
        self.known_bits(Ty::I64, index).map(|index| index as usize % count)
    }

    /// `new` if the index is that of this lane, and else `old`.
    fn choose_lane(&mut self, index: Value, lane: usize, [new, old]: [Value; 2]) -> Value {
        let is_chosen = self.builder.icmp(IntCond::Eq, index, lane as i64);
        self.builder.select(is_chosen, new, old)
    }

    pub(in super::super) fn extract_element(&mut self) -> Result<Typed> {
        let ((vector, count), index) = (self.vector()?, self.lane_index()?);
        let ty = self.types.lane(vector.ty);
        let value = if let Some(lane) = self.known_lane(index, count) {
            self.lane(vector, lane)
        } else if let Some(run) = self.run(vector).filter(|_| ty != Ty::I1) {
            let value = self.load_lane(&run, index);
            self.recast(value, ty)
        } else {
            let lanes = self.lanes(vector);
            (1..count).fold(lanes[0], |value, lane| self.choose_lane(index, lane, [lanes[lane], value]))
        };
        Ok(Typed { ty, value })
    }

    pub(in super::super) fn insert_element(&mut self) -> Result<Typed> {
        let (vector, count) = self.vector()?;
        self.cursor.expect(b',')?;
        let (new, index) = (self.typed_as(self.types.lane(vector.ty))?, self.lane_index()?);
        if let Some(lane) = self.known_lane(index, count) {
            return Ok(self.with_lane(vector, new.value, lane));
        }
        let mut lanes = self.lanes(vector);
        for (lane, old) in lanes.iter_mut().enumerate() {
            *old = self.choose_lane(index, lane, [new.value, *old]);
        }
        Ok(self.of_lanes(vector.ty, &lanes))
    }

    fn with_lane(&mut self, vector: Typed, mut new: Value, mut lane: usize) -> Typed {
        let mut parts = self.values(vector);
        if let Some(packing) = self.types.packing(vector.ty) {
            let (each, value) = (packing.lane_count(), self.as_lane(packing, new));
            (new, lane) = (self.builder.insert_lane(parts[lane / each], value, lane % each), lane / each);
        }
        parts[lane] = new;
        self.assemble(vector.ty, &parts)
    }

    pub(in super::super) fn shuffle(&mut self) -> Result<Typed> {
        let (first, count) = self.vector()?;
        self.cursor.expect(b',')?;
        let second = self.typed_as(first.ty)?;
        self.cursor.expect(b',')?;
        let (order, mut picks) = self.shuffle_order()?;
        picks.iter_mut().for_each(|pick| *pick = pick.filter(|&from| from < 2 * count));
        let lane = self.types.lane(first.ty);
        let ty = self.types.with_lanes_of(lane, order);
        self.types.parts(ty, self.position())?;
        if let Some(run) = self.shuffle_runs([first, second], &picks) {
            return Ok(self.of_run(ty, run));
        }
        let mut lanes = self.lanes(first);
        lanes.extend(self.lanes(second));
        let poison = self.builder.poison(lane.mach());
        let lanes: Values = picks.iter().map(|pick| pick.map_or(poison, |from| lanes[from])).collect();
        Ok(self.of_lanes(ty, &lanes))
    }

    /// Reads the constant that ends a `shufflevector`, and gives its type and its lanes.
    fn shuffle_order(&mut self) -> Result<(Ty, Vec<Option<usize>>)> {
        if self.cursor.peek() != b'<' {
            return self.cursor.expected("a constant mask");
        }
        let (position, ty) = (self.cursor.position(), self.value_type()?);
        if self.types.lanes(ty).is_none() || self.types.lane(ty) != Ty::I32 {
            return self.types.mismatch("a vector of `i32`", ty, position);
        }
        let mut lanes = Values::new();
        if let Some(mut members) = Members::open(&mut self.cursor, self.types, ty)? {
            while let Some(member) = members.next(&mut self.cursor, self.types)? {
                lanes.push(self.constant(member.ty)?.value);
            }
        } else {
            let whole = self.operand(ty)?;
            lanes = self.lanes(whole);
        }
        if lanes.iter().any(|&lane| !self.builder.function()[lane].op.is_constant()) {
            return fail(position, "the mask of a shuffle must be a constant");
        }
        Ok((ty, lanes.iter().map(|&lane| self.known_bits(Ty::I32, lane).map(|from| from as usize)).collect()))
    }

    pub(super) fn rearranging_intrinsic(&mut self, name: &str, ty: Ty, args: &[Typed]) -> Option<Typed> {
        let first = self.run(args[0]).filter(|_| args.iter().all(|arg| arg.ty == args[0].ty))?;
        let (lane, results) = (self.types.lane(args[0].ty), self.types.leaves(ty));
        let fits = |ty: Ty| {
            let count = self.types.lanes(ty).filter(|_| self.types.lane(ty) == lane);
            count.is_some_and(|count| count as usize * results.len() == first.count * args.len())
        };
        (!results.is_empty() && results.iter().all(|result| fits(result.ty))).then_some(())?;
        let runs = match (name.trim_end_matches(|letter: char| letter.is_ascii_digit()), args, results.len())
        {
            ("reverse", [_], 1) => {
                vec![self.gather(&first.parts, first.count, |lane| Some(first.count - 1 - lane))]
            }
            ("deinterleave", [_], number) => self.deinterleave(&first, number),
            ("interleave", _, 1) => {
                let runs = args.iter().map(|&arg| self.run(arg).map(|run| self.resize_mask(run, first.ty)));
                let runs: Vec<Run> = runs.collect::<Option<_>>()?;
                vec![self.interleave(&runs)]
            }
            _ => return None,
        };
        let mut parts = Values::new();
        for (result, run) in results.iter().zip(runs) {
            let vector = self.of_run(result.ty, run);
            parts.extend(self.values(vector));
        }
        Some(self.assemble(ty, &parts))
    }

    /// The first lane of each run, then the second of each, and so on. Machines do that for two at a time.
    pub(super) fn interleave(&mut self, runs: &[Run]) -> Run {
        if let [a, b, c, d] = runs {
            let pairs = [[a, c], [b, d]].map(|pair| self.interleave(&pair.map(Run::clone)));
            return self.interleave(&pairs);
        }
        let (number, room) = (runs.len(), runs[0].parts.len() * runs[0].ty.lane_count());
        let sources: Values = runs.iter().flat_map(|run| run.parts.iter().copied()).collect();
        self.gather(&sources, number * runs[0].count, |lane| Some(lane % number * room + lane / number))
    }

    /// The runs that interleave to this one.
    pub(super) fn deinterleave(&mut self, run: &Run, number: usize) -> Vec<Run> {
        if number == 4 {
            let halves = self.deinterleave(run, 2);
            let [even, odd] = [0, 1].map(|half| self.deinterleave(&halves[half], 2));
            return even.into_iter().zip(odd).flat_map(|(even, odd)| [even, odd]).collect();
        }
        (0..number)
            .map(|index| self.gather(&run.parts, run.count / number, |lane| Some(lane * number + index)))
            .collect()
    }

    fn shuffle_runs(&mut self, operands: [Typed; 2], picks: &[Option<usize>]) -> Option<Run> {
        let (first, second) = (self.run(operands[0])?, self.run(operands[1])?);
        let second = self.resize_mask(second, first.ty);
        let (each, count) = (first.ty.lane_count(), first.count);
        let place = |from: usize| if from < count { from } else { first.parts.len() * each + from - count };
        let sources = [&first.parts[..], &second.parts].concat();
        if let Some(&from) = picks.iter().flatten().next()
            && picks.iter().flatten().nth(1).is_some()
            && picks.iter().flatten().all(|&other| other == from)
            && let Source::Scalar(lane) =
                self.builder.function_mut().lane_source(sources[place(from) / each], place(from) % each)
        {
            let part = self.part_of_lanes(first.ty, &[lane; 2]);
            return Some(Run {
                count: picks.len(),
                parts: Values::from_elem(part, picks.len().div_ceil(each)),
                ..first
            });
        }
        Some(self.gather(&sources, picks.len(), |lane| picks[lane].map(place)))
    }
}
