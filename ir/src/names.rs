//! The names that a text or a front end gave. They mean nothing, and need not be complete or distinct.

use crate::{HandlerId, SlotId, Value, Variable};
use cranelift_entity::{EntityRef, SecondaryMap};
use std::ops::Range;

#[derive(Clone, Default)]
pub struct Names {
    pub values: NameTable<Value>,
    pub handlers: NameTable<HandlerId>,
    pub slots: NameTable<SlotId>,
    /// For the parameters that these variables become.
    pub variables: NameTable<Variable>,
}

/// Holds all its names in one string, since a front end may name every value.
#[derive(Clone)]
pub struct NameTable<K: EntityRef> {
    spans: SecondaryMap<K, Range<u32>>,
    text: String,
}

impl<K: EntityRef> Default for NameTable<K> {
    fn default() -> Self {
        NameTable { spans: SecondaryMap::new(), text: String::new() }
    }
}

impl<K: EntityRef> NameTable<K> {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.text.is_empty()
    }

    #[inline]
    pub fn get(&self, key: K) -> Option<&str> {
        let Range { start, end } = self.spans[key];
        (start < end).then(|| &self.text[start as usize..end as usize])
    }

    pub fn iter(&self) -> impl Iterator<Item = (K, &str)> {
        self.spans.keys().filter_map(|key| Some((key, self.get(key)?)))
    }

    /// Once the names fill 4 GiB, no more are kept.
    pub fn set(&mut self, key: K, name: &str) {
        if let Ok(end) = u32::try_from(self.text.len() + name.len()) {
            self.spans[key] = self.text.len() as u32..end;
            self.text.push_str(name);
        }
    }

    /// Gives `key` the name of `original`, if that has one.
    #[inline]
    pub fn share(&mut self, key: K, original: K) {
        if !self.spans[original].is_empty() {
            self.spans[key] = self.spans[original].clone();
        }
    }

    /// The same for an original in another table.
    #[inline]
    pub fn borrow<L: EntityRef>(&mut self, key: K, table: &NameTable<L>, original: L) {
        if let Some(name) = table.get(original) {
            self.set(key, name);
        }
    }

    /// The same for an original in `table` or, without one, in this.
    #[inline]
    pub fn copy(&mut self, key: K, table: Option<&Self>, original: K) {
        match table {
            Some(table) => self.borrow(key, table, original),
            None => self.share(key, original),
        }
    }
}
