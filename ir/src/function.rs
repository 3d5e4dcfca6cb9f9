//! The body of a function: flat tables of instructions and handlers.
//!
//! Removing an instruction or a handler only unlinks it, so ids are stable, and the tables may hold
//! entries that the entry does not reach.

use crate::names::Names;
use crate::{Effects, Inst, Op, Position, Signature, Traits, Type, Value, ValueList};
use cranelift_entity::{ListPool, PrimaryMap};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use std::ops::{Index, IndexMut};

crate::ids! {
    /// One of a function's handlers: a basic block that takes parameters.
    HandlerId "h";
    /// A piece of the function's stack frame.
    #[doc(hidden)]
    SlotId "slot";
    /// An assignable variable.
    Variable "var";
    #[doc(hidden)]
    CallId "call";
    #[doc(hidden)]
    AsmId "asm";
    #[doc(hidden)]
    CasesId "cases";
}

/// A finished body, from [`crate::FunctionBuilder::finish`], for [`crate::Module::define_function`].
#[derive(Clone, Default)]
pub struct Function {
    #[doc(hidden)]
    pub insts: PrimaryMap<Value, Inst>,
    #[doc(hidden)]
    pub handlers: PrimaryMap<HandlerId, Handler>,
    #[doc(hidden)]
    pub lists: ListPool<Value>,
    #[doc(hidden)]
    pub slots: PrimaryMap<SlotId, Slot>,
    /// The slot that must lie above all others. Only legalising makes one.
    #[doc(hidden)]
    pub canary: Option<SlotId>,
    #[doc(hidden)]
    pub variables: PrimaryMap<Variable, Type>,
    #[doc(hidden)]
    pub calls: PrimaryMap<CallId, CallSite>,
    #[doc(hidden)]
    pub asms: PrimaryMap<AsmId, InlineAsm>,
    #[doc(hidden)]
    pub cases: PrimaryMap<CasesId, Vec<Case>>,
    #[doc(hidden)]
    pub names: Names,
    /// Its debug information. With one, the `position` of an instruction names one of its points.
    #[doc(hidden)]
    pub trail: Option<Box<crate::debug::Trail>>,
    constants: FxHashMap<ConstantKey, Value>,
}

/// A continuation: what a block and its phis are elsewhere.
#[derive(Clone, Default, Debug)]
#[doc(hidden)]
pub struct Handler {
    pub params: ValueList,
    /// Ends with its only `EXIT` instruction.
    pub body: ValueList,
    /// Where the exit may go. Several may have one target.
    pub edges: SmallVec<[Edge; 2]>,
    /// Rarely entered: never inlined, and placed in `.text.unlikely`.
    pub is_cold: bool,
}

#[derive(Clone, Copy, Debug)]
#[doc(hidden)]
pub struct Edge {
    pub target: HandlerId,
    /// One for each of the target's parameters.
    pub args: ValueList,
    /// How often it is taken, relative to its siblings; 0 if nobody said.
    pub weight: u32,
    pub is_cold: bool,
}

/// A value of a `switch`, zero-extended, or a label number of a `jump_indirect`.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[doc(hidden)]
pub struct Case {
    pub value: u64,
    /// An index into the handler's edges. Cases may share one.
    pub edge: u32,
}

/// Space in a function's frame. It holds `undef` at first.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Slot {
    /// In bytes.
    pub size: u64,
    /// In bytes: a power of two.
    pub align: u32,
}

/// All that one call says beyond its callee and arguments. See [`crate::FunctionBuilder::call_with`].
#[derive(Clone, Debug)]
pub struct CallSite {
    /// Has a parameter for every argument, the variadic ones too.
    pub signature: Signature,
    /// What this call is known to do, beyond what a direct callee declares.
    pub effects: Effects,
    /// Overrides the callee's, unless it is the default.
    pub inline: crate::Inline,
    /// The callee touches none of the caller's slots, so a call just before a return may reuse the
    /// frame.
    pub may_reuse_frame: bool,
    /// The simplifier does not make it a tail call, so its caller shows in a backtrace.
    pub keeps_frame: bool,
    /// Its entry among the stack maps, beyond what its convention says.
    pub safepoint: Option<Box<crate::Safepoint>>,
    /// How it catches exceptions. The signature then has more than the callee's.
    pub catch: Option<Box<crate::Catch>>,
}

/// Text for the assembler, with operands that nilas puts in registers or memory.
#[derive(Clone, Debug)]
pub struct InlineAsm {
    /// `$N` and `${N:modifier}` name operands, outputs first; `$$` is a dollar sign.
    pub template: String,
    /// In LLVM's notation: `=r`, `=&r`, `=*m`, `r`, `i`, `*m`, `0`, `{rax}`, `~{memory}`.
    pub constraints: Vec<String>,
    /// The type of each output that is not in memory.
    pub results: Vec<Type>,
    /// It does more than compute its results.
    pub is_volatile: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct ConstantKey {
    op: Op,
    ty: Type,
    bits: u128,
}

impl HandlerId {
    /// Its parameters are the function's, and no edge leads to it.
    pub const ENTRY: HandlerId = HandlerId(0);
}

#[doc(hidden)]
impl Edge {
    #[inline]
    pub fn new(target: HandlerId, args: ValueList) -> Edge {
        Edge { target, args, weight: 0, is_cold: false }
    }
}

#[doc(hidden)]
impl Function {
    /// Makes room for a typical body of so many instructions.
    pub fn reserve(&mut self, instructions: usize) {
        self.insts.reserve(instructions);
        self.handlers.reserve(instructions / 6);
        self.constants.reserve(instructions.isqrt() * 2);
    }

    /// The one value that stands for this constant, so that equal constants have equal ids.
    #[inline]
    pub fn constant(&mut self, inst: Inst) -> Value {
        debug_assert!(inst.op.is_constant());
        let key = ConstantKey { op: inst.op, ty: inst.ty, bits: inst.bits() };
        *self.constants.entry(key).or_insert_with(|| self.insts.push(inst))
    }

    /// An integer or pointer constant, cut to the type's width.
    #[inline]
    pub fn int(&mut self, ty: Type, value: i128) -> Value {
        self.constant(Inst::number(ty, value as u128))
    }

    pub fn poison(&mut self, ty: Type) -> Value {
        self.constant(Inst::new(Op::Poison, ty, &[]))
    }

    pub fn undef(&mut self, ty: Type) -> Value {
        self.constant(Inst::new(Op::Undef, ty, &[]))
    }

    #[inline]
    pub fn list(&mut self, values: &[Value]) -> ValueList {
        ValueList::from_slice(values, &mut self.lists)
    }

    #[inline]
    pub fn add_handler(&mut self) -> HandlerId {
        self.handlers.push(Handler::default())
    }

    #[inline]
    pub fn add_param(&mut self, handler: HandlerId, ty: Type) -> Value {
        let param = self.insts.push(Inst::new(Op::Param, ty, &[]));
        self.handlers[handler].params.push(param, &mut self.lists);
        param
    }

    /// Adds an instruction at the end of a handler.
    #[inline]
    pub fn append(&mut self, handler: HandlerId, inst: Inst) -> Value {
        let value = self.insts.push(inst);
        self.handlers[handler].body.push(value, &mut self.lists);
        value
    }

    #[inline]
    pub fn params(&self, handler: HandlerId) -> &[Value] {
        self.handlers[handler].params.as_slice(&self.lists)
    }

    #[inline]
    pub fn body(&self, handler: HandlerId) -> &[Value] {
        self.handlers[handler].body.as_slice(&self.lists)
    }

    /// The instruction that ends a finished handler.
    #[inline]
    pub fn exit(&self, handler: HandlerId) -> Value {
        *self.body(handler).last().expect("a finished handler has an exit")
    }

    #[inline]
    pub fn edge_args(&self, edge: &Edge) -> &[Value] {
        edge.args.as_slice(&self.lists)
    }

    /// What an instruction uses, apart from the arguments on its edges.
    #[inline]
    pub fn operands(&self, value: Value) -> &[Value] {
        let inst = &self.insts[value];
        let info = inst.op.info();
        if info.traits.contains(Traits::LIST) {
            inst.list.as_slice(&self.lists)
        } else {
            &inst.args[..info.operands.len()]
        }
    }

    #[inline]
    pub fn operands_mut(&mut self, value: Value) -> &mut [Value] {
        let inst = &mut self.insts[value];
        let info = inst.op.info();
        if info.traits.contains(Traits::LIST) {
            inst.list.as_mut_slice(&mut self.lists)
        } else {
            &mut inst.args[..info.operands.len()]
        }
    }

    /// Each use of a value in a handler, on its edges too.
    pub fn uses(&self, handler: HandlerId) -> impl Iterator<Item = Value> {
        let body = self.body(handler).iter().filter(|&&value| self.insts.is_valid(value));
        let edge_args = self[handler].edges.iter().flat_map(|edge| self.edge_args(edge));
        body.flat_map(|&value| self.operands(value)).chain(edge_args).copied()
    }

