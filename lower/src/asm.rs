//! Lowers inline assembly, whose constraints are in LLVM's notation.
//!
//! The instruction's first operand names the template. Each operand of the assembly follows as two: an
//! immediate that gives its size in bytes, or 0 for memory, then the operand itself. A clobbered register
//! is an unused early output, at the end.

use crate::{Input, Lowering, Mem, Select};
use cranelift_entity::EntityRef;
use nilas_ir::{Function, Op, Result, Type, Value};
use nilas_isa::{Anchor, Operand, Reg, RegClass, RegOperand, RegSet, Role, VReg};

/// The constraints of one ISA.
pub struct AsmDialect {
    /// Beyond `r`, `m`, `o`, `i`, `n`, `s`, `g` and `X`, which every ISA has.
    pub letters: &'static [(char, Constraint)],
    /// By any of its names.
    pub register: fn(&str) -> Option<Reg>,
}

/// In order of preference.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Constraint {
    Immediate,
    Class(RegClass),
    Fixed(Reg),
    Memory,
    /// The same register as this output.
    Tied(usize),
}

/// `Role::Tied` counts operands in a byte.
const MAX_OPERANDS: usize = 60;

/// An operand of the assembly.
struct Slot {
    bytes: u32,
    input: Input,
    role: Role,
    reg: Option<Reg>,
    /// For an input, the output that overwrites it.
    tied_to: Option<usize>,
}

pub fn inline_asm<'a>(selector: &mut impl Select<'a>, value: Value) -> Result<()> {
    let function = selector.function;
    let asm = &function.asms[function[value].get()];
    let mut args = function.operands(value).iter().copied();
    let first_result = selector.result_regs(value).index();
    let mut results =
        asm.results.iter().enumerate().map(|(index, &ty)| (VReg::new(first_result + index), ty));
    let (mut slots, mut clobbers) = (Vec::new(), RegSet::EMPTY);
    let mut stores = Vec::new();
    for text in &asm.constraints {
        if let Some(name) = text.strip_prefix('~') {
            // Any other name is the flags, memory, or a register that nilas keeps nothing in.
            let reg = (selector.isa.asm_dialect().register)(name.trim_matches(['{', '}']));
            reg.inspect(|&reg| clobbers.insert(reg));
            continue;
        }
        let choices = selector.parse_constraint(text);
        let slot =
            if let Some(ty) = text.strip_prefix("=*").and_then(|_| tied_type(function, value, slots.len())) {
                // An input is tied to it, so it is a register after all, which is stored afterwards.
                let vreg = selector.new_reg(ty);
                let place = args.next().map(|pointer| selector.address(pointer));
                stores.extend(place.map(|place| Store { ty, vreg, place }));
                place.and(register(&choices, vreg, ty, Role::EarlyDef))
            } else if text.contains('*') {
                args.next()
                    .filter(|_| choices.contains(&Constraint::Memory))
                    .map(|pointer| memory(selector.address(pointer)))
            } else if text.starts_with('=') {
                let role = if text.contains('&') { Role::EarlyDef } else { Role::Def };
                results.next().and_then(|(vreg, ty)| register(&choices, vreg, ty, role))
            } else {
                args.next().and_then(|arg| input(selector, &choices, arg))
            };
        slots.push(slot.ok_or_else(|| selector.error(format!("cannot satisfy the constraint `{text}`")))?);
    }
    if args.next().is_some() || results.next().is_some() {
        return Err(selector.error("this assembly has fewer constraints than operands"));
    }
    if slots.len() > MAX_OPERANDS {
        return Err(selector.error(format!("inline assembly may have at most {MAX_OPERANDS} operands")));
    }
    selector.gather(&mut slots, clobbers)?;
    let template = selector.code.strings.push(asm.template.clone());
    selector.emit_asm(Mem::at(Anchor::Runtime(template)));
    selector.append_gathered();
    stores.into_iter().for_each(|Store { ty, vreg, place }| selector.store_to(ty, vreg, place));
    Ok(())
}

/// An output that goes from a register to memory.
struct Store {
    ty: Type,
    vreg: VReg,
    place: Mem,
}

/// The type of the input that is tied to this output, if one is.
fn tied_type(function: &Function, asm: Value, output: usize) -> Option<Type> {
    let constraints = function.asms[function[asm].get()].constraints.iter();
    let with_args = constraints.filter(|text| text.contains('*') || !text.starts_with(['=', '~']));
    let (_, &arg) = with_args.zip(function.operands(asm)).find(|(text, _)| text.parse() == Ok(output))?;
    Some(function[arg].ty)
}

