//! Takes away the type `ref`, so that lowering sees plain words, some of which are marked as roots.
//!
//! A collector updates only roots. So a value that is derived from one is computed again wherever a
//! safepoint may have come since. Where such values meet, in a parameter or a `select`, it is their
//! bases and their distances from those that meet. In a stack that may move, slots are bases too.

use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{EntitySet, SecondaryMap};
use nilas_ir::analysis::Cfg;
use nilas_ir::{
    CallId, Flags, Function, HandlerId, Inst, Module, Op, Position, Signature, Traits, Type, Value, ValueList,
};

/// A longer chain of derivations is replaced by one step, which bounds the work of repeating it.
const MAX_STEPS: u8 = 5;

pub(super) fn lower(module: &Module, signature: &Signature, function: &mut Function, cfg: &mut Cfg) {
    let has_safepoints = !module.runtime.stack_maps.is_empty()
        && function.calls.values().any(|site| module.runtime.map_of(site).is_some());
    if !has_safepoints && !function.insts.values().any(|inst| inst.ty == Type::REF) {
        return;
    }
    let non_pointer = function.int(Type::REF, module.runtime.non_pointer.into());
    if has_safepoints {
        cfg.compute(function);
        let mut deriver = Deriver {
            module,
            function,
            non_pointer,
            stack_moves: module.runtime.convention_of(signature).is_some_and(|it| it.stack_check.is_some()),
            meetings: EntitySet::new(),
            derived: SecondaryMap::new(),
            epoch: 0,
            current: HandlerId::ENTRY,
            position: Position::NONE,
        };
        deriver.find_meetings(cfg);
        cfg.order().iter().for_each(|&handler| deriver.rebuild(handler));
    }
    for inst in function.insts.values_mut().filter(|inst| inst.ty == Type::REF) {
        if is_root(inst) {
            inst.flags |= Flags::ROOT;
        } else if matches!(inst.op, Op::Poison | Op::Undef) {
            *inst = Inst::number(Type::I64, module.runtime.non_pointer as u128);
        }
        inst.ty = Type::I64;
    }
}

fn is_root(inst: &Inst) -> bool {
    inst.ty == Type::REF && !inst.op.is_constant() && inst.op != Op::Bitcast
}

/// Whether its value follows its first operand's when that moves.
fn is_step(inst: &Inst) -> bool {
    match inst.op {
        Op::Offset | Op::Index => true,
        Op::Bitcast => matches!(inst.ty, Type::PTR | Type::REF),
        op => op == Op::Freeze && inst.ty == Type::PTR,
    }
}

#[derive(Clone, Copy, Default)]
struct Derived {
    /// `None` for a value that is not derived.
    base: PackedOption<Value>,
    steps: u8,
    /// For an integer that is computed from a derived value: the same, behind a `freeze`. Later epochs use
    /// that, since lowering might otherwise compute it there, from operands that have not all moved.
    settled: PackedOption<Value>,
    /// Its latest copy, and the epoch in which that is good.
    copy: Value,
    epoch: u32,
}

struct Deriver<'a> {
    module: &'a Module,
    function: &'a mut Function,
    non_pointer: Value,
    stack_moves: bool,
    /// The `ptr` parameters that may be given a derived value.
    meetings: EntitySet<Value>,
    derived: SecondaryMap<Value, Derived>,
    /// Changes with each handler and each safepoint.
    epoch: u32,
    current: HandlerId,
    position: Position,
}

