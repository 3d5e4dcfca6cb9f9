//! How records and scalars of Mach look to a debugger, unless the front end says otherwise.

use super::{
    Derivation, Encoding, Expr, ExprId, Exprs, FieldPlace, Form, SourceField, SourceTypeId, TypeKind,
    VariantCase,
};
use crate::{IntCond, Member, Module, Op, Packed, RecordId, Type};

const LEAF_BYTES: u64 = 16;

/// The bytes of one variant. If its type has a tag, that is an `i32` at offset 0.
struct RecordLayout {
    size: u64,
    /// Of each field's first leaf.
    offsets: Vec<u64>,
}

/// A boxed record lies as in its box. One held by value has no bytes of its own, and is shown as if
/// its leaves lay 16 bytes apart.
fn record_layout(module: &Module, record: RecordId, variant: u16) -> RecordLayout {
    let info = &module.records[record];
    if info.allocator.is_some() {
        let layout = module.box_layout(record, variant);
        let offsets =
            layout.fields.iter().map(|leaves| leaves.first().map_or(0, |leaf| leaf.offset)).collect();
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

#[doc(hidden)]
impl Exprs {
    /// A record held by value, from its leaves.
    pub fn from_leaves(&mut self, leaves: &[ExprId]) -> ExprId {
        self.parts(&(0..).step_by(LEAF_BYTES as usize).zip(leaves.iter().copied()).collect::<Vec<_>>())
    }

    /// A record from its tag, if its type has one, and then every field of every variant.
    pub fn unpacked(&mut self, module: &Module, record: RecordId, members: &[ExprId]) -> ExprId {
        let info = &module.records[record];
        let (tag, mut fields) = members.split_at(info.has_tag().into());
        if !info.has_tag() {
            return self.apply_with(
                Op::Record,
                module.record_value_type(record).unwrap_or(Type::VOID),
                Member { record, variant: 0, field: 0 },
                fields,
            );
        }
        let (mut parts, mut size) = (vec![(0, tag[0])], 0);
        for (variant, index) in info.variants.iter().zip(0..) {
            let layout = record_layout(module, record, index);
            size = size.max(layout.size);
            let own = fields.split_off(..variant.fields.len()).unwrap_or_default();
            let number = self.number(Type::I32, index.into());
            let is_chosen = self.apply_with(Op::Icmp, Type::I1, IntCond::Eq, &[tag[0], number]);
            for ((&offset, &value), field) in layout.offsets.iter().zip(own).zip(&variant.fields) {
                if info.allocator.is_none() || field.ty.as_record().is_none() {
                    self.overlay(&mut parts, (offset, value), field.ty, is_chosen);
                }
            }
        }
        parts.sort_by_key(|&(offset, _)| offset);
        self.contained(module, record, size, &parts)
    }

    /// In a box, the fields of different variants share their bytes.
    fn overlay(
        &mut self,
        parts: &mut Vec<(u64, ExprId)>,
        (offset, value): (u64, ExprId),
        ty: Type,
        is_chosen: ExprId,
    ) {
        let end = offset + u64::from(ty.align());
        let mut is_alone = true;
        for (start, other) in parts.iter_mut() {
            let bytes = if *other == ExprId::MISSING { LEAF_BYTES } else { self[*other].ty.align().into() };
            if *start < end && offset < *start + bytes {
                is_alone = false;
                let is_alike = *start == offset && *start + bytes == end;
                *other = if is_alike {
                    self.apply(Op::Select, ty, &[is_chosen, value, *other])
                } else {
                    ExprId::MISSING
                };
            }
        }
        parts.extend(is_alone.then_some((offset, value)));
    }

    fn contained(&mut self, module: &Module, record: RecordId, size: u64, parts: &[(u64, ExprId)]) -> ExprId {
        let contents = self.parts(parts);
        match module.records[record].allocator {
            Some(_) => self.add(Expr::new(Form::Boxed(size), Type::PTR, &[contents])),
            None => contents,
        }
    }

    /// Says a `record`, a `field` or a `tag` in bytes.
    pub(super) fn without_record(&mut self, module: &Module, expr: &Expr) -> ExprId {
        let Form::Apply(op, member) = expr.form else { return ExprId::MISSING };
        let Member { record, variant, field } = Member::unpack(member);
        let (info, layout) = (&module.records[record], record_layout(module, record, variant));
        let is_shown = |ty: Type| info.allocator.is_none() || ty.as_record().is_none();
        if op == Op::Record {
            let tag = info.has_tag().then(|| (0, self.number(Type::I32, variant.into())));
            let fields = layout.offsets.iter().copied().zip(expr.args.iter().copied());
            let fields = fields
                .zip(&info.variants[usize::from(variant)].fields)
                .filter(|(_, field)| is_shown(field.ty));
            let parts: Vec<_> = tag.into_iter().chain(fields.map(|(part, _)| part)).collect();
            return self.contained(module, record, layout.size, &parts);
        }
        let (whole, offset) =
            (expr.args[0], if op == Op::Tag { 0 } else { layout.offsets[usize::from(field)] });
        match self[whole].form {
            _ if op == Op::Tag && !info.has_tag() => self.number(Type::I32, 0),
            _ if !is_shown(expr.ty) => ExprId::MISSING,
            Form::Boxed(_) => self.part_at(self[whole].args[0], offset, expr.ty),
            _ if info.allocator.is_none() => self.part_at(whole, offset, expr.ty),
            _ => {
                let address = self.offset(whole, offset as i64);
                self.apply(Op::Load, expr.ty, &[address])
            }
        }
    }

    /// The scalar at an offset among parts.
    fn part_at(&self, whole: ExprId, offset: u64, ty: Type) -> ExprId {
        if self[whole].form != Form::Parts {
            return if offset == 0 && self[whole].ty == ty { whole } else { ExprId::MISSING };
        }
        let within = |&part: &ExprId| match self[part].form {
            Form::Part(start) if start <= offset => {
                Some(self.part_at(self[part].args[0], offset - start, ty))
            }
            _ => None,
        };
        self[whole].args.iter().rev().find_map(within).unwrap_or(ExprId::MISSING)
    }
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
