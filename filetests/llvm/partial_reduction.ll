; The lanes of a partial reduction add up to those of both operands.
; test: run
; exit: 93

@terms = global <8 x i32> <i32 1, i32 2, i32 3, i32 4, i32 5, i32 6, i32 7, i32 8>

define i32 @main() {
  %terms = load volatile <8 x i32>, ptr @terms
  %sums = call <4 x i32> @llvm.vector.partial.reduce.add.v4i32.v8i32(<4 x i32> <i32 1, i32 2, i32 3, i32 4>, <8 x i32> %terms)
  %sum = call i32 @llvm.vector.reduce.add.v4i32(<4 x i32> %sums)
  %pair = call <2 x i32> @llvm.vector.partial.reduce.add.v2i32.v8i32(<2 x i32> <i32 5, i32 6>, <8 x i32> %terms)
  %other = call i32 @llvm.vector.reduce.add.v2i32(<2 x i32> %pair)
  %both = add i32 %sum, %other
  ret i32 %both
}

declare <4 x i32> @llvm.vector.partial.reduce.add.v4i32.v8i32(<4 x i32>, <8 x i32>)
declare <2 x i32> @llvm.vector.partial.reduce.add.v2i32.v8i32(<2 x i32>, <8 x i32>)
declare i32 @llvm.vector.reduce.add.v2i32(<2 x i32>)
declare i32 @llvm.vector.reduce.add.v4i32(<4 x i32>)
