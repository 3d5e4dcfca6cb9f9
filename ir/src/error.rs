//! The one error type of nilas: what is wrong, where in the input, and what to do about it.

use annotate_snippets::{AnnotationKind, Level, Origin, Renderer, Snippet};
use std::ops::Range;

/// How many bytes of a long line are shown on each side of the error.
const CONTEXT_BYTES: usize = 160;
/// A message may quote the input, whose words have no bound.
const MAX_MESSAGE_BYTES: usize = 500;
const LINE_ENDS: [char; 2] = ['\r', '\n'];

/// A byte offset into the input text, or into a front end's own source.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
pub struct Position(pub u32);

/// A place in the input as editors count it: from 1, and in characters.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Location {
    /// A line ends with LF, CR or both.
    pub line: usize,
    /// A tab counts as one.
    pub column: usize,
}

impl Default for Position {
    fn default() -> Position {
        Position::NONE
    }
}

impl Position {
    /// For what the builder made, which has no text.
    pub const NONE: Position = Position(u32::MAX);

    /// Its line and column, if it lies in this text.
    pub fn locate(self, source: &str) -> Option<Location> {
        let offset = self.offset_in(source)?;
        let before = &source[..offset];
        let line = 1 + before.matches(LINE_ENDS).count() - before.matches("\r\n").count();
        Some(Location { line, column: source[line_around(source, offset).start..offset].chars().count() + 1 })
    }

    /// The end of the text counts as the end of its last line, and a byte order mark as nothing.
    fn offset_in(self, source: &str) -> Option<usize> {
        let offset =
            (self != Position::NONE).then_some(self.0 as usize).filter(|&offset| offset <= source.len())?;
        let last = source.trim_end_matches(LINE_ENDS).len();
        let offset = source.floor_char_boundary(offset.min(last));
        let is_within_line_end = source[..offset].ends_with('\r') && source[offset..].starts_with('\n');
        Some(if is_within_line_end { offset - 1 } else { offset.max(line_around(source, offset).start) })
    }
}

/// The line that holds an offset, without its ending.
fn line_around(source: &str, offset: usize) -> Range<usize> {
    let first = source.len() - source.trim_start_matches('\u{feff}').len();
    let start = source[..offset].rfind(LINE_ENDS).map_or(first, |end| end + 1);
    start..source[start..].find(LINE_ENDS).map_or(source.len(), |length| start + length)
}

/// What anything in nilas gives that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What is wrong with the input, where, and what to do about it.
///
/// It displays on one line, and [`Error::render`] shows it in its source. A front end may make its own.
#[derive(Clone, Debug)]
pub struct Error(Box<Details>);

/// Boxed, so that a `Result` stays small on the paths that succeed.
#[derive(Clone, Debug)]
struct Details {
    message: String,
    position: Position,
    /// How many bytes to mark; if unknown, the rest of the statement.
    length: Option<usize>,
    location: Option<Location>,
    label: Option<String>,
    help: Option<String>,
    function: Option<String>,
}

impl Error {
    /// The message is a phrase in lower case, with no full stop. A very long one loses its middle.
    #[cold]
    pub fn new(position: Position, message: impl Into<String>) -> Error {
        let message = shortened(message.into());
        let (length, location, label, help, function) = Default::default();
        Error(Box::new(Details { message, position, length, location, label, help, function }))
    }

    /// A few words to stand under the place in the source line.
    pub fn with_label(mut self, label: impl Into<String>) -> Error {
        self.0.label = Some(shortened(label.into()));
        self
    }

    /// What to do about it.
    pub fn with_help(mut self, help: impl Into<String>) -> Error {
        self.0.help = Some(shortened(help.into()));
        self
    }

