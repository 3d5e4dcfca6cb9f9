//! Conversions, and the extension of odd widths.

use super::{Body, Typed, Values};
use crate::llvm::cursor::{fail, refuse};
use crate::llvm::types::Ty;
use nilas_ir::{Flags, Inst, Op, Result, Slot, Type, Value};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Sign {
    Signed,
    Unsigned,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Cast {
    Extend(Sign),
    Truncate,
    FloatToFloat,
    IntToFloat(Sign),
    FloatToInt(Sign),
    PointerToInt,
    IntToPointer,
    Bits,
}

impl Cast {
    #[inline]
    pub fn named(word: &[u8]) -> Option<Cast> {
        Some(match word {
            b"zext" => Cast::Extend(Sign::Unsigned),
            b"sext" => Cast::Extend(Sign::Signed),
            b"trunc" => Cast::Truncate,
            b"fpext" | b"fptrunc" => Cast::FloatToFloat,
            b"uitofp" => Cast::IntToFloat(Sign::Unsigned),
            b"sitofp" => Cast::IntToFloat(Sign::Signed),
            b"fptoui" => Cast::FloatToInt(Sign::Unsigned),
            b"fptosi" => Cast::FloatToInt(Sign::Signed),
            b"ptrtoint" | b"ptrtoaddr" => Cast::PointerToInt,
            b"inttoptr" => Cast::IntToPointer,
            b"bitcast" => Cast::Bits,
            _ => return None,
        })
    }

    #[inline]
    fn suits(self, from: Ty, to: Ty) -> bool {
        match self {
            Cast::Extend(_) => from.is_int() && to.is_int() && from.bits() < to.bits(),
            Cast::Truncate => from.is_int() && to.is_int() && from.bits() > to.bits(),
            Cast::FloatToFloat => from.is_float() && to.is_float() && from != to,
            Cast::IntToFloat(_) => from.is_int() && to.is_float(),
            Cast::FloatToInt(_) => from.is_float() && to.is_int(),
            Cast::PointerToInt => from == Ty::PTR && to.is_int(),
            Cast::IntToPointer => from.is_int() && to == Ty::PTR,
            Cast::Bits => from.bits() > 0 && to.bits() > 0 && (from == Ty::PTR) == (to == Ty::PTR),
        }
    }
}

impl Body<'_, '_> {
    pub(super) fn cast(&mut self, cast: Cast) -> Result<Typed> {
        let flags = self.flags() & Flags::NONNEG;
        let operand = self.typed()?;
        self.cursor.expect_word("to")?;
        let ty = self.value_type()?;
        let (from, to) = (self.types.lane(operand.ty), self.types.lane(ty));
        let is_wide = self.types.wide_bits(from).or(self.types.wide_bits(to)).is_some();
        if let Some(result) = is_wide.then(|| self.wide_cast(cast, operand, ty)).flatten() {
            return Ok(result);
        }
        // By way of a `double`, a wider float would be rounded twice.
        if is_wide || to == Ty::HALF && matches!(from, Ty::FP80 | Ty::FP128) {
            let (from, to) = (self.types.show(operand.ty), self.types.show(ty));
            return refuse(self.position(), format_args!("this conversion from `{from}` to `{to}`"));
        }
        let has_same_shape = match cast {
            Cast::Bits => self.types.bits(operand.ty) == self.types.bits(ty),
            _ => self.types.lanes(operand.ty) == self.types.lanes(ty),
        };
        if !has_same_shape || !cast.suits(from, to) {
            let (from, to) = (self.types.show(operand.ty), self.types.show(ty));
            return fail(
                self.position(),
                format_args!("this conversion does not lead from `{from}` to `{to}`"),
            );
        }
        if cast == Cast::Bits {
            return Ok(self.reinterpret(operand, ty));
        }
        if ty.is_compound()
            && let Some(result) = self.vector_cast(cast, flags, operand, ty)
        {
            return Ok(result);
        }
        Ok(self.partwise(ty, [operand], |body, [value]| {
            body.scalar_cast(cast, flags, Typed { ty: from, value }, to)
        }))
    }

    /// Reads a type that values may have.
    #[inline(always)]
    pub(super) fn value_type(&mut self) -> Result<Ty> {
        let position = self.cursor.position();
        let ty = self.types.parse(&mut self.cursor)?;
        if ty.mach() == Type::VOID {
            self.types.parts(ty, position)?;
        }
        Ok(ty)
    }

    #[inline]
    fn scalar_cast(&mut self, cast: Cast, flags: Flags, from: Typed, to: Ty) -> Value {
        let from = self.promoted(from);
        match cast {
            _ if to == Ty::HALF => {
                let double = self.scalar_cast(cast, flags, from, Ty::DOUBLE);
                self.round_to_half(double)
            }
            Cast::FloatToFloat if from.ty == to => from.value,
            Cast::Extend(sign) => self.resize_with(from, to, sign, flags),
            Cast::Truncate => self.resize(from, to, Sign::Unsigned),
            Cast::FloatToFloat => self.builder.fconvert(to.mach(), from.value),
            Cast::IntToFloat(sign) => {
                let value = self.extended(from.ty, from.value, sign);
                let op = if sign == Sign::Signed { Op::Sitof } else { Op::Uitof };
                self.builder.push(Inst::new(op, to.mach(), &[value]).with_flags(flags))
            }
            Cast::FloatToInt(sign) => {
                let whole = self.float_to_int(from.value, to, sign, Flags::IN_RANGE);
                self.resize(whole, to, sign)
            }
            Cast::PointerToInt => {
                let address = self.as_integer(from);
                self.resize(address, to, Sign::Unsigned)
            }
            Cast::IntToPointer => {
                let address = self.resize(from, Ty::I64, Sign::Unsigned);
                self.recast(address, to)
            }
            Cast::Bits => self.recast(from.value, to),
        }
    }

    /// Converts to the narrowest whole number of bytes that holds `to`.
    pub(super) fn float_to_int(&mut self, value: Value, to: Ty, sign: Sign, flags: Flags) -> Typed {
        let ty = Ty::int(to.mach().bits().max(8));
        let op = if sign == Sign::Signed { Op::Ftosi } else { Op::Ftoui };
        Typed { ty, value: self.builder.push(Inst::new(op, ty.mach(), &[value]).with_flags(flags)) }
    }

    /// An integer with upper bits that agree with its value.
    #[inline]
    pub(super) fn extended(&mut self, ty: Ty, value: Value, sign: Sign) -> Value {
        if ty.is_odd() { self.extend_odd(ty, value, sign) } else { value }
    }

    #[cold]
    fn extend_odd(&mut self, ty: Ty, value: Value, sign: Sign) -> Value {
        if let Some(bits) = self.known_bits(ty, value) {
            return self.number(ty, extend_bits(bits, ty, sign));
        }
        if sign == Sign::Unsigned {
            let mask = self.number(ty, ty.mask());
            return self.builder.and(value, mask);
        }
        let raised = self.builder.shl(value, spare_bits(ty));
        self.builder.ashr(raised, spare_bits(ty))
    }

    /// Extends or truncates an integer.
    #[inline]
    pub(super) fn resize(&mut self, from: Typed, to: Ty, sign: Sign) -> Value {
        if from.ty == to { from.value } else { self.resize_with(from, to, sign, Flags::empty()) }
    }

    fn resize_with(&mut self, from: Typed, to: Ty, sign: Sign, flags: Flags) -> Value {
        if let Some(bits) = self.known_bits(from.ty, from.value) {
            return self.number(to, extend_bits(bits, from.ty, sign));
        }
        let (op, value) = match sign {
            _ if to.bits() < from.ty.bits() => (Op::Trunc, from.value),
            Sign::Signed => (Op::Sext, self.extended(from.ty, from.value, sign)),
            Sign::Unsigned => (Op::Zext, self.extended(from.ty, from.value, sign)),
        };
        if from.ty.mach() == to.mach() {
            return value;
        }
        self.builder.push(Inst::new(op, to.mach(), &[value]).with_flags(flags))
    }

    /// The bits of a scalar.
    pub(super) fn as_integer(&mut self, scalar: Typed) -> Typed {
        let ty = Ty::int(scalar.ty.bits());
        Typed { ty, value: self.recast(scalar.value, ty) }
    }

    /// The scalar of this type that has the same bits.
    pub(super) fn recast(&mut self, value: Value, to: Ty) -> Value {
        let from = self.builder.type_of(value);
        if from == to.mach() {
            value
        } else if let Some(bits) = self.known_bits(to, value) {
            self.number(to, bits)
        } else if from.bits() == to.mach().bits() {
            self.builder.bitcast(to.mach(), value)
        } else {
            // Mach has no integer as wide as `f80`, so its bits go through memory.
            let slot = self.builder.sized_slot(Slot { size: 16, align: 16 });
            self.builder.fill(slot, 0, 16);
            self.builder.store(slot, value);
            self.builder.load(to.mach(), slot)
        }
    }

    /// The scalar or vector of this type that has the same bits. Lane 0 holds the lowest.
    pub(super) fn reinterpret(&mut self, operand: Typed, ty: Ty) -> Typed {
        if let Some(result) = self.vector_bitcast(operand, ty) {
            return result;
        }
        let (from, to) = (self.types.lane(operand.ty), self.types.lane(ty));
        let (from_bits, to_bits) = (from.bits(), to.bits());
        let mut lanes = self.lanes(operand);
        if from_bits != to_bits {
            for lane in &mut lanes {
                let bits = self.as_integer(Typed { ty: from, value: *lane });
                *lane = self.extended(bits.ty, bits.value, Sign::Unsigned);
            }
            let starts = (0..self.types.bits(ty)).step_by(to_bits as usize);
            lanes = starts.map(|start| self.gather_bits(&lanes, from_bits, start..start + to_bits)).collect();
        }
        let lanes: Values = lanes.into_iter().map(|lane| self.recast(lane, to)).collect();
        self.of_lanes(ty, &lanes)
    }

    /// A range of the bits of zero-extended lanes.
    fn gather_bits(&mut self, lanes: &[Value], lane_bits: u32, range: std::ops::Range<u32>) -> Value {
        let (from, to) = (Ty::int(Ty::int(lane_bits).mach().bits()), Ty::int(range.end - range.start));
        let mut gathered = None;
        for lane in range.start / lane_bits..range.end.div_ceil(lane_bits) {
            let (start, mut value) = (lane * lane_bits, lanes[lane as usize]);
            if start < range.start {
                value = self.builder.lshr(value, i64::from(range.start - start));
            }
            value = self.resize(Typed { ty: from, value }, to, Sign::Unsigned);
            if start > range.start {
                value = self.builder.shl(value, i64::from(start - range.start));
            }
            gathered = Some(gathered.map_or(value, |lower| self.builder.or(lower, value)));
        }
        gathered.unwrap_or_default()
    }
}

/// How many bits of its Mach type an integer does not use.
pub fn spare_bits(ty: Ty) -> i64 {
    (ty.mach().bits() - ty.bits()).into()
}

pub fn extend_bits(bits: u128, ty: Ty, sign: Sign) -> u128 {
    let is_negative = sign == Sign::Signed && bits > ty.mask() >> 1;
    if is_negative { bits | !ty.mask() } else { bits }
}
