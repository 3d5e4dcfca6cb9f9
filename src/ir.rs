//! Mach, the language that nilas compiles: what a front end builds a module from.
//!
//! `docs/mach.md` says what each operation means and what is undefined. These have examples:
//!
//! | To | See |
//! |---|---|
//! | Declare and call functions | [`Module`] |
//! | Build a body, with variables and loops | [`FunctionBuilder`] |
//! | Check for overflow, in a cold handler | [`FunctionBuilder::checked`] |
//! | Make and take apart records | [`FunctionBuilder::record`] |
//! | Define data | [`Module::define_data`] |
//! | Promise that nothing wraps | [`Inst`] |
//! | Name lines and variables for a debugger | [`FunctionBuilder::describe`] |
//! | Read and print text | [`text::parse`] |
//!
//! Some fields are tables, such as [`Runtime::conventions`]: `push` adds an entry and gives its id, by which
//! the table is indexed. Others are small vectors, such as [`Signature::params`], which work as a `Vec` does
//! and convert from one. Neither needs a dependency of yours.

pub use nilas_ir::{Error, Location, Position, Result, verify};

// Symbols and data
pub use nilas_ir::{
    Data, Declaration, FunctionInfo, Hook, Inline, Label, Linkage, Module, Piece, Place, StackProtector,
    Symbol, SymbolKind, Visibility,
};

// Types
pub use nilas_ir::{
    Aggregate, AliasClass, InHeap, Layout, LayoutField, LayoutId, Member, RecordField, RecordId, RecordType,
    Shape, Type, Variant,
};

// Bodies
pub use nilas_ir::{
    Access, Checked, Flags, FloatCond, Function, FunctionBuilder, HandlerId, Inst, IntCond, Op, Operand,
    Ordering, Packed, Slot, Successor, Update, Value, Variable,
};

// Calls
pub use nilas_ir::{
    CallSite, Catch, Clause, Effects, InlineAsm, Param, Passing, Region, Signature, VA_LIST_BYTES,
};

// Managed languages
pub use nilas_ir::{
    Cell, Convention, ConventionId, Heap, HeapId, MapAddress, MapField, MapGroup, MapItem, NamedRegister,
    Preserved, Quantity, Register, Runtime, Safepoint, StackCheck, StackMap, StackMapId,
};

/// The source program as a debugger sees it.
///
/// Declare files, types, scopes and variables in [`Module::source`], and start each body with
/// [`FunctionBuilder::describe`]. None of it changes an instruction.
pub mod debug {
    pub use nilas_ir::debug::{
        Binding, Derivation, Encoding, Enumerator, ExprId, Exprs, FieldPlace, FileId, Fragment, FrameId,
        Language, Line, Location, Provenance, ProvenanceId, Scope, ScopeId, ScopeKind, Source, SourceField,
        SourceFile, SourceType, SourceTypeId, Static, TypeKind, VariantCase,
    };
}

/// Mach as text. Printing a well-formed module, reading it back and printing it again gives the same text.
pub mod text {
    pub use nilas_ir::text::{FORMAT_VERSION, ParseOptions, parse, parse_with, print, print_function};
}
