//! Blocks as handlers, and phis as their parameters.
//!
//! Edges are built without arguments, and the inputs of phis are only noted. Once the body has been
//! read, each block's inputs are sorted into one row of arguments per predecessor, in linear time.

use super::operand::Local;
use super::{Body, Typed};
use crate::llvm::cursor::fail;
use crate::llvm::names::Name;
use crate::llvm::types::Ty;
use nilas_ir::analysis::refill;
use nilas_ir::{Edge, HandlerId, Position, Result, Value, ValueList};
use std::ops::Range;

nilas_ir::ids! {
    BlockId "block";
}

const ENTRY: BlockId = BlockId(0);

#[derive(Default)]
pub struct Flow<'a> {
    blocks: cranelift_entity::PrimaryMap<BlockId, Block>,
    current: Option<BlockId>,
    links: Vec<Link>,
    inputs: Vec<Input>,
    late_inputs: Vec<LateInput<'a>>,
    /// The instructions of constant expressions in phis, which belong in these predecessors.
    strays: Vec<(BlockId, ValueList)>,
    rows: Vec<Value>,
}

struct Block {
    handler: HandlerId,
    /// Where its terminator starts, which is later if an instruction needed handlers of its own.
    last_handler: HandlerId,
    /// The latest of the links that lead here.
    incoming: Option<u32>,
    inputs: Range<u32>,
    /// Its edge to the block whose turn it is, or that block's row for it.
    mark: Option<Mark>,
}

#[derive(Clone, Copy)]
struct Mark {
    owner: Owner,
    index: u32,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Owner {
    Exit(HandlerId),
    Phis(BlockId),
}

/// An edge that awaits its arguments.
#[derive(Clone, Copy)]
struct Link {
    from: BlockId,
    handler: HandlerId,
    edge: u32,
    /// The link before it that leads to the same block.
    earlier: Option<u32>,
}

struct Input {
    from: BlockId,
    param: u32,
    value: Value,
}

/// An input that is defined further down, as on the back edge of a loop. It needs no placeholder.
#[derive(Clone, Copy)]
struct LateInput<'a> {
    input: usize,
    name: Name<'a>,
    ty: Ty,
    position: Position,
}

impl Flow<'_> {
    pub fn clear(&mut self) {
        self.blocks.clear();
        self.current = None;
        self.links.clear();
        self.inputs.clear();
        self.late_inputs.clear();
        self.strays.clear();
    }

    pub fn is_in_entry(&self) -> bool {
        self.current() == ENTRY
    }

    #[inline]
    pub fn current(&self) -> BlockId {
        self.current.unwrap_or(ENTRY)
    }

    #[inline]
    fn add_block(&mut self, handler: HandlerId) -> BlockId {
        self.blocks.push(Block { handler, last_handler: handler, incoming: None, inputs: 0..0, mark: None })
    }

    /// The index that the block has for this owner: `fresh`, unless it has been given one.
    #[inline]
    fn index(&mut self, block: BlockId, owner: Owner, fresh: u32) -> u32 {
        let mark = self.blocks[block]
            .mark
            .filter(|mark| mark.owner == owner)
            .unwrap_or(Mark { owner, index: fresh });
        self.blocks[block].mark = Some(mark);
        mark.index
    }
}

impl BlockId {
    fn typed(self) -> Typed {
        Typed { ty: Ty::LABEL, value: Value::from_u32(self.0) }
    }
}

