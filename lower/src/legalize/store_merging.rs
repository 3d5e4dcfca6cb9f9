//! Merges stores to adjacent bytes, where they store constants or the pieces of one value.
//!
//! A window holds stores to distinct bytes off one base, with no other access between them. So they
//! may all happen where it ends.

use super::idioms::Address;
use super::rewriter::Rewriter;
use nilas_ir::{Access, Function, Inst, Op, Type, Value};
use smallvec::SmallVec;

const MAX_WINDOW: usize = 32;

#[derive(Default)]
pub(super) struct StoreWindow {
    stores: SmallVec<[Store; 8]>,
    /// The index of the first in the new body.
    start: usize,
}

#[derive(Clone, Copy)]
struct Store {
    inst: Value,
    address: Address,
    bytes: i64,
    content: Option<Content>,
}

#[derive(Clone, Copy, PartialEq)]
enum Content {
    Constant(u128),
    /// The bytes of a value, from this one up.
    Piece {
        whole: Value,
        first_byte: i64,
    },
}

#[inline]
pub(super) fn is_mergeable(function: &Function, store: &Inst) -> bool {
    matches!(function[store.args[1]].op, Op::Int | Op::Float | Op::Trunc)
}

fn content(function: &Function, value: Value) -> Option<Content> {
    let inst = &function[value];
    match inst.op {
        Op::Int | Op::Float if inst.ty.bytes() <= 8 => Some(Content::Constant(inst.bits())),
        Op::Trunc if inst.ty != Type::I1 && function[inst.args[0]].ty != Type::I128 => {
            let source = &function[inst.args[0]];
            let spare_bits = i64::from(source.ty.bits() - inst.ty.bits());
            let shift =
                matches!(source.op, Op::Lshr | Op::Ashr).then(|| function.as_int(source.args[1])).flatten();
            Some(match shift.filter(|shift| shift % 8 == 0 && (0..=spare_bits).contains(shift)) {
                Some(shift) => Content::Piece { whole: source.args[0], first_byte: shift / 8 },
                None => Content::Piece { whole: inst.args[0], first_byte: 0 },
            })
        }
        _ => None,
    }
}

impl Store {
    fn end(&self) -> i64 {
        self.address.offset + self.bytes
    }

    fn is_beside(&self, other: &Store) -> bool {
        self.address.base == other.address.base
            && (self.end() <= other.address.offset || other.end() <= self.address.offset)
    }
}

impl StoreWindow {
    /// Is told of each instruction that touches memory or ends the handler, before it is emitted.
    pub fn make_way(&mut self, out: &mut Rewriter, value: Value) {
        let inst = out.function[value];
        let store = (inst.op == Op::Store && inst.get::<Access>().is_plain()).then(|| Store {
            inst: value,
            address: Address::of(out.function, inst.args[0]),
            bytes: out.type_of(inst.args[1]).bytes().into(),
            content: content(out.function, inst.args[1]),
        });
        if self.stores.len() == MAX_WINDOW
            || !store.is_some_and(|new| self.stores.iter().all(|old| old.is_beside(&new)))
        {
            self.close(out);
        }
        if self.stores.is_empty() {
            self.start = out.function.body(out.current).len();
        }
        self.stores.extend(store);
    }

    fn close(&mut self, out: &mut Rewriter) {
        self.stores.sort_unstable_by_key(|store| store.address.offset);
        let (mut merged, mut rest) = (SmallVec::<[Value; 8]>::new(), &self.stores[..]);
        while rest.len() > 1 {
            let adjacent =
                1 + rest.windows(2).take_while(|pair| pair[0].end() == pair[1].address.offset).count();
            let count = (2..=adjacent).rev().find(|&count| merge(out, &rest[..count]).is_some());
            merged.extend(rest[..count.unwrap_or(0)].iter().map(|store| store.inst));
            rest = &rest[count.unwrap_or(1)..];
        }
        self.stores.clear();
        if !merged.is_empty() {
            let tail: SmallVec<[Value; 32]> = out.function.body(out.current)[self.start..].into();
            out.function.handlers[out.current].body.truncate(self.start, &mut out.function.lists);
            tail.into_iter().filter(|value| !merged.contains(value)).for_each(|value| out.keep(value));
        }
    }
}

/// Emits one store for all of these adjacent ones, if there is one.
fn merge(out: &mut Rewriter, stores: &[Store]) -> Option<()> {
    let (first, last) = (stores[0], stores[stores.len() - 1]);
    let (bytes, place) =
        (last.end() - first.address.offset, |store: &Store| store.address.offset - first.address.offset);
    let is_zero = |store: &Store| store.content == Some(Content::Constant(0));
    let widest = out.target.copy_type();
    let value = if bytes == i64::from(widest.bytes()) && stores.iter().all(is_zero) {
        out.function.constant(Inst::number(widest, 0))
    } else {
        let ty = Type::int(8 * bytes as u32).filter(|_| bytes <= 8)?;
        match (first.content?, last.content?) {
            (Content::Piece { whole, first_byte }, Content::Piece { first_byte: last_byte, .. }) => {
                let step = if first_byte < last_byte { 1 } else { -1 };
                let is_in_line = |store: &Store| {
                    store.content
                        == Some(Content::Piece { whole, first_byte: first_byte + step * place(store) })
                        && (step > 0 || store.bytes == 1)
                };
                stores.iter().all(is_in_line).then_some(())?;
                let shifted = out.binary_with(Op::Lshr, whole, (8 * first_byte.min(last_byte)).into());
                let word = out.cast(Op::Trunc, ty, shifted);
                if step > 0 { word } else { out.unary(Op::Bswap, word) }
            }
            _ => {
                let placed = stores.iter().map(|store| match store.content {
                    Some(Content::Constant(bits)) => Some(bits << (8 * place(store))),
                    _ => None,
                });
                out.function.constant(Inst::number(ty, placed.sum::<Option<u128>>()?))
            }
        }
    };
    let pointer = out.pointer_to(first.address);
    out.store(pointer, 0, value, Access::PLAIN);
    Some(())
}
