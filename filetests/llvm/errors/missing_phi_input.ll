; A phi has an input for every predecessor.
; test: error
; check: an input for every predecessor
; check: missing_phi_input.ll:11:3

define i32 @f(i32 %x) {
  br i1 true, label %a, label %b
a:
  br label %b
b:
  %r = phi i32 [ 1, %a ]
  ret i32 %r
}
