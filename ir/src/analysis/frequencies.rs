//! Estimates how often each handler and edge runs, for each call of the function.
//!
//! One walk lets a unit of flow spread from each loop's header. The share that comes back tells the
//! loop's trip count, by which all that leaves it is scaled. Flow that enters a loop from the side
//! counts as entering at its header.

use super::odds::Odds;
use super::{Cfg, Coldness, LoopId, Loops, Predecessor, refill};
use crate::{Function, HandlerId};
use cranelift_entity::EntityRef;

const MAX_TRIP_COUNT: f32 = 4096.0;
/// Frequencies saturate, so that sums and products of a few stay finite and above zero.
const MIN_FREQUENCY: f32 = 1e-12;
const MAX_FREQUENCY: f32 = 1e12;

#[derive(Clone, Default)]
pub struct Frequencies {
    /// Relative to the header of the innermost loop, until the walk ends.
    handlers: Vec<f32>,
    /// By the numbers that [`Cfg::edges`] gives.
    probabilities: Vec<f32>,
    regions: Vec<Region>,
    /// The regions that hold the walk's current handler, outermost first.
    open: Vec<usize>,
    path: Vec<usize>,
}

/// The whole function, or a loop; see [`region_of`].
#[derive(Clone, Copy)]
struct Region {
    /// How often it is entered, and once closed how often its header runs, for each run of its parent's.
    flow: f32,
    /// Itself while open. Then a region around it, and the product of the flows on the way there.
    up: usize,
    scale: f32,
    depth: usize,
}

fn region_of(id: Option<LoopId>) -> usize {
    id.map_or(0, |id| id.index() + 1)
}

fn saturate(frequency: f32) -> f32 {
    frequency.clamp(MIN_FREQUENCY, MAX_FREQUENCY)
}

impl Frequencies {
    pub fn compute(&mut self, function: &Function, cfg: &Cfg, loops: &Loops, coldness: &Coldness) {
        refill(&mut self.handlers, cfg.handler_count(), 0.0);
        refill(&mut self.probabilities, cfg.edge_count(), 0.0);
        refill(&mut self.regions, 1, Region { flow: 1.0, up: 0, scale: 1.0, depth: 0 });
        refill(&mut self.open, 1, 0);
        let odds = Odds { function, cfg, loops, coldness };
        for &handler in loops.order() {
            odds.estimate(handler, &mut self.probabilities[cfg.edges(handler)]);
            let is_header = loops.headed_by(handler).is_some();
            self.close_loops(cfg, loops, loops.nesting(handler) as usize - usize::from(is_header));
            let mut flow = self.gather(cfg, loops, handler);
            if is_header {
                self.regions.push(Region {
                    flow,
                    up: self.regions.len(),
                    scale: 1.0,
                    depth: self.open.len(),
                });
                self.open.push(self.regions.len() - 1);
                flow = 1.0;
            }
            self.handlers[handler.index()] = flow;
        }
        self.close_loops(cfg, loops, 0);
        for id in loops.all() {
            let around = self.regions[region_of(loops.parent(id))].flow;
            let flow = &mut self.regions[region_of(Some(id))].flow;
            *flow = saturate(*flow * around);
        }
        for &handler in loops.order() {
            let frequency = &mut self.handlers[handler.index()];
            *frequency = saturate(*frequency * self.regions[region_of(loops.innermost(handler))].flow);
        }
    }

    /// The flow that reaches a handler by forward edges from within the innermost open region.
    fn gather(&mut self, cfg: &Cfg, loops: &Loops, handler: HandlerId) -> f32 {
        let mut total = if handler == HandlerId::ENTRY { 1.0 } else { 0.0 };
        for &from in cfg.predecessors(handler).iter().filter(|from| !cfg.is_back_edge(from.handler, handler))
        {
            let (region, flow) = self.flow_along(cfg, loops, from);
            match self.open.get(self.regions[region].depth + 1) {
                Some(&entered) => self.regions[entered].flow += flow,
                None => total += flow,
            }
        }
        saturate(total)
    }

    /// Closes the open loops that are nested deeper than `depth`.
    fn close_loops(&mut self, cfg: &Cfg, loops: &Loops, depth: usize) {
        while let [.., parent, region] = self.open[depth..] {
            let header = loops.header(LoopId::new(region - 1));
            let latches =
                cfg.predecessors(header).iter().filter(|from| cfg.is_back_edge(from.handler, header));
            let returning: f32 = latches.map(|&from| self.flow_along(cfg, loops, from).1).sum();
            let region = &mut self.regions[region];
            region.flow = saturate(region.flow / (1.0 - returning).max(1.0 / MAX_TRIP_COUNT));
            (region.up, region.scale) = (parent, region.flow);
            self.open.pop();
        }
    }

    /// The innermost open region around an edge's source, and the edge's flow relative to its header.
    fn flow_along(&mut self, cfg: &Cfg, loops: &Loops, from: Predecessor) -> (usize, f32) {
        let mut top = region_of(loops.innermost(from.handler));
        while self.regions[top].up != top {
            self.path.push(top);
            top = self.regions[top].up;
        }
        let mut scale = 1.0;
        while let Some(region) = self.path.pop() {
            scale = saturate(scale * self.regions[region].scale);
            self.regions[region] = Region { up: top, scale, ..self.regions[region] };
        }
        (top, scale * self.edge(cfg, from.handler, from.edge as usize))
    }

    /// 1 for the entry.
    #[inline]
    pub fn handler(&self, handler: HandlerId) -> f32 {
        self.handlers[handler.index()]
    }

    #[inline]
    pub fn edge(&self, cfg: &Cfg, handler: HandlerId, edge: usize) -> f32 {
        self.handler(handler) * self.probabilities[cfg.edges(handler).start + edge]
    }
}
