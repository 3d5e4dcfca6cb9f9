//! Cuts text into tokens.
//!
//! Brackets come out balanced and no more than [`MAX_NESTING`] deep. Only the newlines that end a
//! statement are kept, and the last token is `End`.

use crate::{Error, Position, Result};
use logos::{Lexer, Logos};

const MAX_NESTING: usize = 64;

#[derive(Logos, Clone, Copy, PartialEq, Eq, Debug)]
#[logos(skip r"[ \t\x0c]+")]
#[logos(skip(r";[^\r\n]*", allow_greedy = true))]
pub enum Kind {
    #[regex(r"[A-Za-z_][A-Za-z0-9_.$]*")]
    Word,
    #[regex(r"%[A-Za-z0-9_.$]+")]
    Local,
    #[regex(r"![A-Za-z0-9_.$]+")]
    Label,
    #[regex(r"@[A-Za-z0-9_.$]+")]
    #[token("@\"", rest_of_string)]
    Global,
    #[regex(r"[0-9][A-Za-z0-9_.]*", signed_exponent)]
    Number,
    #[token("\"", rest_of_string)]
    String,
    #[token("b\"", rest_of_string)]
    Bytes,
    #[token("(")]
    OpenParen,
    #[token(")")]
    CloseParen,
    #[token("[")]
    OpenBracket,
    #[token("]")]
    CloseBracket,
    #[token("{")]
    OpenBrace,
    #[token("}")]
    CloseBrace,
    #[token(",")]
    Comma,
    #[token(":")]
    Colon,
    #[token("=")]
    Equals,
    #[token("+")]
    Plus,
    #[token("-")]
    Minus,
    #[token("*")]
    Star,
    /// With its space, so that a comment in another language's style is still no token.
    #[token("/ ")]
    Slash,
    #[token("|")]
    Bar,
    #[token("->")]
    Arrow,
    #[token("=>")]
    FatArrow,
    #[token("...")]
    Ellipsis,
    #[regex(r"[\r\n]")]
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

/// Takes the rest of a string, which ends on its line.
fn rest_of_string(lexer: &mut Lexer<Kind>) -> bool {
    let mut is_escaped = false;
    let end = lexer.remainder().bytes().position(|byte| {
        let ends = matches!(byte, b'\r' | b'\n') || byte == b'"' && !is_escaped;
        is_escaped = byte == b'\\' && !is_escaped;
        ends
    });
    end.filter(|&end| lexer.remainder().as_bytes()[end] == b'"').map(|end| lexer.bump(end + 1)).is_some()
}

fn signed_exponent(lexer: &mut Lexer<Kind>) {
    if lexer.slice().ends_with(['e', 'E', 'p', 'P'])
        && let Some(rest) = lexer.remainder().strip_prefix(['+', '-'])
    {
        lexer.bump(1 + rest.bytes().take_while(u8::is_ascii_digit).count());
    }
}

pub fn tokenize(source: &str) -> Result<Vec<Token>> {
    if source.len() >= crate::debug::Trail::MAX_TEXT_BYTES {
        return Err(Error::new(Position::NONE, "the text has 2 GiB or more"));
    }
    let mut lexer = Kind::lexer(source);
    lexer.bump(source.len() - source.trim_start_matches('\u{feff}').len());
    let mut tokens: Vec<Token> = Vec::with_capacity(source.len() / 4);
    let mut open: Vec<Token> = Vec::new();
    while let Some(kind) = lexer.next() {
        let (start, end) = (lexer.span().start as u32, lexer.span().end as u32);
        let token = Token { kind: kind.map_err(|()| stray(source, start))?, start, end };
        match token.kind {
            Kind::OpenParen | Kind::OpenBracket | Kind::OpenBrace if open.len() == MAX_NESTING => {
                return Err(token.error(format!("brackets nest at most {MAX_NESTING} deep")));
            }
            Kind::OpenParen | Kind::OpenBracket | Kind::OpenBrace => open.push(token),
            Kind::CloseParen | Kind::CloseBracket | Kind::CloseBrace => close(source, &mut open, token)?,
            Kind::Newline if !ends_statement(tokens.last(), open.last()) => continue,
            _ => {}
        }
        tokens.push(token);
    }
    if let Some(&unclosed) = open.last() {
        return Err(never_closed(source, unclosed));
    }
    tokens.push(Token { kind: Kind::End, start: source.len() as u32, end: source.len() as u32 });
    Ok(tokens)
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
