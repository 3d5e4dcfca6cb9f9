//! Exits and their edges, and the checked operations, which have an edge too.

use super::body::BodyReader;
use super::mnemonics::unknown_operation;
use super::operands::Operand;
use crate::text::lexer::{Kind, Token};
use crate::text::scalar_named;
use crate::{Case, Checked, Edge, Error, HandlerId, Inst, Op, Result, Successor, Type, Value};
use smallvec::SmallVec;

type Values = SmallVec<[Value; 8]>;

/// An edge as it is written.
struct Destination {
    handler: HandlerId,
    args: Values,
    weight: u32,
    is_cold: bool,
}

impl Destination {
    fn successor(&self) -> Successor<'_> {
        Successor { handler: self.handler, args: &self.args, weight: self.weight, is_cold: self.is_cold }
    }
}

impl BodyReader<'_, '_> {
    pub fn exit(&mut self, op: Op, ty: Option<Type>) -> Result<()> {
        let inst = Inst::new(op, Type::VOID, &self.operands_like(op, ty)?);
        let mut edges = SmallVec::<[Edge; 2]>::new();
        match op {
            Op::Return => return self.return_values(),
            Op::Switch | Op::JumpIndirect => return self.arms(inst),
            Op::Jump => edges.push(self.edge()?),
            Op::Branch => {
                for _ in 0..2 {
                    self.input.expect(Kind::Comma, "`,` and a handler")?;
                    edges.push(self.edge()?);
                }
            }
            _ => {}
        }
        self.builder.push_exit(inst, edges);
        Ok(())
    }

    fn return_values(&mut self) -> Result<()> {
        let mut values = Values::new();
        while if values.is_empty() { !self.input.is_end_of_line() } else { self.input.eat(Kind::Comma) } {
            let result = self.own_signature().results.get(values.len());
            let (ty, operand) = (result.map(|result| result.ty), self.operand()?);
            values.push(self.listed(operand, ty)?);
        }
        self.builder.ret(&values);
        Ok(())
    }

    /// Reads `{ 1, 2 => a, else => b }`. The `else` of a `switch` is its edge 0.
    fn arms(&mut self, inst: Inst) -> Result<()> {
        let is_switch = inst.op == Op::Switch;
        let ty = if is_switch { self.builder.type_of(inst.args[0]) } else { Type::I32 };
        let (mut edges, mut default, mut cases) = (Vec::new(), None, Vec::new());
        let brace = self.input.expect(Kind::OpenBrace, "`{` and cases")?;
        while self.input.has_more(Kind::CloseBrace)? {
            let (first, mut otherwise) = (cases.len(), None);
            while !self.input.is(Kind::FatArrow) {
                if is_switch && self.input.word() == Some("else") {
                    otherwise = Some(self.input.bump());
                } else {
                    let value = self.input.untyped_number(self.builder.module(), "a case")?.bits(ty)? as u64;
                    cases.push(Case { value, edge: edges.len() as u32 + u32::from(is_switch) });
                }
                if !self.input.eat(Kind::Comma) {
                    break;
                }
            }
            self.input.expect(Kind::FatArrow, "`=>`")?;
            let edge = self.edge()?;
            match otherwise {
                None => edges.push(edge),
                Some(token) if default.replace(edge).is_some() => {
                    return Err(token.error("there is already an `else`"));
                }
                Some(_) => cases[first..].iter_mut().for_each(|case| case.edge = 0),
            }
        }
        if is_switch && default.is_none() {
            return Err(brace
                .error("this `switch` has no default")
                .with_help("add an arm `else => HANDLER`"));
        }
        let cases = self.builder.function_mut().cases.push(cases);
        self.builder.push_exit(inst.with(cases), default.into_iter().chain(edges));
        Ok(())
    }

    fn edge(&mut self) -> Result<Edge> {
        let destination = self.destination()?;
        Ok(self.builder.edge(destination.successor()))
    }

