//! Which of 64 places, registers or spill slots, are taken at each point.

use crate::graph::{Graph, Point};
use crate::liveness::Segment;
use cranelift_entity::EntityRef;
use nilas_isa::{BlockId, RegSet};

/// A longer segment counts as its whole block, which bounds the cost of one.
const LONGEST_EXACT: Point = 512;

/// Some of a block's points, both ends included.
#[derive(Clone, Copy)]
pub struct Stretch {
    pub block: BlockId,
    pub from: Point,
    pub to: Point,
    pub is_whole: bool,
}

impl From<&Segment> for Stretch {
    #[inline]
    fn from(&Segment { block, from, to, is_live_in, is_live_out, .. }: &Segment) -> Stretch {
        Stretch { block, from, to, is_whole: is_live_in && is_live_out || to - from > LONGEST_EXACT }
    }
}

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
    pub fn during(&self, stretch: Stretch) -> RegSet {
        if stretch.is_whole {
            self.in_block(stretch.block)
        } else {
            self.between(stretch.block, stretch.from, stretch.to)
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
    pub fn take(&mut self, stretch: Stretch, place: RegSet) {
        let summary = &mut self.blocks[stretch.block.index()];
        summary.somewhere |= place;
        if stretch.is_whole {
            summary.throughout |= place;
        } else {
            self.points[stretch.from as usize..=stretch.to as usize]
                .iter_mut()
                .for_each(|taken| *taken |= place);
        }
    }
}
