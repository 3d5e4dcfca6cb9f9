//! How records break into scalars, and where those lie in a box.

use crate::{Module, RecordId, RecordType, Type};

/// The box of one variant. If its type has a tag, that is an `i32` at offset 0.
#[doc(hidden)]
pub struct BoxLayout {
    /// What the allocator is asked for: a multiple of 8, and never 0.
    pub size: u64,
    /// For each of the variant's fields, its leaves.
    pub fields: Vec<Vec<BoxedLeaf>>,
}

#[derive(Clone, Copy, Debug)]
#[doc(hidden)]
pub struct BoxedLeaf {
    pub ty: Type,
    pub offset: u64,
}

impl RecordType {
    /// Whether its tag takes room. With one variant, it is always 0.
    pub fn has_tag(&self) -> bool {
        self.variants.len() > 1
    }
}

#[doc(hidden)]
impl Module {
    /// The scalars that make up a value. Those of a record held by value are its tag, if it has one,
    /// then the leaves of every field of every variant, in order.
    pub fn leaves(&self, ty: Type) -> Vec<Type> {
        let (mut leaves, mut pending) = (Vec::new(), vec![ty]);
        while let Some(ty) = pending.pop() {
            let Some(record) = ty.as_record().map(|id| &self.records[id]) else {
                leaves.push(ty);
                continue;
            };
            leaves.extend(record.has_tag().then_some(Type::I32));
            pending.extend(
                record.variants.iter().flat_map(|variant| &variant.fields).rev().map(|field| field.ty),
            );
        }
        leaves
    }

    /// The leaves follow the tag in order, each at its natural alignment.
    pub fn box_layout(&self, record: RecordId, variant: u16) -> BoxLayout {
        let record = &self.records[record];
        let mut end: u64 = if record.has_tag() { Type::I32.bytes().into() } else { 0 };
        let mut place = |ty: Type| {
            let offset = end.next_multiple_of(ty.align().into());
            end = offset + u64::from(ty.align());
            BoxedLeaf { ty, offset }
        };
        let fields = record.variants[usize::from(variant)].fields.iter();
        let fields =
            fields.map(|field| self.leaves(field.ty).into_iter().map(&mut place).collect()).collect();
        BoxLayout { size: end.max(1).next_multiple_of(8), fields }
    }
}
