; A file that was cut short says where the open function starts.
; test: error
; check: this `{` is never closed
; check: unclosed_body.ll:6:23

define i32 @f(i32 %x) {
  ret i32 %x
