; Exceptions are refused by name.
; test: error
; check: `invoke` is not supported
; check: invoke.ll:7:3

define i32 @f(i32 %x) {
  invoke i32 @f(i32 0) to label %a unwind label %a
a:
  ret i32 0
}
