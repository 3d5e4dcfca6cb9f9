//! The declarations of registers, conventions, stack maps and heaps, and the names that refer to them.

use super::input::Input;
use crate::text::lexer::{Kind, Token};
use crate::text::scalar_named;
use crate::{
    CallSite, Cell, Convention, ConventionId, Heap, HeapId, InHeap, MapField, MapGroup, MapItem, Module,
    NamedRegister, Preserved, Quantity, Register, Result, StackCheck, StackMap, StackMapId, Symbol, Type,
};

/// More than the registers of all targets together.
const MAX_REGISTERS: usize = 512;
/// Names are looked up one by one.
const MAX_DECLARATIONS: usize = 256;

impl<'s> Input<'s> {
    /// `register NAME = r15 | x27`
    pub fn register_item(&mut self, module: &mut Module) -> Result<()> {
        let registers = &mut module.runtime.registers;
        let name = self.unused_name(registers.values().map(|register| &register.name), MAX_REGISTERS)?;
        self.expect(Kind::Equals, "`=`")?;
        let mut choices = Vec::new();
        while choices.is_empty() || self.eat(Kind::Bar) {
            let choice = self.expect(Kind::Word, "a register")?;
            choices.push(self.text(choice).into());
        }
        registers.push(NamedRegister { name: self.text(name).into(), choices, position: name.position() });
        Ok(())
    }

    pub fn convention_item(&mut self, module: &mut Module) -> Result<()> {
        const LINES: &str = "`arguments`, `results`, `preserves`, `pinned`, `safepoint`, `frame_pointer`, \
            `stack_check` or `stack`";
        let name =
            self.unused_name(module.runtime.conventions.values().map(|it| &it.name), MAX_DECLARATIONS)?;
        let mut new =
            Convention { name: self.text(name).into(), position: name.position(), ..Default::default() };
        self.lines(|input| {
            let keyword = input.expect(Kind::Word, LINES)?;
            match input.text(keyword) {
                "arguments" => new.arguments = Some(input.registers(module)?),
                "results" => new.results = Some(input.registers(module)?),
                "preserves" if input.eat_word("all") => new.preserved = Preserved::All,
                "preserves" => new.preserved = Preserved::Only(input.registers(module)?),
                "pinned" => new.pinned = input.registers(module)?,
                "safepoint" => {
                    new.safepoint = Some(input.stack_map(module)?);
                    new.is_shallow = input.eat_word("shallow");
                }
                "frame_pointer" => new.has_frame_pointer = true,
                "stack_check" => new.stack_check = Some(input.stack_check(module)?),
                "stack" => new.stack = Some(input.cell(module)?),
                word => return Err(keyword.error(format!("expected {LINES}, found `{word}`"))),
            }
            Ok(())
        })?;
        module.runtime.conventions.push(new);
        Ok(())
    }

    /// `[r14 + 40], margin 320, leaf 256, grow @f`
    fn stack_check(&mut self, module: &mut Module) -> Result<StackCheck> {
        let limit = self.cell(module)?;
        self.comma()?;
        let mut optional = |word| {
            if !self.eat_word(word) {
                return Ok(0);
            }
            let bytes = self.number(module)?;
            self.comma().map(|()| bytes)
        };
        let (margin, leaf_bytes) = (optional("margin")?, optional("leaf")?);
        self.expect_word("grow")?;
        Ok(StackCheck { limit, margin, leaf_bytes, grow: self.symbol(module)? })
    }

