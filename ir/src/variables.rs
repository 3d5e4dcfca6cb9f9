//! Turns assignable variables into pruned SSA.
//!
//! Each `get` becomes the value that reaches it, or `undef` if none does. A handler gains a parameter
//! only where definitions meet and a `get` can see the result. The work for a variable depends on its
//! accesses and their meeting points, and not on the length of its life.

use crate::analysis::{Cfg, Dominators, Frontiers};
use crate::debug::Restatement;
use crate::{Function, HandlerId, Op, Type, Value, Variable};

/// Its storage serves one function after another.
#[derive(Default)]
pub struct VariableResolver {
    cfg: Cfg,
    dominators: Dominators,
    renamer: Renamer,
}

#[derive(Default)]
struct Renamer {
    frontiers: Frontiers,
    accesses: Vec<Access>,
    /// The rest concern one variable.
    definitions: Vec<Definition>,
    /// Cuts the dominator tree's preorder into stretches that one definition reaches.
    stretches: Vec<Stretch>,
    enclosing: Vec<usize>,
    /// Reads that no write in their own handler precedes.
    exposed: Vec<Access>,
    /// Handlers whose new parameter still lacks its arguments.
    unfilled: Vec<HandlerId>,
    /// The edges out of unreachable handlers, and how many parameters their targets had.
    stray_edges: Vec<StrayEdge>,
}

#[derive(Clone, Copy)]
struct Access {
    variable: Variable,
    handler: HandlerId,
    inst: Value,
}

/// A handler that writes the variable, or where its definitions meet, or both.
#[derive(Clone, Copy)]
struct Definition {
    handler: HandlerId,
    /// In the dominator tree's preorder.
    place: u32,
    is_join: bool,
    /// Made when first needed.
    param: Option<Value>,
    last_written: Option<Value>,
}

struct Stretch {
    start: u32,
    definition: Option<usize>,
}

struct StrayEdge {
    handler: HandlerId,
    edge: usize,
    old_param_count: usize,
}

impl VariableResolver {
    /// Removes every `get`, `set` and alias, and the function's variables.
    pub fn resolve(&mut self, function: &mut Function) {
        if !function.variables.is_empty() {
            self.cfg.compute(function);
            self.dominators.compute(&self.cfg);
            self.renamer.run(function, &self.cfg, &self.dominators);
        }
        function.resolve_aliases();
    }

    /// The same, for a caller whose analyses are up to date. They remain so.
    pub fn resolve_with(&mut self, function: &mut Function, cfg: &Cfg, dominators: &Dominators) {
        self.renamer.run(function, cfg, dominators);
        function.resolve_aliases();
    }
}

impl Renamer {
    fn run(&mut self, function: &mut Function, cfg: &Cfg, dominators: &Dominators) {
        let restatement = Restatement::begin(function, cfg);
        self.clear_unreachable(function, cfg);
        self.frontiers.compute(cfg, dominators);
        let mut accesses = std::mem::take(&mut self.accesses);
        accesses.clear();
        for &handler in dominators.preorder() {
            let insts = function.body(handler).iter().filter(|&&inst| is_access(function, inst));
            accesses.extend(insts.map(|&inst| Access { variable: function[inst].get(), handler, inst }));
        }
        accesses.sort_by_key(|access| access.variable);
        for accesses in accesses.chunk_by(|a, b| a.variable == b.variable) {
            self.rename(function, cfg, dominators, accesses);
        }
        self.accesses = accesses;
        self.fill_stray_edges(function);
        function.variables.clear();
        function.names.variables = Default::default();
        if let Some(restatement) = restatement {
            restatement.finish(function, cfg, dominators);
        }
    }

    fn clear_unreachable(&mut self, function: &mut Function, cfg: &Cfg) {
        for handler in function.handlers.keys().filter(|&handler| !cfg.is_reachable(handler)) {
            for index in 0..function.body(handler).len() {
                let inst = function.body(handler)[index];
                if is_access(function, inst) {
                    let undef = function.undef(function.variables[function[inst].get()]);
                    function.replace(inst, undef);
                }
            }
            for (edge, &target) in cfg.successors(handler).iter().enumerate() {
                self.stray_edges.push(StrayEdge {
                    handler,
                    edge,
                    old_param_count: function.params(target).len(),
                });
            }
        }
    }

    fn fill_stray_edges(&mut self, function: &mut Function) {
        for StrayEdge { handler, edge, old_param_count } in self.stray_edges.drain(..) {
            let target = function[handler].edges[edge].target;
            for index in old_param_count..function.params(target).len() {
                let undef = function.undef(function[function.params(target)[index]].ty);
                function.handlers[handler].edges[edge].args.push(undef, &mut function.lists);
            }
        }
    }

