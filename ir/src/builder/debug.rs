//! Says where a function's instructions come from, and what its source variables hold.

use super::FunctionBuilder;
use crate::debug::{Binding, Draft, ExprId, Exprs, FrameId, Line, Location, ScopeId};
use crate::{HandlerId, Module, Type, Value, Variable};
use std::ops::Deref;

impl<M: Deref<Target = Module>> FunctionBuilder<M> {
    /// Says which function of the source this is. What follows is on that one's line.
    ///
    /// Until it is called, the methods for lines, variables and phantoms do nothing, so a front end may call
    /// them whether it wants debug information or not.
    ///
    /// ```
    /// # mod nilas { pub use nilas_ir as ir; }
    /// use nilas::ir::debug::Line;
    /// use nilas::ir::{FunctionBuilder, Linkage, Module, Signature, Type, text};
    ///
    /// let mut module = Module::default();
    /// let (file, int) = (module.source.add_file("shapes.src"), module.source_type_of(Type::I64));
    /// let scope = module.source.add_function("square", None, Line::new(file, 1));
    /// let area = module.source.add_variable("area", int, scope, Line::new(file, 2));
    ///
    /// let signature = Signature::new(&[Type::I64], &[Type::I64]);
    /// let square = module.declare_function("square", signature, Linkage::Export)?;
    /// let mut builder = FunctionBuilder::new(&mut module, square);
    /// builder.describe(scope);
    /// builder.set_line(Line::new(file, 2), scope);
    /// let side = builder.param(0);
    /// let product = builder.mul(side, side);
    /// builder.bind(area, product);
    /// builder.set_line(Line::new(file, 3), scope);
    /// builder.ret(&[product]);
    /// builder.define()?;
    /// assert!(text::print(&module).contains("phantom !area"));
    /// # Ok::<(), nilas::ir::Error>(())
    /// ```
    pub fn describe(&mut self, scope: ScopeId) {
        self.draft = Some(Box::new(Draft::new(scope)));
        if let Some(line) = self.module.source.scopes.get(scope).and_then(|scope| scope.line) {
            self.set_line(line, scope);
        }
    }

    /// Says where in the source, and in which of its scopes, the instructions that follow are.
    pub fn set_line(&mut self, line: Line, scope: ScopeId) {
        self.set_location(Some(Location { line, scope, frame: None }));
    }

    /// The same, for code that the front end has inlined. Without one, code joins the line before it.
    #[inline]
    pub fn set_location(&mut self, location: Option<Location>) {
        self.set_location_since(self.function.insts.next_key(), location);
    }

    /// The same, for the instructions from `first` on, which may be built already.
    #[inline]
    #[doc(hidden)]
    pub fn set_location_since(&mut self, first: Value, location: Option<Location>) {
        if let Some(draft) = &mut self.draft {
            draft.locate(first, location);
        }
    }

    /// Where the next instruction will be said to come from.
    pub fn location(&self) -> Option<Location> {
        self.draft.as_ref()?.location()
    }

    /// A frame for a call, at this location, that the front end has inlined.
    pub fn inlined_frame(&mut self, call: Location) -> Option<FrameId> {
        Some(self.draft.as_mut()?.trail.frames.push(call))
    }

    /// From here on, a source variable has this value. That does not keep the value alive.
    pub fn bind(&mut self, binding: impl Into<Binding>, value: Value) {
        let value = self.weak(value);
        self.phantom(binding, value);
    }

    /// From here on, a source variable has whatever an assignable one has.
    pub fn bind_variable(&mut self, binding: impl Into<Binding>, variable: Variable) {
        let (ty, variable) = (self.variable_type(variable), self.brand.strip(variable));
        if let Some(value) =
            self.phantoms().filter(|_| ty != Type::VOID).map(|exprs| exprs.variable(variable, ty))
        {
            self.phantom(binding, value);
        }
    }

    /// From here on, a source variable lies at this address.
    pub fn bind_memory(&mut self, binding: impl Into<Binding>, address: Value) {
        let address = self.weak(address);
        if let Some(value) = self.phantoms().map(|exprs| exprs.memory(address)) {
            self.phantom(binding, value);
        }
    }

    /// A value, for use in a phantom.
    #[inline]
    pub fn weak(&mut self, value: Value) -> ExprId {
        let value = self.brand.strip(value);
        if !self.brand.is_none() && !self.function.insts.is_valid(value) {
            self.unknown_value();
            return ExprId::MISSING;
        }
        self.draft.as_mut().map_or(ExprId::MISSING, |draft| draft.trail.exprs.value(&self.function, value))
    }

    /// Makes what phantom lets define, if the function has debug information.
    #[inline]
    pub fn phantoms(&mut self) -> Option<&mut Exprs> {
        self.draft.as_mut().map(|draft| &mut draft.trail.exprs)
    }

    /// A phantom let: from here on, a source variable has a value that no instruction computes.
    pub fn phantom(&mut self, binding: impl Into<Binding>, value: ExprId) {
        self.phantom_at(self.current(), self.function.body(self.current).len(), binding.into(), value);
    }

    /// The same, just before the instruction at this index of any handler.
    #[inline]
    #[doc(hidden)]
    pub fn phantom_at(&mut self, handler: HandlerId, index: usize, binding: Binding, value: ExprId) {
        let handler = self.raw_handler(handler);
        let Some(draft) = &mut self.draft else { return };
        if self.function.handlers.is_valid(handler)
            && (value.as_u32() as usize) < draft.trail.exprs.ids().len()
        {
            draft.bind(handler, index, binding, value);
        } else {
            self.misuse(format_args!("this phantom, or its handler, is not of this function"));
        }
    }
}
