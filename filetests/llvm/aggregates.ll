; A struct or an array in a value is its scalars, wherever it goes.

%inner = type <{ i8, i32 }>
%outer = type { i16, [2 x %inner], {}, double }

define internal %outer @make(i32 %x, [2 x i8] %tags) noinline {
  %tag = extractvalue [2 x i8] %tags, 1
  %a = insertvalue %inner <{ i8 0, i32 7 }>, i8 %tag, 0
  %b = insertvalue %outer { i16 1, [2 x %inner] zeroinitializer, {} {}, double 2.0 }, %inner %a, 1, 0
  %c = insertvalue %outer %b, i32 %x, 1, 1, 1
  ret %outer %c
}

define i32 @through_memory(i32 %x, i1 %keep) {
entry:
  %slot = alloca %outer
  %made = call %outer @make(i32 %x, [2 x i8] c"ab")
  br label %choose
store:
  store %outer %joined, ptr %slot
  %at = getelementptr i8, ptr %slot, i64 8
  %packed = load i32, ptr %at
  %again = load %outer, ptr %slot
  %first = extractvalue %outer %again, 1, 0
  %tag = extractvalue %inner %first, 0
  %wide = zext i8 %tag to i32
  %r = add i32 %packed, %wide
  ret i32 %r
choose:
  %chosen = select i1 %keep, %outer %made, %outer zeroinitializer
  br label %join
join:
  %joined = phi %outer [ %chosen, %choose ]
  br label %store
}
; run: @through_memory(1000, true) == 1098
; run: @through_memory(1000, false) == 0

define i32 @many_zeros(i64 %index) {
  %slot = alloca [5000 x i32]
  %at = getelementptr [5000 x i32], ptr %slot, i64 0, i64 %index
  store i32 9, ptr %at
  store [5000 x i32] zeroinitializer, ptr %slot
  %r = load i32, ptr %at
  ret i32 %r
}
; run: @many_zeros(4999) == 0
