//! Names that the parser accepts and that differ from one another, from those that a module holds.

use crate::text::{REGIONS, RESERVED_TYPE_NAMES};
use crate::{Layout, Module, Shape, Type};
use cranelift_entity::EntityRef;
use rustc_hash::FxHashSet;

#[derive(Default)]
pub struct Namespace {
    taken: FxHashSet<String>,
    clashes: u32,
}

impl Namespace {
    pub fn reserving(words: impl IntoIterator<Item = &'static str>) -> Namespace {
        Namespace { taken: words.into_iter().map(String::from).collect(), clashes: 0 }
    }

    /// A name for a value, which may start with a digit.
    pub fn local(&mut self, wish: &str) -> String {
        self.unique(wish.replace(|letter| !is_name_letter(letter), "_"))
    }

    /// A name that starts with a letter.
    pub fn word(&mut self, wish: &str) -> String {
        let starts_well = wish.starts_with(|letter: char| letter.is_ascii_alphabetic() || letter == '_');
        self.local(&if starts_well { wish.into() } else { format!("_{wish}") })
    }

    /// A word that can be part of a dotted path.
    pub fn part(&mut self, wish: &str) -> String {
        self.word(&wish.replace('.', "_"))
    }

    /// As [`Self::part`], but a field may stay unnamed.
    pub fn field(&mut self, wish: &str) -> String {
        if wish.is_empty() { String::new() } else { self.part(wish) }
    }

    fn unique(&mut self, wish: String) -> String {
        let mut name = wish.clone();
        while !self.taken.insert(name.clone()) {
            self.clashes += 1;
            name = format!("{wish}_{}", self.clashes);
        }
        name
    }
}

pub fn is_name_letter(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || matches!(letter, '_' | '.' | '$')
}

pub struct TypeNames {
    /// `None` for a layout that is spelled out wherever it is used.
    pub layouts: Vec<Option<String>>,
    pub records: Vec<RecordNames>,
    pub classes: Vec<String>,
}

pub struct RecordNames {
    pub name: String,
    pub variants: Vec<VariantNames>,
}

pub struct VariantNames {
    pub name: String,
    pub fields: Vec<String>,
}

impl TypeNames {
    pub fn new(module: &Module) -> TypeNames {
        let scalars = Type::built_in().filter_map(Type::scalar_name);
        let mut types = Namespace::reserving(RESERVED_TYPE_NAMES.iter().copied().chain(scalars));
        let records = module.records.values().map(|record| {
            let mut names = Namespace::default();
            let variants = record.variants.iter().map(|variant| {
                let mut fields = Namespace::default();
                let fields = variant.fields.iter().map(|field| fields.field(&field.name)).collect();
                VariantNames { name: names.part(&variant.name), fields }
            });
            RecordNames { name: types.part(&record.name), variants: variants.collect() }
        });
        let records = records.collect();
        let layouts = module.layouts.iter().map(|(id, layout)| {
            let name = || layout.name.clone().unwrap_or_else(|| format!("layout{}", id.index()));
            (!is_spelled_out(module, layout)).then(|| types.part(&name()))
        });
        let layouts = layouts.collect();
        let mut names = Namespace::reserving(REGIONS.map(|(word, _)| word));
        let wishes =
            ["all"].into_iter().chain(module.alias_classes.values().skip(1).map(|class| &class.name[..]));
        TypeNames { layouts, records, classes: wishes.map(|wish| names.part(wish)).collect() }
    }
}

/// Whether it is a scalar or an array of scalars, and has no name.
fn is_spelled_out(module: &Module, layout: &Layout) -> bool {
    let is_scalar =
        |layout: &Layout| matches!(layout.shape, Shape::Scalar(ty) if *layout == Layout::scalar(ty));
    match layout.shape {
        Shape::Array { element, count } => {
            is_scalar(&module.layouts[element])
                && module.arrange_array(element, count).is_ok_and(|array| array == *layout)
        }
        _ => is_scalar(layout),
    }
}
