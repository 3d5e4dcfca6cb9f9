//! Which operations on lanes SSE has, and the Rust that `vectors.isle` declares.

use crate::operands::Selector;
use nilas_ir::vector::{BYTES, Shuffle};
use nilas_ir::{Access, Flags, FloatCond, Function, Inst, IntCond, Op, Traits, Type, Value};
use nilas_lower::vectors::{Native, lanes::*};

nilas_isa::variants! {
    /// The stem of an instruction's name. They stand in groups, by the kind of [`Sse::suffix`].
    Sse {
        Padd, Psub, Pmull, Pmulh, Pmulhu, Pmins, Pmaxs, Pminu, Pmaxu, Pabs, Padds, Paddus, Psubs, Psubus, Pavg,
        Psll, Psrl, Psra, Pcmpeq, Pcmpgt, Pshuf, Pshufl, Pshufh, Pblend, Pinsr, Pextr, Pmovmsk,
        Add, Sub, Mul, Div, Min, Max, Sqrt, Round, Shuf, Insert, Movmsk,
        Cmpeq, Cmplt, Cmple, Cmpunord, Cmpneq, Cmpnlt, Cmpnle, Cmpord,
        Punpckl, Punpckh, Pmovzx, Pmovsx, Pmadd, Pmulu,
        Packss, Packus,
        Pand, Pandn, Por, Pxor, Pslldq, Psrldq, Palignr, Movss, Movsd,
        Cvtdq2ps, Cvtdq2pd, Cvttps2dq, Cvttpd2dq, Cvtps2pd, Cvtpd2ps
    }
}

impl Sse {
    /// For operands whose lanes have so many bytes.
    pub fn suffix(self, size: u8) -> &'static str {
        let suffixes = match self {
            _ if self < Sse::Add => ["b", "w", "d", "q"],
            _ if self < Sse::Punpckl => ["", "", "ps", "pd"],
            _ if self < Sse::Packss => ["bw", "wd", "dq", "qdq"],
            _ if self < Sse::Pand => ["", "wb", "dw", ""],
            _ => return "",
        };
        suffixes[size.ilog2() as usize]
    }
}

/// Each has all that the earlier ones have.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Default)]
pub enum SseLevel {
    #[default]
    Sse2,
    Ssse3,
    Sse41,
    Sse42,
}

/// What each level adds.
#[rustfmt::skip]
static TABLES: [&[Native<Sse>]; 4] = {
    use {FloatCond::*, Native as N, Op::*, Sse::*};
    [
        &[
            N::new(Op::Add, INTS, Padd), N::new(Op::Sub, INTS, Psub),
            N::new(And, INTS, Pand), N::new(Or, INTS, Por), N::new(Xor, INTS, Pxor),
            N::new(Shl, FROM_16, Psll), N::new(Lshr, FROM_16, Psrl), N::new(Ashr, &[Type::I16X8, Type::I32X4], Psra),
            N::new(Op::Mul, ONLY_16, Pmull), N::new(Smulh, ONLY_16, Pmulh), N::new(Umulh, ONLY_16, Pmulhu),
            N::new(Smin, ONLY_16, Pmins), N::new(Smax, ONLY_16, Pmaxs),
            N::new(Umin, ONLY_8, Pminu), N::new(Umax, ONLY_8, Pmaxu),
            N::new(SaddSat, UP_TO_16, Padds), N::new(UaddSat, UP_TO_16, Paddus),
            N::new(SsubSat, UP_TO_16, Psubs), N::new(UsubSat, UP_TO_16, Psubus),
            N::new(Uavg, UP_TO_16, Pavg), N::new(Dot, ONLY_16, Pmadd),
            N::new(Spack, &[Type::I16X8, Type::I32X4], Packss), N::new(Upack, ONLY_16, Packus),
            N::new(Signs, ONLY_8, Pmovmsk), N::new(Signs, &[Type::I32X4, Type::I64X2], Movmsk),
            N::int_comparison(IntCond::Eq, UP_TO_32, Pcmpeq), N::int_comparison(IntCond::Sgt, UP_TO_32, Pcmpgt),
            N::new(Fadd, FLOATS, Sse::Add), N::new(Fsub, FLOATS, Sse::Sub), N::new(Fmul, FLOATS, Sse::Mul),
            N::new(Fdiv, FLOATS, Div), N::new(Op::Sqrt, FLOATS, Sse::Sqrt),
            N::float_comparison(Oeq, Cmpeq), N::float_comparison(Une, Cmpneq),
            N::float_comparison(Olt, Cmplt), N::float_comparison(Uge, Cmpnlt),
            N::float_comparison(Ole, Cmple), N::float_comparison(Ugt, Cmpnle),
            N::float_comparison(Ord, Cmpord), N::float_comparison(Uno, Cmpunord),
            N::new(Sitof, ONLY_32, Cvtdq2ps).to(Type::F32X4), N::new(Sitof, ONLY_32, Cvtdq2pd).to(Type::F64X2),
            N::new(Ftosi, SINGLES, Cvttps2dq).to(Type::I32X4), N::new(Ftosi, DOUBLES, Cvttpd2dq).to(Type::I32X4),
            N::new(Fconvert, SINGLES, Cvtps2pd).to(Type::F64X2), N::new(Fconvert, DOUBLES, Cvtpd2ps).to(Type::F32X4),
        ],
        &[N::new(Abs, UP_TO_32, Pabs), N::new(Lookup, ONLY_8, Pshuf)],
        &[
            N::new(Op::Mul, ONLY_32, Pmull), N::new(Upack, ONLY_32, Packus),
            N::new(Smin, UP_TO_32, Pmins), N::new(Smax, UP_TO_32, Pmaxs),
            N::new(Umin, UP_TO_32, Pminu), N::new(Umax, UP_TO_32, Pmaxu),
            N::new(Zext, UP_TO_32, Pmovzx), N::new(Sext, UP_TO_32, Pmovsx),
            N::new(Nearest, FLOATS, Round), N::new(Floor, FLOATS, Round),
            N::new(Ceil, FLOATS, Round), N::new(Ftrunc, FLOATS, Round),
            N::int_comparison(IntCond::Eq, ONLY_64, Pcmpeq),
        ],
        &[N::int_comparison(IntCond::Sgt, ONLY_64, Pcmpgt)],
    ]
};

