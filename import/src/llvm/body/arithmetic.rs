//! Arithmetic, comparisons and `select`.

use super::cast::Sign;
use super::{Body, Typed};
use crate::llvm::types::Ty;
use nilas_ir::{Flags, FloatCond, Inst, IntCond, Op, Result, Value};

#[inline]
pub fn binary_op(word: &[u8]) -> Option<Op> {
    Some(match word {
        b"add" => Op::Add,
        b"sub" => Op::Sub,
        b"mul" => Op::Mul,
        b"sdiv" => Op::Sdiv,
        b"udiv" => Op::Udiv,
        b"srem" => Op::Srem,
        b"urem" => Op::Urem,
        b"and" => Op::And,
        b"or" => Op::Or,
        b"xor" => Op::Xor,
        b"shl" => Op::Shl,
        b"lshr" => Op::Lshr,
        b"ashr" => Op::Ashr,
        b"fadd" => Op::Fadd,
        b"fsub" => Op::Fsub,
        b"fmul" => Op::Fmul,
        b"fdiv" => Op::Fdiv,
        b"frem" => Op::Frem,
        _ => return None,
    })
}

impl Body<'_, '_> {
    /// Reads an instruction's flags. Those of fast math only permit, so they are dropped.
    #[inline(always)]
    pub(super) fn flags(&mut self) -> Flags {
        if matches!(self.cursor.peek(), b'i' | b'p' | b'v') { Flags::empty() } else { self.any_flags() }
    }

    fn any_flags(&mut self) -> Flags {
        let mut flags = Flags::empty();
        while self.cursor.peek() != b'i' {
            let word = self.cursor.peek_word();
            flags |= match word {
                b"nsw" => Flags::NSW,
                b"nuw" => Flags::NUW,
                b"exact" => Flags::EXACT,
                b"disjoint" => Flags::DISJOINT,
                b"nneg" => Flags::NONNEG,
                b"fast" | b"nnan" | b"ninf" | b"nsz" | b"arcp" | b"contract" | b"afn" | b"reassoc" => {
                    Flags::empty()
                }
                _ => break,
            };
            self.cursor.advance(word.len());
        }
        flags
    }

    /// Reads a type and two operands of it.
    #[inline(always)]
    fn operand_pair(&mut self) -> Result<[Typed; 2]> {
        let left = self.typed()?;
        self.cursor.expect(b',')?;
        Ok([left, self.operand(left.ty)?])
    }

    /// The same, or in a constant two typed operands in parentheses.
    #[inline(always)]
    fn compared_pair(&mut self) -> Result<[Typed; 2]> {
        if !self.cursor.eat(b'(') {
            return self.operand_pair();
        }
        let left = self.typed()?;
        self.cursor.expect(b',')?;
        let right = self.typed_as(left.ty)?;
        self.cursor.expect(b')').map(|()| [left, right])
    }

    /// The type of an operand's lanes, which must be of the kind that the instruction takes.
    #[inline(always)]
    pub(super) fn lane_of(&self, operand: Typed, kind: &str, is_of_kind: impl Fn(Ty) -> bool) -> Result<Ty> {
        let lane = self.types.lane(operand.ty);
        if is_of_kind(lane) { Ok(lane) } else { self.types.mismatch(kind, operand.ty, self.position()) }
    }

    pub(super) fn binary(&mut self, op: Op) -> Result<Typed> {
        let flags = self.flags();
        let [left, right] = self.operand_pair()?;
        self.apply_binary(op, flags, left, right)
    }

    #[inline]
    pub(super) fn apply_binary(&mut self, op: Op, flags: Flags, left: Typed, right: Typed) -> Result<Typed> {
        if self.types.wide_bits(left.ty).is_some()
            && let Some(result) = self.wide_binary(op, left, right)
        {
            return Ok(result);
        }
        let lane = if matches!(op, Op::Fadd | Op::Fsub | Op::Fmul | Op::Fdiv | Op::Frem) {
            self.lane_of(left, "a float", Ty::is_float)?
        } else {
            self.lane_of(left, "an integer", Ty::is_int)?
        };
        let flags = if matches!(op, Op::Shl | Op::Lshr | Op::Ashr) { flags | Flags::IN_RANGE } else { flags };
        if left.ty.is_compound()
            && let Some(result) = self.vector_binary(op, flags, [left, right])
        {
            return Ok(result);
        }
        Ok(self
            .partwise(left.ty, [left, right], |body, operands| body.scalar_binary(op, flags, lane, operands)))
    }

    #[inline]
    pub(super) fn scalar_binary(
        &mut self,
        op: Op,
        mut flags: Flags,
        ty: Ty,
        mut operands: [Value; 2],
    ) -> Value {
        if ty == Ty::HALF {
            let doubles = operands.map(|value| self.promoted(Typed { ty, value }).value);
            let result = self.builder.apply(op, &doubles);
            return self.round_to_half(result);
        }
        if ty.is_odd() {
            flags &= Flags::IN_RANGE | Flags::EXACT;
            operands = self.widen_operands(op, ty, operands);
        }
        self.builder.push(Inst::new(op, ty.mach(), &operands).with_flags(flags))
    }

