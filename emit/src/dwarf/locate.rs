//! Turns a phantom into a DWARF expression that holds from one moment on.
//!
//! A number on DWARF's stack has 64 bits, and those above its type's width mean nothing. Debuggers
//! disagree on whether it is signed, so no operation here depends on that.

use super::chunk::{Chunk, DebugSection, Hole, Moment, Target};
use super::holdings::Place;
use super::places::arrival;
use super::timeline::Timeline;
use super::{Locals, Subject};
use cranelift_entity::EntityRef;
use gimli::constants::*;
use nilas_ir::debug::{Expr, ExprId, Form};
use nilas_ir::{IntCond, Op, Packed, Symbol, Type, Value};
use nilas_isa::{FrameSlotId, Location, Reg, RegClass};

pub struct Locator<'a> {
    subject: Subject<'a>,
    timeline: &'a Timeline,
    locals: Locals,
    pub out: Chunk,
    moment: Moment,
    /// When something that was consulted next changes.
    pub until: Moment,
    /// The records that the expression points to, although they are nowhere.
    pub boxes: Vec<ExprId>,
    /// Added to a record's id to give the label of the entry that describes it.
    pub first_box_label: u32,
}

/// Where a value can be read.
#[derive(Clone, Copy)]
pub enum Source {
    Held(Place),
    /// So many bytes into the stack arguments.
    Incoming(u32),
    /// In the caller's frame, which may know what it put in this register.
    Entry(Reg),
}

