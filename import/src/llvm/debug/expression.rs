//! Turns a `DIExpression` over some operands into a phantom.
//!
//! Its operations are those of the instructions that LLVM removed, so each works at its operands' width.

use crate::llvm::cursor::Cursor;
use crate::llvm::types::Ty;
use nilas_ir::debug::{ExprId, Exprs, Fragment};
use nilas_ir::{IntCond, Op, Type};
use smallvec::SmallVec;

/// An entry of the expression's stack. The bits above its width mean nothing.
#[derive(Clone, Copy)]
pub struct Operand {
    pub expr: ExprId,
    pub bits: u32,
    /// It is a literal, and takes the width of whatever it is combined with.
    literal: Option<u64>,
    is_signed: bool,
}

pub struct Described {
    /// What the expression computes.
    pub result: ExprId,
    /// What `#dbg_value` makes of it: a value, or a place in memory.
    pub value: ExprId,
    pub fragment: Option<Fragment>,
}

struct Machine<'r> {
    exprs: &'r mut Exprs,
    stack: SmallVec<[Operand; 4]>,
    /// The address that the last operation read, if it read one.
    address: Option<ExprId>,
}

impl Operand {
    pub const MISSING: Operand = Operand::new(ExprId::MISSING, 64);

    pub const fn new(expr: ExprId, bits: u32) -> Operand {
        Operand { expr, bits, literal: None, is_signed: false }
    }

    fn ty(self) -> Type {
        Ty::int(self.bits).mach()
    }
}

/// Reads the expression here. Gives nothing if even its fragment is unclear.
#[inline]
pub fn translate(cursor: &mut Cursor, operands: &[Operand], exprs: &mut Exprs) -> Option<Described> {
    (cursor.eat_word("!DIExpression") && cursor.eat(b'(')).then_some(())?;
    let first = operands.first().copied().unwrap_or(Operand::MISSING);
    let mut machine = Machine { exprs, stack: [first].into_iter().collect(), address: None };
    let (mut fragment, mut is_value, mut has_computed, mut is_understood) = (None, false, false, true);
    while !cursor.eat(b')') {
        let word = cursor.word();
        (!word.is_empty()).then_some(())?;
        match word.strip_prefix(b"DW_OP_").unwrap_or_default() {
            b"stack_value" => is_value = true,
            b"LLVM_fragment" => {
                let (start, width) = (argument(cursor)?, argument(cursor)?);
                let [offset, end] = [start / 8, start.checked_add(width)?.div_ceil(8)].map(u32::try_from);
                fragment = Some(Fragment { offset: offset.ok()?, size: end.ok()? - offset.ok()? });
                is_understood &= start % 8 == 0 && width % 8 == 0;
            }
            b"LLVM_arg" => {
                machine.stack.push(*operands.get(argument(cursor)? as usize).unwrap_or(&Operand::MISSING))
            }
            operation => {
                has_computed = true;
                is_understood &= machine.step(operation, cursor).is_some();
            }
        }
        cursor.eat(b',');
    }
    let top = machine.stack.pop().filter(|_| is_understood).unwrap_or(Operand::MISSING);
    let top = machine.at_width(top, top.bits);
    let is_odd = Ty::int(top.bits).is_odd() && machine.exprs[top.expr].ty.is_int();
    let result = if is_odd { machine.convert(top, top.ty().bits()).expr } else { top.expr };
    let value = match machine.address {
        _ if is_value || !has_computed => result,
        Some(address) if is_understood => machine.exprs.memory(address),
        _ => ExprId::MISSING,
    };
    Some(Described { result, value, fragment })
}

fn argument(cursor: &mut Cursor) -> Option<u64> {
    cursor.eat(b',').then_some(())?;
    cursor.eat_digits(0).or_else(|| std::str::from_utf8(cursor.word()).ok()?.parse().ok())
}

