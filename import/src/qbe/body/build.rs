//! Gives a parsed body to the builder, and checks the type of each operand on the way.

use super::mnemonics::Kind;
use super::pointers::Pointers;
use super::{Block, Body, Exit, Operand, Statement, Target, Temp, Val};
use crate::qbe::definitions::{Header, Unit};
use crate::qbe::types::AbiType;
use crate::qbe::types::letter;
use cranelift_entity::PrimaryMap;
use nilas_ir::debug::Line;
use nilas_ir::{
    Edge, Error, Flags, Function, FunctionBuilder, HandlerId, Inst, IntCond, Layout, Module, Op, Result,
    Slot, Type, Value, Variable, VariableResolver,
};
use smallvec::SmallVec;

#[derive(Default)]
pub struct Homes {
    of: PrimaryMap<Temp, Home>,
    /// The variables that the current block has read or assigned. Their values are at hand until it ends.
    touched: Vec<Temp>,
    resolver: VariableResolver,
}

/// Where a temporary's value is found.
#[derive(Clone, Copy)]
struct Home {
    /// Its class, or `ptr` in place of `i64`.
    ty: Type,
    /// `NONE` for a variable that the current block has not touched.
    value: Value,
    /// The value is a comparison's `i1`, which is widened only if some use needs that.
    is_truth: bool,
    variable: Option<Variable>,
    is_assigned: bool,
}

pub struct Translator<'a> {
    pub unit: &'a Unit<'a>,
    pub header: &'a Header<'a>,
    pub body: &'a Body,
    pub builder: FunctionBuilder<&'a Module>,
    /// A call may have gone on to a handler that is no block of the text.
    block: HandlerId,
    pointers: &'a Pointers,
    homes: &'a mut Homes,
}

pub fn build(
    unit: &Unit,
    header: &Header,
    body: &Body,
    pointers: &Pointers,
    homes: &mut Homes,
) -> Result<Function> {
    let builder = FunctionBuilder::with_raw_ids(&unit.module, header.symbol);
    let mut translator = Translator { unit, header, body, builder, block: HandlerId::ENTRY, pointers, homes };
    translator.prepare();
    for (handler, block) in &body.blocks {
        translator.block(handler, block)?;
    }
    translator.builder.finish_trusted(&mut translator.homes.resolver)
}

