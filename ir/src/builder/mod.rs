//! The builder: its state, its variables, and the finishing of a function.

mod brand;
mod calls;
mod checked;
mod control;
mod debug;
mod declare;
mod keep;
mod memory;
mod runtime;
mod values;
mod vectors;

pub use checked::Checked;
pub use control::Successor;
pub use declare::Aggregate;
pub use values::Operand;

use crate::{
    Error, Function, HandlerId, Inst, Module, Op, Outcome, Position, Result, Symbol, Traits, Type, Value,
    ValueList, Variable, VariableResolver,
};
use brand::Brand;
use std::cell::Cell;
use std::ops::{Deref, DerefMut};

/// Builds one function, an instruction at a time.
///
/// Instructions go to the end of the current handler, which is the entry at first. No method fails or
/// panics: the first misuse is kept, and comes out of [`Self::define`] or [`Self::finish`]. Types and
/// dominance are left to [`crate::verify()`]. A value, handler or variable means something only to the
/// builder that gave it.
///
/// `M` is `&Module` where threads share the module, or `&mut Module` to declare as you go.
///
/// ```
/// # mod nilas { pub use nilas_ir as ir; }
/// use nilas::ir::{FunctionBuilder, IntCond, Linkage, Module, Signature, Type, text};
///
/// let mut module = Module::default();
/// let signature = Signature::new(&[Type::I64], &[Type::I64]);
/// let symbol = module.declare_function("next_power_of_ten", signature, Linkage::Export)?;
/// let mut builder = FunctionBuilder::new(&mut module, symbol);
/// let (limit, power) = (builder.param(0), builder.variable(Type::I64));
/// let (again, done) = (builder.handler(&[]), builder.handler(&[]));
/// builder.set(power, 1);
/// builder.jump(again);
///
/// builder.switch_to(again);
/// let old = builder.get(power);
/// let new = builder.mul(old, 10);
/// builder.set(power, new);
/// let is_small = builder.icmp(IntCond::Sle, new, limit);
/// builder.branch(is_small, again, done);
///
/// builder.switch_to(done);
/// builder.ret(&[new]);
/// builder.define()?;
/// // The variable has become a parameter of `again`.
/// assert!(text::print(&module).contains("jump h1(1)"));
/// # Ok::<(), nilas::ir::Error>(())
/// ```
pub struct FunctionBuilder<M> {
    module: M,
    symbol: Symbol,
    brand: Brand,
    function: Function,
    current: HandlerId,
    /// The current handler has no exit yet.
    is_open: bool,
    position: Position,
    placeholders: Vec<Value>,
    error: Option<Error>,
    keeps_variables: bool,
    draft: Option<Box<crate::debug::Draft>>,
}

impl<M: Deref<Target = Module>> FunctionBuilder<M> {
    /// Starts the body of a declared function, in an entry handler that has its parameters.
    pub fn new(module: M, symbol: Symbol) -> Self {
        FunctionBuilder { brand: Brand::of(symbol), ..Self::with_raw_ids(module, symbol) }
    }

    /// For importers. The ids that it gives are those of [`Self::function`], so it cannot tell them from
    /// another function's.
    #[doc(hidden)]
    pub fn with_raw_ids(module: M, symbol: Symbol) -> Self {
        let mut function = Function::default();
        let current = function.add_handler();
        let declaration = module.get(symbol);
        let position = declaration.map_or(Position::NONE, |declaration| declaration.position);
        let info = declaration.and_then(|declaration| declaration.as_function());
        for param in info.iter().flat_map(|info| &info.signature.params) {
            let value = function.add_param(current, param.ty);
            function[value].position = position;
        }
        let error = info.is_none().then(|| Error::new(position, "only a function can have a body"));
        let placeholders = Vec::new();
        FunctionBuilder {
            module,
            symbol,
            brand: Brand::NONE,
            function,
            current,
            is_open: true,
            position,
            placeholders,
            error,
            keeps_variables: false,
            draft: None,
        }
    }

    /// The module that the function belongs to.
    #[inline]
    pub fn module(&self) -> &Module {
        &self.module
    }

    /// What has been built so far. To look ids up in it, start [`Self::with_raw_ids`].
    #[inline]
    #[doc(hidden)]
    pub fn function(&self) -> &Function {
        &self.function
    }

    /// For importers. What is changed through this escapes the builder's checks.
    #[inline]
    #[doc(hidden)]
    pub fn function_mut(&mut self) -> &mut Function {
        &mut self.function
    }

    /// Says where in the input the instructions that follow come from.
    #[inline]
    pub fn set_position(&mut self, position: Position) {
        self.position = position;
    }

    /// What [`Self::set_position`] last said, or else the position of the declaration.
    #[inline]
    pub fn position(&self) -> Position {
        self.position
    }

