//! Mach and Linear, the intermediate representations of nilas.
//!
//! Mach is SSA with handlers in place of blocks and phis. Linear is a read-only order over a Mach
//! function, from which it is lowered.
//!
//! Front ends see the items that `nilas::ir` lists. What only passes need is `#[doc(hidden)]`, or in a
//! module that allows `missing_docs`, and may change in any release.

#![warn(missing_docs)]

#[allow(missing_docs)]
pub mod analysis;
mod attribute;
mod builder;
mod contents;
pub mod debug;
mod error;
mod exception;
mod function;
mod inst;
mod layout;
#[allow(missing_docs)]
mod linear;
mod module;
#[allow(missing_docs)]
pub mod names;
#[allow(missing_docs)]
pub mod neighbours;
mod op;
mod panics;
mod record;
mod runtime;
mod signature;
pub mod text;
mod types;
#[allow(missing_docs)]
mod variables;
#[allow(missing_docs)]
pub mod vector;
mod verify;

pub use attribute::*;
pub use builder::{Aggregate, Checked, FunctionBuilder, Operand, Successor};
pub use contents::Contents;
pub use error::*;
pub use exception::{Catch, Clause};
pub use function::*;
pub use inst::*;
pub use layout::*;
pub use linear::Linear;
pub use module::*;
pub use op::*;
pub use panics::{catch_panic, working_on};
pub use record::*;
pub use runtime::*;
pub use signature::*;
pub use types::*;
pub use variables::VariableResolver;
pub use verify::{verify, verify_declarations, verify_function};

/// Declares `u32` ids, each with the prefix that it prints with.
#[macro_export]
macro_rules! ids {
    ($($(#[$doc:meta])* $name:ident $prefix:literal;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub struct $name(u32);
        cranelift_entity::entity_impl!($name, $prefix);
    )*};
}
