//! The table of Mach's operations. The parser, printer, verifier and ISLE declarations come from it.

/// What the table says of one operation.
#[derive(Debug)]
#[doc(hidden)]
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
#[doc(hidden)]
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
#[doc(hidden)]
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
#[doc(hidden)]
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
    #[doc(hidden)]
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
    /// A float, given by its bits.
    Float        "float"         () -> Stated(Float) [Bits] CONSTANT;
    /// Lane 0 has the lowest bits.
    Vector       "vector"        () -> Stated(Vector) [Bits] CONSTANT;
    /// A value that will not be looked at. Arithmetic passes it on, and to branch on it is undefined.
    Poison       "poison"        () -> Stated(Any) CONSTANT;
    /// Some value, perhaps another at each use.
    Undef        "undef"         () -> Stated(Any) CONSTANT;
    /// The address of a function, or of data that is not thread-local.
    Symbol       "symbol"        () -> Ptr [Symbol] CONSTANT;
    /// The address of a stack slot.
    Slot         "slot"          () -> Ptr [Slot] CONSTANT;
    /// An address that a function's `jump_indirect` recognises.
    Label        "label"         () -> Ptr [Label] CONSTANT;
    /// A handler's parameter. It stands in `params`, not in the body.
    #[doc(hidden)]
    Param        "param"         () -> Stated(Any) UNIQUE;
    /// Stands for its operand until `resolve_aliases` runs. No pass leaves one in use.
    #[doc(hidden)]
    Alias        "alias"         (Any) -> Same;
    /// Reads a variable. The builder's `finish` turns variables into SSA.
    Get          "get"           () -> Declared [Variable] UNIQUE;
    /// Assigns a variable.
    Set          "set"           (Any) -> Nothing [Variable] WRITES;

    /// The sum, which wraps.
    Add          "add"           (Ints, Same) -> Same COMMUTES;
    /// The difference, which wraps.
    Sub          "sub"           (Ints, Same) -> Same;
    /// The product, which wraps.
    Mul          "mul"           (Ints, Same) -> Same COMMUTES;
    /// The upper half of the signed double-width product.
    Smulh        "smulh"         (Ints, Same) -> Same COMMUTES;
    /// The upper half of the unsigned double-width product.
    Umulh        "umulh"         (Ints, Same) -> Same COMMUTES;
    /// The signed quotient, toward zero. Undefined for a divisor of 0, and for the minimum by -1.
    Sdiv         "sdiv"          (Ints, Same) -> Same GUARDED;
    /// The unsigned quotient. Undefined for a divisor of 0.
    Udiv         "udiv"          (Ints, Same) -> Same GUARDED;
    /// The remainder of `sdiv`, with the dividend's sign. Undefined where that is.
    Srem         "srem"          (Ints, Same) -> Same GUARDED;
    /// The unsigned remainder. Undefined for a divisor of 0.
    Urem         "urem"          (Ints, Same) -> Same GUARDED;
    /// The bits that are set in both.
    And          "and"           (Ints, Same) -> Same COMMUTES;
    /// The bits that are set in either.
    Or           "or"            (Ints, Same) -> Same COMMUTES;
    /// The bits that differ.
    Xor          "xor"           (Ints, Same) -> Same COMMUTES;
    /// Shifts left. The count of a shift or rotation has the value's type, and wraps at the width.
    Shl          "shl"           (Ints, Same) -> Same;
    /// Shifts right, with zeros.
    Lshr         "lshr"          (Ints, Same) -> Same;
    /// Shifts right, with copies of the sign.
    Ashr         "ashr"          (Ints, Same) -> Same;
    /// Rotates left.
    Rotl         "rotl"          (Ints, Same) -> Same;
    /// Rotates right.
    Rotr         "rotr"          (Ints, Same) -> Same;
    /// The lesser, as signed numbers.
    Smin         "smin"          (Ints, Same) -> Same COMMUTES;
    /// The greater, as signed numbers.
    Smax         "smax"          (Ints, Same) -> Same COMMUTES;
    /// The lesser, as unsigned numbers.
    Umin         "umin"          (Ints, Same) -> Same COMMUTES;
    /// The greater, as unsigned numbers.
    Umax         "umax"          (Ints, Same) -> Same COMMUTES;
    /// The magnitude. That of the minimum is the minimum.
    Abs          "abs"           (Ints) -> Same;
    /// Counts leading zeros: the width, for 0.
    Clz          "clz"           (Ints) -> Same;
    /// Counts trailing zeros: the width, for 0.
    Ctz          "ctz"           (Ints) -> Same;
    /// Counts the set bits.
    Popcount     "popcount"      (Ints) -> Same;
    /// Reverses the bytes.
    Bswap        "bswap"         (Ints) -> Same;
    /// Reverses the bits.
    Bitreverse   "bitreverse"    (Ints) -> Same;
    /// Whether the signed sum would wrap. A checked operation is the plain one, then such a test, then
    /// a branch whose first edge is cold.
    SaddOverflows "sadd_overflows" (Int, Same) -> I1 COMMUTES;
    /// Whether the unsigned sum would wrap.
    UaddOverflows "uadd_overflows" (Int, Same) -> I1 COMMUTES;
    /// Whether the signed difference would wrap.
    SsubOverflows "ssub_overflows" (Int, Same) -> I1;
    /// Whether the unsigned difference would wrap.
    UsubOverflows "usub_overflows" (Int, Same) -> I1;
    /// Whether the signed product would wrap.
    SmulOverflows "smul_overflows" (Int, Same) -> I1 COMMUTES;
    /// Whether the unsigned product would wrap.
    UmulOverflows "umul_overflows" (Int, Same) -> I1 COMMUTES;

    /// Compares integers or pointers by an [`crate::IntCond`].
    Icmp         "icmp"          (IntOrPtr, Same) -> I1 [IntCond];
    /// Compares floats by a [`crate::FloatCond`].
    Fcmp         "fcmp"          (Float, Same) -> I1 [FloatCond];
    /// The second operand if the first is true, else the third. The one not chosen may be poison.
    Select       "select"        (I1, Any, Same) -> Same;
    /// The operand, or some fixed value if that is `poison` or `undef`.
    Freeze       "freeze"        (Scalar) -> Same UNIQUE;

    /// The sum. Floats round to nearest, ties to even, and are never fused or reassociated.
    Fadd         "fadd"          (Floats, Same) -> Same COMMUTES;
    /// The difference of floats.
    Fsub         "fsub"          (Floats, Same) -> Same;
    /// The product of floats.
    Fmul         "fmul"          (Floats, Same) -> Same COMMUTES;
    /// The quotient of floats.
    Fdiv         "fdiv"          (Floats, Same) -> Same;
    /// As C's `fmod`.
    Frem         "frem"          (Floats, Same) -> Same;
    /// As C's `fmin`: a NaN loses to a number.
    Fmin         "fmin"          (Floats, Same) -> Same;
    /// As C's `fmax`: a NaN loses to a number.
    Fmax         "fmax"          (Floats, Same) -> Same;
    /// The first operand, with the second's sign.
    Copysign     "copysign"      (Floats, Same) -> Same;
    /// `a * b + c`, rounded once.
    Fma          "fma"           (Floats, Same, Same) -> Same;
    /// Flips the sign, even of a NaN.
    Fneg         "fneg"          (Floats) -> Same;
    /// Clears the sign.
    Fabs         "fabs"          (Floats) -> Same;
    /// The square root: a NaN below zero.
    Sqrt         "sqrt"          (Floats) -> Same;
    /// Rounds down to an integral float.
    Floor        "floor"         (Floats) -> Same;
    /// Rounds up to an integral float.
    Ceil         "ceil"          (Floats) -> Same;
    /// Rounds toward zero.
    Ftrunc       "ftrunc"        (Floats) -> Same;
    /// Rounds to the nearest integer, ties to even.
    Nearest      "nearest"       (Floats) -> Same;

    /// Widens an integer with zeros.
    Zext         "zext"          (Ints) -> Stated(Ints);
    /// Widens an integer with copies of its sign.
    Sext         "sext"          (Ints) -> Stated(Ints);
    /// The low bits of an integer.
    Trunc        "trunc"         (Int) -> Stated(Int);
    /// From one float type to another.
    Fconvert     "fconvert"      (Floats) -> Stated(Floats);
    /// The float nearest to a signed integer.
    Sitof        "sitof"         (Ints) -> Stated(Floats);
    /// The float nearest to an unsigned integer.
    Uitof        "uitof"         (Ints) -> Stated(Floats);
    /// To a signed integer, toward zero. It saturates, and takes NaN to 0.
    Ftosi        "ftosi"         (Floats) -> Stated(Ints);
    /// To an unsigned integer, toward zero. It saturates, and takes NaN to 0.
    Ftoui        "ftoui"         (Floats) -> Stated(Ints);
    /// Between scalars of one width, `ptr` and `i64` among them.
    Bitcast      "bitcast"       (Scalar) -> Stated(Scalar);

    // Those from here to `Signs` are for vectors alone.
    /// The operand, in every lane.
    Splat        "splat"         (Scalar) -> Vector;
    /// The lane whose number is the attribute.
    ExtractLane  "extract_lane"  (Vector) -> Lane [Number];
    /// The vector, with the second operand in the lane whose number is the attribute.
    InsertLane   "insert_lane"   (Vector, Lane) -> First [Number];
    /// Each lane of the last operand, a constant, picks a lane of the first two, or else gives poison.
    Shuffle      "shuffle"       (Vector, Same, IntVector) -> First;
    /// Each byte of the second operand picks a byte of the first, or else gives 0.
    Lookup       "lookup"        (IntVector, Same) -> Same;
    /// The second operand's bits where the first has ones, and the third's elsewhere.
    Blend        "blend"         (IntVector, Vector, Same) -> Same;
    /// All ones in the lanes where the comparison holds, and 0 in the others.
    IcmpLanes    "icmp_lanes"    (IntVector, Same) -> Mask [IntCond];
    /// As `icmp_lanes`, for floats.
    FcmpLanes    "fcmp_lanes"    (FloatVector, Same) -> Mask [FloatCond];
    /// The sum, clamped to the lanes' signed range.
    SaddSat      "sadd_sat"      (IntVector, Same) -> Same COMMUTES;
    /// The sum, clamped to the lanes' unsigned range.
    UaddSat      "uadd_sat"      (IntVector, Same) -> Same COMMUTES;
    /// The difference, clamped to the lanes' signed range.
    SsubSat      "ssub_sat"      (IntVector, Same) -> Same;
    /// The difference, or 0 if that would be negative.
    UsubSat      "usub_sat"      (IntVector, Same) -> Same;
    /// The unsigned mean, rounded up.
    Uavg         "uavg"          (IntVector, Same) -> Same COMMUTES;
    /// The signed lanes of both operands, each clamped to the signed range of half its width.
    Spack        "spack"         (IntVector, Same) -> Stated(IntVector);
    /// The same, clamped to the unsigned range.
    Upack        "upack"         (IntVector, Same) -> Stated(IntVector);
    /// Multiplies signed lanes at twice their width, and adds each two neighbours.
    Dot          "dot"           (IntVector, Same) -> Stated(IntVector) COMMUTES;
    /// The sum of the lanes, which wraps.
    ReduceAdd    "reduce_add"    (IntVector) -> Lane;
    /// The least lane, as signed numbers.
    ReduceSmin   "reduce_smin"   (IntVector) -> Lane;
    /// The greatest lane, as signed numbers.
    ReduceSmax   "reduce_smax"   (IntVector) -> Lane;
    /// The least lane, as unsigned numbers.
    ReduceUmin   "reduce_umin"   (IntVector) -> Lane;
    /// The greatest lane, as unsigned numbers.
    ReduceUmax   "reduce_umax"   (IntVector) -> Lane;
    /// The sign of each lane, in the bit of its number.
    Signs        "signs"         (IntVector) -> I32;

    /// A pointer into the same object, a constant number of bytes away.
    Offset       "offset"        (Ptr) -> Ptr [Number];
    /// A pointer into the same object, an index times a constant stride away.
    Index        "index"         (Ptr, I64) -> Ptr [Number];
    /// The address of this thread's instance of a symbol.
    ThreadLocal  "thread_local"  () -> Ptr [Symbol];
    /// Reads memory. An `i1` there is a byte that holds 0 or 1.
    Load         "load"          (Ptr) -> Stated(Scalar) [Access] READS GUARDED;
    /// Writes the second operand at the first.
    Store        "store"         (Ptr, Scalar) -> Nothing [Access] WRITES;
    /// Destination, source and length. The two are the same or do not overlap.
    Copy         "copy"          (Ptr, Ptr, I64) -> Nothing [Access] READS WRITES;
    /// As `copy`, but the two may overlap.
    Move         "move"          (Ptr, Ptr, I64) -> Nothing [Access] READS WRITES;
    /// Destination, byte and length.
    Fill         "fill"          (Ptr, I8, I64) -> Nothing [Access] WRITES;
    /// Applies the access's `update` atomically, and gives the old value.
    Atomic       "atomic"        (Ptr, IntOrPtr) -> Same [Access] READS WRITES;
    /// Address, expected value and new value. Gives the old value, and never fails spuriously.
    CompareSwap  "compare_swap"  (Ptr, IntOrPtr, Same) -> Same [Access] READS WRITES;
    /// Orders other accesses, by the access's `ordering`.
    Fence        "fence"         () -> Nothing [Access] READS WRITES;
    /// The number is 0 (no reuse) to 3 (keep in every cache), plus 4 before a write.
    Prefetch     "prefetch"      (Ptr) -> Nothing [Number] WRITES;

    /// So many bytes of stack, at the alignment in the attribute.
    Alloca       "alloca"        (I64) -> Ptr [Number] WRITES;
    /// Marks how much `alloca` has given so far.
    StackSave    "stack_save"    () -> Ptr WRITES;
    /// Frees what `alloca` has given since a `stack_save`.
    StackRestore "stack_restore" (Ptr) -> Nothing WRITES;
    /// The frame pointer of the current call.
    FrameAddress "frame_address" () -> Ptr;
    /// Where the current call returns to.
    ReturnAddress "return_address" () -> Ptr;
    /// What a pinned register holds.
    GetPinned    "get_pinned"    () -> Ptr [Register] READS UNIQUE;
    /// Changes a pinned register.
    SetPinned    "set_pinned"    (Ptr) -> Nothing [Register] WRITES;
    /// Where a derived pointer points just now, as a plain address.
    CurrentAddress "current_address" (Ptr) -> Ptr READS UNIQUE;
    /// The operand points to a `va_list`; [`crate::VA_LIST_BYTES`] hold one on every target.
    VaStart      "va_start"      (Ptr) -> Nothing WRITES;
    /// Copies the second `va_list` to the first.
    VaCopy       "va_copy"       (Ptr, Ptr) -> Nothing READS WRITES;
    /// The list's next argument. Undefined if there is none, or it has another type.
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
    #[doc(hidden)]
    Arrive       "arrive"        () -> Declared [Call] LIST READS WRITES;

    /// An immutable record of the member's variant, from its fields.
    Record       "record"        () -> Declared [Member] LIST;
    /// The index of a record's variant.
    Tag          "tag"           (Any) -> I32 [Member] GUARDED;
    /// A field of a record. Undefined if that is of another variant.
    Field        "field"         (Any) -> Declared [Member] GUARDED;

    /// Takes its one edge.
    Jump         "jump"          () -> Nothing EXIT;
    /// Takes edge 0 if the operand is true, else edge 1.
    Branch       "branch"        (I1) -> Nothing EXIT;
    /// Edge 0 is the default. The operand is at most 64 bits wide.
    Switch       "switch"        (Int) -> Nothing [Cases] EXIT;
    /// Its cases are label numbers: it takes the edge of the label whose address it is given.
    JumpIndirect "jump_indirect" (Ptr) -> Nothing [Cases] EXIT;
    /// Gives the function's results.
    Return       "return"        () -> Nothing LIST EXIT;
    /// A call that is sure to reuse the caller's frame.
    TailCall     "tail_call"     () -> Nothing [Call] LIST READS WRITES EXIT;
    /// Only legalising makes it: takes edge 1 if the call just before it threw, else edge 0.
    #[doc(hidden)]
    Unwinds      "unwinds"       () -> Nothing [Call] EXIT;
    /// Throws a value to the call that stored its address in this cell; see [`crate::Catch::Jump`].
    ThrowJump    "throw_jump"    (Ptr, Scalar) -> Nothing READS WRITES EXIT;
    /// Stops the program with a signal.
    Trap         "trap"          () -> Nothing EXIT;
    /// To get here is undefined.
    Unreachable  "unreachable"   () -> Nothing EXIT;
}

#[doc(hidden)]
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
