//! What surrounds the functions: the unit's header and types, and at the end whatever they referred to.

use super::chunk::DebugSection::{self, Abbreviations, Info, Lines, LocationLists, RangeLists};
use super::chunk::{Chunk, Edge, Hole, InDebug, Target, UNIT, code_label};
use super::entries::{Attr, Shape, abbreviations};
use super::types::{Types, open_modules};
use crate::{Assembly, ObjectFormat};
use cranelift_entity::SecondaryMap;
use gimli::constants::*;
use nilas_ir::debug::{FileId, Language, ProvenanceId, ScopeId, ScopeKind, Source};
use nilas_ir::{Module, Symbol};
use nilas_isa::{Text, put};
use rustc_hash::FxHashMap;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Mutex, MutexGuard, PoisonError};

const PRODUCER: &str = concat!("nilas ", env!("CARGO_PKG_VERSION"));
const VERSION: [u8; 2] = 5u16.to_le_bytes();
const ADDRESS_BYTES: u8 = 8;
/// The header of an empty `.debug_addr`. dsymutil moves the lists' addresses into that table, and points
/// the unit to it only if the unit pointed to one before.
const NO_ADDRESSES: [u8; 8] = [4, 0, 0, 0, VERSION[0], VERSION[1], ADDRESS_BYTES, 0];
const ABBREVIATIONS: Target = Target::Named("abbreviations");
const LINES: Target = Target::Named("lines");
const RANGES: Target = Target::Named("ranges");

pub struct Unit {
    /// The assembler then describes the unit itself.
    pub has_only_lines: bool,
    /// From after the unit's length up to the types.
    head: Chunk,
    pub types: Types,
    /// Parameters first, in their order.
    pub variables: SecondaryMap<ScopeId, Vec<ProvenanceId>>,
    pub statics: FxHashMap<ProvenanceId, Symbol>,
    mentions: Mutex<Mentions>,
}

/// What the functions have referred to.
#[derive(Default)]
pub struct Mentions {
    /// The code of each function that has an entry.
    pub parts: BTreeMap<Symbol, Vec<[Edge; 2]>>,
    pub inlined: BTreeSet<ScopeId>,
    pub callees: BTreeSet<Symbol>,
}

/// The entry of a function, or of its declaration.
pub fn function_entry(symbol: Symbol) -> Target {
    Target::Numbered("function", symbol.as_u32())
}

/// The entry that a function's inlined calls refer to.
pub fn abstract_entry(scope: ScopeId) -> Target {
    Target::Numbered("inlined", scope.as_u32())
}

impl Unit {
    /// None if the module has no debug information.
    pub fn new(module: &Module, format: ObjectFormat) -> Option<Unit> {
        let source = &module.source;
        let head = head(source, format)?;
        let mut variables = SecondaryMap::<ScopeId, Vec<_>>::new();
        for (id, variable) in &source.variables {
            variable.scope.inspect(|&scope| variables[scope].push(id));
        }
        for list in variables.values_mut() {
            list.sort_by_key(|&id| source.variables[id].parameter.map_or(u32::MAX, u32::from));
        }
        let statics = source.statics.iter().map(|it| (it.variable, it.symbol)).collect();
        // The length and each hole take four bytes.
        let types = Types::new(source, (head.bytes.len() + 4 * (1 + head.holes.len())) as u32);
        let has_only_lines = source.language == Language::None;
        Some(Unit { has_only_lines, head, types, variables, statics, mentions: Mutex::default() })
    }

    /// A line table before version 5 has no file 0, and a file 0 would ask the assembler for that version.
    pub fn file_number(&self, file: FileId) -> u32 {
        file.as_u32() + u32::from(self.has_only_lines)
    }

