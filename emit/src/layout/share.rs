//! Keeps one copy of instructions that several blocks end with, on their way to the same place.
//!
//! Hot and cold blocks never share with each other. A block that gives up all of its instructions is
//! left as a jump, for threading to remove.

use super::thread::forwards_to;
use super::{end_with_jump, frame_after};
use nilas_isa::{Block, BlockId, Code, Exit, Machine, MachineInst, Opcode, OpcodeTraits, Operand, Span};
use rustc_hash::{FxHashMap, FxHasher};
use std::hash::{Hash, Hasher};

/// The fewest instructions that are worth a new jump, in a block that had none.
const WORTH_A_JUMP: usize = 3;
/// A hot block that runs in a larger share of its loop's iterations is shared only as a whole.
const SELDOM_IN_LOOP: f32 = 0.1;

#[derive(Default)]
pub struct Sharer {
    /// The first block met that ends in each way, by a hash.
    keepers: FxHashMap<u64, BlockId>,
    pending: Vec<BlockId>,
    /// What was shared in the last function.
    pub tails: Vec<SharedTail>,
}

/// Instructions that have gone, since those from `kept` on do their work.
#[derive(Clone, Copy)]
pub struct SharedTail {
    pub kept: u32,
    pub dropped: Span,
}

/// Where a block goes after its instructions.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Sequel {
    /// `None` if it leaves the function or stops.
    target: Option<BlockId>,
    is_cold: bool,
}

impl Sharer {
    /// Returns whether anything changed.
    pub fn share(
        &mut self,
        code: &mut Code,
        machine: &Machine,
        blocks: impl Iterator<Item = BlockId>,
    ) -> bool {
        // A map that one huge function left behind would be slow to clear for every other.
        self.keepers.clear();
        self.keepers.shrink_to(code.blocks.len().max(256));
        // Later blocks first: once they are one, the blocks that lead to them may be equal too.
        self.pending.extend(blocks.filter(|&block| block != BlockId::ENTRY));
        let mut has_changed = false;
        while let Some(block) = self.pending.pop() {
            let Some(sequel) = sequel_of(code, block) else { continue };
            let key = hash_ending(code, block, sequel);
            let keeper = *self.keepers.entry(key).or_insert(block);
            if keeper == block || sequel_of(code, keeper) != Some(sequel) {
                continue;
            }
            let length = common_tail(code, machine, keeper, block);
            if !is_worth_sharing(code, keeper, block, length) {
                continue;
            }
            let tail = split_off(code, keeper, length);
            self.keepers.insert(key, tail);
            let end = code.blocks[block].insts.end;
            let dropped = Span { start: end - length as u32, end };
            self.tails.push(SharedTail { kept: code.blocks[tail].insts.start, dropped });
            code.blocks[block].insts.end = dropped.start;
            end_with_jump(code, block, tail);
            add_frequency(code, tail, code.blocks[block].frequency);
            self.pending.extend([keeper, block].into_iter().filter(|&head| head != tail));
            has_changed = true;
        }
        has_changed
    }
}

/// `None` for a block that is not to be shared.
fn sequel_of(code: &Code, block: BlockId) -> Option<Sequel> {
    let Block { exit, insts, is_cold, .. } = code.blocks[block];
    let target = match exit {
        _ if insts.is_empty() => return None,
        Exit::Leave | Exit::Stop => None,
        Exit::Jump => {
            let target = code.edges_of(block)[0].target;
            Some(forwards_to(code, target).unwrap_or(target))
        }
        Exit::Branch | Exit::Table(_) | Exit::Indirect(_) | Exit::Call(_) => return None,
    };
    Some(Sequel { target, is_cold })
}

fn shortest_tail(code: &Code, block: BlockId) -> usize {
    if code.blocks[block].exit == Exit::Jump { 1 } else { WORTH_A_JUMP }
}

fn hash_ending(code: &Code, block: BlockId, sequel: Sequel) -> u64 {
    let mut hasher = FxHasher::default();
    sequel.hash(&mut hasher);
    for inst in code.insts_of(block).iter().rev().take(shortest_tail(code, block)) {
        hasher.write_u16(inst.opcode.0);
        for operand in code.operands_of(inst) {
            match *operand {
                Operand::Reg(operand) => operand.reg.hash(&mut hasher),
                Operand::Spilled { slot, .. } => slot.hash(&mut hasher),
                Operand::Imm(value) => value.hash(&mut hasher),
                Operand::Address(address) => (address.anchor, address.offset).hash(&mut hasher),
                Operand::Clobbers(_) | Operand::Site(_) => {}
            }
        }
    }
    hasher.finish()
}

/// How many instructions at the ends of two blocks print alike.
fn common_tail(code: &Code, machine: &Machine, a: BlockId, b: BlockId) -> usize {
    let pairs = code.insts_of(a).iter().rev().zip(code.insts_of(b).iter().rev());
    // Inline assembly may define a label that something else relies on.
    let may_go = |inst: &MachineInst| {
        inst.opcode == Opcode::PROLOGUE || !machine.info(inst).traits.contains(OpcodeTraits::UNIQUE)
    };
    pairs.take_while(|(a, b)| prints_alike(code, a, b) && may_go(a)).count()
}

pub fn prints_alike(code: &Code, a: &MachineInst, b: &MachineInst) -> bool {
    let is_same_place = |(a, b): (&Operand, &Operand)| match (a, b) {
        (Operand::Reg(a), Operand::Reg(b)) => a.reg == b.reg,
        (Operand::Spilled { slot: a, .. }, Operand::Spilled { slot: b, .. }) => a == b,
        _ => a == b,
    };
    (a.opcode, a.size) == (b.opcode, b.size)
        && (a.variant, a.operands.len()) == (b.variant, b.operands.len())
        && code.operands_of(a).iter().zip(code.operands_of(b)).all(is_same_place)
}

fn is_worth_sharing(code: &Code, keeper: BlockId, block: BlockId, length: usize) -> bool {
    let is_whole = |block: BlockId| code.blocks[block].insts.len() == length;
    let may_pay_a_jump = |block: BlockId| {
        let Block { is_cold, in_loop, frequency, .. } = code.blocks[block];
        let iterations = |id| code.blocks[code.loops[id].header].frequency;
        is_cold || in_loop.is_none_or(|id| frequency < SELDOM_IN_LOOP * iterations(id))
    };
    let pays = is_whole(keeper) && is_whole(block)
        || length >= shortest_tail(code, block) && may_pay_a_jump(keeper) && may_pay_a_jump(block);
    pays && frame_at_tail(code, keeper, length) == frame_at_tail(code, block, length)
}

fn frame_at_tail(code: &Code, block: BlockId, length: usize) -> bool {
    let insts = code.insts_of(block);
    frame_after(code.blocks[block].has_frame, &insts[..insts.len() - length])
}

/// Gives a block that holds just the last so many instructions of this one.
fn split_off(code: &mut Code, block: BlockId, length: usize) -> BlockId {
    let whole = code.blocks[block];
    if whole.insts.len() == length {
        return block;
    }
    let insts = Span { start: whole.insts.end - length as u32, end: whole.insts.end };
    let tail = code.blocks.push(Block { insts, has_frame: frame_at_tail(code, block, length), ..whole });
    code.blocks[block].insts.end = insts.start;
    end_with_jump(code, block, tail);
    tail
}

fn add_frequency(code: &mut Code, block: BlockId, frequency: f32) {
    code.blocks[block].frequency += frequency;
    for edge in &mut code.edges[code.blocks[block].edges.range()] {
        edge.frequency += frequency;
    }
}
