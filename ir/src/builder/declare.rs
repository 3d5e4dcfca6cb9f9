//! Declares what a module holds besides code: symbols, data, layouts, record types, alias classes.

use crate::{
    AliasClass, AliasClassInfo, Data, Declaration, Error, Function, FunctionInfo, Layout, LayoutField,
    LayoutId, Linkage, Member, Module, Piece, Position, RecordField, RecordId, RecordType, Result, Shape,
    Signature, Symbol, SymbolKind, Type,
};

/// How the fields of a layout are placed.
#[derive(Clone, Copy, PartialEq, Eq, Debug, strum::EnumString, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Aggregate {
    /// One after another, each at its alignment, as in C.
    Struct,
    /// One after another, with no padding.
    Packed,
    /// All at offset 0.
    Union,
}

impl Layout {
    /// No layout or piece of data is larger.
    pub const MAX_SIZE: u64 = 1 << 47;

    pub(crate) fn scalar(ty: Type) -> Layout {
        Layout { name: None, size: ty.align().into(), align: ty.align(), shape: Shape::Scalar(ty) }
    }
}

fn refusal(message: impl Into<String>) -> Error {
    Error::new(Position::NONE, message)
}

impl Module {
    /// Declares a function. Unless it is imported, a [`super::FunctionBuilder`] then gives it a body.
    pub fn declare_function(&mut self, name: &str, signature: Signature, linkage: Linkage) -> Result<Symbol> {
        let info = FunctionInfo { signature, ..FunctionInfo::default() };
        self.declare_once(name, Declaration::new(SymbolKind::Function(info), linkage))
    }

    /// Declares a function that is defined elsewhere, or finds the same declaration again.
    pub fn import_function(&mut self, name: &str, signature: Signature) -> Result<Symbol> {
        let is_same =
            |&symbol: &Symbol| self[symbol].as_function().is_some_and(|old| old.signature == signature);
        match self.find(name).filter(is_same) {
            Some(symbol) => Ok(symbol),
            None => self.declare_function(name, signature, Linkage::Import),
        }
    }

    /// Makes a finished function the body of its symbol, which must have none yet.
    pub fn define_function(&mut self, symbol: Symbol, function: Function) -> Result<()> {
        if self.get(symbol).and_then(Declaration::as_function).is_none() {
            return Err(refusal("only a function can have a body"));
        }
        if self.bodies[symbol].is_some() {
            return Err(Error::new(
                self[symbol].position,
                format!("`@{}` is defined twice", self.name(symbol)),
            ));
        }
        self.bodies[symbol] = Some(Box::new(function));
        Ok(())
    }

    /// Declares data that is defined elsewhere.
    pub fn import_data(&mut self, name: &str) -> Result<Symbol> {
        self.define_data(name, Data::default(), 1, Linkage::Import)
    }

    /// Defines data at an alignment, in bytes. It fails if the name is taken.
    ///
    /// ```
    /// # mod nilas { pub use nilas_ir as ir; }
    /// use nilas::ir::{Data, Linkage, Module, Piece, Place, text};
    ///
    /// let mut module = Module::default();
    /// let name = Piece::Address { target: Place::Symbol(module.string("seven")), offset: 0 };
    /// let pieces = vec![name, Piece::Bytes(7i64.to_le_bytes().into())];
    /// module.define_data("entry", Data { pieces, is_constant: true, ..Data::default() }, 8, Linkage::Export)?;
    /// assert!(text::print(&module).contains("const @entry"));
    /// # Ok::<(), nilas::ir::Error>(())
    /// ```
    pub fn define_data(&mut self, name: &str, data: Data, align: u32, linkage: Linkage) -> Result<Symbol> {
        self.declare_once(name, Declaration { align, ..Declaration::new(SymbolKind::Data(data), linkage) })
    }

    /// Defines writable data of this layout, zero at first.
    pub fn define_zeroed(&mut self, name: &str, layout: LayoutId, linkage: Linkage) -> Result<Symbol> {
        let &Layout { size, align, .. } = self.layout(layout)?;
        self.define_data(name, Data { pieces: vec![Piece::Zeros(size)], ..Data::default() }, align, linkage)
    }

    /// Private read-only data that holds these bytes and a NUL.
    pub fn string(&mut self, text: impl AsRef<[u8]>) -> Symbol {
        let pieces = vec![Piece::Bytes([text.as_ref(), &[0]].concat())];
        let kind = SymbolKind::Data(Data { pieces, is_constant: true, is_thread_local: false });
        let declaration = Declaration { is_mergeable: true, ..Declaration::new(kind, Linkage::Private) };
        // Each attempt differs in both numbers from those of other calls, so the search stays short.
        let index = self.symbols().len();
        let mut names = (0..).map(|attempt| match attempt {
            0 => format!(".str.{index}"),
            _ => format!(".str.{index}.{attempt}"),
        });
        let name = names.find(|name| self.find(name).is_none()).expect("the names never run out");
        self.declare(name, declaration).expect("the name is free")
    }

