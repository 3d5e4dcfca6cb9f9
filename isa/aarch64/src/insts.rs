//! The machine instructions.
//!
//! A register prints at the instruction's size, and the number 0 as the zero register.
//!
//! | Modifier | Prints |
//! |---|---|
//! | `w`, `x`, `b`, `s`, `d` | the register at that size |
//! | `B`, `Q`, `V` | a vector of 8 bytes, of 16 bytes, or of two lanes of the instruction's size |
//! | `T`, `H`, `W`, `U` | a vector with lanes of the instruction's size: whole, its lower half, with lanes twice as wide, or as a table |
//! | `E`, `l` | a vector, and then the number of one of its lanes |
//! | `i` | a register or a number, even 0 |
//! | `o` | the same, shifted or extended as the next field says |
//! | `c` | a symbol |
//! | `P`, `L`; `G`, `E` | the page of a symbol and its offset there; the same of its entry in the GOT |
//! | `n` | memory that is known to be within reach |
//! | `a`, `p`, `f` | a number as an `Alu`, as a prefetch hint, or as the bits of a double |
//!
//! | Word | Prints |
//! |---|---|
//! | `b` | the size's suffix for a load or a store |
//! | `c`, `a`, `t` | the variant: a `Cond`, an `Alu`, or the `Alu` that only sets flags |
//! | `v` | the variant, a `Neon` |
//! | `A`, `L` | `a` if the variant is an ordering that acquires, `l` if it releases |
//! | `F` | what brings a far address within reach, if anything must |
//! | `N`, `M` | the index of the size's highest bit, and the frame's alignment less one |
//! | `O` | what gives the first operand the address above the outgoing arguments |
//!
//! The rows before `LOAD` compute with registers alone.

use crate::regs::*;
use nilas_isa::fields::*;
use nilas_isa::{Field, instructions};

const FLOAT: Field = OUT.float();
/// A register, or 0.
const ZR: Field = REG_IMM;

