//! Turns a panic, which is always a bug in nilas, into an error that says where it struck.

use crate::{Error, Position, Result};
use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

/// A panic on its way out of the work on one function.
struct Located {
    function: String,
    cause: String,
}

/// Runs a pass. After an error from a panic, whatever the pass was changing is fit only to be dropped.
pub fn catch_panic<T>(pass: &str, work: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|payload| {
        let place = payload.downcast_ref::<Located>().map(|located| format!(" on `@{}`", located.function));
        let what = format!("the pass `{pass}` failed{}: {}", place.unwrap_or_default(), cause(&*payload));
        Err(Error::bug(Position::NONE, &what))
    })
}

/// Does a pass's work on one function, so that [`catch_panic`] can name it, on whichever thread.
pub fn working_on<T>(function: &str, work: impl FnOnce() -> T) -> T {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|payload| {
        resume_unwind(Box::new(Located { function: function.into(), cause: cause(&*payload).into() }))
    })
}

fn cause(payload: &(dyn Any + Send)) -> &str {
    let text =
        payload.downcast_ref::<String>().or(payload.downcast_ref::<Located>().map(|located| &located.cause));
    text.map(String::as_str).or(payload.downcast_ref::<&str>().copied()).unwrap_or("it panicked")
}

#[doc(hidden)]
impl Error {
    /// A fault of nilas itself.
    pub fn bug(position: Position, what: &str) -> Error {
        let help = "please report it; `nilas reduce INPUT -- nilas OPTIONS {}` shrinks the input first";
        Error::new(position, format!("a bug in nilas: {what}")).with_help(help)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_names_its_pass_and_function() {
        let error = catch_panic::<()>("lower", || working_on("f", || panic!("row {}", 7))).unwrap_err();
        assert_eq!(error.message(), "a bug in nilas: the pass `lower` failed on `@f`: row 7");
        assert!(error.help().unwrap().contains("nilas reduce"));
        let error = catch_panic::<()>("read", || panic!("no text")).unwrap_err();
        assert_eq!(error.message(), "a bug in nilas: the pass `read` failed: no text");
    }
}
