//! What declared conventions add to a function and to its calls: pinned and preserved registers,
//! safepoints and other stacks.

use crate::{Head, Lowering};
use nilas_ir::{Op, Result, Signature, Symbol, Type, Value};
use nilas_isa::{
    Assignment, Departures, Location, Opcode, Operand, Reg, RegClass, RegSet, Role, Safepoint, Site,
};

impl Lowering<'_> {
    /// Notes the function's own duties, before any instruction is selected.
    pub(crate) fn adopt_convention(&mut self) {
        if !self.runtime.is_declared() {
            return;
        }
        let file = &self.isa.machine().registers;
        let own = self.runtime.declared(self.signature);
        let shared = own.map_or(RegSet::EMPTY, |own| own.pinned);
        let (pinned, preserved) = (shared | self.pinned_for_others(), self.preserved());
        let frame = &mut self.code.frame;
        let is_linked =
            self.module.runtime.convention_of(self.signature).is_some_and(|it| it.has_frame_pointer);
        frame.departures = Departures {
            pinned,
            borrowed: pinned - shared,
            unpreserved: (file.callee_saved & file.allocatable) - preserved,
            also_preserved: preserved - file.callee_saved,
            has_lazy_frame_pointer: is_linked && !frame.has_frame_pointer,
            stack_check: own.and_then(|own| own.stack_check),
        };
        frame.has_frame_pointer |= is_linked;
    }

    /// What the caller finds unchanged.
    fn preserved(&self) -> RegSet {
        let file = &self.isa.machine().registers;
        let declared = self.runtime.declared(self.signature).map_or(file.callee_saved, |own| own.preserved);
        (declared & file.allocatable) - self.result_registers(self.signature)
    }

    fn result_registers(&self, signature: &Signature) -> RegSet {
        let results = self.runtime.assign_results(signature).locations.into_iter();
        results
            .fold(RegSet::EMPTY, |all, at| if let Location::Reg(reg) = at { all | reg.into() } else { all })
    }

    /// The registers that the function names, or that its callees expect to share.
    fn pinned_for_others(&self) -> RegSet {
        let function = self.function;
        let mut pinned = RegSet::EMPTY;
        for &value in self.linear.order().iter().flat_map(|&handler| function.body(handler)) {
            match function[value].op {
                Op::GetPinned | Op::SetPinned => pinned.insert(self.runtime.registers[function[value].get()]),
                Op::Call | Op::TailCall => {
                    if let Some(callee) = self.runtime.declared(self.signature_of(value)) {
                        pinned |= callee
                            .stack
                            .map_or(callee.pinned, |stack| callee.pinned | stack.pointer.base.into());
                    }
                }
                _ => {}
            }
        }
        pinned
    }

    /// Gathers what else a call needs. Gives its clobbers, of which `lost` are the callee's doing.
    pub(crate) fn follow_convention(
        &mut self,
        call: Value,
        lost: RegSet,
        arguments: &Assignment,
    ) -> Result<RegSet> {
        let site = &self.function.calls[self.function[call].get()];
        let callee = self.runtime.declared(&site.signature);
        let Departures { pinned, borrowed, .. } = self.code.frame.departures;
        // The results of a call that catches are not among its operands.
        let mut lost = lost | self.lost_on_the_way(call) | self.result_registers(&site.signature);
        let passed = self
            .tables
            .operands
            .iter()
            .filter_map(Operand::reg)
            .fold(RegSet::EMPTY, |all, reg| all | reg.into());
        let changed = self.runtime.clobbers(&site.signature) | self.lost_on_the_way(call) | passed;
        if let Some(reg) = (changed & pinned).first() {
            return Err(
                self.error(format!("this call changes `{}`, which is pinned", self.register_name(reg)))
            );
        }
        self.check_way(call, arguments)?;
        self.tables.lost_in_calls |= changed;
        lost = (lost - pinned) | (callee.map_or(RegSet::EMPTY, |callee| callee.pinned) & borrowed);

        let (map, stack) = (self.module.runtime.map_of(site), callee.and_then(|callee| callee.stack));
        let new = match (map, stack) {
            (None, None) => return Ok(lost),
            (Some(_), Some(_)) => return Err(self.error("a call on another stack cannot be a safepoint")),
            (None, Some(_)) if arguments.stack_bytes > 0 => {
                return Err(self.error("a call on another stack must pass all its arguments in registers"));
            }
            (None, Some(stack)) if pinned.contains(stack.keeper) => {
                let name = self.register_name(stack.keeper);
                return Err(self
                    .error(format!("`{name}` is pinned here, so the callee's convention must pin it too")));
            }
            (None, Some(stack)) => {
                let keeper = self.new_reg(Type::PTR);
                self.tables.operands.push(Operand::fixed(keeper, Role::EarlyDef, stack.keeper));
                self.tables.lost_in_calls.insert(stack.keeper);
                Site::OtherStack(stack)
            }
            (Some(map), None) => {
                let mapped = self.runtime.mapped[map].clone();
                let integers = self.isa.machine().registers.allocatable & RegClass::Int.all();
                // The collector could not find a root in any of these.
                lost |= integers - RegSet::of(&mapped) - pinned;
                let (note, objects) =
                    site.safepoint.as_ref().map(|it| (it.note, it.objects.clone())).unwrap_or_default();
                Site::Safepoint(Safepoint {
                    map,
                    mapped,
                    note,
                    objects,
                    is_shallow: self
                        .module
                        .runtime
                        .convention_of(&site.signature)
                        .is_some_and(|it| it.is_shallow),
                    registers: RegSet::EMPTY,
                    slots: Vec::new(),
                })
            }
        };
        self.tables.operands.push(Operand::Site(self.code.sites.push(new)));
        Ok(lost)
    }

    /// What the linker may spoil between a direct call and its callee.
    fn lost_on_the_way(&self, call: Value) -> RegSet {
        let callee = &self.function[self.function.operands(call)[0]];
        let is_far = callee.op == Op::Symbol && !self.module[callee.get::<Symbol>()].is_near();
        let scratch = if is_far { self.convention.linker_scratch } else { RegSet::EMPTY };
        scratch & self.isa.machine().registers.allocatable
    }

    fn check_way(&self, call: Value, arguments: &Assignment) -> Result<()> {
        let is_passed = |&reg: &Reg| arguments.locations.contains(&Location::Reg(reg));
        let Some(reg) = self.lost_on_the_way(call).iter().find(is_passed) else { return Ok(()) };
        let error =
            self.error(format!("the argument in `{}` would be lost in the PLT", self.register_name(reg)));
        Err(error.with_help("declare the callee `dso_local`, or call it through a pointer"))
    }

    /// After a call is emitted: one on another stack cannot find its callee in the frame.
    #[inline]
    pub(crate) fn check_other_stack(&mut self) -> Result<()> {
        let Some(&call) = self.code.insts.last().filter(|_| !self.code.sites.is_empty()) else {
            return Ok(());
        };
        if self.code.site_of(&call).is_none_or(|site| self.code.sites[site].safepoint().is_some()) {
            return Ok(());
        }
        for index in call.operands.range() {
            match &mut self.code.operands[index] {
                Operand::Reg(operand) if operand.role == Role::UseOrSlot => operand.role = Role::Use,
                Operand::Address(address) if address.anchor.needs_frame() => {
                    return Err(
                        self.error("the callee of a call on another stack cannot be loaded from a slot")
                    );
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// Whether a call before a return loses nothing by becoming a jump.
    pub(crate) fn may_become_tail_call(&self, call: Value) -> bool {
        let site = &self.function.calls[self.function[call].get()];
        site.signature.convention.or(self.signature.convention).is_none()
            && site.safepoint.is_none()
            && self.code.frame.departures.borrowed.is_empty()
    }

    /// After a tail call is emitted: the callee must be able to stand in for this function.
    pub(crate) fn check_tail_call(&self, call: Value) -> Result<()> {
        let (signature, jump) = (self.signature_of(call), self.code.insts.last().expect("it was emitted"));
        let (mut passed, mut is_crowded) = (RegSet::EMPTY, false);
        for reg in self.code.operands_of(jump).iter().filter_map(Operand::reg) {
            is_crowded |= passed.contains(reg);
            passed.insert(reg);
        }
        let shared = |signature| self.runtime.declared(signature).map_or(RegSet::EMPTY, |it| it.pinned);
        let changed = self.runtime.clobbers(signature) | self.lost_on_the_way(call) | passed;
        let broken = (changed | shared(signature)) & self.preserved() | changed & shared(self.signature);
        if let Some(reg) = broken.first() {
            let name = self.register_name(reg);
            return Err(self.error(format!("this tail call changes `{name}`, which its function must keep")));
        }
        self.check_way(call, &self.runtime.assign_arguments(signature))?;
        let results = |signature| self.runtime.assign_results(signature).locations;
        let is_alike =
            self.signature.results.is_empty() || results(signature).starts_with(&results(self.signature));
        if is_crowded || !is_alike || self.runtime.declared(signature).is_some_and(|it| it.stack.is_some()) {
            return Err(self.error("this function cannot make a tail call with that convention"));
        }
        Ok(())
    }

    /// Gives a value a register other than its operand's, so that one can be a root and the other not.
    pub(crate) fn set_apart(&mut self, value: Value) {
        let (own, source) = (self.new_reg(Type::I64), self.reg(self.function[value].args[0]));
        let start = self.code.operands.len();
        self.code.operands.extend([Operand::new(own, Role::Tied(1)), Operand::new(source, Role::Use)]);
        let inst = self.inst_from(Head { opcode: Opcode::ROOT, size: 8, variant: 0 }, start);
        self.code.insts.push(inst);
        self.code.has_root_marks = true;
        self.bind(value, own);
    }

    /// Once all is selected, and the shape of the frame is known.
    pub(crate) fn finish_convention(&mut self) -> Result<()> {
        if !self.runtime.is_declared() {
            return Ok(());
        }
        let (file, frame) = (&self.isa.machine().registers, &self.code.frame);
        let is_mapped = self.code.sites.values().any(|site| site.safepoint().is_some());
        if (frame.is_dynamic || frame.is_realigned()) && (is_mapped || frame.departures.stack_check.is_some())
        {
            let message =
                "a function with safepoints or a stack check has no `alloca`, and no slot aligned beyond 16";
            return Err(self.error(message));
        }
        let taken = self.tables.lost_in_calls | frame.departures.pinned;
        let arguments = self.arguments.locations.iter();
        for (is_needed, reg) in
            [(frame.has_frame_pointer, file.frame_pointer), (frame.has_base_pointer(), file.base_pointer)]
        {
            if is_needed && (taken.contains(reg) || arguments.clone().any(|&at| at == Location::Reg(reg))) {
                let name = self.register_name(reg);
                let error =
                    self.error(format!("this function's frame needs `{name}`, but a convention takes it"));
                return Err(error.with_help(
                    "its own and its callees' must preserve that register; `frame_pointer` implies it",
                ));
            }
        }
        let frame = &mut self.code.frame;
        frame.departures.has_lazy_frame_pointer &= !frame.is_dynamic && !frame.is_realigned();
        if !frame.departures.pinned.is_empty() {
            self.check_pinned()?;
            crate::pinned::use_in_place(self.code, self.isa.machine());
        }
        Ok(())
    }

    pub(crate) fn register_name(&self, reg: Reg) -> &'static str {
        self.isa.machine().register_names[reg.index()]
    }
}
