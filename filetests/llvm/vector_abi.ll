; Small vectors cross a call in the register in which gcc passes the struct or vector that they stand for.
; test: run
; stdout: 4 3 8 10
target triple = "x86_64-unknown-linux-gnu"

define { <2 x float>, float } @rotate(<2 x float> %xy, float %z) {
  %x = extractelement <2 x float> %xy, i32 0
  %yx = shufflevector <2 x float> %xy, <2 x float> poison, <2 x i32> <i32 1, i32 poison>
  %yz = insertelement <2 x float> %yx, float %z, i32 1
  %first = insertvalue { <2 x float>, float } poison, <2 x float> %yz, 0
  %both = insertvalue { <2 x float>, float } %first, float %x, 1
  ret { <2 x float>, float } %both
}

define i32 @total(<4 x i32> %lanes) {
  %sum = call i32 @llvm.vector.reduce.add.v4i32(<4 x i32> %lanes)
  ret i32 %sum
}
