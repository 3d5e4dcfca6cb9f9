//! Cuts text into tokens.
//!
//! Brackets come out balanced and no more than [`MAX_NESTING`] deep. Only the newlines that end a
//! statement are kept, and the last token is `End`.

use crate::{Error, Position, Result};

const MAX_NESTING: usize = 64;

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Kind {
    Word,
    /// `%name`
    Local,
    /// `!name`
    Label,
    /// `@name` or `@"name"`
    Global,
    Number,
    String,
    /// `b"..."`
    Bytes,
    OpenParen,
    CloseParen,
    OpenBracket,
    CloseBracket,
    OpenBrace,
    CloseBrace,
    Comma,
    Colon,
    Equals,
    Plus,
    Minus,
    Star,
    /// With its space, so that a comment in another language's style is still no token.
    Slash,
    Bar,
    Arrow,
    FatArrow,
    Ellipsis,
    Newline,
    End,
}

#[derive(Clone, Copy, Debug)]
pub struct Token {
    pub kind: Kind,
    pub start: u32,
    pub end: u32,
}

impl Token {
    pub fn position(self) -> Position {
        Position(self.start)
    }

    /// An error that marks this token.
    #[cold]
    pub fn error(self, message: impl Into<String>) -> Error {
        Error::new(self.position(), message).with_length((self.end - self.start) as usize)
    }
}

static IS_IN_NAME: [bool; 256] = {
    let mut table = [false; 256];
    let mut byte = 0u8;
    while byte < 128 {
        table[byte as usize] = byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.' | b'$');
        byte += 1;
    }
    table
};

/// The first place from `at` on whose byte is refused, or the end.
#[inline(always)]
fn skip(text: &[u8], at: usize, accepts: impl Fn(u8) -> bool) -> usize {
    text[at..].iter().position(|&byte| !accepts(byte)).map_or(text.len(), |length| at + length)
}

#[inline(always)]
fn name_end(text: &[u8], at: usize) -> usize {
    skip(text, at, |byte| IS_IN_NAME[usize::from(byte)])
}

/// `at` is past the opening quote. A string ends on its line.
fn string_end(text: &[u8], at: usize) -> Option<usize> {
    let mut is_escaped = false;
    let length = text[at..].iter().position(|&byte| {
        let ends = matches!(byte, b'\r' | b'\n') || byte == b'"' && !is_escaped;
        is_escaped = byte == b'\\' && !is_escaped;
        ends
    })?;
    (text[at + length] == b'"').then_some(at + length + 1)
}

#[inline(always)]
fn number_end(text: &[u8], at: usize) -> usize {
    let end = skip(text, at, |byte| IS_IN_NAME[usize::from(byte)] && byte != b'$');
    match text[end - 1..] {
        [b'e' | b'E' | b'p' | b'P', b'+' | b'-', ..] => skip(text, end + 1, |byte| byte.is_ascii_digit()),
        _ => end,
    }
}

/// The kind and the end of the token that starts here, if one does.
#[inline(always)]
fn token_at(text: &[u8], at: usize) -> Option<(Kind, usize)> {
    let next = at + 1;
    let goes_on = |rest: &[u8]| text[next..].starts_with(rest);
    let named = |kind| Some((kind, name_end(text, next))).filter(|&(_, end)| end > next);
    Some(match text[at] {
        b'%' => named(Kind::Local)?,
        b'!' => named(Kind::Label)?,
        b'@' if goes_on(b"\"") => (Kind::Global, string_end(text, next + 1)?),
        b'@' => named(Kind::Global)?,
        b'b' if goes_on(b"\"") => (Kind::Bytes, string_end(text, next + 1)?),
        b'a'..=b'z' | b'A'..=b'Z' | b'_' => (Kind::Word, name_end(text, next)),
        b'0'..=b'9' => (Kind::Number, number_end(text, next)),
        b'"' => (Kind::String, string_end(text, next)?),
        b'(' => (Kind::OpenParen, next),
        b')' => (Kind::CloseParen, next),
        b'[' => (Kind::OpenBracket, next),
        b']' => (Kind::CloseBracket, next),
        b'{' => (Kind::OpenBrace, next),
        b'}' => (Kind::CloseBrace, next),
        b',' => (Kind::Comma, next),
        b':' => (Kind::Colon, next),
        b'=' if goes_on(b">") => (Kind::FatArrow, next + 1),
        b'=' => (Kind::Equals, next),
        b'+' => (Kind::Plus, next),
        b'-' if goes_on(b">") => (Kind::Arrow, next + 1),
        b'-' => (Kind::Minus, next),
        b'*' => (Kind::Star, next),
        b'/' if goes_on(b" ") => (Kind::Slash, next + 1),
        b'|' => (Kind::Bar, next),
        b'.' if goes_on(b"..") => (Kind::Ellipsis, next + 2),
        b'\r' | b'\n' => (Kind::Newline, next),
        _ => return None,
    })
}