instructions! {
    // Constants. The first two are printed by code, as the shortest sequence that will do.
    MOV_IMM(Size)   ""                                      { dst: CONSTANT, number: IMM };
    FRAME_ADDRESS   ""                                      { dst: CONSTANT, place: MEM };
    PAGE            "adrp {dst}, {place:P}"                 { dst: CONSTANT, place: MEM };
    ADDRESS         "adrp {dst}, {place:P}; add {dst}, {dst}, {place:L}" { dst: CONSTANT, place: MEM };
    LOAD_GOT        "adrp {dst}, {symbol:G}; ldr {dst}, [{dst}, {symbol:E}]" { dst: CONSTANT, symbol: MEM };
    FLOAT_ZERO      "movi {dst:Q}, #0"                      { dst: CONSTANT.float() };
    FLOAT_IMM(Size) "fmov {dst}, {bits:f}"                  { dst: CONSTANT.float(), bits: IMM };
    FLOAT_POOL(Size) "adrp x16, {pool:P}; ldr {dst}, [x16, {pool:L}]" { dst: CONSTANT.float(), pool: MEM };

    // Integer arithmetic. A write of 32 bits clears the upper half.
    MOV(Size)       "mov {dst}, {src}"                      { dst: OUT, src: REG };
    ALU(Alu, Size)  "{a} {dst}, {lhs}, {rhs:o}"             { dst: OUT, lhs: REG, rhs: REG_IMM, how: IMM };
    ALUS(Alu, Size) "{a}s {dst}, {lhs}, {rhs:o}"   { dst: OUT, lhs: REG, rhs: REG_IMM, how: IMM } WRITES_FLAGS;
    NEG(Size)       "neg {dst}, {src:o}"                    { dst: OUT, src: REG, how: IMM };
    MVN(Size)       "mvn {dst}, {src}"                      { dst: OUT, src: REG };
    MUL(Size)       "mul {dst}, {lhs}, {rhs}"               { dst: OUT, lhs: REG, rhs: REG };
    MADD(Size)      "madd {dst}, {lhs}, {rhs}, {term}"      { dst: OUT, lhs: REG, rhs: REG, term: REG };
    MSUB(Size)      "msub {dst}, {lhs}, {rhs}, {term}"      { dst: OUT, lhs: REG, rhs: REG, term: REG };
    SMULL           "smull {dst}, {lhs:w}, {rhs:w}"         { dst: OUT, lhs: REG, rhs: REG };
    UMULL           "umull {dst}, {lhs:w}, {rhs:w}"         { dst: OUT, lhs: REG, rhs: REG };
    SMADDL          "smaddl {dst}, {lhs:w}, {rhs:w}, {term}" { dst: OUT, lhs: REG, rhs: REG, term: REG };
    UMADDL          "umaddl {dst}, {lhs:w}, {rhs:w}, {term}" { dst: OUT, lhs: REG, rhs: REG, term: REG };
    SMULH           "smulh {dst}, {lhs}, {rhs}"             { dst: OUT, lhs: REG, rhs: REG };
    UMULH           "umulh {dst}, {lhs}, {rhs}"             { dst: OUT, lhs: REG, rhs: REG };
    SDIV(Size)      "sdiv {dst}, {lhs}, {rhs}"              { dst: OUT, lhs: REG, rhs: REG };
    UDIV(Size)      "udiv {dst}, {lhs}, {rhs}"              { dst: OUT, lhs: REG, rhs: REG };

    // Shifts and bits.
    LSL(Size)       "lsl {dst}, {src}, {count:i}"           { dst: OUT, src: REG, count: REG_IMM };
    LSR(Size)       "lsr {dst}, {src}, {count:i}"           { dst: OUT, src: REG, count: REG_IMM };
    ASR(Size)       "asr {dst}, {src}, {count:i}"           { dst: OUT, src: REG, count: REG_IMM };
    ROR(Size)       "ror {dst}, {src}, {count:i}"           { dst: OUT, src: REG, count: REG_IMM };
    EXTR(Size)      "extr {dst}, {high}, {low}, {count:i}"  { dst: OUT, high: REG, low: REG, count: IMM };
    UBFX(Size)      "ubfx {dst}, {src}, {low:i}, {width}"   { dst: OUT, src: REG, low: IMM, width: IMM };
    SBFX(Size)      "sbfx {dst}, {src}, {low:i}, {width}"   { dst: OUT, src: REG, low: IMM, width: IMM };
    UBFIZ(Size)     "ubfiz {dst}, {src}, {low:i}, {width}"  { dst: OUT, src: REG, low: IMM, width: IMM };
    SBFIZ(Size)     "sbfiz {dst}, {src}, {low:i}, {width}"  { dst: OUT, src: REG, low: IMM, width: IMM };
    BFI(Size)       "bfi {dst}, {src}, {low:i}, {width}" { dst: TIED, rest: REG, src: REG, low: IMM, width: IMM };
    SXTB(Size)      "sxtb {dst}, {src:w}"                   { dst: OUT, src: REG };
    SXTH(Size)      "sxth {dst}, {src:w}"                   { dst: OUT, src: REG };
    SXTW            "sxtw {dst}, {src:w}"                   { dst: OUT, src: REG };
    CLZ(Size)       "clz {dst}, {src}"                      { dst: OUT, src: REG };
    RBIT(Size)      "rbit {dst}, {src}"                     { dst: OUT, src: REG };
    REV(Size)       "rev {dst}, {src}"                      { dst: OUT, src: REG };
    REV16           "rev16 {dst:w}, {src:w}"                { dst: OUT, src: REG };

    // Flags.
    CMP(Alu, Size)  "{t} {lhs}, {rhs:o}"                    { lhs: REG, rhs: REG_IMM, how: IMM } WRITES_FLAGS;
    CCMP(Cond, Size) "ccmp {lhs}, {rhs:i}, {otherwise:i}, {c}"
        { lhs: REG, rhs: REG_IMM, otherwise: IMM } READS_FLAGS WRITES_FLAGS;
    CSET(Cond)      "cset {dst:w}, {c}"                     { dst: OUT } READS_FLAGS;
    CSETM(Cond, Size) "csetm {dst}, {c}"                    { dst: OUT } READS_FLAGS;
    CSEL(Cond, Size)  "csel {dst}, {chosen}, {other}, {c}"  { dst: OUT, chosen: ZR, other: ZR } READS_FLAGS;
    CSINC(Cond, Size) "csinc {dst}, {chosen}, {other}, {c}" { dst: OUT, chosen: ZR, other: ZR } READS_FLAGS;
    CSINV(Cond, Size) "csinv {dst}, {chosen}, {other}, {c}" { dst: OUT, chosen: ZR, other: ZR } READS_FLAGS;
    CSNEG(Cond, Size) "csneg {dst}, {chosen}, {other}, {c}" { dst: OUT, chosen: ZR, other: ZR } READS_FLAGS;

    // Floats.
    FADD(Size)      "fadd {dst}, {lhs}, {rhs}"              { dst: FLOAT, lhs: REG, rhs: REG };
    FSUB(Size)      "fsub {dst}, {lhs}, {rhs}"              { dst: FLOAT, lhs: REG, rhs: REG };
    FMUL(Size)      "fmul {dst}, {lhs}, {rhs}"              { dst: FLOAT, lhs: REG, rhs: REG };
    FDIV(Size)      "fdiv {dst}, {lhs}, {rhs}"              { dst: FLOAT, lhs: REG, rhs: REG };
    FMINNM(Size)    "fminnm {dst}, {lhs}, {rhs}"            { dst: FLOAT, lhs: REG, rhs: REG };
    FMAXNM(Size)    "fmaxnm {dst}, {lhs}, {rhs}"            { dst: FLOAT, lhs: REG, rhs: REG };
    FMADD(Size)     "fmadd {dst}, {lhs}, {rhs}, {term}"     { dst: FLOAT, lhs: REG, rhs: REG, term: REG };
    FMSUB(Size)     "fmsub {dst}, {lhs}, {rhs}, {term}"     { dst: FLOAT, lhs: REG, rhs: REG, term: REG };
    FNMSUB(Size)    "fnmsub {dst}, {lhs}, {rhs}, {term}"    { dst: FLOAT, lhs: REG, rhs: REG, term: REG };
    FNEG(Size)      "fneg {dst}, {src}"                     { dst: FLOAT, src: REG };
    FABS(Size)      "fabs {dst}, {src}"                     { dst: FLOAT, src: REG };
    FSQRT(Size)     "fsqrt {dst}, {src}"                    { dst: FLOAT, src: REG };
    FRINTN(Size)    "frintn {dst}, {src}"                   { dst: FLOAT, src: REG };
    FRINTM(Size)    "frintm {dst}, {src}"                   { dst: FLOAT, src: REG };
    FRINTP(Size)    "frintp {dst}, {src}"                   { dst: FLOAT, src: REG };
    FRINTZ(Size)    "frintz {dst}, {src}"                   { dst: FLOAT, src: REG };
    FWIDEN          "fcvt {dst}, {src:s}"                   { dst: FLOAT, src: REG };
    FNARROW         "fcvt {dst:s}, {src}"                   { dst: FLOAT, src: REG };
    FSIGN(Size)     "ushr {dst:V}, {src:V}, #{N}"           { dst: FLOAT, src: REG };
    FSET_SIGN(Size) "sli {dst:V}, {sign:V}, #{N}"           { dst: TIED.float(), src: REG, sign: REG };
    FPOPCOUNT       "cnt {dst:B}, {src:B}; addv {dst:b}, {dst:B}" { dst: FLOAT, src: REG };
    FCMP(Size)      "fcmp {lhs}, {rhs}"                     { lhs: REG, rhs: REG } WRITES_FLAGS;
    FCMP_ZERO(Size) "fcmp {lhs}, #0.0"                      { lhs: REG } WRITES_FLAGS;
    FCSEL(Cond, Size) "fcsel {dst}, {chosen}, {other}, {c}" { dst: FLOAT, chosen: REG, other: REG } READS_FLAGS;
    FCSEL_WHOLE(Cond) "b.{c} 1f; mov {dst:Q}, {other:Q}; 1:"
        { dst: TIED.float(), chosen: REG, other: REG } READS_FLAGS;
    // The size of these is that of the integer.
    SCVTF_S(Size)   "scvtf {dst:s}, {src}"                  { dst: FLOAT, src: REG };
    SCVTF_D(Size)   "scvtf {dst:d}, {src}"                  { dst: FLOAT, src: REG };
    UCVTF_S(Size)   "ucvtf {dst:s}, {src}"                  { dst: FLOAT, src: REG };
    UCVTF_D(Size)   "ucvtf {dst:d}, {src}"                  { dst: FLOAT, src: REG };
    FCVTZS_S(Size)  "fcvtzs {dst}, {src:s}"                 { dst: OUT, src: REG };
    FCVTZS_D(Size)  "fcvtzs {dst}, {src:d}"                 { dst: OUT, src: REG };
    FCVTZU_S(Size)  "fcvtzu {dst}, {src:s}"                 { dst: OUT, src: REG };
    FCVTZU_D(Size)  "fcvtzu {dst}, {src:d}"                 { dst: OUT, src: REG };
    TO_FLOAT(Size)  "fmov {dst}, {src}"                     { dst: FLOAT, src: REG };
    FLOAT_BITS(Size) "fmov {dst}, {src}"                    { dst: OUT, src: REG };

    // Vectors. The size is that of a lane, or of the narrower ones.
    MOVI(Neon, Size) "{v} {dst:T}, {number:i}"              { dst: CONSTANT.float(), number: IMM };
    NEON(Neon, Size) "{v} {dst:T}, {lhs:T}, {rhs:T}"        { dst: FLOAT, lhs: REG, rhs: REG };
    NEON_UNARY(Neon, Size) "{v} {dst:T}, {src:T}"           { dst: FLOAT, src: REG };
    NEON_IMM(Neon, Size) "{v} {dst:T}, {src:T}, {number:i}" { dst: FLOAT, src: REG, number: IMM };
    NEON_INTO(Neon, Size) "{v} {dst:T}, {lhs:T}, {rhs:T}"   { dst: TIED.float(), old: REG, lhs: REG, rhs: REG };
    ACROSS(Neon, Size) "{v} {dst}, {src:T}"                 { dst: FLOAT, src: REG };
    WIDEN(Neon, Size) "{v} {dst:W}, {src:H}"                { dst: FLOAT, src: REG };
    WIDEN_UPPER(Neon, Size) "{v}2 {dst:W}, {src:T}"         { dst: FLOAT, src: REG };
    LONG(Neon, Size) "{v} {dst:W}, {lhs:H}, {rhs:H}"        { dst: FLOAT, lhs: REG, rhs: REG };
    LONG_UPPER(Neon, Size) "{v}2 {dst:W}, {lhs:T}, {rhs:T}" { dst: FLOAT, lhs: REG, rhs: REG };
    LONG_INTO(Neon, Size) "{v} {dst:W}, {lhs:H}, {rhs:H}"   { dst: TIED.float(), old: REG, lhs: REG, rhs: REG };
    LONG_UPPER_INTO(Neon, Size) "{v}2 {dst:W}, {lhs:T}, {rhs:T}" { dst: TIED.float(), old: REG, lhs: REG, rhs: REG };
    WIDE(Neon, Size) "{v} {dst:W}, {lhs:W}, {rhs:H}"        { dst: FLOAT, lhs: REG, rhs: REG };
    WIDE_UPPER(Neon, Size) "{v}2 {dst:W}, {lhs:W}, {rhs:T}" { dst: FLOAT, lhs: REG, rhs: REG };
    SHIFT_INTO(Neon, Size) "{v} {dst:T}, {src:T}, {count:i}" { dst: TIED.float(), old: REG, src: REG, count: IMM };
    NARROW(Neon, Size) "{v} {dst:H}, {src:W}"               { dst: FLOAT, src: REG };
    NARROW_UPPER(Neon, Size) "{v}2 {dst:T}, {src:W}"        { dst: TIED.float(), lower: REG, src: REG };
    SHRN(Size)      "shrn {dst:H}, {src:W}, {count:i}"      { dst: FLOAT, src: REG, count: IMM };
    EXT             "ext {dst:Q}, {low:Q}, {high:Q}, {start:i}" { dst: FLOAT, low: REG, high: REG, start: IMM };
    TBL             "tbl {dst:Q}, {table:U}, {indices:Q}"   { dst: FLOAT, table: REG, indices: REG };
    DUP(Size)       "dup {dst:T}, {src}"                    { dst: FLOAT, src: REG };
    DUP_LANE(Size)  "dup {dst:T}, {src:E}{lane:l}"          { dst: FLOAT, src: REG, lane: IMM };
    INS(Size)       "mov {dst:E}{lane:l}, {src}"            { dst: TIED.float(), rest: REG, lane: IMM, src: REG };
    INS_LANE(Size)  "mov {dst:E}{to:l}, {src:E}{from:l}"
                    { dst: TIED.float(), rest: REG, to: IMM, src: REG, from: IMM };
    UMOV(Size)      "umov {dst}, {src:E}{lane:l}"           { dst: OUT, src: REG, lane: IMM };
    FLOAT_LANE(Size) "mov {dst}, {src:E}{lane:l}"           { dst: FLOAT, src: REG, lane: IMM };
    /// Makes a vector of a float's register, so that all of it is kept from here on.
    AS_VECTOR       ""                                      { dst: TIED.float(), src: REG };

    // Loads and stores.
    LOAD(Touch, Size)  "{F}ldr{b} {dst}, {mem}"             { dst: OUT, mem: MEM };
    FLOAD(Touch, Size) "{F}ldr {dst}, {mem}"                { dst: FLOAT, mem: MEM };
    LOAD_SIGNED_32(Touch, Size) "{F}ldrs{b} {dst:w}, {mem}" { dst: OUT, mem: MEM };
    LOAD_SIGNED_64(Touch, Size) "{F}ldrs{b} {dst:x}, {mem}" { dst: OUT, mem: MEM };
    STORE(Touch, Size) "{F}str{b} {src}, {mem}"             { src: ZR, mem: MEM };
    PREFETCH        "{F}prfm {hint:p}, {mem}"               { hint: IMM, mem: MEM };
    // Only the peephole pass makes these, for registers of either class. The size is that of one.
    LOAD_PAIR(Size)  "ldp {first}, {second}, {mem:n}"       { first: OUT, second: OUT, mem: MEM };
    STORE_PAIR(Size) "stp {first}, {second}, {mem:n}"       { first: ZR, second: ZR, mem: MEM } SPILLS;
    COPY_BYTES      "mov x16, {count}; 1:; subs x16, x16, #1; ldrb w17, [{from}, x16]; strb w17, [{to}, x16]; \
                     b.ne 1b" { to: REG, from: REG, count: REG } WRITES_FLAGS;

    // Control. The first three are printed by `Syntax::branch`; for two of them the variant is `Eq` or `Ne`.
    BRANCH(Cond)    ""                                      {} READS_FLAGS;
    BRANCH_ZERO(Cond, Size) ""                              { src: REG };
    BRANCH_BIT(Cond) ""                                     { src: REG, bit: IMM };
    JUMP_INDIRECT   "br {target}"                           { target: REG };
    JUMP_TABLE      "adrp x16, {table:P}; add x16, x16, {table:L}; ldrsw x17, [x16, {index}, lsl #2]; \
                     add x16, x16, x17; br x16"             { index: REG, table: MEM };
    CALL            "bl {callee:c}"                         { callee: MEM } CALLS WRITES_FLAGS;
    CALL_INDIRECT   "blr {callee}"                          { callee: REG } CALLS WRITES_FLAGS;
    TAIL_CALL       "b {callee:c}"                          { callee: MEM } TAIL_CALLS WRITES_FLAGS;
    TAIL_CALL_INDIRECT "br {callee}"                        { callee: REG.at(X10) } TAIL_CALLS WRITES_FLAGS;
    RET             "ret"                                   {};
    BRK             "brk #1"                                {};
    /// Printed from its own template.
    ASM             ""                                      { template: MEM } WRITES_FLAGS UNIQUE;

    // Atomics.
    LDAR(Size)      "ldar{b} {dst}, [{pointer:x}]"          { dst: OUT, pointer: REG };
    STLR(Size)      "stlr{b} {src}, [{pointer:x}]"          { src: ZR, pointer: REG };
    SWAP(Ordering, Size) "1:; ld{A}xr{b} {old}, [{pointer:x}]; st{L}xr{b} w17, {new}, [{pointer:x}]; cbnz w17, 1b"
        { old: EARLY, pointer: REG, new: REG };
    UPDATE(Ordering, Size) "1:; ld{A}xr{b} {old}, [{pointer:x}]; {op:a} {new}, {old}, {rhs}; \
                     st{L}xr{b} w17, {new}, [{pointer:x}]; cbnz w17, 1b"
        { old: EARLY, new: EARLY, op: IMM, pointer: REG, rhs: REG };
    COMPARE_SWAP(Ordering, Size) "1:; ld{A}xr{b} {old}, [{pointer:x}]; cmp {old}, {expected}; b.ne 2f; \
                     st{L}xr{b} w17, {new}, [{pointer:x}]; cbnz w17, 1b; 2:"
        { old: EARLY, pointer: REG, expected: REG, new: REG } WRITES_FLAGS;
    DMB             "dmb ish"                               {};
    DMB_LOADS       "dmb ishld"                             {};

    // Thread-locals. The linker rewrites these sequences.
    TLS_LOCAL       "mrs {dst}, tpidr_el0; add {dst}, {dst}, :tprel_hi12:{symbol:c}, lsl #12; \
                     add {dst}, {dst}, :tprel_lo12_nc:{symbol:c}" { dst: OUT, symbol: MEM };
    TLS_INITIAL     "adrp {dst}, :gottprel:{symbol:c}; ldr {dst}, [{dst}, :gottprel_lo12:{symbol:c}]; \
                     mrs x16, tpidr_el0; add {dst}, x16, {dst}" { dst: OUT, symbol: MEM };
    /// The descriptor's function keeps every other register.
    TLS_DYNAMIC     "adrp x0, :tlsdesc:{symbol:c}; ldr x1, [x0, :tlsdesc_lo12:{symbol:c}]; \
                     add x0, x0, :tlsdesc_lo12:{symbol:c}; .tlsdesccall {symbol:c}; blr x1; \
                     mrs x1, tpidr_el0; add x0, x1, x0"
        { dst: OUT.at(X0), function: OUT.at(X1), symbol: MEM } CALLS WRITES_FLAGS;
    /// Mach-O's only way. Its function too keeps every other register.
    TLS_VARIABLE    "adrp x0, {symbol:c}@TLVPPAGE; ldr x0, [x0, {symbol:c}@TLVPPAGEOFF]; ldr x16, [x0]; blr x16"
        { dst: OUT.at(X0), symbol: MEM } CALLS WRITES_FLAGS;

    // The stack.
    /// Touches every page on the way down.
    ALLOCA          "mov x17, #{M}; add x16, {bytes}, x17; bic x16, x16, x17; 1:; ldr xzr, [sp]; cmp x16, #4096; \
                     b.lo 2f; sub sp, sp, #4096; sub x16, x16, #4096; b 1b; 2:; sub sp, sp, x16; {O}ldr xzr, [sp]"
        { dst: OUT, bytes: REG } WRITES_FLAGS USES_STACK;
    GET_SP          "mov {dst}, sp"                         { dst: OUT } USES_STACK;
    SET_SP          "mov sp, {src}"                         { src: REG } USES_STACK;
    GET_FP          "mov {dst}, x29"                        { dst: OUT } USES_STACK;
}
