//! Merges a function's `jump_indirect`s into one, so that each label has one edge and so one address.
//!
//! Each old jump assigns its address and its edges' arguments to variables, and goes to a new handler
//! that reads them. That adds paths to the graph which are never taken, so values whose definitions no
//! longer dominate their uses go through variables too.

use cranelift_entity::SecondaryMap;
use nilas_ir::analysis::{Cfg, Dominators};
use nilas_ir::{
    Case, Edge, Function, HandlerId, Inst, Op, Type, Value, ValueList, Variable, VariableResolver,
};
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;

/// One old jump's way to a label.
#[derive(Clone, Copy)]
struct Way {
    source: HandlerId,
    edge: Edge,
}

/// What each of some old jumps passes for one purpose.
type Column = Vec<(HandlerId, Value)>;

struct Merger<'a> {
    function: &'a mut Function,
    dispatcher: HandlerId,
    /// Equal columns share a parameter of the dispatcher.
    columns: FxHashMap<Column, Value>,
}

/// Leaves `cfg` up to date.
pub(super) fn merge_indirect_jumps(function: &mut Function, cfg: &mut Cfg) {
    let is_source = |&handler: &HandlerId| function[function.exit(handler)].op == Op::JumpIndirect;
    let sources: Vec<HandlerId> = cfg.order().iter().copied().filter(is_source).collect();
    if sources.len() < 2 {
        return;
    }
    let position = function.position(function.exit(sources[0]));
    let (mut labels, mut addresses) = (BTreeMap::<u64, Vec<Way>>::new(), Column::new());
    for &source in &sources {
        let (jump, edges) = (function[function.exit(source)], std::mem::take(&mut function[source].edges));
        for case in &function.cases[jump.get()] {
            labels.entry(case.value).or_default().push(Way { source, edge: edges[case.edge as usize] });
        }
        addresses.push((source, jump.args[0]));
        let length = function.body(source).len();
        function.handlers[source].body.truncate(length - 1, &mut function.lists);
    }

    let dispatcher = function.add_handler();
    let mut merger = Merger { function, dispatcher, columns: FxHashMap::default() };
    let address = merger.gather(addresses);
    let cases = labels.keys().zip(0..).map(|(&value, edge)| Case { value, edge }).collect();
    let edges = labels.into_values().map(|ways| merger.label_edge(ways)).collect();
    let cases = function.cases.push(cases);
    function.append(
        dispatcher,
        Inst { position, ..Inst::new(Op::JumpIndirect, Type::VOID, &[address]).with(cases) },
    );
    function[dispatcher].edges = edges;
    for source in sources {
        function.append(source, Inst { position, ..Inst::new(Op::Jump, Type::VOID, &[]) });
        function[source].edges.push(Edge::new(dispatcher, ValueList::new()));
    }

    let mut dominators = Dominators::default();
    // A handler that only an edge without a label led to is lost, yet others may still name its values.
    let mut definers = cfg.order().to_vec();
    definers.extend(function.handlers.keys().skip(cfg.handler_count()));
    cfg.compute(function);
    dominators.compute(cfg);
    Repair::new(function, &definers, &dominators).run(function, cfg);
    VariableResolver::default().resolve_with(function, cfg, &dominators);
}

