//! Types, layouts, record types and alias classes: their declarations and their uses.

use super::input::Input;
use crate::text::lexer::{Kind, Token};
use crate::text::{REGIONS, RESERVED_TYPE_NAMES, scalar_named};
use crate::{
    Aggregate, AliasClass, Error, Layout, LayoutId, Member, Module, RecordField, RecordId, RecordType,
    Result, Shape, Type, Variant,
};
use rustc_hash::{FxHashMap, FxHashSet};

#[derive(Default)]
pub struct TypeNames<'s> {
    types: FxHashMap<&'s str, Named>,
    classes: FxHashMap<&'s str, AliasClass>,
    fields: FxHashMap<(LayoutId, String), usize>,
    variants: FxHashMap<(RecordId, &'s str), u16>,
}

#[derive(Clone, Copy)]
enum Named {
    Layout(LayoutId),
    Record(RecordId),
}

/// How much of a record type an operation names.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Path {
    Record,
    Variant,
    Field,
}

impl<'s> Input<'s> {
    /// Takes the next word if it names the type of a value.
    #[inline]
    pub fn eat_type(&mut self, module: &Module) -> Option<Type> {
        let word = self.word()?;
        // A module may have a type of its own by the name of a vector.
        let built_in =
            scalar_named(word).filter(|ty| !ty.is_vector() || !self.names.types.contains_key(word));
        let ty = built_in.or_else(|| match self.names.types.get(word)? {
            Named::Record(record) => module.record_value_type(*record),
            Named::Layout(_) => None,
        })?;
        self.bump();
        Some(ty)
    }

    pub fn record_named(&self, word: &str) -> Option<RecordId> {
        if let Named::Record(record) = self.names.types.get(word)? { Some(*record) } else { None }
    }

    #[inline]
    pub fn is_type_name(&self, word: &str) -> bool {
        self.names.types.contains_key(word)
    }

    pub fn value_type(&mut self, module: &Module) -> Result<Type> {
        self.eat_type(module).ok_or_else(|| match self.word() {
            Some(word) if self.is_type_name(word) => {
                let help =
                    format!("use a `ptr` to it; `ptr by_value({word})` passes it as C passes a struct");
                self.peek().error(format!("`{word}` is a layout, which only memory has")).with_help(help)
            }
            Some(word) => self.unknown_type(self.peek(), word),
            None => self.unexpected("a type"),
        })
    }

    fn unknown_type(&self, token: Token, name: &str) -> Error {
        let error = token.error(format!("`{name}` is not a type that is declared before this"));
        let error = error.with_help("the scalars are i1 i8 i16 i32 i64 i128 ptr f32 f64 f80 f128");
        error.suggesting("", name, self.names.types.keys().copied())
    }

    pub fn layout(&mut self, module: &mut Module) -> Result<LayoutId> {
        if let Some(layout) = self.eat_layout_name() {
            return Ok(layout);
        }
        match self.spelled_layout(module)? {
            Layout { shape: Shape::Scalar(ty), .. } => Ok(module.scalar_layout(ty)),
            layout => Ok(self.add_layout(module, layout)),
        }
    }

    /// The size and alignment of a scalar or of a named layout.
    pub fn measures(&mut self, module: &Module) -> Result<(u64, u32)> {
        match self.eat_layout_name() {
            Some(layout) => Ok((module.layouts[layout].size, module.layouts[layout].align)),
            None => self.scalar(module).map(|ty| (ty.align().into(), ty.align())),
        }
    }

    fn eat_layout_name(&mut self) -> Option<LayoutId> {
        let &Named::Layout(layout) = self.names.types.get(self.word()?)? else { return None };
        self.bump();
        Some(layout)
    }

    fn scalar(&mut self, module: &Module) -> Result<Type> {
        let (token, ty) = (self.peek(), self.value_type(module)?);
        (ty.bits() != 0).then_some(ty).ok_or_else(|| token.error("a record held by value has no layout"))
    }

    fn spelled_layout(&mut self, module: &mut Module) -> Result<Layout> {
        let position = self.peek().position();
        let layout = if self.eat(Kind::OpenBracket) {
            let count = self.number(module)?;
            self.expect_word("x")?;
            let element = self.layout(module)?;
            self.expect(Kind::CloseBracket, "`]`")?;
            module.arrange_array(element, count)
        } else if self.eat_word("opaque") {
            Ok(Layout { name: None, size: 0, align: 1, shape: Shape::Opaque })
        } else if let Some(kind) = self.word().and_then(|word| word.parse().ok()) {
            self.bump();
            self.aggregate(module, kind)
        } else {
            self.scalar(module).map(Layout::scalar)
        };
        layout.map_err(|error| error.or_at(position))
    }

