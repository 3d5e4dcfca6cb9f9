//! Prints instructions, and says how long they may be.

use crate::address::{Access, AccessKind};
use crate::immediates::{is_small, print_number, print_sum};
use crate::operands::{Alu, rules::TEMPLATES};
use crate::regs::{SCRATCH, ZERO, name};
use crate::{Riscv64, frame, insts};
use nilas_emit::{
    BranchLimits, DebugInfo, LinkedFrames, LocalLabel, Locals, OperandSyntax, Printer, Sense, Syntax,
};
use nilas_ir::Ordering;
use nilas_isa::{Address, Code, MachineInst, Opcode, Operand, Reg, RegClass, put};

/// By `IntCond`.
const CONDITIONS: [&str; 10] = ["eq", "ne", "lt", "ge", "gt", "le", "ltu", "geu", "gtu", "leu"];
/// By `Update`. Subtracting is adding, and the legaliser leaves no `nand`.
const UPDATES: [&str; 11] = ["swap", "add", "", "and", "or", "xor", "", "min", "max", "minu", "maxu"];
/// The reach of `j`. Assemblers make a conditional branch reach as far, by jumping over one.
const REACH: u32 = 1 << 20;
/// The most instructions that a row or a line of inline assembly stands for, but for those that are named.
const LONGEST_ROW: u32 = 8;
const LONGEST_FRAME_CHANGE: u32 = 80;

impl Syntax for Riscv64 {
    fn instruction(&self, printer: &mut Printer, inst: &MachineInst) {
        let operands = printer.code.operands_of(inst);
        let mut access = |kind| {
            Access { kind, reg: register(operands[0]), size: inst.size }.print(printer, &operands[1..])
        };
        match (inst.opcode, operands) {
            (insts::LOAD | insts::FLOAD, _) => access(AccessKind::Load),
            (insts::LOAD_UNSIGNED, _) => access(AccessKind::LoadUnsigned),
            (insts::STORE, _) => access(AccessKind::Store),
            (Opcode::MOVE, &[to, from, ..]) => print_move(printer, to, from, inst.size),
            (Opcode::PROLOGUE, _) => frame::prologue(printer),
            (Opcode::EPILOGUE, _) => frame::epilogue(printer),
            (insts::MOV_IMM, &[dst, Operand::Imm(number)]) => {
                print_number(&mut printer.text, dst.allocated(), number)
            }
            (insts::FRAME_ADDRESS, &[dst, place]) => {
                let place = Riscv64::place(&printer.code.frame, &[place]).expect("it is in the frame");
                print_sum(&mut printer.text, dst.allocated(), place.base, place.offset);
            }
            (insts::ASM, _) => nilas_emit::print_asm(self, printer, inst),
            _ => nilas_emit::print_row(self, printer, inst, TEMPLATES),
        }
    }

    fn branch(&self, printer: &mut Printer, inst: &MachineInst, sense: Sense, target: LocalLabel) {
        let cond =
            CONDITIONS[usize::from(if sense == Sense::Direct { inst.variant } else { inst.variant ^ 1 })];
        let [lhs, rhs] = [0, 1].map(|index| name(register(printer.code.operands_of(inst)[index])));
        put!(printer.text, "\tb", cond, ' ', lhs, ", ", rhs, ", ", target, '\n');
    }

    fn jump(&self, printer: &mut Printer, target: LocalLabel) {
        put!(printer.text, "\tj ", target, '\n');
    }

    fn far_jump(&self, printer: &mut Printer, target: LocalLabel) {
        put!(printer.text, "\tjump ", target, ", t1\n");
    }

    /// Makes `la` load from the GOT, and has even a bare `as` compress.
    fn preamble(&self) -> &'static str {
        "\t.option pic\n\t.option rvc\n"
    }

    fn is_relaxed_by_linker(&self) -> bool {
        true
    }

    fn debug_info(&self) -> &dyn DebugInfo {
        self
    }

    fn hot_align_log2(&self) -> u8 {
        1
    }

    fn instruction_align_log2(&self) -> u8 {
        1
    }

    fn branch_limits(&self) -> Option<&dyn BranchLimits> {
        Some(self)
    }
}

impl DebugInfo for Riscv64 {
    fn register_number(&self, reg: Reg) -> u8 {
        reg.0
    }

    fn locals(&self, code: &Code) -> Locals {
        Riscv64::locate_locals(&code.frame)
    }

    fn thread_local_suffix(&self) -> Option<&'static str> {
        None
    }
}

/// The bounds are loose, since they matter only in a function of tens of thousands of instructions.
impl BranchLimits for Riscv64 {
    fn size_bound(&self, code: &Code, inst: &MachineInst) -> u32 {
        4 * match inst.opcode {
            insts::ALU | insts::ALUI => 1,
            Opcode::PROLOGUE | Opcode::EPILOGUE | insts::ALLOCA => LONGEST_FRAME_CHANGE,
            insts::CALL | insts::CALL_INDIRECT if !code.sites.is_empty() => 2 * LONGEST_ROW,
            insts::ASM => LONGEST_ROW * nilas_emit::asm_line_bound(code, inst),
            _ => LONGEST_ROW,
        }
    }

