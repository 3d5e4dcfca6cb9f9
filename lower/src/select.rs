//! What an ISA supplies for lowering.

use crate::{AsmDialect, Lowering, Mem, UpperBits, legalize};
use nilas_ir::{FunctionInfo, Module, Result, Type, Value};
use nilas_isa::{Code, Convention, Machine, VReg};
use std::ops::DerefMut;

pub trait InstructionSet: Sync {
    fn machine(&self) -> &'static Machine;

    fn convention(&self) -> &'static Convention;

    /// Holds a module to the system's rules, before any of it is legalised.
    fn adapt(&self, _: &mut Module) {}

    fn asm_dialect(&self) -> &'static AsmDialect;

    /// Inline assembly that puts the stack pointer 8 bytes above `$0`, and jumps to the address at `$0`.
    fn throw_jump(&self) -> &'static str;

    fn processors(&self) -> &'static [Processor];

    /// What is native in a function, given its features.
    fn legalize_target(&self, function: &FunctionInfo) -> Box<dyn legalize::Target>;

    /// Wraps the lowering in the ISA's selector, and calls [`crate::select_function`].
    fn select(&self, lowering: Lowering) -> Result<()>;

    /// Improves code whose registers and frame are final. The result is no longer fit for the checker.
    fn polish(&self, _: &mut Code) {}
}

/// A model of processor, or a level of the ISA, that a user can ask for.
pub struct Processor {
    pub name: &'static str,
    /// Its extensions, as in [`FunctionInfo::features`].
    pub features: fn() -> Vec<&'static str>,
}

/// The ISLE terms that shared code calls. `nilas_isle` generates the implementation.
pub trait Select<'a>: DerefMut<Target = Lowering<'a>> {
    /// Computes a value, unless no rule matches. Calls, assembly and `result` never come here.
    fn lower(&mut self, value: Value) -> Option<VReg>;
    /// Does an operation that has no value. Of the exits, that is `branch`, `switch`, `jump_indirect` and
    /// `trap`; see [`nilas_isa::Exit`] for what each must end with.
    fn lower_effect(&mut self, value: Value) -> Option<()>;

    /// The memory that a pointer points to, in a form that inline assembly can use.
    fn address(&mut self, pointer: Value) -> Mem;
    fn address_of(&mut self, mem: Mem) -> VReg;
    fn load_from(&mut self, ty: Type, mem: Mem) -> VReg;
    fn store_to(&mut self, ty: Type, reg: VReg, mem: Mem);
    fn store_value(&mut self, value: Value, mem: Mem);
    /// Copies many bytes without a call, which would overwrite the stack arguments.
    fn copy_bytes(&mut self, to: VReg, from: VReg, bytes: i64);

    /// Makes an `i1` of a register's lowest bit, with one instruction.
    fn low_bit(&mut self, reg: VReg) -> VReg;
    fn constant(&mut self, number: i64) -> VReg;
    /// What the rules for a value that is narrower than 64 bits leave above it.
    fn upper_bits(&mut self, value: Value) -> UpperBits;
    /// To 64 bits.
    fn zero_extended(&mut self, value: Value) -> VReg;
    /// To at least this size.
    fn sign_extended(&mut self, size: u8, value: Value) -> VReg;

    // Shared code appends operands to the last instruction that each of these four emits.
    fn emit_call(&mut self, callee: Value);
    /// It follows the epilogue, so it may use neither the frame nor a callee-saved register.
    fn emit_tail_call(&mut self, callee: Value);
    fn emit_return(&mut self);
    /// The template is the instruction's only operand.
    fn emit_asm(&mut self, template: Mem);

    /// For [`nilas_isa::Location::FloatStack`].
    fn push_float_result(&mut self, value: Value) -> Option<()>;
    fn pop_float_result(&mut self) -> Option<VReg>;
}
