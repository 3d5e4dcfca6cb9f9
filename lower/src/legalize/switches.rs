//! Turns a switch into a tree of branches, balanced by weight, whose leaves test its clusters.
//!
//! Values are ordered as signed or as unsigned numbers, whichever brings the cases closer together.
//! The branches carry weights only if the switch did, so that a guess never makes anything cold.

use super::clusters::{Cluster, Method, Run, cluster};
use super::rewriter::{Edges, Rewriter};
use nilas_ir::{Case, Edge, Flags, Function, HandlerId, Inst, IntCond, Op, Type, Value};
use rustc_hash::FxHashMap;
use std::ops::Range;

/// So few clusters are tested one after another.
const MAX_CHAIN: usize = 3;
/// An edge with more arguments gets a handler of its own, so that its copies have none.
const MAX_COPIED_ARGS: usize = 8;
/// The most that a guess favours a table over its default.
const MAX_GUESSED_ODDS: usize = 31;
const DEFAULT: usize = 0;

struct Tree<'r, 'a> {
    out: &'r mut Rewriter<'a>,
    /// At least 32 bits wide.
    operand: Value,
    is_signed: bool,
    has_default: bool,
    has_weights: bool,
    edges: Edges,
    runs: Vec<Run>,
}

/// A part of the tree that is yet to be built.
struct Node {
    handler: HandlerId,
    clusters: Range<usize>,
    /// What the branches above have shown of the operand.
    bounds: Bounds,
    default_weight: f64,
}

/// Both included.
#[derive(Clone, Copy)]
struct Bounds {
    low: i128,
    high: i128,
}

impl Rewriter<'_> {
    pub fn lower_switch(&mut self, inst: Inst, edges: Edges) {
        let (ty, cases) = (self.type_of(inst.args[0]), &self.function.cases[inst.get()]);
        let signed = |case: &Case| Inst::number(ty, case.value.into()).signed();
        let is_signed = spread(cases.iter().map(signed)) < spread(cases.iter().map(|case| case.value.into()));
        let is_listed = inst.flags.contains(Flags::IN_RANGE);
        let default_start = self.function.body(edges[DEFAULT].target).first();
        let has_default =
            !is_listed && default_start.is_none_or(|&first| self.function[first].op != Op::Unreachable);
        let has_weights = edges.iter().any(|edge| edge.weight > 0)
            && edges.iter().all(|edge| edge.weight > 0 || edge.is_cold);
        let key = |case: &Case| if is_signed { signed(case) } else { case.value.into() };
        let weight = |edge: &Edge| has_weights.then_some(edge.weight.max(1).into());
        let mut runs = find_runs(self.function, &edges, cases, key, weight);
        runs.retain(|run| run.edge != DEFAULT || is_listed);

        let low = if is_signed { -1 << (ty.bits() - 1) } else { 0 };
        let bounds = Bounds { low, high: low + ty.mask() as i128 };
        let default_weight = if has_default { weight(&edges[DEFAULT]).unwrap_or(1.0) } else { 0.0 };
        let wide = if ty == Type::I64 { ty } else { Type::I32 };
        let operand = self.cast(if is_signed { Op::Sext } else { Op::Zext }, wide, inst.args[0]);
        let clusters = cluster(&runs);
        let root = Node { handler: self.current, clusters: 0..clusters.len(), bounds, default_weight };
        Tree { out: self, operand, is_signed, has_default, has_weights, edges, runs }.build(clusters, root);
    }
}

fn spread(keys: impl Iterator<Item = i128> + Clone) -> i128 {
    keys.clone().max().unwrap_or(0) - keys.min().unwrap_or(0)
}

/// Sorts the cases, and joins neighbours that go the same way. Cases share their edge's weight.
fn find_runs(
    function: &Function,
    edges: &[Edge],
    cases: &[Case],
    key: impl Fn(&Case) -> i128,
    weight: impl Fn(&Edge) -> Option<f64>,
) -> Vec<Run> {
    let mut firsts = FxHashMap::default();
    let way = |edge: &Edge| (edge.target, function.edge_args(edge).to_vec());
    let same: Vec<usize> = edges
        .iter()
        .enumerate()
        .map(|(index, edge)| *firsts.entry((way(edge), edge.is_cold)).or_insert(index))
        .collect();
    let mut shares = vec![0.0; edges.len()];
    cases.iter().for_each(|case| shares[case.edge as usize] += 1.0);
    let single = |case: &Case| {
        let (index, edge) = (case.edge as usize, &edges[case.edge as usize]);
        let guess = if edge.is_cold || function[edge.target].is_cold { 0.001 } else { 1.0 };
        let weight = weight(edge).map_or(guess, |weight| weight / shares[index]);
        Run { low: key(case), high: key(case), edge: same[index], weight }
    };
    let mut runs: Vec<Run> = cases.iter().map(single).collect();
    runs.sort_unstable_by_key(|run| run.low);
    runs.dedup_by(|next, run| {
        let continues = next.edge == run.edge && next.low == run.high + 1;
        if continues {
            (run.high, run.weight) = (next.high, run.weight + next.weight);
        }
        continues
    });
    runs
}

