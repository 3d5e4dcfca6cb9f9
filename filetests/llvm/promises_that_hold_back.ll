; What forbids an optimisation is heeded, also in IR that no optimiser has seen.
; test: passes simplify
; check: interposable
; check: func @calls_replaceable
; nextln: call @replaceable
; check: func @calls_bound
; nextln: return 2
; check: func @reads_foreign
; nextln: load.i32 @foreign
; check: func @no_tail_calls
; nextln: call @tzset() keeps_frame
; not: may_reuse_frame
; check: func @one_call_is_no_tail_call
; nextln: call @tzset() keeps_frame
; not: may_reuse_frame
; check: func @copy_without_memcpy
; test: compile
; not: memcpy
; not: memset

@foreign = dso_local externally_initialized constant i32 1

declare void @tzset()
declare void @llvm.memcpy.inline.p0.p0.i64(ptr, ptr, i64, i1)
declare void @llvm.memset.inline.p0.i64(ptr, i8, i64, i1)

define i32 @replaceable() {
  ret i32 1
}

define dso_local i32 @bound() {
  ret i32 2
}

define i32 @calls_replaceable() {
  %result = call i32 @replaceable()
  ret i32 %result
}

define i32 @calls_bound() {
  %result = call i32 @bound()
  ret i32 %result
}

define i32 @reads_foreign() {
  %result = load i32, ptr @foreign
  ret i32 %result
}

define void @no_tail_calls() "disable-tail-calls"="true" {
  call void @tzset()
  ret void
}

define void @one_call_is_no_tail_call() {
  notail call void @tzset()
  ret void
}

define i64 @copy_without_memcpy(i8 %byte) {
  %from = alloca [300 x i8]
  %to = alloca [300 x i8]
  call void @llvm.memset.inline.p0.i64(ptr %from, i8 %byte, i64 300, i1 true)
  call void @llvm.memcpy.inline.p0.p0.i64(ptr %to, ptr %from, i64 300, i1 true)
  %end = getelementptr i8, ptr %to, i64 292
  %last = load i64, ptr %end, align 1
  ret i64 %last
}

!llvm.module.flags = !{!0}
!0 = !{i32 1, !"SemanticInterposition", i32 1}

; run: @copy_without_memcpy(1) == 0x0101010101010101
