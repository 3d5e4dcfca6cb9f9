//! Calls, returns and frames. The call stack is a vector, so a program's depth costs the host none.

use crate::Interpreter;
use crate::datum::Datum;
use crate::memory::Origin;
use crate::stop::{Result, Stop};
use nilas_ir::{Function, HandlerId, Inst, Op, Param, Passing, Signature, Symbol, Type, Value};

/// The most values that all frames together may hold.
const STACK_LIMIT: usize = 1 << 24;
/// What a frame counts for, beyond its values.
const FRAME_COST: usize = 4;
/// Each variadic argument has this many bytes in the area that a `va_list` points into.
const VARIADIC_STRIDE: u64 = 16;

#[derive(Default)]
pub struct Stack<'m> {
    frames: Vec<Frame<'m>>,
    /// The total cost of the frames.
    size: usize,
    /// What the outermost function returned.
    results: Vec<Datum>,
}

pub struct Frame<'m> {
    pub symbol: Symbol,
    pub function: &'m Function,
    pub handler: HandlerId,
    /// The index in the handler's body of the instruction after the one that is running.
    pub next: usize,
    /// By value, and then by variable.
    pub values: Vec<Datum>,
    /// What dies with the frame: its slots, in order, then copies of arguments and allocas.
    pub objects: Vec<u64>,
    /// The address of its variadic arguments.
    pub variadic: u64,
}

/// A call's arguments, once those that are passed by copy have been copied.
struct Arguments {
    values: Vec<Datum>,
    copies: Vec<u64>,
}

impl Frame<'_> {
    pub fn define(&mut self, value: Value, datum: Datum) {
        self.values[value.as_u32() as usize] = datum;
    }

    /// The instruction that is running, or waiting for its callee.
    pub fn current(&self) -> Value {
        self.function.body(self.handler)[self.next - 1]
    }
}

