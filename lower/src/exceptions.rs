//! Lowers what legalising makes of a call that catches: `unwinds`, `arrive` and `type_id`.
//!
//! The call is the last instruction of its block and defines nothing. Each of the two blocks that follow
//! starts with an `ENTRY`, which defines what control brings there in registers.

use crate::legalize::landing_label;
use crate::{Head, Lowering, Mem, Select, call};
use nilas_ir::{CallId, CallSite, Catch, Inst, Op, Result, Symbol, Value};
use nilas_isa::{Anchor, Exit, Landing, Opcode, Operand, RegClass, RegSet, Role, VReg};

/// The stack pointer arrives this far above the cell.
const CELL_BYTES: i64 = 8;

pub fn arrive<'a>(selector: &mut impl Select<'a>, value: Value) -> Result<()> {
    selector.tables.operands.clear();
    let raw_results = call::gather_results(selector, value)?;
    let start = selector.code.operands.len();
    if let Some(&cell) = selector.function.operands(value).first() {
        let top = selector.cell(cell)?.displaced(CELL_BYTES);
        top.push(&mut selector.code.operands, Role::Use);
    }
    let entry = selector.inst_from(Head { opcode: Opcode::ENTRY, size: 8, variant: 0 }, start);
    selector.code.insts.push(entry);
    selector.append_gathered();
    call::finish_results(selector, raw_results)
}

pub fn throw_jump<'a>(selector: &mut impl Select<'a>, exit: &Inst) -> Exit {
    let (cell, thrown) = (selector.reg(exit.args[0]), selector.reg(exit.args[1]));
    let result = selector.convention.results[RegClass::Int as usize][0];
    let size = Operand::Imm(CELL_BYTES);
    selector.tables.operands.clear();
    selector.tables.operands.extend([
        size,
        Operand::new(cell, Role::Use),
        size,
        Operand::fixed(thrown, Role::Use, result),
    ]);
    let template = selector.isa.throw_jump().into();
    let template = selector.code.strings.push(template);
    selector.emit_asm(Mem::at(Anchor::Runtime(template)));
    selector.append_gathered();
    Exit::Stop
}

pub fn type_id<'a>(selector: &mut impl Select<'a>, ty: Symbol) -> VReg {
    let number = selector.code.exceptions.type_id(Some(ty));
    selector.constant(number.into())
}

impl<'a> Lowering<'a> {
    pub(crate) fn unwinds(&mut self, exit: &Inst) -> Exit {
        let site: CallId = exit.get();
        let exceptions = &mut self.code.exceptions;
        let landing = match self.function.calls[site].catch.as_deref() {
            Some(Catch::Unwinder(clauses)) => Landing::Unwinder(exceptions.add_action(clauses)),
            _ => Landing::Label(landing_label(self.symbol, site).number),
        };
        Exit::Call(landing)
    }

    /// The site that says how the call being selected catches, if it does.
    pub(crate) fn catching_site(&self) -> Option<&'a CallSite> {
        let (function, handler) = (self.function, self.tables.uses[self.root].handler);
        let &[.., call, exit] = function.body(handler) else { return None };
        (call == self.root && function[exit].op == Op::Unwinds).then(|| &function.calls[function[exit].get()])
    }

    /// What the way back of an exception loses, whatever the call's convention.
    pub(crate) fn lost_by_catching(&self, site: &CallSite) -> RegSet {
        let is_jump = site.catch.as_deref() == Some(&Catch::Jump);
        if is_jump { self.isa.machine().registers.allocatable } else { self.isa.convention().clobbers }
    }

    fn cell(&mut self, mut pointer: Value) -> Result<Mem> {
        let mut offset = 0i64;
        while let Inst { op: Op::Offset, args, attribute, .. } = self.function[pointer] {
            (pointer, offset) = (args[0], offset.saturating_add(attribute as i64));
        }
        let slot = (self.function[pointer].op == Op::Slot)
            .then(|| self.function.slots[self.function[pointer].get()]);
        if !slot.is_some_and(|slot| (0..=slot.size.min(1 << 20) as i64 - CELL_BYTES).contains(&offset)) {
            return Err(self.error("the cell of `catch_jump` must be at a constant place in a slot"));
        }
        let cell = self.pointed_to(pointer);
        debug_assert!(matches!(cell.address.anchor, Anchor::Slot(_)));
        Ok(cell.displaced(offset))
    }
}
