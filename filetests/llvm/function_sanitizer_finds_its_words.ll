; `-fsanitize=function` reads a signature and a type's hash from before the callee.
; elf: Mach-O has no bytes before a function
; test: print
; check: prefix
; test: run native
; run: @word(-2) == -1056584962
; run: @word(-1) == 905068220

define internal void @callee() !func_sanitize !0 {
  ret void
}

define i32 @word(i64 %index) {
  %place = getelementptr i32, ptr @callee, i64 %index
  %word = load i32, ptr %place
  ret i32 %word
}

!0 = !{i32 -1056584962, i32 905068220}
