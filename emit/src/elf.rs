//! The directives that are particular to ELF. No other file knows the object format.

use crate::names::{Quoted, is_quotable};
use crate::section::{Contents, Section, SectionName, is_zero};
use nilas_ir::{Declaration, Error, Hook, Linkage, Module, Result, SymbolKind, Visibility};
use nilas_isa::{Text, put};
use rustc_hash::FxHashMap;

/// Labels that start with it stay out of the symbol table.
pub const LOCAL_PREFIX: &str = ".L";

/// Without it the program would get an executable stack.
pub const TRAILER: &str = "\t.section .note.GNU-stack,\"\",@progbits\n";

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

/// The flags of the sections that a module names. Each has what all of its symbols need, since an
/// assembler lets them be set only once.
pub struct Sections<'a>(FxHashMap<&'a str, Flags>);

impl<'a> Sections<'a> {
    pub fn new(module: &'a Module) -> Result<Sections<'a>> {
        let mut sections = Sections(FxHashMap::default());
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
                sections.admit(name, declaration).map_err(|reason| {
                    Error::new(declaration.position, format!("the section `{name}` {reason}"))
                })?;
            }
        }
        Ok(sections)
    }

    fn admit(&mut self, name: &'a str, declaration: &Declaration) -> Result<(), &'static str> {
        let family = family_named(name);
        let needed = Flags::of(Contents::of(declaration));
        let flags = self.0.entry(name).or_insert(family.map_or(needed, |family| Flags::of(family.contents)));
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

    /// Makes a section the current one.
    pub fn enter(&self, text: &mut Text, section: Section) {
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
                (flags, kind) = (self.0[name], family_named(name).map_or(PROGBITS, |family| family.kind));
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

/// Makes the linker keep a symbol, by a reference from a section that it must keep.
pub fn retain(text: &mut Text, name: &str, group: Option<&str>) {
    put!(*text, "\t.section .rodata..retained,");
    match group {
        Some(group) => put!(*text, "\"aRG\",@progbits,", Quoted(&[group]), ",comdat\n"),
        None => put!(*text, "\"aR\",@progbits\n"),
    }
    put!(*text, "\t.reloc .,BFD_RELOC_NONE,", name, "\n\t.byte 0\n");
}

/// Prints a symbol's linkage and visibility.
pub fn bind(text: &mut Text, name: &str, declaration: &Declaration) {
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

/// Whether [`common`] defines it. Other symbols of that linkage are defined as weak ones.
pub fn is_common(declaration: &Declaration) -> bool {
    declaration.linkage == Linkage::Common
        && declaration.section.is_none()
        && declaration.group.is_none()
        && Contents::of(declaration) == Contents::Zeroed
}

pub fn common(text: &mut Text, name: &str, size: u64, align: u32) {
    put!(*text, "\t.comm ", name, ',', size.max(1), ',', align, '\n');
}

#[derive(Clone, Copy)]
pub enum SymbolType {
    Function,
    Data,
    Resolved,
}

pub fn set_type(text: &mut Text, name: &str, ty: SymbolType) {
    let ty = match ty {
        SymbolType::Function => "@function",
        SymbolType::Data => "@object",
        SymbolType::Resolved => "@gnu_indirect_function",
    };
    put!(*text, "\t.type ", name, ',', ty, '\n');
}

/// Starts a symbol's contents.
pub fn begin(text: &mut Text, name: &str, ty: SymbolType) {
    if !name.starts_with(LOCAL_PREFIX) {
        set_type(text, name, ty);
    }
    put!(*text, name, ":\n");
}

/// Ends them.
pub fn end(text: &mut Text, name: &str) {
    if !name.starts_with(LOCAL_PREFIX) {
        put!(*text, "\t.size ", name, ",.-", name, '\n');
    }
}

pub fn set_size(text: &mut Text, name: &str, size: u64) {
    put!(*text, "\t.size ", name, ',', size, '\n');
}

#[derive(Clone, Copy)]
pub enum HookKind {
    Constructor,
    Destructor,
}

pub fn enter_debug(text: &mut Text, name: &str) {
    put!(*text, "\t.section .debug_", name, ",\"\",@progbits\n");
}

/// Enters the section where the loader looks for the address of this hook.
pub fn enter_hooks(text: &mut Text, kind: HookKind, hook: Hook, group: Option<&str>) {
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