    /// [`Type::VOID`] for a call with no result or several, and for what is no value of this function.
    #[inline]
    pub fn type_of(&self, value: Value) -> Type {
        self.function.insts.get(self.brand.strip(value)).map_or(Type::VOID, |inst| inst.ty)
    }

    /// Adds any instruction but an exit or a constant, exactly as given, at the current position.
    #[inline]
    pub fn push(&mut self, inst: Inst) -> Value {
        if inst.op.is(Traits::EXIT | Traits::CONSTANT) {
            return self.misuse(format_args!("`{}` cannot be pushed into a handler", inst.op.info().name));
        }
        self.append(inst)
    }

    /// An instruction whose type the table derives from its operands, ready for [`Self::push`].
    #[inline(always)]
    pub fn inst(&self, op: Op, operands: &[Value]) -> Inst {
        let last = || operands.last().map_or(Type::VOID, |&last| self.type_of(last));
        let ty = match op.info().result {
            Outcome::Same => last(),
            Outcome::Lane => last().lane(),
            Outcome::Vector => Type::vector(last()).unwrap_or(Type::VOID),
            Outcome::Mask => last().with_int_lanes(),
            Outcome::First => operands.first().map_or(Type::VOID, |&first| self.type_of(first)),
            Outcome::I1 => Type::I1,
            Outcome::I32 => Type::I32,
            Outcome::Ptr => Type::PTR,
            Outcome::Nothing | Outcome::Stated(_) | Outcome::Declared => Type::VOID,
        };
        Inst::new(op, ty, operands)
    }

    /// Adds an operation that has no attribute, and whose type follows from its operands.
    #[inline]
    pub fn apply(&mut self, op: Op, operands: &[Value]) -> Value {
        self.push(self.inst(op, operands))
    }

    /// Stores operands for a `LIST` operation or an edge.
    #[inline]
    #[doc(hidden)]
    pub fn list(&mut self, values: &[Value]) -> ValueList {
        let mut list = self.function.list(values);
        if !self.brand.is_none() {
            list.as_mut_slice(&mut self.function.lists)
                .iter_mut()
                .for_each(|value| *value = self.brand.strip(*value));
        }
        if !list.as_slice(&self.function.lists).iter().all(|&value| self.function.insts.is_valid(value)) {
            self.unknown_value();
        }
        list
    }

    /// Stands for a value that is used before it is built. See [`Self::define_placeholder`].
    pub fn placeholder(&mut self, ty: Type) -> Value {
        // As a parameter of no handler it is opaque to whoever inspects it meanwhile.
        let inst = Inst { position: self.position, ..Inst::new(Op::Param, ty, &[]) };
        let placeholder = self.function.insts.push(inst);
        self.placeholders.push(placeholder);
        self.brand.put(placeholder)
    }

    /// Makes every use of a placeholder, past and future, a use of `value`.
    pub fn define_placeholder(&mut self, placeholder: Value, value: Value) {
        let (expected, found) = (self.type_of(placeholder), self.type_of(value));
        let [placeholder, value] = [placeholder, value].map(|id| self.brand.strip(id));
        if self.placeholders.binary_search(&placeholder).is_err()
            || self.function[placeholder].op != Op::Param
        {
            self.misuse(format_args!("{placeholder} is not a placeholder that awaits its value"));
        } else if expected != found || found == Type::VOID {
            self.misuse(format_args!("this value is `{found}`, but it was used as `{expected}`"));
        } else if self.function.resolve(value) == placeholder {
            self.misuse(format_args!("this value is defined as itself"));
        } else {
            self.function.replace(placeholder, value);
        }
    }

    /// Declares an assignable variable. It is `undef` until it is set.
    #[inline]
    pub fn variable(&mut self, ty: Type) -> Variable {
        self.brand.put(self.function.variables.push(ty))
    }

    /// Gives each variable a slot, where a debugger finds it even after its last use. This is for `-O0`.
    pub fn keep_variables(&mut self) {
        self.keeps_variables = true;
    }

    /// The value that a variable has here.
    #[inline]
    pub fn get(&mut self, variable: Variable) -> Value {
        let ty = self.variable_type(variable);
        self.append(Inst::new(Op::Get, ty, &[]).with(self.brand.strip(variable)))
    }

    /// Assigns a value of the variable's type.
    #[inline]
    pub fn set(&mut self, variable: Variable, value: impl Operand) {
        let ty = self.variable_type(variable);
        let value = value.into_value(self, ty);
        self.append(Inst::new(Op::Set, Type::VOID, &[value]).with(self.brand.strip(variable)));
    }

    /// Gives a value the name that the printer and error messages use.
    pub fn name_value(&mut self, value: Value, name: impl AsRef<str>) {
        self.function.names.values.set(self.brand.strip(value), name.as_ref());
    }

