//! Walks a function backward and builds its Code, with one block for each handler of Linear.
//!
//! Every use is seen before its definition, so an instruction is selected only if it has an effect or if
//! some rule asked for its value in a register. Whatever all its users folded is skipped.

use crate::lowering::Tables;
use crate::{InstructionSet, Lowering, Select, asm, call, entry, exceptions};
use cranelift_entity::{EntityRef, SecondaryMap};
use nilas_ir::{
    Flags, Function, HandlerId, Linear, Module, Op, Passing, Result, Signature, Symbol, Type, Value,
};
use nilas_isa::{
    Argument, Block, BlockEdge, BlockId, Code, Exit, Frame, Loop, LoopId, STACK_ALIGN, Span, ValueMap,
};

/// Lowers one function after another, and reuses its tables.
#[derive(Default)]
pub struct Lowerer {
    pub(crate) tables: Tables,
}

impl Lowerer {
    /// Refills `code` from a legalised function and the signature that legalising gave it.
    #[allow(clippy::too_many_arguments)]
    pub fn lower(
        &mut self,
        isa: &dyn InstructionSet,
        module: &Module,
        runtime: &nilas_isa::Runtime,
        symbol: Symbol,
        function: &Function,
        signature: &Signature,
        linear: &Linear,
        code: &mut Code,
    ) -> Result<()> {
        let tables = &mut self.tables;
        tables.reset(function);
        tables.uses.compute(module, function, linear)?;
        clear(code);
        code.frame.returns_twice = tables.uses.has_call_that_returns_twice;
        code.frame.has_frame_pointer =
            module[symbol].as_function().is_some_and(|info| info.keeps_frame_pointer);
        let convention = isa.convention();
        isa.select(Lowering {
            module,
            symbol,
            function,
            signature,
            linear,
            isa,
            convention,
            runtime,
            code,
            tables,
            arguments: runtime.assign_arguments(signature),
            root: function.exit(HandlerId::ENTRY),
            earlier: &[],
            first_fresh: 0,
            scratch_slot: None,
            saved_arguments: None,
        })
    }

    /// What became of the values of the function that was last lowered.
    pub fn value_map(
        &mut self,
        isa: &dyn InstructionSet,
        function: &Function,
        signature: &Signature,
        linear: &Linear,
    ) -> ValueMap {
        let locations = isa.convention().assign_arguments(signature).locations;
        let params = function.params(HandlerId::ENTRY).iter().zip(locations).zip(&signature.params);
        let mut arguments: Vec<_> = params
            .map(|((&value, location), param)| Argument {
                value,
                location,
                is_copy: matches!(param.passing, Passing::StackCopy { .. }),
            })
            .collect();
        arguments.sort_unstable_by_key(|argument| argument.value);
        let exits = linear.order().iter().map(|&handler| function.position(function.exit(handler))).collect();
        ValueMap { registers: self.tables.registers(), slots: self.tables.slots.clone(), arguments, exits }
    }
}

fn clear(code: &mut Code) {
    code.blocks.clear();
    code.loops.clear();
    code.vregs.clear();
    code.pool.clear();
    code.strings.clear();
    code.labels.clear();
    code.sites.clear();
    code.roots.clear();
    code.has_root_marks = false;
    code.exceptions.clear();
    code.insts.clear();
    code.operands.clear();
    code.edges.clear();
    code.vreg_lists.clear();
    code.cases.clear();
    let mut slots = std::mem::take(&mut code.frame.slots);
    slots.clear();
    code.frame = Frame { slots, align: STACK_ALIGN, ..Frame::default() };
}

