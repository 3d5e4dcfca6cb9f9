//! Records which rules selected a function's instructions, if someone asks.

use crate::{Lowerer, Lowering};
use nilas_ir::Value;
use nilas_isa::Opcode;

pub struct RuleUse {
    /// Its place, and on further lines its text.
    pub rule: &'static str,
    /// The instruction of Mach that was being selected.
    pub root: Value,
    /// The opcode that it emitted, and where the operands start. Without them, it is the root's own rule.
    pub emitted: Option<(Opcode, u32)>,
}

impl Lowerer {
    /// Gives the uses since the last call, and keeps a log from now on.
    pub fn take_rule_log(&mut self) -> Vec<RuleUse> {
        self.tables.rule_log.replace(Vec::new()).unwrap_or_default()
    }
}

impl Lowering<'_> {
    /// The generated rules call it just before they emit an instruction, and when the root's rule is done.
    #[inline(always)]
    pub fn note_rule(&mut self, rule: &'static str, opcode: Option<Opcode>) {
        if self.tables.rule_log.is_some() {
            self.log_rule(rule, opcode);
        }
    }

    #[cold]
    fn log_rule(&mut self, rule: &'static str, opcode: Option<Opcode>) {
        let emitted = opcode.map(|opcode| (opcode, self.code.operands.len() as u32));
        self.tables.rule_log.get_or_insert_default().push(RuleUse { rule, root: self.root, emitted });
    }
}
