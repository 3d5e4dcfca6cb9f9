//! Debug information: what the source program looks like, and where its variables' values are.
//!
//! A module's [`Source`] holds files, types, scopes and variables. A function's [`Trail`] holds its
//! *points* and *phantom lets*, beside the instructions, so that no pass counts or sees them.
//!
//! Each instruction's `position` names a point: a source location, and the phantom lets in force
//! there. Lets are scoped like any others, so those in force are a chain from the innermost out. An
//! instruction takes its point wherever it goes, and a let outlasts the instructions around it. So
//! passes may move, merge and delete freely. They owe three things:
//!
//! - a value never changes its meaning;
//! - a copy of code is reported, with [`Trail::inline`] or [`Trail::note_copy`];
//! - so is a slot that stops holding what the source put there, with [`Trail::note_promotion`] or
//!   [`crate::Function::note_skipped_stores`].

#[allow(missing_docs)]
mod chain;
mod expr;
mod inline;
mod joins;
mod nest;
mod records;
mod restate;
mod seal;
mod settle;
mod source;
#[allow(missing_docs)]
mod stale;
mod trail;

pub use chain::{Let, LetId, Lets, View};
pub use expr::{Expr, ExprId, Exprs, Form};
pub(crate) use restate::Restatement;
pub use restate::restate;
pub(crate) use seal::Draft;
pub(crate) use settle::follow_variables;
pub use settle::{note_homes, prepare_for_lowering, settle, settle_with};
pub use source::*;
pub use stale::SkippedStore;
pub use trail::*;

/// Bounds the work on one function's variables, which some shapes would make quadratic.
#[doc(hidden)]
pub struct Fuel(usize);

/// The function goes without variables.
#[derive(Clone, Copy, Debug)]
#[doc(hidden)]
pub struct OutOfFuel;

#[doc(hidden)]
impl Fuel {
    /// Enough for any ordinary function with so many instructions and lets.
    pub fn for_size(size: usize) -> Fuel {
        Fuel(1_000_000 + 64 * size)
    }

    #[inline]
    pub fn burn(&mut self, steps: usize) -> Result<(), OutOfFuel> {
        self.0 = self.0.checked_sub(steps).ok_or(OutOfFuel)?;
        Ok(())
    }
}

impl crate::Module {
    /// Drops all debug information.
    pub fn strip_debug(&mut self) {
        self.source = Source::default();
        for function in self.bodies.values_mut().flatten() {
            if let Some(trail) = function.trail.take() {
                function
                    .insts
                    .values_mut()
                    .for_each(|inst| inst.position = trail.text_position(inst.position));
            }
        }
    }
}
