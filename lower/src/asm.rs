//! Lowers inline assembly, whose constraints are in LLVM's notation.
//!
//! The instruction's first operand names the template. Each operand of the assembly follows as two: an
//! immediate that gives its size in bytes, or 0 for memory, then the operand itself. A clobbered register
//! is an unused output, at the end. An operand on the x87 stack is its depth, with a size of 10, and
//! a label is its own number, with `ASM_LABEL_SIZE`. A negative immediate alone stands for so many outputs
//! that are left out.

use crate::call::{RawResult, finish_results};
use crate::constraints::{AsmDialect, Constraint};
use crate::{Input, Lowering, Mem, Select};
use cranelift_entity::EntityRef;
use nilas_ir::{Op, Result, Type, Value};
use nilas_isa::{ASM_LABEL_SIZE, Anchor, Operand, Reg, RegClass, RegOperand, RegSet, Role, VReg};

/// `Role::Tied` counts operands in a byte.
const MAX_OPERANDS: usize = 60;
/// With more, the allocator's 64 operands may not be enough, so outputs that are only clobbers take none.
const MANY_OPERANDS: usize = 24;
const FLOAT_STACK_BYTES: u32 = 10;

/// An operand of the assembly.
struct Slot {
    bytes: u32,
    input: Input,
    role: Role,
    /// Only if it is a register.
    class: Option<RegClass>,
    reg: Option<Reg>,
    /// It needs one of these as its `reg`.
    candidates: RegSet,
    /// For an input, the output that overwrites it.
    tied_to: Option<usize>,
    /// An output in a register of its own choice, which nothing reads.
    is_left_out: bool,
}

/// What the constraints have said so far.
#[derive(Default)]
struct Statement {
    slots: Vec<Slot>,
    clobbers: RegSet,
    /// The instructions that follow the template, and read the flags into outputs.
    ending: String,
    stack: FloatStack,
    stores: Vec<Store>,
    /// It may push and call, as a callee would.
    uses_stack: bool,
}

/// An output that is made in a register, and then goes to memory.
struct Store {
    ty: Type,
    vreg: VReg,
    place: Mem,
}

/// The operands on the x87 stack, by their depth.
#[derive(Default)]
struct FloatStack {
    inputs: [Option<Value>; 2],
    outputs: [Option<VReg>; 2],
    /// The assembly pops the input at this depth.
    is_popped: [bool; 2],
}

pub fn inline_asm<'a>(selector: &mut impl Select<'a>, value: Value) -> Result<()> {
    let function = selector.function;
    let asm = &function.asms[function[value].get()];
    let Statement { mut slots, clobbers, ending, stack, stores, uses_stack } =
        read_constraints(selector, value)?;
    if slots.len() > MAX_OPERANDS {
        return Err(selector.error(format!("inline assembly may have at most {MAX_OPERANDS} operands")));
    }
    if matches!(stack.inputs, [None, Some(_)]) || matches!(stack.outputs, [None, Some(_)]) {
        return Err(selector.error("the operands on the x87 stack must start at its top"));
    }
    for &input in stack.inputs.iter().rev().flatten() {
        selector.push_float_result(input).ok_or_else(|| selector.error("this target has no f80"))?;
    }
    if uses_stack {
        // The operand asks for the frame here, and a frame with calls is aligned and has no red zone.
        slots.push(memory(Mem::at(Anchor::Outgoing)));
        (selector.code.frame.has_calls, selector.code.frame.has_deep_calls) = (true, true);
    }
    if slots.len() > MANY_OPERANDS {
        selector.leave_out_clobbers(value, &mut slots);
    }
    selector.gather(&mut slots, clobbers)?;
    let template = selector.code.strings.push(asm.template.clone() + &ending);
    selector.emit_asm(Mem::at(Anchor::Runtime(template)));
    selector.append_gathered();
    let left = (0..2).filter(|&depth| stack.inputs[depth].is_some() && !stack.is_popped[depth]);
    let popped = stack.outputs.into_iter().flatten().chain(left.map(|_| selector.new_reg(Type::F80)));
    let popped = popped.map(|to| RawResult::FloatStack { to }).collect();
    finish_results(selector, popped)?;
    stores.iter().for_each(|store| selector.store_to(store.ty, store.vreg, store.place));
    Ok(())
}

