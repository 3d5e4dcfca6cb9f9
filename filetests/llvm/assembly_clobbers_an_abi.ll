; rustc's `clobber_abi` makes an unused output of each register, and numbers the inputs after them.
; test: run native
; run: @survives(4, 2.5) == 9.5

target triple = "aarch64-unknown-linux-gnu"

%Outputs = type { i64, i32, i32, i32, i32, i32, i32, i32, i32, i32, i32, i32, i32, i32, i32, i32, i32, i32, i32,
  double, double, double, double, double, double, double, double, double, double, double, double, double, double, double, double, double, double, double, double, double, double, double, double, double, double, double, double, double, double, double, double }

define double @survives(i64 %x, double %kept) {
  %all = call %Outputs asm sideeffect alignstack
    "add x0, x0, $51\0Amov x30, xzr\0Afmov d0, xzr\0Afmov d8, xzr\0Afmov d31, xzr",
    "=&{x0},={w1},={w2},={w3},={w4},={w5},={w6},={w7},={w8},={w9},={w10},={w11},={w12},={w13},={w14},={w15},={w16},={w17},={w30},={d0},={d1},={d2},={d3},={d4},={d5},={d6},={d7},={d8},={d9},={d10},={d11},={d12},={d13},={d14},={d15},={d16},={d17},={d18},={d19},={d20},={d21},={d22},={d23},={d24},={d25},={d26},={d27},={d28},={d29},={d30},={d31},i,0,~{cc}"(i64 3, i64 %x)
  %sum = extractvalue %Outputs %all, 0
  %float = sitofp i64 %sum to double
  %r = fadd double %float, %kept
  ret double %r
}
