//! What a phantom let defines: an expression that generates no code, and keeps nothing alive.
//!
//! Expressions are simplified as they are made, and equal ones have one id.

use crate::{Function, Inst, Member, Op, Packed, SlotId, Symbol, Type, Value, Variable};
use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

crate::ids! {
    /// One of a function's phantom expressions.
    ExprId "expr";
}

/// An expression with more nodes is missing. That also bounds every recursion over one.
const MAX_NODES: u32 = 256;

#[derive(Clone, PartialEq, Eq, Hash, Debug)]
#[doc(hidden)]
pub struct Expr {
    pub form: Form,
    /// `VOID` for what is no value of Mach.
    pub ty: Type,
    pub args: SmallVec<[ExprId; 2]>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
#[doc(hidden)]
pub enum Form {
    /// Optimised out.
    Missing,
    /// The lower and upper half of its bits.
    Number([u64; 2]),
    Symbol(Symbol),
    /// A slot's address.
    Slot(SlotId),
    Value(Value),
    /// Whatever an assignable variable holds, as it changes. None is left once variables are resolved.
    Variable(Variable),
    /// An operation that [`Exprs::can_apply`], with its attribute. A `load` reads when the debugger does.
    Apply(Op, u64),
    /// The variable itself lies in memory, at the one argument.
    Memory,
    /// The variable's bytes, from arguments that are each a `Part`, in order.
    Parts,
    /// The one argument, at this offset.
    Part(u64),
    /// A pointer to so many bytes that are nowhere. The one argument describes them.
    Boxed(u64),
    /// The first of two equal arguments that the debugger can find.
    Either,
}

/// Makes a function's phantoms: expressions that a debugger computes, and that generate no code.
///
/// One that is too large, or that a debugger could not compute, is [`ExprId::MISSING`].
#[derive(Clone, Debug)]
pub struct Exprs {
    all: Vec<Expr>,
    nodes: Vec<u32>,
    /// Equal expressions have one id. Most are found without hashing: by the value that they name, or as
    /// the first to have some expression for their newest argument.
    by_value: SecondaryMap<Value, Option<ExprId>>,
    by_argument: SecondaryMap<ExprId, Option<ExprId>>,
    others: FxHashMap<Expr, ExprId>,
}

impl ExprId {
    /// The debugger shows it as optimised out.
    pub const MISSING: ExprId = ExprId(0);
}

#[doc(hidden)]
impl Expr {
    #[inline]
    pub fn new(form: Form, ty: Type, args: &[ExprId]) -> Expr {
        Expr { form, ty, args: SmallVec::from_slice(args) }
    }
}

impl Default for Exprs {
    fn default() -> Exprs {
        let (all, nodes, by_value, by_argument, others) = Default::default();
        let mut exprs = Exprs { all, nodes, by_value, by_argument, others };
        exprs.intern(Expr::new(Form::Missing, Type::VOID, &[]), 1);
        exprs
    }
}

impl std::ops::Index<ExprId> for Exprs {
    type Output = Expr;
    #[inline]
    fn index(&self, id: ExprId) -> &Expr {
        &self.all[id.0 as usize]
    }
}

impl Exprs {
    /// Each comes after its arguments.
    #[doc(hidden)]
    pub fn ids(&self) -> impl ExactSizeIterator<Item = ExprId> + use<> {
        (0..self.all.len() as u32).map(ExprId)
    }

    /// Whether a debugger can do the operation.
    pub fn can_apply(op: Op) -> bool {
        use Op::*;
        matches!(op, Add | Sub | Mul | Udiv | Urem | And | Or | Xor | Shl | Lshr | Ashr)
            || matches!(op, Icmp | Select | Zext | Sext | Trunc | Bitcast | Offset | Index | Load)
            || matches!(op, Record | Tag | Field)
    }

    #[doc(hidden)]
    pub fn add(&mut self, mut expr: Expr) -> ExprId {
        if expr.form == Form::Parts {
            expr.args.retain(|part| *part != ExprId::MISSING);
        }
        if let Some(simpler) = self.simplify(&expr) {
            return simpler;
        }
        let nodes = expr.args.iter().fold(1u32, |sum, arg| sum.saturating_add(self.nodes[arg.0 as usize]));
        if nodes > MAX_NODES {
            return ExprId::MISSING;
        }
        self.intern(expr, nodes)
    }

    fn intern(&mut self, expr: Expr, nodes: u32) -> ExprId {
        let new = ExprId(self.all.len() as u32);
        let first = match (expr.form, expr.args.iter().max()) {
            (Form::Value(value), _) => Some(*self.by_value[value].get_or_insert(new)),
            (_, newest) => newest.map(|&newest| *self.by_argument[newest].get_or_insert(new)),
        };
        let first = first.filter(|&first| first == new || self[first] == expr);
        let id = first.unwrap_or_else(|| *self.others.entry(expr.clone()).or_insert(new));
        if id == new {
            self.all.push(expr);
            self.nodes.push(nodes);
        }
        id
    }

    /// An integer or a float, by its bits.
    pub fn number(&mut self, ty: Type, bits: u128) -> ExprId {
        let bits = bits & ty.mask();
        self.add(Expr::new(Form::Number([bits as u64, (bits >> 64) as u64]), ty, &[]))
    }

    /// A symbol's address.
    pub fn symbol(&mut self, symbol: Symbol) -> ExprId {
        self.add(Expr::new(Form::Symbol(symbol), Type::PTR, &[]))
    }

