//! Instructions. The table of operations says how most are read: a name and its suffixes, the
//! operands, then the attribute. Those with lists or edges have forms of their own.

use super::body::{BodyReader, Results};
use super::input::suggest;
use super::operands::Operand;
use super::types::Path;
use crate::text::lexer::{Kind, Token};
use crate::text::{RESERVED_TYPE_NAMES, scalar_named};
use crate::{
    Access, Attribute, Checked, Error, Flags, FloatCond, Inst, IntCond, Op, Outcome, Packed, Result, Slot,
    Traits, Type, Value,
};
use smallvec::{SmallVec, smallvec};
use strum::IntoEnumIterator;

/// An operation, and what its suffixes say.
struct Mnemonic {
    token: Token,
    op: Op,
    ty: Option<Type>,
    flags: Flags,
    condition: Option<u64>,
    access: Access,
    has_update: bool,
}

/// The operations that the text never names: they are operands, names and assignments there.
fn is_implicit(op: Op) -> bool {
    op.is_constant() && op != Op::Slot || matches!(op, Op::Param | Op::Alias | Op::Get | Op::Set | Op::Result)
}

impl Mnemonic {
    fn plain(token: Token, op: Op) -> Mnemonic {
        Mnemonic {
            token,
            op,
            ty: None,
            flags: Flags::empty(),
            condition: None,
            access: Access::PLAIN,
            has_update: false,
        }
    }

    fn add_suffix(&mut self, suffix: &str) -> Option<()> {
        let info = self.op.info();
        let touches_memory = info.attribute == Attribute::Access;
        let is_repeated = match suffix {
            _ if info.attribute == Attribute::IntCond
                && let Ok(cond) = suffix.parse::<IntCond>() =>
            {
                self.condition.replace(cond.pack()).is_some()
            }
            _ if info.attribute == Attribute::FloatCond
                && let Ok(cond) = suffix.parse::<FloatCond>() =>
            {
                self.condition.replace(cond.pack()).is_some()
            }
            _ if let Some(ty) = scalar_named(suffix) => self.ty.replace(ty).is_some(),
            "volatile" if touches_memory || self.op == Op::Asm => {
                std::mem::replace(&mut self.access.is_volatile, true)
            }
            "immutable" if touches_memory => std::mem::replace(&mut self.access.is_immutable, true),
            _ if touches_memory && let Ok(ordering) = suffix.parse() => {
                std::mem::replace(&mut self.access.ordering, ordering) != Access::PLAIN.ordering
            }
            _ if self.op == Op::Atomic
                && let Ok(update) = suffix.parse() =>
            {
                self.access.update = update;
                std::mem::replace(&mut self.has_update, true)
            }
            _ => {
                let (_, flag) = self
                    .op
                    .allowed_flags()
                    .iter_names()
                    .find(|(name, _)| name.eq_ignore_ascii_case(suffix))?;
                self.flags |= flag;
                false
            }
        };
        (!is_repeated).then_some(())
    }

    /// Requires the suffixes without which the operation means nothing.
    fn check_complete(&self) -> Result<()> {
        let info = self.op.info();
        let (what, example) = match (info.attribute, info.result) {
            (Attribute::IntCond, _) if self.condition.is_none() => ("a condition", "slt"),
            (Attribute::FloatCond, _) if self.condition.is_none() => ("a condition", "olt"),
            _ if self.op == Op::Atomic && !self.has_update => ("an update", "add.seq_cst"),
            (_, Outcome::Stated(crate::Class::Float)) if self.ty.is_none() => {
                ("the type of its result", "f64")
            }
            (_, Outcome::Stated(_)) if self.ty.is_none() => ("the type of its result", "i64"),
            _ => return Ok(()),
        };
        let error = self.token.error(format!("`{}` needs {what}", info.name));
        Err(error.with_help(format!("write it as a suffix, as in `{}.{example}`", info.name)))
    }

    #[cold]
    fn bad_suffix(&self, suffix: &str) -> Error {
        fn list<T: IntoEnumIterator + Into<&'static str>>() -> String {
            format!("the conditions are {}", T::iter().map(Into::into).collect::<Vec<_>>().join(" "))
        }
        let error =
            self.token.error(format!("`{}` cannot have the suffix `.{suffix}` here", self.op.info().name));
        match self.op.info().attribute {
            Attribute::IntCond => error.with_help(list::<IntCond>()),
            Attribute::FloatCond => error.with_help(list::<FloatCond>()),
            _ => error,
        }
    }
}

