//! Block layout: the order in which a function's blocks are printed, and how each one ends.
//!
//! Empty blocks are threaded away and equal tails shared. Then the blocks are chained, small ones are
//! copied over jumps to them, loops are aligned, and branches that may not reach are relaxed. Hot
//! blocks come first. All of it takes a few walks and one sort of the edges.

mod chains;
mod check;
mod endings;
mod landings;
mod relax;
mod share;
mod thread;

pub(crate) use share::SharedTail;

use crate::{Assembly, Sense};
use cranelift_entity::{EntitySet, SecondaryMap};
use nilas_isa::{Block, BlockEdge, BlockId, Code, Exit, LoopId, MachineInst, Opcode, Span};

/// How a function is spread over sections.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Parts {
    /// The cold blocks have their own section.
    Apart,
    /// They follow the hot ones.
    Together,
    /// So they do here, and the whole function is rarely called.
    AllCold,
}

/// A block at its place in the output.
#[derive(Clone, Copy)]
pub(crate) struct Placed {
    pub block: BlockId,
    /// It stands in for a jump from the block before it, and has no label.
    pub is_copy: bool,
    pub is_aligned: bool,
    /// In the cold part; a copy is where the jump was.
    pub is_cold: bool,
    /// How the last instruction of an `Exit::Branch` is printed.
    pub branch: Option<Branch>,
    /// A jump that follows the instructions.
    pub jump: Option<BlockId>,
    pub is_jump_far: bool,
}

#[derive(Clone, Copy)]
pub(crate) struct Branch {
    pub sense: Sense,
    pub target: BlockId,
    /// It may not reach, so the opposite branch skips a jump.
    pub is_far: bool,
}

/// A label whose address the program can take.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct AddressedBlock {
    block: BlockId,
    number: u32,
}

#[derive(Default)]
pub(crate) struct Layout {
    placed: Vec<Placed>,
    /// The index in `placed` at which the second section starts.
    split: usize,
    /// One of the blocks that the unwinder enters.
    pub landing_pad: Option<BlockId>,
    /// Sorted.
    addressed: Vec<AddressedBlock>,
    /// The blocks that some branch, jump or table names.
    targets: EntitySet<BlockId>,
    /// The blocks that can run: by number at first, then as they will be printed.
    order: Vec<BlockId>,
    /// Each placed block's index in `placed`.
    places: SecondaryMap<BlockId, u32>,
    /// The loops that hold others.
    outer_loops: EntitySet<LoopId>,
    /// A bound on where each entry of `placed` starts.
    offsets: Vec<u64>,
    threader: thread::Threader,
    sharer: share::Sharer,
    chains: chains::Chains,
}

impl Layout {
    pub fn compute(&mut self, code: &mut Code, assembly: &Assembly, parts: Parts) {
        let Assembly { machine, syntax, options, .. } = *assembly;
        let optimizes = options.optimizes_layout && code.blocks.len() > 1;
        self.sharer.tails.clear();
        let catches = code.blocks.values().any(|block| matches!(block.exit, Exit::Call(_)));
        if catches {
            landings::drop_arrivals(code);
        }
        self.threader.thread(code);
        if optimizes && self.sharer.share(code, machine, self.threader.reached()) {
            self.threader.thread(code);
        }
        self.order.clear();
        self.order.extend(self.threader.reached());
        self.find_addressed(code);
        self.landing_pad = None;
        if catches {
            self.find_landings(code);
        }
        if optimizes {
            self.chains.arrange(code, &mut self.order);
        } else {
            self.order.sort_by_key(|&block| code.blocks[block].is_cold);
        }

        self.place(code, machine, optimizes.then_some(parts));
        self.split = match parts {
            Parts::Apart => self.placed.partition_point(|placed| !placed.is_cold),
            Parts::Together | Parts::AllCold => self.placed.len(),
        };
        if optimizes && parts != Parts::AllCold && syntax.hot_align_log2() > syntax.instruction_align_log2() {
            self.align_loops(code);
        }
        if let Some(limits) = syntax.branch_limits() {
            self.add_stubs(code);
            self.relax(code, limits, 1 << syntax.hot_align_log2());
            self.find_targets(code);
        }
    }

