//! The directives that are particular to Mach-O, and what it cannot express.
//!
//! The linker cuts each section at its symbols, and moves, merges and drops the pieces one by one. So
//! whatever stands alone starts with a symbol and has a byte at least, and a relocation names a label
//! as an offset from the symbol before it.

use crate::data::{Offset, align};
use crate::format::{Directives, HookKind, SymbolType, hook_entry};
use crate::printer::LabelKind;
use crate::section::{Contents, Section, SectionName, is_common, size_of};
use crate::{Assembly, LocalLabel, ObjectFormat};
use nilas_ir::{
    Declaration, Error, Hook, Linkage, Module, Piece, Place, Result, Symbol, SymbolKind, Visibility,
};
use nilas_isa::{Text, put};
use std::borrow::Cow;

/// Stands before the name of every symbol.
pub const SYMBOL_PREFIX: &str = "_";
/// The assembler keeps these labels to itself.
pub const LABEL_PREFIX: &str = "L";
/// These reach the linker, which cuts at them and then forgets them.
pub const PRIVATE_PREFIX: &str = "l";

/// The longest name of a segment or a section.
const MAX_NAME_BYTES: usize = 16;
/// A page, which is all that the loader aligns to.
const MAX_ALIGN: u32 = 1 << 14;

pub struct MachO;

impl MachO {
    pub fn new(module: &Module) -> Result<MachO> {
        let refuse = |symbol: Symbol, reason: &str| {
            let name = module.name(symbol).escape_debug();
            Err(Error::new(module[symbol].position, format!("Mach-O cannot express `{name}`: {reason}")))
        };
        for symbol in module.symbols().filter(|&symbol| module[symbol].linkage.is_defined()) {
            if let Some(reason) = objection(module, &module[symbol]) {
                return refuse(symbol, reason);
            }
        }
        let mut hooks = module.constructors.iter().chain(&module.destructors);
        match hooks.find(|hook| module[hook.function].group.is_some()) {
            Some(hook) => refuse(hook.function, "it has no groups, so this would run once for each module"),
            None => Ok(MachO),
        }
    }
}

fn objection(module: &Module, declaration: &Declaration) -> Option<&'static str> {
    if declaration.section.as_deref().is_some_and(|name| !is_section_name(name)) {
        return Some("a section is named as in `__DATA,__mine`, with at most 16 characters in each part");
    }
    if declaration.align > MAX_ALIGN {
        return Some("nothing is aligned to more than 16384 bytes");
    }
    match &declaration.kind {
        SymbolKind::Resolved { .. } => Some("the loader does not call resolvers"),
        &SymbolKind::Alias { target, offset } => {
            let size = module[target].as_data().map_or(u64::MAX, |data| size_of(data).max(1));
            let is_inside = u64::try_from(offset).is_ok_and(|offset| offset < size);
            (!is_inside).then_some("an alias must lie inside its target")
        }
        SymbolKind::Data(data) if data.is_thread_local && declaration.section.is_some() => {
            Some("a thread-local cannot choose its section")
        }
        SymbolKind::Data(data) if data.pieces.iter().any(is_short_relocation) => {
            Some("a distance between two symbols takes 4 or 8 bytes")
        }
        SymbolKind::Function(info) if !info.prefix.is_empty() => {
            Some("bytes before a function would not stay with it")
        }
        SymbolKind::Data(_) | SymbolKind::Function(_) => None,
    }
}

/// A segment and a section, and perhaps the section's type, attributes and stub size.
fn is_section_name(name: &str) -> bool {
    let is_word = |part: &&str| {
        !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_.$+".contains(&byte))
    };
    let parts: Vec<&str> = name.split(',').map(|part| part.trim_matches(' ')).collect();
    (2..=5).contains(&parts.len())
        && parts.iter().all(is_word)
        && parts[..2].iter().all(|part| part.len() <= MAX_NAME_BYTES)
}

fn is_short_relocation(piece: &Piece) -> bool {
    let owner = |place| match place {
        Place::Symbol(symbol) => symbol,
        Place::Label(label) => label.function,
    };
    matches!(*piece, Piece::Distance { to, from, bytes: ..4, .. } if owner(to) != owner(from))
}

/// Whether the linker picks one of several definitions. That is all it has in place of groups.
fn is_weak(declaration: &Declaration) -> bool {
    match declaration.linkage {
        Linkage::Weak | Linkage::Shared => true,
        Linkage::Common => !is_common(declaration),
        Linkage::Export => declaration.group.is_some(),
        _ => false,
    }
}

fn is_thread_local(declaration: &Declaration) -> bool {
    declaration.as_data().is_some_and(|data| data.is_thread_local)
}

/// Where the contents are that each thread's copy starts from.
fn template_label(symbol: Symbol) -> LocalLabel {
    LocalLabel { format: ObjectFormat::MachO, owner: symbol, kind: LabelKind::Cell, number: 0 }
}

