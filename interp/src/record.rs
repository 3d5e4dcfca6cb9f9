//! Records: held by value as a [`Datum`], or boxed in memory from the module's allocator.

use crate::Interpreter;
use crate::datum::Datum;
use crate::stop::{Result, Stop};
use nilas_ir::{Function, Member, Module, RecordField, RecordType, Signature, Type, Value};

impl Interpreter<'_> {
    /// A boxed record calls its allocator here, and is filled when that returns.
    pub(crate) fn make_record(&mut self, function: &Function, value: Value) -> Result<()> {
        let Member { record, variant, .. } = function[value].get();
        if let Some(in_heap) = &self.module.records[record].in_heap {
            let header_bytes = u64::from(nilas_ir::InHeap::HEADER_BYTES);
            let size = header_bytes + self.module.box_layout(record, variant).size;
            let block = self.memory.allocate(size, 8, crate::memory::Origin::Stack)?;
            let header = in_heap.headers[usize::from(variant)] as u64;
            self.memory.store(block, Type::I64, &Datum::known(header.into()))?;
            self.frame_mut().define(value, Datum::address(block + header_bytes));
            return self.fill_box(function, value, block + header_bytes);
        }
        if let Some(allocator) = self.module.records[record].allocator {
            let size = Datum::known(self.module.box_layout(record, variant).size.into());
            return self.start_call(allocator, &Signature::new(&[Type::I64], &[Type::PTR]), vec![size]);
        }
        let fields = self.get_all(function.operands(value)).into();
        self.frame_mut().define(value, Datum::Record { tag: variant, fields });
        Ok(())
    }

    pub(crate) fn fill_box(&mut self, function: &Function, value: Value, address: u64) -> Result<()> {
        let Member { record, variant, .. } = function[value].get();
        if self.module.records[record].has_tag() {
            self.memory.store(address, Type::I32, &Datum::known(variant.into()))?;
        }
        for (places, &field) in
            self.module.box_layout(record, variant).fields.iter().zip(function.operands(value))
        {
            let mut leaves = Vec::new();
            flatten(self.module, function[field].ty, &self.get(field), &mut leaves);
            for (place, leaf) in places.iter().zip(&leaves) {
                self.memory.store(address.wrapping_add(place.offset), place.ty, leaf)?;
            }
        }
        Ok(())
    }

    pub(crate) fn tag(&self, member: Member, datum: &Datum) -> Result<Datum> {
        let record = &self.module.records[member.record];
        match record.allocator {
            Some(_) if record.has_tag() => self.memory.load(datum.observe_address()?, Type::I32),
            _ if !record.has_tag() => Ok(Datum::known(0)),
            _ => Ok(tag_of(datum)),
        }
    }

    pub(crate) fn field(&self, member: Member, datum: &Datum) -> Result<Datum> {
        let record = &self.module.records[member.record];
        let variant = &record.variants[usize::from(member.variant)];
        if self.tag(member, datum)?.bits().is_some_and(|tag| tag != member.variant.into()) {
            return Err(Stop::undefined(format_args!(
                "a field of `{}` is read from another variant",
                variant.name
            )));
        }
        let index = usize::from(member.field);
        let ty = variant.fields[index].ty;
        if record.allocator.is_none() {
            return Ok(field_of(datum, member.variant, index, ty));
        }
        let address = datum.observe_address()?;
        let places = &self.module.box_layout(member.record, member.variant).fields[index];
        let leaves =
            places.iter().map(|place| self.memory.load(address.wrapping_add(place.offset), place.ty));
        Ok(rebuild(self.module, ty, &mut leaves.collect::<Result<Vec<_>>>()?.into_iter()))
    }
}

/// Of a record held by value, which may be poison or `undef` as a whole.
fn tag_of(record: &Datum) -> Datum {
    match record {
        Datum::Record { tag, .. } => Datum::known((*tag).into()),
        Datum::Scalar { .. } => Datum::undef(Type::I32),
        Datum::Poison | Datum::Spoilt { .. } => Datum::Poison,
    }
}

/// Likewise. The fields of the variants that it is not are poison.
fn field_of(record: &Datum, variant: u16, index: usize, ty: Type) -> Datum {
    match record {
        Datum::Record { tag, fields } if *tag == variant => fields[index].clone(),
        Datum::Scalar { .. } => Datum::undef(ty),
        _ => Datum::Poison,
    }
}

fn by_value(module: &Module, ty: Type) -> Option<&RecordType> {
    ty.as_record().map(|id| &module.records[id])
}

/// Appends a value's leaves, in the order of [`Module::leaves`].
fn flatten(module: &Module, ty: Type, datum: &Datum, leaves: &mut Vec<Datum>) {
    let Some(record) = by_value(module, ty) else { return leaves.push(datum.clone()) };
    leaves.extend(record.has_tag().then(|| tag_of(datum)));
    for (tag, variant) in (0..=u16::MAX).zip(&record.variants) {
        for (index, field) in variant.fields.iter().enumerate() {
            flatten(module, field.ty, &field_of(datum, tag, index, field.ty), leaves);
        }
    }
}

/// The inverse of [`flatten`].
fn rebuild(module: &Module, ty: Type, leaves: &mut std::vec::IntoIter<Datum>) -> Datum {
    let Some(record) = by_value(module, ty) else { return leaves.next().unwrap_or(Datum::Poison) };
    let tag = if record.has_tag() { rebuild(module, Type::I32, leaves) } else { Datum::known(0) };
    let mut datum = if tag == Datum::Poison { Datum::Poison } else { Datum::undef(ty) };
    for (index, variant) in (0..=u16::MAX).zip(&record.variants) {
        let fields =
            variant.fields.iter().map(|&RecordField { ty, .. }| rebuild(module, ty, leaves)).collect();
        if tag.bits() == Some(index.into()) {
            datum = Datum::Record { tag: index, fields };
        }
    }
    datum
}
