//! The machine instructions, in AT&T syntax.
//!
//! An integer register prints at the instruction's size, or with the modifiers `b`, `k` and `q` at 1, 4 and
//! 8 bytes, and with `g` at no less than 4. `c` prints a number or a symbol bare, and `H` gives the memory 8 bytes on.
//!
//! | Word | Prints |
//! |---|---|
//! | `w`, `f`, `x` | the size's suffix: for an integer, for SSE, for x87 |
//! | `c`, `a`, `s`, `r` | the variant: a `Cond`, an `Alu`, a `Shift`, a `Rounding` |
//! | `p` | the variant, an `Sse`, with its suffix for lanes of the size |
//! | `d` | the instruction that extends a dividend's sign |
//! | `A`, `o` | the frame's alignment, and the size of its outgoing arguments |

use crate::regs::*;
use nilas_isa::fields::*;
use nilas_isa::{Field, instructions};

const FLOAT: Field = OUT.float();
const TIED_FLOAT: Field = TIED.float();

instructions! {
    // Constants.
    MOV_IMM(Size)   "mov{w} {number}, {dst}"        { dst: CONSTANT, number: IMM };
    MOV_ABS         "movabsq {number}, {dst}"       { dst: CONSTANT, number: IMM };
    LEA_CONSTANT    "leaq {place}, {dst}"           { dst: CONSTANT, place: MEM };
    LOAD_GOT        "movq {symbol:c}@GOTPCREL(%rip), {dst}" { dst: CONSTANT, symbol: MEM };
    FLOAT_ZERO      "xorps {dst}, {dst}"            { dst: CONSTANT.float() };
    FLOAT_CONSTANT(Size) "mov{f} {pool}, {dst}"     { dst: CONSTANT.float(), pool: MEM };

    // Moves. A write of 32 bits clears the upper half.
    MOV(Size)       "mov{w} {src}, {dst}"           { dst: OUT, src: REG_MEM };
    MOVZX(Size)     "movz{w}l {src}, {dst:k}"       { dst: OUT, src: REG_MEM };
    MOVSX_32(Size)  "movs{w}l {src}, {dst:k}"       { dst: OUT, src: REG_MEM };
    MOVSX_64(Size)  "movs{w}q {src}, {dst:q}"       { dst: OUT, src: REG_MEM };
    STORE(Size)     "mov{w} {src}, {mem}"           { src: REG_IMM, mem: MEM };
    LEA(Size)       "lea{w} {mem}, {dst}"           { dst: OUT, mem: MEM };
    COPY_BYTES      "rep movsb"
        { to_end: OUT.at(RDI), from_end: OUT.at(RSI), rest: OUT.at(RCX),
          to: REG.at(RDI), from: REG.at(RSI), count: REG.at(RCX) };

    // Integer arithmetic. A sum becomes an `ALU` if it ends up in the register of an operand.
    SUM(Size)       "lea{w} ({lhs:q},{rhs:q}), {dst}" { dst: PREFERS, lhs: REG, rhs: REG } COMMUTES;
    SUM_IMM(Size)   "lea{w} {rhs:c}({lhs:q}), {dst}" { dst: PREFERS, lhs: REG, rhs: IMM };
    ALU(Alu, Size)  "{a}{w} {rhs}, {dst}"
        { dst: TIED, lhs: REG, rhs: REG_MEM_IMM } COMMUTES WRITES_FLAGS;
    ALU_MEM(Alu, Size) "{a}{w} {rhs}, {mem}"        { rhs: REG_IMM, mem: MEM } WRITES_FLAGS;
    SUB(Size)       "sub{w} {rhs}, {dst}"           { dst: TIED, lhs: REG, rhs: REG_MEM_IMM } WRITES_FLAGS;
    ADC(Size)       "adc{w} {rhs}, {dst}"
        { dst: TIED, lhs: REG, rhs: REG_IMM } READS_FLAGS WRITES_FLAGS;
    SBB(Size)       "sbb{w} {rhs}, {dst}"
        { dst: TIED, lhs: REG, rhs: REG_IMM } READS_FLAGS WRITES_FLAGS;
    CARRY_MASK(Size) "sbb{w} {dst}, {dst}"          { dst: OUT } READS_FLAGS WRITES_FLAGS;
    NEG(Size)       "neg{w} {dst}"                  { dst: TIED, src: REG } WRITES_FLAGS;
    NOT(Size)       "not{w} {dst}"                  { dst: TIED, src: REG };
    IMUL(Size)      "imul{w} {rhs}, {dst}"
        { dst: TIED, lhs: REG, rhs: REG_MEM } COMMUTES WRITES_FLAGS;
    IMUL_IMM(Size)  "imul{w} {factor}, {src}, {dst}" { dst: OUT, factor: IMM, src: REG_MEM } WRITES_FLAGS;
    SMUL_WIDE(Size) "imul{w} {rhs}"
        { low: OUT.at(RAX), high: OUT.at(RDX), lhs: REG.at(RAX), rhs: REG_MEM } WRITES_FLAGS;
    UMUL_WIDE(Size) "mul{w} {rhs}"
        { low: OUT.at(RAX), high: OUT.at(RDX), lhs: REG.at(RAX), rhs: REG_MEM } WRITES_FLAGS;
    SDIV(Size)      "{d}; idiv{w} {rhs}"
        { quotient: OUT.at(RAX), remainder: EARLY.at(RDX), lhs: REG.at(RAX), rhs: REG_MEM } WRITES_FLAGS;
    UDIV(Size)      "xorl %edx, %edx; div{w} {rhs}"
        { quotient: OUT.at(RAX), remainder: EARLY.at(RDX), lhs: REG.at(RAX), rhs: REG_MEM } WRITES_FLAGS;

    // Shifts and bits.
    SHIFT(Shift, Size)     "{s}{w} %cl, {dst}"      { dst: TIED, src: REG, count: REG.at(RCX) } WRITES_FLAGS;
    SHIFT_IMM(Shift, Size) "{s}{w} {count}, {dst}"  { dst: TIED, src: REG, count: IMM } WRITES_FLAGS;
    SHIFTX(Shift, Size)    "{s}x{w} {count}, {src}, {dst}" { dst: OUT, count: REG, src: REG_MEM };
    ANDN(Size)      "andn{w} {rhs}, {inverted}, {dst}" { dst: OUT, inverted: REG, rhs: REG_MEM } WRITES_FLAGS;
    BSWAP(Size)     "bswap{w} {dst}"                { dst: TIED, src: REG };
    BSF(Size)       "bsf{w} {src}, {dst}"           { dst: PREFERS, src: REG_MEM } WRITES_FLAGS;
    BSR(Size)       "bsr{w} {src}, {dst}"           { dst: PREFERS, src: REG_MEM } WRITES_FLAGS;
    /// Without BMI it runs as `bsf`, which agrees unless the operand is 0.
    TZCNT(Size)     "tzcnt{w} {src}, {dst}"         { dst: PREFERS, src: REG_MEM } WRITES_FLAGS;
    LZCNT(Size)     "lzcnt{w} {src}, {dst}"         { dst: PREFERS, src: REG_MEM } WRITES_FLAGS;
    POPCNT(Size)    "popcnt{w} {src}, {dst}"        { dst: PREFERS, src: REG_MEM } WRITES_FLAGS;

    // Flags.
    CMP(Size)       "cmp{w} {rhs}, {lhs}"           { rhs: REG_IMM.or_slot(), lhs: REG_MEM } WRITES_FLAGS;
    TEST(Size)      "test{w} {rhs}, {lhs}"          { rhs: REG_IMM.or_slot(), lhs: REG_MEM } WRITES_FLAGS;
    BT(Size)        "bt{w} {bit}, {src}"            { bit: REG_IMM, src: REG } WRITES_FLAGS;
    SET(Cond)       "set{c} {dst:b}; movzbl {dst:b}, {dst:k}" { dst: OUT } READS_FLAGS;
    CMOV(Cond, Size) "cmov{c}{w} {chosen}, {dst}"
        { dst: TIED, otherwise: REG, chosen: REG_MEM } READS_FLAGS;

    // Only the peephole pass makes these. They take the operands of what they replace.
    ZERO            "xorl {dst:k}, {dst:k}"         { dst: OUT } WRITES_FLAGS;
    SET_BYTE(Cond)  "set{c} {dst:b}"                { dst: OUT } READS_FLAGS;
    INC(Size)       "inc{w} {dst}"                  { dst: TIED, src: REG } WRITES_FLAGS;
    DEC(Size)       "dec{w} {dst}"                  { dst: TIED, src: REG } WRITES_FLAGS;
    INC_MEM(Size)   "inc{w} {mem}"                  { one: IMM, mem: MEM } WRITES_FLAGS;
    DEC_MEM(Size)   "dec{w} {mem}"                  { one: IMM, mem: MEM } WRITES_FLAGS;

    // Control.
    /// Printed by `Syntax::branch`.
    BRANCH(Cond)    ""                              {} READS_FLAGS;
    JUMP_INDIRECT   "jmp *{target}"                 { target: REG_MEM };
    CALL            "call {callee:P}"               { callee: MEM } CALLS WRITES_FLAGS;
    CALL_INDIRECT   "call *{callee}"                { callee: REG_MEM } CALLS WRITES_FLAGS;
    TAIL_CALL       "jmp {callee:P}"                { callee: MEM } TAIL_CALLS WRITES_FLAGS;
    TAIL_CALL_INDIRECT "jmp *{callee}"              { callee: REG.at(R11) } TAIL_CALLS WRITES_FLAGS;
    RET             "ret"                           {};
    UD2             "ud2"                           {};
    /// Printed from its own template.
    ASM             ""                              { template: MEM } WRITES_FLAGS UNIQUE;

    // SSE. The size is that of the float; `f` gives `ups` for 16 bytes.
    FLOAD(Size)     "mov{f} {mem}, {dst}"           { dst: FLOAT, mem: MEM };
    FSTORE(Size)    "mov{f} {src}, {mem}"           { src: REG, mem: MEM };
    FADD(Size)      "add{f} {rhs}, {dst}"           { dst: TIED_FLOAT, lhs: REG, rhs: REG_MEM } COMMUTES;
    FSUB(Size)      "sub{f} {rhs}, {dst}"           { dst: TIED_FLOAT, lhs: REG, rhs: REG_MEM };
    FMUL(Size)      "mul{f} {rhs}, {dst}"           { dst: TIED_FLOAT, lhs: REG, rhs: REG_MEM } COMMUTES;
    FDIV(Size)      "div{f} {rhs}, {dst}"           { dst: TIED_FLOAT, lhs: REG, rhs: REG_MEM };
    FMIN(Size)      "min{f} {rhs}, {dst}"           { dst: TIED_FLOAT, lhs: REG, rhs: REG_MEM };
    FMAX(Size)      "max{f} {rhs}, {dst}"           { dst: TIED_FLOAT, lhs: REG, rhs: REG_MEM };
    // These keep the rest of their destination, so they work in place rather than wait for it.
    FSQRT(Size)     "sqrt{f} {dst}, {dst}"          { dst: TIED_FLOAT, src: REG };
    FROUND(Rounding, Size) "round{f} ${r}, {dst}, {dst}" { dst: TIED_FLOAT, src: REG };
    FWIDEN          "cvtss2sd {dst}, {dst}"         { dst: TIED_FLOAT, src: REG };
    FNARROW         "cvtsd2ss {dst}, {dst}"         { dst: TIED_FLOAT, src: REG };
    FMASK(Alu)      "{a}ps {mask}, {dst}"           { dst: TIED_FLOAT, lhs: REG, mask: MEM };
    FOR             "orps {rhs}, {dst}"             { dst: TIED_FLOAT, lhs: REG, rhs: REG } COMMUTES;
    FCMP(Size)      "ucomi{f} {rhs}, {lhs}"         { lhs: REG, rhs: REG_MEM } WRITES_FLAGS;
    FSELECT(Cond)   "j{c} 1f; movaps {otherwise}, {dst}; 1:"
        { dst: TIED_FLOAT, chosen: REG, otherwise: REG } READS_FLAGS;
    // The size of these is that of the integer.
    TO_F32(Size)    "xorps {dst}, {dst}; cvtsi2ss{w} {src}, {dst}" { dst: FLOAT, src: REG_MEM };
    TO_F64(Size)    "xorps {dst}, {dst}; cvtsi2sd{w} {src}, {dst}" { dst: FLOAT, src: REG_MEM };
    FROM_F32(Size)  "cvttss2si {src}, {dst}"        { dst: OUT, src: REG_MEM };
    FROM_F64(Size)  "cvttsd2si {src}, {dst}"        { dst: OUT, src: REG_MEM };
    BITS_TO_F32     "movd {src:k}, {dst}"           { dst: FLOAT, src: REG };
    BITS_TO_F64     "movq {src}, {dst}"             { dst: FLOAT, src: REG };
    BITS_OF_F32     "movd {src}, {dst:k}"           { dst: OUT, src: REG };
    BITS_OF_F64     "movq {src}, {dst}"             { dst: OUT, src: REG };

    // Vectors. The size is that of a lane. Memory that stands for a whole vector is aligned.
    ONES            "pcmpeqd {dst}, {dst}"          { dst: CONSTANT.float() };
    PACKED(Sse, Size) "{p} {rhs}, {dst}"            { dst: TIED_FLOAT, lhs: REG, rhs: REG_MEM };
    PACKED_EITHER_WAY(Sse, Size) "{p} {rhs}, {dst}" { dst: TIED_FLOAT, lhs: REG, rhs: REG_MEM } COMMUTES;
    PACKED_UNARY(Sse, Size) "{p} {src}, {dst}"      { dst: FLOAT, src: REG_MEM };
    PACKED_SHIFT(Sse, Size) "{p} {count}, {dst}"    { dst: TIED_FLOAT, src: REG, count: IMM };
    PACKED_WITH(Sse, Size) "{p} {how}, {rhs}, {dst}" { dst: TIED_FLOAT, lhs: REG, how: IMM, rhs: REG_MEM };
    PACKED_UNARY_WITH(Sse, Size) "{p} {how}, {src}, {dst}" { dst: FLOAT, how: IMM, src: REG };
    /// For a second operand that would mean something else in memory.
    MERGE(Sse, Size) "{p} {rhs}, {dst}"             { dst: TIED_FLOAT, lhs: REG, rhs: REG };
    PINSR(Sse, Size) "{p} {lane}, {src:g}, {dst}"   { dst: TIED_FLOAT, rest: REG, lane: IMM, src: REG_MEM };
    PEXTR(Sse, Size) "{p} {lane}, {src}, {dst:g}"   { dst: OUT, lane: IMM, src: REG };
    SIGNS(Sse, Size) "{p} {src}, {dst:k}"           { dst: OUT, src: REG };
    /// Makes a vector of a float's register, so that all of it is kept from here on.
    AS_VECTOR       ""                              { dst: TIED_FLOAT, src: REG };

    // x87. An `f80` lives in an SSE register, and is on the x87 stack only within one operation.
    LOAD_F80        "movq {mem}, {dst}; pinsrw $4, {mem:H}, {dst}" { dst: FLOAT, mem: MEM };
    FLD(Size)       "fld{x} {mem}"                  { mem: MEM };
    FSTP(Size)      "fstp{x} {mem}"                 { mem: MEM };
    FILD            "fildq {mem}"                   { mem: MEM };
    /// Truncates. The upper half of the 16 bytes keeps the control word meanwhile.
    FISTP           "fnstcw {mem:H}; movzwl {mem:H}, {word:k}; orl $0xc00, {word:k}; movl {word:k}, {mem}; \
                     fldcw {mem}; fistpq {mem}; fldcw {mem:H}" { word: EARLY, mem: MEM } WRITES_FLAGS;
    // AT&T syntax exchanges the names of the plain and the reversed forms.
    FADDP           "faddp %st, %st(1)"             {};
    FSUBP           "fsubrp %st, %st(1)"            {};
    FMULP           "fmulp %st, %st(1)"             {};
    FDIVP           "fdivrp %st, %st(1)"            {};
    FSQRT_TOP       "fsqrt"                         {};
    FUCOMIPP        "fucomip %st(1), %st; fstp %st(0)" {} WRITES_FLAGS;

    // Atomics.
    XCHG(Size)      "xchg{w} {old}, {mem}"          { old: TIED, new: REG, mem: MEM };
    XADD(Size)      "lock xadd{w} {old}, {mem}"     { old: TIED, rhs: REG, mem: MEM } WRITES_FLAGS;
    LOCK_ALU(Alu, Size) "lock {a}{w} {rhs}, {mem}"  { rhs: REG_IMM, mem: MEM } WRITES_FLAGS;
    CMPXCHG(Size)   "lock cmpxchg{w} {new}, {mem}"
        { old: OUT.at(RAX), expected: REG.at(RAX), new: REG, mem: MEM } WRITES_FLAGS;
    ALU_LOOP(Alu, Size) "mov{w} {mem}, {old}; 1:; movq %rax, {new:q}; {a}{w} {rhs}, {new}; \
                     lock cmpxchg{w} {new}, {mem}; jne 1b"
        { old: EARLY.at(RAX), new: EARLY, rhs: REG, mem: MEM } WRITES_FLAGS;
    MFENCE          "mfence"                        {};
    PREFETCH_NTA    "prefetchnta {mem}"             { mem: MEM };
    PREFETCH_T2     "prefetcht2 {mem}"              { mem: MEM };
    PREFETCH_T1     "prefetcht1 {mem}"              { mem: MEM };
    PREFETCH_T0     "prefetcht0 {mem}"              { mem: MEM };

    // Thread-locals. The linker rewrites these sequences, and relies on their exact bytes.
    TLS_LOCAL       "movq %fs:0, {dst}; leaq {symbol:c}@tpoff({dst}), {dst}" { dst: OUT, symbol: MEM };
    TLS_INITIAL     "movq %fs:0, {dst}; addq {symbol:c}@gottpoff(%rip), {dst}"
        { dst: OUT, symbol: MEM } WRITES_FLAGS;
    TLS_DYNAMIC     ".byte 0x66; leaq {symbol:c}@tlsgd(%rip), %rdi; \
                     .byte 0x66, 0x66, 0x48; call __tls_get_addr@PLT"
        { dst: OUT.at(RAX), symbol: MEM } CALLS WRITES_FLAGS [CALLER_SAVED];

    // The stack.
    /// Touches every page on the way down.
    ALLOCA          "addq ${A}-1, {dst}; andq $-{A}, {dst}; 1:; testq %rsp, (%rsp); cmpq $4096, {dst}; \
                     jb 2f; subq $4096, %rsp; subq $4096, {dst}; jmp 1b; 2:; \
                     subq {dst}, %rsp; testq %rsp, (%rsp); leaq {o}(%rsp), {dst}"
        { dst: TIED, bytes: REG } WRITES_FLAGS USES_STACK;
    GET_SP          "movq %rsp, {dst}"              { dst: OUT } USES_STACK;
    SET_SP          "movq {src}, %rsp"              { src: REG } USES_STACK;
    GET_FP          "movq %rbp, {dst}"              { dst: OUT } USES_STACK;
}
