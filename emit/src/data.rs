//! Prints the data that a module defines.

use crate::format::SymbolType;
use crate::section::{Section, is_zero, size_of};
use crate::{Assembly, LocalLabel};
use nilas_ir::{Data, Error, Linkage, Piece, Place, Result, Symbol, SymbolKind};
use nilas_isa::{Print, Text, put};

/// A number that is added to what was just printed.
#[derive(Clone, Copy)]
pub(crate) struct Offset(pub i64);

impl Print for Offset {
    fn print(self, text: &mut Text) {
        match self.0 {
            0 => {}
            1.. => put!(*text, '+', self.0),
            _ => put!(*text, self.0),
        }
    }
}

/// Pads to a multiple of so many bytes.
pub(crate) fn align(text: &mut Text, bytes: u32) {
    if bytes > 1 {
        put!(*text, "\t.p2align ", bytes.ilog2(), '\n');
    }
}

impl Assembly<'_> {
    pub(crate) fn all_data(&self, text: &mut Text) -> Result<()> {
        let mut current = Section::TEXT;
        for symbol in self.module.symbols() {
            let (name, declaration) = (self.names.get(symbol), &self.module[symbol]);
            let Some(data) = declaration.as_data().filter(|_| declaration.linkage.is_defined()) else {
                continue;
            };
            self.directives.bind(text, name, declaration);
            let (name, size) = (&*self.directives.contents_name(symbol, name, declaration), size_of(data));
            if self.directives.reserve(text, name, declaration, size) {
                continue;
            }
            let section = self.section_of(symbol);
            if !section.is_same(current) {
                self.directives.enter(text, section);
                current = section;
            }
            align(text, declaration.align);
            self.directives.begin(text, name, SymbolType::Data);
            self.contents(text, symbol, section, data)?;
            if size == 0 && !self.format.drops_by_section() {
                // Or else the linker would take it for another name of what follows.
                zeros(text, 1);
            }
            self.directives.end(text, name);
        }
        Ok(())
    }

    fn contents(&self, text: &mut Text, symbol: Symbol, section: Section, data: &Data) -> Result<()> {
        if is_zero(data) {
            zeros(text, size_of(data));
            return Ok(());
        }
        for piece in &data.pieces {
            match *piece {
                Piece::Bytes(ref bytes) => string(text, bytes),
                Piece::StackMaps => self.stack_maps.print(text),
                Piece::Zeros(count) => zeros(text, count),
                Piece::Address { target, offset } => {
                    put!(*text, integer_directive(8));
                    self.place(text, target);
                    put!(*text, Offset(offset), '\n');
                }
                Piece::Distance { to, from, offset, bytes } => {
                    self.check_distance(symbol, section, to, from)?;
                    put!(*text, integer_directive(bytes));
                    self.place(text, to);
                    put!(*text, '-');
                    self.place(text, from);
                    put!(*text, Offset(offset), '\n');
                }
            }
        }
        Ok(())
    }

    fn place(&self, text: &mut Text, place: Place) {
        match place {
            Place::Symbol(symbol) => put!(*text, self.names.mention(symbol)),
            Place::Label(label) => {
                self.labels().mention(label);
                put!(*text, LocalLabel::addressed(self.format, label));
            }
        }
    }

    /// An object file can hold a distance only within a section, or from the section that holds it.
    fn check_distance(&self, holder: Symbol, section: Section, to: Place, from: Place) -> Result<()> {
        let is_expressible = from == Place::Symbol(holder)
            || self.section_at(from).is_some_and(|from| {
                from.is_same(section) || self.section_at(to).is_some_and(|to| to.is_same(from))
            });
        if is_expressible {
            return Ok(());
        }
        let name = self.module.name(holder);
        let message =
            format!("a distance in `{name}` must start in the section of `{name}` or of its own end");
        Err(Error::new(self.module[holder].position, message))
    }

    /// `None` if the linker decides.
    fn section_at(&self, place: Place) -> Option<Section<'_>> {
        let symbol = match place {
            Place::Label(label) => label.function,
            Place::Symbol(symbol) => match self.module[symbol].kind {
                SymbolKind::Alias { target, .. } => target,
                _ => symbol,
            },
        };
        let declaration = &self.module[symbol];
        let has_contents = matches!(declaration.kind, SymbolKind::Function(_) | SymbolKind::Data(_));
        let is_here = declaration.linkage.is_defined() && declaration.linkage != Linkage::Common;
        (has_contents && is_here).then(|| self.section_of(symbol)).filter(|it| !it.contents.is_mergeable())
    }
}

pub(crate) fn integer_directive(bytes: u8) -> &'static str {
    match bytes {
        1 => "\t.byte ",
        2 => "\t.short ",
        4 => "\t.long ",
        _ => "\t.quad ",
    }
}

pub(crate) fn zeros(text: &mut Text, count: u64) {
    if count > 0 {
        put!(*text, "\t.zero ", count, '\n');
    }
}

pub(crate) fn string(text: &mut Text, bytes: &[u8]) {
    const BYTES_PER_LINE: usize = 4096;
    for line in bytes.chunks(BYTES_PER_LINE) {
        let (directive, line) = line.strip_suffix(&[0]).map_or(("\t.ascii ", line), |it| ("\t.asciz ", it));
        put!(*text, directive);
        quoted(text, line);
        put!(*text, '\n');
    }
}

pub(crate) fn quoted(text: &mut Text, bytes: &[u8]) {
    put!(*text, '"');
    for &byte in bytes {
        // Always three digits, or a digit that follows would join the escape.
        let digit = |shift: u8| char::from(b'0' + (byte >> shift & 7));
        match byte {
            b'"' | b'\\' => put!(*text, '\\', char::from(byte)),
            b'\n' => put!(*text, "\\n"),
            b' '..=b'~' => put!(*text, char::from(byte)),
            _ => put!(*text, '\\', digit(6), digit(3), digit(0)),
        }
    }
    put!(*text, '"');
}