    pub fn mentions(&self) -> MutexGuard<'_, Mentions> {
        self.mentions.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Prints what comes before the functions, and leaves the section.
    pub fn header(&self, assembly: &Assembly, text: &mut Text) {
        for (id, file) in &assembly.module.source.files {
            let number = self.file_number(id);
            put!(*text, "\t.file ", number);
            let is_needed =
                |directory: &&String| number == 0 || !directory.is_empty() && !file.path.starts_with('/');
            for name in Some(&file.directory).filter(is_needed).into_iter().chain([&file.path]) {
                put!(*text, ' ');
                crate::data::quoted(text, name.replace('\0', "").as_bytes());
            }
            put!(*text, '\n');
        }
        if self.has_only_lines {
            return;
        }
        let label = |target| label(assembly, target);
        if !assembly.format.links_debug_sections() {
            for section in [Info, Abbreviations, Lines, LocationLists, RangeLists] {
                enter(assembly, text, section);
                put!(*text, label(section.start()), ":\n");
            }
            assembly.directives.enter_debug(text, "addr");
            crate::data::string(text, &NO_ADDRESSES);
        }
        let mut lists = Chunk { bytes: VERSION.to_vec(), ..Chunk::default() };
        lists.bytes.extend([ADDRESS_BYTES, 0, 0, 0, 0, 0]);
        for (section, head) in [(LocationLists, &lists), (RangeLists, &lists), (Info, &self.head)] {
            enter(assembly, text, section);
            if section == Info {
                put!(*text, label(UNIT), ":\n");
            }
            put!(*text, "\t.long ", label(end_of(section)), "-.-4\n");
            print(head, assembly, text);
        }
        print(&self.types.entries, assembly, text);
    }

    /// Prints what comes after the functions.
    pub fn trailer(&self, assembly: &Assembly, text: &mut Text) {
        if self.has_only_lines {
            return;
        }
        let (mentions, label) = (self.mentions(), |target| label(assembly, target));
        enter(assembly, text, Info);
        print(&self.last_entries(assembly, &mentions), assembly, text);
        put!(*text, label(end_of(Info)), ":\n");

        enter(assembly, text, RangeLists);
        put!(*text, label(RANGES), ":\n");
        for (&function, parts) in &mentions.parts {
            for part in parts {
                let [start, end] = part.map(|edge| code_label(assembly.format, function, edge.label));
                if assembly.syntax.is_relaxed_by_linker() {
                    put!(*text, "\t.byte ", DW_RLE_start_end.0, "\n\t.quad ", start, ',', end, '\n');
                } else {
                    put!(*text, "\t.byte ", DW_RLE_start_length.0, "\n\t.quad ", start);
                    put!(*text, "\n\t.uleb128 ", end, '-', start, '\n');
                }
            }
        }
        put!(*text, "\t.byte ", DW_RLE_end_of_list.0, '\n', label(end_of(RangeLists)), ":\n");
        for (section, start) in
            [(LocationLists, end_of(LocationLists)), (Lines, LINES), (Abbreviations, ABBREVIATIONS)]
        {
            enter(assembly, text, section);
            put!(*text, label(start), ":\n");
        }
        print(&abbreviations(assembly.format), assembly, text);
    }

    fn last_entries(&self, assembly: &Assembly, mentions: &Mentions) -> Chunk {
        let (module, source) = (assembly.module, &assembly.module.source);
        let mut entries = Chunk::default();
        for &id in &mentions.inlined {
            let scope = &source.scopes[id];
            let depth = open_modules(&mut entries, source, scope.parent);
            let ([file, line], inline) = (Attr::line(scope.line), Attr::Unsigned(DW_INL_inlined.0.into()));
            entries.hole(Hole::Define(abstract_entry(id)));
            entries.entry(
                Shape::Abstract,
                &[Attr::Text(&scope.name), file, line, self.result(source, id), inline],
            );
            (0..depth).for_each(|_| entries.end_children());
        }
        for &callee in mentions.callees.iter().filter(|callee| !mentions.parts.contains_key(callee)) {
            let name = Attr::Text(module.name(callee));
            entries.hole(Hole::Define(function_entry(callee)));
            entries.entry(Shape::Declaration, &[name, name, Attr::Present, Attr::Present]);
        }
        for it in &source.statics {
            let scope = source.variables[it.variable].scope;
            if scope.is_none_or(|scope| source.scopes[scope].kind == ScopeKind::Module) {
                let depth = open_modules(&mut entries, source, scope);
                self.static_variable(assembly, it.variable, it.symbol, &mut entries);
                (0..depth).for_each(|_| entries.end_children());
            }
        }
        entries.end_children();
        entries
    }

