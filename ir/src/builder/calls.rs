//! Calls, inline assembly and variadic arguments.
//!
//! A call with one result is that result. One with several is followed at once by a `result`
//! instruction for each, which [`FunctionBuilder::result`] finds.

use super::FunctionBuilder;
use crate::{
    CallSite, Effects, Inline, InlineAsm, Inst, LayoutId, Module, Op, Param, Passing, Signature, Slot,
    Symbol, Type, VA_LIST_BYTES, Value,
};
use smallvec::SmallVec;
use std::ops::Deref;

impl CallSite {
    /// A call of which nothing else is known.
    #[inline]
    pub fn new(signature: Signature) -> CallSite {
        CallSite {
            signature,
            effects: Effects::default(),
            inline: Inline::Auto,
            may_reuse_frame: false,
            keeps_frame: false,
            safepoint: None,
            catch: None,
        }
    }
}

impl Param {
    /// A C struct passed by value. On both sides the Mach value is a pointer to it.
    pub fn c_struct(layout: LayoutId) -> Param {
        Param { ty: Type::PTR, passing: Passing::Struct(layout) }
    }

    /// A C struct result: the first parameter, which points to where the result goes.
    pub fn c_struct_result(layout: LayoutId) -> Param {
        Param { ty: Type::PTR, passing: Passing::StructResult(layout) }
    }
}

impl Signature {
    /// As [`Signature::new`], for parameters that say how they are passed.
    pub fn of_params(params: &[Param], results: &[Param]) -> Signature {
        Signature { params: params.into(), results: results.into(), ..Signature::default() }
    }
}

impl<M: Deref<Target = Module>> FunctionBuilder<M> {
    /// Calls a declared function. Variadic arguments are passed as they are, unpromoted.
    ///
    /// A call with one result is that result. For one with several, see [`Self::result`].
    #[inline]
    pub fn call(&mut self, callee: Symbol, args: &[Value]) -> Value {
        let (site, callee) = (self.direct_site(callee, args), self.address(callee));
        self.call_with(site, callee, args)
    }

    /// Calls through a pointer.
    pub fn call_indirect(&mut self, signature: &Signature, callee: Value, args: &[Value]) -> Value {
        self.call_with(self.site(signature, args), callee, args)
    }

    /// Any call. The site's signature has a parameter for every argument.
    #[inline]
    pub fn call_with(&mut self, site: CallSite, callee: Value, args: &[Value]) -> Value {
        let results: SmallVec<[Type; 4]> = site.signature.results.iter().map(|result| result.ty).collect();
        let inst = self.call_inst(Op::Call, site, callee, args);
        self.push_with_results(inst, &results)
    }

    /// Ends the handler with a call that is sure to reuse the frame.
    pub fn tail_call(&mut self, callee: Symbol, args: &[Value]) {
        let (site, callee) = (self.direct_site(callee, args), self.address(callee));
        self.tail_call_with(site, callee, args);
    }

    /// The same, for any callee and site. Its results must be this function's.
    pub fn tail_call_with(&mut self, site: CallSite, callee: Value, args: &[Value]) {
        let inst = self.call_inst(Op::TailCall, site, callee, args);
        self.push_exit(inst, []);
    }

    /// Inline assembly, whose results are found as a call's are.
    pub fn asm(&mut self, asm: InlineAsm, args: &[Value]) -> Value {
        let (results, list) = (asm.results.clone(), self.list(args));
        let asm = self.function.asms.push(asm);
        self.push_with_results(Inst { list, ..Inst::new(Op::Asm, Type::VOID, &[]).with(asm) }, &results)
    }

    /// One of the results of a call or of inline assembly.
    #[inline]
    pub fn result(&mut self, call: Value, index: usize) -> Value {
        if index == 0 && self.type_of(call) != Type::VOID {
            return call;
        }
        let call = self.brand.strip(call);
        let projection = (call.as_u32() as usize).saturating_add(index).saturating_add(1);
        match self.function.insts.values().as_slice().get(projection) {
            Some(inst) if inst.op == Op::Result && inst.args[0] == call => {
                self.brand.put(Value::from_u32(projection as u32))
            }
            _ => self.misuse(format_args!("the call has no result {index}")),
        }
    }

    /// The site of a call with these arguments, which give the types of the variadic ones.
    #[inline]
    pub fn site(&self, signature: &Signature, args: &[Value]) -> CallSite {
        let mut signature = signature.clone();
        if signature.fixed_params.is_some() {
            let extra = args.iter().skip(signature.params.len());
            signature.params.extend(extra.map(|&arg| Param::from(self.type_of(arg))));
        }
        CallSite::new(signature)
    }

    /// A new `va_list`, at the first variadic argument of this function.
    pub fn va_list(&mut self) -> Value {
        let list = self.sized_slot(Slot { size: VA_LIST_BYTES, align: 8 });
        self.va_start(list);
        list
    }

    /// Points a list of [`VA_LIST_BYTES`] at this function's first variadic argument.
    pub fn va_start(&mut self, list: Value) {
        self.apply(Op::VaStart, &[list]);
    }

    /// Makes `to` a list that goes on from where `from` is.
    pub fn va_copy(&mut self, to: Value, from: Value) {
        self.apply(Op::VaCopy, &[to, from]);
    }

    /// The list's next argument. Undefined if there is none, or it has another type.
    pub fn va_arg(&mut self, ty: Type, list: Value) -> Value {
        self.append(Inst::new(Op::VaArg, ty, &[list]))
    }

    /// Copies the list's next argument, a C struct, to `to`.
    pub fn va_struct(&mut self, layout: LayoutId, list: Value, to: Value) {
        self.with_attribute(Op::VaStruct, &[list, to], layout);
    }

    #[inline]
    fn direct_site(&mut self, callee: Symbol, args: &[Value]) -> CallSite {
        match self.module.get(callee).and_then(|callee| callee.as_function()) {
            Some(info) => self.site(&info.signature, args),
            None => {
                self.misuse(format_args!("the callee is not declared as a function"));
                CallSite::new(Signature::default())
            }
        }
    }

    #[inline]
    fn call_inst(&mut self, op: Op, site: CallSite, callee: Value, args: &[Value]) -> Inst {
        let mut operands = SmallVec::<[Value; 16]>::new();
        operands.push(callee);
        operands.extend_from_slice(args);
        let (list, site) = (self.list(&operands), self.function.calls.push(site));
        Inst { list, ..Inst::new(op, Type::VOID, &[]).with(site) }
    }

    #[inline]
    fn push_with_results(&mut self, inst: Inst, results: &[Type]) -> Value {
        if let &[ty] = results {
            return self.append(Inst { ty, ..inst });
        }
        let call = self.append(inst);
        for (index, &ty) in results.iter().enumerate() {
            self.append(Inst::new(Op::Result, ty, &[call]).with(index as i64));
        }
        call
    }
}
