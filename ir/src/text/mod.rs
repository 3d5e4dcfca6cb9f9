//! Mach as text, as `docs/mach.md` describes it.
//!
//! Printing a well-formed module, reading it back and printing it again gives the same text.

mod lexer;
mod literal;
mod names;
mod parse;
mod print;

pub use literal::read_float;
pub use names::NameMap;
pub use parse::{ParseOptions, parse, parse_with};
pub use print::marks::{Marked, Spot};
pub use print::{print, print_function, print_linear, print_marked};

/// What the `mach` line says. Text of a later version is refused.
pub const FORMAT_VERSION: u32 = 1;

/// Words that cannot name a layout or a record type, as the names of scalars cannot.
const RESERVED_TYPE_NAMES: &[&str] = &[
    "struct", "packed", "union", "opaque", "true", "false", "null", "poison", "undef", "inf", "nan", "bits",
    "label", "sizeof", "alignof", "wrapped", "zeros", "void",
];
const RESERVED_HANDLER_NAMES: &[&str] = &["cold", "else"];

/// The regions that are not alias classes. No class can have one of these names.
const REGIONS: [(&str, crate::Region); 4] = [
    ("nothing", crate::Region::Nothing),
    ("private", crate::Region::Private),
    ("arguments", crate::Region::Arguments),
    ("everything", crate::Region::Everything),
];

/// A word that sets one flag of a `T`.
struct Mark<T> {
    word: &'static str,
    flag: fn(&mut T) -> &mut bool,
}

const EFFECT_MARKS: [Mark<crate::Effects>; 4] = [
    Mark { word: "cold", flag: |effects| &mut effects.is_cold },
    Mark { word: "always_returns", flag: |effects| &mut effects.always_returns },
    Mark { word: "never_returns", flag: |effects| &mut effects.never_returns },
    Mark { word: "returns_twice", flag: |effects| &mut effects.returns_twice },
];

const INLINE_WORDS: [(&str, crate::Inline); 3] = [
    ("inline", crate::Inline::Hint),
    ("inline.always", crate::Inline::Always),
    ("inline.never", crate::Inline::Never),
];

/// The name that a label gives by default: `!x` and `!x.2` both say `x`.
fn name_in_label(label: &str) -> &str {
    label[1..].split('.').next().unwrap_or_default()
}

fn scalar_named(name: &str) -> Option<crate::Type> {
    crate::Type::built_in().find(|ty| ty.scalar_name() == Some(name))
}

/// Whether the printer would make up this name, a prefix and a number, so that it is not worth keeping.
#[inline]
fn is_numbered(name: &str, prefix: &str) -> bool {
    name.strip_prefix(prefix)
        .is_some_and(|rest| !rest.is_empty() && rest.bytes().all(|byte| byte.is_ascii_digit()))
}
