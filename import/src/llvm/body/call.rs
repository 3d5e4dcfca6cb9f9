//! Calls, and the values that cross them.

use super::cast::Sign;
use super::{Body, Typed, Values, intrinsic};
use crate::llvm::abi::{Manner, Passed, Prototype, carrier};
use crate::llvm::attributes::{Convention, FunctionAttributes};
use crate::llvm::cursor::{fail, refuse};
use crate::llvm::names::Name;
use crate::llvm::refusals::refuse_attribute;
use crate::llvm::types::{Shape, Ty};
use nilas_ir::{CallSite, Inline, Linkage, Op, Param, Result, Symbol, Type, Value};
use smallvec::SmallVec;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Tail {
    No,
    May,
    Must,
    Never,
    /// No, and the call catches.
    Invoke,
    /// No, and it is assembly that ends its block.
    Branch,
}

pub type Operands = SmallVec<[Typed; 8]>;

impl Body<'_, '_> {
    pub(super) fn call(&mut self, tail: Tail) -> Result<Typed> {
        self.flags();
        let convention = self.cursor.convention()?;
        let manner = self.cursor.manner(self.types)?;
        self.cursor.address_space()?;
        let position = self.cursor.position();
        let ty = self.types.parse(&mut self.cursor)?;
        let mut prototype = Prototype::new(Passed { ty, manner, position });
        if let Some(&Shape::Function { result, fixed_params }) = self.types.shape(ty) {
            (prototype.result.ty, prototype.fixed_params) = (result, fixed_params);
        }
        if tail == Tail::Branch && self.cursor.peek_word() != b"asm" {
            return self.cursor.expected("`asm`");
        }
        if self.cursor.rest().starts_with(b"@llvm.") || self.cursor.rest().starts_with(b"@\"llvm.") {
            return self.intrinsic_call(&mut prototype);
        }
        if self.cursor.eat_word("asm") {
            return self.inline_asm(&mut prototype, tail);
        }
        let callee = self.operand(Ty::PTR)?.value;
        let mut operands = Operands::new();
        let attributes = self.arguments(&mut prototype, &mut operands)?;
        let inst = self.builder.function()[callee];
        if inst.op == Op::Symbol {
            self.agree_with_callee(inst.get(), convention, &mut prototype)?;
        }
        let caller = &self.definition.attributes;
        let keeps_frame = match tail {
            Tail::Never => true,
            Tail::Must => false,
            Tail::May => caller.forbids_tail_calls,
            _ => caller.forbids_tail_calls || caller.is_unoptimised,
        };
        let linkage = if inst.op == Op::Symbol {
            self.unit.module[inst.get::<Symbol>()].linkage
        } else {
            Linkage::Import
        };
        prototype.heed_features(convention, linkage, || self.unit.features(&self.definition.attributes));
        let site = CallSite {
            catch: None,
            signature: prototype.signature(self.types, self.unit.arch, self.unit.system)?,
            effects: prototype.with_copies(attributes.effects()),
            inline: if attributes.is_not_builtin { Inline::Never } else { attributes.inline },
            safepoint: None,
            may_reuse_frame: tail == Tail::Must || tail == Tail::May && !keeps_frame,
            keeps_frame,
        };
        let mut args = self.send_all(&prototype, &operands);
        if args.len() != site.signature.params.len() {
            args = self.convert_for(&site.signature.params, &args);
        }
        if tail == Tail::Must {
            self.builder.tail_call_with(site, callee, &args);
            return self.after_tail_call(prototype.result.ty);
        }
        let site = if tail == Tail::Invoke { site.catching(Vec::new()) } else { site };
        let call = self.builder.call_with(site, callee, &args);
        Ok(self.results(prototype.result.ty, call))
    }

    /// As in LLVM, a direct call need not repeat the attributes that its callee declares.
    #[inline]
    fn agree_with_callee(&self, callee: Symbol, convention: Convention, site: &mut Prototype) -> Result<()> {
        if !convention.is_as_in_llc(self.unit.arch) && !self.unit.module[callee].linkage.is_local() {
            return refuse(
                self.position(),
                "this calling convention on a call of a function that other modules see",
            );
        }
        if let Some(declared) = self.unit.prototypes.get(&callee) {
            let params = site.params.iter_mut().zip(&declared.params);
            for (passed, declared) in params.chain([(&mut site.result, &declared.result)]) {
                if passed.manner == Manner::Plain && passed.ty == declared.ty {
                    passed.manner = declared.manner;
                }
            }
        }
        Ok(())
    }