    /// Extends the operands whose upper bits would reach the result's lower ones.
    #[cold]
    fn widen_operands(&mut self, op: Op, ty: Ty, [left, right]: [Value; 2]) -> [Value; 2] {
        let (signed, unsigned) = (Some(Sign::Signed), Some(Sign::Unsigned));
        let signs = match op {
            Op::Sdiv | Op::Srem | Op::Smin | Op::Smax => [signed; 2],
            Op::Udiv | Op::Urem | Op::Umin | Op::Umax | Op::Lshr => [unsigned; 2],
            Op::Ashr => [signed, unsigned],
            Op::Shl => [None, unsigned],
            _ => [None; 2],
        };
        [(left, signs[0]), (right, signs[1])]
            .map(|(value, sign)| sign.map_or(value, |sign| self.extended(ty, value, sign)))
    }

    pub(super) fn unary(&mut self, op: Op) -> Result<Typed> {
        self.flags();
        let operand = self.typed()?;
        if op == Op::Fneg && self.lane_of(operand, "a float", Ty::is_float)? == Ty::HALF {
            return Ok(self.partwise(operand.ty, [operand], |body, [half]| body.negate_half(half)));
        }
        if let Some(result) = self.vector_unary(op, operand) {
            return Ok(result);
        }
        Ok(self.partwise(operand.ty, [operand], |body, operands| body.builder.apply(op, &operands)))
    }

    pub(super) fn integer_comparison(&mut self) -> Result<Typed> {
        self.cursor.eat_word("samesign");
        let position = self.cursor.position();
        let cond = match self.cursor.word() {
            b"eq" => IntCond::Eq,
            b"ne" => IntCond::Ne,
            b"slt" => IntCond::Slt,
            b"sge" => IntCond::Sge,
            b"sgt" => IntCond::Sgt,
            b"sle" => IntCond::Sle,
            b"ult" => IntCond::Ult,
            b"uge" => IntCond::Uge,
            b"ugt" => IntCond::Ugt,
            b"ule" => IntCond::Ule,
            _ => return self.cursor.moved_to(position).expected("a comparison, such as `eq` or `slt`"),
        };
        let operands @ [left, _] = self.compared_pair()?;
        if self.types.wide_bits(left.ty).is_some() {
            return Ok(Typed { ty: Ty::I1, value: self.wide_compare(cond, operands) });
        }
        let lane = self.lane_of(left, "an integer or a pointer", |lane| lane.is_int() || lane == Ty::PTR)?;
        let ty = self.types.with_lanes_of(Ty::I1, left.ty);
        if ty.is_compound()
            && let Some(mask) = self.vector_comparison(Op::IcmpLanes, cond, ty, operands)
        {
            return Ok(mask);
        }
        Ok(self.partwise(ty, operands, |body, operands| body.compare(cond, lane, operands)))
    }

    #[inline]
    pub(super) fn compare(&mut self, cond: IntCond, ty: Ty, mut operands: [Value; 2]) -> Value {
        if ty.is_odd() {
            let sign = if cond.is_signed() { Sign::Signed } else { Sign::Unsigned };
            operands = operands.map(|value| self.extended(ty, value, sign));
        }
        self.builder.icmp(cond, operands[0], operands[1])
    }

    pub(super) fn float_comparison(&mut self) -> Result<Typed> {
        self.flags();
        let start = self.cursor;
        let word = self.cursor.word();
        let cond: Option<FloatCond> = str::from_utf8(word).ok().and_then(|word| word.parse().ok());
        if cond.is_none() && !matches!(word, b"true" | b"false") {
            return start.expected("a comparison, such as `oeq` or `ult`");
        }
        let operands @ [left, _] = self.compared_pair()?;
        let lane = self.lane_of(left, "a float", Ty::is_float)?;
        let ty = self.types.with_lanes_of(Ty::I1, left.ty);
        if let Some(mask) = cond.and_then(|cond| self.vector_comparison(Op::FcmpLanes, cond, ty, operands)) {
            return Ok(mask);
        }
        Ok(self.partwise(ty, operands, |body, operands| match cond {
            Some(cond) => {
                let [left, right] = operands.map(|value| body.promoted(Typed { ty: lane, value }).value);
                body.builder.fcmp(cond, left, right)
            }
            None => body.number(Ty::I1, (word == b"true").into()),
        }))
    }

    pub(super) fn select(&mut self) -> Result<Typed> {
        self.flags();
        let (condition, if_true) = (self.typed()?, self.next_typed()?);
        self.cursor.expect(b',')?;
        let if_false = self.typed_as(if_true.ty)?;
        if condition.ty != Ty::I1 {
            let mask = self.types.with_lanes_of(Ty::I1, if_true.ty);
            self.types.expect_same(mask, condition.ty, self.position())?;
        }
        let operands = [condition, if_true, if_false];
        if if_true.ty.is_compound()
            && let Some(result) = self.vector_select(operands)
        {
            return Ok(result);
        }
        Ok(self.partwise(if_true.ty, operands, |body, operands| body.builder.apply(Op::Select, &operands)))
    }
}
