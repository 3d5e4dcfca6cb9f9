//! A table of the names in a text. Most are short enough to be their own key, which saves comparing bytes.

use rustc_hash::FxHashMap;

/// Maps names, which have no NUL, to small values.
pub struct NameMap<'s, T> {
    short: FxHashMap<u64, T>,
    long: FxHashMap<&'s [u8], T>,
}

impl<T> Default for NameMap<'_, T> {
    fn default() -> Self {
        NameMap { short: FxHashMap::default(), long: FxHashMap::default() }
    }
}

/// The bytes of a name of at most eight, the first lowest.
#[inline(always)]
fn short_key(name: &[u8]) -> Option<u64> {
    let word = |bytes| u64::from(u32::from_le_bytes(bytes));
    match *name {
        [a] => Some(a.into()),
        [a, b] => Some(word([a, b, 0, 0])),
        [a, b, c] => Some(word([a, b, c, 0])),
        // The two words agree where they overlap.
        _ if name.len() <= 8 => {
            Some(word(*name.first_chunk()?) | word(*name.last_chunk()?) << (8 * (name.len() - 4)))
        }
        _ => None,
    }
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
        self.long.get(name).copied()
    }

    /// The value of a name, which `new` makes if there is none yet.
    #[inline(always)]
    pub fn get_or_add(&mut self, name: &'s [u8], new: impl FnOnce() -> T) -> T {
        match short_key(name) {
            Some(key) => *self.short.entry(key).or_insert_with(new),
            None => *self.long.entry(name).or_insert_with(new),
        }
    }

    /// Gives a name a value, and tells whether it had none.
    #[inline]
    pub fn insert(&mut self, name: &'s [u8], value: T) -> bool {
        match short_key(name) {
            Some(key) => self.short.insert(key, value).is_none(),
            None => self.long.insert(name, value).is_none(),
        }
    }

    /// The names whose values are accepted, for a message.
    pub fn names(&self, accepts: impl Fn(T) -> bool) -> Vec<String> {
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).trim_end_matches('\0').to_owned();
        let short =
            self.short.iter().filter(|entry| accepts(*entry.1)).map(|entry| text(&entry.0.to_le_bytes()));
        short.chain(self.long.iter().filter(|entry| accepts(*entry.1)).map(|entry| text(entry.0))).collect()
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
