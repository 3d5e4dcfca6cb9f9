//! Matches the phis with the edges, and finds the temporaries that are not in SSA form.
//!
//! One that is assigned once is a plain value if that comes before each use, both in the text and on every
//! path. Any other is a variable of the builder.

use super::mnemonics::Kind;
use super::{Body, Operand};
use crate::qbe::scanner::Scanner;
use nilas_ir::analysis::{Cfg, Dominators};
use nilas_ir::{HandlerId, Result};

#[derive(Default)]
pub struct Flow {
    cfg: Cfg,
    dominators: Dominators,
    /// Whether those two describe the current body. Few need them.
    is_computed: bool,
}

impl Flow {
    pub fn analyse(&mut self, body: &mut Body, text: Scanner) -> Result<()> {
        if body.params.len() > body.blocks[HandlerId::ENTRY].params.len() {
            body.inputs.sort_by_key(|input| (input.to, body.labels[input.from.label]));
            check_phis(body, text)?;
        }
        self.is_computed = false;
        for block in body.blocks.keys() {
            let statements = body.blocks[block].statements.clone();
            for index in statements.clone() {
                let statement = body.statements[index];
                statement.operands.iter().for_each(|&operand| self.note_use(body, operand, block, index));
                if let Kind::Call(call) = statement.kind {
                    for argument in body.calls[call as usize].arguments.clone() {
                        self.note_use(body, body.arguments[argument].1, block, index);
                    }
                }
            }
            self.note_use(body, body.blocks[block].operand, block, statements.end);
        }
        for index in 0..body.inputs.len() {
            let input = body.inputs[index];
            let from = body.block_of(input.from);
            self.note_use(body, input.operand, from, body.blocks[from].statements.end);
        }
        Ok(())
    }

    /// `index` counts the statements of the function before the use.
    #[inline(always)]
    fn note_use(&mut self, body: &mut Body, operand: Operand, block: HandlerId, index: usize) {
        let Some(temp) = operand.temp() else { return };
        let info = body.temps[temp];
        let is_ready = info.block <= block
            && info.ready_at as usize <= index
            && (info.block == block
                || info.block == HandlerId::ENTRY
                || self.dominates(body, info.block, block));
        if !is_ready {
            body.temps[temp].is_variable = true;
        }
    }

    #[inline(never)]
    fn dominates(&mut self, body: &Body, above: HandlerId, below: HandlerId) -> bool {
        if !std::mem::replace(&mut self.is_computed, true) {
            let successors = |from: HandlerId| body.blocks[from].targets.iter().map(|&to| body.block_of(to));
            self.cfg.compute_graph(body.blocks.len(), successors);
            self.dominators.compute(&self.cfg);
        }
        !self.cfg.is_reachable(below)
            || self.cfg.is_reachable(above) && self.dominators.dominates(above, below)
    }
}

fn check_phis(body: &Body, text: Scanner) -> Result<()> {
    let mut previous = None;
    for input in &body.inputs {
        let (from, at) = (body.block_of(input.from), text.moved_to(input.from.position));
        if previous.replace((from, input.phi)) == Some((from, input.phi)) {
            return Err(at.error(format_args!("this `phi` lists `{}` twice", at.token())));
        }
        if !body.blocks[from].targets.iter().any(|&target| body.block_of(target) == input.to) {
            return Err(at.error(format_args!("`{}` does not jump to this block", at.token())));
        }
    }
    for (from, block) in &body.blocks {
        for &target in &block.targets {
            let to = body.block_of(target);
            let mut given = body.inputs_on(from, to).iter().map(|input| input.phi);
            if let Some(phi) = body.blocks[to].params.clone().find(|&phi| given.next() != Some(phi)) {
                let name = text.moved_to(body.temps[body.params[phi]].first_mention).token();
                let error = text
                    .moved_to(target.position)
                    .error(format_args!("the `phi` of `{name}` has no value for the block that leads here"));
                return Err(error);
            }
        }
    }
    Ok(())
}
