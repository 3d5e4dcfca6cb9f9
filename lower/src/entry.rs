//! Receives a function's arguments.

use crate::call::needs_masking;
use crate::{Head, Lowering, Mem, Select};
use nilas_ir::{HandlerId, Passing, Type, Value};
use nilas_isa::{Anchor, Location, Opcode, Operand, RegClass, Role, STACK_ALIGN, UnnamedRegisters, VReg};
use smallvec::SmallVec;

/// How much of the area of saved arguments one register takes, by [`RegClass`].
const SAVED_BYTES: [usize; 2] = [8, 16];

/// A register that `va_arg` may read.
struct Unnamed {
    reg: VReg,
    ty: Type,
    offset: usize,
}

/// Emits `ENTRY`, and what must follow it.
pub fn receive_arguments<'a>(selector: &mut impl Select<'a>) {
    let (function, signature) = (selector.function, selector.signature);
    let params = function.params(HandlerId::ENTRY);
    let start = selector.code.operands.len();
    for (index, &param) in params.iter().enumerate() {
        if let (Location::Reg(reg), true) = (selector.arguments.locations[index], selector.is_wanted(param)) {
            let vreg = selector.new_reg(function[param].ty);
            selector.bind(param, vreg);
            selector.code.operands.push(Operand::fixed(vreg, Role::Def, reg));
        }
    }
    let unnamed = selector.receive_unnamed();
    let entry = selector.inst_from(Head { opcode: Opcode::ENTRY, size: 8, variant: 0 }, start);
    selector.code.insts.push(entry);

    for Unnamed { reg, ty, offset } in unnamed {
        let place = selector.saved_arguments().displaced(offset as i64);
        selector.store_to(ty, reg, place);
    }
    for (index, (&param, &declared)) in params.iter().zip(&signature.params).enumerate() {
        if let (Location::Stack(offset), true) =
            (selector.arguments.locations[index], selector.is_wanted(param))
        {
            receive_from_stack(selector, param, declared.passing, offset);
        }
        if needs_masking(declared, || selector.module[selector.symbol].linkage.is_local())
            && let Some(raw) = selector.definition(param)
        {
            let bit = selector.low_bit(raw);
            selector.define(param, bit);
        }
    }
}

fn receive_from_stack<'a>(selector: &mut impl Select<'a>, param: Value, passing: Passing, offset: u32) {
    let place = Mem::at(Anchor::Incoming).displaced(offset.into());
    selector.first_fresh = selector.code.vregs.len();
    let reg = match passing {
        Passing::StackCopy { .. } => selector.address_of(place),
        _ => {
            let ty = selector.function[param].ty;
            selector.load_from(ty, place)
        }
    };
    selector.define(param, reg);
}

impl Lowering<'_> {
    /// Defines the argument registers that no parameter takes, if `va_start` wants them.
    fn receive_unnamed(&mut self) -> SmallVec<[Unnamed; 16]> {
        let mut unnamed = SmallVec::new();
        if self.saved_arguments.is_none() {
            return unnamed;
        }
        let mut area = 0;
        let classes = if self.convention.unnamed == UnnamedRegisters::InSlot { 2 } else { 1 };
        for (class, ty) in [Type::I64, Type::F128].into_iter().enumerate().take(classes) {
            let registers = self.convention.arguments[class];
            for (index, &source) in registers.iter().enumerate().skip(self.arguments.registers[class]) {
                let reg = self.new_reg(ty);
                self.code.operands.push(Operand::fixed(reg, Role::Def, source));
                unnamed.push(Unnamed { reg, ty, offset: area + index * SAVED_BYTES[class] });
            }
            area += registers.len() * SAVED_BYTES[class];
        }
        unnamed
    }

    pub fn saved_arguments(&mut self) -> Mem {
        let [ints, floats] =
            [0, 1].map(|class| (self.convention.arguments[class].len() * SAVED_BYTES[class]) as i64);
        let (unnamed_bytes, frame) = (ints - self.named_int_bytes(), &mut self.code.frame);
        *self.saved_arguments.get_or_insert_with(|| match self.convention.unnamed {
            UnnamedRegisters::InSlot => Mem::at(Anchor::Slot(frame.add_slot((ints + floats) as u64, 16))),
            UnnamedRegisters::BelowStackArguments => {
                frame.unnamed_bytes = (unnamed_bytes as u32).next_multiple_of(STACK_ALIGN);
                Mem::at(Anchor::Incoming).displaced(-ints)
            }
        })
    }

    pub fn named_int_bytes(&self) -> i64 {
        self.named_bytes(RegClass::Int)
    }

    pub fn named_float_bytes(&self) -> i64 {
        self.named_bytes(RegClass::Float)
    }

    pub fn named_stack_bytes(&self) -> i64 {
        self.arguments.stack_bytes.into()
    }

    fn named_bytes(&self, class: RegClass) -> i64 {
        (self.arguments.registers[class as usize] * SAVED_BYTES[class as usize]) as i64
    }
}
