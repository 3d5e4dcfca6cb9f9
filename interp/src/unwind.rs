//! Exceptions. The interpreter stands in for the Itanium unwinder, and every exception is one that the
//! personality does not know: only `any`, `except` and `cleanup` stop it.

use crate::Interpreter;
use crate::call::Frame;
use crate::datum::Datum;
use crate::stop::{Result, Stop};
use nilas_ir::{CallId, CallSite, Catch, Clause, Op, Position, Symbol};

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
                self.land(site, &[exception, Datum::known((selector as u32).into())]);
                return Ok(());
            }
            self.leave_frame();
        }
        Err(Stop::Trap(Position::NONE))
    }

    pub(crate) fn throw_jump(&mut self, cell: u64, thrown: Datum) -> Result<()> {
        while self.leave_frame() {
            let Some(frame) = self.frames().last() else { break };
            let site = frame.catching_site().filter(|site| site.catch.as_deref() == Some(&Catch::Jump));
            if let (Some(site), Some(&own)) = (site, frame.function.operands(frame.current()).last())
                && self.get(own).observe_address()? == cell
            {
                self.land(site, &[thrown]);
                return Ok(());
            }
        }
        Err(Stop::undefined("no call is waiting with this cell"))
    }

    /// Ends the call that the innermost frame is waiting for.
    fn land(&mut self, site: &CallSite, thrown: &[Datum]) {
        let mut results = vec![Datum::Poison; site.callee_signature().results.len()];
        results.push(Datum::known(1));
        results.extend_from_slice(thrown);
        let call = self.frame().current();
        self.frame_mut().define(call, Datum::Record { tag: 0, fields: results.into() });
    }
}
