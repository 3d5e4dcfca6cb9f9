//! Trees of operations on vectors, and the scalars that come out of them.

use super::{Body, World};
use nilas::ir::{FloatCond, Inst, IntCond, Op, Packed, Type, Value};

impl World {
    /// The bits of a constant, most often one that is the same in every lane.
    pub fn vector_bits(&mut self, ty: Type) -> u128 {
        let uniform = (self.random.u8(..3) > 0).then(|| self.bits(ty.lane()));
        Inst::from_lanes(ty, |_| uniform.unwrap_or_else(|| self.bits(ty.lane()))).bits()
    }
}

impl Body<'_> {
    pub fn vector(&mut self, ty: Type, depth: u32) -> Value {
        match self.world.random.u8(..12) {
            0 | 1 => self.shuffle(ty, depth),
            2 => self.put_scalars(ty, depth),
            3 => self.convert_lanes(ty, depth),
            4 => {
                let (mask, [yes, no]) = (self.mask(ty.with_int_lanes(), depth), self.pair(ty, depth));
                self.build.blend(mask, yes, no)
            }
            _ if ty.lane().is_float() => self.float_lanes(ty, depth),
            5 => self.mask(ty, depth),
            6 => self.change_width(ty, depth),
            _ => self.int_lanes(ty, depth),
        }
    }

    /// Lanes of some width go in a row, in steps or anywhere.
    fn shuffle(&mut self, ty: Type, depth: u32) -> Value {
        let ([first, second], random) = (self.pair(ty, depth), &mut self.world.random);
        let (run, count) = (1 << random.u32(..ty.lane_count().ilog2()), ty.lane_count());
        let (reach, step, start) =
            (count * random.usize(1..=2) / run, random.usize(..5), random.usize(..2 * count));
        let picks: Vec<usize> = (0..count)
            .map(|index| if step > 2 { random.usize(..reach) } else { start + step * index })
            .collect();
        self.build.shuffle(first, second, |lane| Some(picks[lane / run] % reach * run + lane % run))
    }

    fn put_scalars(&mut self, ty: Type, depth: u32) -> Value {
        if self.world.random.u8(..3) == 0 {
            let lane = self.expression(ty.lane(), depth);
            return self.build.splat(lane);
        }
        let is_whole = self.world.random.bool();
        let base = if is_whole { self.build.poison(ty) } else { self.expression(ty, depth) };
        (0..if is_whole { ty.lane_count() } else { self.world.random.usize(1..4) }).fold(
            base,
            |vector, index| {
                let lane = if is_whole { index } else { self.world.random.usize(..ty.lane_count()) };
                let value = self.expression(ty.lane(), 0);
                self.build.insert_lane(vector, value, lane)
            },
        )
    }

    fn any_vector(&mut self) -> Type {
        self.world.pick(&Type::vectors().collect::<Vec<_>>())
    }

    fn convert_lanes(&mut self, to: Type, depth: u32) -> Value {
        let (from, sign) = (self.any_vector(), self.world.random.usize(..2));
        let value = self.expression(from, depth);
        let op = match (from.lane().is_float(), to.lane().is_float()) {
            (true, true) => Op::Fconvert,
            (true, false) => [Op::Ftoui, Op::Ftosi][sign],
            (false, true) => [Op::Uitof, Op::Sitof][sign],
            _ if from.lane().bits() < to.lane().bits() => [Op::Zext, Op::Sext][sign],
            _ => Op::Bitcast,
        };
        self.build.push(Inst::new(op, to, &[value]))
    }

    fn mask(&mut self, ty: Type, depth: u32) -> Value {
        let floats = [Type::F32X4, Type::F64X2].into_iter().find(|floats| floats.with_int_lanes() == ty);
        if let Some(floats) = floats.filter(|_| self.world.random.bool()) {
            let [left, right] = self.pair(floats, depth);
            return self.build.fcmp_lanes(
                FloatCond::unpack(self.world.random.u64(1..=FloatCond::Une.pack())),
                left,
                right,
            );
        }
        let [left, right] = self.pair(ty, depth);
        self.build.icmp_lanes(IntCond::unpack(self.world.random.u64(..=IntCond::Ule.pack())), left, right)
    }

    fn change_width(&mut self, ty: Type, depth: u32) -> Value {
        let op = self.world.pick(&[Op::Spack, Op::Upack, Op::Dot]);
        let bits = if op == Op::Dot { ty.lane().bits() / 2 } else { ty.lane().bits() * 2 };
        let Some(from) = Type::int(bits).and_then(Type::vector) else { return self.int_lanes(ty, depth) };
        let operands = self.pair(from, depth);
        self.build.push(Inst::new(op, ty, &operands))
    }

    fn int_lanes(&mut self, ty: Type, depth: u32) -> Value {
        use Op::*;
        let common = [Add, Add, Sub, Mul, And, Or, Xor, Shl, Lshr, Ashr, Smin, Smax, Umin, Umax];
        let rare = [
            Rotl,
            Rotr,
            Smulh,
            Umulh,
            SaddSat,
            UaddSat,
            SsubSat,
            UsubSat,
            Uavg,
            Abs,
            Clz,
            Ctz,
            Popcount,
            Bswap,
            Bitreverse,
            Sdiv,
            Udiv,
            Srem,
            Urem,
            if ty == Type::I8X16 { Lookup } else { Freeze },
        ];
        let op =
            if self.world.random.u8(..3) == 0 { self.world.pick(&rare) } else { self.world.pick(&common) };
        let mut operands = self.pair(ty, depth);
        if matches!(op, Sdiv | Udiv | Srem | Urem) {
            operands[1] = self.build.int(ty, self.world.random.i128(1..128));
        }
        self.build.apply(op, &operands[..op.info().operands.len()])
    }

    fn float_lanes(&mut self, ty: Type, depth: u32) -> Value {
        use Op::*;
        let op = self.world.pick(&[Fadd, Fsub, Fmul, Fdiv, Fneg, Fabs, Sqrt, Floor, Nearest]);
        let operands = self.pair(ty, depth);
        self.build.apply(op, &operands[..op.info().operands.len()])
    }

    /// Makes the hash depend on all of a vector, and on one way of making a scalar of it.
    pub fn absorb_vector(&mut self, vector: Value) {
        let ty = self.build.type_of(vector);
        let vector = if ty.lane().is_float() { self.without_nan(vector) } else { vector };
        let op =
            self.world.pick(&[Op::Signs, Op::ReduceAdd, Op::ReduceSmin, Op::ReduceUmax, Op::ExtractLane]);
        let scalar = if op == Op::ExtractLane || ty.lane().is_float() {
            self.build.extract_lane(vector, self.world.random.usize(..ty.lane_count()))
        } else {
            self.build.apply(op, &[vector])
        };
        let whole = self.build.bitcast(Type::I128, vector);
        self.absorb(whole);
        self.keep(scalar);
    }
}
