//! Calls that catch exceptions.
//!
//! Such a call has more results than its callee: an `i1` that says whether the callee threw, then what
//! it threw. The results of the outcome that did not happen are poison. An ordinary branch on the `i1`
//! is the exception edge, so no pass over Mach needs a special case; legalising fuses the two.

use crate::{CallSite, Param, Signature, Symbol, Type};
use std::borrow::Cow;

/// How an exception gets back to a call.
#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub enum Catch {
    /// The Itanium unwinder asks the function's personality, which tries the clauses in order. What is
    /// thrown is a `ptr` to the exception and an `i32` selector.
    Unwinder(Vec<Clause>),
    /// The call stores an address in a cell of the frame, which is one more argument. A runtime jumps
    /// there with one value, the stack pointer just above the cell, and every other register lost.
    Jump,
}

/// Which exceptions a call stops. See [`CallSite::catching`].
#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub enum Clause {
    /// Catches the type that this symbol describes. The selector is its `type_id`.
    Type(Symbol),
    /// Catches everything, with a positive selector that is no type's.
    Any,
    /// Catches all but these types, with a negative selector.
    Except(Vec<Symbol>),
    /// Stops, with the selector 0, an exception that no other clause wants and that some caller does.
    Cleanup,
}

#[doc(hidden)]
impl Catch {
    /// How many results the call has after its callee's.
    pub fn result_count(&self) -> usize {
        if *self == Catch::Jump { 2 } else { 3 }
    }

    /// How many arguments the call has after its callee's.
    pub fn argument_count(&self) -> usize {
        usize::from(*self == Catch::Jump)
    }

    pub fn clauses(&self) -> &[Clause] {
        if let Catch::Unwinder(clauses) = self { clauses } else { &[] }
    }
}

#[doc(hidden)]
impl Clause {
    pub fn types(&self) -> &[Symbol] {
        match self {
            Clause::Type(symbol) => std::slice::from_ref(symbol),
            Clause::Except(symbols) => symbols,
            Clause::Any | Clause::Cleanup => &[],
        }
    }
}

impl CallSite {
    /// The same call, with three more results: whether it threw, the exception and the selector.
    pub fn catching(mut self, clauses: Vec<Clause>) -> CallSite {
        self.signature.results.extend([Type::I1, Type::PTR, Type::I32].map(Param::from));
        CallSite { catch: Some(Box::new(Catch::Unwinder(clauses))), ..self }
    }

    /// The same call, with the cell as one more argument, and two more results: whether it threw, and
    /// what.
    pub fn catching_jump(mut self, thrown: Type) -> CallSite {
        self.signature.params.push(Type::PTR.into());
        self.signature.results.extend([Type::I1, thrown].map(Param::from));
        CallSite { catch: Some(Box::new(Catch::Jump)), ..self }
    }

    /// The signature without what catching adds.
    #[inline]
    #[doc(hidden)]
    pub fn callee_signature(&self) -> Cow<'_, Signature> {
        let Some(catch) = &self.catch else { return Cow::Borrowed(&self.signature) };
        let mut signature = self.signature.clone();
        signature.params.truncate(signature.params.len().saturating_sub(catch.argument_count()));
        signature.results.truncate(signature.results.len().saturating_sub(catch.result_count()));
        Cow::Owned(signature)
    }

    /// The descriptions of types that it names.
    #[doc(hidden)]
    pub fn caught_types(&self) -> impl Iterator<Item = Symbol> {
        self.catch.iter().flat_map(|catch| catch.clauses()).flat_map(Clause::types).copied()
    }
}
