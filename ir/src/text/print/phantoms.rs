//! Prints a body's debug information: before each instruction, how its point differs from the last.

use super::locals::Locals;
use super::source::label;
use super::{Printer, commas};
use crate::analysis::{Cfg, Dominators};
use crate::debug::{BindingId, Expr, ExprId, Form, FrameId, Fuel, LetId, Location, Trail, View};
use crate::text::literal::float;
use crate::{Attribute, HandlerId, Inst, IntCond, Op, Outcome, Packed, SlotId, Value};
use cranelift_entity::SecondaryMap;
use std::fmt::{Display, Formatter, Result, from_fn};

/// What is deeper is missing, since the text allows only so many brackets.
const MAX_DEPTH: u32 = 60;

pub struct Phantoms<'p> {
    printer: &'p Printer<'p>,
    locals: &'p Locals<'p>,
    trail: &'p Trail,
    dominators: Dominators,
    /// Each value's handler, and how many of its instructions have run once the value is there.
    definitions: SecondaryMap<Value, Option<(HandlerId, usize)>>,
    here: (HandlerId, usize),
    location: Option<Location>,
    /// At the last instruction, and at the next.
    views: [View; 2],
    fuel: Fuel,
}

impl<'p> Phantoms<'p> {
    /// Prints the lines that open the body.
    pub fn start(
        out: &mut Formatter,
        printer: &'p Printer,
        locals: &'p Locals,
    ) -> std::result::Result<Option<Self>, std::fmt::Error> {
        let function = locals.function;
        let Some(trail) = function.trail.as_deref() else { return Ok(None) };
        let (mut cfg, mut dominators, mut definitions) =
            (Cfg::default(), Dominators::default(), SecondaryMap::new());
        cfg.compute(function);
        dominators.compute(&cfg);
        for &handler in cfg.order() {
            function.params(handler).iter().for_each(|&param| definitions[param] = Some((handler, 0)));
            function
                .body(handler)
                .iter()
                .zip(1..)
                .for_each(|(&value, count)| definitions[value] = Some((handler, count)));
        }
        let (views, fuel) =
            ([(); 2].map(|()| View::new(trail.bindings().len())), Fuel::for_size(usize::MAX / 128));
        let here = (HandlerId::ENTRY, 0);
        let phantoms =
            Phantoms { printer, locals, trail, dominators, definitions, here, location: None, views, fuel };
        writeln!(out, "    source {}", printer.scope(trail.scope))?;
        for (frame, &call) in &trail.frames {
            writeln!(out, "    frame {} = at {}", frame_label(frame), phantoms.location(call))?;
        }
        Ok(Some(phantoms))
    }

    fn lets_at(&self, value: Value) -> Option<LetId> {
        self.trail.point(self.locals.function.position(value))?.lets
    }

    fn move_view(&mut self, view: usize, lets: Option<LetId>) {
        self.views[view].move_to(&self.trail.lets, lets, &mut self.fuel).expect("the fuel is without end");
    }

    pub fn enter(&mut self, handler: HandlerId) {
        let above = self
            .dominators
            .parent(handler)
            .and_then(|parent| self.lets_at(self.locals.function.exit(parent)));
        (0..2).for_each(|view| self.move_view(view, above));
        self.location = None;
    }

    pub fn before(&mut self, out: &mut Formatter, value: Value) -> Result {
        let point = self.trail.point(self.locals.function.position(value));
        let lets = point.map_or(self.views[0].innermost(), |point| point.lets);
        self.here = self.definitions[value].map_or(self.here, |(handler, count)| (handler, count - 1));
        self.move_view(1, lets);
        let mut changed = std::mem::take(&mut self.views[1].touched);
        changed.retain(|&key| self.views[0].value(key) != self.views[1].value(key));
        // A let ends the fragments that it overlaps, so those that only end one come first.
        changed.sort_by_key(|&key| {
            (self.views[1].value(key) != ExprId::MISSING, self.trail.binding(BindingId::from_u32(key)))
        });
        changed.dedup();
        for key in changed {
            let binding = self.trail.binding(BindingId::from_u32(key));
            write!(out, "    phantom {}{}", self.printer.variable(binding.variable), inlined(binding.frame))?;
            binding.fragment.iter().try_for_each(|it| write!(out, " bytes {} at {}", it.size, it.offset))?;
            writeln!(out, " = {}", self.expr(self.views[1].value(key), 0))?;
        }
        self.move_view(0, lets);
        let location = point.and_then(|point| point.location);
        match location {
            _ if std::mem::replace(&mut self.location, location) == location => Ok(()),
            Some(location) => writeln!(out, "    at {}", self.location(location)),
            None => writeln!(out, "    at none"),
        }
    }

