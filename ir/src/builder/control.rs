//! Handlers, and the exits that lead from one to another.

use super::FunctionBuilder;
use crate::{Case, Edge, HandlerId, Inst, Module, Op, Traits, Type, Value};
use std::ops::Deref;

/// Where an exit goes: a handler, or [`HandlerId::with`] its arguments.
#[derive(Clone, Copy, Debug)]
pub struct Successor<'a> {
    /// Where it goes, which is never the entry.
    pub handler: HandlerId,
    /// One for each of the handler's parameters.
    pub args: &'a [Value],
    /// How often it is taken, relative to its siblings; 0 if unknown.
    pub weight: u32,
    /// It is rarely taken.
    pub is_cold: bool,
}

impl HandlerId {
    /// This handler, with an argument for each of its parameters.
    #[inline]
    pub fn with(self, args: &[Value]) -> Successor<'_> {
        Successor { handler: self, args, weight: 0, is_cold: false }
    }
}

impl From<HandlerId> for Successor<'_> {
    #[inline]
    fn from(handler: HandlerId) -> Self {
        handler.with(&[])
    }
}

impl Successor<'_> {
    /// The same, but rarely taken. What only cold edges reach leaves the hot section.
    #[inline]
    pub fn cold(self) -> Self {
        Successor { is_cold: true, ..self }
    }

    /// The same, taken so often, relative to its siblings.
    #[inline]
    pub fn weighted(self, weight: u32) -> Self {
        Successor { weight, ..self }
    }
}

impl<M: Deref<Target = Module>> FunctionBuilder<M> {
    /// A new handler with parameters of these types. The current one stays current.
    #[inline]
    pub fn handler(&mut self, params: &[Type]) -> HandlerId {
        let handler = self.brand.put(self.function.add_handler());
        for &ty in params {
            self.add_param(handler, ty);
        }
        handler
    }

    /// A handler that is rarely entered, however it is reached.
    pub fn cold_handler(&mut self, params: &[Type]) -> HandlerId {
        let handler = self.handler(params);
        self.function[self.brand.strip(handler)].is_cold = true;
        handler
    }

    /// Gives a handler one more parameter. Every edge to it, past and future, needs an argument for that.
    #[inline]
    pub fn add_param(&mut self, handler: HandlerId, ty: Type) -> Value {
        let handler = self.raw_handler(handler);
        if !self.function.handlers.is_valid(handler) {
            return self.unknown_handler();
        }
        let param = self.function.add_param(handler, ty);
        self.function[param].position = self.position;
        self.brand.put(param)
    }

    /// A parameter of the function.
    #[inline]
    pub fn param(&mut self, index: usize) -> Value {
        self.handler_param(HandlerId::ENTRY, index)
    }

    /// A parameter of a handler, counted from 0.
    #[inline]
    pub fn handler_param(&mut self, handler: HandlerId, index: usize) -> Value {
        let handler = self.raw_handler(handler);
        let Some(params) = self.function.handlers.get(handler).map(|handler| handler.params) else {
            return self.unknown_handler();
        };
        let param = params.get(index, &self.function.lists).map(|param| self.brand.put(param));
        param.unwrap_or_else(|| self.misuse(format_args!("{handler} has no parameter {index}")))
    }

    /// Sends the instructions that follow to the end of this handler.
    #[inline]
    pub fn switch_to(&mut self, handler: HandlerId) {
        let handler = self.raw_handler(handler);
        if !self.function.handlers.is_valid(handler) {
            self.unknown_handler();
            return;
        }
        self.current = handler;
        self.is_open = !self.has_exit(handler);
    }

    /// The handler that takes the instructions. A checked operation moves on to a fresh one.
    #[inline]
    pub fn current(&self) -> HandlerId {
        if self.current == HandlerId::ENTRY { self.current } else { self.brand.put(self.current) }
    }

    /// Whether the current handler still takes instructions, having no exit yet.
    #[inline]
    pub fn is_open(&self) -> bool {
        self.is_open
    }

    /// Ends the current handler with any exit, exactly as given.
    #[inline]
    #[doc(hidden)]
    pub fn push_exit(&mut self, inst: Inst, edges: impl IntoIterator<Item = Edge>) -> Value {
        if !inst.op.is(Traits::EXIT) {
            return self.misuse(format_args!("`{}` cannot end a handler", inst.op.info().name));
        }
        let exit = self.append(inst);
        self.function[self.current].edges.extend(edges);
        self.is_open = false;
        exit
    }

