//! Reads the body of one function.
//!
//! It is parsed whole before it is built, because only all the mentions of a temporary tell its type,
//! whether it is in SSA form, and whether it is an address.

mod build;
mod call;
mod cells;
mod flow;
mod mnemonics;
mod parse;
mod pointers;

use super::definitions::{Header, Unit};
use super::types::AbiType;
use cranelift_entity::PrimaryMap;
use mnemonics::Kind;
use nilas_ir::{Function, HandlerId, Position, Result, Symbol, Type};
use smallvec::SmallVec;
use std::ops::Range;

nilas_ir::ids! {
    Temp "temp";
    Label "label";
}

/// One thread's storage, which serves one function after another.
#[derive(Default)]
pub struct Scratch<'a> {
    body: Body,
    names: parse::Names<'a>,
    cells: cells::Cells,
    flow: flow::Flow,
    pointers: pointers::Pointers,
    homes: build::Homes,
}

pub fn read<'a>(unit: &Unit<'a>, header: &Header<'a>, scratch: &mut Scratch<'a>) -> Result<Function> {
    let Scratch { body, names, cells, flow, pointers, homes } = scratch;
    parse::parse(unit, header, body, names)?;
    cells.promote(body);
    flow.analyse(body, header.body)?;
    pointers.infer(body);
    build::build(unit, header, body, pointers, homes)
}

#[derive(Default)]
struct Body {
    temps: PrimaryMap<Temp, TempInfo>,
    /// The block that each names.
    labels: PrimaryMap<Label, Option<HandlerId>>,
    /// In the order of the text, as their handlers are.
    blocks: PrimaryMap<HandlerId, Block>,
    statements: Vec<Statement>,
    /// The temporaries that the function's parameters and the phis assign.
    params: Vec<Temp>,
    calls: Vec<Call>,
    arguments: Vec<(AbiType, Operand)>,
    /// The operands of all phis. [`flow`] sorts them by their edges.
    inputs: Vec<Input>,
}

#[derive(Clone, Copy)]
struct TempInfo {
    /// `VOID` until it is assigned.
    class: Type,
    /// The block of its last assignment, and how many statements of the function have run by its end.
    block: HandlerId,
    ready_at: u32,
    /// It is not in SSA form.
    is_variable: bool,
    first_mention: Position,
}

struct Block {
    params: Range<usize>,
    statements: Range<usize>,
    exit: Exit,
    /// Of `jnz`, or what `ret` returns.
    operand: Operand,
    /// Without a jump, the next block.
    targets: SmallVec<[Target; 2]>,
    position: Position,
}

#[derive(Clone, Copy, PartialEq)]
enum Exit {
    Jump,
    Branch,
    Return,
    Halt,
}

#[derive(Clone, Copy)]
struct Target {
    label: Label,
    position: Position,
}

#[derive(Clone, Copy)]
struct Statement {
    kind: Kind,
    /// The type that it gives its result.
    class: Type,
    result: Option<Temp>,
    operands: [Operand; 2],
    position: Position,
}

#[derive(Clone, Copy)]
struct Operand {
    val: Val,
    position: Position,
}

#[derive(Clone, Copy, PartialEq)]
enum Val {
    Absent,
    Temp(Temp),
    Bits(u64),
    Global(Symbol),
}

/// The callee is its statement's first operand.
struct Call {
    result: Option<AbiType>,
    arguments: Range<usize>,
    /// How many come before the `...`.
    fixed: Option<usize>,
}

/// What a phi takes from one predecessor.
#[derive(Clone, Copy)]
struct Input {
    from: Target,
    to: HandlerId,
    /// An index into `params`.
    phi: usize,
    operand: Operand,
}

impl Operand {
    const ABSENT: Operand = Operand { val: Val::Absent, position: Position::NONE };

    #[inline]
    fn temp(self) -> Option<Temp> {
        if let Val::Temp(temp) = self.val { Some(temp) } else { None }
    }
}

impl Body {
    /// For a label that is known to be defined.
    #[inline]
    fn block_of(&self, target: Target) -> HandlerId {
        self.labels[target.label].expect("the parser has checked the labels")
    }

    /// The inputs on an edge, one for each phi, once they are sorted.
    fn inputs_on(&self, from: HandlerId, to: HandlerId) -> &[Input] {
        if self.blocks[to].params.is_empty() {
            return &[];
        }
        let edge = |input: &Input| (input.to, self.block_of(input.from));
        let rest = &self.inputs[self.inputs.partition_point(|input| edge(input) < (to, from))..];
        &rest[..rest.iter().take_while(|input| edge(input) == (to, from)).count()]
    }
}
