//! Which operations on lanes NEON has, and the Rust that `vectors.isle` declares.

use crate::operands::Selector;
use crate::regs::NAMES;
use nilas_ir::vector::{BYTES, Shuffle};
use nilas_ir::{FloatCond, Function, Inst, IntCond, Op, Type, Value};
use nilas_isa::{Reg, Text, put};
use nilas_lower::vectors::{Native, lanes::*};

nilas_isa::variants! {
    /// An instruction's name.
    Neon {
        Add, Sub, Mul, Neg, Abs, Smin, Smax, Umin, Umax, Sqadd, Uqadd, Sqsub, Uqsub, Urhadd,
        And, Orr, Eor, Bic, Mvn, Bsl, Clz, Cnt, Rbit, Shl, Ushr, Sshr, Ushl, Sshl,
        Cmeq, Cmgt, Cmge, Cmlt, Cmhi, Cmhs, Cmtst, Fcmeq, Fcmgt, Fcmge,
        Fadd, Fsub, Fmul, Fdiv, Fminnm, Fmaxnm, Fmla, Fneg, Fabs, Fsqrt, Frintn, Frintm, Frintp, Frintz,
        Scvtf, Ucvtf, Fcvtzs, Fcvtzu, Fcvtl, Fcvtn, Uxtl, Sxtl, Umull, Smull, Umlal, Smlal, Uaddw, Saddw, Usra, Ssra, Mla, Mls, Xtn, Sqxtn, Sqxtun,
        Addv, Addp, Sminv, Smaxv, Uminv, Umaxv, Zip1, Zip2, Uzp1, Uzp2, Trn1, Trn2, Rev16, Rev32, Rev64, Movi, Mvni
    }
}

#[rustfmt::skip]
static TABLE: &[Native<Neon>] = {
    use {FloatCond::{Oeq, Oge, Ogt}, IntCond::*, Native as N, Neon as I, Op::*};
    &[
        N::new(Add, INTS, I::Add), N::new(Sub, INTS, I::Sub), N::new(Mul, UP_TO_32, I::Mul), N::new(Abs, INTS, I::Abs),
        N::new(And, INTS, I::And), N::new(Or, INTS, I::Orr), N::new(Xor, INTS, I::Eor),
        N::new(Smin, UP_TO_32, I::Smin), N::new(Smax, UP_TO_32, I::Smax),
        N::new(Umin, UP_TO_32, I::Umin), N::new(Umax, UP_TO_32, I::Umax),
        N::new(SaddSat, INTS, I::Sqadd), N::new(UaddSat, INTS, I::Uqadd),
        N::new(SsubSat, INTS, I::Sqsub), N::new(UsubSat, INTS, I::Uqsub), N::new(Uavg, UP_TO_32, I::Urhadd),
        N::new(Clz, UP_TO_32, I::Clz), N::new(Popcount, ONLY_8, I::Cnt), N::new(Bitreverse, ONLY_8, I::Rbit),
        N::int_comparison(Eq, INTS, I::Cmeq), N::int_comparison(Sgt, INTS, I::Cmgt), N::int_comparison(Sge, INTS, I::Cmge),
        N::int_comparison(Ugt, INTS, I::Cmhi), N::int_comparison(Uge, INTS, I::Cmhs),
        N::float_comparison(Oeq, I::Fcmeq), N::float_comparison(Ogt, I::Fcmgt), N::float_comparison(Oge, I::Fcmge),
        N::new(Fadd, FLOATS, I::Fadd), N::new(Fsub, FLOATS, I::Fsub), N::new(Fmul, FLOATS, I::Fmul),
        N::new(Fdiv, FLOATS, I::Fdiv), N::new(Fmin, FLOATS, I::Fminnm), N::new(Fmax, FLOATS, I::Fmaxnm),
        N::new(Fneg, FLOATS, I::Fneg), N::new(Fabs, FLOATS, I::Fabs), N::new(Sqrt, FLOATS, I::Fsqrt),
        N::new(Nearest, FLOATS, I::Frintn), N::new(Floor, FLOATS, I::Frintm),
        N::new(Ceil, FLOATS, I::Frintp), N::new(Ftrunc, FLOATS, I::Frintz),
        N::new(Sitof, ONLY_32, I::Scvtf).to(Type::F32X4), N::new(Sitof, ONLY_64, I::Scvtf).to(Type::F64X2),
        N::new(Uitof, ONLY_32, I::Ucvtf).to(Type::F32X4), N::new(Uitof, ONLY_64, I::Ucvtf).to(Type::F64X2),
        N::new(Ftosi, SINGLES, I::Fcvtzs).to(Type::I32X4), N::new(Ftosi, DOUBLES, I::Fcvtzs).to(Type::I64X2),
        N::new(Ftoui, SINGLES, I::Fcvtzu).to(Type::I32X4), N::new(Ftoui, DOUBLES, I::Fcvtzu).to(Type::I64X2),
        N::new(Fconvert, SINGLES, I::Fcvtl).to(Type::F64X2), N::new(Fconvert, DOUBLES, I::Fcvtn).to(Type::F32X4),
        N::new(Zext, UP_TO_32, I::Uxtl), N::new(Sext, UP_TO_32, I::Sxtl),
        N::new(Spack, FROM_16, I::Sqxtn), N::new(Upack, FROM_16, I::Sqxtun),
        N::new(ReduceAdd, UP_TO_32, I::Addv), N::new(ReduceAdd, ONLY_64, I::Addp),
        N::new(ReduceSmin, UP_TO_32, I::Sminv), N::new(ReduceSmax, UP_TO_32, I::Smaxv),
        N::new(ReduceUmin, UP_TO_32, I::Uminv), N::new(ReduceUmax, UP_TO_32, I::Umaxv),
    ]
};

