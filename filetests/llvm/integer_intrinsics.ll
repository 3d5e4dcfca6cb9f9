; The intrinsics on integers, at even and odd widths.
; The expected output is that of the same program compiled by llc.
; test: run

; for: N in 3 8 24 32 33 64 65
; for: OP in smin smax umin umax sadd.sat uadd.sat ssub.sat usub.sat
define internal i128 @{OP}_{N}(i128 %a, i128 %b) {
  %x = trunc i128 %a to i{N}
  %y = trunc i128 %b to i{N}
  %r = call i{N} @llvm.{OP}.i{N}(i{N} %x, i{N} %y)
  %wide = zext i{N} %r to i128
  ret i128 %wide
}
; end:

; for: OP in sshl ushl
define internal i128 @{OP}.sat_{N}(i128 %a, i128 %b) {
  %x = trunc i128 %a to i{N}
  %y = trunc i128 %b to i{N}
  %count = urem i{N} %y, {N}
  %r = call i{N} @llvm.{OP}.sat.i{N}(i{N} %x, i{N} %count)
  %wide = zext i{N} %r to i128
  ret i128 %wide
}
; end:

; for: OP in abs ctlz cttz
define internal i128 @{OP}_{N}(i128 %a, i128 %b) {
  %x = trunc i128 %a to i{N}
  %r = call i{N} @llvm.{OP}.i{N}(i{N} %x, i1 false)
  %wide = zext i{N} %r to i128
  ret i128 %wide
}
; end:

; for: OP in ctpop bitreverse
define internal i128 @{OP}_{N}(i128 %a, i128 %b) {
  %x = trunc i128 %a to i{N}
  %r = call i{N} @llvm.{OP}.i{N}(i{N} %x)
  %wide = zext i{N} %r to i128
  ret i128 %wide
}
; end:

; for: OP in fshl fshr
define internal i128 @{OP}_{N}(i128 %a, i128 %b) {
  %x = trunc i128 %a to i{N}
  %y = trunc i128 %b to i{N}
  %count = add i{N} %x, %y
  %variable = call i{N} @llvm.{OP}.i{N}(i{N} %x, i{N} %y, i{N} %count)
  %fixed = call i{N} @llvm.{OP}.i{N}(i{N} %variable, i{N} %y, i{N} 5)
  %r = call i{N} @llvm.{OP}.i{N}(i{N} %fixed, i{N} %fixed, i{N} %x)
  %wide = zext i{N} %r to i128
  ret i128 %wide
}
; end:

; for: OP in sadd uadd ssub usub smul umul
define internal i128 @{OP}_{N}(i128 %a, i128 %b) {
  %x = trunc i128 %a to i{N}
  %y = trunc i128 %b to i{N}
  %pair = call { i{N}, i1 } @llvm.{OP}.with.overflow.i{N}(i{N} %x, i{N} %y)
  %r = extractvalue { i{N}, i1 } %pair, 0
  %overflows = extractvalue { i{N}, i1 } %pair, 1
  %wide = zext i{N} %r to i128
  %mask = sext i1 %overflows to i128
  %both = xor i128 %wide, %mask
  ret i128 %both
}
; end:

; for: OP in scmp ucmp
define internal i128 @{OP}_{N}(i128 %a, i128 %b) {
  %x = trunc i128 %a to i{N}
  %y = trunc i128 %b to i{N}
  %r = call i2 @llvm.{OP}.i2.i{N}(i{N} %x, i{N} %y)
  %wide = sext i2 %r to i128
  ret i128 %wide
}
; end:
; end:

define i32 @main() {
; for: N in 3 8 24 32 33 64 65
; for: OP in smin smax umin umax sadd.sat uadd.sat ssub.sat usub.sat
  call void @report(ptr @{OP}_{N})
; end:
; for: OP in sshl ushl
  call void @report(ptr @{OP}.sat_{N})
; end:
; for: OP in abs ctlz cttz
  call void @report(ptr @{OP}_{N})
; end:
; for: OP in ctpop bitreverse
  call void @report(ptr @{OP}_{N})
; end:
; for: OP in fshl fshr
  call void @report(ptr @{OP}_{N})
; end:
; for: OP in sadd uadd ssub usub smul umul
  call void @report(ptr @{OP}_{N})
; end:
; for: OP in scmp ucmp
  call void @report(ptr @{OP}_{N})
; end:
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
