//! How records and scalars of Mach look to a debugger, unless the front end says otherwise.

use super::{Derivation, Encoding, FieldPlace, SourceField, SourceTypeId, TypeKind, VariantCase};
use crate::{Module, RecordId, Type};

const LEAF_BYTES: u64 = 16;

/// The bytes of one variant. If its type has a tag, that is an `i32` at offset 0.
pub struct RecordLayout {
    pub size: u64,
    /// Of each field's first leaf.
    pub offsets: Vec<u64>,
}

/// A boxed record lies as in its box. One held by value has no bytes of its own, and is shown as if
/// its leaves lay 16 bytes apart.
pub fn record_layout(module: &Module, record: RecordId, variant: u16) -> RecordLayout {
    let info = &module.records[record];
    if info.allocator.is_some() {
        let layout = module.box_layout(record, variant);
        let offsets = layout.fields.iter().map(|leaves| leaves.first().map_or(0, |leaf| leaf.offset)).collect();
        return RecordLayout { size: layout.size, offsets };
    }
    let (mut end, mut offsets) = (u64::from(info.has_tag()) * LEAF_BYTES, Vec::new());
    for (index, it) in info.variants.iter().enumerate() {
        for field in &it.fields {
            offsets.extend((index == usize::from(variant)).then_some(end));
            end += module.leaves(field.ty).len() as u64 * LEAF_BYTES;
        }
    }
    RecordLayout { size: end.max(1), offsets }
}

impl Module {
    /// A source type for the values of a type of Mach, added if it is new. Integers are signed.
    pub fn source_type_of(&mut self, ty: Type) -> SourceTypeId {
        if let Some(record) = ty.as_record() {
            return self.source_type_of_record(record);
        }
        if let Some(&known) = self.source.of_mach.get(&ty) {
            return known;
        }
        let kind = match ty {
            Type::PTR => TypeKind::Derived(Derivation::Pointer, None),
            Type::I1 => TypeKind::Base(Encoding::Bool),
            _ if ty.is_float() => TypeKind::Base(Encoding::Float),
            _ => TypeKind::Base(Encoding::Signed),
        };
        // Debuggers tell the two floats of 16 bytes apart by name.
        let name = match ty {
            Type::PTR => "",
            Type::F80 => "long double",
            Type::F128 => "_Float128",
            _ => ty.scalar_name().unwrap_or_default(),
        };
        let id = self.source.add_type(name, ty.align().into(), kind);
        self.source.of_mach.insert(ty, id);
        id
    }

    /// A source type for a record's fields. A boxed record is a pointer to that.
    pub fn source_type_of_record(&mut self, record: RecordId) -> SourceTypeId {
        if let Some(&known) = self.source.of_mach.get(&Type::record(record)) {
            return known;
        }
        let info = self.records[record].clone();
        let id = self.source.add_type(&info.name, 0, TypeKind::Opaque);
        self.source.of_mach.insert(Type::record(record), id);
        let (mut size, mut cases) = (1, Vec::new());
        for (variant, index) in info.variants.iter().zip(0..) {
            let layout = record_layout(self, record, index);
            size = size.max(layout.size);
            // A record held by value lies otherwise inside a box, so it is not shown there.
            let is_shown = |ty: Type| info.allocator.is_none() || ty.as_record().is_none();
            let fields = variant.fields.iter().zip(layout.offsets).filter(|(field, _)| is_shown(field.ty));
            let fields = fields.map(|(field, offset)| SourceField {
                name: field.name.clone(),
                ty: self.source_type_of(field.ty),
                place: FieldPlace::Offset(offset),
            });
            let kind = TypeKind::Struct(fields.collect());
            if !info.has_tag() {
                self.source.types[id].kind = kind;
                break;
            }
            let fields = (!variant.fields.is_empty()).then(|| self.source.add_type("", layout.size, kind));
            cases.push(VariantCase { name: variant.name.clone(), tag: Some(index.into()), fields });
        }
        if info.has_tag() {
            self.source.types[id].kind = TypeKind::Variant { tag_offset: 0, tag_size: 4, cases };
        }
        self.source.types[id].size = size;
        id
    }
}
