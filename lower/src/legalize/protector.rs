//! The stack protector: a secret word above a function's slots, which it checks before it leaves.

use super::rewriter::Rewriter;
use nilas_ir::{
    Access, Edge, Function, HandlerId, InlineAsm, Inst, IntCond, Op, StackProtector, Type, Value, ValueList,
};

const VOLATILE: Access = Access { is_volatile: true, ..Access::PLAIN };

/// Whether the program has the address of anything in the frame.
fn exposes_frame(function: &Function) -> bool {
    function.handlers.keys().any(|handler| {
        function.uses(handler).any(|value| matches!(function[value].op, Op::Slot | Op::Alloca))
    })
}

impl Rewriter<'_> {
    pub fn protect_stack(&mut self, protector: StackProtector) {
        if protector == StackProtector::WhenExposed && !exposes_frame(self.function) {
            return;
        }
        let canary = self.slot(8, 8);
        self.function.canary = Some(self.function[canary].get());
        let handlers = self.function.handlers.keys();

        let body = self.function[HandlerId::ENTRY].body.take();
        self.current = HandlerId::ENTRY;
        let secret = self.secret();
        self.store(canary, 0, secret, VOLATILE);
        for index in 0..body.len(&self.function.lists) {
            self.keep(body.as_slice(&self.function.lists)[index]);
        }

        let smashed = self.function.add_handler();
        for handler in handlers {
            let exit = self.function.body(handler).last().map(|&exit| self.function[exit].op);
            if matches!(exit, Some(Op::Return | Op::TailCall)) {
                self.check_before_exit(handler, canary, smashed);
            }
        }
        self.current = smashed;
        self.call_runtime("__stack_chk_fail", &[], Type::VOID);
        self.append(Inst::new(Op::Unreachable, Type::VOID, &[]));
    }

    fn check_before_exit(&mut self, handler: HandlerId, canary: Value, smashed: HandlerId) {
        let (exit, last) = (self.enter(self.function.exit(handler)), self.function.body(handler).len() - 1);
        self.function.handlers[handler].body.truncate(last, &mut self.function.lists);
        self.current = handler;
        let (secret, found) = (self.secret(), self.load(Type::I64, canary, 0, VOLATILE));
        let differs = self.append(Inst::new(Op::Icmp, Type::I1, &[secret, found]).with(IntCond::Ne));
        self.append(Inst::new(Op::Branch, Type::VOID, &[differs]));
        self.current = self.function.add_handler();
        self.function[handler].edges =
            [smashed, self.current].map(|to| Edge::new(to, ValueList::new())).into();
        self.keep(exit);
    }

    /// It is read afresh each time, since a copy might be spilled where an overflow reaches it.
    fn secret(&mut self) -> Value {
        let template = self.target.stack_secret();
        let (constraints, results) = (vec!["=r".into()], vec![Type::I64]);
        let asm = InlineAsm { template: template.into(), constraints, results, is_volatile: true };
        let asm = self.function.asms.push(asm);
        self.append(Inst::new(Op::Asm, Type::I64, &[]).with(asm))
    }
}
