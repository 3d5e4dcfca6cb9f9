//! Turns assignments into lets, whose scope is what they dominate.
//!
//! Where paths with different values meet, a new let says what holds on all of them: the one value,
//! or a parameter that receives each path's value, or else nothing.

use super::{ExprId, Exprs, Form, Fuel, Lets, OutOfFuel, View};
use crate::analysis::{Cfg, Dominators, Frontiers};
use crate::{Function, HandlerId, Op, Value};
use cranelift_entity::{EntityRef, SecondaryMap};
use std::ops::Range;

/// A round finds the joins of one more level of loops that merely pass a value on.
const MAX_ROUNDS: usize = 12;

#[derive(Clone, Copy, Debug)]
pub struct Assignment {
    pub handler: HandlerId,
    /// Of the instruction that it precedes.
    pub index: u32,
    pub key: u32,
    pub value: ExprId,
}

#[derive(Clone, Copy)]
pub struct Graph<'a> {
    pub cfg: &'a Cfg,
    pub dominators: &'a Dominators,
}

/// The lets of each handler, in order.
pub struct Placed {
    lets: Vec<Assignment>,
    ranges: SecondaryMap<HandlerId, Range<u32>>,
}

/// Lets are named by their places among the placed ones.
struct Solver {
    joins: Vec<usize>,
    /// By let, for a join: where in `inputs` each edge into it has the let that reaches it.
    input_ranges: Vec<Range<usize>>,
    inputs: Vec<Reaching>,
    /// By let: what it is known to equal.
    equals: Vec<Reaching>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Reaching {
    Value(ExprId),
    Join(usize),
}

/// The value of a join that is not solved yet.
fn unknown() -> ExprId {
    ExprId::new(u32::MAX as usize - 1)
}

impl Placed {
    pub fn of(&self, handler: HandlerId) -> &[Assignment] {
        let range = &self.ranges[handler];
        &self.lets[range.start as usize..range.end as usize]
    }

    /// The assignments of each handler come in order, and their keys are below `key_count`.
    pub fn new(
        function: &Function,
        exprs: &mut Exprs,
        graph: Graph,
        mut assignments: Vec<Assignment>,
        key_count: usize,
        fuel: &mut Fuel,
    ) -> Result<Placed, OutOfFuel> {
        assignments.retain(|assignment| graph.cfg.is_reachable(assignment.handler));
        for assignment in &mut assignments {
            if let Form::Value(value) = exprs[assignment.value].form
                && function[value].op == Op::Alias
            {
                assignment.value = exprs.value(function, function.past_aliases(value));
            }
        }
        let mut lets = find_joins(graph, assignments.clone(), fuel)?;
        lets.extend(assignments);
        lets.sort_by_key(|it| graph.cfg.rank(it.handler));
        let mut ranges = SecondaryMap::<_, Range<u32>>::new();
        let mut start = 0;
        for group in lets.chunk_by(|a, b| a.handler == b.handler) {
            ranges[group[0].handler] = start..start + group.len() as u32;
            start += group.len() as u32;
        }
        let mut placed = Placed { lets, ranges };
        if placed.lets.iter().any(|it| it.value == unknown()) {
            let mut solver = placed.connect(graph, key_count, fuel)?;
            solver.remove_trivial();
            solver.find_params(&mut placed.lets, &mut Scene::new(function, exprs, graph.cfg), fuel)?;
        }
        Ok(placed)
    }