impl<'a> Body<'_, 'a> {
    /// Reads a block's label, if it has one, and sends the instructions that follow to its handler.
    pub(super) fn start_block(&mut self) -> Result<()> {
        let (position, mut past) = (self.cursor.position(), self.cursor);
        let mut name = Name::Number(self.next_number);
        if !matches!(past.peek(), b'%' | b'#' | b'}') {
            let label = past.bare_name()?;
            if past.eat(b':') {
                (name, self.cursor) = (label, past);
            }
        }
        let block = match (self.flow.current, self.locals.entry(name).typed) {
            (None, _) => self.flow.add_block(HandlerId::ENTRY),
            (_, Typed { ty: Ty::LABEL, value }) => BlockId(value.as_u32()),
            _ => self.flow.add_block(self.builder.handler(&[])),
        };
        self.define(name, block.typed(), position)?;
        let first_input = self.flow.inputs.len() as u32;
        self.flow.blocks[block].inputs = first_input..first_input;
        self.flow.current = Some(block);
        self.builder.switch_to(self.flow.blocks[block].handler);
        Ok(())
    }

    /// Reads `%name`, which names a block.
    #[inline(always)]
    pub(super) fn block(&mut self) -> Result<(Name<'a>, BlockId)> {
        let position = self.cursor.position();
        let name = self.cursor.expect_name(b'%')?;
        Ok((name, self.block_named(name, position)?))
    }

    #[inline(always)]
    fn block_named(&mut self, name: Name<'a>, position: Position) -> Result<BlockId> {
        let local = self.locals.entry(name);
        if local.typed.ty == Ty::VOID {
            let block = self.flow.add_block(self.builder.handler(&[]));
            *local = Local { typed: block.typed(), awaited_at: Some(position) };
            self.undefined += 1;
        }
        let Typed { ty, value } = local.typed;
        self.types.expect_same(Ty::LABEL, ty, position)?;
        Ok(BlockId(value.as_u32()))
    }

    /// Reads `label %name`.
    #[inline(always)]
    pub(super) fn destination(&mut self) -> Result<(Name<'a>, BlockId)> {
        if !self.cursor.eat_printed("label ") {
            self.cursor.expect_word("label")?;
        }
        let position = self.cursor.position();
        match self.block()? {
            (_, ENTRY) => fail(position, "nothing may branch to the entry block"),
            destination => Ok(destination),
        }
    }

    /// Notes that the terminator of the current block starts here.
    #[inline]
    pub(super) fn start_terminator(&mut self) {
        let current = self.flow.current();
        self.flow.blocks[current].last_handler = self.builder.current();
    }

    /// The edge with this index of the current handler's coming exit.
    #[inline(always)]
    pub(super) fn edge_to(&mut self, block: BlockId, edge: u32) -> Edge {
        let earlier = self.flow.blocks[block].incoming.replace(self.flow.links.len() as u32);
        self.flow.links.push(Link {
            from: self.flow.current(),
            handler: self.builder.current(),
            edge,
            earlier,
        });
        Edge::new(self.flow.blocks[block].handler, ValueList::new())
    }

    /// The index of the edge to a block among those of the coming exit, to which it is added if new.
    pub(super) fn shared_edge_to(&mut self, block: BlockId, edges: &mut Vec<Edge>) -> u32 {
        let index = self.flow.index(block, Owner::Exit(self.builder.current()), edges.len() as u32);
        if index as usize == edges.len() {
            edges.push(self.edge_to(block, index));
        }
        index
    }

    /// Whether the current block may still get parameters.
    #[inline]
    pub(super) fn is_at_top(&self) -> bool {
        let (block, handler) = (self.flow.current(), self.builder.current());
        block != ENTRY
            && handler == self.flow.blocks[block].handler
            && self.builder.function()[handler].body.is_empty()
    }

    pub(super) fn phi(&mut self) -> Result<Typed> {
        let (block, handler) = (self.flow.current(), self.builder.current());
        let function = self.builder.function();
        if !self.is_at_top() || self.unwinding.thrown_count(block) > 0 {
            return fail(self.position(), "a phi must stand at the top of a block other than the entry");
        }
        let first_param = function.params(handler).len() as u32;
        self.flags();
        let ty = self.value_type()?;
        let result = self.each_part(ty, |body, part| body.builder.add_param(handler, part));
        let mut has_input = self.cursor.peek() == b'[';
        while has_input {
            self.input(ty, first_param)?;
            has_input = self.cursor.eat_list_comma();
        }
        self.flow.blocks[block].inputs.end = self.flow.inputs.len() as u32;
        Ok(result)
    }

    /// Reads `[ value, %block ]`.
    #[inline]
    fn input(&mut self, ty: Ty, param: u32) -> Result<()> {
        self.cursor.expect(b'[')?;
        let operand = if self.cursor.peek() == b'%' && !ty.is_compound() {
            let position = self.cursor.position();
            let name = self.cursor.name()?;
            let typed = self.locals.entry(name).typed;
            if typed.ty != ty {
                self.flow.late_inputs.push(LateInput { input: self.flow.inputs.len(), name, ty, position });
            }
            Typed { ty, ..typed }
        } else {
            self.operand(ty)?
        };
        self.cursor.expect(b',')?;
        let (_, from) = self.block()?;
        let handler = self.builder.current();
        let computed = std::mem::take(&mut self.builder.function_mut()[handler].body);
        if !computed.is_empty() {
            self.flow.strays.push((from, computed));
        }
        if ty.is_compound() {
            let inputs = self.values(operand).into_iter().zip(param..);
            self.flow.inputs.extend(inputs.map(|(value, param)| Input { from, param, value }));
        } else {
            self.flow.inputs.push(Input { from, param, value: operand.value });
        }
        self.cursor.expect(b']')
    }

    /// Gives every edge its arguments.
    pub(super) fn connect_phis(&mut self) -> Result<()> {
        for &LateInput { input, name, ty, position } in &self.flow.late_inputs {
            let typed = self.locals.get(name).typed;
            if typed.ty == Ty::VOID {
                return self.not_defined(position);
            }
            self.types.expect_same(ty, typed.ty, position)?;
            self.flow.inputs[input].value = typed.value;
        }
        let function = self.builder.function_mut();
        for &(block, strays) in &self.flow.strays {
            let body = &mut function.handlers[self.flow.blocks[block].last_handler].body;
            for stray in strays.as_slice(&function.lists).to_vec() {
                body.insert(body.len(&function.lists) - 1, stray, &mut function.lists);
            }
        }
        self.flow.blocks.keys().skip(1).try_for_each(|block| self.connect_block(block))
    }

    #[inline]
    fn connect_block(&mut self, block: BlockId) -> Result<()> {
        let (function, flow) = (self.builder.function_mut(), &mut *self.flow);
        let Block { handler, incoming, inputs: Range { start, end }, .. } = flow.blocks[block];
        let width = function.params(handler).len() - self.unwinding.thrown_count(block);
        if width == 0 {
            return Ok(());
        }
        let (owner, mut row_count, mut next) = (Owner::Phis(block), 0, incoming);
        while let Some(link) = next.map(|index| flow.links[index as usize]) {
            row_count = row_count.max(flow.index(link.from, owner, row_count) + 1);
            next = link.earlier;
        }
        let incomplete = |phi| fail(phi, "the phis of a block each need an input for every predecessor");
        if row_count as usize * width > (end - start) as usize {
            return incomplete(function.position(function.params(handler)[0]));
        }
        refill(&mut flow.rows, row_count as usize * width, Value::NONE);
        // An `indirectbr` has no edge to a block whose address is never taken, so an input may be idle.
        for input in &flow.inputs[start as usize..end as usize] {
            if let Some(row) = flow.blocks[input.from].mark.filter(|mark| mark.owner == owner) {
                flow.rows[row.index as usize * width + input.param as usize] = input.value;
            }
        }
        if let Some(hole) = flow.rows.iter().position(|&value| value == Value::NONE) {
            return incomplete(function.position(function.params(handler)[hole % width]));
        }
        next = incoming;
        while let Some(link) = next.map(|index| flow.links[index as usize]) {
            let row = flow.index(link.from, owner, 0) as usize;
            function[link.handler].edges[link.edge as usize].args =
                function.list(&flow.rows[row * width..][..width]);
            next = link.earlier;
        }
        Ok(())
    }
}
