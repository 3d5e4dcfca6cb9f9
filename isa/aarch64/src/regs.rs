//! The registers, numbered as they are encoded.
//!
//! x16 and x17 are never allocated: a linker's veneer may overwrite them on any jump, and one instruction
//! of the table may use them for itself. Nor is x18, which a platform may reserve.

use nilas_isa::{Print, Reg, RegClass, RegSet, RegisterFile, Text, put};

pub const X0: Reg = Reg::int(0);
pub const X1: Reg = Reg::int(1);
pub const X8: Reg = Reg::int(8);
pub const X9: Reg = Reg::int(9);
pub const X10: Reg = Reg::int(10);
/// Holds an address or a distance that does not fit its instruction.
pub const FAR: Reg = Reg::int(16);
/// A move from one stack slot to another goes through it.
pub const SCRATCH: Reg = Reg::int(17);
pub const BASE: Reg = Reg::int(19);
pub const FP: Reg = Reg::int(29);
pub const LR: Reg = Reg::int(30);
pub const SP: Reg = Reg::int(31);

const HALF_SAVED: RegSet = RegSet::range(Reg::float(8), Reg::float(15));
const CALLEE_SAVED: RegSet = RegSet::range(BASE, LR).union(HALF_SAVED);
const ALLOCATABLE: RegSet =
    RegSet::range(X0, Reg::int(15)).union(RegSet::range(BASE, FP)).union(RegClass::Float.all());
pub const CALLER_SAVED: RegSet = ALLOCATABLE.without(CALLEE_SAVED);
/// What the loader may change when it binds a function at its first call.
pub const LINKER_SCRATCH: RegSet =
    RegSet::range(X9, SCRATCH).union(RegSet::range(Reg::float(16), Reg::float(31)));

pub const FILE: RegisterFile = RegisterFile {
    allocatable: ALLOCATABLE,
    callee_saved: CALLEE_SAVED,
    half_saved: HALF_SAVED,
    frame_pointer: FP,
    base_pointer: BASE,
    last_choice: RegSet::of(&[FP]),
};

#[rustfmt::skip]
pub static NAMES: [&str; 64] = [
    "x0", "x1", "x2", "x3", "x4", "x5", "x6", "x7", "x8", "x9", "x10", "x11", "x12", "x13", "x14", "x15",
    "x16", "x17", "x18", "x19", "x20", "x21", "x22", "x23", "x24", "x25", "x26", "x27", "x28", "x29", "x30", "sp",
    "v0", "v1", "v2", "v3", "v4", "v5", "v6", "v7", "v8", "v9", "v10", "v11", "v12", "v13", "v14", "v15",
    "v16", "v17", "v18", "v19", "v20", "v21", "v22", "v23", "v24", "v25", "v26", "v27", "v28", "v29", "v30", "v31",
];

/// A register under the name that covers so many of its lower bytes. It prints with [`put!`].
#[derive(Clone, Copy)]
pub struct Sized(pub Reg, pub u8);

impl Print for Sized {
    #[inline]
    fn print(self, text: &mut Text) {
        let Sized(reg, size) = self;
        let name = NAMES[reg.index()];
        match reg.class() {
            RegClass::Int if size > 4 => put!(*text, name),
            RegClass::Int => put!(*text, 'w', &name[1..]),
            RegClass::Float => put!(*text, ['b', 'h', 's', 'd', 'q'][size.ilog2() as usize], &name[1..]),
        }
    }
}

/// The register that has this name, or a part of this name.
pub fn named(name: &str) -> Option<Reg> {
    let number = |digits: &str, count| digits.parse().ok().filter(|&number| number < count);
    match (name, name.split_at_checked(1)?) {
        ("fp", _) => Some(FP),
        ("lr", _) => Some(LR),
        (_, ("x" | "w" | "r", digits)) => number(digits, 31).map(Reg::int),
        (_, ("v" | "q" | "d" | "s" | "h" | "b", digits)) => number(digits, 32).map(Reg::float),
        _ => None,
    }
}
