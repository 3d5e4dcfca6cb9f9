//! Conversions between integers and floats that a target lacks. Each rounds only once.

use super::rewriter::Rewriter;
use super::runtime::mode;
use nilas_ir::{Flags, FloatCond, Inst, Op, Type, Value};

/// The bits of `2^exponent`. In `f32`, `2^128` is infinity.
fn power_of_two(ty: Type, exponent: u32) -> u128 {
    let exponent = u128::from(exponent);
    match ty {
        Type::F32 => (127 + exponent) << 23,
        Type::F64 => (1023 + exponent) << 52,
        Type::F80 => (16383 + exponent) << 64 | 1 << 63,
        _ => (16383 + exponent) << 112,
    }
}

impl Rewriter<'_> {
    pub fn expand_conversion(&mut self, inst: Inst) -> Value {
        let (x, to) = (inst.args[0], inst.ty);
        let from = self.type_of(x);
        match inst.op {
            Op::Sitof | Op::Uitof => self.int_to_float(inst),
            Op::Ftosi | Op::Ftoui if inst.flags.contains(Flags::IN_RANGE) => self.float_to_int(inst),
            Op::Ftosi | Op::Ftoui => self.saturate(inst),
            _ if from == to => x,
            _ if to == Type::F128 => self.call_runtime(&format!("__extend{}tf2", mode(from)), &[x], to),
            _ if from == Type::F128 => self.call_runtime(&format!("__trunctf{}2", mode(to)), &[x], to),
            _ => self.unsupported(inst),
        }
    }

    fn float(&mut self, ty: Type, bits: u128) -> Value {
        self.function.constant(Inst::number(ty, bits))
    }

    fn int_to_float(&mut self, inst: Inst) -> Value {
        let (x, to, is_signed) = (inst.args[0], inst.ty, inst.op == Op::Sitof);
        let from = self.type_of(x);
        let signed = match from {
            Type::I1 | Type::I8 | Type::I16 => {
                self.cast(if is_signed { Op::Sext } else { Op::Zext }, Type::I32, x)
            }
            _ if from == Type::I128 || to == Type::F128 => {
                let name = format!("__float{}{}{}", if is_signed { "" } else { "un" }, mode(from), mode(to));
                return self.call_runtime(&name, &[x], to);
            }
            _ if is_signed => return self.unsupported(inst),
            _ if inst.flags.contains(Flags::NONNEG) => x,
            Type::I32 => self.cast(Op::Zext, Type::I64, x),
            _ => return self.unsigned_word_to_float(to, x),
        };
        self.cast(Op::Sitof, to, signed)
    }

    fn unsigned_word_to_float(&mut self, to: Type, x: Value) -> Value {
        if to == Type::F32 {
            // Halves a number whose top bit is set, keeping the lost bit to break ties, then doubles it.
            let top = self.binary_with(Op::Lshr, x, 63);
            let (halved, lost) = (self.binary(Op::Lshr, x, top), self.binary(Op::And, x, top));
            let (halved, factor) = (self.binary(Op::Or, halved, lost), self.binary_with(Op::Add, top, 1));
            let (halved, factor) = (self.cast(Op::Sitof, to, halved), self.cast(Op::Sitof, to, factor));
            return self.binary(Op::Fmul, halved, factor);
        }
        // Both halves convert exactly, so only their sum rounds.
        let (high, low) = (self.binary_with(Op::Lshr, x, 32), self.cast(Op::Trunc, Type::I32, x));
        let (high, low) = (self.cast(Op::Sitof, to, high), self.cast(Op::Uitof, to, low));
        let scale = self.float(to, power_of_two(to, 32));
        let high = self.binary(Op::Fmul, high, scale);
        self.binary(Op::Fadd, high, low)
    }

    fn truncate_signed(&mut self, to: Type, x: Value) -> Value {
        self.flagged(Op::Ftosi, Flags::IN_RANGE, to, &[x])
    }

    /// For a float whose integer part fits.
    fn float_to_int(&mut self, inst: Inst) -> Value {
        let (x, to, is_signed) = (inst.args[0], inst.ty, inst.op == Op::Ftosi);
        let from = self.type_of(x);
        let wide = match to {
            Type::I1 | Type::I8 | Type::I16 => self.truncate_signed(Type::I32, x),
            _ if to == Type::I128 || from == Type::F128 => {
                let name = format!("__fix{}{}{}", if is_signed { "" } else { "uns" }, mode(from), mode(to));
                self.call_runtime(&name, &[x], to)
            }
            _ if is_signed => self.unsupported(inst),
            Type::I32 => self.truncate_signed(Type::I64, x),
            _ => {
                let half = self.float(from, power_of_two(from, 63));
                let excess = self.binary(Op::Fsub, x, half);
                let (small, excess) = (self.truncate_signed(to, x), self.truncate_signed(to, excess));
                let large = self.binary_with(Op::Xor, excess, 1 << 63);
                let is_large = self.fcmp(FloatCond::Oge, x, half);
                self.select(is_large, large, small)
            }
        };
        self.cast(Op::Trunc, to, wide)
    }

    fn saturate(&mut self, inst: Inst) -> Value {
        let (x, to, is_signed) = (inst.args[0], inst.ty, inst.op == Op::Ftosi);
        let from = self.type_of(x);
        let value_bits = to.bits() - u32::from(is_signed);
        let (bound, max) = (power_of_two(from, value_bits), (to.mask() >> u32::from(is_signed)) as i128);
        let mut result = self.emit(inst.with_flags(Flags::IN_RANGE));
        let mut clamp = |cond, bound: Option<u128>, limit| {
            let (bound, limit) = (bound.map_or(x, |bits| self.float(from, bits)), self.int(to, limit));
            let is_beyond = self.fcmp(cond, x, bound);
            result = self.select(is_beyond, limit, result);
        };
        clamp(FloatCond::Oge, Some(bound), max);
        if is_signed {
            clamp(FloatCond::Olt, Some(bound | 1 << (from.bits() - 1)), !max);
            clamp(FloatCond::Uno, None, 0);
        } else {
            clamp(FloatCond::Ule, Some(0), 0);
        }
        result
    }
}