fn read_constraints<'a>(selector: &mut impl Select<'a>, value: Value) -> Result<Statement> {
    let (function, dialect) = (selector.function, selector.isa.asm_dialect());
    let asm = &function.asms[function[value].get()];
    let mut args = function.operands(value).iter().copied();
    let first_result = selector.result_regs(value).index();
    let mut results =
        asm.results.iter().enumerate().map(|(index, &ty)| (VReg::new(first_result + index), ty));
    let mut statement = Statement::default();
    for text in &asm.constraints {
        let choices = dialect.parse(text);
        if text.starts_with('~') {
            statement.uses_stack |= text == "~{stack}";
            statement.clobber(&choices);
            continue;
        }
        let slot = if text == "!i" {
            Some(Slot::new(ASM_LABEL_SIZE.into(), Input::Imm(statement.slots.len() as i64)))
        } else if text.contains('*') {
            args.next()
                .filter(|_| choices.contains(&Constraint::Memory))
                .map(|pointer| memory(selector.address(pointer)))
        } else if text.starts_with('=') {
            results
                .next()
                .and_then(|(vreg, ty)| statement.output(dialect, &choices, vreg, ty, output_role(text)))
        } else {
            args.next().and_then(|arg| match (function[arg].ty, &choices[..]) {
                (Type::F80, [Constraint::Tied(_) | Constraint::FloatStack(_)]) => {
                    statement.stack_input(&choices, arg)
                }
                (ty, &[Constraint::Tied(output)]) => {
                    let text = asm.constraints.get(output)?;
                    statement.move_to_register(selector, output, text, ty);
                    input(selector, &choices, arg)
                }
                _ => input(selector, &choices, arg),
            })
        };
        let slot = slot.ok_or_else(|| selector.error(format!("cannot satisfy the constraint `{text}`")))?;
        statement.slots.push(slot);
    }
    if args.next().is_some() || results.next().is_some() {
        return Err(selector.error("this assembly has fewer constraints than operands"));
    }
    statement
        .pick_candidates()
        .ok_or_else(|| selector.error("this assembly needs too many of a few registers"))?;
    Ok(statement)
}

impl Statement {
    /// Any other name is the flags, memory, or a register that nilas keeps nothing in.
    fn clobber(&mut self, choices: &[Constraint]) {
        match *choices {
            [Constraint::Fixed(reg)] => self.clobbers.insert(reg),
            [Constraint::FloatStack(depth)] => self.stack.is_popped[depth] = true,
            _ => {}
        }
    }

    fn output(
        &mut self,
        dialect: &AsmDialect,
        choices: &[Constraint],
        vreg: VReg,
        ty: Type,
        role: Role,
    ) -> Option<Slot> {
        match *choices {
            [Constraint::Flag(condition)] => {
                self.ending += &(dialect.flags.as_ref()?.read)(condition, self.slots.len());
                register(&[Constraint::Class(RegClass::Int)], vreg, ty, role)
            }
            [Constraint::TakenLabel] => {
                self.define_labels(dialect);
                register(&[Constraint::Class(RegClass::Int)], vreg, ty, role)
            }
            [Constraint::FloatStack(depth)] if ty == Type::F80 => {
                self.stack.outputs[depth].replace(vreg).is_none().then(|| on_float_stack(depth))
            }
            _ => register(choices, vreg, ty, role),
        }
    }

    /// The labels so far stand at the end of the text, where each sets the next operand to its number.
    fn define_labels(&mut self, AsmDialect { jump, set, .. }: &AsmDialect) {
        let (output, end) = (self.slots.len(), "${:private}past${:uid}");
        self.ending += &format!("\n\t{}", set(output, 0));
        let labels = (0..output).filter(|&index| self.slots[index].bytes == ASM_LABEL_SIZE.into());
        for (label, number) in labels.zip(1..) {
            self.ending += &format!("\n\t{jump} {end}\n${{{label}:l}}:\n\t{}", set(output, number));
        }
        self.ending += &format!("\n{end}:");
    }

    /// An output that may be memory or a register must be the latter if an input is tied to it.
    fn move_to_register(&mut self, lowering: &mut Lowering, output: usize, text: &str, ty: Type) {
        let Some(&Slot { input: Input::Mem(place), .. }) =
            self.slots.get(output).filter(|_| text.starts_with('='))
        else {
            return;
        };
        let (choices, vreg) = (lowering.isa.asm_dialect().parse(text), lowering.new_reg(ty));
        if let Some(slot) = register(&choices, vreg, ty, output_role(text)) {
            self.slots[output] = slot;
            self.stores.push(Store { ty, vreg, place });
        }
    }

    fn stack_input(&mut self, choices: &[Constraint], arg: Value) -> Option<Slot> {
        let depth = match *choices {
            [Constraint::FloatStack(depth)] => depth,
            [Constraint::Tied(output)] => {
                let Slot { bytes: FLOAT_STACK_BYTES, input: Input::Imm(depth), .. } =
                    *self.slots.get(output)?
                else {
                    return None;
                };
                self.stack.is_popped[depth as usize] = true;
                depth as usize
            }
            _ => return None,
        };
        self.stack.inputs[depth].replace(arg).is_none().then(|| on_float_stack(depth))
    }

