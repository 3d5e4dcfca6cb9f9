//! Checks what the table of operations cannot say: attributes, lists, and the widths of casts.

use super::body::Checker;
use super::declarations::{check_alignment, check_signature, is_thread_local};
use super::types::check_value_type;
use super::{refuse, require};
use crate::{
    Access, AsmId, Attribute, CallId, FloatCond, Inst, IntCond, Label, Layout, Member, Op, Ordering, Result,
    Signature, Type, Update, Value, Variant,
};

impl<'a> Checker<'a> {
    pub fn constant(&mut self, inst: &Inst) -> Result<()> {
        self.result(inst, Type::VOID)?;
        match inst.op {
            Op::Int | Op::Float | Op::Vector => {
                require!(inst.bits() <= inst.ty.mask(), "a constant is wider than its type")
            }
            Op::Symbol => {
                let name = || self.module.name(inst.get());
                require!(
                    !is_thread_local(self.module, inst.get())?,
                    "the address of `@{}` differs by thread",
                    name()
                );
            }
            Op::Slot => {
                let slot =
                    self.function.slots.get(inst.get()).ok_or_else(|| refuse!("there is no such slot"))?;
                require!(slot.size <= Layout::MAX_SIZE, "a slot has at most 2^47 bytes");
                check_alignment(slot.align.into())?;
            }
            Op::Label => super::declarations::check_function(self.module, inst.get::<Label>().function)?,
            _ => check_value_type(self.module, inst.ty)?,
        }
        Ok(())
    }

    /// `last` is the type of the last operand.
    #[inline(always)]
    pub fn particulars(&mut self, inst: &Inst, last: Type) -> Result<()> {
        let (name, from, to) = (inst.op.info().name, last, inst.ty);
        match inst.op {
            Op::Zext | Op::Sext | Op::Fconvert | Op::Sitof | Op::Uitof | Op::Ftosi | Op::Ftoui
                if from.is_vector() || to.is_vector() =>
            {
                self.vector_operation(inst)?
            }
            op if op.needs_vectors() => self.vector_operation(inst)?,
            Op::Zext | Op::Sext => {
                require!(from.bits() < to.bits(), "`{name}` must widen, but goes from `{from}` to `{to}`")
            }
            Op::Trunc => {
                require!(from.bits() > to.bits(), "`{name}` must narrow, but goes from `{from}` to `{to}`")
            }
            Op::Bitcast => {
                let is_float_ref = from.is_float() && to == Type::REF || from == Type::REF && to.is_float();
                require!(!is_float_ref, "a `ref` is not a float");
                require!(from.bits() == to.bits(), "`{name}` needs one width, but has `{from}` and `{to}`")
            }
            Op::Icmp => {
                require!(IntCond::from_repr(inst.attribute as u8).is_some(), "`icmp` has no condition")
            }
            Op::Fcmp => {
                require!(FloatCond::from_repr(inst.attribute as u8).is_some(), "`fcmp` has no condition")
            }
            Op::ThrowJump => super::exceptions::check_thrown(last)?,
            Op::Offset | Op::Index => {}
            Op::Param | Op::Alias | Op::Arrive | Op::Unwinds => {
                return Err(refuse!("`{name}` cannot stand in a handler"));
            }
            Op::Return => {
                let types = self.signature.results.iter().map(|result| result.ty);
                self.values(self.list(inst), types, "result", |_| "this function".into())?;
            }
            _ => match inst.op.info().attribute {
                Attribute::None => require!(
                    inst.op != Op::VaStart || self.signature.fixed_params.is_some(),
                    "`va_start` needs a function whose parameters end with `...`"
                ),
                Attribute::Access => self.access(inst, last)?,
                Attribute::Call => self.call(inst)?,
                _ => self.rare_attribute(inst, last)?,
            },
        }
        Ok(())
    }

