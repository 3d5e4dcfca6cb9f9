//! Checks an instruction's operands, result and flags against the table of operations.

use super::body::Checker;
use super::{refuse, require};
use crate::{Class, Error, Flags, Inst, Module, Op, Outcome, Result, Type, Value};

#[doc(hidden)]
impl Op {
    /// The promises that an instruction with this operation may make.
    pub fn allowed_flags(self) -> Flags {
        let no_wrap = Flags::NSW | Flags::NUW;
        match self {
            Op::Add | Op::Sub | Op::Mul | Op::Trunc | Op::Offset | Op::Index => no_wrap,
            Op::Shl => no_wrap | Flags::IN_RANGE,
            Op::Lshr | Op::Ashr => Flags::EXACT | Flags::IN_RANGE,
            Op::Sdiv | Op::Udiv => Flags::EXACT,
            Op::Rotl | Op::Rotr | Op::Ftosi | Op::Ftoui => Flags::IN_RANGE,
            Op::Abs => Flags::NSW,
            Op::Clz | Op::Ctz => Flags::NONZERO,
            Op::Or => Flags::DISJOINT,
            Op::Zext | Op::Uitof => Flags::NONNEG,
            _ => Flags::empty(),
        }
    }
}

impl Class {
    /// The one type that it admits, if there is only one.
    pub(crate) fn only_type(self) -> Option<Type> {
        match self {
            Class::I1 => Some(Type::I1),
            Class::I8 => Some(Type::I8),
            Class::I64 => Some(Type::I64),
            Class::Ptr => Some(Type::PTR),
            _ => None,
        }
    }

    #[inline(always)]
    fn admits(self, ty: Type, previous: Type) -> bool {
        match self {
            Class::Any => ty != Type::VOID,
            Class::Scalar => ty.bits() != 0,
            Class::Int => ty.is_int(),
            Class::IntOrPtr => ty.is_int() || ty == Type::PTR || ty == Type::REF,
            Class::Float => ty.is_float(),
            Class::Ints => ty.is_int() || ty.lane().is_int(),
            Class::Floats => ty.lane().is_float(),
            Class::Vector => ty.is_vector(),
            Class::IntVector => ty.is_vector() && ty.lane().is_int(),
            Class::FloatVector => ty.is_vector() && ty.lane().is_float(),
            Class::Lane => ty == previous.lane(),
            Class::I1 => ty == Type::I1,
            Class::I8 => ty == Type::I8,
            Class::I64 => ty == Type::I64,
            Class::Ptr => ty == Type::PTR,
            Class::Same => ty == previous,
        }
    }

    fn describe(self) -> String {
        match self {
            Class::Scalar => "a number or a `ptr`".into(),
            Class::Int | Class::Ints => "an integer".into(),
            Class::IntOrPtr => "an integer or a `ptr`".into(),
            Class::Float | Class::Floats => "a float".into(),
            Class::Vector => "a vector".into(),
            Class::IntVector => "a vector of integers".into(),
            Class::FloatVector => "a vector of floats".into(),
            Class::Lane => "a value of its vector's lane type".into(),
            _ => self.only_type().map_or("a value".into(), |ty| format!("`{ty}`")),
        }
    }
}

/// Requires a type that a value can have.
#[inline]
pub(super) fn check_value_type(module: &Module, ty: Type) -> Result<()> {
    let is_record =
        |ty: Type| ty.as_record().is_some_and(|record| module.record_value_type(record) == Some(ty));
    require!(ty.bits() != 0 || is_record(ty), "no value has the type `{ty}`");
    Ok(())
}

