//! Rebuilds a handler's body, and decides who expands each instruction.
//!
//! Whatever an expansion emits is legalised in turn, so it may use any simpler operation at any type.
//! No method fails: the first error is kept, and comes out of [`Rewriter::finish`].

use super::calls::OwnResults;
use super::{Target, signatures, vectors};
use nilas_ir::{
    Access, Contents, Edge, Error, Flags, FloatCond, Function, HandlerId, Inst, IntCond, Module, Op,
    Ordering, Position, Result, Slot, Traits, Type, Value,
};
use smallvec::SmallVec;

pub(super) type Edges = SmallVec<[Edge; 2]>;

pub(super) struct Rewriter<'a> {
    pub module: &'a Module,
    pub function: &'a mut Function,
    pub target: &'a dyn Target,
    /// Where instructions go.
    pub current: HandlerId,
    pub own_results: OwnResults,
    position: Position,
    spare_slot: Option<Value>,
    has_aliases: bool,
    error: Option<Error>,
}

/// As [`super::Abi::is_pair`], but it seldom asks the target.
#[inline]
pub(super) fn is_pair(target: &dyn Target, ty: Type) -> bool {
    ty.bits() == 128 && target.abi().is_pair(ty)
}

/// Whether an instruction can stay as it is.
#[inline]
pub(super) fn is_legal(function: &Function, target: &dyn Target, inst: &Inst) -> bool {
    use Op::*;
    let type_of =
        |index: usize| function.insts.get(inst.args[index]).map_or(Type::VOID, |operand| operand.ty);
    let moves_whole = |ty: Type| {
        ty.bits() < 128 || !is_pair(target, ty) && inst.get::<Access>().ordering == Ordering::Plain
    };
    match inst.op {
        Load => moves_whole(inst.ty),
        Store => moves_whole(type_of(1)),
        Offset | Index | Jump | Branch | JumpIndirect | Return | Trap | Unreachable | ThreadLocal | Fence
        | Prefetch | Alloca | StackSave | StackRestore | FrameAddress | ReturnAddress | VaStart => true,
        TypeId | Arrive | Unwinds | ThrowJump | GetPinned | SetPinned | CurrentAddress => true,
        Switch | Copy | Move | Fill | VaCopy | VaArg | VaStruct | Record | Tag | Field => false,
        Call | TailCall => signatures::is_legal(&function.calls[inst.get()].signature, target.abi()),
        Result => !is_pair(target, inst.ty) && function[inst.args[0]].op != Record,
        Asm => {
            !is_pair(target, inst.ty)
                && inst.list.as_slice(&function.lists).iter().all(|&arg| !is_pair(target, function[arg].ty))
        }
        _ if inst.works_on_lanes() => vectors::is_native(function, target, inst),
        _ if is_pair(target, inst.ty) || is_pair(target, type_of(0)) => false,
        Select | Freeze | Zext | Sext | Trunc | Bitcast | CompareSwap | Alias => true,
        Sdiv | Udiv | Srem | Urem if function.as_int(inst.args[1]).is_some_and(|divisor| divisor != 0) => {
            false
        }
        _ => target.is_native(inst, type_of(0)),
    }
}

impl<'a> Rewriter<'a> {
    pub fn new(
        module: &'a Module,
        function: &'a mut Function,
        target: &'a dyn Target,
        position: Position,
    ) -> Self {
        let (current, own_results) = (HandlerId::ENTRY, OwnResults::Unchanged);
        Rewriter {
            module,
            function,
            target,
            current,
            own_results,
            position,
            spare_slot: None,
            has_aliases: false,
            error: None,
        }
    }

    pub fn finish(self) -> Result<()> {
        if self.has_aliases {
            self.function.resolve_aliases();
        }
        self.error.map_or(Ok(()), Err)
    }

    /// The handlers that dominate it must have been rebuilt.
    pub fn rebuild(&mut self, handler: HandlerId) {
        let body = self.function[handler].body.take();
        let edges = std::mem::take(&mut self.function[handler].edges);
        let last = body.len(&self.function.lists) - 1;
        self.current = handler;
        for index in 0..last {
            let value = self.enter(body.as_slice(&self.function.lists)[index]);
            let inst = self.function[value];
            if is_legal(self.function, self.target, &inst) {
                self.keep(value);
            } else {
                let first_new = self.function.insts.next_key();
                let new = self.expand(inst);
                self.redefine(value, new, first_new);
            }
        }
        let exit = self.enter(body.as_slice(&self.function.lists)[last]);
        self.rebuild_exit(exit, edges);
    }

    /// Prepares to emit an old instruction, or what stands in for it.
    pub fn enter(&mut self, value: Value) -> Value {
        if self.has_aliases {
            self.function.resolve_operands(value);
        }
        if self.function.position(value) != Position::NONE {
            self.position = self.function.position(value);
        }
        value
    }