impl Machine<'_> {
    fn step(&mut self, operation: &[u8], cursor: &mut Cursor) -> Option<()> {
        self.address = None;
        let literal = |number| Operand { literal: Some(number), ..Operand::MISSING };
        let result = match operation {
            b"constu" | b"consts" => literal(argument(cursor)?),
            [b'l', b'i', b't', digits @ ..] => literal(std::str::from_utf8(digits).ok()?.parse().ok()?),
            b"plus_uconst" => self.combine(b"plus", literal(argument(cursor)?))?,
            b"not" => self.combine(b"xor", literal(u64::MAX))?,
            b"neg" => self.combine(b"mul", literal(u64::MAX))?,
            b"deref" => {
                let address = self.stack.pop()?.expr;
                self.address = Some(address);
                Operand::new(self.exprs.apply(Op::Load, Type::I64, &[address]), 64)
            }
            b"LLVM_convert" => {
                let bits = argument(cursor).filter(|bits| (1..=64).contains(bits))? as u32;
                let is_signed = cursor.eat(b',') && cursor.word() == b"DW_ATE_signed";
                let operand = self.stack.pop()?;
                Operand { is_signed, ..self.convert(operand, bits) }
            }
            _ => {
                let right = self.stack.pop()?;
                self.combine(operation, right)?
            }
        };
        self.stack.push(result);
        Some(())
    }

    /// Pops the left operand.
    fn combine(&mut self, operation: &[u8], right: Operand) -> Option<Operand> {
        let left = self.stack.pop()?;
        let bits = if left.literal.is_some() { right.bits } else { left.bits };
        if let (b"plus", Some(bytes), Type::PTR) = (operation, right.literal, self.exprs[left.expr].ty) {
            return Some(Operand::new(self.exprs.offset(left.expr, bytes as i64), bits));
        }
        let (left, right) = (self.at_width(left, bits), self.at_width(right, bits));
        (right.bits == bits).then_some(())?;
        let args = [left.expr, right.expr];
        let op = match operation {
            b"plus" => Op::Add,
            b"minus" => Op::Sub,
            b"mul" => Op::Mul,
            b"and" => Op::And,
            b"or" => Op::Or,
            b"xor" => Op::Xor,
            _ if Ty::int(bits).is_odd() => return None,
            b"shl" => Op::Shl,
            b"shr" => Op::Lshr,
            b"shra" => Op::Ashr,
            b"div" => Op::Sdiv,
            b"mod" => Op::Srem,
            // The other comparisons do not say whether they are signed.
            b"eq" | b"ne" => {
                let condition = if operation == b"eq" { IntCond::Eq } else { IntCond::Ne };
                return Some(Operand::new(self.exprs.apply_with(Op::Icmp, Type::I1, condition, &args), 1));
            }
            _ => return None,
        };
        Some(Operand::new(self.exprs.apply(op, left.ty(), &args), bits))
    }

    fn at_width(&mut self, operand: Operand, bits: u32) -> Operand {
        let Some(number) = operand.literal else { return operand };
        Operand::new(self.exprs.number(Ty::int(bits).mach(), number.into()), bits)
    }

    fn convert(&mut self, operand: Operand, bits: u32) -> Operand {
        let mut operand = self.at_width(operand, bits);
        let (from, to) = (operand.ty(), Ty::int(bits).mach());
        if bits > operand.bits && Ty::int(operand.bits).is_odd() {
            let unused = self.exprs.number(from, (from.bits() - operand.bits).into());
            let raised = self.exprs.apply(Op::Shl, from, &[operand.expr, unused]);
            operand.expr = self.exprs.apply(
                if operand.is_signed { Op::Ashr } else { Op::Lshr },
                from,
                &[raised, unused],
            );
        }
        let op = match from.bits().cmp(&to.bits()) {
            std::cmp::Ordering::Equal => return Operand::new(operand.expr, bits),
            std::cmp::Ordering::Greater => Op::Trunc,
            std::cmp::Ordering::Less if operand.is_signed => Op::Sext,
            std::cmp::Ordering::Less => Op::Zext,
        };
        Operand::new(self.exprs.apply(op, to, &[operand.expr]), bits)
    }
}
