//! Initialisers, as the pieces of Mach data.
//!
//! A constant expression in data must come to what a linker can compute: a number, plus at most one
//! address, less at most one more.

use super::Unit;
use super::cursor::{Cursor, fail, refuse, show};
use super::literal::Members;
use super::names::Name;
use super::types::{Shape, Ty, Types};
use nilas_ir::{Hook, Piece, Place, Position, Result, Symbol};

/// Shorter runs of zeros stay among the bytes around them.
const LONG_ZEROS: u64 = 32;
/// A `splat` is written out lane by lane.
const MAX_SPLAT_LANES: u64 = 1 << 12;

/// `plus - minus + bits`.
#[derive(Clone, Copy, Default)]
struct Sum {
    plus: Option<Place>,
    minus: Option<Place>,
    bits: u128,
}

/// Collects pieces in the order of their offsets. What is skipped is zero.
#[derive(Default)]
struct Image {
    pieces: Vec<Piece>,
    end: u64,
}

pub struct DataReader<'r, 'a> {
    unit: &'r Unit<'a>,
    types: &'r mut Types<'a>,
    pub cursor: Cursor<'a>,
    image: Image,
}

impl Image {
    fn pad_to(&mut self, offset: u64) {
        match (offset - self.end, self.pieces.last_mut()) {
            (0, _) => {}
            (gap @ ..LONG_ZEROS, Some(Piece::Bytes(bytes))) => bytes.resize(bytes.len() + gap as usize, 0),
            (gap, _) => self.pieces.push(Piece::Zeros(gap)),
        }
        self.end = offset;
    }

    fn bytes(&mut self, offset: u64, bytes: &[u8]) {
        if bytes.iter().all(|&byte| byte == 0) {
            return;
        }
        self.pad_to(offset);
        match self.pieces.last_mut() {
            Some(Piece::Bytes(last)) => last.extend_from_slice(bytes),
            _ => self.pieces.push(Piece::Bytes(bytes.into())),
        }
        self.end += bytes.len() as u64;
    }

    fn relocation(&mut self, offset: u64, piece: Piece, bytes: u32) {
        self.pad_to(offset);
        self.pieces.push(piece);
        self.end += u64::from(bytes);
    }
}

impl Sum {
    fn of(place: Place) -> Sum {
        Sum { plus: Some(place), ..Sum::default() }
    }

    fn number(self) -> Option<u128> {
        (self.plus == self.minus).then_some(self.bits)
    }

    fn negated(self) -> Sum {
        Sum { plus: self.minus, minus: self.plus, bits: self.bits.wrapping_neg() }
    }

    fn add(self, other: Sum) -> Option<Sum> {
        let only = |a: Option<Place>, b: Option<Place>| {
            if a.is_some() && b.is_some() { None } else { Some(a.or(b)) }
        };
        let (plus, minus) = (only(self.plus, other.plus)?, only(self.minus, other.minus)?);
        let bits = self.bits.wrapping_add(other.bits);
        Some(if plus == minus { Sum { bits, ..Sum::default() } } else { Sum { plus, minus, bits } })
    }
}

fn signed(bits: u128, ty: Ty) -> i64 {
    let unused = 64u32.saturating_sub(ty.bits().max(1));
    (bits as i64) << unused >> unused
}

impl<'r, 'a> DataReader<'r, 'a> {
    pub(super) fn new(unit: &'r Unit<'a>, types: &'r mut Types<'a>, cursor: Cursor<'a>) -> Self {
        DataReader { unit, types, cursor, image: Image::default() }
    }

    /// At least one piece, even for no bytes.
    pub fn initialiser(&mut self, ty: Ty) -> Result<Vec<Piece>> {
        let size = self.types.sized(ty, self.cursor.position())?.size;
        self.constant(ty, 0)?;
        self.image.pad_to(size);
        if size == 0 {
            self.image.pieces.push(Piece::Zeros(0));
        }
        Ok(std::mem::take(&mut self.image.pieces))
    }

    /// Reads the comma and the address that end an alias or an ifunc.
    pub fn aliasee(&mut self) -> Result<(Symbol, i64)> {
        self.cursor.expect(b',')?;
        let position = self.cursor.position();
        if !matches!(self.cursor.peek_word(), b"getelementptr" | b"bitcast") {
            self.types.parse(&mut self.cursor)?;
        }
        match self.scalar(Ty::PTR)? {
            Sum { plus: Some(Place::Symbol(symbol)), minus: None, bits } => Ok((symbol, bits as i64)),
            _ => fail(position, "expected the address of a symbol"),
        }
    }