    pub fn result(&self, source: &Source, function: ScopeId) -> Attr<'static> {
        match source.scopes[function].kind {
            ScopeKind::Function { result: Some(ty) } => self.types.of(ty),
            _ => Attr::Absent,
        }
    }

    pub fn static_variable(
        &self,
        assembly: &Assembly,
        id: ProvenanceId,
        symbol: Symbol,
        entries: &mut Chunk,
    ) {
        let (source, declaration) = (&assembly.module.source, &assembly.module[symbol]);
        let mut location = Chunk::default();
        if !declaration.as_data().is_some_and(|data| data.is_thread_local) {
            location.byte(DW_OP_addr.0);
            location.hole(Hole::Symbol(symbol));
        } else if assembly.syntax.debug_info().thread_local_suffix().is_some() {
            location.byte(DW_OP_const8u.0);
            location.hole(Hole::ThreadLocal(symbol));
            location.byte(DW_OP_form_tls_address.0);
        }
        let variable = &source.variables[id];
        let ([file, line], ty) = (Attr::line(variable.line), self.types.of_variable(source, id));
        let is_there = declaration.linkage.is_defined() && !location.is_empty();
        let location = if is_there { Attr::Expression(&location) } else { Attr::Absent };
        if is_there && !declaration.linkage.is_local() {
            entries.entry(
                Shape::External,
                &[Attr::Text(&variable.name), file, line, ty, location, Attr::Present],
            );
        } else {
            entries.entry(
                Shape::Variable,
                &[Attr::name(&variable.name), file, line, ty, location, Attr::Absent],
            );
        }
    }
}

fn head(source: &Source, format: ObjectFormat) -> Option<Chunk> {
    let file = source.files.values().next()?;
    let language = match source.language {
        Language::C => DW_LANG_C11,
        Language::Cpp | Language::None => DW_LANG_C_plus_plus_14,
    };
    let mut head = Chunk { bytes: VERSION.to_vec(), ..Chunk::default() };
    head.bytes.extend([DW_UT_compile.0, ADDRESS_BYTES]);
    head.hole(Hole::Offset(Abbreviations, ABBREVIATIONS));
    let [lines, ranges] = [Hole::Offset(Lines, LINES), Hole::Offset(RangeLists, RANGES)].map(Attr::Hole);
    let (producer, language) = (Attr::Text(PRODUCER), Attr::Unsigned(language.0.into()));
    let values =
        [producer, language, Attr::Text(&file.path), Attr::name(&file.directory), lines, Attr::Null, ranges];
    if format.links_debug_sections() {
        head.entry(Shape::Unit, &values);
    } else {
        head.entry(Shape::RelinkedUnit, &[&values[..], &[Attr::Entry(NO_ADDRESSES.len() as u32)]].concat());
    }
    Some(head)
}

/// For labels and chunks that belong to no function.
fn label(assembly: &Assembly, target: Target) -> InDebug {
    InDebug { format: assembly.format, function: Symbol::from_u32(0), target }
}

fn end_of(section: DebugSection) -> Target {
    Target::Named(section.name())
}

fn enter(assembly: &Assembly, text: &mut Text, section: DebugSection) {
    assembly.directives.enter_debug(text, section.name());
}

fn print(chunk: &Chunk, assembly: &Assembly, text: &mut Text) {
    chunk.print(assembly, Symbol::from_u32(0), text);
}