/// A shuffle as one instruction. `size` is that of its lanes.
#[derive(Clone, Copy)]
pub enum Permutation {
    Unary {
        op: Neon,
        size: u8,
        x: Value,
    },
    Binary {
        op: Neon,
        size: u8,
        x: Value,
        y: Value,
    },
    /// The lower half of each lane of twice the size.
    Narrow {
        size: u8,
        x: Value,
    },
    Spread {
        size: u8,
        x: Value,
        lane: i64,
    },
    Window {
        x: Value,
        y: Value,
        start: i64,
    },
    Replace {
        size: u8,
        x: Value,
        to: i64,
        y: Value,
        from: i64,
    },
}

/// The narrow operands of a product, as the lower or the upper halves of vectors.
#[derive(Clone, Copy)]
pub enum Factors {
    Lower { size: u8, x: Value, y: Factor },
    Upper { size: u8, x: Value, y: Factor },
}

#[derive(Clone, Copy)]
pub enum Factor {
    Lanes { x: Value },
    Number { bits: u128 },
}

/// A product of an extension and another of its kind, or a number that would survive it.
fn long_product(function: &Function, inst: &Inst) -> Option<(Neon, Factors)> {
    let [first, second] = (inst.op == Op::Mul).then(|| [0, 1].map(|index| &function[inst.args[index]]))?;
    let (op, x) = match first.op {
        Op::Zext => (Neon::Umull, first.args[0]),
        Op::Sext => (Neon::Smull, first.args[0]),
        _ => return None,
    };
    let (ty, upper_x) = (function[x].ty, function.upper_half_source(x));
    let (y, upper_y) = if second.op == first.op {
        let y = second.args[0];
        (Factor::Lanes { x: y }, function.upper_half_source(y).map(|x| Factor::Lanes { x }))
    } else {
        let narrow = Inst::splat(ty, second.uniform_bits()?);
        let read = |constant: &Inst| {
            if op == Neon::Smull { constant.lane(0).signed() as u128 } else { constant.lane(0).bits() }
        };
        let number = (read(&narrow) == read(second)).then_some(Factor::Number { bits: narrow.bits() })?;
        (number, Some(number))
    };
    let size = ty.lane().bytes() as u8;
    Some((
        op,
        upper_x.zip(upper_y).map_or(Factors::Lower { size, x, y }, |(x, y)| Factors::Upper { size, x, y }),
    ))
}

/// Whether the rules can select an operation on lanes.
pub fn has(function: &Function, inst: &Inst) -> bool {
    let [x, y, _] = inst.args;
    match inst.op {
        Op::Blend | Op::Splat | Op::ExtractLane | Op::InsertLane | Op::Lookup | Op::Fma => true,
        Op::Shl | Op::Lshr | Op::Ashr => true,
        Op::Shuffle => permutation(&Shuffle::of(function, inst)).is_some(),
        Op::Mul if inst.ty == Type::I64X2 => {
            long_product(function, inst).is_some()
                || function.has_clear_upper_words(x) && function.has_clear_upper_words(y)
        }
        _ => Native::find(TABLE, function, inst).is_some(),
    }
}

