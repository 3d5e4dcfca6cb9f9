; The linker keeps what `llvm.used` lists, and the data that goes along with another symbol.
; only: x86_64
; test: run native
; link: -Wl,--gc-sections,-z,start-stop-gc
; run: @entries() == 3

$loose = comdat nodeduplicate

@listed = internal global i32 1, section "first"
@loose = private global i32 2, section "second", comdat
@companion = private global i32 3, section "third", !associated !0
@unlisted = internal global i32 4, section "fourth"
@llvm.used = appending global [1 x ptr] [ptr @listed], section "llvm.metadata"
@llvm.compiler.used = appending global [1 x ptr] [ptr @unlisted], section "llvm.metadata"

; for: SECTION in first second third fourth
@__start_{SECTION} = extern_weak global i32
; end:

define i32 @entries() {
  %count = alloca i32
  store i32 0, ptr %count
; for: SECTION in first second third fourth
  %has_{SECTION} = icmp ne ptr @__start_{SECTION}, null
  %one_{SECTION} = zext i1 %has_{SECTION} to i32
  atomicrmw add ptr %count, i32 %one_{SECTION} monotonic
; end:
  %r = load i32, ptr %count
  ret i32 %r
}

!0 = !{ptr @entries}
