//! Turns slots into values.
//!
//! A slot whose every access is to known bytes is cut into pieces, and each piece becomes a variable.
//! No store writes part of a piece. An access that does not match its pieces shifts and combines them,
//! as a little-endian target would, and a copy or a fill goes piece by piece.

use crate::alias::{Exposure, Location, Root};
use crate::edit;
use crate::unit::Unit;
use cranelift_entity::SecondaryMap;
use nilas_ir::{Access, Function, Inst, Op, SlotId, Type, Value, Variable};
use smallvec::SmallVec;
use std::ops::Range;

/// A slot stays in memory if it has more distinct accesses, or more pieces, than this.
const MAX_PIECES: usize = 64;
/// The same for a copy to or from memory, which may be cheaper as a whole.
const MAX_COPIED_BYTES: u64 = 128;

#[derive(Default)]
pub struct Promote {
    slots: SecondaryMap<SlotId, Plan>,
    /// The destinations and sources of copies from slot to slot.
    copies: Vec<[Location; 2]>,
    body: Vec<Value>,
}

#[derive(Clone, Default)]
struct Plan {
    uses: SmallVec<[Use; 2]>,
    /// In order. Empty if the slot stays in memory.
    pieces: SmallVec<[Piece; 1]>,
    is_refused: bool,
}

#[derive(Clone, Copy, PartialEq)]
struct Use {
    start: u64,
    end: u64,
    /// `VOID` for a copy or a fill.
    ty: Type,
    is_load: bool,
}

#[derive(Clone, Copy)]
struct Piece {
    start: u64,
    ty: Type,
    variable: Variable,
}

impl Piece {
    fn end(self) -> u64 {
        self.start + u64::from(self.ty.bytes())
    }
}

fn bytes(location: &Location) -> Range<u64> {
    location.offset as u64..location.offset as u64 + location.size.unwrap_or(0)
}

fn int_of(bytes: u64) -> Type {
    match bytes {
        1 => Type::I8,
        2 => Type::I16,
        3..=4 => Type::I32,
        5..=8 => Type::I64,
        _ => Type::I128,
    }
}

impl Plan {
    fn note(&mut self, new: Use) {
        if !self.is_refused && new.start < new.end && !self.uses.contains(&new) {
            self.uses.push(new);
            self.is_refused = self.uses.len() > 2 * MAX_PIECES;
        }
    }

    /// The places where a piece must end. A load within another scalar access takes its part by shifting.
    fn cuts(&self) -> SmallVec<[u64; 16]> {
        let is_inner = |inner: &Use| {
            let holds = |outer: &Use| outer.start <= inner.start && inner.end <= outer.end;
            let is_wider = |outer: &Use| outer.ty != Type::VOID && outer.ty.bytes() > inner.ty.bytes();
            inner.is_load && self.uses.iter().any(|outer| !outer.is_load && is_wider(outer) && holds(outer))
        };
        let mut cuts: SmallVec<_> =
            self.uses.iter().filter(|u| !is_inner(u)).flat_map(|u| [u.start, u.end]).collect();
        cuts.sort_unstable();
        cuts.dedup();
        cuts
    }

