//! What an object format supplies. `elf` and `macho` are the only files that know their directives.

use crate::section::Section;
use crate::{Assembly, elf, macho};
use nilas_ir::{Declaration, Hook, Module, Result, Symbol};
use nilas_isa::Text;
use std::borrow::Cow;

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum ObjectFormat {
    Elf,
    MachO,
}

impl ObjectFormat {
    /// Labels that start with it stay out of the object's symbol table.
    #[inline]
    pub(crate) fn label_prefix(self) -> &'static str {
        match self {
            ObjectFormat::Elf => elf::LOCAL_PREFIX,
            ObjectFormat::MachO => macho::LABEL_PREFIX,
        }
    }

    /// The same, for a label that starts something that the linker may move or drop by itself.
    #[inline]
    pub(crate) fn private_prefix(self) -> &'static str {
        match self {
            ObjectFormat::Elf => elf::LOCAL_PREFIX,
            ObjectFormat::MachO => macho::PRIVATE_PREFIX,
        }
    }

    /// Whether the linker drops things a section at a time, so that some need sections of their own.
    pub(crate) fn drops_by_section(self) -> bool {
        self == ObjectFormat::Elf
    }

    /// If not, dsymutil does, and a label in a debug section does not stand for its offset there.
    pub(crate) fn links_debug_sections(self) -> bool {
        self == ObjectFormat::Elf
    }

    /// Fails if the module has something that this format cannot express.
    pub(crate) fn directives<'a>(self, module: &'a Module) -> Result<Box<dyn Directives + 'a>> {
        Ok(match self {
            ObjectFormat::Elf => Box::new(elf::Elf::new(module)?),
            ObjectFormat::MachO => Box::new(macho::MachO::new(module)?),
        })
    }
}

#[derive(Clone, Copy)]
pub(crate) enum SymbolType {
    Function,
    Data,
    Resolved,
}

#[derive(Clone, Copy)]
pub(crate) enum HookKind {
    Constructor,
    Destructor,
}

/// Each `name` is spelled already.
pub(crate) trait Directives: Sync {
    /// Makes a section the current one.
    fn enter(&self, text: &mut Text, section: Section);

    /// The same for the section that DWARF calls `.debug_` and this.
    fn enter_debug(&self, text: &mut Text, name: &str);

    /// Prints a symbol's linkage and visibility.
    fn bind(&self, text: &mut Text, name: &str, declaration: &Declaration);

    /// Makes the linker keep a symbol.
    fn retain(&self, text: &mut Text, name: &str, group: Option<&str>);

    /// The name at a piece of data's initial contents.
    fn contents_name<'n>(&self, _: Symbol, name: &'n str, _: &Declaration) -> Cow<'n, str> {
        name.into()
    }

    /// Defines data by its size alone, if that is how it is done, and tells whether it was.
    fn reserve(&self, text: &mut Text, name: &str, declaration: &Declaration, size: u64) -> bool;

    /// Starts a symbol's contents.
    fn begin(&self, text: &mut Text, name: &str, ty: SymbolType);

    /// Ends them.
    fn end(&self, text: &mut Text, name: &str);

    /// Whether a function's cold blocks may go to another section.
    fn may_split(&self, _: &Declaration) -> bool {
        true
    }

    /// Defines a symbol that is an alias or is resolved by the loader, at an offset from another.
    fn alias(&self, assembly: &Assembly, text: &mut Text, symbol: Symbol, target: Symbol, offset: i64);

    /// Prints the addresses of the hooks where the loader looks for them.
    fn hooks(&self, assembly: &Assembly, text: &mut Text, kind: HookKind, hooks: &[Hook]);

    /// Prints the operand of `.cfi_personality`, which the unwinder reads through a cell.
    fn personality(&self, assembly: &Assembly, text: &mut Text, symbol: Symbol);

    /// Prints an expression for the distance from here to a cell that holds a symbol's address.
    fn distance_to_cell(&self, assembly: &Assembly, text: &mut Text, symbol: Symbol);

    /// Prints the data that the format needs for what was printed so far.
    fn own_data(&self, assembly: &Assembly, text: &mut Text);

    /// The last lines of the file.
    fn trailer(&self) -> &'static str;
}

/// Prints the line that gives the loader a hook's address.
pub(crate) fn hook_entry(assembly: &Assembly, text: &mut Text, hook: Hook) {
    nilas_isa::put!(*text, "\t.p2align 3\n\t.quad ", assembly.names.mention(hook.function), '\n');
}