/// Selects the instructions of the selector's function.
pub fn select_function<'a>(selector: &mut impl Select<'a>) -> Result<()> {
    call::check_environment(selector, selector.signature)?;
    call::check_stack_size(selector, selector.arguments.stack_bytes)?;
    selector.adopt_convention();
    selector.build_graph();
    for (index, &handler) in selector.linear.order().iter().enumerate().rev() {
        select_block(selector, handler, BlockId::new(index))?;
    }
    while let Some(constant) = selector.tables.wanted_constants.pop() {
        (selector.root, selector.first_fresh) = (constant, selector.code.vregs.len());
        let inst_count = selector.code.insts.len();
        select_inst(selector, constant)?;
        assert_eq!(inst_count, selector.code.insts.len(), "a constant is selected as a constant row");
    }
    selector.finish();
    let links_frames = selector.module.runtime.links_frames;
    let frame = &mut selector.code.frame;
    frame.has_frame_pointer |= frame.is_dynamic || frame.is_realigned();
    if links_frames && !frame.has_frame_pointer {
        (frame.has_frame_pointer, frame.departures.has_lazy_frame_pointer) = (true, true);
    }
    if frame.is_dynamic {
        // What `alloca` gives lies just above the outgoing arguments.
        frame.outgoing_bytes = frame.outgoing_bytes.next_multiple_of(frame.align);
    }
    selector.finish_convention()
}

fn select_block<'a>(selector: &mut impl Select<'a>, handler: HandlerId, block: BlockId) -> Result<()> {
    let function = selector.function;
    let start = selector.code.insts.len();
    selector.earlier = function.body(handler);
    selector.pass_arguments(handler, block);
    // Each group of instructions is emitted in order and reversed; the whole block is reversed back.
    while let Some((&value, earlier)) = selector.earlier.split_last() {
        selector.earlier = earlier;
        if !selector.is_wanted(value) && !function[value].has_effect() {
            continue;
        }
        (selector.root, selector.first_fresh) = (value, selector.code.vregs.len());
        let group = selector.code.insts.len();
        if group == start && value == function.exit(handler) {
            selector.code.blocks[block].exit = select_exit(selector, value)?;
        } else {
            select_inst(selector, value)?;
        }
        selector.code.insts[group..].reverse();
    }
    if handler == HandlerId::ENTRY {
        let group = selector.code.insts.len();
        entry::receive_arguments(selector);
        selector.code.insts[group..].reverse();
    }
    let code = &mut *selector.code;
    code.insts[start..].reverse();
    code.blocks[block].insts = Span::new(start, code.insts.len());
    Ok(())
}

fn select_inst<'a>(selector: &mut impl Select<'a>, value: Value) -> Result<()> {
    let inst = &selector.function[value];
    let selected = match inst.op {
        Op::Call => return call::call(selector, value),
        Op::Arrive => return exceptions::arrive(selector, value),
        Op::TypeId => {
            let number = exceptions::type_id(selector, inst.get());
            selector.define(value, number);
            Some(())
        }
        Op::Asm => return asm::inline_asm(selector, value),
        Op::Result => {
            let first = selector.result_regs(inst.args[0]);
            selector.bind(value, nilas_isa::VReg::new(first.index() + inst.attribute as usize));
            Some(())
        }
        Op::ThreadLocal if selector.module.runtime.forbids_runtime_calls && !selector.module.is_program => {
            return thread_local_inline(selector, value);
        }
        Op::GetPinned | Op::SetPinned => return selector.access_pinned(value),
        op if op == Op::CurrentAddress || op == Op::Freeze && inst.flags.contains(Flags::ROOT) => {
            selector.set_apart(value);
            Some(())
        }
        _ if inst.ty == Type::VOID => selector.lower_effect(value),
        _ => selector.lower(value).map(|reg| selector.define(value, reg)),
    };
    selected.ok_or_else(|| selector.unsupported())
}

fn thread_local_inline<'a>(selector: &mut impl Select<'a>, value: Value) -> Result<()> {
    let start = selector.code.insts.len();
    let reg = selector.lower(value).ok_or_else(|| selector.unsupported())?;
    selector.define(value, reg);
    let machine = selector.isa.machine();
    if selector.code.insts[start..].iter().any(|inst| machine.has(inst, nilas_isa::OpcodeTraits::CALLS)) {
        let error = selector.error("this thread-local needs a call, but the module says `no_runtime_calls`");
        return Err(error.with_help("add the line `program`, if the code is for an executable"));
    }
    Ok(())
}

