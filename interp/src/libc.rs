//! The few functions of the C library that a module may import and still be interpreted.

use crate::Interpreter;
use crate::datum::Datum;
use crate::memory::Origin;
use crate::printf::format;
use crate::stop::{Result, Stop};
use nilas_ir::Position;

/// What `malloc` promises on every target.
const HEAP_ALIGN: u64 = 16;
/// The most bytes that a run may print.
const OUTPUT_LIMIT: usize = 1 << 30;

impl Interpreter<'_> {
    /// Gives the function's result, or 0 if it has none.
    pub(crate) fn call_library(&mut self, name: &str, arguments: &[Datum]) -> Result<u128> {
        let missing = || Stop::undefined(format_args!("`{name}` is called with too few arguments"));
        let datum = |index: usize| arguments.get(index).ok_or_else(missing);
        let word = |index| Ok(datum(index)?.observe("an argument of the C library")? as u64);
        let result = match name {
            "printf" => self.print(&format(&self.memory, word(0)?, &arguments[1..])?)?,
            "puts" => self.print(&self.memory.string(word(0)?, usize::MAX)?)? + self.print(b"\n")?,
            "putchar" => self.print(&[word(0)? as u8]).and(word(0))? & 0xff,
            "malloc" => self.memory.allocate(word(0)?, HEAP_ALIGN, Origin::Heap)?,
            "calloc" => self.allocate_zeros(word(0)?.saturating_mul(word(1)?))?,
            "realloc" => self.reallocate(word(0)?, word(1)?)?,
            "free" => self.free(word(0)?).map(|()| 0)?,
            "memcpy" => self.memory.copy_apart(word(0)?, word(1)?, word(2)?).and(word(0))?,
            "memmove" => self.memory.copy(word(0)?, word(1)?, word(2)?).and(word(0))?,
            "memset" => self.memory.fill(word(0)?, datum(1)?, word(2)?).and(word(0))?,
            "memcmp" | "bcmp" => self.compare_bytes(word(0)?, word(1)?, word(2)?)? as u64,
            "strlen" => self.memory.string(word(0)?, usize::MAX)?.len() as u64,
            "strcmp" => {
                self.memory.string(word(0)?, usize::MAX)?.cmp(&self.memory.string(word(1)?, usize::MAX)?)
                    as u64
            }
            "exit" => return Err(Stop::Exit(word(0)? as i32)),
            "abort" => return Err(Stop::Trap(Position::NONE)),
            _ => {
                return Err(Stop::unsupported(format!(
                    "`@{name}` has no body, and the interpreter does not provide it"
                )));
            }
        };
        Ok(result.into())
    }

    fn print(&mut self, text: &[u8]) -> Result<u64> {
        if self.output.len() + text.len() > OUTPUT_LIMIT {
            return Err(Stop::unsupported("the program prints more than the interpreter can hold"));
        }
        self.output.extend_from_slice(text);
        Ok(text.len() as u64)
    }

    fn allocate_zeros(&mut self, size: u64) -> Result<u64> {
        let address = self.memory.allocate(size, HEAP_ALIGN, Origin::Heap)?;
        self.memory.fill(address, &Datum::known(0), size)?;
        Ok(address)
    }

    fn reallocate(&mut self, old: u64, size: u64) -> Result<u64> {
        let new = self.memory.allocate(size, HEAP_ALIGN, Origin::Heap)?;
        self.memory.copy(new, old, size.min(self.memory.size(old)))?;
        self.free(old)?;
        Ok(new)
    }

    fn free(&mut self, address: u64) -> Result<()> {
        if address != 0 && self.memory.origin(address) != Some(Origin::Heap) {
            return Err(Stop::undefined("what is freed did not come from `malloc`, or was freed before"));
        }
        self.memory.free(address);
        Ok(())
    }

    fn compare_bytes(&self, a: u64, b: u64, length: u64) -> Result<i64> {
        for index in 0..length {
            let byte = |start: u64| self.memory.observe_byte(start.wrapping_add(index)).map(i64::from);
            let difference = byte(a)? - byte(b)?;
            if difference != 0 {
                return Ok(difference);
            }
        }
        Ok(0)
    }
}
