; rustc's assembly is in Intel's syntax, and may push and call unless it says `nostack`.
; test: run native
; run: @intel(10, 3) == 18
; run: @pushes(7) == 7
; run: @misalignment(1) == 0
; run: @float_bits(1.5) == -1.5

target triple = "x86_64-unknown-linux-gnu"

module asm ".intel_syntax"
module asm "doubled: lea rax, [rdi + rdi]"
module asm "ret"
module asm ".att_syntax"

define i64 @intel(i64 %a, i64 %b) {
  %r = call i64 asm alignstack inteldialect "lea rdi, [${1:q} + $3]\0Asub rdi, $2\0A$(ud2$|call doubled$)",
      "=&{ax},r,r,i,~{di},~{flags}"(i64 %a, i64 %b, i32 2)
  ret i64 %r
}

; Without `alignstack` the slot would lie below the stack pointer.
define i64 @pushes(i64 %x) {
  %slot = alloca i64
  store volatile i64 %x, ptr %slot
  call void asm sideeffect alignstack inteldialect "push 0\0Apush 0\0Apush 0\0Aadd rsp, 24", "~{flags},~{memory}"()
  %r = load volatile i64, ptr %slot
  ret i64 %r
}

define i64 @misalignment(i64 %x) {
  %is_zero = icmp eq i64 %x, 0
  br i1 %is_zero, label %early, label %late
early:
  ret i64 -1
late:
  %r = call i64 asm sideeffect alignstack inteldialect "mov $0, rsp\0Aand $0, 15", "=r,~{flags}"()
  ret i64 %r
}

define double @float_bits(double %x) {
  %r = call double asm inteldialect "btc $0, 63", "=r,0,~{flags}"(double %x)
  ret double %r
}
