//! Gives one slot to large locals that, by their lifetime markers, are never alive together.
//!
//! Small ones keep their own, which the simplifier can then tell apart and turn into values.

use super::Body;
use nilas_ir::{Function, HandlerId, Module, Op, Result, SlotId, Value};
use rustc_hash::FxHashMap;

const MIN_SHARED_BYTES: u64 = 256;
/// Slots share within a batch, whose sets are words. Each batch walks the graph, so there are few.
const BATCH: usize = Set::BITS as usize;
const MAX_BATCHES: usize = 16;

type Set = u128;

#[derive(Default)]
pub(super) struct Lifetimes {
    /// The markers of each handler that has any, in order.
    markers: FxHashMap<HandlerId, Vec<Marker>>,
    /// The addresses of the slots that have a start.
    started: Vec<Value>,
}

struct Marker {
    address: Value,
    is_start: bool,
}

/// A slot and the locals that it holds.
struct Group {
    address: Value,
    members: Set,
}

impl Body<'_, '_> {
    /// Reads the arguments of `lifetime.start` or `lifetime.end`.
    pub(super) fn lifetime_marker(&mut self, stem: &str) -> Result<()> {
        let start = self.cursor;
        self.cursor.expect(b'(')?;
        // The older form has a size first, and is only a hint.
        if self.cursor.eat_word("ptr") {
            self.cursor.manner(self.types)?;
            let address = self.operand(super::Ty::PTR)?.value;
            let function = self.builder.function();
            if function[address].op == Op::Slot && size(function, address) >= MIN_SHARED_BYTES {
                let is_start = stem == "lifetime.start";
                let markers = self.lifetimes.markers.entry(self.builder.current()).or_default();
                markers.push(Marker { address, is_start });
                self.lifetimes.started.extend(is_start.then_some(address));
            }
            return self.cursor.expect(b')');
        }
        self.cursor = start;
        self.cursor.skip_group(b"()")
    }
}

fn size(function: &Function, address: Value) -> u64 {
    function.slots[function[address].get::<SlotId>()].size
}

impl Lifetimes {
    pub fn share_slots(mut self, module: &Module, function: &mut Function) {
        self.started.sort_unstable_by_key(|&address| (std::cmp::Reverse(size(function, address)), address));
        self.started.dedup();
        // A second return takes a way that the graph does not show.
        let returns_twice = |value: Value| {
            function[value].op == Op::Call && module.call_effects(function, value).returns_twice
        };
        if self.started.len() < 2 || function.insts.keys().any(returns_twice) {
            return;
        }
        for batch in self.started.chunks(BATCH).take(MAX_BATCHES) {
            let conflicts = self.conflicts(function, batch);
            merge(function, batch, &conflicts);
        }
        function.resolve_aliases();
    }

    /// For each slot, those that may be alive when it starts.
    fn conflicts(&self, function: &Function, batch: &[Value]) -> Vec<Set> {
        let places: FxHashMap<Value, usize> = batch.iter().copied().zip(0..).collect();
        let mut conflicts = vec![0; batch.len()];
        let mut on_entry: Vec<Option<Set>> = vec![None; function.handlers.len()];
        // The earliest first, so that a join has mostly met all its edges.
        let mut pending = std::collections::BTreeSet::from([HandlerId::ENTRY]);
        while let Some(handler) = pending.pop_first() {
            let mut alive = on_entry[handler.as_u32() as usize].unwrap_or(0);
            for marker in self.markers.get(&handler).into_iter().flatten() {
                let Some(&place) = places.get(&marker.address) else { continue };
                alive &= !(1 << place);
                if marker.is_start {
                    conflicts[place] |= alive;
                    alive |= 1 << place;
                }
            }
            for edge in &function[handler].edges {
                let known = &mut on_entry[edge.target.as_u32() as usize];
                let joined = Some(known.unwrap_or(0) | alive);
                if std::mem::replace(known, joined) != joined {
                    pending.insert(edge.target);
                }
            }
        }
        conflicts
    }
}

/// The batch goes from large to small, so a group's first slot is large enough.
fn merge(function: &mut Function, batch: &[Value], conflicts: &[Set]) {
    let mut groups: Vec<Group> = Vec::new();
    for (place, &address) in batch.iter().enumerate() {
        let starts_within = (0..batch.len()).filter(|&other| conflicts[other] >> place & 1 != 0);
        let rivals = starts_within.fold(conflicts[place], |rivals, other| rivals | 1 << other);
        let Some(group) = groups.iter_mut().find(|group| group.members & rivals == 0) else {
            groups.push(Group { address, members: 1 << place });
            continue;
        };
        group.members |= 1 << place;
        let [shared, own] = [group.address, address].map(|address| function[address].get::<SlotId>());
        function.slots[shared].align = function.slots[shared].align.max(function.slots[own].align);
        function.slots[own].size = 0;
        function.trail.iter_mut().for_each(|trail| trail.exprs.follow_slot(own, address));
        function.replace(address, group.address);
    }
}
