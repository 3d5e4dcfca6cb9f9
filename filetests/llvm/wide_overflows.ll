; Overflow at a width beyond 128 bits, as clang needs for `__builtin_mul_overflow` on mixed signs.
; Each function shifts two small numbers up, and gives the result's top byte, doubled, plus the overflow.
; run: @smul(-1, 64, 1, 64) == 256
; run: @smul(1, 64, 1, 64) == 257
; run: @smul(-3, 60, -1, 61) == 6
; run: @umul(1, 64, 1, 64) == 256
; run: @umul(1, 128, 1, 128) == 1
; run: @sadd(1, 127, 1, 127) == 257
; run: @uadd(1, 127, 1, 127) == 256
; run: @uadd(-1, 0, 1, 0) == 1
; run: @ssub(0, 0, 1, 0) == 510
; run: @usub(0, 0, 1, 0) == 511

; for: OP in sadd uadd ssub usub smul umul
define i32 @{OP}(i32 %a, i32 %a_shift, i32 %b, i32 %b_shift) {
; for: X in a b
  %{X}_wide = sext i32 %{X} to i129
  %{X}_count = zext i32 %{X}_shift to i129
  %{X}_up = shl i129 %{X}_wide, %{X}_count
; end:
  %both = call { i129, i1 } @llvm.{OP}.with.overflow.i129(i129 %a_up, i129 %b_up)
  %result = extractvalue { i129, i1 } %both, 0
  %overflows = extractvalue { i129, i1 } %both, 1
  %top = lshr i129 %result, 121
  %byte = trunc i129 %top to i32
  %doubled = shl i32 %byte, 1
  %bit = zext i1 %overflows to i32
  %r = or i32 %doubled, %bit
  ret i32 %r
}
; end:
