//! The table of Mach's operations. The parser, printer, verifier and ISLE declarations come from it.

/// What the table says of one operation.
#[derive(Debug)]
pub struct OpInfo {
    pub name: &'static str,
    /// The operands. An operation whose attribute has a list keeps them all there instead.
    pub operands: &'static [Class],
    pub result: Outcome,
    pub attribute: Attribute,
    pub traits: Traits,
}

/// The types that an operand or a stated result may have.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Class {
    Any,
    /// Anything but a record held by value.
    Scalar,
    Int,
    IntOrPtr,
    Float,
    /// An integer, or a vector of them. The operation then works on each lane.
    Ints,
    Floats,
    Vector,
    IntVector,
    FloatVector,
    /// The type of the lanes of the operand before it.
    Lane,
    I1,
    I8,
    I64,
    Ptr,
    /// The type of the operand before it.
    Same,
}

/// How an operation's type follows from its operands.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Outcome {
    Nothing,
    /// The type of its last operand.
    Same,
    /// The type of its last operand's lanes.
    Lane,
    /// The vector whose lanes have the type of its last operand.
    Vector,
    /// The vector of integers that has as many lanes as its last operand.
    Mask,
    /// The type of its first operand.
    First,
    I1,
    I32,
    Ptr,
    /// Written out, as in `load.i64`.
    Stated(Class),
    /// Follows from what the attribute names: a call site, a variable or a record.
    Declared,
}

/// What an instruction's `attribute` holds.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Attribute {
    None,
    /// A constant's bits; see [`crate::Inst::bits`].
    Bits,
    /// A signed number: an offset, a stride, an alignment or an index.
    Number,
    Symbol,
    Slot,
    Label,
    Variable,
    Layout,
    IntCond,
    FloatCond,
    Access,
    /// A [`crate::Member`] of a record type.
    Member,
    Register,
    /// An index into the function's `calls`.
    Call,
    /// An index into the function's `asms`.
    Asm,
    /// An index into the function's `cases`.
    Cases,
}

bitflags::bitflags! {
    /// What passes need to know of an operation. One with none of these is a pure computation.
    #[derive(Clone, Copy, PartialEq, Eq, Debug)]
    pub struct Traits: u16 {
        /// Stands in no handler, and may be used anywhere in its function.
        const CONSTANT = 1;
        const COMMUTES = 1 << 1;
        /// Removable when unused, but never moved to where it might not have run.
        const GUARDED = 1 << 2;
        const READS = 1 << 3;
        const WRITES = 1 << 4;
        /// Ends its handler.
        const EXIT = 1 << 5;
        /// Takes any number of operands.
        const LIST = 1 << 6;
        /// Two of them differ though their operands agree.
        const UNIQUE = 1 << 7;
    }
}

