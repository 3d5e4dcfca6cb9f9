//! Prints instructions in AT&T syntax.

use crate::address::{INDEXED, SCALE_SHIFT};
use crate::operands::{Alu, Cond, Shift, rules::TEMPLATES};
use crate::vectors::Sse;
use crate::{X86_64, frame, insts, regs, stacks};
use nilas_emit::{DebugInfo, FrameSyntax, LocalLabel, Locals, OperandSyntax, Printer, Sense, Syntax};
use nilas_isa::{
    Address, Anchor, Code, FrameSlotId, MachineInst, Opcode, Operand, OtherStack, Reg, RegClass, Short, put,
};
use nilas_lower::Mem;

impl Syntax for X86_64 {
    fn instruction(&self, printer: &mut Printer, inst: &MachineInst) {
        match inst.opcode {
            Opcode::ENTRY => {}
            Opcode::MOVE => print_move(printer, printer.code.operands_of(inst), inst.size),
            Opcode::PROLOGUE => frame::prologue(printer),
            Opcode::EPILOGUE => frame::epilogue(printer),
            insts::ASM => nilas_emit::print_asm(self, printer, inst),
            _ => nilas_emit::print_row(self, printer, inst, TEMPLATES),
        }
    }

    fn branch(&self, printer: &mut Printer, inst: &MachineInst, sense: Sense, target: LocalLabel) {
        let cond = Cond::of(inst.variant);
        match if sense == Sense::Direct { cond } else { cond.negated() } {
            Cond::EqualAndOrdered => put!(printer.text, "\tjp 1f\n\tje ", target, "\n1:\n"),
            Cond::UnequalOrUnordered => put!(printer.text, "\tjne ", target, "\n\tjp ", target, '\n'),
            cond => put!(printer.text, "\tj", cond.name(), ' ', target, '\n'),
        }
    }

    fn jump(&self, printer: &mut Printer, target: LocalLabel) {
        put!(printer.text, "\tjmp ", target, '\n');
    }

    fn debug_info(&self) -> &dyn DebugInfo {
        self
    }

    fn instruction_align_log2(&self) -> u8 {
        0
    }
}

impl FrameSyntax for X86_64 {
    fn describe_frame(&self, printer: &mut Printer) {
        frame::describe(printer);
    }

    fn regain_frame(&self, printer: &mut Printer, stack_offset: i64) {
        frame::regain(printer, stack_offset);
    }

    fn describe_no_frame(&self, printer: &mut Printer) {
        frame::describe_none(printer);
    }

    fn frame_size(&self, printer: &Printer) -> i64 {
        frame::size(&printer.code.frame)
    }

    fn slot_offset(&self, printer: &Printer, slot: FrameSlotId) -> i64 {
        frame::locate(printer, Anchor::Slot(slot)).map_or(0, |(_, offset)| offset)
    }

    fn enter_stack(&self, printer: &mut Printer, stack: &OtherStack) {
        stacks::enter(printer, stack);
    }

    fn leave_stack(&self, printer: &mut Printer, stack: &OtherStack) {
        stacks::leave(printer, stack);
    }
}

impl DebugInfo for X86_64 {
    fn register_number(&self, reg: Reg) -> u8 {
        regs::dwarf_number(reg)
    }

    fn locals(&self, code: &Code) -> Locals {
        frame::locals(&code.frame)
    }

    fn thread_local_suffix(&self) -> Option<&'static str> {
        Some("@dtpoff")
    }
}

impl OperandSyntax for X86_64 {
    #[inline]
    fn operand(&self, printer: &mut Printer, operands: &[Operand], size: u8, modifier: Option<char>) {
        match (operands[0], modifier) {
            (Operand::Reg(_), _) => {
                print_reg(printer, operands[0].allocated(), modified_size(size, modifier))
            }
            (Operand::Imm(number), Some('c' | 'P')) => put!(printer.text, number),
            (Operand::Imm(number), _) => put!(printer.text, '$', number),
            (Operand::Spilled { slot, .. }, _) => {
                print_address(printer, Mem::at(Anchor::Slot(slot)).address, &[])
            }
            (Operand::Address(address), Some('c')) => printer.symbolic(address),
            (Operand::Address(address), Some('P')) => print_callee(printer, address),
            (Operand::Address(address), _) => {
                let offset = address.offset + if modifier == Some('H') { 8 } else { 0 };
                print_address(printer, Address { offset, ..address }, &operands[1..]);
            }
            (Operand::Clobbers(_) | Operand::Site(_), _) => unreachable!("no template names these"),
        }
    }

    #[inline]
    fn word(&self, printer: &mut Printer, inst: &MachineInst, key: char) {
        let text = &mut printer.text;
        match key {
            'w' => put!(*text, integer_suffix(inst.size)),
            'f' => put!(*text, float_suffix(inst.size)),
            'x' => put!(
                *text,
                if inst.size == 4 {
                    's'
                } else if inst.size == 8 {
                    'l'
                } else {
                    't'
                }
            ),
            'c' => put!(*text, Cond::of(inst.variant).name()),
            'a' => put!(*text, Alu::of(inst.variant).name()),
            's' => put!(*text, Shift::of(inst.variant).name()),
            // Bit 3 keeps an inexact result from raising an exception.
            'r' => put!(*text, inst.variant | 8),
            'p' => put!(*text, Sse::of(inst.variant).name(), Sse::of(inst.variant).suffix(inst.size)),
            'd' => put!(*text, if inst.size == 8 { "cqto" } else { "cltd" }),
            'A' => put!(*text, printer.code.frame.align),
            'o' => put!(*text, printer.code.frame.outgoing_bytes),
            _ => unreachable!("insts.rs lists the words"),
        }
    }

