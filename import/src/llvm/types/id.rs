//! The id of a type, which says all there is to know of a scalar one.

use nilas_ir::Type;

pub const MAX_INT_BITS: u32 = 1 << 23;
pub const FIRST_COMPOUND: u32 = MAX_INT_BITS + 16;

/// An integer type is its width. The other simple types follow, and then the interned ones.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Default)]
pub struct Ty(pub(super) u32);

pub const SIMPLE_NAMES: [&str; 10] =
    ["ptr", "float", "double", "x86_fp80", "fp128", "half", "bfloat", "label", "metadata", "opaque"];

/// The Mach type for each width.
static INT_HOLDERS: [Type; 129] = {
    let mut types = [Type::VOID; 129];
    let mut bits = 1;
    while bits < types.len() {
        types[bits] = match bits {
            1 => Type::I1,
            2..=8 => Type::I8,
            9..=16 => Type::I16,
            17..=32 => Type::I32,
            33..=64 => Type::I64,
            _ => Type::I128,
        };
        bits += 1;
    }
    types
};

impl Ty {
    pub const VOID: Ty = Ty(0);
    pub const I1: Ty = Ty(1);
    pub const I8: Ty = Ty(8);
    pub const I32: Ty = Ty(32);
    pub const I64: Ty = Ty(64);
    pub const PTR: Ty = Ty(MAX_INT_BITS + 1);
    pub const FLOAT: Ty = Ty(MAX_INT_BITS + 2);
    pub const DOUBLE: Ty = Ty(MAX_INT_BITS + 3);
    pub const FP80: Ty = Ty(MAX_INT_BITS + 4);
    pub const FP128: Ty = Ty(MAX_INT_BITS + 5);
    pub const HALF: Ty = Ty(MAX_INT_BITS + 6);
    pub const BFLOAT: Ty = Ty(MAX_INT_BITS + 7);
    pub const LABEL: Ty = Ty(MAX_INT_BITS + 8);
    pub const OPAQUE: Ty = Ty(MAX_INT_BITS + 10);

    pub fn int(bits: u32) -> Ty {
        Ty(bits)
    }

    #[inline]
    pub fn is_int(self) -> bool {
        (1..=MAX_INT_BITS).contains(&self.0)
    }

    #[inline]
    pub fn is_float(self) -> bool {
        (Ty::FLOAT.0..=Ty::BFLOAT.0).contains(&self.0)
    }

    /// Whether it is an array, a vector, a struct or a function.
    #[inline]
    pub fn is_compound(self) -> bool {
        self.0 >= FIRST_COMPOUND
    }

    /// Whether it is an integer narrower than the Mach type that holds it.
    #[inline]
    pub fn is_odd(self) -> bool {
        self.0 < 128 && !matches!(self.0, 0 | 1 | 8 | 16 | 32 | 64)
    }

    /// The width of a scalar; 0 for anything else.
    #[inline]
    pub fn bits(self) -> u32 {
        match self.0.checked_sub(Ty::PTR.0) {
            None => self.0,
            Some(index) => [64, 32, 64, 80, 128, 16, 16].get(index as usize).copied().unwrap_or(0),
        }
    }

    /// The bits of a scalar of at most 128, all set.
    pub fn mask(self) -> u128 {
        u128::MAX.unbounded_shr(128u32.saturating_sub(self.bits()))
    }

    /// The Mach type that holds a scalar, or `VOID` if none does.
    #[inline(always)]
    pub fn mach(self) -> Type {
        match self {
            Ty::PTR => Type::PTR,
            Ty(..=128) => INT_HOLDERS[self.0 as usize],
            Ty::HALF => Type::I16,
            Ty::FLOAT => Type::F32,
            Ty::DOUBLE => Type::F64,
            Ty::FP80 => Type::F80,
            Ty::FP128 => Type::F128,
            _ => Type::VOID,
        }
    }
}
