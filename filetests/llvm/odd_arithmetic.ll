; Integers of odd widths ignore whatever the upper bits of their registers hold.
; The expected output is that of the same program compiled by llc.
; test: run

; for: N in 1 3 24 33 65 127
; for: OP in add sub mul and or xor
define internal i128 @{OP}_{N}(i128 %a, i128 %b) {
  %x = trunc i128 %a to i{N}
  %y = trunc i128 %b to i{N}
  %r = {OP} i{N} %x, %y
  %wide = zext i{N} %r to i128
  ret i128 %wide
}
; end:

; for: OP in udiv urem sdiv srem
define internal i128 @{OP}_{N}(i128 %a, i128 %b) {
  %x = trunc i128 %a to i{N}
  %y = trunc i128 %b to i{N}
  %zero = icmp eq i{N} %y, 0
  %minus.one = icmp eq i{N} %y, -1
  %skip = or i1 %zero, %minus.one
  br i1 %skip, label %skipped, label %divide
skipped:
  ret i128 0
divide:
  %r = {OP} i{N} %x, %y
  %wide = zext i{N} %r to i128
  ret i128 %wide
}
; end:

; for: OP in shl lshr ashr
define internal i128 @{OP}_{N}(i128 %a, i128 %b) {
  %x = trunc i128 %a to i{N}
  %y = trunc i128 %b to i{N}
  %fits = icmp ult i128 %b, {N}
  %count = select i1 %fits, i{N} %y, i{N} 0
  %r = {OP} i{N} %x, %count
  %wide = zext i{N} %r to i128
  ret i128 %wide
}
; end:

; for: COND in eq slt sge ult uge
define internal i128 @{COND}_{N}(i128 %a, i128 %b) {
  %x = trunc i128 %a to i{N}
  %y = trunc i128 %b to i{N}
  %r = icmp {COND} i{N} %x, %y
  %wide = sext i1 %r to i128
  ret i128 %wide
}
; end:

; for: OP in sitofp uitofp
define internal i128 @{OP}_{N}(i128 %a, i128 %b) {
  %x = trunc i128 %a to i{N}
  %float = {OP} i{N} %x to double
  %bits = bitcast double %float to i64
  %wide = zext i64 %bits to i128
  ret i128 %wide
}
; end:

define internal i128 @switch_{N}(i128 %a, i128 %b) {
  %x = trunc i128 %a to i{N}
  switch i{N} %x, label %join [ i{N} -1, label %ones  i{N} 0, label %join ]
ones:
  %signed = sext i{N} %x to i128
  br label %join
join:
  %r = phi i128 [ %signed, %ones ], [ %b, %0 ], [ %b, %0 ]
  ret i128 %r
}
; end:

define i32 @main() {
; for: N in 1 3 24 33 65 127
; for: OP in add sub mul and or xor
  call void @report(ptr @{OP}_{N})
; end:
; for: OP in udiv urem sdiv srem
  call void @report(ptr @{OP}_{N})
; end:
; for: OP in shl lshr ashr
  call void @report(ptr @{OP}_{N})
; end:
; for: COND in eq slt sge ult uge
  call void @report(ptr @{COND}_{N})
; end:
; for: OP in sitofp uitofp
  call void @report(ptr @{OP}_{N})
; end:
  call void @report(ptr @switch_{N})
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
