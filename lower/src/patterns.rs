//! The extractors and small constructors of `lowering.isle`, which documents them.

use crate::{Input, Lowering, Mem};
use cranelift_entity::EntityRef;
use nilas_ir::{Access, FloatCond, IntCond, Op, Ordering, Symbol, Traits, Type, Update, Value};
use nilas_isa::VReg;

/// No pattern is deeper than this.
const MAX_FOLD_DEPTH: usize = 6;
/// How far before a branch its overflow test's twin may stand.
const MAX_TWIN_DISTANCE: usize = 8;

macro_rules! conversions {
    ($($name:ident $from:ty,)*) => {$(
        #[inline]
        pub fn $name(&self, input: $from) -> Input {
            input.into()
        }
    )*};
}

/// What may fold into the instruction that is being selected.
impl Lowering<'_> {
    #[inline]
    pub fn is_exclusive(&self, value: Value) -> Option<()> {
        let uses = &self.tables.uses;
        if uses[value].handler != uses[self.root].handler {
            return None;
        }
        // A link with several uses may be folded into each, and one that is wanted is selected by itself
        // too. Either would take this value along a second time.
        let mut link = value;
        for _ in 0..MAX_FOLD_DEPTH {
            if link == Value::NONE || self.is_wanted(link) {
                return None;
            }
            link = uses[link].user;
            if link == self.root {
                return Some(());
            }
        }
        None
    }

    #[inline]
    pub fn sinkable(&self, value: Value) -> Option<Value> {
        let (inst, uses) = (&self.function[value], &self.tables.uses);
        if inst.op != Op::Load || uses[value].epoch != uses[self.root].epoch || inst.has_effect() {
            return None;
        }
        // A tail call overwrites the stack arguments, which a load might read.
        self.is_exclusive(value)
            .filter(|()| self.function[self.root].op != Op::TailCall)
            .map(|()| inst.args[0])
    }

    /// Whether an `offset` or an `index` is better made part of an address than used from a register.
    #[inline]
    pub fn folds_into_address(&self, pointer: Value) -> bool {
        let (inst, usage) = (&self.function[pointer], &self.tables.uses[pointer]);
        let (here, loops) = (self.tables.uses[self.root].handler, &self.linear.loops);
        if pointer == self.root || inst.op == Op::Offset && self.function[inst.args[0]].op.is_constant() {
            return true;
        }
        // Computing one pointer from another that is in a register gains nothing by starting over.
        if usage.escapes
            && matches!(self.function[self.root].op, Op::Offset | Op::Index)
            && inst.op == Op::Index
        {
            return false;
        }
        // A pointer that goes round a loop should replace its operand, not keep it alive.
        !usage.is_edge_argument
            && (inst.op == Op::Offset
                || usage.handler == here
                || !usage.escapes && loops.innermost(usage.handler) == loops.innermost(here))
    }

    #[inline]
    pub fn has_one_use(&self, value: Value) -> Option<()> {
        (self.tables.uses[value].user != Value::NONE).then_some(())
    }

    /// Whether work that folding this value emits is sure to be emitted once, and no more often run.
    #[inline]
    pub fn is_selected_once(&self, value: Value) -> bool {
        value == self.root || self.is_exclusive(value).is_some()
    }

    #[inline]
    pub fn tests_overflow(&self, value: Value) -> Option<()> {
        use Op::*;
        let op = self.function[value].op;
        matches!(
            op,
            SaddOverflows | UaddOverflows | SsubOverflows | UsubOverflows | SmulOverflows | UmulOverflows
        )
        .then_some(())
    }

    #[inline]
    pub fn is_kept_overflow(&self, value: Value) -> Option<()> {
        self.tests_overflow(value).and_then(|()| self.is_elsewhere(value))?;
        let loop_of = |value| self.linear.loops.innermost(self.tables.uses[value].handler);
        let is_product = matches!(self.function[value].op, Op::SmulOverflows | Op::UmulOverflows);
        (is_product || loop_of(value) != loop_of(self.root)).then_some(())
    }

    #[inline]
    pub fn is_elsewhere(&self, value: Value) -> Option<()> {
        (self.tables.uses[value].handler != self.tables.uses[self.root].handler).then_some(())
    }

    #[inline]
    pub fn is_same_address(&self, a: Value, b: Value) -> Option<()> {
        let (x, y) = (&self.function[a], &self.function[b]);
        let is_alike = x.op == y.op && x.args == y.args && x.attribute == y.attribute;
        (a == b || is_alike && matches!(x.op, Op::Offset | Op::Index)).then_some(())
    }

    pub fn is_unused(&self, value: Value) -> Option<()> {
        (!self.is_wanted(value)).then_some(())
    }

    pub fn twin(&self, op: &Op, of: Value) -> Option<Value> {
        let function = self.function;
        let [a, b, _] = function[of].args;
        let nearby = &self.earlier[self.earlier.len().saturating_sub(MAX_TWIN_DISTANCE)..];
        let index = nearby.iter().rposition(|&value| {
            let [x, y, _] = function[value].args;
            function[value].op == *op && ((x, y) == (a, b) || (y, x) == (a, b) && op.is(Traits::COMMUTES))
        })?;
        let twin = nearby[index];
        let uses_twin = |&value: &Value| function.operands(value).contains(&twin);
        let is_used_early = nearby[index..].iter().any(uses_twin) || uses_twin(&self.root);
        (!is_used_early && self.definition(twin).is_none()).then_some(twin)
    }
}

