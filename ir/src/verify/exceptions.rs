//! Checks calls that catch.

use super::body::Checker;
use super::declarations::is_thread_local;
use super::{refuse, require};
use crate::{CallSite, Catch, Op, Param, Result, Symbol, Type};

pub(super) fn check_thrown(ty: Type) -> Result<()> {
    require!(ty.bits() == 64 && !ty.is_float(), "what a jump throws is an `i64` or a `ptr`");
    Ok(())
}

impl Checker<'_> {
    pub fn catch(&self, op: Op, site: &CallSite, catch: &Catch) -> Result<()> {
        require!(op == Op::Call, "a `tail_call` cannot catch, as its frame is gone");
        let (params, results) = (&site.signature.params, &site.signature.results);
        let added = &results[results.len().saturating_sub(catch.result_count())..];
        let Catch::Unwinder(clauses) = catch else {
            let &[Param { ty: Type::I1, .. }, thrown] = added else {
                return Err(refuse!(
                    "the results of a call that catches a jump end with an `i1` and a value"
                ));
            };
            require!(params.last() == Some(&Type::PTR.into()), "the last argument must be the cell");
            return check_thrown(thrown.ty);
        };
        require!(
            added.iter().map(|result| result.ty).eq([Type::I1, Type::PTR, Type::I32]),
            "the results of a call that catches end with an `i1`, a `ptr` and an `i32`"
        );
        require!(!clauses.is_empty(), "`catch` needs a clause, such as `any` or `cleanup`");
        if self.personality.is_none() {
            let error = refuse!("a function that catches needs a personality");
            return Err(error.with_help("add one after its signature: `personality(@__gxx_personality_v0)`"));
        }
        site.caught_types().try_for_each(|symbol| self.exception_type(symbol))
    }

    pub fn exception_type(&self, symbol: Symbol) -> Result<()> {
        require!(
            !is_thread_local(self.module, symbol)?,
            "a thread-local cannot describe an exception's type"
        );
        Ok(())
    }
}
