//! A place in the tokens, and the ways to take one or to say why not.

use super::mnemonics::Mnemonic;
use super::own_text::OwnText;
use super::source::Labelled;
use super::types::TypeNames;
use crate::text::NameMap;
use crate::text::lexer::{Kind, Token};
use crate::text::literal::read_string;
use crate::{Error, Module, Position, Result, Symbol};
use rustc_hash::FxHashMap;
use std::borrow::Cow;

pub struct Input<'s> {
    source: &'s str,
    tokens: &'s [Token],
    place: usize,
    pub names: TypeNames<'s>,
    /// Those read so far. A module has few, and repeats them.
    pub mnemonics: NameMap<'s, Mnemonic>,
    pub labels: FxHashMap<&'s str, Labelled>,
    /// If the text is its own source.
    pub own_text: Option<OwnText>,
}

impl<'s> Input<'s> {
    pub fn new(source: &'s str, tokens: &'s [Token]) -> Self {
        Input {
            source,
            tokens,
            place: 0,
            names: TypeNames::default(),
            mnemonics: NameMap::default(),
            labels: FxHashMap::default(),
            own_text: None,
        }
    }

    pub fn place(&self) -> usize {
        self.place
    }

    pub fn seek(&mut self, place: usize) {
        self.place = place;
    }