    /// Finds which let reaches each edge into each join.
    fn connect(&self, graph: Graph, key_count: usize, fuel: &mut Fuel) -> Result<Solver, OutOfFuel> {
        // A tree of the lets whose values are their own numbers.
        let mut tree = Lets::default();
        let mut exits = SecondaryMap::new();
        for &handler in graph.dominators.preorder() {
            let mut inner = graph.dominators.parent(handler).and_then(|parent| exits[parent]);
            for place in self.ranges[handler].clone() {
                inner = Some(tree.add(inner, self.lets[place as usize].key, ExprId::from_u32(place + 1)));
            }
            exits[handler] = inner;
        }
        let reaching = |place: usize| match self.lets[place].value {
            value if value == unknown() => Reaching::Join(place),
            value => Reaching::Value(value),
        };
        let equals: Vec<_> = (0..self.lets.len()).map(reaching).collect();
        let (mut joins, mut inputs, mut view) = (Vec::new(), Vec::new(), View::new(key_count));
        let mut input_ranges = vec![0..0; self.lets.len()];
        for &handler in graph.cfg.order() {
            let first = self.ranges[handler].start as usize;
            let own = first..first + self.of(handler).iter().take_while(|it| it.value == unknown()).count();
            let edges = graph.cfg.predecessors(handler);
            fuel.burn(own.len() * edges.len())?;
            for join in own.clone() {
                joins.push(join);
                input_ranges[join] = inputs.len()..inputs.len() + edges.len();
                inputs.resize(inputs.len() + edges.len(), Reaching::Value(ExprId::MISSING));
            }
            for (number, edge) in edges.iter().enumerate().filter(|_| !own.is_empty()) {
                view.move_to(&tree, exits[edge.handler], fuel)?;
                for join in own.clone() {
                    if let Some(place) = view.value(self.lets[join].key).index().checked_sub(1) {
                        inputs[input_ranges[join].start + number] = equals[place];
                    }
                }
            }
        }
        Ok(Solver { joins, input_ranges, inputs, equals })
    }
}

impl Solver {
    fn resolve(&mut self, start: Reaching) -> Reaching {
        let mut end = start;
        while let Reaching::Join(join) = end
            && self.equals[join] != end
        {
            end = self.equals[join];
        }
        if let Reaching::Join(join) = start {
            self.equals[join] = end;
        }
        end
    }

    /// Finds the joins that get the same from every edge, apart from themselves.
    fn remove_trivial(&mut self) {
        for round in 0..MAX_ROUNDS {
            let mut is_stable = true;
            for step in 0..self.joins.len() {
                let join = self.joins[if round % 2 == 0 { step } else { self.joins.len() - 1 - step }];
                if self.equals[join] == Reaching::Join(join)
                    && let Some(only) = self.only_input(join)
                {
                    self.equals[join] = only;
                    is_stable = false;
                }
            }
            if is_stable {
                break;
            }
        }
    }

    fn only_input(&mut self, join: usize) -> Option<Reaching> {
        let mut only = None;
        for index in self.input_ranges[join].clone() {
            let input = self.resolve(self.inputs[index]);
            if input != Reaching::Join(join) && *only.get_or_insert(input) != input {
                return None;
            }
        }
        only
    }

    /// Gives every join its value.
    fn find_params(
        &mut self,
        lets: &mut [Assignment],
        scene: &mut Scene,
        fuel: &mut Fuel,
    ) -> Result<(), OutOfFuel> {
        let mut guesses = Vec::new();
        for index in 0..self.joins.len() {
            let join = self.joins[index];
            if self.equals[join] != Reaching::Join(join) || lets[join].value != unknown() {
                continue;
            }
            for &param in scene.function.params(lets[join].handler) {
                lets[join].value = scene.exprs.value(scene.function, param);
                guesses.clear();
                guesses.push(join);
                if self.confirm(&mut guesses, lets, scene, fuel)? {
                    break;
                }
                guesses.iter().for_each(|&guess| lets[guess].value = unknown());
            }
            if lets[join].value == unknown() {
                lets[join].value = ExprId::MISSING;
            }
        }
        for index in 0..self.joins.len() {
            let join = self.joins[index];
            lets[join].value = match self.resolve(Reaching::Join(join)) {
                Reaching::Value(value) => value,
                Reaching::Join(other) => lets[other].value,
            };
        }
        Ok(())
    }

