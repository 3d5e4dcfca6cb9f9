; A data layout says what a module is for, even without a triple.
; test: error aarch64
; check: the module is written for `x86_64`

target datalayout = "e-m:e-i64:64-i128:128-f80:128-n8:16:32:64-S128"
