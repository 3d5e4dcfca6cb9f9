//! The intrinsics of NEON.
//!
//! Most become Mach's operations. The others name their instruction, and their types give its operands.

use super::super::cast::Sign;
use super::super::memory::Location;
use super::super::{Body, Typed, Values};
use super::intrinsics::lists;
use super::{Run, ints};
use crate::System;
use crate::llvm::types::Ty;
use nilas_ir::vector::BYTES;
use nilas_ir::{Access, IntCond, Op, Type};

/// Instructions that write a register of their own.
const PLAIN: &str = "addp faddp smaxp sminp umaxp uminp fmaxp fminp fmaxnmp fminnmp saddlp uaddlp sabd uabd fabd shadd
    uhadd srhadd shsub uhsub sshl ushl srshl urshl sqshl uqshl sqrshl uqrshl sqshlu sqabs sqneg sqdmulh sqrdmulh sqdmull
    pmul pmull cls addhn raddhn subhn rsubhn rshrn sqshrn uqshrn sqrshrn uqrshrn sqshrun sqrshrun uqxtn fmax fmin
    fmulx frecpe frecps frsqrte frsqrts urecpe ursqrte facge facgt fcvtas fcvtau fcvtms fcvtmu fcvtns fcvtnu fcvtps
    fcvtpu fcvtxn";
/// Those that overwrite their first operand, each with the extension that has it.
const IN_PLACE: [(&str, &str); 5] = [
    ("simd", "vsli vsri suqadd usqadd"),
    ("dotprod", "sdot udot"),
    ("rdma", "sqrdmlah sqrdmlsh"),
    ("aes", "aese aesd"),
    ("sha2", "sha1su0 sha1su1 sha256su0 sha256su1"),
];

fn operation(name: &str) -> Option<Op> {
    Some(match name {
        "smin" | "smax" | "umin" | "umax" | "abs" => name.parse().ok()?,
        "sqadd" => Op::SaddSat,
        "uqadd" => Op::UaddSat,
        "sqsub" => Op::SsubSat,
        "uqsub" => Op::UsubSat,
        "urhadd" => Op::Uavg,
        "fminnm" => Op::Fmin,
        "fmaxnm" => Op::Fmax,
        "frintn" => Op::Nearest,
        "rbit" => Op::Bitreverse,
        _ => return None,
    })
}

impl Body<'_, '_> {
    pub(super) fn neon_intrinsic(&mut self, name: &str, ty: Ty, args: &[Typed]) -> Option<Typed> {
        let Some(name) = name.strip_prefix("neon.").or(name.strip_prefix("crypto.")) else {
            return self.checksum(name, ty, args);
        };
        let sign = if name.starts_with('s') { Sign::Signed } else { Sign::Unsigned };
        match (name, args) {
            _ if let Some(op) = operation(name) => self.lanewise(op, ty, args),
            _ if let Some(form) = name.strip_prefix("ld") => self.load_structures(form, ty, args),
            _ if let Some(form) = name.strip_prefix("st") => self.store_structures(form, args),
            _ if name.starts_with("tb") => self.look_up_in_tables(name, ty, args),
            ("fcvtzs", &[x]) => self.saturate_lanes(Op::Ftosi, ty, x),
            ("fcvtzu", &[x]) => self.saturate_lanes(Op::Ftoui, ty, x),
            ("smull" | "umull", &[x, y]) if x.ty == y.ty => {
                let factors = [self.neon_ints(x, 64)?, self.neon_ints(y, 64)?];
                let wide = (factors[0].count > 1).then(|| ints(2 * factors[0].lane_bits()))?;
                let [x, y] = factors.map(|run| self.resize_run(run, wide, sign).parts[0]);
                let product = self.builder.mul(x, y);
                self.of_part(ty, product)
            }
            ("sqxtn" | "sqxtun", &[x]) => {
                let run = self.neon_ints(x, 128).filter(|run| run.lane_bits() > 8)?;
                let packed = self.pack(if name == "sqxtn" { Op::Spack } else { Op::Upack }, &run);
                self.of_part(ty, packed.parts[0])
            }
            (_, &[x]) if !ty.is_compound() && x.ty.is_compound() => self.across_lanes(name, sign, ty, x),
            ("pmull64", &[x, y]) if x.ty == Ty::I64 && y.ty == Ty::I64 => {
                let factors = [x, y].map(|factor| self.part_of_lanes(Type::I64X2, &[factor.value]));
                let template = ".arch_extension aes\n\tpmull $0.1q, $1.1d, $2.1d".into();
                let product = self.instruction_of_target(template, &["=w", "w", "w"], Type::I8X16, &factors);
                self.of_part(ty, product)
            }
            _ => self.neon_instruction(name, ty, args),
        }
    }

