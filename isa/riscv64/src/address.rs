//! Addresses: a base and an offset, or a symbol.
//!
//! Any offset may be asked for. One that the instruction cannot hold is added to the base first, in t1.

use crate::Riscv64;
use crate::immediates::{is_small, low_part, print_sum, two_addends};
use crate::operands::Selector;
use crate::regs::{FAR, name};
use nilas_emit::{LinkedFrames, Place, Printer};
use nilas_ir::{Op, Value};
use nilas_isa::{Operand, Reg, RegClass, put};
use nilas_lower::Mem;

/// A load or a store, but for its address.
#[derive(Clone, Copy)]
pub struct Access {
    pub kind: AccessKind,
    pub reg: Reg,
    pub size: u8,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum AccessKind {
    Load,
    LoadUnsigned,
    Store,
}

impl Selector<'_> {
    /// Folds as much of a pointer's computation as an access can hold.
    pub fn match_address(&mut self, pointer: Value) -> Mem {
        let (base, offset) = self.peel_offsets(pointer, is_small);
        let inst = &self.function()[base];
        let mem = match inst.op {
            Op::Slot => self.place_mem(base),
            Op::Symbol if self.near(inst.get()).and(self.is_symbol_offset(offset)).is_some() => {
                self.symbol_mem(inst.get())
            }
            _ => Mem::based(self.reg(base)),
        };
        mem.displaced(offset)
    }
}

impl Access {
    /// The memory operand is the first of `operands`.
    #[inline]
    pub fn print(self, printer: &mut Printer, operands: &[Operand]) {
        if let Some(place) = Riscv64::place(&printer.code.frame, operands) {
            return self.print_at(printer, place);
        }
        let Operand::Address(address) = operands[0] else { unreachable!("a slot has a place") };
        self.print_start(printer);
        printer.symbolic(address);
        // The assembler makes the address in the last register, or else in the one that is loaded.
        let has_spare = self.kind != AccessKind::Store && self.reg.class() == RegClass::Int;
        put!(printer.text, if has_spare { "\n" } else { ", t1\n" });
    }

    #[inline]
    pub fn print_at(self, printer: &mut Printer, Place { mut base, mut offset }: Place) {
        if !is_small(offset) {
            let rest = two_addends(offset).map_or(low_part(offset), |(_, second)| second);
            print_sum(&mut printer.text, FAR, base, offset - rest);
            (base, offset) = (FAR, rest);
        }
        self.print_start(printer);
        put!(printer.text, offset, '(', name(base), ")\n");
    }

    #[inline]
    fn print_start(self, printer: &mut Printer) {
        let class = if self.reg.class() == RegClass::Float { "\tf" } else { "\t" };
        let direction = if self.kind == AccessKind::Store { 's' } else { 'l' };
        let width = ['b', 'h', 'w', 'd'][self.size.min(8).ilog2() as usize];
        let end = if self.kind == AccessKind::LoadUnsigned { "u " } else { " " };
        put!(printer.text, class, direction, width, end, name(self.reg), ", ");
    }
}
