//! The intrinsics of SSE, and those of AVX that do the same to each half of their operands.
//!
//! Most become Mach's operations. The others name their instruction, but for some dots.

use super::super::cast::Sign;
use super::super::{Body, Typed, Values};
use super::intrinsics::lists;
use super::{Run, ints};
use crate::llvm::types::Ty;
use nilas_ir::{FloatCond, Inst, IntCond, Op, Type, Value};

/// Instructions that overwrite their first operand.
const IN_PLACE: &str = "psad.bw pmadd.ub.sw pmul.hr.sw phadd.w phadd.d phadd.sw phsub.w phsub.d phsub.sw psign.b
    psign.w psign.d mpsadbw hadd.ps hadd.pd hsub.ps hsub.pd addsub.ps addsub.pd dpps dppd dp.ps insertps min.ss min.sd
    max.ss max.sd cmp.ss cmp.sd round.ss round.sd cvtsd2ss rcp.ss rsqrt.ss aesenc aesenclast aesdec aesdeclast
    pclmulqdq sha1msg1 sha1msg2 sha1nexte sha1rnds4 sha256msg1 sha256msg2";
/// Those that have one vector for their operand, and another register for their result.
const UNARY: &str =
    "rcp.ps rsqrt.ps cvtps2dq cvttps2dq cvtpd2dq cvttpd2dq cvtpd2ps cvt.ps2dq cvtt.ps2dq round.ps round.pd
    phminposuw aesimc aeskeygenassist cvtss2si cvttss2si cvtsd2si cvttsd2si";

/// The conditions of `cmpps`. AVX has each again, to differ in the exceptions that it raises.
const CONDITIONS: [Option<FloatCond>; 16] = {
    use FloatCond::*;
    [
        Some(Oeq),
        Some(Olt),
        Some(Ole),
        Some(Uno),
        Some(Une),
        Some(Uge),
        Some(Ugt),
        Some(Ord),
        Some(Ueq),
        Some(Ult),
        Some(Ule),
        None,
        Some(One),
        Some(Oge),
        Some(Ogt),
        None,
    ]
};

impl Body<'_, '_> {
    pub(super) fn sse_intrinsic(&mut self, name: &str, ty: Ty, args: &[Typed]) -> Option<Typed> {
        let (extension, rest) = name.split_once('.').unwrap_or(("", name));
        let name =
            if lists("sse sse2 sse3 ssse3 sse41 sse42 avx avx2 aesni", extension) { rest } else { name };
        let name = name.strip_suffix(".128").or(name.strip_suffix(".256")).unwrap_or(name);
        if let Some(sizes) = name.strip_prefix("crc32.") {
            return self.crc32(sizes, ty, args);
        }
        let first = self.numbers(*args.first()?)?;
        let is_whole = |arg: &Typed| {
            !arg.ty.is_compound()
                || self.is_stored_packed(arg.ty) && self.types.bits(arg.ty).is_multiple_of(128)
        };
        args.iter().all(is_whole).then_some(())?;
        if !ty.is_compound() {
            return Some(Typed { ty, value: self.sse_scalar(name, ty, &first, args)? });
        }
        let packing =
            self.types.packing(ty).filter(|_| self.types.bits(ty) == self.types.bits(args[0].ty))?;
        let mut parts = Values::new();
        for half in 0..first.parts.len() {
            // The count of a shift is the same for both halves.
            let operand = |&arg: &Typed| self.values(arg).get(half).copied().unwrap_or(self.part(arg, 0));
            let mut operands: Values = args.iter().map(operand).collect();
            if let ("mpsadbw", [_, _, offsets]) = (name, &mut operands[..]) {
                // Each half has three bits of its own.
                *offsets = self.number(Ty::I8, self.known_bits(Ty::I8, *offsets)? >> (3 * half) & 7);
            }
            let part = self
                .sse_operation(name, packing, &operands)
                .or_else(|| self.sse_instruction(name, packing, &operands))?;
            parts.push(Some(part).filter(|&part| self.builder.type_of(part).is_vector())?);
        }
        Some(self.of_run(ty, Run { parts, ..first }))
    }