impl<'m> Interpreter<'m> {
    pub(crate) fn frame(&self) -> &Frame<'m> {
        self.stack.frames.last().expect("a function is running")
    }

    pub(crate) fn frames(&self) -> &[Frame<'m>] {
        &self.stack.frames
    }

    pub(crate) fn frame_mut(&mut self) -> &mut Frame<'m> {
        self.stack.frames.last_mut().expect("a function is running")
    }

    /// Runs a function to its end, from an empty stack.
    pub(crate) fn run(&mut self, symbol: Symbol, arguments: &[Datum]) -> Result<Vec<Datum>> {
        let declaration = &self.module[symbol];
        let signature = declaration.as_function().map(|info| &info.signature);
        let Some(signature) = signature.filter(|signature| signature.params.len() == arguments.len()) else {
            let (name, count) = (self.module.name(symbol), arguments.len());
            let message = format!("`@{name}` is not a function of {count} parameters");
            return Err(Stop::unsupported(message).at(declaration.position));
        };
        self.start_call(symbol, signature, arguments.to_vec())
            .map_err(|stop| stop.at(declaration.position))?;
        while let Some(frame) = self.stack.frames.last_mut() {
            frame.next += 1;
            let (function, value) = (frame.function, frame.current());
            self.watcher.iter_mut().for_each(|watcher| watcher(frame.symbol, value, &frame.values));
            self.fuel = self.fuel.checked_sub(1).ok_or(Stop::OutOfFuel)?;
            self.execute(function, value)
                .map_err(|stop| stop.at(function.text_position(function.position(value))))?;
        }
        Ok(std::mem::take(&mut self.stack.results))
    }

    /// A `call` or a `tail_call`.
    pub(crate) fn execute_call(&mut self, function: &'m Function, call: Value) -> Result<()> {
        let (&callee, arguments) = function.operands(call).split_first().expect("a call has a callee");
        if let Some(heap) = function.calls[function[call].get()].heap() {
            // This heap never fills, so nothing moves.
            let size = self.get(arguments[0]).observe("the size")? as u64;
            let object = self.memory.allocate(size, 8, Origin::Stack)?;
            return self
                .deliver(vec![Datum::address(object + u64::from(self.module.runtime.heaps[heap].offset))]);
        }
        let callee = self.image.callee(&self.memory, self.get(callee).observe("the callee")? as u64)?;
        let signature = &function.calls[function[call].get()].callee_signature();
        let arguments = self.pass(signature, self.get_all(&arguments[..signature.params.len()]))?;
        if function[call].op == Op::TailCall {
            self.leave_frame();
        }
        self.enter(callee, signature, arguments)
    }

    /// Makes a call that the text does not write out. `signature` is the caller's view of it.
    pub(crate) fn start_call(
        &mut self,
        callee: Symbol,
        signature: &Signature,
        values: Vec<Datum>,
    ) -> Result<()> {
        let callee = self.image.callee(&self.memory, self.image.address(callee))?;
        let arguments = self.pass(signature, values)?;
        self.enter(callee, signature, arguments)
    }

    fn pass(&mut self, signature: &Signature, mut values: Vec<Datum>) -> Result<Arguments> {
        let mut copies = Vec::new();
        for (param, value) in signature.params.iter().zip(&mut values) {
            let (size, align) = match param.passing {
                Passing::Struct(layout) => {
                    (self.module.layouts[layout].size, self.module.layouts[layout].align.into())
                }
                Passing::StackCopy { size, align_log2 } => (size.into(), 1 << align_log2),
                _ => continue,
            };
            let copy = self.memory.allocate(size, align, Origin::Stack)?;
            self.memory.copy(copy, value.observe_address()?, size)?;
            copies.push(copy);
            *value = Datum::address(copy);
        }
        Ok(Arguments { values, copies })
    }

    fn enter(&mut self, symbol: Symbol, site: &Signature, arguments: Arguments) -> Result<()> {
        let module = self.module;
        let (Some(function), Some(info)) = (module.bodies[symbol].as_deref(), module[symbol].as_function())
        else {
            let result = match (module.name(symbol), &arguments.values[..]) {
                ("_Unwind_RaiseException", [_]) if !self.is_caught() => crate::unwind::END_OF_STACK,
                ("_Unwind_RaiseException" | "_Unwind_ForcedUnwind" | "_Unwind_Resume", [thrown, ..]) => {
                    return self.unwind(thrown.clone());
                }
                (name, values) => self.call_library(name, values)?,
            };
            arguments.copies.iter().for_each(|&copy| self.memory.free(copy));
            let fit = |param: &Param| Datum::partly_known(param.ty, result, 0);
            return self.deliver(site.results.iter().map(fit).collect());
        };
        if !agrees(site, &info.signature) {
            let name = module.name(symbol);
            return Err(Stop::undefined(format_args!(
                "`@{name}` is called with a signature that is not its own"
            )));
        }
        self.push_frame(symbol, function)?;
        self.frame_mut().objects.extend(arguments.copies);
        let params = function.params(HandlerId::ENTRY);
        if info.signature.fixed_params.is_some() {
            self.store_variadic(&site.params[params.len()..], &arguments.values[params.len()..])?;
        }
        for (&param, value) in params.iter().zip(arguments.values) {
            self.frame_mut().define(param, value);
        }
        Ok(())
    }

    fn push_frame(&mut self, symbol: Symbol, function: &'m Function) -> Result<()> {
        let mut values = vec![Datum::Poison; function.insts.len()];
        values.extend(function.variables.values().map(|&ty| Datum::undef(ty)));
        if self.stack.size + values.len() + FRAME_COST > STACK_LIMIT {
            return Err(Stop::unsupported("the calls nest too deeply for the interpreter's stack"));
        }
        self.stack.size += values.len() + FRAME_COST;
        let (handler, objects) = (HandlerId::ENTRY, Vec::new());
        self.stack.frames.push(Frame { symbol, function, handler, next: 0, values, objects, variadic: 0 });
        for slot in function.slots.values() {
            self.allocate_in_frame(slot.size, slot.align.into())?;
        }
        Ok(())
    }

    pub(crate) fn allocate_in_frame(&mut self, size: u64, align: u64) -> Result<u64> {
        let address = self.memory.allocate(size, align, Origin::Stack)?;
        self.frame_mut().objects.push(address);
        Ok(address)
    }

    /// Frees the innermost frame, if there is one.
    pub(crate) fn leave_frame(&mut self) -> bool {
        let Some(frame) = self.stack.frames.pop() else { return false };
        frame.objects.iter().for_each(|&object| self.memory.free(object));
        self.stack.size -= frame.values.len() + FRAME_COST;
        true
    }

    pub(crate) fn execute_return(&mut self, results: Vec<Datum>) -> Result<()> {
        if self.module[self.frame().symbol].as_function().is_some_and(|info| info.effects.never_returns) {
            return Err(Stop::undefined("a function returns that is declared never to"));
        }
        self.leave_frame();
        self.deliver(results)
    }

    /// Hands a callee's results to the instruction that waits for them.
    fn deliver(&mut self, mut results: Vec<Datum>) -> Result<()> {
        let Some(frame) = self.stack.frames.last() else {
            self.stack.results = results;
            return Ok(());
        };
        let (function, waiting) = (frame.function, frame.current());
        if let Some(site) = frame.catching_site() {
            results.truncate(site.callee_signature().results.len());
            results.push(Datum::known(0));
            results.resize(site.signature.results.len(), Datum::Poison);
        }
        let datum = match results.len() {
            1 => results.swap_remove(0),
            _ => Datum::Record { tag: 0, fields: results.into() },
        };
        if function[waiting].op == Op::Record {
            self.fill_box(function, waiting, datum.observe("the allocator's result")? as u64)?;
        }
        self.frame_mut().define(waiting, datum);
        Ok(())
    }

    fn store_variadic(&mut self, params: &[Param], values: &[Datum]) -> Result<()> {
        let area = self.allocate_in_frame(VARIADIC_STRIDE * values.len() as u64, VARIADIC_STRIDE)?;
        self.frame_mut().variadic = area;
        let places = (area..).step_by(VARIADIC_STRIDE as usize);
        for ((param, value), place) in params.iter().zip(values).zip(places) {
            self.memory.store(place, param.ty, value)?;
        }
        Ok(())
    }

    /// Takes the next argument from a `va_list`. A struct is there as a pointer to its copy.
    pub(crate) fn next_variadic(&mut self, list: &Datum, inst: &Inst) -> Result<Datum> {
        let list = list.observe_address()?;
        let cursor = self.memory.load(list, Type::PTR)?.observe("the `va_list`")? as u64;
        self.memory.store(list, Type::PTR, &Datum::address(cursor.wrapping_add(VARIADIC_STRIDE)))?;
        self.memory.load(cursor, if inst.op == Op::VaStruct { Type::PTR } else { inst.ty })
    }
}

/// Whether a call passes the types that its callee takes, and expects those that it gives, or none.
fn agrees(site: &Signature, own: &Signature) -> bool {
    let same = |a: &[Param], b: &[Param]| a.iter().map(|param| param.ty).eq(b.iter().map(|param| param.ty));
    let fixed =
        if own.fixed_params.is_some() { site.params.get(..own.params.len()) } else { Some(&site.params[..]) };
    fixed.is_some_and(|fixed| same(fixed, &own.params))
        && site.convention == own.convention
        && (site.results.is_empty() || same(&site.results, &own.results))
}
