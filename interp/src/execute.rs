//! Runs one instruction: reads its operands, has its effect, and defines its value or takes an edge.

use crate::Interpreter;
use crate::compute::compute;
use crate::datum::Datum;
use crate::integer::update_operation;
use crate::stop::{Result, Stop};
use nilas_ir::{Access, Function, Inst, Label, Op, Position, SlotId, Traits, Type, Update, Value, Variable};

impl<'m> Interpreter<'m> {
    pub(crate) fn get(&self, value: Value) -> Datum {
        let frame = self.frame();
        let inst = &frame.function[value];
        match inst.op {
            Op::Int | Op::Float | Op::Vector => Datum::known(inst.bits()),
            Op::Poison => Datum::Poison,
            Op::Undef => Datum::undef(inst.ty),
            Op::Symbol => Datum::address(self.image.address(inst.get())),
            Op::Slot => Datum::address(frame.objects[inst.get::<SlotId>().as_u32() as usize]),
            Op::Label => Datum::address(self.image.label_address(inst.get())),
            _ => frame.values[value.as_u32() as usize].clone(),
        }
    }

    pub(crate) fn get_all(&self, values: &[Value]) -> Vec<Datum> {
        values.iter().map(|&value| self.get(value)).collect()
    }

    pub(crate) fn execute(&mut self, function: &'m Function, value: Value) -> Result<()> {
        let inst = &function[value];
        match inst.op {
            Op::Call | Op::TailCall => self.execute_call(function, value),
            Op::ThrowJump => {
                self.throw_jump(self.get(inst.args[0]).observe_address()?, self.get(inst.args[1]))
            }
            Op::Record => self.make_record(function, value),
            Op::Return => self.execute_return(self.get_all(function.operands(value))),
            Op::Asm => Err(Stop::unsupported("the interpreter cannot run inline assembly")),
            op if op.is(Traits::EXIT) => self.take_edge(function, self.choose_edge(function, inst)?),
            _ => {
                let values = function.operands(value);
                let operands =
                    [0, 1, 2].map(|index| values.get(index).map_or(Datum::Poison, |&value| self.get(value)));
                let datum = self.evaluate(function, inst, &operands[..values.len()])?;
                self.frame_mut().define(value, datum);
                Ok(())
            }
        }
    }

    fn choose_edge(&self, function: &Function, exit: &Inst) -> Result<usize> {
        let edge_of = |wanted: &dyn Fn(u64) -> bool| {
            function.cases[exit.get()].iter().find(|case| wanted(case.value)).map(|case| case.edge as usize)
        };
        match exit.op {
            Op::Jump => Ok(0),
            Op::Branch => Ok(usize::from(self.get(exit.args[0]).observe("the condition")? == 0)),
            Op::Switch => {
                let key = self.get(exit.args[0]).observe("the value of the switch")? as u64;
                Ok(edge_of(&|value| value == key).unwrap_or(0))
            }
            Op::JumpIndirect => {
                let address = self.get(exit.args[0]).observe_address()?;
                let label = |number| Label { function: self.frame().symbol, number: number as u32 };
                edge_of(&|number| self.image.label_address(label(number)) == address)
                    .ok_or_else(|| Stop::undefined("the address is none of this jump's labels"))
            }
            Op::Trap => Err(Stop::Trap(Position::NONE)),
            _ => Err(Stop::undefined("`unreachable` is reached")),
        }
    }

    fn take_edge(&mut self, function: &Function, index: usize) -> Result<()> {
        let edge = &function[self.frame().handler].edges[index];
        let arguments = self.get_all(function.edge_args(edge));
        let frame = self.frame_mut();
        for (&param, argument) in function.params(edge.target).iter().zip(arguments) {
            frame.define(param, argument);
        }
        (frame.handler, frame.next) = (edge.target, 0);
        Ok(())
    }

