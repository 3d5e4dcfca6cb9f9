//! What a caller can choose about a compilation.

use crate::{Pass, Target};
use nilas_ir::debug::SourceFile;

/// How to compile. The default is `-O2`, for the module's target or the host.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// Without one, the module's own triple decides, and then the host.
    pub target: Option<Target>,
    /// The processor whose extensions every function may use, such as `x86-64-v3` or `native`.
    pub cpu: Option<String>,
    /// Extensions to add to those, as in `+popcnt`, or to take from every function, as in `-bmi2`.
    pub features: Vec<String>,
    /// How hard to optimise.
    pub level: Level,
    /// What a debugger is told.
    pub debug: DebugInfo,
    /// Each function gets a section of its own, so that a linker can drop it.
    pub function_sections: bool,
    /// The same for data.
    pub data_sections: bool,
    /// The back end treats cold handlers as any other, which shows what they earn.
    pub ignore_cold: bool,
    /// For testing: the allocator chooses from only so many registers of each class.
    pub register_limit: Option<u8>,
    /// Checks the work of the passes too. The input is always verified.
    pub verify: bool,
    /// Gives the program as it stands after this pass, in place of assembly.
    pub stop_after: Option<Pass>,
}

/// What debug information to write. It never changes an instruction.
#[derive(Clone, PartialEq, Eq, Debug, Default)]
pub enum DebugInfo {
    /// What the input has.
    #[default]
    AsGiven,
    /// None, whatever the input has.
    Dropped,
    /// What the input has, but Mach text that has none is its own source, in this file. [`crate::read_for`] sees to that.
    OrText(SourceFile),
}

/// How hard to optimise.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug, Default)]
pub enum Level {
    /// Compiles as quickly as it can.
    O0,
    /// Makes the cheap improvements.
    O1,
    /// Makes every improvement that nilas knows.
    #[default]
    O2,
}
