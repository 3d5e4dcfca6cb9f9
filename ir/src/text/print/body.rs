//! Prints a function's handlers and instructions. A literal has its type before it only where nothing
//! else gives one.

use super::locals::Locals;
use super::marks::Spot;
use super::phantoms::Phantoms;
use super::{Printer, commas, strings};
use crate::text::literal::{float, quoted};
use crate::{
    Access, AliasClass, AsmId, Attribute, CallId, CasesId, Catch, Clause, Edge, FloatCond, HandlerId, Inst,
    IntCond, Label, Op, Ordering, Outcome, Param, Place, Signature, SlotId, Symbol, Type, Value, Variable,
};
use cranelift_entity::EntityRef;
use std::fmt::{Display, Formatter, Result, from_fn};

struct BodyPrinter<'p> {
    printer: &'p Printer<'p>,
    symbol: Symbol,
    locals: &'p Locals<'p>,
    function: &'p crate::Function,
}

pub(super) fn print(out: &mut Formatter, printer: &Printer, symbol: Symbol, locals: &Locals) -> Result {
    let body = BodyPrinter { printer, symbol, locals, function: locals.function };
    writeln!(out, " {{")?;
    let mut phantoms = Phantoms::start(out, printer, locals)?;
    for &address in &locals.slots {
        let slot = body.function.slots[body.function[address].get::<SlotId>()];
        writeln!(out, "    {} = slot {}, align {}", locals.value(address), slot.size, slot.align)?;
    }
    locals.order.iter().try_for_each(|&handler| body.handler(out, handler, &mut phantoms))?;
    writeln!(out, "}}")
}

/// Whether a value is written in a way that does not say its type.
fn is_untyped(inst: &Inst) -> bool {
    match inst.op {
        Op::Int => inst.ty != Type::I1 && (inst.ty != Type::PTR || inst.bits() != 0),
        op => matches!(op, Op::Float | Op::Poison | Op::Undef),
    }
}

