//! Puts assignable variables in slots, as a compiler that does not optimise would.

use crate::{Access, Function, HandlerId, Inst, Op, Runtime, Slot, Type, Value, Variable};
use cranelift_entity::SecondaryMap;

/// Records held by value have no place in memory, and stay variables. So does what a collector may move.
pub fn move_variables_to_slots(function: &mut Function, runtime: &Runtime) {
    let mut addresses = SecondaryMap::<Variable, Value>::new();
    let mut first = Vec::new();
    for (variable, &ty) in
        function.variables.clone().iter().filter(|&(_, &ty)| ty.bits() > 0 && !runtime.may_move(ty))
    {
        let slot = function.slots.push(Slot { size: ty.align().into(), align: ty.align() });
        addresses[variable] = function.constant(Inst::new(Op::Slot, Type::PTR, &[]).with(slot));
        // Not every byte is an `i1`.
        if ty == Type::I1 {
            let operands = [addresses[variable], function.int(ty, 0)];
            first.push(function.insts.push(Inst::new(Op::Store, Type::VOID, &operands).with(Access::PLAIN)));
        }
    }
    for inst in function.insts.values_mut().filter(|inst| matches!(inst.op, Op::Get | Op::Set)) {
        let (op, address) = (if inst.op == Op::Get { Op::Load } else { Op::Store }, addresses[inst.get()]);
        if address != Value::NONE {
            *inst = Inst {
                position: inst.position,
                ..Inst::new(op, inst.ty, &[address, inst.args[0]]).with(Access::PLAIN)
            };
        }
    }
    first.extend(function.body(HandlerId::ENTRY));
    function[HandlerId::ENTRY].body = function.list(&first);
    crate::debug::follow_variables(function, |variable| {
        Some(addresses[variable]).filter(|&it| it != Value::NONE)
    });
}