    fn after_tail_call(&mut self, ty: Ty) -> Result<Typed> {
        self.trailer()?;
        let mut next = self.cursor;
        while next.peek() == b'#' {
            next.skip_line();
        }
        let is_cast =
            next.peek() == b'%' && next.name().is_ok() && next.eat(b'=') && next.eat_word("bitcast");
        if !is_cast && !next.eat_word("ret") {
            return fail(self.position(), "a `musttail` call must be followed by `ret`");
        }
        self.continue_unreached();
        Ok(if ty == Ty::VOID {
            Typed::VOID
        } else {
            self.each_part(ty, |body, part| body.builder.poison(part))
        })
    }

    /// Reads the arguments, whose types go into the prototype, and the attributes after them.
    #[inline]
    pub(super) fn arguments(
        &mut self,
        prototype: &mut Prototype,
        values: &mut Operands,
    ) -> Result<FunctionAttributes> {
        self.cursor.expect(b'(')?;
        while self.cursor.has_element(values.len(), b')')? {
            let position = self.cursor.position();
            if self.cursor.peek() == b'.' {
                return refuse(position, "forwarding variadic arguments");
            }
            let ty = self.types.parse(&mut self.cursor)?;
            prototype.params.push(Passed { ty, manner: self.cursor.manner(self.types)?, position });
            values.push(self.operand(ty)?);
        }
        if prototype.fixed_params.is_some_and(|fixed| fixed as usize > values.len()) {
            return fail(self.position(), "this call has fewer arguments than its type has parameters");
        }
        let attributes = self.call_attributes()?;
        if self.cursor.peek() == b'[' {
            return refuse(self.cursor.position(), "an operand bundle");
        }
        Ok(attributes)
    }

    #[inline]
    fn call_attributes(&mut self) -> Result<FunctionAttributes> {
        let mut attributes = FunctionAttributes::default();
        while self.unit.eat_attribute_group(&mut self.cursor, &mut attributes)
            || matches!(self.cursor.peek(), b'a'..=b'z' | b'"')
                && attributes.eat(&mut self.cursor, &mut Vec::new())?
        {}
        attributes.refused_in_calls.map_or(Ok(attributes), |at| refuse_attribute(self.cursor.moved_to(at)))
    }

    fn intrinsic_call(&mut self, prototype: &mut Prototype) -> Result<Typed> {
        let position = self.cursor.position();
        let name = self.cursor.name()?.reserved().unwrap_or_default();
        let stem = intrinsic::stem(name);
        if prototype.result.ty == Ty::VOID && intrinsic::is_only_a_hint(stem) {
            if stem.starts_with("lifetime.") {
                self.lifetime_marker(stem)?;
            } else {
                self.cursor.skip_group(b"()")?;
            }
            self.call_attributes()?;
            if self.cursor.peek() == b'[' {
                self.cursor.skip_group(b"[]")?;
            }
            return Ok(Typed::VOID);
        }
        let refusal = || refuse(position, format_args!("`@llvm.{name}`"));
        if stem.starts_with("experimental.constrained.")
            || stem.starts_with("experimental.gc.")
            || stem.ends_with("_register")
        {
            return refusal();
        }
        let mut operands = Operands::new();
        self.arguments(prototype, &mut operands)?;
        let ty = prototype.result.ty;
        if ty != Ty::VOID {
            self.types.parts(ty, prototype.result.position)?;
        }
        self.intrinsic(stem, ty, &operands)?.filter(|result| result.ty == ty).map_or_else(refusal, Ok)
    }

    #[inline]
    pub(super) fn send_all(&mut self, prototype: &Prototype, operands: &[Typed]) -> Values {
        let mut args = Values::new();
        for (&operand, param) in operands.iter().zip(&prototype.params) {
            self.send(operand, param.manner, &mut args);
        }
        args
    }

