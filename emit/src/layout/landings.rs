//! Prepares the blocks to which calls unwind.

use super::{AddressedBlock, Layout, add_stub};
use nilas_isa::{BlockId, Code, Exit, Landing, Opcode, Operand};

/// Removes each `ENTRY` after a call that prints nothing, so that its block may be threaded away.
pub(super) fn drop_arrivals(code: &mut Code) {
    for block in code.blocks.keys().skip(1) {
        if code.insts_of(block).first().is_some_and(|inst| is_silent_entry(code, inst)) {
            code.blocks[block].insts.start += 1;
        }
    }
}

pub(super) fn is_silent_entry(code: &Code, inst: &nilas_isa::MachineInst) -> bool {
    inst.opcode == Opcode::ENTRY && !matches!(code.operands_of(inst), [Operand::Address(_), ..])
}

/// The index in `edges` of a block's exception edge.
fn exception_edge(code: &Code, block: BlockId) -> usize {
    code.blocks[block].edges.start as usize + 1
}

impl Layout {
    /// Labels the landings that a runtime jumps to. Puts the unwinder's all in one part of the function,
    /// since its table has one base for them.
    pub(super) fn find_landings(&mut self, code: &mut Code) {
        let mut unwound = Vec::new();
        for &block in &self.order {
            let edge = exception_edge(code, block);
            match code.blocks[block].exit {
                Exit::Call(Landing::Unwinder(_)) => unwound.push(edge),
                Exit::Call(Landing::Label(number)) => {
                    self.addressed.push(AddressedBlock { block: code.edges[edge].target, number });
                }
                _ => {}
            }
        }
        self.addressed.sort_unstable();
        let are_cold = unwound.iter().any(|&edge| code.blocks[code.edges[edge].target].is_cold);
        for edge in unwound {
            let target = code.edges[edge].target;
            if code.blocks[target].is_cold != are_cold {
                code.edges[edge].target = add_stub(code, target);
                self.order.push(code.edges[edge].target);
            }
            self.landing_pad = Some(code.edges[edge].target);
        }
    }
}
