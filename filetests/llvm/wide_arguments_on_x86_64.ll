; Each callee spells out where llc puts what its caller passes. Only a plain `i128` stays together.
; test: run native
; run: @odd_pair() == 0x700000005
; run: @pair_in_struct() == 0x700000005
; run: @third_float() == 3.5

target triple = "x86_64-unknown-linux-gnu"

@words = global ptr @last_two
@floats = global ptr @three_floats

define i64 @last_two(i64, i64, i64, i64, i64, i64 %lower, i64 %upper) {
  %high = shl i64 %upper, 32
  %r = or i64 %high, %lower
  ret i64 %r
}

define i64 @odd_pair() {
  %f = load ptr, ptr @words
  %r = call i64 %f(i64 0, i64 0, i64 0, i64 0, i64 0, i96 129127208515966861317)
  ret i64 %r
}

define i64 @pair_in_struct() {
  %f = load ptr, ptr @words
  %r = call i64 %f(i64 0, i64 0, i64 0, i64 0, { i64, i128 } { i64 0, i128 129127208515966861317 })
  ret i64 %r
}

define { float, float, float } @three_floats() {
  ret { float, float, float } { float 1.5, float 2.5, float 3.5 }
}

define float @third_float() {
  %f = load ptr, ptr @floats
  %all = call { float, float, x86_fp80 } %f()
  %third = extractvalue { float, float, x86_fp80 } %all, 2
  %r = fptrunc x86_fp80 %third to float
  ret float %r
}
