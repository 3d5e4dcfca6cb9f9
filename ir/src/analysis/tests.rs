//! Checks the analyses against their definitions, on random graphs and on very deep ones.

use super::*;
use crate::{Edge, Function, HandlerId, Inst, Linear, Module, Op, Type, Value, ValueList, VariableResolver};
use cranelift_entity::EntityRef;
use std::collections::BTreeSet;

fn handler(index: usize) -> HandlerId {
    HandlerId::new(index)
}

/// Handlers with these successors, in which `fill` may put instructions.
fn function_with(graph: &[Vec<usize>], mut fill: impl FnMut(&mut Function, HandlerId)) -> Function {
    let mut function = Function::default();
    for targets in graph {
        let from = function.add_handler();
        fill(&mut function, from);
        let op = [Op::Return, Op::Jump, Op::Branch, Op::Switch][targets.len().min(3)];
        let operand = function.undef(Type::I1);
        function.append(from, Inst::new(op, Type::VOID, &[operand]));
        function[from].edges = targets.iter().map(|&to| Edge::new(handler(to), ValueList::new())).collect();
    }
    function
}

fn function_of(graph: &[Vec<usize>]) -> Function {
    function_with(graph, |_, _| {})
}

fn linear_of(function: &Function) -> Linear {
    let mut linear = Linear::default();
    linear.compute(&Module::default(), function);
    linear
}

fn random_graphs() -> impl Iterator<Item = Vec<Vec<usize>>> {
    let mut random = fastrand::Rng::with_seed(1);
    (0..1500).map(move |_| {
        let count = random.usize(2..14);
        (0..count)
            .map(|_| {
                (0..random.usize(1..7) / 2 + random.usize(..2)).map(|_| random.usize(1..count)).collect()
            })
            .collect()
    })
}

fn reached(cfg: &Cfg, from: HandlerId, may_enter: impl Fn(HandlerId) -> bool) -> BTreeSet<HandlerId> {
    let (mut seen, mut pending) = (BTreeSet::new(), vec![from]);
    while let Some(next) = pending.pop() {
        if may_enter(next) && seen.insert(next) {
            pending.extend(cfg.successors(next));
        }
    }
    seen
}

#[test]
fn dominators_and_frontiers_match_their_definitions() {
    let (mut cfg, mut dominators, mut frontiers) =
        (Cfg::default(), Dominators::default(), Frontiers::default());
    for graph in random_graphs() {
        cfg.compute(&function_of(&graph));
        dominators.compute(&cfg);
        frontiers.compute(&cfg, &dominators);
        for &above in cfg.order() {
            let around = reached(&cfg, HandlerId::ENTRY, |next| next != above);
            assert!(
                cfg.order().iter().all(|below| dominators.dominates(above, *below) != around.contains(below))
            );
            let children =
                cfg.order().iter().copied().filter(|&child| dominators.parent(child) == Some(above));
            assert!(children.eq(dominators.children(above)));

            let (mut expected, mut pending) = (BTreeSet::new(), vec![above]);
            while let Some(next) = pending.pop() {
                let below = cfg.order().iter().filter(|&&below| dominators.dominates(next, below));
                let targets = below.flat_map(|&below| cfg.successors(below));
                pending.extend(
                    targets.filter(|&&to| !dominators.strictly_dominates(next, to) && expected.insert(to)),
                );
            }
            assert_eq!(
                expected,
                frontiers.iterated(&dominators, HandlerId::ENTRY, [above]).iter().copied().collect()
            );
        }
    }
}

