//! Every structural change to a function: passes decide, and these functions do.
//!
//! Whatever must follow an instruction or a program point around has its one place here.

use cranelift_entity::SecondaryMap;
use nilas_ir::analysis::refill;
use nilas_ir::{
    AsmId, Attribute, CallId, CasesId, Edge, Function, Handler, HandlerId, Inst, Op, SlotId, Traits, Type,
    Value, ValueList,
};
use smallvec::{SmallVec, smallvec};

/// Makes an instruction or a parameter stand for another value. Its uses and its place in a body stay
/// until they are resolved.
#[inline]
pub fn replace(f: &mut Function, old: Value, new: Value) {
    f.replace(old, new);
}

/// Deletes an instruction that nothing uses. Its place in a body stays until aliases are resolved.
#[inline]
pub fn remove(f: &mut Function, value: Value) {
    f.replace(value, Value::NONE);
}

/// Makes an instruction that stands in for `origin`, and is in no handler yet.
#[inline]
pub fn derive(f: &mut Function, origin: Value, inst: Inst) -> Value {
    let position = f[origin].position;
    f.insts.push(Inst { position, ..inst })
}

/// Changes what an instruction does, and keeps its value and place.
#[inline]
pub fn rewrite(f: &mut Function, value: Value, inst: Inst) {
    f[value] = Inst { position: f[value].position, ..inst };
}

/// Gives a handler a body that was rebuilt in order.
pub fn set_body(f: &mut Function, handler: HandlerId, body: &[Value]) {
    let list = &mut f.handlers[handler].body;
    if body.len() <= list.len(&f.lists) {
        list.truncate(body.len(), &mut f.lists);
        list.as_mut_slice(&mut f.lists).copy_from_slice(body);
    } else {
        list.clear(&mut f.lists);
        *list = ValueList::from_slice(body, &mut f.lists);
    }
}

/// Deletes the instructions of a handler that `keep` refuses.
#[inline]
pub fn retain(f: &mut Function, handler: HandlerId, keep: impl Fn(Value) -> bool) {
    retain_in(f.handlers[handler].body, f, handler, |_, value| keep(value), |handler| &mut handler.body);
}

#[inline]
fn retain_in(
    mut list: ValueList,
    f: &mut Function,
    handler: HandlerId,
    keep: impl Fn(usize, Value) -> bool,
    field: impl FnOnce(&mut Handler) -> &mut ValueList,
) {
    let values = list.as_mut_slice(&mut f.lists);
    let mut kept = 0;
    for index in 0..values.len() {
        if keep(index, values[index]) {
            values[kept] = values[index];
            kept += 1;
        }
    }
    if kept < values.len() {
        field(&mut f.handlers[handler]).truncate(kept, &mut f.lists);
    }
}

/// Keeps the parameters at the indices that `keep` accepts. The caller sees to each incoming edge.
pub fn retain_params(f: &mut Function, handler: HandlerId, keep: impl Fn(usize) -> bool) {
    retain_in(f[handler].params, f, handler, |index, _| keep(index), |handler| &mut handler.params);
}

pub fn retain_args(f: &mut Function, from: HandlerId, edge: usize, keep: impl Fn(usize) -> bool) {
    let args = f[from].edges[edge].args;
    retain_in(args, f, from, |index, _| keep(index), |handler| &mut handler.edges[edge].args);
}

/// Puts instructions that are in no handler before the one at `index`.
pub fn insert(f: &mut Function, handler: HandlerId, index: usize, values: &[Value]) {
    let body = &mut f.handlers[handler].body;
    body.grow_at(index, values.len(), &mut f.lists);
    body.as_mut_slice(&mut f.lists)[index..][..values.len()].copy_from_slice(values);
}

/// Puts an instruction, new or taken out of another handler, just before the exit.
pub fn insert_last(f: &mut Function, handler: HandlerId, value: Value) {
    f.adopt_point(value, f.exit(handler));
    insert(f, handler, f.body(handler).len() - 1, &[value]);
}

/// Adds an instruction just before the exit.
pub fn add_last(f: &mut Function, handler: HandlerId, inst: Inst) -> Value {
    let value = derive(f, f.exit(handler), inst);
    insert_last(f, handler, value);
    value
}

/// Ends a handler with a jump, in place of its exit.
pub fn set_jump(f: &mut Function, handler: HandlerId, edge: Edge) {
    rewrite(f, f.exit(handler), Inst::new(Op::Jump, Type::VOID, &[]));
    f[handler].edges = smallvec![Edge { weight: 0, ..edge }];
}

pub fn set_unreachable(f: &mut Function, handler: HandlerId) {
    rewrite(f, f.exit(handler), Inst::new(Op::Unreachable, Type::VOID, &[]));
    f[handler].edges.clear();
}

/// Empties a handler that nothing reaches.
pub fn discard(f: &mut Function, handler: HandlerId) {
    f[handler] = Handler::default();
}

