//! Hides the variables in a slot while it lacks something that the source has stored there.

use super::{ExprId, Form, Fuel, OutOfFuel, Point, Trail};
use crate::{Function, HandlerId, Op, SlotId, Value};
use rustc_hash::FxHashMap;

/// A store to a slot that is about to go, since nothing reads it before its handler ends.
#[derive(Clone, Copy, Debug)]
pub struct SkippedStore {
    pub handler: HandlerId,
    pub store: Value,
    pub slot: SlotId,
}

#[doc(hidden)]
impl Function {
    /// The stores of one handler stand together.
    pub fn note_skipped_stores(&mut self, stores: &[SkippedStore]) {
        let Some(mut trail) = self.trail.take_if(|_| !stores.is_empty()) else { return };
        if hide(self, &mut trail, stores).is_err() {
            trail.give_up();
        }
        self.trail = Some(trail);
    }
}

fn hide(function: &mut Function, trail: &mut Trail, stores: &[SkippedStore]) -> Result<(), OutOfFuel> {
    let mut fuel = Fuel::for_size(function.insts.len());
    let residents = residents(function, trail);
    let mut hidden: Vec<u32> = Vec::new();
    for stores in stores.chunk_by(|a, b| a.handler == b.handler) {
        let slots: FxHashMap<Value, SlotId> = stores.iter().map(|it| (it.store, it.slot)).collect();
        hidden.clear();
        for index in 0..function.body(stores[0].handler).len() {
            let value = function.body(stores[0].handler)[index];
            if let Some(keys) = slots.get(&value).and_then(|slot| residents.get(slot)) {
                hidden.extend(keys);
                hidden.sort_unstable();
                hidden.dedup();
            }
            fuel.burn(hidden.len())?;
            if let Some(&point) = trail.point(function[value].position).filter(|_| !hidden.is_empty()) {
                let lets = hidden
                    .iter()
                    .fold(point.lets, |outer, &key| Some(trail.lets.add(outer, key, ExprId::MISSING)));
                function[value].position = trail.add_point(Point { lets, ..point });
            }
        }
    }
    Ok(())
}

/// The bindings that lie in each slot at some time.
fn residents(function: &Function, trail: &Trail) -> FxHashMap<SlotId, Vec<u32>> {
    let mut residents: FxHashMap<SlotId, Vec<u32>> = FxHashMap::default();
    for it in trail.lets.all() {
        let expr = &trail.exprs[it.value];
        if let (Form::Memory | Form::Apply(Op::Load, _), &[address]) = (expr.form, &expr.args[..]) {
            let slot = match trail.exprs[trail.exprs.split_offset(address).0].form {
                Form::Slot(slot) => Some(slot),
                Form::Value(value) => function
                    .insts
                    .get(function.past_aliases(value))
                    .filter(|inst| inst.op == Op::Slot)
                    .map(|inst| inst.get()),
                _ => None,
            };
            slot.inspect(|&slot| residents.entry(slot).or_default().push(it.key));
        }
    }
    residents
}
