//! The rules that need no dataflow: a function keeps its instructions and its graph, gains only moves
//! and constants, and each operand has a place that its instruction permits.

use super::{Finding, block_fault, fault, value_and_role};
use nilas_ir::Result;
use nilas_isa::{
    BlockEdge, BlockId, Code, Exit, Machine, MachineInst, Opcode, OpcodeTraits, Operand, Origin, Reg,
    RegOperand, RegSet, Role,
};

struct Rules<'a> {
    before: &'a Code,
    code: &'a Code,
    machine: &'a Machine,
    /// The registers that the allocator may choose.
    open: RegSet,
}

pub fn check(before: &Code, code: &Code, machine: &Machine) -> Result<()> {
    let mut open = machine.registers.allocatable - code.frame.departures.pinned;
    if code.frame.has_frame_pointer {
        open.remove(machine.registers.frame_pointer);
    }
    if code.frame.has_base_pointer() {
        open.remove(machine.registers.base_pointer);
    }
    let rules = Rules { before, code, machine, open };
    code.blocks.keys().try_for_each(|block| rules.block(block))?;
    before.blocks.keys().try_for_each(|block| rules.edges(block))
}

impl Rules<'_> {
    fn block(&self, block: BlockId) -> Result<()> {
        let originals = if self.before.blocks.is_valid(block) { self.before.insts_of(block) } else { &[] };
        // The allocator may drop a move, so all moves count as its own.
        let mut originals = originals.iter().filter(|inst| inst.opcode != Opcode::MOVE).peekable();
        let mut ends_as_before = false;
        for inst in self.code.insts_of(block) {
            let original = originals.next_if(|it| (it.opcode, it.operands) == (inst.opcode, inst.operands));
            ends_as_before = original.is_some();
            let finding = match (original, inst.opcode) {
                (Some(original), _) => self.original(original, inst),
                (None, Opcode::PROLOGUE | Opcode::EPILOGUE) => Ok(()),
                (None, Opcode::MOVE) => self.inserted_move(inst),
                (None, _) => self.constant(inst),
            };
            finding.map_err(|finding| fault(self.machine, block, inst, &finding))?;
        }
        if let Some(lost) = originals.next() {
            return Err(fault(self.machine, block, lost, "it is gone"));
        }
        if !ends_as_before && !matches!(self.code.blocks[block].exit, Exit::Jump | Exit::Stop) {
            return Err(block_fault(block, "has an instruction after the one that ends it"));
        }
        Ok(())
    }

    /// Each edge must still lead to its target with its arguments, by way of new blocks or not.
    fn edges(&self, block: BlockId) -> Result<()> {
        let (before, code) = (self.before, self.code);
        let is_kept = |(old, new): (&BlockEdge, &BlockEdge)| {
            let path = std::iter::successors(Some(new), |edge| code.edges_of(edge.target).first());
            let last = path.take(code.blocks.len()).find(|edge| before.blocks.is_valid(edge.target));
            last.is_some_and(|last| last.target == old.target && code.args_of(last) == before.args_of(old))
        };
        let (old, new) = (before.edges_of(block), code.edges_of(block));
        let is_same = old.len() == new.len() && before.params_of(block) == code.params_of(block);
        if is_same && old.iter().zip(new).all(is_kept) {
            Ok(())
        } else {
            Err(block_fault(block, "has other edges or parameters than it had"))
        }
    }

    fn original(&self, original: &MachineInst, inst: &MachineInst) -> Finding {
        let (wanted, operands) = (self.before.operands_of(original), self.code.operands_of(inst));
        if (original.size, original.variant) != (inst.size, inst.variant) || !self.has_same_values(inst) {
            return Err("it no longer computes what it did".into());
        }
        let mut written = RegSet::EMPTY;
        for (wanted, operand) in wanted.iter().zip(operands) {
            let Operand::Reg(RegOperand { role, reg: demanded, .. }) = *wanted else { continue };
            if let Operand::Spilled { vreg, .. } = operand {
                if role != Role::UseOrSlot || demanded.is_some() {
                    return Err(format!("{vreg} must be in a register"));
                }
                continue;
            }
            let reg = self.register(operand, role, demanded)?;
            if !role.is_use() && written.contains(reg) && demanded.is_none() {
                return Err(format!("two results share {}", self.name(reg)));
            }
            if !role.is_use() {
                written.insert(reg);
            }
            if matches!(role, Role::Tied(source) if operands[usize::from(source)].reg() != Some(reg)) {
                return Err(format!(
                    "the result in {} is not where the use it is tied to is",
                    self.name(reg)
                ));
            }
        }
        let slots = operands.iter().filter(|operand| matches!(operand, Operand::Spilled { .. }));
        if slots.count() > 1 { Err("two operands are in slots".into()) } else { Ok(()) }
    }

    /// Whether the operands name what they did, but for the exchange that `COMMUTES` allows.
    fn has_same_values(&self, inst: &MachineInst) -> bool {
        let (wanted, operands) = (self.before.operands_of(inst), self.code.operands_of(inst));
        let is_same =
            |old: usize, new: usize| match value_and_role(&wanted[old]).zip(value_and_role(&operands[new])) {
                Some((old, new)) => old.0 == new.0,
                None => wanted[old] == operands[new],
            };
        let tie = wanted.iter().find_map(|operand| match value_and_role(operand)? {
            (_, Role::Tied(source) | Role::Prefers(source)) => Some(usize::from(source)),
            _ => None,
        });
        let commutes = self.machine.info(inst).traits.contains(OpcodeTraits::COMMUTES);
        let exchanged = tie.filter(|&first| commutes && first + 1 < wanted.len() && !is_same(first, first));
        (0..wanted.len()).all(|index| match exchanged {
            Some(first) if index == first => is_same(first + 1, first),
            Some(first) if index == first + 1 => is_same(first, first + 1),
            _ => is_same(index, index),
        })
    }

    fn register(&self, operand: &Operand, role: Role, demanded: Option<Reg>) -> Result<Reg, String> {
        let Operand::Reg(RegOperand { vreg, role: actual, reg: Some(reg) }) = *operand else {
            return Err("an operand has no register".into());
        };
        match demanded {
            _ if actual != role => Err(format!("{vreg} has changed its role")),
            _ if reg.class() != self.code.vregs[vreg].class => {
                Err(format!("{} is of the wrong class for {vreg}", self.name(reg)))
            }
            Some(demanded) if demanded != reg => Err(format!("{vreg} must be in {}", self.name(demanded))),
            None if !self.open.contains(reg) => Err(format!("{} may not be allocated", self.name(reg))),
            _ => Ok(reg),
        }
    }

    fn inserted_move(&self, inst: &MachineInst) -> Finding {
        let [to, from] = self.code.operands_of(inst) else { return Err("it needs two operands".into()) };
        for end in [to, from] {
            match *end {
                Operand::Spilled { slot, .. } if self.code.frame.slots[slot].size < inst.size.into() => {
                    return Err(format!("{slot} is too small"));
                }
                Operand::Spilled { slot, .. } if self.before.frame.slots.is_valid(slot) => {
                    return Err(format!("{slot} belongs to the program"));
                }
                Operand::Spilled { .. } | Operand::Reg(RegOperand { reg: Some(_), .. }) => {}
                _ => return Err("an operand has no place".into()),
            }
        }
        if to.reg().zip(from.reg()).is_some_and(|(to, from)| to.class() != from.class()) {
            return Err("it joins two classes".into());
        }
        to.reg().map_or(Ok(()), |reg| self.may_write(reg))
    }

    fn constant(&self, inst: &MachineInst) -> Finding {
        let stranger = || Err("it is neither the function's own nor a constant".into());
        let Some((first, rest)) = self.code.operands_of(inst).split_first() else { return stranger() };
        let origin = value_and_role(first).map(|(vreg, _)| self.code.vregs[vreg].origin);
        let Some(Origin::Constant(index)) = origin else { return stranger() };
        let recipe = &self.before.insts[index as usize];
        let is_copy = (recipe.opcode, recipe.size) == (inst.opcode, inst.size)
            && recipe.variant == inst.variant
            && self.before.operands_of(recipe)[1..] == *rest;
        if !is_copy {
            return stranger();
        }
        self.may_write(self.register(first, Role::Def, first.reg())?)
    }

    /// Outside the allocatable registers, only one that some instruction wants a value in.
    fn may_write(&self, reg: Reg) -> Finding {
        if self.open.contains(reg) || self.before.operands.iter().any(|operand| operand.reg() == Some(reg)) {
            Ok(())
        } else {
            Err(format!("{} may not be written", self.name(reg)))
        }
    }

    fn name(&self, reg: Reg) -> &str {
        self.machine.register_names[reg.index()]
    }
}
