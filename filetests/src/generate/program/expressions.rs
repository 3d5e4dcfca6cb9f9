//! Trees of operations, within one handler, whose results are never poison.

use super::Body;
use nilas::ir::{Flags, FloatCond, Inst, IntCond, Op, RecordId, Type, Value};

impl Body<'_> {
    /// A value of this type, from a tree at most `depth` high.
    pub fn expression(&mut self, ty: Type, depth: u32) -> Value {
        if depth == 0 || self.world.random.u8(..6) == 0 {
            return self.leaf(ty);
        }
        let value = match self.record_of(ty) {
            _ if self.world.random.u8(..12) == 0 => {
                let condition = self.expression(Type::I1, depth);
                let [yes, no] = self.operands(ty, depth - 1);
                self.build.select(condition, yes, no)
            }
            Some(record) => self.record(record, depth - 1),
            None if self.world.random.u8(..8) == 0 => self.read_memory(ty),
            None if ty.is_vector() => self.vector(ty, depth - 1),
            None if ty.is_float() => self.float(ty, depth - 1),
            None if ty == Type::I1 && self.world.random.u8(..4) > 0 => self.comparison(depth - 1),
            None => self.integer(ty, depth - 1),
        };
        self.recent.push(value);
        value
    }

    fn operands<const N: usize>(&mut self, ty: Type, depth: u32) -> [Value; N] {
        std::array::from_fn(|_| self.expression(ty, depth))
    }

    fn leaf(&mut self, ty: Type) -> Value {
        let recent: Vec<Value> =
            self.recent.iter().copied().filter(|&value| self.build.type_of(value) == ty).collect();
        let variables: Vec<_> = self.variables.iter().filter(|place| place.ty == ty).collect();
        let (recent, variable) =
            (self.world.random.choice(recent), self.world.random.choice(variables).copied());
        match (self.world.random.u8(..8), recent, variable) {
            (0..4, _, Some(place)) => self.build.get(place.variable),
            (0..6, Some(value), _) => value,
            (0..6, _, _) if ty.is_int() => {
                let hash = self.build.get(self.hash);
                self.resize(hash, ty)
            }
            _ => match self.record_of(ty) {
                Some(record) => self.record(record, 0),
                None => self.constant(ty),
            },
        }
    }

    fn constant(&mut self, ty: Type) -> Value {
        let bits = self.world.bits(ty);
        self.build.constant(Inst::number(ty, bits))
    }

    fn record(&mut self, record: RecordId, depth: u32) -> Value {
        let variants = &self.build.module().records[record].variants;
        let variant = self.world.random.usize(..variants.len());
        let types: Vec<Type> = variants[variant].fields.iter().map(|field| field.ty).collect();
        let fields: Vec<Value> = types.into_iter().map(|ty| self.expression(ty, depth)).collect();
        self.build.record(record, variant as u16, &fields)
    }

    fn integer(&mut self, ty: Type, depth: u32) -> Value {
        use Op::*;
        match self.world.random.u8(..20) {
            0..3 => self.conversion(ty, depth),
            3 => self.division(ty, depth),
            4 | 5 => self.promise(ty, depth),
            6 => {
                let op = self.world.pick(&[Abs, Clz, Ctz, Popcount, Bswap, Bitreverse, Freeze]);
                let operand = self.expression(ty, depth);
                self.build.apply(if op == Bswap && ty.bits() < 16 { Abs } else { op }, &[operand])
            }
            choice => {
                let common = [Add, Add, Add, Sub, Sub, Mul, And, And, Or, Xor, Shl, Lshr, Ashr];
                let rare = [Rotl, Rotr, Smin, Smax, Umin, Umax, Smulh, Umulh];
                let op = self.world.pick(if choice < 9 { &rare[..] } else { &common });
                let operands = self.pair(ty, depth);
                self.build.apply(op, &operands)
            }
        }
    }

    /// Two operands, the second often a constant, as rules like them.
    pub fn pair(&mut self, ty: Type, depth: u32) -> [Value; 2] {
        let left = self.expression(ty, depth);
        [left, if self.world.random.u8(..3) == 0 { self.constant(ty) } else { self.expression(ty, depth) }]
    }

    fn division(&mut self, ty: Type, depth: u32) -> Value {
        let [dividend, divisor] = self.pair(ty, depth);
        if ty == Type::I1 {
            return dividend;
        }
        // Adding one takes the two bad divisors to 0 and 1.
        let next = self.build.add(divisor, 1);
        let is_fine = self.build.icmp(IntCond::Ugt, next, 1);
        let inst = self.build.function()[divisor];
        let is_fine_constant = inst.op == Op::Int && !matches!(inst.signed(), -1 | 0);
        let divisor = if is_fine_constant { divisor } else { self.build.select(is_fine, divisor, 7) };
        let op = self.world.pick(&[Op::Sdiv, Op::Udiv, Op::Srem, Op::Urem]);
        self.build.apply(op, &[dividend, divisor])
    }

    /// An operation with a flag. It may be poison, but then a `select` passes it over.
    fn promise(&mut self, ty: Type, depth: u32) -> Value {
        let [left, right] = self.pair(ty, depth);
        let op = self.world.pick(&[
            Op::Add,
            Op::Sub,
            Op::Mul,
            Op::Or,
            Op::Shl,
            Op::Lshr,
            Op::Ashr,
            Op::Clz,
            Op::Ctz,
        ]);
        let (flag, is_broken) = match op {
            Op::Add | Op::Sub | Op::Mul => {
                let tests = match op {
                    Op::Add => [Op::SaddOverflows, Op::UaddOverflows],
                    Op::Sub => [Op::SsubOverflows, Op::UsubOverflows],
                    _ => [Op::SmulOverflows, Op::UmulOverflows],
                };
                let which = self.world.random.usize(..2);
                ([Flags::NSW, Flags::NUW][which], self.build.apply(tests[which], &[left, right]))
            }
            Op::Or => {
                let shared = self.build.and(left, right);
                (Flags::DISJOINT, self.build.icmp(IntCond::Ne, shared, 0))
            }
            Op::Clz | Op::Ctz => (Flags::NONZERO, self.build.icmp(IntCond::Eq, left, 0)),
            _ => (Flags::IN_RANGE, self.build.icmp(IntCond::Uge, right, i64::from(ty.bits()))),
        };
        let inst = self.build.inst(op, &[left, right][..op.info().operands.len()]);
        let promised = self.build.push(inst.with_flags(flag));
        let otherwise = if self.world.random.bool() { self.build.push(inst) } else { self.leaf(ty) };
        self.build.select(is_broken, otherwise, promised)
    }

    fn comparison(&mut self, depth: u32) -> Value {
        use nilas::ir::Packed;
        let ty = self.world.scalar();
        let [left, right] = self.pair(ty, depth);
        if ty.is_float() {
            return self.build.fcmp(
                FloatCond::unpack(self.world.random.u64(1..=FloatCond::Une.pack())),
                left,
                right,
            );
        }
        if self.world.random.u8(..8) == 0 {
            let signed = [Op::SaddOverflows, Op::SsubOverflows, Op::SmulOverflows];
            let op = self
                .world
                .pick(&[signed, [Op::UaddOverflows, Op::UsubOverflows, Op::UmulOverflows]].concat());
            return self.build.apply(op, &[left, right]);
        }
        let right = if self.world.random.u8(..4) == 0 { self.build.int(ty, 0) } else { right };
        self.build.icmp(IntCond::unpack(self.world.random.u64(..=IntCond::Ule.pack())), left, right)
    }

    fn float(&mut self, ty: Type, depth: u32) -> Value {
        use Op::*;
        if self.world.random.u8(..3) == 0 {
            return self.conversion(ty, depth);
        }
        let common = [Fadd, Fsub, Fmul, Fdiv, Fneg];
        let rare = [Fmin, Fmax, Copysign, Fabs, Sqrt, Floor, Ceil, Ftrunc, Nearest, Fma];
        let op =
            if self.world.random.u8(..3) == 0 { self.world.pick(&rare) } else { self.world.pick(&common) };
        let mut operands: Vec<Value> =
            op.info().operands.iter().map(|_| self.expression(ty, depth)).collect();
        if op == Copysign {
            operands[1] = self.without_nan(operands[1]);
        }
        let value = self.build.apply(op, &operands);
        // Of two zeros these may give either, and adding 0 makes both positive.
        if matches!(op, Fmin | Fmax) { self.build.fadd(value, 0.0) } else { value }
    }

    fn conversion(&mut self, to: Type, depth: u32) -> Value {
        let (from, is_signed) = (self.world.scalar(), self.world.random.bool());
        let value = self.expression(from, depth);
        let op = match (from.is_float(), to.is_float()) {
            _ if from == to => return value,
            (false, false) if is_signed && from.bits() < to.bits() => Op::Sext,
            (false, false) => return self.resize(value, to),
            (true, true) => Op::Fconvert,
            (true, false) => [Op::Ftoui, Op::Ftosi][usize::from(is_signed)],
            (false, true) => [Op::Uitof, Op::Sitof][usize::from(is_signed)],
        };
        self.build.push(Inst::new(op, to, &[value]))
    }

    pub fn resize(&mut self, value: Value, to: Type) -> Value {
        match self.build.type_of(value).bits().cmp(&to.bits()) {
            std::cmp::Ordering::Less => self.build.zext(to, value),
            std::cmp::Ordering::Equal => value,
            std::cmp::Ordering::Greater => self.build.trunc(to, value),
        }
    }

    /// A NaN's sign and payload are the target's choice, so they must never reach a result.
    pub fn without_nan(&mut self, value: Value) -> Value {
        if self.build.type_of(value).is_vector() {
            let is_number = self.build.fcmp_lanes(FloatCond::Ord, value, value);
            return self.build.blend(is_number, value, 42.0);
        }
        let is_number = self.build.fcmp(FloatCond::Ord, value, value);
        self.build.select(is_number, value, 42.0)
    }

    /// An integer that depends on a float.
    pub fn float_bits(&mut self, value: Value) -> Value {
        let mut value = self.without_nan(value);
        if self.build.type_of(value) == Type::F80 {
            value = self.build.fconvert(Type::F64, value);
        }
        let ty =
            Type::int(self.build.type_of(value).bits()).expect("the other floats have an integer's width");
        self.build.bitcast(ty, value)
    }
}
