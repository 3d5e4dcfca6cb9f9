//! How a function is called, and what a call may do.

use crate::{AliasClass, LayoutId, Type};
use smallvec::SmallVec;

/// Bytes enough for a `va_list` on every target, at an alignment of 8.
pub const VA_LIST_BYTES: u64 = 32;

/// What a function takes and gives, and in which convention.
#[derive(Clone, PartialEq, Eq, Hash, Debug, Default)]
pub struct Signature {
    /// In order. `push` adds one, and a [`Type`] converts into a [`Param`].
    pub params: SmallVec<[Param; 4]>,
    /// Any number.
    pub results: SmallVec<[Param; 1]>,
    /// In a variadic signature, how many parameters come before the `...`.
    pub fixed_params: Option<u32>,
    /// `None` for the target's C convention.
    pub convention: Option<crate::ConventionId>,
}

/// A parameter or a result.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Param {
    /// The type of the value in Mach.
    pub ty: Type,
    /// What the calling convention does with it.
    pub passing: Passing,
}

/// How a value crosses a call.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Default)]
pub enum Passing {
    /// As it is. The bits above a narrow integer may be anything.
    #[default]
    Direct,
    /// Widened as C widens a signed integer.
    SignExtend,
    /// Widened as C widens an unsigned integer.
    ZeroExtend,
    /// A pointer to a C struct that is passed by value. The callee gets its own copy.
    Struct(LayoutId),
    /// The first parameter: a pointer to where a C struct result goes.
    StructResult(LayoutId),
    /// A pointer to bytes that are copied among the stack arguments (LLVM's `byval`).
    StackCopy {
        /// In bytes.
        size: u32,
        /// The copy's address is a multiple of two to this power.
        align_log2: u8,
    },
    /// The pointer through which a result in memory is returned (LLVM's `sret`).
    ResultPointer,
    /// A closure's environment, in a register that C does not use for arguments.
    Environment,
    /// This and the next `count - 1` parameters all take registers, or all go on the stack, side by
    /// side from this alignment.
    Group {
        /// How many parameters there are.
        count: u8,
        /// On the stack, the first is at a multiple of two to this power.
        align_log2: u8,
    },
}

impl From<Type> for Param {
    fn from(ty: Type) -> Param {
        Param { ty, passing: Passing::Direct }
    }
}

impl Signature {
    /// In C's convention, with every value passed as it is.
    pub fn new(params: &[Type], results: &[Type]) -> Signature {
        Signature {
            params: params.iter().map(|&ty| ty.into()).collect(),
            results: results.iter().map(|&ty| ty.into()).collect(),
            ..Signature::default()
        }
    }

    /// The same, followed by `...`.
    pub fn variadic(self) -> Signature {
        Signature { fixed_params: Some(self.params.len() as u32), ..self }
    }
}

/// What a call may do. The default promises nothing, and to break a promise is undefined.
#[derive(Clone, Copy, PartialEq, Eq, Debug, Default)]
pub struct Effects {
    /// The memory that it may read.
    pub reads: Region,
    /// The memory that it may write.
    pub writes: Region,
    /// It always comes back, so it may be removed if it writes nothing and is unused.
    pub always_returns: bool,
    /// It exits, throws or runs for ever.
    pub never_returns: bool,
    /// As `setjmp` does.
    pub returns_twice: bool,
    /// Rarely called: a path that leads only here is cold.
    pub is_cold: bool,
}

/// Memory that a call may touch, among what its caller can see.
#[derive(Clone, Copy, PartialEq, Eq, Debug, Default)]
pub enum Region {
    /// No memory at all.
    Nothing,
    /// Only memory that the caller cannot name, such as an allocator's or a file's.
    Private,
    /// What its pointer arguments point into, and private memory.
    Arguments,
    /// One alias class, and private memory.
    Class(AliasClass),
    /// Any memory.
    #[default]
    Everything,
}

impl Effects {
    /// What is known from two true descriptions of one call.
    #[inline]
    pub fn and(self, other: Effects) -> Effects {
        let narrower = |a, b| if a == Region::Everything || b == Region::Nothing { b } else { a };
        Effects {
            reads: narrower(self.reads, other.reads),
            writes: narrower(self.writes, other.writes),
            always_returns: self.always_returns || other.always_returns,
            never_returns: self.never_returns || other.never_returns,
            returns_twice: self.returns_twice || other.returns_twice,
            is_cold: self.is_cold || other.is_cold,
        }
    }
}
