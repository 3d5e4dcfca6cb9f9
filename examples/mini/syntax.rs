//! Reads a Mini program. Nothing here concerns nilas but the errors.

use logos::Logos;
use nilas::ir::Position;
use nilas::{Error, Result};

pub struct Expr<'s> {
    pub token: Token<'s>,
    pub form: Form<'s>,
}

type Part<'s> = Box<Expr<'s>>;

pub enum Form<'s> {
    Number(i64),
    Name,
    /// The token is the operator.
    Binary(Part<'s>, Part<'s>),
    Apply(Part<'s>, Part<'s>),
    /// Its body knows it by its name, if it is `rec`.
    Function {
        name: &'s str,
        is_recursive: bool,
        parameter: &'s str,
        body: Part<'s>,
    },
    Let {
        name: &'s str,
        value: Part<'s>,
        body: Part<'s>,
    },
    If {
        condition: Part<'s>,
        yes: Part<'s>,
        no: Part<'s>,
    },
    /// The token is the constructor.
    Construct(Vec<Expr<'s>>),
    Match(Part<'s>, Vec<Arm<'s>>),
    Try {
        body: Part<'s>,
        name: &'s str,
        handler: Part<'s>,
    },
    Raise(Part<'s>),
    Print(Part<'s>),
}

pub struct Arm<'s> {
    pub constructor: &'s str,
    pub fields: Vec<&'s str>,
    pub body: Expr<'s>,
}

#[derive(Logos, Clone, Copy, PartialEq)]
#[logos(skip r"\s+")]
enum Kind {
    #[regex("[a-z_][A-Za-z0-9_]*")]
    Name,
    #[regex("[A-Z][A-Za-z0-9_]*")]
    Constructor,
    #[regex("[0-9]{1,18}")]
    Number,
    #[regex("let|rec|in|fun|if|then|else|match|try|with|end|raise|print|->|[-+*<=|,()]", priority = 9)]
    Reserved,
    End,
}

#[derive(Clone, Copy)]
pub struct Token<'s> {
    kind: Kind,
    pub text: &'s str,
    pub line: u32,
    position: Position,
}

impl Token<'_> {
    pub fn error(self, message: impl Into<String>) -> Error {
        Error::new(self.position, message).with_length(self.text.len())
    }
}

pub fn parse(source: &str) -> Result<Expr<'_>> {
    let (mut tokens, mut line, mut counted) = (Vec::new(), 1, 0);
    for (kind, span) in Kind::lexer(source).spanned().chain([(Ok(Kind::End), source.len()..source.len())]) {
        line += source[counted..span.start].matches('\n').count() as u32;
        counted = span.start;
        let position = Position(span.start as u32);
        let kind = kind.map_err(|()| Error::new(position, "unexpected character"))?;
        tokens.push(Token { kind, text: &source[span], line, position });
    }
    tokens.reverse();
    let mut parser = Parser(tokens);
    let program = parser.expression()?;
    parser.take(Kind::End, "the end").map(|_| *program)
}

/// The tokens, last first.
struct Parser<'s>(Vec<Token<'s>>);

