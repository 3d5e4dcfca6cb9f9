//! Chooses the register for one claim.

use super::Planner;
use super::claims::{Claim, Need, Part};
use crate::narrow;
use crate::webs::Partner;
use cranelift_entity::EntityRef;
use nilas_isa::{LoopId, Reg, RegSet, Span};
use smallvec::SmallVec;

// Costs, in loads or stores for each call of the function.
/// Saving and restoring a callee-saved register, which takes short instructions.
const FIRST_SAVE_COST: f32 = 0.9;
/// Leaving a register and coming back, for each run of the block. The store is often made only once.
const EVICTION_COST: f32 = 1.5;
const MOVE_COST: f32 = 0.4;

#[derive(Clone, Copy)]
struct Choice {
    reg: Reg,
    cost: f32,
    /// No firm part has to give it up.
    is_free: bool,
}

/// What each register of one class would cost a claim.
#[derive(Default)]
struct Costs([f32; 32]);

impl Costs {
    #[inline]
    fn add(&mut self, regs: RegSet, cost: f32) {
        regs.iter().for_each(|reg| self.0[usize::from(reg.number())] += cost);
    }

    /// The cheapest of some registers, and their cost.
    #[inline]
    fn least(&self, regs: RegSet) -> (RegSet, f32) {
        regs.iter().fold((RegSet::EMPTY, f32::MAX), |(best, least), reg| {
            let cost = self.0[usize::from(reg.number())];
            let kept = if cost < least { RegSet::EMPTY } else { best };
            (if cost <= least { kept | reg.into() } else { kept }, least.min(cost))
        })
    }
}

