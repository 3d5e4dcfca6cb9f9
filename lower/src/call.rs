//! Lowers calls, tail calls and returns by the target's convention.
//!
//! Arguments and results in registers are operands that demand them; the allocator does the moves.

use crate::{Lowering, Mem, Select};
use cranelift_entity::EntityRef;
use nilas_ir::{HandlerId, Op, Param, Passing, Result, Signature, Symbol, Type, Value};
use nilas_isa::{Anchor, Assignment, Extension, Location, Operand, RegClass, ResultPointer, Role, VReg};
use smallvec::SmallVec;

const MAX_STACK_ARGUMENT_BYTES: u32 = 1 << 30;
/// A longer copy is left to the ISA.
const MAX_UNROLLED_COPY: u32 = 128;

pub fn call<'a>(selector: &mut impl Select<'a>, call: Value) -> Result<()> {
    let signature = selector.signature_of(call);
    check_environment(selector, signature)?;
    let arguments = selector.runtime.assign_arguments(signature);
    check_stack_size(selector, arguments.stack_bytes)?;
    let frame = &mut selector.code.frame;
    frame.outgoing_bytes = frame.outgoing_bytes.max(arguments.stack_bytes);
    frame.align = frame.align.max(arguments.stack_align);
    pass_arguments(selector, call, &arguments, Anchor::Outgoing);

    let mut clobbers = selector.clobbers_of(call);
    let raw_results = match selector.catching_site() {
        Some(site) => {
            clobbers |= selector.lost_by_catching(site);
            RawResults::new()
        }
        None => gather_results(selector, call)?,
    };
    if selector.runtime.is_declared() {
        clobbers = selector.follow_convention(call, clobbers, &arguments)?;
    }
    selector.tables.operands.push(Operand::Clobbers(clobbers));
    let callee = selector.function.operands(call)[0];
    selector.emit_call(callee);
    selector.append_gathered();
    selector.check_other_stack()?;
    finish_results(selector, raw_results)
}

/// Gathers the definitions of a `call` or an `arrive`.
pub fn gather_results<'a>(selector: &mut impl Select<'a>, call: Value) -> Result<RawResults> {
    let signature = selector.signature_of(call);
    let results = selector.assign_results(signature)?;
    let mut raw_results = RawResults::new();
    let first = selector.result_regs(call).index();
    let callee = selector.function.operands(call).first();
    for (index, (&location, &result)) in results.locations.iter().zip(&signature.results).enumerate() {
        let mut vreg = VReg::new(first + index);
        let Location::Reg(reg) = location else {
            raw_results.push(RawResult::FloatStack { to: vreg });
            continue;
        };
        if needs_masking(result, || callee.is_some_and(|&callee| selector.is_local(callee))) {
            let to = std::mem::replace(&mut vreg, selector.new_reg(Type::I8));
            raw_results.push(RawResult::Bit { from: vreg, to });
        }
        selector.tables.operands.push(Operand::fixed(vreg, Role::Def, reg));
    }
    Ok(raw_results)
}

pub type RawResults = SmallVec<[RawResult; 2]>;

pub fn finish_results<'a>(selector: &mut impl Select<'a>, raw_results: RawResults) -> Result<()> {
    raw_results.into_iter().try_for_each(|raw| finish_result(selector, raw))
}

/// A result that is not yet as its users expect it.
pub enum RawResult {
    FloatStack { to: VReg },
    Bit { from: VReg, to: VReg },
}

fn finish_result<'a>(selector: &mut impl Select<'a>, raw: RawResult) -> Result<()> {
    let (emitted, to) = match raw {
        RawResult::FloatStack { to } => (selector.pop_float_result(), to),
        RawResult::Bit { from, to } => (Some(selector.low_bit(from)), to),
    };
    emitted.ok_or_else(|| selector.error("this target has no f80"))?;
    selector.redirect_last_output(to);
    Ok(())
}

/// Whether an `i1` may arrive as some other byte than 0 or 1, as it can from another compiler's code.
pub fn needs_masking(param: Param, is_local: impl FnOnce() -> bool) -> bool {
    param.ty == Type::I1
        && match param.passing {
            Passing::ZeroExtend => false,
            Passing::Direct => !is_local(),
            _ => true,
        }
}

pub fn tail_call<'a>(selector: &mut impl Select<'a>, call: Value) -> Result<()> {
    check_environment(selector, selector.signature_of(call))?;
    let arguments = selector.runtime.assign_arguments(selector.signature_of(call));
    let (needed, available) = (arguments.stack_bytes, selector.arguments.stack_bytes);
    if needed > available {
        return Err(selector.error(format!(
            "this tail call passes {needed} bytes on the stack, but its function received only {available}"
        )));
    }
    selector.check_results_of_tail_call(call)?;
    pass_arguments(selector, call, &arguments, Anchor::Incoming);
    let callee = selector.function.operands(call)[0];
    selector.emit_tail_call(callee);
    selector.append_gathered();
    if selector.runtime.is_declared() { selector.check_tail_call(call) } else { Ok(()) }
}