    /// An edge for [`Self::push_exit`].
    #[inline]
    #[doc(hidden)]
    pub fn edge<'a>(&mut self, to: impl Into<Successor<'a>>) -> Edge {
        let Successor { handler, args, weight, is_cold } = to.into();
        Edge { target: self.raw_handler(handler), args: self.list(args), weight, is_cold }
    }

    /// Ends the handler, and goes to another.
    #[inline]
    pub fn jump<'a>(&mut self, to: impl Into<Successor<'a>>) {
        let edge = self.edge(to);
        self.push_exit(Inst::new(Op::Jump, Type::VOID, &[]), [edge]);
    }

    /// Ends the handler, and goes one of two ways by an `i1`, which must not be poison.
    #[inline]
    pub fn branch<'a>(
        &mut self,
        condition: Value,
        if_true: impl Into<Successor<'a>>,
        if_false: impl Into<Successor<'a>>,
    ) {
        let edges = [self.edge(if_true), self.edge(if_false)];
        self.push_exit(Inst::new(Op::Branch, Type::VOID, &[condition]), edges);
    }

    /// Goes to the case that equals `value`, whose numbers are cut to its width, or to the default.
    pub fn switch<'a, S: Into<Successor<'a>>>(
        &mut self,
        value: Value,
        default: impl Into<Successor<'a>>,
        cases: impl IntoIterator<Item = (i64, S)>,
    ) {
        let mask = self.type_of(value).mask() as u64;
        let edges = vec![self.edge(default)];
        self.dispatch(Op::Switch, value, edges, cases.into_iter().map(|(case, to)| (case as u64 & mask, to)));
    }

    /// Goes to the case whose [`Self::label`] is `address`.
    pub fn jump_indirect<'a, S: Into<Successor<'a>>>(
        &mut self,
        address: Value,
        labels: impl IntoIterator<Item = (u32, S)>,
    ) {
        let cases = labels.into_iter().map(|(number, to)| (number.into(), to));
        self.dispatch(Op::JumpIndirect, address, Vec::new(), cases);
    }

    /// Ends the handler, and returns a value for each of the function's results.
    #[inline]
    pub fn ret(&mut self, results: &[Value]) {
        let list = self.list(results);
        self.push_exit(Inst { list, ..Inst::new(Op::Return, Type::VOID, &[]) }, []);
    }

    /// Throws a value to the call that is waiting with this cell.
    pub fn throw_jump(&mut self, cell: Value, thrown: Value) {
        self.push_exit(Inst::new(Op::ThrowJump, Type::VOID, &[cell, thrown]), []);
    }

    /// Stops the program with a signal.
    #[inline]
    pub fn trap(&mut self) {
        self.push_exit(Inst::new(Op::Trap, Type::VOID, &[]), []);
    }

    /// Promises that the program never gets here.
    #[inline]
    pub fn unreachable(&mut self) {
        self.push_exit(Inst::new(Op::Unreachable, Type::VOID, &[]), []);
    }

    fn dispatch<'a, S: Into<Successor<'a>>>(
        &mut self,
        op: Op,
        value: Value,
        mut edges: Vec<Edge>,
        cases: impl Iterator<Item = (u64, S)>,
    ) {
        let cases = cases.map(|(value, to)| {
            edges.push(self.edge(to));
            Case { value, edge: edges.len() as u32 - 1 }
        });
        let cases = cases.collect();
        let cases = self.function.cases.push(cases);
        self.push_exit(Inst::new(op, Type::VOID, &[value]).with(cases), edges);
    }

    /// Requires an exit of each handler that has code or that an edge leads to, and ends the rest.
    pub(super) fn close_handlers(&mut self) {
        let mut unused = Vec::new();
        for handler in self.function.handlers.keys() {
            for index in 0..self.function[handler].edges.len() {
                let target = self.function[handler].edges[index].target;
                if self.function.handlers.get(target).is_none_or(|target| target.body.is_empty()) {
                    self.position = self.function.position(self.function.exit(handler));
                    if self.function.handlers.is_valid(target) {
                        self.misuse(format_args!("this leads to {target}, which was never built"));
                    } else {
                        self.unknown_handler();
                    }
                }
            }
            match self.function.body(handler).last() {
                Some(_) if self.has_exit(handler) => {}
                None if handler != HandlerId::ENTRY => unused.push(handler),
                last => {
                    self.position = last.map_or(self.position, |&last| self.function.position(last));
                    self.misuse(format_args!(
                        "{handler} does not end with an exit, such as `jump` or `return`"
                    ));
                }
            }
        }
        for handler in unused {
            self.function.append(handler, Inst::new(Op::Unreachable, Type::VOID, &[]));
        }
    }

    #[inline]
    fn has_exit(&self, handler: HandlerId) -> bool {
        self.function.body(handler).last().is_some_and(|&last| self.function[last].op.is(Traits::EXIT))
    }

    /// Every function's entry has the same id.
    #[inline]
    pub(super) fn raw_handler(&self, handler: HandlerId) -> HandlerId {
        if handler == HandlerId::ENTRY { handler } else { self.brand.strip(handler) }
    }

    fn unknown_handler(&mut self) -> Value {
        self.misuse(format_args!("this is not a handler of this function"))
    }
}
