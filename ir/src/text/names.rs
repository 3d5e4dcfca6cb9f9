//! A table of the names in a text. Most are short enough to be their own key, which saves comparing bytes.

use crate::neighbours::{Prehashed, hash_name, hash_short_name};
use std::collections::HashMap;
use std::hash::{Hash, Hasher};

/// Maps names, which have no NUL, to small values.
pub struct NameMap<'s, T> {
    short: HashMap<Short, T, Prehashed>,
    long: HashMap<Long<'s>, T, Prehashed>,
}

/// The bytes of a name of at most eight, the first lowest.
#[derive(PartialEq, Eq)]
struct Short(u64);

/// With its hash, so that a table can grow without reading the text again.
#[derive(PartialEq, Eq)]
struct Long<'s>(u64, &'s [u8]);

impl Hash for Short {
    #[inline(always)]
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u64(hash_short_name(self.0));
    }
}

impl Hash for Long<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u64(self.0);
    }
}

impl<T> Default for NameMap<'_, T> {
    fn default() -> Self {
        NameMap { short: HashMap::default(), long: HashMap::default() }
    }
}

#[inline(always)]
fn short_key(name: &[u8]) -> Option<Short> {
    let word = |bytes| u64::from(u32::from_le_bytes(bytes));
    Some(Short(match *name {
        [a] => a.into(),
        [a, b] => word([a, b, 0, 0]),
        [a, b, c] => word([a, b, c, 0]),
        // The two words agree where they overlap.
        _ if name.len() <= 8 => {
            word(*name.first_chunk()?) | word(*name.last_chunk()?) << (8 * (name.len() - 4))
        }
        _ => return None,
    }))
}

impl<'s, T: Copy> NameMap<'s, T> {
    /// Empties it for about so many names. One large use does not slow those that follow.
    pub fn reset(&mut self, expected: usize) {
        self.short.clear();
        self.short.shrink_to(4 * expected + 64);
        self.short.reserve(expected);
        self.long.clear();
        self.long.shrink_to(4 * expected + 64);
    }

    /// The value of a name.
    #[inline(always)]
    pub fn get(&self, name: &[u8]) -> Option<T> {
        match short_key(name) {
            Some(key) => self.short.get(&key).copied(),
            None => self.get_long(name),
        }
    }

    fn get_long(&self, name: &[u8]) -> Option<T> {
        self.long.get(&Long(hash_name(name), name)).copied()
    }

    /// The value of a name, which `new` makes if there is none yet.
    #[inline(always)]
    pub fn get_or_add(&mut self, name: &'s [u8], new: impl FnOnce() -> T) -> T {
        match short_key(name) {
            Some(key) => *self.short.entry(key).or_insert_with(new),
            None => *self.long.entry(Long(hash_name(name), name)).or_insert_with(new),
        }
    }

    /// Gives a name a value, and tells whether it had none.
    #[inline]
    pub fn insert(&mut self, name: &'s [u8], value: T) -> bool {
        match short_key(name) {
            Some(key) => self.short.insert(key, value).is_none(),
            None => self.long.insert(Long(hash_name(name), name), value).is_none(),
        }
    }

    /// The names whose values are accepted, for a message.
    pub fn names(&self, accepts: impl Fn(T) -> bool) -> Vec<String> {
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).trim_end_matches('\0').to_owned();
        let short =
            self.short.iter().filter(|entry| accepts(*entry.1)).map(|entry| text(&entry.0.0.to_le_bytes()));
        short.chain(self.long.iter().filter(|entry| accepts(*entry.1)).map(|entry| text(entry.0.1))).collect()
    }
}

#[test]
fn names_that_differ_in_one_byte_are_apart() {
    let names: Vec<String> = (1..12)
        .flat_map(|length| {
            (0..=length).map(move |odd| (0..length).map(|i| if i == odd { 'b' } else { 'a' }).collect())
        })
        .collect();
    let mut map = NameMap::default();
    for (index, name) in names.iter().enumerate() {
        assert!(map.insert(name.as_bytes(), index));
    }
    for (index, name) in names.iter().enumerate() {
        assert_eq!(map.get(name.as_bytes()), Some(index));
        assert_eq!(map.names(|value| value == index), [name.as_str()]);
    }
}
