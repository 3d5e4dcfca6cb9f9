//! What memory is known to hold: loads take earlier values, and stores that change nothing go.
//!
//! The last access to each address is remembered. When another meets it, a bounded search of the paths
//! between them looks for a write, so joins and loops need no state of their own.

use super::control::Leaves;
use super::{Folder, reset_table};
use crate::alias::{Location, Root};
use crate::edit;
use crate::unit::direct_callee;
use nilas_ir::{Access, CallId, Contents, HandlerId, Inst, Op, Preserved, Region, Type, Value};
use rustc_hash::FxHashMap;

/// How many writes and edges one search may look at.
const SEARCH_BUDGET: usize = 400;

#[derive(Default)]
pub struct Memory {
    /// For a base and an offset, the newest of `accesses`.
    newest: FxHashMap<(Value, i64), u32>,
    accesses: Vec<Known>,
    /// The instructions that may write, in the order met.
    writes: Vec<Value>,
    pending: Vec<HandlerId>,
    searches: u32,
}

/// What an address held just after a load or a store.
#[derive(Clone, Copy)]
struct Known {
    value: Value,
    is_stored: bool,
    handler: HandlerId,
    /// The first write after it.
    next_write: u32,
    barriers: u32,
    costly_calls: u32,
    previous: Option<u32>,
}

impl Memory {
    pub fn reset(&mut self, size: usize) {
        reset_table(&mut self.newest, size);
        self.accesses.clear();
        self.writes.clear();
    }

    pub fn write_count(&self) -> u32 {
        self.writes.len() as u32
    }
}