macro_rules! operations {
    ($($(#[$doc:meta])* $op:ident $name:literal ($($operand:ident),*) -> $result:ident $(($class:ident))?
       $([$attribute:ident])? $($trait:ident)*;)*) => {
        /// An operation of Mach.
        #[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, strum::EnumIter, strum::EnumString)]
        pub enum Op {
            $($(#[$doc])* #[strum(serialize = $name)] $op,)*
        }

        static TABLE: &[OpInfo] = &[$(OpInfo {
            name: $name,
            operands: &[$(Class::$operand),*],
            result: Outcome::$result $((Class::$class))?,
            attribute: [$(Attribute::$attribute,)? Attribute::None][0],
            traits: Traits::empty()$(.union(Traits::$trait))*,
        },)*];
    };
}

operations! {
    /// An integer or a pointer, given by its bits.
    Int          "int"           () -> Stated(IntOrPtr) [Bits] CONSTANT;
    Float        "float"         () -> Stated(Float) [Bits] CONSTANT;
    /// Lane 0 has the lowest bits.
    Vector       "vector"        () -> Stated(Vector) [Bits] CONSTANT;
    Poison       "poison"        () -> Stated(Any) CONSTANT;
    Undef        "undef"         () -> Stated(Any) CONSTANT;
    /// The address of a function, or of data that is not thread-local.
    Symbol       "symbol"        () -> Ptr [Symbol] CONSTANT;
    /// The address of a stack slot.
    Slot         "slot"          () -> Ptr [Slot] CONSTANT;
    /// An address that a function's `jump_indirect` recognises.
    Label        "label"         () -> Ptr [Label] CONSTANT;
    /// A handler's parameter. It stands in `params`, not in the body.
    Param        "param"         () -> Stated(Any) UNIQUE;
    /// Stands for its operand until `resolve_aliases` runs. No pass leaves one in use.
    Alias        "alias"         (Any) -> Same;
    /// Reads a variable. The builder's `finish` turns variables into SSA.
    Get          "get"           () -> Declared [Variable] UNIQUE;
    Set          "set"           (Any) -> Nothing [Variable] WRITES;

    Add          "add"           (Ints, Same) -> Same COMMUTES;
    Sub          "sub"           (Ints, Same) -> Same;
    Mul          "mul"           (Ints, Same) -> Same COMMUTES;
    /// The upper half of the double-width product.
    Smulh        "smulh"         (Ints, Same) -> Same COMMUTES;
    Umulh        "umulh"         (Ints, Same) -> Same COMMUTES;
    Sdiv         "sdiv"          (Ints, Same) -> Same GUARDED;
    Udiv         "udiv"          (Ints, Same) -> Same GUARDED;
    Srem         "srem"          (Ints, Same) -> Same GUARDED;
    Urem         "urem"          (Ints, Same) -> Same GUARDED;
    And          "and"           (Ints, Same) -> Same COMMUTES;
    Or           "or"            (Ints, Same) -> Same COMMUTES;
    Xor          "xor"           (Ints, Same) -> Same COMMUTES;
    /// The count of a shift or rotation wraps at the width.
    Shl          "shl"           (Ints, Same) -> Same;
    Lshr         "lshr"          (Ints, Same) -> Same;
    Ashr         "ashr"          (Ints, Same) -> Same;
    Rotl         "rotl"          (Ints, Same) -> Same;
    Rotr         "rotr"          (Ints, Same) -> Same;
    Smin         "smin"          (Ints, Same) -> Same COMMUTES;
    Smax         "smax"          (Ints, Same) -> Same COMMUTES;
    Umin         "umin"          (Ints, Same) -> Same COMMUTES;
    Umax         "umax"          (Ints, Same) -> Same COMMUTES;
    Abs          "abs"           (Ints) -> Same;
    Clz          "clz"           (Ints) -> Same;
    Ctz          "ctz"           (Ints) -> Same;
    Popcount     "popcount"      (Ints) -> Same;
    Bswap        "bswap"         (Ints) -> Same;
    Bitreverse   "bitreverse"    (Ints) -> Same;
    /// Whether the operation would overflow. A checked operation is the plain one, then this, then
    /// a branch whose first edge is cold.
    SaddOverflows "sadd_overflows" (Int, Same) -> I1 COMMUTES;
    UaddOverflows "uadd_overflows" (Int, Same) -> I1 COMMUTES;
    SsubOverflows "ssub_overflows" (Int, Same) -> I1;
    UsubOverflows "usub_overflows" (Int, Same) -> I1;
    SmulOverflows "smul_overflows" (Int, Same) -> I1 COMMUTES;
    UmulOverflows "umul_overflows" (Int, Same) -> I1 COMMUTES;

    Icmp         "icmp"          (IntOrPtr, Same) -> I1 [IntCond];
    Fcmp         "fcmp"          (Float, Same) -> I1 [FloatCond];
    Select       "select"        (I1, Any, Same) -> Same;
    Freeze       "freeze"        (Scalar) -> Same UNIQUE;

    Fadd         "fadd"          (Floats, Same) -> Same COMMUTES;
    Fsub         "fsub"          (Floats, Same) -> Same;
    Fmul         "fmul"          (Floats, Same) -> Same COMMUTES;
    Fdiv         "fdiv"          (Floats, Same) -> Same;
    Frem         "frem"          (Floats, Same) -> Same;
    /// As C's `fmin`: a NaN loses to a number.
    Fmin         "fmin"          (Floats, Same) -> Same;
    Fmax         "fmax"          (Floats, Same) -> Same;
    Copysign     "copysign"      (Floats, Same) -> Same;
    Fma          "fma"           (Floats, Same, Same) -> Same;
    Fneg         "fneg"          (Floats) -> Same;
    Fabs         "fabs"          (Floats) -> Same;
    Sqrt         "sqrt"          (Floats) -> Same;
    Floor        "floor"         (Floats) -> Same;
    Ceil         "ceil"          (Floats) -> Same;
    /// Rounds toward zero.
    Ftrunc       "ftrunc"        (Floats) -> Same;
    /// Rounds to the nearest integer, ties to even.
    Nearest      "nearest"       (Floats) -> Same;

    Zext         "zext"          (Ints) -> Stated(Ints);
    Sext         "sext"          (Ints) -> Stated(Ints);
    Trunc        "trunc"         (Int) -> Stated(Int);
    /// From one float type to another.
    Fconvert     "fconvert"      (Floats) -> Stated(Floats);
    Sitof        "sitof"         (Ints) -> Stated(Floats);
    Uitof        "uitof"         (Ints) -> Stated(Floats);
    /// Saturates, and takes NaN to 0.
    Ftosi        "ftosi"         (Floats) -> Stated(Ints);
    Ftoui        "ftoui"         (Floats) -> Stated(Ints);
    /// Between scalars of one width, `ptr` and `i64` among them.
    Bitcast      "bitcast"       (Scalar) -> Stated(Scalar);

    // Those from here to `Signs` are for vectors alone.
    /// The operand, in every lane.
    Splat        "splat"         (Scalar) -> Vector;
    ExtractLane  "extract_lane"  (Vector) -> Lane [Number];
    InsertLane   "insert_lane"   (Vector, Lane) -> First [Number];
    /// Each lane of the last operand, a constant, picks a lane of the first two, or else gives poison.
    Shuffle      "shuffle"       (Vector, Same, IntVector) -> First;
    /// Each byte of the second operand picks a byte of the first, or else gives 0.
    Lookup       "lookup"        (IntVector, Same) -> Same;
    /// The second operand's bits where the first has ones, and the third's elsewhere.
    Blend        "blend"         (IntVector, Vector, Same) -> Same;
    /// All ones in the lanes where the comparison holds, and 0 in the others.
    IcmpLanes    "icmp_lanes"    (IntVector, Same) -> Mask [IntCond];
    FcmpLanes    "fcmp_lanes"    (FloatVector, Same) -> Mask [FloatCond];
    SaddSat      "sadd_sat"      (IntVector, Same) -> Same COMMUTES;
    UaddSat      "uadd_sat"      (IntVector, Same) -> Same COMMUTES;
    SsubSat      "ssub_sat"      (IntVector, Same) -> Same;
    UsubSat      "usub_sat"      (IntVector, Same) -> Same;
    /// The unsigned mean, rounded up.
    Uavg         "uavg"          (IntVector, Same) -> Same COMMUTES;
    /// The signed lanes of both operands, each clamped to the signed range of half its width.
    Spack        "spack"         (IntVector, Same) -> Stated(IntVector);
    /// The same, clamped to the unsigned range.
    Upack        "upack"         (IntVector, Same) -> Stated(IntVector);
    /// Multiplies signed lanes at twice their width, and adds each two neighbours.
    Dot          "dot"           (IntVector, Same) -> Stated(IntVector) COMMUTES;
    ReduceAdd    "reduce_add"    (IntVector) -> Lane;
    ReduceSmin   "reduce_smin"   (IntVector) -> Lane;
    ReduceSmax   "reduce_smax"   (IntVector) -> Lane;
    ReduceUmin   "reduce_umin"   (IntVector) -> Lane;
    ReduceUmax   "reduce_umax"   (IntVector) -> Lane;
    /// The sign of each lane, in the bit of its number.
    Signs        "signs"         (IntVector) -> I32;

    /// A pointer into the same object, a constant number of bytes away.
    Offset       "offset"        (Ptr) -> Ptr [Number];
    /// A pointer into the same object, an index times a constant stride away.
    Index        "index"         (Ptr, I64) -> Ptr [Number];
    /// The address of this thread's instance of a symbol.
    ThreadLocal  "thread_local"  () -> Ptr [Symbol];
    /// An `i1` in memory is a byte that holds 0 or 1.
    Load         "load"          (Ptr) -> Stated(Scalar) [Access] READS GUARDED;
    Store        "store"         (Ptr, Scalar) -> Nothing [Access] WRITES;
    /// Destination, source and length. The two are the same or do not overlap.
    Copy         "copy"          (Ptr, Ptr, I64) -> Nothing [Access] READS WRITES;
    /// As `copy`, but the two may overlap.
    Move         "move"          (Ptr, Ptr, I64) -> Nothing [Access] READS WRITES;
    Fill         "fill"          (Ptr, I8, I64) -> Nothing [Access] WRITES;
    /// Applies the access's `update` atomically, and gives the old value.
    Atomic       "atomic"        (Ptr, IntOrPtr) -> Same [Access] READS WRITES;
    /// Address, expected value and new value. Gives the old value, and never fails spuriously.
    CompareSwap  "compare_swap"  (Ptr, IntOrPtr, Same) -> Same [Access] READS WRITES;
    Fence        "fence"         () -> Nothing [Access] READS WRITES;
    /// The number is 0 (no reuse) to 3 (keep in every cache), plus 4 before a write.
    Prefetch     "prefetch"      (Ptr) -> Nothing [Number] WRITES;

    /// So many bytes of stack, at the alignment in the attribute.
    Alloca       "alloca"        (I64) -> Ptr [Number] WRITES;
    StackSave    "stack_save"    () -> Ptr WRITES;
    StackRestore "stack_restore" (Ptr) -> Nothing WRITES;
    FrameAddress "frame_address" () -> Ptr;
    ReturnAddress "return_address" () -> Ptr;
    GetPinned    "get_pinned"    () -> Ptr [Register] READS UNIQUE;
    SetPinned    "set_pinned"    (Ptr) -> Nothing [Register] WRITES;
    /// The operand points to a `va_list`; [`crate::VA_LIST_BYTES`] hold one on every target.
    VaStart      "va_start"      (Ptr) -> Nothing WRITES;
    VaCopy       "va_copy"       (Ptr, Ptr) -> Nothing READS WRITES;
    VaArg        "va_arg"        (Ptr) -> Stated(Scalar) READS WRITES;
    /// Copies the next argument of the list, a struct, to the second operand.
    VaStruct     "va_struct"     (Ptr, Ptr) -> Nothing [Layout] READS WRITES;

    /// The callee, then the arguments. It is its own result if it has exactly one.
    Call         "call"          () -> Declared [Call] LIST READS WRITES;
    /// Inline assembly, with results as a call has them.
    Asm          "asm"           () -> Declared [Asm] LIST READS WRITES;
    /// One of several results, by index.
    Result       "result"        (Any) -> Declared [Number];
    /// The selector with which a call catches the type that a symbol describes.
    TypeId       "type_id"       () -> I32 [Symbol];
    /// Only legalising makes it: the results that control brings along an edge of `unwinds`.
    Arrive       "arrive"        () -> Declared [Call] LIST READS WRITES;

    /// An immutable record of the member's variant, from its fields.
    Record       "record"        () -> Declared [Member] LIST;
    /// The index of a record's variant.
    Tag          "tag"           (Any) -> I32 [Member] GUARDED;
    Field        "field"         (Any) -> Declared [Member] GUARDED;

    Jump         "jump"          () -> Nothing EXIT;
    /// Takes edge 0 if the operand is true, else edge 1.
    Branch       "branch"        (I1) -> Nothing EXIT;
    /// Edge 0 is the default. The operand is at most 64 bits wide.
    Switch       "switch"        (Int) -> Nothing [Cases] EXIT;
    /// Its cases are label numbers: it takes the edge of the label whose address it is given.
    JumpIndirect "jump_indirect" (Ptr) -> Nothing [Cases] EXIT;
    Return       "return"        () -> Nothing LIST EXIT;
    /// A call that is sure to reuse the caller's frame.
    TailCall     "tail_call"     () -> Nothing [Call] LIST READS WRITES EXIT;
    /// Only legalising makes it: takes edge 1 if the call just before it threw, else edge 0.
    Unwinds      "unwinds"       () -> Nothing [Call] EXIT;
    /// Throws a value to the call that stored its address in this cell; see [`crate::Catch::Jump`].
    ThrowJump    "throw_jump"    (Ptr, Scalar) -> Nothing READS WRITES EXIT;
    Trap         "trap"          () -> Nothing EXIT;
    Unreachable  "unreachable"   () -> Nothing EXIT;
}

impl Op {
    #[inline]
    pub fn info(self) -> &'static OpInfo {
        &TABLE[self as usize]
    }

    /// Whether it has any of these traits.
    #[inline]
    pub fn is(self, traits: Traits) -> bool {
        self.info().traits.intersects(traits)
    }

    /// Whether it is for vectors alone.
    #[inline]
    pub fn needs_vectors(self) -> bool {
        (Op::Splat as u8..=Op::Signs as u8).contains(&(self as u8))
    }

    /// The constants come first in the table.
    #[inline]
    pub fn is_constant(self) -> bool {
        self as u8 <= Op::Label as u8
    }
}
