//! Addresses, stack space, loads and stores. An access touches only the bytes of its own type.

use super::cast::{Sign, extend_bits};
use super::{Body, Typed, Values};
use crate::llvm::cursor::refuse;
use crate::llvm::types::{Member, Ty};
use nilas_ir::{Access, Inst, Op, Ordering, Result, Slot, Type, Value};

/// A store of more zeros than this is a `fill`.
const MAX_STORED_ZEROS: u64 = 64;

/// A place in memory, and how it is accessed.
#[derive(Clone, Copy)]
pub(super) struct Location {
    pub address: Value,
    pub access: Access,
}

impl Body<'_, '_> {
    /// Reads what follows the flags of a `getelementptr`. The constant steps are summed, and taken last.
    pub(super) fn element_address(&mut self) -> Result<Typed> {
        let mut walk = self.types.start_walk(&mut self.cursor)?;
        let mut address = self.typed()?;
        self.lane_of(address, "a pointer", |lane| lane == Ty::PTR)?;
        let mut offset = 0i64;
        while self.cursor.eat_list_comma() {
            if self.cursor.peek_second() == b'n' {
                self.cursor.eat_word("inrange");
            }
            let position = self.cursor.position();
            let ty = self.types.parse(&mut self.cursor)?;
            if ty.is_int()
                && let Some(bits) = self.cursor.scalar_literal(ty)?
            {
                let index = extend_bits(bits & ty.mask(), ty, Sign::Signed) as i64;
                offset = offset.wrapping_add(self.types.constant_step(&mut walk, index, position)?);
                continue;
            }
            let index = self.operand(ty)?;
            let lane = self.lane_of(index, "an integer index", Ty::is_int)?;
            if ty.is_compound() {
                address = self.spread(address, ty)?;
            }
            if let Some(bits) = self.uniform_bits(index) {
                let index = extend_bits(bits, lane, Sign::Signed) as i64;
                offset = offset.wrapping_add(self.types.constant_step(&mut walk, index, position)?);
                continue;
            }
            let stride = self.types.stride(&mut walk, position)?;
            if address.ty.is_compound()
                && let Some(moved) = self.vector_step(address, index, stride)
            {
                address = moved;
                continue;
            }
            address = self.partwise(address.ty, [address, index], |body, [base, value]| {
                let index = body.resize(Typed { ty: lane, value }, Ty::I64, Sign::Signed);
                if stride == 0 { base } else { body.builder.index(base, index, stride) }
            });
        }
        if address.ty.is_compound() {
            let bytes = Typed { ty: Ty::I64, value: self.number(Ty::I64, offset as u128) };
            return Ok(if offset == 0 {
                address
            } else {
                self.vector_step(address, bytes, 1).unwrap_or(address)
            });
        }
        Ok(Typed { value: self.offset(address.value, offset), ..address })
    }

    /// A vector of addresses, with a lane for each of a vector of indices.
    #[cold]
    fn spread(&mut self, address: Typed, indices: Ty) -> Result<Typed> {
        let ty = self.types.with_lanes_of(Ty::PTR, indices);
        if address.ty != Ty::PTR {
            return self.types.expect_same(ty, address.ty, self.position()).map(|()| address);
        }
        Ok(self.partwise(ty, [address], |_, [lane]| lane))
    }

    /// The constant that is in every lane.
    #[inline]
    fn uniform_bits(&self, operand: Typed) -> Option<u128> {
        let first = self.part(operand, 0);
        if self.types.packing(operand.ty).is_some() {
            let bits = self.builder.function()[first].uniform_bits()? & self.types.lane(operand.ty).mask();
            return self.values(operand).iter().all(|&part| part == first).then_some(bits);
        }
        let bits = self.known_bits(self.types.lane(operand.ty), first)?;
        self.values(operand).iter().all(|&lane| lane == first).then_some(bits)
    }

    #[inline(always)]
    pub(super) fn offset(&mut self, base: Value, bytes: i64) -> Value {
        if bytes == 0 { base } else { self.builder.offset(base, bytes) }
    }

