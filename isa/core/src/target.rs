//! The facts about an ISA that passes over Code need.

use crate::{MachineInst, Opcode, OpcodeTraits, RegisterFile};

#[derive(Debug)]
pub struct Machine {
    pub registers: RegisterFile,
    /// By [`crate::Reg::index`], for dumps and for the constraints of inline assembly.
    pub register_names: &'static [&'static str; 64],
    /// One for each row of the instruction table.
    pub rows: &'static [OpcodeInfo],
}

#[derive(Debug)]
pub struct OpcodeInfo {
    pub name: &'static str,
    pub traits: OpcodeTraits,
}

static SHARED_ROWS: [OpcodeInfo; Opcode::FIRST_ROW as usize] = [
    OpcodeInfo { name: "entry", traits: OpcodeTraits::empty() },
    OpcodeInfo { name: "move", traits: OpcodeTraits::empty() },
    OpcodeInfo { name: "prologue", traits: OpcodeTraits::WRITES_FLAGS.union(OpcodeTraits::UNIQUE) },
    OpcodeInfo { name: "epilogue", traits: OpcodeTraits::WRITES_FLAGS },
    OpcodeInfo { name: "root", traits: OpcodeTraits::empty() },
];

impl Machine {
    /// Whether an instruction has any of these traits.
    #[inline]
    pub fn has(&self, inst: &MachineInst, traits: OpcodeTraits) -> bool {
        self.info(inst).traits.intersects(traits)
    }

    #[inline]
    pub fn info(&self, inst: &MachineInst) -> &'static OpcodeInfo {
        match inst.opcode.0.checked_sub(Opcode::FIRST_ROW) {
            Some(row) => &self.rows[usize::from(row)],
            None => &SHARED_ROWS[usize::from(inst.opcode.0)],
        }
    }
}
