; The intrinsics that vectorisers use for masks, strides and sums.
; run: @masked(5) == 0x0103030107020704
; run: @masked(10) == 0x0402020401070307
; run: @woven(0x0403020108070605) == 0x0603080102070405
; run: @sum(0x0807060504030201) == 36
; run: @first_zero(0x0100010100010101) == 3
; run: @first_zero(-1) == 8

; Lanes that the mask leaves out keep their bytes, or take those of the last argument.
define i64 @masked(i8 %bits) {
  %place = alloca i64
  store i64 u0x0102030401020304, ptr %place
  %low = trunc i8 %bits to i4
  %mask = bitcast i4 %low to <4 x i1>
  %upper = getelementptr i8, ptr %place, i64 4
  %loaded = call <4 x i8> @llvm.masked.load.v4i8.p0(ptr %place, i32 1, <4 x i1> %mask, <4 x i8> splat (i8 7))
  %places = getelementptr i8, ptr %place, <4 x i64> <i64 3, i64 2, i64 1, i64 0>
  %gathered = call <4 x i8> @llvm.masked.gather.v4i8.v4p0(<4 x ptr> %places, <4 x i1> %mask, <4 x i8> splat (i8 9))
  store <4 x i8> %loaded, ptr %place
  call void @llvm.masked.store.v4i8.p0(<4 x i8> %gathered, ptr %upper, <4 x i1> %mask)
  %all = load i64, ptr %place
  ret i64 %all
}

define i64 @woven(i64 %bytes) {
  %all = bitcast i64 %bytes to <8 x i8>
  %halves = call { <4 x i8>, <4 x i8> } @llvm.vector.deinterleave2.v8i8(<8 x i8> %all)
  %even = extractvalue { <4 x i8>, <4 x i8> } %halves, 0
  %odd = extractvalue { <4 x i8>, <4 x i8> } %halves, 1
  %backward = call <4 x i8> @llvm.vector.reverse.v4i8(<4 x i8> %odd)
  %both = call <8 x i8> @llvm.vector.interleave2.v8i8(<4 x i8> %even, <4 x i8> %backward)
  %result = bitcast <8 x i8> %both to i64
  ret i64 %result
}

define i32 @sum(i64 %bytes) {
  %all = bitcast i64 %bytes to <8 x i8>
  %wide = zext <8 x i8> %all to <8 x i32>
  %sums = call <2 x i32> @llvm.vector.partial.reduce.add.v2i32.v8i32(<2 x i32> zeroinitializer, <8 x i32> %wide)
  %total = call i32 @llvm.vector.reduce.add.v2i32(<2 x i32> %sums)
  ret i32 %total
}

define i64 @first_zero(i64 %bytes) {
  %all = bitcast i64 %bytes to <8 x i8>
  %zeros = icmp eq <8 x i8> %all, zeroinitializer
  %index = call i64 @llvm.experimental.cttz.elts.i64.v8i1(<8 x i1> %zeros, i1 false)
  ret i64 %index
}
