//! Prints types, layouts, record types and alias classes.

use super::names::Namespace;
use super::{Printer, commas};
use crate::{
    Aggregate, AliasClass, Layout, LayoutField, LayoutId, Member, Op, RecordId, RecordType, Shape, Type,
};
use cranelift_entity::EntityRef;
use std::fmt::{Display, Formatter, Result, from_fn};

/// A field's type after its name, if it has one.
fn field(name: &str, ty: impl Display) -> impl Display {
    from_fn(move |out| write!(out, "{name}{}{ty}", if name.is_empty() { "" } else { ": " }))
}

impl Printer<'_> {
    pub fn types(&self, out: &mut Formatter) -> Result {
        for (class, info) in self.module.alias_classes.iter().skip(1) {
            write!(out, "class {}", self.names.classes[class.index()])?;
            if info.parent != AliasClass::ALL {
                write!(out, " in {}", self.names.classes[info.parent.index()])?;
            }
            writeln!(out)?;
        }
        for (layout, name) in self.module.layouts.values().zip(&self.names.layouts) {
            name.iter().try_for_each(|name| self.layout_item(out, name, layout))?;
        }
        self.module.records.iter().try_for_each(|(id, record)| self.record_item(out, id, record))
    }

    pub fn ty(&self, ty: Type) -> &str {
        let record = ty.as_record().and_then(|record| self.names.records.get(record.index()));
        ty.scalar_name().or(record.map(|record| &record.name[..])).unwrap_or("void")
    }

    pub fn layout(&self, id: LayoutId) -> String {
        match (&self.names.layouts[id.index()], &self.module.layouts[id].shape) {
            (Some(name), _) => name.clone(),
            (None, shape) => self.shape(shape).0,
        }
    }

    fn layout_item(&self, out: &mut Formatter, name: &str, layout: &Layout) -> Result {
        let (text, implied) = self.shape(&layout.shape);
        write!(out, "layout {name} = {text}")?;
        if implied.is_none_or(|implied| (implied.size, implied.align) != (layout.size, layout.align)) {
            write!(out, " align {} size {}", layout.align, layout.size)?;
        }
        writeln!(out)
    }

    /// A shape's text, and the layout that the text alone would give.
    fn shape(&self, shape: &Shape) -> (String, Option<Layout>) {
        match *shape {
            Shape::Scalar(ty) => (ty.to_string(), Some(Layout::scalar(ty))),
            Shape::Array { element, count } => (
                format!("[{count} x {}]", self.layout(element)),
                self.module.arrange_array(element, count).ok(),
            ),
            Shape::Opaque => ("opaque".into(), None),
            Shape::Fields(ref fields) | Shape::Union(ref fields) => self.aggregate(shape, fields),
        }
    }

    /// Names the first kind of aggregate that puts the fields where they are, or gives their offsets.
    fn aggregate(&self, shape: &Shape, fields: &[LayoutField]) -> (String, Option<Layout>) {
        let unplaced: Vec<_> = fields.iter().map(|field| (&field.name[..], field.layout)).collect();
        let arranged = |kind| Some((kind, self.module.arrange(kind, &unplaced, &[]).ok()?));
        let kinds = [Aggregate::Struct, Aggregate::Packed, Aggregate::Union].into_iter();
        let (kind, implied) = kinds.filter_map(arranged).find(|(_, layout)| layout.shape == *shape).unzip();
        let mut names = Namespace::default();
        let texts = fields.iter().map(|LayoutField { name, offset, layout }| {
            let place = if kind.is_none() { format!(" at {offset}") } else { String::new() };
            format!("{}{place}", field(&names.field(name), self.layout(*layout)))
        });
        let placed = if matches!(shape, Shape::Union(_)) { Aggregate::Union } else { Aggregate::Struct };
        let keyword = <&str>::from(kind.unwrap_or(placed));
        (format!("{keyword} {{ {} }}", texts.collect::<Vec<_>>().join(", ")), implied)
    }

    fn record_item(&self, out: &mut Formatter, id: RecordId, record: &RecordType) -> Result {
        let names = &self.names.records[id.index()];
        write!(out, "record {}", names.name)?;
        let header = |index: usize| {
            let header = record.in_heap.as_ref().and_then(|it| it.headers.get(index));
            header.map_or_else(String::new, |header| format!(" header {header}"))
        };
        if let Some(in_heap) = &record.in_heap {
            write!(out, " boxed {}", self.runtime_names.heaps[in_heap.heap.index()])?;
        } else if let Some(allocator) = record.allocator {
            write!(out, " boxed {}", self.symbol(allocator))?;
        }
        let variants = record.variants.iter().zip(&names.variants);
        let fields = |(variant, names): (&'_ crate::Variant, &'_ super::names::VariantNames)| {
            commas(
                variant.fields.iter().zip(&names.fields).map(|(typed, name)| field(name, self.ty(typed.ty))),
            )
            .to_string()
        };
        if record.variants.len() == 1 && record.variants[0].name == record.name {
            return variants.map(fields).try_for_each(|fields| writeln!(out, "({fields}){}", header(0)));
        }
        let variants = variants.enumerate().map(|(index, variant)| match fields(variant) {
            fields if fields.is_empty() => variant.1.name.clone() + &header(index),
            fields => format!("{}({fields}){}", variant.1.name, header(index)),
        });
        writeln!(out, " {{ {} }}", commas(variants))
    }

    /// As much of `Record.Variant.field` as the operation needs.
    pub fn member(&self, out: &mut Formatter, op: Op, member: Member) -> Result {
        let record = &self.names.records[member.record.index()];
        let variant = &record.variants[usize::from(member.variant)];
        out.write_str(&record.name)?;
        if op != Op::Tag && record.variants.len() > 1 {
            write!(out, ".{}", variant.name)?;
        }
        match variant.fields.get(usize::from(member.field)).filter(|_| op == Op::Field) {
            Some(name) if name.is_empty() => write!(out, ".{}", member.field),
            Some(name) => write!(out, ".{name}"),
            None => Ok(()),
        }
    }
}
