//! The entries for source types. They open the unit, so their offsets are known before any function.

use super::chunk::Chunk;
use super::entries::{Attr, Shape};
use cranelift_entity::SecondaryMap;
use gimli::constants::*;
use nilas_ir::debug::{
    Derivation, Encoding, FieldPlace, ProvenanceId, ScopeId, Source, SourceField, SourceType, SourceTypeId,
    TypeKind, VariantCase,
};
use rustc_hash::FxHashMap;

/// A longer chain of names and qualifiers is taken for a cycle.
const MAX_RENAMINGS: usize = 200;

#[derive(Default)]
pub struct Types {
    pub entries: Chunk,
    offsets: SecondaryMap<SourceTypeId, u32>,
    stamped: FxHashMap<ProvenanceId, u32>,
    /// Of the first entry in the unit.
    start: u32,
    /// Where in `entries` a type is mentioned.
    mentions: Vec<(usize, SourceTypeId)>,
}

impl Types {
    pub fn new(source: &Source, start: u32) -> Types {
        let mut types = Types { start, ..Types::default() };
        // An alias without a name is just its target.
        let target_of = |id| match source.types[id] {
            SourceType { ref name, kind: TypeKind::Derived(Derivation::Alias, target), .. }
                if name.is_empty() =>
            {
                target.filter(|_| stripped(source, id).is_some())
            }
            _ => None,
        };
        for (id, ty) in source.types.iter().filter(|&(id, _)| target_of(id).is_none()) {
            let depth = open_modules(&mut types.entries, source, ty.module);
            types.offsets[id] = types.here();
            match stripped(source, id) {
                Some(_) => types.describe(ty),
                None => types.entries.entry(Shape::Opaque, &[Attr::name(&ty.name), Attr::Present]),
            }
            (0..depth).for_each(|_| types.entries.end_children());
        }
        for id in source.types.keys() {
            let last = std::iter::successors(Some(id), |&id| target_of(id)).last().unwrap_or(id);
            types.offsets[id] = types.offsets[last];
        }
        for (id, variable) in &source.variables {
            if let Some(stamp) = variable.stamp {
                types.stamped.insert(id, types.here());
                types
                    .entries
                    .entry(Shape::Typedef, &[Attr::Text(&format!("__stamp_{stamp}")), types.of(variable.ty)]);
            }
        }
        for (at, ty) in std::mem::take(&mut types.mentions) {
            types.entries.bytes[at..at + 4].copy_from_slice(&types.offsets[ty].to_le_bytes());
        }
        types
    }

