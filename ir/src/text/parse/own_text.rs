//! Debug information for a text that has none: it is its own source, and its names are the variables.

use super::body::{BodyReader, Local};
use crate::debug::{Derivation, FileId, Line, ProvenanceId, ScopeKind, SourceFile, TypeKind};
use crate::text::is_numbered;
use crate::text::lexer::{Kind, Token};
use crate::{HandlerId, Member, Module, Op, Position, RecordId, Type, Value};

pub struct OwnText {
    file: FileId,
    line_starts: Vec<u32>,
}

impl OwnText {
    pub fn new(module: &mut Module, file: SourceFile, text: &str) -> OwnText {
        let starts = text.match_indices('\n').map(|(offset, _)| offset as u32 + 1);
        OwnText { file: module.source.files.push(file), line_starts: [0].into_iter().chain(starts).collect() }
    }

    fn line(&self, Position(offset): Position) -> Line {
        let number = self.line_starts.partition_point(|&start| start <= offset);
        Line { file: self.file, number: number as u32, column: offset - self.line_starts[number - 1] + 1 }
    }
}

impl BodyReader<'_, '_> {
    pub fn describe_text(&mut self) {
        let Some(text) = &self.input.own_text else { return };
        let module = self.builder.module_mut();
        let declaration = &module[self.symbol];
        let (line, results) = (
            text.line(declaration.position),
            declaration.as_function().map(|info| &info.signature.results[..]),
        );
        let result = if let Some(&[only]) = results { Some(module.source_type_of(only.ty)) } else { None };
        let scope = module.source.add_function(module.name(self.symbol).to_owned(), None, line);
        module.source.scopes[scope].kind = ScopeKind::Function { result };
        self.notes.scope = Some(scope);
    }

    /// Puts what follows on the line of the statement that starts here.
    #[inline]
    pub fn locate_text(&mut self) {
        if let (Some(text), Some(scope)) = (&self.input.own_text, self.notes.scope) {
            self.builder.set_line(text.line(self.builder.position()), scope);
        }
    }

    /// The record type that is written after a name.
    fn stated_record(&self, name: Token) -> Option<RecordId> {
        let &[Token { kind: Kind::Colon, .. }, ty, ..] = self.input.after(name) else { return None };
        self.input.record_named(self.input.text(ty))
    }

    pub fn text_variable(&mut self, token: Token, local: Local) -> Option<ProvenanceId> {
        let (line, scope) = (self.input.own_text.as_ref()?.line(token.position()), self.notes.scope?);
        let name = Some(&self.input.text(token)[1..]).filter(|name| !is_numbered(name, ""))?;
        let function = self.builder.function();
        let (ty, value) = match local {
            Local::Value(value) => (function[value].ty, Some(value)),
            Local::Variable(variable) => (function.variables[variable], None),
        };
        let is_first_name =
            |&value: &Value| function.names.values.get(value).is_none_or(|first| first == name);
        let parameter = value
            .filter(is_first_name)
            .and_then(|value| function.params(HandlerId::ENTRY).binary_search(&value).ok());
        let made = value.map(|value| function[value]).filter(|inst| inst.op == Op::Record);
        let boxed = made
            .map(|inst| inst.get::<Member>().record)
            .or_else(|| self.stated_record(token))
            .filter(|_| ty == Type::PTR);
        let module = self.builder.module_mut();
        let ty = match boxed {
            Some(record) => {
                let fields = module.source_type_of_record(record);
                module.source.add_type("", 8, TypeKind::Derived(Derivation::Pointer, Some(fields)))
            }
            None => module.source_type_of(ty),
        };
        let variable = module.source.add_variable(name, ty, scope, line);
        module.source.variables[variable].parameter =
            parameter.and_then(|index| u16::try_from(index + 1).ok());
        Some(variable)
    }
}
