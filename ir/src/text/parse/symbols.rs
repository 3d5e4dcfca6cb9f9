//! The declarations of symbols. An attribute may stand before the keyword, or after the name and
//! signature.

use super::body::Body;
use super::input::Input;
use crate::text::lexer::Kind;
use crate::{Data, Declaration, FunctionInfo, Linkage, Module, Result, Symbol, SymbolKind};

const KEYWORDS: [&str; 5] = ["func", "data", "const", "alias", "ifunc"];

/// What the attributes say that has a default only once the contents are known.
#[derive(Default)]
struct Stated {
    linkage: Option<Linkage>,
    align: Option<u32>,
}

impl Input<'_> {
    /// If this item declares a symbol, adds its name to the module.
    pub fn reserve_symbol(&mut self, module: &mut Module) -> Result<Option<Symbol>> {
        let line = self
            .rest()
            .windows(2)
            .take_while(|pair| !matches!(pair[0].kind, Kind::Newline | Kind::OpenBrace));
        let mut pairs = line.map(|pair| (pair[0], pair[1]));
        let Some((keyword, name)) = pairs.find(|&(word, _)| KEYWORDS.contains(&self.text(word))) else {
            return Ok(None);
        };
        if name.kind != Kind::Global {
            return match keyword.start == self.peek().start {
                true => Err(name
                    .error(format!("expected a name that starts with `@` after `{}`", self.text(keyword)))),
                false => Ok(None),
            };
        }
        let kind = match self.text(keyword) {
            "func" => SymbolKind::Function(FunctionInfo::default()),
            keyword => SymbolKind::Data(Data { is_constant: keyword == "const", ..Data::default() }),
        };
        let declaration =
            Declaration { position: self.peek().position(), ..Declaration::new(kind, Linkage::Import) };
        let symbol = module.declare(self.symbol_name(name)?, declaration);
        symbol.map(Some).ok_or_else(|| name.error(format!("`{}` is declared twice", self.text(name))))
    }

    /// Fills in a reserved symbol, and gives its body, unread, if it has one. The item ends by `end`.
    pub fn declaration(&mut self, module: &mut Module, symbol: Symbol, end: usize) -> Result<Option<Body>> {
        let (mut declaration, mut stated) = (module[symbol].clone(), Stated::default());
        self.attributes(module, &mut declaration, &mut stated)?;
        let keyword = self.word().filter(|word| KEYWORDS.contains(word) && self.is_second(Kind::Global));
        let keyword = keyword.ok_or_else(|| self.unexpected("an attribute, or `func`, `data` or `const`"))?;
        self.seek(self.place() + 2);
        let (mut params, mut layout) = (Vec::new(), None);
        if let SymbolKind::Function(info) = &mut declaration.kind {
            (info.signature, params) = self.signature(module)?;
        } else if matches!(keyword, "data" | "const") && self.eat(Kind::Colon) {
            layout = Some(self.layout(module)?);
        }
        self.attributes(module, &mut declaration, &mut stated)?;

        let has_body = keyword == "func" && self.eat(Kind::OpenBrace);
        let body = has_body.then(|| Body {
            symbol,
            params,
            start: self.place(),
            length: end.saturating_sub(self.place()),
        });
        match (keyword, &mut declaration.kind) {
            ("alias" | "ifunc", kind) => *kind = self.other_name(module, keyword)?,
            (_, SymbolKind::Data(data)) => {
                (data.pieces, declaration.align) = self.contents(module, layout)?
            }
            _ => {}
        }
        if !has_body && !self.is_end_of_line() {
            return Err(self.unexpected(if keyword == "func" {
                "an attribute or `{`"
            } else {
                "an attribute or `=`"
            }));
        }
        let has_contents =
            has_body || keyword != "func" && declaration.as_data().is_none_or(|data| !data.pieces.is_empty());
        declaration.linkage =
            stated.linkage.unwrap_or(if has_contents { Linkage::Export } else { Linkage::Import });
        declaration.align = stated.align.unwrap_or(declaration.align);
        module[symbol] = declaration;
        Ok(body)
    }

    fn other_name(&mut self, module: &Module, keyword: &str) -> Result<SymbolKind> {
        self.expect(Kind::Equals, "`=`")?;
        let target = self.symbol(module)?;
        Ok(match keyword {
            "alias" => SymbolKind::Alias { target, offset: self.displacement(module)?.unwrap_or(0) },
            _ => SymbolKind::Resolved { resolver: target },
        })
    }

    fn attributes(
        &mut self,
        module: &Module,
        declaration: &mut Declaration,
        stated: &mut Stated,
    ) -> Result<()> {
        while let Some(word) = self.word() {
            if let SymbolKind::Function(info) = &mut declaration.kind
                && self.eat_call_attribute(&mut info.effects, &mut info.inline)?
            {
                continue;
            }
            let token = self.bump();
            match (word, &mut declaration.kind) {
                ("dso_local", _) => declaration.is_dso_local = true,
                ("kept", _) => declaration.is_kept = true,
                ("retained", _) => declaration.is_retained = true,
                ("initial_exec", SymbolKind::Data(_)) => declaration.is_initial_exec = true,
                ("mergeable", _) => declaration.is_mergeable = true,
                ("align", _) => stated.align = Some(self.alignment(module)?),
                ("section", _) => declaration.section = Some(self.utf8_string()?),
                ("group", _) => declaration.group = Some(self.utf8_string()?),
                ("thread_local", SymbolKind::Data(data)) => data.is_thread_local = true,
                ("frame_pointer", SymbolKind::Function(info)) => info.keeps_frame_pointer = true,
                ("personality", SymbolKind::Function(info)) => {
                    info.personality = Some(self.parenthesized(|input| input.symbol(module))?);
                }
                ("prefix", SymbolKind::Function(info)) => {
                    let token = self.expect(Kind::String, "a string")?;
                    info.prefix = self.unquote(token)?;
                }
                ("features", SymbolKind::Function(info)) => {
                    self.expect(Kind::OpenParen, "`(`")?;
                    info.features = self.strings(Kind::CloseParen)?;
                }
                (_, SymbolKind::Function(info)) if let Ok(protector) = word.parse() => {
                    info.stack_protector = Some(protector);
                }
                _ if let Ok(visibility) = word.parse() => declaration.visibility = visibility,
                _ if let Ok(linkage) = word.parse() => {
                    if stated.linkage.replace(linkage).is_some() {
                        return Err(token.error("a symbol has only one linkage"));
                    }
                }
                _ => {
                    self.seek(self.place() - 1);
                    break;
                }
            }
        }
        Ok(())
    }

    /// The rest of a list of strings.
    pub fn strings(&mut self, closer: Kind) -> Result<Vec<String>> {
        let mut strings = Vec::new();
        while self.has_more(closer)? {
            strings.push(self.utf8_string()?);
        }
        Ok(strings)
    }
}
