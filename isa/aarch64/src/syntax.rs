//! Prints instructions, and says how long they may be.

use crate::address::{Reach, Relocation, print_memory};
use crate::immediates::{cost, print_number, print_sum};
use crate::operands::{Alu, Cond, Modifier, rules::TEMPLATES};
use crate::regs::{NAMES, SCRATCH, SP, Sized};
use crate::{Aarch64, frame, insts, stacks, vectors};
use nilas_emit::{
    BranchLimits, DebugInfo, LinkedFrames, LocalLabel, Locals, ObjectFormat, OperandSyntax, Place, Printer,
    Sense, Syntax,
};
use nilas_ir::Ordering;
use nilas_isa::{Code, MachineInst, Opcode, Operand, Reg, RegClass, put};
use std::sync::LazyLock;

/// The most instructions that adding a number to a register takes.
const LONGEST_SUM: u32 = 5;
const LONGEST_PROLOGUE: u32 = 32;

impl Syntax for Aarch64 {
    fn object_format(&self) -> ObjectFormat {
        if *self == Aarch64::Apple { ObjectFormat::MachO } else { ObjectFormat::Elf }
    }

    fn instruction(&self, printer: &mut Printer, inst: &MachineInst) {
        match (inst.opcode, printer.code.operands_of(inst)) {
            (Opcode::MOVE, &[to, from, ..]) => print_move(printer, to, from, inst.size),
            (Opcode::PROLOGUE, _) => frame::prologue(printer),
            (Opcode::EPILOGUE, _) => frame::epilogue(printer),
            (insts::MOV_IMM, &[dst, Operand::Imm(number)]) => {
                print_number(&mut printer.text, Sized(dst.allocated(), inst.size), number)
            }
            (insts::FRAME_ADDRESS, &[dst, place]) => {
                let Place { base, offset } = in_frame(printer, place);
                print_sum(&mut printer.text, dst.allocated(), base, offset);
            }
            (insts::ASM, _) => nilas_emit::print_asm(self, printer, inst),
            _ => nilas_emit::print_row(self, printer, inst, TEMPLATES),
        }
    }

    fn branch(&self, printer: &mut Printer, inst: &MachineInst, sense: Sense, target: LocalLabel) {
        let cond = Cond::of(if sense == Sense::Direct { inst.variant } else { inst.variant ^ 1 });
        let zero = if cond == Cond::Eq { "z " } else { "nz " };
        match *printer.code.operands_of(inst) {
            [src] => put!(printer.text, "\tcb", zero, Sized(src.allocated(), inst.size), ", "),
            [src, Operand::Imm(bit)] => {
                put!(
                    printer.text,
                    "\ttb",
                    zero,
                    Sized(src.allocated(), if bit < 32 { 4 } else { 8 }),
                    ", #",
                    bit,
                    ", "
                )
            }
            _ => put!(printer.text, "\tb.", cond.name(), ' '),
        }
        put!(printer.text, target, '\n');
    }

    fn jump(&self, printer: &mut Printer, target: LocalLabel) {
        put!(printer.text, "\tb ", target, '\n');
    }

    fn debug_info(&self) -> &dyn DebugInfo {
        self
    }

    fn hot_align_log2(&self) -> u8 {
        2
    }

    fn instruction_align_log2(&self) -> u8 {
        2
    }

    fn branch_limits(&self) -> Option<&dyn BranchLimits> {
        Some(self)
    }
}

impl DebugInfo for Aarch64 {
    fn register_number(&self, reg: Reg) -> u8 {
        reg.number() + if reg.class() == RegClass::Float { 64 } else { 0 }
    }

    fn locals(&self, code: &Code) -> Locals {
        Aarch64::locate_locals(&code.frame)
    }

    fn thread_local_suffix(&self) -> Option<&'static str> {
        None
    }
}

