; The callee spells out where llc puts a wide integer: from an even register on.
; test: run native
; run: @alone() == 5
; run: @in_struct() == 5

target triple = "aarch64-unknown-linux-gnu"

@callee = global ptr @third

define i64 @third(i64, i64, i64 %word) {
  ret i64 %word
}

define i64 @alone() {
  %f = load ptr, ptr @callee
  %r = call i64 %f(i64 0, i256 5)
  ret i64 %r
}

define i64 @in_struct() {
  %f = load ptr, ptr @callee
  %r = call i64 %f({ i8, i200 } { i8 0, i200 5 })
  ret i64 %r
}
