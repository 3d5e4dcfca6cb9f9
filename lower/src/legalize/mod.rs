//! Rewrites a function, from Mach to Mach, until lowering has a rule for everything in it.
//!
//! Afterwards the handlers that the entry reaches hold
//! - no `i128`, no `f128` unless a register holds one, and no operation that the [`Target`] refuses;
//! - no division by a constant other than 0;
//! - no `copy`, `move`, `fill`, `va_arg`, `va_struct` or `va_copy`;
//! - no C struct among parameters, and no more results than fit in registers;
//! - no `switch` but jump tables: an `i64` index, `in_range`, and a case for each of `0..n` in order;
//! - no allocation, and no `ref`: a root is an `i64` with the flag `ROOT`;
//! - at most one `jump_indirect`;
//! - no call that catches, but `unwinds` and `arrive`.
//!
//! Unreachable handlers are left in no particular state. One scan finds the handlers that need work,
//! and only those are rebuilt. It also spots the idioms that a machine does in fewer instructions.

mod allocation;
mod atomics;
mod byte_loops;
mod calls;
mod clusters;
mod conversions;
mod dispatch;
mod division;
mod exceptions;
mod floats;
mod idioms;
mod integers;
mod memory;
mod pairs;
mod protector;
mod references;
mod rewriter;
mod runtime;
mod short_circuit;
mod signatures;
mod store_merging;
mod switches;
mod target;
mod varargs;
mod vectors;

pub(crate) use exceptions::landing_label;
pub use runtime::declare_runtime;
pub use target::{Abi, Leaf, Parts, SaveArea, StructClass, StructPart, Target, VaList, WordAbi, leaves};

use cranelift_entity::EntityRef;
use nilas_ir::analysis::Cfg;
use nilas_ir::{Function, HandlerId, Module, Op, Result, Signature, Symbol};
use rewriter::{Rewriter, is_legal, is_pair};
use short_circuit::ShortCircuit;

/// Holds storage that serves one function after another.
#[derive(Default)]
pub struct Legalizer {
    /// Does only what it must, and looks for no idioms.
    pub is_hasty: bool,
    cfg: Cfg,
    short_circuit: ShortCircuit,
    exception_edges: exceptions::ExceptionEdges,
    needs_work: Vec<bool>,
    idiom_suspects: Vec<HandlerId>,
    indirect_jumps: usize,
    has_compound_branch: bool,
    has_slow_insertion: bool,
    /// Some operation on lanes is rebuilt, and with it may change what the target has for its users.
    expands_lanes: bool,
    /// Some value changes its form, which concerns its uses wherever they are.
    reshapes_values: bool,
    signature: Signature,
}

impl Legalizer {
    /// Gives the signature that the function now has. [`declare_runtime`] must have run on the module.
    pub fn run<'a>(
        &'a mut self,
        module: &'a Module,
        symbol: Symbol,
        function: &mut Function,
        target: &dyn Target,
    ) -> Result<&'a Signature> {
        let declared = &module[symbol].as_function().expect("only a function has a body").signature;
        self.exception_edges.fuse(module, symbol, function, &mut self.cfg);
        if let Some(protector) = module[symbol].as_function().and_then(|info| info.stack_protector) {
            let mut rewriter = Rewriter::new(module, function, target, module[symbol].position);
            rewriter.protect_stack(protector);
            rewriter.finish()?;
        }
        allocation::expand(module, function);
        self.rewrite(module, symbol, function, target, declared)?;
        references::lower(module, declared, function, &mut self.cfg);
        self.exception_edges.move_results(function);
        Ok(if self.reshapes_values { &self.signature } else { declared })
    }

    fn rewrite(
        &mut self,
        module: &Module,
        symbol: Symbol,
        function: &mut Function,
        target: &dyn Target,
        declared: &Signature,
    ) -> Result<()> {
        self.survey(module, function, target);
        let mut combiner = Rewriter::new(module, function, target, module[symbol].position);
        self.idiom_suspects.drain(..).for_each(|handler| combiner.combine_idioms(handler));
        combiner.finish()?;
        self.reshapes_values |= !signatures::is_legal(declared, target.abi());
        let needs_rewriting =
            self.reshapes_values || self.indirect_jumps > 1 || self.needs_work.contains(&true);
        if !needs_rewriting && !self.has_compound_branch {
            return Ok(());
        }
        self.cfg.compute(function);
        if self.has_compound_branch {
            self.short_circuit.run(function, &self.cfg);
            if !needs_rewriting {
                return Ok(());
            }
            self.cfg.compute(function);
        }
        if self.indirect_jumps > 1 {
            dispatch::merge_indirect_jumps(function, &mut self.cfg);
            self.reshapes_values |=
                self.cfg.order().iter().any(|&handler| receives_pair(function, target, handler));
        }
        if self.has_slow_insertion {
            vectors::gather_insertions(function, target, self.cfg.order());
        }
        let mut rewriter = Rewriter::new(module, function, target, module[symbol].position);
        if self.reshapes_values {
            self.signature = rewriter.lower_entry(declared);
            self.cfg.order()[1..].iter().for_each(|&handler| rewriter.split_params(handler));
        }
        let rebuilds_all = self.expands_lanes || self.reshapes_values;
        for &handler in self.cfg.order() {
            if rebuilds_all || self.needs_work.get(handler.index()).is_none_or(|&needs| needs) {
                rewriter.rebuild(handler);
            }
        }
        rewriter.finish()
    }

    fn survey(&mut self, module: &Module, function: &Function, target: &dyn Target) {
        self.needs_work.clear();
        (self.indirect_jumps, self.has_compound_branch, self.reshapes_values) = (0, false, false);
        (self.has_slow_insertion, self.expands_lanes) = (false, false);
        for handler in function.handlers.keys() {
            self.reshapes_values |= receives_pair(function, target, handler);
            let needs_work = self.survey_body(module, function, target, handler);
            self.needs_work.push(needs_work);
        }
    }

    fn survey_body(
        &mut self,
        module: &Module,
        function: &Function,
        target: &dyn Target,
        handler: HandlerId,
    ) -> bool {
        let (mut needs_work, mut has_idiom, mut lookout) = (false, false, idioms::Lookout::default());
        for &value in function.body(handler) {
            let inst = &function[value];
            has_idiom |= !self.is_hasty && lookout.suspects(module, function, inst);
            match inst.op {
                Op::JumpIndirect => self.indirect_jumps += 1,
                Op::Branch if self.is_hasty => {}
                Op::Branch => self.has_compound_branch |= short_circuit::is_compound(function, inst.args[0]),
                _ if is_legal(function, target, inst) => {}
                op => {
                    needs_work = true;
                    self.reshapes_values |= op == Op::Call;
                    self.has_slow_insertion |= op == Op::InsertLane;
                    self.expands_lanes |= inst.works_on_lanes();
                }
            }
        }
        self.idiom_suspects.extend(has_idiom.then_some(handler));
        needs_work
    }
}

#[inline]
fn receives_pair(function: &Function, target: &dyn Target, handler: HandlerId) -> bool {
    function.params(handler).iter().any(|&param| is_pair(target, function[param].ty))
}
