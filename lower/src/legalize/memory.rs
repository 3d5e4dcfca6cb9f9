//! Blocks of memory: short copies and fills inline, the rest by calls, and the parts of C structs.
//!
//! No access touches a byte outside its block.

use super::StructPart;
use super::rewriter::Rewriter;
use nilas_ir::{Access, Inst, IntCond, Op, Type, Value};
use smallvec::SmallVec;

/// A block that takes more accesses of the widest type than this is left to the C library.
const MAX_INLINE_ACCESSES: u64 = 8;

#[derive(Clone, Copy)]
struct Chunk {
    offset: u64,
    ty: Type,
}

#[derive(Clone, Copy, PartialEq)]
enum Tail {
    /// One last access may cover some bytes a second time.
    Overlapping,
    Disjoint,
}

fn chunks(length: u64, widest: Type, tail: Tail) -> SmallVec<[Chunk; 12]> {
    let (mut chunks, mut done) = (SmallVec::new(), 0);
    while done < length {
        let left = length - done;
        let covering = left.next_power_of_two();
        let bytes =
            if tail == Tail::Overlapping && covering <= length { covering } else { 1 << left.ilog2() };
        let ty = if bytes < widest.bytes().into() {
            Type::int(8 * bytes as u32).unwrap_or(widest)
        } else {
            widest
        };
        let offset = done.min(length - u64::from(ty.bytes()));
        chunks.push(Chunk { offset, ty });
        done = offset + u64::from(ty.bytes());
    }
    chunks
}

