; Integers stop at 4,096 bits.
; test: error
; check: a value of type `i5000` is not supported
; check: wide_integer.ll:7:23

define i32 @f(i32 %x) {
  %r = zext i32 %x to i5000
  ret i32 0
}