pub struct Tokens {
    pub list: Vec<Token>,
    /// The places in the list where a line starts outside all braces.
    pub item_starts: Vec<usize>,
}

pub fn tokenize(source: &str) -> Result<Tokens> {
    if source.len() >= crate::debug::Trail::MAX_TEXT_BYTES {
        return Err(Error::new(Position::NONE, "the text has 2 GiB or more"));
    }
    let (text, mut at) = (source.as_bytes(), source.len() - source.trim_start_matches('\u{feff}').len());
    let (mut list, mut item_starts, mut open) = (Vec::with_capacity(text.len() / 3), vec![0], Vec::new());
    loop {
        let start = skip(text, at, |byte| byte == b' ');
        let Some(&first) = text.get(start) else { break };
        let Some((kind, end)) = token_at(text, start) else {
            at = match first {
                b'\t' | b'\x0c' => start + 1,
                b';' => skip(text, start, |byte| !matches!(byte, b'\r' | b'\n')),
                _ => return Err(stray(source, start as u32)),
            };
            continue;
        };
        at = end;
        let token = Token { kind, start: start as u32, end: end as u32 };
        match kind {
            Kind::OpenParen | Kind::OpenBracket | Kind::OpenBrace if open.len() == MAX_NESTING => {
                return Err(token.error(format!("brackets nest at most {MAX_NESTING} deep")));
            }
            Kind::OpenParen | Kind::OpenBracket | Kind::OpenBrace => open.push(token),
            Kind::CloseParen | Kind::CloseBracket | Kind::CloseBrace => close(source, &mut open, token)?,
            Kind::Newline if !ends_statement(list.last(), open.last()) => continue,
            Kind::Newline if open.is_empty() => item_starts.push(list.len() + 1),
            _ => {}
        }
        list.push(token);
    }
    if let Some(&unclosed) = open.last() {
        return Err(never_closed(source, unclosed));
    }
    item_starts.pop_if(|start| *start == list.len());
    list.push(Token { kind: Kind::End, start: text.len() as u32, end: text.len() as u32 });
    Ok(Tokens { list, item_starts })
}

fn ends_statement(previous: Option<&Token>, open: Option<&Token>) -> bool {
    let goes_on =
        |token: &Token| matches!(token.kind, Kind::Newline | Kind::Comma | Kind::Equals | Kind::OpenBrace);
    !previous.is_none_or(goes_on) && open.is_none_or(|open| open.kind == Kind::OpenBrace)
}

fn close(source: &str, open: &mut Vec<Token>, closer: Token) -> Result<()> {
    let opener = match closer.kind {
        Kind::CloseParen => Kind::OpenParen,
        Kind::CloseBracket => Kind::OpenBracket,
        _ => Kind::OpenBrace,
    };
    match open.pop() {
        Some(token) if token.kind == opener => Ok(()),
        Some(token) if token.kind != Kind::OpenBrace => Err(never_closed(source, token)),
        _ => Err(closer.error(format!("this `{}` closes nothing", first_letter(source, closer.start)))),
    }
}

fn never_closed(source: &str, opener: Token) -> Error {
    opener.error(format!("this `{}` is never closed", first_letter(source, opener.start)))
}

fn first_letter(source: &str, offset: u32) -> char {
    source[offset as usize..].chars().next().unwrap_or_default()
}

#[cold]
fn stray(source: &str, offset: u32) -> Error {
    let (rest, letter) = (&source[offset as usize..], first_letter(source, offset));
    let error = |message: String| Error::new(Position(offset), message).with_length(letter.len_utf8());
    if rest.trim_start_matches(['@', 'b']).starts_with('"') {
        return error("this string does not end on its line".into());
    }
    match letter {
        '%' | '@' | '!' => error(format!("`{letter}` needs a name")).with_help(NAME_HELP),
        '#' | '/' => error(format!("unexpected `{letter}`")).with_help("a comment starts with `;`"),
        _ if letter.is_alphabetic() => error(format!("unexpected `{letter}`")).with_help(NAME_HELP),
        _ => error(format!("unexpected `{}`", letter.escape_debug())),
    }
}

const NAME_HELP: &str =
    "a name has ASCII letters, digits, `_`, `.` and `$`; a symbol's may be quoted: `@\"any text\"`";
