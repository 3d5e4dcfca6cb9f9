; Hardening is never dropped in silence.
; test: error
; check: the attribute `sspstrong` is not supported
; check: stack_protector.ll:9:28

define void @f() #0 {
  ret void
}
attributes #0 = { nounwind sspstrong }
