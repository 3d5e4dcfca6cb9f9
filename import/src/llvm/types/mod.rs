//! LLVM's types, interned, with their layout on a 64-bit target where all alignment is natural.
//!
//! A named struct is the same type as the literal that spells it out. Each thread extends its own
//! copy of the module's table with the literal types that it meets.

mod id;
mod parse;
mod walk;

pub use id::Ty;

use super::cursor::{fail, refuse};
use super::names::Name;
use id::{FIRST_COMPOUND, SIMPLE_NAMES};
use indexmap::IndexMap;
use nilas_ir::{Position, Result, Type};
use parse::Definition;
use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;
use std::sync::Arc;

/// How many scalars an aggregate or vector value may have.
pub const MAX_PARTS: u32 = 1024;
/// A wider integer may lie in memory, but is no value.
const MAX_WIDE_BITS: u32 = 4096;
const MAX_BYTES: u64 = 1 << 60;

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Shape {
    Array {
        element: Ty,
        count: u64,
    },
    Vector {
        element: Ty,
        count: u64,
    },
    Struct {
        fields: SmallVec<[Ty; 6]>,
        is_packed: bool,
    },
    /// An integer wider than 128 bits, whose members are its words.
    Wide {
        bits: u32,
    },
    /// Only what a call cannot tell from its arguments.
    Function {
        result: Ty,
        fixed_params: Option<u32>,
    },
}

#[derive(Clone, Copy)]
pub struct Layout {
    /// With the padding that an array gives it.
    pub size: u64,
    pub align: u64,
    /// How many Mach values hold it. It saturates, as it does if Mach cannot hold one of them.
    pub parts: u32,
    depth: u32,
}

/// A field or an element.
#[derive(Clone, Copy)]
pub struct Member {
    pub ty: Ty,
    pub offset: u64,
    /// How many parts come before it, unless it is a lane.
    pub first_part: u32,
}

#[derive(Clone, Default)]
struct Compound {
    layout: Option<Layout>,
    fields: Option<Arc<[Member]>>,
}

#[derive(Clone, Default)]
pub struct Types<'a> {
    compounds: IndexMap<Shape, Compound, FxBuildHasher>,
    named: FxHashMap<Name<'a>, Definition>,
}

