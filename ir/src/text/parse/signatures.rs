//! Signatures, and what is said of a function or of a call after its signature.

use super::input::Input;
use crate::text::lexer::{Kind, Token};
use crate::text::{EFFECT_MARKS, INLINE_WORDS, REGIONS};
use crate::{Effects, Inline, Module, Param, Passing, Region, Result, Signature};
use smallvec::SmallVec;

impl Input<'_> {
    /// A function's signature, and the names of those parameters that have one.
    pub fn signature(&mut self, module: &mut Module) -> Result<(Signature, Vec<Option<Token>>)> {
        let (mut signature, mut names) = (Signature::default(), Vec::new());
        self.expect(Kind::OpenParen, "`(` and parameters")?;
        while self.has_more(Kind::CloseParen)? {
            if self.eat(Kind::Ellipsis) {
                self.expect(Kind::CloseParen, "`)`")?;
                signature = signature.variadic();
                break;
            }
            names.push(self.param_name()?);
            signature.params.push(self.param(module)?);
        }
        signature.results = self.results(module)?.unwrap_or_default();
        signature.convention = self.convention(module)?;
        Ok((signature, names))
    }

    /// The `%name:` before a parameter's type, which may be left out.
    pub fn param_name(&mut self) -> Result<Option<Token>> {
        let name = self.is(Kind::Local).then(|| self.bump());
        if name.is_some() {
            self.eat(Kind::Label);
            self.expect(Kind::Colon, "`:` and a type")?;
        }
        Ok(name)
    }

    /// An arrow and the results after it, if there is one.
    pub fn results(&mut self, module: &mut Module) -> Result<Option<SmallVec<[Param; 1]>>> {
        if !self.eat(Kind::Arrow) {
            return Ok(None);
        }
        let mut results = SmallVec::new();
        if self.eat(Kind::OpenParen) {
            while self.has_more(Kind::CloseParen)? {
                results.push(self.param(module)?);
            }
        } else {
            while results.is_empty() || self.eat(Kind::Comma) {
                results.push(self.param(module)?);
            }
        }
        Ok(Some(results))
    }

    fn param(&mut self, module: &mut Module) -> Result<Param> {
        Ok(Param { ty: self.value_type(module)?, passing: self.passing(module)? })
    }

    #[inline]
    pub fn passing(&mut self, module: &mut Module) -> Result<Passing> {
        Ok(if !self.is(Kind::Word) {
            Passing::Direct
        } else if self.eat_word("sext") {
            Passing::SignExtend
        } else if self.eat_word("zext") {
            Passing::ZeroExtend
        } else if self.eat_word("by_value") {
            Passing::Struct(self.parenthesized(|input| input.layout(module))?)
        } else if self.eat_word("struct_result") {
            Passing::StructResult(self.parenthesized(|input| input.layout(module))?)
        } else if self.eat_word("result_pointer") {
            Passing::ResultPointer
        } else if self.eat_word("env") {
            Passing::Environment
        } else if self.eat_word("stack_copy") {
            self.aligned_number(module).map(|(size, align_log2)| Passing::StackCopy { size, align_log2 })?
        } else if self.eat_word("register_group") {
            self.aligned_number(module).map(|(count, align_log2)| Passing::Group { count, align_log2 })?
        } else {
            Passing::Direct
        })
    }

    /// Reads `(number, alignment)`, and gives the logarithm of the second.
    fn aligned_number<T: TryFrom<i128>>(&mut self, module: &Module) -> Result<(T, u8)> {
        self.parenthesized(|input| {
            let number = input.number(module)?;
            input.comma()?;
            Ok((number, input.alignment(module)?.trailing_zeros() as u8))
        })
    }

    /// Takes the next attribute if it is one that both functions and calls have.
    pub fn eat_call_attribute(&mut self, effects: &mut Effects, inline: &mut Inline) -> Result<bool> {
        if let Some(mark) = EFFECT_MARKS.iter().find(|mark| self.eat_word(mark.word)) {
            *(mark.flag)(effects) = true;
        } else if let Some(&(_, policy)) = INLINE_WORDS.iter().find(|(word, _)| self.eat_word(word)) {
            *inline = policy;
        } else if self.eat_word("reads") {
            effects.reads = self.parenthesized(Self::region)?;
        } else if self.eat_word("writes") {
            effects.writes = self.parenthesized(Self::region)?;
        } else {
            return Ok(false);
        }
        Ok(true)
    }

    fn region(&mut self) -> Result<Region> {
        match REGIONS.iter().find(|(word, _)| self.eat_word(word)) {
            Some(&(_, region)) => Ok(region),
            None => self.class().map(Region::Class),
        }
    }
}
