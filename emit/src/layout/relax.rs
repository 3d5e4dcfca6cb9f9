//! Makes every branch and jump reach its target, where the assembler will not.
//!
//! One pass is enough, because distances are measured as if every branch had its long form.

use super::{Layout, Placed, add_stub};
use crate::BranchLimits;
use nilas_isa::{BlockId, Code};
use rustc_hash::FxHashMap;

impl Layout {
    /// Sends each branch into the other section to a jump at the end of its own, so that the path that
    /// stays runs straight on.
    pub(super) fn add_stubs(&mut self, code: &mut Code) {
        if self.split == self.placed.len() {
            return;
        }
        let mut stubs = FxHashMap::<BlockId, BlockId>::default();
        for index in 0..self.placed.len() {
            let Placed { branch: Some(mut branch), is_cold, .. } = self.placed[index] else { continue };
            if code.blocks[branch.target].is_cold != is_cold {
                branch.target = *stubs.entry(branch.target).or_insert_with(|| {
                    let (block, jump) = (add_stub(code, branch.target), Some(branch.target));
                    self.placed.push(Placed {
                        block,
                        is_copy: false,
                        is_aligned: false,
                        is_cold,
                        branch: None,
                        jump,
                        is_jump_far: true,
                    });
                    block
                });
                self.placed[index].branch = Some(branch);
            }
        }
        self.placed.sort_by_key(|placed| placed.is_cold);
        self.split = self.placed.partition_point(|placed| !placed.is_cold);
    }

    /// Marks the branches and jumps that may not reach. Alignment adds fewer than `padding` bytes to a block.
    pub(super) fn relax(&mut self, code: &Code, limits: &dyn BranchLimits, padding: u64) {
        self.find_places();
        self.offsets.clear();
        self.offsets.push(0);
        let mut offset = 0;
        for placed in &self.placed {
            let insts = code.insts_of(placed.block).iter();
            let jumps = placed.branch.iter().len() as u64 + placed.jump.iter().len() as u64;
            offset += insts.map(|inst| u64::from(limits.size_bound(code, inst))).sum::<u64>();
            offset += jumps * u64::from(limits.jump_size()) + u64::from(placed.is_aligned) * padding;
            self.offsets.push(offset);
        }
        for (index, placed) in self.placed.iter_mut().enumerate() {
            if let Some(target) = placed.jump.map(|target| self.places[target] as usize) {
                let distance = self.offsets[target].abs_diff(self.offsets[index + 1]) + padding;
                placed.is_jump_far = (target < self.split) != (index < self.split)
                    || distance + u64::from(limits.jump_size()) >= limits.jump_reach().into();
            }
            let (Some(branch), Some(inst)) = (&mut placed.branch, code.insts_of(placed.block).last()) else {
                continue;
            };
            // From the start of the earlier block to the end of the later one's padding and branch.
            let target = self.places[branch.target] as usize;
            let distance = if target <= index {
                self.offsets[index + 1] - self.offsets[target]
            } else {
                let own = u64::from(limits.size_bound(code, inst)) + 2 * u64::from(limits.jump_size());
                self.offsets[target] + padding - self.offsets[index + 1] + own
            };
            branch.is_far = distance >= limits.reach(inst).into();
        }
    }
}