    /// A vector of integers that has so many bits.
    fn neon_ints(&self, vector: Typed, bits: u32) -> Option<Run> {
        self.numbers(vector).filter(|run| run.ty.lane().is_int() && self.types.bits(vector.ty) == bits)
    }

    /// How assembly names an operand of this type.
    fn neon_register(&self, number: usize, ty: Ty) -> Option<String> {
        (self.is_stored_packed(ty) && matches!(self.types.bits(ty), 64 | 128)).then_some(())?;
        Some(match self.types.lanes(ty)? {
            1 => format!("${{{number}:d}}"),
            count => format!("${number}.{count}{}", size_letter(self.types.lane(ty).bits())),
        })
    }

    fn neon_instruction(&mut self, name: &str, ty: Ty, args: &[Typed]) -> Option<Typed> {
        let in_place = IN_PLACE.iter().find(|(_, names)| lists(names, name)).map(|&(extension, _)| extension);
        let is_mixing = lists("aesmc aesimc", name);
        (in_place.is_some() || is_mixing || lists(PLAIN, name)).then_some(())?;
        let mut template =
            match in_place.filter(|&extension| extension != "simd").or(is_mixing.then_some("aes")) {
                // GNU's assembler takes this one only with its version of the architecture.
                Some("dotprod") if self.unit.system != System::Apple => {
                    ".arch armv8.2-a+crypto+dotprod\n\t".into()
                }
                Some(extension) => format!(".arch_extension {extension}\n\t"),
                None => String::new(),
            };
        template += &format!("{} {}", name.trim_start_matches('v'), self.neon_register(0, ty)?);
        let (mut constraints, mut operands) = (vec!["=w"], Values::new());
        for (index, &arg) in args.iter().enumerate() {
            let is_count = !arg.ty.is_compound() || name == "sqshlu" && index == 1;
            if is_count {
                let count = self.lane(arg, 0);
                template += &format!(", #{}", self.known_bits(Ty::I8, count)?);
                continue;
            }
            let (register, is_tied) =
                (self.neon_register(operands.len() + 1, arg.ty)?, index == 0 && in_place.is_some());
            template += &if is_tied { String::new() } else { format!(", {register}") };
            constraints.push(if is_tied { "0" } else { "w" });
            operands.push(self.part(arg, 0));
        }
        let value = self.instruction_of_target(template, &constraints, self.types.packing(ty)?, &operands);
        self.of_part(ty, value)
    }

    fn across_lanes(&mut self, name: &str, sign: Sign, ty: Ty, vector: Typed) -> Option<Typed> {
        let (lane, run) = (self.types.lane(vector.ty), self.numbers(vector)?);
        let total = if lists("saddv uaddv sminv uminv smaxv umaxv", name) {
            let name = name.trim_end_matches('v');
            Typed {
                ty: lane,
                value: self.reduce_run(if name.ends_with("add") { "add" } else { name }, vector)?,
            }
        } else if lists("saddlv uaddlv", name) && lane.is_int() && lane.bits() < 64 {
            let (wide, ty) = (ints(2 * lane.bits()), Ty::int(2 * lane.bits()));
            let (run, vector) = (self.resize_run(run, wide, sign), self.types.with_lanes_of(ty, vector.ty));
            let vector = self.of_run(vector, run);
            Typed { ty, value: self.reduce_run("add", vector)? }
        } else {
            // Floats are combined in pairs, as the instructions do.
            (lists("faddv fminv fmaxv fminnmv fmaxnmv", name) && ty == lane && lane.is_float())
                .then_some(())?;
            let pairwise = format!("{}p", name.trim_end_matches('v'));
            let total = (0..run.count.ilog2())
                .try_fold(vector, |x, _| self.neon_instruction(&pairwise, x.ty, &[x; 2]))?;
            return Some(Typed { ty, value: self.lane(total, 0) });
        };
        ty.is_int().then(|| Typed { ty, value: self.resize(total, ty, sign) })
    }

    /// `tbl` gives 0 for an index beyond its tables, and `tbx` the byte of its first argument.
    fn look_up_in_tables(&mut self, name: &str, ty: Ty, args: &[Typed]) -> Option<Typed> {
        let is_bytes =
            |arg: &Typed| self.types.packing(arg.ty) == Some(Type::I8X16) && self.types.bits(arg.ty) <= 128;
        (lists("tbl1 tbl2 tbl3 tbl4 tbx1 tbx2 tbx3 tbx4", name) && args.iter().all(is_bytes)).then_some(())?;
        let parts: Values = args.iter().map(|&arg| self.part(arg, 0)).collect();
        let (kept, rest) = parts.split_at_checked(usize::from(name.starts_with("tbx")))?;
        let ((&indices, tables), builder) = (rest.split_last()?, &mut self.builder);
        let mut found = builder.lookup(*tables.first()?, indices);
        for (&table, start) in tables[1..].iter().zip((BYTES as i64..).step_by(BYTES)) {
            let indices = builder.sub(indices, start);
            let more = builder.lookup(table, indices);
            found = builder.or(found, more);
        }
        if let &[kept] = kept {
            let is_inside = builder.icmp_lanes(IntCond::Ult, indices, (tables.len() * BYTES) as i64);
            found = builder.blend(is_inside, found, kept);
        }
        self.of_part(ty, found)
    }