#[test]
fn loops_match_their_definition() {
    for graph in random_graphs() {
        let Linear { cfg, loops, .. } = &linear_of(&function_of(&graph));
        for &header in cfg.order() {
            let first = cfg.visit_index(header);
            let is_descendant =
                |next| (first..cfg.visits[first as usize].end).contains(&cfg.visit_index(next));
            let comes_back = |&from: &HandlerId| {
                is_descendant(from)
                    && cfg
                        .successors(from)
                        .iter()
                        .any(|&to| reached(cfg, to, is_descendant).contains(&header))
            };
            let body: BTreeSet<_> = cfg.order().iter().copied().filter(comes_back).collect();
            assert_eq!(loops.headed_by(header).is_some(), !body.is_empty(), "{graph:?}");
            let Some(id) = loops.headed_by(header) else { continue };
            assert_eq!(body, loops.handlers(id).iter().copied().collect(), "{graph:?}");
            assert!(cfg.order().iter().all(|member| loops.contains(id, *member) == body.contains(member)));
            let mut sources = loops.handlers(id)[1..].iter().flat_map(|&member| cfg.predecessors(member));
            assert_eq!(loops.is_reducible(id), sources.all(|from| body.contains(&from.handler)), "{graph:?}");
        }
    }
}

#[test]
fn the_order_puts_each_handler_after_a_predecessor_and_its_dominators() {
    let mut random = fastrand::Rng::with_seed(2);
    for graph in random_graphs() {
        let mut function = function_of(&graph);
        function
            .handlers
            .values_mut()
            .flat_map(|from| &mut from.edges)
            .for_each(|edge| edge.is_cold = random.u8(..5) == 0);
        let (linear, mut dominators) = (linear_of(&function), Dominators::default());
        dominators.compute(&linear.cfg);
        assert_eq!(linear.order().len(), linear.cfg.order().len());
        for (index, &next) in linear.order().iter().enumerate().skip(1) {
            let earlier = &linear.order()[..index];
            assert!(
                linear.cfg.predecessors(next).iter().any(|from| earlier.contains(&from.handler)),
                "{graph:?}"
            );
            assert!(earlier.contains(&dominators.parent(next).unwrap()));
            assert_eq!(linear.is_cold(next), index >= linear.first_cold());
            assert!(linear.frequency(next).is_normal());
        }
    }
}

/// Handlers 1 to `depth` are headers, and as many latches follow, innermost first.
fn nest(depth: usize) -> Vec<Vec<usize>> {
    let headers = (0..=depth).map(|index| vec![index + 1]);
    let latches = (0..depth).map(|index| vec![depth - index, depth + index + 2]);
    headers.chain(latches).chain([vec![]]).collect()
}

#[test]
fn deep_nests_stay_finite() {
    let depth = 100_000;
    let linear = linear_of(&function_of(&nest(depth)));
    assert_eq!(linear.loops.nesting(handler(depth)) as usize, depth);
    assert!(linear.order().iter().all(|&next| linear.frequency(next).is_normal()));
}

#[test]
fn flow_is_conserved_through_loops() {
    let linear = linear_of(&function_of(&nest(2)));
    for (index, expected) in [1.0, 32.0, 1024.0, 1024.0, 32.0, 1.0].into_iter().enumerate() {
        assert!((linear.frequency(handler(index)) / expected - 1.0).abs() < 0.01);
    }
}

fn cold_handlers(function: &Function) -> Vec<usize> {
    let linear = linear_of(function);
    (0..function.handlers.len()).filter(|&index| linear.is_cold(handler(index))).collect()
}

fn trapping(graph: &[Vec<usize>], traps: &[usize]) -> Function {
    let mut function = function_of(graph);
    for &index in traps {
        let exit = function.exit(handler(index));
        function[exit].op = Op::Trap;
    }
    function
}

#[test]
fn what_leads_only_to_a_trap_is_cold_but_for_loops_and_the_entry() {
    assert_eq!(cold_handlers(&trapping(&[vec![1, 2], vec![], vec![3], vec![]], &[3])), [2, 3]);
    assert_eq!(cold_handlers(&trapping(&[vec![1, 2], vec![], vec![2, 3], vec![]], &[3])), [3]);
    assert_eq!(cold_handlers(&trapping(&[vec![1, 2], vec![], vec![]], &[1, 2])), []);
}