    pub fn heap_item(&mut self, module: &mut Module) -> Result<()> {
        const LINES: &str = "`pointer`, `limit`, `refill`, `offset` or `merge`";
        let name =
            self.unused_name(module.runtime.heaps.values().map(|heap| &heap.name), MAX_DECLARATIONS)?;
        let (mut pointer, mut limit, mut refill, mut offset, mut merged_bytes) = (None, None, None, 0, 0);
        self.lines(|input| {
            let keyword = input.expect(Kind::Word, LINES)?;
            match input.text(keyword) {
                "pointer" => pointer = Some(input.register(module)?),
                "limit" => limit = Some(input.cell(module)?),
                "refill" => refill = Some(input.symbol(module)?),
                "offset" => offset = input.number(module)?,
                "merge" => merged_bytes = input.number(module)?,
                word => return Err(keyword.error(format!("expected {LINES}, found `{word}`"))),
            }
            Ok(())
        })?;
        let (Some(pointer), Some(limit), Some(refill)) = (pointer, limit, refill) else {
            return Err(name.error("a heap needs a `pointer`, a `limit` and a `refill`"));
        };
        let (position, name) = (name.position(), self.text(name).into());
        module.runtime.heaps.push(Heap { name, pointer, limit, refill, offset, merged_bytes, position });
        Ok(())
    }

    pub fn stack_map_item(&mut self, module: &mut Module) -> Result<()> {
        let name =
            self.unused_name(module.runtime.stack_maps.values().map(|map| &map.name), MAX_DECLARATIONS)?;
        let mut fields = Vec::new();
        self.lines(|input| input.map_field(module).map(|field| fields.push(field)))?;
        module.runtime.stack_maps.push(StackMap {
            name: self.text(name).into(),
            fields,
            position: name.position(),
        });
        Ok(())
    }

    fn map_field(&mut self, module: &mut Module) -> Result<MapField> {
        if !self.eat_word("each") {
            return self.map_item(module).map(MapField::Item);
        }
        let group = if self.eat_word("slot") {
            MapGroup::Slots
        } else if self.eat_word("object") {
            MapGroup::Objects
        } else if self.eat_word("register") {
            MapGroup::Registers(self.parenthesized(|input| input.registers(module))?)
        } else {
            return Err(self.unexpected("`slot`, `register` or `object`"));
        };
        let mut items = Vec::new();
        self.lines(|input| input.map_item(module).map(|item| items.push(item)))?;
        Ok(MapField::Each(group, items))
    }

    fn map_item(&mut self, module: &Module) -> Result<MapItem> {
        if self.eat_word("align") {
            return self.alignment(module).map(MapItem::Align);
        }
        let ty = self.word().and_then(scalar_named).ok_or_else(|| self.unexpected("a type, or `align`"))?;
        self.bump();
        let Some(word) = self.word() else {
            return Ok(MapItem::Number {
                ty,
                quantity: Quantity::Zero,
                times: 1,
                per: 1,
                plus: self.number(module)?,
            });
        };
        let token = self.bump();
        if let Ok(of) = word.parse() {
            if ty != Type::PTR {
                self.expect(Kind::Minus, "`- here`")?;
                self.expect_word("here")?;
            }
            return Ok(MapItem::Address { ty, of });
        }
        let quantity = word.parse().map_err(|_| {
            token.error(format!("a stack map knows no `{word}`")).with_help(
                "it knows return_address note frame_size frame_pointer roots slots registers objects offset index size",
            )
        })?;
        let mut factor = |operator| if self.eat(operator) { self.number(module) } else { Ok(1) };
        let (times, per) = (factor(Kind::Star)?, factor(Kind::Slash)?);
        Ok(MapItem::Number { ty, quantity, times, per, plus: self.displacement(module)?.unwrap_or(0) })
    }

    /// Reads each line between braces.
    fn lines(&mut self, mut read: impl FnMut(&mut Self) -> Result<()>) -> Result<()> {
        self.expect(Kind::OpenBrace, "`{`")?;
        while !self.eat(Kind::CloseBrace) {
            read(self)?;
            self.end_of_line()?;
        }
        Ok(())
    }