    /// Offers the nearest of these names, if one is near to what was written.
    #[cold]
    pub fn suggesting<'n>(
        self,
        sigil: &str,
        written: &str,
        names: impl IntoIterator<Item = &'n str>,
    ) -> Error {
        const LONGEST: usize = 40;
        let comparable = names
            .into_iter()
            .filter(|name| written.len() <= LONGEST && name.len().abs_diff(written.len()) <= 2);
        match comparable.map(|name| (strsim::osa_distance(written, name), name)).min() {
            Some((distance, name)) if distance * 3 <= written.len() => {
                self.with_help(format!("did you mean `{sigil}{name}`?"))
            }
            _ => self,
        }
    }

    /// Marks so many bytes, in place of the rest of the statement.
    pub fn with_length(mut self, bytes: usize) -> Error {
        self.0.length = Some(bytes);
        self
    }

    /// Names the symbol at fault, which is shown if there is no position.
    pub fn in_function(mut self, name: &str) -> Error {
        self.0.function.get_or_insert_with(|| shortened(name.into()));
        self
    }

    /// Turns its position, if that is a point of this function, into a place in the text.
    #[doc(hidden)]
    pub fn placed_in(mut self, function: &crate::Function) -> Error {
        self.0.position = function.text_position(self.0.position);
        self
    }

    /// Gives it this position, unless it has one.
    pub fn or_at(mut self, position: Position) -> Error {
        if self.0.position == Position::NONE {
            self.0.position = position;
        }
        self
    }

    /// Makes its position relative to the part of the text that starts at this offset.
    #[doc(hidden)]
    pub fn counted_from(mut self, start: usize) -> Error {
        self.0.position.0 -= start.min(self.0.position.0 as usize) as u32;
        self
    }

    /// Works out its line and column, for [`Error::location`] and `Display`.
    pub fn located_in(mut self, source: &str) -> Error {
        self.0.location = self.0.position.locate(source);
        self
    }

    /// What is wrong, without the place or the help.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// [`Position::NONE`] if it has no place in a text.
    pub fn position(&self) -> Position {
        self.0.position
    }

    /// Known for an error from reading text, and for any other after [`Error::located_in`].
    pub fn location(&self) -> Option<Location> {
        self.0.location
    }

    /// The words under the place in the source line.
    pub fn label(&self) -> Option<&str> {
        self.0.label.as_deref()
    }

    /// What to do about it, if nilas has advice.
    pub fn help(&self) -> Option<&str> {
        self.0.help.as_deref()
    }

    /// The message as a compiler prints it, with the line of `source` that it points to.
    pub fn render(&self, file_name: &str, source: &str) -> String {
        let title = |text: String| Level::ERROR.primary_title(text);
        let report = match self.position().offset_in(source).zip(self.position().locate(source)) {
            None => title(self.summary()).element(Origin::path(file_name)),
            Some((offset, Location { line, .. })) => {
                let (text, span) = self.excerpt(source, offset);
                let mark = AnnotationKind::Primary.span(span).label(self.label());
                title(self.message().into())
                    .element(Snippet::source(text).line_start(line).path(file_name).annotation(mark))
            }
        };
        let report = report.elements(self.help().map(|help| Level::HELP.message(help)));
        let text = Renderer::plain().render(&[report]);
        let Some(Location { line, column }) = self.position().locate(source) else { return text };
        // The renderer saw only an excerpt, so it cannot know the column.
        let is_origin = |row: &str| row.trim_start().starts_with("--> ");
        let rows = text.lines().map(|row| match row.split_once("--> ").filter(|_| is_origin(row)) {
            Some((indent, _)) => format!("{indent}--> {file_name}:{line}:{column}"),
            None => row.into(),
        });
        rows.collect::<Vec<_>>().join("\n")
    }

    /// The part of the line to show, and the part of that to mark.
    fn excerpt(&self, source: &str, offset: usize) -> (String, Range<usize>) {
        let line = line_around(source, offset);
        let start = source.floor_char_boundary(offset.saturating_sub(CONTEXT_BYTES)).max(line.start);
        let end = source.ceil_char_boundary(offset + CONTEXT_BYTES).min(line.end);
        let rest = &source[offset..end];
        let length =
            self.0.length.map_or_else(|| statement(rest).len(), |length| rest.floor_char_boundary(length));
        let ellipsis = |is_cut: bool| if is_cut { "..." } else { "" };
        let before = format!("{}{}", ellipsis(start > line.start), &source[start..offset]);
        (format!("{before}{rest}{}", ellipsis(end < line.end)), before.len()..before.len() + length)
    }

    /// All that can be said on one line, without the source.
    fn summary(&self) -> String {
        let function = self.0.function.as_ref().filter(|_| self.0.position == Position::NONE);
        let place = function.map(|name| format!("in `@{name}`: ")).unwrap_or_default();
        let label = self.label().map(|label| format!(": {label}")).unwrap_or_default();
        format!("{place}{}{label}", self.0.message)
    }

    /// For a check that leaves the position to its caller.
    #[cold]
    #[inline(never)]
    pub(crate) fn unplaced(message: std::fmt::Arguments) -> Error {
        Error::new(Position::NONE, message.to_string())
    }

    pub(crate) fn not_dominated(value: &str) -> Error {
        Error::unplaced(format_args!("{value} is not defined on every path to here"))
            .with_help("pass it as an argument of the handler, or keep it in a variable")
    }

    pub(crate) fn miscount(taker: &str, noun: &str, wanted: usize, given: usize) -> Error {
        let (plural, verb) = (if wanted == 1 { "" } else { "s" }, if given == 1 { "is" } else { "are" });
        Error::unplaced(format_args!("{taker} needs {wanted} {noun}{plural}, but {given} {verb} given"))
    }
}

/// A line up to its comment.
fn statement(line: &str) -> &str {
    let mut is_quoted = false;
    let comment = line.find(|letter| {
        is_quoted ^= letter == '"';
        letter == ';' && !is_quoted
    });
    line[..comment.unwrap_or(line.len())].trim_end()
}

fn shortened(mut text: String) -> String {
    if text.len() > MAX_MESSAGE_BYTES {
        let keep = MAX_MESSAGE_BYTES / 5;
        text.replace_range(
            text.floor_char_boundary(keep)..text.floor_char_boundary(text.len() - keep),
            "...",
        );
    }
    text
}

impl std::fmt::Display for Error {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        if let Some(Location { line, column }) = self.0.location {
            write!(f, "{line}:{column}: ")?;
        }
        f.write_str(&self.summary())
    }
}

impl std::error::Error for Error {}
