//! Reads a function's handlers, and binds its names.
//!
//! The text may have the handlers in any order. Each is read after one that leads to it, and so after
//! all that dominate it. Every name is then known, with its type, before its uses.

use super::ParseOptions;
use super::input::Input;
use super::phantoms::Notes;
use crate::text::lexer::{Kind, Token};
use crate::text::{NameMap, RESERVED_HANDLER_NAMES, is_numbered};
use crate::{Error, FunctionBuilder, HandlerId, Module, Op, Result, Symbol, Value, Variable};
use cranelift_entity::EntityRef;
use smallvec::SmallVec;
use std::cmp::Reverse;
use std::collections::BinaryHeap;

/// A body that is yet to be read.
pub struct Body {
    pub symbol: Symbol,
    pub params: Vec<Option<Token>>,
    /// The token after its `{`.
    pub start: usize,
    /// How many tokens it has, at most.
    pub length: usize,
}

const TOKENS_PER_NAME: usize = 12;

/// The names of the current function. The tables serve one function after another.
#[derive(Default)]
pub struct Locals<'s> {
    values: NameMap<'s, Local>,
    handlers: NameMap<'s, HandlerId>,
    /// By handler: those of the text come first, in its order.
    spans: Vec<Span>,
    /// Handlers that an edge leads to, and that have not been read. The earliest goes first.
    pending: BinaryHeap<Reverse<HandlerId>>,
}

#[derive(Clone, Copy)]
pub enum Local {
    Value(Value),
    Variable(Variable),
}

/// The tokens of a handler's statements.
struct Span {
    start: usize,
    end: usize,
    is_reached: bool,
}

pub struct BodyReader<'r, 's> {
    pub input: &'r mut Input<'s>,
    pub builder: FunctionBuilder<&'r mut Module>,
    pub symbol: Symbol,
    /// The edge being read is a checked operation's, so `wrapped` may stand on it.
    pub may_wrap: bool,
    pub notes: Notes<'s>,
    locals: &'r mut Locals<'s>,
}

/// What an instruction gives.
pub type Results = SmallVec<[Value; 2]>;

pub fn read<'s>(
    input: &mut Input<'s>,
    module: &mut Module,
    locals: &mut Locals<'s>,
    body: Body,
    options: &ParseOptions,
) -> Result<()> {
    locals.handlers.reset(32);
    locals.spans.clear();
    input.seek(body.start);
    let mut builder = FunctionBuilder::with_raw_ids(&mut *module, body.symbol);
    if options.keeps_variables {
        builder.keep_variables();
    }
    let mut reader =
        BodyReader { input, builder, symbol: body.symbol, may_wrap: false, notes: Notes::default(), locals };
    reader.locals.values.reset(body.length / TOKENS_PER_NAME);
    reader.describe()?;
    for (index, name) in body.params.into_iter().enumerate() {
        let param = reader.builder.param(index);
        name.map_or(Ok(()), |name| reader.bind_in(HandlerId::ENTRY, name, Local::Value(param)))?;
    }
    reader.find_handlers()?;
    for handler in (0..reader.locals.spans.len()).map(HandlerId::new) {
        reader.reach(handler);
        while let Some(Reverse(handler)) = reader.locals.pending.pop() {
            reader.handler(handler)?;
        }
    }
    reader.builder.define()?;
    if input.own_text.is_some() {
        let trail = module.bodies[body.symbol].as_mut().and_then(|function| function.trail.as_mut());
        trail.into_iter().for_each(|trail| trail.nest_scopes(&mut module.source));
    }
    Ok(())
}