    /// The tokens from here on, the last of which is `End`.
    #[inline]
    pub fn rest(&self) -> &'s [Token] {
        &self.tokens[self.place..]
    }

    #[inline]
    pub fn peek(&self) -> Token {
        self.tokens[self.place]
    }

    /// The tokens after one that has been read.
    pub fn after(&self, token: Token) -> &'s [Token] {
        &self.tokens[self.tokens.partition_point(|other| other.start <= token.start)..]
    }

    /// The label that follows a name that has been read.
    #[inline]
    pub fn label_after(&self, name: Token) -> Option<Token> {
        let is_likely = self.source.as_bytes()[name.end as usize..].trim_ascii_start().starts_with(b"!");
        is_likely.then(|| self.after(name)[0]).filter(|token| token.kind == Kind::Label)
    }

    pub fn previous(&self) -> Token {
        self.tokens[self.place.saturating_sub(1)]
    }

    #[inline]
    pub fn is(&self, kind: Kind) -> bool {
        self.peek().kind == kind
    }

    /// Whether the token after the next is of this kind.
    #[inline]
    pub fn is_second(&self, kind: Kind) -> bool {
        self.tokens.get(self.place + 1).is_some_and(|token| token.kind == kind)
    }

    #[inline]
    pub fn text(&self, token: Token) -> &'s str {
        &self.source[token.start as usize..token.end as usize]
    }

    /// Quicker than the text.
    #[inline(always)]
    pub fn bytes(&self, token: Token) -> &'s [u8] {
        &self.source.as_bytes()[token.start as usize..token.end as usize]
    }

    /// The next token's value, if it is a small decimal number.
    #[inline(always)]
    pub fn small_number(&self) -> Option<u32> {
        let digits =
            Some(self.bytes(self.peek())).filter(|digits| self.is(Kind::Number) && digits.len() < 10)?;
        digits.iter().try_fold(0, |number, &digit| Some(number * 10 + char::from(digit).to_digit(10)?))
    }

    /// The next token's text, if it is a word.
    #[inline]
    pub fn word(&self) -> Option<&'s str> {
        self.is(Kind::Word).then(|| self.text(self.peek()))
    }

    #[inline]
    pub fn bump(&mut self) -> Token {
        let token = self.peek();
        if token.kind != Kind::End {
            self.place += 1;
        }
        token
    }

    #[inline]
    pub fn eat(&mut self, kind: Kind) -> bool {
        let is_next = self.is(kind);
        // Not `+= usize::from(is_next)`: rustc 1.95 loses that sum when the caller branches on the result.
        if is_next {
            self.place += 1;
        }
        is_next
    }

    #[inline(always)]
    pub fn eat_word(&mut self, word: &str) -> bool {
        self.is(Kind::Word) && self.bytes(self.peek()) == word.as_bytes() && self.eat(Kind::Word)
    }

    #[inline]
    pub fn expect(&mut self, kind: Kind, what: &str) -> Result<Token> {
        if self.is(kind) { Ok(self.bump()) } else { Err(self.unexpected(what)) }
    }

    pub fn expect_word(&mut self, word: &str) -> Result<()> {
        if self.eat_word(word) { Ok(()) } else { Err(self.unexpected(&format!("`{word}`"))) }
    }

    #[inline]
    pub fn is_end_of_line(&self) -> bool {
        matches!(self.peek().kind, Kind::Newline | Kind::CloseBrace | Kind::End)
    }

    #[inline]
    pub fn end_of_line(&mut self) -> Result<()> {
        if !self.is_end_of_line() {
            return Err(self.unexpected("the end of the line"));
        }
        self.eat(Kind::Newline);
        Ok(())
    }

    /// Whether a list goes on, taking what separates its items or the bracket that ends it.
    #[inline]
    pub fn has_more(&mut self, closer: Kind) -> Result<bool> {
        let opens = matches!(self.previous().kind, Kind::OpenParen | Kind::OpenBracket | Kind::OpenBrace);
        if opens || self.eat(Kind::Comma) || self.eat(Kind::Newline) || self.is(closer) {
            return Ok(!self.eat(closer));
        }
        Err(self.unexpected(match closer {
            Kind::CloseParen => "`,` or `)`",
            Kind::CloseBracket => "`,` or `]`",
            _ => "`,` or `}`",
        }))
    }

    /// Reads `(a, b)`.
    pub fn parenthesized<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.expect(Kind::OpenParen, "`(`")?;
        let inner = read(self)?;
        self.expect(Kind::CloseParen, "`)`")?;
        Ok(inner)
    }

    pub fn comma(&mut self) -> Result<()> {
        self.expect(Kind::Comma, "`,`").map(drop)
    }

    #[cold]
    pub fn unexpected(&self, what: &str) -> Error {
        let token = self.peek();
        match token.kind {
            Kind::Newline | Kind::End => {
                let end = self.previous().end;
                Error::new(Position(end), format!("expected {what}, found the end of the line"))
                    .with_length(0)
            }
            _ => token.error(format!("expected {what}, found `{}`", self.text(token))),
        }
    }

    /// The bytes between a token's quotes.
    pub fn unquote(&self, token: Token) -> Result<Vec<u8>> {
        let text = self.text(token);
        let start = text.find('"').map_or(0, |quote| quote + 1);
        read_string(&text[start..text.len() - 1]).map_err(|offset| {
            Error::new(Position(token.start + (start + offset) as u32), "unknown escape")
                .with_length(2)
                .with_help(r#"the escapes are \n \t \r \0 \" \\ and \x with two hexadecimal digits"#)
        })
    }

    pub fn utf8_string(&mut self) -> Result<String> {
        let token = self.expect(Kind::String, "a string")?;
        self.unquote_utf8(token)
    }

    fn unquote_utf8(&self, token: Token) -> Result<String> {
        String::from_utf8(self.unquote(token)?).map_err(|_| token.error("this string must be UTF-8"))
    }

    pub fn symbol_name(&self, token: Token) -> Result<Cow<'s, str>> {
        let name = &self.text(token)[1..];
        Ok(if name.starts_with('"') { self.unquote_utf8(token)?.into() } else { name.into() })
    }

    pub fn symbol(&mut self, module: &Module) -> Result<Symbol> {
        let token = self.expect(Kind::Global, "a symbol, such as `@name`")?;
        let (written, name) = (self.text(token), self.symbol_name(token)?);
        module.find(&name).ok_or_else(|| {
            let error = token.error(format!("`{written}` is not declared"));
            let help =
                format!("import it with a line such as `func {written}(ptr) -> i32` or `data {written}`");
            error.with_help(help).suggesting("@", &name, module.symbols().map(|symbol| module.name(symbol)))
        })
    }
}
