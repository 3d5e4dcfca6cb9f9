//! A body's locations, and its `#dbg_` records, which become phantom lets.
//!
//! The records are read last, when every name is defined. They make no value of the function, not
//! even a constant, so it is the same with and without them.

use super::Body;
use crate::llvm::cursor::Cursor;
use crate::llvm::debug::{self, Described, Operand, Place};
use crate::llvm::names::Name;
use crate::llvm::types::Ty;
use nilas_ir::debug::{Binding, ExprId, Form, Fragment, FrameId, Location, ProvenanceId};
use nilas_ir::{HandlerId, Inst, Op, Position, Result, SlotId, Type, Value};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

/// How many offsets away from its slot an address is still recognised.
const MAX_OFFSETS: usize = 16;

#[derive(Default)]
pub struct Notes<'a> {
    pub is_described: bool,
    /// Where the current instruction names its location.
    pub attachment: Option<Position>,
    /// The assignments that some instruction still performs.
    performed: FxHashSet<u64>,
    records: Vec<Record>,
    homes: FxHashMap<(ProvenanceId, SlotId), Home>,
    frames: FxHashMap<Name<'a>, Option<FrameId>>,
}

/// What a slot holds of a variable whose assignments are tracked.
struct Home {
    fragment: Option<Fragment>,
    memory: ExprId,
}

struct Record {
    start: Position,
    handler: HandlerId,
    index: usize,
}

