; The lanes of a partial reduction add up to those of both operands.
; test: run
; exit: 46

@terms = global <8 x i32> <i32 1, i32 2, i32 3, i32 4, i32 5, i32 6, i32 7, i32 8>

define i32 @main() {
  %terms = load volatile <8 x i32>, ptr @terms
  %sums = call <4 x i32> @llvm.vector.partial.reduce.add.v4i32.v8i32(<4 x i32> <i32 1, i32 2, i32 3, i32 4>, <8 x i32> %terms)
  %sum = call i32 @llvm.vector.reduce.add.v4i32(<4 x i32> %sums)
  ret i32 %sum
}

declare <4 x i32> @llvm.vector.partial.reduce.add.v4i32.v8i32(<4 x i32>, <8 x i32>)
declare i32 @llvm.vector.reduce.add.v4i32(<4 x i32>)
