//! Hashes that put keys side by side if they differ only in the end of a number, as `%t120` and `%t121` do.
//!
//! Such keys are met at about the same time. In a table that is larger than the cache, only the first of them
//! then waits for memory.

use rustc_hash::FxBuildHasher;
use std::hash::{BuildHasher, BuildHasherDefault, Hash, Hasher};

/// For a table whose keys write one of the hashes below.
pub type Prehashed = BuildHasherDefault<Written>;

#[derive(Default)]
pub struct Written(u64);

impl Hasher for Written {
    #[inline]
    fn finish(&self) -> u64 {
        self.0
    }

    #[inline]
    fn write_u64(&mut self, hash: u64) {
        self.0 = hash;
    }

    fn write(&mut self, _: &[u8]) {
        unreachable!("a key writes its hash as one `u64`")
    }
}

/// A table finds the bucket by a hash's low bits, and tells its neighbours apart by the top seven.
#[inline(always)]
fn beside(family: impl Hash, member: u64) -> u64 {
    FxBuildHasher.hash_one(family).wrapping_add(member | member << 57)
}

#[inline]
pub fn hash_name(name: &[u8]) -> u64 {
    match name.iter().rposition(u8::is_ascii_digit) {
        Some(at) => beside((&name[..at], &name[at + 1..]), (name[at] - b'0').into()),
        None => beside(name, 0),
    }
}

/// The same for a name of at most eight bytes, the first lowest.
#[inline(always)]
pub fn hash_short_name(name: u64) -> u64 {
    // Of the bytes in names, only a digit has the bits 0x30 without 0x40.
    let digits = name >> 4 & name >> 5 & !(name >> 6) & u64::from_le_bytes([1; 8]);
    let shift = (digits | 1).ilog2();
    let member = name >> shift & 0xf;
    beside(name ^ member << shift, member)
}
