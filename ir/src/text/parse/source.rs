//! The `source` items: files, types, scopes and variables, each under a label such as `!x`.
//!
//! A type may be mentioned before its line, and anything else only after.

use super::input::Input;
use super::types::Path;
use crate::debug::{
    Derivation, Enumerator, FieldPlace, FileId, Line, Provenance, ProvenanceId, Scope, ScopeId, ScopeKind,
    SourceField, SourceFile, SourceType, SourceTypeId, Static, TypeKind, VariantCase,
};
use crate::text::lexer::{Kind, Token};
use crate::text::name_in_label;
use crate::{Module, Result};

const NOT_TYPES: [&str; 7] = ["file", "module", "function", "block", "variable", "parameter", "static"];

#[derive(Clone, Copy)]
pub enum Labelled {
    File(FileId),
    Type(SourceTypeId),
    Scope(ScopeId),
    Variable(ProvenanceId),
}

/// What stands before the `=`.
struct Head {
    label: Token,
    name: String,
    scope: Option<ScopeId>,
    line: Option<Line>,
}

impl Input<'_> {
    /// Gives a type its id ahead of its contents.
    pub fn reserve_source(&mut self, module: &mut Module) -> Result<()> {
        let line = self
            .rest()
            .split(|token| matches!(token.kind, Kind::Newline | Kind::End))
            .next()
            .unwrap_or_default();
        let kind = line.iter().skip_while(|token| token.kind != Kind::Equals).nth(1);
        match (line.get(1), kind) {
            (Some(&label), Some(&kind))
                if label.kind == Kind::Label && !NOT_TYPES.contains(&self.text(kind)) =>
            {
                self.define_label(label, Labelled::Type(module.source.add_type("", 0, TypeKind::Opaque)))
            }
            _ => Ok(()),
        }
    }

    pub fn source_item(&mut self, module: &mut Module) -> Result<()> {
        self.bump();
        if self.eat_word("language") {
            let language = self.word().and_then(|word| word.parse().ok());
            module.source.language = language.ok_or_else(|| self.unexpected("`c`, `cpp` or `none`"))?;
            self.bump();
            return Ok(());
        }
        let head = self.head(module)?;
        let kind = self.expect(Kind::Word, "a kind, such as `file`, `function` or `variable`")?;
        let Head { label, name, scope, line } = head;
        let scoped = |kind, name| Scope { kind, name, parent: scope, line };
        let labelled = match self.text(kind) {
            "file" => {
                let path = self.utf8_string()?;
                let directory = if self.eat_word("in") { self.utf8_string()? } else { String::new() };
                Labelled::File(module.source.files.push(SourceFile { path, directory }))
            }
            "module" => Labelled::Scope(module.source.scopes.push(scoped(ScopeKind::Module, name))),
            "block" => Labelled::Scope(module.source.scopes.push(scoped(ScopeKind::Block, String::new()))),
            "function" if line.is_none() => {
                return Err(kind
                    .error("a function needs a line")
                    .with_help("add `at !FILE:LINE` before the `=`"));
            }
            "function" => {
                let result = self.eat(Kind::Arrow).then(|| self.source_type()).transpose()?;
                Labelled::Scope(module.source.scopes.push(scoped(ScopeKind::Function { result }, name)))
            }
            word @ ("variable" | "parameter" | "static") => {
                let parameter = (word == "parameter").then(|| self.number(module)).transpose()?;
                let symbol = (word == "static").then(|| self.symbol(module)).transpose()?;
                self.expect(Kind::Colon, "`:` and a type")?;
                let ty = self.source_type()?;
                let stamp = self.eat_word("stamp").then(|| self.number(module)).transpose()?;
                let variable =
                    module.source.variables.push(Provenance { name, ty, scope, line, parameter, stamp });
                module.source.statics.extend(symbol.map(|symbol| Static { variable, symbol }));
                Labelled::Variable(variable)
            }
            _ => {
                let Some(&Labelled::Type(id)) = self.labels.get(self.text(label)) else {
                    return Err(self.unexpected("a type"));
                };
                let (size, contents) = self.type_kind(module, kind)?;
                let name = if matches!(self.text(kind), "of" | "record") { String::new() } else { name };
                module.source.types[id] = SourceType { name, module: scope, size, kind: contents };
                return Ok(());
            }
        };
        self.define_label(label, labelled)
    }

    fn head(&mut self, module: &Module) -> Result<Head> {
        let label = self.expect(Kind::Label, "a label, such as `!x`")?;
        let name =
            if self.is(Kind::String) { self.utf8_string()? } else { name_in_label(self.text(label)).into() };
        let scope = self.eat_word("in").then(|| self.scope()).transpose()?;
        let file = scope.and_then(|scope| module.source.scopes[scope].line).map(|line| line.file);
        let line = self.eat_word("at").then(|| self.line(module, file)).transpose()?;
        self.expect(Kind::Equals, "`=`")?;
        Ok(Head { label, name, scope, line })
    }

    /// Reads `!file:line:column`. The column may be left out, and so may the file if there is a `usual` one.
    pub fn line(&mut self, module: &Module, usual: Option<FileId>) -> Result<Line> {
        let file = match usual.filter(|_| !self.is(Kind::Label)) {
            Some(file) => file,
            None => {
                let file =
                    self.labelled("a file", |it| if let Labelled::File(id) = it { Some(id) } else { None })?;
                self.expect(Kind::Colon, "`:` and a line").map(|_| file)?
            }
        };
        let number = self.number(module)?;
        Ok(Line { file, number, column: if self.eat(Kind::Colon) { self.number(module)? } else { 0 } })
    }

    fn type_kind(&mut self, module: &mut Module, kind: Token) -> Result<(u64, TypeKind)> {
        let word = self.text(kind);
        let alias = |target| (0, TypeKind::Derived(Derivation::Alias, Some(target)));
        if let Ok(derivation) = word.parse::<Derivation>() {
            let size = if matches!(derivation, Derivation::Pointer | Derivation::Reference) { 8 } else { 0 };
            let target = (!self.eat_word("void")).then(|| self.source_type()).transpose()?;
            return Ok((size, TypeKind::Derived(derivation, target)));
        }
        match word {
            "opaque" => return Ok((0, TypeKind::Opaque)),
            "of" => return self.value_type(module).map(|ty| alias(module.source_type_of(ty))),
            "record" => {
                return self
                    .member(module, Path::Record)
                    .map(|it| alias(module.source_type_of_record(it.record)));
            }
            "signature" => {
                let params = self.list_in(Kind::OpenParen, Kind::CloseParen, Input::source_type)?;
                let result = self.eat(Kind::Arrow).then(|| self.source_type()).transpose()?;
                return Ok((0, TypeKind::Function { params, result }));
            }
            "struct" | "union" | "array" | "enum" | "variant" => {}
            _ if word.parse::<crate::debug::Encoding>().is_ok() => {}
            _ => return Err(kind.error(format!("there is no kind of source item `{word}`"))),
        }
        let size = self.number(module)?;
        Ok((size, self.sized_kind(module, word)?))
    }

    fn sized_kind(&mut self, module: &Module, word: &str) -> Result<TypeKind> {
        const BRACES: (Kind, Kind) = (Kind::OpenBrace, Kind::CloseBrace);
        Ok(match word {
            "struct" => {
                TypeKind::Struct(self.list_in(BRACES.0, BRACES.1, |input| input.source_field(module))?)
            }
            "union" => TypeKind::Union(self.list_in(BRACES.0, BRACES.1, |input| input.source_field(module))?),
            "array" => {
                let element = self.source_type()?;
                let count =
                    |input: &mut Self| (!input.eat_word("_")).then(|| input.number(module)).transpose();
                TypeKind::Array {
                    element,
                    counts: self.list_in(Kind::OpenBracket, Kind::CloseBracket, count)?,
                }
            }
            "enum" => TypeKind::Enum(self.list_in(BRACES.0, BRACES.1, |input| {
                Ok(Enumerator { name: input.member_name(Kind::Equals)?, value: input.number(module)? })
            })?),
            "variant" => {
                let tag_size = self.expect_word("tag").and_then(|()| self.number(module))?;
                let tag_offset = self.expect_word("at").and_then(|()| self.number(module))?;
                let cases = self.list_in(BRACES.0, BRACES.1, |input| {
                    let name = input.member_name(Kind::Equals)?;
                    let tag = (!input.eat_word("_")).then(|| input.number(module)).transpose()?;
                    Ok(VariantCase {
                        name,
                        tag,
                        fields: input.eat(Kind::Colon).then(|| input.source_type()).transpose()?,
                    })
                })?;
                TypeKind::Variant { tag_offset, tag_size, cases }
            }
            _ => word.parse().map_or(TypeKind::Opaque, TypeKind::Base),
        })
    }

    fn source_field(&mut self, module: &Module) -> Result<SourceField> {
        let (name, ty) = (self.member_name(Kind::Colon)?, self.source_type()?);
        let place = if self.eat_word("bits") {
            FieldPlace::Bits {
                width: self.number(module)?,
                offset: self.expect_word("at").and_then(|()| self.number(module))?,
            }
        } else {
            let place = if self.eat_word("base") { FieldPlace::Base } else { FieldPlace::Offset };
            place(self.expect_word("at").and_then(|()| self.number(module))?)
        };
        Ok(SourceField { name, ty, place })
    }

    /// Reads a word or a string, and what follows it.
    fn member_name(&mut self, next: Kind) -> Result<String> {
        let name = match self.word() {
            Some(word) => self.expect(Kind::Word, "a name").map(|_| word.into())?,
            None => self.utf8_string()?,
        };
        self.expect(next, if next == Kind::Colon { "`:`" } else { "`=`" }).map(|_| name)
    }

    pub fn list_in<T>(
        &mut self,
        open: Kind,
        close: Kind,
        mut read: impl FnMut(&mut Self) -> Result<T>,
    ) -> Result<Vec<T>> {
        self.expect(open, "a list in brackets")?;
        let mut items = Vec::new();
        while self.has_more(close)? {
            items.push(read(self)?);
        }
        Ok(items)
    }

    fn define_label(&mut self, label: Token, labelled: Labelled) -> Result<()> {
        let text = self.text(label);
        self.labels
            .insert(text, labelled)
            .map_or(Ok(()), |_| Err(label.error(format!("`{text}` is defined twice"))))
    }

    fn labelled<T>(&mut self, what: &str, pick: impl Fn(Labelled) -> Option<T>) -> Result<T> {
        let token = self.expect(Kind::Label, &format!("the label of {what}"))?;
        self.meaning(token, what, pick)
    }

    fn meaning<T>(&self, token: Token, what: &str, pick: impl Fn(Labelled) -> Option<T>) -> Result<T> {
        let text = self.text(token);
        let Some(&labelled) = self.labels.get(text) else {
            let error = token.error(format!("`{text}` is not declared by an earlier `source` line"));
            return Err(error.suggesting("", text, self.labels.keys().copied()));
        };
        pick(labelled).ok_or_else(|| token.error(format!("`{text}` is not {what}")))
    }

    fn source_type(&mut self) -> Result<SourceTypeId> {
        self.labelled("a type", |it| if let Labelled::Type(id) = it { Some(id) } else { None })
    }

    pub fn scope(&mut self) -> Result<ScopeId> {
        self.labelled("a scope", |it| if let Labelled::Scope(id) = it { Some(id) } else { None })
    }

    pub fn source_variable(&self, label: Token) -> Result<ProvenanceId> {
        self.meaning(label, "a variable", |it| if let Labelled::Variable(id) = it { Some(id) } else { None })
    }
}
