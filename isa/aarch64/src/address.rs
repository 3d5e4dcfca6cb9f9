//! Addresses: a base and an offset, a base and an index, or a symbol within its page.
//!
//! Any offset may be asked for. One that the instruction cannot hold is added to the base first, in x16.

use crate::Aarch64;
use crate::immediates::print_sum;
use crate::operands::{Modifier, Selector, rules};
use crate::regs::{FAR, Sized};
use nilas_emit::{LinkedFrames, ObjectFormat, Place, Printer};
use nilas_ir::{Op, Value};
use nilas_isa::{Address, Operand, put};
use nilas_lower::Mem;

// An address's mode is `Mem::BASED` with these. An index's `Modifier` stands above them.
const INDEXED: u8 = 2;
/// The index is multiplied by the size of the access.
const SCALED: u8 = 4;
const MODIFIER_SHIFT: u8 = 4;
/// The offset is added to the base register itself: before the access, or after it.
pub const PRE_INDEXED: u8 = Mem::BASED | 4;
pub const POST_INDEXED: u8 = Mem::BASED | 8;

/// The part of a symbol's address that an instruction holds.
#[derive(Clone, Copy)]
pub enum Relocation {
    Page,
    /// Within the page.
    Offset,
    /// The same two, of its entry in the GOT.
    GotPage,
    GotOffset,
}

impl Relocation {
    #[inline]
    pub fn print(self, printer: &mut Printer, address: Address) {
        match printer.format {
            ObjectFormat::Elf => {
                put!(printer.text, ["", ":lo12:", ":got:", ":got_lo12:"][self as usize]);
                printer.symbolic(address);
            }
            ObjectFormat::MachO => {
                printer.anchor(address.anchor);
                put!(printer.text, ["@PAGE", "@PAGEOFF", "@GOTPAGE", "@GOTPAGEOFF"][self as usize]);
                printer.offset(address.offset);
            }
        }
    }
}

/// Whether a load or a store of this size holds the offset: scaled in 12 bits, or as it is in 9.
#[inline]
fn is_in_reach(offset: i64, size: u8) -> bool {
    let size = i64::from(size);
    (-256..256).contains(&offset) || (0..4096 * size).contains(&offset) && offset & (size - 1) == 0
}

impl Selector<'_> {
    /// Folds as much of a pointer's computation as an access of this size can hold.
    pub fn match_address(&mut self, size: u8, pointer: Value) -> Mem {
        let (base, offset) = self.peel_offsets(pointer, |offset| is_in_reach(offset, size));
        let folded = match self.function()[base].op {
            Op::Slot => Some(self.place_mem(base).displaced(offset)),
            Op::Symbol => self.within_page(size, base, offset),
            Op::Index if offset == 0 && self.folds_into_address(base) => self.indexed(size, base),
            _ => None,
        };
        folded.unwrap_or_else(|| Mem::based(self.reg(base)).displaced(offset))
    }

    /// The linker scales the low bits of the symbol's address, so they must be aligned.
    fn within_page(&mut self, size: u8, symbol: Value, offset: i64) -> Option<Mem> {
        let symbol = self.near(self.function()[symbol].get())?;
        self.is_symbol_offset(offset)?;
        let is_aligned = self.module[symbol].align.max(1) >= size.into() && offset % i64::from(size) == 0;
        is_aligned.then(|| {
            let place = self.symbol_mem(symbol).displaced(offset);
            let page = Mem::based(rules::constructor_page(self, place));
            Mem { address: Address { mode: Mem::BASED, ..place.address }, ..page }
        })
    }

    fn indexed(&mut self, size: u8, pointer: Value) -> Option<Mem> {
        let inst = &self.function()[pointer];
        let (mut index, mut stride) = (inst.args[1], inst.get::<i64>());
        let shift = &self.function()[index];
        if shift.op == Op::Shl
            && let Some(count @ 0..5) = self.imm(shift.args[1])
            && stride.wrapping_shl(count as u32) == size.into()
            && self.has_one_use(index).is_some()
        {
            (index, stride) = (shift.args[0], size.into());
        }
        if stride != 1 && stride != size.into() {
            return None;
        }
        let extension =
            self.extended(index).filter(|(_, how)| matches!(how, Modifier::Uxtw | Modifier::Sxtw));
        let (index, modifier) = extension.unwrap_or((index, Modifier::Lsl));
        let mut mem = Mem::based(self.reg(inst.args[0]));
        mem.address.mode |=
            INDEXED | if stride > 1 { SCALED } else { 0 } | (modifier as u8) << MODIFIER_SHIFT;
        Some(Mem { index: self.reg(index).into(), ..mem })
    }

    pub fn base_plus_offset(&self, mem: Mem) -> Option<(nilas_isa::VReg, i64)> {
        mem.base.expand().map(|base| (base, mem.address.offset.into()))
    }
}

/// How a load or a store gets at a place.
pub trait Reach {
    fn is_far(&self, size: u8) -> bool;
    /// The same memory as an access names it, after [`Reach::print_approach`].
    fn in_reach(self, size: u8) -> Place;
    fn print_approach(self, printer: &mut Printer, size: u8);
    fn print(self, printer: &mut Printer);
    fn print_access(self, printer: &mut Printer, mnemonic: &str, reg: Sized);
}

impl Reach for Place {
    #[inline]
    fn is_far(&self, size: u8) -> bool {
        !is_in_reach(self.offset, size)
    }

    #[inline]
    fn in_reach(self, size: u8) -> Place {
        if !self.is_far(size) {
            return self;
        }
        let low = self.offset & 0xfff;
        Place { base: FAR, offset: if self.offset.abs() > 0xfff && is_in_reach(low, size) { low } else { 0 } }
    }

    #[inline]
    fn print_approach(self, printer: &mut Printer, size: u8) {
        if self.is_far(size) {
            print_sum(&mut printer.text, FAR, self.base, self.offset - self.in_reach(size).offset);
        }
    }

    #[inline]
    fn print(self, printer: &mut Printer) {
        put!(printer.text, '[', Sized(self.base, 8));
        if self.offset != 0 {
            put!(printer.text, ", #", self.offset);
        }
        put!(printer.text, ']');
    }

    fn print_access(self, printer: &mut Printer, mnemonic: &str, reg: Sized) {
        self.print_approach(printer, reg.1);
        put!(printer.text, '\t', mnemonic, ' ', reg, ", ");
        self.in_reach(reg.1).print(printer);
        put!(printer.text, '\n');
    }
}

/// Prints the memory operand of one load or store of this size.
#[inline]
pub fn print_memory(printer: &mut Printer, operands: &[Operand], size: u8) {
    if let Some(place) = Aarch64::place(&printer.code.frame, operands) {
        return place.in_reach(size).print(printer);
    }
    let (Operand::Address(address), Some(base)) = (operands[0], operands[1].reg()) else {
        unreachable!("what is not in the frame has a base")
    };
    put!(printer.text, '[', Sized(base, 8));
    match address.mode {
        PRE_INDEXED => put!(printer.text, ", #", address.offset, "]!"),
        POST_INDEXED => put!(printer.text, "], #", address.offset),
        Mem::BASED => {
            put!(printer.text, ", ");
            Relocation::Offset.print(printer, address);
            put!(printer.text, ']');
        }
        mode => {
            let shift = if mode & SCALED == 0 { 0 } else { size.ilog2() };
            let how = Modifier::of(mode >> MODIFIER_SHIFT).by(shift.into());
            put!(printer.text, ", ");
            Modifier::print(&mut printer.text, Sized(operands[2].allocated(), 8), how);
            put!(printer.text, ']');
        }
    }
}
