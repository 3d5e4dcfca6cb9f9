//! `invoke`, `landingpad` and `resume`.
//!
//! An `invoke` is a call that catches, and a branch. The exception and its selector are the last two
//! parameters of the landing pad, whose clauses the call gets once the whole body has been read.

use super::phi::BlockId;
use super::{Body, Typed, call};
use crate::llvm::cursor::{fail, refuse};
use crate::llvm::types::{Shape, Ty};
use nilas_ir::{
    CallId, CallSite, Catch, Clause, Effects, FunctionInfo, HandlerId, Inst, Op, Position, Result, Signature,
    Symbol, Type, Value,
};
use rustc_hash::FxHashMap;

/// The unwinder's function that `resume` calls.
pub fn resumer() -> (String, FunctionInfo) {
    let effects = Effects { never_returns: true, ..Effects::default() };
    let signature = Signature::new(&[Type::PTR], &[]);
    ("_Unwind_Resume".into(), FunctionInfo { signature, effects, ..FunctionInfo::default() })
}

#[derive(Default)]
pub struct Unwinding {
    invokes: Vec<Invoke>,
    pads: FxHashMap<BlockId, Vec<Clause>>,
}

struct Invoke {
    call: Value,
    /// Its edge 0 leads to the pad.
    handler: HandlerId,
    pad: BlockId,
    thrown: [Value; 2],
    position: Position,
}

impl Unwinding {
    /// How many of a block's parameters are not phis.
    pub fn thrown_count(&self, block: BlockId) -> usize {
        if self.pads.contains_key(&block) { 2 } else { 0 }
    }
}

impl Body<'_, '_> {
    pub(super) fn invoke(&mut self) -> Result<Typed> {
        let first = self.builder.function().calls.next_key();
        let result = self.call(call::Tail::Invoke)?;
        self.cursor.expect_word("to")?;
        let (_, normal) = self.destination()?;
        self.cursor.expect_word("unwind")?;
        let position = self.cursor.position();
        let (_, pad) = self.destination()?;
        self.start_terminator();

        let (function, handler) = (self.builder.function(), self.builder.current());
        let is_own =
            |&&value: &&Value| function[value].op == Op::Call && function[value].get::<CallId>() >= first;
        let call = function.body(handler).iter().rfind(is_own).copied();
        let site = call.map(|call| &function.calls[function[call].get()]).filter(|site| site.catch.is_some());
        let (Some(call), Some(count)) = (call, site.map(|site| site.signature.results.len())) else {
            // Neither an intrinsic nor assembly throws.
            let edge = self.edge_to(normal, 0);
            self.builder.push_exit(Inst::new(Op::Jump, Type::VOID, &[]), [edge]);
            return Ok(result);
        };
        let [threw, exception, selector] = [3, 2, 1].map(|back| self.builder.result(call, count - back));
        let mut edges = [self.edge_to(pad, 0), self.edge_to(normal, 1)];
        edges[0].is_cold = true;
        self.builder.push_exit(Inst::new(Op::Branch, Type::VOID, &[threw]), edges);
        self.unwinding.invokes.push(Invoke { call, handler, pad, thrown: [exception, selector], position });
        Ok(result)
    }

    pub(super) fn landing_pad(&mut self) -> Result<Typed> {
        let (block, handler) = (self.flow.current(), self.builder.current());
        if !self.is_at_top() || self.unwinding.pads.contains_key(&block) {
            return fail(
                self.position(),
                "only phis may come before a `landingpad`, in a block other than the entry",
            );
        }
        let ty = self.exception_type()?;
        let cleans_up = self.cursor.eat_word("cleanup");
        let mut clauses = Vec::new();
        while let Some(clause) = self.pad_clause()? {
            clauses.push(clause);
        }
        clauses.extend(cleans_up.then_some(Clause::Cleanup));
        self.unwinding.pads.insert(block, clauses);
        Ok(self.each_part(ty, |body, part| body.builder.add_param(handler, part)))
    }

    fn exception_type(&mut self) -> Result<Ty> {
        let position = self.cursor.position();
        let ty = self.value_type()?;
        if !self.types.leaves(ty).iter().map(|leaf| leaf.ty).eq([Ty::PTR, Ty::I32]) {
            return refuse(position, "an exception of another type than `{ ptr, i32 }`");
        }
        Ok(ty)
    }

    fn pad_clause(&mut self) -> Result<Option<Clause>> {
        // A block may be named `catch`.
        let mut past = self.cursor;
        let word = past.word();
        if !matches!(word, b"catch" | b"filter") || past.peek() == b':' {
            return Ok(None);
        }
        self.cursor = past;
        let operand = self.typed()?;
        let is_list = matches!(self.types.shape(operand.ty), Some(Shape::Array { .. }));
        let function = self.builder.function();
        let types: Option<Vec<_>> =
            self.values(operand).iter().map(|&value| self.named_symbol(value)).collect();
        Ok(Some(match (word, types) {
            (b"catch", Some(types)) if operand.ty == Ty::PTR => Clause::Type(types[0]),
            (b"catch", None) if operand.ty == Ty::PTR && function.as_int(operand.value) == Some(0) => {
                Clause::Any
            }
            (b"filter", Some(types)) if is_list => Clause::Except(types),
            _ => {
                return fail(
                    past.position(),
                    "`catch` takes a symbol or `null`, and `filter` an array of symbols",
                );
            }
        }))
    }

    fn named_symbol(&self, value: Value) -> Option<Symbol> {
        let inst = &self.builder.function()[value];
        (inst.op == Op::Symbol).then(|| inst.get())
    }

    pub(super) fn type_id(&mut self, ty: Value) -> Option<Value> {
        let symbol = self.named_symbol(ty)?;
        Some(self.builder.push(Inst::new(Op::TypeId, Type::I32, &[]).with(symbol)))
    }

    pub(super) fn resume(&mut self) -> Result<()> {
        let ty = self.exception_type()?;
        let thrown = self.operand(ty)?;
        let (name, info) = resumer();
        let symbol = self.unit.module.find(&name).filter(|_| self.definition.personality.is_some());
        let Some(symbol) = symbol else { return fail(self.position(), "`resume` needs a personality") };
        let (callee, exception) = (self.builder.address(symbol), self.part(thrown, 0));
        let site = CallSite { effects: info.effects, ..CallSite::new(info.signature) };
        self.builder.call_with(site, callee, &[exception]);
        self.builder.unreachable();
        Ok(())
    }

    /// Comes after the phis have their arguments.
    pub(super) fn connect_invokes(&mut self) -> Result<()> {
        let function = self.builder.function_mut();
        for invoke in &self.unwinding.invokes {
            let Some(clauses) = self.unwinding.pads.get(&invoke.pad) else {
                return fail(invoke.position, "this block does not start with a `landingpad`");
            };
            let site: CallId = function[invoke.call].get();
            function.calls[site].catch = Some(Box::new(Catch::Unwinder(clauses.clone())));
            function.handlers[invoke.handler].edges[0].args.extend(invoke.thrown, &mut function.lists);
        }
        Ok(())
    }
}
