//! Places the operands of one instruction. Whatever that takes is inserted before it.

use super::Scan;
use super::demands::{Demands, Picked};
use crate::OutOfRegisters;
use crate::liveness::NEVER;
use crate::shuffle::Place;
use nilas_isa::{MachineInst, Opcode, OpcodeTraits, Operand, Origin, Reg, RegOperand, RegSet, Role, VReg};

type Placed = Result<(), OutOfRegisters>;

impl Scan<'_> {
    pub(super) fn place_operands(&mut self, inst: MachineInst) -> Placed {
        self.position = inst.position;
        if inst.operands.len() > u64::BITS as usize {
            return Err(OutOfRegisters { position: self.position });
        }
        let demands = &Demands::read(self.code.operands_of(&inst), inst.operands.start as usize);
        self.locked = RegSet::EMPTY;
        self.reserved = demands.inputs | demands.lost;
        if !self.reserved.is_empty() {
            self.clear_the_way(&inst, demands)?;
        }
        if demands.tied_uses != 0 && self.machine.info(&inst).traits.contains(OpcodeTraits::COMMUTES) {
            self.commute(demands);
        }
        let late = self.place_uses(demands)?;
        let mut defined = RegSet::EMPTY;
        if demands.tied_results | demands.early_results != 0 {
            defined = self.place_early_results(demands, late)?;
        }
        if !demands.inputs.is_empty() {
            self.fill_demanded(demands.pick(demands.uses & demands.demanding));
        }
        demands.pick(demands.uses).for_each(|index| self.finish_use(index));
        self.release(demands.lost | defined);
        self.known = self.known - demands.lost - defined;
        if !demands.lost.is_empty() && self.code.frame.departures.stack_check.is_some() {
            self.forget_slot_addresses();
        }
        self.place_results(demands.pick(demands.results), late | defined | demands.lost)?;
        for reg in (late & self.busy).iter() {
            if self.value(self.holders[reg.index()]).end <= self.now {
                self.release(reg.into());
            }
        }
        let is_idle = |ends: &[Operand]| ends[0].reg() == ends[1].reg();
        if !(inst.opcode == Opcode::MOVE && is_idle(self.code.operands_of(&inst))) {
            self.output.push(inst);
        }
        demands.pick(demands.results).for_each(|index| self.finish_result(index));
        self.settle_results(demands.pick(demands.results & demands.demanding))
    }

    #[inline]
    fn reg_operand(&self, index: usize) -> RegOperand {
        let Operand::Reg(operand) = self.code.operands[index] else {
            unreachable!("it was read as a register")
        };
        operand
    }

    #[inline]
    fn assign(&mut self, index: usize, reg: Reg) {
        if let Operand::Reg(operand) = &mut self.code.operands[index] {
            operand.reg = Some(reg);
        }
        self.locked.insert(reg);
    }

    /// Takes out of the demanded and clobbered registers whatever cannot stay there.
    fn clear_the_way(&mut self, inst: &MachineInst, demands: &Demands) -> Placed {
        let is_call = self.machine.info(inst).traits.contains(OpcodeTraits::CALLS);
        if !is_call && !(self.reserved & self.registers.pinned).is_empty() {
            return Err(OutOfRegisters { position: self.position });
        }
        for reg in (self.busy & self.reserved).iter() {
            let vreg = self.holders[reg.index()];
            let is_used = |demanded: Option<Reg>| {
                let mut operands = self.code.operands_of(inst).iter();
                operands.any(
                    |operand| matches!(operand, Operand::Reg(it) if it.vreg == vreg && it.reg == demanded),
                )
            };
            let is_overwritten = demands.inputs.contains(reg) && !is_used(Some(reg));
            let must_leave = if self.survives(vreg) {
                is_overwritten || demands.lost.contains(reg)
            } else {
                (is_overwritten || demands.early.contains(reg)) && is_used(None)
            };
            if must_leave {
                self.empty(reg);
            }
        }
        Ok(())
    }

    /// A stack that grows may move during a call.
    #[cold]
    fn forget_slot_addresses(&mut self) {
        for reg in self.known.iter() {
            let Origin::Constant(recipe) = self.origin(self.holders[reg.index()]) else { continue };
            let is_in_frame =
                |operand: &Operand| matches!(operand, Operand::Address(it) if it.anchor.needs_frame());
            if self.code.operands_of(&self.code.insts[recipe as usize]).iter().any(is_in_frame) {
                self.release(reg.into());
                self.known.remove(reg);
            }
        }
    }

    /// Ties the result to whichever of two uses needs no copy.
    #[inline]
    fn commute(&mut self, demands: &Demands) {
        if demands.tied_uses << 1 & demands.uses & !demands.demanding == 0 {
            return;
        }
        let index = demands.first + demands.tied_uses.trailing_zeros() as usize;
        let result = self.reg_operand(demands.first + demands.tied_results.trailing_zeros() as usize).vreg;
        let (first, second) = (self.reg_operand(index), self.reg_operand(index + 1));
        let home =
            self.liveness.value(result).definition.expand().and_then(|id| self.liveness.segments[id].home);
        let merit = |vreg| {
            let reg = self.location(vreg).filter(|_| !self.survives(vreg));
            u8::from(reg.is_some()) + u8::from(reg.is_some() && reg == home)
        };
        if merit(second.vreg) > merit(first.vreg) {
            self.code.operands[index] = Operand::new(second.vreg, first.role);
            self.code.operands[index + 1] = Operand::new(first.vreg, second.role);
            self.liveness.next_uses.swap(index, index + 1);
        }
    }

    /// Places the uses that are neither demanded nor tied. Gives the registers of the late ones.
    #[inline]
    fn place_uses(&mut self, demands: &Demands) -> Result<RegSet, OutOfRegisters> {
        let mut late = RegSet::EMPTY;
        let mut may_fold = true;
        for index in demands.pick(demands.uses & !demands.demanding & !demands.tied_uses) {
            let RegOperand { vreg, role, .. } = self.reg_operand(index);
            let barred = if role == Role::LateUse { self.reserved } else { demands.inputs | demands.early };
            let reg = match self.location(vreg) {
                Some(reg) if self.busy.contains(reg) || !barred.contains(reg) => {
                    self.busy.insert(reg);
                    reg
                }
                _ if role == Role::UseOrSlot && may_fold && self.is_better_folded(vreg, index) => {
                    may_fold = false;
                    self.output.fold(self.code, index, vreg, self.webs.leader(vreg));
                    continue;
                }
                _ => {
                    let reg = self.choose(vreg, barred | self.locked, RegSet::EMPTY)?;
                    self.transfer(vreg, reg);
                    reg
                }
            };
            self.assign(index, reg);
            if role == Role::LateUse {
                late.insert(reg);
            }
        }
        Ok(late)
    }

    fn is_better_folded(&self, vreg: VReg, index: usize) -> bool {
        let is_wanted_again = self.liveness.next_uses[index] != NEVER
            || self.value(vreg).is_live_out && self.owned_home(vreg).is_some();
        let free = self.fit_for(vreg) - self.busy - self.reserved - self.registers.unsaved;
        self.origin(vreg) == Origin::Defined && (!is_wanted_again || free.is_empty())
    }

    /// Chooses for the tied and early results, and gives their registers. They keep clear of the `late` uses,
    /// even of a constant, which has no life to show that it is still needed.
    fn place_early_results(&mut self, demands: &Demands, late: RegSet) -> Result<RegSet, OutOfRegisters> {
        let mut defined = RegSet::EMPTY;
        for index in demands.pick(demands.tied_results) {
            let RegOperand { vreg, role: Role::Tied(source), .. } = self.reg_operand(index) else { continue };
            let source = demands.first + usize::from(source);
            let reg = self.place_tie(vreg, source, defined | late)?;
            self.assign(source, reg);
            self.assign(index, reg);
            defined.insert(reg);
        }
        for index in demands.pick(demands.early_results) {
            let vreg = self.reg_operand(index).vreg;
            self.track_result(vreg);
            let reg = self.choose(vreg, self.locked | self.reserved, RegSet::EMPTY)?;
            self.assign(index, reg);
            defined.insert(reg);
        }
        Ok(defined)
    }

    #[inline]
    fn place_tie(&mut self, result: VReg, source: usize, barred: RegSet) -> Result<Reg, OutOfRegisters> {
        self.track_result(result);
        let source = self.reg_operand(source).vreg;
        let open = self.fit_for(result) - self.reserved - barred;
        if let Some(reg) = self.location(source).filter(|&reg| open.contains(reg) && !self.survives(source)) {
            let can_go_home = self.owned_home(result).is_some_and(|home| {
                home != reg
                    && (open - self.busy - self.locked).contains(home)
                    && (self.value(result).is_live_out || self.planned_during(result).contains(reg))
            });
            if !can_go_home {
                return Ok(reg);
            }
        }
        let reg = self.choose(result, self.locked | self.reserved, RegSet::EMPTY)?;
        self.copy_to(reg, source);
        // It stays locked, so a copy of the source that was remembered here is still good to read.
        if !self.holds(reg, source) {
            self.known.remove(reg);
        }
        Ok(reg)
    }

    /// Brings each demanded use into its register.
    fn fill_demanded(&mut self, uses: Picked) {
        let unmet = |scan: &Self, index| {
            let RegOperand { vreg, reg, .. } = scan.reg_operand(index);
            let is_unmet = |&reg: &Reg| !scan.holds(reg, vreg) && scan.origin(vreg) != Origin::Undefined;
            Some((vreg, reg.filter(is_unmet)?))
        };
        let mut filled = RegSet::EMPTY;
        for index in uses {
            if let Some((vreg, reg)) = unmet(self, index).filter(|&(_, reg)| !filled.contains(reg)) {
                filled.insert(reg);
                let step = self.move_to(Place::Reg(reg), vreg);
                self.scratch.shuffle.add(step);
            }
        }
        self.run_shuffle(self.busy | self.locked | self.reserved);
        for index in uses {
            if let Some((vreg, reg)) =
                unmet(self, index).filter(|&(_, reg)| self.registers.allocatable.contains(reg))
            {
                let first = self.location(vreg);
                self.remember(reg, vreg);
                self.value_mut(vreg).reg = first.unwrap_or(reg);
            }
        }
    }

    #[inline]
    fn finish_use(&mut self, index: usize) {
        let (Operand::Reg(RegOperand { vreg, .. }) | Operand::Spilled { vreg, .. }) =
            self.code.operands[index]
        else {
            return;
        };
        // Of two uses by one instruction, only one says when the next is.
        if self.liveness.next_uses[index] != self.now {
            self.value_mut(vreg).next_use = self.liveness.next_uses[index];
        }
        if !self.survives(vreg)
            && let Some(reg) = self.location(vreg)
        {
            self.release(reg.into());
        }
    }

    #[inline]
    fn track_result(&mut self, vreg: VReg) {
        self.track(self.liveness.value(vreg).definition.expect("every result has a segment"));
    }

    #[inline]
    fn place_results(&mut self, results: Picked, mut avoided: RegSet) -> Placed {
        for index in results {
            let RegOperand { vreg, role, reg } = self.reg_operand(index);
            self.track_result(vreg);
            let liked = if matches!(role, Role::Prefers(_)) { self.locked } else { RegSet::EMPTY };
            let reg = reg.map_or_else(|| self.choose(vreg, avoided, liked), Ok)?;
            self.assign(index, reg);
            avoided.insert(reg);
            self.occupy(reg, vreg);
            self.dirty.insert(reg);
        }
        Ok(())
    }

    #[inline]
    fn finish_result(&mut self, index: usize) {
        let vreg = self.reg_operand(index).vreg;
        let reg = self.value(vreg).reg;
        if self.liveness.value(vreg).is_used {
            self.note_definition(vreg, reg)
        } else {
            self.release(reg.into())
        }
    }

    /// After the instruction, moves on the results that cannot or should not stay where it put them.
    #[inline]
    fn settle_results(&mut self, demanded: Picked) -> Placed {
        (self.locked, self.reserved) = (RegSet::EMPTY, RegSet::EMPTY);
        for index in demanded {
            let vreg = self.reg_operand(index).vreg;
            let Some(reg) = self.location(vreg).filter(|&reg| self.busy.contains(reg)) else { continue };
            if !self.fit_for(vreg).contains(reg) {
                let refuge = self.choose(vreg, RegSet::EMPTY, RegSet::EMPTY)?;
                self.transfer(vreg, refuge);
                self.known.remove(reg);
            } else if let Some(home) = self.owned_home(vreg)
                && self.value(vreg).is_live_out
                && (self.fit_for(vreg) - self.busy).contains(home)
            {
                self.transfer(vreg, home);
            }
        }
        Ok(())
    }
}
