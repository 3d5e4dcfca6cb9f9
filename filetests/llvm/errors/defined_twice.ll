; A name has one definition.
; test: error
; check: `%x` is defined twice
; check: defined_twice.ll:7:3

define i32 @f(i32 %x) {
  %x = add i32 1, 2
  ret i32 %x
}
