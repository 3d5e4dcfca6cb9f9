//! Instructions. The table of operations says how most are read: a name and its suffixes, the
//! operands, then the attribute. Those with lists or edges have forms of their own.

use super::body::{BodyReader, Results};
use super::mnemonics::{Mnemonic, is_checked, operation_named};
use super::operands::Operand;
use super::types::Path;
use crate::text::lexer::{Kind, Token};
use crate::text::{RESERVED_TYPE_NAMES, scalar_named};
use crate::{Access, Attribute, Class, Inst, Op, Outcome, Packed, Result, Slot, Traits, Type, Value};
use smallvec::{SmallVec, smallvec};

impl<'s> BodyReader<'_, 's> {
    /// Whether an instruction follows the `=`, and not just an operand.
    #[inline]
    pub fn is_instruction(&self) -> bool {
        if self.input.mnemonics.get(self.input.bytes(self.input.peek())).is_some() {
            return true;
        }
        let Some(word) = self.input.word() else { return false };
        let head = word.split('.').next().unwrap_or(word);
        let names_type = self.input.is_type_name(head) && operation_named(head).is_none();
        !(names_type || scalar_named(word).is_some() || RESERVED_TYPE_NAMES.contains(&word))
    }

    pub fn instruction(&mut self) -> Result<Results> {
        let token = self.input.expect(Kind::Word, "an instruction")?;
        let text = self.input.text(token);
        let mnemonic = match self.input.mnemonics.get(text.as_bytes()) {
            Some(known) => known,
            None => match Mnemonic::read(token, text)? {
                Some(new) => self.input.mnemonics.get_or_add(text.as_bytes(), || new),
                None if text == "allocate" => return self.allocate(),
                None if is_checked(text) => return Ok(smallvec![self.checked(token, text)?]),
                None => return self.check(token, text).map(|()| Results::new()),
            },
        };
        let op = mnemonic.op;
        let value = match op {
            Op::Call | Op::TailCall => return self.call(op),
            Op::Asm => return self.asm(mnemonic.access),
            Op::Slot => self.slot()?,
            Op::Record => self.record()?,
            _ if op.is(Traits::EXIT) => return self.exit(op, mnemonic.ty).map(|()| Results::new()),
            _ => self.regular(&mnemonic)?,
        };
        Ok(if self.builder.type_of(value) == Type::VOID { Results::new() } else { smallvec![value] })
    }

    fn regular(&mut self, mnemonic: &Mnemonic) -> Result<Value> {
        let (op, info) = (mnemonic.op, mnemonic.op.info());
        if info.attribute == Attribute::Member {
            return self.projection(op);
        }
        let mut register = None;
        if info.attribute == Attribute::Register {
            register = Some(self.input.register(self.builder.module_mut())?.pack());
            info.operands.iter().try_for_each(|_| self.input.comma())?;
        }
        let operands = &self.table_operands(mnemonic)?[..info.operands.len()];
        let mut inst = Inst { flags: mnemonic.flags, ..self.builder.inst(op, operands) };
        if let (Outcome::Stated(_), Some(ty)) = (info.result, mnemonic.ty) {
            inst.ty = ty;
        }
        if !operands.is_empty() && matches!(info.attribute, Attribute::Number | Attribute::Layout) {
            self.input.comma()?;
        }
        inst.attribute = match info.attribute {
            Attribute::Number => self.input.number::<i64>(self.builder.module())?.pack(),
            Attribute::Symbol => self.input.symbol(self.builder.module())?.pack(),
            Attribute::Layout => self.input.layout(self.builder.module_mut())?.pack(),
            Attribute::Access => self.access(mnemonic.access)?.pack(),
            _ => mnemonic.condition.or(register).unwrap_or(0),
        };
        Ok(self.builder.push(inst))
    }

    /// Reads the operands that the table lists. Those whose type it leaves open share one.
    #[inline(always)]
    fn table_operands(&mut self, mnemonic: &Mnemonic) -> Result<[Value; 3]> {
        let (info, start) = (mnemonic.op.info(), self.input.place());
        let stated = mnemonic.ty.filter(|_| !matches!(info.result, Outcome::Stated(_)));
        if stated.is_none()
            && let Some(values) = self.plain_operands(info.operands)
        {
            return Ok(values);
        }
        self.input.seek(start);
        self.any_operands(mnemonic, stated)
    }

    #[inline(always)]
    fn plain_operands(&mut self, classes: &[Class]) -> Option<[Value; 3]> {
        let (mut values, mut shared) = ([Value::NONE; 3], None);
        for (index, (class, value)) in classes.iter().zip(&mut values).enumerate() {
            if index > 0 && !self.input.eat(Kind::Comma) {
                return None;
            }
            *value = self.plain_value(class.only_type().or(shared))?;
            match (class.only_type(), self.builder.type_of(*value)) {
                (None, ty) => shared = shared.or(Some(ty)),
                (Some(wanted), ty) if wanted != ty => return None,
                _ => {}
            }
        }
        Some(values)
    }

    fn any_operands(&mut self, mnemonic: &Mnemonic, stated: Option<Type>) -> Result<[Value; 3]> {
        let info = mnemonic.op.info();
        let mut operands = SmallVec::<[Operand; 3]>::new();
        let (mut shared, mut subscript) = (None, None);
        for class in info.operands {
            if !operands.is_empty() {
                self.input.expect(Kind::Comma, "`,` and another operand")?;
            }
            let (token, operand) = (self.input.peek(), self.operand()?);
            if let (Operand::Value(value), None) = (operand, class.only_type()) {
                self.check_stated(token, value, stated)?;
                shared.get_or_insert(self.builder.type_of(value));
            }
            if operands.is_empty() && info.attribute == Attribute::Access && self.input.is(Kind::OpenBracket)
            {
                subscript = Some(self.subscript()?);
            }
            operands.push(operand);
        }
        let shared = stated.or(shared);
        let mut values = [Value::NONE; 3];
        for (index, (&operand, class)) in operands.iter().zip(info.operands).enumerate() {
            let open = if *class == Class::Lane { shared.map(Type::lane) } else { shared };
            let value = self.typed(operand, class.only_type().or(open))?;
            values[index] = if *class == Class::Ptr { self.builder.as_address(value) } else { value };
        }
        if let Some(subscript) = subscript {
            values[0] = self.element(values[0], subscript, mnemonic.ty.or(shared))?;
        }
        Ok(values)
    }

    fn subscript(&mut self) -> Result<Subscript> {
        let bracket = self.input.bump();
        let index = self.value(Some(Type::I64))?;
        self.input.expect(Kind::CloseBracket, "`]`")?;
        Ok(Subscript { bracket, index, displacement: self.input.displacement(self.builder.module())? })
    }

    fn element(&mut self, base: Value, subscript: Subscript, ty: Option<Type>) -> Result<Value> {
        let untyped =
            || subscript.bracket.error("this access has no type to count in").with_help("use `index`");
        let stride = i64::from(ty.ok_or_else(untyped)?.align());
        let address = match self.builder.function().as_int(subscript.index) {
            Some(index) => self.builder.offset(base, index.wrapping_mul(stride)),
            None => self.builder.index(base, subscript.index, stride),
        };
        Ok(subscript.displacement.map_or(address, |bytes| self.builder.offset(address, bytes)))
    }

    fn access(&mut self, mut access: Access) -> Result<Access> {
        while self.input.eat(Kind::Comma) {
            if self.input.eat_word("align") {
                access.align_log2 = self.input.alignment(self.builder.module())?.trailing_zeros() as u8;
            } else if self.input.eat_word("class") {
                access.class = self.input.class()?;
            } else {
                return Err(self.input.unexpected("`align` or `class`"));
            }
        }
        Ok(access)
    }

    fn slot(&mut self) -> Result<Value> {
        let module = self.builder.module_mut();
        let mut slot = if self.input.is(Kind::Number) {
            Slot { size: self.input.number(module)?, align: 8 }
        } else {
            let layout = self.input.layout(module)?;
            Slot { size: module.layouts[layout].size, align: module.layouts[layout].align }
        };
        if self.input.eat(Kind::Comma) {
            self.input.expect_word("align")?;
            slot.align = self.input.alignment(module)?;
        }
        Ok(self.builder.sized_slot(slot))
    }

    fn record(&mut self) -> Result<Value> {
        let (token, member) = (self.input.peek(), self.input.member(self.builder.module(), Path::Variant)?);
        let variant = &self.builder.module().records[member.record].variants[usize::from(member.variant)];
        let types: SmallVec<[Type; 8]> = variant.fields.iter().map(|field| field.ty).collect();
        let fields = self.arguments(token, "field", &types)?;
        Ok(self.builder.record(member.record, member.variant, &fields))
    }

    fn projection(&mut self, op: Op) -> Result<Value> {
        let member = self
            .input
            .member(self.builder.module(), if op == Op::Tag { Path::Record } else { Path::Field })?;
        let record = self.value(self.builder.module().record_value_type(member.record))?;
        Ok(if op == Op::Tag {
            self.builder.tag(member.record, record)
        } else {
            self.builder.field(member, record)
        })
    }

    /// The operands that this operation would have, with no suffix but perhaps a type.
    pub fn operands_like(&mut self, op: Op, ty: Option<Type>) -> Result<[Value; 3]> {
        let mut mnemonic = Mnemonic::plain(op);
        mnemonic.ty = ty;
        self.table_operands(&mnemonic)
    }
}

/// The `[%index] + 8` after an address.
struct Subscript {
    bracket: Token,
    index: Value,
    displacement: Option<i64>,
}
