//! Calls and returns. Each call has the signature that it spells out, whatever the callee's is.

use super::build::Translator;
use super::{Operand, Val};
use crate::qbe::types::{AbiType, returning};
use nilas_ir::{Access, CallSite, FloatCond, Op, Result, Signature, Type, Value};
use smallvec::SmallVec;

impl Translator<'_> {
    /// Gives the result, if the call has one.
    pub fn call(&mut self, callee: Operand, index: u32) -> Result<Value> {
        let call = &self.body.calls[index as usize];
        let arguments = &self.body.arguments[call.arguments.clone()];
        if let Some(destination) = self.block_operation(callee, arguments, call.result)? {
            return Ok(destination);
        }
        if let Some(result) = self.float_operation(callee, arguments, call.result)? {
            return Ok(result);
        }
        let mut signature = returning(call.result);
        signature.fixed_params = call.fixed.map(|fixed| (signature.params.len() + fixed) as u32);
        let space = match call.result {
            Some(AbiType::Aggregate(layout)) => Some(self.builder.slot(layout)),
            _ => None,
        };
        let mut values: SmallVec<[Value; 8]> = space.into_iter().collect();
        for &(ty, operand) in arguments {
            signature.params.push(ty.param());
            values.push(self.send(operand, ty)?);
        }
        let callee = self.operand(callee, Type::PTR)?;
        let result = self.builder.call_with(CallSite::new(signature), callee, &values);
        Ok(space.unwrap_or(result))
    }

    /// Builds a call of `memcpy`, `memmove` or `memset` as the operation that it is, and gives its result.
    fn block_operation(
        &mut self,
        callee: Operand,
        arguments: &[(AbiType, Operand)],
        result: Option<AbiType>,
    ) -> Result<Option<Value>> {
        const LONG: AbiType = AbiType::Base(Type::I64);
        let known = self.unit.block_functions.iter().find(|&&(symbol, _)| callee.val == Val::Global(symbol));
        let (Some(&(_, op)), &[(LONG, to), (source_type, source), (LONG, length)], None | Some(LONG)) =
            (known, arguments, result)
        else {
            return Ok(None);
        };
        let source = match (op, source_type) {
            (Op::Fill, AbiType::Base(Type::I32)) => self.operand(source, Type::I8)?,
            (Op::Copy | Op::Move, LONG) => self.operand(source, Type::PTR)?,
            _ => return Ok(None),
        };
        let operands = [self.operand(to, Type::PTR)?, source, self.operand(length, Type::I64)?];
        self.builder.push(self.builder.inst(op, &operands).with(Access::PLAIN));
        Ok(Some(operands[0]))
    }

    /// Builds a call of `sqrt` or `fabs` as the operation that it is.
    fn float_operation(
        &mut self,
        callee: Operand,
        arguments: &[(AbiType, Operand)],
        result: Option<AbiType>,
    ) -> Result<Option<Value>> {
        let known = self.unit.float_functions.iter().find(|&&(symbol, ..)| callee.val == Val::Global(symbol));
        let (Some(&(symbol, op, ty)), &[(passed, argument)]) = (known, arguments) else { return Ok(None) };
        if passed != AbiType::Base(ty) || result != Some(passed) {
            return Ok(None);
        }
        let argument = self.operand(argument, ty)?;
        let value = self.builder.apply(op, &[argument]);
        if op != Op::Sqrt {
            return Ok(Some(value));
        }
        // The library still gets a negative number, since it may set `errno`.
        let (negative, done) = (self.builder.cold_handler(&[]), self.builder.handler(&[ty]));
        let is_negative = self.builder.fcmp(FloatCond::Olt, argument, 0.0);
        self.builder.branch(is_negative, negative, done.with(&[value]));
        self.builder.switch_to(negative);
        let callee = self.builder.address(symbol);
        let value = self.builder.call_with(CallSite::new(Signature::new(&[ty], &[ty])), callee, &[argument]);
        self.builder.jump(done.with(&[value]));
        self.builder.switch_to(done);
        Ok(Some(self.builder.handler_param(done, 0)))
    }

    fn send(&mut self, operand: Operand, ty: AbiType) -> Result<Value> {
        match ty {
            AbiType::Narrow { ty, extension } => {
                self.operand(operand, ty).map(|value| self.extend(extension, Type::I32, value))
            }
            _ => self.operand(operand, ty.param().ty),
        }
    }

    /// A function that has a result may still return none, as one in C may fall off its end.
    pub fn ret(&mut self, operand: Operand) -> Result<()> {
        let result = match (self.header.result, operand.val) {
            (None | Some(AbiType::Aggregate(_)), Val::Absent) => None,
            (None, _) => {
                let error =
                    self.header.body.moved_to(operand.position).error("this function returns no value");
                return Err(error.with_help("write the type of its result before its name"));
            }
            (Some(AbiType::Aggregate(layout)), _) => {
                let (to, from) = (self.builder.param(0), self.operand(operand, Type::PTR)?);
                self.builder.copy(to, from, self.unit.module.layouts[layout].size as i64);
                None
            }
            (Some(ty), _) => Some(self.send(operand, ty)?),
        };
        self.builder.ret(result.as_slice());
        Ok(())
    }
}
