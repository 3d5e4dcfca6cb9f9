//! The types of values.

use crate::RecordId;

/// The type of a value: a scalar, a vector, or a record held by value.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Default)]
pub struct Type(u16);

#[rustfmt::skip]
const SCALAR_NAMES: [&str; 19] = [
    "void", "i1", "i8", "i16", "i32", "i64", "i128", "ptr", "f32", "f64", "f80", "f128", "ref",
    "i8x16", "i16x8", "i32x4", "i64x2", "f32x4", "f64x2",
];
const SCALAR_BITS: [u8; 19] =
    [0, 1, 8, 16, 32, 64, 128, 64, 32, 64, 80, 128, 64, 128, 128, 128, 128, 128, 128];
const LANES: [Type; 6] = [Type::I8, Type::I16, Type::I32, Type::I64, Type::F32, Type::F64];
const FIRST_RECORD: u16 = 256;

impl Type {
    /// The type of an instruction that defines no value.
    pub const VOID: Type = Type(0);
    /// A truth value. In memory it is a byte that holds 0 or 1.
    pub const I1: Type = Type(1);
    /// An integer of 8 bits. Operations have a sign, and types have none.
    pub const I8: Type = Type(2);
    /// An integer of 16 bits.
    pub const I16: Type = Type(3);
    /// An integer of 32 bits.
    pub const I32: Type = Type(4);
    /// An integer of 64 bits.
    pub const I64: Type = Type(5);
    /// An integer of 128 bits.
    pub const I128: Type = Type(6);
    /// An address, of 64 bits.
    pub const PTR: Type = Type(7);
    /// IEEE 754's binary32: C's `float`.
    pub const F32: Type = Type(8);
    /// IEEE 754's binary64: C's `double`.
    pub const F64: Type = Type(9);
    /// The x87's float, only on x86-64. It has 10 bytes in a space of 16.
    pub const F80: Type = Type(10);
    /// IEEE 754's binary128.
    pub const F128: Type = Type(11);
    /// A pointer that a collector may move, or a word that it knows to be no pointer.
    pub const REF: Type = Type(12);
    /// A vector of sixteen `i8`s. Every vector has 128 bits, with lane 0 at the lowest address.
    pub const I8X16: Type = Type(13);
    /// A vector of eight `i16`s.
    pub const I16X8: Type = Type(14);
    /// A vector of four `i32`s.
    pub const I32X4: Type = Type(15);
    /// A vector of two `i64`s.
    pub const I64X2: Type = Type(16);
    /// A vector of four `f32`s.
    pub const F32X4: Type = Type(17);
    /// A vector of two `f64`s.
    pub const F64X2: Type = Type(18);

    /// How many record types a module may declare.
    pub const MAX_RECORDS: usize = (u16::MAX - FIRST_RECORD) as usize;

    /// Every type but `VOID`, the vectors and the records.
    pub fn scalars() -> impl Iterator<Item = Type> {
        (1..Type::I8X16.0).map(Type)
    }

    /// Every vector type.
    pub fn vectors() -> impl Iterator<Item = Type> {
        (Type::I8X16.0..=Type::F64X2.0).map(Type)
    }

    /// The scalars and the vectors.
    pub fn built_in() -> impl Iterator<Item = Type> {
        (1..SCALAR_NAMES.len() as u16).map(Type)
    }

    /// The vector whose lanes have this type, if Mach has one.
    #[inline]
    pub fn vector(lane: Type) -> Option<Type> {
        LANES.iter().position(|&known| known == lane).map(|index| Type(Type::I8X16.0 + index as u16))
    }

    /// The integer type of exactly this width, if Mach has one.
    pub fn int(bits: u32) -> Option<Type> {
        Type::scalars().find(|ty| ty.is_int() && ty.bits() == bits)
    }

    /// The type of a record held by value.
    pub fn record(id: RecordId) -> Type {
        Type(FIRST_RECORD + id.as_u32() as u16)
    }

    /// The record type, if this is a record held by value.
    #[inline]
    pub fn as_record(self) -> Option<RecordId> {
        self.0.checked_sub(FIRST_RECORD).map(|index| RecordId::from_u32(index.into()))
    }

    /// Whether it is one of `I1` to `I128`. A pointer or a vector is not.
    #[inline]
    pub fn is_int(self) -> bool {
        (Type::I1.0..=Type::I128.0).contains(&self.0)
    }

    /// Whether it is a scalar float.
    #[inline]
    pub fn is_float(self) -> bool {
        (Type::F32.0..=Type::F128.0).contains(&self.0)
    }

    /// Whether it has lanes.
    #[inline]
    pub fn is_vector(self) -> bool {
        (Type::I8X16.0..=Type::F64X2.0).contains(&self.0)
    }

    /// Whether it belongs in a float register, on a target that has one for it.
    #[inline]
    #[doc(hidden)]
    pub fn is_float_or_vector(self) -> bool {
        self.is_float() || self.is_vector()
    }

    /// The type of a vector's lanes, or else the type itself.
    #[inline]
    pub fn lane(self) -> Type {
        LANES.get(usize::from(self.0.wrapping_sub(Type::I8X16.0))).copied().unwrap_or(self)
    }

    /// 1 for what is no vector.
    #[inline]
    pub fn lane_count(self) -> usize {
        if self.is_vector() { 16 >> self.lane().bytes().trailing_zeros() } else { 1 }
    }

    /// The vector of integers that has as many lanes as this one.
    #[inline]
    pub fn with_int_lanes(self) -> Type {
        match self {
            Type::F32X4 => Type::I32X4,
            Type::F64X2 => Type::I64X2,
            _ => self,
        }
    }

    /// The width of a scalar or a vector; 0 for anything else.
    #[inline]
    pub fn bits(self) -> u32 {
        SCALAR_BITS.get(usize::from(self.0)).map_or(0, |&bits| bits.into())
    }

    /// How many bytes a load or store of a scalar touches.
    #[inline]
    pub fn bytes(self) -> u32 {
        self.bits().div_ceil(8)
    }

    /// The natural alignment of a scalar, which is also its size in an array.
    #[inline]
    pub fn align(self) -> u32 {
        self.bytes().next_power_of_two()
    }

    /// A scalar's bits, all set.
    #[inline]
    pub fn mask(self) -> u128 {
        u128::MAX.unbounded_shr(128 - self.bits())
    }

    /// How the text format writes a scalar or a vector.
    pub fn scalar_name(self) -> Option<&'static str> {
        SCALAR_NAMES.get(usize::from(self.0)).copied()
    }
}

impl std::fmt::Display for Type {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self.as_record() {
            Some(record) => record.fmt(f),
            None => f.write_str(SCALAR_NAMES[usize::from(self.0)]),
        }
    }
}

impl std::fmt::Debug for Type {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        std::fmt::Display::fmt(self, f)
    }
}