/// Operands.
impl Lowering<'_> {
    conversions! {
        reg_as_reg_imm VReg,
        reg_as_reg_mem VReg,
        reg_as_reg_mem_imm VReg,
        imm_as_reg_imm i64,
        imm_as_reg_mem_imm i64,
        mem_as_reg_mem Mem,
        mem_as_reg_mem_imm Mem,
    }

    #[inline]
    pub fn number(&self, number: i64) -> i64 {
        number
    }

    #[inline]
    pub fn next_output(&self, reg: VReg) -> VReg {
        VReg::new(reg.index() + 1)
    }

    pub fn no_result(&mut self, (): ()) -> VReg {
        let reg = self.new_reg(Type::I64);
        self.code.vregs[reg].origin = nilas_isa::Origin::Undefined;
        reg
    }

    #[inline]
    pub fn nothing(&self) {}

    #[inline]
    pub fn then(&self, (): (), (): ()) {}
}

/// Types and numbers.
impl Lowering<'_> {
    #[inline]
    pub fn size_of(&self, ty: Type) -> u8 {
        ty.align() as u8
    }

    #[inline]
    pub fn word_size(&self, ty: Type) -> u8 {
        ty.bytes().max(4) as u8
    }

    #[inline]
    pub fn bits_of(&self, ty: Type) -> i64 {
        ty.bits().into()
    }

    #[inline]
    pub fn narrow(&self, ty: Type) -> Option<Type> {
        matches!(ty, Type::I1 | Type::I8 | Type::I16).then_some(ty)
    }

    #[inline]
    pub fn word(&self, ty: Type) -> Option<Type> {
        matches!(ty, Type::I32 | Type::I64 | Type::PTR).then_some(ty)
    }

    #[inline]
    pub fn any_float(&self, ty: Type) -> Option<Type> {
        ty.is_float_or_vector().then_some(ty)
    }

    #[inline]
    pub fn hard_float(&self, ty: Type) -> Option<Type> {
        matches!(ty, Type::F32 | Type::F64).then_some(ty)
    }

    #[inline]
    pub fn imm(&self, value: Value) -> Option<i64> {
        let inst = &self.function[value];
        let unused = || if inst.ty == Type::I1 { 0 } else { 64u32.saturating_sub(inst.ty.bits()) };
        (inst.op == Op::Int).then(|| (inst.attribute << unused()) as i64 >> unused())
    }

    #[inline]
    pub fn unsigned_imm(&self, value: Value) -> Option<i64> {
        let inst = &self.function[value];
        (inst.op == Op::Int).then_some(inst.attribute as i64)
    }

    #[inline]
    pub fn power_of_two(&self, number: i64) -> Option<i64> {
        (number as u64).is_power_of_two().then(|| number.trailing_zeros().into())
    }

    #[inline]
    pub fn run_of_ones(&self, mask: i64) -> Option<(i64, i64)> {
        let (low, width) = (mask.trailing_zeros(), mask.count_ones());
        (mask != 0 && low + width + mask.leading_zeros() == 64).then(|| (low.into(), width.into()))
    }

    #[inline]
    pub fn within(&self, number: i64, lowest: i64, highest: i64) -> Option<()> {
        (lowest..=highest).contains(&number).then_some(())
    }

    #[inline]
    pub fn not_negative(&self, number: i64) -> Option<()> {
        (number >= 0).then_some(())
    }

    #[inline]
    pub fn plus(&self, a: i64, b: i64) -> i64 {
        a.wrapping_add(b)
    }

    #[inline]
    pub fn minus(&self, a: i64, b: i64) -> i64 {
        a.wrapping_sub(b)
    }

    #[inline]
    pub fn times(&self, a: i64, b: i64) -> i64 {
        a.wrapping_mul(b)
    }

    #[inline]
    pub fn shifted(&self, number: i64, count: i64) -> i64 {
        number.wrapping_shl(count as u32)
    }

    #[inline]
    pub fn masked(&self, a: i64, b: i64) -> i64 {
        a & b
    }

    #[inline]
    pub fn signed(&self, cond: &IntCond) -> Option<()> {
        cond.is_signed().then_some(())
    }

    #[inline]
    pub fn swapped(&self, cond: &IntCond) -> IntCond {
        cond.swapped()
    }

    #[inline]
    pub fn swapped_float(&self, cond: &FloatCond) -> FloatCond {
        cond.swapped()
    }
}

/// Memory.
impl Lowering<'_> {
    #[inline]
    pub fn access_ordering(&self, access: Access) -> Ordering {
        access.ordering
    }

    #[inline]
    pub fn access_update(&self, access: Access) -> Update {
        access.update
    }

    #[inline]
    pub fn plain(&self, access: Access) -> Option<()> {
        access.is_plain().then_some(())
    }

    #[inline]
    pub fn near(&self, symbol: Symbol) -> Option<Symbol> {
        self.module[symbol].is_near().then_some(symbol)
    }

    pub fn is_program(&self) -> Option<()> {
        self.module.is_program.then_some(())
    }

    pub fn is_initial_exec(&self, symbol: Symbol) -> Option<()> {
        (self.module.is_program || self.module[symbol].is_initial_exec).then_some(())
    }
}
