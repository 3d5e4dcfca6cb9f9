//! LP64D, and which operations the rules can select.

use crate::{Riscv64, regs};
use nilas_ir::{Access, Flags, FloatCond, Inst, IntCond, LayoutId, Module, Op, Shape, Type, Update};
use nilas_isa::{
    Convention, Groups, Reg, RegClass, ResultPointer, StackArguments, UnnamedRegisters, Widening,
};
use nilas_lower::legalize::{self, Abi, Parts, StructClass, StructPart, VaList, WordAbi};
use nilas_lower::{AsmDialect, Constraint};

const ARGUMENTS: [&[Reg]; 2] = [&regs::A0.and_following::<8>(), &regs::FA0.and_following::<8>()];
/// The most registers that a struct or a result takes.
const MAX_PARTS: usize = 2;

pub static CONVENTION: Convention = Convention {
    arguments: ARGUMENTS,
    results: [ARGUMENTS[0].split_at(MAX_PARTS).0, ARGUMENTS[1].split_at(MAX_PARTS).0],
    clobbers: regs::CALLER_SAVED,
    result_pointer: ResultPointer::First,
    environment: regs::T5,
    groups: Groups::Split,
    stack: StackArguments::Words,
    widening: Widening::To64Bits,
    unnamed: UnnamedRegisters::BelowStackArguments,
    float_count: None,
    linker_scratch: regs::LINKER_SCRATCH,
    check_scratch: regs::SCRATCH,
};

static ABI: Abi = Abi {
    classify_argument: as_words,
    classify_result: |module, layout| {
        flatten(module, layout).map_or_else(|| as_words(module, layout), StructClass::Registers)
    },
    int_results: MAX_PARTS,
    float_results: MAX_PARTS,
    f80_results: 0,
    has_wide_floats: false,
    words: Some(WordAbi { registers: [ARGUMENTS[0].len(), ARGUMENTS[1].len()], results: MAX_PARTS, flatten }),
    va_list: VaList::POINTER,
};

pub static ASM_DIALECT: AsmDialect = {
    use Constraint::*;
    #[rustfmt::skip]
    let letters = &[
        ('f', Class(RegClass::Float)), ('A', Memory), ('S', Immediate),
        ('I', Range { min: -2048, max: 2047 }), ('J', Range { min: 0, max: 0 }), ('K', Range { min: 0, max: 31 }),
    ];
    AsmDialect {
        letters,
        register: regs::named,
        flags: None,
        jump: "j",
        set: |output, number| format!("li ${output}, {number}"),
    }
};

impl legalize::Target for Riscv64 {
    fn is_native(&self, inst: &Inst, operand: Type) -> bool {
        use Op::*;
        let is_word = |ty| matches!(ty, Type::I32 | Type::I64 | Type::PTR);
        let is_hard = |ty| matches!(ty, Type::F32 | Type::F64);
        match inst.op {
            And | Or | Xor => true,
            Icmp => operand != Type::I1 || !inst.get::<IntCond>().is_signed(),
            Add | Sub | Mul => operand != Type::I1,
            Shl | Lshr | Ashr if inst.flags.contains(Flags::IN_RANGE) => operand != Type::I1,
            Shl | Lshr | Ashr | Sdiv | Udiv | Srem | Urem => is_word(operand),
            SaddOverflows | UaddOverflows | SsubOverflows | SmulOverflows => is_word(operand),
            Smulh | Umulh => operand == Type::I64,
            Fadd | Fsub | Fmul | Fdiv | Fma | Fmin | Fmax | Fneg | Fabs | Copysign | Sqrt => is_hard(operand),
            Fcmp => {
                is_hard(operand) && matches!(inst.get(), FloatCond::Oeq | FloatCond::Olt | FloatCond::Ole)
            }
            Fconvert => is_hard(operand) && is_hard(inst.ty) && operand != inst.ty,
            Sitof | Uitof => is_word(operand) && is_hard(inst.ty),
            Ftosi | Ftoui => is_hard(operand) && is_word(inst.ty),
            Atomic => is_word(inst.ty) && inst.get::<Access>().update != Update::Nand,
            _ => false,
        }
    }

    fn stack_secret(&self) -> &'static str {
        "la $0, __stack_chk_guard\n\tld $0, 0($0)"
    }

    fn abi(&self) -> &'static Abi {
        &ABI
    }

    fn copy_type(&self) -> Type {
        Type::I64
    }

    /// Many processors leave them to a trap handler.
    fn has_fast_misaligned_accesses(&self) -> bool {
        false
    }
}

fn as_words(module: &Module, layout: LayoutId) -> StructClass {
    let layout = &module.layouts[layout];
    if layout.size > 8 * MAX_PARTS as u64 || layout.shape == Shape::Opaque {
        return StructClass::Reference;
    }
    let offsets = (0..layout.size as u32).step_by(8);
    StructClass::Registers(offsets.map(|offset| StructPart { offset, ty: Type::I64 }).collect())
}

/// The members of a struct that has a float and at most one other number, however they are nested.
fn flatten(module: &Module, layout: LayoutId) -> Option<Parts> {
    let has_size = |&(_, id): &(u64, LayoutId)| module.layouts[id].size > 0;
    let (mut parts, mut pending) = (Parts::new(), Vec::from_iter(Some((0, layout)).filter(has_size)));
    while let Some((offset, id)) = pending.pop() {
        match module.layouts[id].shape {
            Shape::Scalar(ty) if ty.bits() <= 64 && (ty.is_int() || ty.is_float()) => {
                parts.push(StructPart { offset: offset.try_into().ok()?, ty })
            }
            Shape::Array { element, count } if count <= MAX_PARTS as u64 => {
                let stride = module.layouts[element].size;
                pending.extend((0..count).rev().map(|index| (offset + index * stride, element)));
            }
            Shape::Fields(ref fields) => {
                pending.extend(fields.iter().rev().map(|it| (offset + it.offset, it.layout)).filter(has_size))
            }
            _ => return None,
        }
        (parts.len() + pending.len() <= MAX_PARTS).then_some(())?;
    }
    parts.iter().any(|part| part.ty.is_float()).then_some(parts)
}
