//! Memory: separate objects, each byte of which may be poison or partly `undef`.
//!
//! Objects lie far apart and no address is used twice, so an access out of bounds or after a free
//! finds nothing. Each has its stated alignment and no more.

use crate::datum::Datum;
use crate::stop::{Result, Stop};
use nilas_ir::{Symbol, Type};
use std::collections::BTreeMap;

/// The most bytes that may be live at once.
const LIMIT: u64 = 1 << 29;
/// Symbols stay close enough for 32-bit distances between them.
const SYMBOL_GAP: u64 = 1 << 14;
/// Every other object has a span of this many addresses to itself.
const SPAN: u64 = 1 << 32;

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Origin {
    /// A symbol with no bytes to read: a function, or data defined elsewhere.
    Opaque(Symbol),
    Data,
    Constant,
    Stack,
    Heap,
}

#[derive(Clone, Copy)]
struct Byte {
    bits: u8,
    undef: u8,
    is_poison: bool,
}

const UNDEF: Byte = Byte { bits: 0, undef: u8::MAX, is_poison: false };

struct Object {
    origin: Origin,
    bytes: Vec<Byte>,
}

#[derive(Default)]
pub struct Memory {
    objects: BTreeMap<u64, Object>,
    symbols_end: u64,
    spans: u64,
    live_bytes: u64,
}

impl Byte {
    fn of(datum: &Datum, index: usize) -> Byte {
        match datum.slice(index, 1) {
            Datum::Scalar { bits, undef } => Byte { bits: bits as u8, undef: undef as u8, is_poison: false },
            _ => Byte { is_poison: true, ..UNDEF },
        }
    }

    fn datum(&self) -> Datum {
        if self.is_poison {
            Datum::Poison
        } else {
            Datum::Scalar { bits: self.bits.into(), undef: self.undef.into() }
        }
    }
}

impl Memory {
    /// The address of a new object, whose bytes are `undef`.
    pub fn allocate(&mut self, size: u64, align: u64, origin: Origin) -> Result<u64> {
        if size > LIMIT - self.live_bytes || align > LIMIT || self.spans == SPAN / 4 {
            return Err(Stop::unsupported(format!("the interpreter has only {} MiB of memory", LIMIT >> 20)));
        }
        let align = align.max(1);
        let address = if matches!(origin, Origin::Stack | Origin::Heap) {
            self.spans += 1;
            (SPAN / 2 + self.spans * SPAN + align) | (1 << 62)
        } else {
            let address = (self.symbols_end + SYMBOL_GAP).next_multiple_of(2 * align) + align;
            self.symbols_end = address + size;
            address
        };
        self.live_bytes += size;
        self.objects.insert(address, Object { origin, bytes: vec![UNDEF; size as usize] });
        Ok(address)
    }

    pub fn free(&mut self, address: u64) {
        self.live_bytes -= self.objects.remove(&address).map_or(0, |object| object.bytes.len() as u64);
    }

    /// Of the live object that starts exactly here.
    pub fn origin(&self, address: u64) -> Option<Origin> {
        self.objects.get(&address).map(|object| object.origin)
    }

    /// Of the live object that starts exactly here.
    pub fn size(&self, address: u64) -> u64 {
        self.objects.get(&address).map_or(0, |object| object.bytes.len() as u64)
    }

    /// Forbids writes to the object that starts here.
    pub fn seal(&mut self, address: u64) {
        self.objects.entry(address).and_modify(|object| object.origin = Origin::Constant);
    }

    pub fn load(&self, address: u64, ty: Type) -> Result<Datum> {
        if ty.is_vector() {
            return Ok(Datum::vector(1, self.bytes(address, ty.bytes().into())?.iter().map(Byte::datum)));
        }
        let bytes = self.bytes(address, ty.bytes().into())?;
        if bytes.iter().any(|byte| byte.is_poison) { Ok(Datum::Poison) } else { Memory::assemble(bytes, ty) }
    }

    /// Reads poison as `undef`, unless there is nothing else.
    pub fn load_partial(&self, address: u64, ty: Type) -> Result<Datum> {
        let bytes = self.bytes(address, ty.bytes().into())?;
        if bytes.iter().all(|byte| byte.is_poison) { Ok(Datum::Poison) } else { Memory::assemble(bytes, ty) }
    }