    /// The layout of one value of a scalar type.
    pub fn scalar_layout(&mut self, ty: Type) -> LayoutId {
        *self.scalar_layouts.entry(ty).or_insert_with(|| self.layouts.push(Layout::scalar(ty)))
    }

    /// So many elements, side by side. It fails past [`Layout::MAX_SIZE`].
    pub fn array_layout(&mut self, element: LayoutId, count: u64) -> Result<LayoutId> {
        self.arrange_array(element, count).map(|layout| self.layouts.push(layout))
    }

    pub(crate) fn arrange_array(&self, element: LayoutId, count: u64) -> Result<Layout> {
        let &Layout { size, align, .. } = self.layout(element)?;
        let size = within_limit(size.saturating_mul(count))?;
        Ok(Layout { name: None, size, align, shape: Shape::Array { element, count } })
    }

    /// A struct as C lays it out.
    pub fn struct_layout(&mut self, name: &str, fields: &[(&str, LayoutId)]) -> Result<LayoutId> {
        self.aggregate_layout(Aggregate::Struct, name, fields)
    }

    /// A struct, a packed struct or a union. An empty name leaves it unnamed.
    pub fn aggregate_layout(
        &mut self,
        kind: Aggregate,
        name: &str,
        fields: &[(&str, LayoutId)],
    ) -> Result<LayoutId> {
        let mut layout = self.arrange(kind, fields, &[])?;
        layout.name = (!name.is_empty()).then(|| name.into());
        Ok(self.layouts.push(layout))
    }

    /// Places the fields, but for those whose offsets are given.
    pub(crate) fn arrange(
        &self,
        kind: Aggregate,
        fields: &[(&str, LayoutId)],
        offsets: &[Option<u64>],
    ) -> Result<Layout> {
        let (mut size, mut align) = (0u64, 1);
        let mut placed = Vec::with_capacity(fields.len());
        for &(name, layout) in fields {
            let field = self.layout(layout)?;
            let field_align = if kind == Aggregate::Packed { 1 } else { field.align.max(1) };
            let offset = if kind == Aggregate::Union { 0 } else { size.next_multiple_of(field_align.into()) };
            let offset = offsets.get(placed.len()).copied().flatten().unwrap_or(offset);
            size = within_limit(size.max(offset.saturating_add(field.size)))?;
            align = align.max(field_align);
            placed.push(LayoutField { name: name.into(), offset, layout });
        }
        Ok(Layout {
            name: None,
            size: size.next_multiple_of(align.into()),
            align,
            shape: if kind == Aggregate::Union { Shape::Union(placed) } else { Shape::Fields(placed) },
        })
    }

    /// Adds a record type, for [`super::FunctionBuilder::record`]. It fails past [`Type::MAX_RECORDS`].
    pub fn declare_record(&mut self, record: RecordType) -> Result<RecordId> {
        if self.records.len() >= Type::MAX_RECORDS {
            return Err(refusal(format!("a module has at most {} record types", Type::MAX_RECORDS)));
        }
        Ok(self.records.push(record))
    }

    /// The type of this record type's values: a `ptr` if they are boxed.
    pub fn record_value_type(&self, id: RecordId) -> Option<Type> {
        self.records.get(id).map(|record| match record.allocator {
            Some(_) if record.in_heap.is_some() => Type::REF,
            Some(_) => Type::PTR,
            None => Type::record(id),
        })
    }

    /// How messages write a type.
    pub fn type_name(&self, ty: Type) -> String {
        let record = ty.as_record().and_then(|record| self.records.get(record));
        record.map_or_else(|| ty.to_string(), |record| record.name.clone())
    }

    /// `None` if the module has no such record type, variant or field.
    pub fn record_field(&self, member: Member) -> Option<&RecordField> {
        let variant = self.records.get(member.record)?.variants.get(usize::from(member.variant))?;
        variant.fields.get(usize::from(member.field))
    }

    /// A kind of memory that overlaps only its ancestors and descendants.
    pub fn alias_class(&mut self, name: &str, parent: AliasClass) -> AliasClass {
        self.alias_classes.push(AliasClassInfo { name: name.into(), parent })
    }

    fn declare_once(&mut self, name: &str, declaration: Declaration) -> Result<Symbol> {
        self.declare(name, declaration).ok_or_else(|| refusal(format!("`@{name}` is declared twice")))
    }

    fn layout(&self, id: LayoutId) -> Result<&Layout> {
        self.layouts.get(id).ok_or_else(|| refusal(format!("{id} is not a layout of this module")))
    }
}

fn within_limit(size: u64) -> Result<u64> {
    (size <= Layout::MAX_SIZE).then_some(size).ok_or_else(|| refusal("a layout has at most 2^47 bytes"))
}
