//! One function's debug information.

use super::restate::{Copy, Promotion};
use super::{Exprs, LetId, Lets, Line, ProvenanceId, ScopeId};
use crate::{Function, HandlerId, Position, SlotId, Value, Variable};
use cranelift_entity::PrimaryMap;
use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

crate::ids! {
    /// One inlined call.
    FrameId "frame";
    #[doc(hidden)]
    BindingId "binding";
}

/// Set in a position that names a point, and not a place in the text.
const POINT_BIT: u32 = 1 << 31;

#[derive(Clone, Debug)]
#[doc(hidden)]
pub struct Trail {
    /// The source function.
    pub scope: ScopeId,
    /// Where each inlined call was. The frame that a call is in comes before the call's own.
    pub frames: PrimaryMap<FrameId, Location>,
    pub exprs: Exprs,
    /// Their keys are bindings.
    pub lets: Lets,
    pub(super) bindings: IndexSet<Binding, FxBuildHasher>,
    pub(super) points: Vec<Point>,
    pub(super) has_homes: bool,
    /// These two wait for the next resolution of variables.
    pub(super) copies: Vec<Copy>,
    pub(super) promotions: Vec<Promotion>,
}

/// Where in the source an instruction comes from.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Location {
    /// The file, line and column.
    pub line: Line,
    /// A function or a block.
    pub scope: ScopeId,
    /// The inlined call that it is in.
    pub frame: Option<FrameId>,
}

/// What a phantom let binds: a variable of one frame, or some of its bytes.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Debug)]
pub struct Binding {
    /// The variable of the source program.
    pub variable: ProvenanceId,
    /// The inlined call that it belongs to, or `None` for the function's own.
    pub frame: Option<FrameId>,
    /// `None` for the whole of it.
    pub fragment: Option<Fragment>,
}

/// Some of a variable's bytes.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Debug)]
pub struct Fragment {
    /// In bytes, from the variable's start.
    pub offset: u32,
    /// In bytes.
    pub size: u32,
}

/// The state of the source program just before an instruction.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[doc(hidden)]
pub struct Point {
    /// Where the input wrote the instruction.
    pub position: Position,
    pub location: Option<Location>,
    /// The innermost phantom let in force.
    pub lets: Option<LetId>,
}

impl From<ProvenanceId> for Binding {
    fn from(variable: ProvenanceId) -> Binding {
        Binding { variable, frame: None, fragment: None }
    }
}

#[doc(hidden)]
impl Trail {
    /// The most text that a module with debug information may have.
    pub const MAX_TEXT_BYTES: usize = POINT_BIT as usize;

    /// The position of a store of a handler's parameter to its home. It names no point.
    pub const PARAMETER_STORE: Position = Position(u32::MAX - 1);

    pub fn new(scope: ScopeId) -> Trail {
        Trail {
            scope,
            frames: PrimaryMap::new(),
            exprs: Exprs::default(),
            lets: Lets::default(),
            bindings: IndexSet::default(),
            points: Vec::new(),
            has_homes: false,
            copies: Vec::new(),
            promotions: Vec::new(),
        }
    }

    /// The point that an instruction's position names.
    #[inline]
    pub fn point(&self, position: Position) -> Option<&Point> {
        self.points.get(Trail::point_index(position))
    }

    /// Past the last point, if the position names none.
    #[inline]
    pub(super) fn point_index(position: Position) -> usize {
        (position.0 ^ POINT_BIT) as usize
    }

    pub fn points(&self) -> &[Point] {
        &self.points
    }

    /// Where in the input an instruction's position is.
    pub fn text_position(&self, position: Position) -> Position {
        let plain = if position == Trail::PARAMETER_STORE { Position::NONE } else { position };
        self.point(position).map_or(plain, |point| point.position)
    }

    #[inline]
    pub(super) fn add_point(&mut self, point: Point) -> Position {
        if self.points.last() != Some(&point) {
            self.points.push(point);
        }
        Position((self.points.len() - 1) as u32 | POINT_BIT)
    }

    #[inline]
    pub fn binding(&self, id: BindingId) -> Binding {
        self.bindings[id.0 as usize]
    }

    pub fn bindings(&self) -> impl ExactSizeIterator<Item = BindingId> + use<> {
        (0..self.bindings.len() as u32).map(BindingId)
    }

    #[inline]
    pub(crate) fn add_binding(&mut self, binding: Binding) -> BindingId {
        BindingId(self.bindings.insert_full(binding).0 as u32)
    }

    /// Leaves every variable without a value, for when following them would take too long.
    pub(super) fn give_up(&mut self) {
        self.lets = Lets::default();
        self.points.iter_mut().for_each(|point| point.lets = None);
    }

    /// Says that from the start of a handler, `new` stands for `old`. The handler that defines `old` must
    /// say so of `old` itself. Variables must be resolved next, or else [`super::restate`] called.
    pub fn note_copy(&mut self, handler: HandlerId, old: Value, new: Value) {
        self.copies.push(Copy { handler, old, new });
    }

    /// Says that a variable now holds the bytes of a slot from this offset on.
    pub fn note_promotion(&mut self, slot: SlotId, offset: u64, variable: Variable) {
        self.promotions.push(Promotion { slot, offset, variable });
    }
}

#[doc(hidden)]
impl Function {
    /// Where in the input an instruction's position is.
    pub fn text_position(&self, position: Position) -> Position {
        self.trail.as_ref().map_or(position, |trail| trail.text_position(position))
    }

    /// Counts a moved instruction as part of its new neighbour's statement, so that a breakpoint on
    /// its own line stops only when that line runs.
    #[inline]
    pub fn adopt_point(&mut self, moved: Value, neighbour: Value) {
        if self.trail.is_some() {
            self.insts[moved].position = self.insts[neighbour].position;
        }
    }
}
