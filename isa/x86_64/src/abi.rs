//! The System V ABI, and which operations the rules can select.

use crate::regs::*;
use crate::vectors::SseLevel;
use nilas_ir::{Access, Flags, Function, FunctionInfo, Inst, IntCond, LayoutId, Module, Op, Type, Update};
use nilas_isa::{
    Convention, Groups, Reg, RegClass, RegSet, ResultPointer, StackArguments, UnnamedRegisters, Widening,
};
use nilas_lower::legalize::{self, Abi, Leaf, SaveArea, StructClass, StructPart, VaList};
use nilas_lower::{AsmDialect, Constraint, FlagOutputs};

const XMM: [Reg; 8] = Reg::float(0).and_following();

/// C returns at most two of each class; the others are where LLVM puts them.
const RESULTS: [&[Reg]; 2] = [&[RAX, RDX, RCX], XMM.split_at(4).0];

pub static CONVENTION: Convention = Convention {
    arguments: [&[RDI, RSI, RDX, RCX, R8, R9], &XMM],
    results: RESULTS,
    clobbers: CALLER_SAVED,
    result_pointer: ResultPointer::Returned,
    environment: RAX,
    groups: Groups::LeaveRegisters,
    stack: StackArguments::Words,
    widening: Widening::To32Bits,
    unnamed: UnnamedRegisters::InSlot,
    float_count: Some(RAX),
    linker_scratch: RegSet::range(Reg::int(10), R11),
    check_scratch: R11,
};

static ABI: Abi = Abi {
    classify_argument,
    classify_result,
    int_results: RESULTS[0].len(),
    float_results: RESULTS[1].len(),
    f80_results: 2,
    has_wide_floats: true,
    words: None,
    va_list: VaList {
        size: 24,
        stack_field: 8,
        save_areas: Some([
            SaveArea { base_field: 16, cursor_field: 0, limit: 48, stride: 8 },
            SaveArea { base_field: 16, cursor_field: 4, limit: 176, stride: 16 },
        ]),
        overflow_closes_area: false,
        aligns_register_pairs: false,
        aligns_floats_as_members: false,
    },
};

pub static ASM_DIALECT: AsmDialect = {
    use Constraint::*;
    const WITH_HIGH_BYTE: RegSet = RegSet::range(RAX, RBX);
    const WITHOUT_PREFIX: RegSet = WITH_HIGH_BYTE.union(RegSet::range(RSI, RDI));
    #[rustfmt::skip]
    let letters = &[
        ('q', Class(RegClass::Int)), ('l', Class(RegClass::Int)),
        ('x', Class(RegClass::Float)), ('v', Class(RegClass::Float)),
        ('a', Fixed(RAX)), ('b', Fixed(RBX)), ('c', Fixed(RCX)), ('d', Fixed(RDX)),
        ('S', Fixed(RSI)), ('D', Fixed(RDI)),
        ('A', Fixed(RAX)), ('Q', OneOf(WITH_HIGH_BYTE)), ('R', OneOf(WITHOUT_PREFIX)),
        ('t', FloatStack(0)), ('u', FloatStack(1)), ('L', SomeImmediate),
        ('I', Range { min: 0, max: 31 }), ('J', Range { min: 0, max: 63 }), ('K', Range { min: -128, max: 127 }),
        ('M', Range { min: 0, max: 3 }), ('N', Range { min: 0, max: 255 }), ('O', Range { min: 0, max: 127 }),
        ('e', Range { min: -0x8000_0000, max: 0x7fff_ffff }), ('Z', Range { min: 0, max: 0xffff_ffff }),
    ];
    #[rustfmt::skip]
    let conditions = &[
        "a", "ae", "b", "be", "c", "e", "g", "ge", "l", "le", "o", "p", "s", "z",
        "na", "nae", "nb", "nbe", "nc", "ne", "ng", "nge", "nl", "nle", "no", "np", "ns", "nz",
    ];
    let read = |condition: &str, output| {
        format!("\n\tset{condition} ${{{output}:b}}\n\tmovzbl ${{{output}:b}}, ${{{output}:k}}")
    };
    AsmDialect {
        letters,
        register: named,
        flags: Some(FlagOutputs { conditions, read }),
        jump: "jmp",
        set: |output, number| format!("movl $${number}, ${output}"),
    }
};

/// The extensions beyond SSE2 that a function may use.
#[derive(Clone, Copy, Default)]
pub struct Features {
    pub popcnt: bool,
    pub lzcnt: bool,
    pub bmi1: bool,
    pub bmi2: bool,
    pub sse: SseLevel,
}