    /// The start and type of each piece.
    fn cut(&self) -> Option<SmallVec<[(u64, Type); 8]>> {
        if let [first, rest @ ..] = &self.uses[..]
            && first.ty != Type::VOID
            && rest.iter().all(|other| (other.start, other.ty) == (first.start, first.ty))
        {
            return Some([(first.start, first.ty)].into_iter().collect());
        }
        // No integer is as wide as an `f80`, so none can be taken apart or put together.
        let clashes =
            |a: &Use, b: &Use| a.start < b.end && b.start < a.end && (a.start, a.ty) != (b.start, b.ty);
        if self.uses.iter().any(|a| a.ty == Type::F80 && self.uses.iter().any(|b| clashes(a, b))) {
            return None;
        }
        // The parts of a vector are reached faster through memory than through an `i128`.
        let splits = |a: &Use, b: &Use| {
            let is_whole = b.start <= a.start && a.end <= b.end && (b.ty == Type::VOID || b.ty.is_vector());
            clashes(a, b) && !is_whole
        };
        if self.uses.iter().any(|a| a.ty.is_vector() && self.uses.iter().any(|b| splits(a, b))) {
            return None;
        }
        let mut pieces = SmallVec::new();
        for pair in self.cuts().windows(2) {
            let (mut start, end) = (pair[0], pair[1]);
            if let Some(exact) =
                self.uses.iter().find(|u| u.ty != Type::VOID && (u.start, u.end) == (start, end))
            {
                // A copy may bring any byte, and an `i1` holds only two.
                pieces.push((start, if exact.ty == Type::I1 { Type::I8 } else { exact.ty }));
            } else if self.uses.iter().any(|u| u.start <= start && end <= u.end) {
                while start < end && pieces.len() <= MAX_PIECES {
                    let size = 1 << (end - start).ilog2().min(start.trailing_zeros()).min(3);
                    pieces.push((start, int_of(size)));
                    start += size;
                }
            }
        }
        (pieces.len() <= MAX_PIECES).then_some(pieces)
    }
}

impl Promote {
    pub fn run(&mut self, unit: &mut Unit) -> bool {
        if unit.f.slots.is_empty() {
            return false;
        }
        unit.need_cfg();
        unit.aliases.forget();
        unit.aliases.update(unit.f);
        if !unit.f.slots.keys().any(|slot| unit.aliases.exposure(slot) == Exposure::Direct) {
            return false;
        }
        self.collect_uses(unit);
        self.share_uses();
        if !self.plan(unit.f) {
            return false;
        }
        for &handler in unit.graph.cfg.order() {
            self.body.clear();
            for index in 0..unit.f.body(handler).len() {
                let value = unit.f.body(handler)[index];
                Rewriter { f: unit.f, slots: &self.slots, body: &mut self.body, origin: value }.rewrite();
            }
            edit::set_body(unit.f, handler, &self.body);
        }
        unit.resolve_variables();
        unit.aliases.retire(unit.f, |slot| !self.slots[slot].pieces.is_empty());

        true
    }

    fn collect_uses(&mut self, unit: &Unit) {
        let f = &*unit.f;
        self.slots.clear();
        self.copies.clear();
        let direct = |value, operand| {
            let location = Location::of(f, value, operand);
            let Root::Slot(slot) = location.root else { return None };
            (unit.aliases.exposure(slot) == Exposure::Direct).then_some((slot, location))
        };
        for &value in unit.graph.cfg.order().iter().flat_map(|&handler| f.body(handler)) {
            let inst = &f[value];
            let (ty, sides) = match inst.op {
                Op::Load => (inst.ty, [direct(value, 0), None]),
                Op::Store => (f[inst.args[1]].ty, [direct(value, 0), None]),
                Op::Fill => (Type::VOID, [direct(value, 0), None]),
                Op::Copy | Op::Move => (Type::VOID, [direct(value, 0), direct(value, 1)]),
                _ => continue,
            };
            for (slot, location) in sides.iter().flatten() {
                let Range { start, end } = bytes(location);
                self.slots[*slot].note(Use { start, end, ty, is_load: inst.op == Op::Load });
                self.slots[*slot].is_refused |= inst.op != Op::Fill && end - start > MAX_COPIED_BYTES;
            }
            if let [Some((_, to)), Some((_, from))] = sides {
                self.copies.push([to, from]);
            }
        }
    }

    /// Lets the two ends of a copy know each other's accesses, so that their pieces match.
    fn share_uses(&mut self) {
        let there_and_back = self.copies.iter().chain(self.copies.iter().rev());
        for (to, from) in there_and_back.flat_map(|[a, b]| [(a, b), (b, a)]) {
            let (Root::Slot(target), Root::Slot(source)) = (to.root, from.root) else { continue };
            let (range, shift) = (bytes(from), to.offset - from.offset);
            for index in 0..self.slots[source].uses.len() {
                let old = self.slots[source].uses[index];
                if target != source && range.start <= old.start && old.end <= range.end {
                    let [start, end] = [old.start, old.end].map(|place| place.wrapping_add_signed(shift));
                    self.slots[target].note(Use { start, end, ..old });
                }
            }
        }
    }

