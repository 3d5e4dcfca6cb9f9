; An integer of an odd width touches only its own bytes.
; The expected output is that of the same program compiled by llc.
; test: run

; for: N in 8 24 40 48 56 72 104 120
define internal i128 @store_{N}(i128 %a, i128 %b) {
  %slot = alloca i128
  store i128 %a, ptr %slot
  %y = trunc i128 %b to i{N}
  %inner = getelementptr i8, ptr %slot, i64 1
  store i{N} %y, ptr %inner, align 1
  %r = load i128, ptr %slot
  ret i128 %r
}

define internal i128 @load_{N}(i128 %a, i128 %b) {
  %slot = alloca i128
  store i128 %a, ptr %slot
  %past = getelementptr i128, ptr %slot, i64 1
  %back = sdiv i64 -{N}, 8
  %last = getelementptr i8, ptr %past, i64 %back
  %r = load i{N}, ptr %last, align 1
  %wide = zext i{N} %r to i128
  ret i128 %wide
}
; end:

define i32 @main() {
; for: N in 8 24 40 48 56 72 104 120
  call void @report(ptr @store_{N})
  call void @report(ptr @load_{N})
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