/// A new handler that only takes this edge.
pub fn add_jump(f: &mut Function, edge: Edge) -> HandlerId {
    let handler = f.add_handler();
    f.append(handler, Inst::new(Op::Jump, Type::VOID, &[]));
    f[handler].edges.push(Edge { weight: 0, is_cold: false, ..edge });
    handler
}

/// Puts a new handler on an edge, and moves the arguments after it.
pub fn split_edge(f: &mut Function, from: HandlerId, index: usize) -> HandlerId {
    let edge = f[from].edges[index];
    let target = add_jump(f, edge);
    f[from].edges[index] = Edge { target, args: ValueList::new(), ..edge };
    target
}

/// Moves the instructions from `index` on to a new handler, to which the old one jumps.
pub fn split(f: &mut Function, handler: HandlerId, index: usize) -> HandlerId {
    let tail = SmallVec::<[Value; 32]>::from_slice(&f.body(handler)[index..]);
    let rest = f.add_handler();
    f[rest].body = f.list(&tail);
    f[rest].edges = std::mem::replace(&mut f[handler].edges, smallvec![Edge::new(rest, ValueList::new())]);
    let jump = derive(f, tail[0], Inst::new(Op::Jump, Type::VOID, &[]));
    f.handlers[handler].body.truncate(index, &mut f.lists);
    f.handlers[handler].body.push(jump, &mut f.lists);
    rest
}

/// Makes the parameters of an edge's target stand for its arguments.
pub fn bind_params(f: &mut Function, edge: &Edge) {
    for index in 0..f.params(edge.target).len() {
        replace(f, f.params(edge.target)[index], f.edge_args(edge)[index]);
    }
}

/// Appends to a handler the one that it jumps to, which nothing else reaches.
pub fn merge(f: &mut Function, handler: HandlerId) {
    let edge = f[handler].edges[0];
    bind_params(f, &edge);
    let next = std::mem::take(&mut f[edge.target]);
    let tail = SmallVec::<[Value; 32]>::from_slice(next.body.as_slice(&f.lists));
    let last = f.body(handler).len() - 1;
    let body = &mut f.handlers[handler].body;
    body.as_mut_slice(&mut f.lists)[last] = tail[0];
    body.extend(tail[1..].iter().copied(), &mut f.lists);
    f[handler].edges = next.edges;
}

/// Changes each value that an instruction uses.
#[inline]
pub fn map_operands(f: &mut Function, value: Value, mut map: impl FnMut(&mut Function, Value) -> Value) {
    let Inst { op, args, list, .. } = f[value];
    for (index, &old) in args[..op.info().operands.len()].iter().enumerate() {
        let new = map(f, old);
        if new != old {
            f[value].args[index] = new;
        }
    }
    if !list.is_empty() {
        map_list(f, list, map);
    }
}

#[inline]
fn map_list(f: &mut Function, mut list: ValueList, mut map: impl FnMut(&mut Function, Value) -> Value) {
    for index in 0..list.len(&f.lists) {
        let new = map(f, list.as_slice(&f.lists)[index]);
        list.as_mut_slice(&mut f.lists)[index] = new;
    }
}

/// Changes each value that a handler uses, on its edges too.
#[inline]
pub fn map_uses(f: &mut Function, handler: HandlerId, mut map: impl FnMut(&mut Function, Value) -> Value) {
    for index in 0..f.body(handler).len() {
        map_operands(f, f.body(handler)[index], &mut map);
    }
    for edge in 0..f[handler].edges.len() {
        map_list(f, f[handler].edges[edge].args, &mut map);
    }
}

/// Copies instructions and handlers, within a function or from a `source` into another.
#[derive(Default)]
pub struct Copier {
    values: SecondaryMap<Value, Value>,
    bound: Vec<Value>,
    handlers: Vec<HandlerId>,
    body: Vec<Value>,
}

impl Copier {
    /// Forgets what was copied.
    pub fn reset(&mut self) {
        for value in self.bound.drain(..) {
            self.values[value] = Value::NONE;
        }
    }

    /// Copies will use `new` where the original uses `old`.
    #[inline]
    pub fn bind(&mut self, old: Value, new: Value) {
        self.values[old] = new;
        self.bound.push(old);
    }

    /// Each value that was copied or bound, and what stands for it.
    pub fn pairs(&self) -> impl Iterator<Item = (Value, Value)> {
        self.bound.iter().map(|&old| (old, self.values[old]))
    }

    /// The copy of a value of the same function, or the value if it has none.
    #[inline]
    pub fn get(&self, value: Value) -> Value {
        Some(self.values[value]).filter(|&copy| copy != Value::NONE).unwrap_or(value)
    }

    #[inline]
    fn value(&mut self, f: &mut Function, source: Option<&Function>, value: Value) -> Value {
        match (self.values[value], source) {
            (Value::NONE, Some(source)) => self.constant(f, source, value),
            (Value::NONE, None) => value,
            (copy, _) => copy,
        }
    }