#[test]
fn weights_leave_a_loop_a_hot_exit() {
    let mut function = function_of(&[vec![1], vec![2, 3], vec![1, 4], vec![], vec![]]);
    let weigh = |function: &mut Function, index| {
        function[handler(index)].edges[0].weight = 2000;
        function[handler(index)].edges[1].weight = 1;
    };
    weigh(&mut function, 1);
    assert_eq!(cold_handlers(&function), [3]);
    weigh(&mut function, 2);
    assert_eq!(cold_handlers(&function), []);
}

/// Follows a path chosen by `seed`, and lists what its `freeze`s see. `None` is `undef`.
fn trace(function: &Function, seed: u64) -> Vec<Option<i64>> {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut values: Vec<_> = function.insts.keys().map(|value| function.as_int(value)).collect();
    let (mut variables, mut seen, mut current) = ([None; 3], Vec::new(), HandlerId::ENTRY);
    for _ in 0..30 {
        for &value in function.body(current) {
            let inst = function[value];
            match inst.op {
                Op::Get => values[value.index()] = variables[inst.attribute as usize],
                Op::Set => variables[inst.attribute as usize] = values[inst.args[0].index()],
                Op::Freeze => seen.push(values[inst.args[0].index()]),
                _ => {}
            }
        }
        let Some(edge) = random.choice(&function[current].edges) else { break };
        let args: Vec<_> = function.edge_args(edge).iter().map(|arg| values[arg.index()]).collect();
        current = edge.target;
        function.params(current).iter().zip(args).for_each(|(param, arg)| values[param.index()] = arg);
    }
    seen
}

#[test]
fn resolving_variables_keeps_what_is_read() {
    let mut random = fastrand::Rng::with_seed(3);
    for graph in random_graphs() {
        let mut function = function_with(&graph, |function, at| {
            let mut last_read: Option<Value> = None;
            for _ in 0..random.usize(..4) {
                let variable = crate::Variable::new(random.usize(..3));
                if random.bool() {
                    let value = last_read.take().unwrap_or_else(|| function.int(Type::I64, random.i128(..)));
                    function.append(at, Inst::new(Op::Set, Type::VOID, &[value]).with(variable));
                } else {
                    let value = function.append(at, Inst::new(Op::Get, Type::I64, &[]).with(variable));
                    function.append(at, Inst::new(Op::Freeze, Type::I64, &[value]));
                    last_read = Some(value);
                }
            }
        });
        function.variables = [Type::I64; 3].into_iter().collect();
        let before = function.clone();
        VariableResolver::default().resolve(&mut function);
        assert!((0..8).all(|seed| trace(&before, seed) == trace(&function, seed)), "{graph:?}");
        let mut edges = function.handlers.values().flat_map(|from| &from.edges);
        assert!(edges.all(|edge| function.edge_args(edge).len() == function.params(edge.target).len()));
    }
}

#[test]
fn a_counter_in_each_of_many_nested_loops_gets_one_parameter() {
    let depth = 30_000;
    let mut function = function_with(&nest(depth), |function, at| {
        if at.index() < depth {
            let (variable, zero) = (function.variables.push(Type::I64), function.int(Type::I64, 0));
            function.append(at, Inst::new(Op::Set, Type::VOID, &[zero]).with(variable));
        } else if (depth + 1..=2 * depth).contains(&at.index()) {
            let variable = crate::Variable::new(2 * depth - at.index());
            let old = function.append(at, Inst::new(Op::Get, Type::I64, &[]).with(variable));
            let new = function.append(at, Inst::new(Op::Add, Type::I64, &[old, old]));
            function.append(at, Inst::new(Op::Set, Type::VOID, &[new]).with(variable));
        }
    });
    VariableResolver::default().resolve(&mut function);
    assert!((1..=depth).all(|index| function.params(handler(index)).len() == 1));
}
