//! The table of instructions: what each name means, and which results and operands it has.

use crate::qbe::types::letter;
use nilas_ir::text::NameMap;
use nilas_ir::{FloatCond, IntCond, Op, Type};
use std::sync::LazyLock;

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    /// One operation on integers, and perhaps another on floats.
    Binary(Op, Option<Op>),
    Shift(Op),
    Neg,
    Copy,
    Cast,
    /// Widens so many low bits of a word.
    Extend(Op, Type),
    /// To or from a float. The type is the operand's.
    Convert(Op, Type),
    CompareInts(IntCond, Type),
    CompareFloats(FloatCond, Type),
    /// Of the result's own type, which the name may state.
    Load(Option<Type>),
    LoadNarrow(Op, Type),
    Store(Type),
    /// The parser fills in the length.
    Blit(u32),
    /// At this alignment.
    Alloc(u32),
    VaStart,
    VaArg,
    /// An index into the body's `calls`, which the parser fills in.
    Call(u32),
    /// `dbgloc`. Its operands are the line and the column.
    Line,
    /// What is left of an `alloc` that became a temporary.
    Nothing,
    /// These are for the parser alone.
    Phi,
    Exit(super::Exit),
}

use {
    Kind::*,
    Op::{Sext, Zext},
};

const B: Type = Type::I8;
const H: Type = Type::I16;
const W: Type = Type::I32;
const L: Type = Type::I64;
const S: Type = Type::F32;
const D: Type = Type::F64;

#[rustfmt::skip]
const PLAIN: &[(&str, Kind)] = &[
    ("add", Binary(Op::Add, Some(Op::Fadd))), ("sub", Binary(Op::Sub, Some(Op::Fsub))),
    ("mul", Binary(Op::Mul, Some(Op::Fmul))), ("div", Binary(Op::Sdiv, Some(Op::Fdiv))),
    ("udiv", Binary(Op::Udiv, None)), ("rem", Binary(Op::Srem, None)), ("urem", Binary(Op::Urem, None)),
    ("and", Binary(Op::And, None)), ("or", Binary(Op::Or, None)), ("xor", Binary(Op::Xor, None)),
    ("sar", Shift(Op::Ashr)), ("shr", Shift(Op::Lshr)), ("shl", Shift(Op::Shl)),
    ("neg", Neg), ("copy", Copy), ("cast", Cast),
    ("extsw", Extend(Sext, W)), ("extsh", Extend(Sext, H)), ("extsb", Extend(Sext, B)),
    ("extuw", Extend(Zext, W)), ("extuh", Extend(Zext, H)), ("extub", Extend(Zext, B)),
    ("exts", Convert(Op::Fconvert, S)), ("truncd", Convert(Op::Fconvert, D)),
    ("stosi", Convert(Op::Ftosi, S)), ("stoui", Convert(Op::Ftoui, S)),
    ("dtosi", Convert(Op::Ftosi, D)), ("dtoui", Convert(Op::Ftoui, D)),
    ("swtof", Convert(Op::Sitof, W)), ("uwtof", Convert(Op::Uitof, W)),
    ("sltof", Convert(Op::Sitof, L)), ("ultof", Convert(Op::Uitof, L)),
    ("load", Load(None)), ("loadl", Load(Some(L))), ("loads", Load(Some(S))), ("loadd", Load(Some(D))),
    ("loadsw", LoadNarrow(Sext, W)), ("loadsh", LoadNarrow(Sext, H)), ("loadsb", LoadNarrow(Sext, B)),
    ("loaduw", LoadNarrow(Zext, W)), ("loaduh", LoadNarrow(Zext, H)), ("loadub", LoadNarrow(Zext, B)),
    ("loadw", LoadNarrow(Sext, W)),
    ("storeb", Store(B)), ("storeh", Store(H)), ("storew", Store(W)), ("storel", Store(L)),
    ("stores", Store(S)), ("stored", Store(D)),
    ("blit", Blit(0)), ("alloc4", Alloc(4)), ("alloc8", Alloc(8)), ("alloc16", Alloc(16)),
    ("vastart", VaStart), ("vaarg", VaArg), ("call", Call(0)), ("dbgloc", Line), ("phi", Phi),
    ("jmp", Exit(super::Exit::Jump)), ("jnz", Exit(super::Exit::Branch)),
    ("ret", Exit(super::Exit::Return)), ("hlt", Exit(super::Exit::Halt)),
];

#[rustfmt::skip]
const FLOAT_CONDITIONS: [(&str, FloatCond); 8] = [
    ("eq", FloatCond::Oeq), ("ne", FloatCond::Une), ("le", FloatCond::Ole), ("lt", FloatCond::Olt),
    ("ge", FloatCond::Oge), ("gt", FloatCond::Ogt), ("o", FloatCond::Ord), ("uo", FloatCond::Uno),
];

/// A comparison is `c`, its condition and the type of its operands.
pub static MNEMONICS: LazyLock<NameMap<Kind>> = LazyLock::new(|| {
    let mut table = NameMap::default();
    table.reset(2 * PLAIN.len());
    PLAIN.iter().for_each(|&(name, kind)| _ = table.insert(name.as_bytes(), kind));
    let name = |condition: &str, ty| [b"c", condition.as_bytes(), &[letter(ty) as u8]].concat().leak();
    for (int, float) in [(W, S), (L, D)] {
        for condition in (0..).map_while(IntCond::from_repr) {
            table.insert(name(condition.into(), int), CompareInts(condition, int));
        }
        for (word, condition) in FLOAT_CONDITIONS {
            table.insert(name(word, float), CompareFloats(condition, float));
        }
    }
    table
});

impl Kind {
    /// The types that its result may have; none if it has no result.
    #[inline]
    pub fn results(self) -> &'static [Type] {
        match self {
            Binary(_, Some(_)) | Neg | Copy | Cast | Load(None) | VaArg | Call(_) | Phi => &[W, L, S, D],
            Extend(_, W) | Alloc(_) | Load(Some(L)) => &[L],
            Convert(Op::Fconvert, D) | Load(Some(S)) => &[S],
            Convert(Op::Fconvert, _) | Load(_) => &[D],
            Convert(Op::Sitof | Op::Uitof, _) => &[S, D],
            Binary(..) | Shift(_) | Extend(..) | Convert(..) | LoadNarrow(..) => &[W, L],
            CompareInts(..) | CompareFloats(..) => &[W, L],
            Store(_) | Blit(_) | VaStart | Line | Nothing | Exit(_) => &[],
        }
    }

    #[inline]
    pub fn has_two_operands(self) -> bool {
        matches!(self, Binary(..) | Shift(_) | CompareInts(..) | CompareFloats(..) | Store(_) | Blit(_))
    }
}
