//! The state of lowering one function: which register holds each value, and the instructions so far.
//!
//! Uses are selected before definitions, so a use names a *pending* register, which stands for a value.
//! [`Lowering::finish`] puts the real ones in their place. Several values may share one register: the bits
//! above a value's type mean nothing, except that an `i1` is a whole byte that holds 0 or 1.

use crate::uses::Uses;
use crate::{InstructionSet, Mem};
use cranelift_entity::EntityRef;
use nilas_ir::analysis::refill;
use nilas_ir::{Error, Function, Linear, Module, Op, Result, Signature, Symbol, Type, Value};
use nilas_isa::{
    Assignment, Code, Convention, FrameSlotId, MachineInst, Opcode, Operand, Origin, PoolEntry, PoolId,
    RegClass, RegOperand, Role, Row, Span, VReg, VRegInfo,
};
use rustc_hash::FxHashMap;

pub struct Lowering<'a> {
    pub module: &'a Module,
    pub symbol: Symbol,
    pub(crate) function: &'a Function,
    pub(crate) signature: &'a Signature,
    pub(crate) linear: &'a Linear,
    pub(crate) isa: &'a dyn InstructionSet,
    pub(crate) convention: &'static Convention,
    pub(crate) runtime: &'a nilas_isa::Runtime,
    pub(crate) code: &'a mut Code,
    pub(crate) tables: &'a mut Tables,
    /// Where the function's own arguments are.
    pub(crate) arguments: Assignment,
    /// The instruction that is being selected.
    pub(crate) root: Value,
    /// What comes before it in its handler.
    pub(crate) earlier: &'a [Value],
    /// Registers from this one on were made for the root.
    pub(crate) first_fresh: usize,
    pub(crate) scratch_slot: Option<FrameSlotId>,
    pub(crate) saved_arguments: Option<Mem>,
}

/// What is reused from one function to the next.
#[derive(Default)]
pub(crate) struct Tables {
    pub uses: Uses,
    states: Vec<State>,
    /// The constants that are needed in registers, and not yet selected.
    pub wanted_constants: Vec<Value>,
    /// Narrow values whose registers must keep their upper bits.
    pub kept_whole: Vec<Value>,
    constant_insts: Vec<MachineInst>,
    constants: FxHashMap<ConstantKey, VReg>,
    pub pool: FxHashMap<PoolEntry, PoolId>,
    /// By the function's slots. Only those that are used get a place in the frame.
    pub slots: Vec<Option<FrameSlotId>>,
    /// The operands of a call or of assembly, while they are gathered.
    pub operands: Vec<Operand>,
    /// What the callees of declared conventions do not preserve.
    pub lost_in_calls: nilas_isa::RegSet,
    pub rule_log: Option<Vec<crate::RuleUse>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Unwanted,
    Wanted,
    /// The register may itself be pending.
    In(VReg),
}

#[derive(PartialEq, Eq, Hash)]
struct ConstantKey {
    head: Head,
    input: Option<Operand>,
}

/// A machine instruction without its operands.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Head {
    pub opcode: Opcode,
    pub size: u8,
    pub variant: u8,
}

/// What a rule gives for an input of a row.
#[derive(Clone, Copy, Debug)]
pub enum Input {
    Reg(VReg),
    Imm(i64),
    Mem(Mem),
}

const PENDING: u32 = 1 << 31;

impl Tables {
    /// The register of each value that has one.
    pub fn registers(&mut self) -> Vec<Option<VReg>> {
        let states = &mut self.states;
        (0..states.len())
            .map(|value| matches!(states[value], State::In(_)).then(|| real_reg(states, value)))
            .collect()
    }

    pub fn reset(&mut self, function: &Function) {
        refill(&mut self.states, function.insts.len(), State::Unwanted);
        refill(&mut self.slots, function.slots.len(), None);
        self.wanted_constants.clear();
        self.kept_whole.clear();
        self.constant_insts.clear();
        self.constants.clear();
        self.pool.clear();
        self.lost_in_calls = nilas_isa::RegSet::EMPTY;
    }
}

fn register_bytes(ty: Type) -> u8 {
    ty.align().max(4) as u8
}

fn pending_value(reg: VReg) -> Option<usize> {
    reg.as_u32().checked_sub(PENDING).map(|index| index as usize)
}

