//! Keeps every named value in a slot of its own, so that a debugger finds it after its last use.
//!
//! This is for `-O0`. It goes by names, and not by debug information, which may change no instruction.
//! A reference or a pointer gets none if there is a collector, which would not update it.

use cranelift_entity::SecondaryMap;
use nilas_ir::debug::Trail;
use nilas_ir::{Access, Function, Inst, Module, Op, Position, Slot, SlotId, Type, Value};
use rustc_hash::FxHashMap;

/// Stores each named value where it is defined.
pub fn add_homes(module: &Module, function: &mut Function) {
    if function.names.values.is_empty() {
        return;
    }
    let mut homes = FxHashMap::default();
    let mut is_named = SecondaryMap::new();
    for (name, _) in function.names.values.iter() {
        let value = function.past_aliases(name);
        if function
            .insts
            .get(value)
            .is_some_and(|inst| inst.ty.bits() > 0 && !module.runtime.may_move(inst.ty))
        {
            is_named[value] = true;
        }
    }
    let (mut body, mut waiting) = (Vec::new(), Vec::new());
    for handler in function.handlers.keys() {
        body.clear();
        waiting.clear();
        waiting.extend(function.params(handler).iter().filter(|&&param| is_named[param]));
        for index in 0..function.body(handler).len() {
            let value = function.body(handler)[index];
            // Nothing may come between a call and its results.
            if function[value].op != Op::Result {
                for named in waiting.drain(..) {
                    let (slot, store) = store(function, named);
                    homes.insert(named, slot);
                    body.push(store);
                }
            }
            body.push(value);
            waiting.extend(is_named[value].then_some(value));
        }
        if body.len() > function.body(handler).len() {
            function[handler].body = function.list(&body);
        }
    }
    nilas_ir::debug::note_homes(function, &homes);
}

fn store(function: &mut Function, value: Value) -> (SlotId, Value) {
    let Inst { op, ty, position, .. } = function[value];
    let slot = function.slots.push(Slot { size: ty.align().into(), align: ty.align() });
    let address = function.constant(Inst::new(Op::Slot, Type::PTR, &[]).with(slot));
    let store = Inst::new(Op::Store, Type::VOID, &[address, value]).with(Access::PLAIN);
    let position = match (op, &function.trail) {
        (Op::Param, Some(_)) => Trail::PARAMETER_STORE,
        (Op::Param, None) => Position::NONE,
        _ => position,
    };
    (slot, function.insts.push(Inst { position, ..store }))
}
