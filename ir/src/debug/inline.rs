//! Carries a callee's debug information into its caller.

use super::expr::Remade;
use super::{Binding, BindingId, Expr, ExprId, Exprs, Form, FrameId, LetId, Location, Point, Trail};
use crate::{Function, Op, Position, Value};
use cranelift_entity::EntityRef;
use rustc_hash::FxHashMap;

impl Trail {
    /// To be called when the values of `caller` from `first` on are copies of those of `callee`, made for
    /// a call at position `call`. `copies` gives each copied value, constants too, with its copy.
    ///
    /// The callee's points join the caller's, one inlined frame deeper, and inside the call's lets.
    pub fn inline(
        caller: &mut Function,
        callee: &Function,
        call: Position,
        first: Value,
        copies: impl Iterator<Item = (Value, Value)>,
    ) {
        if caller.trail.is_none() && callee.trail.is_none() {
            return;
        }
        let mut trail = caller.trail.take();
        let site = trail.as_ref().and_then(|trail| trail.point(call).copied());
        let graft = match (&mut trail, &callee.trail, site) {
            (Some(trail), Some(from), Some(Point { location: Some(location), lets, .. })) => {
                let leaves = leaves(callee, copies);
                let exprs =
                    trail.exprs.import(&from.exprs, |exprs, expr| copy_expr(caller, &leaves, exprs, expr));
                Some(Graft::new(trail, from, location, lets, &exprs))
            }
            _ => None,
        };
        for inst in caller.insts.values_mut().skip(first.index()).filter(|inst| !inst.op.is_constant()) {
            let position = callee.text_position(inst.position);
            let own = callee.trail.as_ref().and_then(|trail| trail.point(inst.position));
            // Without a frame of its own, the copy counts as part of the call.
            let point = graft.as_ref().zip(own).map(|(graft, point)| graft.point(point)).or(site);
            inst.position = match (&mut trail, point) {
                (Some(trail), Some(point)) => trail.add_point(Point { position, ..point }),
                _ => position,
            };
        }
        caller.trail = trail;
    }

    /// Moves a settled function's trail to a copy of the whole function.
    pub fn transfer(from: &mut Function, to: &mut Function, copies: impl Iterator<Item = (Value, Value)>) {
        let Some(mut trail) = from.trail.take() else { return };
        let leaves = leaves(from, copies);
        trail.remake_exprs(|exprs, expr| copy_expr(to, &leaves, exprs, expr));
        to.trail = Some(trail);
    }
}

/// The copy of each value and slot.
fn leaves(original: &Function, copies: impl Iterator<Item = (Value, Value)>) -> FxHashMap<Form, Value> {
    let leaf = |old: Value| {
        if original[old].op == Op::Slot { Form::Slot(original[old].get()) } else { Form::Value(old) }
    };
    copies.map(|(old, new)| (leaf(old), new)).collect()
}

fn copy_expr(copy: &Function, leaves: &FxHashMap<Form, Value>, exprs: &mut Exprs, expr: Expr) -> ExprId {
    match expr.form {
        Form::Value(_) | Form::Slot(_) => {
            leaves.get(&expr.form).map_or(ExprId::MISSING, |&new| exprs.value(copy, new))
        }
        _ => exprs.add(expr),
    }
}

/// Where a callee's frames and lets went.
struct Graft {
    /// The callee's own frames follow it.
    frame: FrameId,
    first_let: usize,
    outer: Option<LetId>,
}

impl Graft {
    fn new(trail: &mut Trail, from: &Trail, call: Location, outer: Option<LetId>, exprs: &Remade) -> Graft {
        let graft = Graft { frame: trail.frames.push(call), first_let: trail.lets.all().len(), outer };
        for &location in from.frames.values() {
            trail.frames.push(graft.location(location));
        }
        for it in from.lets.all() {
            let binding = from.binding(BindingId::from_u32(it.key));
            let binding = trail.add_binding(Binding { frame: graft.frame(binding.frame), ..binding });
            trail.lets.add(graft.lets(it.outer), binding.as_u32(), exprs.get(it.value));
        }
        graft
    }

    fn frame(&self, frame: Option<FrameId>) -> Option<FrameId> {
        Some(frame.map_or(self.frame, |inner| FrameId::new(self.frame.index() + 1 + inner.index())))
    }

    fn lets(&self, lets: Option<LetId>) -> Option<LetId> {
        lets.map(|id| LetId::new(self.first_let + id.index())).or(self.outer)
    }

    fn location(&self, location: Location) -> Location {
        Location { frame: self.frame(location.frame), ..location }
    }

    fn point(&self, point: &Point) -> Point {
        Point {
            location: point.location.map(|location| self.location(location)),
            lets: self.lets(point.lets),
            ..*point
        }
    }
}
