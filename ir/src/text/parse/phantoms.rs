//! A body's debug information: `source`, `frame`, `at`, `phantom`, and the labels on names.
//!
//! Nothing here adds a value to the function, so its code is the same without them.

use super::body::{BodyReader, Local};
use super::mnemonics::Mnemonic;
use super::types::Path;
use crate::debug::{Binding, Expr, ExprId, Exprs, Form, Fragment, FrameId, Location, ProvenanceId, ScopeId};
use crate::text::lexer::{Kind, Token};
use crate::{Attribute, HandlerId, Op, Outcome, Packed, Result, Type};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// What the current body has said so far.
#[derive(Default)]
pub struct Notes<'s> {
    /// The source function, if the body has one.
    pub scope: Option<ScopeId>,
    frames: FxHashMap<&'s str, FrameId>,
    /// What each variable was bound to, if that was only once, and whether a phantom has used that.
    definitions: FxHashMap<ProvenanceId, (Option<ExprId>, bool)>,
}

impl<'s> BodyReader<'_, 's> {
    /// Reads the `source` line that may open a body.
    pub fn describe(&mut self) -> Result<()> {
        if self.input.is_second(Kind::Label) && self.input.eat_word("source") {
            self.notes.scope = Some(self.input.scope()?);
            self.input.end_of_line()?;
        } else {
            self.describe_text();
        }
        self.notes.scope.inspect(|&scope| self.builder.describe(scope));
        Ok(())
    }

    /// Reads the statement here if it is debug information.
    pub fn debug_statement(&mut self) -> Result<bool> {
        let Some(word @ ("at" | "frame" | "phantom")) = self.input.word() else { return Ok(false) };
        let token = self.input.bump();
        let function = self.own_scope(token)?;
        if word == "phantom" {
            self.phantom()?;
        } else if word == "frame" {
            let label = self.input.expect(Kind::Label, "a label")?;
            self.input.expect(Kind::Equals, "`=`")?;
            let call = self.input.expect_word("at").and_then(|()| self.location(function))?;
            let frame = self.builder.inlined_frame(call).expect("the body is described");
            if self.notes.frames.insert(self.input.text(label), frame).is_some() {
                return Err(label.error(format!("`{}` is defined twice", self.input.text(label))));
            }
        } else {
            let location = (!self.input.eat_word("none")).then(|| self.location(function)).transpose()?;
            self.builder.set_location(location);
        }
        Ok(true)
    }

    fn own_scope(&self, token: Token) -> Result<ScopeId> {
        self.notes.scope.filter(|_| self.input.own_text.is_none()).ok_or_else(|| {
            token.error("this function has no source").with_help("start its body with `source !FUNCTION`")
        })
    }

    fn location(&mut self, function: ScopeId) -> Result<Location> {
        let module = self.builder.module();
        let has_file = self.input.is(Kind::Label);
        let file_of = |scope| module.source.scopes[scope].line.map(|line| line.file);
        let mut line = self.input.line(module, file_of(function))?;
        let scope = if self.input.eat_word("in") { self.input.scope()? } else { function };
        line.file = file_of(scope).filter(|_| !has_file).unwrap_or(line.file);
        Ok(Location { line, scope, frame: self.frame()? })
    }

    fn frame(&mut self) -> Result<Option<FrameId>> {
        if !self.input.eat_word("inlined") {
            return Ok(None);
        }
        let label = self.input.expect(Kind::Label, "the label of a frame")?;
        let frame = self.notes.frames.get(self.input.text(label)).copied();
        frame.map(Some).ok_or_else(|| {
            label.error(format!("`{}` is not declared by an earlier `frame` line", self.input.text(label)))
        })
    }

    /// Binds the source variable whose label follows a name, if one does.
    #[inline]
    pub fn bind_source(&mut self, name: Token, local: Local, handler: HandlerId) -> Result<()> {
        let variable = match self.input.label_after(name) {
            Some(label) => self.own_scope(label).and_then(|_| self.input.source_variable(label))?,
            None if self.input.own_text.is_none() => return Ok(()),
            None => match self.text_variable(name, local) {
                Some(variable) => variable,
                None => return Ok(()),
            },
        };
        let value = self.weak_local(local);
        self.define(name, variable.into(), value, handler)
    }

    fn define(&mut self, token: Token, binding: Binding, value: ExprId, handler: HandlerId) -> Result<()> {
        let only = Some(value).filter(|_| binding == binding.variable.into());
        match self.notes.definitions.get_mut(&binding.variable) {
            Some((_, true)) => {
                return Err(token.error("a variable that a phantom has used cannot be bound again"));
            }
            Some((earlier, _)) => *earlier = None,
            None => drop(self.notes.definitions.insert(binding.variable, (only, false))),
        }
        self.builder.phantom_at(handler, self.builder.function().body(handler).len(), binding, value);
        Ok(())
    }

    fn phantom(&mut self) -> Result<()> {
        let label = self.input.expect(Kind::Label, "the label of a variable")?;
        let (variable, frame) = (self.input.source_variable(label)?, self.frame()?);
        let mut fragment = None;
        if self.input.eat_word("bytes") {
            let size = self.input.number(self.builder.module())?;
            let offset =
                self.input.expect_word("at").and_then(|()| self.input.number(self.builder.module()))?;
            fragment = Some(Fragment { offset, size });
        }
        self.input.expect(Kind::Equals, "`=`")?;
        let value = self.expr(None)?;
        self.define(label, Binding { variable, frame, fragment }, value, self.builder.current())
    }

    fn exprs(&mut self) -> &mut Exprs {
        self.builder.phantoms().expect("the body is described")
    }

    fn weak_local(&mut self, local: Local) -> ExprId {
        match local {
            Local::Value(value) => self.builder.weak(value),
            Local::Variable(variable) => {
                let ty = self.builder.function().variables[variable];
                self.exprs().variable(variable, ty)
            }
        }
    }

    /// `ty` is what a bare literal would be.
    fn expr(&mut self, ty: Option<Type>) -> Result<ExprId> {
        let token = self.input.peek();
        match (token.kind, self.input.text(token)) {
            (Kind::Local, _) => {
                let local = self.local(token)?;
                self.input.bump();
                Ok(self.weak_local(local))
            }
            (Kind::Global, _) => {
                self.input.symbol(self.builder.module()).map(|symbol| self.exprs().symbol(symbol))
            }
            (Kind::Label, text) => {
                let variable = self.input.source_variable(token)?;
                let Some((Some(value), is_used)) = self.notes.definitions.get_mut(&variable) else {
                    return Err(token.error(format!("`{text}` must be bound exactly once, before this")));
                };
                *is_used = true;
                self.input.bump();
                Ok(*value)
            }
            (Kind::Word, word)
                if self.input.is_second(Kind::OpenParen)
                    && !matches!(word, "bits" | "sizeof" | "alignof") =>
            {
                self.input.bump();
                self.application(token)
            }
            (Kind::Word, "record" | "field" | "tag") => self.record_expr(),
            (Kind::Word, "missing" | "poison") => self.input.expect(Kind::Word, "").map(|_| ExprId::MISSING),
            _ => self.literal(ty),
        }
    }

    fn literal(&mut self, ty: Option<Type>) -> Result<ExprId> {
        let ty = self.input.eat_type(self.builder.module()).or(ty);
        let number = self.input.untyped_number(self.builder.module(), "a phantom value")?;
        let untyped = || {
            number
                .token
                .error("nothing here gives this number a type")
                .with_help("write one before it, as in `i64 5`")
        };
        let ty = ty.filter(|ty| ty.bits() > 0).ok_or_else(untyped)?;
        number.bits(ty).map(|bits| self.exprs().number(ty, bits))
    }

    fn record_expr(&mut self) -> Result<ExprId> {
        let token = self.input.bump();
        let (op, path) = match self.input.text(token) {
            "record" => (Op::Record, Path::Variant),
            "field" => (Op::Field, Path::Field),
            _ => (Op::Tag, Path::Record),
        };
        let module = self.builder.module();
        let member = self.input.member(module, path)?;
        let whole = module.record_value_type(member.record).unwrap_or(Type::VOID);
        let fields = module.records[member.record].variants.get(usize::from(member.variant));
        let fields: Vec<Type> =
            fields.iter().flat_map(|variant| &variant.fields).map(|field| field.ty).collect();
        let (ty, wanted) = match op {
            Op::Record => (whole, fields),
            Op::Field => (fields[usize::from(member.field)], vec![whole]),
            _ => (Type::I32, vec![whole]),
        };
        let mut args = SmallVec::new();
        let has_list = self.input.eat(Kind::OpenParen);
        while has_list && self.input.has_more(Kind::CloseParen)? {
            args.push(self.expr(wanted.get(args.len()).copied())?);
        }
        if args.len() != wanted.len() {
            return Err(token.error(format!(
                "this takes {} in parentheses, not {}",
                wanted.len(),
                args.len()
            )));
        }
        Ok(self.exprs().add(Expr { form: Form::Apply(op, member.pack()), ty, args }))
    }

    /// Reads the parentheses after a word.
    fn application(&mut self, token: Token) -> Result<ExprId> {
        self.input.bump();
        let value = match self.input.text(token) {
            "memory" => self.expr(Some(Type::PTR)).map(|address| self.exprs().memory(address))?,
            "either" => {
                let (first, second) = (self.expr(None)?, self.input.comma().and_then(|()| self.expr(None))?);
                self.exprs().either(first, second)
            }
            "boxed" => {
                let size = self.input.number(self.builder.module())?;
                let contents = self.input.comma().and_then(|()| self.expr(None))?;
                self.exprs().add(Expr::new(Form::Boxed(size), Type::PTR, &[contents]))
            }
            "parts" => {
                let mut parts = Vec::new();
                while self.input.has_more(Kind::CloseParen)? {
                    let offset = self.input.number(self.builder.module())?;
                    parts.push((
                        offset,
                        self.input.expect(Kind::FatArrow, "`=>`").and_then(|_| self.expr(None))?,
                    ));
                }
                parts.sort_by_key(|&(offset, _)| offset);
                return Ok(self.exprs().parts(&parts));
            }
            word => match Mnemonic::read(token, word)?
                .filter(|it| Exprs::can_apply(it.op) && it.op.info().attribute != Attribute::Member)
            {
                Some(mnemonic) => self.operation(&mnemonic)?,
                None => return Err(token.error(format!("a phantom cannot use `{word}`"))),
            },
        };
        self.input.expect(Kind::CloseParen, "`)`").map(|_| value)
    }

    fn operation(&mut self, mnemonic: &Mnemonic) -> Result<ExprId> {
        let info = mnemonic.op.info();
        let (mut args, mut last) = (SmallVec::<[ExprId; 2]>::new(), None);
        for class in info.operands {
            if !args.is_empty() {
                self.input.comma()?;
            }
            let arg = self.expr(class.only_type().or(last))?;
            last = Some(self.exprs()[arg].ty).filter(|_| class.only_type().is_none());
            args.push(arg);
        }
        let attribute = match info.attribute {
            Attribute::Number => {
                self.input.comma().and_then(|()| self.input.number::<i64>(self.builder.module()))?.pack()
            }
            _ => mnemonic.condition.unwrap_or(0),
        };
        let ty = match info.result {
            Outcome::I1 => Some(Type::I1),
            Outcome::Ptr => Some(Type::PTR),
            Outcome::Same => last,
            _ => mnemonic.ty,
        };
        Ok(self.exprs().add(Expr {
            form: Form::Apply(mnemonic.op, attribute),
            ty: ty.unwrap_or(Type::VOID),
            args,
        }))
    }
}
