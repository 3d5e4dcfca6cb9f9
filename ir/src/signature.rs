//! How a function is called, and what a call may do.

use crate::{AliasClass, LayoutId, Type};
use smallvec::SmallVec;

/// Bytes enough for a `va_list` on every target, at an alignment of 8.
pub const VA_LIST_BYTES: u64 = 32;

#[derive(Clone, PartialEq, Eq, Hash, Debug, Default)]
pub struct Signature {
    pub params: SmallVec<[Param; 4]>,
    pub results: SmallVec<[Param; 1]>,
    /// In a variadic signature, how many parameters come before the `...`.
    pub fixed_params: Option<u32>,
    /// `None` for the target's C convention.
    pub convention: Option<crate::ConventionId>,
}

/// A parameter or a result.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Param {
    pub ty: Type,
    pub passing: Passing,
}

/// How a value crosses a call.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Default)]
pub enum Passing {
    #[default]
    Direct,
    /// Widened as C widens a signed integer.
    SignExtend,
    ZeroExtend,
    /// A pointer to a C struct that is passed by value. The callee gets its own copy.
    Struct(LayoutId),
    /// The first parameter: a pointer to where a C struct result goes.
    StructResult(LayoutId),
    /// A pointer to bytes that are copied among the stack arguments (LLVM's `byval`).
    StackCopy {
        size: u32,
        align_log2: u8,
    },
    /// The pointer through which a result in memory is returned (LLVM's `sret`).
    ResultPointer,
    /// A closure's environment, in a register that C does not use for arguments.
    Environment,
    /// This and the next `count - 1` parameters all take registers, or all go on the stack, side by
    /// side from this alignment.
    Group {
        count: u8,
        align_log2: u8,
    },
}

impl From<Type> for Param {
    fn from(ty: Type) -> Param {
        Param { ty, passing: Passing::Direct }
    }
}

impl Signature {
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

/// What a call may do. The default promises nothing.
#[derive(Clone, Copy, PartialEq, Eq, Debug, Default)]
pub struct Effects {
    pub reads: Region,
    pub writes: Region,
    /// It always comes back, so it may be removed if it writes nothing and is unused.
    pub always_returns: bool,
    pub never_returns: bool,
    /// As `setjmp` does.
    pub returns_twice: bool,
    /// Rarely called: a path that leads only here is cold.
    pub is_cold: bool,
}

/// Memory that a call may touch, among what its caller can see.
#[derive(Clone, Copy, PartialEq, Eq, Debug, Default)]
pub enum Region {
    Nothing,
    /// Only memory that the caller cannot name, such as an allocator's or a file's.
    Private,
    /// What its pointer arguments point into, and private memory.
    Arguments,
    /// One alias class, and private memory.
    Class(AliasClass),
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
