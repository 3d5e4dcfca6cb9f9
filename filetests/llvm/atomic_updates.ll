; Each `atomicrmw`, and `cmpxchg`, gives the old value and stores the right one.
; The expected output is that of the same program compiled by llc.
; test: run

; for: N in 8 32 64
; for: OP in xchg add sub nand min umax uinc_wrap udec_wrap usub_cond usub_sat
define internal i128 @{OP}_{N}(i128 %a, i128 %b) {
  %x = trunc i128 %a to i{N}
  %y = trunc i128 %b to i{N}
  %slot = alloca i{N}, align 8
  store atomic i{N} %x, ptr %slot release, align 8
  %old = atomicrmw {OP} ptr %slot, i{N} %y seq_cst
  %new = load i{N}, ptr %slot
  %thrice = mul i{N} %old, 3
  %r = add i{N} %thrice, %new
  %wide = zext i{N} %r to i128
  ret i128 %wide
}
; end:

define internal i128 @cmpxchg_{N}(i128 %a, i128 %b) {
  %x = trunc i128 %a to i{N}
  %y = trunc i128 %b to i{N}
  %slot = alloca i{N}
  store i{N} %x, ptr %slot
  %pair = cmpxchg volatile ptr %slot, i{N} %y, i{N} 9 acq_rel acquire
  fence syncscope("singlethread") seq_cst
  %done = extractvalue { i{N}, i1 } %pair, 1
  %new = load i{N}, ptr %slot
  %r = select i1 %done, i{N} %new, i{N} %y
  %wide = zext i{N} %r to i128
  ret i128 %wide
}
; end:

define i32 @main() {
; for: N in 8 32 64
; for: OP in xchg add sub nand min umax uinc_wrap udec_wrap usub_cond usub_sat
  call void @report(ptr @{OP}_{N})
; end:
  call void @report(ptr @cmpxchg_{N})
; end:
  ret i32 0
}

; Prints a hash of what a function gives for each pair of values.
define internal void @report(ptr %function) noinline {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %hash = phi i128 [ 0, %entry ], [ %mixed, %loop ]
  %row = udiv i64 %i, 12
  %column = urem i64 %i, 12
  %a.at = getelementptr i128, ptr @values, i64 %row
  %b.at = getelementptr i128, ptr @values, i64 %column
  %a = load i128, ptr %a.at
  %b = load i128, ptr %b.at
  %result = call i128 %function(i128 %a, i128 %b)
  %upper = lshr i128 %hash, 67
  %folded = xor i128 %hash, %upper
  %sum = add i128 %folded, %result
  %mixed = mul i128 %sum, 47026247687942121848144207491837523525
  %next = add i64 %i, 1
  %more = icmp ult i64 %next, 144
  br i1 %more, label %loop, label %done
done:
  %top = lshr i128 %mixed, 96
  %short = trunc i128 %top to i32
  call i32 (ptr, ...) @printf(ptr @format, i32 %short)
  ret void
}

declare i32 @printf(ptr, ...)
@format = private constant [6 x i8] c"%08x\0A\00"
@values = private constant [12 x i128] [
  i128 0, i128 1, i128 2, i128 -1, i128 -2, i128 64, i128 -8388608, i128 8388607, i128 4294967296,
  i128 u0x7FFF0000000000010000000000000003, i128 u0x123456789ABCDEF0FEDCBA9876543215,
  i128 u0xDEADBEEF8BADF00DC0FFEE00FACEFEED
]
