//! A compiler for Tiny, the language of `docs/tutorial.md`. It prints a program's assembly:
//!
//!     cargo run --example tiny examples/fibonacci.tiny

use logos::Logos;
use nilas::ir::{
    Checked, FunctionBuilder, HandlerId, IntCond, LayoutId, Linkage, Module, Position, Signature, Symbol,
    Type, Value, Variable,
};
use nilas::{Error, Options, Result};
use std::collections::HashMap;
use std::process::ExitCode;

fn main() -> ExitCode {
    let Some(path) = std::env::args().nth(1) else {
        eprintln!("usage: tiny PROGRAM.tiny");
        return ExitCode::FAILURE;
    };
    let source =
        std::fs::read_to_string(&path).map_err(|error| format!("error: cannot read {path}: {error}"));
    match source.and_then(|source| compile(&source).map_err(|error| error.render(&path, &source))) {
        Ok(assembly) => print!("{assembly}"),
        Err(message) => {
            eprintln!("{message}");
            return ExitCode::FAILURE;
        }
    }
    ExitCode::SUCCESS
}

pub fn compile(source: &str) -> Result<String> {
    let mut module = Module::default();
    let printf = module.import_function("printf", Signature::new(&[Type::PTR], &[Type::I32]).variadic())?;
    let main = module.declare_function("main", Signature::new(&[], &[Type::I32]), Linkage::Export)?;

    let mut builder = FunctionBuilder::new(&mut module, main);
    let overflow = builder.handler(&[Type::I64]);
    let (tokens, structs, names) = (tokenize(source)?, HashMap::new(), HashMap::new());
    Compiler { tokens, builder, printf, overflow, structs, names }.program()?;
    nilas::compile(module, &Options::default())
}

#[derive(Logos, Clone, Copy, PartialEq)]
#[logos(skip r"\s+")]
enum Kind {
    #[regex("[A-Za-z_][A-Za-z0-9_]*")]
    Name,
    #[regex("[0-9]+")]
    Number,
    #[regex(r#""[^"]*""#)]
    String,
    #[regex(r"[-+*/<=;,.(){}]")]
    Sign,
    End,
}

#[derive(Clone, Copy)]
struct Token<'s> {
    kind: Kind,
    text: &'s str,
    line: i128,
    position: Position,
}

impl Token<'_> {
    fn error(self, message: impl Into<String>) -> Error {
        Error::new(self.position, message).with_length(self.text.len())
    }
}

/// The tokens, last first.
fn tokenize(source: &str) -> Result<Vec<Token<'_>>> {
    let (mut tokens, mut line, mut counted) = (Vec::new(), 1, 0);
    for (kind, span) in Kind::lexer(source).spanned().chain([(Ok(Kind::End), source.len()..source.len())]) {
        line += source[counted..span.start].matches('\n').count() as i128;
        counted = span.start;
        let position = Position(span.start as u32);
        let kind = kind.map_err(|()| Error::new(position, "unexpected character"))?;
        tokens.push(Token { kind, text: &source[span], line, position });
    }
    tokens.reverse();
    Ok(tokens)
}

#[derive(Clone, Copy)]
enum Binding {
    Variable(Variable),
    Struct { layout: LayoutId, address: Value },
}

/// What can be read and assigned.
enum Place {
    Variable(Variable),
    Field(Value),
}

/// Parses and builds in one pass.
struct Compiler<'s, 'm> {
    tokens: Vec<Token<'s>>,
    builder: FunctionBuilder<&'m mut Module>,
    printf: Symbol,
    /// Takes the number of the line on which arithmetic failed.
    overflow: HandlerId,
    structs: HashMap<&'s str, LayoutId>,
    names: HashMap<&'s str, Binding>,
}