    fn plan(&mut self, f: &mut Function) -> bool {
        let mut has_pieces = false;
        for (slot, plan) in
            self.slots.iter_mut().filter(|(_, plan)| !plan.is_refused && !plan.uses.is_empty())
        {
            let pieces = plan.cut().unwrap_or_default().into_iter();
            plan.pieces =
                pieces.map(|(start, ty)| Piece { start, ty, variable: f.variables.push(ty) }).collect();
            if let Some(trail) = &mut f.trail {
                plan.pieces.iter().for_each(|piece| trail.note_promotion(slot, piece.start, piece.variable));
            }
            for piece in &plan.pieces {
                f.names.variables.borrow(piece.variable, &f.names.slots, slot);
            }
            has_pieces |= !plan.pieces.is_empty();
        }
        has_pieces
    }
}

/// Replaces one instruction, `origin`, if it touches a promoted slot.
struct Rewriter<'a> {
    f: &'a mut Function,
    slots: &'a SecondaryMap<SlotId, Plan>,
    body: &'a mut Vec<Value>,
    origin: Value,
}

/// The bytes of a promoted slot that an access touches, and the pieces that hold them.
#[derive(Clone, Copy)]
struct View<'a> {
    start: u64,
    pieces: &'a [Piece],
}

impl<'a> View<'a> {
    fn part(self, offset: u64, size: u64) -> View<'a> {
        let start = self.start + offset;
        let pieces = &self.pieces[self.pieces.partition_point(|piece| piece.end() <= start)..];
        let count = if size == 0 { 0 } else { pieces.partition_point(|piece| piece.start < start + size) };
        View { start, pieces: &pieces[..count] }
    }
}