/// A shuffle as one instruction. `size` is that of its lanes, and `how` its immediate.
#[derive(Clone, Copy)]
pub enum Permutation {
    Unary { op: Sse, size: u8, x: Value, how: i64 },
    Shift { op: Sse, x: Value, count: i64 },
    Binary { op: Sse, size: u8, x: Value, y: Value },
    Merge { op: Sse, x: Value, y: Value },
    BinaryWith { op: Sse, size: u8, x: Value, y: Value, how: i64 },
}

impl SseLevel {
    /// The level that a feature stands for.
    pub fn named(feature: &str) -> SseLevel {
        match feature {
            "ssse3" => SseLevel::Ssse3,
            "sse4.1" => SseLevel::Sse41,
            "sse4.2" => SseLevel::Sse42,
            _ => SseLevel::Sse2,
        }
    }

    /// Whether the rules can select an operation on lanes.
    pub fn has(self, function: &Function, inst: &Inst) -> bool {
        let operand = |index: usize| &function[inst.args[index]];
        let has_lane_moves = || self >= SseLevel::Sse41 || operand(0).ty == Type::I16X8;
        match inst.op {
            Op::Blend | Op::Splat => true,
            Op::Mul => inst.ty != Type::I8X16,
            Op::Shuffle => self.permutation(&Shuffle::of(function, inst)).is_some(),
            Op::ExtractLane => inst.attribute == 0 || inst.ty.is_int() && has_lane_moves(),
            Op::InsertLane => {
                let is_empty = matches!(operand(0).op, Op::Poison | Op::Undef)
                    || function.is_vector_of(inst.args[0], 0) && matches!(inst.ty, Type::I32X4 | Type::I64X2);
                inst.attribute == 0 && is_empty || inst.ty == Type::F64X2 || has_lane_moves()
            }
            Op::Shl | Op::Lshr | Op::Ashr
                if operand(1).op != Op::Splat && operand(1).uniform_bits().is_none() =>
            {
                false
            }
            Op::Ftosi if !inst.flags.contains(Flags::IN_RANGE) => false,
            _ => self.instruction(function, inst).is_some(),
        }
    }

    fn instruction(self, function: &Function, inst: &Inst) -> Option<Sse> {
        TABLES[..=self as usize].iter().find_map(|table| Native::find(table, function, inst))
    }

    /// Those that leave their operand alone come first.
    fn permutation(self, shuffle: &Shuffle) -> Option<Permutation> {
        let zip = |size: u8, half| {
            let [x, y] = shuffle.as_zip(size.into(), half)?;
            Some(Permutation::Binary { op: [Sse::Punpckl, Sse::Punpckh][half], size, x, y })
        };
        let merge = |op, width| {
            let [x, y] = shuffle.fits(width, |lane| if lane == 0 { BYTES / width } else { lane })?;
            Some(Permutation::Merge { op, x, y })
        };
        None.or_else(|| permute_four(shuffle, Sse::Pshuf, 4, 0))
            .or_else(|| permute_four(shuffle, Sse::Pshufl, 2, 0))
            .or_else(|| permute_four(shuffle, Sse::Pshufh, 2, 4))
            .or_else(|| [8, 4, 2, 1].into_iter().find_map(|size| zip(size, 0).or_else(|| zip(size, 1))))
            .or_else(|| self.window(shuffle))
            .or_else(|| merge(Sse::Movsd, 8).or_else(|| merge(Sse::Movss, 4)))
            .or_else(|| (self >= SseLevel::Sse41).then(|| blend_words(shuffle))?)
            .or_else(|| two_from_each(shuffle))
    }

