//! Finds several instructions that a machine does as fewer: narrow loads or stores of adjacent bytes,
//! a `bcmp` or `memcmp` of a few bytes, and a `popcount` that only asks whether more than one bit is set.
//!
//! What an idiom leaves unused stays in the body; lowering skips it.

use super::rewriter::Rewriter;
use super::store_merging::{StoreWindow, is_mergeable};
use nilas_ir::{
    Access, CallId, Function, HandlerId, Inline, Inst, IntCond, Linkage, Module, Op, Symbol, Traits, Type,
    Value,
};
use smallvec::SmallVec;

const MAX_COMPARED_BYTES: i64 = 48;
const MAX_ORDERED_BYTES: i64 = 16;
/// Bounds on the search for the loads that make up a word.
const MAX_FRESH_LOADS: usize = 16;
const MAX_VISITS: u32 = 40;

/// A base and a constant offset from it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Address {
    pub base: Value,
    pub offset: i64,
}

impl Address {
    #[inline]
    pub fn of(function: &Function, pointer: Value) -> Address {
        match &function[pointer] {
            inst if inst.op == Op::Offset && i32::try_from(inst.get::<i64>()).is_ok() => {
                Address { base: inst.args[0], offset: inst.get() }
            }
            _ => Address { base: pointer, offset: 0 },
        }
    }
}

/// Where each byte of a value was loaded from, the lowest first. `None` is a byte of zeros.
type Origins = [Option<Address>; 8];

/// Watches one handler's instructions go by, for signs of an idiom.
#[derive(Default)]
pub(super) struct Lookout {
    last_store_base: Option<Value>,
}

impl Lookout {
    #[inline]
    pub fn suspects(&mut self, module: &Module, function: &Function, inst: &Inst) -> bool {
        let is_shifted_up =
            |&part: &Value| function[part].op == Op::Shl && function[function[part].args[0]].op == Op::Zext;
        match inst.op {
            Op::Store if is_mergeable(function, inst) => {
                let base = Some(Address::of(function, inst.args[0]).base);
                std::mem::replace(&mut self.last_store_base, base) == base
            }
            Op::Or => inst.args[..2].iter().any(is_shifted_up),
            Op::Icmp => function[inst.args[0]].op == Op::Popcount,
            Op::Call => comparison(module, function, inst).is_some(),
            _ => false,
        }
    }
}

/// A short comparison of two blocks, with their length.
enum Comparison {
    Equality(u64),
    Order(u64),
}

/// Recognises a call of the C library's `bcmp` or `memcmp`.
#[inline]
fn comparison(module: &Module, function: &Function, call: &Inst) -> Option<Comparison> {
    let &[callee, first, second, length] = call.list.as_slice(&function.lists) else { return None };
    let length = function.as_int(length).filter(|length| (0..=MAX_COMPARED_BYTES).contains(length))?;
    let symbol: Symbol = (function[callee].op == Op::Symbol).then(|| function[callee].get())?;
    let is_typed =
        call.ty == Type::I32 && function[first].ty == Type::PTR && function[second].ty == Type::PTR;
    let must_stay = function.calls[call.get::<CallId>()].inline == Inline::Never;
    match module.name(symbol) {
        _ if !is_typed || must_stay || module[symbol].linkage != Linkage::Import => None,
        "bcmp" => Some(Comparison::Equality(length as u64)),
        "memcmp" if length <= MAX_ORDERED_BYTES => Some(Comparison::Order(length as u64)),
        _ => None,
    }
}

