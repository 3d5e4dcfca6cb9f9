//! Fuses each call that catches with the branch on whether it threw.
//!
//! Afterwards the call has its callee's signature, and `unwinds` follows it and ends the handler. Both
//! edges lead to handlers of their own, without parameters. Each starts with an `arrive`, which stands
//! for the results in the first and for what was thrown in the second.
//!
//! [`ExceptionEdges::fuse`] runs before all else, and leaves the results with the call, so that the
//! rewriter sees an ordinary one. [`ExceptionEdges::move_results`] runs last.

use cranelift_entity::SecondaryMap;
use cranelift_entity::packed_option::PackedOption;
use nilas_ir::analysis::{Cfg, Dominators};
use nilas_ir::{
    Access, CallId, CallSite, Catch, Edge, Function, HandlerId, Inst, Label, Module, Op, Position, Signature,
    Symbol, Traits, Type, Value, ValueList, Variable, VariableResolver,
};
use smallvec::{SmallVec, smallvec};

type Values = SmallVec<[Value; 4]>;

/// The edges of `unwinds`.
const RETURNED: usize = 0;
const THROWN: usize = 1;

nilas_ir::ids! {
    FusedId "fused";
}

#[derive(Default)]
pub(super) struct ExceptionEdges {
    fused: cranelift_entity::PrimaryMap<FusedId, Fused>,
    /// By the old call.
    ids: SecondaryMap<Value, PackedOption<FusedId>>,
    /// By an old `result` that is used where both outcomes lead.
    variables: SecondaryMap<Value, PackedOption<Variable>>,
    dominators: Dominators,
    resolver: VariableResolver,
    is_active: bool,
}

/// A call's two outcomes, by the edge of `unwinds`.
struct Fused([Outcome; 2]);

struct Outcome {
    handler: HandlerId,
    /// What stands for each result of the old call.
    values: Values,
}

/// The label of the landing address that goes with the site of an `unwinds`. Front ends count from 0.
pub fn landing_label(function: Symbol, site: CallId) -> Label {
    Label { function, number: u32::MAX - site.as_u32() }
}

fn catches(f: &Function, value: Value) -> bool {
    f[value].op == Op::Call && f.calls[f[value].get::<CallId>()].catch.is_some()
}

impl ExceptionEdges {
    pub fn fuse(&mut self, module: &Module, symbol: Symbol, f: &mut Function, cfg: &mut Cfg) {
        self.is_active = f.calls.values().any(|site| site.catch.is_some());
        if !self.is_active {
            return;
        }
        self.fused.clear();
        self.ids.clear();
        self.variables.clear();
        cfg.compute(f);
        let mut old_results = Vec::new();
        for &handler in cfg.order() {
            let is_old = |&value: &Value| f[value].op == Op::Result && catches(f, f[value].args[0]);
            if f.body(handler).iter().any(|value| is_old(value) || catches(f, *value)) {
                let (results, mut body): (Vec<_>, Vec<_>) = f.body(handler).iter().copied().partition(is_old);
                old_results.extend(results);
                clear_the_way(f, &mut body);
                Splitter { module, symbol, f, edges: self }.rebuild(handler, &body);
            }
        }
        cfg.compute(f);
        self.dominators.compute(cfg);
        cfg.order().iter().for_each(|&handler| self.redirect_uses(f, handler));
        for old in old_results {
            self.retire(f, old);
        }
        if !f.variables.is_empty() {
            self.resolver.resolve(f);
        }
    }

    fn redirect_uses(&mut self, f: &mut Function, handler: HandlerId) {
        let mut reads = Values::new();
        for index in 0..f.body(handler).len() {
            let user = f.body(handler)[index];
            for operand in 0..f.operands(user).len() {
                let new = self.stand_in(f, f.operands(user)[operand], handler, &mut reads);
                f.operands_mut(user)[operand] = new;
            }
        }
        for edge in 0..f[handler].edges.len() {
            let mut args = f[handler].edges[edge].args;
            for index in 0..args.len(&f.lists) {
                let new = self.stand_in(f, args.as_slice(&f.lists)[index], handler, &mut reads);
                args.as_mut_slice(&mut f.lists)[index] = new;
            }
        }
        // An `arrive` stays first, and uses nothing that a call gave.
        let first = usize::from(f[f.body(handler)[0]].op == Op::Arrive);
        insert(f, handler, first, &reads);
    }

