; The intrinsics on floats that Mach has no single operation for.
; The expected output is that of the same program compiled by llc.
; test: run

; for: T,F,I in float,f32,i32 double,f64,i64
; for: OP in minimum maximum minimumnum maximumnum
define internal i128 @{OP}_{T}(i128 %a, i128 %b) {
  %x = call {T} @as_{T}(i128 %a)
  %y = call {T} @as_{T}(i128 %b)
  %r = call {T} @llvm.{OP}.{F}({T} %x, {T} %y)
  %bits = call i128 @bits_{T}({T} %r)
  ret i128 %bits
}
; end:

define internal i128 @fmuladd_{T}(i128 %a, i128 %b) {
  %x = call {T} @as_{T}(i128 %a)
  %y = call {T} @as_{T}(i128 %b)
  %r = call {T} @llvm.fmuladd.{F}({T} %x, {T} 2.0, {T} %y)
  %bits = call i128 @bits_{T}({T} %r)
  ret i128 %bits
}

; for: OP in trunc roundeven
define internal i128 @{OP}_{T}(i128 %a, i128 %b) {
  %x = call {T} @as_{T}(i128 %a)
  %r = call {T} @llvm.{OP}.{F}({T} %x)
  %bits = call i128 @bits_{T}({T} %r)
  ret i128 %bits
}
; end:

; for: MASK in 2 3 24 64 96 144 264 504 516 960
define internal i128 @class{MASK}_{T}(i128 %a, i128 %b) {
  %x = call {T} @as_{T}(i128 %a)
  %r = call i1 @llvm.is.fpclass.{F}({T} %x, i32 {MASK})
  %wide = zext i1 %r to i128
  ret i128 %wide
}
; end:

; for: OP,N in fptosi,2 fptosi,32 fptosi,33 fptoui,1 fptoui,24 fptoui,64
define internal i128 @{OP}{N}_{T}(i128 %a, i128 %b) {
  %x = call {T} @as_{T}(i128 %a)
  %r = call i{N} @llvm.{OP}.sat.i{N}.{F}({T} %x)
  %wide = zext i{N} %r to i128
  ret i128 %wide
}
; end:
; end:

define internal double @as_double(i128 %bits) {
  %low = trunc i128 %bits to i64
  %r = bitcast i64 %low to double
  ret double %r
}

define internal float @as_float(i128 %bits) {
  %wide = call double @as_double(i128 %bits)
  %r = fptrunc double %wide to float
  ret float %r
}

; for: T,I in float,i32 double,i64
define internal i128 @bits_{T}({T} %x) {
  %bits = bitcast {T} %x to {I}
  %wide = zext {I} %bits to i128
  %is.nan = fcmp uno {T} %x, %x
  %r = select i1 %is.nan, i128 -1, i128 %wide
  ret i128 %r
}
; end:

define i32 @main() {
; for: T,F,I in float,f32,i32 double,f64,i64
; for: OP in minimum maximum minimumnum maximumnum
  call void @report(ptr @{OP}_{T})
; end:
  call void @report(ptr @fmuladd_{T})
; for: OP in trunc roundeven
  call void @report(ptr @{OP}_{T})
; end:
; for: MASK in 2 3 24 64 96 144 264 504 516 960
  call void @report(ptr @class{MASK}_{T})
; end:
; for: OP,N in fptosi,2 fptosi,32 fptosi,33 fptoui,1 fptoui,24 fptoui,64
  call void @report(ptr @{OP}{N}_{T})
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
@values = private constant [12 x <2 x double>] [
  <2 x double> splat (double 0.0),
  <2 x double> splat (double -0.0),
  <2 x double> splat (double 1.0),
  <2 x double> splat (double -2.5),
  <2 x double> splat (double 3.5),
  <2 x double> splat (double 0x1),
  <2 x double> splat (double 0x36A0000000000000),
  <2 x double> splat (double -1.0e+10),
  <2 x double> splat (double 1.0e+300),
  <2 x double> splat (double 0x7FF0000000000000),
  <2 x double> splat (double 0xFFF0000000000000),
  <2 x double> splat (double 0x7FF8000000000000)
]