    /// The sign-extended value of an integer constant of at most 64 bits.
    #[inline]
    pub fn as_int(&self, value: Value) -> Option<i64> {
        let inst = &self.insts[value];
        (inst.op == Op::Int && inst.ty != Type::I128).then(|| inst.signed() as i64)
    }

    /// Makes an instruction, or a parameter that the caller unlinks, stand for another value.
    #[inline]
    pub fn replace(&mut self, old: Value, new: Value) {
        let Inst { ty, position, .. } = self.insts[old];
        self.insts[old] = Inst { position, ..Inst::new(Op::Alias, ty, &[new]) };
    }

    /// What a value stands for, past all aliases.
    #[inline]
    pub fn resolve(&mut self, value: Value) -> Value {
        let mut end = value;
        while self.insts[end].op == Op::Alias {
            end = self.insts[end].args[0];
        }
        // Shortening the chain keeps the next walk short.
        let mut link = value;
        while link != end {
            link = std::mem::replace(&mut self.insts[link].args[0], end);
        }
        end
    }

    /// The same without shortening any chain; [`Value::NONE`] if the value was removed.
    pub fn past_aliases(&self, mut value: Value) -> Value {
        while let Some(alias) = self.insts.get(value).filter(|inst| inst.op == Op::Alias) {
            value = alias.args[0];
        }
        value
    }

    /// Rewrites every use of an alias, and takes the aliases out of the bodies.
    pub fn resolve_aliases(&mut self) {
        for handler in self.handlers.keys() {
            if self.body(handler).iter().any(|&value| self.involves_alias(value)) {
                self.resolve_body(handler);
            }
            for edge in 0..self.handlers[handler].edges.len() {
                self.resolve_list(self.handlers[handler].edges[edge].args);
            }
        }
    }

    #[inline]
    fn involves_alias(&self, value: Value) -> bool {
        let is_alias = |&value: &Value| self.insts.get(value).is_some_and(|inst| inst.op == Op::Alias);
        is_alias(&value) || self.operands(value).iter().any(is_alias)
    }

    fn resolve_body(&mut self, handler: HandlerId) {
        let (mut body, mut kept) = (self.handlers[handler].body, 0);
        for index in 0..body.len(&self.lists) {
            let value = body.as_slice(&self.lists)[index];
            if self.insts[value].op != Op::Alias {
                self.resolve_operands(value);
                body.as_mut_slice(&mut self.lists)[kept] = value;
                kept += 1;
            }
        }
        self.handlers[handler].body.truncate(kept, &mut self.lists);
    }

    /// Rewrites one instruction's uses of aliases.
    #[inline(always)]
    pub fn resolve_operands(&mut self, value: Value) {
        let Inst { args, list, .. } = self.insts[value];
        for (index, arg) in args.into_iter().take_while(|&arg| arg != Value::NONE).enumerate() {
            if self.insts[arg].op == Op::Alias {
                self.insts[value].args[index] = self.resolve(arg);
            }
        }
        self.resolve_list(list);
    }

    /// Rewrites one list's uses of aliases.
    #[inline]
    pub fn resolve_list(&mut self, list: ValueList) {
        if !list.is_empty()
            && list.as_slice(&self.lists).iter().any(|&value| self.insts[value].op == Op::Alias)
        {
            self.resolve_each(list);
        }
    }

    fn resolve_each(&mut self, mut list: ValueList) {
        for index in 0..list.len(&self.lists) {
            let resolved = self.resolve(list.as_slice(&self.lists)[index]);
            list.as_mut_slice(&mut self.lists)[index] = resolved;
        }
    }

    pub fn position(&self, value: Value) -> Position {
        self.insts[value].position
    }
}

#[doc(hidden)]
impl Index<Value> for Function {
    type Output = Inst;
    #[inline]
    fn index(&self, value: Value) -> &Inst {
        &self.insts[value]
    }
}

#[doc(hidden)]
impl IndexMut<Value> for Function {
    #[inline]
    fn index_mut(&mut self, value: Value) -> &mut Inst {
        &mut self.insts[value]
    }
}

#[doc(hidden)]
impl Index<HandlerId> for Function {
    type Output = Handler;
    #[inline]
    fn index(&self, handler: HandlerId) -> &Handler {
        &self.handlers[handler]
    }
}

#[doc(hidden)]
impl IndexMut<HandlerId> for Function {
    #[inline]
    fn index_mut(&mut self, handler: HandlerId) -> &mut Handler {
        &mut self.handlers[handler]
    }
}