impl<'s> Compiler<'s, '_> {
    fn program(mut self) -> Result<()> {
        while self.peek().kind != Kind::End {
            self.statement()?;
        }
        let success = self.builder.int(Type::I32, 0);
        self.builder.ret(&[success]);

        self.builder.switch_to(self.overflow);
        let line = self.builder.handler_param(self.overflow, 0);
        let format = self.builder.string("arithmetic fails on line %ld\n");
        self.builder.call(self.printf, &[format, line]);
        let failure = self.builder.int(Type::I32, 1);
        self.builder.ret(&[failure]);
        self.builder.define()
    }

    fn statement(&mut self) -> Result<()> {
        let first = self.next();
        match first.text {
            "struct" => return self.struct_declaration(),
            "while" => return self.while_loop(),
            "if" => return self.guarded(None),
            "let" => self.binding()?,
            "printf" => self.print()?,
            _ => self.assignment(first)?,
        }
        self.expect(";")
    }

    fn struct_declaration(&mut self) -> Result<()> {
        let name = self.name()?.text;
        let word = self.builder.module_mut().scalar_layout(Type::I64);
        let mut fields = Vec::new();
        self.expect("{")?;
        while fields.is_empty() || self.eat(",") {
            fields.push((self.name()?.text, word));
        }
        let layout = self.builder.module_mut().struct_layout(name, &fields)?;
        self.structs.insert(name, layout);
        self.expect("}")
    }

    fn while_loop(&mut self) -> Result<()> {
        let test = self.builder.handler(&[]);
        self.builder.jump(test);
        self.builder.switch_to(test);
        self.guarded(Some(test))
    }

    /// A comparison and a block, after which control goes to `then`, or else to the next statement.
    fn guarded(&mut self, then: Option<HandlerId>) -> Result<()> {
        let left = self.sum()?;
        self.expect("<")?;
        let right = self.sum()?;
        let is_less = self.builder.icmp(IntCond::Slt, left, right);
        let (body, after) = (self.builder.handler(&[]), self.builder.handler(&[]));
        self.builder.branch(is_less, body, after);
        self.builder.switch_to(body);
        self.block()?;
        self.builder.jump(then.unwrap_or(after));
        self.builder.switch_to(after);
        Ok(())
    }

    fn block(&mut self) -> Result<()> {
        let outer = self.names.clone();
        self.expect("{")?;
        while !self.eat("}") {
            self.statement()?;
        }
        self.names = outer;
        Ok(())
    }

    fn binding(&mut self) -> Result<()> {
        let name = self.name()?.text;
        self.expect("=")?;
        let binding = if self.eat("new") {
            let token = self.name()?;
            let layout =
                *self.structs.get(token.text).ok_or_else(|| token.error("there is no such struct"))?;
            let address = self.builder.slot(layout);
            self.builder.fill(address, 0, self.builder.module().layouts[layout].size as i64);
            Binding::Struct { layout, address }
        } else {
            let value = self.sum()?;
            let variable = self.builder.variable(self.builder.type_of(value));
            self.builder.set(variable, value);
            Binding::Variable(variable)
        };
        self.names.insert(name, binding);
        Ok(())
    }

    fn print(&mut self) -> Result<()> {
        let mut args = Vec::new();
        self.expect("(")?;
        while args.is_empty() || self.eat(",") {
            args.push(self.sum()?);
        }
        self.builder.call(self.printf, &args);
        self.expect(")")
    }

    fn assignment(&mut self, name: Token) -> Result<()> {
        let place = self.place(name)?;
        self.expect("=")?;
        let value = self.sum()?;
        match place {
            Place::Variable(variable) => self.builder.set(variable, value),
            Place::Field(_) if self.builder.type_of(value) != Type::I64 => {
                return Err(name.error("a field holds a number"));
            }
            Place::Field(address) => self.builder.store(address, value),
        }
        Ok(())
    }

    fn place(&mut self, name: Token) -> Result<Place> {
        match *self.names.get(name.text).ok_or_else(|| name.error("expected a name that is defined"))? {
            Binding::Variable(variable) => Ok(Place::Variable(variable)),
            Binding::Struct { layout, address } => {
                self.expect(".")?;
                let field = self.name()?.text;
                Ok(Place::Field(self.builder.field_address(layout, address, field)))
            }
        }
    }

    fn sum(&mut self) -> Result<Value> {
        self.chain([("+", Checked::Add), ("-", Checked::Sub)], Self::product)
    }

    fn product(&mut self) -> Result<Value> {
        self.chain([("*", Checked::Mul), ("/", Checked::Sdiv)], Self::atom)
    }

    fn chain(
        &mut self,
        operators: [(&str, Checked); 2],
        operand: fn(&mut Self) -> Result<Value>,
    ) -> Result<Value> {
        let mut left = operand(self)?;
        while let Some((_, operation)) = operators.into_iter().find(|(sign, _)| self.peek().text == *sign) {
            let (sign, right) = (self.next(), operand(self)?);
            self.builder.set_position(sign.position);
            let line = self.builder.int(Type::I64, sign.line);
            left = self.builder.checked(operation, left, right, self.overflow.with(&[line]));
        }
        Ok(left)
    }

    fn atom(&mut self) -> Result<Value> {
        let token = self.next();
        Ok(match token.kind {
            Kind::Number => {
                let number: i64 = token.text.parse().map_err(|_| token.error("this number is too large"))?;
                self.builder.int(Type::I64, number.into())
            }
            Kind::String => self.builder.string(token.text.trim_matches('"').replace("\\n", "\n")),
            Kind::Sign if token.text == "(" => {
                let inner = self.sum()?;
                self.expect(")")?;
                inner
            }
            _ => match self.place(token)? {
                Place::Variable(variable) => self.builder.get(variable),
                Place::Field(address) => self.builder.load(Type::I64, address),
            },
        })
    }

    fn peek(&self) -> Token<'s> {
        self.tokens[self.tokens.len() - 1]
    }

    fn next(&mut self) -> Token<'s> {
        let token = self.peek();
        self.tokens.pop_if(|token| token.kind != Kind::End);
        self.builder.set_position(token.position);
        token
    }

    fn eat(&mut self, text: &str) -> bool {
        self.tokens.pop_if(|token| token.text == text).is_some()
    }

    fn expect(&mut self, text: &str) -> Result<()> {
        if self.eat(text) { Ok(()) } else { Err(self.peek().error(format!("expected `{text}`"))) }
    }

    fn name(&mut self) -> Result<Token<'s>> {
        let token = self.next();
        if token.kind == Kind::Name { Ok(token) } else { Err(token.error("expected a name")) }
    }
}