    /// What a use in this handler means, now that each outcome has values of its own.
    #[inline]
    fn stand_in(&mut self, f: &mut Function, old: Value, handler: HandlerId, reads: &mut Values) -> Value {
        let inst = f[old];
        let Some(id) = (inst.op == Op::Result).then(|| self.ids[inst.args[0]].expand()).flatten() else {
            return old;
        };
        let mut outcomes = self.fused[id].0.iter();
        if let Some(outcome) = outcomes.find(|outcome| self.dominators.dominates(outcome.handler, handler)) {
            return outcome.values[inst.attribute as usize];
        }
        let variable = self.variables[old].expand().unwrap_or_else(|| f.variables.push(inst.ty));
        self.variables[old] = variable.into();
        let read = Inst { position: inst.position, ..Inst::new(Op::Get, inst.ty, &[]).with(variable) };
        reads.push(f.insts.push(read));
        reads[reads.len() - 1]
    }

    /// Sets the variable of an old result, and leaves debug information a value to find.
    fn retire(&self, f: &mut Function, old: Value) {
        let Inst { args: [call, ..], attribute, position, .. } = f[old];
        let outcomes = &self.fused[self.ids[call].expect("its call was fused")].0;
        let values = outcomes.each_ref().map(|outcome| outcome.values[attribute as usize]);
        if let Some(variable) = self.variables[old].expand() {
            for (outcome, value) in outcomes.iter().zip(values) {
                let set = Inst { position, ..Inst::new(Op::Set, Type::VOID, &[value]).with(variable) };
                let set = f.insts.push(set);
                insert(f, outcome.handler, f.body(outcome.handler).len() - 1, &[set]);
            }
        }
        let defined = values.into_iter().find(|&value| !f[value].op.is_constant());
        let meaning = defined.unwrap_or_else(|| f.undef(f[old].ty));
        f.replace(old, meaning);
    }

    /// Takes the results from each fused call, and with them all that was put after it.
    pub fn move_results(&self, f: &mut Function) {
        for handler in f.handlers.keys().filter(|_| self.is_active) {
            let Some((&exit, body)) = f.body(handler).split_last() else { continue };
            if f[exit].op != Op::Unwinds {
                continue;
            }
            let index = body.iter().rposition(|&value| f[value].op == Op::Call).expect("it follows a call");
            let moved = Values::from(&body[index..]);
            let call = f[moved[0]];
            f[moved[0]] = Inst { op: Op::Arrive, list: ValueList::new(), ..call };
            let call = f.insts.push(Inst { ty: Type::VOID, ..call });
            f.handlers[handler].body.truncate(index, &mut f.lists);
            f.handlers[handler].body.extend([call, exit], &mut f.lists);
            insert(f, f[handler].edges[RETURNED].target, 0, &moved);
        }
    }
}

/// Moves pure instructions that stand between a call and the exit before the call, if none needs its results.
fn clear_the_way(f: &Function, body: &mut [Value]) {
    let Some((_, body)) = body.split_last_mut() else { return };
    let is_movable = |&value: &Value| {
        !f[value].op.is(Traits::all() - Traits::COMMUTES)
            && f.operands(value).iter().all(|&operand| f[operand].op != Op::Result)
    };
    if let Some(call) = body.iter().rposition(|value| !is_movable(value)).filter(|&at| catches(f, body[at])) {
        body[call..].rotate_left(1);
    }
}

fn insert(f: &mut Function, handler: HandlerId, index: usize, values: &[Value]) {
    if !values.is_empty() {
        let body = &mut f.handlers[handler].body;
        body.grow_at(index, values.len(), &mut f.lists);
        body.as_mut_slice(&mut f.lists)[index..][..values.len()].copy_from_slice(values);
    }
}

struct Splitter<'a> {
    module: &'a Module,
    symbol: Symbol,
    f: &'a mut Function,
    edges: &'a mut ExceptionEdges,
}

