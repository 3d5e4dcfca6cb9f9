//! Checks that a layout runs the same instructions as the graph that it was made from, on every path.
//!
//! The two are walked side by side. Only jumps may differ.

use super::share::prints_alike;
use super::{Layout, Placed};
use crate::Sense;
use nilas_ir::{Error, Position, Result};
use nilas_isa::{BlockId, Code, Exit, MachineInst};
use rustc_hash::{FxHashMap, FxHashSet};

/// A point of the old graph, and the point of the layout that should do the same.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Pair {
    block: BlockId,
    /// How many of its instructions are done.
    old_done: usize,
    /// An index into the layout, or none if control has left it.
    place: Option<usize>,
    new_done: usize,
}

struct Walk<'a> {
    layout: &'a Layout,
    before: &'a Code,
    after: &'a Code,
    labels: FxHashMap<BlockId, usize>,
    pending: Vec<Pair>,
}

impl Layout {
    /// `after` is what laying out made of `before`.
    pub fn check(&self, before: &Code, after: &Code) -> Result<()> {
        let labelled = self.placed.iter().enumerate().filter(|(_, placed)| !placed.is_copy);
        let labels = labelled.map(|(place, placed)| (placed.block, place)).collect();
        let mut walk = Walk { layout: self, before, after, labels, pending: Vec::new() };
        let mut seen = FxHashSet::default();
        walk.enter(BlockId::ENTRY, Some(0));
        while let Some(pair) = walk.pending.pop() {
            if seen.insert(pair) && walk.step(pair).is_none() {
                return Err(Error::new(
                    Position::NONE,
                    format!("the layout does not do what {} did", pair.block),
                ));
            }
        }
        Ok(())
    }
}

impl Walk<'_> {
    fn enter(&mut self, block: BlockId, place: Option<usize>) {
        self.pending.push(Pair { block, old_done: 0, place, new_done: 0 });
    }

    fn label(&self, block: BlockId) -> Option<usize> {
        self.labels.get(&block).copied()
    }

    /// Where control goes from the end of a placed block.
    fn onward(&self, place: usize) -> Option<usize> {
        let next =
            Some(place + 1).filter(|&next| next != self.layout.split && next < self.layout.placed.len());
        self.layout.placed[place].jump.map_or(next, |target| self.label(target))
    }

    /// Goes on until either side ends its block. `None` if they differ.
    fn step(&mut self, mut pair: Pair) -> Option<()> {
        let old = &printed(self.before, pair.block)[pair.old_done..];
        let new = pair.place.map_or(&[][..], |place| printed(self.after, self.layout.placed[place].block));
        let new = &new[pair.new_done..];
        // Layout changes no instruction, so the old ones are still in the pools.
        old.iter().zip(new).all(|(a, b)| prints_alike(self.after, a, b)).then_some(())?;
        let shared = old.len().min(new.len());
        (pair.old_done, pair.new_done) = (pair.old_done + shared, pair.new_done + shared);
        match self.before.blocks[pair.block].exit {
            Exit::Stop if old.len() == shared => {}
            Exit::Jump if old.len() == shared => {
                let block = self.before.edges_of(pair.block)[0].target;
                self.pending.push(Pair { block, old_done: 0, ..pair });
            }
            _ if old.len() == shared => {
                (new.len() == shared).then(|| self.exits(pair.block, pair.place?))??
            }
            _ => {
                let place = pair.place?;
                (self.after.blocks[self.layout.placed[place].block].exit == Exit::Jump).then_some(())?;
                self.pending.push(Pair { place: self.onward(place), new_done: 0, ..pair });
            }
        }
        Some(())
    }

    /// Both sides have just run the instruction that ends their blocks.
    fn exits(&mut self, block: BlockId, place: usize) -> Option<()> {
        let Placed { block: own, branch, .. } = self.layout.placed[place];
        let exit = self.before.blocks[block].exit;
        (exit == self.after.blocks[own].exit).then_some(())?;
        let new = self.after.edges_of(own);
        let labelled: FxHashSet<usize> = match exit {
            Exit::Indirect(cases) => {
                self.before.cases[cases.range()].iter().map(|case| case.edge as usize).collect()
            }
            _ => FxHashSet::default(),
        };
        for (index, edge) in self.before.edges_of(block).iter().enumerate() {
            let next = match exit {
                // Nothing can jump along an edge that has no label.
                Exit::Indirect(_) if !labelled.contains(&index) => continue,
                Exit::Branch if (index == 0) == (branch?.sense == Sense::Direct) => {
                    self.label(branch?.target)
                }
                Exit::Branch => self.onward(place),
                Exit::Call(_) if index == 0 => self.onward(place),
                _ => self.label(new.get(index)?.target),
            };
            self.enter(edge.target, next);
        }
        Some(())
    }
}

/// A block's instructions, without an `ENTRY` that prints nothing.
fn printed(code: &Code, block: BlockId) -> &[MachineInst] {
    let insts = code.insts_of(block);
    &insts[usize::from(insts.first().is_some_and(|inst| super::landings::is_silent_entry(code, inst)))..]
}