fn select_exit<'a>(selector: &mut impl Select<'a>, value: Value) -> Result<Exit> {
    let inst = &selector.function[value];
    let mut cases = || {
        let cases = selector.function.cases[inst.get()].iter().copied();
        Span::push(&mut selector.code.cases, cases)
    };
    let exit = match inst.op {
        Op::Jump => return Ok(Exit::Jump),
        Op::ThrowJump => return Ok(exceptions::throw_jump(selector, inst)),
        Op::Unwinds => return Ok(selector.unwinds(inst)),
        Op::Unreachable => return Ok(Exit::Stop),
        Op::Return => return call::return_from(selector, value).map(|()| Exit::Leave),
        Op::TailCall => return call::tail_call(selector, value).map(|()| Exit::Leave),
        Op::Branch => Exit::Branch,
        Op::Switch if inst.flags.contains(Flags::IN_RANGE) => Exit::Table(cases()),
        Op::JumpIndirect => Exit::Indirect(cases()),
        Op::Trap => Exit::Stop,
        _ => return Err(selector.unsupported()),
    };
    selector.lower_effect(value).map(|()| exit).ok_or_else(|| selector.unsupported())
}

impl Lowering<'_> {
    /// Copies the handlers, edges and loops, and gives each parameter a register.
    fn build_graph(&mut self) {
        let (function, linear) = (self.function, self.linear);
        let mut blocks = SecondaryMap::with_default(BlockId::ENTRY);
        blocks.resize(function.handlers.len());
        for (index, &handler) in linear.order().iter().enumerate() {
            blocks[handler] = BlockId::new(index);
        }
        for id in linear.loops.all() {
            let parent = linear.loops.parent(id).map(|parent| LoopId::new(parent.index()));
            self.code.loops.push(Loop { header: blocks[linear.loops.header(id)], parent });
        }
        for &handler in linear.order() {
            let edges = function[handler].edges.iter().enumerate().map(|(index, edge)| BlockEdge {
                target: blocks[edge.target],
                args: Span::default(),
                frequency: linear.edge_frequency(handler, index),
            });
            let block = Block {
                edges: Span::push(&mut self.code.edges, edges),
                params: if handler == HandlerId::ENTRY { Span::default() } else { self.add_params(handler) },
                insts: Span::default(),
                exit: Exit::Stop,
                frequency: linear.frequency(handler),
                is_cold: linear.is_cold(handler),
                in_loop: linear.loops.innermost(handler).map(|id| LoopId::new(id.index())),
                has_frame: false,
            };
            self.code.blocks.push(block);
        }
        self.make_first_blocks_headers();
    }

    /// The header of an irreducible loop may be cold, and so come after the loop's other entries.
    fn make_first_blocks_headers(&mut self) {
        let loops = &mut self.code.loops;
        for (id, block) in self.code.blocks.iter() {
            let mut enclosing = block.in_loop;
            while let Some(outer) = enclosing.filter(|&outer| id < loops[outer].header) {
                loops[outer].header = id;
                enclosing = loops[outer].parent;
            }
        }
    }

    /// Parameters that nothing uses are left out, here and on the edges.
    fn add_params(&mut self, handler: HandlerId) -> Span {
        let start = self.code.vreg_lists.len();
        for &param in self.function.params(handler) {
            if self.tables.uses[param].is_used {
                let reg = self.new_reg(self.function[param].ty);
                self.bind(param, reg);
                self.code.vreg_lists.push(reg);
            }
        }
        Span::new(start, self.code.vreg_lists.len())
    }

    fn pass_arguments(&mut self, handler: HandlerId, block: BlockId) {
        let function = self.function;
        for (edge, index) in function[handler].edges.iter().zip(self.code.blocks[block].edges.range()) {
            let start = self.code.vreg_lists.len();
            for (&arg, &param) in function.edge_args(edge).iter().zip(function.params(edge.target)) {
                if self.tables.uses[param].is_used {
                    let reg = self.passed(arg);
                    self.code.vreg_lists.push(reg);
                }
            }
            self.code.edges[index].args = Span::new(start, self.code.vreg_lists.len());
        }
    }

    #[cold]
    fn unsupported(&self) -> nilas_ir::Error {
        let inst = &self.function[self.root];
        let operand = self.function.operands(self.root).last().map(|&operand| self.function[operand].ty);
        self.error(format!(
            "this target cannot do `{}` on {}",
            inst.op.info().name,
            operand.unwrap_or(inst.ty)
        ))
    }
}
