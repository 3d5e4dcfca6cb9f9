//! Names of values, types, symbols and metadata, and tables that they index.

use super::cursor::unescape_text;
use crate::System;
use indexmap::IndexMap;
use nilas_ir::neighbours::{Prehashed, hash_name};
use nilas_ir::{Position, Result};
use rustc_hash::FxBuildHasher;
use std::borrow::Cow;
use std::hash::{BuildHasher, Hash, Hasher};

/// A name without its sigil or quotes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Name<'a> {
    Number(u64),
    Text(&'a str),
}

impl<'a> Name<'a> {
    /// What Mach calls the symbol of this name.
    pub fn symbol_name(self, position: Position, system: System) -> Result<Cow<'a, str>> {
        match self {
            Name::Number(number) => Ok(format!("__unnamed_{number}").into()),
            Name::Text(text) => match text.strip_prefix("\\01") {
                Some(verbatim) => unescape_text(verbatim, position).map(|name| system.verbatim(name)),
                None => unescape_text(text, position),
            },
        }
    }

    /// Whether it was given as an assembler name, and so may coincide with an ordinary one.
    pub fn is_verbatim(self) -> bool {
        matches!(self, Name::Text(text) if text.starts_with("\\01"))
    }

    /// What follows `llvm.` in a name that LLVM reserves.
    #[inline]
    pub fn reserved(self) -> Option<&'a str> {
        if let Name::Text(text) = self { text.strip_prefix("llvm.") } else { None }
    }
}

impl Hash for Name<'_> {
    #[inline]
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u64(match *self {
            Name::Number(number) => FxBuildHasher.hash_one(number),
            Name::Text(text) => hash_name(text.as_bytes()),
        });
    }
}

impl std::fmt::Display for Name<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Name::Number(number) => number.fmt(f),
            Name::Text(text) => text.fmt(f),
        }
    }
}

/// A map in which every name starts out with the default value.
#[derive(Default)]
pub struct Table<'a, T> {
    numbered: Vec<T>,
    /// In order of mention, so that the names in use are close together in memory.
    others: IndexMap<Name<'a>, T, Prehashed>,
    /// Numbers from here on are hashed, so that a huge one costs no memory.
    limit: u64,
}

impl<'a, T: Copy + Default> Table<'a, T> {
    /// Empties the table for the names in so many bytes of text.
    pub fn reset(&mut self, text_bytes: usize) {
        self.limit = text_bytes as u64 / 4 + 16;
        self.numbered.clear();
        self.others.clear();
        self.others.shrink_to(self.limit as usize);
    }

    #[inline(always)]
    pub fn get(&self, name: Name<'a>) -> T {
        match name {
            Name::Number(number) if number < self.limit => self.numbered.get(number as usize),
            _ => self.others.get(&name),
        }
        .copied()
        .unwrap_or_default()
    }

    #[inline(always)]
    pub fn entry(&mut self, name: Name<'a>) -> &mut T {
        match name {
            Name::Number(number) if number < self.numbered.len() as u64 => {
                &mut self.numbered[number as usize]
            }
            _ => self.new_or_named_entry(name),
        }
    }

    #[inline(never)]
    fn new_or_named_entry(&mut self, name: Name<'a>) -> &mut T {
        match name {
            Name::Number(number) if number < self.limit => {
                self.numbered.resize((number + 64).min(self.limit) as usize, T::default());
                &mut self.numbered[number as usize]
            }
            _ => self.others.entry(name).or_default(),
        }
    }

    /// In no particular order, and with some defaults among them.
    pub fn values(&self) -> impl Iterator<Item = T> {
        self.numbered.iter().chain(self.others.values()).copied()
    }
}
