//! Finds the narrow values whose registers are already extended, through handlers' parameters too.

use crate::{Lowering, Select};
use nilas_ir::{Access, HandlerId, Op, Type, Value};
use nilas_isa::{Extension, Location};
use smallvec::SmallVec;

/// The search for zeros gives up past this many values, or this many edges into one handler.
const ZEROS_BUDGET: usize = 24;

/// What an ISA's rules leave above the type of a value, as far as one kind of extension goes.
#[derive(Clone, Copy, Debug)]
pub enum UpperBits {
    Unknown,
    Extended,
    /// Extended if both of these are.
    Like {
        first: Value,
        second: Value,
    },
}

/// The values that one may come from.
struct Web {
    values: SmallVec<[Value; ZEROS_BUDGET]>,
    budget: usize,
}

#[inline]
pub fn is_zero_extended<'a>(selector: &mut impl Select<'a>, value: Value) -> Option<()> {
    is_extended(selector, value, ZEROS_BUDGET, Select::upper_bits)
}

/// If it is, every register that the value may come from is made to keep all its bits.
pub fn is_extended<'a, Selector: Select<'a>>(
    selector: &mut Selector,
    value: Value,
    budget: usize,
    upper_bits: impl Fn(&mut Selector, Value) -> UpperBits,
) -> Option<()> {
    let mut web = Web { values: SmallVec::from_slice(&[value]), budget };
    let mut next = 0;
    while let Some(&value) = web.values.get(next) {
        next += 1;
        let inst = &selector.function[value];
        match inst.op {
            _ if inst.ty == Type::I64 => {}
            Op::Poison => {}
            Op::Param if selector.tables.uses[value].handler != HandlerId::ENTRY => {
                selector.add_arguments(&mut web, value)?
            }
            _ => match upper_bits(selector, value) {
                UpperBits::Unknown => return None,
                UpperBits::Extended => {}
                UpperBits::Like { first, second } => add(&mut web, first).and(add(&mut web, second))?,
            },
        }
    }
    selector.tables.kept_whole.extend(web.values);
    Some(())
}

fn add(web: &mut Web, value: Value) -> Option<()> {
    if !web.values.contains(&value) {
        (web.values.len() < web.budget).then(|| web.values.push(value))?;
    }
    Some(())
}

impl Lowering<'_> {
    fn add_arguments(&self, web: &mut Web, param: Value) -> Option<()> {
        let (function, handler) = (self.function, self.tables.uses[param].handler);
        let predecessors = self.linear.cfg.predecessors(handler);
        if predecessors.len() > web.budget {
            return None;
        }
        let index = self.tables.uses[param].epoch as usize;
        predecessors.iter().try_for_each(|from| {
            add(web, function.edge_args(&function[from.handler].edges[from.edge as usize])[index])
        })
    }

    /// How the convention says that a parameter of the function, or the result of a call, is extended.
    pub fn arrives(&self, value: Value) -> Option<Extension> {
        let inst = &self.function[value];
        let param = match inst.op {
            Op::Param => {
                let index = self.tables.uses[value].epoch as usize;
                matches!(self.arguments.locations[index], Location::Reg(_))
                    .then(|| self.signature.params[index])?
            }
            Op::Call => self.signature_of(value).results[0],
            Op::Result if self.function[inst.args[0]].op == Op::Call => {
                self.signature_of(inst.args[0]).results[inst.attribute as usize]
            }
            _ => return None,
        };
        self.convention.widening.promise(param)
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

    #[inline]
    pub fn extends_zeros(&self, value: Value) -> Option<()> {
        let usage = &self.tables.uses[value];
        (usage.is_zero_extended && !usage.is_sign_extended && !usage.is_edge_argument).then_some(())
    }

    /// Whether its one user is sure to read none of the bits above it.
    #[inline]
    pub fn is_cut_short(&self, value: Value) -> Option<()> {
        let user = self.function.insts.get(self.tables.uses[value].user)?;
        matches!(user.op, Op::Add | Op::Sub | Op::Mul | Op::Shl | Op::Store).then_some(())
    }
}
