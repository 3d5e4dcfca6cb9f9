//! Tells one function's ids from another's.
//!
//! Every function counts its values, handlers and variables from 0, so a stray id would often name
//! something. The builder hands them out displaced by an amount that follows from the function's symbol.
//! A stray one then comes back far out of range, unless the two functions' ranges overlap: among a
//! thousand functions, that takes one with 400,000 values.

use crate::Symbol;
use cranelift_entity::EntityRef;

/// Set in each id that is handed out, which keeps it apart from raw ids and from the reserved ones.
const MARK: u32 = 1 << 30;
const MASK: u32 = MARK - 1;
/// The range divided by the golden ratio, whose multiples stay far from each other.
const STRIDE: u32 = 663_608_943;

/// The displacement, or `None` if ids are handed out as they are.
#[derive(Clone, Copy)]
pub(super) struct Brand(Option<u32>);

impl Brand {
    pub const NONE: Brand = Brand(None);

    pub fn of(symbol: Symbol) -> Brand {
        Brand(Some(symbol.as_u32().wrapping_mul(STRIDE)))
    }

    #[inline]
    pub fn put<T: EntityRef>(self, raw: T) -> T {
        self.0.map_or(raw, |base| T::new(((raw.index() as u32).wrapping_add(base) & MASK | MARK) as usize))
    }

    /// The raw id, which is out of range if another builder handed this one out.
    #[inline]
    pub fn strip<T: EntityRef>(self, id: T) -> T {
        let Some(base) = self.0 else { return id };
        let bits = id.index() as u32;
        T::new(if bits & !MASK == MARK { bits.wrapping_sub(base) & MASK } else { MARK } as usize)
    }

    #[inline]
    pub fn is_none(self) -> bool {
        self.0.is_none()
    }
}
