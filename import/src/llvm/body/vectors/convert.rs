//! Conversions of packed vectors. The width of lanes changes by a factor of two at a time.

use super::super::cast::{Cast, Sign};
use super::super::{Body, Typed, Values};
use super::{Run, ints};
use crate::llvm::abi::Arch;
use crate::llvm::types::Ty;
use nilas_ir::{Flags, Inst, IntCond, Op, Type, Value};

impl Body<'_, '_> {
    pub(in super::super) fn vector_cast(
        &mut self,
        cast: Cast,
        flags: Flags,
        operand: Typed,
        ty: Ty,
    ) -> Option<Typed> {
        let (run, to) = (self.run(operand)?, self.types.packing(ty)?);
        let result = match (cast, self.types.lane(operand.ty), self.types.lane(ty)) {
            (_, Ty::HALF, _) | (_, _, Ty::HALF) => return None,
            (Cast::Extend(Sign::Signed), Ty::I1, _) => self.resize_mask(run, to),
            (Cast::Extend(Sign::Unsigned), Ty::I1, _) => {
                let mask = self.resize_mask(run, to);
                self.map([&mask], |body, [part]| body.builder.neg(part))
            }
            (Cast::Truncate, _, Ty::I1) => self.map([&run], |body, [part]| {
                let raised = body.builder.shl(part, i64::from(run.lane_bits()) - 1);
                body.builder.icmp_lanes(IntCond::Slt, raised, 0)
            }),
            (_, Ty::I1, _) | (_, _, Ty::I1) => return None,
            (Cast::Extend(sign), ..) => self.resize_run(run, to, sign),
            (Cast::FloatToFloat, ..) => self.convert(Inst::new(Op::Fconvert, to, &[]), &run),
            (Cast::IntToFloat(sign), ..) => {
                let is_small = run.lane_bits() < 32;
                let op = if sign == Sign::Signed || is_small { Op::Sitof } else { Op::Uitof };
                let run = if is_small { self.resize_run(run, Type::I32X4, sign) } else { run };
                self.convert(Inst::new(op, to, &[]).with_flags(flags & op.allowed_flags()), &run)
            }
            (Cast::FloatToInt(sign), ..) => {
                let is_small = to.lane().bits() < 32;
                let op = if sign == Sign::Signed || is_small { Op::Ftosi } else { Op::Ftoui };
                let inst =
                    Inst::new(op, if is_small { Type::I32X4 } else { to }, &[]).with_flags(Flags::IN_RANGE);
                let whole = self.convert(inst, &run);
                self.resize_run(whole, to, sign)
            }
            _ => self.resize_run(run, to, Sign::Unsigned),
        };
        Some(self.of_run(ty, result))
    }

    /// Applies a conversion whose lanes are as wide as the run's, or twice or half as wide.
    pub(super) fn convert(&mut self, conversion: Inst, run: &Run) -> Run {
        let (ty, count, from_each) = (conversion.ty, run.count, run.ty.lane_count());
        let each = from_each.min(ty.lane_count());
        let part = |start: usize| {
            let source = self.gather(&run.parts, each.min(count - start), |lane| Some(start + lane)).parts[0];
            self.builder.push(Inst::new(conversion.op, ty, &[source]).with_flags(conversion.flags))
        };
        let parts: Values = (0..count).step_by(each).map(part).collect();
        self.gather(&parts, count, |lane| Some(lane / each * ty.lane_count() + lane % each))
    }

    /// Extends or truncates integers.
    pub(super) fn resize_run(&mut self, mut run: Run, to: Type, sign: Sign) -> Run {
        if run.ty != to
            && let Some(constant) = self.resize_constant(&run, to, sign)
        {
            return constant;
        }
        while run.lane_bits() < to.lane().bits() {
            let op = if sign == Sign::Signed { Op::Sext } else { Op::Zext };
            run = self.convert(Inst::new(op, ints(2 * run.lane_bits()), &[]), &run);
        }
        // SSE narrows in one step only by clamping, which does no harm once the upper bits are clear.
        if self.unit.arch == Some(Arch::X86_64) && run.ty == Type::I32X4 && to == Type::I8X16 {
            let bytes = self.map([&run], |body, [part]| body.builder.and(part, 0xff));
            let words = self.pack(Op::Spack, &bytes);
            return self.pack(Op::Upack, &words);
        }
        while run.lane_bits() > to.lane().bits() {
            let halves = self.view(ints(run.lane_bits() / 2), &run);
            run = self.gather(&halves.parts, run.count, |lane| Some(2 * lane));
        }
        run
    }

    fn resize_constant(&mut self, run: &Run, ty: Type, sign: Sign) -> Option<Run> {
        run.parts.iter().all(|&part| self.builder.function()[part].op == Op::Vector).then_some(())?;
        let part = |start: usize| {
            let constant = Inst::from_lanes(ty, |lane| {
                let (index, each) = ((start + lane) % run.count, run.ty.lane_count());
                let lane = self.builder.function()[run.parts[index / each]].lane(index % each);
                if sign == Sign::Signed { lane.signed() as u128 } else { lane.bits() }
            });
            self.builder.constant(constant)
        };
        Some(Run { ty, count: run.count, parts: (0..run.count).step_by(ty.lane_count()).map(part).collect() })
    }

