; An unknown intrinsic never becomes a call.
; test: error
; check: `@llvm.unheard.of.i32` is not supported
; check: unknown_intrinsic.ll:7:17

define i32 @f(i32 %x) {
  %r = call i32 @llvm.unheard.of.i32(i32 %x)
  ret i32 %r
}
