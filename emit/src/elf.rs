//! The directives that are particular to ELF.

use crate::data::{Offset, align};
use crate::format::{Directives, HookKind, SymbolType, hook_entry};
use crate::names::{Quoted, is_quotable};
use crate::printer::LabelKind;
use crate::section::{Contents, Section, SectionName, is_common, is_zero, size_of};
use crate::{Assembly, LocalLabel, ObjectFormat};
use nilas_ir::{Declaration, Error, Hook, Linkage, Module, Result, Symbol, SymbolKind, Visibility};
use nilas_isa::{Text, put};
use rustc_hash::FxHashMap;
use std::collections::BTreeSet;
use std::sync::{Mutex, PoisonError};

/// Labels that start with it stay out of the symbol table.
pub const LOCAL_PREFIX: &str = ".L";

/// What a section permits, beyond being read.
#[derive(Clone, Copy, PartialEq, Eq, Default)]
struct Flags {
    is_writable: bool,
    is_executable: bool,
    is_thread_local: bool,
}

/// A family of sections: the one of this name, and those that add a dot and more.
struct Family {
    name: &'static str,
    contents: Contents,
    kind: &'static str,
}

const PROGBITS: &str = "@progbits";
const NOBITS: &str = "@nobits";

const FAMILIES: [Family; 13] = [
    Family { name: ".text", contents: Contents::Code, kind: PROGBITS },
    Family { name: ".text.unlikely", contents: Contents::ColdCode, kind: PROGBITS },
    Family { name: ".rodata", contents: Contents::ReadOnly, kind: PROGBITS },
    Family { name: ".gcc_except_table", contents: Contents::CallSites, kind: PROGBITS },
    Family { name: ".data", contents: Contents::Writable, kind: PROGBITS },
    Family { name: ".data.rel.ro", contents: Contents::Relocated, kind: PROGBITS },
    Family { name: ".bss", contents: Contents::Zeroed, kind: NOBITS },
    Family { name: ".tdata", contents: Contents::ThreadLocal, kind: PROGBITS },
    Family { name: ".tbss", contents: Contents::ThreadLocalZeroed, kind: NOBITS },
    Family { name: ".init_array", contents: Contents::Writable, kind: "@init_array" },
    Family { name: ".fini_array", contents: Contents::Writable, kind: "@fini_array" },
    Family { name: ".preinit_array", contents: Contents::Writable, kind: "@preinit_array" },
    Family { name: ".note", contents: Contents::ReadOnly, kind: "@note" },
];

fn family_named(name: &str) -> Option<&'static Family> {
    let is_member = |rest: &str| rest.is_empty() || rest.starts_with('.');
    FAMILIES.iter().find(|family| name.strip_prefix(family.name).is_some_and(is_member))
}

/// Whether nilas or the assembler may make a section of this name.
pub fn is_standard_section(name: &str) -> bool {
    name.starts_with('.') && (family_named(name).is_some() || name == ".eh_frame" || name == ".group")
}

/// Whether a section is the usual one for this function alone.
pub fn is_own_code(section: &str, function: &str) -> bool {
    section.strip_prefix(".text.") == Some(function)
}

impl Flags {
    fn of(contents: Contents) -> Flags {
        use Contents::*;
        let is_thread_local = matches!(contents, ThreadLocal | ThreadLocalZeroed);
        Flags {
            is_writable: is_thread_local || matches!(contents, Relocated | Writable | Zeroed),
            is_executable: matches!(contents, Code | ColdCode),
            is_thread_local,
        }
    }
}

pub struct Elf<'a> {
    /// The sections that the module names. Each has the flags that all of its symbols need, since an
    /// assembler lets them be set only once.
    sections: FxHashMap<&'a str, Flags>,
    /// The symbols whose addresses the unwinder reads from memory.
    cells: Mutex<BTreeSet<Symbol>>,
}

