; Large locals share a slot only if they are never alive together, round a loop too.
; test: print
; check: @disjoint
; check: call @fill($(first=%\w+), 1)
; check: call @fill($first, 2)
; test: run
; exit: 0

declare void @llvm.lifetime.start.p0(ptr)
declare void @llvm.lifetime.end.p0(ptr)

define void @fill(ptr %p, i32 %x) noinline {
  store i32 %x, ptr %p
  ret void
}

define i32 @disjoint() {
  %a = alloca [1000 x i32], align 4
  %b = alloca [500 x i32], align 64
  call void @llvm.lifetime.start.p0(ptr %a)
  call void @fill(ptr %a, i32 1)
  %x = load i32, ptr %a
  call void @llvm.lifetime.end.p0(ptr %a)
  call void @llvm.lifetime.start.p0(ptr %b)
  call void @fill(ptr %b, i32 2)
  %y = load i32, ptr %b, align 64
  call void @llvm.lifetime.end.p0(ptr %b)
  %sum = add i32 %x, %y
  ret i32 %sum
}

; `%late` starts after `%early` ends, but is still alive when that starts again.
define i32 @round_the_loop() {
entry:
  %early = alloca [100 x i32]
  %late = alloca [100 x i32]
  br label %loop
loop:
  %is_second = phi i1 [false, %entry], [true, %again]
  call void @llvm.lifetime.start.p0(ptr %early)
  call void @fill(ptr %early, i32 1)
  call void @llvm.lifetime.end.p0(ptr %early)
  br i1 %is_second, label %done, label %again
again:
  call void @llvm.lifetime.start.p0(ptr %late)
  call void @fill(ptr %late, i32 3)
  br label %loop
done:
  %kept = load i32, ptr %late
  call void @llvm.lifetime.end.p0(ptr %late)
  ret i32 %kept
}

define i32 @main() {
  %x = call i32 @disjoint()
  %y = call i32 @round_the_loop()
  %sum = add i32 %x, %y
  %status = sub i32 %sum, 6
  ret i32 %status
}
