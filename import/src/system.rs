//! What an importer must know of the system that its input was written for.

use std::borrow::Cow;

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum System {
    Elf,
    Apple,
}

impl System {
    pub(crate) fn of_triple(triple: &str) -> System {
        let is_apple = triple.split('-').any(|word| word.starts_with("darwin") || word.starts_with("macos"));
        if is_apple { System::Apple } else { System::Elf }
    }

    /// What Mach calls the symbol that the assembler is to know by exactly this name.
    pub(crate) fn verbatim(self, name: Cow<str>) -> Cow<str> {
        match self {
            System::Elf => name,
            System::Apple => {
                name.strip_prefix('_').map_or_else(|| format!("\x01{name}"), String::from).into()
            }
        }
    }
}