    /// The same truths, in lanes of this type.
    pub(super) fn resize_mask(&mut self, mut mask: Run, to: Type) -> Run {
        // Nor does clamping change a mask.
        let is_computed = !self.builder.function()[mask.parts[0]].op.is_constant();
        while is_computed && self.unit.arch == Some(Arch::X86_64) && mask.lane_bits() > to.lane().bits() {
            mask = match mask.ty {
                Type::I64X2 => self.resize_run(mask, Type::I32X4, Sign::Signed),
                _ => self.pack(Op::Spack, &mask),
            };
        }
        self.resize_run(mask, to, Sign::Signed)
    }

    /// Clamps each lane to half its width.
    pub(super) fn pack(&mut self, op: Op, run: &Run) -> Run {
        let (ty, zero) = (ints(run.lane_bits() / 2), self.builder.int(run.ty, 0));
        let part =
            |pair: &[Value]| self.builder.push(Inst::new(op, ty, &[pair[0], *pair.get(1).unwrap_or(&zero)]));
        Run { ty, count: run.count, parts: run.parts.chunks(2).map(part).collect() }
    }

    /// The signs of the lanes, as the bits of an integer of at least as many.
    pub(super) fn sign_bits(&mut self, run: &Run, ty: Ty) -> Value {
        let (each, mut all) = (run.ty.lane_count(), None);
        for (index, &part) in run.parts.iter().enumerate() {
            // A test for a negative lane only repeats its sign.
            let (function, inst) = (self.builder.function(), self.builder.function()[part]);
            let is_sign = inst.op == Op::IcmpLanes
                && inst.get::<IntCond>() == IntCond::Slt
                && function.is_vector_of(inst.args[1], 0);
            let value = self.builder.signs(if is_sign { inst.args[0] } else { part });
            let bits = self.resize(Typed { ty: Ty::I32, value }, Ty::int(ty.bits().max(32)), Sign::Unsigned);
            all = Some(all.map_or(bits, |lower| {
                let upper = self.builder.shl(bits, (index * each) as i64);
                self.builder.or(lower, upper)
            }));
        }
        self.resize(
            Typed { ty: Ty::int(ty.bits().max(32)), value: all.unwrap_or_default() },
            ty,
            Sign::Unsigned,
        )
    }

    /// The vector, as wide as the scalar that carries it across a call, whose lanes may be wider.
    fn carried_type(&mut self, vector: Ty, carrier: Ty) -> Ty {
        match self.types.lanes(vector) {
            Some(count) if self.types.bits(vector) < self.types.bits(carrier) => {
                self.types.with_lanes_of(Ty::int(carrier.bits() / count), vector)
            }
            _ => vector,
        }
    }

    pub(in super::super) fn put_in_carrier(&mut self, vector: Typed, carrier: Ty) -> Typed {
        let ty = self.carried_type(vector.ty, carrier);
        let wide = (ty != vector.ty)
            .then(|| self.vector_cast(Cast::Extend(Sign::Unsigned), Flags::empty(), vector, ty));
        let vector = wide.flatten().unwrap_or(vector);
        // One poison lane must not spoil the others, with which it is about to share a value.
        let frozen = self.vector_unary(Op::Freeze, vector).unwrap_or(vector);
        self.reinterpret(frozen, carrier)
    }

    pub(in super::super) fn take_from_carrier(&mut self, carried: Typed, ty: Ty) -> Typed {
        let wide = self.carried_type(ty, carried.ty);
        let wide = self.reinterpret(carried, wide);
        (wide.ty != ty)
            .then(|| self.vector_cast(Cast::Truncate, Flags::empty(), wide, ty))
            .flatten()
            .unwrap_or(wide)
    }

    #[inline]
    pub(in super::super) fn vector_bitcast(&mut self, operand: Typed, ty: Ty) -> Option<Typed> {
        if operand.ty == ty {
            return Some(operand);
        }
        (operand.ty.is_compound() || ty.is_compound()).then_some(())?;
        let is_lane = |scalar: Ty| {
            !scalar.is_odd() && (scalar.mach().bits() == 128 || Type::vector(scalar.mach()).is_some())
        };
        if !operand.ty.is_compound() {
            (is_lane(operand.ty) && self.is_stored_packed(ty)).then_some(())?;
            let part = match Type::vector(operand.ty.mach()) {
                Some(view) => self.part_of_lanes(view, &[operand.value]),
                None => self.builder.bitcast(Type::I64X2, operand.value),
            };
            return Some(self.of_run(
                ty,
                Run { ty: self.builder.type_of(part), count: 1, parts: Values::from_elem(part, 1) },
            ));
        }
        let mut run = self.run(operand)?;
        if self.is_mask(operand.ty) {
            (ty.is_int() && ty.bits() <= 128).then_some(())?;
            if run.parts.len() > 1 {
                run = self.resize_mask(run, self.types.packing(operand.ty)?);
            }
            return Some(Typed { ty, value: self.sign_bits(&run, ty) });
        }
        if ty.is_compound() {
            return self.is_stored_packed(ty).then(|| self.of_run(ty, run));
        }
        let value = match is_lane(ty).then(|| Type::vector(ty.mach()))? {
            Some(view) => {
                let part = self.view_part(view, run.parts[0]);
                self.part_lane(part, 0)
            }
            None => self.builder.bitcast(ty.mach(), run.parts[0]),
        };
        Some(Typed { ty, value })
    }
}