    fn aggregate(&mut self, module: &mut Module, kind: Aggregate) -> Result<Layout> {
        let (mut fields, mut offsets, mut seen) = (Vec::new(), Vec::new(), FxHashSet::default());
        self.expect(Kind::OpenBrace, "`{`")?;
        while self.has_more(Kind::CloseBrace)? {
            fields.push((self.field_name(&mut seen)?, self.layout(module)?));
            offsets.push(if self.eat_word("at") { Some(self.number(module)?) } else { None });
        }
        module.arrange(kind, &fields, &offsets)
    }

    /// The `name:` before a field's type, which may be left out.
    fn field_name(&mut self, seen: &mut FxHashSet<&'s str>) -> Result<&'s str> {
        if !self.is_second(Kind::Colon) {
            return Ok("");
        }
        let name = self.new_name("field", |_, name| !seen.insert(name))?;
        self.bump();
        Ok(name)
    }

    fn add_layout(&mut self, module: &mut Module, layout: Layout) -> LayoutId {
        let id = module.layouts.next_key();
        if let Shape::Fields(fields) | Shape::Union(fields) = &layout.shape {
            self.names
                .fields
                .extend(fields.iter().enumerate().map(|(index, field)| ((id, field.name.clone()), index)));
        }
        module.layouts.push(layout)
    }

    /// Reads `Layout.field.field`.
    pub fn field_offset(&mut self, module: &Module) -> Result<u64> {
        let token = self.bump();
        let mut parts = self.text(token).split('.');
        let mut owner = parts.next().unwrap_or_default();
        let Some(&Named::Layout(mut layout)) = self.names.types.get(owner) else {
            return Err(token.error(format!("`{owner}` is not a layout")));
        };
        let mut offset = 0u64;
        for name in parts {
            let index = self.names.fields.get(&(layout, name.into())).filter(|_| !name.is_empty());
            let (Shape::Fields(fields) | Shape::Union(fields), Some(&index)) =
                (&module.layouts[layout].shape, index)
            else {
                return Err(token.error(format!("`{owner}` has no field `{name}`")));
            };
            (owner, layout, offset) =
                (name, fields[index].layout, offset.saturating_add(fields[index].offset));
        }
        Ok(offset)
    }

    pub fn layout_item(&mut self, module: &mut Module) -> Result<()> {
        let (token, name) = (self.peek(), self.new_type_name()?);
        self.expect(Kind::Equals, "`=`")?;
        let id = if let Some(same) = self.eat_layout_name() {
            same
        } else {
            let mut layout = self.spelled_layout(module)?;
            if self.eat_word("align") {
                layout.align = self.alignment(module)?;
                layout.size = layout.size.next_multiple_of(layout.align.into());
            }
            if self.eat_word("size") {
                layout.size = self.number(module)?;
            }
            self.add_layout(module, Layout { name: Some(name.into()), ..layout })
        };
        self.names.types.insert(name, Named::Layout(id));
        crate::verify::check_layout(module, id).map_err(|error| error.or_at(token.position()))
    }

    pub fn record_item(&mut self, module: &mut Module) -> Result<()> {
        let (token, name) = (self.peek(), self.new_type_name()?);
        let (allocator, mut in_heap) = self.boxing(module)?;
        let record =
            RecordType { name: name.into(), variants: Vec::new(), allocator, in_heap: in_heap.clone() };
        let id = module.declare_record(record).map_err(|error| error.or_at(token.position()))?;
        self.names.types.insert(name, Named::Record(id));
        let mut variants = Vec::new();
        if self.is(Kind::OpenParen) {
            variants.push(self.variant(module, name)?);
            self.header(module, &mut in_heap)?;
        } else {
            self.expect(Kind::OpenBrace, "`{` and variants, or `(` and fields")?;
            while self.has_more(Kind::CloseBrace)? {
                let index = variants.len() as u16;
                let name = self
                    .new_name("variant", |names, name| names.variants.insert((id, name), index).is_some())?;
                variants.push(self.variant(module, name)?);
                self.header(module, &mut in_heap)?;
            }
        }
        let holds_itself =
            variants.iter().flat_map(|variant| &variant.fields).any(|field| field.ty == Type::record(id));
        if holds_itself {
            let help = format!("box it: `record {name} boxed @allocator ...`");
            return Err(token.error(format!("`{name}` holds itself by value")).with_help(help));
        }
        (module.records[id].variants, module.records[id].in_heap) = (variants, in_heap);
        Ok(())
    }

    fn variant(&mut self, module: &Module, name: &str) -> Result<Variant> {
        let (mut fields, mut seen) = (Vec::new(), FxHashSet::default());
        if self.eat(Kind::OpenParen) {
            while self.has_more(Kind::CloseParen)? {
                fields.push(RecordField {
                    name: self.field_name(&mut seen)?.into(),
                    ty: self.value_type(module)?,
                });
            }
        }
        Ok(Variant { name: name.into(), fields })
    }

    /// Reads `Record.Variant.field` up to the given part. An only variant is left out, and a field may
    /// be given by its index.
    pub fn member(&mut self, module: &Module, path: Path) -> Result<Member> {
        let token = self.expect(Kind::Word, "a record type")?;
        let mut parts = self.text(token).split('.').peekable();
        let name = parts.next().unwrap_or_default();
        let Some(&Named::Record(record)) = self.names.types.get(name) else {
            return Err(token.error(format!("`{name}` is not a record type")));
        };
        let (variants, mut member) =
            (&module.records[record].variants, Member { record, variant: 0, field: 0 });
        let named = parts.peek().and_then(|&variant| self.names.variants.get(&(record, variant)));
        let is_implied =
            variants.len() == 1 && (named.is_none() || path == Path::Field && parts.clone().count() == 1);
        if path != Path::Record && !is_implied {
            let error = token.error(format!("expected a variant of `{name}`"));
            member.variant =
                *named.ok_or_else(|| expected_one_of(error, variants.iter().map(|one| &one.name)))?;
            parts.next();
        }
        if path == Path::Field {
            let (Variant { name, fields }, part) = (&variants[usize::from(member.variant)], parts.next());
            let by_name = |part: &str| fields.iter().position(|field| !part.is_empty() && field.name == part);
            let index = part
                .and_then(|part| by_name(part).or(part.parse().ok()))
                .filter(|&index| index < fields.len());
            let error = || token.error(format!("expected a field of `{name}`"));
            member.field =
                index.ok_or_else(|| expected_one_of(error(), fields.iter().map(|one| &one.name)))? as u16;
        }
        parts.next().map_or(Ok(member), |extra| Err(token.error(format!("unexpected `.{extra}`"))))
    }

    pub fn class_item(&mut self, module: &mut Module) -> Result<()> {
        let is_region = |name| name == "all" || REGIONS.iter().any(|&(word, _)| word == name);
        let name =
            self.new_name("alias class", |names, name| is_region(name) || names.classes.contains_key(name))?;
        let parent = if self.eat_word("in") { self.class()? } else { AliasClass::ALL };
        self.names.classes.insert(name, module.alias_class(name, parent));
        Ok(())
    }

    pub fn class(&mut self) -> Result<AliasClass> {
        let token = self.expect(Kind::Word, "an alias class")?;
        let name = self.text(token);
        self.names.classes.get(name).copied().or((name == "all").then_some(AliasClass::ALL)).ok_or_else(
            || {
                token
                    .error(format!("`{name}` is not an alias class"))
                    .with_help(format!("declare it: `class {name}`"))
            },
        )
    }

    fn new_type_name(&mut self) -> Result<&'s str> {
        self.new_name("type", |names, name| {
            names.types.contains_key(name)
                || RESERVED_TYPE_NAMES.contains(&name)
                || scalar_named(name).is_some_and(|ty| !ty.is_vector())
        })
    }

    fn new_name(
        &mut self,
        what: &str,
        is_taken: impl FnOnce(&mut TypeNames<'s>, &'s str) -> bool,
    ) -> Result<&'s str> {
        let token = self.expect(Kind::Word, "a name")?;
        match self.text(token) {
            name if name.contains('.') => Err(token.error(format!("this {what}'s name cannot hold a `.`"))),
            name if is_taken(&mut self.names, name) => {
                Err(token.error(format!("the {what} name `{name}` is taken")))
            }
            name => Ok(name),
        }
    }
}

fn expected_one_of<'n>(error: Error, names: impl Iterator<Item = &'n String>) -> Error {
    let names: Vec<String> = names.filter(|name| !name.is_empty()).map(|name| format!("`.{name}`")).collect();
    if names.is_empty() { error } else { error.with_help(format!("it has {}", names.join(", "))) }
}