    fn rebuild_exit(&mut self, exit: Value, mut edges: Edges) {
        edges.iter_mut().for_each(|edge| self.split_args(edge));
        let inst = self.function[exit];
        match inst.op {
            Op::Switch => self.lower_switch(inst, edges),
            Op::Return if !matches!(self.own_results, OwnResults::Unchanged) => self.lower_return(inst),
            Op::TailCall if !self.is_plain_tail_call(&inst) => self.lower_tail_call(inst),
            _ => {
                self.keep(exit);
                self.function[self.current].edges = edges;
            }
        }
    }

    pub fn keep(&mut self, value: Value) {
        self.function.handlers[self.current].body.push(value, &mut self.function.lists);
    }

    /// Makes `old` mean `new`. Taking over the instruction just emitted saves a walk to resolve aliases.
    pub fn redefine(&mut self, old: Value, new: Value, first_new: Value) {
        if new == Value::NONE {
            return;
        }
        match self.function.handlers[self.current].body.as_mut_slice(&mut self.function.lists).last_mut() {
            Some(last) if *last == new && new >= first_new => {
                *last = old;
                self.function[old] = self.function[new];
            }
            _ => self.replace(old, new),
        }
    }

    pub fn replace(&mut self, old: Value, new: Value) {
        if self.function[new].op == Op::Record {
            self.function[old] = self.function[new];
        } else {
            self.function.replace(old, new);
            self.has_aliases = true;
        }
    }

    /// Gives the instruction's value, or [`Value::NONE`] if it has none.
    fn expand(&mut self, inst: Inst) -> Value {
        use Op::*;
        match inst.op {
            Record | Tag | Field => {
                return self.fail("a record cannot be lowered until it is simplified", inst.ty);
            }
            Asm => {
                return self.fail("inline assembly cannot have an operand that takes two registers", inst.ty);
            }
            _ if inst.works_on_lanes() => return self.expand_lanes(inst),
            Bitcast if let Some(value) = self.move_between_files(inst) => return value,
            Call => return self.lower_call(inst),
            Result => return self.project_result(inst),
            VaArg => return self.va_arg(inst.args[0], inst.ty),
            Atomic | CompareSwap => return self.expand_atomic(inst),
            Load | Store if inst.get::<Access>().ordering != Ordering::Plain => {
                return self.expand_atomic(inst);
            }
            Sdiv | Udiv | Srem | Urem => return self.expand_division(inst),
            Sitof | Uitof | Ftosi | Ftoui | Fconvert => return self.expand_conversion(inst),
            Copy | Move | Fill => self.expand_block(inst),
            VaCopy => self.va_copy(inst.args[0], inst.args[1]),
            VaStruct => self.va_struct(inst.args[0], inst.args[1], inst.get()),
            Bitcast | Load | Store | Select | Freeze => return self.split(inst),
            _ if self.type_of(inst.args[0]).is_float() => return self.expand_float(inst),
            _ if inst.ty == Type::I128 || self.type_of(inst.args[0]) == Type::I128 => {
                return self.split(inst);
            }
            _ => return self.expand_integer(inst),
        }
        Value::NONE
    }

    pub fn emit(&mut self, inst: Inst) -> Value {
        if is_legal(self.function, self.target, &inst) { self.append(inst) } else { self.expand(inst) }
    }

    /// Adds an instruction that is known to be legal.
    pub fn append(&mut self, inst: Inst) -> Value {
        self.function.append(self.current, Inst { position: self.position, ..inst })
    }

    pub fn is_native(&self, inst: &Inst) -> bool {
        is_legal(self.function, self.target, inst)
    }

    pub fn fail(&mut self, message: impl Into<String>, ty: Type) -> Value {
        self.error.get_or_insert_with(|| Error::new(self.position, message));
        self.function.poison(ty)
    }

    pub fn unsupported(&mut self, inst: Inst) -> Value {
        let message =
            format!("this target has no `{}` on `{}`", inst.op.info().name, self.type_of(inst.args[0]));
        self.fail(message, inst.ty)
    }

    pub fn type_of(&self, value: Value) -> Type {
        self.function[value].ty
    }

    pub fn is_pair(&self, ty: Type) -> bool {
        is_pair(self.target, ty)
    }

    /// The bits of an integer constant, zero-extended.
    pub fn constant(&self, value: Value) -> Option<u128> {
        (self.function[value].op == Op::Int).then(|| self.function[value].bits())
    }

    /// A vector has it in every lane.
    pub fn int(&mut self, ty: Type, value: i128) -> Value {
        self.function.constant(Inst::splat(ty, value as u128))
    }

    pub fn unary(&mut self, op: Op, x: Value) -> Value {
        self.emit(Inst::new(op, self.type_of(x), &[x]))
    }