    fn constant(&mut self, f: &mut Function, source: &Function, value: Value) -> Value {
        let mut constant = source[value];
        if constant.op == Op::Slot {
            let old: SlotId = constant.get();
            let slot = f.slots.push(source.slots[old]);
            f.names.slots.borrow(slot, &source.names.slots, old);
            constant = constant.with(slot);
        }
        let copy = f.constant(constant);
        self.bind(value, copy);
        copy
    }

    fn list(&mut self, f: &mut Function, source: Option<&Function>, list: ValueList) -> ValueList {
        if list.is_empty() {
            return list;
        }
        let mut values = SmallVec::<[Value; 8]>::from_slice(list.as_slice(&source.unwrap_or(f).lists));
        for value in &mut values {
            *value = self.value(f, source, *value);
        }
        f.list(&values)
    }

    #[inline]
    fn add(&mut self, f: &mut Function, source: Option<&Function>, value: Value, inst: Inst) -> Value {
        let copy = f.insts.push(inst);
        f.names.values.copy(copy, source.map(|source| &source.names.values), value);
        self.bind(value, copy);
        copy
    }

    /// Copies an instruction, into no handler yet.
    pub fn inst(&mut self, f: &mut Function, source: Option<&Function>, value: Value) -> Value {
        let mut inst = source.unwrap_or(f)[value];
        let info = inst.op.info();
        if info.traits.contains(Traits::LIST) {
            inst.list = self.list(f, source, inst.list);
        }
        for arg in &mut inst.args[..info.operands.len()] {
            *arg = self.value(f, source, *arg);
        }
        let from = source.unwrap_or(f);
        match info.attribute {
            Attribute::Call => {
                let site = from.calls[inst.get::<CallId>()].clone();
                inst = inst.with(f.calls.push(site));
            }
            Attribute::Asm => {
                let asm = from.asms[inst.get::<AsmId>()].clone();
                inst = inst.with(f.asms.push(asm));
            }
            Attribute::Cases => {
                let cases = from.cases[inst.get::<CasesId>()].clone();
                inst = inst.with(f.cases.push(cases));
            }
            _ => {}
        }
        self.add(f, source, value, inst)
    }

    pub fn edge(&mut self, f: &mut Function, source: Option<&Function>, edge: Edge) -> Edge {
        Edge { args: self.list(f, source, edge.args), ..edge }
    }

    /// A new handler with copies of another's parameters, and no body yet.
    pub fn head(&mut self, f: &mut Function, source: Option<&Function>, handler: HandlerId) -> HandlerId {
        let copy = f.add_handler();
        let from = source.unwrap_or(f);
        let (is_cold, count) = (from[handler].is_cold, from.params(handler).len());
        f.names.handlers.copy(copy, source.map(|source| &source.names.handlers), handler);
        f[copy].is_cold = is_cold;
        for index in 0..count {
            let from = source.unwrap_or(f);
            let param = from.params(handler)[index];
            let inst = from[param];
            let param = self.add(f, source, param, inst);
            f.handlers[copy].params.push(param, &mut f.lists);
        }
        copy
    }

    /// Gives `copy` the body of a handler, with a jump along one of its edges in place of its exit.
    pub fn body_to_edge(&mut self, f: &mut Function, handler: HandlerId, copy: HandlerId, edge: usize) {
        self.body.clear();
        for index in 0..f.body(handler).len() - 1 {
            let value = self.inst(f, None, f.body(handler)[index]);
            self.body.push(value);
        }
        self.body.push(derive(f, f.exit(handler), Inst::new(Op::Jump, Type::VOID, &[])));
        f[copy].body = f.list(&self.body);
        let edge = self.edge(f, None, f[handler].edges[edge]);
        f[copy].edges.push(Edge { weight: 0, ..edge });
    }

    /// Gives `copy` the body and edges of a handler. The edges keep their targets.
    pub fn body(&mut self, f: &mut Function, source: Option<&Function>, handler: HandlerId, copy: HandlerId) {
        self.body.clear();
        for index in 0..source.unwrap_or(f).body(handler).len() {
            let value = source.unwrap_or(f).body(handler)[index];
            let value = self.inst(f, source, value);
            self.body.push(value);
        }
        f[copy].body = f.list(&self.body);
        let mut edges = SmallVec::from_slice(&source.unwrap_or(f)[handler].edges);
        for edge in &mut edges {
            *edge = self.edge(f, source, *edge);
        }
        f[copy].edges = edges;
    }

    /// Copies these handlers of another function, each of which follows its dominators, and gives the
    /// copy of the first. The other copies follow it in order.
    pub fn function(&mut self, f: &mut Function, source: &Function, order: &[HandlerId]) -> HandlerId {
        self.reset();
        refill(&mut self.handlers, source.handlers.len(), HandlerId::ENTRY);
        for &handler in order {
            self.handlers[handler.as_u32() as usize] = self.head(f, Some(source), handler);
        }
        for &handler in order {
            let copy = self.handlers[handler.as_u32() as usize];
            self.body(f, Some(source), handler, copy);
            for edge in &mut f[copy].edges {
                edge.target = self.handlers[edge.target.as_u32() as usize];
            }
        }
        self.handlers[order[0].as_u32() as usize]
    }
}
