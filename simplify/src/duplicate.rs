//! Gives an edge its own copy of its target, and mends SSA afterwards.
//!
//! Many copies are made in one batch. Until [`Duplicator::finish`], a use outside a copied handler still
//! names the original value, and means whichever copy ran last.

use crate::edit::{self, Copier};
use crate::summary::cost;
use crate::unit::Unit;
use cranelift_entity::SecondaryMap;
use cranelift_entity::packed_option::PackedOption;
use nilas_ir::analysis::Predecessor;
use nilas_ir::{Function, HandlerId, Inst, Op, Type, Value, Variable};

/// A longer handler is not copied, however little it costs.
pub const MAX_LENGTH: usize = 32;

#[derive(Default)]
pub struct Duplicator {
    copier: Copier,
    originals: SecondaryMap<Value, Original>,
    definitions: Vec<Definition>,
    reads: Vec<Value>,
}

#[derive(Clone, Copy, Default)]
struct Original {
    home: PackedOption<HandlerId>,
    /// Made at its first use outside its home.
    variable: PackedOption<Variable>,
    /// The last handler that read the variable, and what it got.
    reader: PackedOption<HandlerId>,
    read: Value,
}

/// What stands for an original value at the end of its handler, or of a copy.
struct Definition {
    original: Value,
    value: Value,
    handler: HandlerId,
}

/// The cost of a copy of a handler without its exit, if it may have one.
pub fn copy_cost(unit: &Unit, handler: HandlerId) -> Option<u32> {
    let (f, body) = (&*unit.f, unit.f.body(handler));
    let is_singular = |&value: &Value| match f[value].op {
        Op::Call => unit.module.call_effects(f, value).returns_twice,
        op => matches!(op, Op::Freeze | Op::Asm),
    };
    (body.len() <= MAX_LENGTH && !body.iter().any(is_singular))
        .then(|| body[..body.len() - 1].iter().map(|&value| cost(f, value)).sum())
}

impl Duplicator {
    /// Copies an edge's target. If `way` is known, the copy jumps along that edge of the original.
    pub fn copy(&mut self, f: &mut Function, entry: Predecessor, way: Option<usize>) -> HandlerId {
        let edge = f[entry.handler].edges[entry.edge as usize];
        self.copier.reset();
        let copy = self.copier.head(f, None, edge.target);
        for (&param, &arg) in f.params(edge.target).iter().zip(f.edge_args(&edge)) {
            if f[arg].op.is_constant() {
                self.copier.bind(param, arg);
            }
        }
        match way {
            Some(way) => self.copier.body_to_edge(f, edge.target, copy, way),
            None => self.copier.body(f, None, edge.target, copy),
        }
        f[entry.handler].edges[entry.edge as usize].target = copy;
        self.note_definitions(f, edge.target, copy);
        copy
    }

    /// Copies a handler, and leads no edge to the copy.
    pub fn copy_alone(&mut self, f: &mut Function, handler: HandlerId) -> HandlerId {
        self.copier.reset();
        let copy = self.copier.head(f, None, handler);
        self.copier.body(f, None, handler, copy);
        self.note_definitions(f, handler, copy);
        copy
    }

    fn note_definitions(&mut self, f: &Function, handler: HandlerId, copy: HandlerId) {
        for &original in f.params(handler).iter().chain(f.body(handler)) {
            if f[original].ty != Type::VOID {
                if self.originals[original].home.is_none() {
                    self.originals[original].home = handler.into();
                    self.definitions.push(Definition { original, value: original, handler });
                }
                self.definitions.push(Definition {
                    original,
                    value: self.copier.get(original),
                    handler: copy,
                });
            }
        }
    }

    /// Joins each copied value with its copies, wherever it is used outside its handler.
    pub fn finish(&mut self, unit: &mut Unit) {
        let f = &mut *unit.f;
        for handler in f.handlers.keys() {
            if !self.uses_copied(f, handler) {
                continue;
            }
            edit::map_uses(f, handler, |f, value| self.read(f, value, handler));
            if !self.reads.is_empty() {
                edit::insert(f, handler, 0, &self.reads);
                self.reads.clear();
            }
        }
        for Definition { original, value, handler } in self.definitions.drain(..) {
            f.trail.iter_mut().for_each(|trail| trail.note_copy(handler, original, value));
            if let Some(variable) = self.originals[original].variable.expand() {
                edit::add_last(f, handler, Inst::new(Op::Set, Type::VOID, &[value]).with(variable));
            }
        }
        self.originals.clear();
        unit.graph.forget();
        unit.aliases.forget();
        if !unit.f.variables.is_empty() {
            unit.resolve_variables();
        }
        nilas_ir::debug::restate(unit.f);
    }

    #[inline]
    fn uses_copied(&self, f: &Function, handler: HandlerId) -> bool {
        let is_copied = |&value: &Value| self.is_copied_elsewhere(value, handler);
        f.body(handler).iter().any(|&value| f.operands(value).iter().any(is_copied))
            || f[handler].edges.iter().any(|edge| f.edge_args(edge).iter().any(is_copied))
    }

    #[inline]
    fn is_copied_elsewhere(&self, value: Value, handler: HandlerId) -> bool {
        self.originals[value].home.expand().is_some_and(|home| home != handler)
    }

    #[inline]
    fn read(&mut self, f: &mut Function, value: Value, handler: HandlerId) -> Value {
        if !self.is_copied_elsewhere(value, handler) {
            return value;
        }
        let (original, ty) = (&mut self.originals[value], f[value].ty);
        if original.reader != handler.into() {
            let variable = original.variable.expand().unwrap_or_else(|| {
                let variable = f.variables.push(ty);
                f.names.variables.borrow(variable, &f.names.values, value);
                variable
            });
            let read = edit::derive(f, value, Inst::new(Op::Get, ty, &[]).with(variable));
            *original = Original { variable: variable.into(), reader: handler.into(), read, ..*original };
            self.reads.push(read);
        }
        original.read
    }
}
