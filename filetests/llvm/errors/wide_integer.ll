; Integers stop at 128 bits.
; test: error
; check: a value of type `i256` is not supported
; check: wide_integer.ll:7:23

define i32 @f(i32 %x) {
  %r = zext i32 %x to i256
  ret i32 0
}
