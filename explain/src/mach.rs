//! The columns of Mach, and how a value is known from one to the next.
//!
//! Most passes keep ids. The simplifier may renumber a function, but it hands names on, and they mean
//! nothing to it. So before it, each value and handler gets its thing's number for a name.

use crate::Recorder;
use crate::page::{Block, Column, Kind, Row, Stage};
use crate::things::{Sort, ThingId};
use cranelift_entity::{EntityRef, SecondaryMap};
use nilas_ir::names::NameTable;
use nilas_ir::text::{Marked, Spot, print_marked};
use nilas_ir::{Function, HandlerId, Linear, Module, Op, Signature, SlotId, Symbol, Type, Value};
use rustc_hash::FxHashSet;

/// Starts a name that is a thing's number. No text gives such a name.
const TAG: char = '\0';

#[derive(Default)]
pub(crate) struct Identities {
    pub values: SecondaryMap<Value, Option<ThingId>>,
    pub slots: SecondaryMap<SlotId, Option<ThingId>>,
    handlers: SecondaryMap<HandlerId, Option<ThingId>>,
    /// The things whose tags have been met.
    claimed: FxHashSet<usize>,
}

impl Recorder<'_> {
    /// Adds a column for a function in Mach. With `linear` it is in that order, and is what the graph shows.
    pub fn show_mach(
        &mut self,
        stage: Stage,
        module: &Module,
        (symbol, signature): (Symbol, &Signature),
        function: &Function,
        linear: Option<&Linear>,
    ) {
        let mut own_linear = Linear::default();
        let estimates = linear.unwrap_or_else(|| {
            own_linear.compute(module, function);
            &own_linear
        });
        if self.columns.is_empty() {
            self.identify_by_order(function);
        }
        self.identify_values(function, estimates.order());
        let mut indices = SecondaryMap::new();
        let mut blocks = Vec::new();
        for (index, &handler) in estimates.order().iter().enumerate() {
            indices[handler] = index;
            blocks.push(self.block_of(function, estimates, handler));
        }
        let (mut rows, mut block) = (Vec::new(), 0);
        for line in print_marked(module, symbol, signature, function, linear).lines() {
            let mut row = Row::default();
            for piece in Marked::pieces(line) {
                match piece {
                    Marked::Text(text) => _ = row.parts.text(text),
                    Marked::Spot(Spot::Head(handler)) => (row.kind, block) = (Kind::Head, indices[handler]),
                    Marked::Spot(spot) => self.add_spot(function, spot, &mut row),
                }
            }
            rows.push(Row { block: Some(block), ..row });
        }
        // In Code it is a call's `result` that has the register.
        for (result, inst) in function.insts.iter().filter(|(_, inst)| inst.op == Op::Result) {
            self.mach.values[result] = self.mach.values[inst.args[0]];
        }
        if let Some(linear) = linear {
            self.graph = self.draw(module, function, linear, &blocks);
        }
        self.columns.push(Column { stage, rows, blocks });
    }

    fn add_spot(&mut self, function: &Function, spot: Spot, row: &mut Row) {
        let thing = match spot {
            Spot::Value(value) => self.value(function, value),
            Spot::Handler(handler) | Spot::Head(handler) => self.handler(function, handler),
            Spot::Instruction(value) => {
                let is_call = matches!(function[value].op, Op::Call | Op::TailCall);
                row.kind = if is_call { Kind::Call } else { Kind::Work };
                row.line = self.source.line_at(function.position(value));
                return;
            }
        };
        self.things.mention(&mut row.parts, thing);
    }

    fn block_of(&mut self, function: &Function, linear: &Linear, handler: HandlerId) -> Block {
        let thing = self.handler(function, handler);
        let header =
            linear.loops.innermost(handler).map(|id| self.handler(function, linear.loops.header(id)));
        let (frequency, is_cold) = (linear.frequency(handler), linear.is_cold(handler));
        Block { thing, handler: thing, frequency, is_cold, header }
    }

    /// Prepares the function that was last shown for a pass that may renumber it, by replacing its names.
    pub fn tag(&mut self, function: &mut Function) {
        fn tags<K: EntityRef>(things: SecondaryMap<K, Option<ThingId>>) -> NameTable<K> {
            let mut table = NameTable::default();
            for (id, thing) in things.iter().filter_map(|(id, &thing)| Some((id, thing?))) {
                table.set(id, &format!("{TAG}{}", thing.0));
            }
            table
        }
        let Identities { values, slots, handlers, .. } = std::mem::take(&mut self.mach);
        let names = &mut function.names;
        (names.values, names.slots, names.handlers) = (tags(values), tags(slots), tags(handlers));
    }

    /// Parameters and slots have no lines of their own.
    fn identify_by_order(&mut self, function: &Function) {
        let params = function.params(HandlerId::ENTRY);
        for (&param, name) in params.iter().zip(self.source.parameters(params.len())) {
            self.mach.values[param] =
                Some(self.new_value(function.names.values.get(param), Some(name), None));
        }
        for (slot, name) in function.slots.keys().zip(self.source.slots(function.slots.len())) {
            self.mach.slots[slot] = Some(self.new_value(function.names.slots.get(slot), Some(name), None));
        }
    }

    /// Of the values that one line makes, the one that has its name keeps it, or else the last gets it.
    fn identify_values(&mut self, function: &Function, order: &[HandlerId]) {
        let defined =
            |&handler: &HandlerId| function.params(handler).iter().chain(function.body(handler).iter().rev());
        let mut values: Vec<Value> = order.iter().flat_map(defined).copied().collect();
        values.retain(|&value| function[value].ty != Type::VOID && function[value].op != Op::Result);
        values.sort_by_key(|&value| function.names.values.get(value).is_none());
        values.into_iter().for_each(|value| _ = self.value(function, value));
    }

    fn value(&mut self, function: &Function, value: Value) -> ThingId {
        if function[value].op == Op::Slot {
            let slot = function[value].get::<SlotId>();
            let thing = self.mach.slots[slot]
                .unwrap_or_else(|| self.new_value(function.names.slots.get(slot), None, None));
            return *self.mach.slots[slot].insert(thing);
        }
        let thing = self.mach.values[value].unwrap_or_else(|| {
            let line = self.source.line_at(function.position(value));
            let written = line.and_then(|line| self.source.assigned_on(line));
            self.new_value(function.names.values.get(value), written, line)
        });
        *self.mach.values[value].insert(thing)
    }

    /// `name` is Mach's, and `written` the input's.
    fn new_value(&mut self, name: Option<&str>, written: Option<&str>, line: Option<usize>) -> ThingId {
        self.tagged(Sort::Value, name).unwrap_or_else(|| {
            let wish = name.map_or_else(|| written.unwrap_or("%t").into(), |name| format!("%{name}"));
            let thing = self.things.add(Sort::Value, &wish);
            self.source.define(wish, line, thing);
            thing
        })
    }

    fn handler(&mut self, function: &Function, handler: HandlerId) -> ThingId {
        let known = self.mach.handlers[handler];
        let thing = known.or_else(|| self.tagged(Sort::Handler, function.names.handlers.get(handler)));
        let thing = thing.unwrap_or_else(|| self.new_handler(function, handler));
        *self.mach.handlers[handler].insert(thing)
    }

    fn new_handler(&mut self, function: &Function, handler: HandlerId) -> ThingId {
        let mut contents = function.params(handler).iter().chain(function.body(handler));
        let line = contents.find_map(|&value| self.source.line_at(function.position(value)));
        let name = function.names.handlers.get(handler);
        let written = line.filter(|_| name.is_none()).and_then(|line| self.source.label_above(line));
        let wish = match name.or(written) {
            _ if handler == HandlerId::ENTRY => "entry".into(),
            Some(label) if !label.starts_with(char::is_numeric) => label.into(),
            label => format!("h{}", label.unwrap_or_default()),
        };
        let thing = self.things.add(Sort::Handler, &wish);
        let uses = written.into_iter().flat_map(|label| [format!("%{label}"), format!("@{label}")]);
        uses.chain([wish]).for_each(|word| self.source.define(word, line, thing));
        thing
    }

    /// What a name stands for, if it is a tag. A second bearer is a copy, and a thing of its own.
    fn tagged(&mut self, sort: Sort, name: Option<&str>) -> Option<ThingId> {
        let original = ThingId(name?.strip_prefix(TAG)?.parse().ok()?);
        if self.mach.claimed.insert(original.0) {
            return Some(original);
        }
        let wish = self.things.name(original).to_string();
        let copy = self.things.add(sort, &wish);
        self.things.link(original, copy);
        Some(copy)
    }
}