impl Features {
    pub fn of(function: &FunctionInfo) -> Features {
        let mut features = Features::default();
        for name in &function.features {
            match name.trim_start_matches('+') {
                "popcnt" => features.popcnt = true,
                "lzcnt" => features.lzcnt = true,
                "bmi" => features.bmi1 = true,
                "bmi2" => features.bmi2 = true,
                other => features.sse = features.sse.max(SseLevel::named(other)),
            }
        }
        features
    }
}

impl legalize::Target for Features {
    fn is_native(&self, inst: &Inst, operand: Type) -> bool {
        use Op::*;
        let is_word = matches!(operand, Type::I32 | Type::I64 | Type::PTR);
        let has_arithmetic = |ty| matches!(ty, Type::F32 | Type::F64 | Type::F80);
        match inst.op {
            And | Or | Xor | Zext | Sext | Trunc | Bitcast | Select | Freeze | Fneg | Fabs | Copysign => true,
            Icmp => operand != Type::I1 || !inst.get::<IntCond>().is_signed(),
            Add | Sub | Mul | Rotl | Rotr | Smin | Smax | Umin | Umax => operand != Type::I1,
            SaddOverflows | UaddOverflows | SsubOverflows | UsubOverflows => operand != Type::I1,
            Shl => is_word || operand != Type::I1 && inst.flags.contains(Flags::IN_RANGE),
            Lshr | Ashr | Smulh | Umulh | Sdiv | Udiv | Srem | Urem | Abs | Clz | Ctz => is_word,
            SmulOverflows | UmulOverflows => is_word,
            Popcount => is_word && self.popcnt,
            Bswap => operand.bits() >= 16,
            Fadd | Fsub | Fmul | Fdiv | Sqrt | Fcmp => has_arithmetic(operand),
            Floor | Ceil | Ftrunc | Nearest => {
                self.sse >= SseLevel::Sse41 && matches!(operand, Type::F32 | Type::F64)
            }
            Fconvert => has_arithmetic(operand) && has_arithmetic(inst.ty),
            Sitof => is_word && has_arithmetic(inst.ty),
            Ftosi => inst.flags.contains(Flags::IN_RANGE) && has_arithmetic(operand) && inst.ty != Type::I1,
            Atomic => inst.get::<Access>().update <= Update::Xor,
            _ => false,
        }
    }

    fn has_vector_operation(&self, function: &Function, inst: &Inst) -> bool {
        self.sse.has(function, inst)
    }

    fn stack_secret(&self) -> &'static str {
        "movq %fs:40, $0"
    }

    fn abi(&self) -> &'static Abi {
        &ABI
    }
}

fn classify_argument(module: &Module, layout: LayoutId) -> StructClass {
    match classify_result(module, layout) {
        StructClass::Registers(parts) if parts.iter().any(|part| part.ty == Type::F80) => StructClass::Stack,
        class => class,
    }
}

fn classify_result(module: &Module, layout: LayoutId) -> StructClass {
    let size = module.layouts[layout].size;
    if size > 16 || module.layouts[layout].shape == nilas_ir::Shape::Opaque {
        return StructClass::Stack;
    }
    let leaves = legalize::leaves(module, layout);
    let is_misaligned = |leaf: &Leaf| !leaf.offset.is_multiple_of(leaf.ty.align().into());
    let whole = |ty| StructClass::Registers([StructPart { offset: 0, ty }].into_iter().collect());
    if leaves.iter().any(is_misaligned) {
        return StructClass::Stack;
    }
    let within = |start: u64| {
        leaves
            .iter()
            .filter(move |leaf| leaf.offset < start + 8 && leaf.offset + u64::from(leaf.ty.bytes()) > start)
    };
    let has_integer = |start| within(start).any(|leaf| !leaf.ty.is_float_or_vector());
    if leaves.iter().any(|leaf| leaf.ty == Type::F80) && !(has_integer(0) && has_integer(8)) {
        return if leaves.len() == 1 { whole(Type::F80) } else { StructClass::Stack };
    }
    if !has_integer(0)
        && within(8).next().is_some()
        && within(8).all(|leaf| leaf.ty.bits() == 128 && !leaf.ty.is_int())
    {
        return whole(Type::F128);
    }
    let eightbytes = (0..size).step_by(8).filter(|&start| within(start).next().is_some());
    let part = |start| StructPart {
        offset: start as u32,
        ty: if has_integer(start) { Type::I64 } else { Type::F64 },
    };
    StructClass::Registers(eightbytes.map(part).collect())
}
