//! The first word of an instruction: an operation's name, and suffixes in any order.

use crate::text::lexer::Token;
use crate::text::scalar_named;
use crate::{
    Access, Attribute, Checked, Error, Flags, FloatCond, IntCond, Op, Outcome, Packed, Result, Traits, Type,
};
use strum::IntoEnumIterator;

/// An operation, and what its suffixes say.
#[derive(Clone, Copy)]
pub struct Mnemonic {
    pub op: Op,
    pub ty: Option<Type>,
    pub flags: Flags,
    pub condition: Option<u64>,
    pub access: Access,
    has_update: bool,
}

/// The operations that the text never names: they are operands, names and assignments there.
fn is_implicit(op: Op) -> bool {
    op.is_constant() && op != Op::Slot
        || matches!(op, Op::Param | Op::Alias | Op::Get | Op::Set | Op::Result | Op::Arrive | Op::Unwinds)
}

pub fn operation_named(name: &str) -> Option<Op> {
    name.parse().ok().filter(|&op| !is_implicit(op))
}

pub fn is_checked(text: &str) -> bool {
    text.split('.').skip(1).any(|suffix| suffix == "checked")
}

impl Mnemonic {
    pub fn plain(op: Op) -> Mnemonic {
        Mnemonic {
            op,
            ty: None,
            flags: Flags::empty(),
            condition: None,
            access: Access::PLAIN,
            has_update: false,
        }
    }

    /// Reads a token's text, unless that names no operation of the table.
    pub fn read(token: Token, text: &str) -> Result<Option<Mnemonic>> {
        let mut parts = text.split('.');
        let op = parts.next().and_then(operation_named).filter(|_| !is_checked(text));
        let Some(mut mnemonic) = op.map(Mnemonic::plain) else { return Ok(None) };
        for suffix in parts {
            mnemonic.add_suffix(suffix).ok_or_else(|| mnemonic.bad_suffix(token, suffix))?;
        }
        mnemonic.check_complete(token).map(|()| Some(mnemonic))
    }

    fn add_suffix(&mut self, suffix: &str) -> Option<()> {
        let info = self.op.info();
        let touches_memory = info.attribute == Attribute::Access;
        let has_own_form =
            self.op.is(Traits::LIST | Traits::EXIT | Traits::CONSTANT) && self.op != Op::Switch;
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
            _ if !has_own_form && let Some(ty) = scalar_named(suffix) => self.ty.replace(ty).is_some(),
            "volatile" if touches_memory || self.op == Op::Asm => {
                std::mem::replace(&mut self.access.is_volatile, true)
            }
            "immutable" if touches_memory => std::mem::replace(&mut self.access.is_immutable, true),
            "partial" if touches_memory => std::mem::replace(&mut self.access.is_partial, true),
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
    fn check_complete(&self, token: Token) -> Result<()> {
        let info = self.op.info();
        let (what, example) = match (info.attribute, info.result) {
            (Attribute::IntCond, _) if self.condition.is_none() => ("a condition", "slt"),
            (Attribute::FloatCond, _) if self.condition.is_none() => ("a condition", "olt"),
            _ if self.op == Op::Atomic && !self.has_update => ("an update", "add.seq_cst"),
            (_, Outcome::Stated(crate::Class::Floats)) if self.ty.is_none() => {
                ("the type of its result", "f64")
            }
            (_, Outcome::Stated(_)) if self.ty.is_none() => ("the type of its result", "i64"),
            _ => return Ok(()),
        };
        let error = token.error(format!("`{}` needs {what}", info.name));
        Err(error.with_help(format!("write it as a suffix, as in `{}.{example}`", info.name)))
    }

    #[cold]
    fn bad_suffix(&self, token: Token, suffix: &str) -> Error {
        fn list<T: IntoEnumIterator + Into<&'static str>>() -> String {
            format!("the conditions are {}", T::iter().map(Into::into).collect::<Vec<_>>().join(" "))
        }
        let error = token.error(format!("`{}` cannot have the suffix `.{suffix}` here", self.op.info().name));
        match self.op.info().attribute {
            Attribute::IntCond => error.with_help(list::<IntCond>()),
            Attribute::FloatCond => error.with_help(list::<FloatCond>()),
            _ => error,
        }
    }
}

#[cold]
pub fn unknown_operation(token: Token, name: &str) -> Error {
    let error = token.error(format!("there is no operation `{name}`"));
    if name.parse::<Checked>().is_ok() || name == "utrunc" {
        return error.with_help(format!("there is `{name}.checked`"));
    }
    let names = Op::iter().filter(|&op| !is_implicit(op)).map(|op| op.info().name);
    let error = error.suggesting("", name, names.chain(["allocate", "check_bounds", "fail_if"]));
    match name {
        "ret" => error.with_help("did you mean `return`?"),
        "br" | "goto" | "jmp" => error.with_help("did you mean `jump` or `branch`?"),
        "phi" => error.with_help("give the handler a parameter, and pass an argument on each edge"),
        _ => error,
    }
}
