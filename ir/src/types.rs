//! The types of values.

use crate::RecordId;

/// The type of a value: a scalar, or a record held by value.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Default)]
pub struct Type(u16);

const SCALAR_NAMES: [&str; 13] =
    ["void", "i1", "i8", "i16", "i32", "i64", "i128", "ptr", "f32", "f64", "f80", "f128", "ref"];
const SCALAR_BITS: [u8; 13] = [0, 1, 8, 16, 32, 64, 128, 64, 32, 64, 80, 128, 64];
const FIRST_RECORD: u16 = 256;

impl Type {
    /// The type of an instruction that defines no value.
    pub const VOID: Type = Type(0);
    pub const I1: Type = Type(1);
    pub const I8: Type = Type(2);
    pub const I16: Type = Type(3);
    pub const I32: Type = Type(4);
    pub const I64: Type = Type(5);
    pub const I128: Type = Type(6);
    pub const PTR: Type = Type(7);
    pub const F32: Type = Type(8);
    pub const F64: Type = Type(9);
    pub const F80: Type = Type(10);
    pub const F128: Type = Type(11);
    /// A pointer that a collector may move, or a word that it knows to be no pointer.
    pub const REF: Type = Type(12);

    /// How many record types a module may declare.
    pub const MAX_RECORDS: usize = (u16::MAX - FIRST_RECORD) as usize;

    /// Every type but `VOID` and the records.
    pub fn scalars() -> impl Iterator<Item = Type> {
        (1..SCALAR_NAMES.len() as u16).map(Type)
    }

    /// The integer type of exactly this width, if Mach has one.
    pub fn int(bits: u32) -> Option<Type> {
        Type::scalars().find(|ty| ty.is_int() && ty.bits() == bits)
    }

    /// The type of a record held by value.
    pub fn record(id: RecordId) -> Type {
        Type(FIRST_RECORD + id.as_u32() as u16)
    }

    #[inline]
    pub fn as_record(self) -> Option<RecordId> {
        self.0.checked_sub(FIRST_RECORD).map(|index| RecordId::from_u32(index.into()))
    }

    #[inline]
    pub fn is_int(self) -> bool {
        (Type::I1.0..=Type::I128.0).contains(&self.0)
    }

    #[inline]
    pub fn is_float(self) -> bool {
        (Type::F32.0..=Type::F128.0).contains(&self.0)
    }

    /// The width of a scalar; 0 for anything else.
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

    /// How the text format writes a scalar.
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
