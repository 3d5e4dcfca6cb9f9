//! Reads one function's body, in one pass, straight into the builder.
//!
//! An aggregate is held as its scalars and Mach vectors, its *parts*, and so is a vector. An integer of an odd width is held
//! in the next wider Mach type, with upper bits that mean nothing: whoever needs them extends it.

mod aggregate;
mod arithmetic;
mod asm;
mod atomic;
mod call;
mod cast;
mod control;
mod debug;
mod exception;
mod half;
mod intrinsic;
mod library;
mod lifetimes;
mod long_jump;
mod machine;
mod memory;
mod numeric;
mod operand;
mod phi;
mod vectors;
mod wide;
mod x86;

pub use exception::resumer;
pub use library::library_function;
pub use long_jump::define_jump_setter;

use super::Unit;
use super::cursor::{Cursor, fail, refuse, show};
use super::names::{Name, Table};
use super::symbols::Definition;
use super::types::{Ty, Types};
use nilas_ir::{AliasClass, Function, FunctionBuilder, Module, Op, Position, Result, Value};
use operand::Local;
use phi::Flow;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// About the length of a printed instruction.
const BYTES_PER_INSTRUCTION: usize = 52;

/// An LLVM value. That of a compound type is where its parts start in `Body::parts`.
#[derive(Clone, Copy, Default)]
struct Typed {
    ty: Ty,
    value: Value,
}

type Values = SmallVec<[Value; 8]>;

/// What one thread reuses from body to body.
pub struct Scratch<'a> {
    types: Types<'a>,
    locals: Table<'a, Local>,
    parts: Vec<Value>,
    flow: Flow<'a>,
}

struct Body<'r, 'a> {
    unit: &'r Unit<'a>,
    definition: &'r Definition<'a>,
    cursor: Cursor<'a>,
    builder: FunctionBuilder<&'r Module>,
    types: &'r mut Types<'a>,
    locals: &'r mut Table<'a, Local>,
    parts: &'r mut Vec<Value>,
    flow: &'r mut Flow<'a>,
    /// The number of the next value or block that has no name.
    next_number: u64,
    /// How many names have been used but not yet defined.
    undefined: u32,
    /// What `llvm.expect` said that a value will be.
    expected: FxHashMap<Value, u128>,
    /// By its place in `parts`: a vector of `i1` as it was computed, if that is not how it is held.
    masks: FxHashMap<Value, vectors::Run>,
    notes: debug::Notes<'a>,
    unwinding: exception::Unwinding,
    lifetimes: lifetimes::Lifetimes,
}

/// What follows the operands of an instruction.
#[derive(Clone, Copy)]
struct Trailer {
    align_log2: Option<u8>,
    class: AliasClass,
    is_invariant: bool,
    /// Where the `!prof` node is named.
    profile: Option<Position>,
}

impl<'a> Scratch<'a> {
    pub fn new(types: Types<'a>) -> Scratch<'a> {
        Scratch { types, locals: Table::default(), parts: Vec::new(), flow: Flow::default() }
    }
}

pub(super) fn read<'a>(
    unit: &Unit<'a>,
    definition: &Definition<'a>,
    scratch: &mut Scratch<'a>,
) -> Result<Function> {
    let Scratch { types, locals, parts, flow } = scratch;
    let bytes = (definition.item.end.0 - definition.item.start.0) as usize;
    locals.reset(bytes);
    parts.clear();
    flow.clear();
    let mut builder = FunctionBuilder::with_raw_ids(&unit.module, definition.symbol);
    builder.function_mut().reserve(bytes / BYTES_PER_INSTRUCTION);
    let cursor = unit.start.moved_to(definition.start);
    let (next_number, undefined, expected) = Default::default();
    let mut body = Body {
        unit,
        definition,
        cursor,
        builder,
        types,
        locals,
        parts,
        flow,
        next_number,
        undefined,
        expected,
        masks: FxHashMap::default(),
        notes: debug::Notes::default(),
        unwinding: Default::default(),
        lifetimes: Default::default(),
    };
    body.describe();
    body.blocks()?;
    let mut function = body.builder.finish()?;
    if definition.attributes.is_unoptimised {
        long_jump::keep_locals_in_memory(&mut function);
    }
    body.lifetimes.share_slots(&unit.module, &mut function);
    Ok(function)
}

impl Typed {
    const VOID: Typed = Typed { ty: Ty::VOID, value: Value::NONE };
}