    pub(super) fn alloca(&mut self) -> Result<Typed> {
        if matches!(self.cursor.peek_word(), b"inalloca" | b"swifterror") {
            return crate::llvm::refusals::refuse_attribute(self.cursor);
        }
        let layout = self.types.parse_sized(&mut self.cursor)?;
        let mut past = self.cursor;
        let count = if past.eat(b',') && past.peek() == b'i' { Some(self.next_typed()?) } else { None };
        let count = count.map(|count| self.integer_as_i64(count)).transpose()?;
        let align = self.trailer()?.align_log2.map_or(layout.align as u32, |align_log2| 1 << align_log2);
        let known = count.map_or(Some(1), |count| self.known_bits(Ty::I64, count));
        let value = match known.and_then(|count| layout.size.checked_mul(count as u64)) {
            Some(size) if self.flow.is_in_entry() => self.builder.sized_slot(Slot { size, align }),
            Some(size) => self.builder.alloca(size as i64, align),
            None => {
                let bytes = self.builder.mul(count.unwrap_or_default(), layout.size as i64);
                self.builder.alloca(bytes, align)
            }
        };
        Ok(Typed { ty: Ty::PTR, value })
    }

    /// A count or a length.
    pub(super) fn integer_as_i64(&mut self, count: Typed) -> Result<Value> {
        if !count.ty.is_int() {
            return self.types.mismatch("an integer", count.ty, self.position());
        }
        Ok(self.resize(count, Ty::I64, Sign::Unsigned))
    }

    /// Reads `atomic` and `volatile`. An atomic access is relaxed until its ordering is read.
    #[inline(always)]
    fn access_prefix(&mut self) -> Access {
        if !matches!(self.cursor.peek(), b'a' | b'v') {
            return Access::PLAIN;
        }
        let ordering = if self.cursor.eat_word("atomic") { Ordering::Relaxed } else { Ordering::Plain };
        Access { ordering, is_volatile: self.cursor.eat_word("volatile"), ..Access::PLAIN }
    }

    /// Reads the rest of a load or a store, from the comma before its address.
    #[inline(always)]
    fn location(&mut self, ty: Ty, mut access: Access) -> Result<Location> {
        self.cursor.expect(b',')?;
        let address = self.typed_as(Ty::PTR)?.value;
        if access.ordering != Ordering::Plain {
            access.ordering = self.ordering()?;
        }
        Ok(Location { address, access: self.finish_access(ty, access)? })
    }

    /// Completes an access from the trailer of its instruction.
    #[inline(always)]
    pub(super) fn finish_access(&mut self, ty: Ty, access: Access) -> Result<Access> {
        let trailer = self.trailer()?;
        let natural = || self.types.layout(ty).map_or(0, |layout| layout.align.trailing_zeros() as u8);
        let align_log2 = trailer.align_log2.unwrap_or_else(natural);
        if access.ordering != Ordering::Plain {
            self.check_atomic(ty, align_log2)?;
        }
        Ok(Access { align_log2, class: trailer.class, is_immutable: trailer.is_invariant, ..access })
    }

    pub(super) fn load(&mut self) -> Result<Typed> {
        let access = self.access_prefix();
        let ty = self.value_type()?;
        let from = self.location(ty, access)?;
        if !ty.is_compound() {
            return Ok(Typed { ty, value: self.load_scalar(ty, from) });
        }
        let mut parts = Values::new();
        for piece in self.pieces(ty)? {
            let (from, stored) = (self.displaced(from, piece.offset), self.stored_type(piece.ty));
            if self.is_stored_packed(piece.ty) {
                parts.extend(self.load_vector(piece.ty, from).parts);
                continue;
            }
            let value = self.load_scalar(stored, from);
            let loaded = self.reinterpret(Typed { ty: stored, value }, piece.ty);
            parts.extend(self.values(loaded));
        }
        Ok(self.assemble(ty, &parts))
    }

    pub(super) fn store(&mut self) -> Result<()> {
        let access = self.access_prefix();
        let ty = self.types.parse(&mut self.cursor)?;
        if ty.is_compound()
            && let Some(layout) = self.types.layout(ty).filter(|layout| layout.size > MAX_STORED_ZEROS)
            && self.types.lanes(ty).is_none()
            && self.cursor.eat_word("zeroinitializer")
        {
            let to = self.location(ty, access)?;
            let operands = [to.address, self.number(Ty::I8, 0), self.number(Ty::I64, layout.size.into())];
            self.builder.push(Inst::new(Op::Fill, Type::VOID, &operands).with(to.access));
            return Ok(());
        }
        let operand = self.operand(ty)?;
        let to = self.location(ty, access)?;
        if !ty.is_compound() {
            self.store_scalar(operand, to);
            return Ok(());
        }
        for piece in self.pieces(ty)? {
            let (member, to) = (self.member_of(operand, piece), self.displaced(to, piece.offset));
            if let Some(run) = self.run(member).filter(|_| self.is_stored_packed(piece.ty)) {
                self.store_vector(&run, to);
                continue;
            }
            let stored = self.reinterpret(member, self.stored_type(piece.ty));
            self.store_scalar(stored, to);
        }
        Ok(())
    }

