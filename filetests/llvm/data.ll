; Initialisers, with the expressions that a linker can compute.
; test: run
; stdout: 30 20 8 7fc00001 1 two

%record = type { i8, i24, ptr, i64 }

@numbers = internal constant [3 x i16] [i16 10, i16 20, i16 30]
@middle = internal alias i16, getelementptr (i16, ptr @numbers, i64 1)
@again = internal alias i16, ptr @middle
@record = internal global %record {
  i8 1, i24 -1,
  ptr getelementptr inbounds ([3 x i16], ptr @numbers, i64 0, i64 2),
  i64 ptrtoint (ptr getelementptr (%record, ptr null, i32 0, i32 2) to i64)
}
@nan = internal global float 0x7FF8000020000000
@one = private unnamed_addr constant [4 x i8] c"one\00"
@two = private unnamed_addr constant [4 x i8] c"\74wo\00"
@relative = private constant [2 x i32] [
  i32 trunc (i64 sub (i64 ptrtoint (ptr @one to i64), i64 ptrtoint (ptr @relative to i64)) to i32),
  i32 trunc (i64 sub (i64 ptrtoint (ptr @two to i64), i64 ptrtoint (ptr @relative to i64)) to i32)
]
@started = internal global i32 0
@llvm.global_ctors = appending global [1 x { i32, ptr, ptr }] [{ i32, ptr, ptr } { i32 65535, ptr @start, ptr null }]
@format = private constant [21 x i8] c"%d %d %ld %x %d %s\0A\00\00"

declare i32 @printf(ptr, ...)

define internal void @start() {
  store i32 1, ptr @started
  ret void
}

define i32 @main() {
  %record = load %record, ptr @record
  %pointer = extractvalue %record %record, 2
  %offset = extractvalue %record %record, 3
  %last = load i16, ptr %pointer
  %middle = load i16, ptr @again
  %a = zext i16 %last to i32
  %b = zext i16 %middle to i32
  %nan = load i32, ptr @nan
  %started = load i32, ptr @started
  %name = call ptr @llvm.load.relative.i32(ptr @relative, i32 4)
  call i32 (ptr, ...) @printf(ptr @format, i32 %a, i32 %b, i64 %offset, i32 %nan, i32 %started, ptr %name)
  ret i32 0
}