    /// Reads a typed pointer to a symbol, or null.
    pub fn personality(&mut self) -> Result<Option<Symbol>> {
        self.types.parse(&mut self.cursor)?;
        let position = self.cursor.position();
        match self.scalar(Ty::PTR)? {
            Sum { plus: Some(Place::Symbol(symbol)), minus: None, bits: 0 } => Ok(Some(symbol)),
            Sum { plus: None, minus: None, bits: 0 } => Ok(None),
            _ => fail(position, "expected the address of a function"),
        }
    }

    /// Consumes a typed pointer constant, whose symbols need not be declared yet.
    pub fn skip_pointer(&mut self) -> Result<()> {
        self.types.parse(&mut self.cursor)?;
        if self.cursor.peek() == b'@' {
            return self.cursor.name().map(drop);
        }
        if self.cursor.word() == b"null" { Ok(()) } else { self.cursor.skip_group(b"()") }
    }

    fn constant(&mut self, ty: Ty, offset: u64) -> Result<()> {
        let position = self.cursor.position();
        if matches!(self.cursor.peek(), b'z' | b'u' | b'p')
            && ["zeroinitializer", "undef", "poison"].iter().any(|word| self.cursor.eat_word(word))
        {
            return Ok(());
        }
        if !ty.is_compound() {
            let sum = self.scalar(ty)?;
            return self.write(sum, ty, offset, position);
        }
        if let Some(words) = self.cursor.wide_literal(self.types, ty)? {
            let bytes: Vec<u8> = words.into_iter().flat_map(u64::to_le_bytes).collect();
            self.image.bytes(offset, &bytes);
            return Ok(());
        }
        let lane = self.types.lane(ty);
        if lane != ty && self.types.sized(lane, position)?.size * 8 != lane.bits().into() {
            return refuse(position, format_args!("data of type `{}`", self.types.show(ty)));
        }
        if let Some(mut members) = Members::open(&mut self.cursor, self.types, ty)? {
            while let Some(member) = members.next(&mut self.cursor, self.types)? {
                self.constant(member.ty, offset + member.offset)?;
            }
            return Ok(());
        }
        match self.types.shape(ty) {
            Some(&Shape::Array { element: Ty::I8, count }) if self.cursor.eat_word("c") => {
                let bytes = self.cursor.byte_string(count)?;
                self.image.bytes(offset, &bytes);
                Ok(())
            }
            Some(&Shape::Vector { count: count @ ..=MAX_SPLAT_LANES, .. })
                if self.cursor.eat_word("splat") =>
            {
                self.cursor.expect(b'(')?;
                let sum = self.operand_of(lane)?;
                self.cursor.expect(b')')?;
                let stride = u64::from(lane.bits() / 8);
                (0..count).try_for_each(|index| self.write(sum, lane, offset + index * stride, position))
            }
            _ => self.cursor.expected(format_args!("a constant of type `{}`", self.types.show(ty))),
        }
    }

    fn write(&mut self, sum: Sum, ty: Ty, at: u64, position: Position) -> Result<()> {
        let (bytes, offset) = (ty.bits().div_ceil(8), signed(sum.bits, ty));
        match (sum.plus, sum.minus, ty.bits()) {
            (_, _, 129..) => return refuse(position, "an integer wider than 4,096 bits"),
            (None, None, _) => self.image.bytes(at, &(sum.bits & ty.mask()).to_le_bytes()[..bytes as usize]),
            (Some(target), None, 64) => self.image.relocation(at, Piece::Address { target, offset }, bytes),
            (Some(to), Some(from), 8 | 16 | 32 | 64) => {
                self.image.relocation(at, Piece::Distance { to, from, offset, bytes: bytes as u8 }, bytes);
            }
            _ => return unlinkable(position),
        }
        Ok(())
    }

    fn operand(&mut self) -> Result<(Ty, Sum)> {
        let ty = self.types.parse(&mut self.cursor)?;
        Ok((ty, self.scalar(ty)?))
    }

    fn operand_of(&mut self, expected: Ty) -> Result<Sum> {
        let position = self.cursor.position();
        let (ty, sum) = self.operand()?;
        self.types.expect_same(expected, ty, position).map(|()| sum)
    }

    fn scalar(&mut self, ty: Ty) -> Result<Sum> {
        if let Some(bits) = self.cursor.scalar_literal(ty)? {
            return Ok(Sum { bits, ..Sum::default() });
        }
        let start = self.cursor;
        match self.cursor.word() {
            b"zeroinitializer" | b"undef" | b"poison" => Ok(Sum::default()),
            b"" | b"dso_local_equivalent" | b"no_cfi" if ty == Ty::PTR && self.cursor.peek() == b'@' => {
                let symbol = self.unit.symbol(&mut self.cursor)?;
                if self.unit.module[symbol].as_data().is_some_and(|data| data.is_thread_local) {
                    return fail(
                        start.position(),
                        "the address of a thread-local variable is not a constant",
                    );
                }
                Ok(Sum::of(Place::Symbol(symbol)))
            }
            b"blockaddress" if ty == Ty::PTR => Ok(Sum::of(Place::Label(self.unit.label(&mut self.cursor)?))),
            [b'a'..=b'z', ..] if self.cursor.eat_expression_start()? && ty.bits() > 0 => {
                self.cursor.enter()?;
                let sum = self.expression(start, ty)?;
                self.cursor.leave();
                self.cursor.expect(b')').map(|()| sum)
            }
            _ => start.expected(format_args!("a constant of type `{}`", self.types.show(ty))),
        }
    }