impl<'s> Parser<'s> {
    fn expression(&mut self) -> Result<Part<'s>> {
        let token = self.peek();
        let form = if self.eat("let") {
            let (is_recursive, name) = (self.eat("rec"), self.name()?);
            let mut value = self.function(name, "=")?;
            if let Form::Function { is_recursive: own, .. } = &mut value.form {
                *own = is_recursive;
            }
            Form::Let { name, value, body: self.after("in")? }
        } else if self.eat("fun") {
            return self.function("lambda", "->");
        } else if self.eat("if") {
            Form::If { condition: self.expression()?, yes: self.after("then")?, no: self.after("else")? }
        } else if self.eat("try") {
            let body = self.expression()?;
            self.expect("with")?;
            Form::Try { body, name: self.name()?, handler: self.after("->")? }
        } else if self.eat("match") {
            Form::Match(self.expression()?, self.arms()?)
        } else {
            return self.operators(&[&["<", "="], &["+", "-"], &["*"]]);
        };
        Ok(Box::new(Expr { token, form }))
    }

    /// Any parameters, the sign and the body. Each parameter makes a function of its own.
    fn function(&mut self, name: &'s str, sign: &str) -> Result<Part<'s>> {
        let token = self.peek();
        if token.kind != Kind::Name {
            return self.after(sign);
        }
        let (parameter, body) = (self.name()?, self.function(name, sign)?);
        Ok(Box::new(Expr { token, form: Form::Function { name, is_recursive: false, parameter, body } }))
    }

    fn arms(&mut self) -> Result<Vec<Arm<'s>>> {
        let mut arms = Vec::new();
        self.expect("with")?;
        while self.eat("|") {
            let constructor = self.take(Kind::Constructor, "a constructor")?.text;
            arms.push(Arm { constructor, fields: self.fields(Self::name)?, body: *self.after("->")? });
        }
        self.expect("end").map(|()| arms)
    }

    /// The loosest level comes first, and application is tighter than all.
    fn operators(&mut self, levels: &[&[&str]]) -> Result<Part<'s>> {
        let Some((signs, tighter)) = levels.split_first() else { return self.application() };
        let mut left = self.operators(tighter)?;
        while let Some(token) = self.0.pop_if(|token| signs.contains(&token.text)) {
            left = Box::new(Expr { token, form: Form::Binary(left, self.operators(tighter)?) });
        }
        Ok(left)
    }

    fn application(&mut self) -> Result<Part<'s>> {
        let mut callee = self.atom()?;
        while !matches!(self.peek().kind, Kind::Reserved | Kind::End) || self.peek().text == "(" {
            callee = Box::new(Expr { token: self.peek(), form: Form::Apply(callee, self.atom()?) });
        }
        Ok(callee)
    }

    fn atom(&mut self) -> Result<Part<'s>> {
        let token = self.peek();
        self.0.pop_if(|token| token.kind != Kind::End);
        let form = match (token.kind, token.text) {
            (Kind::Number, digits) => Form::Number(digits.parse().expect("18 digits fit")),
            (Kind::Name, _) => Form::Name,
            (Kind::Constructor, _) => Form::Construct(self.fields(|parser| Ok(*parser.expression()?))?),
            (_, "raise") => Form::Raise(self.atom()?),
            (_, "print") => Form::Print(self.atom()?),
            (_, "(") => return self.expression().and_then(|inner| self.expect(")").map(|()| inner)),
            _ => return Err(token.error("expected an expression")),
        };
        Ok(Box::new(Expr { token, form }))
    }

    fn fields<T>(&mut self, field: fn(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut fields = Vec::new();
        while self.eat(if fields.is_empty() { "(" } else { "," }) {
            fields.push(field(self)?);
        }
        if fields.is_empty() { Ok(fields) } else { self.expect(")").map(|()| fields) }
    }

    fn after(&mut self, text: &str) -> Result<Part<'s>> {
        self.expect(text)?;
        self.expression()
    }

    fn name(&mut self) -> Result<&'s str> {
        self.take(Kind::Name, "a name").map(|token| token.text)
    }

    fn take(&mut self, kind: Kind, what: &str) -> Result<Token<'s>> {
        self.0.pop_if(|token| token.kind == kind).ok_or_else(|| self.peek().error(format!("expected {what}")))
    }

    fn expect(&mut self, text: &str) -> Result<()> {
        if self.eat(text) { Ok(()) } else { Err(self.peek().error(format!("expected `{text}`"))) }
    }

    fn eat(&mut self, text: &str) -> bool {
        self.0.pop_if(|token| token.text == text).is_some()
    }

    fn peek(&self) -> Token<'s> {
        self.0[self.0.len() - 1]
    }
}

impl<'s> Expr<'s> {
    /// Whether the name is used here, and not for something that is bound here.
    pub fn needs(&self, wanted: &str) -> bool {
        let under = |names: &[&str], inner: &Expr| !names.contains(&wanted) && inner.needs(wanted);
        match &self.form {
            Form::Number(_) => false,
            Form::Name => self.token.text == wanted,
            Form::Binary(a, b) | Form::Apply(a, b) => a.needs(wanted) || b.needs(wanted),
            Form::Function { name, is_recursive: true, parameter, body } => under(&[name, parameter], body),
            Form::Function { parameter, body, .. } => under(&[parameter], body),
            Form::Let { name, value: first, body: rest } | Form::Try { body: first, name, handler: rest } => {
                first.needs(wanted) || under(&[name], rest)
            }
            Form::If { condition, yes, no } => [condition, yes, no].iter().any(|part| part.needs(wanted)),
            Form::Construct(fields) => fields.iter().any(|field| field.needs(wanted)),
            Form::Match(subject, arms) => {
                subject.needs(wanted) || arms.iter().any(|arm| under(&arm.fields, &arm.body))
            }
            Form::Raise(operand) | Form::Print(operand) => operand.needs(wanted),
        }
    }
}
