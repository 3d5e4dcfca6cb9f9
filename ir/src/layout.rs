//! The shapes of things in memory: C layouts, record types and alias classes.

use crate::{Symbol, Type};

crate::ids! {
    /// One of a module's layouts.
    LayoutId "layout";
    /// One of a module's record types.
    RecordId "record";
}

/// A size, an alignment and the places of the parts. It serves slots, data and C calls.
#[derive(Clone, PartialEq, Eq, Debug)]
pub struct Layout {
    /// What the text calls it.
    pub name: Option<String>,
    /// In bytes, with the padding at its end.
    pub size: u64,
    /// In bytes: a power of two.
    pub align: u32,
    /// Its parts, which decide the registers in which C passes it.
    pub shape: Shape,
}

/// What a layout is made of. Its parts are declared before it.
#[derive(Clone, PartialEq, Eq, Debug)]
pub enum Shape {
    /// One value of this type.
    Scalar(Type),
    /// Elements with no gaps between them.
    Array {
        /// The layout of each.
        element: LayoutId,
        /// How many there are.
        count: u64,
    },
    /// A struct, packed or not.
    Fields(Vec<LayoutField>),
    /// Some ABIs tell even a union of one field from a struct.
    Union(Vec<LayoutField>),
    /// Bytes of which nothing is known. They never cross a call in registers, unless they are a field.
    Opaque,
}

/// A part of a struct or a union.
#[derive(Clone, PartialEq, Eq, Debug)]
pub struct LayoutField {
    /// May be empty.
    pub name: String,
    /// In bytes, from the start of the whole.
    pub offset: u64,
    /// What lies there.
    pub layout: LayoutId,
}

/// A type of immutable records. They have no identity: nilas may copy, share or remove them.
#[derive(Clone, PartialEq, Eq, Debug)]
pub struct RecordType {
    /// What the text and a debugger call it.
    pub name: String,
    /// A variant's index is its tag.
    pub variants: Vec<Variant>,
    /// A function from a size (`i64`) to that much fresh memory. With one, a record is a `ptr` to a
    /// box; without, it is held by value.
    pub allocator: Option<Symbol>,
    /// Boxes come from a heap instead, whose refill is the `allocator`. A record is then a `ref`.
    pub in_heap: Option<InHeap>,
}

/// Where a record type's boxes come from, if a collector manages them.
#[derive(Clone, PartialEq, Eq, Debug)]
pub struct InHeap {
    /// Its `offset` must leave room for the header.
    pub heap: crate::HeapId,
    /// By variant: the word before its box, which tells the collector what follows.
    pub headers: Vec<i64>,
}

impl InHeap {
    /// The size of the word before each box.
    pub const HEADER_BYTES: u16 = 8;
}

/// One of the forms that a record may have.
#[derive(Clone, PartialEq, Eq, Debug)]
pub struct Variant {
    /// What the text and a debugger call it.
    pub name: String,
    /// In the order in which [`crate::FunctionBuilder::record`] takes them.
    pub fields: Vec<RecordField>,
}

/// A value that a variant holds.
#[derive(Clone, PartialEq, Eq, Debug)]
pub struct RecordField {
    /// What the text and a debugger call it.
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
#[doc(hidden)]
pub struct AliasClassInfo {
    pub name: String,
    /// Declared earlier. The root is its own parent.
    pub parent: AliasClass,
}
