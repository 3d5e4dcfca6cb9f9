; LLVM's optimiser gives an access through null its greatest alignment.
; test: compile
; check: crash:

define void @crash() {
  store volatile i32 1, ptr null, align 4294967296
  ret void
}
