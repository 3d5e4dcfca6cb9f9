; What LLVM knows of branches, calls and memory reaches Mach.
; test: print
; check: class pair_4 in int
; check: func @pure(ptr) -> i32 always_returns reads(arguments) writes(nothing)
; check: func @fail() cold never_returns
; check: load.i32 %0, align 4, class pair_4
; nextln: load.immutable.i32 %0, align 4, class int
; nextln: add.nsw.nuw
; check: h1 weight 3, h2 weight 70
; check: h3 weight 1, h2 weight 2000

declare i32 @pure(ptr) memory(argmem: read) nounwind willreturn
declare void @fail() cold noreturn

define i32 @f(ptr %p, i32 %n) {
entry:
  %first = load i32, ptr %p, align 4, !tbaa !5
  %any = load i32, ptr %p, align 4, !tbaa !6, !invariant.load !{}
  %sum = add nuw nsw i32 %first, %any
  %small = icmp slt i32 %sum, %n
  br i1 %small, label %ask, label %done, !prof !0
ask:
  %answer = call i32 @pure(ptr %p)
  %hinted = call i32 @llvm.expect.i32(i32 %answer, i32 0)
  %failed = icmp ne i32 %hinted, 0
  br i1 %failed, label %bad, label %done
bad:
  call void @fail()
  unreachable
done:
  ret i32 %sum
}

!0 = !{!"branch_weights", i32 3, i32 70}
!1 = !{!"Simple C/C++ TBAA"}
!2 = !{!"omnipotent char", !1, i64 0}
!3 = !{!"int", !2, i64 0}
!4 = !{!"pair", !3, i64 0, !3, i64 4}
!5 = !{!7, !3, i64 12}
!6 = !{!3, !3, i64 0}
!7 = !{!"outer", !2, i64 0, !4, i64 8}
