//! The control-flow graph, and why each of its cold handlers is cold.

use crate::Recorder;
use crate::page::{Block, Edge, Node, Parts};
use crate::things::ThingId;
use cranelift_entity::SecondaryMap;
use nilas_ir::analysis::rare_instruction;
use nilas_ir::{Function, HandlerId, Linear, Module, Op, Symbol, Value};

/// One of a handler's edges.
#[derive(Clone, Copy)]
struct Way {
    from: HandlerId,
    index: usize,
}

/// The first rare thing on a path.
#[derive(Clone, Copy)]
enum End {
    Instruction(Value),
    Marked(HandlerId),
}

struct Graph<'a> {
    recorder: &'a Recorder<'a>,
    module: &'a Module,
    function: &'a Function,
    linear: &'a Linear,
    blocks: &'a [Block],
    indices: SecondaryMap<HandlerId, usize>,
    /// The first edge into each handler, which is from a hot one if any is.
    ways_in: SecondaryMap<HandlerId, Option<Way>>,
    /// Where following the first edge of each handler leads.
    ends: SecondaryMap<HandlerId, Option<End>>,
}

impl Recorder<'_> {
    /// There is a block for each handler, in the linear order.
    pub(crate) fn draw(
        &self,
        module: &Module,
        function: &Function,
        linear: &Linear,
        blocks: &[Block],
    ) -> Vec<Node> {
        let (indices, ways_in, ends) = Default::default();
        let mut graph = Graph { recorder: self, module, function, linear, blocks, indices, ways_in, ends };
        for (place, &from) in linear.order().iter().enumerate() {
            graph.indices[from] = place;
            for (index, edge) in function[from].edges.iter().enumerate() {
                graph.ways_in[edge.target].get_or_insert(Way { from, index });
            }
        }
        for &handler in linear.cfg.order().iter().rev() {
            graph.ends[handler] = graph.end_of(handler);
        }
        linear.order().iter().map(|&handler| graph.node(handler)).collect()
    }
}

impl Graph<'_> {
    fn end_of(&self, handler: HandlerId) -> Option<End> {
        rare_instruction(self.module, self.function, handler).map(End::Instruction).or_else(|| {
            let edge = self.function[handler].edges.first()?;
            let is_marked = edge.is_cold || self.function[edge.target].is_cold;
            if is_marked { Some(End::Marked(edge.target)) } else { self.ends[edge.target] }
        })
    }

    fn node(&self, handler: HandlerId) -> Node {
        let edges = self.function[handler].edges.iter().enumerate().map(|(index, edge)| Edge {
            to: self.indices[edge.target],
            frequency: self.linear.edge_frequency(handler, index),
            is_cold: self.linear.is_cold_edge(handler, index),
        });
        let way = self.ways_in[handler].filter(|_| self.linear.is_cold(handler));
        let why_cold = way.map(|way| self.why_cold(handler, way));
        Node { block: self.blocks[self.indices[handler]], edges: edges.collect(), why_cold }
    }

    fn thing(&self, handler: HandlerId) -> ThingId {
        self.blocks[self.indices[handler]].thing
    }

    fn why_cold(&self, handler: HandlerId, Way { from, index }: Way) -> Parts {
        let (mut parts, things) = (Parts::default(), &self.recorder.things);
        let edges = &self.function[from].edges;
        if self.function[handler].is_cold {
            parts.text("It is marked cold.");
        } else if self.linear.is_cold(from) {
            things.mention(parts.text("Only cold handlers lead to it, such as "), self.thing(from)).text(".");
        } else if edges[index].is_cold {
            things.mention(parts.text("The edge from "), self.thing(from));
            parts.text(" is marked cold, as a failed check's and an exception's are.");
        } else if self.linear.is_outweighed_edge(from, index) {
            let heaviest = edges.iter().map(|edge| edge.weight).max().unwrap_or_default();
            things.mention(parts.text("The edge from "), self.thing(from));
            parts.text(&format!(" weighs {}, against {heaviest} for another.", edges[index].weight));
        } else {
            parts.text("Every path from it ends in something rare");
            self.ends[handler].inspect(|&end| self.describe(end, parts.text(", such as ")));
            parts.text(".");
        }
        parts
    }

    fn describe(&self, end: End, parts: &mut Parts) {
        let value = match end {
            End::Instruction(value) => value,
            End::Marked(handler) => {
                self.recorder.things.mention(parts.text("the cold "), self.thing(handler));
                return;
            }
        };
        let op = self.function[value].op;
        if !matches!(op, Op::Call | Op::TailCall) {
            parts.text(&format!("`{}`", op.info().name));
            return;
        }
        let callee = &self.function[self.function.operands(value)[0]];
        parts.text("a call");
        if callee.op == Op::Symbol {
            parts.text(" of @").text(self.module.name(callee.get::<Symbol>()));
        }
        let never_returns = self.module.call_effects(self.function, value).never_returns;
        parts.text(if never_returns { ", which never returns" } else { ", which is declared cold" });
    }
}