impl BranchLimits for Aarch64 {
    fn size_bound(&self, code: &Code, inst: &MachineInst) -> u32 {
        static LINES: LazyLock<Vec<u32>> =
            LazyLock::new(|| insts::ROWS.iter().map(|row| row.template.split(';').count() as u32).collect());
        let access = |operands: &[Operand], size| match Aarch64::place(&code.frame, operands) {
            Some(place) if place.is_far(size) => 1 + LONGEST_SUM,
            _ => 1,
        };
        4 * match (inst.opcode, code.operands_of(inst)) {
            (Opcode::ENTRY, _) => 0,
            (Opcode::PROLOGUE, _) if code.frame.departures.stack_check.is_some() => {
                LONGEST_PROLOGUE + stacks::LONGEST
            }
            _ if !code.sites.is_empty()
                && code.site_of(inst).is_some_and(|site| code.sites[site].safepoint().is_none()) =>
            {
                stacks::LONGEST
            }
            (Opcode::PROLOGUE | Opcode::EPILOGUE, _) => LONGEST_PROLOGUE,
            (Opcode::MOVE, [Operand::Spilled { .. }, Operand::Spilled { .. }, ..]) => 4 * (1 + LONGEST_SUM),
            (Opcode::MOVE, &[to, from, ..]) => access(&[to], inst.size).max(access(&[from], inst.size)),
            (insts::MOV_IMM, &[_, Operand::Imm(number)]) if number >> 16 != 0 => cost(number, inst.size),
            (insts::FRAME_ADDRESS, _) => LONGEST_SUM,
            (insts::ASM, _) => nilas_emit::asm_line_bound(code, inst),
            (opcode, [_, memory @ ..]) if (insts::LOAD.0..=insts::PREFETCH.0).contains(&opcode.0) => {
                access(memory, inst.size)
            }
            (opcode, _) => {
                LINES[usize::from(opcode.0 - Opcode::FIRST_ROW)]
                    + if opcode == insts::ALLOCA { LONGEST_SUM } else { 0 }
            }
        }
    }

    fn jump_size(&self) -> u32 {
        4
    }

    fn reach(&self, branch: &MachineInst) -> u32 {
        if branch.opcode == insts::BRANCH_BIT { 1 << 15 } else { 1 << 20 }
    }
}

impl OperandSyntax for Aarch64 {
    #[inline]
    fn operand(&self, printer: &mut Printer, operands: &[Operand], size: u8, modifier: Option<char>) {
        let text = &mut printer.text;
        match (operands[0], modifier) {
            (Operand::Reg(_), Some('o')) => {
                let Operand::Imm(how) = operands[1] else { unreachable!("`how` follows its register") };
                Modifier::print(text, Sized(operands[0].allocated(), size), how)
            }
            (Operand::Reg(_), Some(shape @ ('B' | 'Q' | 'V'))) => {
                let lanes = if size == 8 { ".2d" } else { ".2s" };
                let lanes = if shape == 'V' {
                    lanes
                } else if shape == 'B' {
                    ".8b"
                } else {
                    ".16b"
                };
                put!(*text, NAMES[operands[0].allocated().index()], lanes)
            }
            (Operand::Reg(_), Some(shape @ ('T' | 'H' | 'W' | 'U' | 'E'))) => {
                vectors::print_register(text, operands[0].allocated(), shape, size)
            }
            (Operand::Imm(lane), Some('l')) => put!(*text, '[', lane, ']'),
            (Operand::Reg(_), _) => {
                put!(*text, Sized(operands[0].allocated(), modified_size(modifier).unwrap_or(size)))
            }
            (Operand::Imm(op), Some('a')) => put!(*text, Alu::of(op as u8).name()),
            (Operand::Imm(hint), Some('p')) => {
                let target = ["l1strm", "l3keep", "l2keep", "l1keep"][hint as usize & 3];
                put!(*text, if hint & 4 == 0 { "pld" } else { "pst" }, target)
            }
            (Operand::Imm(bits), Some('f')) => {
                put!(*text, format!("#{:?}", f64::from_bits(bits as u64)).as_str())
            }
            (Operand::Imm(0), None | Some('w' | 'x')) => {
                put!(*text, if modified_size(modifier).unwrap_or(size) > 4 { "xzr" } else { "wzr" })
            }
            (Operand::Imm(number), _) => put!(*text, '#', number),
            (Operand::Address(address), Some('c')) => printer.symbolic(address),
            (Operand::Address(address), Some('P')) => Relocation::Page.print(printer, address),
            (Operand::Address(address), Some('L')) => Relocation::Offset.print(printer, address),
            (Operand::Address(address), Some('G')) => Relocation::GotPage.print(printer, address),
            (Operand::Address(address), Some('E')) => Relocation::GotOffset.print(printer, address),
            (Operand::Address(_) | Operand::Spilled { .. }, Some('n')) => {
                match Aarch64::place(&printer.code.frame, operands) {
                    Some(place) => place.print(printer),
                    None => print_memory(printer, operands, size),
                }
            }
            (Operand::Address(_) | Operand::Spilled { .. }, _) => print_memory(printer, operands, size),
            (Operand::Clobbers(_) | Operand::Site(_), _) => unreachable!("no template names these"),
        }
    }