    /// What a compound type is loaded as: scalars, packed vectors, and those whose lanes do not fill whole bytes.
    fn pieces(&self, ty: Ty) -> Result<Vec<Member>> {
        let mut pieces = Vec::new();
        for leaf in self.types.leaves(ty) {
            let lane = self.types.lane(leaf.ty);
            if self.is_stored_packed(leaf.ty) {
                pieces.push(leaf);
            } else if lane.bits().is_multiple_of(8) {
                pieces.extend((0..self.types.lanes(leaf.ty).unwrap_or(1)).map(|index| Member {
                    ty: lane,
                    offset: leaf.offset + u64::from(index * lane.bits() / 8),
                    first_part: leaf.first_part + index,
                }));
            } else if self.types.bits(leaf.ty) <= 128 {
                pieces.push(leaf);
            } else {
                return refuse(self.position(), format_args!("`{}` in memory", self.types.show(leaf.ty)));
            }
        }
        Ok(pieces)
    }

    fn stored_type(&self, piece: Ty) -> Ty {
        if piece.is_compound() { Ty::int(self.types.bits(piece)) } else { piece }
    }

    pub(super) fn displaced(&mut self, location: Location, bytes: u64) -> Location {
        let align_log2 = location.access.align_log2.min(bytes.trailing_zeros() as u8);
        Location {
            address: self.offset(location.address, bytes as i64),
            access: Access { align_log2, ..location.access },
        }
    }

    #[inline(always)]
    fn load_scalar(&mut self, ty: Ty, from: Location) -> Value {
        if ty.is_odd() {
            self.load_odd(ty, from)
        } else {
            self.builder.load_with(ty.mach(), from.address, from.access)
        }
    }

    #[cold]
    fn load_odd(&mut self, ty: Ty, from: Location) -> Value {
        let mut whole = None;
        for (offset, piece) in odd_pieces(ty) {
            let from = self.displaced(from, offset.into());
            let value = self.load_scalar(piece, from);
            let value = self.resize(Typed { ty: piece, value }, ty, Sign::Unsigned);
            whole = Some(whole.map_or(value, |lower| {
                let upper = self.builder.shl(value, i64::from(offset * 8));
                self.builder.or(lower, upper)
            }));
        }
        whole.unwrap_or_default()
    }

    #[inline(always)]
    fn store_scalar(&mut self, scalar: Typed, to: Location) {
        if scalar.ty.is_odd() {
            self.store_odd(scalar, to)
        } else {
            self.builder.store_with(to.address, scalar.value, to.access)
        }
    }

    #[cold]
    fn store_odd(&mut self, Typed { ty, mut value }: Typed, to: Location) {
        // Code from llc counts on the unused bits of the last byte being 0.
        if !ty.bits().is_multiple_of(8) {
            value = self.extended(ty, value, Sign::Unsigned);
        }
        for (offset, piece) in odd_pieces(ty) {
            let value = if offset == 0 { value } else { self.builder.lshr(value, i64::from(offset * 8)) };
            let value = self.resize(Typed { ty: Ty::int(ty.mach().bits()), value }, piece, Sign::Unsigned);
            let to = self.displaced(to, offset.into());
            self.store_scalar(Typed { ty: piece, value }, to);
        }
    }

    pub(super) fn va_arg(&mut self) -> Result<Typed> {
        let list = self.typed_as(Ty::PTR)?.value;
        self.cursor.expect(b',')?;
        let ty = self.value_type()?;
        if self.is_stored_packed(ty) && self.types.bits(ty) == 128 {
            return Ok(self.each_part(ty, |body, part| body.builder.va_arg(part, list)));
        }
        if ty.is_compound() || ty == Ty::HALF {
            return refuse(self.position(), format_args!("`va_arg` of `{}`", self.types.show(ty)));
        }
        Ok(Typed { ty, value: self.builder.va_arg(ty.mach(), list) })
    }
}

/// The offsets and types of the accesses that cover an odd integer's bytes, widest first.
fn odd_pieces(ty: Ty) -> impl Iterator<Item = (u32, Ty)> {
    let bytes = ty.bits().div_ceil(8);
    [16, 8, 4, 2, 1]
        .into_iter()
        .filter(move |size| bytes & size != 0)
        .map(move |size| (bytes & !(2 * size - 1), Ty::int(size * 8)))
}
