//! Checks the edges and the cases of a handler's exit.

use super::body::Checker;
use super::{refuse, require};
use crate::{Edge, HandlerId, Inst, Op, Result, Type};

impl Checker<'_> {
    #[inline]
    pub fn edges(&mut self, exit: &Inst, edges: &[Edge]) -> Result<()> {
        let is_count_right = match exit.op {
            Op::Jump => edges.len() == 1,
            Op::Branch => edges.len() == 2,
            Op::Switch | Op::JumpIndirect => {
                self.cases(exit, edges.len())?;
                !edges.is_empty() || exit.op == Op::JumpIndirect
            }
            _ => edges.is_empty(),
        };
        require!(is_count_right, "`{}` cannot have {} edges", exit.op.info().name, edges.len());
        edges.iter().try_for_each(|edge| self.edge(edge))
    }

    #[inline]
    fn edge(&mut self, edge: &Edge) -> Result<()> {
        let function = self.function;
        require!(edge.target != HandlerId::ENTRY, "no edge may lead to the entry");
        let target = function.handlers.get(edge.target).ok_or_else(|| refuse!("there is no such handler"))?;
        if target.params.is_empty() && edge.args.is_empty() {
            return Ok(());
        }
        let params = function.params(edge.target).iter();
        let types = params.map(|&param| function.insts.get(param).map_or(Type::VOID, |inst| inst.ty));
        self.values(function.edge_args(edge), types, "argument", |this| this.describe_handler(edge.target))
    }

    fn cases(&self, exit: &Inst, edge_count: usize) -> Result<()> {
        let cases = self.function.cases.get(exit.get()).ok_or_else(|| refuse!("there are no such cases"))?;
        let ty = if exit.op == Op::Switch { self.function[exit.args[0]].ty } else { Type::I32 };
        require!(ty.bits() <= 64, "`switch` takes at most 64 bits, but has `{ty}`");
        for case in cases {
            require!(u128::from(case.value) <= ty.mask(), "the case {} does not fit `{ty}`", case.value);
            require!((case.edge as usize) < edge_count, "the case {} has no edge", case.value);
        }
        if !cases.is_sorted_by(|earlier, later| earlier.value < later.value) {
            let mut values: Vec<u64> = cases.iter().map(|case| case.value).collect();
            values.sort_unstable();
            if let Some(pair) = values.windows(2).find(|pair| pair[0] == pair[1]) {
                return Err(refuse!("the case {} appears twice", Inst::number(ty, pair[0].into()).signed()));
            }
        }
        Ok(())
    }
}
