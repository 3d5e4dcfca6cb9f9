; The constructor of an inline variable is dropped with its COMDAT group, and so must its entry be.
; elf: Mach-O has no groups
; test: compile
; check: .section .init_array,"awG",@init_array,shared,comdat

$shared = comdat any
@shared = linkonce_odr global i32 0, comdat
@llvm.global_ctors = appending global [1 x { i32, ptr, ptr }] [{ i32, ptr, ptr } { i32 65535, ptr @start, ptr @shared }]

define internal void @start() comdat($shared) {
  store i32 1, ptr @shared
  ret void
}
