//! What the registers and slots are known to hold.

use nilas_isa::{FrameSlotId, Machine, Reg, RegSet, VReg};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
pub enum Place {
    /// Where an undefined value is.
    Anywhere,
    Reg(Reg),
    Slot(FrameSlotId),
}

/// A place holds the lower bytes of a value. Lists of facts are sorted.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub struct Fact {
    pub value: VReg,
    pub place: Place,
    pub bytes: u8,
    /// The value is a root, and this copy was not listed at some safepoint.
    pub is_stale: bool,
}

/// The facts at one point in a block, by place.
#[derive(Default)]
pub struct Contents {
    places: FxHashMap<Place, SmallVec<[Fact; 2]>>,
    anywhere: FxHashSet<VReg>,
}

impl Place {
    pub fn name(self, machine: &Machine) -> String {
        match self {
            Place::Anywhere => "any place".into(),
            Place::Reg(reg) => machine.register_names[reg.index()].into(),
            Place::Slot(slot) => slot.to_string(),
        }
    }
}

impl Fact {
    pub fn whole(value: VReg, place: Place) -> Fact {
        Fact { value, place, bytes: u8::MAX, is_stale: false }
    }
}

impl Contents {
    pub fn load(&mut self, facts: &[Fact]) {
        *self = Contents::default();
        self.places.reserve(facts.len());
        for &fact in facts {
            match fact.place {
                Place::Anywhere => _ = self.anywhere.insert(fact.value),
                place => self.places.entry(place).or_default().push(fact),
            }
        }
    }

    pub fn facts(&self) -> Vec<Fact> {
        let anywhere = self.anywhere.iter().map(|&value| Fact::whole(value, Place::Anywhere));
        let mut facts: Vec<Fact> = self.places.values().flatten().copied().chain(anywhere).collect();
        facts.sort_unstable();
        facts
    }

    pub fn bytes_held(&self, place: Place, value: VReg) -> u8 {
        if self.anywhere.contains(&value) {
            return u8::MAX;
        }
        let mut facts = self.places.get(&place).into_iter().flatten();
        facts.find(|fact| fact.value == value && !fact.is_stale).map_or(0, |fact| fact.bytes)
    }

    pub fn define(&mut self, place: Place, value: VReg) {
        self.places.insert(place, SmallVec::from_slice(&[Fact::whole(value, place)]));
    }

    pub fn copy(&mut self, to: Place, from: Place, bytes: u8) {
        let facts = self.places.get(&from).into_iter().flatten();
        let copies = facts.map(|&fact| Fact { place: to, bytes: fact.bytes.min(bytes), ..fact }).collect();
        self.places.insert(to, copies);
    }

    pub fn clear_regs(&mut self, regs: RegSet) {
        regs.iter().for_each(|reg| _ = self.places.remove(&Place::Reg(reg)));
    }

    pub fn outdate(&mut self, is_missed: impl Fn(&Fact) -> bool) {
        self.places.values_mut().flatten().for_each(|fact| fact.is_stale |= is_missed(fact));
    }

    pub fn clear_slots(&mut self) {
        self.places.retain(|place, _| !matches!(place, Place::Slot(_)));
    }
}

pub fn facts_of(facts: &[Fact], value: VReg) -> &[Fact] {
    let from = &facts[facts.partition_point(|fact| fact.value < value)..];
    &from[..from.partition_point(|fact| fact.value == value)]
}

/// What holds on both of two paths.
pub fn meet(a: &[Fact], b: &[Fact]) -> Vec<Fact> {
    let mut both = Vec::with_capacity(a.len());
    for ours in a.chunk_by(|x, y| x.value == y.value) {
        let theirs = facts_of(b, ours[0].value);
        let is_anywhere = |facts: &[Fact]| facts.first().is_some_and(|fact| fact.place == Place::Anywhere);
        if is_anywhere(ours) {
            both.extend(theirs);
        } else if is_anywhere(theirs) {
            both.extend(ours);
        } else {
            both.extend(ours.iter().filter_map(|fact| {
                let other = theirs.iter().find(|other| other.place == fact.place)?;
                Some(Fact {
                    bytes: fact.bytes.min(other.bytes),
                    is_stale: fact.is_stale || other.is_stale,
                    ..*fact
                })
            }));
        }
    }
    both
}