    /// Whether each guessed join's parameter gets the join's value on every edge. An input that is an
    /// unsolved join adds the guess that it is the argument.
    fn confirm(
        &mut self,
        guesses: &mut Vec<usize>,
        lets: &mut [Assignment],
        scene: &mut Scene,
        fuel: &mut Fuel,
    ) -> Result<bool, OutOfFuel> {
        let function = scene.function;
        let mut next = 0;
        while let Some(&join) = guesses.get(next) {
            next += 1;
            let Assignment { handler, value, .. } = lets[join];
            let Some(index) = scene.param_index(handler, value) else { return Ok(false) };
            for (from, input) in scene.cfg.predecessors(handler).iter().zip(self.input_ranges[join].clone()) {
                fuel.burn(1)?;
                let args = function.edge_args(&function[from.handler].edges[from.edge as usize]);
                let arg = args.get(index).map_or(Value::NONE, |&arg| function.past_aliases(arg));
                let arg = scene.exprs.value(function, arg);
                let reaching = match self.resolve(self.inputs[input]) {
                    Reaching::Value(value) => value,
                    Reaching::Join(other) if lets[other].value != unknown() => lets[other].value,
                    Reaching::Join(other) => {
                        guesses.push(other);
                        lets[other].value = arg;
                        arg
                    }
                };
                if reaching != arg || arg == ExprId::MISSING {
                    return Ok(false);
                }
            }
        }
        Ok(true)
    }
}

struct Scene<'a> {
    function: &'a Function,
    exprs: &'a mut Exprs,
    cfg: &'a Cfg,
    /// For each parameter, its index in its handler.
    param_indices: SecondaryMap<Value, usize>,
}

impl<'a> Scene<'a> {
    fn new(function: &'a Function, exprs: &'a mut Exprs, cfg: &'a Cfg) -> Scene<'a> {
        let mut param_indices = SecondaryMap::new();
        for &handler in cfg.order() {
            function
                .params(handler)
                .iter()
                .enumerate()
                .for_each(|(index, &param)| param_indices[param] = index);
        }
        Scene { function, exprs, cfg, param_indices }
    }

    fn param_index(&self, handler: HandlerId, expr: ExprId) -> Option<usize> {
        let Form::Value(value) = self.exprs[expr].form else { return None };
        Some(self.param_indices[value])
            .filter(|&index| self.function.params(handler).get(index) == Some(&value))
    }
}

/// A let of unknown value at each handler where a key's assignments meet.
fn find_joins(
    graph: Graph,
    mut assignments: Vec<Assignment>,
    fuel: &mut Fuel,
) -> Result<Vec<Assignment>, OutOfFuel> {
    let Graph { cfg, dominators } = graph;
    let place = |handler| dominators.span(handler).start;
    assignments.sort_unstable_by_key(|it| (it.key, place(it.handler), it.index));
    assignments.dedup_by_key(|it| (it.key, it.handler));
    let (mut joins, mut frontiers) = (Vec::new(), None);
    for group in assignments.chunk_by(|a, b| a.key == b.key).filter(|group| group.len() > 1) {
        let frontiers = frontiers.get_or_insert_with(|| {
            let mut frontiers = Frontiers::default();
            frontiers.compute(cfg, dominators);
            frontiers
        });
        let (first, last) = (group[0], group[group.len() - 1]);
        let scope = dominators.common(first.handler, last.handler);
        let found = frontiers.iterated(dominators, scope, group.iter().map(|it| it.handler));
        fuel.burn(found.len() + (dominators.depth(first.handler) - dominators.depth(scope)) as usize)?;
        let is_assigned_at_once = |handler| {
            group
                .binary_search_by_key(&place(handler), |it| place(it.handler))
                .is_ok_and(|at| group[at].index == 0)
        };
        let needed = found.iter().filter(|&&handler| !is_assigned_at_once(handler));
        joins.extend(needed.map(|&handler| Assignment {
            handler,
            index: 0,
            key: first.key,
            value: unknown(),
        }));
    }
    Ok(joins)
}
