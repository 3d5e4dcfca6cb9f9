; Code that is only ever built with -O0 may count on a local after `longjmp`, and on its frames.
; test: passes simplify finish
; not: may_reuse_frame
; test: run native
; run: @progress() == 2

@buffer = global [1024 x i8] zeroinitializer, align 16

declare i32 @_setjmp(ptr) returns_twice
declare void @_longjmp(ptr, i32) noreturn

define i32 @progress() noinline optnone {
  %step = alloca i32
  store i32 1, ptr %step
  %jumped = call i32 @_setjmp(ptr @buffer) returns_twice
  %is_first = icmp eq i32 %jumped, 0
  br i1 %is_first, label %first, label %second
first:
  store i32 2, ptr %step
  call void @_longjmp(ptr @buffer, i32 1)
  unreachable
second:
  %r = load i32, ptr %step
  ret i32 %r
}

define i32 @forward() noinline optnone {
  %r = call i32 @progress()
  ret i32 %r
}