    fn evaluate(&mut self, function: &Function, inst: &Inst, operands: &[Datum]) -> Result<Datum> {
        let variable = || function.insts.len() + inst.get::<Variable>().as_u32() as usize;
        Ok(match inst.op {
            Op::Alias | Op::CurrentAddress => operands[0].clone(),
            Op::Get => self.frame().values[variable()].clone(),
            Op::ThreadLocal => Datum::address(self.image.address(inst.get())),
            Op::TypeId => crate::unwind::type_id(inst.get()),
            Op::GetPinned => self.pinned[inst.attribute as usize].clone(),
            Op::SetPinned => {
                std::mem::replace(&mut self.pinned[inst.attribute as usize], operands[0].clone())
            }
            Op::Load if inst.get::<Access>().is_partial => {
                self.memory.load_partial(aligned(inst, &operands[0])?, inst.ty)?
            }
            Op::Load => self.memory.load(aligned(inst, &operands[0])?, inst.ty)?,
            Op::Atomic | Op::CompareSwap => self.update(inst, operands)?,
            Op::Alloca => {
                let size = operands[0].observe("the size")? as u64;
                Datum::address(self.allocate_in_frame(size, inst.attribute)?)
            }
            // Later objects have higher addresses, so an empty one marks a point in time.
            Op::StackSave => Datum::address(self.allocate_in_frame(0, 1)?),
            Op::FrameAddress | Op::ReturnAddress => {
                return Err(Stop::unsupported("the interpreter's frames and calls have no addresses"));
            }
            Op::VaArg => self.next_variadic(&operands[0], inst)?,
            Op::Result => match &operands[0] {
                Datum::Record { fields, .. } => fields[inst.attribute as usize].clone(),
                only => only.clone(),
            },
            Op::Tag => self.tag(inst.get(), &operands[0])?,
            Op::Field => self.field(inst.get(), &operands[0])?,
            Op::Set => std::mem::replace(&mut self.frame_mut().values[variable()], operands[0].clone()),
            op if op.is(Traits::WRITES) => self.perform(function, inst, operands).map(|()| Datum::Poison)?,
            _ if inst.works_on_lanes() => crate::vector::compute(inst, function[inst.args[0]].ty, operands)?,
            _ => compute(inst, function[inst.args[0]].ty, operands)?,
        })
    }

    /// An instruction that has an effect and no value.
    fn perform(&mut self, function: &Function, inst: &Inst, operands: &[Datum]) -> Result<()> {
        let address = |index: usize| operands[index].observe_address();
        match inst.op {
            Op::Store => {
                self.memory.store(aligned(inst, &operands[0])?, function[inst.args[1]].ty, &operands[1])
            }
            Op::Copy | Op::Move | Op::Fill => match (inst.op, operands[2].observe("the length")? as u64) {
                (_, 0) => Ok(()),
                (Op::Copy, length) => self.memory.copy_apart(address(0)?, address(1)?, length),
                (Op::Move, length) => self.memory.copy(address(0)?, address(1)?, length),
                (_, length) => self.memory.fill(address(0)?, &operands[1], length),
            },
            Op::StackRestore => self.restore_stack(address(0)?),
            Op::VaStart => self.memory.store(address(0)?, Type::PTR, &Datum::address(self.frame().variadic)),
            Op::VaCopy => self.memory.copy(address(0)?, address(1)?, Type::PTR.bytes().into()),
            Op::VaStruct => {
                let copy = self.next_variadic(&operands[0], inst)?.observe_address()?;
                self.memory.copy(address(1)?, copy, self.module.layouts[inst.get()].size)
            }
            // There is one thread, and no cache.
            Op::Fence | Op::Prefetch => Ok(()),
            op => unreachable!("{op:?} has no effect"),
        }
    }

    fn restore_stack(&mut self, mark: u64) -> Result<()> {
        let objects = &mut self.frame_mut().objects;
        let Some(index) = objects.iter().rposition(|&object| object == mark) else {
            return Err(Stop::undefined("the stack is restored to a point that this frame did not save"));
        };
        objects.split_off(index + 1).into_iter().for_each(|object| self.memory.free(object));
        Ok(())
    }

    /// An `atomic` or a `compare_swap`.
    fn update(&mut self, inst: &Inst, operands: &[Datum]) -> Result<Datum> {
        let (ty, address) = (inst.ty, aligned(inst, &operands[0])?);
        let apply = |op, a: &Datum, b: &Datum| compute(&Inst::new(op, ty, &[]), ty, &[a.clone(), b.clone()]);
        let old = self.memory.load(address, ty)?;
        let update = inst.get::<Access>().update;
        let new = if inst.op == Op::CompareSwap {
            let is_expected = old.observe("the old value")? == operands[1].observe("the expected value")?;
            if is_expected { operands[2].clone() } else { old.clone() }
        } else if let Some(op) = update_operation(update) {
            let inversion = Datum::known(if update == Update::Nand { ty.mask() } else { 0 });
            apply(Op::Xor, &apply(op, &old, &operands[1])?, &inversion)?
        } else {
            operands[1].clone()
        };
        self.memory.store(address, ty, &new)?;
        Ok(old)
    }
}

/// The address of an access, which must be as aligned as the access promises.
fn aligned(inst: &Inst, address: &Datum) -> Result<u64> {
    let (address, align_log2) = (address.observe_address()?, inst.get::<Access>().align_log2);
    if address.trailing_zeros() < align_log2.into() {
        return Err(Stop::undefined(format_args!(
            "the address is not a multiple of {}",
            1u128 << align_log2
        )));
    }
    Ok(address)
}