impl Directives for MachO {
    fn enter(&self, text: &mut Text, section: Section) {
        let name = match (section.name, section.contents) {
            (SectionName::User(name), _) => name,
            (_, Contents::Code) => return put!(*text, "\t.text\n"),
            (_, Contents::ColdCode) => "__TEXT,__text_cold,regular,pure_instructions",
            (_, Contents::CallSites) => "__TEXT,__gcc_except_tab",
            (_, Contents::Strings(1)) => "__TEXT,__cstring,cstring_literals",
            (_, Contents::Constants(4)) => "__TEXT,__literal4,4byte_literals",
            (_, Contents::Constants(8)) => "__TEXT,__literal8,8byte_literals",
            (_, Contents::Constants(16)) => "__TEXT,__literal16,16byte_literals",
            (_, Contents::ReadOnly | Contents::Strings(_) | Contents::Constants(_)) => "__TEXT,__const",
            (_, Contents::Relocated) => "__DATA,__const",
            (_, Contents::Writable | Contents::Zeroed) => "__DATA,__data",
            (_, Contents::ThreadLocal | Contents::ThreadLocalZeroed) => {
                "__DATA,__thread_data,thread_local_regular"
            }
        };
        put!(*text, "\t.section ", name, '\n');
    }

    fn enter_debug(&self, text: &mut Text, name: &str) {
        put!(*text, "\t.section __DWARF,__debug_", name, ",regular,debug\n");
    }

    /// A protected symbol needs nothing, since an image's references to its own symbols stay within it.
    fn bind(&self, text: &mut Text, name: &str, declaration: &Declaration) {
        let linkage = declaration.linkage;
        let is_exported = linkage.is_defined() && !linkage.is_local();
        let directives = [
            (is_exported, "\t.globl "),
            (is_exported && declaration.visibility == Visibility::Hidden, "\t.private_extern "),
            (is_weak(declaration), "\t.weak_definition "),
            (linkage == Linkage::WeakImport, "\t.weak_reference "),
            // On ELF such a symbol would be kept along with the rest of its section.
            (
                linkage.is_defined() && declaration.is_kept && declaration.section.is_some(),
                "\t.no_dead_strip ",
            ),
        ];
        for (_, directive) in directives.into_iter().filter(|&(applies, _)| applies) {
            put!(*text, directive, name, '\n');
        }
    }

    fn retain(&self, text: &mut Text, name: &str, _: Option<&str>) {
        put!(*text, "\t.no_dead_strip ", name, '\n');
    }

    fn contents_name<'n>(&self, symbol: Symbol, name: &'n str, declaration: &Declaration) -> Cow<'n, str> {
        if !is_thread_local(declaration) {
            return name.into();
        }
        let mut label = Text::default();
        put!(label, template_label(symbol));
        label.0.into()
    }

    fn reserve(&self, text: &mut Text, name: &str, declaration: &Declaration, size: u64) -> bool {
        let directive = match Contents::of(declaration) {
            _ if is_common(declaration) => "\t.comm ",
            Contents::ThreadLocalZeroed => "\t.tbss ",
            Contents::Zeroed if declaration.section.is_none() && !is_weak(declaration) => {
                "\t.zerofill __DATA,__bss,"
            }
            _ => return false,
        };
        put!(*text, directive, name, ',', size.max(1), ',', declaration.align.max(1).ilog2(), '\n');
        true
    }

    fn begin(&self, text: &mut Text, name: &str, _: SymbolType) {
        put!(*text, name, ":\n");
    }

    fn end(&self, _: &mut Text, _: &str) {}

    /// A jump back into a weak function might be bound to another module's copy. And the parts of a
    /// function that catches share their tables, which the linker wants to keep or drop one by one.
    fn may_split(&self, declaration: &Declaration) -> bool {
        !is_weak(declaration) && declaration.as_function().is_some_and(|info| info.personality.is_none())
    }

    fn alias(&self, assembly: &Assembly, text: &mut Text, symbol: Symbol, target: Symbol, offset: i64) {
        let name = assembly.names.get(symbol);
        self.bind(text, name, &assembly.module[symbol]);
        if offset != 0 {
            put!(*text, "\t.alt_entry ", name, '\n');
        }
        put!(*text, "\t.set ", name, ',', assembly.names.mention(target), Offset(offset), '\n');
    }

    /// The loader knows no priorities, so they order the hooks of one module only.
    fn hooks(&self, assembly: &Assembly, text: &mut Text, kind: HookKind, hooks: &[Hook]) {
        let section = match kind {
            _ if hooks.is_empty() => return,
            HookKind::Constructor => "__mod_init_func,mod_init_funcs",
            HookKind::Destructor => "__mod_term_func,mod_term_funcs",
        };
        put!(*text, "\t.section __DATA,", section, '\n');
        let mut hooks = hooks.to_vec();
        hooks.sort_by_key(|hook| hook.priority);
        hooks.into_iter().for_each(|hook| hook_entry(assembly, text, hook));
    }

    fn personality(&self, assembly: &Assembly, text: &mut Text, symbol: Symbol) {
        put!(*text, assembly.names.mention(symbol));
    }

    fn distance_to_cell(&self, assembly: &Assembly, text: &mut Text, symbol: Symbol) {
        put!(*text, assembly.names.mention(symbol), "@GOT-.");
    }

    /// A thread-local's symbol names a descriptor: the function that finds it, a key, and its contents.
    fn own_data(&self, assembly: &Assembly, text: &mut Text) {
        let module = assembly.module;
        let is_described =
            |&symbol: &Symbol| module[symbol].linkage.is_defined() && is_thread_local(&module[symbol]);
        for (index, symbol) in module.symbols().filter(is_described).enumerate() {
            if index == 0 {
                put!(*text, "\t.section __DATA,__thread_vars,thread_local_variables\n");
                align(text, 8);
            }
            let name = assembly.names.get(symbol);
            put!(*text, name, ":\n\t.quad __tlv_bootstrap,0,", template_label(symbol), '\n');
        }
    }

    fn trailer(&self) -> &'static str {
        "\t.subsections_via_symbols\n"
    }
}