    /// A constant, or a weak use of any other value.
    #[doc(hidden)]
    pub fn value(&mut self, function: &Function, value: Value) -> ExprId {
        let inst = function.insts.get(value);
        inst.map_or(ExprId::MISSING, |inst| {
            self.constant(inst).unwrap_or_else(|| self.add(Expr::new(Form::Value(value), inst.ty, &[])))
        })
    }

    /// Makes what named a slot follow its address, which is about to be replaced by another slot's.
    #[doc(hidden)]
    pub fn follow_slot(&mut self, slot: SlotId, address: Value) {
        if let Some(id) = self.others.remove(&Expr::new(Form::Slot(slot), Type::PTR, &[])) {
            self.all[id.0 as usize].form = Form::Value(address);
            self.by_value[address].get_or_insert(id);
        }
    }

    #[doc(hidden)]
    pub fn constant(&mut self, inst: &Inst) -> Option<ExprId> {
        Some(match inst.op {
            Op::Int | Op::Float | Op::Vector => self.number(inst.ty, inst.bits()),
            Op::Symbol => self.symbol(inst.get()),
            Op::Slot => self.add(Expr::new(Form::Slot(inst.get()), Type::PTR, &[])),
            op if op.is_constant() => ExprId::MISSING,
            _ => return None,
        })
    }

    /// An operation that has no attribute.
    pub fn apply(&mut self, op: Op, ty: Type, args: &[ExprId]) -> ExprId {
        self.apply_with(op, ty, 0i64, args)
    }

    /// An operation with its attribute, such as `icmp` with a condition.
    pub fn apply_with(&mut self, op: Op, ty: Type, attribute: impl Packed, args: &[ExprId]) -> ExprId {
        self.add(Expr::new(Form::Apply(op, attribute.pack()), ty, args))
    }

    /// An address, moved by so many bytes.
    pub fn offset(&mut self, address: ExprId, bytes: i64) -> ExprId {
        self.apply_with(Op::Offset, Type::PTR, bytes, &[address])
    }

    /// For a variable that lies at this address.
    pub fn memory(&mut self, address: ExprId) -> ExprId {
        self.add(Expr::new(Form::Memory, Type::VOID, &[address]))
    }

    /// A variable's bytes, from scalars at rising offsets.
    pub fn parts(&mut self, parts: &[(u64, ExprId)]) -> ExprId {
        let args =
            parts.iter().map(|&(offset, part)| self.add(Expr::new(Form::Part(offset), Type::VOID, &[part])));
        let args = args.collect();
        self.add(Expr { form: Form::Parts, ty: Type::VOID, args })
    }

    /// Whichever of two equal values the debugger can find.
    pub fn either(&mut self, first: ExprId, second: ExprId) -> ExprId {
        self.add(Expr::new(Form::Either, self[first].ty, &[first, second]))
    }

    /// Splits an address into a base and a constant.
    #[doc(hidden)]
    pub fn split_offset(&self, address: ExprId) -> (ExprId, i64) {
        match self[address].form {
            Form::Apply(Op::Offset, bytes) => (self[address].args[0], bytes as i64),
            _ => (address, 0),
        }
    }

    fn simplify(&mut self, expr: &Expr) -> Option<ExprId> {
        let is_missing = |arg: &ExprId| *arg == ExprId::MISSING;
        match (expr.form, &expr.args[..]) {
            (Form::Apply(Op::Record, _) | Form::Boxed(_), _) => None,
            (Form::Parts, args) => args.is_empty().then_some(ExprId::MISSING),
            (Form::Either, &[ExprId::MISSING, only] | &[only, ExprId::MISSING]) => Some(only),
            (_, args) if args.iter().any(is_missing) => Some(ExprId::MISSING),
            (Form::Apply(op, _), args) if !Exprs::can_apply(op) || args.len() != op.info().operands.len() => {
                Some(ExprId::MISSING)
            }
            (Form::Apply(Op::Select, _), &[_, yes, no]) if yes == no => Some(yes),
            (Form::Apply(Op::Offset, 0), &[address]) => Some(address),
            (Form::Apply(Op::Offset, bytes), &[address]) => {
                let (base, inner) = self.split_offset(address);
                (base != address).then(|| self.offset(base, inner.wrapping_add(bytes as i64)))
            }
            (Form::Apply(op @ (Op::Field | Op::Tag), wanted), &[record]) => {
                let Form::Apply(Op::Record, made) = self[record].form else { return None };
                let (wanted, made) = (Member::unpack(wanted), Member::unpack(made));
                let field = self[record]
                    .args
                    .get(usize::from(wanted.field))
                    .filter(|_| wanted.variant == made.variant);
                let field = field.copied().unwrap_or(ExprId::MISSING);
                Some(if op == Op::Tag { self.number(Type::I32, made.variant.into()) } else { field })
            }
            _ => None,
        }
    }

    /// Remakes every expression of another table in this one, and gives their ids here. `rewrite`
    /// sees each with its arguments already remade.
    pub(super) fn import(
        &mut self,
        from: &Exprs,
        mut rewrite: impl FnMut(&mut Exprs, Expr) -> ExprId,
    ) -> Remade {
        let mut remade = Remade(Vec::with_capacity(from.all.len()));
        for expr in &from.all {
            let args = expr.args.iter().map(|&arg| remade.get(arg)).collect();
            remade.0.push(rewrite(self, Expr { args, ..*expr }));
        }
        remade
    }
}

/// What became of each expression.
pub(super) struct Remade(Vec<ExprId>);

impl Remade {
    #[inline]
    pub fn get(&self, old: ExprId) -> ExprId {
        self.0[old.0 as usize]
    }
}
