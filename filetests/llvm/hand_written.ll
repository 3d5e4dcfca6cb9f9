; Typed pointers, unnamed values, odd spacing, and braces in comments and strings.
target triple = "unknown-unknown-unknown"
target datalayout = ""

%list = type { i32, %list*, void (%holder*)* }
%holder = type { %list }

@"the {end" = internal global %list
  { i32 2,             ; a comment with a " and a }
    %list* null,
    void (%holder*)* null }
@0 = internal global %list { i32 40, %"list"* @"the {end", void (%holder*)* null }

define i32 @sum() ; {
{
	br label %"a loop"
"a loop":
	%node=phi %list*[@0,%0],[%next,%"a loop"]
	%total = phi i32 [0, %0], [%2, %"a loop"] ; }
	%at = getelementptr inbounds %list , %list * %node , i32 0 , i32 0
	load i32, i32* %at
	add i32 %total, %1
	%link = getelementptr %list, %list* %node, i32 0, i32 1
	%next = load %list*, %list** %link, !unknown !{ !"}" }
	%end = icmp eq %list* %next, null
	br i1 %end, label %3, label %"a loop"
	ret i32 %2
	}
; run: @sum() == 42

define i32 @one_line(i32) { %4000000000 = call i32 bitcast (i32 ()* @sum to i32 ()*)() nounwind ret i32 %4000000000 }
; run: @one_line(0) == 42
