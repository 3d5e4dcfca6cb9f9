//! Orders moves that are meant to happen at once.

use nilas_isa::{Reg, RegClass, RegSet, VReg};
use rustc_hash::FxHashMap;

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Place {
    Reg(Reg),
    /// The slot of the web that this value leads.
    Slot(VReg),
    /// A slot that a shuffle uses for a moment.
    Spare(Spare),
    /// Only a source: the value is a constant, to be made again.
    Constant,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Spare {
    /// Holds one value of a cycle.
    Cycle,
    /// Holds a register's value while a move between slots borrows the register.
    Borrowed,
}

#[derive(Clone, Copy, Debug)]
pub struct Move {
    pub to: Place,
    pub from: Place,
    pub vreg: VReg,
    pub class: RegClass,
    pub bytes: u8,
}

pub struct Shuffle {
    /// No two have one destination.
    wanted: Vec<Move>,
    ordered: Vec<Move>,
    regs: [Node; Reg::COUNT],
    slots: FxHashMap<Place, Node>,
    ready: Vec<u32>,
}

/// What the moves that are still to be made do with one place.
#[derive(Clone, Copy, Default)]
struct Node {
    readers: u32,
    writer: Option<u32>,
}

impl Default for Shuffle {
    fn default() -> Shuffle {
        let regs = [Node::default(); Reg::COUNT];
        Shuffle {
            wanted: Vec::new(),
            ordered: Vec::new(),
            regs,
            slots: FxHashMap::default(),
            ready: Vec::new(),
        }
    }
}

impl Shuffle {
    #[inline]
    pub fn add(&mut self, wanted: Move) {
        if wanted.to != wanted.from {
            self.wanted.push(wanted);
        }
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.wanted.is_empty()
    }

    /// Takes the moves, and gives them in an order that keeps their meaning, none between two places
    /// in memory. It may overwrite the `free` registers, and borrows from `usable` when it must.
    pub fn order(&mut self, free: RegSet, usable: RegSet) -> &[Move] {
        self.ordered.clear();
        if self.is_in_order() {
            std::mem::swap(&mut self.wanted, &mut self.ordered);
            return &self.ordered;
        }
        let mut scratch = Scratch { free, usable };
        for index in 0..self.wanted.len() {
            let Move { to, from, .. } = self.wanted[index];
            self.node(from).readers += 1;
            self.node(to).writer = Some(index as u32);
            for end in [to, from] {
                if let Place::Reg(reg) = end {
                    scratch.free.remove(reg);
                }
            }
        }
        for index in (0..self.wanted.len()).rev() {
            if self.node(self.wanted[index].to).readers == 0 {
                self.ready.push(index as u32);
            }
        }
        self.drain(scratch);
        for index in 0..self.wanted.len() {
            if self.node(self.wanted[index].to).writer.is_some() {
                self.break_cycle(index, scratch);
            }
        }
        self.wanted.clear();
        if !self.slots.is_empty() {
            self.slots = FxHashMap::default();
        }
        &self.ordered
    }

    /// Whether the moves all go to registers, and none reads what an earlier one wrote. Most do.
    #[inline]
    fn is_in_order(&self) -> bool {
        let mut written = RegSet::EMPTY;
        self.wanted.iter().all(|step| {
            let Place::Reg(to) = step.to else { return false };
            let is_lost = matches!(step.from, Place::Reg(from) if written.contains(from));
            written.insert(to);
            !is_lost
        })
    }

    #[inline]
    fn node(&mut self, place: Place) -> &mut Node {
        match place {
            Place::Reg(reg) => &mut self.regs[reg.index()],
            _ => self.slots.entry(place).or_default(),
        }
    }

    /// Makes each move whose destination nothing still has to read.
    fn drain(&mut self, scratch: Scratch) {
        while let Some(index) = self.ready.pop() {
            let next = self.wanted[index as usize];
            self.make(next, scratch);
            self.node(next.to).writer = None;
            self.release(next.from);
        }
    }

    fn release(&mut self, source: Place) {
        let node = self.node(source);
        node.readers -= 1;
        if let Node { readers: 0, writer: Some(writer) } = *node {
            self.ready.push(writer);
        }
    }

    /// Sets one move's source aside, which lets the rest of its cycle go first.
    fn break_cycle(&mut self, index: usize, mut scratch: Scratch) {
        let first = self.wanted[index];
        let spare = (scratch.free & first.class.all()).first().inspect(|&reg| scratch.free.remove(reg));
        let aside = spare.map_or(Place::Spare(Spare::Cycle), Place::Reg);
        self.make(Move { to: aside, ..first }, scratch);
        self.wanted[index].from = aside;
        self.node(aside).readers += 1;
        self.release(first.from);
        self.drain(scratch);
    }

    fn make(&mut self, step: Move, scratch: Scratch) {
        if matches!(step.to, Place::Reg(_)) || matches!(step.from, Place::Reg(_)) {
            return self.ordered.push(step);
        }
        let free = (scratch.free & step.class.all()).first();
        let through =
            free.or((scratch.usable & step.class.all()).first()).expect("every class has a register");
        let (through, kept) = (Place::Reg(through), Place::Spare(Spare::Borrowed));
        let whole = Move { bytes: if step.class == RegClass::Int { 8 } else { 16 }, ..step };
        self.ordered.extend(free.is_none().then_some(Move { to: kept, from: through, ..whole }));
        self.ordered.extend([Move { to: through, ..step }, Move { from: through, ..step }]);
        self.ordered.extend(free.is_none().then_some(Move { to: through, from: kept, ..whole }));
    }
}

#[derive(Clone, Copy)]
struct Scratch {
    free: RegSet,
    usable: RegSet,
}
