; Clauses, filters and cleanups, as libstdc++'s personality reads them.
; only: x86_64
; link: -lstdc++
; test: run native
; stdout: cleanup 1
; stdout: int 1
; stdout: cleanup 2
; stdout: long 2
; stdout: cleanup 3
; stdout: other 3
; stdout: returned 0

@_ZTIi = external constant ptr
@_ZTIl = external constant ptr
@_ZTIc = external constant ptr
@types = private constant [4 x ptr] [ptr null, ptr @_ZTIi, ptr @_ZTIl, ptr @_ZTIc]
@line = private constant [7 x i8] c"%s %d\0A\00"
@words = private constant [32 x i8] c"cleanup\00int\00long\00other\00returned\00"

declare i32 @printf(ptr, ...)
declare ptr @__cxa_allocate_exception(i64)
declare void @__cxa_throw(ptr, ptr, ptr) noreturn
declare i32 @llvm.eh.typeid.for(ptr)
declare void @llvm.donothing()

define internal i32 @inner(i32 %kind) personality ptr @__gxx_personality_v0 {
  %quiet = icmp eq i32 %kind, 0
  br i1 %quiet, label %done, label %throw
throw:
  %place = getelementptr ptr, ptr @types, i32 %kind
  %type = load ptr, ptr %place
  %object = call ptr @__cxa_allocate_exception(i64 8)
  invoke void @__cxa_throw(ptr %object, ptr %type, ptr null) to label %done unwind label %cleanup
cleanup:
  %thrown = landingpad { ptr, i32 } cleanup filter [3 x ptr] [ptr @_ZTIc, ptr @_ZTIl, ptr @_ZTIi]
  call i32 (ptr, ...) @printf(ptr @line, ptr @words, i32 %kind)
  resume { ptr, i32 } %thrown
done:
  ret i32 %kind
}

define internal void @outer(i32 %kind) personality ptr @__gxx_personality_v0 {
entry:
  invoke void @llvm.donothing() to label %start unwind label %catch
start:
  %result = invoke i32 @inner(i32 %kind) to label %report unwind label %catch
catch:
  %seen = phi i32 [ -1, %entry ], [ %kind, %start ]
  %thrown = landingpad { ptr, i32 } catch ptr @_ZTIl catch ptr @_ZTIi catch ptr null
  %selector = extractvalue { ptr, i32 } %thrown, 1
  %int = call i32 @llvm.eh.typeid.for(ptr @_ZTIi)
  %long = call i32 @llvm.eh.typeid.for(ptr @_ZTIl)
  %is_int = icmp eq i32 %selector, %int
  %is_long = icmp eq i32 %selector, %long
  %not_int = select i1 %is_long, i64 12, i64 17
  %offset = select i1 %is_int, i64 8, i64 %not_int
  %name = getelementptr i8, ptr @words, i64 %offset
  br label %report
report:
  %word = phi ptr [ getelementptr (i8, ptr @words, i64 23), %start ], [ %name, %catch ]
  %number = phi i32 [ %result, %start ], [ %seen, %catch ]
  call i32 (ptr, ...) @printf(ptr @line, ptr %word, i32 %number)
  ret void
}

define i32 @main() {
  call void @outer(i32 1)
  call void @outer(i32 2)
  call void @outer(i32 3)
  call void @outer(i32 0)
  ret i32 0
}

declare i32 @__gxx_personality_v0(...)
