//! The parts of an assembly file that belong to no function.

use crate::elf;
use crate::format::{Directives, HookKind};
use crate::names::Names;
use crate::printer::LabelKind;
use crate::section::{Contents, Section, SectionName};
use crate::{LocalLabel, ObjectFormat, Syntax};
use nilas_ir::{Label, Linkage, Module, Result, Symbol, SymbolKind};
use nilas_isa::{BlockId, Machine, Text, put};
use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

#[derive(Clone, Copy, Default, Debug)]
pub struct Options {
    /// Each function gets a section of its own.
    pub function_sections: bool,
    /// Each piece of data gets a section of its own.
    pub data_sections: bool,
    /// Blocks are ordered by frequency, shared, duplicated and aligned.
    pub optimizes_layout: bool,
}

/// One module on its way to text.
pub struct Assembly<'a> {
    pub(crate) module: &'a Module,
    pub(crate) machine: &'a Machine,
    pub(crate) syntax: &'a dyn Syntax,
    pub(crate) options: Options,
    pub(crate) names: Names,
    pub(crate) format: ObjectFormat,
    pub(crate) directives: Box<dyn Directives + 'a>,
    /// If the module has debug information.
    pub(crate) unit: Option<crate::dwarf::Unit>,
    pub(crate) stack_maps: crate::stack_maps::Table,
    labels: Mutex<Labels>,
}

/// The labels met so far, by function and number, and whether a block defines each.
#[derive(Default)]
pub(crate) struct Labels(BTreeMap<(Symbol, u32), bool>);

impl Labels {
    pub fn mention(&mut self, label: Label) {
        self.0.entry((label.function, label.number)).or_insert(false);
    }

    pub fn define(&mut self, label: Label) {
        self.0.insert((label.function, label.number), true);
    }
}

impl<'a> Assembly<'a> {
    /// Fails if the module has a name or a section that assembly cannot express.
    pub fn new(
        module: &'a Module,
        machine: &'a Machine,
        syntax: &'a dyn Syntax,
        options: Options,
    ) -> Result<Assembly<'a>> {
        let format = syntax.object_format();
        let (names, directives) = (Names::new(module, format)?, format.directives(module)?);
        let unit = crate::dwarf::Unit::new(module, format);
        Ok(Assembly {
            module,
            machine,
            syntax,
            options,
            names,
            format,
            directives,
            unit,
            stack_maps: Default::default(),
            labels: Mutex::default(),
        })
    }

    /// Prints what comes before the functions.
    pub fn header(&self, text: &mut Text) {
        put!(*text, self.syntax.preamble());
        for lines in &self.module.assembly {
            put!(*text, lines.as_str(), '\n');
        }
        self.unit.iter().for_each(|unit| unit.header(self, text));
        self.directives.enter(text, Section::TEXT);
    }

    /// Prints the data and all else. Every function must have been printed by now.
    pub fn trailer(&self, text: &mut Text) -> Result<()> {
        self.all_data(text)?;
        self.directives.own_data(self, text);
        self.directives.hooks(self, text, HookKind::Constructor, &self.module.constructors);
        self.directives.hooks(self, text, HookKind::Destructor, &self.module.destructors);
        for symbol in self.module.symbols() {
            self.alias(text, symbol);
            if self.module[symbol].is_retained && self.module[symbol].linkage.is_defined() {
                self.directives.retain(
                    text,
                    self.names.mention(symbol),
                    self.module[symbol].group.as_deref(),
                );
            }
        }
        // No jump goes to these, so any address in their function will do.
        for (&(function, number), _) in self.labels().0.iter().filter(|(_, is_defined)| !**is_defined) {
            let label = LocalLabel::addressed(self.format, Label { function, number });
            put!(*text, "\t.set ", label, ',', self.names.mention(function), '\n');
        }
        self.module.symbols().for_each(|symbol| self.import(text, symbol));
        self.unit.iter().for_each(|unit| unit.trailer(self, text));
        put!(*text, self.directives.trailer());
        self.names.check_mentions()
    }

    /// How a block's label is spelled, if it has one.
    pub fn block_label(&self, function: Symbol, block: BlockId) -> String {
        let mut text = Text::default();
        put!(
            text,
            LocalLabel {
                format: self.format,
                owner: function,
                kind: LabelKind::Block,
                number: block.as_u32()
            }
        );
        text.0
    }

    pub(crate) fn labels(&self) -> MutexGuard<'_, Labels> {
        self.labels.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Where a function's entry or a piece of data goes.
    pub(crate) fn section_of(&self, symbol: Symbol) -> Section<'_> {
        let declaration = &self.module[symbol];
        let section = self.section_beside(symbol, Contents::of(declaration));
        declaration
            .section
            .as_deref()
            .map_or(section, |name| Section { name: SectionName::User(name), ..section })
    }

    /// Whether a function names the section that it would have anyway if each had its own.
    pub(crate) fn has_own_section(&self, symbol: Symbol) -> bool {
        self.module[symbol]
            .section
            .as_deref()
            .is_some_and(|it| elf::is_own_code(it, self.module.name(symbol)))
    }

    /// A section for contents that the linker keeps or drops along with the symbol.
    pub(crate) fn section_beside(&self, symbol: Symbol, contents: Contents) -> Section<'_> {
        let declaration = &self.module[symbol];
        let group = declaration.group.as_deref();
        let is_asked = match declaration.kind {
            SymbolKind::Function(_) => self.options.function_sections || self.has_own_section(symbol),
            _ => self.options.data_sections,
        };
        if (is_asked || group.is_some()) && !contents.is_mergeable() && self.format.drops_by_section() {
            Section { contents, name: SectionName::Own(self.names.bare(symbol)), group }
        } else {
            Section::standard(contents)
        }
    }

    /// Defines the symbol if it is an alias or is resolved by the loader.
    fn alias(&self, text: &mut Text, symbol: Symbol) {
        let declaration = &self.module[symbol];
        let (target, offset) = match declaration.kind {
            _ if !declaration.linkage.is_defined() => return,
            SymbolKind::Function(_) | SymbolKind::Data(_) => return,
            SymbolKind::Alias { target, offset } => (target, offset),
            SymbolKind::Resolved { resolver } => (resolver, 0),
        };
        self.directives.alias(self, text, symbol, target, offset);
    }

    fn import(&self, text: &mut Text, symbol: Symbol) {
        let declaration = &self.module[symbol];
        // A linker insists that a hidden symbol is defined, even if nothing uses it.
        let matters = self.names.is_mentioned(symbol) || declaration.linkage == Linkage::WeakImport;
        if !declaration.linkage.is_defined() && matters {
            self.directives.bind(text, self.names.get(symbol), declaration);
        }
    }
}
