//! The one error type of nilas: what is wrong, and where in the input.

/// A byte offset into the input text.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
pub struct Position(pub u32);

impl Position {
    /// For what the builder made, which has no text.
    pub const NONE: Position = Position(u32::MAX);
}

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Boxed, so that a `Result` stays small on the paths that succeed.
#[derive(Clone, Debug)]
pub struct Error(Box<Details>);

#[derive(Clone, Debug)]
struct Details {
    message: String,
    position: Position,
}

impl Error {
    #[cold]
    pub fn new(position: Position, message: impl Into<String>) -> Error {
        Error(Box::new(Details { message: message.into(), position }))
    }

    pub fn message(&self) -> &str {
        &self.0.message
    }

    pub fn position(&self) -> Position {
        self.0.position
    }
}

impl std::fmt::Display for Error {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(&self.0.message)
    }
}

impl std::error::Error for Error {}
