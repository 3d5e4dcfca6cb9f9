//! The context in which an ISA prints the instructions of one function.

use crate::ObjectFormat;
use crate::names::Names;
use nilas_ir::{Error, Module, Position, Symbol};
use nilas_isa::{Address, Anchor, BlockId, Code, Print, Text, put};

/// Every slot must be within a 32-bit displacement, with room for an offset into it.
const MAX_LOCAL_BYTES: i64 = i32::MAX as i64 - (1 << 25);

pub struct Printer<'a> {
    pub text: Text,
    /// Printed after this part of the function, with the CFI of its entry.
    pub afterwards: Text,
    /// For its declarations; the bodies may be gone.
    pub module: &'a Module,
    pub function: Symbol,
    pub code: &'a Code,
    pub format: ObjectFormat,
    pub(crate) names: &'a Names,
    /// The block that the instruction comes from.
    pub(crate) block: BlockId,
    pub(crate) has_frame: bool,
    pub(crate) fresh_labels: u32,
    pub(crate) error: Option<Error>,
}

/// A label that stays out of the symbol table. It prints with [`put!`].
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct LocalLabel {
    pub(crate) format: ObjectFormat,
    pub(crate) owner: Symbol,
    pub(crate) kind: LabelKind,
    pub(crate) number: u32,
}

/// Each is the character that stands between a label's two numbers.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[repr(u8)]
pub(crate) enum LabelKind {
    Block = b'_',
    Pool = b'c',
    Table = b't',
    /// A label that the program can take the address of.
    Address = b'a',
    Fresh = b'x',
    /// Data that the object format needs for the symbol that owns it.
    Cell = b'r',
    /// The start of a function that has a cold part.
    Entry = b'e',
    /// A function's call sites, where nothing else can stand before them.
    CallSites = b's',
    /// Before or after an instruction, for debug information.
    Moment = b'm',
    /// In a debug section.
    Debug = b'd',
}

impl Print for LocalLabel {
    #[inline]
    fn print(self, text: &mut Text) {
        use LabelKind::*;
        let stands_alone = matches!(self.kind, Pool | Table | Cell | Entry | CallSites);
        let prefix = if stands_alone { self.format.private_prefix() } else { self.format.label_prefix() };
        put!(*text, prefix, self.owner.as_u32(), char::from(self.kind as u8), self.number);
    }
}

impl Printer<'_> {
    /// Whether the frame is set up just before the instruction that is being printed.
    #[inline]
    pub fn has_frame(&self) -> bool {
        self.has_frame
    }

    /// Prints a symbol's name, quoted if it must be.
    #[inline]
    pub fn symbol(&mut self, symbol: Symbol) {
        put!(self.text, self.names.mention(symbol));
    }

    /// Prints the name of an anchor, without offset or relocation modifier. Those that are relative
    /// to registers have no name, and print nothing.
    pub fn anchor(&mut self, anchor: Anchor) {
        let label = match anchor {
            Anchor::None | Anchor::Slot(_) | Anchor::Incoming | Anchor::Outgoing => return,
            Anchor::Symbol(symbol) => return self.symbol(symbol),
            Anchor::Runtime(name) => return put!(self.text, self.code.strings[name].as_str()),
            Anchor::Pool(entry) => self.label(LabelKind::Pool, entry.as_u32()),
            Anchor::Label(index) => LocalLabel::addressed(self.format, self.code.labels[index as usize]),
            Anchor::Table => self.label(LabelKind::Table, self.block.as_u32()),
        };
        put!(self.text, label);
    }

    /// Prints an address as its anchor's name and its offset.
    pub fn symbolic(&mut self, address: Address) {
        self.anchor(address.anchor);
        self.offset(address.offset);
    }

    /// Adds a number to the name that was just printed.
    #[inline]
    pub fn offset(&mut self, bytes: i32) {
        put!(self.text, crate::data::Offset(bytes.into()));
    }

    /// Says how far below the CFA the stack pointer is, unless the frame pointer tells where the CFA is.
    pub fn describe_depth(&mut self, depth: i64) {
        if !self.code.frame.has_frame_pointer {
            put!(self.text, "\t.cfi_def_cfa_offset ", depth, '\n');
        }
    }

    /// Fails the compilation if the locals take this many bytes.
    pub fn refuses_frame(&mut self, local_bytes: i64) -> bool {
        if local_bytes > MAX_LOCAL_BYTES {
            let position = self.module[self.function].position;
            self.fail(position, "this function's stack frame is too large: the limit is just under 2 GiB");
        }
        local_bytes > MAX_LOCAL_BYTES
    }

    /// A new label, for a loop or a skip within one instruction. Its number is also what makes the
    /// text of inline assembly unique.
    pub fn fresh_label(&mut self) -> LocalLabel {
        self.fresh_labels += 1;
        self.label(LabelKind::Fresh, self.fresh_labels)
    }

    /// Prints the line that defines a label.
    #[inline]
    pub fn define(&mut self, label: LocalLabel) {
        put!(self.text, label, ":\n");
    }

    /// Makes the compilation fail. Printing goes on, and the first error is the one reported.
    pub fn fail(&mut self, position: Position, message: impl Into<String>) {
        self.error.get_or_insert_with(|| Error::new(position, message));
    }

    #[inline]
    pub(crate) fn label(&self, kind: LabelKind, number: u32) -> LocalLabel {
        LocalLabel { format: self.format, owner: self.function, kind, number }
    }
}

impl LocalLabel {
    pub(crate) fn addressed(format: ObjectFormat, label: nilas_ir::Label) -> LocalLabel {
        LocalLabel { format, owner: label.function, kind: LabelKind::Address, number: label.number }
    }

    /// With the function's symbol, it tells the label from all others of its kind.
    pub fn number(self) -> u32 {
        self.number
    }
}