    #[inline]
    fn word(&self, printer: &mut Printer, inst: &MachineInst, key: char) {
        let (code, text) = (printer.code, &mut printer.text);
        let is_ordered =
            |wanted: Ordering| inst.variant == wanted as u8 || inst.variant >= Ordering::AcqRel as u8;
        match key {
            'b' => match inst.size {
                1 => put!(*text, 'b'),
                2 => put!(*text, 'h'),
                _ if inst.opcode == insts::LOAD_SIGNED_64 => put!(*text, 'w'),
                _ => {}
            },
            'c' => put!(*text, Cond::of(inst.variant).name()),
            'a' => put!(*text, Alu::of(inst.variant).name()),
            'v' => put!(*text, vectors::Neon::of(inst.variant).name()),
            't' => put!(*text, ["cmn", "cmp", "tst"][usize::from(inst.variant)]),
            'A' => put!(*text, if is_ordered(Ordering::Acquire) { "a" } else { "" }),
            'L' => put!(*text, if is_ordered(Ordering::Release) { "l" } else { "" }),
            'N' => put!(*text, 8 * inst.size - 1),
            'M' => put!(*text, code.frame.align - 1),
            'F' => {
                let place = Aarch64::place(&code.frame, &code.operands_of(inst)[1..]);
                if let Some(place) = place.filter(|place| place.is_far(inst.size)) {
                    before_line(printer, |printer| place.print_approach(printer, inst.size));
                }
            }
            'O' => before_line(printer, |printer| {
                let dst = code.operands_of(inst)[0].allocated();
                print_sum(&mut printer.text, dst, SP, code.frame.outgoing_bytes.into())
            }),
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
        match (*operands.first()?, modifier) {
            (Operand::Reg(operand), None) => put!(printer.text, NAMES[operand.reg?.index()]),
            (Operand::Reg(operand), Some('a')) => Place { base: operand.reg?, offset: 0 }.print(printer),
            (Operand::Reg(operand), Some(letter)) => {
                let is_int = operand.reg?.class() == RegClass::Int;
                let size = modified_size(modifier).filter(|_| is_int == matches!(letter, 'w' | 'x'))?;
                put!(printer.text, Sized(operand.reg?, size))
            }
            (Operand::Imm(0), Some('w' | 'x')) => self.operand(printer, operands, size, modifier),
            (Operand::Imm(number), Some('n')) => put!(printer.text, number.wrapping_neg()),
            (Operand::Imm(number), None | Some('c' | 'w' | 'x')) => put!(printer.text, number),
            (Operand::Address(address), None | Some('c')) if size > 0 => printer.symbolic(address),
            (Operand::Address(_), None | Some('a')) => {
                Aarch64::place(&printer.code.frame, operands)?.print(printer)
            }
            _ => return None,
        }
        Some(())
    }

    fn comment(&self) -> &'static str {
        if *self == Aarch64::Apple { ";" } else { "//" }
    }
}

/// Prints whole lines in front of one of which only the tab has been printed.
fn before_line(printer: &mut Printer, print: impl FnOnce(&mut Printer)) {
    printer.text.0.pop();
    print(printer);
    put!(printer.text, '\t');
}

#[inline]
fn modified_size(modifier: Option<char>) -> Option<u8> {
    match modifier? {
        'b' => Some(1),
        'h' => Some(2),
        'w' | 's' => Some(4),
        'x' | 'd' => Some(8),
        'q' => Some(16),
        _ => None,
    }
}

#[inline]
fn in_frame(printer: &Printer, operand: Operand) -> Place {
    Aarch64::place(&printer.code.frame, &[operand]).expect("the operand is in the frame")
}

fn print_move(printer: &mut Printer, to: Operand, from: Operand, size: u8) {
    let sized = |reg: Reg| Sized(reg, size);
    match (to.reg(), from.reg()) {
        (Some(to), Some(from)) if to.class() == RegClass::Int => {
            put!(printer.text, "\tmov ", sized(to), ", ", sized(from), '\n')
        }
        (Some(to), Some(from)) => {
            put!(printer.text, "\tmov ", NAMES[to.index()], ".16b, ", NAMES[from.index()], ".16b\n")
        }
        (Some(to), None) => in_frame(printer, from).print_access(printer, "ldr", sized(to)),
        (None, Some(from)) => in_frame(printer, to).print_access(printer, "str", sized(from)),
        (None, None) => {
            for offset in (0..size.into()).step_by(8) {
                let scratch = Sized(SCRATCH, size.min(8));
                in_frame(printer, from).displaced(offset).print_access(printer, "ldr", scratch);
                in_frame(printer, to).displaced(offset).print_access(printer, "str", scratch);
            }
        }
    }
}