impl<'a> Lowering<'a> {
    #[inline]
    pub fn function(&self) -> &'a Function {
        self.function
    }

    /// Asks for a value in a register. Poison and `undef` become 0 here, so that all uses agree.
    #[inline]
    pub fn reg(&mut self, value: Value) -> VReg {
        let state = &mut self.tables.states[value.index()];
        if *state == State::Unwanted {
            *state = State::Wanted;
            if self.function[value].op.is_constant() {
                self.tables.wanted_constants.push(value);
            }
        }
        VReg::from_u32(PENDING + value.as_u32())
    }

    /// As [`Lowering::reg`], for a value that is only passed on, so that poison and `undef` are free.
    #[inline]
    pub(crate) fn passed(&mut self, value: Value) -> VReg {
        let inst = &self.function[value];
        // An undefined `i1` must still be 0 or 1.
        if inst.op != Op::Poison && (inst.op != Op::Undef || inst.ty == Type::I1) {
            return self.reg(value);
        }
        let reg = self.new_reg(inst.ty);
        self.code.vregs[reg].origin = Origin::Undefined;
        reg
    }

    #[inline]
    pub(crate) fn is_wanted(&self, value: Value) -> bool {
        self.tables.states[value.index()] == State::Wanted
    }

    #[inline]
    pub(crate) fn definition(&self, value: Value) -> Option<VReg> {
        if let State::In(reg) = self.tables.states[value.index()] { Some(reg) } else { None }
    }

    /// Says where a value is, once its instructions are emitted.
    #[inline]
    pub fn define(&mut self, value: Value, reg: VReg) {
        if (self.first_fresh..self.code.vregs.len()).contains(&reg.index()) {
            self.code.vregs[reg].bytes = register_bytes(self.function[value].ty);
        }
        self.bind(value, reg);
    }

    #[inline]
    pub(crate) fn bind(&mut self, value: Value, reg: VReg) {
        self.tables.states[value.index()] = State::In(reg);
    }

    #[inline]
    pub(crate) fn new_reg(&mut self, ty: Type) -> VReg {
        self.code.vregs.push(VRegInfo {
            class: RegClass::of(ty),
            bytes: register_bytes(ty),
            origin: Origin::Defined,
        })
    }

    /// A register that keeps all its bits.
    #[inline]
    pub(crate) fn new_whole_reg(&mut self, class: RegClass) -> VReg {
        self.new_reg(if class == RegClass::Int { Type::I64 } else { Type::F128 })
    }

    /// Emits a row of the instruction table. Gives its first output, if it has one.
    pub fn emit_row(&mut self, row: &Row, head: Head, inputs: &[Input]) -> VReg {
        let (outputs, input_fields) = row.fields.split_at(row.fields.len() - inputs.len());
        let first = self.code.vregs.next_key();
        let is_constant = outputs.first().is_some_and(|output| output.is_constant);
        if is_constant {
            let key = ConstantKey { head, input: inputs.first().map(Input::operand) };
            let known = *self.tables.constants.entry(key).or_insert(first);
            if known != first {
                return known;
            }
        }
        let start = self.code.operands.len();
        for field in outputs {
            let role = match field.role {
                Role::Tied(input) => Role::Tied(input + outputs.len() as u8),
                Role::Prefers(input) => Role::Prefers(input + outputs.len() as u8),
                role => role,
            };
            let vreg = self.new_whole_reg(field.class);
            self.code.operands.push(Operand::Reg(RegOperand { vreg, role, reg: field.reg }));
        }
        let has_memory = matches!(inputs.last(), Some(Input::Mem(_)));
        for (field, input) in input_fields.iter().zip(inputs) {
            match *input {
                Input::Reg(vreg) => {
                    let role =
                        if field.role == Role::UseOrSlot && has_memory { Role::Use } else { field.role };
                    self.code.operands.push(Operand::Reg(RegOperand { vreg, role, reg: field.reg }));
                }
                Input::Imm(number) => self.code.operands.push(Operand::Imm(number)),
                Input::Mem(mem) if field.role == Role::LateUse => {
                    mem.push(&mut self.code.operands, Role::LateUse)
                }
                Input::Mem(mem) => mem.push(&mut self.code.operands, Role::Use),
            }
        }
        if !row.clobbers.is_empty() {
            self.code.operands.push(Operand::Clobbers(row.clobbers));
        }
        let inst = self.inst_from(head, start);
        if is_constant {
            self.tables.constant_insts.push(inst)
        } else {
            self.code.insts.push(inst)
        }
        first
    }

    /// An instruction with the operands from `start` to the end of the pool.
    #[inline]
    pub(crate) fn inst_from(&self, Head { opcode, size, variant }: Head, start: usize) -> MachineInst {
        let operands = Span::new(start, self.code.operands.len());
        MachineInst { opcode, size, variant, operands, position: self.function[self.root].position }
    }

    /// Moves the gathered operands to the end of the instruction that was emitted last.
    pub(crate) fn append_gathered(&mut self) {
        let inst = self.code.insts.last_mut().expect("the rule emitted an instruction");
        debug_assert_eq!(inst.operands.end as usize, self.code.operands.len());
        self.code.operands.append(&mut self.tables.operands);
        inst.operands.end = self.code.operands.len() as u32;
    }

    /// For an ISA that has no registers for one.
    pub fn refuse_f80(&self) -> Result<()> {
        let found = self.function.insts.values().find(|inst| inst.ty == Type::F80);
        found.map_or(Ok(()), |inst| Err(Error::new(inst.position, "this target has no f80")))
    }

    #[cold]
    pub(crate) fn error(&self, message: impl Into<String>) -> Error {
        let position = self.function[self.root].position;
        Error::new(position, message).or_at(self.module[self.symbol].position)
    }

    /// Resolves the pending registers, and puts the constants' instructions after all others.
    pub(crate) fn finish(&mut self) {
        let (code, states) = (&mut *self.code, &mut self.tables.states);
        for inst in self.tables.constant_insts.drain(..) {
            if let Operand::Reg(output) = code.operands[inst.operands.start as usize] {
                code.vregs[output.vreg].origin = Origin::Constant(code.insts.len() as u32);
            }
            code.insts.push(inst);
        }
        for value in &self.tables.kept_whole {
            if states[value.index()] != State::Unwanted {
                code.vregs[real_reg(states, value.index())].bytes = 8;
            }
        }
        let mut resolve = |reg: &mut VReg| {
            let Some(value) = pending_value(*reg) else { return };
            *reg = real_reg(states, value);
            // A wider value may have found a narrower one's register already extended.
            let bytes = &mut code.vregs[*reg].bytes;
            *bytes = register_bytes(self.function[Value::new(value)].ty).max(*bytes);
        };
        for operand in &mut code.operands {
            if let Operand::Reg(operand) = operand {
                resolve(&mut operand.vreg);
            }
        }
        code.vreg_lists.iter_mut().for_each(resolve);
        if !code.sites.is_empty() {
            for (value, inst) in &self.function.insts {
                if inst.flags.contains(nilas_ir::Flags::ROOT) && matches!(states[value.index()], State::In(_))
                {
                    code.roots.insert(real_reg(states, value.index()));
                }
            }
        }
    }
}

/// Follows a chain of values that share a register, and shortens it.
#[inline]
fn real_reg(states: &mut [State], value: usize) -> VReg {
    let held_in =
        |state| if let State::In(reg) = state { reg } else { unreachable!("a use has a definition") };
    let mut real = held_in(states[value]);
    while let Some(next) = pending_value(real) {
        real = held_in(states[next]);
    }
    let mut link = Some(value);
    while let Some(value) = link {
        link = pending_value(held_in(std::mem::replace(&mut states[value], State::In(real))));
    }
    real
}

impl Input {
    /// Without the registers of an address.
    fn operand(&self) -> Operand {
        match *self {
            Input::Reg(reg) => Operand::new(reg, Role::Use),
            Input::Imm(number) => Operand::Imm(number),
            Input::Mem(mem) => Operand::Address(mem.address),
        }
    }
}

impl From<VReg> for Input {
    #[inline]
    fn from(reg: VReg) -> Input {
        Input::Reg(reg)
    }
}

impl From<i64> for Input {
    #[inline]
    fn from(number: i64) -> Input {
        Input::Imm(number)
    }
}

impl From<Mem> for Input {
    #[inline]
    fn from(mem: Mem) -> Input {
        Input::Mem(mem)
    }
}