    /// Gives each operand that may be in only a few registers one that nothing else names.
    fn pick_candidates(&mut self) -> Option<()> {
        let mut taken = self.clobbers;
        self.slots.iter().filter_map(|slot| slot.reg).for_each(|reg| taken.insert(reg));
        for slot in self.slots.iter_mut().filter(|slot| slot.candidates != RegSet::EMPTY) {
            taken.insert(*slot.reg.insert(slot.candidates.without(taken).iter().next()?));
        }
        Some(())
    }
}

fn input<'a>(selector: &mut impl Select<'a>, choices: &[Constraint], arg: Value) -> Option<Slot> {
    let ty = selector.function[arg].ty;
    let immediate = selector.immediate(arg);
    if let Some(Input::Imm(number)) = immediate
        && let Some(number) = choices.iter().find_map(|choice| choice.accept(number, ty))
    {
        return Some(Slot::new(ty.bytes(), Input::Imm(number)));
    }
    // A symbol as an immediate is not position-independent, so it comes last too.
    let is_last_resort =
        |choice: &Constraint| matches!(choice, Constraint::Immediate | Constraint::SomeImmediate);
    let is_place =
        |choice: &Constraint| !is_last_resort(choice) && !matches!(choice, Constraint::Range { .. });
    if choices.iter().any(is_last_resort) && !choices.iter().any(is_place) {
        return Some(Slot::new(ty.bytes(), immediate?));
    }
    let vreg = selector.reg(arg);
    register(choices, vreg, ty, Role::Use).or_else(|| {
        choices.contains(&Constraint::Memory).then(|| {
            let slot = Mem::at(Anchor::Slot(selector.code.frame.add_slot(ty.align().into(), ty.align())));
            selector.store_to(ty, vreg, slot);
            memory(slot)
        })
    })
}

fn register(choices: &[Constraint], vreg: VReg, ty: Type, role: Role) -> Option<Slot> {
    let slot = || Slot { role, class: Some(RegClass::of(ty)), ..Slot::new(ty.bytes(), Input::Reg(vreg)) };
    choices.iter().filter(|_| ty != Type::F80).find_map(|&choice| match choice {
        Constraint::Class(class) if class == RegClass::of(ty) => Some(slot()),
        Constraint::Fixed(reg) if reg.class() == RegClass::of(ty) => Some(Slot { reg: Some(reg), ..slot() }),
        Constraint::OneOf(candidates) if !ty.is_float_or_vector() => Some(Slot { candidates, ..slot() }),
        Constraint::Tied(output) if role == Role::Use => Some(Slot { tied_to: Some(output), ..slot() }),
        _ => None,
    })
}

fn output_role(text: &str) -> Role {
    if text.contains('&') { Role::EarlyDef } else { Role::Def }
}

fn on_float_stack(depth: usize) -> Slot {
    Slot::new(FLOAT_STACK_BYTES, Input::Imm(depth as i64))
}

fn memory(mem: Mem) -> Slot {
    Slot::new(0, Input::Mem(mem))
}

impl Slot {
    fn new(bytes: u32, input: Input) -> Slot {
        Slot {
            bytes,
            input,
            role: Role::Use,
            class: None,
            reg: None,
            candidates: RegSet::EMPTY,
            tied_to: None,
            is_left_out: false,
        }
    }

    fn operand_count(&self) -> usize {
        let Input::Mem(mem) = self.input else { return 2 - usize::from(self.is_left_out) };
        2 + usize::from(mem.base.is_some()) + usize::from(mem.index.is_some())
    }
}

