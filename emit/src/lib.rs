//! Lays out machine code and prints it as assembly.
//!
//! An [`Assembly`] holds what is known of the whole module, and threads share it. The file is its
//! `header`, then each function as an [`Emitter`] prints it, then its `trailer`. Each of these starts
//! and ends in the ordinary text section, so functions can be printed apart and joined.

mod assembly;
mod data;
mod dwarf;
mod elf;
mod format;
mod frames;
mod function;
mod layout;
mod lsda;
mod macho;
mod names;
mod printer;
mod section;
mod stack_maps;
mod syntax;
mod template;

pub use assembly::{Assembly, Options};
pub use dwarf::{DebugInfo, Locals, Printed};
pub use format::ObjectFormat;
pub use frames::{FrameShape, FrameSyntax, LinkedFrames, Place};
pub use function::Emitter;
pub use printer::{LocalLabel, Printer};
pub use syntax::{BranchLimits, Sense, Syntax};
pub use template::{OperandSyntax, asm_line_bound, print_asm, print_row};