pub fn return_from<'a>(selector: &mut impl Select<'a>, exit: Value) -> Result<()> {
    if let Some(call) = selector.take_sibling_call(exit) {
        return tail_call(selector, call);
    }
    let (function, signature) = (selector.function, selector.signature);
    let results = selector.assign_results(signature)?;
    selector.tables.operands.clear();
    for (index, &value) in function.operands(exit).iter().enumerate().rev() {
        if let Location::Reg(reg) = results.locations[index] {
            let vreg = widened(selector, value, signature.results[index]);
            selector.tables.operands.push(Operand::fixed(vreg, Role::Use, reg));
        } else {
            selector.push_float_result(value).ok_or_else(|| selector.error("this target has no f80"))?;
        }
    }
    if let Some(pointer) = selector.returned_pointer() {
        let (vreg, reg) = (selector.reg(pointer), selector.convention.results[RegClass::Int as usize][0]);
        selector.tables.operands.push(Operand::fixed(vreg, Role::Use, reg));
    }
    selector.emit_return();
    selector.append_gathered();
    Ok(())
}

/// One register cannot both hold an environment and count a variadic call's floats.
pub fn check_environment(lowering: &Lowering, signature: &Signature) -> Result<()> {
    if signature.fixed_params.is_some()
        && lowering.convention.float_count == Some(lowering.convention.environment)
        && signature.params.iter().any(|param| param.passing == Passing::Environment)
    {
        return Err(lowering.error("on this target a variadic function cannot take an `env`"));
    }
    Ok(())
}

pub fn check_stack_size(lowering: &Lowering, bytes: u32) -> Result<()> {
    if bytes > MAX_STACK_ARGUMENT_BYTES {
        return Err(lowering.error("these arguments take more than 1 GiB of stack"));
    }
    Ok(())
}

/// Stores the stack arguments from `area` up, and gathers the others.
fn pass_arguments<'a>(selector: &mut impl Select<'a>, call: Value, arguments: &Assignment, area: Anchor) {
    let signature = selector.signature_of(call);
    let args = &selector.function.operands(call)[1..];
    let widening = selector.convention.widening;
    let mut sources = copy_sources(selector, call, area).into_iter();
    selector.tables.operands.clear();
    for (index, (&arg, &param)) in args.iter().zip(&signature.params).enumerate() {
        let place = match arguments.locations[index] {
            Location::Reg(reg) => {
                let vreg = widened(selector, arg, param);
                selector.tables.operands.push(Operand::fixed(vreg, Role::Use, reg));
                continue;
            }
            Location::Stack(offset) => Mem::at(area).displaced(offset.into()),
            Location::FloatStack => unreachable!("only results are on the float stack"),
        };
        match param.passing {
            Passing::StackCopy { size, .. } => {
                copy(selector, place, sources.next().expect("each copy has a source"), size);
            }
            _ if widening.extension(param).is_some() => {
                let reg = widened(selector, arg, param);
                selector.store_to(
                    if index < arguments.packed { param.ty } else { widening.result() },
                    reg,
                    place,
                );
            }
            _ => selector.store_value(arg, place),
        }
    }
    if let (Some(reg), Some(_)) = (selector.convention.float_count, signature.fixed_params) {
        let count = selector.constant(arguments.registers[RegClass::Float as usize] as i64);
        selector.tables.operands.push(Operand::fixed(count, Role::Use, reg));
    }
}

/// Where each `StackCopy` argument comes from. A tail call may overwrite the originals, so it reads them
/// all first.
fn copy_sources<'a>(selector: &mut impl Select<'a>, call: Value, area: Anchor) -> Vec<Mem> {
    let args = &selector.function.operands(call)[1..];
    let mut sources = Vec::new();
    for (&arg, param) in args.iter().zip(&selector.signature_of(call).params) {
        let Passing::StackCopy { size, .. } = param.passing else { continue };
        let mut source = selector.pointed_to(arg);
        if area == Anchor::Incoming {
            let slot = Mem::at(Anchor::Slot(selector.code.frame.add_slot(size.into(), 8)));
            copy(selector, slot, source, size);
            source = slot;
        }
        sources.push(source);
    }
    sources
}

fn copy<'a>(selector: &mut impl Select<'a>, to: Mem, from: Mem, size: u32) {
    if size > MAX_UNROLLED_COPY {
        let (to, from) = (selector.address_of(to), selector.address_of(from));
        return selector.copy_bytes(to, from, size.into());
    }
    let mut done = 0;
    // Words, since the source was probably just written in pieces no wider.
    for ty in [Type::I64, Type::I32, Type::I16, Type::I8] {
        while size - done >= ty.bytes() {
            let reg = selector.load_from(ty, from.displaced(done.into()));
            selector.store_to(ty, reg, to.displaced(done.into()));
            done += ty.bytes();
        }
    }
}

fn widened<'a>(selector: &mut impl Select<'a>, value: Value, param: Param) -> VReg {
    let widening = selector.convention.widening;
    match widening.extension(param) {
        Some(Extension::Sign) => selector.sign_extended(widening.result().bytes() as u8, value),
        Some(Extension::Zero) => selector.zero_extended(value),
        None => selector.passed(value),
    }
}