fn input<'a>(selector: &mut impl Select<'a>, choices: &[Constraint], arg: Value) -> Option<Slot> {
    let ty = selector.function[arg].ty;
    if let Some(input) = selector.immediate(arg).filter(|_| choices.contains(&Constraint::Immediate)) {
        return Some(Slot { bytes: ty.bytes(), input, role: Role::Use, reg: None, tied_to: None });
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
    let slot = |reg, tied_to| Slot { bytes: ty.bytes(), input: Input::Reg(vreg), role, reg, tied_to };
    choices.iter().filter(|_| ty != Type::F80).find_map(|&choice| match choice {
        Constraint::Class(class) if class == RegClass::of(ty) => Some(slot(None, None)),
        Constraint::Fixed(reg) if reg.class() == RegClass::of(ty) => Some(slot(Some(reg), None)),
        Constraint::Tied(output) if role == Role::Use => Some(slot(None, Some(output))),
        _ => None,
    })
}

fn memory(mem: Mem) -> Slot {
    Slot { bytes: 0, input: Input::Mem(mem), role: Role::Use, reg: None, tied_to: None }
}

impl Slot {
    fn operand_count(&self) -> usize {
        let Input::Mem(mem) = self.input else { return 2 };
        2 + usize::from(mem.base.is_some()) + usize::from(mem.index.is_some())
    }
}

impl Lowering<'_> {
    /// Letters that are not known add no choice.
    fn parse_constraint(&self, text: &str) -> Vec<Constraint> {
        use Constraint::*;
        let dialect = self.isa.asm_dialect();
        let text = text.trim_start_matches(['=', '&', '*', '%']);
        if let Some(name) = text.strip_prefix('{') {
            return (dialect.register)(name.trim_end_matches('}')).map(Fixed).into_iter().collect();
        }
        if let Ok(output) = text.parse() {
            return vec![Tied(output)];
        }
        let mut choices = Vec::new();
        // A caret starts a name of two letters, neither of which means what it does alone.
        for letter in text.chars().take_while(|&letter| letter != '^') {
            match letter {
                'r' | 'p' => choices.push(Class(RegClass::Int)),
                'm' | 'o' => choices.push(Memory),
                'i' | 'n' | 's' => choices.push(Immediate),
                'g' | 'X' => {
                    choices.extend([Immediate, Class(RegClass::Int), Class(RegClass::Float), Memory])
                }
                _ => choices
                    .extend(dialect.letters.iter().filter(|known| known.0 == letter).map(|known| known.1)),
            }
        }
        choices
    }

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

    /// Turns the slots and clobbers into the operands that follow the template.
    fn gather(&mut self, slots: &mut [Slot], mut clobbers: RegSet) -> Result<()> {
        let mut position = 1;
        let mut has_early_tie = false;
        for index in 0..slots.len() {
            if let Some(output) = slots[index].tied_to {
                let output =
                    slots.get_mut(output).filter(|output| matches!(output.role, Role::Def | Role::EarlyDef));
                let output =
                    output.ok_or_else(|| self.error("a tied input needs a register output of its own"))?;
                has_early_tie |= output.role == Role::EarlyDef;
                output.role = if output.reg.is_some() { Role::Def } else { Role::Tied(position as u8 + 1) };
                slots[index].reg = output.reg;
            }
            position += slots[index].operand_count();
        }
        let operands = &mut self.tables.operands;
        operands.clear();
        for slot in slots {
            let is_late = has_early_tie && slot.role == Role::Use && slot.tied_to.is_none();
            let role = if is_late { Role::LateUse } else { slot.role };
            operands.push(Operand::Imm(slot.bytes.into()));
            match slot.input {
                Input::Reg(vreg) => operands.push(Operand::Reg(RegOperand { vreg, role, reg: slot.reg })),
                Input::Imm(number) => operands.push(Operand::Imm(number)),
                Input::Mem(mem) => mem.push(operands, role),
            }
            slot.reg.inspect(|&reg| clobbers.remove(reg));
        }
        let registers = &self.isa.machine().registers;
        for reg in (clobbers & (registers.allocatable | registers.callee_saved)).iter() {
            let unused = self.new_whole_reg(reg.class());
            self.tables.operands.push(Operand::fixed(unused, Role::EarlyDef, reg));
        }
        Ok(())
    }
}