impl Tree<'_, '_> {
    fn build(&mut self, mut clusters: Vec<Cluster>, root: Node) {
        let mut weight_before = vec![0.0];
        clusters
            .iter()
            .for_each(|cluster| weight_before.push(weight_before[weight_before.len() - 1] + cluster.weight));
        let mut pending = vec![root];
        while let Some(node) = pending.pop() {
            self.out.current = node.handler;
            let Range { start, end } = node.clusters;
            if end - start <= MAX_CHAIN {
                self.chain(&mut clusters[start..end], &node);
                continue;
            }
            let middle = (weight_before[start] + weight_before[end]) / 2.0;
            let pivot =
                start + 1 + weight_before[start + 1..end - 1].partition_point(|&weight| weight < middle);
            let low = clusters[pivot].low;
            let sides = [
                (start..pivot, Bounds { high: low - 1, ..node.bounds }),
                (pivot..end, Bounds { low, ..node.bounds }),
            ];
            let [below, above] = sides.map(|(clusters, bounds)| {
                let (handler, default_weight) = (self.out.function.add_handler(), node.default_weight / 2.0);
                let weight = weight_before[clusters.end] - weight_before[clusters.start] + default_weight;
                pending.push(Node { handler, clusters, bounds, default_weight });
                self.new_edge(handler, weight)
            });
            let is_below = self.compare(IntCond::Slt, IntCond::Ult, low);
            self.out.branch(is_below, below, above);
        }
    }

    /// Tests a few clusters in turn, the heaviest first.
    fn chain(&mut self, clusters: &mut [Cluster], node: &Node) {
        clusters.sort_by(|a, b| b.weight.total_cmp(&a.weight));
        let mut bounds = node.bounds;
        for (index, cluster) in clusters.iter().enumerate() {
            let later = &clusters[index + 1..];
            if later.is_empty() && !self.has_default
                || cluster.low <= bounds.low && bounds.high <= cluster.high
            {
                let distance = (cluster.method != Method::Compare).then(|| self.distance(cluster));
                return self.dispatch(cluster, distance, node.default_weight);
            }
            let next = (!later.is_empty()).then(|| self.out.function.add_handler());
            let miss = match next {
                Some(next) => self.new_edge(
                    next,
                    later.iter().map(|cluster| cluster.weight).sum::<f64>() + node.default_weight,
                ),
                None => self.old_edge(DEFAULT, node.default_weight),
            };
            self.test(cluster, bounds, miss, node.default_weight);
            let Some(next) = next else { return };
            self.out.current = next;
            if cluster.low <= bounds.low {
                bounds.low = cluster.high + 1;
            } else if cluster.high >= bounds.high {
                bounds.high = cluster.low - 1;
            }
        }
        let default = self.old_edge(DEFAULT, node.default_weight);
        self.out.jump(default);
    }

    /// Branches on whether the operand lies in a cluster's range, and dispatches if so.
    fn test(&mut self, cluster: &Cluster, bounds: Bounds, mut miss: Edge, default_weight: f64) {
        let distance = (cluster.method != Method::Compare).then(|| self.distance(cluster));
        let is_within = match distance {
            None if cluster.low == cluster.high => self.compare(IntCond::Eq, IntCond::Eq, cluster.low),
            None if cluster.low <= bounds.low => self.compare(IntCond::Sle, IntCond::Ule, cluster.high),
            None if cluster.high >= bounds.high => self.compare(IntCond::Sge, IntCond::Uge, cluster.low),
            _ => {
                let distance = distance.unwrap_or_else(|| self.distance(cluster));
                self.out.icmp_with(IntCond::Ule, distance, cluster.high - cluster.low)
            }
        };
        if cluster.method == Method::Compare {
            let hit = self.old_edge(self.runs[cluster.runs.start].edge, cluster.weight);
            return self.out.branch(is_within, hit, miss);
        }
        let inside = self.out.function.add_handler();
        let mut hit = self.new_edge(inside, cluster.weight);
        if !self.has_weights && cluster.method == Method::Table {
            (hit.weight, miss.weight) = (cluster.runs.len().min(MAX_GUESSED_ODDS) as u32, 1);
        }
        self.out.branch(is_within, hit, miss);
        self.out.current = inside;
        self.dispatch(cluster, distance, default_weight);
    }

    /// Ends the current handler, in which the operand is known to lie in the cluster's range.
    fn dispatch(&mut self, cluster: &Cluster, distance: Option<Value>, default_weight: f64) {
        match distance {
            Some(distance) if cluster.method == Method::Table => {
                self.jump_table(cluster, distance, default_weight)
            }
            Some(distance) => self.test_bits(cluster, distance, default_weight),
            None => {
                let edge = self.old_edge(self.runs[cluster.runs.start].edge, cluster.weight);
                self.out.jump(edge);
            }
        }
    }