    pub fn shared_tails(&self) -> &[SharedTail] {
        &self.sharer.tails
    }

    /// The blocks of the function's own section, and those of the cold one.
    pub fn parts(&self) -> (&[Placed], &[Placed]) {
        self.placed.split_at(self.split)
    }

    #[inline]
    pub fn is_target(&self, block: BlockId) -> bool {
        self.targets.contains(block)
    }

    /// The numbers of all the labels that blocks define.
    pub fn addresses(&self) -> impl Iterator<Item = u32> {
        self.addressed.iter().map(|addressed| addressed.number)
    }

    #[inline]
    pub fn addresses_at(&self, block: BlockId) -> impl Iterator<Item = u32> {
        let from = &self.addressed[self.addressed.partition_point(|addressed| addressed.block < block)..];
        from.iter().take_while(move |addressed| addressed.block == block).map(|addressed| addressed.number)
    }

    /// Gives each label a hot block, since the program may subtract one's address from another's.
    fn find_addressed(&mut self, code: &mut Code) {
        self.addressed.clear();
        let indirect = self.order.iter().find_map(|&block| match code.blocks[block].exit {
            Exit::Indirect(cases) => Some((code.blocks[block].edges, cases)),
            _ => None,
        });
        let Some((edges, cases)) = indirect else { return };
        for edge in edges.range() {
            let target = code.edges[edge].target;
            if code.blocks[target].is_cold {
                code.edges[edge].target = add_stub(code, target);
                self.order.push(code.edges[edge].target);
            }
        }
        self.addressed.extend(code.cases[cases.range()].iter().map(|case| AddressedBlock {
            block: code.edges[edges.range()][case.edge as usize].target,
            number: case.value as u32,
        }));
        self.addressed.sort_unstable();
    }

    fn find_targets(&mut self, code: &Code) {
        self.targets.clear();
        for placed in &self.placed {
            self.targets.extend(placed.branch.map(|branch| branch.target).into_iter().chain(placed.jump));
            let named = match code.blocks[placed.block].exit {
                Exit::Table(_) => code.edges_of(placed.block),
                Exit::Call(_) => &code.edges_of(placed.block)[1..],
                _ => &[],
            };
            self.targets.extend(named.iter().map(|edge| edge.target));
        }
    }

    fn find_places(&mut self) {
        self.places.clear();
        for (index, placed) in self.placed.iter().enumerate().filter(|(_, placed)| !placed.is_copy) {
            self.places[placed.block] = index as u32;
        }
    }
}

/// Adds a block that only jumps to another, and is cold if that one is not.
fn add_stub(code: &mut Code, target: BlockId) -> BlockId {
    let is_cold = !code.blocks[target].is_cold;
    let block =
        Block { insts: Span::default(), is_cold, in_loop: None, frequency: 0.0, ..code.blocks[target] };
    let stub = code.blocks.push(block);
    end_with_jump(code, stub, target);
    stub
}

fn end_with_jump(code: &mut Code, block: BlockId, target: BlockId) {
    let block = &mut code.blocks[block];
    let edge = BlockEdge { target, args: Span::default(), frequency: block.frequency };
    block.edges = Span::push(&mut code.edges, [edge]);
    block.exit = Exit::Jump;
}

/// Whether the frame is set up after these instructions, given whether it was before them.
pub(crate) fn frame_after(had_frame: bool, insts: &[MachineInst]) -> bool {
    let last = insts.iter().rfind(|inst| matches!(inst.opcode, Opcode::PROLOGUE | Opcode::EPILOGUE));
    last.map_or(had_frame, |inst| inst.opcode == Opcode::PROLOGUE)
}