impl Types<'_> {
    pub fn intern(&mut self, shape: Shape) -> Ty {
        let index = self.compounds.get_index_of(&shape).unwrap_or_else(|| {
            let compound = self.lay_out(&shape).unwrap_or_default();
            self.compounds.insert_full(shape, compound).0
        });
        Ty(FIRST_COMPOUND + index as u32)
    }

    pub fn pair(&mut self, first: Ty, second: Ty) -> Ty {
        self.intern(Shape::Struct { fields: SmallVec::from_slice(&[first, second]), is_packed: false })
    }

    fn lay_out(&self, shape: &Shape) -> Option<Compound> {
        let repeat = |element: Layout, count: u64| Layout {
            parts: element.parts.saturating_mul(count.try_into().unwrap_or(u32::MAX)),
            size: element.size.saturating_mul(count),
            depth: element.depth + 1,
            ..element
        };
        let mut members = None;
        let layout = match *shape {
            Shape::Function { .. } => return None,
            Shape::Wide { bits } => {
                let fields = (0..bits).step_by(64).map(|start| Ty::int((bits - start).min(64))).collect();
                let words = self.lay_out(&Shape::Struct { fields, is_packed: false })?;
                members = words.fields;
                Layout { parts: bits.div_ceil(64), ..self.layout(Ty::int(bits))? }
            }
            Shape::Array { element, count } => repeat(self.layout(element)?, count),
            Shape::Vector { element, count } => {
                let size = (u64::from(element.bits()) * count).div_ceil(8).next_power_of_two();
                let lanes = repeat(self.layout(element)?, count);
                let packed = packing(element, count).filter(|_| lanes.parts <= MAX_PARTS);
                let parts = packed.map_or(lanes.parts, |ty| lanes.parts.div_ceil(ty.lane_count() as u32));
                Layout { size, align: size.min(1 << 31), parts, ..lanes }
            }
            Shape::Struct { ref fields, is_packed } => {
                let mut whole = Layout { size: 0, align: 1, parts: 0, depth: 1 };
                let mut placed = Vec::with_capacity(fields.len());
                for &ty in fields {
                    let field = self.layout(ty)?;
                    let align = if is_packed { 1 } else { field.align };
                    let offset = whole.size.checked_next_multiple_of(align)?;
                    placed.push(Member { ty, offset, first_part: whole.parts });
                    whole = Layout {
                        size: offset.checked_add(field.size)?,
                        align: whole.align.max(align),
                        parts: whole.parts.saturating_add(field.parts),
                        depth: whole.depth.max(field.depth + 1),
                    };
                }
                members = Some(placed.into());
                Layout { size: whole.size.checked_next_multiple_of(whole.align)?, ..whole }
            }
        };
        (layout.size <= MAX_BYTES).then_some(Compound { layout: Some(layout), fields: members })
    }

    #[inline]
    fn compound(&self, ty: Ty) -> Option<(&Shape, &Compound)> {
        self.compounds.get_index(ty.0.checked_sub(FIRST_COMPOUND)? as usize)
    }

    #[inline]
    pub fn shape(&self, ty: Ty) -> Option<&Shape> {
        self.compound(ty).map(|(shape, _)| shape)
    }

    #[inline]
    pub fn layout(&self, ty: Ty) -> Option<Layout> {
        if let Some((_, compound)) = self.compound(ty) {
            return compound.layout;
        }
        let bytes = u64::from(ty.bits().div_ceil(8));
        let align = bytes.next_power_of_two().min(16);
        let parts = if ty.mach() == Type::VOID { u32::MAX } else { 1 };
        (bytes > 0).then_some(Layout { size: (bytes + align - 1) & !(align - 1), align, parts, depth: 0 })
    }

    #[inline]
    pub fn sized(&self, ty: Ty, position: Position) -> Result<Layout> {
        match self.layout(ty) {
            Some(layout) => Ok(layout),
            None => fail(position, format_args!("`{}` has no size, or one above 2^60 bytes", self.show(ty))),
        }
    }

    /// How many Mach values hold a value of this type.
    pub fn parts(&self, ty: Ty, position: Position) -> Result<u32> {
        match self.layout(ty) {
            Some(layout) if layout.parts <= MAX_PARTS => Ok(layout.parts),
            Some(_) if ty.is_compound() => fail(
                position,
                format_args!(
                    "a value of type `{}` is not supported: it may have up to {MAX_PARTS} scalars, \
                     each of a supported type",
                    self.show(ty)
                ),
            ),
            Some(_) => refuse(position, format_args!("a value of type `{}`", self.show(ty))),
            None => fail(position, format_args!("there are no values of type `{}`", self.show(ty))),
        }
    }

    /// How many members a sized type has.
    pub fn member_count(&self, ty: Ty) -> u64 {
        match self.shape(ty) {
            Some(&(Shape::Array { count, .. } | Shape::Vector { count, .. })) => count,
            Some(Shape::Struct { fields, .. }) => fields.len() as u64,
            Some(Shape::Wide { bits }) => bits.div_ceil(64).into(),
            _ => 0,
        }
    }

    /// A field of a struct, or an element at any index, even one out of bounds.
    #[inline]
    pub fn member(&self, ty: Ty, index: u64) -> Option<Member> {
        let (shape, compound) = self.compound(ty)?;
        let (Shape::Array { element, .. } | Shape::Vector { element, .. }) = *shape else {
            return compound.fields.as_ref()?.get(index as usize).copied();
        };
        let Layout { size, parts, .. } = self.layout(element)?;
        Some(Member {
            ty: element,
            offset: size.wrapping_mul(index),
            first_part: parts.wrapping_mul(index as u32),
        })
    }

    #[inline(always)]
    pub fn wide_bits(&self, ty: Ty) -> Option<u32> {
        if let Some(&Shape::Wide { bits }) = self.shape(ty) { Some(bits) } else { None }
    }

    /// The number of lanes of a vector.
    #[inline(always)]
    pub fn lanes(&self, ty: Ty) -> Option<u32> {
        if let Some(&Shape::Vector { count, .. }) = self.shape(ty) { Some(count as u32) } else { None }
    }

    /// The type of a vector's lanes, or else the type itself.
    #[inline(always)]
    pub fn lane(&self, ty: Ty) -> Ty {
        if let Some(&Shape::Vector { element, .. }) = self.shape(ty) { element } else { ty }
    }

    /// The type of the Mach vectors that hold a vector's lanes, unless it is held as scalars.
    #[inline]
    pub fn packing(&self, ty: Ty) -> Option<Type> {
        if let Some(&Shape::Vector { element, count }) = self.shape(ty) {
            packing(element, count)
        } else {
            None
        }
    }

    /// A vector of `element` as long as `like`, or the element alone if `like` is no vector.
    #[inline(always)]
    pub fn with_lanes_of(&mut self, element: Ty, like: Ty) -> Ty {
        self.lanes(like).map_or(element, |count| self.intern(Shape::Vector { element, count: count.into() }))
    }

    /// The width of a scalar or a vector; 0 for anything else.
    pub fn bits(&self, ty: Ty) -> u32 {
        self.lane(ty).bits().saturating_mul(self.lanes(ty).unwrap_or(1))
    }

    /// The scalars and whole vectors in a type that [`Types::parts`] accepts.
    pub fn leaves(&self, ty: Ty) -> SmallVec<[Member; 4]> {
        let mut leaves = SmallVec::new();
        self.collect_leaves(Member { ty, offset: 0, first_part: 0 }, &mut leaves);
        leaves
    }

    fn collect_leaves(&self, outer: Member, leaves: &mut SmallVec<[Member; 4]>) {
        if !self.lane(outer.ty).is_compound() {
            leaves.push(outer);
        } else if self.layout(outer.ty).is_some_and(|layout| layout.parts > 0) {
            for inner in (0..self.member_count(outer.ty)).filter_map(|index| self.member(outer.ty, index)) {
                let (offset, first_part) = (outer.offset + inner.offset, outer.first_part + inner.first_part);
                self.collect_leaves(Member { ty: inner.ty, offset, first_part }, leaves);
            }
        }
    }

    /// The type of each scalar in a type that [`Types::parts`] accepts.
    pub fn scalars(&self, ty: Ty) -> SmallVec<[Ty; 8]> {
        let repeat =
            |leaf: Member| std::iter::repeat_n(self.lane(leaf.ty), self.lanes(leaf.ty).unwrap_or(1) as usize);
        self.leaves(ty).into_iter().flat_map(repeat).collect()
    }

    /// The type of each Mach value that holds a type that [`Types::parts`] accepts.
    pub fn part_types(&self, ty: Ty) -> SmallVec<[Type; 8]> {
        let repeat = |leaf: Member| {
            let ty = self.packing(leaf.ty).unwrap_or(self.lane(leaf.ty).mach());
            std::iter::repeat_n(ty, self.layout(leaf.ty).map_or(0, |layout| layout.parts as usize))
        };
        self.leaves(ty).into_iter().flat_map(repeat).collect()
    }

    /// How a message writes a type.
    #[cold]
    pub fn show(&self, ty: Ty) -> String {
        self.show_levels(ty, 3)
    }

    fn show_levels(&self, ty: Ty, levels: u32) -> String {
        let inner = |ty| self.show_levels(ty, levels - 1);
        match self.shape(ty) {
            Some(Shape::Wide { bits }) => format!("i{bits}"),
            Some(_) if levels == 0 => "...".into(),
            Some(&Shape::Array { element, count }) => format!("[{count} x {}]", inner(element)),
            Some(&Shape::Vector { element, count }) => format!("<{count} x {}>", inner(element)),
            Some(&Shape::Function { result, .. }) => format!("{} (...)", inner(result)),
            Some(Shape::Struct { fields, is_packed }) => {
                let shown: Vec<_> = fields.iter().take(6).map(|&field| inner(field)).collect();
                let text =
                    format!("{{ {}{} }}", shown.join(", "), if fields.len() > 6 { ", ..." } else { "" });
                if *is_packed { format!("<{text}>") } else { text }
            }
            None if ty == Ty::VOID => "void".into(),
            None if ty.is_int() => format!("i{}", ty.0),
            None => SIMPLE_NAMES[(ty.0 - Ty::PTR.0) as usize].into(),
        }
    }

    #[inline(always)]
    pub fn expect_same(&self, expected: Ty, found: Ty, position: Position) -> Result<()> {
        if expected == found { Ok(()) } else { self.difference(expected, found, position) }
    }

    #[cold]
    #[inline(never)]
    pub fn difference<T>(&self, expected: Ty, found: Ty, position: Position) -> Result<T> {
        self.mismatch(format_args!("`{}`", self.show(expected)), found, position)
    }

    #[cold]
    pub fn mismatch<T>(&self, expected: impl std::fmt::Display, found: Ty, position: Position) -> Result<T> {
        fail(position, format_args!("expected {expected}, found a value of type `{}`", self.show(found)))
    }
}

/// A vector of `i1` is a mask, with lanes as wide as fill one Mach vector.
fn packing(element: Ty, count: u64) -> Option<Type> {
    match element {
        Ty::I1 => Type::vector(Ty::int(128 / count.clamp(2, 16).next_power_of_two() as u32).mach()),
        Ty::PTR => Some(Type::I64X2),
        _ if element.is_odd() => None,
        _ => Type::vector(element.mach()),
    }
}