    /// Adds the Mach values as which a value travels. Its type is one that a signature has accepted.
    #[inline]
    pub(super) fn send(&mut self, operand: Typed, manner: Manner, into: &mut Values) {
        match manner {
            _ if operand.ty.is_compound() => self.send_leaves(operand, into),
            _ if operand.ty == Ty::HALF => into.push(self.send_half(operand.value)),
            Manner::SignExtend => into.push(self.extended(operand.ty, operand.value, Sign::Signed)),
            Manner::ZeroExtend => into.push(self.extended(operand.ty, operand.value, Sign::Unsigned)),
            _ => into.push(operand.value),
        }
    }

    /// Gives sent values the types of a signature that splits pairs or widens floats.
    pub(super) fn convert_for(&mut self, params: &[Param], values: &[Value]) -> Values {
        let mut converted = Values::new();
        for &value in values {
            match (self.builder.type_of(value), params[converted.len()].ty) {
                (Type::I128, Type::I64) => {
                    converted.extend(self.words(Typed { ty: Ty::int(128), value }, Sign::Unsigned))
                }
                (Type::F32 | Type::F64, Type::F80) => converted.push(self.builder.fconvert(Type::F80, value)),
                _ => converted.push(value),
            }
        }
        converted
    }

    fn send_leaves(&mut self, operand: Typed, into: &mut Values) {
        for leaf in self.types.leaves(operand.ty) {
            let mut member = self.member_of(operand, leaf);
            match carrier(leaf.ty, self.types, self.unit.arch).unwrap_or(leaf.ty) {
                ty if ty.is_compound() => {
                    into.extend(self.values(member));
                    continue;
                }
                ty if ty == leaf.ty => {}
                ty => {
                    member = self.put_in_carrier(member, ty);
                }
            }
            self.send(member, Manner::Plain, into);
        }
    }

    /// The value that has travelled as the next Mach values.
    #[inline]
    fn receive(&mut self, ty: Ty, mut next: impl FnMut(&mut Self) -> Value) -> Typed {
        if !ty.is_compound() {
            return self.receive_scalar(ty, &mut next);
        }
        let mut parts = Values::new();
        for leaf in self.types.leaves(ty) {
            let carried = match carrier(leaf.ty, self.types, self.unit.arch).unwrap_or(leaf.ty) {
                ty if ty.is_compound() => self.each_part(ty, |body, _| next(body)),
                ty => self.receive_scalar(ty, &mut next),
            };
            let member = self.take_from_carrier(carried, leaf.ty);
            parts.extend(self.values(member));
        }
        self.assemble(ty, &parts)
    }

    #[inline]
    fn receive_scalar(&mut self, ty: Ty, next: &mut impl FnMut(&mut Self) -> Value) -> Typed {
        let value = next(self);
        match self.builder.type_of(value) {
            found if found == ty.mach() => Typed { ty, value },
            Type::I64 => {
                let words = [value, next(self)];
                self.join_words(ty, &words)
            }
            Type::F80 => Typed { ty, value: self.builder.fconvert(ty.mach(), value) },
            _ => Typed { ty, value: self.receive_half(value) },
        }
    }

    /// As `receive`, but the type may be `void`.
    #[inline]
    pub(super) fn receive_result(&mut self, ty: Ty, next: impl FnMut(&mut Self) -> Value) -> Typed {
        if ty == Ty::VOID { Typed::VOID } else { self.receive(ty, next) }
    }

    #[inline]
    fn results(&mut self, ty: Ty, call: Value) -> Typed {
        let mut index = 0;
        self.receive_result(ty, |body| {
            index += 1;
            body.builder.result(call, index - 1)
        })
    }

    pub(super) fn parameters(&mut self) -> Result<()> {
        let (prototype, mut index) = (&self.definition.prototype, 0);
        for (&Passed { ty, position, .. }, name) in prototype.params.iter().zip(&prototype.names) {
            self.builder.set_position(position);
            let typed = self.receive(ty, |body| {
                index += 1;
                body.builder.param(index - 1)
            });
            self.define(name.unwrap_or(Name::Number(self.next_number)), typed, position)?;
        }
        Ok(())
    }
}
