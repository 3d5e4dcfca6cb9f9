; The data layout must be one that the targets have.
; test: error
; check: but this one says `E`
; check: big_endian.ll:6:21

target datalayout = "E-m:e-i64:64"