impl<'a> Locator<'a> {
    pub fn new(subject: Subject<'a>, timeline: &'a Timeline) -> Locator<'a> {
        let locals = subject.assembly.syntax.debug_info().locals(subject.code);
        let (out, boxes) = Default::default();
        Locator {
            subject,
            timeline,
            locals,
            out,
            moment: Moment(0),
            until: Moment::NEVER,
            boxes,
            first_box_label: 0,
        }
    }

    /// Begins a new expression.
    pub fn start(&mut self, moment: Moment) {
        self.out.rewind((0, 0));
        self.boxes.clear();
        (self.moment, self.until) = (moment, Moment::NEVER);
    }

    pub fn frame_base(&mut self) {
        match self.locals {
            Locals::BelowCfa(_) => self.op(DW_OP_call_frame_cfa),
            Locals::At(reg) => self.register_plus(reg, 0),
        }
    }

    fn expr(&self, id: ExprId) -> &'a Expr {
        &self.subject.trail.exprs[id]
    }

    /// Describes a variable of this size, from parts that are each at an offset, and in order. Tells
    /// whether anything of it is known.
    pub fn variable(&mut self, parts: &[(u64, u64, ExprId)], size: u64) -> bool {
        if let &[(0, room, only)] = parts
            && room >= size
            && self.covered_bytes(only).is_some_and(|bytes| bytes >= size)
        {
            return self.attempt(|this| this.location(only));
        }
        let (mut done, mut is_known) = (0, false);
        for &(offset, room, part) in parts {
            is_known |= self.pieces(part, offset..offset.saturating_add(room).min(size), &mut done);
        }
        self.piece(size.saturating_sub(done));
        is_known
    }

    /// How many bytes a single location of it gives, if it has one.
    fn covered_bytes(&self, id: ExprId) -> Option<u64> {
        match self.expr(id).form {
            Form::Parts => None,
            Form::Memory => Some(u64::MAX),
            _ => Some(self.expr(id).ty.align().into()),
        }
    }

    fn pieces(&mut self, id: ExprId, bytes: std::ops::Range<u64>, done: &mut u64) -> bool {
        let Some(covered) = self.covered_bytes(id) else {
            let mut is_known = false;
            for &part in &self.expr(id).args {
                let part = self.expr(part);
                if let Form::Part(offset) = part.form {
                    is_known |=
                        self.pieces(part.args[0], bytes.start.saturating_add(offset)..bytes.end, done);
                }
            }
            return is_known;
        };
        let size = covered.min(bytes.end.saturating_sub(bytes.start));
        let is_known = size > 0
            && bytes.start >= *done
            && self.attempt(|this| {
                this.piece(bytes.start - *done);
                this.location(id)?;
                this.piece(size);
                Some(())
            });
        if is_known {
            *done = bytes.start + size;
        }
        is_known
    }

    fn piece(&mut self, bytes: u64) {
        if bytes > 0 {
            self.op(DW_OP_piece);
            self.out.unsigned(bytes);
        }
    }

    /// Takes back what was written if it fails.
    fn attempt(&mut self, write: impl FnOnce(&mut Self) -> Option<()>) -> bool {
        let mark = self.out.mark();
        let is_done = write(self).is_some();
        if !is_done {
            self.out.rewind(mark);
        }
        is_done
    }

    fn either(&mut self, args: &[ExprId], write: impl Fn(&mut Self, ExprId) -> Option<()>) -> Option<()> {
        // The caller may not know an argument, so anything else is better.
        let is_only_entry = |this: &mut Self, arg| match this.expr(arg).form {
            Form::Value(value) => matches!(this.source(value, this.expr(arg).ty), Some(Source::Entry(_))),
            _ => false,
        };
        args.iter()
            .any(|&arg| !is_only_entry(self, arg) && self.attempt(|this| write(this, arg)))
            .then_some(())
    }

    fn location(&mut self, id: ExprId) -> Option<()> {
        let Expr { form, ty, args } = self.expr(id);
        match *form {
            Form::Either => self.either(args, Self::location)?,
            Form::Memory | Form::Apply(Op::Load, _) => self.push(args[0])?,
            Form::Apply(Op::Bitcast | Op::Trunc, _) if *ty != Type::I1 => self.location(args[0])?,
            Form::Boxed(_) => {
                self.boxes.push(id);
                self.op(DW_OP_implicit_pointer);
                let entry = Target::Local(self.first_box_label + id.as_u32());
                self.out.hole(Hole::Offset(DebugSection::Info, entry));
                self.out.signed(0);
            }
            Form::Number([low, high]) if ty.is_float() || ty.bits() > 64 => {
                self.op(DW_OP_implicit_value);
                self.out.unsigned(ty.align().into());
                self.out
                    .bytes
                    .extend([low, high].iter().flat_map(|half| half.to_le_bytes()).take(ty.align() as usize));
            }
            Form::Value(value) => match self.source(value, *ty)? {
                Source::Held(Place::Reg(reg)) => self.register(reg),
                Source::Held(Place::Slot(slot)) => self.slot(slot, 0),
                Source::Incoming(offset) => self.incoming(offset),
                Source::Entry(_) => self.computed(id)?,
            },
            _ => self.computed(id)?,
        }
        Some(())
    }

    fn computed(&mut self, id: ExprId) -> Option<()> {
        self.push(id)?;
        if self.expr(id).ty == Type::I1 {
            self.with_number(1, DW_OP_and);
        }
        self.op(DW_OP_stack_value);
        Some(())
    }

    fn source(&mut self, value: Value, ty: Type) -> Option<Source> {
        let Subject { code, tracker, .. } = self.subject;
        let argument = tracker.values.argument(value);
        let register = tracker.values.register(value).or(match argument.map(|argument| argument.location) {
            Some(Location::Reg(reg)) => Some(arrival(code, reg)),
            _ => None,
        });
        let holding = register
            .and_then(|register| self.timeline.values.at(register.index(), self.moment, &mut self.until));
        match (holding, argument) {
            (Some(holding), _) if u32::from(holding.bytes()) >= ty.bytes() => {
                Some(Source::Held(holding.place()))
            }
            (_, Some(argument)) if !argument.is_copy => match argument.location {
                Location::Reg(reg) => Some(Source::Entry(reg)),
                Location::Stack(offset) => self.has_stack().then_some(Source::Incoming(offset)),
                Location::FloatStack => None,
            },
            _ => None,
        }
    }

    /// Puts a value on the stack.
    fn push(&mut self, id: ExprId) -> Option<()> {
        let Expr { form, ty, args } = self.expr(id);
        (1..=64).contains(&ty.bits()).then_some(())?;
        match *form {
            Form::Either => self.either(args, Self::push)?,
            Form::Number([bits, _]) => self.number(bits),
            Form::Symbol(symbol) => self.symbol(symbol)?,
            Form::Slot(slot) => self.used_slot(self.subject.tracker.values.slot(slot)?, 0)?,
            Form::Value(value) => match self.subject.tracker.values.argument(value) {
                Some(&nilas_isa::Argument { location: Location::Stack(offset), is_copy: true, .. }) => {
                    self.has_stack().then(|| self.incoming(offset))?
                }
                _ => self.source(value, *ty).and_then(|source| self.read(source))?,
            },
            Form::Apply(op, attribute) => self.apply(op, attribute, *ty, args)?,
            _ => return None,
        }
        Some(())
    }

    pub fn read(&mut self, source: Source) -> Option<()> {
        match source {
            Source::Held(Place::Reg(reg)) => {
                return (reg.class() == RegClass::Int).then(|| self.register_plus(reg, 0));
            }
            Source::Held(Place::Slot(slot)) => self.slot(slot, 0),
            Source::Incoming(offset) => self.incoming(offset),
            Source::Entry(reg) => {
                self.op(DW_OP_entry_value);
                self.out.byte(if self.number_of(reg) < 32 { 1 } else { 2 });
                self.register(reg);
                return Some(());
            }
        }
        self.op(DW_OP_deref);
        Some(())
    }

    fn apply(&mut self, op: Op, attribute: u64, ty: Type, args: &[ExprId]) -> Option<()> {
        let from = self.expr(*args.first()?).ty;
        match (op, args) {
            (Op::Trunc | Op::Bitcast, &[operand]) => self.push(operand)?,
            (Op::Zext, &[operand]) => self.push_unsigned(operand)?,
            (Op::Sext, &[operand]) => {
                self.push_biased(operand)?;
                self.with_number(sign_bit(from), DW_OP_minus);
            }
            (Op::Offset, &[base]) => {
                self.push(base)?;
                self.add(attribute as i64);
            }
            (Op::Index, &[base, index]) => {
                self.push(base).and_then(|()| self.push(index))?;
                self.with_number(attribute, DW_OP_mul);
                self.op(DW_OP_plus);
            }
            (Op::Load, &[address]) => {
                self.push(address)?;
                self.out.bytes.extend([DW_OP_deref_size.0, ty.bytes() as u8]);
            }
            (Op::Select, &[condition, yes, no]) => {
                self.push(no)?;
                self.op(DW_OP_dup);
                self.push(yes)?;
                self.op(DW_OP_xor);
                self.push_unsigned(condition)?;
                [DW_OP_mul, DW_OP_xor].into_iter().for_each(|op| self.op(op));
            }
            (Op::Icmp, &[left, right]) => self.compare(IntCond::unpack(attribute), left, right)?,
            (Op::Shl | Op::Lshr | Op::Ashr, &[operand, count]) => self.shift(op, operand, count)?,
            (Op::Udiv | Op::Urem, &[left, right]) if ty.bits() < 64 => {
                self.push_unsigned(left).and_then(|()| self.push_unsigned(right))?;
                self.op(if op == Op::Udiv { DW_OP_div } else { DW_OP_mod });
            }
            (_, &[left, right]) => {
                let operation = match op {
                    Op::Add => DW_OP_plus,
                    Op::Sub => DW_OP_minus,
                    Op::Mul => DW_OP_mul,
                    Op::And => DW_OP_and,
                    Op::Or => DW_OP_or,
                    Op::Xor => DW_OP_xor,
                    _ => return None,
                };
                self.push(left).and_then(|()| self.push(right))?;
                self.op(operation);
            }
            _ => return None,
        }
        Some(())
    }

    fn compare(&mut self, condition: IntCond, left: ExprId, right: ExprId) -> Option<()> {
        let operation = match condition {
            IntCond::Eq => DW_OP_eq,
            IntCond::Ne => DW_OP_ne,
            _ if self.expr(left).ty.bits() == 64 => return None,
            IntCond::Slt | IntCond::Ult => DW_OP_lt,
            IntCond::Sle | IntCond::Ule => DW_OP_le,
            IntCond::Sgt | IntCond::Ugt => DW_OP_gt,
            IntCond::Sge | IntCond::Uge => DW_OP_ge,
        };
        let push = if condition.is_signed() { Self::push_biased } else { Self::push_unsigned };
        push(self, left).and_then(|()| push(self, right))?;
        self.op(operation);
        Some(())
    }

    fn shift(&mut self, op: Op, operand: ExprId, count: ExprId) -> Option<()> {
        let ty = self.expr(operand).ty;
        let shift = |this: &mut Self, operation| {
            this.push(count)?;
            this.with_number(u64::from(ty.bits()) - 1, DW_OP_and);
            this.op(operation);
            Some(())
        };
        match op {
            Op::Shl => self.push(operand).and_then(|()| shift(self, DW_OP_shl)),
            Op::Lshr => self.push_unsigned(operand).and_then(|()| shift(self, DW_OP_shr)),
            _ => {
                self.push_biased(operand).and_then(|()| shift(self, DW_OP_shr))?;
                self.number(sign_bit(ty));
                shift(self, DW_OP_shr).map(|()| self.op(DW_OP_minus))
            }
        }
    }

    fn push_unsigned(&mut self, id: ExprId) -> Option<()> {
        let ty = self.expr(id).ty;
        self.push(id)?;
        if ty.bits() < 64 && !matches!(self.expr(id).form, Form::Number(_)) {
            self.with_number(ty.mask() as u64, DW_OP_and);
        }
        Some(())
    }

    /// With its sign bit flipped, so that the least signed number is 0.
    fn push_biased(&mut self, id: ExprId) -> Option<()> {
        self.push_unsigned(id).map(|()| self.with_number(sign_bit(self.expr(id).ty), DW_OP_xor))
    }

    #[inline]
    fn op(&mut self, op: DwOp) {
        self.out.byte(op.0);
    }

    pub fn number(&mut self, bits: u64) {
        if bits < 32 {
            self.out.byte(DW_OP_lit0.0 + bits as u8);
        } else {
            self.op(DW_OP_constu);
            self.out.unsigned(bits);
        }
    }

    fn with_number(&mut self, bits: u64, op: DwOp) {
        self.number(bits);
        self.op(op);
    }

    pub fn add(&mut self, bytes: i64) {
        if bytes < 0 {
            self.with_number(bytes.unsigned_abs(), DW_OP_minus);
        } else if bytes > 0 {
            self.op(DW_OP_plus_uconst);
            self.out.unsigned(bytes as u64);
        }
    }

    /// A mention of another symbol might fail to link, or name a copy that the program does not use.
    pub fn symbol(&mut self, symbol: Symbol) -> Option<()> {
        let declaration = &self.subject.assembly.module[symbol];
        let is_plain = !declaration.as_data().is_some_and(|data| data.is_thread_local);
        (declaration.linkage.is_defined() && declaration.is_near() && is_plain).then(|| {
            self.op(DW_OP_addr);
            self.out.hole(Hole::Symbol(symbol));
        })
    }

    fn number_of(&self, reg: Reg) -> u8 {
        self.subject.assembly.syntax.debug_info().register_number(reg)
    }

    pub fn register(&mut self, reg: Reg) {
        match self.number_of(reg) {
            number @ ..32 => self.out.byte(DW_OP_reg0.0 + number),
            number => self.out.bytes.extend([DW_OP_regx.0, number]),
        }
    }

    /// Integer registers are numbered below 32.
    fn register_plus(&mut self, reg: Reg, offset: i64) {
        self.out.byte(DW_OP_breg0.0 + self.number_of(reg));
        self.out.signed(offset);
    }

    fn has_stack(&mut self) -> bool {
        self.timeline.has_stack.at(0, self.moment, &mut self.until)
    }

    pub fn used_slot(&mut self, slot: FrameSlotId, offset: i64) -> Option<()> {
        (self.subject.code.frame.slots[slot].is_placed && self.has_stack()).then(|| self.slot(slot, offset))
    }

    fn slot(&mut self, slot: FrameSlotId, offset: i64) {
        let depth = if let Locals::BelowCfa(depth) = self.locals { depth } else { 0 };
        self.op(DW_OP_fbreg);
        self.out.signed(
            (self.subject.code.frame.slots[slot].offset as i64).wrapping_sub(depth).wrapping_add(offset),
        );
    }

    fn incoming(&mut self, offset: u32) {
        self.op(DW_OP_call_frame_cfa);
        self.add(offset.into());
    }
}

fn sign_bit(ty: Type) -> u64 {
    1 << (ty.bits() - 1)
}