    fn expression(&mut self, start: Cursor<'a>, ty: Ty) -> Result<Sum> {
        let sum = match start.peek_word() {
            b"getelementptr" if ty == Ty::PTR => self.element_address()?,
            b"bitcast" | b"ptrtoint" | b"ptrtoaddr" | b"inttoptr" | b"trunc" | b"zext" => {
                let (from, sum) = self.operand()?;
                self.cursor.expect_word("to")?;
                let position = self.cursor.position();
                let to = self.types.parse(&mut self.cursor)?;
                self.types.expect_same(ty, to, position)?;
                match sum.number() {
                    Some(bits) => Some(Sum { bits: bits & from.mask(), ..sum }),
                    None => (to.bits() <= from.bits()).then_some(sum),
                }
            }
            operator @ (b"add" | b"sub" | b"mul" | b"xor") => {
                let left = self.operand_of(ty)?;
                self.cursor.expect(b',')?;
                let right = self.operand_of(ty)?;
                let numbers = left.number().zip(right.number());
                match operator {
                    b"add" => left.add(right),
                    b"sub" => left.add(right.negated()),
                    b"mul" => numbers.map(|(a, b)| Sum { bits: a.wrapping_mul(b), ..Sum::default() }),
                    _ => numbers.map(|(a, b)| Sum { bits: a ^ b, ..Sum::default() }),
                }
            }
            word => return refuse(start.position(), format_args!("`{}` in this constant", show(word))),
        };
        sum.map_or_else(|| unlinkable(start.position()), Ok)
    }

    fn element_address(&mut self) -> Result<Option<Sum>> {
        let mut walk = self.types.start_walk(&mut self.cursor)?;
        let mut sum = self.operand_of(Ty::PTR)?;
        while self.cursor.eat(b',') {
            self.cursor.eat_word("inrange");
            let position = self.cursor.position();
            let (ty, index) = self.operand()?;
            let Some(index) = index.number().filter(|_| ty.is_int()) else { return Ok(None) };
            let bytes = self.types.constant_step(&mut walk, signed(index, ty), position)?;
            sum.bits = sum.bits.wrapping_add(bytes as u128);
        }
        Ok(Some(sum))
    }
}

fn unlinkable<T>(position: Position) -> Result<T> {
    fail(position, "a linker cannot compute this constant: it may add one address, and subtract one")
}

impl<'a> Unit<'a> {
    /// Acts on one of the arrays whose names LLVM reserves.
    pub(super) fn reserved_list(
        &mut self,
        name: Name<'a>,
        pieces: &[Piece],
        position: Position,
    ) -> Result<()> {
        const HOOK_BYTES: u64 = 24;
        let (mut at, mut priority) = (0, [0; 4]);
        for piece in pieces {
            match (name.reserved(), piece) {
                (_, Piece::Zeros(count)) => at += count,
                (
                    Some(list @ ("used" | "compiler.used")),
                    &Piece::Address { target: Place::Symbol(symbol), .. },
                ) => {
                    self.module[symbol].is_kept = true;
                    self.module[symbol].is_retained |= list == "used";
                }
                (Some("global_ctors" | "global_dtors"), Piece::Bytes(bytes)) => {
                    for &byte in bytes {
                        if let Some(place) = priority.get_mut((at % HOOK_BYTES) as usize) {
                            *place = byte;
                        }
                        at += 1;
                    }
                }
                (
                    Some(list @ ("global_ctors" | "global_dtors")),
                    &Piece::Address { target: Place::Symbol(function), .. },
                ) => {
                    if at % HOOK_BYTES == 8 {
                        let priority =
                            u32::from_le_bytes(std::mem::take(&mut priority)).try_into().unwrap_or(u16::MAX);
                        let module = &mut self.module;
                        let hooks = if list == "global_ctors" {
                            &mut module.constructors
                        } else {
                            &mut module.destructors
                        };
                        hooks.push(Hook { function, priority });
                    }
                    at += 8;
                }
                (Some("global.annotations"), _) => {}
                _ => return refuse(position, format_args!("this `@{name}`")),
            }
        }
        Ok(())
    }
}
