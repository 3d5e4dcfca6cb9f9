; LLVM 14 to 18 have typed pointers, `inrange` before an index, and comparisons among their constants.
; test: run native
; exit: 42

@table = internal constant { [3 x i32] } { [3 x i32] [i32 1, i32 2, i32 41] }
declare extern_weak void @absent()

define i32 @main() {
  %entry = load i32, i32* getelementptr inbounds ({ [3 x i32] }, { [3 x i32] }* @table, i32 0, inrange i32 0, i32 2)
  %sum = add i32 %entry, zext (i1 icmp eq (void ()* @absent, void ()* null) to i32)
  ret i32 %sum
}
