//! Walks a body, and checks that each value is defined once, before every use.

use super::{refuse, require};
use crate::analysis::{Cfg, Dominators, refill};
use crate::{
    Error, Function, FunctionInfo, HandlerId, Inst, Module, Op, Result, Signature, Symbol, Traits, Type,
    Value,
};
use cranelift_entity::EntityRef;

#[derive(Default)]
pub(crate) struct Scratch {
    pub cfg: Cfg,
    pub dominators: Dominators,
    definitions: Vec<Definition>,
}

#[derive(Clone, Copy, Default)]
struct Definition {
    /// The place in the dominator tree's preorder at which it goes out of scope; 0 until it is seen.
    scope_end: u32,
    ty: Type,
}

pub(super) struct Checker<'a> {
    pub module: &'a Module,
    pub signature: &'a Signature,
    pub personality: Option<Symbol>,
    pub function: &'a Function,
    definitions: &'a mut [Definition],
    /// The current handler's subtree in the preorder.
    scope: std::ops::Range<u32>,
}

pub(super) fn check(
    module: &Module,
    info: &FunctionInfo,
    function: &Function,
    scratch: &mut Scratch,
) -> Result<()> {
    let Scratch { cfg, dominators, definitions } = scratch;
    let &FunctionInfo { ref signature, personality, .. } = info;
    require!(!function.handlers.is_empty(), "the function has no entry handler");
    let declared = signature.params.iter().map(|param| Some(param.ty));
    let defined = function.params(HandlerId::ENTRY).iter().map(|&param| Some(function.insts.get(param)?.ty));
    require!(declared.eq(defined), "the entry's parameters are not those of the signature");

    compute_graph(cfg, function);
    dominators.compute(cfg);
    refill(definitions, function.insts.len(), Definition::default());

    let mut checker = Checker { module, signature, personality, function, definitions, scope: 0..0 };
    for &handler in dominators.preorder() {
        checker.scope = dominators.span(handler);
        checker.handler(handler)?;
    }
    Ok(())
}

/// Leaves out the edges to nowhere, which the walk reports when it meets them.
pub(super) fn compute_graph(cfg: &mut Cfg, function: &Function) {
    let targets = |from: HandlerId| function[from].edges.iter().map(|edge| edge.target);
    cfg.compute_graph(function.handlers.len(), |from| {
        targets(from).filter(|&to| function.handlers.is_valid(to))
    });
}

impl<'a> Checker<'a> {
    fn handler(&mut self, handler: HandlerId) -> Result<()> {
        for &param in self.function.params(handler) {
            let inst = self.inst(param)?;
            self.param(param, inst).map_err(|error| error.or_at(inst.position))?;
        }
        let body = self.function.body(handler);
        require!(!body.is_empty(), "{} is empty", self.describe_handler(handler));
        for (index, &value) in body.iter().enumerate() {
            let inst = self.inst(value)?;
            let exit_of = (index + 1 == body.len()).then_some(handler);
            self.statement(value, inst, exit_of).map_err(|error| error.or_at(inst.position))?;
        }
        Ok(())
    }

    #[inline]
    fn param(&mut self, param: Value, inst: &Inst) -> Result<()> {
        require!(inst.op == Op::Param, "`{}` stands among a handler's parameters", inst.op.info().name);
        super::types::check_value_type(self.module, inst.ty)?;
        self.define(param, inst)
    }

    /// Checks an instruction, which may be the last of a handler.
    #[inline(always)]
    fn statement(&mut self, value: Value, inst: &Inst, exit_of: Option<HandlerId>) -> Result<()> {
        let info = inst.op.info();
        require!(!inst.op.is_constant(), "the constant `{}` stands in a handler", info.name);
        self.operation(inst)?;
        match (info.traits.contains(Traits::EXIT), exit_of) {
            (false, None) => {}
            (true, Some(handler)) => self.edges(inst, &self.function[handler].edges)?,
            (true, None) => return Err(refuse!("`{}` is not the last of its handler", info.name)),
            (false, Some(_)) => return Err(refuse!("the handler does not end with an exit")),
        }
        self.define(value, inst)
    }

    #[inline]
    fn inst(&self, value: Value) -> Result<&'a Inst> {
        self.function.insts.get(value).ok_or_else(|| refuse!("{value} is not a value of this function"))
    }

    #[inline]
    fn define(&mut self, value: Value, inst: &Inst) -> Result<()> {
        let definition = &mut self.definitions[value.index()];
        require!(definition.scope_end == 0, "this instruction stands in two places");
        *definition = Definition { scope_end: self.scope.end, ty: inst.ty };
        Ok(())
    }

    /// The type of a value that is used here.
    #[inline(always)]
    pub fn use_of(&mut self, value: Value) -> Result<Type> {
        match self.definitions.get(value.index()) {
            Some(definition) if self.scope.start < definition.scope_end => Ok(definition.ty),
            _ => self.first_use_of_constant(value),
        }
    }

    #[inline(never)]
    fn first_use_of_constant(&mut self, value: Value) -> Result<Type> {
        let inst = self.inst(value)?;
        if !inst.op.is_constant() {
            return Err(self.out_of_scope(value));
        }
        self.constant(inst).map_err(|error| error.or_at(inst.position))?;
        self.definitions[value.index()] = Definition { scope_end: u32::MAX, ty: inst.ty };
        Ok(inst.ty)
    }

    #[cold]
    fn out_of_scope(&self, value: Value) -> Error {
        Error::not_dominated(&self.describe(value).unwrap_or_else(|| "an operand".into()))
    }

    /// A value's name in backquotes, if it has one.
    pub fn describe(&self, value: Value) -> Option<String> {
        self.function.names.values.get(value).map(|name| format!("`%{name}`"))
    }

    pub fn describe_handler(&self, handler: HandlerId) -> String {
        self.function.names.handlers.get(handler).map_or("the handler".into(), |name| format!("`{name}`"))
    }
}
