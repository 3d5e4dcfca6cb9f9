; A vector that llc would pass in a register of AVX is refused.
; test: error
; check: passing or returning `<8 x i32>` is not supported
; check: vector_argument.ll:6:16

define void @f(<8 x i32> %x) "target-features"="+avx" {
  ret void
}
