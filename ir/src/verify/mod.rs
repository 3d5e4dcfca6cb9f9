//! Checks that a module is well formed, so that no later pass has to.
//!
//! Any module may be given, however it was made. Only the handlers that a function's entry reaches
//! are checked, in one walk over its dominator tree.

mod attributes;
mod body;
mod debug;
mod declarations;
mod exceptions;
mod exits;
mod runtime;
mod types;
mod vectors;

pub(crate) use body::Scratch;
pub use declarations::verify_declarations;
pub(crate) use declarations::{check_alignment, check_layout, is_thread_local};

use crate::{Function, Module, Result, Symbol};
use std::cell::RefCell;

/// Checks that a module is well formed: its declarations, and the types and dominance in each body.
///
/// Compiling does this itself. The interpreter needs it done first.
pub fn verify(module: &Module) -> Result<()> {
    verify_declarations(module)?;
    module.symbols().try_for_each(|symbol| match &module.bodies[symbol] {
        Some(function) => verify_function(module, symbol, function),
        None => Ok(()),
    })
}

/// Checks one body, which need not be in the module yet. Threads may call it at once.
pub fn verify_function(module: &Module, symbol: Symbol, function: &Function) -> Result<()> {
    thread_local!(static SCRATCH: RefCell<Scratch> = RefCell::default());
    SCRATCH.with_borrow_mut(|scratch| verify_with(scratch, module, symbol, function))
}

/// The same, and leaves the analyses of a well-formed body in the scratch.
pub(crate) fn verify_with(
    scratch: &mut Scratch,
    module: &Module,
    symbol: Symbol,
    function: &Function,
) -> Result<()> {
    let Some((declaration, info)) = module.get(symbol).and_then(|found| Some((found, found.as_function()?)))
    else {
        return Err(refuse!("only a function can have a body"));
    };
    body::check(module, info, function, scratch)
        .and_then(|()| {
            function.trail.as_ref().map_or(Ok(()), |trail| debug::check_trail(module, function, trail))
        })
        .map_err(|error| {
            error.placed_in(function).in_function(module.name(symbol)).or_at(declaration.position)
        })
}

/// An error whose position is filled in on the way out.
macro_rules! refuse {
    ($($format:tt)*) => { $crate::Error::unplaced(format_args!($($format)*)) };
}

macro_rules! require {
    ($condition:expr, $($format:tt)*) => {
        if !$condition {
            return Err($crate::verify::refuse!($($format)*));
        }
    };
}

use {refuse, require};
