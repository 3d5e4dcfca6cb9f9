//! LLVM's types, interned, with their layout on a 64-bit target where all alignment is natural.
//!
//! A named struct is the same type as the literal that spells it out. Each thread extends its own
//! copy of the module's table with the literal types that it meets.

use super::cursor::{Cursor, MAX_NESTING, fail, refuse, too_deep};
use super::names::Name;
use indexmap::IndexMap;
use nilas_ir::{Position, Result, Type};
use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;
use std::sync::Arc;

/// How many scalars an aggregate or vector value may have.
pub const MAX_PARTS: u32 = 1024;
const MAX_BYTES: u64 = 1 << 60;
const MAX_INT_BITS: u32 = 1 << 23;
const FIRST_COMPOUND: u32 = MAX_INT_BITS + 16;

/// An integer type is its width. The other simple types follow, and then the interned ones.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Default)]
pub struct Ty(u32);

const SIMPLE_NAMES: [&str; 10] =
    ["ptr", "float", "double", "x86_fp80", "fp128", "half", "bfloat", "label", "metadata", "opaque"];

impl Ty {
    pub const VOID: Ty = Ty(0);
    pub const I1: Ty = Ty(1);
    pub const I8: Ty = Ty(8);
    pub const I32: Ty = Ty(32);
    pub const I64: Ty = Ty(64);
    pub const PTR: Ty = Ty(MAX_INT_BITS + 1);
    pub const FLOAT: Ty = Ty(MAX_INT_BITS + 2);
    pub const DOUBLE: Ty = Ty(MAX_INT_BITS + 3);
    pub const FP80: Ty = Ty(MAX_INT_BITS + 4);
    pub const FP128: Ty = Ty(MAX_INT_BITS + 5);
    pub const HALF: Ty = Ty(MAX_INT_BITS + 6);
    pub const BFLOAT: Ty = Ty(MAX_INT_BITS + 7);
    pub const LABEL: Ty = Ty(MAX_INT_BITS + 8);
    pub const OPAQUE: Ty = Ty(MAX_INT_BITS + 10);

    pub fn int(bits: u32) -> Ty {
        Ty(bits)
    }

    #[inline]
    pub fn is_int(self) -> bool {
        (1..=MAX_INT_BITS).contains(&self.0)
    }

    #[inline]
    pub fn is_float(self) -> bool {
        (Ty::FLOAT.0..=Ty::BFLOAT.0).contains(&self.0)
    }

    /// Whether it is an array, a vector, a struct or a function.
    #[inline]
    pub fn is_compound(self) -> bool {
        self.0 >= FIRST_COMPOUND
    }

    /// Whether it is an integer narrower than the Mach type that holds it.
    #[inline]
    pub fn is_odd(self) -> bool {
        self.0 < 128 && !matches!(self.0, 0 | 1 | 8 | 16 | 32 | 64)
    }

    /// The width of a scalar; 0 for anything else.
    #[inline]
    pub fn bits(self) -> u32 {
        match self.0.checked_sub(Ty::PTR.0) {
            None => self.0,
            Some(index) => [64, 32, 64, 80, 128, 16, 16].get(index as usize).copied().unwrap_or(0),
        }
    }

    /// The bits of a scalar of at most 128, all set.
    pub fn mask(self) -> u128 {
        u128::MAX.unbounded_shr(128u32.saturating_sub(self.bits()))
    }

    /// The Mach type that holds a scalar, or `VOID` if none does.
    #[inline]
    pub fn mach(self) -> Type {
        static INTS: [Type; 17] = {
            let mut types = [Type::I128; 17];
            let narrow = [Type::VOID, Type::I8, Type::I16, Type::I32, Type::I32];
            let mut bytes = 0;
            while bytes <= 8 {
                types[bytes] = if bytes < narrow.len() { narrow[bytes] } else { Type::I64 };
                bytes += 1;
            }
            types
        };
        static OTHERS: [Type; 5] = [Type::PTR, Type::F32, Type::F64, Type::F80, Type::F128];
        match self.0 {
            1 => Type::I1,
            bits @ ..=128 => INTS[bits.div_ceil(8) as usize],
            other => OTHERS.get(other.wrapping_sub(Ty::PTR.0) as usize).copied().unwrap_or(Type::VOID),
        }
    }
}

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
    /// How many scalars it has. It saturates, as it does if Mach cannot hold one of them.
    pub parts: u32,
    depth: u32,
}

