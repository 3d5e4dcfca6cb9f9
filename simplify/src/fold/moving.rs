//! Keeps what is computed from the address of an object that may move from being shared or hoisted.
//!
//! A derived pointer is the same value on both sides of a safepoint, but its bits and its order are not.

use super::Folder;
use crate::alias::{Location, Root};
use nilas_ir::{Function, Inst, Op, Type, Value};

impl Folder<'_> {
    /// Has an instruction that looks at a pointer's bits take them from `current_address`.
    pub(super) fn pin_addresses(&mut self, value: Value) {
        let inst = self.unit.f[value];
        let observed = match inst.op {
            Op::Bitcast if !matches!(inst.ty, Type::PTR | Type::REF) => 1,
            Op::Icmp if !self.is_equality(&inst.get()) => 2,
            _ => 0,
        };
        for (index, &operand) in inst.args[..observed].iter().enumerate() {
            if self.unit.f[operand].ty == Type::PTR && may_move(self.unit.f, operand) {
                self.unit.f[value].args[index] =
                    self.emit(Inst::new(Op::CurrentAddress, Type::PTR, &[operand]));
            }
        }
    }
}

/// A function's parameter may, as it can be inlined where its argument is derived.
fn may_move(f: &Function, pointer: Value) -> bool {
    match Location::object(f, pointer).root {
        Root::Symbol(_) => false,
        Root::Slot(_) | Root::Any => true,
        Root::Opaque(base) => match f[base].op {
            Op::Bitcast => !f[f[base].args[0]].ty.is_int(),
            Op::Load | Op::GetPinned | Op::CurrentAddress => false,
            op => !op.is_constant(),
        },
    }
}