    fn sse_operation(&mut self, name: &str, ty: Type, args: &[Value]) -> Option<Value> {
        let known = |index: usize| self.known_bits(Ty::I8, *args.get(index)?).map(|bits| bits as usize);
        let (second, third, builder) = (known(1), known(2), &mut self.builder);
        Some(match (name, args) {
            ("pmadd.wd", &[x, y]) => builder.dot(ty, x, y),
            ("packsswb" | "packssdw", &[x, y]) => builder.spack(ty, x, y),
            ("packuswb" | "packusdw", &[x, y]) => builder.upack(ty, x, y),
            ("pavg.b" | "pavg.w", &[x, y]) => builder.uavg(x, y),
            ("pmulh.w", &[x, y]) => builder.smulh(x, y),
            ("pmulhu.w", &[x, y]) => builder.umulh(x, y),
            ("pshuf.b", &[table, indices]) => {
                let indices = builder.and(indices, 0x8f);
                builder.lookup(table, indices)
            }
            ("min.ps" | "min.pd" | "max.ps" | "max.pd", &[x, y]) => {
                let wins = builder.fcmp_lanes(
                    if name.starts_with("min") { FloatCond::Olt } else { FloatCond::Ogt },
                    x,
                    y,
                );
                builder.blend(wins, x, y)
            }
            ("cmp.ps" | "cmp.pd", &[x, y, _]) => match CONDITIONS[third? % 16] {
                Some(cond) => builder.fcmp_lanes(cond, x, y),
                None => builder.int(Type::I8X16, if third? % 16 == 15 { -1 } else { 0 }),
            },
            // SSE's instruction has only the first eight conditions.
            ("cmp.ss" | "cmp.sd", &[x, _, _]) if third? >= 8 => {
                let mask = self.sse_operation("cmp.ps", ty, args)?;
                let mask = self.view_part(ty, mask);
                self.builder.shuffle(x, mask, |lane| Some(if lane == 0 { ty.lane_count() } else { lane }))
            }
            ("round.ps" | "round.pd", &[x, _]) => {
                builder.apply(*[Op::Nearest, Op::Floor, Op::Ceil, Op::Ftrunc].get(second? % 8)?, &[x])
            }
            ("pblendvb" | "blendvps" | "blendvpd" | "blendv.ps" | "blendv.pd", &[x, y, choice]) => {
                self.builder.type_of(choice).is_vector().then_some(())?;
                let choice = self.view_part(ty.with_int_lanes(), choice);
                let mask = self.builder.icmp_lanes(IntCond::Slt, choice, 0);
                self.builder.blend(mask, y, x)
            }
            (_, &[x, count]) => self.sse_shift(name, x, count)?,
            _ => return None,
        })
    }

    /// A count that is too large shifts everything out.
    fn sse_shift(&mut self, name: &str, x: Value, mut count: Value) -> Option<Value> {
        let (stem, form) = name.split_once('.')?.0.split_at_checked(4)?;
        let op = [("psll", Op::Shl), ("psrl", Op::Lshr), ("psra", Op::Ashr)]
            .into_iter()
            .find(|it| it.0 == stem)?
            .1;
        let (ty, count_type) = (self.builder.type_of(x), self.builder.type_of(count));
        let last = i64::from(ty.lane().bits()) - 1;
        let counted = match form {
            "v" if op == Op::Ashr => {
                let count = self.builder.umin(count, last);
                return Some(self.builder.ashr(x, count));
            }
            "v" => {
                let (shifted, is_out) =
                    (self.builder.apply(op, &[x, count]), self.builder.icmp_lanes(IntCond::Ugt, count, last));
                let is_in = self.builder.not(is_out);
                return Some(self.builder.and(shifted, is_in));
            }
            "i" if count_type == Type::I32 => Ty::I32,
            "" if count_type.is_vector() => {
                let words = self.view_part(Type::I64X2, count);
                count = self.part_lane(words, 0);
                Ty::I64
            }
            _ => return None,
        };
        if let Some(count) = self.known_bits(counted, count) {
            let (is_out, count) = (
                count > last as u128 && op != Op::Ashr,
                self.builder.int(ty, count.min(last as u128) as i128),
            );
            return Some(if is_out { self.builder.int(ty, 0) } else { self.builder.apply(op, &[x, count]) });
        }
        let words = self.resize(Typed { ty: counted, value: count }, Ty::I64, Sign::Unsigned);
        let zeros = self.builder.int(Type::I64X2, 0);
        let count = self.builder.insert_lane(zeros, words, 0);
        let template = format!("{stem}{} $2, $0", name.split_once('.').filter(|it| lists("w d q", it.1))?.1);
        Some(self.instruction_of_target(template, &["=x", "0", "x"], ty, &[x, count]))
    }