impl Deriver<'_> {
    fn find_meetings(&mut self, cfg: &Cfg) {
        let function = &*self.function;
        let mut flows: Vec<(Value, Value)> = Vec::new();
        for &handler in cfg.order() {
            for &value in function.body(handler) {
                match function[value] {
                    ref inst if is_step(inst) => flows.push((inst.args[0], value)),
                    Inst { op: Op::Select, ty: Type::PTR, args: [_, yes, no], .. } => {
                        flows.extend([(yes, value), (no, value)])
                    }
                    _ => {}
                }
            }
            for edge in &function[handler].edges {
                let passed = function
                    .edge_args(edge)
                    .iter()
                    .copied()
                    .zip(function.params(edge.target).iter().copied());
                flows.extend(passed.filter(|&(_, param)| function[param].ty == Type::PTR));
            }
        }
        flows.sort_unstable();
        let mut pending: Vec<Value> =
            flows.iter().map(|flow| flow.0).filter(|&from| is_root(&function[from])).collect();
        pending.dedup();
        while let Some(value) = pending.pop() {
            let first = flows.partition_point(|flow| flow.0 < value);
            let onward = flows[first..].iter().take_while(|flow| flow.0 == value).map(|flow| flow.1);
            pending.extend(onward.filter(|&to| self.meetings.insert(to)));
        }
    }

    /// The handlers that dominate it must have been rebuilt.
    fn rebuild(&mut self, handler: HandlerId) {
        (self.current, self.epoch) = (handler, self.epoch + 1);
        let body = self.function[handler].body.take().as_slice(&self.function.lists).to_vec();
        self.position = self.function.position(body[0]);
        for index in 0..self.function.params(handler).len() {
            if self.meetings.contains(self.function.params(handler)[index]) {
                self.split_param(index);
            }
        }
        for value in body {
            self.position = self.function.position(value);
            match self.function[value].op {
                // Its operand only names a place in the frame.
                Op::Arrive => self.keep(value),
                op if op.is(Traits::EXIT) => {
                    self.pass_arguments();
                    self.instruction(value);
                }
                _ => self.instruction(value),
            }
        }
    }

    fn instruction(&mut self, value: Value) {
        let inst = self.function[value];
        if inst.op == Op::Select && self.meetings.contains(value) {
            let (condition, [_, yes, no]) = (self.fresh(inst.args[0]), inst.args);
            let ([yes_base, yes_distance], [no_base, no_distance]) = (self.split(yes), self.split(no));
            let base = self.append(Inst::new(Op::Select, Type::REF, &[condition, yes_base, no_base]));
            let distance =
                self.append(Inst::new(Op::Select, Type::I64, &[condition, yes_distance, no_distance]));
            return self.define_from(value, base, distance);
        }
        for index in 0..self.function.operands(value).len() {
            self.function.operands_mut(value)[index] = self.fresh(self.function.operands(value)[index]);
        }
        let inst = self.function[value];
        if let Some(base) = is_step(&inst).then(|| self.base(inst.args[0])).flatten() {
            let steps = self.derived[inst.args[0]].steps + 1;
            if steps > MAX_STEPS && inst.ty == Type::PTR {
                let address = self.append(inst);
                let distance = self.distance(base, address);
                return self.define_from(value, base, distance);
            }
            self.derived[value] =
                Derived { base: base.into(), steps, copy: value, epoch: self.epoch, settled: None.into() };
        }
        self.keep(value);
        let is_fleeting = |&operand: &Value| self.derived[operand].epoch == self.epoch;
        if inst.ty.is_int()
            && !inst.op.is(Traits::READS)
            && self.function.operands(value).iter().any(is_fleeting)
        {
            // A rule may look through one `freeze`.
            let settled =
                (0..2).fold(value, |inner, _| self.append(Inst::new(Op::Freeze, inst.ty, &[inner])));
            self.derived[value] =
                Derived { settled: settled.into(), epoch: self.epoch, ..Derived::default() };
        }
        if inst.op == Op::Call
            && self.module.runtime.map_of(&self.function.calls[inst.get::<CallId>()]).is_some()
        {
            self.epoch += 1;
        }
    }

    /// What a value moves with, if it moves.
    fn base(&self, value: Value) -> Option<Value> {
        let inst = &self.function[value];
        if is_root(inst) || inst.op == Op::Slot && self.stack_moves {
            Some(value)
        } else {
            self.derived[value].base.expand()
        }
    }

    /// The value, or a copy that was computed since the last safepoint.
    fn fresh(&mut self, value: Value) -> Value {
        let derived = self.derived[value];
        if derived.base.is_none() {
            return derived.settled.expand().filter(|_| derived.epoch != self.epoch).unwrap_or(value);
        }
        if derived.epoch != self.epoch {
            let mut inst = self.function[value];
            inst.args[0] = self.fresh(inst.args[0]);
            let copy = self.append(inst);
            self.derived[copy] = Derived { copy, epoch: self.epoch, ..derived };
            self.derived[value] = self.derived[copy];
        }
        self.derived[value].copy
    }

    /// A pointer as a `ref` and a distance from that.
    fn split(&mut self, pointer: Value) -> [Value; 2] {
        let pointer = self.fresh(pointer);
        let base = self
            .base(pointer)
            .filter(|&base| self.function[base].ty == Type::REF)
            .unwrap_or(self.non_pointer);
        [base, self.distance(base, pointer)]
    }

    fn distance(&mut self, base: Value, pointer: Value) -> Value {
        let operands = [pointer, base].map(|word| self.append(Inst::new(Op::Bitcast, Type::I64, &[word])));
        self.append(Inst::new(Op::Sub, Type::I64, &operands))
    }

    /// Makes `value` the pointer at a distance from a base.
    fn define_from(&mut self, value: Value, base: Value, distance: Value) {
        let start = self.append(Inst::new(Op::Bitcast, Type::PTR, &[base]));
        self.function[value] = Inst {
            position: self.position,
            ..Inst::new(Op::Index, Type::PTR, &[start, distance]).with(1i64)
        };
        self.keep(value);
        for (copy, steps) in [(start, 1), (value, 2)] {
            self.derived[copy] =
                Derived { base: base.into(), steps, copy, epoch: self.epoch, settled: None.into() };
        }
    }

    /// The base takes the parameter's place, and the distance is a new last parameter.
    fn split_param(&mut self, index: usize) {
        let base = self.function.insts.push(Inst::new(Op::Param, Type::REF, &[]));
        self.meetings.insert(base);
        let params = self.function.handlers[self.current].params.as_mut_slice(&mut self.function.lists);
        let param = std::mem::replace(&mut params[index], base);
        let distance = self.function.add_param(self.current, Type::I64);
        self.define_from(param, base, distance);
    }

    fn pass_arguments(&mut self) {
        for index in 0..self.function[self.current].edges.len() {
            let edge = self.function[self.current].edges[index];
            let (mut args, mut distances) = (self.function.edge_args(&edge).to_vec(), Vec::new());
            for (place, arg) in args.iter_mut().enumerate() {
                let param = self.function.params(edge.target)[place];
                if self.meetings.contains(param) {
                    let [base, distance] = self.split(*arg);
                    *arg = base;
                    distances.push(distance);
                } else {
                    *arg = self.fresh(*arg);
                }
                // Otherwise it might share the parameter's place since long before it was fit to be a root.
                if self.function[*arg].op == Op::Bitcast && self.function[*arg].ty == Type::REF {
                    *arg = self.append(Inst::new(Op::Freeze, Type::REF, &[*arg]));
                }
            }
            args.extend(distances);
            self.function[self.current].edges[index].args =
                ValueList::from_slice(&args, &mut self.function.lists);
        }
    }

    fn keep(&mut self, value: Value) {
        self.function.handlers[self.current].body.push(value, &mut self.function.lists);
    }

    fn append(&mut self, inst: Inst) -> Value {
        self.function.append(self.current, Inst { position: self.position, ..inst })
    }
}
