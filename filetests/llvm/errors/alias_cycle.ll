; Aliases end at a definition.
; test: error
; check: this alias leads back to itself
; check: alias_cycle.ll:6:1

@a = alias i8, ptr @b
@b = alias i8, ptr @a