impl<'s> BodyReader<'_, 's> {
    /// Whether an instruction follows the `=`, and not just an operand.
    #[inline]
    pub fn is_instruction(&self) -> bool {
        let Some(word) = self.input.word() else { return false };
        let head = word.split('.').next().unwrap_or(word);
        let names_type = self.input.is_type_name(head) && head.parse().ok().is_none_or(is_implicit);
        !(names_type || scalar_named(word).is_some() || RESERVED_TYPE_NAMES.contains(&word))
    }

    pub fn instruction(&mut self) -> Result<Results> {
        let token = self.input.expect(Kind::Word, "an instruction")?;
        let text = self.input.text(token);
        let (name, suffixes) = text.split_once('.').unwrap_or((text, ""));
        if suffixes.split('.').any(|suffix| suffix == "checked") {
            return Ok(smallvec![self.checked(token, name, suffixes)?]);
        }
        let Some(op) = name.parse().ok().filter(|&op| !is_implicit(op)) else {
            return self.check(token, text).map(|()| Results::new());
        };
        let mut mnemonic = Mnemonic::plain(token, op);
        for suffix in text.split('.').skip(1) {
            mnemonic.add_suffix(suffix).ok_or_else(|| mnemonic.bad_suffix(suffix))?;
        }
        mnemonic.check_complete()?;
        let has_own_form = op.is(Traits::LIST | Traits::EXIT | Traits::CONSTANT) && op != Op::Switch;
        if let Some(ty) = mnemonic.ty.filter(|_| has_own_form) {
            return Err(mnemonic.bad_suffix(&ty.to_string()));
        }
        let value = match op {
            Op::Call | Op::TailCall => return self.call(op),
            Op::Asm => return self.asm(mnemonic.access),
            Op::Slot => self.slot()?,
            Op::Record => self.record()?,
            _ if op.is(Traits::EXIT) => return self.exit(token, op, mnemonic.ty).map(|()| Results::new()),
            _ => self.regular(&mnemonic)?,
        };
        Ok(if self.builder.type_of(value) == Type::VOID { Results::new() } else { smallvec![value] })
    }

    #[cold]
    pub fn unknown_operation(token: Token, name: &str) -> Error {
        let error = token.error(format!("there is no operation `{name}`"));
        if name.parse::<Checked>().is_ok() || name == "utrunc" {
            return error.with_help(format!("there is `{name}.checked`"));
        }
        let names = Op::iter().filter(|&op| !is_implicit(op)).map(|op| op.info().name);
        let error = suggest(error, "", name, names.chain(["check_bounds", "fail_if"]));
        match name {
            "ret" => error.with_help("did you mean `return`?"),
            "br" | "goto" | "jmp" => error.with_help("did you mean `jump` or `branch`?"),
            "phi" => error.with_help("give the handler a parameter, and pass an argument on each edge"),
            _ => error,
        }
    }

    fn regular(&mut self, mnemonic: &Mnemonic) -> Result<Value> {
        let (op, info) = (mnemonic.op, mnemonic.op.info());
        if info.attribute == Attribute::Member {
            return self.projection(op);
        }
        let operands = self.table_operands(mnemonic)?;
        let mut inst = Inst { flags: mnemonic.flags, ..self.builder.inst(op, &operands) };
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
            _ => mnemonic.condition.unwrap_or(0),
        };
        Ok(self.builder.push(inst))
    }

    /// Reads the operands that the table lists. Those whose type it leaves open share one.
    fn table_operands(&mut self, mnemonic: &Mnemonic) -> Result<SmallVec<[Value; 3]>> {
        let info = mnemonic.op.info();
        let mut operands = SmallVec::<[Operand; 3]>::new();
        let (mut shared, mut subscript) = (None, None);
        let stated = mnemonic.ty.filter(|_| !matches!(info.result, Outcome::Stated(_)));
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
        let mut values = SmallVec::<[Value; 3]>::new();
        for (operand, class) in operands.into_iter().zip(info.operands) {
            values.push(self.typed(operand, class.only_type().or(shared))?);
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
    pub fn operands_like(&mut self, token: Token, op: Op, ty: Option<Type>) -> Result<SmallVec<[Value; 3]>> {
        self.table_operands(&Mnemonic { ty, ..Mnemonic::plain(token, op) })
    }
}

/// The `[%index] + 8` after an address.
struct Subscript {
    bracket: Token,
    index: Value,
    displacement: Option<i64>,
}
