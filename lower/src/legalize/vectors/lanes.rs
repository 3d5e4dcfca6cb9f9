//! Takes vectors apart and puts them together, and so does any operation one lane at a time.

use super::super::Target;
use super::super::rewriter::Rewriter;
use super::{ints, is_native, width_of};
use cranelift_entity::SecondaryMap;
use nilas_ir::vector::{BYTES, Source};
use nilas_ir::{Access, Function, HandlerId, Inst, IntCond, Op, Type, Value};
use smallvec::SmallVec;

/// A scalar for each lane that needs one.
pub(super) type Lanes = SmallVec<[Option<Value>; BYTES]>;

fn is_slow_insertion(function: &Function, target: &dyn Target, inst: &Inst) -> bool {
    inst.op == Op::InsertLane && !is_native(function, target, inst)
}

/// Takes out of its handler each `insert_lane` that the target lacks, and that only leads to the next.
/// The last of such a chain then builds the vector at once.
pub fn gather_insertions(function: &mut Function, target: &dyn Target, order: &[HandlerId]) {
    let mut uses = SecondaryMap::<Value, u32>::new();
    order.iter().flat_map(|&handler| function.uses(handler)).for_each(|value| uses[value] += 1);
    let mut feeds = SecondaryMap::<Value, Option<HandlerId>>::new();
    for &handler in order {
        let mut body = function.body(handler).to_vec();
        let is_slow = |value: Value| is_slow_insertion(function, target, &function[value]);
        for &value in body.iter().filter(|&&value| is_slow(value)) {
            feeds[function[value].args[0]] = Some(handler);
        }
        body.retain(|&value| feeds[value] != Some(handler) || uses[value] > 1 || !is_slow(value));
        if body.len() < function.body(handler).len() {
            function[handler].body = function.list(&body);
        }
    }
}

