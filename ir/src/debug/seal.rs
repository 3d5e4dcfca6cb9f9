//! What the builder is told of a function's source, and how that becomes a [`Trail`].

use super::joins::{Assignment, Graph, Placed};
use super::{Binding, BindingId, ExprId, Fuel, Location, OutOfFuel, Point, ScopeId, Trail, View};
use crate::analysis::{Cfg, Dominators};
use crate::{Function, HandlerId, Value};
use cranelift_entity::{EntityRef, SecondaryMap};

/// A variable in more fragments than this goes without a value.
const MAX_FRAGMENTS: usize = 128;

pub struct Draft {
    pub trail: Trail,
    /// By value, for those made so far under some location.
    locations: Vec<Option<Location>>,
    location: Option<Location>,
    assignments: Vec<Assignment>,
}

impl Draft {
    pub fn new(scope: ScopeId) -> Draft {
        Draft { trail: Trail::new(scope), locations: Vec::new(), location: None, assignments: Vec::new() }
    }

    pub fn location(&self) -> Option<Location> {
        self.location
    }

    /// Says where the instructions from `first` on come from.
    #[inline]
    pub fn locate(&mut self, first: Value, location: Option<Location>) {
        self.locations.resize(first.index(), self.location);
        self.location = location;
    }

    /// Binds just before the instruction at this index. A handler's lets may come in any order.
    #[inline]
    pub fn bind(&mut self, handler: HandlerId, index: usize, binding: Binding, value: ExprId) {
        let key = self.trail.add_binding(binding).as_u32();
        self.assignments.push(Assignment { handler, index: index as u32, key, value });
    }

    /// Gives each instruction its point.
    pub fn seal(mut self, function: &mut Function) {
        let (mut cfg, mut dominators) = (Cfg::default(), Dominators::default());
        cfg.compute(function);
        dominators.compute(&cfg);
        let graph = Graph { cfg: &cfg, dominators: &dominators };
        self.locate(function.insts.next_key(), None);
        let mut fuel = Fuel::for_size(function.insts.len() + self.assignments.len());
        let (assignments, key_count) = (self.with_overlaps_ended(), self.trail.bindings.len());
        let placed = Placed::new(function, &mut self.trail.exprs, graph, assignments, key_count, &mut fuel);
        if placed.and_then(|placed| self.make_points(function, graph, Some(&placed), &mut fuel)).is_err() {
            self.make_points(function, graph, None, &mut fuel).expect("without lets, no fuel is needed");
            self.trail.give_up();
        }
        function.trail = Some(Box::new(self.trail));
    }

    /// The assignments in order, each after one that empties every other fragment that it overlaps.
    fn with_overlaps_ended(&mut self) -> Vec<Assignment> {
        let trail = &self.trail;
        self.assignments.sort_by_key(|it| (it.handler, it.index));
        if trail.bindings.iter().all(|binding| binding.fragment.is_none()) {
            return std::mem::take(&mut self.assignments);
        }
        let mut sorted: Vec<BindingId> = trail.bindings().collect();
        sorted.sort_unstable_by_key(|&id| trail.binding(id));
        let whole = |id: &BindingId| Binding { fragment: None, ..trail.binding(*id) };
        let mut siblings = vec![&[][..]; sorted.len()];
        for group in sorted.chunk_by(|a, b| whole(a) == whole(b)) {
            group.iter().for_each(|id| siblings[id.index()] = group);
        }
        let mut all = Vec::with_capacity(self.assignments.len());
        for &assignment in
            self.assignments.iter().filter(|it| siblings[it.key as usize].len() <= MAX_FRAGMENTS)
        {
            let id = BindingId::from_u32(assignment.key);
            let overlaps =
                |other: &&BindingId| match (trail.binding(id).fragment, trail.binding(**other).fragment) {
                    _ if id == **other => false,
                    (Some(a), Some(b)) => {
                        a.offset < b.offset.saturating_add(b.size)
                            && b.offset < a.offset.saturating_add(a.size)
                    }
                    _ => true,
                };
            let ended = siblings[id.index()].iter().filter(overlaps);
            all.extend(ended.map(|other| Assignment {
                key: other.as_u32(),
                value: ExprId::MISSING,
                ..assignment
            }));
            all.push(assignment);
        }
        all
    }

    fn make_points(
        &mut self,
        function: &mut Function,
        graph: Graph,
        placed: Option<&Placed>,
        fuel: &mut Fuel,
    ) -> Result<(), OutOfFuel> {
        let trail = &mut self.trail;
        let mut view = View::new(trail.bindings.len());
        let mut exits = SecondaryMap::new();
        for &handler in graph.dominators.preorder() {
            view.move_to(
                &trail.lets,
                graph.dominators.parent(handler).and_then(|parent| exits[parent]),
                fuel,
            )?;
            let mut lets = placed.map_or(&[][..], |placed| placed.of(handler));
            for index in 0..function.body(handler).len() {
                let due = lets.split_off(..lets.iter().take_while(|it| it.index as usize <= index).count());
                for it in due.unwrap_or_default() {
                    view.bind(&mut trail.lets, it.key, it.value);
                }
                let value = function.body(handler)[index];
                let position = trail.text_position(function[value].position);
                let point =
                    Point { position, location: self.locations[value.index()], lets: view.innermost() };
                function[value].position = trail.add_point(point);
            }
            exits[handler] = view.innermost();
        }
        Ok(())
    }
}
