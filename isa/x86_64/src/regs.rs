//! The registers, numbered as they are encoded.

use nilas_isa::{Reg, RegSet, RegisterFile, Short};

pub const RAX: Reg = Reg::int(0);
pub const RCX: Reg = Reg::int(1);
pub const RDX: Reg = Reg::int(2);
pub const RBX: Reg = Reg::int(3);
pub const RSP: Reg = Reg::int(4);
pub const RBP: Reg = Reg::int(5);
pub const RSI: Reg = Reg::int(6);
pub const RDI: Reg = Reg::int(7);
pub const R8: Reg = Reg::int(8);
pub const R9: Reg = Reg::int(9);
pub const R11: Reg = Reg::int(11);
pub const R12: Reg = Reg::int(12);
pub const R15: Reg = Reg::int(15);

/// Never allocated: a move from one stack slot to another goes through it.
pub const SCRATCH: Reg = Reg::float(15);

const ALLOCATABLE: RegSet =
    RegSet::range(RAX, R15).without(RegSet::of(&[RSP])).union(RegSet::range(Reg::float(0), Reg::float(14)));
const CALLEE_SAVED: RegSet = RegSet::of(&[RBX, RBP]).union(RegSet::range(R12, R15));
pub const CALLER_SAVED: RegSet = ALLOCATABLE.without(CALLEE_SAVED);

pub const FILE: RegisterFile = RegisterFile {
    allocatable: ALLOCATABLE,
    callee_saved: CALLEE_SAVED,
    half_saved: RegSet::EMPTY,
    frame_pointer: RBP,
    base_pointer: RBX,
    // As a base it costs a byte.
    last_choice: RegSet::of(&[R12]),
};

/// The integer registers' names at 1, 2, 4 and 8 bytes.
#[rustfmt::skip]
const INT_NAMES: [[&str; 16]; 4] = [
    ["al", "cl", "dl", "bl", "spl", "bpl", "sil", "dil",
     "r8b", "r9b", "r10b", "r11b", "r12b", "r13b", "r14b", "r15b"],
    ["ax", "cx", "dx", "bx", "sp", "bp", "si", "di",
     "r8w", "r9w", "r10w", "r11w", "r12w", "r13w", "r14w", "r15w"],
    ["eax", "ecx", "edx", "ebx", "esp", "ebp", "esi", "edi",
     "r8d", "r9d", "r10d", "r11d", "r12d", "r13d", "r14d", "r15d"],
    ["rax", "rcx", "rdx", "rbx", "rsp", "rbp", "rsi", "rdi",
     "r8", "r9", "r10", "r11", "r12", "r13", "r14", "r15"],
];

/// The second bytes of the first four registers, which only inline assembly names.
pub const HIGH_BYTE_NAMES: [&str; 4] = ["ah", "ch", "dh", "bh"];

#[rustfmt::skip]
const FLOAT_NAMES: [&str; 16] = [
    "xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7",
    "xmm8", "xmm9", "xmm10", "xmm11", "xmm12", "xmm13", "xmm14", "xmm15",
];

pub static NAMES: [&str; 64] = {
    let (mut names, mut number) = ([""; 64], 0);
    while number < 16 {
        names[Reg::int(number).index()] = INT_NAMES[3][number as usize];
        names[Reg::float(number).index()] = FLOAT_NAMES[number as usize];
        number += 1;
    }
    names
};

/// The name of so many of a register's lower bytes.
#[inline]
pub fn name(reg: Reg, size: u8) -> Short {
    static BY_SIZE: [[Short; 4]; Reg::COUNT] = {
        let (mut names, mut index) = ([[Short::new(""); 4]; Reg::COUNT], 0);
        while index < 4 * Reg::COUNT {
            let (reg, size) = (index / 4, index % 4);
            names[reg][size] = Short::new(if reg < 16 { INT_NAMES[size][reg] } else { NAMES[reg] });
            index += 1;
        }
        names
    };
    BY_SIZE[reg.index()][size.trailing_zeros().min(3) as usize]
}

pub fn dwarf_number(reg: Reg) -> u8 {
    match reg.0 {
        number @ ..8 => [0, 2, 1, 3, 7, 6, 4, 5][usize::from(number)],
        number @ ..32 => number,
        _ => 17 + reg.number(),
    }
}

/// The register that has this name, or a part of this name.
pub fn named(name: &str) -> Option<Reg> {
    let number = |names: &[&str]| names.iter().position(|&known| known == name).map(|number| number as u8);
    let int = INT_NAMES.iter().find_map(|names| number(names)).or_else(|| number(&HIGH_BYTE_NAMES));
    let wide_float =
        || name.strip_prefix("ymm").or(name.strip_prefix("zmm"))?.parse().ok().filter(|&number| number < 16);
    int.map(Reg::int).or_else(|| number(&FLOAT_NAMES).or_else(wide_float).map(Reg::float))
}
