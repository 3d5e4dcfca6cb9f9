//! Finds the narrow values whose registers are already zero-extended, through handlers' parameters too.

use crate::{Lowering, Select};
use nilas_ir::{Access, HandlerId, Op, Type, Value};
use smallvec::SmallVec;

/// The search gives up past this many values, or this many edges into one handler.
const BUDGET: usize = 24;

/// What an ISA's rules leave above the type of a value.
#[derive(Clone, Copy, Debug)]
pub enum UpperBits {
    Unknown,
    Zero,
    /// Zero if both of these are zero-extended.
    Like {
        first: Value,
        second: Value,
    },
}

type Web = SmallVec<[Value; BUDGET]>;

/// If it is, every register that the value may come from is made to keep all its bits.
pub fn is_zero_extended<'a>(selector: &mut impl Select<'a>, value: Value) -> Option<()> {
    let mut web = Web::from_slice(&[value]);
    let mut next = 0;
    while let Some(&value) = web.get(next) {
        next += 1;
        let inst = &selector.function[value];
        match inst.op {
            _ if inst.ty == Type::I64 => {}
            Op::Poison => {}
            Op::Param => selector.add_arguments(&mut web, value)?,
            _ => match selector.upper_bits(value) {
                UpperBits::Unknown => return None,
                UpperBits::Zero => {}
                UpperBits::Like { first, second } => add(&mut web, first).and(add(&mut web, second))?,
            },
        }
    }
    selector.tables.kept_whole.extend(web);
    Some(())
}

fn add(web: &mut Web, value: Value) -> Option<()> {
    if !web.contains(&value) {
        (web.len() < BUDGET).then(|| web.push(value))?;
    }
    Some(())
}

impl Lowering<'_> {
    fn add_arguments(&self, web: &mut Web, param: Value) -> Option<()> {
        let (function, handler) = (self.function, self.tables.uses[param].handler);
        let predecessors = self.linear.cfg.predecessors(handler);
        if handler == HandlerId::ENTRY || predecessors.len() > BUDGET {
            return None;
        }
        let index = self.tables.uses[param].epoch as usize;
        predecessors.iter().try_for_each(|from| {
            add(web, function.edge_args(&function[from.handler].edges[from.edge as usize])[index])
        })
    }

    #[inline]
    pub fn writes_word(&self, value: Value) -> Option<()> {
        use Op::*;
        let op = self.function[value].op;
        let is_arithmetic =
            matches!(op, Add | Sub | Mul | Sdiv | Udiv | Srem | Urem | Abs | Smin | Smax | Umin | Umax);
        let is_bitwise =
            matches!(op, And | Or | Xor | Shl | Lshr | Ashr | Rotl | Rotr | Clz | Ctz | Popcount | Bswap);
        (is_arithmetic || is_bitwise || matches!(op, Select | Sext)).then_some(())
    }

    #[inline]
    pub fn is_computed(&self, value: Value) -> Option<()> {
        (!self.function[value].op.is_constant()).then_some(())
    }

    /// Whether a load had better extend its sign, as a user wants, than extend with zeros.
    #[inline]
    pub fn extends_sign(&self, value: Value) -> Option<()> {
        let (inst, usage) = (&self.function[value], &self.tables.uses[value]);
        let is_plain_load = inst.op == Op::Load && inst.get::<Access>().is_plain();
        (usage.is_sign_extended && !usage.is_zero_extended && is_plain_load && inst.ty != Type::I1)
            .then_some(())
    }
}
