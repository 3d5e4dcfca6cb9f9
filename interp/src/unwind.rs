//! Exceptions. The interpreter stands in for the Itanium unwinder, and every exception is one that the
//! personality does not know: only `any`, `except` and `cleanup` stop it.

use crate::Interpreter;
use crate::call::Frame;
use crate::datum::Datum;
use crate::stop::{Result, Stop};
use nilas_ir::{CallId, CallSite, Clause, Op, Position, Symbol};

/// What `_Unwind_RaiseException` returns if nothing catches.
pub const END_OF_STACK: u128 = 5;

pub fn type_id(symbol: Symbol) -> Datum {
    Datum::known(u128::from(symbol.as_u32()) + 2)
}

impl<'m> Frame<'m> {
    /// The call that it is waiting for, if that catches.
    pub fn catching_site(&self) -> Option<&'m CallSite> {
        let inst = &self.function[self.current()];
        let site = (inst.op == Op::Call).then(|| &self.function.calls[inst.get::<CallId>()])?;
        site.catch.is_some().then_some(site)
    }

    /// The selector with which it stops an exception.
    fn selector(&self) -> Option<i32> {
        let clauses = self.catching_site()?.catch.as_ref()?.clauses();
        let catches = |clause: &Clause| match clause {
            Clause::Any => Some(1),
            Clause::Except(types) if types.is_empty() => Some(-1),
            _ => None,
        };
        clauses.iter().find_map(catches).or(clauses.contains(&Clause::Cleanup).then_some(0))
    }
}

impl Interpreter<'_> {
    /// Whether an exception would be caught, and not only cleaned up after.
    pub(crate) fn is_caught(&self) -> bool {
        self.frames().iter().rev().any(|frame| frame.selector().is_some_and(|selector| selector != 0))
    }

    /// Leaves frames until a call stops the exception.
    pub(crate) fn unwind(&mut self, exception: Datum) -> Result<()> {
        while let Some(frame) = self.frames().last() {
            if let (Some(site), Some(selector)) = (frame.catching_site(), frame.selector()) {
                let mut results = vec![Datum::Poison; site.callee_signature().results.len()];
                results.extend([Datum::known(1), exception, Datum::known((selector as u32).into())]);
                let call = frame.current();
                self.frame_mut().define(call, Datum::Record { tag: 0, fields: results.into() });
                return Ok(());
            }
            self.leave_frame();
        }
        Err(Stop::Trap(Position::NONE))
    }
}