impl Translator<'_> {
    fn prepare(&mut self) {
        let body = self.body;
        let computed = body.statements.iter().filter(|it| !matches!(it.kind, Kind::Copy | Kind::Nothing));
        self.builder.function_mut().handlers.reserve(body.blocks.len());
        self.builder.function_mut().reserve(computed.count() + 3 * body.blocks.len());
        self.homes.of.clear();
        self.homes.touched.clear();
        for (temp, info) in &body.temps {
            let ty = if info.class == Type::I64 && self.pointers.is_pointer(temp) {
                Type::PTR
            } else {
                info.class
            };
            let variable = info.is_variable.then(|| self.builder.variable(ty));
            self.homes.of.push(Home {
                ty,
                value: Value::NONE,
                is_truth: false,
                variable,
                is_assigned: false,
            });
        }
        for block in body.blocks.values().skip(1) {
            let handler = self.builder.handler(&[]);
            for &phi in &body.params[block.params.clone()] {
                self.builder.add_param(handler, self.homes.of[phi].ty);
            }
        }
        if let Some((_, scope)) = self.header.source {
            self.builder.describe(scope);
        }
    }

    fn set_line(&mut self, statement: &Statement) {
        if let (Some((file, scope)), [Val::Bits(number), Val::Bits(column)]) =
            (self.header.source, statement.operands.map(|operand| operand.val))
        {
            self.builder.set_line(Line { file, number: number as u32, column: column as u32 }, scope);
        }
    }

    fn block(&mut self, handler: HandlerId, block: &Block) -> Result<()> {
        self.block = handler;
        self.builder.switch_to(handler);
        // A pointer to a struct result comes before the parameters of the text.
        let hidden = self.builder.function().params(handler).len() - block.params.len();
        for (index, &temp) in self.body.params[block.params.clone()].iter().enumerate() {
            let mut param = self.builder.handler_param(handler, hidden + index);
            if handler == HandlerId::ENTRY
                && let (AbiType::Packed { extension, .. }, _) = self.header.params[index]
            {
                param = self.extend(extension, Type::I32, param);
            }
            self.assign(temp, param);
        }
        for statement in &self.body.statements[block.statements.clone()] {
            self.builder.set_position(statement.position);
            match statement.result {
                Some(temp) => self.computation(statement, temp).map(|value| self.assign(temp, value))?,
                None => self.effect(statement)?,
            }
        }
        self.builder.set_position(block.position);
        let exit = match block.exit {
            Exit::Return => {
                self.ret(block.operand)?;
                self.forget_variables();
                return Ok(());
            }
            Exit::Halt => Inst::new(Op::Trap, Type::VOID, &[]),
            Exit::Jump => Inst::new(Op::Jump, Type::VOID, &[]),
            Exit::Branch => Inst::new(Op::Branch, Type::VOID, &[self.condition(block.operand)?]),
        };
        let mut edges = SmallVec::<[Edge; 2]>::new();
        for &target in &block.targets {
            edges.push(self.edge(handler, target)?);
        }
        for &temp in &self.homes.touched {
            if let Home { variable: Some(variable), value, is_assigned: true, .. } = self.homes.of[temp] {
                self.builder.set(variable, value);
            }
        }
        self.forget_variables();
        self.builder.push_exit(exit, edges);
        Ok(())
    }

    fn forget_variables(&mut self) {
        for temp in self.homes.touched.drain(..) {
            (self.homes.of[temp].value, self.homes.of[temp].is_assigned) = (Value::NONE, false);
        }
    }

    fn condition(&mut self, operand: Operand) -> Result<Value> {
        match operand.temp().map(|temp| self.homes.of[temp]) {
            Some(Home { is_truth: true, value, .. }) => Ok(value),
            _ => self.operand(operand, Type::I32).map(|word| self.builder.icmp(IntCond::Ne, word, 0)),
        }
    }

    fn edge(&mut self, from: HandlerId, target: Target) -> Result<Edge> {
        let (to, mut args) = (self.body.block_of(target), SmallVec::<[Value; 4]>::new());
        for input in self.body.inputs_on(from, to) {
            args.push(self.operand(input.operand, self.homes.of[self.body.params[input.phi]].ty)?);
        }
        Ok(self.builder.edge(to.with(&args)))
    }

    #[inline]
    fn effect(&mut self, statement: &Statement) -> Result<()> {
        let [first, second] = statement.operands;
        match statement.kind {
            Kind::Store(ty) => {
                let is_pointer =
                    ty == Type::I64 && (self.is_pointer(first) || self.pointers.holds_pointer(second));
                let value = self.operand(first, if is_pointer { Type::PTR } else { ty })?;
                let address = self.operand(second, Type::PTR)?;
                self.builder.store(address, value);
            }
            Kind::Blit(length) => {
                let [from, to] = self.pair(statement, Type::PTR)?;
                self.builder.copy(to, from, i64::from(length));
            }
            Kind::VaStart
                if self.builder.module()[self.header.symbol]
                    .as_function()
                    .is_some_and(|info| info.signature.fixed_params.is_none()) =>
            {
                return Err(Error::new(
                    statement.position,
                    "`vastart` needs a function whose parameters end with `...`",
                ));
            }
            Kind::VaStart => {
                let list = self.operand(first, Type::PTR)?;
                self.builder.va_start(list);
            }
            Kind::Call(call) => self.call(first, call).map(drop)?,
            Kind::Line => self.set_line(statement),
            _ => {}
        }
        Ok(())
    }

    #[inline]
    fn computation(&mut self, statement: &Statement, result: Temp) -> Result<Value> {
        let &Statement { class, operands: [first, second], .. } = statement;
        // The result's own type, unless the temporary keeps only a part of it.
        let own = if self.homes.of[result].ty == Type::PTR { Type::PTR } else { class };
        Ok(match statement.kind {
            Kind::Binary(op @ (Op::Add | Op::Sub), _) if own == Type::PTR && !self.is_pointer(second) => {
                self.displace(op, first, second)?
            }
            Kind::Binary(int, float) => {
                let operands = self.pair(statement, class)?;
                self.builder.apply(float.filter(|_| class.is_float()).unwrap_or(int), &operands)
            }
            Kind::Shift(op) => {
                let (value, count) = (self.operand(first, class)?, self.operand(second, Type::I32)?);
                let count = self.extend(Op::Zext, class, count);
                self.builder.apply(op, &[value, count])
            }
            Kind::Neg => {
                let value = self.operand(first, class)?;
                if class.is_float() { self.builder.fneg(value) } else { self.builder.neg(value) }
            }
            Kind::Copy => self.operand(first, own)?,
            Kind::Cast => {
                let mut others = [Type::I32, Type::I64, Type::F32, Type::F64].into_iter();
                let other = others.find(|&ty| ty != class && ty.bits() == class.bits());
                let value = self.operand(first, other.expect("each width has two types"))?;
                self.builder.bitcast(class, value)
            }
            Kind::Extend(op, from) if let Some(same) = self.extended(first, op, [from, class]) => same,
            Kind::Extend(op, from) => self.operand(first, from).map(|value| self.extend(op, class, value))?,
            Kind::Convert(op, from) => {
                self.operand(first, from).map(|value| self.convert(op, class, value))?
            }
            Kind::CompareInts(condition, ty) => {
                let is_pointer = ty == Type::I64 && (self.is_pointer(first) || self.is_pointer(second));
                let [left, right] = self.pair(statement, if is_pointer { Type::PTR } else { ty })?;
                self.builder.icmp(condition, left, right)
            }
            Kind::CompareFloats(condition, ty) => {
                let [left, right] = self.pair(statement, ty)?;
                self.builder.fcmp(condition, left, right)
            }
            Kind::Load(_) => self.operand(first, Type::PTR).map(|address| self.builder.load(own, address))?,
            Kind::LoadNarrow(op, ty) => {
                let value = self.operand(first, Type::PTR).map(|address| self.builder.load(ty, address))?;
                self.extend(op, class, value)
            }
            Kind::Alloc(align) => self.alloc(first, align)?,
            Kind::VaArg => self.operand(first, Type::PTR).map(|list| self.builder.va_arg(class, list))?,
            Kind::Call(call) => self.call(first, call)?,
            _ => unreachable!("the parser has checked the result"),
        })
    }

    #[inline]
    fn displace(&mut self, op: Op, base: Operand, distance: Operand) -> Result<Value> {
        let base = self.operand(base, Type::PTR)?;
        Ok(match distance.val {
            Val::Bits(0) => base,
            Val::Bits(bits) => {
                self.builder.offset(base, if op == Op::Sub { bits.wrapping_neg() } else { bits } as i64)
            }
            _ => {
                let distance = self.operand(distance, Type::I64)?;
                let distance = if op == Op::Sub { self.builder.neg(distance) } else { distance };
                self.builder.index(base, distance, 1)
            }
        })
    }

    fn convert(&mut self, op: Op, to: Type, value: Value) -> Value {
        let inst = Inst::new(op, to, &[value]);
        if to.is_float() {
            return self.builder.push(inst);
        }
        // A float that does not fit gives some integer, whichever the target finds cheapest.
        let converted = self.builder.push(inst.with_flags(Flags::IN_RANGE));
        self.builder.freeze(converted)
    }

    /// Anywhere but in the first block it may run again, and must then give new space.
    fn alloc(&mut self, size: Operand, align: u32) -> Result<Value> {
        match size.val {
            Val::Bits(bits) if bits > Layout::MAX_SIZE => {
                Err(self.header.body.moved_to(size.position).error("a size must be from 0 to 2^47"))
            }
            Val::Bits(size) if self.block == HandlerId::ENTRY => {
                Ok(self.builder.sized_slot(Slot { size: size.next_multiple_of(align.into()), align }))
            }
            _ => self.operand(size, Type::I64).map(|size| self.builder.alloca(size, align)),
        }
    }

    #[inline]
    pub fn extend(&mut self, op: Op, to: Type, value: Value) -> Value {
        if self.builder.type_of(value) == to { value } else { self.builder.push(Inst::new(op, to, &[value])) }
    }

    /// An operand's value, if that is already such an extension from the one type to the other.
    #[inline]
    fn extended(&self, operand: Operand, op: Op, [from, to]: [Type; 2]) -> Option<Value> {
        let value = self.homes.of[operand.temp()?].value;
        let inst = self.builder.function().insts.get(value)?;
        (inst.op == op && inst.ty == to && self.builder.type_of(inst.args[0]) == from).then_some(value)
    }

    #[inline]
    fn is_pointer(&self, operand: Operand) -> bool {
        matches!(operand.val, Val::Global(_))
            || operand.temp().is_some_and(|temp| self.homes.of[temp].ty == Type::PTR)
    }

    #[inline]
    fn assign(&mut self, temp: Temp, value: Value) {
        let home = self.homes.of[temp];
        let is_truth = self.builder.type_of(value) == Type::I1 && home.variable.is_none();
        let value = if is_truth { value } else { self.reinterpret(value, home.ty) };
        if home.variable.is_some() && home.value == Value::NONE {
            self.homes.touched.push(temp);
        }
        self.homes.of[temp] = Home { value, is_truth, is_assigned: true, ..home };
    }

    #[inline]
    fn pair(&mut self, statement: &Statement, ty: Type) -> Result<[Value; 2]> {
        Ok([self.operand(statement.operands[0], ty)?, self.operand(statement.operands[1], ty)?])
    }

    /// An integer may be wider than is wanted.
    #[inline(always)]
    pub fn operand(&mut self, operand: Operand, wanted: Type) -> Result<Value> {
        match operand.temp().map(|temp| self.homes.of[temp]) {
            Some(Home { ty, value, is_truth: false, .. }) if ty == wanted && value != Value::NONE => {
                Ok(value)
            }
            _ => self.other_operand(operand, wanted),
        }
    }

    fn other_operand(&mut self, operand: Operand, wanted: Type) -> Result<Value> {
        let value = match operand.val {
            Val::Bits(bits) => return Ok(self.builder.constant(Inst::number(wanted, bits.into()))),
            Val::Absent => return Ok(self.builder.undef(wanted)),
            // Constants have no type, so an address may even stand for a float.
            Val::Global(symbol) => self.builder.address(symbol),
            Val::Temp(temp) => {
                let Home { ty, value, variable, .. } = self.homes.of[temp];
                if ty != wanted && (ty.is_float() || wanted.is_float() || ty.bits() < wanted.bits()) {
                    return Err(self.wrong_type(operand, ty, wanted));
                }
                if let Some(variable) = variable.filter(|_| value == Value::NONE) {
                    self.homes.of[temp].value = self.builder.get(variable);
                    self.homes.touched.push(temp);
                }
                self.homes.of[temp].value
            }
        };
        Ok(self.reinterpret(value, wanted))
    }

    /// The same bits, or the low ones.
    #[inline]
    pub fn reinterpret(&mut self, value: Value, to: Type) -> Value {
        let inst = self.builder.function()[value];
        match inst.ty {
            same if same == to => value,
            _ if matches!(inst.op, Op::Bitcast | Op::Zext | Op::Sext)
                && self.builder.type_of(inst.args[0]) == to =>
            {
                inst.args[0]
            }
            Type::I1 if to == Type::PTR => {
                let whole = self.builder.zext(Type::I64, value);
                self.builder.bitcast(to, whole)
            }
            Type::I1 => self.builder.zext(to, value),
            from if from.bits() == to.bits() => self.builder.bitcast(to, value),
            from if from.is_int() && to.is_int() => self.builder.trunc(to, value),
            _ => {
                let whole = self.extend(Op::Bitcast, Type::I64, value);
                let low =
                    self.builder.trunc(Type::int(to.bits()).expect("it is narrower than 64 bits"), whole);
                self.extend(Op::Bitcast, to, low)
            }
        }
    }

    #[cold]
    fn wrong_type(&self, operand: Operand, found: Type, wanted: Type) -> Error {
        let at = self.header.body.moved_to(operand.position);
        let wanted = if wanted.bits() < 32 { Type::I32 } else { wanted };
        let error = at.error(format_args!("this operand must be `{}`", letter(wanted)));
        let error = error.with_label(format!("`{}` is `{}`", at.token(), letter(found)));
        if found.is_int() && !wanted.is_float() {
            error.with_help("widen it with `extsw` or `extuw`")
        } else {
            error
        }
    }
}
