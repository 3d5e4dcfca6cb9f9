; A value that is never defined is reported at its first use.
; test: error
; check: `%y` is not defined
; check: undefined_value.ll:7:20

define i32 @f(i32 %x) {
  %r = add i32 %x, %y
  ret i32 %y
}
