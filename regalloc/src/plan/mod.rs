//! Gives each web a home register, those that earn the most from one first.
//!
//! The plan is advice: the scan makes any plan right. A web may lose its home in some blocks, as around
//! a rare call, may have another home in each loop, or may have none. Cold blocks, and loops that do
//! not mention a web, never keep it from a register.

mod claims;
mod colour;

use crate::graph::Graph;
use crate::liveness::{Constrained, Liveness};
use crate::occupancy::Occupancy;
use crate::webs::Webs;
use crate::{Registers, inst_cost, refill};
use claims::{Claim, Part};
use cranelift_entity::EntityRef;
use nilas_isa::{BlockId, Code, LoopId, Machine, Reg, RegClass, RegSet, VReg};

#[derive(Default)]
pub struct Plan {
    pub taken: Occupancy,
    /// Registers that some value would like, so that others had better not.
    wished: Occupancy,
    blocks: Vec<BlockFacts>,
    loops: Vec<LoopFacts>,
    /// By leader.
    webs: Vec<WebFacts>,
    parts: Vec<Part>,
    claims: Vec<Claim>,
    /// Keys from [`crate::rank`], of the claims.
    order: Vec<u64>,
}

#[derive(Clone, Copy)]
struct BlockFacts {
    inst_cost: f32,
    in_loop: Option<LoopId>,
    is_cold: bool,
    is_header: bool,
    /// It can do without the frame, so the callee-saved registers are taken there at no cost to anyone.
    is_spared: bool,
}

#[derive(Clone, Copy, Default)]
struct LoopFacts {
    /// What its hot blocks take, those of its inner loops too.
    taken: RegSet,
    /// The homes of webs that only pass through it.
    wished: RegSet,
    /// The last web that it was found to mention.
    mentions: Option<VReg>,
}

#[derive(Clone, Copy, Default)]
struct WebFacts {
    /// The home that it got last, or that its shares should try first.
    home: Option<Reg>,
    /// What it costs to have no register.
    benefit: f32,
}

pub struct Planner<'a> {
    pub plan: &'a mut Plan,
    pub code: &'a Code,
    pub machine: &'a Machine,
    pub graph: &'a Graph,
    pub liveness: &'a mut Liveness,
    pub webs: &'a Webs,
    pub registers: &'a mut Registers,
}

impl Plan {
    /// Starts with only what instructions clobber and demand.
    pub fn reset(&mut self, code: &Code, graph: &Graph, liveness: &Liveness) {
        self.taken.reset(graph, code.blocks.len());
        refill(&mut self.webs, code.vregs.len(), WebFacts::default());
        refill(&mut self.loops, code.loops.len(), LoopFacts::default());
        self.blocks.clear();
        self.blocks.extend(code.blocks.iter().map(|(id, block)| BlockFacts {
            inst_cost: inst_cost(block),
            in_loop: block.in_loop,
            is_cold: block.is_cold,
            is_header: crate::graph::headed_loop(code, id).is_some(),
            is_spared: false,
        }));
        for &Constrained { block, during, regs, .. } in &liveness.constrained {
            self.taken.take_at(block, during, regs);
            self.take_in_loops(code, block, regs);
        }
    }

    pub fn benefit(&self, leader: VReg) -> f32 {
        self.webs[leader.index()].benefit
    }

    #[inline]
    pub fn taken_in_loop(&self, id: LoopId) -> RegSet {
        self.loops[id.index()].taken
    }

    #[inline]
    fn take_in_loops(&mut self, code: &Code, block: BlockId, regs: RegSet) {
        let BlockFacts { in_loop: mut next, is_cold, .. } = self.blocks[block.index()];
        while let Some(id) = next
            && !(regs - self.taken_in_loop(id)).is_empty()
            && is_cold == self.blocks[code.loops[id].header.index()].is_cold
        {
            self.loops[id.index()].taken |= regs;
            next = code.loops[id].parent;
        }
    }
}

impl Planner<'_> {
    pub fn run(&mut self) {
        self.plan.wished.reset(self.graph, self.code.blocks.len());
        for block in crate::frame::early_exit_blocks(self.code, self.machine) {
            self.plan.blocks[block.index()].is_spared = true;
            self.plan.taken.take_throughout(block, self.registers.callee_saved);
        }
        self.keep_scratch_in_full_loops();
        self.gather_claims();
        self.plan.order.sort_unstable();
        while let Some(key) = self.plan.order.pop() {
            self.settle(self.plan.claims[key as u32 as usize]);
        }
    }

    /// A loop that carries more values than there are registers will reload some. If the others took every
    /// register, each reload would put one of them out.
    fn keep_scratch_in_full_loops(&mut self) {
        for header in self.code.loops.values().map(|info| info.header) {
            let mut live_in = self.liveness.live_in(header);
            let carried =
                std::iter::from_fn(|| live_in.next(self.liveness)).map(|id| self.liveness.segments[id].vreg);
            let mut counts = [0; 2];
            for vreg in carried.chain(self.code.params_of(header).iter().copied()) {
                counts[self.code.vregs[vreg].class as usize] += 1;
            }
            for class in [RegClass::Int, RegClass::Float] {
                let regs = self.registers.allocatable & class.all();
                if let Some(scratch) =
                    self.registers.cheapest(regs).filter(|_| counts[class as usize] > regs.len())
                {
                    self.plan.taken.take_at(header, self.graph.first_point(header), scratch.into());
                    self.plan.take_in_loops(self.code, header, scratch.into());
                }
            }
        }
    }
}
