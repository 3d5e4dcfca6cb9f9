; LLVM 14 passes the labels of a `callbr` as arguments.
; test: run native
; run: @is_set(0) == 0
; run: @is_set(5) == 1

target triple = "x86_64-unknown-linux-gnu"

define i32 @is_set(i32 %x) {
entry:
  callbr void asm sideeffect "testl $0, $0; jnz ${1:l}", "r,i,~{flags}"(i32 %x, i8* blockaddress(@is_set, %done))
      to label %clear [label %done]
clear:
  br label %done
done:
  %r = phi i32 [ 1, %entry ], [ 0, %clear ]
  ret i32 %r
}