impl<'s> BodyReader<'_, 's> {
    /// Reads the headers, and passes over the statements between them.
    fn find_handlers(&mut self) -> Result<()> {
        let mut start = self.input.place();
        loop {
            while !self.is_header() && !self.input.is(Kind::CloseBrace) {
                self.skip_statement();
            }
            self.locals.spans.push(Span { start, end: self.input.place(), is_reached: false });
            if self.input.eat(Kind::CloseBrace) {
                return self.input.end_of_line();
            }
            self.header()?;
            self.input.eat(Kind::Newline);
            start = self.input.place();
        }
    }

    #[inline]
    fn is_header(&self) -> bool {
        let is_labelled = |tokens: &[Token]| match tokens {
            [_, colon, ..] if colon.kind == Kind::Colon => true,
            [_, open, rest @ ..] if open.kind == Kind::OpenParen => {
                let end = rest.iter().position(|token| token.kind == Kind::CloseParen);
                end.is_some_and(|end| {
                    rest[end + 1].kind == Kind::Colon || rest[..end].iter().any(|t| t.kind == Kind::Colon)
                })
            }
            _ => false,
        };
        self.input.word().is_some_and(|word| word == "cold" || is_labelled(self.input.rest()))
    }

    fn skip_statement(&mut self) {
        let mut depth = 0;
        let length = self.input.rest().iter().position(|token| {
            match token.kind {
                Kind::OpenBrace => depth += 1,
                Kind::CloseBrace if depth > 0 => depth -= 1,
                Kind::CloseBrace | Kind::Newline => return depth == 0,
                _ => {}
            }
            false
        });
        self.input.seek(self.input.place() + length.unwrap_or(0));
        self.input.eat(Kind::Newline);
    }

    fn header(&mut self) -> Result<()> {
        let is_cold = self.input.is_second(Kind::Word) && self.input.eat_word("cold");
        let token = self.input.expect(Kind::Word, "a handler's name")?;
        let name = self.input.text(token);
        if RESERVED_HANDLER_NAMES.contains(&name) {
            return Err(token.error(format!("`{name}` cannot name a handler")));
        }
        self.builder.set_position(token.position());
        let handler = if is_cold { self.builder.cold_handler(&[]) } else { self.builder.handler(&[]) };
        if !self.locals.handlers.insert(name.as_bytes(), handler) {
            return Err(token.error(format!("the handler `{name}` is defined twice")));
        }
        if !is_numbered(name, "h") {
            self.builder.name_handler(handler, name);
        }
        if self.input.eat(Kind::OpenParen) {
            while self.input.has_more(Kind::CloseParen)? {
                let name = self.input.param_name()?;
                let ty = self.input.value_type(self.builder.module())?;
                let param = self.builder.add_param(handler, ty);
                name.map_or(Ok(()), |name| self.bind_in(handler, name, Local::Value(param)))?;
            }
        }
        self.input.expect(Kind::Colon, "`:`").map(drop)
    }

    /// Reads the name of a handler that an edge leads to.
    pub fn target(&mut self) -> Result<HandlerId> {
        let token = self.input.expect(Kind::Word, "a handler")?;
        let Some(handler) = self.locals.handlers.get(self.input.bytes(token)) else {
            let name = self.input.text(token);
            let error = token.error(format!("there is no handler `{name}`"));
            return Err(error.suggesting(
                "",
                name,
                self.locals.handlers.names(|_| true).iter().map(String::as_str),
            ));
        };
        self.reach(handler);
        Ok(handler)
    }

    fn reach(&mut self, handler: HandlerId) {
        if !std::mem::replace(&mut self.locals.spans[handler.index()].is_reached, true) {
            self.locals.pending.push(Reverse(handler));
        }
    }

    fn handler(&mut self, handler: HandlerId) -> Result<()> {
        let Span { start, end, .. } = self.locals.spans[handler.index()];
        self.builder.switch_to(handler);
        self.input.seek(start);
        if handler != HandlerId::ENTRY {
            self.builder.set_location(None);
        }
        while self.input.place() < end {
            if !self.builder.is_open() {
                let error = Error::new(self.input.peek().position(), "this follows the exit of its handler");
                return Err(error.with_help("start a new handler before it, with `name:`"));
            }
            self.builder.set_position(self.input.peek().position());
            self.locate_text();
            self.statement()?;
            self.input.end_of_line()?;
        }
        if !self.builder.is_open() {
            return Ok(());
        }
        let next = HandlerId::new(handler.index() + 1);
        if self.input.is(Kind::CloseBrace) {
            Err(self.input.peek().error("the last handler has no exit").with_help("end it with `return`"))
        } else if handler == HandlerId::ENTRY
            && start == end
            && self.builder.function().params(next).is_empty()
        {
            // A header on the first line starts an ordinary handler, to which the entry jumps.
            self.builder.jump(next);
            self.reach(next);
            Ok(())
        } else {
            let error = Error::new(self.input.peek().position(), "the handler before this has no exit");
            Err(error.with_help("control does not fall through: end it with a `jump`"))
        }
    }

    fn statement(&mut self) -> Result<()> {
        if let &[name @ Token { kind: Kind::Local, .. }, Token { kind: Kind::Equals, .. }, ..] =
            self.input.rest()
        {
            self.input.seek(self.input.place() + 2);
            return self.assignment(&[name]);
        }
        if self.input.eat_word("var") {
            return self.variable();
        }
        if self.debug_statement()? {
            return Ok(());
        }
        let mut names = SmallVec::<[Token; 2]>::new();
        while self.input.is(Kind::Local) || self.input.word() == Some("_") {
            names.push(self.input.bump());
            self.input.eat(Kind::Label);
            if !self.input.eat(Kind::Comma) {
                self.input.expect(Kind::Equals, "`=`")?;
                return self.assignment(&names);
            }
        }
        if names.is_empty() { self.instruction().map(drop) } else { Err(self.input.unexpected("a name")) }
    }

    fn variable(&mut self) -> Result<()> {
        let name = self.input.param_name()?.ok_or_else(|| self.input.unexpected("a name, such as `%x`"))?;
        let ty = self.input.value_type(self.builder.module())?;
        let variable = self.builder.variable(ty);
        self.declare(name, Local::Variable(variable))?;
        if self.input.eat(Kind::Equals) {
            self.assignment(&[name])?;
        }
        self.bind_source(name, Local::Variable(variable), self.builder.current())
    }

    #[inline(always)]
    fn assignment(&mut self, names: &[Token]) -> Result<()> {
        let results = if self.is_instruction() {
            self.instruction()?
        } else {
            let ty =
                self.variable_named(names[0]).map(|variable| self.builder.function().variables[variable]);
            [self.value(ty)?].into_iter().collect()
        };
        if results.len() != names.len() {
            let (count, plural) = (results.len(), if results.len() == 1 { "" } else { "s" });
            return Err(Error::new(
                names[0].position(),
                format!("this gives {count} result{plural}, not {}", names.len()),
            ));
        }
        for (&name, value) in
            names.iter().zip(results.iter().copied()).filter(|(name, _)| name.kind == Kind::Local)
        {
            match self.variable_named(name) {
                Some(variable) => self.builder.set(variable, value),
                None => self.bind_in(self.builder.current(), name, Local::Value(value))?,
            }
        }
        Ok(())
    }

    #[inline]
    fn variable_named(&self, name: Token) -> Option<Variable> {
        if self.builder.function().variables.is_empty() {
            return None;
        }
        let Local::Variable(variable) = self.locals.values.get(self.input.bytes(name))? else { return None };
        Some(variable)
    }

    #[inline(always)]
    pub fn value_named(&self, name: Token) -> Option<Value> {
        let Local::Value(value) = self.locals.values.get(self.input.bytes(name))? else { return None };
        Some(value)
    }

    /// `handler` is where it is defined.
    #[inline]
    fn bind_in(&mut self, handler: HandlerId, token: Token, local: Local) -> Result<()> {
        self.declare(token, local).and_then(|()| self.bind_source(token, local, handler))
    }

    fn declare(&mut self, token: Token, local: Local) -> Result<()> {
        let name = self.input.text(token);
        if !self.locals.values.insert(name.as_bytes(), local) {
            let help = format!("to assign it again, declare it first: `var {name}: TYPE`");
            return Err(token.error(format!("`{name}` is defined twice")).with_help(help));
        }
        if let Local::Value(value) = local
            && !is_numbered(name, "%")
        {
            let function = self.builder.function_mut();
            let inst = function[value];
            if inst.op == Op::Slot && function.names.slots.get(inst.get()).is_none() {
                function.names.slots.set(inst.get(), &name[1..]);
            } else if !inst.op.is_constant() && function.names.values.get(value).is_none() {
                function.names.values.set(value, &name[1..]);
            }
        }
        Ok(())
    }

    /// The value that a name has here.
    #[inline]
    pub fn look_up(&mut self, token: Token) -> Result<Value> {
        Ok(match self.local(token)? {
            Local::Value(value) => value,
            Local::Variable(variable) => self.builder.get(variable),
        })
    }

    #[inline]
    pub fn local(&mut self, token: Token) -> Result<Local> {
        self.locals.values.get(self.input.bytes(token)).ok_or_else(|| self.undefined(token))
    }

    #[cold]
    fn undefined(&mut self, token: Token) -> Error {
        let (name, spans) = (self.input.text(token), &self.locals.spans);
        self.input.seek(spans[0].start);
        let tokens = &self.input.rest()[..spans[spans.len() - 1].end - spans[0].start];
        let defines = |pair: &[Token]| {
            self.input.text(pair[0]) == name && matches!(pair[1].kind, Kind::Equals | Kind::Colon)
        };
        if tokens.windows(2).any(defines) {
            return Error::not_dominated(&format!("`{name}`"))
                .or_at(token.position())
                .with_length(name.len());
        }
        token.error(format!("`{name}` is not defined")).suggesting(
            "",
            name,
            self.locals.values.names(|_| true).iter().map(String::as_str),
        )
    }
}