    /// `ld1x2`, `ld2`, `ld2r`, `ld2lane` and their kin, which give a struct of vectors.
    fn load_structures(&mut self, form: &str, ty: Ty, args: &[Typed]) -> Option<Typed> {
        let (vector, number) = (self.types.member(ty, 0)?.ty, self.types.member_count(ty) as usize);
        self.neon_register(0, vector)
            .filter(|_| self.types.leaves(ty).iter().all(|leaf| leaf.ty == vector))?;
        let (packing, count) = (self.types.packing(vector)?, self.types.lanes(vector)? as usize);
        let (pointer, old) = args.split_last().filter(|(pointer, _)| pointer.ty == Ty::PTR)?;
        let from = Location { address: pointer.value, access: Access::PLAIN };
        if form.len() == 1 {
            let all = self.load_lanes(packing, number * count, from);
            let parts: Values = self.deinterleave(&all, number).iter().map(|run| run.parts[0]).collect();
            return Some(self.assemble(ty, &parts));
        }
        let all = form.starts_with("1x").then(|| self.load_lanes(packing, number * count, from));
        let mut parts = Values::new();
        for index in 0..number {
            let scalar = |body: &mut Self| {
                let address = body.offset(from.address, (index * packing.lane().bytes() as usize) as i64);
                body.builder.load(packing.lane(), address)
            };
            parts.push(match (&all, form.get(1..)?) {
                (Some(all), _) => self.gather(&all.parts, count, |lane| Some(index * count + lane)).parts[0],
                (_, "r") => {
                    let lane = scalar(self);
                    self.builder.splat(lane)
                }
                (_, "lane") if old.get(index)?.ty == vector => {
                    let (lane, value) = (self.known_argument(*old.last()?)? as usize % count, scalar(self));
                    self.builder.insert_lane(self.part(old[index], 0), value, lane)
                }
                _ => return None,
            });
        }
        Some(self.assemble(ty, &parts))
    }

    fn store_structures(&mut self, form: &str, args: &[Typed]) -> Option<Typed> {
        let (pointer, mut vectors) = args.split_last().filter(|(pointer, _)| pointer.ty == Ty::PTR)?;
        let (form, mut only) = (form.get(1..)?, None);
        if form == "lane" {
            let (&lane, rest) = vectors.split_last()?;
            (only, vectors) = (Some(self.known_argument(lane)? as usize), rest);
        }
        let first =
            self.run(*vectors.first()?).filter(|_| vectors.iter().all(|it| it.ty == vectors[0].ty))?;
        self.neon_register(0, vectors[0].ty)?;
        let (number, count, each) = (vectors.len(), first.count, first.ty.lane_count());
        let parts: Values = vectors.iter().map(|&vector| self.part(vector, 0)).collect();
        let all = match (form, only) {
            ("", _) => {
                let runs: Vec<Run> = vectors.iter().map(|&vector| self.run(vector)).collect::<Option<_>>()?;
                self.interleave(&runs)
            }
            ("x2" | "x3" | "x4", _) => {
                self.gather(&parts, number * count, |lane| Some(lane / count * each + lane % count))
            }
            (_, lane) => {
                lane.map(|lane| self.gather(&parts, number, |index| Some(index * each + lane % count)))?
            }
        };
        self.store_vector(&all, Location { address: pointer.value, access: Access::PLAIN });
        Some(Typed::VOID)
    }

    fn checksum(&mut self, name: &str, ty: Ty, args: &[Typed]) -> Option<Typed> {
        let &[sum, data] = args else { return None };
        let is_known = lists("b h w x cb ch cw cx", name.strip_prefix("crc32")?);
        let (size, data_type) = if name.ends_with('x') { ('x', Ty::I64) } else { ('w', Ty::I32) };
        (is_known && ty == Ty::I32 && sum.ty == ty && data.ty == data_type).then_some(())?;
        let template = format!(".arch_extension crc\n\t{name} ${{0:w}}, ${{1:w}}, ${{2:{size}}}");
        Some(Typed {
            ty,
            value: self.instruction_of_target(
                template,
                &["=r", "r", "r"],
                Type::I32,
                &[sum.value, data.value],
            ),
        })
    }
}

fn size_letter(bits: u32) -> char {
    ['b', 'h', 's', 'd'][bits.ilog2() as usize - 3]
}