impl Lowering<'_> {
    /// A number, or a symbol and an offset.
    fn immediate(&self, value: Value) -> Option<Input> {
        let inst = &self.function[value];
        let (base, offset) =
            if inst.op == Op::Offset { (&self.function[inst.args[0]], inst.get()) } else { (inst, 0i64) };
        if base.op == Op::Symbol && i32::try_from(offset).is_ok() {
            return Some(self.symbol_mem(base.get()).displaced(offset).into());
        }
        self.imm(value).map(Input::Imm)
    }

    /// rustc writes each register that an ABI clobbers as an output.
    fn leave_out_clobbers(&mut self, asm: Value, slots: &mut [Slot]) {
        let (function, first) = (self.function, self.result_regs(asm).index());
        let following = &function.body(self.tables.uses[asm].handler)[self.earlier.len() + 1..];
        let results = following.iter().take_while(|&&value| function[value].op == Op::Result);
        let used = results.filter(|&&result| self.tables.uses[result].is_used);
        let used: Vec<_> = used.map(|&result| first + function[result].attribute as usize).collect();
        let count = function.asms[function[asm].get()].results.len();
        let tied: Vec<_> = slots.iter().filter_map(|slot| slot.tied_to).collect();
        for (number, slot) in slots.iter_mut().enumerate() {
            if let Slot { input: Input::Reg(vreg), role: Role::Def, reg: Some(_), .. } = *slot {
                slot.is_left_out = count > 1 && !used.contains(&vreg.index()) && !tied.contains(&number);
            }
        }
    }

    /// Makes an output stand in its input's register. Tells whether one such output is written early.
    fn tie(&self, slots: &mut [Slot]) -> Result<bool> {
        let mut position = 1;
        let mut has_early_tie = false;
        for index in 0..slots.len() {
            // To name the register of an early output is to be tied to it.
            if let Slot { role: Role::Use, reg: reg @ Some(_), .. } = slots[index] {
                slots[index].tied_to = slots.iter().position(|it| it.role == Role::EarlyDef && it.reg == reg);
            }
            if let Some(output) = slots[index].tied_to {
                let class = slots[index].class;
                let output =
                    slots.get_mut(output).filter(|output| matches!(output.role, Role::Def | Role::EarlyDef));
                let output =
                    output.ok_or_else(|| self.error("a tied input needs a register output of its own"))?;
                if output.class != class {
                    return Err(self.error("a tied input needs the same kind of register as its output"));
                }
                has_early_tie |= output.role == Role::EarlyDef;
                output.role = if output.reg.is_some() { Role::Def } else { Role::Tied(position as u8 + 1) };
                slots[index].reg = output.reg;
            }
            position += match slots[..=index] {
                [.., Slot { is_left_out: true, .. }, Slot { is_left_out: true, .. }] => 0,
                _ => slots[index].operand_count(),
            };
        }
        Ok(has_early_tie)
    }

    fn refuse_shared_registers(&self, slots: &[Slot]) -> Result<()> {
        for (index, slot) in slots.iter().enumerate().filter(|(_, slot)| slot.reg.is_some()) {
            let clashes = |other: &Slot| match (slot.input, other.input) {
                _ if other.reg != slot.reg || other.role.is_use() != slot.role.is_use() => false,
                (Input::Reg(own), Input::Reg(others)) => {
                    own != others && !slot.is_left_out && !other.is_left_out
                }
                _ => false,
            };
            if slots[..index].iter().any(clashes) {
                let kind = if slot.role.is_use() { "inputs" } else { "outputs" };
                return Err(self.error(format!("two {kind} of this assembly ask for the same register")));
            }
        }
        Ok(())
    }

    /// Turns the slots and clobbers into the operands that follow the template.
    fn gather(&mut self, slots: &mut [Slot], mut clobbers: RegSet) -> Result<()> {
        let has_early_tie = self.tie(slots)?;
        self.refuse_shared_registers(slots)?;
        let operands = &mut self.tables.operands;
        operands.clear();
        let (mut demanded, mut left_out) = (RegSet::EMPTY, RegSet::EMPTY);
        for run in slots.chunk_by(|a, b| a.is_left_out && b.is_left_out) {
            let slot = &run[0];
            if slot.is_left_out {
                run.iter().filter_map(|slot| slot.reg).for_each(|reg| left_out.insert(reg));
                operands.push(Operand::Imm(-(run.len() as i64)));
                continue;
            }
            let is_late =
                has_early_tie && slot.role == Role::Use && slot.tied_to.is_none() && slot.reg.is_none();
            let role = if is_late { Role::LateUse } else { slot.role };
            operands.push(Operand::Imm(slot.bytes.into()));
            match slot.input {
                Input::Reg(vreg) => operands.push(Operand::Reg(RegOperand { vreg, role, reg: slot.reg })),
                Input::Imm(number) => operands.push(Operand::Imm(number)),
                Input::Mem(mem) => mem.push(operands, role),
            }
            match (slot.reg, role) {
                (Some(reg), Role::Use) => demanded.insert(reg),
                (Some(reg), _) => clobbers.remove(reg),
                (None, _) => {}
            }
        }
        let registers = &self.isa.machine().registers;
        let holding = registers.allocatable | registers.callee_saved;
        if left_out != RegSet::EMPTY {
            self.tables.operands.push(Operand::Clobbers(left_out & holding));
        }
        for reg in (clobbers & holding).iter() {
            let unused = self.new_whole_reg(reg.class());
            let role = if demanded.contains(reg) { Role::Def } else { Role::EarlyDef };
            self.tables.operands.push(Operand::fixed(unused, role, reg));
        }
        Ok(())
    }
}
