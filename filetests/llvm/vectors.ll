; Vectors are computed lane by lane.
; The expected output is that of the same program compiled by llc.
; test: run

; for: T,L in i8,16 i32,4 i64,2
; for: OP in add mul
define internal i128 @{OP}_{T}(i128 %a, i128 %b) {
  %x = bitcast i128 %a to <{L} x {T}>
  %y = bitcast i128 %b to <{L} x {T}>
  %s = {OP} <{L} x {T}> %x, %y
  %r = ashr <{L} x {T}> %s, splat ({T} 3)
  %bits = bitcast <{L} x {T}> %r to i128
  ret i128 %bits
}
; end:

define internal i128 @select_{T}(i128 %a, i128 %b) {
  %x = bitcast i128 %a to <{L} x {T}>
  %y = bitcast i128 %b to <{L} x {T}>
  %less = icmp slt <{L} x {T}> %x, %y
  %r = select <{L} x i1> %less, <{L} x {T}> %y, <{L} x {T}> zeroinitializer
  %bits = bitcast <{L} x {T}> %r to i128
  ret i128 %bits
}

define internal i128 @mask_{T}(i128 %a, i128 %b) {
  %x = bitcast i128 %a to <{L} x {T}>
  %y = bitcast i128 %b to <{L} x {T}>
  %less = icmp ult <{L} x {T}> %x, %y
  %slot = alloca i16
  store <{L} x i1> %less, ptr %slot
  %again = load <{L} x i1>, ptr %slot
  %r = bitcast <{L} x i1> %again to i{L}
  %wide = zext i{L} %r to i128
  ret i128 %wide
}

define internal i128 @lanes_{T}(i128 %a, i128 %b) {
  %x = bitcast i128 %a to <{L} x {T}>
  %y = bitcast i128 %b to <{L} x {T}>
  %index = urem i128 %b, {L}
  %lane = extractelement <{L} x {T}> %y, i128 %index
  %s = insertelement <{L} x {T}> %x, {T} %lane, i32 1
  %r = insertelement <{L} x {T}> %s, {T} 7, i128 %index
  %bits = bitcast <{L} x {T}> %r to i128
  ret i128 %bits
}

define internal i128 @shuffle_{T}(i128 %a, i128 %b) {
  %x = bitcast i128 %a to <{L} x {T}>
  %y = bitcast i128 %b to <{L} x {T}>
  %s = shufflevector <{L} x {T}> %x, <{L} x {T}> %y, <3 x i32> <i32 {L}, i32 poison, i32 1>
  %r = shufflevector <3 x {T}> %s, <3 x {T}> %s, <{L} x i32> splat (i32 5)
  %bits = bitcast <{L} x {T}> %r to i128
  ret i128 %bits
}

define internal i128 @regroup_{T}(i128 %a, i128 %b) {
  %x = bitcast i128 %a to <{L} x {T}>
  %y = bitcast i128 %b to <{L} x {T}>
  %s = call <{L} x {T}> @llvm.umax.v{L}{T}(<{L} x {T}> %x, <{L} x {T}> %y)
  %halves = bitcast <{L} x {T}> %s to <8 x i16>
  %sums = call <8 x i16> @increment(<8 x i16> %halves)
  %r = bitcast <8 x i16> %sums to <{L} x {T}>
  %bits = bitcast <{L} x {T}> %r to i128
  ret i128 %bits
}

; for: OP in add xor smax
define internal i128 @reduce_{OP}_{T}(i128 %a, i128 %b) {
  %x = bitcast i128 %a to <{L} x {T}>
  %r = call {T} @llvm.vector.reduce.{OP}.v{L}{T}(<{L} x {T}> %x)
  %wide = zext {T} %r to i128
  ret i128 %wide
}
; end:
; end:

define <8 x i16> @increment(<8 x i16> %x) noinline {
  %r = add <8 x i16> %x, <i16 1, i16 2, i16 3, i16 4, i16 5, i16 6, i16 7, i16 8>
  ret <8 x i16> %r
}

define i32 @main() {
; for: T,L in i8,16 i32,4 i64,2
; for: OP in add mul
  call void @report(ptr @{OP}_{T})
; end:
  call void @report(ptr @select_{T})
  call void @report(ptr @mask_{T})
  call void @report(ptr @lanes_{T})
  call void @report(ptr @shuffle_{T})
  call void @report(ptr @regroup_{T})
; for: OP in add xor smax
  call void @report(ptr @reduce_{OP}_{T})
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
