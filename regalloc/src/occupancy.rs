//! Which of 64 places, registers or spill slots, are taken at each point.

use crate::graph::{Graph, Point};
use crate::liveness::Segment;
use cranelift_entity::EntityRef;
use nilas_isa::{BlockId, RegSet};

/// A longer segment counts as its whole block, which bounds the cost of one.
const LONGEST_EXACT: Point = 512;

#[derive(Clone, Copy, Default)]
struct Summary {
    /// Taken for the whole block. These are not in `points`.
    throughout: RegSet,
    somewhere: RegSet,
}

#[derive(Default)]
pub struct Occupancy {
    points: Vec<RegSet>,
    blocks: Vec<Summary>,
}

impl Occupancy {
    pub fn reset(&mut self, graph: &Graph, blocks: usize) {
        crate::refill(&mut self.points, graph.point_count() + 1, RegSet::EMPTY);
        crate::refill(&mut self.blocks, blocks, Summary::default());
    }

    #[inline]
    pub fn in_block(&self, block: BlockId) -> RegSet {
        self.blocks[block.index()].somewhere
    }

    #[inline]
    pub fn between(&self, block: BlockId, from: Point, to: Point) -> RegSet {
        let points = self.points[from as usize..=to as usize].iter();
        points.fold(self.blocks[block.index()].throughout, |all, &taken| all | taken)
    }

    #[inline]
    pub fn during(&self, segment: &Segment) -> RegSet {
        if is_whole(segment) {
            self.in_block(segment.block)
        } else {
            self.between(segment.block, segment.from, segment.to)
        }
    }

    #[inline]
    pub fn take_at(&mut self, block: BlockId, point: Point, places: RegSet) {
        self.points[point as usize] |= places;
        self.blocks[block.index()].somewhere |= places;
    }

    pub fn take_throughout(&mut self, block: BlockId, places: RegSet) {
        let summary = &mut self.blocks[block.index()];
        summary.somewhere |= places;
        summary.throughout |= places;
    }

    #[inline]
    pub fn take(&mut self, segment: &Segment, place: RegSet) {
        let summary = &mut self.blocks[segment.block.index()];
        summary.somewhere |= place;
        if is_whole(segment) {
            summary.throughout |= place;
        } else {
            self.points[segment.from as usize..=segment.to as usize]
                .iter_mut()
                .for_each(|taken| *taken |= place);
        }
    }
}

#[inline]
fn is_whole(segment: &Segment) -> bool {
    segment.is_live_in && segment.is_live_out || segment.to - segment.from > LONGEST_EXACT
}
