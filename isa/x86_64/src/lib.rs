//! The x86-64 target, with the System V ABI.

mod abi;
mod address;
mod frame;
mod insts;
mod operands;
mod peephole;
mod processors;
mod regs;
mod stacks;
mod syntax;
#[cfg(test)]
mod tests;
mod vectors;

#[cfg(feature = "rule-coverage")]
pub use operands::rules::rule_coverage;

use nilas_ir::{FunctionInfo, Result};
use nilas_isa::{Code, Convention, Machine};
use nilas_lower::{AsmDialect, InstructionSet, Lowering, Processor, legalize};

pub struct X86_64;

static MACHINE: Machine =
    Machine { registers: regs::FILE, register_names: &regs::NAMES, rows: insts::OPCODES };

impl InstructionSet for X86_64 {
    fn machine(&self) -> &'static Machine {
        &MACHINE
    }

    fn convention(&self) -> &'static Convention {
        &abi::CONVENTION
    }

    fn asm_dialect(&self) -> &'static AsmDialect {
        &abi::ASM_DIALECT
    }

    fn throw_jump(&self) -> &'static str {
        "leaq 8($0), %rsp\n\tjmpq *($0)"
    }

    fn processors(&self) -> &'static [Processor] {
        processors::PROCESSORS
    }

    fn legalize_target(&self, function: &FunctionInfo) -> Box<dyn legalize::Target> {
        Box::new(abi::Features::of(function))
    }

    fn select(&self, lowering: Lowering) -> Result<()> {
        nilas_lower::select_function(&mut operands::Selector::new(lowering))
    }

    fn polish(&self, code: &mut Code) {
        peephole::polish(code);
    }
}