impl<'a> Rewriter<'a> {
    #[inline]
    fn view(&self, operand: usize) -> Option<View<'a>> {
        let location = Location::of(self.f, self.origin, operand);
        let Root::Slot(slot) = location.root else { return None };
        let pieces = &self.slots[slot].pieces[..];
        (!pieces.is_empty())
            .then(|| View { start: 0, pieces }.part(location.offset as u64, location.size.unwrap_or(0)))
    }

    fn rewrite(mut self) {
        let inst = self.f[self.origin];
        let is_access = matches!(inst.op, Op::Load | Op::Store | Op::Fill | Op::Copy | Op::Move);
        let first = if is_access { self.view(0) } else { None };
        let second = if matches!(inst.op, Op::Copy | Op::Move) { self.view(1) } else { None };
        match (inst.op, first) {
            (Op::Load, Some(View { pieces: &[piece], .. })) if piece.ty == inst.ty => {
                edit::rewrite(self.f, self.origin, Inst::new(Op::Get, inst.ty, &[]).with(piece.variable));
                self.body.push(self.origin);
            }
            (Op::Store, Some(View { pieces: &[piece], .. })) if piece.ty == self.f[inst.args[1]].ty => {
                let set = Inst::new(Op::Set, Type::VOID, &[inst.args[1]]).with(piece.variable);
                edit::rewrite(self.f, self.origin, set);
                self.body.push(self.origin);
            }
            (Op::Load, Some(view)) => {
                let value = self.read(view, inst.ty);
                edit::replace(self.f, self.origin, value);
            }
            (Op::Store, Some(view)) => self.write(view, inst.args[1]),
            (Op::Fill, Some(view)) => self.fill(view, inst.args[1]),
            _ if first.or(second).is_some() => self.copy(first, second),
            _ => self.body.push(self.origin),
        }
    }

    fn emit(&mut self, inst: Inst) -> Value {
        let value = edit::derive(self.f, self.origin, inst);
        self.body.push(value);
        value
    }

    /// Reinterprets a value, which is cut or extended with zeros if the sizes differ.
    fn convert(&mut self, mut value: Value, to: Type) -> Value {
        let as_int = |ty: Type| if ty.is_int() { ty } else { int_of(ty.bytes().into()) };
        let from = self.f[value].ty;
        let steps = if from.bits() == to.bits() { [to; 3] } else { [as_int(from), as_int(to), to] };
        for ty in steps {
            let op = match self.f[value].ty {
                same if same == ty => continue,
                old if old.bits() == ty.bits() => Op::Bitcast,
                old if old.bits() < ty.bits() => Op::Zext,
                _ => Op::Trunc,
            };
            value = self.emit(Inst::new(op, ty, &[value]));
        }
        value
    }

    /// A value as an integer of this type, shifted by whole bytes.
    fn shift(&mut self, op: Op, ty: Type, value: Value, bytes: u64) -> Value {
        let (value, count) = (self.convert(value, ty), self.f.int(ty, (bytes * 8).into()));
        self.emit(Inst::new(op, ty, &[value, count]))
    }

    fn read(&mut self, view: View, ty: Type) -> Value {
        // One piece of poison must not spoil the others, except in an ordinary load.
        let origin = &self.f[self.origin];
        let freezes = view.pieces.len() > 1 && (origin.op != Op::Load || origin.get::<Access>().is_partial);
        let (wide, mut whole) = (int_of(ty.bytes().into()), None);
        for piece in view.pieces {
            let mut part = self.emit(Inst::new(Op::Get, piece.ty, &[]).with(piece.variable));
            if freezes {
                part = self.emit(Inst::new(Op::Freeze, piece.ty, &[part]));
            }
            if piece.start < view.start {
                part = self.shift(Op::Lshr, int_of(piece.ty.bytes().into()), part, view.start - piece.start);
            } else if piece.start > view.start {
                part = self.shift(Op::Shl, wide, part, piece.start - view.start);
            }
            whole = Some(whole.map_or(part, |whole| {
                let operands = [whole, part].map(|value| self.convert(value, wide));
                self.emit(Inst::new(Op::Or, wide, &operands))
            }));
        }
        self.convert(whole.expect("every access has its pieces"), ty)
    }

    fn set(&mut self, piece: &Piece, value: Value) {
        let value = self.convert(value, piece.ty);
        self.emit(Inst::new(Op::Set, Type::VOID, &[value]).with(piece.variable));
    }

    fn write(&mut self, view: View, value: Value) {
        let wide = int_of(self.f[value].ty.bytes().into());
        for piece in view.pieces {
            let offset = piece.start - view.start;
            let part = if offset == 0 { value } else { self.shift(Op::Lshr, wide, value, offset) };
            self.set(piece, part);
        }
    }

    fn fill(&mut self, view: View, byte: Value) {
        for piece in view.pieces {
            let wide = int_of(piece.ty.bytes().into());
            let operands = [self.convert(byte, wide), self.f.int(wide, (u128::MAX / 255) as i128)];
            let value = self.emit(Inst::new(Op::Mul, wide, &operands));
            self.set(piece, value);
        }
    }

    /// Reads all before it writes any, so that the two ends may overlap.
    fn copy(&mut self, to: Option<View>, from: Option<View>) {
        let inst = self.f[self.origin];
        let Some(guide) = to.or(from) else { return };
        let access = |rewriter: &mut Self, operand: usize, offset: u64| {
            let whole: Access = inst.get();
            let align_log2 = whole.align_log2.min(offset.trailing_zeros() as u8);
            let address =
                rewriter.emit(Inst::new(Op::Offset, Type::PTR, &[inst.args[operand]]).with(offset as i64));
            (address, Access { align_log2, is_immutable: false, ..whole })
        };
        let mut values: SmallVec<[Value; 8]> = SmallVec::new();
        for piece in guide.pieces {
            let offset = piece.start - guide.start;
            values.push(match from {
                Some(from) => self.read(from.part(offset, piece.ty.bytes().into()), piece.ty),
                None => {
                    let (address, access) = access(self, 1, offset);
                    let access = Access { is_partial: piece.ty.bytes() > 1, ..access };
                    self.emit(Inst::new(Op::Load, piece.ty, &[address]).with(access))
                }
            });
        }
        for (piece, value) in guide.pieces.iter().zip(values) {
            if to.is_some() {
                self.set(piece, value);
            } else {
                let (address, access) = access(self, 0, piece.start - guide.start);
                self.emit(Inst::new(Op::Store, Type::VOID, &[address, value]).with(access));
            }
        }
    }
}
