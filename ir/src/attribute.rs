//! What an instruction says beyond its operation and operands.

use crate::{AliasClass, RecordId, Symbol};
use strum::{EnumIter, EnumString, FromRepr, IntoStaticStr};

/// What an [`crate::Inst`] can have as its attribute: a condition, an [`Access`], an id or an `i64`.
pub trait Packed: Copy {
    #[doc(hidden)]
    fn pack(self) -> u64;
    #[doc(hidden)]
    fn unpack(bits: u64) -> Self;
}

macro_rules! packed_ids {
    ($($id:ty),*) => {$(
        impl Packed for $id {
            #[inline]
            fn pack(self) -> u64 {
                self.as_u32().into()
            }
            #[inline]
            fn unpack(bits: u64) -> Self {
                Self::from_u32(bits as u32)
            }
        }
    )*};
}
packed_ids!(
    Symbol,
    crate::SlotId,
    crate::Variable,
    crate::LayoutId,
    crate::CallId,
    crate::AsmId,
    crate::Register,
    crate::CasesId
);

macro_rules! keywords {
    ($($(#[$doc:meta])* $name:ident { $($variants:tt)* })*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
        #[derive(EnumIter, EnumString, FromRepr, IntoStaticStr)]
        #[strum(serialize_all = "snake_case")]
        #[repr(u8)]
        pub enum $name { $($variants)* }

        impl Packed for $name {
            #[inline]
            fn pack(self) -> u64 {
                self as u64
            }
            #[inline]
            fn unpack(bits: u64) -> Self {
                Self::from_repr(bits as u8).expect("the attribute is of its operation's kind")
            }
        }
    )*};
}

keywords! {
    /// A comparison of integers. Each stands beside its negation.
    IntCond {
        /// Equal.
        Eq,
        /// Not equal.
        Ne,
        /// `<`, signed.
        Slt,
        /// `>=`, signed.
        Sge,
        /// `>`, signed.
        Sgt,
        /// `<=`, signed.
        Sle,
        /// `<`, unsigned.
        Ult,
        /// `>=`, unsigned.
        Uge,
        /// `>`, unsigned.
        Ugt,
        /// `<=`, unsigned.
        Ule,
    }

    /// A comparison of floats. Its bits are the outcomes it accepts: 1 equal, 2 greater, 4 less,
    /// 8 unordered.
    FloatCond {
        /// `==`, as in C: false with a NaN, like all that start with `O`.
        Oeq = 1,
        /// `>`.
        Ogt,
        /// `>=`.
        Oge,
        /// `<`.
        Olt,
        /// `<=`.
        Ole,
        /// Less or greater.
        One,
        /// Neither is a NaN.
        Ord,
        /// Either is a NaN.
        Uno,
        /// `==`, or either is a NaN.
        Ueq,
        /// `>`, or either is a NaN.
        Ugt,
        /// `>=`, or either is a NaN.
        Uge,
        /// `<`, or either is a NaN.
        Ult,
        /// `<=`, or either is a NaN.
        Ule,
        /// `!=`, as in C: true with a NaN.
        Une,
    }

    /// How an access is ordered against other threads', as in C11.
    Ordering {
        /// Not atomic, so a race is undefined.
        Plain,
        /// Atomic, but it orders nothing else.
        Relaxed,
        /// No later access happens before it.
        Acquire,
        /// No earlier access happens after it.
        Release,
        /// Both of those.
        AcqRel,
        /// Both, and all threads see all such accesses in one order.
        SeqCst,
    }

    /// What an `atomic` instruction stores, given the old value and its operand.
    Update {
        /// The operand.
        Swap,
        /// Their sum, which wraps.
        Add,
        /// The old value less the operand.
        Sub,
        /// `old & operand`.
        And,
        /// `old | operand`.
        Or,
        /// `old ^ operand`.
        Xor,
        /// `!(old & operand)`.
        Nand,
        /// The lesser, as signed numbers.
        Smin,
        /// The greater, as signed numbers.
        Smax,
        /// The lesser, as unsigned numbers.
        Umin,
        /// The greater, as unsigned numbers.
        Umax,
    }
}

impl IntCond {
    /// The comparison that holds exactly when this one does not.
    #[inline]
    pub fn negated(self) -> IntCond {
        IntCond::unpack(self.pack() ^ 1)
    }

    /// The same comparison with its operands exchanged.
    #[inline]
    pub fn swapped(self) -> IntCond {
        use IntCond::*;
        [Eq, Ne, Sgt, Sle, Slt, Sge, Ugt, Ule, Ult, Uge][self as usize]
    }

    /// Whether it orders its operands as signed numbers. `Eq` and `Ne` do not.
    #[inline]
    pub fn is_signed(self) -> bool {
        (IntCond::Slt..=IntCond::Sle).contains(&self)
    }
}

impl FloatCond {
    /// The comparison that holds exactly when this one does not, with a NaN too.
    pub fn negated(self) -> FloatCond {
        FloatCond::unpack(self.pack() ^ 15)
    }

    /// The same comparison with its operands exchanged.
    pub fn swapped(self) -> FloatCond {
        let bits = self.pack();
        FloatCond::unpack(bits & 9 | (bits & 2) << 1 | (bits & 4) >> 1)
    }
}

impl Packed for i64 {
    #[inline]
    fn pack(self) -> u64 {
        self as u64
    }
    #[inline]
    fn unpack(bits: u64) -> i64 {
        bits as i64
    }
}

bitflags::bitflags! {
    /// Promises about an instruction. Its result is poison when one is broken.
    #[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Default)]
    pub struct Flags: u8 {
        /// No signed wrap.
        const NSW = 1;
        /// No unsigned wrap.
        const NUW = 1 << 1;
        /// A division or right shift drops no set bit.
        const EXACT = 1 << 2;
        /// A shift's count is below the width, or a float fits the integer it is converted to.
        const IN_RANGE = 1 << 3;
        /// The operand of `clz` or `ctz` is not 0.
        const NONZERO = 1 << 4;
        /// The operands of `or` share no set bit.
        const DISJOINT = 1 << 5;
        /// The operand of `zext` or `uitof` is not negative.
        const NONNEG = 1 << 6;
        /// No promise: legalising puts this mark on a root, in place of the type `ref`.
        #[doc(hidden)]
        const ROOT = 1 << 7;
    }
}

/// How an instruction touches memory.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Access {
    /// The address is a multiple of two to this power.
    pub align_log2: u8,
    /// It happens just as written: never removed, merged or moved past another such.
    pub is_volatile: bool,
    /// The memory never changes once it can be loaded.
    pub is_immutable: bool,
    /// A load that is poison only if all its bytes are. Otherwise those that are read as `undef`.
    pub is_partial: bool,
    /// Any but `Plain` makes it atomic, and its address must then be naturally aligned.
    pub ordering: Ordering,
    /// Only `atomic` reads it.
    pub update: Update,
    /// It overlaps only accesses of this class, and of those around and within it.
    pub class: AliasClass,
}