    fn unused_name<'n>(
        &mut self,
        mut taken: impl ExactSizeIterator<Item = &'n String>,
        limit: usize,
    ) -> Result<Token> {
        let token = self.expect(Kind::Word, "a name")?;
        if taken.len() >= limit {
            return Err(token.error(format!("a module declares at most {limit} of these")));
        }
        match taken.any(|name| name == self.text(token)) {
            true => Err(token.error(format!("`{}` is declared twice, or after a use", self.text(token)))),
            false => Ok(token),
        }
    }

    pub fn register(&mut self, module: &mut Module) -> Result<Register> {
        let token = self.expect(Kind::Word, "a register")?;
        let id = module.runtime.register(self.text(token));
        if module.runtime.registers.len() > MAX_REGISTERS {
            return Err(token.error(format!("a module names at most {MAX_REGISTERS} registers")));
        }
        let position = &mut module.runtime.registers[id].position;
        if *position == crate::Position::NONE {
            *position = token.position();
        }
        Ok(id)
    }

    fn registers(&mut self, module: &mut Module) -> Result<Vec<Register>> {
        let mut registers = Vec::new();
        while if registers.is_empty() { !self.eat_word("none") } else { self.eat(Kind::Comma) } {
            registers.push(self.register(module)?);
        }
        Ok(registers)
    }

    /// `[r14 + 8]`
    fn cell(&mut self, module: &mut Module) -> Result<Cell> {
        let bracket = self.expect(Kind::OpenBracket, "`[` and a register")?;
        let (base, offset) = (self.register(module)?, self.displacement(module)?.unwrap_or(0));
        self.expect(Kind::CloseBracket, "`]`")?;
        Ok(Cell {
            base,
            offset: offset.try_into().map_err(|_| bracket.error("this offset is out of range"))?,
        })
    }

    /// The `convention NAME` that may end a signature.
    #[inline]
    pub fn convention(&mut self, module: &mut Module) -> Result<Option<ConventionId>> {
        if !self.eat_word("convention") {
            return Ok(None);
        }
        if self.eat_word(Convention::PRESERVE_ALL) {
            return Ok(Some(module.runtime.preserve_all()));
        }
        self.declared("convention", module.runtime.conventions.iter().map(|(id, it)| (id, &it.name[..])))
            .map(Some)
    }

    fn stack_map(&mut self, module: &Module) -> Result<StackMapId> {
        self.declared("stack map", module.runtime.stack_maps.iter().map(|(id, map)| (id, &map.name[..])))
    }

    pub fn heap(&mut self, module: &Module) -> Result<HeapId> {
        self.declared("heap", module.runtime.heaps.iter().map(|(id, heap)| (id, &heap.name[..])))
    }

    fn declared<'n, Id>(&mut self, noun: &str, all: impl Iterator<Item = (Id, &'n str)>) -> Result<Id> {
        let token = self.expect(Kind::Word, "a name")?;
        let (written, mut others) = (self.text(token), smallvec::SmallVec::<[&str; 16]>::new());
        for (id, name) in all {
            if name == written {
                return Ok(id);
            }
            others.push(name);
        }
        Err(token.error(format!("there is no {noun} `{written}`")).suggesting("", written, others))
    }

    /// The `boxed @allocator` or `boxed HEAP` that may follow a record type's name.
    pub fn boxing(&mut self, module: &Module) -> Result<(Option<Symbol>, Option<InHeap>)> {
        if !self.eat_word("boxed") {
            return Ok((None, None));
        }
        if !self.is(Kind::Word) {
            return Ok((Some(self.symbol(module)?), None));
        }
        let heap = self.heap(module)?;
        Ok((Some(module.runtime.heaps[heap].refill), Some(InHeap { heap, headers: Vec::new() })))
    }

    /// The `header N` that follows each variant of a record in a heap.
    pub fn header(&mut self, module: &Module, in_heap: &mut Option<InHeap>) -> Result<()> {
        let Some(InHeap { headers, .. }) = in_heap else { return Ok(()) };
        self.expect_word("header")?;
        headers.push(self.untyped_number(module, "a number")?.bits(Type::I64)? as i64);
        Ok(())
    }

    /// Takes the next attribute of a call if it is `map` or `note`.
    pub fn eat_safepoint_attribute(&mut self, module: &Module, site: &mut CallSite) -> Result<bool> {
        if self.eat_word("map") {
            site.safepoint_mut().map = Some(self.stack_map(module)?);
        } else if self.eat_word("note") {
            site.safepoint_mut().note = Some(self.symbol(module)?);
        } else {
            return Ok(false);
        }
        Ok(true)
    }
}