impl<'a> Lowering<'a> {
    pub(crate) fn signature_of(&self, call: Value) -> &'a Signature {
        &self.function.calls[self.function[call].get()].signature
    }

    fn is_local(&self, callee: Value) -> bool {
        let inst = &self.function[callee];
        inst.op == Op::Symbol && self.module[inst.get::<Symbol>()].linkage.is_local()
    }

    fn assign_results(&self, signature: &Signature) -> Result<Assignment> {
        let results = self.runtime.assign_results(signature);
        if results.stack_bytes > 0 {
            return Err(self.error("these results do not fit in registers"));
        }
        Ok(results)
    }

    fn clobbers_of(&self, call: Value) -> nilas_isa::RegSet {
        // The second return restores registers as they were at the first, not as the code since left them.
        if self.code.frame.returns_twice && self.module.call_effects(self.function, call).returns_twice {
            return self.isa.machine().registers.allocatable;
        }
        self.runtime.clobbers(self.signature_of(call))
    }

    /// The first of the consecutive registers that hold the results of a call or of assembly.
    pub(crate) fn result_regs(&mut self, call: Value) -> VReg {
        if let Some(first) = self.definition(call) {
            return first;
        }
        let (function, first) = (self.function, self.code.vregs.next_key());
        if function[call].op == Op::Asm {
            function.asms[function[call].get()].results.iter().for_each(|&ty| _ = self.new_reg(ty));
        } else {
            self.signature_of(call).results.iter().for_each(|result| _ = self.new_reg(result.ty));
        }
        self.bind(call, first);
        first
    }

    fn redirect_last_output(&mut self, vreg: VReg) {
        let inst = self.code.insts.last().expect("the rule emitted an instruction");
        if let Operand::Reg(output) = &mut self.code.operands[inst.operands.start as usize] {
            output.vreg = vreg;
        }
    }

    /// The parameter that the convention wants back as the result.
    fn returned_pointer(&self) -> Option<Value> {
        if self.convention.result_pointer != ResultPointer::Returned || !self.signature.results.is_empty() {
            return None;
        }
        let index = self.signature.params.iter().position(|param| param.passing == Passing::ResultPointer)?;
        Some(self.function.params(HandlerId::ENTRY)[index])
    }

    /// The callee must do all that a return from this function would.
    fn check_results_of_tail_call(&self, call: Value) -> Result<()> {
        let callee = self.signature_of(call);
        let is_left_narrow = |(own, given): (&Param, &Param)| {
            own.ty.bits() < 32 && own.passing != Passing::Direct && own.passing != given.passing
        };
        if self.signature.results.iter().zip(&callee.results).any(is_left_narrow) {
            return Err(self.error("the callee of a tail call must widen its results as its caller does"));
        }
        let takes_pointer = callee.params.iter().any(|param| param.passing == Passing::ResultPointer);
        if self.returned_pointer().is_some() && !takes_pointer {
            return Err(self.error("a tail call must pass on its caller's own struct result"));
        }
        Ok(())
    }

    /// Takes the call just before a return off the handler, if jumping to the callee does the work of both.
    fn take_sibling_call(&mut self, exit: Value) -> Option<Value> {
        let function = self.function;
        let index = self.earlier.iter().rposition(|&value| function[value].op != Op::Result)?;
        let call = self.earlier[index];
        if function[call].op != Op::Call || !function.calls[function[call].get()].may_reuse_frame {
            return None;
        }
        let callee = self.signature_of(call);
        let is_result = |(index, &value): (usize, &Value)| {
            let (inst, own) = (&function[value], self.signature.results[index]);
            let is_same = inst.op == Op::Result && inst.args[0] == call && inst.attribute == index as u64;
            (is_same || value == call && index == 0)
                && (own.passing == Passing::Direct || own == callee.results[index])
                && !needs_masking(callee.results[index], || self.is_local(function.operands(call)[0]))
        };
        let returned = function.operands(exit);
        let is_sibling = returned.iter().enumerate().all(is_result)
            && callee.results.iter().skip(returned.len()).all(|result| result.ty != Type::F80)
            && !callee.params.iter().any(|param| matches!(param.passing, Passing::StackCopy { .. }))
            && !self.code.frame.returns_twice
            && (!self.runtime.is_declared() || self.may_become_tail_call(call))
            && self.returned_pointer().is_none()
            && self.has_room_for(callee);
        is_sibling.then(|| {
            (self.root, self.earlier) = (call, &self.earlier[..index]);
            call
        })
    }

    /// Whether a callee's stack arguments may replace this function's own.
    fn has_room_for(&self, callee: &Signature) -> bool {
        let needed = self.runtime.assign_arguments(callee).stack_bytes;
        let has_copies =
            self.signature.params.iter().any(|param| matches!(param.passing, Passing::StackCopy { .. }));
        needed == 0 || needed <= self.arguments.stack_bytes && !has_copies
    }
}
