//! What passes ask about vectors: the lanes of constants, and where a lane or a byte comes from.

use crate::{Class, Function, Inst, Op, Type, Value};

/// The bytes of every vector.
pub const BYTES: usize = 16;
/// How far back the search for zeros goes.
const MAX_DEPTH: u32 = 2;

#[doc(hidden)]
impl Op {
    /// What a `reduce_` operation does to each two lanes.
    pub fn reduced(self) -> Option<Op> {
        Some(match self {
            Op::ReduceAdd => Op::Add,
            Op::ReduceSmin => Op::Smin,
            Op::ReduceSmax => Op::Smax,
            Op::ReduceUmin => Op::Umin,
            Op::ReduceUmax => Op::Umax,
            _ => return None,
        })
    }
}

impl Inst {
    /// A constant with these bits in every lane. A scalar is its one lane.
    #[inline]
    pub fn splat(ty: Type, bits: u128) -> Inst {
        if ty.is_vector() { Inst::from_lanes(ty, |_| bits) } else { Inst::number(ty, bits) }
    }

    /// A constant, from the bits of each lane.
    pub fn from_lanes(ty: Type, mut bits: impl FnMut(usize) -> u128) -> Inst {
        let (width, mask) = (ty.lane().bits() as usize, ty.lane().mask());
        Inst::number(ty, (0..ty.lane_count()).map(|lane| (bits(lane) & mask) << (lane * width)).sum())
    }

    /// One lane of a `Vector`, as a scalar constant.
    #[doc(hidden)]
    pub fn lane(&self, index: usize) -> Inst {
        Inst::number(self.ty.lane(), self.bits() >> (index * self.ty.lane().bits() as usize))
    }

    /// The bits of every lane, if it is a `Vector` and they are all the same.
    #[inline]
    #[doc(hidden)]
    pub fn uniform_bits(&self) -> Option<u128> {
        (self.op == Op::Vector && self.bits().rotate_left(self.ty.lane().bits()) == self.bits())
            .then(|| self.bits() & self.ty.lane().mask())
    }

    /// Whether it looks at lanes, and does not just move a vector whole as `load` and `select` do.
    #[inline]
    #[doc(hidden)]
    pub fn works_on_lanes(&self) -> bool {
        self.op.needs_vectors()
            || self.ty.is_vector() && matches!(self.op.info().operands, [Class::Ints | Class::Floats, ..])
    }
}

/// Where one lane of a vector is found.
pub enum Source {
    Scalar(Value),
    /// In the same lane of this vector.
    Vector(Value),
}

#[doc(hidden)]
impl Function {
    /// Follows a lane back through the instructions that only put scalars into vectors.
    pub fn lane_source(&mut self, mut vector: Value, lane: usize) -> Source {
        for _ in 0..=BYTES {
            let inst = self[vector];
            return Source::Scalar(match inst.op {
                Op::Vector => self.constant(inst.lane(lane)),
                Op::Poison | Op::Undef => self.constant(Inst::new(inst.op, inst.ty.lane(), &[])),
                Op::Splat => inst.args[0],
                Op::InsertLane if inst.attribute == lane as u64 => inst.args[1],
                Op::InsertLane => {
                    vector = inst.args[0];
                    continue;
                }
                _ => break,
            });
        }
        Source::Vector(vector)
    }

    /// The vector whose bits a value is, under whatever type.
    #[inline]
    pub fn past_vector_cast(&self, value: Value) -> Value {
        let inst = &self[value];
        if inst.op == Op::Bitcast && self[inst.args[0]].ty.is_vector() { inst.args[0] } else { value }
    }

    /// The vector whose upper half a value has as its lower.
    pub fn upper_half_source(&self, value: Value) -> Option<Value> {
        let mut shuffle = (self[value].op == Op::Shuffle).then(|| Shuffle::of(self, &self[value]))?;
        shuffle.picks[BYTES / 2..].fill(None);
        shuffle.fits(BYTES / 2, |_| 1).map(|[source, _]| source)
    }

    /// Whether each lane of an `i64x2` is known to fit in 32 bits.
    pub fn has_clear_upper_words(&self, value: Value) -> bool {
        self.zero_bytes(value, MAX_DEPTH) & 0xf0f0 == 0xf0f0
    }

    /// A bit for each byte of a vector that is known to be 0.
    fn zero_bytes(&self, value: Value, depth: u32) -> u16 {
        let inst = &self[self.past_vector_cast(value)];
        let width = inst.ty.lane().bytes() as usize;
        let each = |is_zero: &dyn Fn(usize) -> bool| {
            (0..BYTES).filter(|&byte| is_zero(byte)).map(|byte| 1 << byte).sum()
        };
        match inst.op {
            Op::Vector => each(&|byte| inst.bits().to_le_bytes()[byte] == 0),
            Op::Zext => each(&|byte| byte % width >= self[inst.args[0]].ty.lane().bytes() as usize),
            Op::Lshr if let Some(count) = self[inst.args[1]].uniform_bits() => {
                each(&|byte| byte % width + count as usize / 8 % width >= width)
            }
            Op::And if depth > 0 => {
                self.zero_bytes(inst.args[0], depth - 1) | self.zero_bytes(inst.args[1], depth - 1)
            }
            Op::Shuffle if depth > 0 => {
                let shuffle = Shuffle::of(self, inst);
                let [first, second] =
                    shuffle.inputs.map(|input| u32::from(self.zero_bytes(input, depth - 1)));
                each(&|byte| {
                    shuffle.picks[byte].is_some_and(|from| (second << BYTES | first) >> from & 1 != 0)
                })
            }
            _ => 0,
        }
    }

