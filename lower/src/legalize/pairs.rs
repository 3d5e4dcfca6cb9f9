//! Splits each `i128` into two `i64`s, and each `f128` if no register holds one.
//!
//! A split value becomes a `record` of its halves that stands in no handler. Its uses, which are all
//! split in turn, look there.

use super::rewriter::Rewriter;
use nilas_ir::{Access, Edge, Flags, HandlerId, Inst, IntCond, Op, Type, Value, ValueList};

#[derive(Clone, Copy)]
pub(super) struct Halves {
    pub low: Value,
    pub high: Value,
}

impl Rewriter<'_> {
    pub fn pair(&mut self, ty: Type, low: Value, high: Value) -> Value {
        self.function.insts.push(Inst::new(Op::Record, ty, &[low, high]))
    }

    pub fn halves(&mut self, value: Value) -> Halves {
        let value = self.function.resolve(value);
        let inst = self.function[value];
        let [low, high] = match inst.op {
            Op::Record => [inst.args[0], inst.args[1]],
            Op::Int | Op::Float | Op::Vector => {
                [inst.bits(), inst.bits() >> 64].map(|bits| self.int(Type::I64, bits as i128))
            }
            Op::Undef => [self.function.undef(Type::I64); 2],
            Op::Poison => [self.function.poison(Type::I64); 2],
            // If it comes of something that has failed, that error stands.
            _ => [self.fail("a bug in nilas: a value that takes two registers was not split", Type::I64); 2],
        };
        Halves { low, high }
    }

    /// Adds a value to a list, or its halves if it has them.
    pub fn push_split(&mut self, list: &mut ValueList, value: Value) {
        if self.is_pair(self.type_of(value)) {
            let Halves { low, high } = self.halves(value);
            list.extend([low, high], &mut self.function.lists);
        } else {
            list.push(value, &mut self.function.lists);
        }
    }

    pub fn split_args(&mut self, edge: &mut Edge) {
        if self.function.edge_args(edge).iter().any(|&arg| self.is_pair(self.type_of(arg))) {
            let args = edge.args.take();
            for index in 0..args.len(&self.function.lists) {
                self.push_split(&mut edge.args, args.as_slice(&self.function.lists)[index]);
            }
        }
    }

    pub fn split_params(&mut self, handler: HandlerId) {
        if self.function.params(handler).iter().any(|&param| self.is_pair(self.type_of(param))) {
            let params = self.function[handler].params.take();
            for index in 0..params.len(&self.function.lists) {
                self.keep_param(handler, params.as_slice(&self.function.lists)[index]);
            }
        }
    }

    /// Gives a handler one of its old parameters back, in halves if need be.
    pub fn keep_param(&mut self, handler: HandlerId, param: Value) {
        if self.is_pair(self.type_of(param)) {
            let [low, high] = [(); 2].map(|()| self.function.add_param(handler, Type::I64));
            let pair = self.pair(self.type_of(param), low, high);
            self.replace(param, pair);
        } else {
            self.function.handlers[handler].params.push(param, &mut self.function.lists);
        }
    }

    /// Expands an instruction that has a pair for its result or an operand.
    pub fn split(&mut self, inst: Inst) -> Value {
        use Op::*;
        let [x, y, z] = inst.args;
        let Halves { low, high } = match inst.op {
            Load => Halves {
                low: self.load(Type::I64, x, 0, inst.get()),
                high: self.load(Type::I64, x, 8, inst.get()),
            },
            Store => {
                let Halves { low, high } = self.halves(y);
                self.store(x, 0, low, inst.get());
                self.store(x, 8, high, inst.get());
                return Value::NONE;
            }
            Bitcast if self.is_pair(Type::F128) => self.halves(x),
            Bitcast => return self.bitcast_wide(inst.ty, x),
            Trunc => {
                let low = self.halves(x).low;
                return self.cast(Trunc, inst.ty, low);
            }
            Zext => Halves { low: self.cast(Zext, Type::I64, x), high: self.int(Type::I64, 0) },
            Sext => {
                let low = self.cast(Sext, Type::I64, x);
                Halves { low, high: self.sign(low) }
            }
            Select => {
                let (yes, no) = (self.halves(y), self.halves(z));
                self.select_halves(x, yes, no)
            }
            Icmp => return self.compare_halves(inst.get(), x, y),
            Freeze | Bswap | Bitreverse | Popcount | Clz | Ctz => self.unary_halves(inst.op, x),
            And | Or | Xor | Add | Sub | Mul => self.binary_halves(inst.op, x, y),
            Shl | Lshr | Ashr => self.shift_halves(inst.op, x, y),
            Umulh => return self.high_product(x, y),
            _ => return self.compose(inst),
        };
        self.pair(inst.ty, low, high)
    }

    fn bitcast_wide(&mut self, ty: Type, x: Value) -> Value {
        if matches!(self.function[x].op, Op::Int | Op::Float | Op::Vector) {
            return self.function.constant(Inst::number(ty, self.function[x].bits()));
        }
        let slot = self.spare_slot();
        self.store(slot, 0, x, Access::aligned(ty));
        self.load(ty, slot, 0, Access::aligned(ty))
    }

    fn select_halves(&mut self, condition: Value, yes: Halves, no: Halves) -> Halves {
        Halves {
            low: self.select(condition, yes.low, no.low),
            high: self.select(condition, yes.high, no.high),
        }
    }

    fn compare_halves(&mut self, cond: IntCond, x: Value, y: Value) -> Value {
        use IntCond::*;
        let (x, y) = (self.halves(x), self.halves(y));
        match (cond, self.constant(y.low).map(|low| low as u64)) {
            (Eq | Ne, _) => {
                let (low, high) = (self.binary(Op::Xor, x.low, y.low), self.binary(Op::Xor, x.high, y.high));
                let difference = self.binary(Op::Or, low, high);
                self.icmp_with(cond, difference, 0)
            }
            (Slt | Sge | Ult | Uge, Some(0)) | (Sgt | Sle | Ugt | Ule, Some(u64::MAX)) => {
                self.icmp(cond, x.high, y.high)
            }
            _ => {
                let unsigned = match cond {
                    Slt => Ult,
                    Sge => Uge,
                    Sgt => Ugt,
                    Sle => Ule,
                    _ => cond,
                };
                let (by_low, by_high) = (self.icmp(unsigned, x.low, y.low), self.icmp(cond, x.high, y.high));
                let is_tied = self.icmp(Eq, x.high, y.high);
                self.select(is_tied, by_low, by_high)
            }
        }
    }

    fn unary_halves(&mut self, op: Op, x: Value) -> Halves {
        let x = self.halves(x);
        let (low, high) = (self.unary(op, x.low), self.unary(op, x.high));
        let count = match op {
            Op::Freeze => return Halves { low, high },
            Op::Bswap | Op::Bitreverse => return Halves { low: high, high: low },
            Op::Popcount => self.binary(Op::Add, low, high),
            _ => {
                let (near, far) = if op == Op::Clz { (high, low) } else { (low, high) };
                let beyond = self.binary_with(Op::Add, far, 64);
                let is_zero = self.icmp_with(IntCond::Eq, if op == Op::Clz { x.high } else { x.low }, 0);
                self.select(is_zero, beyond, near)
            }
        };
        Halves { low: count, high: self.int(Type::I64, 0) }
    }

    fn binary_halves(&mut self, op: Op, x: Value, y: Value) -> Halves {
        let (x, y) = (self.halves(x), self.halves(y));
        let low = self.binary(op, x.low, y.low);
        if op == Op::Mul {
            return Halves { low, high: self.upper_half_of_product(x, y) };
        }
        let high = self.binary(op, x.high, y.high);
        let carry = match op {
            Op::Add if low != x.low && low != y.low => self.icmp(IntCond::Ult, low, x.low),
            Op::Sub if low != x.low => self.icmp(IntCond::Ult, x.low, y.low),
            _ => return Halves { low, high },
        };
        let carry = self.cast(Op::Zext, Type::I64, carry);
        Halves { low, high: self.binary(op, high, carry) }
    }

    fn upper_half_of_product(&mut self, x: Halves, y: Halves) -> Value {
        if self.is_sign_extended(x) && self.is_sign_extended(y) {
            return self.binary(Op::Smulh, x.low, y.low);
        }
        let carried = self.binary(Op::Umulh, x.low, y.low);
        let (first, second) = (self.binary(Op::Mul, x.low, y.high), self.binary(Op::Mul, x.high, y.low));
        let crossed = self.binary(Op::Add, first, second);
        self.binary(Op::Add, carried, crossed)
    }

    fn is_sign_extended(&self, Halves { low, high }: Halves) -> bool {
        let (function, sign) = (&*self.function, &self.function[high]);
        function.as_int(low).is_some_and(|low| function.as_int(high) == Some(low >> 63))
            || sign.op == Op::Ashr && sign.args[0] == low && function.as_int(sign.args[1]) == Some(63)
    }

    /// `umulh`, by long multiplication of two digits each.
    fn high_product(&mut self, x: Value, y: Value) -> Value {
        let digits = |this: &mut Self, value| {
            [this.binary_with(Op::And, value, u64::MAX.into()), this.binary_with(Op::Lshr, value, 64)]
        };
        let multiply_add = |this: &mut Self, x, y, addend| {
            let product = this.binary(Op::Mul, x, y);
            this.binary(Op::Add, product, addend)
        };
        let ([x0, x1], [y0, y1]) = (digits(self, x), digits(self, y));
        let lowest = self.binary(Op::Mul, x0, y0);
        let [_, carry] = digits(self, lowest);
        let first = multiply_add(self, x1, y0, carry);
        let [middle, first_carry] = digits(self, first);
        let second = multiply_add(self, x0, y1, middle);
        let [_, second_carry] = digits(self, second);
        let highest = multiply_add(self, x1, y1, first_carry);
        self.binary(Op::Add, highest, second_carry)
    }

    /// Bits flow from one half, the source, into the other.
    fn shift_halves(&mut self, op: Op, x: Value, count: Value) -> Halves {
        let (x, count) = (self.halves(x), self.halves(count).low);
        let is_left = op == Op::Shl;
        let (source, sink) = if is_left { (x.low, x.high) } else { (x.high, x.low) };
        let (along, against) = if is_left { (Op::Shl, Op::Lshr) } else { (Op::Lshr, Op::Shl) };
        let arrange = |source, sink| {
            if is_left { Halves { low: source, high: sink } } else { Halves { low: sink, high: source } }
        };
        let filler =
            |this: &mut Self| if op == Op::Ashr { this.sign(source) } else { this.int(Type::I64, 0) };
        match self.constant(count).map(|count| count as i128 % 128) {
            Some(0) => x,
            Some(count @ 64..) => arrange(filler(self), self.binary_with(op, source, count - 64)),
            Some(count) => {
                let (kept, crossing) =
                    (self.binary_with(along, sink, count), self.binary_with(against, source, 64 - count));
                arrange(
                    self.binary_with(op, source, count),
                    self.flagged(Op::Or, Flags::DISJOINT, Type::I64, &[kept, crossing]),
                )
            }
            None => {
                let (shifted, kept) = (self.binary(op, source, count), self.binary(along, sink, count));
                // In two steps, since a shift by 64 would be a shift by 0.
                let (nudged, complement) = (self.binary_with(against, source, 1), self.not(count));
                let crossing = self.binary(against, nudged, complement);
                let (near, far) =
                    (arrange(shifted, self.binary(Op::Or, kept, crossing)), arrange(filler(self), shifted));
                let whole_words = self.binary_with(Op::And, count, 64);
                let is_far = self.icmp_with(IntCond::Ne, whole_words, 0);
                self.select_halves(is_far, far, near)
            }
        }
    }
}