impl Splitter<'_> {
    /// Gives a handler this body, split after each call that catches.
    fn rebuild(&mut self, mut handler: HandlerId, body: &[Value]) {
        let edges = std::mem::take(&mut self.f[handler].edges);
        self.f[handler].body = ValueList::new();
        for (index, &value) in body.iter().enumerate() {
            if !catches(self.f, value) {
                self.f.handlers[handler].body.push(value, &mut self.f.lists);
                continue;
            }
            let position = self.f[body[index + 1]].position;
            if self.is_test_of(value, body[index + 1]) {
                return self.split(handler, value, [edges[1], edges[0]], position);
            }
            let rest = Edge::new(self.f.add_handler(), ValueList::new());
            self.split(handler, value, [rest, Edge { is_cold: true, ..rest }], position);
            handler = rest.target;
        }
        self.f[handler].edges = edges;
    }

    fn is_test_of(&self, call: Value, next: Value) -> bool {
        let Inst { op: Op::Branch, args: [condition, ..], .. } = self.f[next] else { return false };
        let (condition, site) = (&self.f[condition], &self.f.calls[self.f[call].get::<CallId>()]);
        let threw = site.callee_signature().results.len() as u64;
        condition.op == Op::Result && condition.args[0] == call && condition.attribute == threw
    }

    /// Ends a handler with a call, whose outcomes go on along these edges.
    fn split(&mut self, handler: HandlerId, old: Value, onward: [Edge; 2], position: Position) {
        let call = self.f[old];
        let site = self.f.calls[call.get::<CallId>()].clone();
        let signature = site.callee_signature().into_owned();
        let mut operands = self.f.operands(old).to_vec();
        let cell = operands.pop_if(|_| site.catch.as_deref() == Some(&Catch::Jump));
        let exit = Inst { position: call.position, ..Inst::new(Op::Unwinds, Type::VOID, &[]) };
        if let Some(cell) = cell {
            let label = landing_label(self.symbol, call.get());
            let label = self.f.constant(Inst::new(Op::Label, Type::PTR, &[]).with(label));
            let store = Inst::new(Op::Store, Type::VOID, &[cell, label]).with(Access::PLAIN);
            self.f.append(handler, Inst { position: call.position, ..store });
        }

        let thrown = Signature::of_params(&[], &site.signature.results[signature.results.len() + 1..]);
        let thrown = CallSite { signature: thrown, catch: None, ..site.clone() };
        let plain = CallSite { signature, catch: None, may_reuse_frame: false, ..site };
        let [returned, landing] = [RETURNED, THROWN].map(|_| self.f.add_handler());
        let results = self.append_call(handler, call, plain, &operands);
        let never_returns = self.module.call_effects(self.f, self.last_call(handler)).never_returns;
        let exception = self.append_call(landing, Inst { op: Op::Arrive, ..call }, thrown, cell.as_slice());
        self.f.append(handler, exit.with(call.get::<CallId>()));

        for (handler_of_edge, edge) in [returned, landing].into_iter().zip(onward) {
            self.f[handler].edges.push(Edge { target: handler_of_edge, args: ValueList::new(), ..edge });
            let is_dead = never_returns && handler_of_edge == returned;
            let op = if is_dead { Op::Unreachable } else { Op::Jump };
            self.f.append(handler_of_edge, Inst { position, ..Inst::new(op, Type::VOID, &[]) });
            if !is_dead {
                self.f[handler_of_edge].edges = smallvec![Edge::new(edge.target, edge.args)];
            }
        }
        let outcomes = [
            Outcome { handler: returned, values: self.outcome(&results, RETURNED, &exception) },
            Outcome { handler: landing, values: self.outcome(&results, THROWN, &exception) },
        ];
        self.edges.ids[old] = self.edges.fused.push(Fused(outcomes)).into();
    }

    fn last_call(&self, handler: HandlerId) -> Value {
        *self.f.body(handler).iter().rfind(|&&value| self.f[value].op == Op::Call).expect("it was just added")
    }

    /// The results of the old call, given which edge is taken.
    fn outcome(&mut self, results: &[Value], edge: usize, exception: &[Value]) -> Values {
        let threw = self.f.int(Type::I1, (edge == THROWN).into());
        let mut values: Values = [results, &[threw], exception].concat().into();
        let absent = if edge == THROWN { 0..results.len() } else { results.len() + 1..values.len() };
        values[absent].iter_mut().for_each(|value| *value = self.f.poison(self.f[*value].ty));
        values
    }

    /// Appends a `call` or an `arrive` with a site of its own, and gives its results.
    fn append_call(&mut self, handler: HandlerId, like: Inst, site: CallSite, operands: &[Value]) -> Values {
        let types: SmallVec<[Type; 4]> = site.signature.results.iter().map(|result| result.ty).collect();
        let inst = Inst { list: self.f.list(operands), ..like.with(self.f.calls.push(site)) };
        if let [ty] = types[..] {
            return smallvec![self.f.append(handler, Inst { ty, ..inst })];
        }
        let call = self.f.append(handler, inst);
        let result = |(ty, index): (Type, i64)| {
            let result = Inst::new(Op::Result, ty, &[call]).with(index);
            self.f.append(handler, Inst { position: like.position, ..result })
        };
        types.into_iter().zip(0..).map(result).collect()
    }
}
