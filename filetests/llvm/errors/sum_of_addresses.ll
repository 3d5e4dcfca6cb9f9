; Data holds only what a linker can compute.
; test: error
; check: a linker cannot compute this constant
; check: sum_of_addresses.ll:6:17

@a = global i64 add (i64 ptrtoint (ptr @a to i64), i64 ptrtoint (ptr @a to i64))