    fn jump_size(&self) -> u32 {
        8
    }

    fn jump_reach(&self) -> u32 {
        REACH
    }

    fn reach(&self, _: &MachineInst) -> u32 {
        REACH
    }
}

impl OperandSyntax for Riscv64 {
    #[inline]
    fn operand(&self, printer: &mut Printer, operands: &[Operand], _: u8, modifier: Option<char>) {
        match (operands[0], modifier) {
            (Operand::Reg(_) | Operand::Imm(0), None) => put!(printer.text, name(register(operands[0]))),
            (Operand::Imm(update), Some('u')) => put!(printer.text, UPDATES[update as usize]),
            (Operand::Imm(number), _) => put!(printer.text, number),
            (Operand::Address(address), Some('p')) => print_callee(printer, address),
            (Operand::Address(address), _) => printer.symbolic(address),
            _ => unreachable!("insts.rs lists the modifiers"),
        }
    }

    #[inline]
    fn word(&self, printer: &mut Printer, inst: &MachineInst, key: char) {
        let by_size = |word, double| if inst.size == 4 { word } else { double };
        // From `Acquire` on.
        let by_ordering = |suffixes: [&'static str; 4]| {
            inst.variant.checked_sub(Ordering::Acquire as u8).map_or("", |index| suffixes[usize::from(index)])
        };
        let word = match key {
            'w' => by_size("w", ""),
            'f' => by_size("s", "d"),
            'x' => by_size("w", "d"),
            'l' => by_size("w", "l"),
            'a' => Alu::of(inst.variant).name(),
            'c' => CONDITIONS[usize::from(inst.variant)],
            'o' => by_ordering([".aq", ".rl", ".aqrl", ".aqrl"]),
            'A' => by_ordering([".aq", "", ".aq", ".aqrl"]),
            'L' => by_ordering(["", ".rl", ".rl", ".rl"]),
            'M' => return put!(printer.text, printer.code.frame.align - 1),
            'O' => return put!(printer.text, printer.code.frame.outgoing_bytes),
            _ => unreachable!("insts.rs lists the words"),
        };
        put!(printer.text, word);
    }

    fn asm_operand(
        &self,
        printer: &mut Printer,
        operands: &[Operand],
        size: u8,
        modifier: Option<char>,
    ) -> Option<()> {
        match (*operands.first()?, modifier) {
            (Operand::Reg(_), Some('i')) => {}
            (Operand::Imm(_), Some('i')) => put!(printer.text, 'i'),
            (Operand::Reg(operand), None | Some('z')) => put!(printer.text, name(operand.reg?)),
            (Operand::Imm(0), Some('z')) => put!(printer.text, name(ZERO)),
            (Operand::Imm(number), Some('n')) => put!(printer.text, number.wrapping_neg()),
            (Operand::Imm(number), None | Some('c' | 'z')) => put!(printer.text, number),
            (Operand::Address(address), None | Some('c')) if size > 0 => printer.symbolic(address),
            (Operand::Address(_), None) => {
                let place = Riscv64::place(&printer.code.frame, operands).filter(|it| is_small(it.offset))?;
                put!(printer.text, place.offset, '(', name(place.base), ')')
            }
            _ => return None,
        }
        Some(())
    }

    fn comment(&self) -> &'static str {
        "#"
    }
}

/// Of a field that is a register or 0.
#[inline]
fn register(operand: Operand) -> Reg {
    operand.reg().unwrap_or(ZERO)
}

/// LLVM's assembler takes no quotes here. Rust's names have them only for their dollar signs.
fn print_callee(printer: &mut Printer, callee: Address) {
    let start = printer.text.0.len();
    printer.symbolic(callee);
    let is_bare =
        |name: &str| name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_.$".contains(&byte));
    if printer.text.0[start..].strip_prefix("\"_").and_then(|it| it.strip_suffix('"')).is_some_and(is_bare) {
        printer.text.0.pop();
        printer.text.0.remove(start);
    }
}

fn print_move(printer: &mut Printer, to: Operand, from: Operand, size: u8) {
    let load = |reg| Access { kind: AccessKind::Load, reg, size };
    let store = |reg| Access { kind: AccessKind::Store, reg, size };
    match (to.reg(), from.reg()) {
        (Some(to), Some(from)) => {
            let mnemonic = if to.class() == RegClass::Int { "\tmv " } else { "\tfmv.d " };
            put!(printer.text, mnemonic, name(to), ", ", name(from), '\n')
        }
        (Some(to), None) => load(to).print(printer, &[from]),
        (None, Some(from)) => store(from).print(printer, &[to]),
        (None, None) => {
            load(SCRATCH).print(printer, &[from]);
            store(SCRATCH).print(printer, &[to]);
        }
    }
}