    fn sse_instruction(&mut self, name: &str, ty: Type, args: &[Value]) -> Option<Value> {
        let is_vector = |value: &Value| self.builder.type_of(*value).is_vector();
        let (vectors, rest) = args.split_at(args.iter().take_while(|value| is_vector(value)).count());
        let immediate = match *rest {
            [] => String::new(),
            [number] => format!("$${}, ", self.known_bits(Ty::I8, number)?),
            _ => return None,
        };
        let (operands, constraints): (_, &[_]) = match vectors.len() {
            1 if lists(UNARY, name) => ("$1, $0", &[if ty.is_vector() { "=x" } else { "=r" }, "x"]),
            1 if lists(IN_PLACE, name) => ("$0, $0", &["=x", "0"]),
            2 if lists(IN_PLACE, name) => ("$2, $0", &["=x", "0", "x"]),
            3 if name == "sha256rnds2" => ("$3, $2, $0", &["=x", "0", "x", "{xmm0}"]),
            _ => return None,
        };
        let template = format!("{} {immediate}{operands}", name.replace('.', ""));
        Some(self.instruction_of_target(template, constraints, ty, vectors))
    }

    /// An intrinsic that makes a scalar of vectors.
    fn sse_scalar(&mut self, name: &str, ty: Ty, first: &Run, args: &[Typed]) -> Option<Value> {
        let truth = match (name, args) {
            ("pmovmskb" | "movmsk.ps" | "movmsk.pd", [_]) if ty == Ty::I32 && first.count <= 32 => {
                let lanes = self.view(ints(first.lane_bits()), first);
                return Some(self.sign_bits(&lanes, ty));
            }
            ("ptestz" | "ptestc" | "ptestnzc", &[x, y]) if x.ty == y.ty => {
                let [x, y] = [self.run(x)?, self.run(y)?].map(|run| self.view(Type::I8X16, &run));
                let inverse = self.map([&x], |body, [part]| body.builder.not(part));
                let [is_apart, is_within] = [x, inverse].map(|x| self.share_no_bit(&x, &y));
                let is_either = self.builder.or(is_apart, is_within);
                let is_neither = self.builder.not(is_either);
                if name == "ptestz" {
                    is_apart
                } else if name == "ptestc" {
                    is_within
                } else {
                    is_neither
                }
            }
            (_, &[x, y]) if x.ty == y.ty && first.ty.lane().is_float() => {
                let test = name.trim_start_matches('u').strip_prefix("comi")?.split_once('.')?.0;
                let cond = if test == "neq" { FloatCond::Une } else { format!("o{test}").parse().ok()? };
                let [x, y] = [x, y].map(|vector| self.lane(vector, 0));
                self.builder.push(Inst::new(Op::Fcmp, Type::I1, &[x, y]).with(cond))
            }
            _ if matches!(ty, Ty::I32 | Ty::I64) && name.contains("2si") => {
                return self.sse_instruction(name.trim_end_matches("64"), ty.mach(), &first.parts);
            }
            _ => return None,
        };
        ty.is_int().then(|| self.resize(Typed { ty: Ty::I1, value: truth }, ty, Sign::Unsigned))
    }

    fn share_no_bit(&mut self, x: &Run, y: &Run) -> Value {
        let shared = self.apply_to_runs(Op::And, [x, y]).parts;
        let any = shared[1..].iter().fold(shared[0], |any, &part| self.builder.or(any, part));
        let zeros = self.builder.icmp_lanes(IntCond::Eq, any, 0);
        let signs = self.builder.signs(zeros);
        self.builder.icmp(IntCond::Eq, signs, 0xffff)
    }

    fn crc32(&mut self, sizes: &str, ty: Ty, args: &[Typed]) -> Option<Typed> {
        let &[sum, data] = args else { return None };
        let suffix = [("32.8", 'b'), ("32.16", 'w'), ("32.32", 'l'), ("64.64", 'q')]
            .into_iter()
            .find(|it| it.0 == sizes)?
            .1;
        (sum.ty == ty
            && sizes == format!("{}.{}", ty.bits(), data.ty.bits())
            && ty.is_int()
            && data.ty.is_int())
        .then_some(())?;
        let template = format!("crc32{suffix} $2, $0");
        Some(Typed {
            ty,
            value: self.instruction_of_target(
                template,
                &["=r", "0", "r"],
                ty.mach(),
                &[sum.value, data.value],
            ),
        })
    }
}
