//! The check of a stack that grows.

use crate::Riscv64;
use crate::regs::{SCRATCH, SP};
use nilas_emit::{LinkedFrames, Printer};
use nilas_isa::put;

/// Comes first in a prologue.
pub fn check(printer: &mut Printer, frame_size: i64) {
    let Some(check) = printer.code.frame.departures.stack_check else { return };
    let Some(bytes) = check.wanted_bytes(printer.code, frame_size) else { return };
    Riscv64::print_sum(&mut printer.text, SCRATCH, SP, -bytes);
    Riscv64::print_load(printer, check.limit);
    put!(printer.text, "\tbgeu t0, t1, 1f\n\tsub t0, sp, t0\n\taddi sp, sp, -16\n\t.cfi_def_cfa_offset 16\n");
    put!(printer.text, "\tsd t0, 0(sp)\n\tsd ra, 8(sp)\n\t.cfi_offset ra, -8\n");
    // A stub of the linker's might change more registers than the two that are free.
    put!(printer.text, if printer.module[check.grow].is_near() { "\tlla t1, " } else { "\tla t1, " });
    printer.symbol(check.grow);
    put!(printer.text, "\n\tjalr t1\n\tld ra, 8(sp)\n\taddi sp, sp, 16\n");
    put!(printer.text, "\t.cfi_def_cfa_offset 0\n\t.cfi_restore ra\n1:\n");
}
