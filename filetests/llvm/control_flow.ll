; Phis in their awkward shapes, and blocks in any order.

@table = internal constant [4 x i32] [i32 10, i32 20, i32 30, i32 40]

define i32 @swaps(i32 %n) {
entry:
  br label %loop
exit:
  %r = sub i32 %tens, %b
  ret i32 %r
loop:
  %a = phi i32 [ 1, %entry ], [ %b, %loop ]
  %b = phi i32 [ 2, %entry ], [ %a, %loop ]
  %i = phi i32 [ %next, %loop ], [ 0, %entry ]
  %tens = mul i32 %a, 10
  %next = add i32 %i, 1
  %more = icmp ult i32 %next, %n
  br i1 %more, label %loop, label %exit
never:
  %itself = bitcast i32 %itself to i32
  %grows = add i32 %grows, 1
  br label %never
}
; run: @swaps(1) == 8
; run: @swaps(2) == 19

; A constant expression in a phi is computed in the predecessor.
define i32 @computed_input(i32 %n) {
entry:
  switch i32 %n, label %join [ i32 1, label %one  i32 2, label %join  i32 -1, label %both ]
one:
  br label %join
both:
  br i1 true, label %join, label %join
join:
  %p = phi ptr [ getelementptr (i32, ptr @table, i64 1), %entry ], [ @table, %one ],
    [ getelementptr (i32, ptr @table, i64 1), %entry ],
    [ getelementptr inbounds ([4 x i32], ptr @table, i64 1, i8 -1), %both ],
    [ getelementptr inbounds ([4 x i32], ptr @table, i64 1, i8 -1), %both ]
  %r = load i32, ptr %p
  ret i32 %r
}
; run: @computed_input(0) == 20
; run: @computed_input(1) == 10
; run: @computed_input(2) == 20
; run: @computed_input(-1) == 40

define i32 @wide_switch(i64 %high) {
entry:
  %wide = zext i64 %high to i128
  %key = shl i128 %wide, 64
  switch i128 %key, label %join [ i128 18446744073709551616, label %one  i128 0, label %join ]
one:
  br label %join
join:
  %r = phi i32 [ 5, %entry ], [ 5, %entry ], [ 6, %one ]
  ret i32 %r
}
; run: @wide_switch(0) == 5
; run: @wide_switch(1) == 6
; run: @wide_switch(2) == 5

; The loop of `atomicrmw fadd` splits the block that the phi names.
define float @split_predecessor(float %x) {
entry:
  %slot = alloca float
  store float 1.5, ptr %slot
  %old = atomicrmw fadd ptr %slot, float %x monotonic
  br label %next
next:
  %same = phi float [ %old, %entry ]
  %new = load float, ptr %slot
  %r = fmul float %same, %new
  ret float %r
}
; run: @split_predecessor(2.5) == 6.0

define i32 @indirect(i1 %which) {
entry:
  %to = select i1 %which, ptr blockaddress(@indirect, %yes), ptr blockaddress(@indirect, %no)
  indirectbr ptr %to, [label %yes, label %no, label %yes]
yes:
  %r = phi i32 [ 1, %entry ], [ 1, %entry ], [ 2, %no ]
  ret i32 %r
no:
  indirectbr ptr blockaddress(@indirect, %yes), [label %yes]
}
; run: @indirect(true) == 1
; run: @indirect(false) == 2
