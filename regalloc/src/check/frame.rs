//! Checks that the frame is set up wherever it is needed, and that its slots lie apart.

use super::{Finding, block_fault, clobbers_of, fault};
use cranelift_entity::EntitySet;
use nilas_ir::{Error, Position, Result};
use nilas_isa::{
    Address, Anchor, BlockId, Code, Exit, FrameSlotId, Machine, MachineInst, Opcode, OpcodeTraits, Operand,
    RegOperand, RegSet,
};

/// For code that has been through the frame pass.
pub fn check_frame(code: &Code, machine: &Machine) -> Result<()> {
    if code.blocks[BlockId::ENTRY].has_frame {
        return Err(block_fault(BlockId::ENTRY, "starts with a frame"));
    }
    let mut used = EntitySet::new();
    for (id, block) in &code.blocks {
        let mut has_frame = block.has_frame;
        for inst in code.insts_of(id) {
            let finding = match (inst.opcode, has_frame) {
                (Opcode::PROLOGUE, true) => Err("the frame is already set up".into()),
                (Opcode::EPILOGUE, false) => Err("there is no frame to take down".into()),
                (Opcode::PROLOGUE | Opcode::EPILOGUE, _) => {
                    has_frame = !has_frame;
                    Ok(())
                }
                (_, true) => check_with_frame(code, machine, inst),
                (_, false) => check_without_frame(code, machine, inst),
            };
            finding.map_err(|finding| fault(machine, id, inst, &finding))?;
            used.extend(code.operands_of(inst).iter().filter_map(slot_of));
        }
        if block.exit == Exit::Leave && has_frame {
            return Err(block_fault(id, "leaves with the frame set up"));
        }
        if let Some(edge) =
            code.edges_of(id).iter().find(|edge| code.blocks[edge.target].has_frame != has_frame)
        {
            return Err(block_fault(
                id,
                &format!("and {} disagree on whether the frame is set up", edge.target),
            ));
        }
    }
    check_slots(code, used.iter().collect())
}

fn slot_of(operand: &Operand) -> Option<FrameSlotId> {
    match *operand {
        Operand::Spilled { slot, .. } | Operand::Address(Address { anchor: Anchor::Slot(slot), .. }) => {
            Some(slot)
        }
        _ => None,
    }
}

fn written_by(code: &Code, inst: &MachineInst) -> RegSet {
    code.operands_of(inst).iter().fold(clobbers_of(code, inst), |all, operand| match *operand {
        Operand::Reg(RegOperand { role, reg: Some(reg), .. }) if !role.is_use() => all | reg.into(),
        _ => all,
    })
}

fn check_with_frame(code: &Code, machine: &Machine, inst: &MachineInst) -> Finding {
    let mut unsaved =
        (written_by(code, inst) & code.frame.departures.callee_saved(&machine.registers)) - code.frame.saved;
    if code.frame.has_frame_pointer {
        unsaved.remove(machine.registers.frame_pointer);
    }
    if let Some(reg) = unsaved.first() {
        return Err(format!("it changes {}, which is not saved", machine.register_names[reg.index()]));
    }
    if machine.info(inst).traits.contains(OpcodeTraits::CALLS) && !code.frame.has_calls {
        return Err("the frame is not meant for calls".into());
    }
    Ok(())
}

fn check_without_frame(code: &Code, machine: &Machine, inst: &MachineInst) -> Finding {
    if let Some(reg) =
        (written_by(code, inst) & code.frame.departures.callee_saved(&machine.registers)).first()
    {
        return Err(format!("it changes {} without a frame", machine.register_names[reg.index()]));
    }
    let is_in_frame = |operand: &Operand| match operand {
        Operand::Address(address) => address.anchor.needs_frame(),
        _ => slot_of(operand).is_some(),
    };
    let uses_stack = machine.info(inst).traits.intersects(OpcodeTraits::CALLS | OpcodeTraits::USES_STACK);
    if uses_stack || code.operands_of(inst).iter().any(is_in_frame) {
        return Err("it needs the frame".into());
    }
    Ok(())
}

fn check_slots(code: &Code, mut used: Vec<FrameSlotId>) -> Result<()> {
    let frame = &code.frame;
    used.sort_by_key(|&id| (frame.slots[id].offset, frame.slots[id].size));
    let mut free_from = u64::from(frame.outgoing_bytes);
    for id in used {
        let slot = frame.slots[id];
        let is_aligned = slot.offset.is_multiple_of(slot.align.into()) && slot.align <= frame.align;
        if !is_aligned || slot.offset < free_from || slot.offset + slot.size > frame.local_bytes {
            return Err(Error::new(Position::NONE, format!("{id} is misaligned, or overlaps its neighbour")));
        }
        free_from = slot.offset + slot.size;
    }
    Ok(())
}
