//! The registers, numbered as they are encoded.
//!
//! t0 and t1 are never allocated: one instruction of the table may use them for itself. Processors also
//! take a jump through t0 for a return.

use nilas_isa::{Reg, RegClass, RegSet, RegisterFile, Short};

pub const ZERO: Reg = Reg::int(0);
pub const RA: Reg = Reg::int(1);
pub const SP: Reg = Reg::int(2);
/// A move from one stack slot to another goes through it.
pub const SCRATCH: Reg = Reg::int(5);
/// Holds an address or a distance that does not fit its instruction.
pub const FAR: Reg = Reg::int(6);
pub const T2: Reg = Reg::int(7);
pub const FP: Reg = Reg::int(8);
pub const BASE: Reg = Reg::int(9);
pub const A0: Reg = Reg::int(10);
pub const T5: Reg = Reg::int(30);
pub const FA0: Reg = Reg::float(10);

/// s0 to s11, and fs0 to fs11, have the same numbers.
const fn saved(class: RegClass) -> RegSet {
    RegSet(0x0ffc_0300 << (32 * class as u32))
}

const CALLEE_SAVED: RegSet = saved(RegClass::Int).union(saved(RegClass::Float)).union(RegSet::of(&[RA]));
const ALLOCATABLE: RegSet = RegSet::range(T2, Reg::float(31));
pub const CALLER_SAVED: RegSet = ALLOCATABLE.without(CALLEE_SAVED);
/// What the loader may change when it binds a function at its first call.
pub const LINKER_SCRATCH: RegSet =
    CALLER_SAVED.without(RegSet::of(&A0.and_following::<8>())).without(RegSet::of(&FA0.and_following::<8>()));

pub const FILE: RegisterFile = RegisterFile {
    allocatable: ALLOCATABLE,
    callee_saved: CALLEE_SAVED,
    half_saved: RegSet::EMPTY,
    frame_pointer: FP,
    base_pointer: BASE,
    // Most compressed instructions name only the registers from 8 to 15.
    last_choice: RegSet::of(&[T2]).union(RegSet::range(Reg::float(0), Reg::float(7))),
};

#[rustfmt::skip]
pub static NAMES: [&str; 64] = [
    "zero", "ra", "sp", "gp", "tp", "t0", "t1", "t2", "s0", "s1", "a0", "a1", "a2", "a3", "a4", "a5",
    "a6", "a7", "s2", "s3", "s4", "s5", "s6", "s7", "s8", "s9", "s10", "s11", "t3", "t4", "t5", "t6",
    "ft0", "ft1", "ft2", "ft3", "ft4", "ft5", "ft6", "ft7", "fs0", "fs1", "fa0", "fa1", "fa2", "fa3", "fa4", "fa5",
    "fa6", "fa7", "fs2", "fs3", "fs4", "fs5", "fs6", "fs7", "fs8", "fs9", "fs10", "fs11", "ft8", "ft9", "ft10", "ft11",
];

#[inline]
pub fn name(reg: Reg) -> Short {
    static SHORT: [Short; 64] = Short::each(&NAMES);
    SHORT[reg.index()]
}

/// By its name in the ABI, or by its number.
pub fn named(name: &str) -> Option<Reg> {
    let number = |prefix| name.strip_prefix(prefix)?.parse().ok().filter(|&number| number < 32);
    let listed = NAMES.iter().position(|&known| known == name).map(|index| Reg(index as u8));
    listed.or(number('x').map(Reg::int)).or(number('f').map(Reg::float)).or((name == "fp").then_some(FP))
}