/// A field or an element.
#[derive(Clone, Copy)]
pub struct Member {
    pub ty: Ty,
    pub offset: u64,
    /// How many scalars come before it.
    pub first_part: u32,
}

#[derive(Clone, Default)]
struct Compound {
    layout: Option<Layout>,
    fields: Option<Arc<[Member]>>,
}

#[derive(Clone, Copy)]
enum Definition {
    Unread(Position),
    Reading,
    Read(Ty),
}

#[derive(Clone, Default)]
pub struct Types<'a> {
    compounds: IndexMap<Shape, Compound, FxBuildHasher>,
    named: FxHashMap<Name<'a>, Definition>,
}

impl<'a> Types<'a> {
    /// Notes the definition at the cursor, to be read when its name is first used.
    pub fn announce(&mut self, mut cursor: Cursor<'a>) -> Result<()> {
        let position = cursor.position();
        let name = cursor.name()?;
        cursor.expect(b'=')?;
        cursor.expect_word("type")?;
        match self.named.insert(name, Definition::Unread(cursor.position())) {
            Some(_) => fail(position, format_args!("the type `%{name}` is defined twice")),
            None => Ok(()),
        }
    }

    #[inline]
    pub fn parse(&mut self, cursor: &mut Cursor<'a>) -> Result<Ty> {
        let ty = if cursor.eat_word("ptr") {
            Ty::PTR
        } else if cursor.peek() == b'i'
            && let Some(bits) = cursor.eat_digits(1)
        {
            if bits == 0 || bits > MAX_INT_BITS.into() {
                return fail(cursor.position(), "the integer type before this has an impossible width");
            }
            Ty(bits as u32)
        } else {
            self.parse_rare(cursor)?
        };
        if matches!(cursor.peek(), b'*' | b'(' | b'a') { self.parse_suffixes(cursor, ty) } else { Ok(ty) }
    }

    /// Reads a type that has a size.
    pub fn parse_sized(&mut self, cursor: &mut Cursor<'a>) -> Result<Layout> {
        let position = cursor.position();
        let ty = self.parse(cursor)?;
        self.sized(ty, position)
    }

    #[inline(never)]
    fn parse_rare(&mut self, cursor: &mut Cursor<'a>) -> Result<Ty> {
        let start = *cursor;
        if matches!(cursor.peek(), b'%' | b'[' | b'<' | b'{') {
            cursor.enter()?;
            let ty =
                if cursor.peek() == b'%' { self.parse_named(cursor) } else { self.parse_literal(cursor) };
            cursor.leave();
            return ty;
        }
        match cursor.word() {
            b"void" => Ok(Ty::VOID),
            b"token" | b"x86_mmx" | b"x86_amx" | b"ppc_fp128" | b"target" => refuse(
                start.position(),
                format_args!("the type `{}`", super::cursor::show(start.peek_word())),
            ),
            word => match SIMPLE_NAMES.iter().position(|name| name.as_bytes() == word) {
                Some(index) => Ok(Ty(Ty::PTR.0 + index as u32)),
                None => start.expected("a type"),
            },
        }
    }

    fn parse_named(&mut self, cursor: &mut Cursor<'a>) -> Result<Ty> {
        let position = cursor.position();
        let name = cursor.name()?;
        match self.named.get(&name) {
            Some(&Definition::Read(ty)) => Ok(ty),
            Some(Definition::Reading) => Ok(Ty::OPAQUE),
            // What a typed pointer points to may lead back to the type being read.
            Some(Definition::Unread(_)) if matches!(cursor.peek(), b'*' | b'(') => Ok(Ty::OPAQUE),
            Some(&Definition::Unread(start)) => {
                self.named.insert(name, Definition::Reading);
                let ty = self.parse(&mut cursor.moved_to(start))?;
                self.named.insert(name, Definition::Read(ty));
                Ok(ty)
            }
            None => fail(position, format_args!("the type `%{name}` is not defined")),
        }
    }