impl Planner<'_> {
    pub(super) fn settle(&mut self, claim: Claim) {
        let choice = self.choose(claim);
        if choice.cost > FIRST_SAVE_COST && choice.cost.min(claim.benefit) >= self.loop_entries(claim) {
            self.settle_by_loop(claim, (choice.cost <= claim.benefit).then_some(choice.reg));
        } else if choice.cost <= claim.benefit {
            self.grant(claim, choice);
        }
    }

    /// How often a web would change its register if each loop chose its own; without a loop, infinite.
    fn loop_entries(&self, claim: Claim) -> f32 {
        let firm = self.plan.parts[claim.parts.range()].iter().filter(|part| part.need == Need::Firm);
        let headers = firm.filter(|part| self.plan.blocks[part.stretch.block.index()].is_header);
        let entries = headers.filter_map(|part| Some(self.graph.loops[part.in_loop?].entry_frequency));
        entries.reduce(|a, b| a + b).unwrap_or(f32::INFINITY)
    }

    /// Gives each loop's share of a web its own choice, hottest first.
    fn settle_by_loop(&mut self, claim: Claim, overall: Option<Reg>) {
        let parts = &mut self.plan.parts[claim.parts.range()];
        parts.sort_unstable_by_key(|part| part.in_loop.map_or(u32::MAX, LoopId::as_u32));
        let mut shares = SmallVec::<[(u64, Claim); 8]>::new();
        let mut end = claim.parts.start as usize;
        for share in parts.chunk_by(|a, b| a.in_loop == b.in_loop) {
            let uses: f32 = share.iter().filter(|part| part.need == Need::Firm).map(|part| part.weight).sum();
            let in_loop = share[0].in_loop;
            let benefit = uses - in_loop.map_or(0.0, |id| self.graph.loops[id].entry_frequency);
            let heat = in_loop.map_or(0.0, |id| self.code.blocks[self.code.loops[id].header].frequency);
            let parts = Span::new(end, end + share.len());
            end += share.len();
            shares.extend(
                (benefit > 0.0)
                    .then_some((crate::rank(heat, parts.start), Claim { parts, benefit, ..claim })),
            );
        }
        shares.sort_unstable_by_key(|&(key, _)| key);
        for &(_, share) in shares.iter().rev() {
            let web = &mut self.plan.webs[claim.leader.index()];
            web.home = overall.or(web.home);
            let choice = self.choose(share);
            if choice.cost <= share.benefit {
                self.grant(share, choice);
            }
        }
    }

    /// The registers that a part cannot keep, and how often it would have to leave one.
    #[inline(always)]
    fn conflicts(&self, part: &Part) -> (RegSet, f32) {
        match (part.need, part.in_loop) {
            (Need::Firm, _) => {
                let block = &self.plan.blocks[part.stretch.block.index()];
                let spared = if block.is_spared { self.registers.callee_saved } else { RegSet::EMPTY };
                (self.plan.taken.during(part.stretch) - spared, block.inst_cost)
            }
            (Need::Idle, Some(id)) => (self.plan.taken_in_loop(id), self.graph.loops[id].entry_frequency),
            _ => (RegSet::EMPTY, 0.0),
        }
    }

    fn choose(&self, claim: Claim) -> Choice {
        let parts = &self.plan.parts[claim.parts.range()];
        let class = self.registers.fit_for(&self.code.vregs[claim.leader]);
        let mut candidates = class - self.registers.unsaved;
        let is_free = parts.iter().all(|part| {
            candidates = candidates - self.conflicts(part).0;
            !candidates.is_empty()
        });
        let mut costs = Costs::default();
        let hinted = self.credit_hints(claim, &mut costs);
        let mut cost = 0.0;
        if !is_free {
            let unsaved = class & self.registers.unsaved;
            costs.add(unsaved, FIRST_SAVE_COST);
            let unavoidable = self.charge_evictions(parts, class, &mut costs);
            (candidates, cost) =
                costs.least(if claim.is_cold { narrow(class, class - unsaved) } else { class });
            cost += unavoidable;
        } else if !(candidates & hinted).is_empty() {
            (candidates, cost) = costs.least(candidates & hinted);
        }
        if candidates.0 & (candidates.0 - 1) != 0 && cost <= claim.benefit {
            let wished = parts.iter().fold(RegSet::EMPTY, |wished, part| {
                let passing = part.in_loop.map_or(RegSet::EMPTY, |id| self.plan.loops[id.index()].wished);
                wished | passing | self.plan.wished.during(part.stretch)
            });
            candidates = narrow(candidates, class - wished);
        }
        Choice {
            reg: self.registers.cheapest(candidates).expect("every class has a register"),
            cost,
            is_free,
        }
    }

    /// Adds what each register's conflicts cost, less a part common to all, which it gives.
    fn charge_evictions(&self, parts: &[Part], class: RegSet, costs: &mut Costs) -> f32 {
        let mut common = 0.0;
        // Few registers are free where a claim is contested, so crediting those is the shorter walk.
        let (mut open, mut credit) = (RegSet::EMPTY, 0.0);
        for part in parts {
            let (lost, frequency) = self.conflicts(part);
            if class - lost != open {
                costs.add(open, -std::mem::take(&mut credit));
                open = class - lost;
            }
            if open != class {
                common += frequency * EVICTION_COST;
                credit += frequency * EVICTION_COST;
            }
        }
        costs.add(open, -credit);
        common
    }

    /// Lowers the cost of each register that would save a move, and gives those registers.
    #[inline]
    fn credit_hints(&self, claim: Claim, costs: &mut Costs) -> RegSet {
        // A later share of a web follows the one before it, and need not read the affinities again.
        if let Some(reg) = self.plan.webs[claim.leader.index()].home {
            costs.add(reg.into(), claim.benefit * -0.1 * MOVE_COST);
            return reg.into();
        }
        let mut hinted = RegSet::EMPTY;
        for member in self.webs.members(claim.leader) {
            for affinity in self.webs.affinities(member) {
                let reg = match affinity.partner {
                    Partner::Demanded(reg) => Some(reg),
                    Partner::Joinable(other) | Partner::Preferred(other) => {
                        self.plan.webs[self.webs.leader(other).index()].home
                    }
                };
                if let Some(reg) = reg {
                    hinted.insert(reg);
                    costs.0[usize::from(reg.number())] -= affinity.weight * MOVE_COST;
                }
            }
        }
        hinted
    }

    fn grant(&mut self, claim: Claim, Choice { reg, is_free, .. }: Choice) {
        let plan = &mut *self.plan;
        plan.webs[claim.leader.index()].home = Some(reg);
        self.registers.unsaved.remove(reg);
        for index in claim.parts.range() {
            let Part { segment, stretch, need, in_loop, .. } = plan.parts[index];
            let segment = &mut self.liveness.segments[segment];
            segment.home = Some(reg);
            let is_known_free =
                is_free && need == Need::Firm && !plan.blocks[stretch.block.index()].is_spared;
            if let (Need::Idle, Some(id)) = (need, in_loop) {
                plan.loops[id.index()].wished.insert(reg);
            } else if is_known_free || !plan.taken.during(stretch).contains(reg) {
                segment.owns_home = true;
                plan.taken.take(stretch, reg.into());
                plan.take_in_loops(self.code, stretch.block, reg.into());
            }
        }
    }
}
