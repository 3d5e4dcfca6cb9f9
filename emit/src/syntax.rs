//! What an ISA supplies so that its code can be laid out and printed.
//!
//! Every method prints whole lines, each of which ends with a newline.

use crate::{FrameSyntax, LocalLabel, ObjectFormat, Printer};
use nilas_isa::{Code, MachineInst, put};

/// When a conditional branch is taken.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Sense {
    /// When the instruction would take its block's edge 0.
    Direct,
    /// When it would fall through to edge 1.
    Inverted,
}

pub trait Syntax: FrameSyntax + Sync {
    fn object_format(&self) -> ObjectFormat {
        ObjectFormat::Elf
    }

    /// Prints any instruction but `ENTRY` and the last one of an `Exit::Branch` block. It may be
    /// asked to print one several times, unless that is `UNIQUE`.
    ///
    /// `PROLOGUE` prints the CFI that leads from the state at a function's entry to that of
    /// [`FrameSyntax::describe_frame`]. `EPILOGUE` need only keep the CFA right: the rules for the saved
    /// registers are restated before the next block.
    fn instruction(&self, printer: &mut Printer, inst: &MachineInst);

    /// Prints the last instruction of an `Exit::Branch` block. It falls through when not taken.
    fn branch(&self, printer: &mut Printer, inst: &MachineInst, sense: Sense, target: LocalLabel);

    /// Prints a jump within one section, and within [`BranchLimits::jump_reach`].
    fn jump(&self, printer: &mut Printer, target: LocalLabel);

    /// Prints a jump that reaches any block of the function, in either section.
    fn far_jump(&self, printer: &mut Printer, target: LocalLabel) {
        self.jump(printer, target);
    }

    /// Directives for the assembler, at the top of the file.
    fn preamble(&self) -> &'static str {
        ""
    }

    /// Whether the linker shortens instructions. A distance in code is then a relocation of a fixed
    /// width, and never a number of variable length.
    fn is_relaxed_by_linker(&self) -> bool {
        false
    }

    fn debug_info(&self) -> &dyn crate::DebugInfo;

    /// Prints one entry of a jump table. The table is in read-only data, aligned to 4 bytes.
    fn table_entry(&self, printer: &mut Printer, target: LocalLabel, table: LocalLabel) {
        put!(printer.text, "\t.long ", target, '-', table, '\n');
    }

    /// Functions and hot loops start at a multiple of two to this power.
    fn hot_align_log2(&self) -> u8 {
        4
    }

    /// Every instruction starts at a multiple of two to this power.
    fn instruction_align_log2(&self) -> u8;

    /// `None` if the assembler makes a conditional branch reach any block, in either section.
    fn branch_limits(&self) -> Option<&dyn BranchLimits> {
        None
    }
}

/// For an ISA whose conditional branches reach only so far, and never another section.
pub trait BranchLimits {
    /// No fewer bytes than the instruction assembles to.
    fn size_bound(&self, code: &Code, inst: &MachineInst) -> u32;

    /// The size of what [`Syntax::far_jump`] prints.
    fn jump_size(&self) -> u32;

    /// How many bytes [`Syntax::jump`] is sure to reach, in either direction.
    fn jump_reach(&self) -> u32 {
        u32::MAX
    }

    /// How many bytes a conditional branch is sure to reach, in either direction.
    fn reach(&self, branch: &MachineInst) -> u32;
}
