; A name that LLVM marks as the assembler's gets no second underscore.
; only: aarch64-apple-darwin
; test: compile
; check: bare:
; check: b _fopen
; not: __fopen
target triple = "arm64-apple-macosx14.0.0"

declare void @"\01_fopen"()

define void @"\01bare"() {
  tail call void @"\01_fopen"()
  ret void
}