    #[inline(never)]
    fn rare_attribute(&mut self, inst: &Inst, last: Type) -> Result<()> {
        match inst.op {
            Op::Alloca => check_alignment(inst.attribute)?,
            Op::Prefetch => require!(inst.attribute < 8, "the hint of `prefetch` is from 0 to 7"),
            Op::ThreadLocal => {
                require!(
                    is_thread_local(self.module, inst.get())?,
                    "`@{}` is not thread-local",
                    self.module.name(inst.get())
                );
            }
            Op::GetPinned | Op::SetPinned => super::runtime::check_registers(self.module, &[inst.get()])?,
            Op::VaStruct => require!(self.module.layouts.is_valid(inst.get()), "there is no such layout"),
            Op::Get | Op::Set => {
                let declared = self.function.variables.get(inst.get()).copied();
                let declared = declared.ok_or_else(|| refuse!("there is no such variable"))?;
                let found = if inst.op == Op::Get { inst.ty } else { last };
                check_value_type(self.module, declared)?;
                let name = |ty| self.module.type_name(ty);
                require!(
                    declared == found,
                    "the variable is `{}`, but is given `{}`",
                    name(declared),
                    name(found)
                );
            }
            Op::Asm => self.asm(inst)?,
            Op::TypeId => self.exception_type(inst.get())?,
            Op::Result => self.projection(inst)?,
            Op::Record | Op::Tag | Op::Field => self.member(inst, last)?,
            _ => {}
        }
        Ok(())
    }

    #[inline]
    fn access(&self, inst: &Inst, last: Type) -> Result<()> {
        let name = inst.op.info().name;
        let [_, _, ordering, update, ..] = inst.attribute.to_le_bytes();
        let is_access = Ordering::from_repr(ordering).is_some() && Update::from_repr(update).is_some();
        require!(is_access, "`{name}` does not say how it touches memory");
        let access: Access = inst.get();
        require!(
            inst.op != Op::Atomic || last != Type::REF || access.update == Update::Swap,
            "a `ref` can only be swapped"
        );
        require!(access.align_log2 <= 32, "an alignment is at most 2^32");
        require!(self.module.alias_classes.is_valid(access.class), "there is no such alias class");
        require!(!access.is_immutable || inst.op == Op::Load, "only a `load` can be `immutable`");
        require!(!access.is_partial || inst.op == Op::Load, "only a `load` can be `partial`");
        let is_ordered_well = match (inst.op, access.ordering) {
            (Op::Atomic | Op::CompareSwap | Op::Fence, Ordering::Plain) => {
                return Err(refuse!("`{name}` needs an ordering").with_help("add one, such as `.seq_cst`"));
            }
            (_, Ordering::Plain) => return Ok(()),
            (Op::Load, ordering) => !matches!(ordering, Ordering::Release | Ordering::AcqRel),
            (Op::Store, ordering) => !matches!(ordering, Ordering::Acquire | Ordering::AcqRel),
            (Op::Fence, ordering) => ordering != Ordering::Relaxed,
            (op, _) => matches!(op, Op::Atomic | Op::CompareSwap),
        };
        require!(is_ordered_well, "`{name}` cannot be `{}`", <&str>::from(access.ordering));
        let ty = if inst.op == Op::Load { inst.ty } else { last };
        let is_update = matches!(inst.op, Op::Atomic | Op::CompareSwap);
        require!(
            ty != Type::F80 && !ty.is_vector() && !(is_update && ty == Type::I1),
            "`{name}` cannot be atomic on `{ty}`"
        );
        Ok(())
    }

