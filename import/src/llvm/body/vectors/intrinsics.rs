//! The portable intrinsics on packed vectors, and what those of the targets share.

use super::super::cast::Sign;
use super::super::{Body, Typed, Values};
use super::Run;
use crate::llvm::abi::Arch;
use crate::llvm::types::Ty;
use nilas_ir::{Flags, InlineAsm, Inst, IntCond, Op, Type, Value};

/// Whether a list of names, with spaces between, has this one.
pub(super) fn lists(names: &str, name: &str) -> bool {
    names.split_ascii_whitespace().any(|known| known == name)
}

fn operation(stem: &str) -> Option<Op> {
    Some(match stem {
        "smin" | "smax" | "umin" | "umax" | "abs" | "bswap" | "bitreverse" => stem.parse().ok()?,
        "fabs" | "sqrt" | "floor" | "ceil" | "copysign" | "fma" => stem.parse().ok()?,
        "ctpop" => Op::Popcount,
        "ctlz" => Op::Clz,
        "cttz" => Op::Ctz,
        "sadd.sat" => Op::SaddSat,
        "uadd.sat" => Op::UaddSat,
        "ssub.sat" => Op::SsubSat,
        "usub.sat" => Op::UsubSat,
        "trunc" => Op::Ftrunc,
        "roundeven" => Op::Nearest,
        "minnum" => Op::Fmin,
        "maxnum" => Op::Fmax,
        _ => return None,
    })
}

impl Body<'_, '_> {
    #[inline]
    pub(in super::super) fn vector_intrinsic(&mut self, stem: &str, ty: Ty, args: &[Typed]) -> Option<Typed> {
        match self.unit.arch {
            Some(Arch::X86_64) if let Some(name) = stem.strip_prefix("x86.") => {
                self.sse_intrinsic(name, ty, args)
            }
            Some(Arch::Aarch64) if let Some(name) = stem.strip_prefix("aarch64.") => {
                self.neon_intrinsic(name, ty, args)
            }
            _ if let Some(name) = stem.strip_prefix("masked.") => self.masked_access(name, ty, args),
            _ if args.first()?.ty.is_compound() => {
                self.portable_intrinsic(stem.trim_start_matches("experimental."), ty, args)
            }
            _ => None,
        }
    }

    fn portable_intrinsic(&mut self, stem: &str, ty: Ty, args: &[Typed]) -> Option<Typed> {
        if let Some(name) = stem.strip_prefix("vector.reduce.") {
            let &[vector] = args else { return None };
            return Some(Typed { ty: self.types.lane(vector.ty), value: self.reduce_run(name, vector)? });
        }
        match (stem, args) {
            ("fmuladd", &[left, right, addend]) => {
                let product = self.lanewise(Op::Fmul, ty, &[left, right])?;
                self.lanewise(Op::Fadd, ty, &[product, addend])
            }
            ("fshl", &[high, low, count]) => self.funnel_shift_lanes(Op::Rotl, ty, [high, low, count]),
            ("fshr", &[high, low, count]) => self.funnel_shift_lanes(Op::Rotr, ty, [high, low, count]),
            ("vector.partial.reduce.add", &[sums, terms]) if sums.ty == ty => {
                self.add_in_any_order(sums, terms)
            }
            (_, [_, ..]) if let Some(name) = stem.strip_prefix("vector.") => {
                self.rearranging_intrinsic(name, ty, args)
            }
            ("fptosi.sat", &[operand]) => self.saturate_lanes(Op::Ftosi, ty, operand),
            ("fptoui.sat", &[operand]) => self.saturate_lanes(Op::Ftoui, ty, operand),
            ("cttz.elts", &[mask, _]) if ty.is_int() && self.is_mask(mask.ty) => {
                let run = self.run(mask).filter(|run| run.count < 64)?;
                let bits = self.sign_bits(&run, Ty::I64);
                let fenced = self.builder.or(bits, -1i64 << run.count);
                let value =
                    self.builder.push(Inst::new(Op::Ctz, Type::I64, &[fenced]).with_flags(Flags::NONZERO));
                Some(Typed { ty, value: self.resize(Typed { ty: Ty::I64, value }, ty, Sign::Unsigned) })
            }
            // A last argument that only permits poison is dropped.
            _ => operation(stem).and_then(|op| self.lanewise(op, ty, args.get(..op.info().operands.len())?)),
        }
    }

    /// An operation whose operands and result all have one type.
    pub(super) fn lanewise(&mut self, op: Op, ty: Ty, args: &[Typed]) -> Option<Typed> {
        (args.len() == op.info().operands.len() && args.iter().all(|arg| arg.ty == ty)).then_some(())?;
        let count = self.numbers(args[0])?.parts.len();
        let part = |index| {
            let operands: Values = args.iter().map(|&arg| self.part(arg, index)).collect();
            self.builder.apply(op, &operands)
        };
        let parts: Values = (0..count).map(part).collect();
        Some(self.assemble(ty, &parts))
    }