    fn assemble(bytes: &[Byte], ty: Type) -> Result<Datum> {
        let (mut bits, mut undef) = (0u128, 0u128);
        for byte in bytes.iter().rev() {
            bits = bits << 8 | u128::from(byte.bits);
            undef = undef << 8 | u128::from(byte.undef);
        }
        if bits > ty.mask() {
            return Err(Stop::undefined(format_args!("an i1 is loaded from a byte that holds {bits}")));
        }
        Ok(Datum::partly_known(ty, bits, undef))
    }

    pub fn store(&mut self, address: u64, ty: Type, datum: &Datum) -> Result<()> {
        for (index, byte) in self.bytes_mut(address, ty.bytes().into())?.iter_mut().enumerate() {
            *byte = Byte::of(datum, index);
        }
        Ok(())
    }

    pub fn write(&mut self, address: u64, bytes: &[u8]) -> Result<()> {
        for (byte, &bits) in self.bytes_mut(address, bytes.len() as u64)?.iter_mut().zip(bytes) {
            *byte = Byte { bits, undef: 0, is_poison: false };
        }
        Ok(())
    }

    pub fn fill(&mut self, address: u64, byte: &Datum, length: u64) -> Result<()> {
        self.bytes_mut(address, length)?.fill(Byte::of(byte, 0));
        Ok(())
    }

    /// The two ranges may overlap.
    pub fn copy(&mut self, to: u64, from: u64, length: u64) -> Result<()> {
        let bytes = self.bytes(from, length)?.to_vec();
        self.bytes_mut(to, length)?.copy_from_slice(&bytes);
        Ok(())
    }

    /// The two ranges must be the same, or apart.
    pub fn copy_apart(&mut self, to: u64, from: u64, length: u64) -> Result<()> {
        if to != from && to.abs_diff(from) < length {
            return Err(Stop::undefined("the source and the destination of a copy overlap"));
        }
        self.copy(to, from, length)
    }

    /// One byte, on which the program's behaviour is about to depend.
    pub fn observe_byte(&self, address: u64) -> Result<u8> {
        Ok(self.load(address, Type::I8)?.observe("a byte that the C library reads")? as u8)
    }

    /// A C string without its terminator, cut after `limit` bytes.
    pub fn string(&self, address: u64, limit: usize) -> Result<Vec<u8>> {
        let bytes = (address..).take(limit).map(|address| self.observe_byte(address));
        bytes.take_while(|byte| !matches!(byte, Ok(0))).collect()
    }

    fn bytes(&self, address: u64, length: u64) -> Result<&[Byte]> {
        if length == 0 {
            return Ok(&[]);
        }
        let (&start, object) = self.objects.range(..=address).next_back().ok_or_else(|| stray(address))?;
        Ok(&object.bytes[object.range(start, address, length)?])
    }

    fn bytes_mut(&mut self, address: u64, length: u64) -> Result<&mut [Byte]> {
        if length == 0 {
            return Ok(&mut []);
        }
        let (&start, object) =
            self.objects.range_mut(..=address).next_back().ok_or_else(|| stray(address))?;
        let range = object.range(start, address, length)?;
        if object.origin == Origin::Constant {
            return Err(Stop::undefined("constant data is written"));
        }
        Ok(&mut object.bytes[range])
    }
}

impl Object {
    fn range(&self, start: u64, address: u64, length: u64) -> Result<std::ops::Range<usize>> {
        let (offset, size) = (address - start, self.bytes.len() as u64);
        if offset <= size && length <= size - offset {
            Ok(offset as usize..(offset + length) as usize)
        } else if offset > size + SYMBOL_GAP / 2 {
            Err(stray(address))
        } else if matches!(self.origin, Origin::Opaque(_)) {
            Err(Stop::unsupported("the interpreter has no bytes for code, or for data defined elsewhere"))
        } else {
            let access =
                format_args!("{length} bytes at offset {offset} are outside an object of {size} bytes");
            Err(Stop::undefined(access))
        }
    }
}

fn stray(address: u64) -> Stop {
    Stop::undefined(match address {
        0..SYMBOL_GAP => "a null pointer is used",
        _ => "the address is in no live object: it is out of bounds, or its object was freed",
    })
}