impl Folder<'_> {
    pub(super) fn load(&mut self, load: Value) -> Value {
        let inst = self.unit.f[load];
        if !inst.get::<Access>().is_plain() {
            self.state.memory.writes.push(load);
            return self.keep(load);
        }
        let location = Location::of(self.unit.f, load, 0);
        if let Some(value) = self.read_constant(&location, inst.ty) {
            return value;
        }
        let earlier = self.recall(&location);
        if let Some(known) = earlier.map(|index| self.state.memory.accesses[index as usize])
            && let Some(conversion) = conversion(self.unit.f[known.value].ty, inst.ty)
            // A wide load is poison if any of its bytes is, so its parts say nothing.
            && (known.is_stored || conversion != Op::Trunc)
            && (known.is_stored || self.is_partial_load(known.value) || !self.is_partial_load(load))
            && (known.is_stored || !inst.ty.is_vector() || self.unit.f[known.value].ty.is_vector())
            && !self.is_cheaper_to_load(&known, &location)
            && (self.unit.is_immutable(load, &location) || self.is_unchanged(&known, &location))
        {
            return self.cast(&conversion, inst.ty, known.value);
        }
        self.remember(load, &location, earlier);
        self.keep(load)
    }

    /// Whether an earlier load's value would wait in a slot, while its address costs nothing to keep.
    fn is_cheaper_to_load(&self, known: &Known, location: &Location) -> bool {
        known.costly_calls != self.state.handlers[self.handler].costly_calls
            && !known.is_stored
            && self.unit.f[location.base].op == Op::Symbol
    }

    fn is_partial_load(&self, load: Value) -> bool {
        self.unit.f[load].get::<Access>().is_partial
    }

    fn read_constant(&mut self, location: &Location, ty: Type) -> Option<Value> {
        let (Root::Symbol(symbol), Op::Symbol) = (location.root, self.unit.f[location.base].op) else {
            return None;
        };
        Some(match self.unit.module.read_constant(symbol, location.offset, ty)? {
            Contents::Number(bits) => self.unit.f.constant(Inst::number(ty, bits)),
            Contents::Address { symbol, offset } => {
                let address = self.unit.f.constant(Inst::new(Op::Symbol, ty, &[]).with(symbol));
                self.displace(address, offset)
            }
        })
    }

    /// Folds an instruction that may write, and tells whether control can get past it.
    pub(super) fn effect(&mut self, value: Value) -> bool {
        let inst = self.unit.f[value];
        let mut goes_on = true;
        match inst.op {
            Op::Store | Op::Copy | Op::Move | Op::Fill if inst.get::<Access>().is_plain() => {
                let location = Location::of(self.unit.f, value, 0);
                let earlier = self.recall(&location);
                if self.is_needless(&inst, &location, earlier) {
                    edit::remove(self.unit.f, value);
                    self.state.found.changed = true;
                    return true;
                }
                self.state.memory.writes.push(value);
                if inst.op == Op::Store {
                    self.remember(value, &location, earlier);
                }
            }
            Op::Call => {
                let effects = self.unit.module.call_effects(self.unit.f, value);
                if !matches!(effects.writes, Region::Nothing | Region::Private) {
                    self.state.memory.writes.push(value);
                }
                self.state.handlers[self.handler].barriers += u32::from(effects.writes == Region::Everything);
                self.state.handlers[self.handler].costly_calls += u32::from(self.preserves_nothing(value));
                self.drop_unused_arguments(value);
                goes_on = !effects.never_returns;
            }
            _ => self.state.memory.writes.push(value),
        }
        self.keep(value);
        goes_on
    }

    fn preserves_nothing(&self, call: Value) -> bool {
        let signature = &self.unit.f.calls[self.unit.f[call].get::<CallId>()].signature;
        let convention = self.unit.module.runtime.convention_of(signature);
        convention.is_some_and(|it| matches!(&it.preserved, Preserved::Only(kept) if kept.is_empty()))
    }

    fn is_needless(&mut self, write: &Inst, location: &Location, earlier: Option<u32>) -> bool {
        if location.size == Some(0) || self.unit.aliases.is_never_read(location) {
            return true;
        }
        let known = earlier.map(|index| self.state.memory.accesses[index as usize]);
        // What a partial load gave may have less poison than its memory.
        let known = known.filter(|known| known.is_stored || !self.is_partial_load(known.value));
        // Memory may be reused at another class in between, and this store then takes it back.
        let location = &Location { class: nilas_ir::AliasClass::ALL, ..*location };
        write.op == Op::Store
            && (self.unit.f[write.args[1]].op == Op::Poison && self.unit.f[write.args[1]].ty != Type::REF
                || known
                    .is_some_and(|known| known.value == write.args[1] && self.is_unchanged(&known, location)))
    }

    /// Passes poison, which is free, for the parameters that the callee ignores.
    fn drop_unused_arguments(&mut self, call: Value) {
        let f = &mut *self.unit.f;
        let Some(callee) = direct_callee(f, call) else { return };
        let mut unused = self.unit.summaries[callee].unused_params;
        let signature = &f.calls[f[call].get::<CallId>()].signature;
        if unused == 0
            || self.unit.module[callee].as_function().is_none_or(|info| info.signature != *signature)
        {
            return;
        }
        while unused != 0 {
            let operand = unused.trailing_zeros() as usize + 1;
            let poison = f.poison(f[f.operands(call)[operand]].ty);
            f.operands_mut(call)[operand] = poison;
            unused &= unused - 1;
        }
    }

    /// The newest access to this address that dominates the current instruction.
    #[inline]
    fn recall(&self, location: &Location) -> Option<u32> {
        let memory = &self.state.memory;
        let mut index = *memory.newest.get(&(location.base, location.offset))?;
        while !self.is_open(memory.accesses[index as usize].handler) {
            index = memory.accesses[index as usize].previous?;
        }
        Some(index)
    }

    #[inline]
    fn remember(&mut self, access: Value, location: &Location, previous: Option<u32>) {
        let (memory, inst) = (&mut self.state.memory, &self.unit.f[access]);
        let is_stored = inst.op == Op::Store;
        memory.newest.insert((location.base, location.offset), memory.accesses.len() as u32);
        memory.accesses.push(Known {
            value: if is_stored { inst.args[1] } else { access },
            is_stored,
            handler: self.handler,
            next_write: memory.write_count(),
            barriers: self.state.handlers[self.handler].barriers,
            costly_calls: self.state.handlers[self.handler].costly_calls,
            previous,
        });
    }

    /// Whether no path from an earlier access to here may write the location.
    fn is_unchanged(&mut self, known: &Known, location: &Location) -> bool {
        let here = &self.state.handlers[self.handler];
        if here.barriers != known.barriers && !self.unit.aliases.is_private(location) {
            return false;
        }
        let mut budget = SEARCH_BUDGET;
        let writes = &self.state.memory.writes;
        if known.handler == self.handler {
            return self.none_writes(&writes[known.next_write as usize..], location, &mut budget);
        }
        let after = known.next_write as usize..self.state.handlers[known.handler].writes.end as usize;
        self.none_writes(&writes[here.writes.start as usize..], location, &mut budget)
            && self.none_writes(&writes[after], location, &mut budget)
            && self.search_between(known.handler, location, budget)
    }

    fn none_writes(&self, values: &[Value], location: &Location, budget: &mut usize) -> bool {
        let Some(rest) = budget.checked_sub(values.len()) else { return false };
        *budget = rest;
        !values.iter().rev().any(|&value| self.unit.may_write(value, location))
    }

    /// Whether the handlers on the paths from `top` to the current one all leave a location alone.
    fn search_between(&mut self, top: HandlerId, location: &Location, mut budget: usize) -> bool {
        self.state.memory.searches += 1;
        let search = self.state.memory.searches;
        self.state.handlers[top].search = search;
        self.state.memory.pending.clear();
        self.state.memory.pending.push(self.handler);
        while let Some(handler) = self.state.memory.pending.pop() {
            let edges = self.unit.graph.cfg.predecessors(handler);
            let Some(rest) = budget.checked_sub(edges.len()) else { return false };
            budget = rest;
            for &edge in edges {
                let state = &self.state.handlers[edge.handler];
                if state.search == search || !self.may_take(edge) {
                    continue;
                }
                let values = match state.leaves {
                    Leaves::Unknown => self.unit.f.body(edge.handler),
                    _ => &self.state.memory.writes[state.writes.start as usize..state.writes.end as usize],
                };
                if !self.none_writes(values, location, &mut budget) {
                    return false;
                }
                self.state.handlers[edge.handler].search = search;
                self.state.memory.pending.push(edge.handler);
            }
        }
        true
    }
}

/// The cast that gives what a load of one type finds where another was put.
fn conversion(from: Type, to: Type) -> Option<Op> {
    match () {
        // A cast makes no root.
        _ if to == Type::REF && from != to => None,
        _ if from.bits() == to.bits() => Some(Op::Bitcast),
        _ if from.is_int() && to.is_int() && to != Type::I1 && from.bits() > to.bits() => Some(Op::Trunc),
        _ => None,
    }
}