impl<'a> Body<'_, 'a> {
    pub(super) fn describe(&mut self) {
        if let Some(scope) = self.unit.debug.function(self.definition.symbol) {
            self.builder.describe(scope);
            self.notes.is_described = true;
        }
    }

    /// Passes over the record here, for now.
    #[inline]
    pub(super) fn note_record(&mut self) -> Result<()> {
        if self.notes.is_described {
            let (start, handler) = (self.cursor.position(), self.builder.current());
            self.notes.records.push(Record {
                start,
                handler,
                index: self.builder.function().body(handler).len(),
            });
        }
        self.cursor.name()?;
        self.cursor.skip_group(b"()")
    }

    pub(super) fn note_assignment(&mut self) {
        self.notes.performed.extend({ self.cursor }.eat_digits(1));
    }

    /// Gives the values from `first` on the location of the instruction just read.
    pub(super) fn locate(&mut self, first: Value) {
        let attachment = self.notes.attachment.take().map(|position| self.cursor.moved_to(position));
        let place = attachment.and_then(|cursor| self.unit.debug.place(&self.unit.metadata, cursor));
        let location =
            place.filter(|place| place.line.number != 0).and_then(|place| self.source_location(place));
        self.builder.set_location_since(first, location);
    }

    #[inline]
    fn source_location(&mut self, Place { line, scope, inlined_at }: Place<'a>) -> Option<Location> {
        let frame = match inlined_at {
            Some(call) => {
                Some(self.notes.frames.get(&call).copied().unwrap_or_else(|| self.new_frame(call))?)
            }
            None => None,
        };
        Some(Location { line, scope, frame })
    }

    /// Makes the frames around it first.
    fn new_frame(&mut self, call: Name<'a>) -> Option<FrameId> {
        let (mut calls, mut next) = (Vec::new(), Some(call));
        while let Some(call) = next.filter(|call| !self.notes.frames.contains_key(call)) {
            self.notes.frames.insert(call, None);
            let place = self.unit.debug.place_of(&self.unit.metadata, call)?;
            calls.push((call, place));
            next = place.inlined_at;
        }
        for (call, place) in calls.into_iter().rev() {
            let location = self.source_location(place)?;
            self.notes.frames.insert(call, self.builder.inlined_frame(location));
        }
        self.notes.frames[&call]
    }

    pub(super) fn read_records(&mut self) {
        for record in std::mem::take(&mut self.notes.records) {
            self.record(&record);
        }
    }

    fn record(&mut self, record: &Record) -> Option<()> {
        let cursor = &mut self.cursor.moved_to(record.start);
        cursor.advance(1);
        let kind = cursor.word();
        (kind != b"dbg_label" && cursor.eat(b'(')).then_some(())?;
        let operands = self.weak_operands(cursor)?;
        let variable = self.unit.debug.variable(cursor).filter(|_| cursor.eat(b','))?;
        let Described { result, mut value, mut fragment } = self.weak_expression(cursor, &operands)?;
        let (mut handler, mut index) = (record.handler, record.index);
        if kind == b"dbg_declare" {
            value = self.builder.phantoms()?.memory(result);
            // A slot is the variable's throughout its scope.
            if self.slot_under(result).is_some() {
                (handler, index) = (HandlerId::ENTRY, 0);
            }
        } else if kind == b"dbg_assign" {
            let is_performed = cursor.eat_digits(1).is_some_and(|id| self.notes.performed.contains(&id));
            cursor.eat(b',');
            let operands = self.weak_operands(cursor)?;
            let address = self.weak_expression(cursor, &operands)?.result;
            // The first record for a slot is its `alloca`'s, and says what the slot holds.
            if let Some(slot) = self.slot_under(address) {
                let home = Home { fragment, memory: self.builder.phantoms()?.memory(address) };
                let home = self.notes.homes.entry((variable, slot)).or_insert(home);
                if is_performed {
                    (fragment, value) = (home.fragment, home.memory);
                }
            }
        }
        let frame = self.source_location(self.unit.debug.place(&self.unit.metadata, *cursor)?)?.frame;
        self.builder.phantom_at(handler, index, Binding { variable, frame, fragment }, value);
        Some(())
    }

    /// The slot that an address is a constant way into.
    fn slot_under(&mut self, address: ExprId) -> Option<SlotId> {
        let exprs = self.builder.phantoms()?;
        match exprs[exprs.split_offset(address).0].form {
            Form::Slot(slot) => Some(slot),
            Form::Value(value) => {
                let function = self.builder.function();
                let base = |inst: &&Inst| (inst.op == Op::Offset).then(|| &function[inst.args[0]]);
                let mut bases = std::iter::successors(Some(&function[value]), base).take(MAX_OFFSETS);
                bases.find(|inst| inst.op == Op::Slot).map(Inst::get)
            }
            _ => None,
        }
    }

    /// Reads an expression, and the comma after it.
    #[inline]
    fn weak_expression(&mut self, cursor: &mut Cursor<'a>, operands: &[Operand]) -> Option<Described> {
        let mut named = debug::follow(&self.unit.metadata, *cursor)?;
        let is_inline = named.position() == cursor.position();
        let described = debug::translate(&mut named, operands, self.builder.phantoms()?)?;
        if is_inline {
            *cursor = named
        } else {
            debug::skip_value(cursor)?
        }
        cursor.eat(b',').then_some(described)
    }

    /// Reads a value or a list of them, and the comma after that.
    #[inline]
    fn weak_operands(&mut self, cursor: &mut Cursor<'a>) -> Option<SmallVec<[Operand; 2]>> {
        let mut operands = SmallVec::new();
        let is_list = cursor.eat_word("!DIArgList") && cursor.eat(b'(');
        while cursor.peek() != b')' {
            let mut attempt = *cursor;
            let operand = self.weak_operand(&mut attempt).filter(|_| matches!(attempt.peek(), b',' | b')'));
            if operand.is_some() {
                *cursor = attempt
            } else {
                debug::skip_value(cursor)?
            }
            operands.push(operand.unwrap_or(Operand::MISSING));
            if !is_list || !cursor.eat(b',') {
                break;
            }
        }
        ((!is_list || cursor.eat(b')')) && cursor.eat(b',')).then_some(operands)
    }

    #[inline]
    fn weak_operand(&mut self, cursor: &mut Cursor<'a>) -> Option<Operand> {
        (cursor.peek() != b'!').then_some(())?;
        let ty: Ty = self.types.parse(cursor).ok()?;
        let is_one_vector = self.is_stored_packed(ty) && self.types.bits(ty) <= 128;
        (ty.mach() != Type::VOID || is_one_vector && cursor.peek() == b'%').then_some(())?;
        let expr = match cursor.peek() {
            b'%' => {
                let local =
                    Some(self.locals.get(cursor.name().ok()?).typed).filter(|local| local.ty == ty)?;
                self.builder.weak(self.part(local, 0))
            }
            b'@' => self.builder.phantoms()?.symbol(self.unit.symbol(cursor).ok()?),
            _ => self.builder.phantoms()?.number(ty.mach(), cursor.scalar_literal(ty).ok()??),
        };
        Some(Operand::new(expr, if is_one_vector { 128 } else { ty.bits() }))
    }
}
