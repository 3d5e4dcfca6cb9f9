//! What is known of a symbol's data while compiling.

use crate::{Module, Piece, Place, Symbol, Type};

/// How many pieces of a symbol's data are searched for one load.
const MAX_PIECES: usize = 1024;

/// What a load finds in constant data.
pub enum Contents {
    /// A number, by its bits.
    Number(u128),
    /// A pointer into a symbol.
    Address {
        /// The symbol.
        symbol: Symbol,
        /// In bytes, from its start.
        offset: i64,
    },
}

impl Module {
    /// How many bytes of a symbol are sure to exist.
    pub fn data_size(&self, symbol: Symbol) -> u64 {
        let pieces = self[symbol].as_data().map_or(&[][..], |data| &data.pieces);
        pieces.iter().take(MAX_PIECES).map(Piece::size).fold(0, u64::saturating_add)
    }

    /// `None` unless the data is constant, and a load of this type finds one number or one address.
    pub fn read_constant(&self, symbol: Symbol, offset: i64, ty: Type) -> Option<Contents> {
        let data = self[symbol].as_data().filter(|data| data.is_constant)?;
        if self.is_replaceable(symbol) {
            return None;
        }
        let mut skip = u64::try_from(offset).ok()?;
        let (mut bytes, mut found, wanted) = ([0; 16], 0, ty.bytes() as usize);
        for piece in data.pieces.iter().take(MAX_PIECES) {
            let size = piece.size();
            if skip >= size {
                skip -= size;
                continue;
            }
            let count = (size - skip).min((wanted - found) as u64) as usize;
            match *piece {
                Piece::Bytes(ref all) => {
                    bytes[found..][..count].copy_from_slice(&all[skip as usize..][..count])
                }
                Piece::Zeros(_) => {}
                Piece::Address { target: Place::Symbol(symbol), offset } if ty == Type::PTR && count == 8 => {
                    let is_plain = self[symbol].as_data().is_none_or(|data| !data.is_thread_local);
                    return is_plain.then_some(Contents::Address { symbol, offset });
                }
                _ => return None,
            }
            (skip, found) = (0, found + count);
            if found == wanted {
                return Some(Contents::Number(u128::from_le_bytes(bytes)));
            }
        }
        None
    }
}