    fn parse_literal(&mut self, cursor: &mut Cursor<'a>) -> Result<Ty> {
        let position = cursor.position();
        let is_angled = cursor.eat(b'<');
        let shape = if cursor.eat(b'{') {
            let mut fields = SmallVec::new();
            while cursor.has_element(fields.len(), b'}')? {
                fields.push(self.parse(cursor)?);
            }
            Shape::Struct { fields, is_packed: is_angled }
        } else {
            if !is_angled {
                cursor.expect(b'[')?;
            } else if cursor.eat_word("vscale") {
                return refuse(position, "a scalable vector");
            }
            let count = cursor.number()?;
            cursor.expect_word("x")?;
            let element = self.parse(cursor)?;
            if !is_angled {
                cursor.expect(b']')?;
                Shape::Array { element, count }
            } else if count == 0 || count > u32::MAX.into() || element.bits() == 0 {
                return fail(position, "a vector has at least one lane, of a scalar type");
            } else {
                Shape::Vector { element, count }
            }
        };
        if is_angled {
            cursor.expect(b'>')?;
        }
        let ty = self.intern(shape);
        if self.layout(ty).is_some_and(|layout| layout.depth > MAX_NESTING) {
            too_deep(position)
        } else {
            Ok(ty)
        }
    }

    #[inline(never)]
    fn parse_suffixes(&mut self, cursor: &mut Cursor<'a>, mut ty: Ty) -> Result<Ty> {
        loop {
            cursor.address_space()?;
            if cursor.eat(b'*') {
                ty = Ty::PTR;
            } else if cursor.peek() == b'(' {
                ty = self.parse_function(cursor, ty)?;
            } else {
                return Ok(ty);
            }
        }
    }

    fn parse_function(&mut self, cursor: &mut Cursor<'a>, result: Ty) -> Result<Ty> {
        let mut past = *cursor;
        past.skip_group(b"()")?;
        if past.peek() == b'*' {
            *cursor = past;
            return Ok(Ty::OPAQUE);
        }
        cursor.enter()?;
        cursor.expect(b'(')?;
        let (mut count, mut fixed_params) = (0, None);
        while cursor.has_element(count, b')')? {
            if cursor.eat_word("...") {
                fixed_params = Some(count as u32);
            } else {
                self.parse(cursor)?;
            }
            count += 1;
        }
        cursor.leave();
        Ok(self.intern(Shape::Function { result, fixed_params }))
    }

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
            Shape::Array { element, count } => repeat(self.layout(element)?, count),
            Shape::Vector { element, count } => {
                let size = (u64::from(element.bits()) * count).div_ceil(8).next_power_of_two();
                Layout { size, align: size.min(1 << 31), ..repeat(self.layout(element)?, count) }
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

    /// The number of lanes of a vector.
    #[inline]
    pub fn lanes(&self, ty: Ty) -> Option<u32> {
        if let Some(&Shape::Vector { count, .. }) = self.shape(ty) { Some(count as u32) } else { None }
    }

    /// The type of a vector's lanes, or else the type itself.
    #[inline]
    pub fn lane(&self, ty: Ty) -> Ty {
        if let Some(&Shape::Vector { element, .. }) = self.shape(ty) { element } else { ty }
    }

    /// A vector of `element` as long as `like`, or the element alone if `like` is no vector.
    #[inline]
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

    /// How a message writes a type.
    #[cold]
    pub fn show(&self, ty: Ty) -> String {
        self.show_levels(ty, 3)
    }

    fn show_levels(&self, ty: Ty, levels: u32) -> String {
        let inner = |ty| self.show_levels(ty, levels - 1);
        match self.shape(ty) {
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

    #[inline]
    pub fn expect_same(&self, expected: Ty, found: Ty, position: Position) -> Result<()> {
        if expected == found {
            Ok(())
        } else {
            self.mismatch(format_args!("`{}`", self.show(expected)), found, position)
        }
    }

    #[cold]
    pub fn mismatch<T>(&self, expected: impl std::fmt::Display, found: Ty, position: Position) -> Result<T> {
        fail(position, format_args!("expected {expected}, found a value of type `{}`", self.show(found)))
    }
}

impl Cursor<'_> {
    /// Consumes `addrspace(0)` if it is here, and refuses any other.
    #[inline]
    pub fn address_space(&mut self) -> Result<()> {
        let position = self.position();
        if self.eat_word("addrspace") && !(self.eat(b'(') && self.eat_word("0") && self.eat(b')')) {
            return refuse(position, "an address space other than 0");
        }
        Ok(())
    }
}
