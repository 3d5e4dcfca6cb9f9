//! AAPCS64, and which operations the rules can select.

use crate::{Aarch64, apple, regs};
use nilas_ir::{Access, Flags, FloatCond, Function, Inst, LayoutId, Module, Op, Type, Update};
use nilas_isa::{
    Convention, Groups, Reg, RegClass, ResultPointer, StackArguments, UnnamedRegisters, Widening,
};
use nilas_lower::legalize::{self, Abi, SaveArea, StructClass, StructPart, VaList};
use nilas_lower::{AsmDialect, Constraint, FlagOutputs};

/// C returns at most two integers and four floats; the others are where LLVM puts them.
const REGISTERS: [&[Reg]; 2] = [&Reg::int(0).and_following::<8>(), &Reg::float(0).and_following::<8>()];
/// The most members of an aggregate that travels in float registers.
const MAX_HOMOGENEOUS: u64 = 4;

pub static CONVENTION: Convention = Convention {
    arguments: REGISTERS,
    results: REGISTERS,
    clobbers: regs::CALLER_SAVED,
    result_pointer: ResultPointer::In(regs::X8),
    environment: regs::X9,
    groups: Groups::CloseRegisters,
    stack: StackArguments::Words,
    widening: Widening::To32Bits,
    unnamed: UnnamedRegisters::InSlot,
    float_count: None,
    linker_scratch: regs::LINKER_SCRATCH,
    check_scratch: regs::SCRATCH,
};

pub static ABI: Abi = Abi {
    classify_argument: classify,
    classify_result: classify,
    int_results: REGISTERS[0].len(),
    float_results: REGISTERS[1].len(),
    f80_results: 0,
    has_wide_floats: true,
    words: None,
    va_list: VaList {
        size: 32,
        stack_field: 0,
        save_areas: Some([
            SaveArea { base_field: 8, cursor_field: 24, limit: 0, stride: 8 },
            SaveArea { base_field: 16, cursor_field: 28, limit: 0, stride: 16 },
        ]),
        overflow_closes_area: true,
        aligns_register_pairs: true,
        aligns_floats_as_members: false,
    },
};

pub static ASM_DIALECT: AsmDialect = {
    use Constraint::*;
    #[rustfmt::skip]
    let letters = &[
        ('w', Class(RegClass::Float)), ('Q', Memory), ('S', Immediate),
        ('I', Range { min: 0, max: 4095 }), ('J', Range { min: -4095, max: 0 }),
        ('I', SomeImmediate), ('J', SomeImmediate), ('K', SomeImmediate), ('L', SomeImmediate),
        ('M', SomeImmediate), ('N', SomeImmediate),
    ];
    let conditions =
        &["eq", "ne", "cs", "hs", "cc", "lo", "mi", "pl", "vs", "vc", "hi", "ls", "ge", "lt", "gt", "le"];
    let read = |condition: &str, output| format!("\n\tcset ${{{output}:w}}, {condition}");
    AsmDialect {
        letters,
        register: regs::named,
        flags: Some(FlagOutputs { conditions, read }),
        jump: "b",
        set: |output, number| format!("mov ${{{output}:w}}, #{number}"),
    }
};

impl legalize::Target for Aarch64 {
    fn is_native(&self, inst: &Inst, operand: Type) -> bool {
        use Op::*;
        let is_word = |ty| matches!(ty, Type::I32 | Type::I64 | Type::PTR);
        let is_hard = |ty| matches!(ty, Type::F32 | Type::F64);
        match inst.op {
            And | Or | Xor | Zext | Sext | Trunc | Bitcast | Select | Freeze | Icmp => true,
            Add | Sub | Mul => operand != Type::I1,
            Shl | Lshr | Ashr => {
                is_word(operand) || operand != Type::I1 && inst.flags.contains(Flags::IN_RANGE)
            }
            Sdiv | Udiv | Srem | Urem | Rotl | Rotr | Smin | Smax | Umin | Umax | Abs => is_word(operand),
            Clz | Ctz | Popcount | Bitreverse => is_word(operand),
            SaddOverflows | UaddOverflows | SsubOverflows | UsubOverflows | SmulOverflows | UmulOverflows => {
                is_word(operand)
            }
            Smulh | Umulh => operand == Type::I64,
            Bswap => operand.bits() >= 16,
            Fadd | Fsub | Fmul | Fdiv | Fma | Fmin | Fmax | Fneg | Fabs | Copysign | Sqrt => is_hard(operand),
            Floor | Ceil | Ftrunc | Nearest => is_hard(operand),
            Fcmp => is_hard(operand) && !matches!(inst.get(), FloatCond::One | FloatCond::Ueq),
            Fconvert => is_hard(operand) && is_hard(inst.ty) && operand != inst.ty,
            Sitof | Uitof => is_word(operand) && is_hard(inst.ty),
            Ftosi | Ftoui => is_hard(operand) && is_word(inst.ty),
            Atomic => inst.get::<Access>().update <= Update::Xor,
            _ => false,
        }
    }

    fn has_vector_operation(&self, function: &Function, inst: &Inst) -> bool {
        crate::vectors::has(function, inst)
    }

    fn stack_secret(&self) -> &'static str {
        if *self == Aarch64::Apple {
            return apple::STACK_SECRET;
        }
        "adrp $0, :got:__stack_chk_guard\n\tldr $0, [$0, :got_lo12:__stack_chk_guard]\n\tldr $0, [$0]"
    }

    fn abi(&self) -> &'static Abi {
        if *self == Aarch64::Apple { &apple::ABI } else { &ABI }
    }
}

fn classify(module: &Module, layout: LayoutId) -> StructClass {
    let size = module.layouts[layout].size;
    let ty = match homogeneous_type(module, layout) {
        Some(ty) => ty,
        None if size > 16 || module.layouts[layout].shape == nilas_ir::Shape::Opaque => {
            return StructClass::Reference;
        }
        None => Type::I64,
    };
    let offsets = (0..size as u32).step_by(ty.bytes() as usize);
    StructClass::Registers(offsets.map(|offset| StructPart { offset, ty }).collect())
}

/// The one float type that a small aggregate is made of, with no padding. All vectors count as one type.
fn homogeneous_type(module: &Module, layout: LayoutId) -> Option<Type> {
    let size = module.layouts[layout].size;
    let mut leaves = (size <= 16 * MAX_HOMOGENEOUS).then(|| legalize::leaves(module, layout))?;
    leaves.dedup_by(|a, b| a.offset == b.offset && a.ty.is_vector() && b.ty.is_vector());
    let (ty, count) = (leaves.first()?.ty, leaves.len() as u64);
    let is_homogeneous = ty.is_float_or_vector()
        && leaves.iter().all(|leaf| leaf.ty == ty || leaf.ty.is_vector() && ty.is_vector());
    (is_homogeneous && count <= MAX_HOMOGENEOUS && size == count * u64::from(ty.bytes())).then_some(ty)
}