impl Rewriter<'_> {
    pub fn combine_idioms(&mut self, handler: HandlerId) {
        let ends_with_call = self.function[self.function.exit(handler)].op == Op::Unwinds;
        let merges_accesses = self.target.has_fast_misaligned_accesses();
        let body = self.function[handler].body.take();
        self.current = handler;
        // Memory has not changed since these.
        let mut fresh_loads = SmallVec::<[Value; MAX_FRESH_LOADS]>::new();
        let mut stores = StoreWindow::default();
        for index in 0..body.len(&self.function.lists) {
            let value = self.enter(body.as_slice(&self.function.lists)[index]);
            let inst = self.function[value];
            if merges_accesses && inst.op.is(Traits::READS | Traits::WRITES | Traits::EXIT) {
                stores.make_way(self, value);
                if inst.has_effect() || fresh_loads.len() == MAX_FRESH_LOADS {
                    fresh_loads.clear();
                }
                fresh_loads.extend((inst.op == Op::Load && !inst.has_effect()).then_some(value));
            }
            let first_new = self.function.insts.next_key();
            let new = match inst.op {
                Op::Or if merges_accesses => self.combine_loads(value, &mut fresh_loads),
                Op::Icmp => self.test_for_one_bit(inst).or_else(|| self.test_of_comparison(inst)),
                Op::Call if merges_accesses && !ends_with_call => self.compare_inline(inst),
                _ => None,
            };
            match new {
                Some(new) => self.redefine(value, new, first_new),
                None => self.keep(value),
            }
        }
    }

    pub fn pointer_to(&mut self, address: Address) -> Value {
        self.offset(address.base, address.offset as u64)
    }

    fn combine_loads(
        &mut self,
        value: Value,
        fresh_loads: &mut SmallVec<[Value; MAX_FRESH_LOADS]>,
    ) -> Option<Value> {
        let origins = Tracer { function: self.function, fresh_loads, visits: 0 }.trace(value)?;
        let skipped = origins.iter().position(Option::is_some)?;
        let loaded = &origins[skipped..=origins.iter().rposition(Option::is_some)?];
        let ty = Type::int(8 * loaded.len() as u32).filter(|&ty| ty != Type::I8)?;
        let (first, last) = (loaded[0]?, loaded[loaded.len() - 1]?);
        let step = if first.offset < last.offset { 1 } else { -1 };
        if !loaded
            .iter()
            .zip(0..)
            .all(|(&byte, index)| byte == Some(Address { offset: first.offset + step * index, ..first }))
        {
            return None;
        }
        let pointer = self.pointer_to(if step > 0 { first } else { last });
        let word = self.load(ty, pointer, 0, Access::PLAIN);
        if fresh_loads.len() < MAX_FRESH_LOADS {
            // It may yet become part of a wider one.
            fresh_loads.push(word);
        }
        let word = if step > 0 { word } else { self.unary(Op::Bswap, word) };
        let word = self.cast(Op::Zext, self.type_of(value), word);
        Some(self.binary_with(Op::Shl, word, 8 * skipped as i128))
    }

    fn test_for_one_bit(&mut self, inst: Inst) -> Option<Value> {
        use IntCond::*;
        let count = self.function[inst.args[0]];
        let is_narrow_count = count.op == Op::Popcount && (8..=64).contains(&count.ty.bits());
        let (x, limit) = (count.args[0], self.constant(inst.args[1]).filter(|_| is_narrow_count)?);
        let (op, cond) = match (inst.get(), limit) {
            (Ult, 2) | (Ule, 1) => (Op::And, Eq),
            (Uge, 2) | (Ugt, 1) => (Op::And, Ne),
            (Eq, 1) => (Op::Xor, Ugt),
            (Ne, 1) => (Op::Xor, Ule),
            _ => return None,
        };
        let below = self.binary_with(Op::Add, x, -1);
        let mixed = self.binary(op, x, below);
        Some(if op == Op::And { self.icmp_with(cond, mixed, 0) } else { self.icmp(cond, mixed, below) })
    }

    /// An inline `bcmp` leaves a comparison that is widened only to be compared with 0.
    fn test_of_comparison(&mut self, inst: Inst) -> Option<Value> {
        let widened = Some(self.function[inst.args[0]]).filter(|widened| widened.op == Op::Zext)?;
        let inner = Some(self.function[widened.args[0]]).filter(|inner| inner.op == Op::Icmp)?;
        let cond = match (inst.get(), self.constant(inst.args[1])?) {
            (IntCond::Ne, 0) => inner.get(),
            (IntCond::Eq, 0) => inner.get::<IntCond>().negated(),
            _ => return None,
        };
        Some(self.icmp(cond, inner.args[0], inner.args[1]))
    }

    fn compare_inline(&mut self, call: Inst) -> Option<Value> {
        let comparison = comparison(self.module, self.function, &call)?;
        let [first, second] = [1, 2].map(|index| call.list.as_slice(&self.function.lists)[index]);
        Some(match comparison {
            Comparison::Order(length) => self.order_blocks(first, second, length),
            Comparison::Equality(length) => {
                let differs = self.blocks_differ(first, second, length);
                self.cast(Op::Zext, Type::I32, differs)
            }
        })
    }
}

struct Tracer<'a> {
    function: &'a Function,
    fresh_loads: &'a [Value],
    visits: u32,
}

impl Tracer<'_> {
    fn trace(&mut self, value: Value) -> Option<Origins> {
        let inst = &self.function[value];
        let ([x, y, _], width) = (inst.args, inst.ty.bytes() as usize);
        self.visits += 1;
        if self.visits > MAX_VISITS || inst.ty == Type::I1 || width > 8 {
            return None;
        }
        let mut origins = Origins::default();
        match inst.op {
            Op::Load if self.fresh_loads.contains(&value) => {
                let start = Address::of(self.function, x);
                origins[..width]
                    .iter_mut()
                    .zip(start.offset..)
                    .for_each(|(byte, offset)| *byte = Some(Address { offset, ..start }));
            }
            Op::Zext => origins = self.trace(x)?,
            Op::Bswap => {
                origins = self.trace(x)?;
                origins[..width].reverse();
            }
            Op::Shl => {
                let count = usize::try_from(self.function.as_int(y)?)
                    .ok()
                    .filter(|count| count % 8 == 0 && count / 8 < width)?
                    / 8;
                origins[count..width].copy_from_slice(&self.trace(x)?[..width - count]);
            }
            Op::Or => {
                for (byte, (left, right)) in
                    origins.iter_mut().zip(self.trace(x)?.into_iter().zip(self.trace(y)?))
                {
                    *byte = (left.is_none() || right.is_none()).then_some(left.or(right))?;
                }
            }
            _ => return None,
        }
        Some(origins)
    }
}