    fn jump_table(&mut self, cluster: &Cluster, distance: Value, default_weight: f64) {
        let runs = &self.runs[cluster.runs.clone()];
        let (mut places, mut weights, mut cases) = (FxHashMap::default(), Vec::new(), Vec::new());
        let mut fill_up_to = |high: i128, edge: usize, weight: f64| {
            let values = cases.len() as u64..(high + 1 - cluster.low) as u64;
            if !values.is_empty() {
                let place = *places.entry(edge).or_insert(weights.len());
                weights.resize(places.len(), (edge, 0.0));
                weights[place].1 += weight;
                cases.extend(values.map(|value| Case { value, edge: place as u32 }));
            }
        };
        for run in runs {
            fill_up_to(
                run.low - 1,
                if self.has_default { DEFAULT } else { run.edge },
                default_weight / runs.len() as f64,
            );
            fill_up_to(run.high, run.edge, run.weight);
        }
        let edges = weights.into_iter().map(|(edge, weight)| self.old_edge(edge, weight)).collect();
        let (index, cases) =
            (self.out.cast(Op::Zext, Type::I64, distance), self.out.function.cases.push(cases));
        self.out.append(Inst::new(Op::Switch, Type::VOID, &[index]).with(cases).with_flags(Flags::IN_RANGE));
        self.out.function[self.out.current].edges = edges;
    }

    fn test_bits(&mut self, cluster: &Cluster, distance: Value, default_weight: f64) {
        let mut ways: Vec<BitWay> = Vec::new();
        for run in &self.runs[cluster.runs.clone()] {
            let mask = (2 << (run.high - cluster.low)) - (1 << (run.low - cluster.low));
            match ways.iter_mut().find(|way| way.edge == run.edge) {
                Some(way) => (way.mask, way.weight) = (way.mask | mask, way.weight + run.weight),
                None => ways.push(BitWay { edge: run.edge, mask, weight: run.weight }),
            }
        }
        ways.sort_by(|a, b| b.weight.total_cmp(&a.weight));
        let holes = (2 << (cluster.high - cluster.low)) - 1 - ways.iter().map(|way| way.mask).sum::<i128>();
        if self.has_default && holes != 0 {
            ways.push(BitWay { edge: DEFAULT, mask: holes, weight: default_weight });
        }
        let ty = if cluster.high - cluster.low < 32 { self.out.type_of(distance) } else { Type::I64 };
        let distance = self.out.cast(Op::Zext, ty, distance);
        for (index, way) in ways.iter().enumerate() {
            let (hit, later) = (self.old_edge(way.edge, way.weight), &ways[index + 1..]);
            let miss = match later {
                [] => return self.out.jump(hit),
                [last] => self.old_edge(last.edge, last.weight),
                _ => {
                    let next = self.out.function.add_handler();
                    self.new_edge(next, later.iter().map(|way| way.weight).sum())
                }
            };
            let mask = self.out.int(ty, way.mask);
            let shifted = self.out.flagged(Op::Lshr, Flags::IN_RANGE, ty, &[mask, distance]);
            let bit = self.out.binary_with(Op::And, shifted, 1);
            let is_set = self.out.icmp_with(IntCond::Ne, bit, 0);
            self.out.branch(is_set, hit, miss);
            if later.len() == 1 {
                return;
            }
            self.out.current = miss.target;
        }
    }

    fn distance(&mut self, cluster: &Cluster) -> Value {
        self.out.binary_with(Op::Add, self.operand, -cluster.low)
    }

    fn compare(&mut self, signed: IntCond, unsigned: IntCond, key: i128) -> Value {
        self.out.icmp_with(if self.is_signed { signed } else { unsigned }, self.operand, key)
    }

    fn weighed(&self, edge: Edge, weight: f64) -> Edge {
        Edge { weight: if self.has_weights { (weight as u32).max(1) } else { 0 }, ..edge }
    }

    fn new_edge(&mut self, target: HandlerId, weight: f64) -> Edge {
        let edge = self.out.edge(target, &[]);
        self.weighed(edge, weight)
    }

    /// A copy of one of the switch's edges.
    fn old_edge(&mut self, index: usize, weight: f64) -> Edge {
        let edge = self.edges[index];
        if self.out.function.edge_args(&edge).len() > MAX_COPIED_ARGS {
            let relay = self.out.function.add_handler();
            let resume = std::mem::replace(&mut self.out.current, relay);
            self.out.jump(edge);
            self.out.current = resume;
            self.edges[index] = Edge { is_cold: edge.is_cold, ..self.out.edge(relay, &[]) };
        }
        let args = self.edges[index].args.deep_clone(&mut self.out.function.lists);
        self.weighed(Edge { args, ..self.edges[index] }, weight)
    }
}

/// The values of a cluster that take one edge, a bit for each.
struct BitWay {
    edge: usize,
    mask: i128,
    weight: f64,
}