    fn window(self, shuffle: &Shuffle) -> Option<Permutation> {
        let ([low, high], start) = shuffle.as_window()?;
        let is_filler = |bytes: &[Option<u8>]| {
            bytes.iter().flatten().all(|&from| shuffle.is_zero[usize::from(from) / BYTES])
        };
        let (from_low, from_high) = shuffle.picks.split_at(BYTES - start);
        if is_filler(from_high) {
            Some(Permutation::Shift { op: Sse::Psrldq, x: low, count: start as i64 })
        } else if is_filler(from_low) {
            Some(Permutation::Shift { op: Sse::Pslldq, x: high, count: (BYTES - start) as i64 })
        } else {
            (self >= SseLevel::Ssse3).then_some(Permutation::BinaryWith {
                op: Sse::Palignr,
                size: 1,
                x: high,
                y: low,
                how: start as i64,
            })
        }
    }
}

/// The immediate that gives two bits to each of four lanes from `first` on.
fn four_picks(shuffle: &Shuffle, width: usize, first: usize) -> usize {
    (0..4).map(|lane| (shuffle.pick(width, first + lane).unwrap_or(lane) % 4) << (2 * lane)).sum()
}

/// Four lanes from `first` on change places, and any others stay.
fn permute_four(shuffle: &Shuffle, op: Sse, size: u8, first: usize) -> Option<Permutation> {
    let how = four_picks(shuffle, size.into(), first);
    let pattern =
        |lane: usize| if lane / 4 == first / 4 { first + (how >> (2 * (lane % 4)) & 3) } else { lane };
    shuffle.fits(size.into(), pattern).map(|[x, _]| Permutation::Unary { op, size, x, how: how as i64 })
}

fn two_from_each(shuffle: &Shuffle) -> Option<Permutation> {
    let how = four_picks(shuffle, 4, 0);
    let [x, y] = shuffle.fits(4, |lane| lane / 2 * 4 + (how >> (2 * lane) & 3))?;
    Some(Permutation::BinaryWith { op: Sse::Shuf, size: 4, x, y, how: how as i64 })
}

fn blend_words(shuffle: &Shuffle) -> Option<Permutation> {
    let how: usize = (0..8).map(|lane| (shuffle.pick(2, lane).unwrap_or(0) / 8) << lane).sum();
    let [x, y] = shuffle.fits(2, |lane| lane + 8 * (how >> lane & 1))?;
    Some(Permutation::BinaryWith { op: Sse::Pblend, size: 2, x, y, how: how as i64 })
}

impl Selector<'_> {
    pub fn sse(&self, value: Value) -> Option<Sse> {
        self.features.sse.instruction(self.function(), &self.function()[value])
    }

    pub fn permutation(&self, value: Value) -> Option<Permutation> {
        self.features.sse.permutation(&Shuffle::of(self.function(), &self.function()[value]))
    }

    pub fn commutes(&self, value: Value) -> Option<()> {
        let inst = &self.function()[value];
        (inst.op.is(Traits::COMMUTES) || inst.op == Op::IcmpLanes && inst.get::<IntCond>() == IntCond::Eq)
            .then_some(())
    }

    pub fn aligned(&self, access: Access) -> Option<()> {
        (1 << access.align_log2 >= BYTES as u64).then_some(())
    }

    /// The immediate of `round`. Bit 3 keeps an inexact result from raising an exception.
    pub fn rounding(&self, value: Value) -> Option<i64> {
        let op = self.function()[value].op;
        [Op::Nearest, Op::Floor, Op::Ceil, Op::Ftrunc]
            .iter()
            .position(|&known| known == op)
            .map(|mode| mode as i64 | 8)
    }

    /// Constant indices that `pshufb` reads as `lookup` does.
    pub fn plain_indices(&self, value: Value) -> Option<()> {
        let inst = &self.function()[value];
        let is_plain = |index: &u8| usize::from(*index) < BYTES || *index >= 0x80;
        let is_masked = inst.op == Op::And && self.uniform(inst.args[1]).is_some_and(|mask| mask & 0x70 == 0);
        (is_masked || inst.op == Op::Vector && inst.bits().to_le_bytes().iter().all(is_plain)).then_some(())
    }
}
