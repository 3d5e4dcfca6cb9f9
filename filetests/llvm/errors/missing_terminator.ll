; A block does not fall into the next.
; test: error
; check: does not end with a terminator
; check: missing_terminator.ll:8:1

define i32 @f(i32 %x) {
  %r = add i32 %x, 1
next:
  ret i32 %r
}