impl<'a> Elf<'a> {
    pub fn new(module: &'a Module) -> Result<Elf<'a>> {
        let mut elf = Elf { sections: FxHashMap::default(), cells: Mutex::default() };
        for declaration in module.symbols().map(|symbol| &module[symbol]) {
            let has_contents = matches!(declaration.kind, SymbolKind::Function(_) | SymbolKind::Data(_));
            if !has_contents || !declaration.linkage.is_defined() {
                continue;
            }
            let mut names = declaration.section.iter().chain(&declaration.group);
            if let Some(name) = names.find(|name| !is_quotable(name)) {
                let name = name.escape_debug();
                let message = format!("the section or group name `{name}` cannot be written in assembly");
                return Err(Error::new(declaration.position, message));
            }
            if let Some(name) = &declaration.section {
                elf.admit(name, declaration).map_err(|reason| {
                    Error::new(declaration.position, format!("the section `{name}` {reason}"))
                })?;
            }
        }
        Ok(elf)
    }

    fn admit(&mut self, name: &'a str, declaration: &Declaration) -> Result<(), &'static str> {
        let family = family_named(name);
        let needed = Flags::of(Contents::of(declaration));
        let flags =
            self.sections.entry(name).or_insert(family.map_or(needed, |family| Flags::of(family.contents)));
        let before = *flags;
        flags.is_writable |= needed.is_writable;
        flags.is_executable |= needed.is_executable;
        if flags.is_thread_local != needed.is_thread_local {
            Err("cannot hold both thread-local and other symbols")
        } else if family.is_some_and(|it| it.kind == NOBITS) && !declaration.as_data().is_some_and(is_zero) {
            Err("can hold only zeros")
        } else if *flags != before && FAMILIES.iter().any(|family| family.name == name) {
            Err("lacks a permission that this symbol needs")
        } else {
            Ok(())
        }
    }

    /// The label of a cell that holds a symbol's address.
    fn cell(&self, symbol: Symbol) -> LocalLabel {
        self.cells.lock().unwrap_or_else(PoisonError::into_inner).insert(symbol);
        cell_label(symbol)
    }

    fn enter_unmerged(&self, text: &mut Text, section: Section) {
        let family = FAMILIES.iter().find(|family| family.contents == section.contents);
        let family = family.expect("contents that are not merged have a family");
        let (mut flags, mut kind) = (Flags::of(section.contents), family.kind);
        put!(*text, "\t.section ");
        match section.name {
            SectionName::Standard => put!(*text, family.name),
            SectionName::Own(symbol) => {
                let separator = if would_name_another_family(symbol) { ".." } else { "." };
                put!(*text, Quoted(&[family.name, separator, symbol]));
            }
            SectionName::User(name) => {
                put!(*text, Quoted(&[name]));
                (flags, kind) =
                    (self.sections[name], family_named(name).map_or(PROGBITS, |family| family.kind));
            }
        }
        put!(*text, ",\"a");
        let letters = [(flags.is_writable, 'w'), (flags.is_executable, 'x'), (flags.is_thread_local, 'T')];
        text.0.extend(letters.iter().filter(|(is_set, _)| *is_set).map(|(_, letter)| letter));
        match section.group {
            Some(group) => put!(*text, "G\",", kind, ',', Quoted(&[group]), ",comdat\n"),
            None => put!(*text, "\",", kind, '\n'),
        }
    }
}

/// Whether the symbol's own section would read as `.data.rel.ro`, `.rodata.cst8` or the like.
fn would_name_another_family(symbol: &str) -> bool {
    let is_numbered = |prefix| symbol.strip_prefix(prefix).is_some_and(|it| it.starts_with(char::is_numeric));
    symbol.starts_with("rel.ro") || is_numbered("cst") || is_numbered("str")
}

impl Directives for Elf<'_> {
    fn enter(&self, text: &mut Text, section: Section) {
        match section.contents {
            _ if section == Section::TEXT => put!(*text, "\t.text\n"),
            Contents::Strings(align) => {
                put!(*text, "\t.section .rodata.str1.", align, ",\"aMS\",@progbits,1\n");
            }
            Contents::Constants(size) => {
                put!(*text, "\t.section .rodata.cst", size, ",\"aM\",@progbits,", size, '\n');
            }
            _ => self.enter_unmerged(text, section),
        }
    }

    fn enter_debug(&self, text: &mut Text, name: &str) {
        put!(*text, "\t.section .debug_", name, ",\"\",@progbits\n");
    }

    fn bind(&self, text: &mut Text, name: &str, declaration: &Declaration) {
        match declaration.linkage {
            Linkage::Local | Linkage::Private => return,
            Linkage::Import | Linkage::Available => {}
            Linkage::Common if is_common(declaration) => {}
            Linkage::Export => put!(*text, "\t.globl ", name, '\n'),
            Linkage::WeakImport | Linkage::Weak | Linkage::Shared | Linkage::Common => {
                put!(*text, "\t.weak ", name, '\n');
            }
        }
        match declaration.visibility {
            Visibility::Default => {}
            Visibility::Hidden => put!(*text, "\t.hidden ", name, '\n'),
            Visibility::Protected => put!(*text, "\t.protected ", name, '\n'),
        }
    }

    /// By a reference from a section that the linker must keep.
    fn retain(&self, text: &mut Text, name: &str, group: Option<&str>) {
        put!(*text, "\t.section .rodata..retained,");
        match group {
            Some(group) => put!(*text, "\"aRG\",@progbits,", Quoted(&[group]), ",comdat\n"),
            None => put!(*text, "\"aR\",@progbits\n"),
        }
        put!(*text, "\t.reloc .,BFD_RELOC_NONE,", name, "\n\t.byte 0\n");
    }

    fn reserve(&self, text: &mut Text, name: &str, declaration: &Declaration, size: u64) -> bool {
        if is_common(declaration) {
            put!(*text, "\t.comm ", name, ',', size.max(1), ',', declaration.align, '\n');
        }
        is_common(declaration)
    }

    fn begin(&self, text: &mut Text, name: &str, ty: SymbolType) {
        if !name.starts_with(LOCAL_PREFIX) {
            set_type(text, name, ty);
        }
        put!(*text, name, ":\n");
    }

    fn end(&self, text: &mut Text, name: &str) {
        if !name.starts_with(LOCAL_PREFIX) {
            put!(*text, "\t.size ", name, ",.-", name, '\n');
        }
    }

    fn alias(&self, assembly: &Assembly, text: &mut Text, symbol: Symbol, target: Symbol, offset: i64) {
        let (name, declaration) = (assembly.names.get(symbol), &assembly.module[symbol]);
        if let SymbolKind::Resolved { .. } = declaration.kind {
            set_type(text, name, SymbolType::Resolved);
        }
        self.bind(text, name, declaration);
        put!(*text, "\t.set ", name, ',', assembly.names.mention(target), Offset(offset), '\n');
        if let Some(data) = assembly.module[target].as_data() {
            set_type(text, name, SymbolType::Data);
            put!(*text, "\t.size ", name, ',', size_of(data).saturating_sub(offset as u64), '\n');
        }
    }

    fn hooks(&self, assembly: &Assembly, text: &mut Text, kind: HookKind, hooks: &[Hook]) {
        for &hook in hooks {
            // If the linker drops the function's group, another module's entry stands for this one.
            enter_hooks(text, kind, hook, assembly.module[hook.function].group.as_deref());
            hook_entry(assembly, text, hook);
        }
    }

    fn personality(&self, _: &Assembly, text: &mut Text, symbol: Symbol) {
        put!(*text, self.cell(symbol));
    }

    fn distance_to_cell(&self, _: &Assembly, text: &mut Text, symbol: Symbol) {
        put!(*text, self.cell(symbol), "-.");
    }

    fn own_data(&self, assembly: &Assembly, text: &mut Text) {
        let cells = self.cells.lock().unwrap_or_else(PoisonError::into_inner);
        if !cells.is_empty() {
            self.enter(text, Section::standard(Contents::Relocated));
            align(text, 8);
        }
        for &symbol in cells.iter() {
            put!(*text, cell_label(symbol), ":\n\t.quad ", assembly.names.mention(symbol), '\n');
        }
    }

    /// Without it the program would get an executable stack.
    fn trailer(&self) -> &'static str {
        "\t.section .note.GNU-stack,\"\",@progbits\n"
    }
}

fn cell_label(symbol: Symbol) -> LocalLabel {
    LocalLabel { format: ObjectFormat::Elf, owner: symbol, kind: LabelKind::Cell, number: 0 }
}

fn set_type(text: &mut Text, name: &str, ty: SymbolType) {
    let ty = match ty {
        SymbolType::Function => "@function",
        SymbolType::Data => "@object",
        SymbolType::Resolved => "@gnu_indirect_function",
    };
    put!(*text, "\t.type ", name, ',', ty, '\n');
}

/// Enters the section where the loader looks for the address of this hook.
fn enter_hooks(text: &mut Text, kind: HookKind, hook: Hook, group: Option<&str>) {
    let array = match kind {
        HookKind::Constructor => "init_array",
        HookKind::Destructor => "fini_array",
    };
    put!(*text, "\t.section .", array);
    if hook.priority != u16::MAX {
        put!(*text, '.', hook.priority);
    }
    match group {
        Some(group) => put!(*text, ",\"awG\",@", array, ',', Quoted(&[group]), ",comdat\n"),
        None => put!(*text, ",\"aw\",@", array, '\n'),
    }
}
