; The defining case, as LLVM IR says it.
; test: passes simplify -thread
; check: func @test
; nextln: return 12
; test: compile x86_64
; check: test:
; not: call
; not: j$(=\w+)
; check: movl $12, %eax
; nextln: ret

define internal i64 @g(i64 %x) alwaysinline {
  ret i64 12
}

define internal i64 @f(i1 %b, i64 %y, i64 %z, ptr %g) alwaysinline {
  br i1 %b, label %make_a, label %make_b
make_a:
  %gy = call i64 %g(i64 %y)
  br label %match
make_b:
  %gz = call i64 %g(i64 %z)
  br label %match
match:
  %is_first = phi i1 [ true, %make_a ], [ false, %make_b ]
  %a = phi i64 [ %gy, %make_a ], [ poison, %make_b ]
  %c = phi i64 [ poison, %make_a ], [ %gz, %make_b ]
  br i1 %is_first, label %is_a, label %is_b
is_a:
  ret i64 %a
is_b:
  ret i64 %c
}

define i64 @test(i1 %b, i64 %y, i64 %z) {
  %r = call i64 @f(i1 %b, i64 %y, i64 %z, ptr @g)
  ret i64 %r
}

; run: @test(*, 1, 2) == 12