    #[inline(always)]
    fn destination(&mut self) -> Result<Destination> {
        let is_cold = self.input.eat_word("cold");
        let (token, handler) = (self.input.peek(), self.target()?);
        let (params, mut args) = (self.builder.function().params(handler), Values::new());
        if !params.is_empty() || self.input.is(Kind::OpenParen) {
            let types: SmallVec<[Type; 8]> =
                params.iter().map(|&param| self.builder.type_of(param)).collect();
            args = self.arguments(token, "argument", &types)?;
        }
        let weight =
            if self.input.eat_word("weight") { self.input.number(self.builder.module())? } else { 0 };
        Ok(Destination { handler, args, weight, is_cold })
    }

    /// The values in parentheses after a name. Without any, the parentheses may be left out.
    pub fn arguments(&mut self, name: Token, noun: &str, types: &[Type]) -> Result<Values> {
        let mut values = Values::new();
        if self.input.eat(Kind::OpenParen) {
            while self.input.has_more(Kind::CloseParen)? {
                let is_wrapped = self.may_wrap && self.input.eat_word("wrapped");
                let operand = if is_wrapped { Operand::Value(Value::WRAPPED) } else { self.operand()? };
                values.push(self.listed(operand, types.get(values.len()).copied())?);
            }
        }
        if values.len() == types.len() {
            return Ok(values);
        }
        let error = Error::miscount(&format!("`{}`", self.input.text(name)), noun, types.len(), values.len());
        let error =
            error.or_at(name.position()).with_length((self.input.previous().end - name.start) as usize);
        Err(match types.get(values.len()) {
            Some(&ty) => error.with_label(format!("the next is `{}`", self.builder.module().type_name(ty))),
            None => error,
        })
    }

    /// Reads the rest of `add.checked %a, %b else overflow`.
    pub fn checked(&mut self, token: Token, text: &str) -> Result<Value> {
        let (name, suffixes) = text.split_once('.').unwrap_or((text, ""));
        let mut others = suffixes.split('.').filter(|&suffix| suffix != "checked");
        let ty = others.next().map(scalar_named);
        if ty == Some(None) || others.next().is_some() {
            return Err(token.error("a checked operation has no suffix but a type"));
        }
        if matches!(name, "trunc" | "utrunc") {
            let untyped =
                || token.error("this needs the type of its result").with_help("as in `trunc.checked.i8`");
            let (to, value) = (ty.flatten().ok_or_else(untyped)?, self.value(None)?);
            let failure = self.failure()?;
            return Ok(match name {
                "trunc" => self.builder.checked_trunc(to, value, failure.successor()),
                _ => self.builder.checked_utrunc(to, value, failure.successor()),
            });
        }
        let operation: Checked = name.parse().map_err(|_| {
            let names: Vec<&str> = <Checked as strum::IntoEnumIterator>::iter().map(Into::into).collect();
            token
                .error(format!("`{name}` cannot be checked"))
                .with_help(format!("these can: {} trunc utrunc", names.join(" ")))
        })?;
        let operands = self.operands_like(Op::Add, ty.flatten())?;
        let failure = self.failure()?;
        Ok(self.builder.checked(operation, operands[0], operands[1], failure.successor()))
    }

    /// Reads the rest of a check that gives no value.
    pub fn check(&mut self, token: Token, name: &str) -> Result<()> {
        match name {
            "check_bounds" => {
                let operands = self.operands_like(Op::Add, None)?;
                self.input.expect_word("else")?;
                let failure = self.destination()?;
                self.builder.check_bounds(operands[0], operands[1], failure.successor());
            }
            "fail_if" => {
                let condition = self.value(Some(Type::I1))?;
                self.input.comma()?;
                let failure = self.destination()?;
                self.builder.fail_if(condition, failure.successor());
            }
            _ => return Err(unknown_operation(token, name.split('.').next().unwrap_or(name))),
        }
        Ok(())
    }

    fn failure(&mut self) -> Result<Destination> {
        self.input.expect_word("else")?;
        self.may_wrap = true;
        let destination = self.destination();
        self.may_wrap = false;
        destination
    }
}
