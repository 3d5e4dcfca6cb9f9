//! Carries out a signature's [`Plan`]: at calls, and at a function's own entry and returns.
//!
//! A rewritten call with several results becomes a `record` of them that stands in no handler. Its
//! `result`s look there.

use super::Parts;
use super::rewriter::Rewriter;
use super::signatures::{self, Form, Plan};
use nilas_ir::{Access, CallSite, HandlerId, Inst, LayoutId, Op, Signature, Slot, Type, Value, ValueList};
use smallvec::SmallVec;

type Values = SmallVec<[Value; 8]>;

/// How the function being rewritten returns.
#[derive(Clone)]
pub(super) enum OwnResults {
    Unchanged,
    InHalves,
    /// Its results are stored through this parameter.
    InBlock(Value, Parts),
    /// Its struct result is built in this slot, and loaded from there.
    FromSlot(Value, Parts),
}

impl Rewriter<'_> {
    fn plan(&mut self, signature: &Signature) -> Option<Plan> {
        Plan::new(self.module, signature, self.target.abi())
            .map_err(|message| self.fail(message, Type::VOID))
            .ok()
    }

    /// Room for a struct and for all of its last part.
    fn struct_slot(&mut self, layout: LayoutId) -> Value {
        let layout = &self.module.layouts[layout];
        self.slot(layout.size.next_multiple_of(8), layout.align.max(8))
    }

    fn values(&self, list: ValueList) -> Values {
        list.as_slice(&self.function.lists).into()
    }

    /// Gives the entry its new parameters, and returns their signature.
    pub fn lower_entry(&mut self, signature: &Signature) -> Signature {
        const ENTRY: HandlerId = HandlerId::ENTRY;
        let Some(plan) = self.plan(signature) else { return Signature::default() };
        let (params, body) = (self.function[ENTRY].params.take(), self.function[ENTRY].body.take());
        if let Some(block) = plan.result_block {
            self.own_results = OwnResults::InBlock(self.function.add_param(ENTRY, Type::PTR), block.parts);
        } else if plan.signature.results != signature.results {
            self.own_results = OwnResults::InHalves;
        }
        if plan.forms.iter().any(|form| matches!(form, Form::Parts(..) | Form::ResultParts(..))) {
            // That struct now lives in this frame, and any call may have been given its address.
            self.function.calls.values_mut().for_each(|site| site.may_reuse_frame = false);
        }
        for (param, form) in self.values(params).into_iter().zip(plan.forms) {
            match form {
                Form::Value | Form::Copy(_) => self.keep_param(ENTRY, param),
                Form::Bits(ty) => {
                    let bits = self.function.add_param(ENTRY, ty);
                    let float = self.cast(Op::Bitcast, self.type_of(param), bits);
                    self.replace(param, float);
                }
                Form::Parts(layout, parts) => {
                    let slot = self.struct_slot(layout);
                    for part in parts {
                        let value = self.function.add_param(ENTRY, part.ty);
                        self.store(slot, part.offset.into(), value, Access::PLAIN);
                    }
                    self.replace(param, slot);
                }
                Form::ResultParts(layout, parts) => {
                    let slot = self.struct_slot(layout);
                    self.own_results = OwnResults::FromSlot(slot, parts);
                    self.replace(param, slot);
                }
            }
        }
        let body = self.values(body);
        self.function.handlers[ENTRY].body.extend(body, &mut self.function.lists);
        plan.signature
    }

    pub fn lower_return(&mut self, inst: Inst) {
        let (mut values, mut list) = (self.values(inst.list), ValueList::new());
        match self.own_results.clone() {
            OwnResults::InBlock(block, parts) => {
                for (part, value) in parts.iter().zip(values.drain(..)) {
                    self.store(block, part.offset.into(), value, Access::PLAIN);
                }
            }
            OwnResults::FromSlot(slot, parts) => {
                values.extend(
                    parts.iter().map(|part| self.load(part.ty, slot, part.offset.into(), Access::PLAIN)),
                );
            }
            OwnResults::Unchanged | OwnResults::InHalves => {}
        }
        values.into_iter().for_each(|value| self.push_split(&mut list, value));
        self.append(Inst { list, ..inst });
    }

    /// The call itself, with its new arguments. `block` is where its results go, if in memory.
    fn planned_call(&mut self, inst: Inst, plan: &Plan, block: Option<Value>) -> Inst {
        let operands = self.values(inst.list);
        let mut list = self.function.list(&operands[..1]);
        list.extend(block, &mut self.function.lists);
        let mut site =
            CallSite { signature: plan.signature.clone(), ..self.function.calls[inst.get()].clone() };
        site.may_reuse_frame &= block.is_none();
        for (&arg, form) in operands[1..].iter().zip(&plan.forms) {
            match *form {
                Form::Value => self.push_split(&mut list, arg),
                Form::Parts(layout, ref parts) => {
                    for &part in parts {
                        let value = self.load_part(arg, self.module.layouts[layout].size, part);
                        list.push(value, &mut self.function.lists);
                    }
                }
                Form::Bits(ty) => {
                    let bits = self.cast(Op::Bitcast, ty, arg);
                    list.push(bits, &mut self.function.lists);
                }
                Form::Copy(Slot { size, align }) => {
                    let copy = self.slot(size.next_multiple_of(8), align.max(8));
                    self.copy(copy, arg, size);
                    list.push(copy, &mut self.function.lists);
                    site.may_reuse_frame = false;
                }
                Form::ResultParts(..) => {}
            }
        }
        Inst { list, ty: Type::VOID, ..inst.with(self.function.calls.push(site)) }
    }

    pub fn lower_call(&mut self, inst: Inst) -> Value {
        let old = self.function.calls[inst.get()].signature.clone();
        let Some(plan) = self.plan(&old) else { return self.function.poison(inst.ty) };
        let block = plan.result_block.as_ref().map(|block| self.slot(block.size.into(), block.align));
        let call = self.planned_call(inst, &plan, block);
        let mut returned = self.append_call(call, &plan.signature).into_iter();
        let mut next = || returned.next().expect("the plan has a result for each part");
        let results: Values = match block.zip(plan.result_block) {
            Some((slot, block)) => block
                .parts
                .iter()
                .map(|part| self.load(part.ty, slot, part.offset.into(), Access::PLAIN))
                .collect(),
            None => old
                .results
                .iter()
                .map(
                    |result| {
                        if self.is_pair(result.ty) { self.pair(result.ty, next(), next()) } else { next() }
                    },
                )
                .collect(),
        };
        if let Some(Form::ResultParts(layout, parts)) = plan.forms.first() {
            let to = inst.list.as_slice(&self.function.lists)[1];
            parts
                .iter()
                .for_each(|&part| self.store_part(to, self.module.layouts[*layout].size, part, next()));
        }
        match results[..] {
            [] => Value::NONE,
            [only] => only,
            _ => {
                let list = self.function.list(&results);
                self.function.insts.push(Inst { list, ..Inst::new(Op::Record, Type::VOID, &[]) })
            }
        }
    }

    fn append_call(&mut self, call: Inst, signature: &Signature) -> Values {
        if let [only] = signature.results[..] {
            return Values::from_slice(&[self.append(Inst { ty: only.ty, ..call })]);
        }
        let call = self.append(call);
        let results = signature.results.iter().zip(0i64..);
        results
            .map(|(result, index)| self.append(Inst::new(Op::Result, result.ty, &[call]).with(index)))
            .collect()
    }

    pub fn project_result(&mut self, inst: Inst) -> Value {
        match self.function[inst.args[0]] {
            Inst { op: Op::Record, list, .. } => list.as_slice(&self.function.lists)[inst.attribute as usize],
            _ => self.fail("inline assembly cannot have an operand that takes two registers", inst.ty),
        }
    }

    pub fn is_plain_tail_call(&self, inst: &Inst) -> bool {
        matches!(self.own_results, OwnResults::Unchanged)
            && signatures::is_legal(&self.function.calls[inst.get()].signature, self.target.abi())
    }

    pub fn lower_tail_call(&mut self, inst: Inst) {
        let old = self.function.calls[inst.get()].signature.clone();
        let Some(plan) = self.plan(&old) else { return };
        if plan.forms.iter().any(|form| matches!(form, Form::Copy(_))) {
            self.fail("on this target a tail call cannot pass so large a struct by value", Type::VOID);
        }
        let first_arg = inst.list.get(1, &self.function.lists);
        let block = match (&self.own_results, plan.forms.first()) {
            (OwnResults::FromSlot(slot, own), Some(Form::ResultParts(_, parts)))
                if first_arg == Some(*slot) && own == parts =>
            {
                None
            }
            (OwnResults::FromSlot(..), _) | (_, Some(Form::ResultParts(..))) => {
                self.fail("a tail call must pass on its caller's own struct result", Type::VOID);
                None
            }
            (OwnResults::InBlock(block, _), _) => Some(*block),
            _ => None,
        };
        let call = self.planned_call(inst, &plan, block);
        self.append(call);
    }
}