    pub fn of(&self, ty: SourceTypeId) -> Attr<'static> {
        Attr::Entry(self.offsets[ty])
    }

    pub fn of_variable(&self, source: &Source, variable: ProvenanceId) -> Attr<'static> {
        self.stamped
            .get(&variable)
            .map_or(self.of(source.variables[variable].ty), |&offset| Attr::Entry(offset))
    }

    fn here(&self) -> u32 {
        self.start + self.entries.bytes.len() as u32
    }

    /// Appends an entry that has a name, perhaps, then a type that may come later, then numbers.
    fn mentioning(&mut self, shape: Shape, name: Option<Attr>, ty: Option<SourceTypeId>, rest: &[Attr]) {
        let mention = ty.map_or(Attr::Absent, |_| Attr::Entry(0));
        let values: Vec<Attr> = name.into_iter().chain([mention]).chain(rest.iter().copied()).collect();
        self.entries.entry(shape, &values);
        let size = |value: &Attr| {
            if let Attr::Unsigned(number) = value { number.max(&1).ilog2() / 7 + 1 } else { 0 }
        };
        let after: u32 = rest.iter().map(size).sum();
        self.mentions.extend(ty.map(|ty| (self.entries.bytes.len() - after as usize - 4, ty)));
    }

    fn describe(&mut self, ty: &SourceType) {
        let (name, size) = (Attr::name(&ty.name), Attr::Unsigned(ty.size));
        match &ty.kind {
            &TypeKind::Base(encoding) => {
                // gdb 13 can abort on a base type named `long`, in C++.
                let name = if ty.name == "long" { "long int" } else { &ty.name };
                return self.entries.entry(
                    Shape::Base,
                    &[Attr::Text(name), Attr::Unsigned(code_of(encoding).0.into()), size],
                );
            }
            &TypeKind::Derived(derivation, target) => return self.derived(ty, derivation, target),
            TypeKind::Opaque => return self.entries.entry(Shape::Opaque, &[name, Attr::Present]),
            TypeKind::Struct(fields) => self.fields(Shape::Struct, ty, fields),
            TypeKind::Union(fields) => self.fields(Shape::Union, ty, fields),
            TypeKind::Array { element, counts } => {
                self.mentioning(Shape::Array, None, Some(*element), &[]);
                for count in if counts.is_empty() { &[None][..] } else { counts } {
                    self.entries.entry(Shape::Dimension, &[count.map_or(Attr::Absent, Attr::Unsigned)]);
                }
            }
            TypeKind::Enum(cases) => {
                self.entries.entry(Shape::Enum, &[name, size]);
                cases.iter().for_each(|case| self.enumerator(&case.name, case.value as i64));
            }
            TypeKind::Variant { tag_offset, tag_size, cases } => {
                self.entries.entry(Shape::Struct, &[name, size]);
                self.variant(*tag_offset, *tag_size, cases);
            }
            TypeKind::Function { params, result } => {
                self.mentioning(Shape::Signature, None, *result, &[Attr::Present]);
                params
                    .iter()
                    .for_each(|&param| self.mentioning(Shape::ParameterType, None, Some(param), &[]));
            }
        }
        self.entries.end_children();
    }

    fn derived(&mut self, ty: &SourceType, derivation: Derivation, target: Option<SourceTypeId>) {
        let shape = match derivation {
            Derivation::Alias => {
                return self.mentioning(Shape::Typedef, Some(Attr::Text(&ty.name)), target, &[]);
            }
            Derivation::Pointer => Shape::Pointer,
            Derivation::Reference => Shape::Reference,
            Derivation::Const => Shape::Const,
            Derivation::Volatile => Shape::Volatile,
        };
        self.mentioning(shape, None, target, &[]);
    }

    fn fields(&mut self, shape: Shape, ty: &SourceType, fields: &[SourceField]) {
        self.entries.entry(shape, &[Attr::name(&ty.name), Attr::Unsigned(ty.size)]);
        for field in fields {
            let (name, ty) = (Some(Attr::name(&field.name)), Some(field.ty));
            match field.place {
                FieldPlace::Offset(offset) => {
                    self.mentioning(Shape::Member, name, ty, &[Attr::Unsigned(offset)])
                }
                FieldPlace::Base(offset) => {
                    self.mentioning(Shape::Inheritance, None, ty, &[Attr::Unsigned(offset)])
                }
                FieldPlace::Bits { offset, width } => {
                    self.mentioning(Shape::BitField, name, ty, &[offset, width].map(Attr::Unsigned));
                }
            }
        }
    }

    fn enumerator(&mut self, name: &str, value: i64) {
        self.entries.entry(Shape::Enumerator, &[Attr::Text(name), Attr::Signed(value)]);
    }

    /// Debuggers mishandle a variant part in pieces, so the tag is a plain field, and the cases overlap.
    fn variant(&mut self, tag_offset: u64, tag_size: u64, cases: &[VariantCase]) {
        if tag_size > 0 {
            let tag = self.here();
            self.entries.entry(Shape::Enum, &[Attr::Absent, Attr::Unsigned(tag_size)]);
            for case in cases {
                case.tag.inspect(|&tag| self.enumerator(&case.name, tag as i64));
            }
            self.entries.end_children();
            self.entries
                .entry(Shape::Member, &[Attr::Text("tag"), Attr::Entry(tag), Attr::Unsigned(tag_offset)]);
        }
        for case in cases.iter().filter(|case| case.fields.is_some()) {
            self.mentioning(Shape::Member, Some(Attr::name(&case.name)), case.fields, &[Attr::Unsigned(0)]);
        }
    }
}

/// The type past all names and qualifiers, unless they go round in a cycle.
pub fn stripped(source: &Source, mut ty: SourceTypeId) -> Option<&SourceType> {
    for _ in 0..MAX_RENAMINGS {
        match source.types[ty].kind {
            TypeKind::Derived(Derivation::Alias | Derivation::Const | Derivation::Volatile, Some(target)) => {
                ty = target
            }
            _ => return Some(&source.types[ty]),
        }
    }
    None
}

/// Opens a namespace for each step of a module path, and gives their number.
pub fn open_modules(entries: &mut Chunk, source: &Source, module: Option<ScopeId>) -> usize {
    let path: Vec<ScopeId> = std::iter::successors(module, |&module| source.scopes[module].parent).collect();
    path.iter()
        .rev()
        .for_each(|&step| entries.entry(Shape::Namespace, &[Attr::name(&source.scopes[step].name)]));
    path.len()
}

fn code_of(encoding: Encoding) -> DwAte {
    match encoding {
        Encoding::Signed => DW_ATE_signed,
        Encoding::Unsigned => DW_ATE_unsigned,
        Encoding::Float => DW_ATE_float,
        Encoding::Complex => DW_ATE_complex_float,
        Encoding::Bool => DW_ATE_boolean,
        Encoding::SignedChar => DW_ATE_signed_char,
        Encoding::UnsignedChar => DW_ATE_unsigned_char,
        Encoding::Unicode => DW_ATE_UTF,
    }
}
