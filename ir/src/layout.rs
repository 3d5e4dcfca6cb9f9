//! The shapes of things in memory: C layouts, record types and alias classes.

use crate::{Symbol, Type};

crate::ids! {
    LayoutId "layout";
    RecordId "record";
}

/// A size, an alignment and the places of the parts. It serves slots, data and C calls.
#[derive(Clone, PartialEq, Eq, Debug)]
pub struct Layout {
    pub name: Option<String>,
    pub size: u64,
    pub align: u32,
    pub shape: Shape,
}

/// A layout's parts are declared before it.
#[derive(Clone, PartialEq, Eq, Debug)]
pub enum Shape {
    Scalar(Type),
    Array {
        element: LayoutId,
        count: u64,
    },
    /// A struct, packed or not.
    Fields(Vec<LayoutField>),
    /// Some ABIs tell even a union of one field from a struct.
    Union(Vec<LayoutField>),
    /// Bytes of which nothing is known. They never cross a call in registers, unless they are a field.
    Opaque,
}

#[derive(Clone, PartialEq, Eq, Debug)]
pub struct LayoutField {
    pub name: String,
    pub offset: u64,
    pub layout: LayoutId,
}

/// A type of immutable records. They have no identity: nilas may copy, share or remove them.
#[derive(Clone, PartialEq, Eq, Debug)]
pub struct RecordType {
    pub name: String,
    /// A variant's index is its tag.
    pub variants: Vec<Variant>,
    /// A function from a size (`i64`) to that much fresh memory. With one, a record is a `ptr` to a
    /// box; without, it is held by value.
    pub allocator: Option<Symbol>,
    /// Boxes come from a heap instead, whose refill is the `allocator`. A record is then a `ref`.
    pub in_heap: Option<InHeap>,
}

#[derive(Clone, PartialEq, Eq, Debug)]
pub struct InHeap {
    pub heap: crate::HeapId,
    /// By variant: the word before its box, which tells the collector what follows.
    pub headers: Vec<i64>,
}

impl InHeap {
    pub const HEADER_BYTES: u16 = 8;
}

#[derive(Clone, PartialEq, Eq, Debug)]
pub struct Variant {
    pub name: String,
    pub fields: Vec<RecordField>,
}

#[derive(Clone, PartialEq, Eq, Debug)]
pub struct RecordField {
    pub name: String,
    /// A record held by value must be declared earlier.
    pub ty: Type,
}

/// A node in the module's tree of kinds of memory. Two accesses can overlap only if the class of one
/// contains the other's.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct AliasClass(pub(crate) u32);
cranelift_entity::entity_impl!(AliasClass, "class");

impl AliasClass {
    /// The root.
    pub const ALL: AliasClass = AliasClass(0);
}

#[derive(Clone, PartialEq, Eq, Debug)]
pub struct AliasClassInfo {
    pub name: String,
    /// Declared earlier. The root is its own parent.
    pub parent: AliasClass,
}