impl BodyPrinter<'_> {
    fn estimates(&self, out: &mut Formatter, handler: HandlerId) -> Result {
        let Some(linear) = self.locals.linear else { return Ok(()) };
        write!(out, "  ; frequency {:.4}", linear.frequency(handler))?;
        linear.loops.innermost(handler).map_or(Ok(()), |id| {
            write!(
                out,
                ", loop {} at depth {}",
                self.locals.handler(linear.loops.header(id)),
                linear.loops.depth(id)
            )
        })
    }

    fn handler(&self, out: &mut Formatter, handler: HandlerId, phantoms: &mut Option<Phantoms>) -> Result {
        let function = self.function;
        if handler != HandlerId::ENTRY {
            self.locals.marked(Spot::Head(handler), "").fmt(out)?;
            write!(
                out,
                "{}{}",
                if self.locals.linear.map_or(function[handler].is_cold, |linear| linear.is_cold(handler)) {
                    "cold "
                } else {
                    ""
                },
                self.locals.handler(handler)
            )?;
            let params = function.params(handler).iter().map(|&param| {
                from_fn(move |out| {
                    write!(out, "{}: {}", self.locals.value(param), self.printer.ty(function[param].ty))
                })
            });
            if !function.params(handler).is_empty() {
                write!(out, "({})", commas(params))?;
            }
            out.write_str(":")?;
            self.estimates(out, handler)?;
            out.write_str("\n")?;
        }
        phantoms.iter_mut().for_each(|phantoms| phantoms.enter(handler));
        for &value in function.body(handler).iter().filter(|&&value| function[value].op != Op::Result) {
            phantoms.iter_mut().try_for_each(|phantoms| phantoms.before(out, value))?;
            write!(out, "{}    ", self.locals.marked(Spot::Instruction(value), ""))?;
            if function[value].ty != Type::VOID {
                write!(out, "{} = ", self.locals.value(value))?;
            } else if let Some(results) = self.locals.results(value) {
                write!(out, "{} = ", commas(results))?;
            }
            self.instruction(out, value, &function[handler].edges)?;
            out.write_str("\n")?;
        }
        Ok(())
    }

    fn instruction(&self, out: &mut Formatter, value: Value, edges: &[Edge]) -> Result {
        let (inst, operands) = (&self.function[value], self.function.operands(value));
        if inst.op == Op::Call
            && let site = &self.function.calls[inst.get::<CallId>()]
            && let Some(heap) = site.heap()
        {
            let heap = &self.printer.runtime_names.heaps[heap.index()];
            write!(out, "allocate {heap}, {}", self.value(operands[1]))?;
            return self.site_attributes(out, site, &operands[2..]);
        }
        self.mnemonic(out, inst)?;
        match inst.op {
            Op::GetPinned | Op::SetPinned => {
                write!(out, " {}", self.printer.register(inst.get()))?;
                return operands.iter().try_for_each(|&operand| write!(out, ", {}", self.value(operand)));
            }
            Op::Call | Op::TailCall => return self.call(out, inst, operands),
            Op::Asm => return self.asm(out, inst, operands),
            Op::Return if !operands.is_empty() => return write!(out, " {}", self.values(operands)),
            Op::Record | Op::Tag | Op::Field => {
                out.write_str(" ")?;
                self.printer.member(out, inst.op, inst.get())?;
                return if inst.op == Op::Record {
                    self.arguments(out, operands)
                } else {
                    write!(out, " {}", self.values(operands))
                };
            }
            _ => self.table_operands(out, inst, operands)?,
        }
        let separator = if operands.is_empty() { " " } else { ", " };
        match inst.op.info().attribute {
            Attribute::Number => write!(out, "{separator}{}", inst.get::<i64>()),
            Attribute::Symbol => write!(out, "{separator}{}", self.printer.symbol(inst.get())),
            Attribute::Layout => write!(out, "{separator}{}", self.printer.layout(inst.get())),
            Attribute::Variable => write!(out, "{separator}{}", inst.get::<Variable>()),
            Attribute::Access => self.access(out, inst.get()),
            Attribute::Cases => self.arms(out, inst, edges),
            _ if matches!(inst.op, Op::Jump | Op::Branch | Op::Unwinds) => {
                write!(out, "{separator}{}", commas(edges.iter().map(|edge| self.edge(edge))))
            }
            _ => Ok(()),
        }
    }

    fn mnemonic(&self, out: &mut Formatter, inst: &Inst) -> Result {
        let info = inst.op.info();
        out.write_str(info.name)?;
        let mut suffix =
            |is_present: bool, word: &str| if is_present { write!(out, ".{word}") } else { Ok(()) };
        match info.attribute {
            Attribute::IntCond => suffix(true, inst.get::<IntCond>().into())?,
            Attribute::FloatCond => suffix(true, inst.get::<FloatCond>().into())?,
            Attribute::Asm => suffix(self.function.asms[inst.get::<AsmId>()].is_volatile, "volatile")?,
            Attribute::Access => {
                let access: Access = inst.get();
                suffix(inst.op == Op::Atomic, access.update.into())?;
                suffix(access.is_volatile, "volatile")?;
                suffix(access.is_immutable, "immutable")?;
                suffix(access.is_partial, "partial")?;
                suffix(access.ordering != Ordering::Plain, access.ordering.into())?;
            }
            _ => {}
        }
        inst.flags.iter_names().try_for_each(|(name, _)| suffix(true, &name.to_ascii_lowercase()))?;
        suffix(matches!(info.result, Outcome::Stated(_)), self.printer.ty(inst.ty))
    }

    fn table_operands(&self, out: &mut Formatter, inst: &Inst, operands: &[Value]) -> Result {
        let classes = operands.iter().zip(inst.op.info().operands);
        let mut open = classes.clone().filter(|(_, class)| class.only_type().is_none());
        let mut lacks_type = open.all(|(&operand, _)| is_untyped(&self.function[operand]));
        for (index, (&operand, class)) in classes.enumerate() {
            out.write_str(if index == 0 { " " } else { ", " })?;
            if inst.op.needs_vectors() || class.only_type().is_none() && std::mem::take(&mut lacks_type) {
                self.typed(operand).fmt(out)?;
            } else {
                self.value(operand).fmt(out)?;
            }
        }
        Ok(())
    }

    fn access(&self, out: &mut Formatter, access: Access) -> Result {
        if access.align_log2 != 0 {
            write!(out, ", align {}", 1u64.unbounded_shl(access.align_log2.into()))?;
        }
        if access.class != AliasClass::ALL {
            write!(out, ", class {}", self.printer.names.classes[access.class.index()])?;
        }
        Ok(())
    }

    fn call(&self, out: &mut Formatter, inst: &Inst, operands: &[Value]) -> Result {
        let Some((&callee, args)) = operands.split_first() else { return Ok(()) };
        let site = &self.function.calls[inst.get::<CallId>()];
        let signature = site.callee_signature();
        let Signature { params, results, fixed_params, convention } = &*signature;
        let (args, cell) = args.split_at(args.len() - (site.signature.params.len() - params.len()));
        let declared = Some(&self.function[callee]).filter(|callee| callee.op == Op::Symbol);
        let declared = declared.and_then(|callee| self.printer.module[callee.get::<Symbol>()].as_function());
        let agreed = declared.map(|info| &info.signature).filter(|declared| {
            let fixed = params.get(..fixed_params.map_or(params.len(), |fixed| fixed as usize));
            declared.fixed_params == *fixed_params
                && declared.convention == *convention
                && declared.results == *results
                && fixed == Some(&declared.params)
        });
        let known = agreed.map_or(0, |declared| declared.params.len());
        let ellipsis = fixed_params.filter(|_| agreed.is_none()).map(|fixed| fixed as usize);
        let argument = |(index, &arg): (usize, &Value)| {
            from_fn(move |out| {
                out.write_str(if ellipsis == Some(index) { "..., " } else { "" })?;
                match params.get(index).filter(|_| index >= known) {
                    Some(param) => write!(out, "{}{}", self.typed(arg), self.printer.passing(param.passing)),
                    None => self.value(arg).fmt(out),
                }
            })
        };
        write!(out, " {}({}", self.value(callee), commas(args.iter().enumerate().map(argument)))?;
        if ellipsis == Some(args.len()) {
            out.write_str(if args.is_empty() { "..." } else { ", ..." })?;
        }
        out.write_str(")")?;
        if agreed.is_none() && (declared.is_some() || !results.is_empty()) {
            self.printer.results(out, results)?;
        }
        if agreed.is_none() {
            self.printer.convention(out, &site.signature)?;
        }
        self.site_attributes(out, site, cell)
    }

    fn site_attributes(&self, out: &mut Formatter, site: &crate::CallSite, cell: &[Value]) -> Result {
        self.printer.call_attributes(out, site.effects, site.inline)?;
        site.safepoint.iter().try_for_each(|safepoint| self.printer.safepoint(out, safepoint))?;
        out.write_str(if site.may_reuse_frame { " may_reuse_frame" } else { "" })?;
        out.write_str(if site.keeps_frame { " keeps_frame" } else { "" })?;
        match (site.catch.as_deref(), site.signature.results.last()) {
            (Some(Catch::Unwinder(clauses)), _) => {
                write!(out, " catch({})", commas(clauses.iter().map(|clause| self.clause(clause))))
            }
            (Some(Catch::Jump), Some(thrown)) => {
                write!(out, " catch_jump({}, {})", self.printer.ty(thrown.ty), self.values(cell))
            }
            _ => Ok(()),
        }
    }

    fn clause(&self, clause: &Clause) -> impl Display {
        from_fn(move |out| {
            let types = commas(clause.types().iter().map(|&symbol| self.printer.symbol(symbol)));
            match clause {
                Clause::Type(_) => types.fmt(out),
                Clause::Any => out.write_str("any"),
                Clause::Except(_) => write!(out, "except({types})"),
                Clause::Cleanup => out.write_str("cleanup"),
            }
        })
    }

    fn asm(&self, out: &mut Formatter, inst: &Inst, operands: &[Value]) -> Result {
        let asm = &self.function.asms[inst.get::<AsmId>()];
        let operands = commas(operands.iter().map(|&operand| self.typed(operand)));
        write!(out, " {} [{}]({operands})", quoted(asm.template.as_bytes()), strings(&asm.constraints))?;
        let results: Vec<Param> = asm.results.iter().map(|&ty| ty.into()).collect();
        if results.is_empty() { Ok(()) } else { self.printer.results(out, &results) }
    }

    fn arms(&self, out: &mut Formatter, inst: &Inst, edges: &[Edge]) -> Result {
        let is_switch = inst.op == Op::Switch;
        let ty = if is_switch { self.function[inst.args[0]].ty } else { Type::I64 };
        let mut labels = vec![Vec::new(); edges.len()];
        for case in &self.function.cases[inst.get::<CasesId>()] {
            let value =
                if ty == Type::I1 { case.value.into() } else { Inst::number(ty, case.value.into()).signed() };
            labels.get_mut(case.edge as usize).into_iter().for_each(|labels| labels.push(value.to_string()));
        }
        let mut arms: Vec<_> = labels.into_iter().zip(edges).collect();
        if is_switch && !arms.is_empty() {
            arms[0].0.push("else".into());
            arms.rotate_left(1);
        }
        writeln!(out, " {{")?;
        for (labels, edge) in arms {
            writeln!(out, "        {} => {}", labels.join(", "), self.edge(edge))?;
        }
        out.write_str("    }")
    }

    fn edge(&self, edge: &Edge) -> impl Display {
        from_fn(move |out| {
            write!(out, "{}{}", if edge.is_cold { "cold " } else { "" }, self.locals.handler(edge.target))?;
            self.arguments(out, self.function.edge_args(edge))?;
            if edge.weight == 0 { Ok(()) } else { write!(out, " weight {}", edge.weight) }
        })
    }

    fn arguments(&self, out: &mut Formatter, values: &[Value]) -> Result {
        if values.is_empty() { Ok(()) } else { write!(out, "({})", self.values(values)) }
    }

    fn values(&self, values: &[Value]) -> impl Display {
        commas(values.iter().map(|&value| self.value(value)))
    }

    fn typed(&self, value: Value) -> impl Display {
        from_fn(move |out| {
            if is_untyped(&self.function[value]) {
                write!(out, "{} ", self.printer.ty(self.function[value].ty))?;
            }
            self.value(value).fmt(out)
        })
    }

    fn value(&self, value: Value) -> impl Display {
        let inst = &self.function[value];
        from_fn(move |out| match inst.op {
            Op::Int if inst.ty == Type::I1 => (inst.bits() != 0).fmt(out),
            Op::Int if !is_untyped(inst) => out.write_str("null"),
            Op::Int => inst.signed().fmt(out),
            Op::Float => out.write_str(&float(inst.bits(), inst.ty)),
            Op::Vector => {
                let lanes = (0..inst.ty.lane_count()).map(|lane| match inst.lane(lane) {
                    lane if lane.op == Op::Int => lane.signed().to_string(),
                    lane => float(lane.bits(), lane.ty),
                });
                match inst.uniform_bits() {
                    Some(_) if inst.ty.lane().is_int() => {
                        write!(out, "{} {}", inst.ty, inst.lane(0).signed())
                    }
                    _ => write!(out, "{} [{}]", inst.ty, commas(lanes)),
                }
            }
            Op::Poison | Op::Undef => out.write_str(inst.op.info().name),
            Op::Symbol => self.printer.symbol(inst.get()).fmt(out),
            Op::Label => match inst.get::<Label>() {
                Label { function, number } if function == self.symbol => write!(out, "label({number})"),
                label => self.printer.place(Place::Label(label)).fmt(out),
            },
            _ => self.locals.value(value).fmt(out),
        })
    }
}
