//! Integer operations that a target lacks: done at a wider type, or composed of simpler ones.

use super::rewriter::Rewriter;
use nilas_ir::{Flags, Inst, IntCond, Op, Type, Value};

/// Ones in the lower half of every group of twice `run` bits.
fn stripes(run: u32) -> i128 {
    (u128::MAX / ((1 << run) + 1)) as i128
}

impl Rewriter<'_> {
    pub fn expand_integer(&mut self, inst: Inst) -> Value {
        let is_narrow = self.type_of(inst.args[0]).bits() < 32;
        if is_narrow && !matches!(inst.op, Op::Rotl | Op::Rotr) {
            self.widen(inst)
        } else {
            self.compose(inst)
        }
    }

    /// Does a narrow operation at `i32`.
    pub fn widen(&mut self, inst: Inst) -> Value {
        use Op::*;
        let (op, ty) = (inst.op, self.type_of(inst.args[0]));
        let bits = i128::from(ty.bits());
        let is_signed = matches!(
            op,
            Smulh | Sdiv | Srem | Ashr | Smin | Smax | Abs | SaddOverflows | SsubOverflows | SmulOverflows
        ) || op == Icmp && inst.get::<IntCond>().is_signed();
        let extend = if is_signed { Sext } else { Zext };
        let x = self.cast(extend, Type::I32, inst.args[0]);
        let y = if op.info().operands.len() > 1 { self.cast(extend, Type::I32, inst.args[1]) } else { x };
        let wide = match op {
            Icmp => return self.icmp(inst.get(), x, y),
            SaddOverflows | UaddOverflows | SsubOverflows | UsubOverflows | SmulOverflows | UmulOverflows => {
                let exact = self.binary(checked_operation(op), x, y);
                let wrapped = self.cast(Trunc, ty, exact);
                let wrapped = self.cast(extend, Type::I32, wrapped);
                return self.icmp(IntCond::Ne, exact, wrapped);
            }
            Shl | Lshr | Ashr => {
                let count = match self.constant(y) {
                    Some(count) => self.int(Type::I32, count as i128 % bits),
                    None if inst.flags.contains(Flags::IN_RANGE) => y,
                    None => self.binary_with(And, y, bits - 1),
                };
                self.binary(op, x, count)
            }
            Smulh | Umulh => {
                let product = self.binary(Mul, x, y);
                self.binary_with(Lshr, product, bits)
            }
            Clz => {
                let count = self.flagged(Clz, inst.flags, Type::I32, &[x]);
                self.binary_with(Sub, count, 32 - bits)
            }
            Ctz => {
                let fenced = self.binary_with(Or, x, 1 << bits);
                self.flagged(Ctz, Flags::NONZERO, Type::I32, &[fenced])
            }
            Bswap if bits <= 8 => x,
            Bswap | Bitreverse => {
                let reversed = self.unary(op, x);
                self.binary_with(Lshr, reversed, 32 - bits)
            }
            Abs | Popcount => self.unary(op, x),
            _ => self.flagged(op, inst.flags & Flags::EXACT, Type::I32, &[x, y]),
        };
        self.cast(Trunc, ty, wide)
    }

    /// Builds an operation from simpler ones of the same type.
    pub fn compose(&mut self, inst: Inst) -> Value {
        use Op::*;
        let [x, y, _] = inst.args;
        match inst.op {
            Rotl | Rotr => self.rotate(inst.op, x, y),
            Smin => self.choose(IntCond::Slt, x, y),
            Smax => self.choose(IntCond::Sgt, x, y),
            Umin => self.choose(IntCond::Ult, x, y),
            Umax => self.choose(IntCond::Ugt, x, y),
            Abs => {
                let (negated, is_negative) = (self.negate(x), self.icmp_with(IntCond::Slt, x, 0));
                self.select(is_negative, negated, x)
            }
            Smulh | Umulh if inst.ty == Type::I32 => {
                let extend = if inst.op == Smulh { Sext } else { Zext };
                let (x, y) = (self.cast(extend, Type::I64, x), self.cast(extend, Type::I64, y));
                let product = self.binary(Mul, x, y);
                let high = self.binary_with(Lshr, product, 32);
                self.cast(Trunc, Type::I32, high)
            }
            Smulh => [(x, y), (y, x)].into_iter().fold(self.binary(Umulh, x, y), |high, (factor, other)| {
                let sign = self.sign(factor);
                let excess = self.binary(And, sign, other);
                self.binary(Sub, high, excess)
            }),
            SaddOverflows | UaddOverflows | SsubOverflows | UsubOverflows | SmulOverflows | UmulOverflows => {
                self.overflows(inst.op, x, y)
            }
            Popcount => self.count_ones(x),
            Clz | Ctz => self.count_zeros(inst),
            Bswap => self.swap_runs(x, 8, inst.ty.bits()),
            Bitreverse => {
                let swapped = self.unary(Bswap, x);
                self.swap_runs(swapped, 1, 8)
            }
            _ => self.unsupported(inst),
        }
    }

    fn choose(&mut self, cond: IntCond, x: Value, y: Value) -> Value {
        let is_first = self.icmp(cond, x, y);
        self.select(is_first, x, y)
    }

    fn rotate(&mut self, op: Op, x: Value, count: Value) -> Value {
        let ty = self.type_of(x);
        let rest = match self.constant(count) {
            Some(count) => self.int(ty, (count.wrapping_neg() % u128::from(ty.bits())) as i128),
            None => self.negate(count),
        };
        let opposite = Inst::new(if op == Op::Rotl { Op::Rotr } else { Op::Rotl }, ty, &[x, rest]);
        if self.is_native(&opposite) {
            return self.append(opposite);
        }
        let (left, right) = if op == Op::Rotl { (count, rest) } else { (rest, count) };
        let (high, low) = (self.binary(Op::Shl, x, left), self.binary(Op::Lshr, x, right));
        self.binary(Op::Or, high, low)
    }

    fn overflows(&mut self, op: Op, x: Value, y: Value) -> Value {
        use Op::*;
        match op {
            UsubOverflows => return self.icmp(IntCond::Ult, x, y),
            UmulOverflows => {
                let high = self.binary(Umulh, x, y);
                return self.icmp_with(IntCond::Ne, high, 0);
            }
            _ => {}
        }
        let wrapped = self.binary(checked_operation(op), x, y);
        match op {
            UaddOverflows => self.icmp(IntCond::Ult, wrapped, x),
            SmulOverflows => {
                let (high, sign) = (self.binary(Smulh, x, y), self.sign(wrapped));
                self.icmp(IntCond::Ne, high, sign)
            }
            _ => {
                // The result's sign differs from that of `x`, and so does that of what was added to `x`.
                let changed = self.binary(Xor, x, wrapped);
                let opposed = self.binary(Xor, y, if op == SaddOverflows { wrapped } else { x });
                let both = self.binary(And, changed, opposed);
                self.icmp_with(IntCond::Slt, both, 0)
            }
        }
    }

    /// Sums the bits in pairs, nibbles and bytes.
    pub fn count_ones_in_bytes(&mut self, x: Value) -> Value {
        use Op::*;
        let odd = self.binary_with(Lshr, x, 1);
        let odd = self.binary_with(And, odd, stripes(1));
        let pairs = self.binary(Sub, x, odd);
        let upper = self.binary_with(Lshr, pairs, 2);
        let (upper, lower) =
            (self.binary_with(And, upper, stripes(2)), self.binary_with(And, pairs, stripes(2)));
        let nibbles = self.binary(Add, upper, lower);
        let upper = self.binary_with(Lshr, nibbles, 4);
        let bytes = self.binary(Add, nibbles, upper);
        self.binary_with(And, bytes, stripes(4))
    }

    fn count_ones(&mut self, x: Value) -> Value {
        let bytes = self.count_ones_in_bytes(x);
        let sums = self.binary_with(Op::Mul, bytes, (u128::MAX / 0xff) as i128);
        self.binary_with(Op::Lshr, sums, i128::from(self.type_of(x).bits()) - 8)
    }

    fn count_zeros(&mut self, inst: Inst) -> Value {
        let (x, ty) = (inst.args[0], inst.ty);
        let if_nonzero = inst.with_flags(Flags::NONZERO);
        if self.is_native(&if_nonzero) {
            let (count, width) = (self.append(if_nonzero), self.int(ty, ty.bits().into()));
            let is_zero = self.icmp_with(IntCond::Eq, x, 0);
            return self.select(is_zero, width, count);
        }
        if inst.op == Op::Ctz && self.is_native(&Inst::new(Op::Bitreverse, ty, &[x])) {
            let reversed = self.unary(Op::Bitreverse, x);
            return self.unary(Op::Clz, reversed);
        }
        // Sets every bit but the zeros to be counted.
        let mut smeared = x;
        if inst.op == Op::Ctz {
            let negated = self.negate(x);
            smeared = self.binary(Op::Or, x, negated);
        } else {
            for step in 0..ty.bits().ilog2() {
                let shifted = self.binary_with(Op::Lshr, smeared, 1 << step);
                smeared = self.binary(Op::Or, smeared, shifted);
            }
        }
        let zeros = self.not(smeared);
        self.unary(Op::Popcount, zeros)
    }

    /// Reverses the runs of `shortest` bits within each group of `group` bits.
    pub fn swap_runs(&mut self, mut x: Value, shortest: u32, group: u32) -> Value {
        for run in (shortest.ilog2()..group.ilog2()).map(|step| 1 << step) {
            let upper = self.binary_with(Op::Lshr, x, run.into());
            let (upper, lower) =
                (self.binary_with(Op::And, upper, stripes(run)), self.binary_with(Op::And, x, stripes(run)));
            let lower = self.binary_with(Op::Shl, lower, run.into());
            x = self.binary(Op::Or, upper, lower);
        }
        x
    }
}

/// The operation that an overflow predicate speaks of.
fn checked_operation(predicate: Op) -> Op {
    match predicate {
        Op::SaddOverflows | Op::UaddOverflows => Op::Add,
        Op::SsubOverflows | Op::UsubOverflows => Op::Sub,
        _ => Op::Mul,
    }
}
