; An operand has the type that its instruction states.
; test: error
; check: expected `i64`, found a value of type `i32`
; check: wrong_type.ll:7:16

define i32 @f(i32 %x) {
  %r = add i64 %x, 1
  ret i32 0
}