impl Rewriter<'_> {
    /// Expands `copy`, `move` or `fill`.
    pub fn expand_block(&mut self, inst: Inst) {
        let ([to, source, length], access) = (inst.args, inst.get::<Access>());
        let is_computed_fill = inst.op == Op::Fill && self.constant(source).is_none();
        let widest = if is_computed_fill { Type::I64 } else { self.target.copy_type() };
        let limit = MAX_INLINE_ACCESSES * u64::from(widest.bytes());
        let Some(length) = self.constant(length).filter(|&length| length <= limit.into()) else {
            if self.module.runtime.forbids_runtime_calls {
                return self.loop_over_bytes(inst);
            }
            let (name, source) = match inst.op {
                Op::Copy => ("memcpy", source),
                Op::Move => ("memmove", source),
                _ => ("memset", self.cast(Op::Zext, Type::I32, source)),
            };
            self.call_runtime(name, &[to, source, length], Type::VOID);
            return;
        };
        let chunks = chunks(
            length as u64,
            widest,
            if access.is_volatile || !self.target.has_fast_misaligned_accesses() {
                Tail::Disjoint
            } else {
                Tail::Overlapping
            },
        );
        if inst.op == Op::Fill {
            return self.fill_chunks(to, source, &chunks, access);
        }
        // Where the two may overlap, every load comes before the first store.
        for batch in chunks.chunks(if inst.op == Op::Move { usize::MAX } else { 2 }) {
            let values: SmallVec<[Value; 12]> =
                batch.iter().map(|chunk| self.load(chunk.ty, source, chunk.offset, access)).collect();
            batch.iter().zip(values).for_each(|(chunk, value)| self.store(to, chunk.offset, value, access));
        }
    }

    fn fill_chunks(&mut self, to: Value, byte: Value, chunks: &[Chunk], access: Access) {
        const EVERY_BYTE: u128 = u128::MAX / 0xff;
        let mut word = None;
        for chunk in chunks {
            let value = if let Some(byte) = self.constant(byte) {
                self.function.constant(Inst::number(chunk.ty, byte * EVERY_BYTE))
            } else {
                // The first chunk is the widest.
                let word = *word.get_or_insert_with(|| {
                    let byte = self.cast(Op::Zext, chunk.ty, byte);
                    self.binary_with(Op::Mul, byte, EVERY_BYTE as i128)
                });
                self.cast(Op::Trunc, chunk.ty, word)
            };
            self.store(to, chunk.offset, value, access);
        }
    }

    pub fn copy(&mut self, to: Value, from: Value, bytes: u64) {
        let bytes = self.int(Type::I64, bytes.into());
        self.expand_block(Inst::new(Op::Copy, Type::VOID, &[to, from, bytes]).with(Access::PLAIN));
    }

    /// Whether two short blocks differ in some byte.
    pub fn blocks_differ(&mut self, first: Value, second: Value, length: u64) -> Value {
        let chunks = chunks(length, Type::I64, Tail::Overlapping);
        let ty = chunks.first().map_or(Type::I32, |widest| widest.ty);
        let mut differences = self.int(ty, 0);
        for chunk in &chunks {
            let [x, y] = [first, second].map(|block| self.load(chunk.ty, block, chunk.offset, Access::PLAIN));
            if chunks.len() == 1 {
                return self.icmp(IntCond::Ne, x, y);
            }
            let difference = self.binary(Op::Xor, x, y);
            let difference = self.cast(Op::Zext, ty, difference);
            differences = self.binary(Op::Or, differences, difference);
        }
        self.icmp_with(IntCond::Ne, differences, 0)
    }

    /// -1, 0 or 1, by the first byte in which two short blocks differ.
    pub fn order_blocks(&mut self, first: Value, second: Value, length: u64) -> Value {
        let chunks = chunks(length, Type::I64, Tail::Overlapping);
        let ty = if length < 8 { Type::I32 } else { Type::I64 };
        let mut deciding: Option<[Value; 2]> = None;
        for chunk in chunks.iter().rev() {
            let words = [first, second].map(|block| {
                let word = self.load(chunk.ty, block, chunk.offset, Access::PLAIN);
                let word = if chunk.ty == Type::I8 { word } else { self.unary(Op::Bswap, word) };
                self.cast(Op::Zext, ty, word)
            });
            deciding = Some(deciding.map_or(words, |later| {
                let differs = self.icmp(IntCond::Ne, words[0], words[1]);
                [0, 1].map(|side| self.select(differs, words[side], later[side]))
            }));
        }
        let Some([x, y]) = deciding else { return self.int(Type::I32, 0) };
        let [above, below] = [IntCond::Ugt, IntCond::Ult].map(|cond| {
            let holds = self.icmp(cond, x, y);
            self.cast(Op::Zext, Type::I32, holds)
        });
        self.binary(Op::Sub, above, below)
    }

    /// Loads a register's worth of the `size` bytes at `base`.
    pub fn load_part(&mut self, base: Value, size: u64, part: StructPart) -> Value {
        let start = u64::from(part.offset);
        let Some(int) = ragged_type(size, part) else {
            return self.load(part.ty, base, start, Access::PLAIN);
        };
        let mut word = self.int(int, 0);
        for chunk in chunks(size - start, Type::I64, Tail::Disjoint) {
            let piece = self.load(chunk.ty, base, start + chunk.offset, Access::PLAIN);
            let piece = self.cast(Op::Zext, int, piece);
            let piece = self.binary_with(Op::Shl, piece, 8 * i128::from(chunk.offset));
            word = self.binary(Op::Or, word, piece);
        }
        self.cast(Op::Bitcast, part.ty, word)
    }

    pub fn store_part(&mut self, base: Value, size: u64, part: StructPart, value: Value) {
        let start = u64::from(part.offset);
        let Some(int) = ragged_type(size, part) else { return self.store(base, start, value, Access::PLAIN) };
        let word = self.cast(Op::Bitcast, int, value);
        for chunk in chunks(size - start, Type::I64, Tail::Disjoint) {
            let piece = self.binary_with(Op::Lshr, word, 8 * i128::from(chunk.offset));
            let piece = self.cast(Op::Trunc, chunk.ty, piece);
            self.store(base, start + chunk.offset, piece, Access::PLAIN);
        }
    }
}

/// The integer type in which to assemble a part that reaches past the end of its struct.
fn ragged_type(size: u64, part: StructPart) -> Option<Type> {
    if u64::from(part.offset + part.ty.bytes()) <= size { None } else { Type::int(part.ty.bits()) }
}
