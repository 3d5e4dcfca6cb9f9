//! One instruction, which is also the value that it defines.

use crate::{Access, Flags, Op, Packed, Position, Traits, Type};
use cranelift_entity::EntityList;
use cranelift_entity::packed_option::ReservedValue;

crate::ids! {
    /// An instruction, constant or parameter of a function, and the value that it defines.
    Value "v";
}

/// Values in a function's `lists`. A copy shares its storage with the original.
pub type ValueList = EntityList<Value>;

#[derive(Clone, Copy, Debug)]
pub struct Inst {
    pub op: Op,
    pub flags: Flags,
    pub ty: Type,
    /// As many as the table says, then [`Value::NONE`]; see [`crate::Function::operands`].
    pub args: [Value; 3],
    /// The operands of a `LIST` operation.
    pub list: ValueList,
    /// Where the input wrote it.
    pub position: Position,
    /// What the table's [`crate::Attribute`] says.
    pub attribute: u64,
}

impl Value {
    /// Fills the operands that an instruction does not have.
    pub const NONE: Value = Value(u32::MAX);
    /// On the failure edge of a checked operation, asks the builder for the wrapped result.
    pub const WRAPPED: Value = Value(u32::MAX - 1);
}

impl Inst {
    #[inline]
    pub fn new(op: Op, ty: Type, operands: &[Value]) -> Inst {
        let args = std::array::from_fn(|index| operands.get(index).copied().unwrap_or(Value::NONE));
        let list = ValueList::new();
        Inst { op, flags: Flags::empty(), ty, args, list, position: Position::NONE, attribute: 0 }
    }

    /// An `Int`, `Float` or `Vector` with these bits, cut to the type's width.
    #[inline]
    pub fn number(ty: Type, bits: u128) -> Inst {
        let bits = bits & ty.mask();
        let op = match ty {
            _ if ty.is_float() => Op::Float,
            _ if ty.is_vector() => Op::Vector,
            _ => Op::Int,
        };
        let mut inst = Inst::new(op, ty, &[]);
        inst.attribute = bits as u64;
        // A constant has no operands, so the upper half takes their place.
        inst.args[1] = Value((bits >> 64) as u32);
        inst.args[2] = Value((bits >> 96) as u32);
        inst
    }

    #[inline]
    pub fn with(self, attribute: impl Packed) -> Inst {
        Inst { attribute: attribute.pack(), ..self }
    }

    #[inline]
    pub fn with_flags(self, flags: Flags) -> Inst {
        Inst { flags, ..self }
    }

    /// The attribute, as the type that the table gives for it.
    #[inline]
    pub fn get<T: Packed>(&self) -> T {
        T::unpack(self.attribute)
    }

    /// The bits of an `Int`, `Float` or `Vector`, zero-extended. `attribute` holds the lower 64.
    #[inline]
    pub fn bits(&self) -> u128 {
        u128::from(self.attribute) | u128::from(self.args[1].0) << 64 | u128::from(self.args[2].0) << 96
    }

    /// The value of an `Int`, sign-extended.
    #[inline]
    pub fn signed(&self) -> i128 {
        let unused = 128 - self.ty.bits();
        (self.bits() << unused) as i128 >> unused
    }

    /// Whether it must run even if nothing uses its value. Every call counts.
    #[inline]
    pub fn has_effect(&self) -> bool {
        self.op.is(Traits::WRITES | Traits::EXIT) || self.op == Op::Load && !self.get::<Access>().is_plain()
    }
}

impl Default for Value {
    fn default() -> Value {
        Value::reserved_value()
    }
}
