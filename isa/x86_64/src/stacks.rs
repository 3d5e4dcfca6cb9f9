//! The check of a stack that grows, and calls on another stack.

use crate::regs;
use nilas_emit::Printer;
use nilas_isa::{OtherStack, put};

/// Comes first in a prologue.
pub fn check(printer: &mut Printer, frame_size: i64) {
    let Some(check) = printer.code.frame.departures.stack_check else { return };
    let Some(bytes) = check.wanted_bytes(printer.code, frame_size) else { return };
    let (scratch, base) = (regs::name(check.scratch, 8), regs::name(check.limit.base, 8));
    let (grow, back) = (printer.fresh_label(), printer.fresh_label());
    put!(printer.text, "\tleaq -", bytes, "(%rsp), %", scratch, '\n');
    put!(printer.text, "\tcmpq ", check.limit.offset, "(%", base, "), %", scratch, "\n\tjb ", grow, '\n');
    printer.define(back);

    std::mem::swap(&mut printer.text, &mut printer.afterwards);
    printer.define(grow);
    put!(printer.text, "\tpushq $", bytes, "\n\t.cfi_def_cfa_offset 16\n\tcall ");
    // A stub of the linker's might change more registers than the one that is free.
    let is_near = printer.module[check.grow].is_near();
    put!(printer.text, if is_near { "" } else { "*" });
    printer.symbol(check.grow);
    put!(printer.text, if is_near { "\n" } else { "@GOTPCREL(%rip)\n" });
    put!(printer.text, "\tpopq %", scratch, "\n\t.cfi_def_cfa_offset 8\n\tjmp ", back, '\n');
    std::mem::swap(&mut printer.text, &mut printer.afterwards);
}

pub fn enter(printer: &mut Printer, stack: &OtherStack) {
    let keeper = regs::name(stack.keeper, 8);
    put!(printer.text, "\tmovq %rsp, %", keeper, '\n');
    describe_base(printer, keeper);
    put!(printer.text, "\tmovq ", stack.pointer.offset, "(%", regs::name(stack.pointer.base, 8), "), %rsp\n");
}

pub fn leave(printer: &mut Printer, stack: &OtherStack) {
    put!(printer.text, "\tmovq %", regs::name(stack.keeper, 8), ", %rsp\n");
    describe_base(printer, regs::name(regs::RSP, 8));
}

fn describe_base(printer: &mut Printer, register: nilas_isa::Short) {
    if crate::frame::is_found_from_stack_pointer(&printer.code.frame) {
        put!(printer.text, "\t.cfi_def_cfa_register %", register, '\n');
    }
}
