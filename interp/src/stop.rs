//! The ways in which a run ends other than by returning.

use nilas_ir::{Error, Position};

pub(crate) type Result<T> = std::result::Result<T, Stop>;

/// Why a run ended other than by returning.
#[derive(Clone, Debug)]
pub enum Stop {
    /// It reached `trap`, or called `abort`.
    Trap(Position),
    /// It called `exit`.
    Exit(i32),
    /// It did something to which Mach gives no meaning.
    Undefined(Error),
    /// It needs what the interpreter lacks: inline assembly, an unknown import, or more memory.
    Unsupported(Error),
    /// It ran as many instructions as it was allowed.
    OutOfFuel,
}

impl Stop {
    #[cold]
    pub(crate) fn undefined(what: impl std::fmt::Display) -> Stop {
        Stop::Undefined(Error::new(Position::NONE, format!("undefined behaviour: {what}")))
    }

    #[cold]
    pub(crate) fn unsupported(message: impl Into<String>) -> Stop {
        Stop::Unsupported(Error::new(Position::NONE, message))
    }

    /// The same, blamed on one place in the input.
    #[cold]
    pub(crate) fn at(self, position: Position) -> Stop {
        match self {
            Stop::Trap(_) => Stop::Trap(position),
            Stop::Undefined(error) => Stop::Undefined(Error::new(position, error.message())),
            Stop::Unsupported(error) => Stop::Unsupported(Error::new(position, error.message())),
            Stop::Exit(_) | Stop::OutOfFuel => self,
        }
    }

    /// What to tell the user.
    pub fn into_error(self) -> Error {
        match self {
            Stop::Undefined(error) | Stop::Unsupported(error) => error,
            Stop::Trap(position) => Error::new(position, "the program trapped"),
            Stop::Exit(status) => {
                Error::new(Position::NONE, format!("the program exited with status {status}"))
            }
            Stop::OutOfFuel => {
                Error::new(Position::NONE, "the program ran past the interpreter's limit of steps")
            }
        }
    }
}

impl From<Stop> for Error {
    fn from(stop: Stop) -> Error {
        stop.into_error()
    }
}

impl std::fmt::Display for Stop {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.clone().into_error().fmt(f)
    }
}

impl std::error::Error for Stop {}
