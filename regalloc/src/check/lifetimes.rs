//! Which values matter at the start of each block.
//!
//! Forgetting the rest keeps the checker's sets small. It also removes the copies of a value that an
//! earlier trip round a loop left behind, since no value is live into the block that defines it.

use super::value_and_role;
use cranelift_entity::SecondaryMap;
use nilas_isa::{BlockId, Code, Opcode, Origin, VReg};

#[derive(Default)]
pub struct Lifetimes {
    /// What each `MOVE` that lowering wrote copies. The allocator may drop such a move, so its result
    /// counts as another name for its source.
    sources: SecondaryMap<VReg, Option<VReg>>,
    users: SecondaryMap<VReg, Vec<BlockId>>,
    /// Sorted.
    live_in: SecondaryMap<BlockId, Vec<VReg>>,
}

impl Lifetimes {
    pub fn new(before: &Code, code: &Code) -> Lifetimes {
        let mut lifetimes = Lifetimes::default();
        for inst in before.blocks.keys().flat_map(|block| before.insts_of(block)) {
            if inst.opcode == Opcode::MOVE
                && let [to, from] = before.operands_of(inst)
                && let Some(((to, _), (from, _))) = value_and_role(to).zip(value_and_role(from))
            {
                lifetimes.sources[to] = Some(lifetimes.source(from));
            }
        }
        let homes = lifetimes.find_uses(code);
        lifetimes.spread(code, &homes);
        lifetimes
    }

    pub fn source(&self, vreg: VReg) -> VReg {
        self.sources[vreg].unwrap_or(vreg)
    }

    pub fn is_used(&self, value: VReg) -> bool {
        !self.users[value].is_empty()
    }

    /// A constant is the same everywhere, so it is always worth remembering.
    pub fn is_live_into(&self, code: &Code, block: BlockId, value: VReg) -> bool {
        code.vregs[value].origin != Origin::Defined || self.live_in[block].binary_search(&value).is_ok()
    }

    /// Fills `users`, and gives the block that defines each value.
    fn find_uses(&mut self, code: &Code) -> SecondaryMap<VReg, Option<BlockId>> {
        let mut homes = SecondaryMap::new();
        for block in code.blocks.keys() {
            code.params_of(block).iter().for_each(|&param| homes[param] = Some(block));
            let insts = code.insts_of(block).iter().filter(|inst| inst.opcode != Opcode::MOVE);
            for (vreg, role) in insts.flat_map(|inst| code.operands_of(inst)).filter_map(value_and_role) {
                if role.is_use() {
                    self.note_use(vreg, block);
                } else {
                    homes[vreg] = Some(block);
                }
            }
            let args = code.edges_of(block).iter().flat_map(|edge| code.args_of(edge));
            args.for_each(|&arg| self.note_use(arg, block));
        }
        homes
    }

    fn note_use(&mut self, vreg: VReg, block: BlockId) {
        let value = self.source(vreg);
        self.users[value].push(block);
    }

    /// Walks back from each value's uses to its definition.
    fn spread(&mut self, code: &Code, homes: &SecondaryMap<VReg, Option<BlockId>>) {
        let mut predecessors = SecondaryMap::<BlockId, Vec<BlockId>>::new();
        for block in code.blocks.keys() {
            code.edges_of(block).iter().for_each(|edge| predecessors[edge.target].push(block));
        }
        let mut pending: Vec<BlockId> = Vec::new();
        for value in code.vregs.keys().filter(|&value| code.vregs[value].origin == Origin::Defined) {
            pending.extend(&self.users[value]);
            while let Some(block) = pending.pop() {
                if homes[value] != Some(block) && self.live_in[block].last() != Some(&value) {
                    self.live_in[block].push(value);
                    pending.extend(&predecessors[block]);
                }
            }
        }
    }
}