    fn location(&self, Location { line, scope, frame }: Location) -> impl Display {
        from_fn(move |out| {
            self.printer.line(line, Some(scope)).fmt(out)?;
            if scope != self.trail.scope {
                write!(out, " in {}", self.printer.scope(scope))?;
            }
            inlined(frame).fmt(out)
        })
    }

    fn is_visible(&self, value: Value) -> bool {
        self.definitions[value].is_some_and(|(handler, count)| match self.here {
            (here, done) if here == handler => count <= done,
            (here, _) => self.dominators.dominates(handler, here),
        })
    }

    fn expr(&self, id: ExprId, depth: u32) -> Box<dyn Display + '_> {
        Box::new(from_fn(move |out| self.write_expr(out, &self.trail.exprs[id], depth)))
    }

    fn write_expr(&self, out: &mut Formatter, Expr { form, ty, args }: &Expr, depth: u32) -> Result {
        let args = commas(args.iter().map(|&arg| self.expr(arg, depth + 1)));
        let slot = |id: SlotId| {
            self.locals.slots.iter().find(|&&slot| self.locals.function[slot].get::<SlotId>() == id)
        };
        match *form {
            _ if depth > MAX_DEPTH && !matches!(form, Form::Part(_)) => out.write_str("missing"),
            Form::Number([low, high]) => {
                let bits = u128::from(low) | u128::from(high) << 64;
                if ty.is_float() {
                    write!(out, "{ty} {}", float(bits, *ty))
                } else if ty.is_vector() {
                    write!(out, "{ty} bits({bits:#x})")
                } else {
                    write!(out, "{ty} {}", Inst::number(*ty, bits).signed())
                }
            }
            Form::Symbol(symbol) => self.printer.symbol(symbol).fmt(out),
            Form::Slot(id) if let Some(&address) = slot(id) => self.locals.value(address).fmt(out),
            Form::Value(value) if self.is_visible(value) => self.locals.value(value).fmt(out),
            Form::Missing | Form::Slot(_) | Form::Value(_) | Form::Variable(_) => out.write_str("missing"),
            Form::Memory => write!(out, "memory({args})"),
            Form::Either => write!(out, "either({args})"),
            Form::Parts => write!(out, "parts({args})"),
            Form::Part(offset) => write!(out, "{offset} => {args}"),
            Form::Boxed(size) => write!(out, "boxed({size}, {args})"),
            Form::Apply(op, attribute) => {
                out.write_str(op.info().name)?;
                match (op.info().attribute, op.info().result) {
                    (Attribute::Member, _) => out
                        .write_str(" ")
                        .and_then(|()| self.printer.member(out, op, Packed::unpack(attribute)))?,
                    (Attribute::IntCond, _) => write!(out, ".{}", <&str>::from(IntCond::unpack(attribute)))?,
                    (_, Outcome::Stated(_)) => write!(out, ".{ty}")?,
                    _ => {}
                }
                if matches!(op, Op::Offset | Op::Index) {
                    write!(out, "({args}, {})", attribute as i64)
                } else {
                    write!(out, "({args})")
                }
            }
        }
    }
}

fn frame_label(frame: FrameId) -> impl Display {
    label("", 'i', frame.as_u32())
}

fn inlined(frame: Option<FrameId>) -> impl Display {
    from_fn(move |out| frame.iter().try_for_each(|&frame| write!(out, " inlined {}", frame_label(frame))))
}