impl<'a> Body<'_, 'a> {
    fn blocks(&mut self) -> Result<()> {
        self.cursor.expect(b'{')?;
        self.parameters()?;
        loop {
            self.start_block()?;
            while self.builder.is_open() {
                self.statement()?;
            }
            while self.cursor.eat_word("uselistorder") {
                self.cursor.skip_line();
            }
            if self.cursor.eat(b'}') {
                break;
            }
        }
        self.definition.item.expect_end(&self.cursor)?;
        self.expect_all_defined()?;
        self.read_records();
        self.connect_phis()?;
        self.connect_invokes()
    }

    #[inline]
    fn statement(&mut self) -> Result<()> {
        let position = self.cursor.position();
        self.builder.set_position(position);
        let mut name = None;
        if self.cursor.peek() == b'%' {
            name = Some(self.cursor.name()?);
            if !self.cursor.eat_printed("= ") {
                self.cursor.expect(b'=')?;
            }
        } else if self.cursor.rest().starts_with(b"#dbg_") {
            return self.note_record();
        }
        let first = self.builder.function().insts.next_key();
        let result = self.instruction()?;
        if self.cursor.peek() == b',' {
            self.trailer()?;
        }
        if self.notes.is_described {
            self.locate(first);
        }
        match name {
            None if result.ty == Ty::VOID => Ok(()),
            Some(_) if result.ty == Ty::VOID => fail(position, "this instruction has no result to name"),
            name => self.define(name.unwrap_or(Name::Number(self.next_number)), result, position),
        }
    }

    #[inline]
    fn instruction(&mut self) -> Result<Typed> {
        let position = self.cursor.position();
        let nothing = |()| Typed::VOID;
        match self.cursor.operator() {
            b"load" => self.load(),
            b"store" => self.store().map(nothing),
            b"getelementptr" => self.cursor.skip_address_flags().and_then(|()| self.element_address()),
            b"alloca" => self.alloca(),
            b"br" => self.branch().map(nothing),
            b"switch" => self.switch().map(nothing),
            b"indirectbr" => self.indirect_branch().map(nothing),
            b"ret" => self.ret().map(nothing),
            b"unreachable" => {
                self.builder.unreachable();
                Ok(Typed::VOID)
            }
            b"phi" => self.phi(),
            b"call" => self.call(call::Tail::No),
            b"tail" => self.cursor.expect_word("call").and_then(|()| self.call(call::Tail::May)),
            b"musttail" => self.cursor.expect_word("call").and_then(|()| self.call(call::Tail::Must)),
            b"notail" => self.cursor.expect_word("call").and_then(|()| self.call(call::Tail::Never)),
            b"icmp" => self.integer_comparison(),
            b"fcmp" => self.float_comparison(),
            b"select" => self.select(),
            b"freeze" => self.unary(Op::Freeze),
            b"fneg" => self.unary(Op::Fneg),
            b"extractvalue" => self.extract_value(),
            b"insertvalue" => self.insert_value(),
            b"extractelement" => self.extract_element(),
            b"insertelement" => self.insert_element(),
            b"shufflevector" => self.shuffle(),
            b"atomicrmw" => self.atomic_update(),
            b"cmpxchg" => self.compare_swap(),
            b"fence" => self.fence().map(nothing),
            b"invoke" => self.invoke(),
            b"callbr" => self.call(call::Tail::Branch),
            b"landingpad" => self.landing_pad(),
            b"resume" => self.resume().map(nothing),
            b"va_arg" => self.va_arg(),
            word => {
                if let Some(op) = arithmetic::binary_op(word) {
                    self.binary(op)
                } else if let Some(cast) = cast::Cast::named(word) {
                    self.cast(cast)
                } else {
                    self.unknown_instruction(word, position)
                }
            }
        }
    }

    #[cold]
    fn unknown_instruction(&self, word: &[u8], position: Position) -> Result<Typed> {
        match word {
            b"catchswitch" | b"catchret" | b"catchpad" | b"cleanupret" | b"cleanuppad" | b"addrspacecast" => {
                refuse(position, format_args!("`{}`", show(word)))
            }
            _ if matches!(self.cursor.peek(), b':' | b'}') => {
                fail(position, "the block before this does not end with a terminator, such as `br` or `ret`")
            }
            _ => self.cursor.moved_to(position).expected("an instruction"),
        }
    }

    #[inline(always)]
    fn trailer(&mut self) -> Result<Trailer> {
        let mut trailer =
            Trailer { align_log2: None, class: AliasClass::ALL, is_invariant: false, profile: None };
        let window = self.cursor.window();
        if window.starts_with(b", align ")
            && let [digit @ (b'1' | b'2' | b'4' | b'8'), b',' | b'\n'] = window[8..10]
        {
            trailer.align_log2 = Some((digit - b'0').trailing_zeros() as u8);
            self.cursor.advance(9);
        }
        if let Some(tag) = self.cursor.eat_printed_number(", !tbaa !") {
            trailer.class = self.alias_class(tag);
        }
        while self.cursor.peek() == b',' {
            self.clause(&mut trailer)?;
        }
        Ok(trailer)
    }

    #[inline(always)]
    fn alias_class(&self, tag: u64) -> AliasClass {
        self.unit.alias_classes.get(Name::Number(tag)).unwrap_or(AliasClass::ALL)
    }

    #[inline(never)]
    fn clause(&mut self, trailer: &mut Trailer) -> Result<()> {
        if let Some(node) = self.cursor.eat_printed_number(", !dbg !") {
            self.notes.attachment = self.unit.metadata.nodes.get(Name::Number(node));
            return Ok(());
        }
        self.cursor.expect(b',')?;
        if self.cursor.eat_word("align") {
            trailer.align_log2 = Some(self.cursor.claimed_alignment()?);
            return Ok(());
        }
        match self.cursor.peek() {
            b'!' => {}
            _ if self.cursor.peek_word() == b"addrspace" => return self.cursor.address_space(),
            _ => return self.cursor.expected("`align` or metadata"),
        }
        match self.cursor.name()? {
            Name::Text("tbaa") if let Some(tag) = self.cursor.eat_digits(1) => {
                trailer.class = self.alias_class(tag);
                return Ok(());
            }
            Name::Text("prof") => trailer.profile = Some(self.cursor.position()),
            Name::Text("invariant.load") => trailer.is_invariant = true,
            Name::Text("dbg") => self.notes.attachment = Some(self.cursor.position()),
            Name::Text("DIAssignID") => self.note_assignment(),
            _ => {}
        }
        self.cursor.skip_metadata()
    }

    /// Where the current instruction starts.
    #[inline]
    fn position(&self) -> Position {
        self.builder.position()
    }
}
