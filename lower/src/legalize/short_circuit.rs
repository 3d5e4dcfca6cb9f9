//! Turns a branch on `and`, `or` or their `select` forms into two branches.
//!
//! Each comparison can then fuse with its own branch. What only the second one needs moves down to it.

use cranelift_entity::EntityRef;
use nilas_ir::analysis::{Cfg, refill};
use nilas_ir::{Edge, Function, HandlerId, Inst, Op, Traits, Type, Value, ValueList};

#[derive(Default)]
pub(super) struct ShortCircuit {
    /// By value. The counts saturate.
    use_counts: Vec<u8>,
    /// By value: the handler in which it stands, or is to stand.
    homes: Vec<HandlerId>,
    pending: Vec<HandlerId>,
    moved: Vec<Value>,
}

/// A condition that `first` settles if it is `decisive`, and `second` otherwise.
struct Compound {
    first: Value,
    second: Value,
    decisive: bool,
    /// The whole's value when `first` settles it.
    outcome: bool,
}

/// The home of an instruction that is no longer needed.
fn nowhere() -> HandlerId {
    HandlerId::from_bits(u32::MAX)
}

fn as_compound(function: &Function, condition: Value) -> Option<Compound> {
    let [first, x, y] = function[condition].args;
    let truth = |value| function.as_int(value).map(|bits| bits != 0);
    let compound = match function[condition].op {
        Op::And => Compound { first, second: x, decisive: false, outcome: false },
        Op::Or => Compound { first, second: x, decisive: true, outcome: true },
        Op::Select => match truth(x) {
            Some(outcome) => Compound { first, second: y, decisive: true, outcome },
            None => Compound { first, second: x, decisive: false, outcome: truth(y)? },
        },
        _ => return None,
    };
    [first, compound.second].iter().all(|&part| !function[part].op.is_constant()).then_some(compound)
}

fn as_negation(function: &Function, condition: Value) -> Option<Value> {
    let inst = &function[condition];
    (inst.op == Op::Xor && function.as_int(inst.args[1]) == Some(-1)).then_some(inst.args[0])
}

/// Whether a branch on this condition may be worth splitting.
pub(super) fn is_compound(function: &Function, condition: Value) -> bool {
    as_compound(function, as_negation(function, condition).unwrap_or(condition)).is_some()
}

impl ShortCircuit {
    pub fn run(&mut self, function: &mut Function, cfg: &Cfg) {
        self.count_uses(function, cfg);
        for &handler in cfg.order() {
            let exit = function[function.exit(handler)];
            if exit.op == Op::Branch && is_compound(function, exit.args[0]) {
                let first_new = function.handlers.next_key();
                self.pending.push(handler);
                while let Some(tester) = self.pending.pop() {
                    self.split_branch(function, handler, tester);
                }
                self.sink(function, handler, first_new);
            }
        }
    }

    fn count_uses(&mut self, function: &Function, cfg: &Cfg) {
        refill(&mut self.use_counts, function.insts.len(), 0);
        refill(&mut self.homes, function.insts.len(), nowhere());
        for &handler in cfg.order() {
            let mut count = |used: &Value| {
                self.use_counts[used.index()] = self.use_counts[used.index()].saturating_add(1)
            };
            for &value in function.body(handler) {
                self.homes[value.index()] = handler;
                function.operands(value).iter().for_each(&mut count);
            }
            function[handler].edges.iter().flat_map(|edge| function.edge_args(edge)).for_each(count);
        }
    }

    fn is_private(&self, value: Value, origin: HandlerId) -> bool {
        self.use_counts[value.index()] == 1 && self.homes[value.index()] == origin
    }

    /// Splits the branch that ends `tester`, which is `origin` or was split from it, as far as it goes.
    fn split_branch(&mut self, function: &mut Function, origin: HandlerId, tester: HandlerId) {
        let branch = function.exit(tester);
        while let condition = function[branch].args[0]
            && self.is_private(condition, origin)
        {
            if let Some(negated) = as_negation(function, condition) {
                function[branch].args[0] = negated;
                function[tester].edges.swap(0, 1);
            } else if let Some(compound) = as_compound(function, condition)
                && [compound.first, compound.second].iter().any(|&part| self.is_private(part, origin))
            {
                self.pending.push(add_second_test(function, tester, &compound));
            } else {
                return;
            }
            self.homes[condition.index()] = nowhere();
        }
    }

    /// Moves each instruction that has one use, in a new handler, to that handler.
    fn sink(&mut self, function: &mut Function, origin: HandlerId, first_new: HandlerId) {
        for tester in (first_new.index()..function.handlers.len()).map(HandlerId::new) {
            self.claim_operands(function, function.exit(tester), origin, tester);
        }
        let mut is_memory_unchanged = true;
        for &value in function.body(origin).iter().rev().skip(1) {
            let (inst, home) = (&function[value], self.homes[value.index()]);
            let is_pinned = inst.op.is(Traits::READS) && !is_memory_unchanged
                || inst.has_effect()
                || inst.op == Op::Result;
            is_memory_unchanged &= !inst.has_effect();
            if is_pinned {
                self.homes[value.index()] = origin;
            } else if home != origin && home != nowhere() {
                self.claim_operands(function, value, origin, home);
            }
        }
        self.moved.clear();
        self.moved.extend_from_slice(function.body(origin));
        for tester in (first_new.index()..function.handlers.len()).map(HandlerId::new) {
            let branch = function.exit(tester);
            self.homes.resize(function.insts.len(), nowhere());
            self.homes[branch.index()] = tester;
            self.moved.push(branch);
            function.handlers[tester].body.clear(&mut function.lists);
        }
        function.handlers[origin].body.clear(&mut function.lists);
        for &value in self.moved.iter().filter(|value| self.homes[value.index()] != nowhere()) {
            function.handlers[self.homes[value.index()]].body.push(value, &mut function.lists);
        }
    }

    fn claim_operands(&mut self, function: &Function, user: Value, origin: HandlerId, home: HandlerId) {
        for &operand in function.operands(user) {
            if self.is_private(operand, origin) {
                self.homes[operand.index()] = home;
            }
        }
    }
}

/// Makes `tester` branch on the first part only, and gives the new handler that tests the second.
fn add_second_test(function: &mut Function, tester: HandlerId, compound: &Compound) -> HandlerId {
    let (branch, second) = (function.exit(tester), function.add_handler());
    let position = function.position(branch);
    function.append(second, Inst { position, ..Inst::new(Op::Branch, Type::VOID, &[compound.second]) });
    function[branch].args[0] = compound.first;

    let edges = std::mem::take(&mut function[tester].edges);
    let settled = edges[usize::from(!compound.outcome)];
    let settled = Edge { args: settled.args.deep_clone(&mut function.lists), ..settled };
    let weight = if settled.weight == 0 { 0 } else { edges[0].weight.saturating_add(edges[1].weight) };
    let onward = Edge { weight, ..Edge::new(second, ValueList::new()) };
    function[tester].edges.extend(if compound.decisive { [settled, onward] } else { [onward, settled] });
    function[second].edges = edges;
    second
}
