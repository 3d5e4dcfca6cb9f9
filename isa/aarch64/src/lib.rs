//! The aarch64 target, with the procedure call standard AAPCS64 or Apple's variant of it.

mod abi;
mod address;
mod apple;
mod frame;
mod immediates;
mod insts;
mod operands;
mod pairs;
mod peephole;
mod processors;
mod regs;
mod stacks;
mod syntax;
mod vectors;

#[cfg(feature = "rule-coverage")]
pub use operands::rules::rule_coverage;

use nilas_ir::{FunctionInfo, Module, Result};
use nilas_isa::{Code, Convention, Machine};
use nilas_lower::{AsmDialect, InstructionSet, Lowering, Processor, legalize};

/// The ISA, on some operating system.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Aarch64 {
    Linux,
    Apple,
}

static MACHINE: Machine =
    Machine { registers: regs::FILE, register_names: &regs::NAMES, rows: insts::OPCODES };

impl InstructionSet for Aarch64 {
    fn machine(&self) -> &'static Machine {
        &MACHINE
    }

    fn convention(&self) -> &'static Convention {
        if *self == Aarch64::Apple { &apple::CONVENTION } else { &abi::CONVENTION }
    }

    fn adapt(&self, module: &mut Module) {
        if *self == Aarch64::Apple {
            apple::adapt(module);
        }
    }

    fn asm_dialect(&self) -> &'static AsmDialect {
        &abi::ASM_DIALECT
    }

    fn throw_jump(&self) -> &'static str {
        "ldr x16, [$0]\n\tadd sp, $0, #8\n\tbr x16"
    }

    fn processors(&self) -> &'static [Processor] {
        processors::PROCESSORS
    }

    fn legalize_target(&self, _: &FunctionInfo) -> Box<dyn legalize::Target> {
        Box::new(*self)
    }

    fn select(&self, lowering: Lowering) -> Result<()> {
        lowering.refuse_f80()?;
        nilas_lower::select_function(&mut operands::Selector { lowering, system: *self })
    }

    fn polish(&self, code: &mut Code) {
        peephole::polish(code);
    }
}