    /// Knows the identities that the halves of extended and constant values often meet.
    pub fn binary(&mut self, op: Op, x: Value, y: Value) -> Value {
        use Op::*;
        let ty = self.type_of(x);
        let (x, y) = if op.is(Traits::COMMUTES) && self.constant(x).is_some() { (y, x) } else { (x, y) };
        match (op, self.constant(x), self.constant(y)) {
            (Add | Sub | Or | Xor | Shl | Lshr | Ashr, _, Some(0))
            | (Mul, _, Some(1))
            | (Shl | Lshr, Some(0), _) => x,
            (Mul | Umulh | And, _, Some(0)) => y,
            (And, _, Some(mask)) if mask == ty.mask() => x,
            _ => self.emit(Inst::new(op, ty, &[x, y])),
        }
    }

    pub fn binary_with(&mut self, op: Op, x: Value, y: i128) -> Value {
        let y = self.int(self.type_of(x), y);
        self.binary(op, x, y)
    }

    pub fn not(&mut self, x: Value) -> Value {
        self.binary_with(Op::Xor, x, -1)
    }

    pub fn negate(&mut self, x: Value) -> Value {
        let zero = self.int(self.type_of(x), 0);
        self.binary(Op::Sub, zero, x)
    }

    /// The sign bit, in every bit.
    pub fn sign(&mut self, x: Value) -> Value {
        self.binary_with(Op::Ashr, x, i128::from(self.type_of(x).lane().bits()) - 1)
    }

    /// Any conversion. One to the same type does nothing.
    pub fn cast(&mut self, op: Op, ty: Type, x: Value) -> Value {
        match (op, self.constant(x)) {
            _ if self.type_of(x) == ty => x,
            (Op::Zext | Op::Trunc | Op::Bitcast, Some(bits)) => {
                self.function.constant(Inst::number(ty, bits))
            }
            (Op::Sext, Some(_)) => self.int(ty, self.function[x].signed()),
            _ => self.emit(Inst::new(op, ty, &[x])),
        }
    }

    pub fn icmp(&mut self, cond: IntCond, x: Value, y: Value) -> Value {
        self.emit(Inst::new(Op::Icmp, Type::I1, &[x, y]).with(cond))
    }

    pub fn icmp_with(&mut self, cond: IntCond, x: Value, y: i128) -> Value {
        let y = self.int(self.type_of(x), y);
        self.icmp(cond, x, y)
    }

    pub fn fcmp(&mut self, cond: FloatCond, x: Value, y: Value) -> Value {
        self.emit(Inst::new(Op::Fcmp, Type::I1, &[x, y]).with(cond))
    }

    pub fn select(&mut self, condition: Value, yes: Value, no: Value) -> Value {
        if yes == no {
            yes
        } else {
            self.emit(Inst::new(Op::Select, self.type_of(yes), &[condition, yes, no]))
        }
    }

    pub fn flagged(&mut self, op: Op, flags: Flags, ty: Type, operands: &[Value]) -> Value {
        self.emit(Inst::new(op, ty, operands).with_flags(flags))
    }

    pub fn offset(&mut self, base: Value, bytes: u64) -> Value {
        if bytes == 0 {
            base
        } else {
            self.append(Inst::new(Op::Offset, Type::PTR, &[base]).with(bytes as i64))
        }
    }

    pub fn load(&mut self, ty: Type, base: Value, offset: u64, access: Access) -> Value {
        if self.function[base].op == Op::Symbol
            && ty.is_int()
            && access.is_plain()
            && let Some(Contents::Number(bits)) =
                self.module.read_constant(self.function[base].get(), offset as i64, ty)
        {
            return self.function.constant(Inst::number(ty, bits));
        }
        let address = self.offset(base, offset);
        self.emit(Inst::new(Op::Load, ty, &[address]).with(displaced(access, offset)))
    }

    pub fn store(&mut self, base: Value, offset: u64, value: Value, access: Access) {
        let address = self.offset(base, offset);
        self.emit(Inst::new(Op::Store, Type::VOID, &[address, value]).with(displaced(access, offset)));
    }

    pub fn slot(&mut self, size: u64, align: u32) -> Value {
        let slot = self.function.slots.push(Slot { size, align });
        self.function.constant(Inst::new(Op::Slot, Type::PTR, &[]).with(slot))
    }

    /// Sixteen bytes that hold nothing from one expansion to the next.
    pub fn spare_slot(&mut self) -> Value {
        let slot = self.spare_slot.unwrap_or_else(|| self.slot(16, 16));
        *self.spare_slot.insert(slot)
    }

    pub fn edge(&mut self, target: HandlerId, args: &[Value]) -> Edge {
        Edge::new(target, self.function.list(args))
    }

    pub fn jump(&mut self, edge: Edge) {
        self.append(Inst::new(Op::Jump, Type::VOID, &[]));
        self.function[self.current].edges.push(edge);
    }

    pub fn branch(&mut self, condition: Value, yes: Edge, no: Edge) {
        self.append(Inst::new(Op::Branch, Type::VOID, &[condition]));
        self.function[self.current].edges.extend([yes, no]);
    }
}

/// The same access, so many bytes further on.
fn displaced(access: Access, offset: u64) -> Access {
    Access { align_log2: access.align_log2.min(offset.trailing_zeros() as u8), ..access }
}