impl Checker<'_> {
    #[inline(always)]
    pub fn operation(&mut self, inst: &Inst) -> Result<()> {
        let info = inst.op.info();
        let mut last = Type::VOID;
        for (&class, &operand) in info.operands.iter().zip(&inst.args) {
            let ty = self.use_of(operand)?;
            // A call with several results has no type of its own.
            if !class.admits(ty, last) && inst.op != Op::Result {
                return Err(self.wrong_operand(inst, operand, class, last));
            }
            last = ty;
        }
        self.result(inst, last)?;
        if !inst.flags.is_empty() {
            let stray = inst.flags - inst.op.allowed_flags();
            require!(stray.is_empty(), "`{}` cannot be `{}`", info.name, flag_name(stray));
        }
        self.particulars(inst, last)
    }

    #[inline(always)]
    pub fn result(&self, inst: &Inst, last_operand: Type) -> Result<()> {
        let info = inst.op.info();
        let is_right = match info.result {
            Outcome::Nothing => inst.ty == Type::VOID,
            Outcome::Same => inst.ty == last_operand,
            Outcome::Lane => inst.ty == last_operand.lane(),
            Outcome::Vector => Some(inst.ty) == Type::vector(last_operand),
            Outcome::Mask => inst.ty == last_operand.with_int_lanes(),
            Outcome::First => inst.ty == self.function[inst.args[0]].ty,
            Outcome::I1 => inst.ty == Type::I1,
            Outcome::I32 => inst.ty == Type::I32,
            Outcome::Ptr => inst.ty == Type::PTR,
            Outcome::Stated(class) => class.admits(inst.ty, Type::VOID),
            Outcome::Declared => true,
        };
        if is_right { Ok(()) } else { Err(self.wrong_result(inst)) }
    }

    /// Checks the values of a list against their types. `taker` says who wants them.
    #[inline]
    pub fn values(
        &mut self,
        values: &[Value],
        types: impl ExactSizeIterator<Item = Type>,
        noun: &str,
        taker: impl Fn(&Self) -> String,
    ) -> Result<()> {
        let (wanted, given) = (types.len(), values.len());
        require!(wanted == given, "{}", Error::miscount(&taker(self), noun, wanted, given));
        for (index, (&value, expected)) in values.iter().zip(types).enumerate() {
            if self.use_of(value)? != expected {
                let (number, expected) = (index + 1, self.module.type_name(expected));
                let error = refuse!("{noun} {number} of {} must be `{expected}`", taker(self));
                return Err(error.with_label(self.states_type(value)));
            }
        }
        Ok(())
    }

    /// Says what type a value has.
    pub fn states_type(&self, value: Value) -> String {
        let subject = self.describe(value).unwrap_or_else(|| "the one given".into());
        match self.function[value].ty {
            Type::VOID => format!("{subject} is not a value"),
            ty => format!("{subject} is `{}`", self.module.type_name(ty)),
        }
    }

    #[cold]
    fn wrong_operand(&self, inst: &Inst, operand: Value, class: Class, previous: Type) -> Error {
        let (name, ty) = (inst.op.info().name, self.function[operand].ty);
        let (found, previous) = (self.module.type_name(ty), self.module.type_name(previous));
        let error = match class {
            Class::Same => refuse!("`{name}` needs operands of one type, but has `{previous}` and `{found}`"),
            _ => refuse!("`{name}` needs {}, but has `{found}`", class.describe()),
        };
        let error = if self.describe(operand).is_some() {
            error.with_label(self.states_type(operand))
        } else {
            error
        };
        match class {
            Class::I1 if ty.is_int() => error.with_help("compare it with 0, using `icmp.ne`"),
            Class::Same | Class::I64 if ty.is_int() => {
                error.with_help("convert with `sext`, `zext` or `trunc`")
            }
            Class::Int | Class::Ints if ty == Type::PTR => {
                error.with_help("move a pointer with `offset` or `index`")
            }
            _ => error,
        }
    }

    #[cold]
    pub fn wrong_result(&self, inst: &Inst) -> Error {
        let (info, ty) = (inst.op.info(), self.module.type_name(inst.ty));
        match info.result {
            Outcome::Stated(class) => refuse!("`{}` gives {}, not `{ty}`", info.name, class.describe()),
            _ => refuse!("this `{}` cannot have the type `{ty}`", info.name),
        }
    }
}

fn flag_name(flags: Flags) -> String {
    flags.iter_names().next().map_or("marked so".into(), |(name, _)| name.to_lowercase())
}
