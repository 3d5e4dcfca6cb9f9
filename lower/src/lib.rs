//! Lowers Linear to machine code for any target.
//!
//! [`legalize`] first rewrites what the target has no rule for. A [`Lowerer`] then walks the function once,
//! backward, and has the target's ISLE rules select each instruction that something needs.

mod asm;
mod call;
mod constraints;
mod conventions;
mod driver;
mod entry;
mod exceptions;
mod extension;
mod homes;
pub mod legalize;
mod lowering;
mod patterns;
mod pinned;
mod places;
mod rule_log;
mod select;
mod uses;
pub mod vectors;

pub use constraints::{AsmDialect, Constraint, FlagOutputs};
pub use driver::{Lowerer, select_function};
pub use extension::{UpperBits, is_extended, is_zero_extended};
pub use homes::add_homes;
pub use lowering::{Head, Input, Lowering};
pub use places::Mem;
pub use rule_log::RuleUse;
pub use select::{InstructionSet, Processor, Select};
