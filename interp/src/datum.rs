//! What a value is while a function runs.

use crate::stop::{Result, Stop};
use nilas_ir::Type;
use std::rc::Rc;

/// A value while a function runs: an argument or a result.
#[derive(Clone, PartialEq, Eq, Debug)]
pub enum Datum {
    /// An integer, pointer, float or vector, by its bits.
    Scalar {
        /// Zero-extended, and 0 wherever `undef` is set.
        bits: u128,
        /// The bits that come from `undef`, and so may be anything.
        undef: u128,
    },
    /// A vector of which some bytes are poison, but not all. Any other vector is as a scalar.
    Spoilt {
        /// As a scalar's, and 0 wherever `poison` is set.
        bits: u128,
        /// The bits that come from `undef`.
        undef: u128,
        /// Every bit of each byte that is poison.
        poison: u128,
    },
    /// A record held by value, or the several results of a call.
    Record {
        /// The index of its variant.
        tag: u16,
        /// That variant's, in order.
        fields: Rc<[Datum]>,
    },
    /// A value on which nothing may depend.
    Poison,
}

impl Datum {
    /// A scalar with exactly these bits, which must fit its type.
    pub fn known(bits: u128) -> Datum {
        Datum::Scalar { bits, undef: 0 }
    }

    /// The bits of a scalar that has no poison or `undef` in it.
    pub fn bits(&self) -> Option<u128> {
        if let Datum::Scalar { bits, undef: 0 } = *self { Some(bits) } else { None }
    }

    pub(crate) fn address(address: u64) -> Datum {
        Datum::known(address.into())
    }

    pub(crate) fn partly_known(ty: Type, bits: u128, undef: u128) -> Datum {
        Datum::Scalar { bits: bits & !undef & ty.mask(), undef: undef & ty.mask() }
    }

    /// So many bytes of a scalar or a vector, from `start` on. One poison byte spoils them all.
    pub fn slice(&self, start: usize, bytes: usize) -> Datum {
        let cut = |all: u128| all >> (8 * start) & u128::MAX >> (128 - 8 * bytes);
        match *self {
            Datum::Spoilt { poison, .. } if cut(poison) != 0 => Datum::Poison,
            Datum::Scalar { bits, undef } | Datum::Spoilt { bits, undef, .. } => {
                Datum::Scalar { bits: cut(bits), undef: cut(undef) }
            }
            _ => Datum::Poison,
        }
    }

    /// The vector of these lanes, which have so many bytes each. Any lanes that are left are 0.
    pub(crate) fn vector(bytes: usize, lanes: impl IntoIterator<Item = Datum>) -> Datum {
        let (mut bits, mut undef, mut poison) = (0, 0, 0);
        for (lane, shift) in lanes.into_iter().zip((0..128).step_by(8 * bytes)) {
            let mask = u128::MAX >> (128 - 8 * bytes);
            match lane {
                Datum::Scalar { bits: known, undef: unknown } => {
                    bits |= (known & mask) << shift;
                    undef |= (unknown & mask) << shift;
                }
                _ => poison |= mask << shift,
            }
        }
        match poison {
            0 => Datum::Scalar { bits, undef },
            u128::MAX => Datum::Poison,
            _ => Datum::Spoilt { bits, undef, poison },
        }
    }

    /// Of a record held by value too, whose tag and fields are then `undef`.
    pub(crate) fn undef(ty: Type) -> Datum {
        Datum::Scalar { bits: 0, undef: if ty.as_record().is_some() { u128::MAX } else { ty.mask() } }
    }

    /// The bits of a value on which the program's behaviour is about to depend.
    pub(crate) fn observe(&self, role: &str) -> Result<u128> {
        self.bits().ok_or_else(|| match self {
            Datum::Poison => Stop::undefined(format_args!("{role} is poison")),
            _ => Stop::undefined(format_args!("{role} depends on `undef` or on uninitialised memory")),
        })
    }

    pub(crate) fn observe_address(&self) -> Result<u64> {
        Ok(self.observe("the address")? as u64)
    }
}
