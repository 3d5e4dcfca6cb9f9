; The C library's own code asks for thread-locals and copies that call nothing, and for calls that stay.
; test: print
; check: initial_exec
; test: compile x86_64
; not: tlsgd
; not: memcpy
; not: memset
; check: memcmp
; test: run native
; run: @copy(9) == 9

@cache = thread_local(initialexec) global [300 x i8] zeroinitializer

declare i32 @memcmp(ptr, ptr, i64)
declare void @llvm.memcpy.inline.p0.p0.i64(ptr, ptr, i64, i1)
declare void @llvm.memset.inline.p0.i64(ptr, i8, i64, i1)

define i8 @copy(i8 %byte) {
  %block = alloca [300 x i8]
  call void @llvm.memset.inline.p0.i64(ptr %block, i8 %byte, i64 300, i1 false)
  call void @llvm.memcpy.inline.p0.p0.i64(ptr @cache, ptr %block, i64 300, i1 false)
  %last = load volatile i8, ptr getelementptr (i8, ptr @cache, i64 299)
  ret i8 %last
}

define i32 @compare(ptr %a, ptr %b) {
  %r = call i32 @memcmp(ptr %a, ptr %b, i64 4) nobuiltin
  ret i32 %r
}