    /// Whether it is a vector constant with these bits.
    #[inline]
    pub fn is_vector_of(&self, value: Value, bits: u128) -> bool {
        self[value].op == Op::Vector && self[value].bits() == bits
    }
}

/// A shuffle by bytes, whatever the type of its lanes.
#[derive(Clone, Copy)]
pub struct Shuffle {
    pub inputs: [Value; 2],
    /// For each byte of the result, one of the inputs' 32, unless any will do.
    pub picks: [Option<u8>; BYTES],
    /// Which inputs are all zeros, so that one of their bytes is as good as another.
    pub is_zero: [bool; 2],
}

impl Shuffle {
    /// `pick` gives, for each lane of `width` bytes, a lane of the two inputs. If only one input is
    /// needed, it becomes both. A constant one goes second.
    pub fn new(
        function: &Function,
        inputs: [Value; 2],
        width: usize,
        pick: impl Fn(usize) -> Option<usize>,
    ) -> Shuffle {
        let is_vague = |input: Value| matches!(function[input].op, Op::Poison | Op::Undef);
        let mut picks: [Option<u8>; BYTES] = std::array::from_fn(|byte| {
            let from = pick(byte / width).filter(|&lane| lane < 2 * BYTES / width)? * width + byte % width;
            (!is_vague(inputs[from / BYTES])).then_some(from as u8)
        });
        let is_used = |input| picks.iter().flatten().any(|&from| usize::from(from) / BYTES == input);
        let (inputs, kept, flipped) = match inputs {
            [first, second] if first == second || !is_used(1) => ([first; 2], 15, 0),
            [_, second] if !is_used(0) => ([second; 2], 15, 0),
            [first, second] if function[first].op == Op::Vector => ([second, first], 31, 16),
            _ => (inputs, 31, 0),
        };
        picks.iter_mut().flatten().for_each(|from| *from = *from & kept ^ flipped);
        Shuffle { inputs, picks, is_zero: inputs.map(|input| function.is_vector_of(input, 0)) }
    }

    /// What a `shuffle` instruction does.
    pub fn of(function: &Function, inst: &Inst) -> Shuffle {
        let ([first, second, _], order) = (inst.args, function[inst.args[2]].bits().to_le_bytes());
        let width = inst.ty.lane().bytes() as usize;
        Shuffle::new(function, [first, second], width, |lane| {
            let bytes = &order[lane * width..][..width];
            bytes[1..].iter().all(|&byte| byte == 0).then_some(bytes[0].into())
        })
    }

    pub fn has_one_input(&self) -> bool {
        self.inputs[0] == self.inputs[1]
    }

    /// Where a lane of so many bytes takes the first byte that it needs, counted in such lanes.
    pub fn pick(&self, width: usize, lane: usize) -> Option<usize> {
        self.picks[lane * width..][..width].iter().flatten().next().map(|&from| usize::from(from) / width)
    }

    /// The operands with which a fixed shuffle does this one. `pattern` gives, for each lane of `width`
    /// bytes, a lane of those operands.
    pub fn fits(&self, width: usize, pattern: impl Fn(usize) -> usize) -> Option<[Value; 2]> {
        let mut chosen = [None; 2];
        for (byte, pick) in self.picks.iter().enumerate() {
            let Some(from) = pick.map(usize::from) else { continue };
            let (found, input) = (pattern(byte / width) * width + byte % width, from / BYTES);
            let is_in_place = found % BYTES == from % BYTES || self.is_zero[input];
            if !is_in_place || *chosen[found / BYTES].get_or_insert(input) != input {
                return None;
            }
        }
        Some([chosen[0].or(chosen[1]), chosen[1].or(chosen[0])].map(|input| self.inputs[input.unwrap_or(0)]))
    }

    /// The bytes of the widest lanes that it moves whole.
    pub fn width(&self) -> usize {
        let is_whole = |&width: &usize| {
            self.picks.iter().enumerate().all(|(byte, pick)| {
                let first = self.pick(width, byte / width).unwrap_or(0) * width;
                pick.is_none_or(|from| usize::from(from) == first + byte % width)
            })
        };
        [8, 4, 2].into_iter().find(is_whole).unwrap_or(1)
    }

    /// Its input, if it moves nothing.
    pub fn as_identity(&self) -> Option<Value> {
        self.fits(1, |byte| byte).map(|[input, _]| input)
    }

    /// The operands whose lower lanes, or upper lanes if `half` is 1, it interleaves.
    pub fn as_zip(&self, width: usize, half: usize) -> Option<[Value; 2]> {
        let count = BYTES / width;
        self.fits(width, |lane| lane % 2 * count + half * count / 2 + lane / 2)
    }

    /// The operands whose even lanes, or odd lanes if `parity` is 1, it gathers.
    pub fn as_unzip(&self, width: usize, parity: usize) -> Option<[Value; 2]> {
        self.fits(width, |lane| 2 * lane + parity)
    }

    /// The operands of which it takes sixteen bytes in a row, and where those start.
    pub fn as_window(&self) -> Option<([Value; 2], usize)> {
        (1..BYTES).find_map(|start| Some((self.fits(1, |byte| start + byte)?, start)))
    }
}
