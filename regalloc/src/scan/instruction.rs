//! Places the operands of one instruction. Whatever that takes is inserted before it.

use super::Scan;
use crate::OutOfRegisters;
use crate::liveness::NEVER;
use crate::shuffle::Place;
use nilas_isa::{MachineInst, Opcode, OpcodeTraits, Operand, Origin, Reg, RegOperand, RegSet, Role, VReg};
use std::ops::Range;

type Placed = Result<(), OutOfRegisters>;

/// What an instruction asks beyond plain uses and results.
#[derive(Clone, Copy, Default)]
struct Demands {
    /// Uses must be in these.
    inputs: RegSet,
    /// Clobbered, or demanded for results.
    lost: RegSet,
    /// Demanded for early results.
    early: RegSet,
    /// A bit for each operand that a result is tied to.
    tied: u64,
    has_early: bool,
    has_late: bool,
}

impl Scan<'_> {
    pub(super) fn place_operands(&mut self, inst: MachineInst) -> Placed {
        let operands = inst.operands.range();
        self.position = inst.position;
        self.locked = RegSet::EMPTY;
        let demands = self.read_demands(operands.clone());
        self.reserved = demands.inputs | demands.lost;
        if !self.reserved.is_empty() {
            self.clear_the_way(&inst, demands)?;
        }
        if demands.tied != 0 && self.machine.info(&inst).traits.contains(OpcodeTraits::COMMUTES) {
            self.commute(operands.clone());
        }
        let late = self.place_uses(operands.clone(), demands)?;
        let mut defined = RegSet::EMPTY;
        if demands.tied != 0 || demands.has_early {
            defined = self.place_early_results(operands.clone())?;
        }
        if !demands.inputs.is_empty() {
            self.fill_demanded(operands.clone());
        }
        self.finish_uses(operands.clone());
        self.release(demands.lost | defined);
        self.known = self.known - demands.lost - defined;
        self.place_results(operands.clone(), late | defined | demands.lost)?;
        if demands.has_late {
            for reg in (late & self.busy).iter() {
                if self.value(self.holders[reg.index()]).end <= self.now {
                    self.release(reg.into());
                }
            }
        }
        let ends = self.code.operands_of(&inst);
        if !(inst.opcode == Opcode::MOVE && ends[0].reg() == ends[1].reg()) {
            self.output.push(inst);
        }
        self.finish_results(operands.clone());
        if demands.lost.is_empty() { Ok(()) } else { self.settle_results(operands) }
    }

    #[inline]
    fn reg_operand(&self, index: usize) -> Option<RegOperand> {
        if let Operand::Reg(operand) = self.code.operands[index] { Some(operand) } else { None }
    }

    #[inline]
    fn assign(&mut self, index: usize, reg: Reg) {
        if let Operand::Reg(operand) = &mut self.code.operands[index] {
            operand.reg = Some(reg);
        }
        self.locked.insert(reg);
    }

    #[inline]
    fn read_demands(&self, operands: Range<usize>) -> Demands {
        let mut demands = Demands::default();
        for operand in &self.code.operands[operands] {
            match *operand {
                Operand::Clobbers(regs) => demands.lost |= regs,
                Operand::Reg(RegOperand { role, reg: Some(reg), .. }) => match role {
                    Role::Use | Role::UseOrSlot | Role::LateUse => demands.inputs.insert(reg),
                    Role::EarlyDef => {
                        demands.early.insert(reg);
                        demands.lost.insert(reg);
                    }
                    _ => demands.lost.insert(reg),
                },
                Operand::Reg(RegOperand { role: Role::Tied(source), .. }) => {
                    demands.tied |= 1 << (source % 64)
                }
                Operand::Reg(RegOperand { role: Role::EarlyDef, .. }) => demands.has_early = true,
                Operand::Reg(RegOperand { role: Role::LateUse, .. }) => demands.has_late = true,
                _ => {}
            }
        }
        demands
    }

    /// Takes out of the demanded and clobbered registers whatever cannot stay there.
    fn clear_the_way(&mut self, inst: &MachineInst, demands: Demands) -> Placed {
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

    /// Ties the result to whichever of two uses needs no copy.
    #[inline]
    fn commute(&mut self, operands: Range<usize>) {
        let tie = operands.clone().find_map(|index| match self.reg_operand(index)? {
            RegOperand { vreg, role: Role::Tied(source), .. } => {
                Some((vreg, operands.start + usize::from(source)))
            }
            _ => None,
        });
        let Some((result, index)) = tie.filter(|&(_, index)| index + 1 < operands.end) else { return };
        let (Some(first), Some(second)) = (self.reg_operand(index), self.reg_operand(index + 1)) else {
            return;
        };
        let home =
            self.liveness.value(result).definition.expand().and_then(|id| self.liveness.segments[id].home);
        let merit = |vreg| {
            let reg = self.location(vreg).filter(|_| !self.survives(vreg));
            u8::from(reg.is_some()) + u8::from(reg.is_some() && reg == home)
        };
        if second.role.is_use() && second.reg.is_none() && merit(second.vreg) > merit(first.vreg) {
            self.code.operands[index] = Operand::new(second.vreg, first.role);
            self.code.operands[index + 1] = Operand::new(first.vreg, second.role);
            self.liveness.next_uses.swap(index, index + 1);
        }
    }

    /// Places the uses that are neither demanded nor tied. Gives the registers of the late ones.
    #[inline]
    fn place_uses(&mut self, operands: Range<usize>, demands: Demands) -> Result<RegSet, OutOfRegisters> {
        let mut late = RegSet::EMPTY;
        let mut may_fold = true;
        for index in operands.clone() {
            let Some(RegOperand { vreg, role, reg: None }) = self.reg_operand(index) else { continue };
            if !role.is_use() || demands.tied.unbounded_shr((index - operands.start) as u32) & 1 != 0 {
                continue;
            }
            let barred = if role == Role::LateUse { self.reserved } else { demands.inputs | demands.early };
            let reg = match self.location(vreg) {
                Some(reg) if self.busy.contains(reg) || !barred.contains(reg) => {
                    self.busy.insert(reg);
                    reg
                }
                _ if role == Role::UseOrSlot && may_fold && self.is_better_folded(vreg, index) => {
                    may_fold = false;
                    self.value_mut(vreg).next_use = self.liveness.next_uses[index];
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

    /// Chooses for the tied and early results, and gives their registers.
    fn place_early_results(&mut self, operands: Range<usize>) -> Result<RegSet, OutOfRegisters> {
        let mut defined = RegSet::EMPTY;
        for index in operands.clone() {
            if let Some(RegOperand { vreg, role: Role::Tied(source), reg: None }) = self.reg_operand(index) {
                let source = operands.start + usize::from(source);
                let reg = self.place_tie(vreg, source, defined)?;
                self.assign(source, reg);
                self.assign(index, reg);
                defined.insert(reg);
            }
        }
        for index in operands {
            if let Some(RegOperand { vreg, role: Role::EarlyDef, reg: None }) = self.reg_operand(index) {
                self.track_result(vreg);
                let reg = self.choose(vreg, self.locked | self.reserved, RegSet::EMPTY)?;
                self.assign(index, reg);
                defined.insert(reg);
            }
        }
        Ok(defined)
    }

    #[inline]
    fn place_tie(&mut self, result: VReg, source: usize, defined: RegSet) -> Result<Reg, OutOfRegisters> {
        self.track_result(result);
        let source = self.reg_operand(source).expect("a result is tied to a register").vreg;
        let open = self.fit_for(result) - self.reserved - defined;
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
    fn fill_demanded(&mut self, operands: Range<usize>) {
        let demanded = |scan: &Self, index| {
            let RegOperand { vreg, role, reg } = scan.reg_operand(index)?;
            let reg = reg.filter(|&reg| role.is_use() && scan.reserved.contains(reg))?;
            (scan.origin(vreg) != Origin::Undefined && !scan.holds(reg, vreg)).then_some((vreg, reg))
        };
        let mut filled = RegSet::EMPTY;
        for index in operands.clone() {
            if let Some((vreg, reg)) = demanded(self, index).filter(|&(_, reg)| !filled.contains(reg)) {
                filled.insert(reg);
                let step = self.move_to(Place::Reg(reg), vreg);
                self.scratch.shuffle.add(step);
            }
        }
        self.run_shuffle(self.busy | self.locked | self.reserved);
        for index in operands {
            if let Some((vreg, reg)) =
                demanded(self, index).filter(|&(_, reg)| self.registers.allocatable.contains(reg))
            {
                let first = self.location(vreg);
                self.remember(reg, vreg);
                self.value_mut(vreg).reg = first.unwrap_or(reg);
            }
        }
    }

    #[inline]
    fn finish_uses(&mut self, operands: Range<usize>) {
        for index in operands {
            let Some(RegOperand { vreg, role, .. }) = self.reg_operand(index) else { continue };
            if !role.is_use() {
                continue;
            }
            // Of two uses by one instruction, only one says when the next is.
            if self.liveness.next_uses[index] != self.now {
                self.value_mut(vreg).next_use = self.liveness.next_uses[index];
            }
            if let Some(reg) = self.location(vreg).filter(|_| !self.survives(vreg)) {
                self.release(reg.into());
            }
        }
    }

    #[inline]
    fn track_result(&mut self, vreg: VReg) {
        self.track(self.liveness.value(vreg).definition.expect("every result has a segment"));
    }

    #[inline]
    fn place_results(&mut self, operands: Range<usize>, mut avoided: RegSet) -> Placed {
        for index in operands {
            let Some(RegOperand { vreg, role, reg }) = self.reg_operand(index) else { continue };
            if role.is_use() {
                continue;
            }
            self.track_result(vreg);
            let reg = match reg {
                Some(reg) => reg,
                None => {
                    let liked = if matches!(role, Role::Prefers(_)) { self.locked } else { RegSet::EMPTY };
                    self.choose(vreg, avoided, liked)?
                }
            };
            self.assign(index, reg);
            avoided.insert(reg);
            self.occupy(reg, vreg);
            self.dirty.insert(reg);
        }
        Ok(())
    }

    #[inline]
    fn result(&self, index: usize) -> Option<(VReg, Reg)> {
        let operand = self.reg_operand(index).filter(|operand| !operand.role.is_use())?;
        Some((operand.vreg, operand.reg?))
    }

    #[inline]
    fn finish_results(&mut self, operands: Range<usize>) {
        for index in operands {
            match self.result(index) {
                Some((vreg, reg)) if self.liveness.value(vreg).is_used => self.note_definition(vreg, reg),
                Some((_, reg)) => self.release(reg.into()),
                None => {}
            }
        }
    }

    /// After the instruction, moves on the results that cannot or should not stay where it put them.
    fn settle_results(&mut self, operands: Range<usize>) -> Placed {
        (self.locked, self.reserved) = (RegSet::EMPTY, RegSet::EMPTY);
        for index in operands {
            let Some((vreg, reg)) = self.result(index) else { continue };
            if !self.busy.contains(reg) || !self.holds(reg, vreg) {
                continue;
            }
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
