; Integers of several words, with and without bits left over, on operands of every magnitude.
; test: run

@state = internal global i64 88172645463325252
@line = private constant [16 x i8] c"%llx %llx %llx\0A\00"
@negative = global i200 -1606938044258990275541962092341162602522202993782792835301
declare i32 @printf(ptr, ...)

define internal i64 @next() {
  %old = load i64, ptr @state
  %product = mul i64 %old, 6364136223846793005
  %new = add i64 %product, 1442695040888963407
  store i64 %new, ptr @state
  %mixed = call i64 @llvm.fshl.i64(i64 %new, i64 %new, i64 29)
  ret i64 %mixed
}

; for: N in 129 200 256
define internal i{N} @random{N}() {
  %words = alloca [4 x i64], align 16
; for: I in 0 1 2 3
  %word{I} = call i64 @next()
  %place{I} = getelementptr i64, ptr %words, i64 {I}
  store i64 %word{I}, ptr %place{I}
; end:
  %vector = load <4 x i64>, ptr %words, align 16
  %bits = bitcast <4 x i64> %vector to i256
  %more = zext i256 %bits to i300
  %whole = trunc i300 %more to i{N}
  %count = call i{N} @count{N}()
  %value = ashr i{N} %whole, %count
  ret i{N} %value
}

define internal i{N} @count{N}() {
  %word = call i64 @next()
  %small = urem i64 %word, {N}
  %count = zext i64 %small to i{N}
  ret i{N} %count
}

define internal i64 @hash{N}(i64 %hash, i{N} %value) {
  %slot = alloca i{N}
  store i{N} %value, ptr %slot
  %loaded = load volatile i{N}, ptr %slot
  %wide = sext i{N} %loaded to i320
  %upper = lshr i320 %wide, 128
  %tripled = mul i320 %upper, 3
  %folded = add i320 %wide, %tripled
  %double = trunc i320 %folded to i128
  %high = lshr i128 %double, 61
  %both = xor i128 %double, %high
  %word = trunc i128 %both to i64
  %scaled = mul i64 %hash, 1099511628211
  %new = add i64 %scaled, %word
  ret i64 %new
}

define internal i64 @test{N}(ptr %operation) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %i1, %loop ]
  %hash = phi i64 [ 0, %entry ], [ %new, %loop ]
  %a = call i{N} @random{N}()
  %b = call i{N} @random{N}()
  %result = call i{N} %operation(i{N} %a, i{N} %b)
  %new = call i64 @hash{N}(i64 %hash, i{N} %result)
  %i1 = add i32 %i, 1
  %more = icmp ult i32 %i1, 12
  br i1 %more, label %loop, label %done
done:
  ret i64 %new
}

; for: OP in add sub mul and xor udiv urem sdiv srem
define internal i{N} @{OP}{N}(i{N} %a, i{N} %b) {
  %nonzero = or i{N} %b, 2
  %r = {OP} i{N} %a, %nonzero
  ret i{N} %r
}
; end:
; for: OP in shl lshr
define internal i{N} @{OP}{N}(i{N} %a, i{N} %b) {
  %count = call i{N} @count{N}()
  %r = {OP} i{N} %a, %count
  ret i{N} %r
}
; end:
; for: OP in eq slt uge
define internal i{N} @{OP}{N}(i{N} %a, i{N} %b) {
  %c = icmp {OP} i{N} %a, %b
  %r = select i1 %c, i{N} %a, i{N} -170141183460469231731687303715884105729
  ret i{N} %r
}
; end:
; for: OP in smax umin
define internal i{N} @{OP}{N}(i{N} %a, i{N} %b) {
  %r = call i{N} @llvm.{OP}.i{N}(i{N} %a, i{N} %b)
  ret i{N} %r
}
; end:
; for: OP in abs ctlz cttz
define internal i{N} @{OP}{N}(i{N} %a, i{N} %b) {
  %shifted = call i{N} @shl{N}(i{N} %a, i{N} %b)
  %operand = call i{N} @lshr{N}(i{N} %shifted, i{N} %b)
  %r = call i{N} @llvm.{OP}.i{N}(i{N} %operand, i1 false)
  ret i{N} %r
}
; end:
define internal i{N} @ctpop{N}(i{N} %a, i{N} %b) {
  %r = call i{N} @llvm.ctpop.i{N}(i{N} %a)
  ret i{N} %r
}
; end:

define i32 @main() {
; for: OP in add sub mul and xor udiv urem sdiv srem shl lshr eq slt uge smax umin abs ctlz cttz ctpop
; for: N in 129 200 256
  %{OP}{N} = call i64 @test{N}(ptr @{OP}{N})
; end:
  call i32 (ptr, ...) @printf(ptr @line, i64 %{OP}129, i64 %{OP}200, i64 %{OP}256)
; end:
  %datum = load i200, ptr @negative
  %cut = trunc i200 %datum to i144
  %swapped = call i144 @llvm.bswap.i144(i144 %cut)
  %widened = zext i144 %swapped to i200
  %first = call i64 @hash200(i64 0, i200 %datum)
  %second = call i64 @hash200(i64 0, i200 %widened)
  call i32 (ptr, ...) @printf(ptr @line, i64 %first, i64 %second, i64 0)
  ret i32 0
}
