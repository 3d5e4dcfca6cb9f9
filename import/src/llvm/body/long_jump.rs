//! Calls that return twice, among them `__builtin_setjmp`, which clang has for x86-64.
//!
//! Its buffer holds the frame pointer, the address to go on at, and the stack pointer; the front end
//! stores the first and the last. A function of the module stores the second, which is its return address.
//! As it returns twice, its callers keep nothing in registers but the base of a realigned frame.

use super::{Body, Typed};
use crate::llvm::types::Ty;
use nilas_ir::{
    Access, CallSite, Declaration, Effects, Function, FunctionBuilder, FunctionInfo, HandlerId, Inline,
    InlineAsm, Inst, Linkage, Module, Op, Result, Signature, Slot, SymbolKind, Type, Value,
};

/// No symbol of LLVM's has a name that starts so.
const SETTER: &str = "llvm.eh.sjlj.setjmp";
const RESUME_OFFSET: i64 = 8;
const SAVE_BASE: &str = "movq %rbx, 24($0)";
const JUMP: &str = "movq ($0), %rbp\n\tmovq 16($0), %rsp\n\tmovq 24($0), %rbx\n\tjmpq *8($0)";

/// Adds the function that `llvm.eh.sjlj.setjmp` calls.
pub fn define_jump_setter(module: &mut Module) -> Result<()> {
    let info = FunctionInfo {
        signature: Signature::new(&[Type::PTR], &[]),
        effects: Effects { returns_twice: true, ..Effects::default() },
        inline: Inline::Never,
        ..FunctionInfo::default()
    };
    let declaration = Declaration::new(SymbolKind::Function(info), Linkage::Private);
    let Some(symbol) = module.declare(SETTER, declaration) else { return Ok(()) };
    let mut builder = FunctionBuilder::new(module, symbol);
    let (buffer, resume) = (builder.param(0), builder.return_address());
    let place = builder.offset(buffer, RESUME_OFFSET);
    builder.store(place, resume);
    builder.ret(&[]);
    builder.define()
}

/// If a call says that it returns twice, gives away the address of each slot, so that any call may see or change it.
pub fn keep_locals_in_memory(function: &mut Function) {
    if !function.calls.values().any(|site| site.effects.returns_twice) {
        return;
    }
    let slots: Vec<_> = function.insts.keys().filter(|&value| function[value].op == Op::Slot).collect();
    let constraints = vec!["*m".into(), "~{memory}".into()];
    let empty = InlineAsm { template: String::new(), constraints, results: Vec::new(), is_volatile: true };
    let expose = |slot| {
        let (asm, list) = (function.asms.push(empty.clone()), function.list(&[slot]));
        function.insts.push(Inst { list, ..Inst::new(Op::Asm, Type::VOID, &[]).with(asm) })
    };
    let mut body: Vec<_> = slots.into_iter().map(expose).collect();
    body.extend(function.body(HandlerId::ENTRY));
    function[HandlerId::ENTRY].body = function.list(&body);
}

impl Body<'_, '_> {
    /// A jump brings no value, so a slot tells the first return from the others.
    pub(super) fn set_jump(&mut self, buffer: Value) -> Option<Typed> {
        let symbol = self.unit.module.find(SETTER)?;
        let access = Access { is_volatile: true, ..Access::aligned(Type::I32) };
        let state = self.builder.sized_slot(Slot { size: 4, align: 4 });
        let [first, later] = [0, 1].map(|number| self.number(Ty::I32, number));
        self.builder.store_with(state, first, access);
        self.assembly(SAVE_BASE, &["r", "~{memory}"], Ty::VOID, &[buffer]);
        let callee = self.builder.address(symbol);
        let setter = self.unit.module[symbol].as_function()?;
        let site = CallSite { effects: setter.effects, ..CallSite::new(setter.signature.clone()) };
        self.builder.call_with(site, callee, &[buffer]);
        let value = self.builder.load_with(Type::I32, state, access);
        self.builder.store_with(state, later, access);
        Some(Typed { ty: Ty::I32, value })
    }

    pub(super) fn long_jump(&mut self, buffer: Value) -> Typed {
        self.assembly(JUMP, &["{rax}", "~{memory}"], Ty::VOID, &[buffer]);
        Typed::VOID
    }
}
