//! What can be clicked: values, handlers, virtual registers and slots. Each has one name in every column.

use crate::page::Parts;
use rustc_hash::FxHashMap;
use serde::Serialize;

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
pub(crate) struct ThingId(pub usize);

#[derive(Serialize)]
pub(crate) struct Thing {
    name: String,
    sort: Sort,
    /// What it became or came from, which is highlighted with it.
    links: Vec<ThingId>,
}

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Sort {
    Value,
    Handler,
    Register,
    Slot,
}

#[derive(Default)]
pub(crate) struct Things {
    list: Vec<Thing>,
    /// The names that are taken, and how many numbers have been tried after each.
    taken: FxHashMap<String, usize>,
}

impl Things {
    /// A name that is taken gets a number after it.
    pub fn add(&mut self, sort: Sort, wish: &str) -> ThingId {
        let mut name = wish.to_string();
        while self.taken.contains_key(&name) {
            let count = self.taken.get_mut(wish).expect("the wish was tried first");
            *count += 1;
            name = format!("{wish}.{count}");
        }
        self.taken.insert(name.clone(), 0);
        self.list.push(Thing { name, sort, links: Vec::new() });
        ThingId(self.list.len() - 1)
    }

    pub fn link(&mut self, first: ThingId, second: ThingId) {
        self.list[first.0].links.push(second);
        self.list[second.0].links.push(first);
    }

    pub fn name(&self, thing: ThingId) -> &str {
        &self.list[thing.0].name
    }

    pub fn mention<'p>(&self, parts: &'p mut Parts, thing: ThingId) -> &'p mut Parts {
        parts.link(self.name(thing), vec![thing])
    }

    pub fn into_list(self) -> Vec<Thing> {
        self.list
    }
}
