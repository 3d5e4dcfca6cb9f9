//! Float arithmetic and comparisons that a target lacks.

use super::rewriter::Rewriter;
use nilas_ir::{FloatCond, Inst, IntCond, Op, Type, Value};

impl Rewriter<'_> {
    pub fn expand_float(&mut self, inst: Inst) -> Value {
        use Op::*;
        let [x, y, z] = inst.args;
        match (inst.op, inst.ty) {
            (Fadd, Type::F128) => self.call_runtime("__addtf3", &[x, y], inst.ty),
            (Fsub, Type::F128) => self.call_runtime("__subtf3", &[x, y], inst.ty),
            (Fmul, Type::F128) => self.call_runtime("__multf3", &[x, y], inst.ty),
            (Fdiv, Type::F128) => self.call_runtime("__divtf3", &[x, y], inst.ty),
            (Frem, _) => self.call_math("fmod", &[x, y]),
            (Fma, _) => self.call_math("fma", &[x, y, z]),
            (Sqrt, _) => self.call_math("sqrt", &[x]),
            (Floor, _) => self.call_math("floor", &[x]),
            (Ceil, _) => self.call_math("ceil", &[x]),
            (Ftrunc, _) => self.call_math("trunc", &[x]),
            (Nearest, _) => self.call_math("rint", &[x]),
            (Copysign, Type::F80) => self.call_math("copysign", &[x, y]),
            (Fabs, Type::F80) => self.call_math("fabs", &[x]),
            (Fneg | Fabs | Copysign, Type::F32 | Type::F64 | Type::F128) => self.change_sign(inst),
            (Fmin | Fmax, _) => {
                let is_first = self.fcmp(if inst.op == Fmin { FloatCond::Olt } else { FloatCond::Ogt }, x, y);
                let chosen = self.select(is_first, x, y);
                let is_second_nan = self.fcmp(FloatCond::Uno, y, y);
                self.select(is_second_nan, x, chosen)
            }
            (Fcmp, _) => self.expand_fcmp(inst),
            _ => self.unsupported(inst),
        }
    }

    fn change_sign(&mut self, inst: Inst) -> Value {
        let int = Type::int(inst.ty.bits()).expect("only `f80` has no integer of its width");
        let sign = 1 << (int.bits() - 1);
        let x = self.cast(Op::Bitcast, int, inst.args[0]);
        let mut bits = if inst.op == Op::Fneg {
            self.binary_with(Op::Xor, x, sign)
        } else {
            self.binary_with(Op::And, x, !sign)
        };
        if inst.op == Op::Copysign {
            let y = self.cast(Op::Bitcast, int, inst.args[1]);
            let sign = self.binary_with(Op::And, y, sign);
            bits = self.binary(Op::Or, bits, sign);
        }
        self.cast(Op::Bitcast, inst.ty, bits)
    }

    fn expand_fcmp(&mut self, inst: Inst) -> Value {
        use FloatCond::*;
        let ([x, y, _], cond) = (inst.args, inst.get::<FloatCond>());
        let swapped = |cond: FloatCond| Inst::new(Op::Fcmp, Type::I1, &[y, x]).with(cond.swapped());
        if self.is_native(&swapped(cond)) {
            return self.append(swapped(cond));
        }
        if let Some(opposite) =
            [inst.with(cond.negated()), swapped(cond.negated())].into_iter().find(|inst| self.is_native(inst))
        {
            let opposite = self.append(opposite);
            return self.not(opposite);
        }
        let is_soft = self.type_of(x) == Type::F128;
        let (join, first, second) = match cond {
            One => (Op::Or, self.fcmp(Olt, x, y), self.fcmp(Ogt, x, y)),
            Ueq => (Op::And, self.fcmp(Uge, x, y), self.fcmp(Ule, x, y)),
            _ if is_soft => return self.compare_in_software(cond, x, y),
            Oeq => (Op::And, self.fcmp(Oge, x, y), self.fcmp(Ole, x, y)),
            Une => (Op::Or, self.fcmp(Ult, x, y), self.fcmp(Ugt, x, y)),
            Ord => (Op::And, self.fcmp(Oeq, x, x), self.fcmp(Oeq, y, y)),
            Uno => (Op::Or, self.fcmp(Une, x, x), self.fcmp(Une, y, y)),
            _ => return self.unsupported(inst),
        };
        self.binary(join, first, second)
    }

    /// Each of libgcc's functions gives a number that stands to 0 as `x` does to `y`, if they are ordered.
    fn compare_in_software(&mut self, cond: FloatCond, x: Value, y: Value) -> Value {
        use FloatCond::*;
        let is_negated = cond >= Uno;
        let (name, test) = match if is_negated { cond.negated() } else { cond } {
            Oeq => ("__eqtf2", IntCond::Eq),
            Ogt => ("__gttf2", IntCond::Sgt),
            Oge => ("__getf2", IntCond::Sge),
            Olt => ("__lttf2", IntCond::Slt),
            Ole => ("__letf2", IntCond::Sle),
            _ => ("__unordtf2", IntCond::Eq),
        };
        let order = self.call_runtime(name, &[x, y], Type::I32);
        self.icmp_with(if is_negated { test.negated() } else { test }, order, 0)
    }
}
