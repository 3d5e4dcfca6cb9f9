//! The order in which a function's handlers are printed, and the names of its values and handlers.
//!
//! What has no name is numbered in the order of the text, so the text does not depend on ids.

use super::marks::Spot;
use super::names::Namespace;
use crate::analysis::Cfg;
use crate::text::{RESERVED_HANDLER_NAMES, is_numbered};
use crate::{AsmId, CallId, Function, HandlerId, Linear, Op, SlotId, Type, Value};
use cranelift_entity::{EntitySet, SecondaryMap};
use rustc_hash::FxHashMap;
use std::fmt::{Display, Formatter, Result, from_fn};

pub struct Locals<'f> {
    pub function: &'f Function,
    /// If given, it decides the order, and its estimates are printed.
    pub linear: Option<&'f Linear>,
    /// Ids are printed in place of names.
    pub is_marked: bool,
    pub order: Vec<HandlerId>,
    /// The addresses of the slots that are used.
    pub slots: Vec<Value>,
    values: SecondaryMap<Value, Name>,
    /// For each call with several results. Its `result` instructions share these names.
    results: FxHashMap<Value, Vec<Name>>,
    handlers: SecondaryMap<HandlerId, Name>,
}

#[derive(Clone, Default)]
enum Name {
    /// Only in a function that the verifier would refuse.
    #[default]
    Undefined,
    Number(u32),
    Given(Box<str>),
}

impl Name {
    fn print(&self, out: &mut Formatter, number_prefix: &str, id: impl Display) -> Result {
        match self {
            Name::Undefined => write!(out, "undefined.{id}"),
            Name::Number(number) => out.write_str(number_prefix).and_then(|()| number.fmt(out)),
            Name::Given(name) => out.write_str(name),
        }
    }
}

#[derive(Default)]
struct ValueNames {
    given: Namespace,
    count: u32,
}

impl ValueNames {
    fn next(&mut self, wish: Option<&str>) -> Name {
        match wish.filter(|wish| !is_numbered(wish, "")) {
            Some(wish) => Name::Given(self.given.local(wish).into()),
            None => {
                self.count += 1;
                Name::Number(self.count - 1)
            }
        }
    }
}

impl<'f> Locals<'f> {
    pub fn new(function: &'f Function, linear: Option<&'f Linear>) -> Self {
        let order = linear.map_or_else(|| order(function), |linear| linear.order().to_vec());
        let slots = used_slots(function, &order);
        let (values, results, handlers) = Default::default();
        let mut locals =
            Locals { function, linear, is_marked: false, order, slots, values, results, handlers };
        locals.name_values();
        let mut names = Namespace::reserving(RESERVED_HANDLER_NAMES.iter().copied());
        for (&handler, number) in locals.order.iter().zip(0..) {
            let wish = function.names.handlers.get(handler).filter(|wish| !is_numbered(wish, "h"));
            locals.handlers[handler] =
                wish.map_or(Name::Number(number), |wish| Name::Given(names.word(wish).into()));
        }
        locals
    }

    fn name_values(&mut self) {
        let (function, mut names) = (self.function, ValueNames::default());
        let wishes = &function.names.values;
        for &handler in &self.order {
            for &param in function.params(handler) {
                self.values[param] = names.next(wishes.get(param));
            }
            for &slot in self.slots.iter().take_while(|_| handler == HandlerId::ENTRY) {
                self.values[slot] = names.next(function.names.slots.get(function[slot].get::<SlotId>()));
            }
            let body = function.body(handler);
            for (index, &value) in
                body.iter().enumerate().filter(|&(_, &value)| function[value].op != Op::Result)
            {
                if function[value].ty != Type::VOID {
                    self.values[value] = names.next(wishes.get(value));
                } else if let count @ 1.. = result_count(function, value) {
                    let mut results = vec![None; count];
                    let is_own = |result: &&Value| {
                        function[**result].op == Op::Result && function[**result].args[0] == value
                    };
                    for result in body[index + 1..].iter().take_while(is_own) {
                        results
                            .get_mut(function[*result].attribute as usize)
                            .into_iter()
                            .for_each(|wish| *wish = wishes.get(*result));
                    }
                    self.results.insert(value, results.into_iter().map(|wish| names.next(wish)).collect());
                }
            }
        }
    }

    pub fn value(&self, value: Value) -> impl Display {
        let inst = &self.function[value];
        let result =
            (inst.op == Op::Result).then(|| self.results.get(&inst.args[0])?.get(inst.attribute as usize));
        let id = if inst.op == Op::Result { inst.args[0] } else { value };
        self.marked(Spot::Value(id), local(result.flatten().unwrap_or(&self.values[value]), value))
    }

    /// The names of an instruction's results, if it has several.
    pub fn results(&self, call: Value) -> Option<impl Iterator<Item = impl Display> + Clone> {
        self.results
            .get(&call)
            .map(|names| names.iter().map(move |name| self.marked(Spot::Value(call), local(name, call))))
    }

    pub fn handler(&self, handler: HandlerId) -> impl Display {
        self.marked(
            Spot::Handler(handler),
            from_fn(move |out| self.handlers[handler].print(out, "h", handler)),
        )
    }

    /// A mark if the text has them, or else the plain thing.
    pub fn marked(&self, spot: Spot, plain: impl Display) -> impl Display {
        from_fn(move |out| if self.is_marked { spot.fmt(out) } else { plain.fmt(out) })
    }
}

fn local(name: &Name, id: Value) -> impl Display {
    from_fn(move |out| out.write_str("%").and_then(|()| name.print(out, "", id)))
}

fn result_count(function: &Function, value: Value) -> usize {
    match function[value].op {
        Op::Call | Op::Arrive => function.calls[function[value].get::<CallId>()].signature.results.len(),
        Op::Asm => function.asms[function[value].get::<AsmId>()].results.len(),
        _ => 0,
    }
}

/// The reachable handlers by id, except that an unnamed one in which a check goes on follows that check.
fn order(function: &Function) -> Vec<HandlerId> {
    let mut cfg = Cfg::default();
    cfg.compute(function);
    let (mut order, mut placed) = (Vec::new(), EntitySet::new());
    for first in function.handlers.keys().filter(|&handler| cfg.is_reachable(handler)) {
        let mut next = Some(first);
        while let Some(handler) = next.filter(|&handler| placed.insert(handler)) {
            order.push(handler);
            next = match &function[handler].edges[..] {
                [failure, success] if failure.is_cold => Some(success.target),
                _ => None,
            };
            next = next.filter(|success| {
                function.names.handlers.get(*success).is_none_or(|name| is_numbered(name, "h"))
            });
        }
    }
    order
}

fn used_slots(function: &Function, order: &[HandlerId]) -> Vec<Value> {
    let uses =
        order.iter().filter(|_| !function.slots.is_empty()).flat_map(|&handler| function.uses(handler));
    let mut slots: Vec<Value> = uses.filter(|&value| function[value].op == Op::Slot).collect();
    slots.sort_unstable_by_key(|&slot| function[slot].attribute);
    slots.dedup();
    slots
}
