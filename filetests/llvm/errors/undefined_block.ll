; So is a block that is never defined.
; test: error
; check: `%next` is not defined
; check: undefined_block.ll:7:12

define i32 @f(i32 %x) {
  br label %next
}
