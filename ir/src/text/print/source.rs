//! Prints the `source` items.

use super::{Printer, commas};
use crate::debug::{
    FieldPlace, FileId, Line, ProvenanceId, ScopeId, ScopeKind, SourceField, SourceType, SourceTypeId,
    TypeKind,
};
use crate::text::literal::quoted;
use rustc_hash::FxHashMap;
use std::fmt::{Display, Formatter, Result, from_fn};

fn is_word(name: &str) -> bool {
    name.starts_with(|letter: char| letter.is_ascii_alphabetic())
        && name.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_')
}

/// What follows the dot tells it from all others.
pub fn label(name: &str, kind: char, number: u32) -> impl Display {
    from_fn(move |out| write!(out, "!{}.{kind}{number}", if is_word(name) { name } else { "" }))
}

fn member_name(name: &str) -> impl Display {
    from_fn(move |out| if is_word(name) { out.write_str(name) } else { quoted(name.as_bytes()).fmt(out) })
}

fn or_blank(number: Option<u64>) -> impl Display {
    from_fn(move |out| match number {
        Some(number) => number.fmt(out),
        None => out.write_str("_"),
    })
}

impl Printer<'_> {
    pub(super) fn source(&self, out: &mut Formatter) -> Result {
        let source = &self.module.source;
        if source.language != Default::default() {
            writeln!(out, "source language {}", <&str>::from(source.language))?;
        }
        for (id, file) in &source.files {
            write!(out, "source {} = file {}", self.file(id), quoted(file.path.as_bytes()))?;
            if !file.directory.is_empty() {
                write!(out, " in {}", quoted(file.directory.as_bytes()))?;
            }
            writeln!(out)?;
        }
        for (id, scope) in &source.scopes {
            self.head(out, self.scope(id), &scope.name, scope.parent, scope.line)?;
            match scope.kind {
                ScopeKind::Module => writeln!(out, "module")?,
                ScopeKind::Block => writeln!(out, "block")?,
                ScopeKind::Function { result } => writeln!(out, "function{}", self.source_result(result))?,
            }
        }
        for (id, ty) in &source.types {
            self.head(out, self.source_type(id), &ty.name, ty.module, None)?;
            self.type_kind(out, ty)?;
            writeln!(out)?;
        }
        let statics: FxHashMap<_, _> = source.statics.iter().map(|it| (it.variable, it.symbol)).collect();
        for (id, variable) in &source.variables {
            self.head(out, self.variable(id), &variable.name, variable.scope, variable.line)?;
            match (statics.get(&id), variable.parameter) {
                (Some(&symbol), _) => write!(out, "static {}", self.symbol(symbol))?,
                (None, Some(number)) => write!(out, "parameter {number}")?,
                (None, None) => write!(out, "variable")?,
            }
            write!(out, ": {}", self.source_type(variable.ty))?;
            variable.stamp.iter().try_for_each(|stamp| write!(out, " stamp {stamp}"))?;
            writeln!(out)?;
        }
        Ok(())
    }

    fn head(
        &self,
        out: &mut Formatter,
        label: impl Display,
        name: &str,
        scope: Option<ScopeId>,
        line: Option<Line>,
    ) -> Result {
        write!(out, "source {label}")?;
        if !name.is_empty() && !is_word(name) {
            write!(out, " {}", quoted(name.as_bytes()))?;
        }
        scope.iter().try_for_each(|&scope| write!(out, " in {}", self.scope(scope)))?;
        line.iter().try_for_each(|&line| write!(out, " at {}", self.line(line, scope)))?;
        out.write_str(" = ")
    }

    fn type_kind(&self, out: &mut Formatter, SourceType { size, kind, .. }: &SourceType) -> Result {
        match kind {
            &TypeKind::Base(encoding) => write!(out, "{} {size}", <&str>::from(encoding)),
            &TypeKind::Derived(how, None) => write!(out, "{} void", <&str>::from(how)),
            &TypeKind::Derived(how, Some(target)) => {
                write!(out, "{} {}", <&str>::from(how), self.source_type(target))
            }
            TypeKind::Opaque => out.write_str("opaque"),
            TypeKind::Struct(fields) => write!(out, "struct {size} {{ {} }}", self.source_fields(fields)),
            TypeKind::Union(fields) => write!(out, "union {size} {{ {} }}", self.source_fields(fields)),
            TypeKind::Array { element, counts } => {
                write!(
                    out,
                    "array {size} {} [{}]",
                    self.source_type(*element),
                    commas(counts.iter().copied().map(or_blank))
                )
            }
            TypeKind::Enum(cases) => {
                let cases = cases
                    .iter()
                    .map(|case| from_fn(|out| write!(out, "{} = {}", member_name(&case.name), case.value)));
                write!(out, "enum {size} {{ {} }}", commas(cases))
            }
            TypeKind::Variant { tag_offset, tag_size, cases } => {
                let cases = cases.iter().map(|case| {
                    from_fn(|out| {
                        write!(out, "{} = {}", member_name(&case.name), or_blank(case.tag))?;
                        case.fields
                            .iter()
                            .try_for_each(|&fields| write!(out, ": {}", self.source_type(fields)))
                    })
                });
                write!(out, "variant {size} tag {tag_size} at {tag_offset} {{ {} }}", commas(cases))
            }
            TypeKind::Function { params, result } => {
                let params = commas(params.iter().map(|&param| self.source_type(param)));
                write!(out, "signature({params}){}", self.source_result(*result))
            }
        }
    }

    fn source_fields(&self, fields: &[SourceField]) -> impl Display {
        commas(fields.iter().map(move |field| {
            from_fn(move |out| {
                write!(out, "{}: {} ", member_name(&field.name), self.source_type(field.ty))?;
                match field.place {
                    FieldPlace::Offset(offset) => write!(out, "at {offset}"),
                    FieldPlace::Base(offset) => write!(out, "base at {offset}"),
                    FieldPlace::Bits { offset, width } => write!(out, "bits {width} at {offset}"),
                }
            })
        }))
    }

    fn source_result(&self, result: Option<SourceTypeId>) -> impl Display {
        from_fn(move |out| result.iter().try_for_each(|&ty| write!(out, " -> {}", self.source_type(ty))))
    }

    /// Without its file, if that is the scope's.
    pub(super) fn line(&self, line: Line, scope: Option<ScopeId>) -> impl Display {
        let usual = scope.and_then(|scope| self.module.source.scopes.get(scope)?.line).map(|line| line.file);
        from_fn(move |out| {
            if usual != Some(line.file) {
                write!(out, "{}:", self.file(line.file))?;
            }
            if line.column == 0 {
                line.number.fmt(out)
            } else {
                write!(out, "{}:{}", line.number, line.column)
            }
        })
    }

    fn file(&self, id: FileId) -> impl Display {
        label("", 'f', id.as_u32())
    }

    fn source_type(&self, id: SourceTypeId) -> impl Display {
        label(self.module.source.types.get(id).map_or("", |ty| &ty.name), 't', id.as_u32())
    }

    pub(super) fn scope(&self, id: ScopeId) -> impl Display {
        label(self.module.source.scopes.get(id).map_or("", |scope| &scope.name), 's', id.as_u32())
    }

    pub(super) fn variable(&self, id: ProvenanceId) -> impl Display {
        label(self.module.source.variables.get(id).map_or("", |variable| &variable.name), 'v', id.as_u32())
    }
}