impl Merger<'_> {
    /// The value, in the dispatcher, that the jump which led there passed.
    fn gather(&mut self, column: Column) -> Value {
        let first = column[0].1;
        if column.iter().all(|passed| passed.1 == first) {
            return first;
        }
        *self.columns.entry(column).or_insert_with_key(|column| {
            let variable = self.function.variables.push(self.function[first].ty);
            for &(source, value) in column {
                self.function.append(source, set(variable, value));
            }
            self.function.append(self.dispatcher, get(self.function, variable))
        })
    }

    /// Where the old jumps disagree on a label's target, a switch asks which of them was taken.
    fn label_edge(&mut self, mut ways: Vec<Way>) -> Edge {
        ways.sort_by_key(|way| way.edge.target);
        let groups = || ways.chunk_by(|a, b| a.edge.target == b.edge.target);
        let edges: Vec<Edge> = groups().map(|group| self.common_edge(group)).collect();
        if let [only] = edges[..] {
            return only;
        }
        let numbered =
            groups().zip(0..).flat_map(|(group, number)| group.iter().map(move |way| (way.source, number)));
        let choices =
            numbered.map(|(source, number)| (source, self.function.int(Type::I32, number))).collect();
        let (choice, chooser) = (self.gather(choices), self.function.add_handler());
        let cases = self
            .function
            .cases
            .push((1..edges.len() as u32).map(|edge| Case { value: edge.into(), edge }).collect());
        self.function.append(chooser, Inst::new(Op::Switch, Type::VOID, &[choice]).with(cases));
        self.function[chooser].edges = edges.into();
        Edge::new(chooser, ValueList::new())
    }

    fn common_edge(&mut self, ways: &[Way]) -> Edge {
        let target = ways[0].edge.target;
        let mut edge =
            Edge { is_cold: ways.iter().all(|way| way.edge.is_cold), ..Edge::new(target, ValueList::new()) };
        for index in 0..self.function.params(target).len() {
            let arg = self.gather(
                ways.iter().map(|way| (way.source, self.function.edge_args(&way.edge)[index])).collect(),
            );
            edge.args.push(arg, &mut self.function.lists);
        }
        edge
    }
}

fn set(variable: Variable, value: Value) -> Inst {
    Inst::new(Op::Set, Type::VOID, &[value]).with(variable)
}

fn get(function: &Function, variable: Variable) -> Inst {
    Inst::new(Op::Get, function.variables[variable], &[]).with(variable)
}

/// Sends through a variable each value that is used where its definition does not dominate.
struct Repair<'a> {
    dominators: &'a Dominators,
    /// The entry's for a constant.
    homes: SecondaryMap<Value, HandlerId>,
    variables: FxHashMap<Value, Variable>,
    stranded: Vec<Value>,
}

impl<'a> Repair<'a> {
    fn new(function: &Function, definers: &[HandlerId], dominators: &'a Dominators) -> Self {
        let mut homes = SecondaryMap::with_default(HandlerId::ENTRY);
        for &handler in definers {
            function
                .params(handler)
                .iter()
                .chain(function.body(handler))
                .for_each(|&value| homes[value] = handler);
        }
        Repair { dominators, homes, variables: FxHashMap::default(), stranded: Vec::new() }
    }

    fn run(mut self, function: &mut Function, cfg: &Cfg) {
        for &handler in cfg.order() {
            let body = function.body(handler).to_vec();
            function.handlers[handler].body.clear(&mut function.lists);
            for edge in function[handler].edges.clone().iter_mut() {
                for index in 0..function.edge_args(edge).len() {
                    let arg = self.reach(function, handler, function.edge_args(edge)[index]);
                    edge.args.as_mut_slice(&mut function.lists)[index] = arg;
                }
            }
            for &value in &body {
                for index in 0..function.operands(value).len() {
                    let operand = self.reach(function, handler, function.operands(value)[index]);
                    function.operands_mut(value)[index] = operand;
                }
            }
            function.handlers[handler].body.extend(body, &mut function.lists);
        }
        for value in self.stranded {
            let assignment = function.insts.push(set(self.variables[&value], value));
            let body = &mut function.handlers[self.homes[value]].body;
            body.insert(body.len(&function.lists) - 1, assignment, &mut function.lists);
        }
    }

    /// The value itself if `user` can see it, or else a read of its variable at the start of `user`.
    fn reach(&mut self, function: &mut Function, user: HandlerId, value: Value) -> Value {
        if self.dominators.dominates(self.homes[value], user) {
            return value;
        }
        let variable = *self.variables.entry(value).or_insert_with(|| {
            self.stranded.push(value);
            function.variables.push(function[value].ty)
        });
        function.append(user, get(function, variable))
    }
}
