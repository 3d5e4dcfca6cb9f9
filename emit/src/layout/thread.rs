//! Points edges past the blocks that only jump, and finds the blocks that are left.

use cranelift_entity::{EntitySet, SecondaryMap};
use nilas_isa::{BlockId, Code, Exit, Span};

#[derive(Default)]
pub struct Threader {
    /// Where each empty block met so far leads in the end.
    ends: SecondaryMap<BlockId, Option<BlockId>>,
    stack: Vec<BlockId>,
    reached: EntitySet<BlockId>,
}

/// Where a block goes, if it does nothing else.
#[inline]
pub fn forwards_to(code: &Code, block: BlockId) -> Option<BlockId> {
    let block = &code.blocks[block];
    (block.insts.is_empty() && block.exit == Exit::Jump)
        .then(|| code.edges[block.edges.start as usize].target)
}

/// Whether control never enters the block, which then prints as a bare label.
#[inline]
pub fn is_void(code: &Code, block: BlockId) -> bool {
    code.blocks[block].insts.is_empty() && code.blocks[block].exit == Exit::Stop
}

impl Threader {
    pub fn thread(&mut self, code: &mut Code) {
        self.ends.clear();
        for block in code.blocks.keys() {
            for edge in code.blocks[block].edges.range() {
                code.edges[edge].target = self.end_of(code, code.edges[edge].target);
            }
            if code.blocks[block].exit == Exit::Jump && is_void(code, code.edges_of(block)[0].target) {
                code.blocks[block].exit = Exit::Stop;
                code.blocks[block].edges = Span::default();
            }
            // A label alone is no reason for a cold part.
            if is_void(code, block) {
                code.blocks[block].is_cold = false;
            }
        }
        for header in code.loops.keys() {
            code.loops[header].header = self.end_of(code, code.loops[header].header);
        }
        self.search(code);
    }

    fn end_of(&mut self, code: &Code, mut block: BlockId) -> BlockId {
        while let Some(next) = forwards_to(code, block) {
            if let Some(end) = self.ends[block] {
                block = end;
                break;
            }
            // If the walk comes back here, this block stays as an endless loop.
            self.ends[block] = Some(block);
            self.stack.push(block);
            block = next;
        }
        for passed in self.stack.drain(..) {
            self.ends[passed] = Some(block);
        }
        block
    }

    /// Marks the blocks that the entry reaches.
    fn search(&mut self, code: &Code) {
        self.reached.clear();
        self.reached.insert(BlockId::ENTRY);
        self.stack.push(BlockId::ENTRY);
        while let Some(block) = self.stack.pop() {
            let targets = code.edges_of(block).iter().map(|edge| edge.target);
            self.stack.extend(targets.filter(|&target| self.reached.insert(target)));
        }
    }

    /// The blocks that the entry reached after threading, by number.
    pub fn reached(&self) -> impl Iterator<Item = BlockId> {
        self.reached.iter()
    }
}
