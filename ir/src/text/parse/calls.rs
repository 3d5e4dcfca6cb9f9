//! Calls and inline assembly.
//!
//! A direct call without an arrow has its callee's signature. Any other has the one that it spells out.

use super::body::{BodyReader, Results};
use super::exceptions::CATCH_WORDS;
use super::operands::Operand;
use crate::text::lexer::Kind;
use crate::{Access, CallSite, InlineAsm, Op, Param, Passing, Result, Signature, Type, Value};
use smallvec::SmallVec;

/// The arguments of a call as they are written.
#[derive(Default)]
struct Arguments<'s> {
    operands: SmallVec<[(Operand<'s>, Passing); 6]>,
    /// How many stand before a `...`.
    fixed: Option<u32>,
}

impl<'s> BodyReader<'_, 's> {
    pub fn call(&mut self, op: Op) -> Result<Results> {
        let (token, callee) = (self.input.peek(), self.value(Some(Type::PTR))?);
        let arguments = self.call_arguments()?;
        let results = self.input.results(self.builder.module_mut())?;
        let convention = self.input.convention(self.builder.module_mut())?;
        let declared = self.declared_signature(callee).filter(|_| results.is_none() && convention.is_none());
        let known = declared.as_ref().map_or(0, |signature| signature.params.len());
        let is_closed = declared.as_ref().is_some_and(|signature| signature.fixed_params.is_none());
        let mut site = CallSite::new(declared.unwrap_or_else(|| {
            let results =
                results.or_else(|| (op == Op::TailCall).then(|| self.own_signature().results.clone()));
            Signature {
                results: results.unwrap_or_default(),
                fixed_params: arguments.fixed,
                convention,
                ..Signature::default()
            }
        }));
        let mut agrees = arguments.fixed.is_none() || arguments.fixed == site.signature.fixed_params;

        let mut args = SmallVec::<[Value; 8]>::new();
        for (operand, passing) in arguments.operands {
            let param = site.signature.params[..known].get(args.len()).copied();
            agrees &= param.is_none_or(|param| passing == Passing::Direct || passing == param.passing);
            if param.is_some() || is_closed {
                args.push(self.listed(operand, param.map(|param| param.ty))?);
            } else {
                let value = self.typed(operand, None)?;
                site.signature.params.push(Param { ty: self.builder.type_of(value), passing });
                args.push(value);
            }
        }
        if !agrees {
            let error = token.error("this call passes its arguments otherwise than the callee declares");
            return Err(
                error.with_help("to call with a signature of its own, add `->` and its results, or `-> ()`")
            );
        }
        self.site_attributes(&mut site)?;
        let site = self.catch(site, &mut args)?;
        if op == Op::TailCall {
            self.builder.tail_call_with(site, callee, &args);
            return Ok(Results::new());
        }
        let count = site.signature.results.len();
        let call = self.builder.call_with(site, callee, &args);
        Ok(self.results_of(call, count))
    }

    /// Reads the `HEAP, BYTES` of an `allocate`, and the attributes of a call.
    pub fn allocate(&mut self) -> Result<Results> {
        let heap = self.input.heap(self.builder.module())?;
        self.input.comma()?;
        let bytes = self.input.number(self.builder.module())?;
        let mut site = self.builder.module().allocation_site(heap);
        self.site_attributes(&mut site)?;
        let mut cell = Vec::new();
        let site = self.catch(site, &mut cell)?;
        let count = site.signature.results.len();
        let call = self.builder.allocate_with(site, bytes, cell.pop());
        Ok(self.results_of(call, count))
    }

    pub fn own_signature(&self) -> &Signature {
        &self.builder.module()[self.symbol].as_function().expect("only a function has a body").signature
    }

    fn declared_signature(&self, callee: Value) -> Option<Signature> {
        let callee = Some(&self.builder.function()[callee]).filter(|inst| inst.op == Op::Symbol)?;
        self.builder.module()[callee.get::<crate::Symbol>()].as_function().map(|info| info.signature.clone())
    }

    fn call_arguments(&mut self) -> Result<Arguments<'s>> {
        let mut arguments = Arguments::default();
        self.input.expect(Kind::OpenParen, "`(` and arguments")?;
        while self.input.has_more(Kind::CloseParen)? {
            if arguments.fixed.is_none() && self.input.eat(Kind::Ellipsis) {
                arguments.fixed = Some(arguments.operands.len() as u32);
            } else {
                arguments.operands.push((self.operand()?, self.input.passing(self.builder.module_mut())?));
            }
        }
        Ok(arguments)
    }

    fn site_attributes(&mut self, site: &mut CallSite) -> Result<()> {
        while self.input.word().is_some_and(|word| !CATCH_WORDS.contains(&word)) {
            if self.input.eat_word("may_reuse_frame") {
                site.may_reuse_frame = true;
            } else if self.input.eat_word("keeps_frame") {
                site.keeps_frame = true;
            } else if !self.input.eat_call_attribute(&mut site.effects, &mut site.inline)?
                && !self.input.eat_safepoint_attribute(self.builder.module(), site)?
            {
                return Err(self.input.unexpected("an attribute of a call"));
            }
        }
        Ok(())
    }

    /// Reads `"template" ["constraint"](operands) -> results`, of which all but the first may be left out.
    pub fn asm(&mut self, access: Access) -> Result<Results> {
        let template = self.input.utf8_string()?;
        let constraints = if self.input.eat(Kind::OpenBracket) {
            self.input.strings(Kind::CloseBracket)?
        } else {
            Vec::new()
        };
        let mut args = Vec::new();
        if self.input.eat(Kind::OpenParen) {
            while self.input.has_more(Kind::CloseParen)? {
                args.push(self.value(None)?);
            }
        }
        let results = self.input.results(self.builder.module_mut())?.unwrap_or_default();
        let (count, results) = (results.len(), results.iter().map(|result| result.ty).collect());
        let asm = self
            .builder
            .asm(InlineAsm { template, constraints, results, is_volatile: access.is_volatile }, &args);
        Ok(self.results_of(asm, count))
    }

    fn results_of(&mut self, call: Value, count: usize) -> Results {
        (0..count).map(|index| self.builder.result(call, index)).collect()
    }
}
