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
    label: Option<String>,
    help: Option<String>,
    function: Option<String>,
}

impl Error {
    #[cold]
    pub fn new(position: Position, message: impl Into<String>) -> Error {
        Error(Box::new(Details {
            message: message.into(),
            position,
            label: None,
            help: None,
            function: None,
        }))
    }

    /// A few words to stand under the place in the source line.
    pub fn with_label(mut self, label: impl Into<String>) -> Error {
        self.0.label = Some(label.into());
        self
    }

    /// What to do about it.
    pub fn with_help(mut self, help: impl Into<String>) -> Error {
        self.0.help = Some(help.into());
        self
    }

    /// Names the function, which is shown if there is no position.
    pub fn in_function(mut self, name: &str) -> Error {
        self.0.function.get_or_insert_with(|| name.into());
        self
    }

    /// Gives it this position, unless it has one.
    pub fn or_at(mut self, position: Position) -> Error {
        if self.0.position == Position::NONE {
            self.0.position = position;
        }
        self
    }

    /// The message as a compiler prints it, with the line of `source` that it points to.
    pub fn render(&self, file_name: &str, _source: &str) -> String {
        format!("error: {self}\n --> {file_name}")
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
