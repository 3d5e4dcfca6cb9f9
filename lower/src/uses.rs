//! Finds how each value is used, which decides what may fold into its users.
//!
//! Uses by dead instructions do not count.

use cranelift_entity::EntityRef;
use nilas_ir::analysis::refill;
use nilas_ir::{Error, Function, HandlerId, Linear, Op, Result, Type, Value};

#[derive(Default)]
pub struct Uses {
    values: Vec<Usage>,
    pub has_call_that_returns_twice: bool,
}

#[derive(Clone, Copy)]
pub struct Usage {
    /// The user, if there is exactly one use.
    pub user: Value,
    pub handler: HandlerId,
    /// Two instructions have the same epoch if they share a handler, and no effect comes after the first
    /// and before the second. For a parameter, this is its index instead.
    pub epoch: u32,
    pub is_used: bool,
    /// It is used as something other than an address, so it needs a register in any case.
    pub escapes: bool,
    pub is_edge_argument: bool,
    /// Some user extends it to 64 bits, by its sign.
    pub is_sign_extended: bool,
    pub is_zero_extended: bool,
}

const UNUSED: Usage = Usage {
    user: Value::NONE,
    handler: HandlerId::ENTRY,
    epoch: 0,
    is_used: false,
    escapes: false,
    is_edge_argument: false,
    is_sign_extended: false,
    is_zero_extended: false,
};

impl Uses {
    pub fn compute(&mut self, module: &nilas_ir::Module, function: &Function, linear: &Linear) -> Result<()> {
        refill(&mut self.values, function.insts.len(), UNUSED);
        self.has_call_that_returns_twice = false;
        let mut epoch = 0;
        for &handler in linear.order().iter().rev() {
            for edge in &function[handler].edges {
                for &arg in function.edge_args(edge) {
                    let usage = self.add_use(arg, Value::NONE);
                    (usage.escapes, usage.is_edge_argument) = (true, true);
                }
            }
            for &value in function.body(handler).iter().rev() {
                let inst = &function[value];
                let has_effect = inst.has_effect();
                epoch += u32::from(has_effect);
                let usage = &mut self.values[value.index()];
                (usage.handler, usage.epoch) = (handler, epoch);
                if !has_effect && !usage.is_used {
                    continue;
                }
                if inst.ty == Type::I128 || inst.ty.as_record().is_some() {
                    return Err(Error::new(
                        inst.position,
                        format!("cannot lower a value of type {}", inst.ty),
                    ));
                }
                if inst.op == Op::Call {
                    self.has_call_that_returns_twice |= module.call_effects(function, value).returns_twice;
                }
                self.add_operands(function, value);
            }
            for (index, &param) in function.params(handler).iter().enumerate() {
                let usage = &mut self.values[param.index()];
                (usage.handler, usage.epoch) = (handler, index as u32);
            }
        }
        Ok(())
    }

    #[inline]
    fn add_operands(&mut self, function: &Function, user: Value) {
        let inst = &function[user];
        let takes_address = match inst.op {
            Op::Load | Op::Store | Op::Offset => true,
            // An address has room for one index.
            Op::Index => function[inst.args[0]].op != Op::Index,
            _ => false,
        };
        for (index, &operand) in function.operands(user).iter().enumerate() {
            let usage = self.add_use(operand, user);
            usage.escapes |= index > 0 || !takes_address;
            usage.is_sign_extended |= inst.op == Op::Sext && inst.ty == Type::I64;
            usage.is_zero_extended |= inst.op == Op::Zext;
        }
    }

    #[inline]
    fn add_use(&mut self, value: Value, user: Value) -> &mut Usage {
        let usage = &mut self.values[value.index()];
        usage.user = if usage.is_used { Value::NONE } else { user };
        usage.is_used = true;
        usage
    }
}

impl std::ops::Index<Value> for Uses {
    type Output = Usage;
    #[inline]
    fn index(&self, value: Value) -> &Usage {
        &self.values[value.index()]
    }
}
