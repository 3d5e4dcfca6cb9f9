//! The machine instructions. The assembler compresses those that it can.
//!
//! The number 0 prints as the zero register.
//!
//! | Modifier | Prints |
//! |---|---|
//! | `i` | a number, even 0 |
//! | `c`, `p` | a symbol, and one that is called |
//! | `u` | a number as an `Update` |
//!
//! | Word | Prints |
//! |---|---|
//! | `w` | `w` if the size is 4 |
//! | `f`, `x`, `l` | the size's letter for a float, for its bits or memory, and for a converted integer |
//! | `a`, `c` | the variant: an `Alu` or an `IntCond` |
//! | `o`, `A`, `L` | the variant, an ordering, as the suffix of an update, of `lr` and of `sc` |
//! | `M`, `O` | the frame's alignment less one, and the size of the outgoing arguments |
//!
//! A row with no template is printed by code.

use crate::regs::*;
use nilas_isa::fields::*;
use nilas_isa::{Field, instructions};

const FLOAT: Field = OUT.float();
/// A register, or 0.
const ZR: Field = REG_IMM;

instructions! {
    // Constants.
    MOV_IMM         ""                                      { dst: CONSTANT, number: IMM };
    FRAME_ADDRESS   ""                                      { dst: CONSTANT, place: MEM };
    NUMBER_POOL     "ld {dst}, {pool:c}"                    { dst: CONSTANT, pool: MEM };
    ADDRESS         "lla {dst}, {place:c}"                  { dst: CONSTANT, place: MEM };
    LOAD_GOT        "la {dst}, {symbol:c}"                  { dst: CONSTANT, symbol: MEM };
    FLOAT_ZERO(Size) "fmv.{x}.x {dst}, zero"                { dst: CONSTANT.float() };
    FLOAT_IMM       "li t1, {bits}; fmv.w.x {dst}, t1"      { dst: CONSTANT.float(), bits: IMM };
    FLOAT_POOL      "fld {dst}, {pool:c}, t1"               { dst: CONSTANT.float(), pool: MEM };

    // Integers. At a size of 4, the upper halves are ignored, and the result's sign is extended.
    ALU(Alu, Size)  "{a}{w} {dst}, {lhs}, {rhs}"            { dst: OUT, lhs: ZR, rhs: ZR };
    ALUI(Alu, Size) "{a}i{w} {dst}, {lhs}, {number:i}"      { dst: OUT, lhs: ZR, number: IMM };
    SLTIU           "sltiu {dst}, {lhs}, {number:i}"        { dst: OUT, lhs: ZR, number: IMM };
    SELECT(IntCond) "b{c} {lhs}, {rhs}, 1f; mv {dst}, {other}; 1:"
        { dst: TIED, chosen: REG, other: REG, lhs: ZR, rhs: ZR };
    SELECT_IMM(IntCond) "b{c} {lhs}, {rhs}, 1f; li {dst}, {other:i}; 1:"
        { dst: TIED, chosen: REG, other: IMM, lhs: ZR, rhs: ZR };

    // Floats. An `f32` has ones above it in its register, or else it reads as a NaN.
    FADD(Size)      "fadd.{f} {dst}, {lhs}, {rhs}"          { dst: FLOAT, lhs: REG, rhs: REG };
    FSUB(Size)      "fsub.{f} {dst}, {lhs}, {rhs}"          { dst: FLOAT, lhs: REG, rhs: REG };
    FMUL(Size)      "fmul.{f} {dst}, {lhs}, {rhs}"          { dst: FLOAT, lhs: REG, rhs: REG };
    FDIV(Size)      "fdiv.{f} {dst}, {lhs}, {rhs}"          { dst: FLOAT, lhs: REG, rhs: REG };
    FMIN(Size)      "fmin.{f} {dst}, {lhs}, {rhs}"          { dst: FLOAT, lhs: REG, rhs: REG };
    FMAX(Size)      "fmax.{f} {dst}, {lhs}, {rhs}"          { dst: FLOAT, lhs: REG, rhs: REG };
    FSGNJ(Size)     "fsgnj.{f} {dst}, {src}, {sign}"        { dst: FLOAT, src: REG, sign: REG };
    FMADD(Size)     "fmadd.{f} {dst}, {lhs}, {rhs}, {term}" { dst: FLOAT, lhs: REG, rhs: REG, term: REG };
    FMSUB(Size)     "fmsub.{f} {dst}, {lhs}, {rhs}, {term}" { dst: FLOAT, lhs: REG, rhs: REG, term: REG };
    FNMSUB(Size)    "fnmsub.{f} {dst}, {lhs}, {rhs}, {term}" { dst: FLOAT, lhs: REG, rhs: REG, term: REG };
    FNEG(Size)      "fneg.{f} {dst}, {src}"                 { dst: FLOAT, src: REG };
    FABS(Size)      "fabs.{f} {dst}, {src}"                 { dst: FLOAT, src: REG };
    FSQRT(Size)     "fsqrt.{f} {dst}, {src}"                { dst: FLOAT, src: REG };
    FWIDEN          "fcvt.d.s {dst}, {src}"                 { dst: FLOAT, src: REG };
    FNARROW         "fcvt.s.d {dst}, {src}"                 { dst: FLOAT, src: REG };
    FEQ(Size)       "feq.{f} {dst}, {lhs}, {rhs}"           { dst: OUT, lhs: REG, rhs: REG };
    FLT(Size)       "flt.{f} {dst}, {lhs}, {rhs}"           { dst: OUT, lhs: REG, rhs: REG };
    FLE(Size)       "fle.{f} {dst}, {lhs}, {rhs}"           { dst: OUT, lhs: REG, rhs: REG };
    FSELECT(IntCond) "b{c} {lhs}, {rhs}, 1f; fmv.d {dst}, {other}; 1:"
        { dst: TIED.float(), chosen: REG, other: REG, lhs: ZR, rhs: ZR };
    // The size of these is that of the integer.
    SCVTF_S(Size)   "fcvt.s.{l} {dst}, {src}"               { dst: FLOAT, src: REG };
    SCVTF_D(Size)   "fcvt.d.{l} {dst}, {src}"               { dst: FLOAT, src: REG };
    UCVTF_S(Size)   "fcvt.s.{l}u {dst}, {src}"              { dst: FLOAT, src: REG };
    UCVTF_D(Size)   "fcvt.d.{l}u {dst}, {src}"              { dst: FLOAT, src: REG };
    FCVTZS_S(Size)  "fcvt.{l}.s {dst}, {src}, rtz"          { dst: OUT, src: REG };
    FCVTZS_D(Size)  "fcvt.{l}.d {dst}, {src}, rtz"          { dst: OUT, src: REG };
    FCVTZU_S(Size)  "fcvt.{l}u.s {dst}, {src}, rtz"         { dst: OUT, src: REG };
    FCVTZU_D(Size)  "fcvt.{l}u.d {dst}, {src}, rtz"         { dst: OUT, src: REG };
    TO_FLOAT(Size)  "fmv.{x}.x {dst}, {src}"                { dst: FLOAT, src: REG };
    FLOAT_BITS(Size) "fmv.x.{x} {dst}, {src}"               { dst: OUT, src: REG };

    // Loads and stores.
    LOAD(Size)      ""                                      { dst: OUT, mem: MEM };
    LOAD_UNSIGNED(Size) ""                                  { dst: OUT, mem: MEM };
    FLOAD(Size)     ""                                      { dst: FLOAT, mem: MEM };
    STORE(Size)     ""                                      { src: ZR, mem: MEM };

    // Control.
    BRANCH(IntCond) ""                                      { lhs: ZR, rhs: ZR };
    JUMP_INDIRECT   "jr {target}"                           { target: REG };
    JUMP_TABLE      "lla t1, {table:c}; slli t0, {index}, 2; add t0, t0, t1; lw t0, 0(t0); add t1, t1, t0; jr t1"
        { index: REG, table: MEM };
    CALL            "call {callee:p}"                       { callee: MEM } CALLS;
    CALL_INDIRECT   "jalr {callee}"                         { callee: REG } CALLS;
    TAIL_CALL       "tail {callee:p}"                       { callee: MEM } TAIL_CALLS;
    TAIL_CALL_INDIRECT "jr {callee}"                        { callee: REG.at(T2) } TAIL_CALLS;
    RET             "ret"                                   {};
    TRAP            "unimp"                                 {};
    ASM             ""                                      { template: MEM } UNIQUE;

    // Atomics.
    FENCE_ACQUIRE   "fence r, rw"                           {};
    FENCE_RELEASE   "fence rw, w"                           {};
    FENCE_TSO       "fence.tso"                             {};
    FENCE           "fence rw, rw"                          {};
    UPDATE(Ordering, Size) "amo{op:u}.{x}{o} {old}, {rhs}, ({pointer})" { old: OUT, op: IMM, pointer: REG, rhs: ZR };
    COMPARE_SWAP(Ordering, Size) "1:; lr.{x}{A} {old}, ({pointer}); bne {old}, {expected}, 2f; \
                     sc.{x}{L} t0, {new}, ({pointer}); bnez t0, 1b; 2:"
        { old: EARLY, pointer: REG, expected: ZR, new: ZR };
    /// Flips some bits of a word, if those under a mask are as expected.
    COMPARE_FLIP(Ordering) "1:; lr.w{A} {old}, ({pointer}); and t0, {old}, {mask}; bne t0, {expected}, 2f; \
                     xor t0, {old}, {flipped}; sc.w{L} t0, t0, ({pointer}); bnez t0, 1b; 2:"
        { old: EARLY, pointer: REG, mask: REG, expected: REG, flipped: REG };

    // Thread-locals.
    TLS_LOCAL       "lui {dst}, %tprel_hi({symbol:c}); add {dst}, {dst}, tp, %tprel_add({symbol:c}); \
                     addi {dst}, {dst}, %tprel_lo({symbol:c})" { dst: OUT, symbol: MEM };
    TLS_INITIAL     "la.tls.ie {dst}, {symbol:c}; add {dst}, {dst}, tp" { dst: OUT, symbol: MEM };
    TLS_DYNAMIC     "la.tls.gd a0, {symbol:c}; call __tls_get_addr" { dst: OUT.at(A0), symbol: MEM } CALLS [CALLER_SAVED];

    // The stack.
    /// Touches every page on the way down.
    ALLOCA          "li t0, {M}; add t1, {bytes}, t0; not t0, t0; and t1, t1, t0; li t0, 4096; \
                     1:; ld zero, 0(sp); bltu t1, t0, 2f; sub sp, sp, t0; sub t1, t1, t0; j 1b; \
                     2:; sub sp, sp, t1; ld zero, 0(sp); li t0, {O}; add {dst}, sp, t0"
        { dst: OUT, bytes: REG } USES_STACK;
    GET_SP          "mv {dst}, sp"                          { dst: OUT } USES_STACK;
    SET_SP          "mv sp, {src}"                          { src: REG } USES_STACK;
    GET_FP          "mv {dst}, s0"                          { dst: OUT } USES_STACK;
}
