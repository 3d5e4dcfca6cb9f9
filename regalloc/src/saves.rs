//! What a declared convention adds to the frame pass.
//!
//! A prologue saves only registers that C preserves. Any others go to slots, by plain moves.

use nilas_ir::Position;
use nilas_isa::{
    Code, FrameSlotId, MachineInst, Opcode, Operand, Origin, Reg, RegClass, RegSet, Role, Span, VReg,
    VRegInfo,
};

pub struct ExtraSaves(Vec<Save>);

struct Save {
    reg: Reg,
    slot: FrameSlotId,
    /// Stands for the caller's value.
    vreg: VReg,
}

impl ExtraSaves {
    /// Adds a slot for each such register that the function changes.
    pub fn plan(code: &mut Code) -> ExtraSaves {
        let preserved = code.frame.departures.also_preserved;
        if preserved.is_empty() {
            return ExtraSaves(Vec::new());
        }
        let mut changed = RegSet::EMPTY;
        let insts = code.blocks.keys().flat_map(|block| code.insts_of(block));
        for inst in insts.filter(|inst| inst.opcode != Opcode::ENTRY) {
            for operand in code.operands_of(inst) {
                match *operand {
                    Operand::Clobbers(regs) => changed |= regs,
                    Operand::Reg(it) if !it.role.is_use() => changed |= it.reg.into(),
                    _ => {}
                }
            }
        }
        let saves = (changed & preserved).iter().map(|reg| {
            let bytes = if reg.class() == RegClass::Int { 8 } else { 16 };
            let vreg = code.vregs.push(VRegInfo { class: reg.class(), bytes, origin: Origin::Undefined });
            Save { reg, slot: code.frame.add_slot(bytes.into(), bytes.into()), vreg }
        });
        ExtraSaves(saves.collect())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn slots(&self) -> impl Iterator<Item = FrameSlotId> {
        self.0.iter().map(|save| save.slot)
    }

    /// Puts the stores after the prologue, and the loads before each epilogue.
    pub fn insert(&self, code: &mut Code) {
        for block in code.blocks.keys().filter(|_| !self.is_empty()) {
            let start = code.insts.len();
            for index in code.blocks[block].insts.range() {
                let inst = code.insts[index];
                if inst.opcode == Opcode::EPILOGUE {
                    self.moves(code, Role::Def);
                }
                code.insts.push(inst);
                if inst.opcode == Opcode::PROLOGUE {
                    self.moves(code, Role::Use);
                }
            }
            code.blocks[block].insts = Span::new(start, code.insts.len());
        }
    }

    /// The role is the registers'.
    fn moves(&self, code: &mut Code, role: Role) {
        for &Save { reg, slot, vreg } in &self.0 {
            let (reg, slot) = (Operand::fixed(vreg, role, reg), Operand::Spilled { vreg, slot });
            let operands =
                Span::push(&mut code.operands, if role.is_use() { [slot, reg] } else { [reg, slot] });
            let size = code.vregs[vreg].bytes;
            code.insts.push(MachineInst {
                opcode: Opcode::MOVE,
                size,
                variant: 0,
                operands,
                position: Position::NONE,
            });
        }
    }
}