    /// Gives a handler the name that the printer uses.
    pub fn name_handler(&mut self, handler: HandlerId, name: impl AsRef<str>) {
        let handler = self.raw_handler(handler);
        self.function.names.handlers.set(handler, name.as_ref());
    }

    /// The function in SSA form, for [`Module::define_function`], or the first misuse of the builder.
    pub fn finish(mut self) -> Result<Function> {
        self.complete()
    }

    /// The same, for an importer that has checked types and dominance itself, and would not have them
    /// checked twice. If it was wrong, this may panic.
    #[doc(hidden)]
    pub fn finish_trusted(mut self, resolver: &mut VariableResolver) -> Result<Function> {
        let mut function = self.close()?;
        if !function.variables.is_empty() {
            resolver.resolve(&mut function);
        }
        Ok(function)
    }

    fn complete(&mut self) -> Result<Function> {
        let mut function = self.close()?;
        if !function.variables.is_empty() {
            verify_and_resolve(&self.module, self.symbol, &mut function)?;
        }
        Ok(function)
    }

    /// The function, with its variables still in it.
    fn close(&mut self) -> Result<Function> {
        self.close_handlers();
        if let Some(&undefined) =
            self.placeholders.iter().find(|&&value| self.function[value].op == Op::Param)
        {
            self.position = self.function.position(undefined);
            self.misuse(format_args!("this value is used, but never defined"));
        }
        if let Some(error) = self.error.take() {
            let is_declared = self.module.get(self.symbol).is_some();
            return Err(if is_declared { error.in_function(self.module.name(self.symbol)) } else { error });
        }
        let mut function = std::mem::take(&mut self.function);
        if let Some(draft) = self.draft.take() {
            draft.seal(&mut function);
        }
        if self.keeps_variables && !function.variables.is_empty() {
            keep::move_variables_to_slots(&mut function, &self.module.runtime);
        }
        if !self.placeholders.is_empty() {
            function.resolve_aliases();
        }
        Ok(function)
    }

    #[inline]
    fn append(&mut self, mut inst: Inst) -> Value {
        if !self.is_open {
            return self.misuse(format_args!("`{}` follows the exit of its handler", inst.op.info().name));
        }
        for operand in &mut inst.args[..inst.op.info().operands.len()] {
            *operand = self.brand.strip(*operand);
            if !self.function.insts.is_valid(*operand) {
                self.unknown_value();
            }
        }
        self.brand.put(self.function.append(self.current, Inst { position: self.position, ..inst }))
    }

    #[inline]
    fn intern(&mut self, constant: Inst) -> Value {
        self.brand.put(self.function.constant(constant))
    }

    #[cold]
    fn unknown_value(&mut self) {
        self.misuse(format_args!("an operand is not a value of this function"));
    }

    #[inline]
    fn variable_type(&mut self, variable: Variable) -> Type {
        self.function.variables.get(self.brand.strip(variable)).copied().unwrap_or_else(|| {
            self.misuse(format_args!("this is not a variable of this function"));
            Type::VOID
        })
    }

    /// Keeps the first error, and gives a value with which the caller can go on.
    #[cold]
    #[inline(never)]
    fn misuse(&mut self, message: std::fmt::Arguments) -> Value {
        self.error.get_or_insert_with(|| Error::new(self.position, message.to_string()));
        self.poison(Type::VOID)
    }
}

impl<M: DerefMut<Target = Module>> FunctionBuilder<M> {
    /// For declaring symbols and layouts in the middle of a function.
    pub fn module_mut(&mut self) -> &mut Module {
        &mut self.module
    }

    /// The address of these bytes and a NUL, in read-only data.
    pub fn string(&mut self, text: impl AsRef<[u8]>) -> Value {
        let symbol = self.module.string(text);
        self.address(symbol)
    }

    /// Finishes the function, and makes it its symbol's body.
    pub fn define(mut self) -> Result<()> {
        let function = self.complete()?;
        self.module.define_function(self.symbol, function)
    }
}

/// Resolving variables trusts its input, and would blur the mistakes in it. The two share their analyses.
fn verify_and_resolve(module: &Module, symbol: Symbol, function: &mut Function) -> Result<()> {
    thread_local!(static SCRATCH: Cell<Option<Box<(crate::verify::Scratch, VariableResolver)>>> = const { Cell::new(None) });
    let mut scratch = SCRATCH.take().unwrap_or_default();
    let (verifier, resolver) = &mut *scratch;
    crate::verify::verify_with(verifier, module, symbol, function)?;
    resolver.resolve_with(function, &verifier.cfg, &verifier.dominators);
    SCRATCH.set(Some(scratch));
    Ok(())
}