impl Access {
    /// An ordinary access that promises nothing, not even alignment.
    pub const PLAIN: Access = Access {
        align_log2: 0,
        is_volatile: false,
        is_immutable: false,
        is_partial: false,
        ordering: Ordering::Plain,
        update: Update::Swap,
        class: AliasClass::ALL,
    };

    /// Neither volatile nor atomic, so that it may be removed, merged or moved.
    #[inline]
    pub fn is_plain(self) -> bool {
        !self.is_volatile && self.ordering == Ordering::Plain
    }
}

impl Packed for Access {
    #[inline]
    fn pack(self) -> u64 {
        let marks =
            u8::from(self.is_volatile) | u8::from(self.is_immutable) << 1 | u8::from(self.is_partial) << 2;
        let low = u32::from_le_bytes([self.align_log2, marks, self.ordering as u8, self.update as u8]);
        u64::from(low) | u64::from(self.class.0) << 32
    }

    #[inline]
    fn unpack(bits: u64) -> Access {
        Access {
            align_log2: bits as u8,
            is_volatile: bits & 1 << 8 != 0,
            is_immutable: bits & 1 << 9 != 0,
            is_partial: bits & 1 << 10 != 0,
            ordering: Ordering::unpack(bits >> 16),
            update: Update::unpack(bits >> 24),
            class: AliasClass((bits >> 32) as u32),
        }
    }
}

/// A place in a function that `jump_indirect` can reach. The front end chooses the numbers.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Label {
    /// The function whose `jump_indirect` has the case.
    pub function: Symbol,
    /// The case.
    pub number: u32,
}

impl Packed for Label {
    fn pack(self) -> u64 {
        self.function.pack() | u64::from(self.number) << 32
    }
    fn unpack(bits: u64) -> Label {
        Label { function: Symbol::unpack(bits), number: (bits >> 32) as u32 }
    }
}

/// A record type, one of its variants and one of that variant's fields. What an operation does not
/// need is 0.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Member {
    /// The record type.
    pub record: RecordId,
    /// An index into its variants.
    pub variant: u16,
    /// An index into that variant's fields.
    pub field: u16,
}

impl Packed for Member {
    fn pack(self) -> u64 {
        u64::from(self.record.as_u32()) | u64::from(self.variant) << 32 | u64::from(self.field) << 48
    }
    fn unpack(bits: u64) -> Member {
        let record = RecordId::from_u32(bits as u32);
        Member { record, variant: (bits >> 32) as u16, field: (bits >> 48) as u16 }
    }
}
