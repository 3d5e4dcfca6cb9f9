//! The check of a stack that grows.

use crate::address::Relocation;
use crate::immediates::print_sum;
use crate::regs::{FAR, SCRATCH, SP, Sized};
use nilas_emit::Printer;
use nilas_isa::{Address, Anchor, Cell, put};

/// The most instructions that any function here prints.
pub const LONGEST: u32 = 24;

/// Comes first in a prologue.
pub fn check(printer: &mut Printer, frame_size: i64) {
    let Some(check) = printer.code.frame.departures.stack_check else { return };
    let Some(bytes) = check.wanted_bytes(printer.code, frame_size) else { return };
    print_sum(&mut printer.text, SCRATCH, SP, -bytes);
    load(printer, check.limit);
    put!(printer.text, "\tcmp x17, x16\n\tb.hs 1f\n\tsub x17, sp, x17\n\tstp x17, x30, [sp, #-16]!\n");
    put!(printer.text, "\t.cfi_def_cfa_offset 16\n\t.cfi_offset x30, -8\n");
    // A stub of the linker's might change more registers than the two that are free.
    let grow = Address { anchor: Anchor::Symbol(check.grow), offset: 0, mode: 0 };
    if printer.module[check.grow].is_near() {
        put!(printer.text, "\tbl ");
        printer.symbol(check.grow);
    } else {
        put!(printer.text, "\tadrp x16, ");
        Relocation::GotPage.print(printer, grow);
        put!(printer.text, "\n\tldr x16, [x16, ");
        Relocation::GotOffset.print(printer, grow);
        put!(printer.text, "]\n\tblr x16");
    }
    put!(printer.text, "\n\tldp x17, x30, [sp], #16\n\t.cfi_def_cfa_offset 0\n\t.cfi_restore x30\n1:\n");
}

/// Into x16.
pub fn load(printer: &mut Printer, Cell { base, offset }: Cell) {
    if (0..4096).contains(&offset) && offset % 8 == 0 {
        return put!(printer.text, "\tldr x16, [", Sized(base, 8), ", #", offset, "]\n");
    }
    print_sum(&mut printer.text, FAR, base, offset.into());
    put!(printer.text, "\tldr x16, [x16]\n");
}