impl Rewriter<'_> {
    /// The fallback for every operation that scalars have too.
    pub(super) fn lane_by_lane(&mut self, inst: Inst) -> Value {
        let (ty, operands) = (inst.ty.lane(), &inst.args[..inst.op.info().operands.len()]);
        let count = self.type_of(operands[0]).lane_count();
        let lanes = (0..inst.ty.lane_count()).map(|lane| {
            if lane >= count {
                return Some(self.function.constant(Inst::number(ty, 0)));
            }
            let mut scalar = Inst { ty, ..inst };
            operands
                .iter()
                .zip(&mut scalar.args)
                .for_each(|(&vector, arg)| *arg = self.extract(vector, lane));
            Some(match inst.op {
                Op::IcmpLanes | Op::FcmpLanes => {
                    let op = if inst.op == Op::IcmpLanes { Op::Icmp } else { Op::Fcmp };
                    let truth = self.emit(Inst { op, ty: Type::I1, ..scalar });
                    self.cast(Op::Sext, ty, truth)
                }
                Op::Fconvert => self.cast(Op::Fconvert, ty, scalar.args[0]),
                _ => self.emit(scalar),
            })
        });
        let lanes = lanes.collect();
        self.build(inst.ty, &lanes)
    }

    pub(super) fn extract(&mut self, vector: Value, lane: usize) -> Value {
        match self.function.lane_source(vector, lane) {
            Source::Scalar(value) => value,
            Source::Vector(vector) => self.emit(self.extraction(vector, lane)),
        }
    }

    fn extraction(&self, vector: Value, lane: usize) -> Inst {
        Inst::new(Op::ExtractLane, self.type_of(vector).lane(), &[vector]).with(lane as i64)
    }

    pub(super) fn expand_extraction(&mut self, vector: Value, lane: usize) -> Value {
        let ty = self.type_of(vector);
        let (width, has_registers) = (width_of(ty), self.has_registers(vector));
        if has_registers && width >= 4 {
            let moved = self.native_shuffle([vector; 2], width, |index| (index == 0).then_some(lane));
            if let Some(moved) = moved {
                let moved = self.view(ty, moved);
                return self.append(self.extraction(moved, 0));
            }
        }
        if has_registers && width == 8 {
            // No lane is wider, so it goes through memory.
            let slot = self.slot(16, 16);
            self.store(slot, 0, vector, Access::PLAIN);
            return self.load(ty.lane(), slot, 8 * lane as u64, Access::PLAIN);
        }
        // The lane is a part of a wider one.
        let wide_width = if has_registers { 2 * width } else { 8 };
        let (index, start) = (lane * width / wide_width, lane * width % wide_width);
        let wide = if has_registers {
            let wider = self.view(ints(wide_width), vector);
            self.extract(wider, index)
        } else {
            self.words(vector)[index]
        };
        let lowered = self.binary_with(Op::Lshr, wide, 8 * start as i128);
        let bits = self.cast(Op::Trunc, ints(width).lane(), lowered);
        self.cast(Op::Bitcast, ty.lane(), bits)
    }

    /// The halves of a vector that is in no register.
    fn words(&mut self, vector: Value) -> [Value; 2] {
        let whole = self.view(Type::I128, vector);
        let halves = self.halves(whole);
        [halves.low, halves.high]
    }

    fn of_words(&mut self, ty: Type, [low, high]: [Value; 2]) -> Value {
        let whole = self.pair(Type::I128, low, high);
        self.cast(Op::Bitcast, ty, whole)
    }

    /// A bitwise operation, on vectors that are in no registers.
    pub(super) fn in_words(&mut self, inst: Inst) -> Value {
        let (x, y) = (self.words(inst.args[0]), self.words(inst.args[1]));
        let words = [0, 1].map(|half| self.binary(inst.op, x[half], y[half]));
        self.of_words(inst.ty, words)
    }

    /// A `bitcast` between an `i128` and a vector that has a register.
    pub fn move_between_files(&mut self, inst: Inst) -> Option<Value> {
        let x = inst.args[0];
        if self.type_of(x).is_vector() && self.has_registers(x) {
            let words = self.view(Type::I64X2, x);
            let (low, high) = (self.extract(words, 0), self.extract(words, 1));
            return Some(self.pair(Type::I128, low, high));
        }
        let like = inst.ty.is_vector().then(|| self.function.poison(inst.ty))?;
        self.has_registers(like).then(|| {
            let halves = self.halves(x);
            let words = self.build(Type::I64X2, &[halves.low, halves.high].into_iter().map(Some).collect());
            self.view(inst.ty, words)
        })
    }

    pub(super) fn expand_insertion(&mut self, mut inst: Inst) -> Value {
        let (ty, count) = (inst.ty, inst.ty.lane_count());
        let mut lanes = Lanes::from_elem(None, count);
        let base = loop {
            let [base, value] = [0, 1].map(|operand| self.function.resolve(inst.args[operand]));
            lanes[inst.attribute as usize].get_or_insert(value);
            inst = self.function[base];
            if !is_slow_insertion(self.function, self.target, &inst) {
                break base;
            }
        };
        let mut whole = lanes.clone();
        let mut is_whole = true;
        for (lane, value) in whole.iter_mut().enumerate().filter(|(_, value)| value.is_none()) {
            match self.function.lane_source(base, lane) {
                Source::Scalar(scalar) if self.function[scalar].op == Op::Poison => {}
                Source::Scalar(scalar) if self.function[base].op != Op::Vector => *value = Some(scalar),
                _ if !self.has_registers(base) => *value = Some(self.extract(base, lane)),
                _ => is_whole = false,
            }
        }
        if is_whole {
            return self.build(ty, &whole);
        }
        // One new lane is moved to its place as it is merged.
        let is_alone = lanes.iter().flatten().count() == 1;
        let built = self.build(
            ty,
            &if is_alone { lanes.iter().flatten().copied().map(Some).collect() } else { lanes.clone() },
        );
        let pick = |lane: usize| lanes[lane].map_or(lane, |_| count + if is_alone { 0 } else { lane });
        self.shuffle(ty, [base, built], |lane| Some(pick(lane)))
    }

    pub(super) fn splat(&mut self, ty: Type, value: Value) -> Value {
        self.build(ty, &Lanes::from_elem(Some(value), ty.lane_count()))
    }

    /// A vector of these lanes. Any others are poison.
    pub(super) fn build(&mut self, ty: Type, lanes: &Lanes) -> Value {
        let empty = self.function.poison(ty);
        let Some(&first) = lanes.iter().flatten().next() else { return empty };
        let insertion =
            |vector, value, lane: usize| Inst::new(Op::InsertLane, ty, &[vector, value]).with(lane as i64);
        if !self.has_registers(empty) {
            return self.build_words(ty, lanes);
        }
        if self.is_native(&insertion(empty, first, 1)) {
            let present = lanes.iter().enumerate().filter_map(|(lane, value)| Some((lane, (*value)?)));
            return present.fold(empty, |vector, (lane, value)| self.append(insertion(vector, value, lane)));
        }
        // Neighbours are interleaved into ever wider lanes.
        let alone =
            |value: &Option<Value>| value.map_or(empty, |value| self.append(insertion(empty, value, 0)));
        let (mut runs, mut width): (SmallVec<[Value; BYTES]>, _) =
            (lanes.iter().map(alone).collect(), width_of(ty));
        while runs.len() > 1 {
            let join = |pair: &[Value]| {
                let pick = |lane| [0, BYTES / width].get(lane).copied();
                self.shuffle(ints(width), [pair[0], *pair.get(1).unwrap_or(&empty)], pick)
            };
            (runs, width) = (runs.chunks(2).map(join).collect(), 2 * width);
        }
        self.view(ty, runs[0])
    }

    fn build_words(&mut self, ty: Type, lanes: &Lanes) -> Value {
        let (width, mut words) = (width_of(ty), [self.int(Type::I64, 0); 2]);
        for (lane, value) in lanes.iter().enumerate().filter_map(|(lane, value)| Some((lane, (*value)?))) {
            // A poison lane must not spoil its word.
            let value =
                if self.function[value].op.is_constant() { value } else { self.unary(Op::Freeze, value) };
            if matches!(self.function[value].op, Op::Poison | Op::Undef) {
                continue;
            }
            let bits = self.cast(Op::Bitcast, ints(width).lane(), value);
            let bits = self.cast(Op::Zext, Type::I64, bits);
            let placed = self.binary_with(Op::Shl, bits, (8 * (lane * width % 8)) as i128);
            words[lane * width / 8] = self.binary(Op::Or, words[lane * width / 8], placed);
        }
        self.of_words(ty, words)
    }

    pub(super) fn look_up_in_memory(&mut self, table: Value, indices: Value) -> Value {
        let (slot, zero) = (self.spare_slot(), self.int(Type::I8, 0));
        let indices: SmallVec<[Value; BYTES]> = (0..BYTES).map(|lane| self.extract(indices, lane)).collect();
        self.store(slot, 0, table, Access::aligned(Type::I8X16));
        let lanes = indices.into_iter().map(|index| {
            let is_inside = self.icmp_with(IntCond::Ult, index, BYTES as i128);
            let index = self.cast(Op::Zext, Type::I64, index);
            let index = self.binary_with(Op::And, index, BYTES as i128 - 1);
            let address = self.append(Inst::new(Op::Index, Type::PTR, &[slot, index]).with(1i64));
            let byte = self.load(Type::I8, address, 0, Access::PLAIN);
            Some(self.select(is_inside, byte, zero))
        });
        let lanes = lanes.collect();
        self.build(Type::I8X16, &lanes)
    }

    /// Combines all the lanes of a vector.
    pub(super) fn reduce(&mut self, op: Op, mut x: Value) -> Value {
        let ty = self.type_of(x);
        let mut count = ty.lane_count();
        while count > 1 && self.has_registers(x) && (count > 2 || self.has(op, x)) {
            count /= 2;
            let upper = self.shuffle(ty, [x; 2], |lane| (lane < count).then_some(lane + count));
            x = self.binary(op, x, upper);
        }
        (1..count).fold(self.extract(x, 0), |total, lane| {
            let value = self.extract(x, lane);
            self.binary(op, total, value)
        })
    }
}