    fn asm_operand(
        &self,
        printer: &mut Printer,
        operands: &[Operand],
        size: u8,
        modifier: Option<char>,
    ) -> Option<()> {
        let is_size = matches!(modifier, None | Some('b' | 'w' | 'k' | 'q' | 'x'));
        match (*operands.first()?, modifier) {
            (Operand::Reg(operand), Some('h')) => {
                put!(printer.text, '%', *regs::HIGH_BYTE_NAMES.get(operand.reg?.index())?)
            }
            (Operand::Reg(operand), Some('a')) => put!(printer.text, "(%", regs::name(operand.reg?, 8), ')'),
            (Operand::Reg(operand), Some('V')) => put!(printer.text, regs::name(operand.reg?, size)),
            (Operand::Imm(depth), _) if size == 10 => put!(printer.text, "%st(", depth, ')'),
            (Operand::Imm(number), Some('n')) => put!(printer.text, number.wrapping_neg()),
            (Operand::Imm(_), Some('c' | 'P' | 'a')) => self.operand(printer, operands, size, Some('c')),
            (Operand::Address(address), Some('c' | 'P')) if size > 0 => printer.symbolic(address),
            (Operand::Address(address), _) if size > 0 && is_size => {
                put!(printer.text, '$');
                printer.symbolic(address);
            }
            (Operand::Address(_), Some('a' | 'P')) => self.operand(printer, operands, size, None),
            (Operand::Address(_), Some('H')) => self.operand(printer, operands, size, modifier),
            _ if is_size => self.operand(printer, operands, size, modifier),
            _ => return None,
        }
        Some(())
    }

    fn comment(&self) -> &'static str {
        "#"
    }
}

#[inline]
fn integer_suffix(size: u8) -> char {
    match size {
        1 => 'b',
        2 => 'w',
        4 => 'l',
        _ => 'q',
    }
}

fn float_suffix(size: u8) -> &'static str {
    match size {
        4 => "ss",
        8 => "sd",
        _ => "ups",
    }
}

#[inline]
fn modified_size(size: u8, modifier: Option<char>) -> u8 {
    match modifier {
        Some('b') => 1,
        Some('w') => 2,
        Some('k') => 4,
        Some('q') => 8,
        Some('g') => size.max(4),
        _ => size,
    }
}

#[inline]
fn print_reg(printer: &mut Printer, reg: Reg, size: u8) {
    put!(printer.text, '%', regs::name(reg, size));
}

fn print_move(printer: &mut Printer, operands: &[Operand], size: u8) {
    let [to, from] = [operands[0], operands[1]];
    match to.reg().or(from.reg()).map(Reg::class) {
        Some(RegClass::Int) => put!(printer.text, "\tmov", integer_suffix(size.max(4)), ' '),
        Some(RegClass::Float) if to.reg().and(from.reg()).is_some() => put!(printer.text, "\tmovaps "),
        Some(RegClass::Float) => put!(printer.text, "\tmov", float_suffix(size), ' '),
        None => {
            let Operand::Spilled { vreg, .. } = to else {
                unreachable!("a move's ends are registers or slots")
            };
            let scratch = Operand::fixed(vreg, nilas_isa::Role::Use, regs::SCRATCH);
            print_move(printer, &[scratch, from], size);
            return print_move(printer, &[to, scratch], size);
        }
    }
    X86_64.operand(printer, &[from], size.max(4), None);
    put!(printer.text, ", ");
    X86_64.operand(printer, &[to], size.max(4), None);
    put!(printer.text, '\n');
}

fn print_callee(printer: &mut Printer, address: Address) {
    printer.anchor(address.anchor);
    if !matches!(address.anchor, Anchor::Symbol(symbol) if printer.module[symbol].is_near()) {
        put!(printer.text, "@PLT");
    }
}

fn print_address(printer: &mut Printer, address: Address, registers: &[Operand]) {
    let is_based = address.mode & Mem::BASED != 0;
    let located =
        if is_based { Some((registers[0].allocated(), 0)) } else { frame::locate(printer, address.anchor) };
    let Some((base, distance)) = located else {
        printer.symbolic(address);
        return put!(printer.text, "(%rip)");
    };
    let offset = distance + i64::from(address.offset);
    if offset != 0 {
        put!(printer.text, offset);
    }
    put!(printer.text, "(%", regs::name(base, 8));
    if address.mode & INDEXED != 0 {
        put!(printer.text, ",%", regs::name(registers[usize::from(is_based)].allocated(), 8));
        let scales = const { [Short::new(""), Short::new(",2"), Short::new(",4"), Short::new(",8")] };
        put!(printer.text, scales[usize::from(address.mode >> SCALE_SHIFT)]);
    }
    put!(printer.text, ')');
}