    /// Resolves one variable, given its accesses in the dominator tree's preorder.
    fn rename(&mut self, function: &mut Function, cfg: &Cfg, dominators: &Dominators, accesses: &[Access]) {
        let (first, last) = (accesses[0], accesses[accesses.len() - 1]);
        let ty = function.variables[first.variable];
        // Nothing flows in from outside a write that dominates every access.
        let is_scoped =
            function[first.inst].op == Op::Set && dominators.dominates(first.handler, last.handler);
        self.rename_within_handlers(function, dominators, accesses);
        if self.exposed.is_empty() {
            return;
        }
        self.add_joins(dominators, if is_scoped { first.handler } else { HandlerId::ENTRY });
        self.cut_stretches(dominators);
        for index in 0..self.exposed.len() {
            let Access { handler, inst, .. } = self.exposed[index];
            let value = self.value_on_entry(function, dominators, handler, ty);
            forward(function, inst, value);
        }
        while let Some(join) = self.unfilled.pop() {
            for from in cfg.predecessors(join) {
                let value = self.value_on_exit(function, dominators.span(from.handler).start, ty);
                function.handlers[from.handler].edges[from.edge as usize]
                    .args
                    .push(value, &mut function.lists);
            }
        }
    }

    fn rename_within_handlers(
        &mut self,
        function: &mut Function,
        dominators: &Dominators,
        accesses: &[Access],
    ) {
        self.definitions.clear();
        self.exposed.clear();
        for accesses in accesses.chunk_by(|a, b| a.handler == b.handler) {
            let mut last_written = None;
            for &access in accesses {
                if function[access.inst].op == Op::Set {
                    last_written = Some(function[access.inst].args[0]);
                }
                match last_written {
                    // As an alias, a `set` too leaves the body.
                    Some(value) => forward(function, access.inst, value),
                    None => self.exposed.push(access),
                }
            }
            if last_written.is_some() {
                let handler = accesses[0].handler;
                let place = dominators.span(handler).start;
                self.definitions.push(Definition {
                    handler,
                    place,
                    is_join: false,
                    param: None,
                    last_written,
                });
            }
        }
    }

    fn add_joins(&mut self, dominators: &Dominators, scope: HandlerId) {
        let writers = self.definitions.iter().map(|definition| definition.handler);
        let joins = self.frontiers.iterated(dominators, scope, writers);
        self.definitions.extend(joins.iter().map(|&handler| Definition {
            handler,
            place: dominators.span(handler).start,
            is_join: true,
            param: None,
            last_written: None,
        }));
        self.definitions.sort_unstable_by_key(|definition| (definition.place, definition.is_join));
        self.definitions.dedup_by(|join, writer| {
            writer.is_join |= join.place == writer.place;
            join.place == writer.place
        });
    }

    fn cut_stretches(&mut self, dominators: &Dominators) {
        self.stretches.clear();
        self.stretches.push(Stretch { start: 0, definition: None });
        for index in 0..=self.definitions.len() {
            let start = self.definitions.get(index).map_or(u32::MAX, |definition| definition.place);
            while let Some(&inner) = self.enclosing.last()
                && let end = dominators.span(self.definitions[inner].handler).end
                && end <= start
            {
                self.enclosing.pop();
                self.stretches.push(Stretch { start: end, definition: self.enclosing.last().copied() });
            }
            if index < self.definitions.len() {
                self.enclosing.push(index);
                self.stretches.push(Stretch { start, definition: Some(index) });
            }
        }
    }

    /// The nearest definition that dominates a place.
    fn definition_at(&self, place: u32) -> Option<usize> {
        self.stretches[self.stretches.partition_point(|stretch| stretch.start <= place) - 1].definition
    }

    fn value_on_entry(
        &mut self,
        function: &mut Function,
        dominators: &Dominators,
        handler: HandlerId,
        ty: Type,
    ) -> Value {
        let own = self.definition_at(dominators.span(handler).start);
        let join = own
            .filter(|&index| self.definitions[index].handler == handler && self.definitions[index].is_join);
        match (join, dominators.parent(handler)) {
            (Some(join), _) => self.param(function, join, ty),
            (None, Some(parent)) => self.value_on_exit(function, dominators.span(parent).start, ty),
            (None, None) => function.undef(ty),
        }
    }

    fn value_on_exit(&mut self, function: &mut Function, place: u32, ty: Type) -> Value {
        let Some(index) = self.definition_at(place) else { return function.undef(ty) };
        self.definitions[index].last_written.unwrap_or_else(|| self.param(function, index, ty))
    }

    fn param(&mut self, function: &mut Function, join: usize, ty: Type) -> Value {
        let Definition { handler, param, .. } = &mut self.definitions[join];
        *param.get_or_insert_with(|| {
            self.unfilled.push(*handler);
            let param = function.add_param(*handler, ty);
            let names = &mut function.names;
            names.values.borrow(param, &names.variables, self.exposed[0].variable);
            param
        })
    }
}

fn is_access(function: &Function, inst: Value) -> bool {
    matches!(function[inst].op, Op::Get | Op::Set)
}

/// Makes an access stand for a value. Unverified input may assign a `get` its own result.
fn forward(function: &mut Function, access: Value, value: Value) {
    let value = function.resolve(value);
    let value = if value == access { function.undef(function[access].ty) } else { value };
    function.replace(access, value);
}