    fn call(&mut self, inst: &Inst) -> Result<()> {
        let signature = self.site(inst)?;
        check_signature(self.module, signature)?;
        let site = &self.function.calls[inst.get::<CallId>()];
        site.catch.as_deref().map_or(Ok(()), |catch| self.catch(inst.op, site, catch))?;
        let (&callee, args) =
            self.list(inst).split_first().ok_or_else(|| refuse!("the call has no callee"))?;
        if self.use_of(callee)? != Type::PTR {
            return Err(refuse!("a callee must be a `ptr`").with_label(self.states_type(callee)));
        }
        let types = signature.params.iter().map(|param| param.ty);
        self.values(args, types, "argument", |this| this.describe_callee(callee))?;
        let site = &self.function.calls[inst.get()];
        if site.safepoint.is_some() {
            super::runtime::check_safepoint(self.module, self.function, inst, site)?;
        }
        let results = signature.results.iter().map(|result| result.ty);
        if inst.op == Op::Call {
            return self.own_result(inst, results);
        }
        let own_results = self.signature.results.iter().map(|result| result.ty);
        require!(results.eq(own_results), "a `tail_call` must have the results of its own function");
        Ok(())
    }

    fn asm(&mut self, inst: &Inst) -> Result<()> {
        let asm = self.function.asms.get(inst.get()).ok_or_else(|| refuse!("there is no such assembly"))?;
        for &operand in self.list(inst) {
            require!(self.use_of(operand)?.bits() != 0, "an operand of `asm` is a number or a `ptr`");
        }
        require!(asm.results.iter().all(|ty| ty.bits() != 0), "a result of `asm` is a number or a `ptr`");
        self.own_result(inst, asm.results.iter().copied())
    }

    /// A call is its own result only if it has exactly one.
    #[inline]
    fn own_result(&self, inst: &Inst, mut results: impl ExactSizeIterator<Item = Type>) -> Result<()> {
        let only = if results.len() == 1 { results.next() } else { None };
        if inst.ty == only.unwrap_or(Type::VOID) { Ok(()) } else { Err(self.wrong_result(inst)) }
    }

    fn projection(&self, inst: &Inst) -> Result<()> {
        let (source, index) =
            (&self.function[inst.args[0]], usize::try_from(inst.attribute).unwrap_or(usize::MAX));
        let ty = match source.op {
            Op::Call => self.site(source)?.results.get(index).map(|result| result.ty),
            Op::Asm => self.function.asms[source.get::<AsmId>()].results.get(index).copied(),
            _ => None,
        };
        require!(source.ty == Type::VOID && ty == Some(inst.ty), "there is no result {index} of this type");
        Ok(())
    }

    fn member(&mut self, inst: &Inst, operand: Type) -> Result<()> {
        let member: Member = inst.get();
        let ty = self
            .module
            .record_value_type(member.record)
            .ok_or_else(|| refuse!("there is no such record type"))?;
        let record = &self.module.records[member.record];
        let variant = record.variants.get(usize::from(member.variant));
        let Variant { name, fields } =
            variant.ok_or_else(|| refuse!("`{}` has no such variant", record.name))?;
        let result = match inst.op {
            Op::Record => {
                self.values(self.list(inst), fields.iter().map(|field| field.ty), "field", |_| {
                    format!("`{name}`")
                })?;
                ty
            }
            _ if operand != ty => {
                let error = refuse!("`{}` needs a record of type `{}`", inst.op.info().name, record.name);
                return Err(error.with_label(self.states_type(inst.args[0])));
            }
            Op::Field => {
                self.module.record_field(member).ok_or_else(|| refuse!("`{name}` has no such field"))?.ty
            }
            _ => Type::I32,
        };
        if inst.ty == result { Ok(()) } else { Err(self.wrong_result(inst)) }
    }

    #[inline]
    fn list(&self, inst: &Inst) -> &'a [Value] {
        inst.list.as_slice(&self.function.lists)
    }

    #[inline]
    fn site(&self, call: &Inst) -> Result<&'a Signature> {
        let site = self.function.calls.get(call.get::<CallId>());
        site.map(|site| &site.signature).ok_or_else(|| refuse!("there is no such call site"))
    }

    fn describe_callee(&self, callee: Value) -> String {
        match &self.function[callee] {
            inst if inst.op == Op::Symbol => format!("`@{}`", self.module.name(inst.get())),
            _ => "the callee".into(),
        }
    }
}
