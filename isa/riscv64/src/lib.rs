//! The riscv64 target: RV64GC, with the ABI LP64D.

mod abi;
mod address;
mod frame;
mod immediates;
mod insts;
mod operands;
mod processors;
mod regs;
mod stacks;
mod syntax;

#[cfg(feature = "rule-coverage")]
pub use operands::rules::rule_coverage;

use nilas_ir::{FunctionInfo, Result};
use nilas_isa::{Convention, Machine};
use nilas_lower::{AsmDialect, InstructionSet, Lowering, Processor, legalize};

pub struct Riscv64;

static MACHINE: Machine =
    Machine { registers: regs::FILE, register_names: &regs::NAMES, rows: insts::OPCODES };

impl InstructionSet for Riscv64 {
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
        "ld t1, 0($0)\n\taddi sp, $0, 8\n\tjr t1"
    }

    fn processors(&self) -> &'static [Processor] {
        processors::PROCESSORS
    }

    fn legalize_target(&self, _: &FunctionInfo) -> Box<dyn legalize::Target> {
        Box::new(Riscv64)
    }

    fn select(&self, lowering: Lowering) -> Result<()> {
        lowering.refuse_f80()?;
        nilas_lower::select_function(&mut operands::Selector { lowering })
    }
}