fn permutation(shuffle: &Shuffle) -> Option<Permutation> {
    let width = shuffle.width();
    let (size, count) = (width as u8, BYTES / width);
    let first = (0..count).find_map(|lane| shuffle.pick(width, lane))? % count;
    let binary = |op, inputs: Option<[Value; 2]>| inputs.map(|[x, y]| Permutation::Binary { op, size, x, y });
    let transpose = |parity| shuffle.fits(width, |lane| lane % 2 * count + lane / 2 * 2 + parity);
    let reverse = |op, group: usize| {
        let [x, _] = (group > width).then(|| shuffle.fits(width, |lane| lane ^ (group / width - 1)))??;
        Some(Permutation::Unary { op, size, x })
    };
    let is_narrowing = width < 8 && shuffle.has_one_input() && shuffle.pick(BYTES / 2, 1).is_none();
    None.or_else(|| {
        shuffle.fits(width, |_| first).map(|[x, _]| Permutation::Spread { size, x, lane: first as i64 })
    })
    .or_else(|| {
        is_narrowing.then(|| shuffle.as_unzip(width, 0))?.map(|[x, _]| Permutation::Narrow { size, x })
    })
    .or_else(|| {
        binary(Neon::Zip1, shuffle.as_zip(width, 0)).or_else(|| binary(Neon::Zip2, shuffle.as_zip(width, 1)))
    })
    .or_else(|| {
        binary(Neon::Uzp1, shuffle.as_unzip(width, 0))
            .or_else(|| binary(Neon::Uzp2, shuffle.as_unzip(width, 1)))
    })
    .or_else(|| binary(Neon::Trn1, transpose(0)).or_else(|| binary(Neon::Trn2, transpose(1))))
    .or_else(|| {
        reverse(Neon::Rev64, 8).or_else(|| reverse(Neon::Rev32, 4)).or_else(|| reverse(Neon::Rev16, 2))
    })
    .or_else(|| shuffle.as_window().map(|([x, y], start)| Permutation::Window { x, y, start: start as i64 }))
    .or_else(|| (0..count).find_map(|lane| replacement(shuffle, width, lane)))
}

/// All lanes but this one stay where they are.
fn replacement(shuffle: &Shuffle, width: usize, to: usize) -> Option<Permutation> {
    let count = BYTES / width;
    let from = shuffle.pick(width, to)? % count;
    let [x, y] = shuffle.fits(width, |lane| if lane == to { count + from } else { lane })?;
    Some(Permutation::Replace { size: width as u8, x, to: to as i64, y, from: from as i64 })
}

/// `shape` is a modifier of insts.rs.
pub fn print_register(text: &mut Text, reg: Reg, shape: char, size: u8) {
    let (name, index) = (NAMES[reg.index()], size.ilog2() as usize);
    let whole = [".16b", ".8h", ".4s", ".2d"];
    match shape {
        'T' => put!(*text, name, whole[index]),
        'W' => put!(*text, name, whole[index + 1]),
        'H' => put!(*text, name, [".8b", ".4h", ".2s"][index]),
        'E' => put!(*text, name, [".b", ".h", ".s", ".d"][index]),
        _ => put!(*text, '{', name, ".16b}"),
    }
}

impl Selector<'_> {
    pub fn neon(&self, value: Value) -> Option<Neon> {
        Native::find(TABLE, self.function(), &self.function()[value])
    }

    /// The size at which the table's instruction works. The bitwise ones know only bytes.
    pub fn neon_size(&self, op: &Neon, ty: Type) -> u8 {
        if matches!(op, Neon::And | Neon::Orr | Neon::Eor) { 1 } else { self.lane_size(ty) }
    }

    pub fn permutation(&self, value: Value) -> Option<Permutation> {
        permutation(&Shuffle::of(self.function(), &self.function()[value]))
    }

    pub fn long_product(&self, value: Value) -> Option<(Neon, Factors)> {
        long_product(self.function(), &self.function()[value])
    }

    pub fn accumulating(&self, product: &Neon) -> Neon {
        if *product == Neon::Umull { Neon::Umlal } else { Neon::Smlal }
    }

    pub fn upper_half(&self, value: Value) -> Option<Value> {
        self.function().upper_half_source(value)
    }

    pub fn is_reduction(&self, value: Value) -> Option<()> {
        self.function()[value].op.reduced().map(drop)
    }

    /// Matches what `movi` can make: the size of its lanes, and the number in each.
    pub fn short_vector(&self, bits: u128) -> Option<(u8, i64)> {
        let is_short = |ty: &Type| match Inst::number(*ty, bits).uniform_bits() {
            Some(_) if *ty == Type::I64X2 => bits.to_le_bytes().iter().all(|byte| matches!(byte, 0 | 0xff)),
            lane => lane.is_some_and(|lane| lane <= 0xff),
        };
        let ty = *INTS.iter().find(|ty| is_short(ty))?;
        Some((self.lane_size(ty), (bits & ty.lane().mask()) as i64))
    }

    /// Whether `shrn` can narrow lanes of this type to `size` bytes, after this shift.
    pub fn shifts_into_half(&self, size: u8, ty: Type, count: i64) -> Option<()> {
        (self.lane_size(ty) == 2 * size && count <= 8 * i64::from(size)).then_some(())
    }

    pub fn inverse_bits(&self, bits: u128) -> u128 {
        !bits
    }
}
