//! Finds a register for a value, and empties one when it must.

use super::Scan;
use crate::graph::Point;
use crate::liveness::NEVER;
use crate::{OutOfRegisters, narrow};
use nilas_isa::{Origin, Reg, RegSet, VReg};

/// How far ahead a value without a home looks for a register that nothing is planned for.
const LOOKAHEAD: Point = 48;
/// Where an instruction costs less, a spill is cheaper than one more saved register.
const WORTH_A_SAVE: f32 = 0.5;

impl Scan<'_> {
    /// Gives a register that is not busy, and none of `avoided`.
    #[inline]
    pub(super) fn choose(
        &mut self,
        vreg: VReg,
        avoided: RegSet,
        liked: RegSet,
    ) -> Result<Reg, OutOfRegisters> {
        let open = self.fit_for(vreg) - avoided;
        match self.owned_home(vreg) {
            Some(home) if (open - self.busy).contains(home) => Ok(home),
            _ => self.choose_away(vreg, open, liked),
        }
    }

    fn choose_away(&mut self, vreg: VReg, open: RegSet, liked: RegSet) -> Result<Reg, OutOfRegisters> {
        let free = open - self.busy;
        let calm = free - self.registers.unsaved - self.planned_during(vreg);
        if let Some(home) = self.owned_home(vreg)
            && open.contains(home)
            && (self.value(vreg).is_live_out || calm.is_empty() || self.only_waits(home, vreg))
            && self.owned_home(self.holders[home.index()]) != Some(home)
        {
            self.empty(home);
            return Ok(home);
        }
        let wish = RegSet::from(self.value(vreg).home);
        let regs = narrow(narrow(narrow(free - self.registers.unsaved, calm), wish), liked);
        // A constant that is still in its register may be wanted again.
        if let Some(reg) =
            self.registers.cheapest(narrow(regs, regs - self.known - self.registers.callee_saved))
        {
            return Ok(reg);
        }
        let victim = (open & self.busy).iter().max_by_key(|&reg| self.idleness(reg));
        match (free.first(), victim) {
            (Some(reg), _) if self.inst_cost >= WORTH_A_SAVE || victim.is_none() => {
                self.registers.unsaved.remove(reg);
                Ok(reg)
            }
            (_, Some(reg)) => {
                self.empty(reg);
                Ok(reg)
            }
            _ => Err(OutOfRegisters { position: self.position }),
        }
    }

    /// Whether a register's value is bound for its slot anyway, and is not read while another lives.
    fn only_waits(&self, reg: Reg, other: VReg) -> bool {
        let holder = self.value(self.holders[reg.index()]);
        holder.home.is_none() && holder.next_use > self.value(other).end
    }

    /// The registers that the plan has a use for while a value lives on.
    #[inline]
    pub(super) fn planned_during(&self, vreg: VReg) -> RegSet {
        let end = self.value(vreg).end.min(self.now + LOOKAHEAD);
        self.plan.taken.between(self.block, self.now, end.max(self.now))
    }

    /// How little a register's value would miss it.
    fn idleness(&self, reg: Reg) -> u32 {
        let vreg = self.holders[reg.index()];
        let next_use = self.value(vreg).next_use;
        let distance = match self.owned_home(vreg) {
            _ if next_use != NEVER => next_use.saturating_sub(self.now).min(1 << 20),
            None => 1 << 22,
            Some(_) => {
                400 + (1600.0 / (1.0 + self.plan.benefit(self.webs.leader(vreg)) / self.inst_cost)) as u32
            }
        };
        distance * if self.dirty.contains(reg) { 2 } else { 3 }
    }

    /// Moves a register's value to another that is free, or else leaves it in its slot.
    pub(super) fn empty(&mut self, reg: Reg) {
        let vreg = self.holders[reg.index()];
        let free = self.fit_for(vreg) - self.busy - self.locked - self.reserved;
        let is_wanted = self.value(vreg).next_use != NEVER;
        let refuge = self.owned_home(vreg).filter(|&home| free.contains(home)).or_else(|| {
            let is_worth_it = is_wanted && self.origin(vreg) == Origin::Defined && !free.is_empty();
            let calm = is_worth_it.then(|| free - self.registers.unsaved - self.planned_during(vreg));
            self.registers.cheapest(calm?)
        });
        match refuge {
            Some(refuge) => self.transfer(vreg, refuge),
            None => {
                self.save(reg);
                self.release(reg.into());
            }
        }
    }
}