    pub(super) fn saturate_lanes(&mut self, op: Op, ty: Ty, operand: Typed) -> Option<Typed> {
        let run = self.numbers(operand)?;
        let to = run.ty.with_int_lanes();
        (self.types.lanes(ty) == self.types.lanes(operand.ty) && self.types.lane(ty).mach() == to.lane())
            .then_some(())?;
        self.is_stored_packed(ty).then(|| {
            let whole = self.convert(Inst::new(op, to, &[]), &run);
            self.of_run(ty, whole)
        })
    }

    fn funnel_shift_lanes(
        &mut self,
        rotation: Op,
        ty: Ty,
        args @ [high, low, count]: [Typed; 3],
    ) -> Option<Typed> {
        args.iter().all(|arg| arg.ty == ty).then_some(())?;
        let [high, low, count] = [self.numbers(high)?, self.numbers(low)?, self.numbers(count)?];
        let width = i64::from(high.lane_bits());
        let result = self.map([&high, &low, &count], |body, [high, low, count]| {
            let builder = &mut body.builder;
            if high == low {
                return builder.apply(rotation, &[high, count]);
            }
            let [(along, kept), (against, crossing)] = if rotation == Op::Rotl {
                [(Op::Shl, high), (Op::Lshr, low)]
            } else {
                [(Op::Lshr, low), (Op::Shl, high)]
            };
            let ty = builder.type_of(count);
            let crossed = match builder.function()[count].uniform_bits().map(|count| count % width as u128) {
                Some(count @ 1..) => [crossing, builder.int(ty, i128::from(width) - count as i128)],
                // In two steps, since a shift by the width would be a shift by 0.
                _ => {
                    let one = builder.int(ty, 1);
                    [builder.apply(against, &[crossing, one]), builder.not(count)]
                }
            };
            let (kept, crossed) = (builder.apply(along, &[kept, count]), builder.apply(against, &crossed));
            builder.or(kept, crossed)
        });
        Some(self.of_run(ty, result))
    }

    /// Adds each of the terms to some lane of the sums.
    fn add_in_any_order(&mut self, sums: Typed, terms: Typed) -> Option<Typed> {
        let (mut total, terms) = (self.numbers(sums)?, self.numbers(terms)?);
        (total.ty == terms.ty && terms.count.is_multiple_of(total.count)).then_some(())?;
        for start in (0..terms.count).step_by(total.count) {
            let more = self.gather(&terms.parts, total.count, |lane| Some(start + lane));
            total = self.apply_to_runs(Op::Add, [&total, &more]);
        }
        Some(self.of_run(sums.ty, total))
    }

    /// Combines integer lanes, which may be done in any order.
    pub(super) fn reduce_run(&mut self, name: &str, vector: Typed) -> Option<Value> {
        let run = self.run(vector).filter(|run| run.count.is_power_of_two() && run.ty.lane().is_int())?;
        if self.is_mask(vector.ty) {
            (matches!(name, "or" | "and") && run.count <= 128).then_some(())?;
            let ty = Ty::int(run.count as u32);
            let bits = self.vector_bitcast(vector, ty)?.value;
            let (cond, other) = if name == "or" { (IntCond::Ne, 0) } else { (IntCond::Eq, ty.mask()) };
            let other = self.number(ty, other);
            return Some(self.compare(cond, ty, [bits, other]));
        }
        let op: Op = lists("add mul and or xor smin smax umin umax", name).then(|| name.parse().ok())??;
        let mut part =
            run.parts[1..].iter().fold(run.parts[0], |total, &part| self.builder.apply(op, &[total, part]));
        let whole = [Op::ReduceAdd, Op::ReduceSmin, Op::ReduceSmax, Op::ReduceUmin, Op::ReduceUmax];
        if let Some(whole) =
            whole.into_iter().find(|whole| whole.reduced() == Some(op) && run.count >= run.ty.lane_count())
        {
            return Some(self.builder.apply(whole, &[part]));
        }
        for step in (0..run.count.min(run.ty.lane_count()).ilog2()).rev() {
            let upper = self.gather(&[part], 1 << step, |lane| Some(lane + (1 << step))).parts[0];
            part = self.builder.apply(op, &[part, upper]);
        }
        Some(self.part_lane(part, 0))
    }

    /// A result of one part or a scalar, from the value that an instruction gives for it.
    pub(super) fn of_part(&mut self, ty: Ty, value: Value) -> Option<Typed> {
        let found = self.builder.type_of(value);
        if !ty.is_compound() {
            return (found == ty.mach()).then_some(Typed { ty, value });
        }
        let is_one_part = found.is_vector() && self.is_stored_packed(ty) && self.types.bits(ty) <= 128;
        is_one_part.then(|| self.of_run(ty, Run { ty: found, count: 1, parts: Values::from_elem(value, 1) }))
    }

    /// An instruction that Mach has no operation for. It only computes its result.
    pub(super) fn instruction_of_target(
        &mut self,
        template: String,
        constraints: &[&str],
        ty: Type,
        args: &[Value],
    ) -> Value {
        let constraints = constraints.iter().map(|&constraint| constraint.into()).collect();
        self.builder.asm(InlineAsm { template, constraints, results: vec![ty], is_volatile: false }, args)
    }
}
