//! One instruction, which is also the value that it defines.

use crate::{Access, Flags, Op, Packed, Position, Traits, Type};
use cranelift_entity::EntityList;
use cranelift_entity::packed_option::ReservedValue;

crate::ids! {
    /// An instruction, constant or parameter of a function, and the value that it defines.
    Value "v";
}

/// Values in a function's `lists`. A copy shares its storage with the original.
#[doc(hidden)]
pub type ValueList = EntityList<Value>;

/// An instruction that is yet to be added, for what the builder has no method of its own.
///
/// ```
/// # mod nilas { pub use nilas_ir as ir; }
/// use nilas::ir::{Flags, FunctionBuilder, Linkage, Module, Op, Signature, Type, text};
///
/// let mut module = Module::default();
/// let twice = module.declare_function("twice", Signature::new(&[Type::I32], &[Type::I32]), Linkage::Export)?;
/// let mut builder = FunctionBuilder::new(&mut module, twice);
/// let x = builder.param(0);
/// let sum = builder.push(builder.inst(Op::Add, &[x, x]).with_flags(Flags::NSW));
/// builder.ret(&[sum]);
/// builder.define()?;
/// assert!(text::print(&module).contains("add.nsw"));
/// # Ok::<(), nilas::ir::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Inst {
    #[doc(hidden)]
    pub op: Op,
    #[doc(hidden)]
    pub flags: Flags,
    #[doc(hidden)]
    pub ty: Type,
    /// As many as the table says, then [`Value::NONE`]; see [`crate::Function::operands`].
    #[doc(hidden)]
    pub args: [Value; 3],
    /// The operands of a `LIST` operation.
    #[doc(hidden)]
    pub list: ValueList,
    /// Where the input wrote it.
    #[doc(hidden)]
    pub position: Position,
    /// What the table's [`crate::Attribute`] says.
    #[doc(hidden)]
    pub attribute: u64,
}

impl Value {
    /// Fills the operands that an instruction does not have.
    #[doc(hidden)]
    pub const NONE: Value = Value(u32::MAX);
    /// On the failure edge of a checked operation, asks the builder for the wrapped result.
    pub const WRAPPED: Value = Value(u32::MAX - 1);
}

impl Inst {
    /// An operation on at most three operands, whose result has this type, or [`Type::VOID`].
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

    /// The same, with the attribute that its operation needs, such as an [`Access`] for a load.
    #[inline]
    pub fn with(self, attribute: impl Packed) -> Inst {
        Inst { attribute: attribute.pack(), ..self }
    }

    /// The same, with these promises in place of any that it had.
    #[inline]
    pub fn with_flags(self, flags: Flags) -> Inst {
        Inst { flags, ..self }
    }

    /// The attribute, as the type that the table gives for it.
    #[inline]
    #[doc(hidden)]
    pub fn get<T: Packed>(&self) -> T {
        T::unpack(self.attribute)
    }

    /// The bits of an `Int`, `Float` or `Vector`, zero-extended. `attribute` holds the lower 64.
    #[inline]
    #[doc(hidden)]
    pub fn bits(&self) -> u128 {
        u128::from(self.attribute) | u128::from(self.args[1].0) << 64 | u128::from(self.args[2].0) << 96
    }

    /// The value of an `Int`, sign-extended.
    #[inline]
    #[doc(hidden)]
    pub fn signed(&self) -> i128 {
        let unused = 128 - self.ty.bits();
        (self.bits() << unused) as i128 >> unused
    }

    /// Whether it must run even if nothing uses its value. Every call counts.
    #[inline]
    #[doc(hidden)]
    pub fn has_effect(&self) -> bool {
        self.op.is(Traits::WRITES | Traits::EXIT) || self.op == Op::Load && !self.get::<Access>().is_plain()
    }
}

impl Default for Value {
    fn default() -> Value {
        Value::reserved_value()
    }
}
