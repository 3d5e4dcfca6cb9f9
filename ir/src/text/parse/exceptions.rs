//! What makes a call catch: `catch(CLAUSES)` or `catch_jump(TYPE, CELL)`, last on its line.

use super::body::BodyReader;
use crate::text::lexer::Kind;
use crate::{CallSite, Clause, Result, Type, Value};

pub const CATCH_WORDS: [&str; 2] = ["catch", "catch_jump"];

impl BodyReader<'_, '_> {
    /// Gives the site as it is if neither follows.
    pub fn catch(&mut self, site: CallSite, args: &mut impl Extend<Value>) -> Result<CallSite> {
        if self.input.eat_word("catch") {
            return Ok(site.catching(self.list_of(Self::clause)?));
        }
        if !self.input.eat_word("catch_jump") {
            return Ok(site);
        }
        self.input.expect(Kind::OpenParen, "`(`")?;
        let thrown = self.input.value_type(self.builder.module())?;
        self.input.comma()?;
        args.extend([self.value(Some(Type::PTR))?]);
        self.input.expect(Kind::CloseParen, "`)`")?;
        Ok(site.catching_jump(thrown))
    }

    fn clause(&mut self) -> Result<Clause> {
        Ok(if self.input.eat_word("any") {
            Clause::Any
        } else if self.input.eat_word("cleanup") {
            Clause::Cleanup
        } else if self.input.eat_word("except") {
            Clause::Except(self.list_of(|this| this.input.symbol(this.builder.module()))?)
        } else if self.input.is(Kind::Global) {
            Clause::Type(self.input.symbol(self.builder.module())?)
        } else {
            return Err(self.input.unexpected("a symbol, `any`, `except` or `cleanup`"));
        })
    }

    fn list_of<T>(&mut self, item: fn(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = Vec::new();
        self.input.expect(Kind::OpenParen, "`(`")?;
        while self.input.has_more(Kind::CloseParen)? {
            items.push(item(self)?);
        }
        Ok(items)
    }
}
