(* What OCaml 5.3's runtime expects of x86-64 code, said in Mach's declarations. *)

let word = Arch.size_addr
let offset field = Domainstate.idx_of_field field * word
let domain_register = "r14"
let heap_register = "r15"

(* Where a closure has the byte that counts its parameters, and, if that is over 1, the code that takes them all. *)
let closure_arity = (2 * word) - 1
let closure_code = 2 * word

(* It takes so many arguments, and then the closure to apply to them. *)
let apply_function count = "caml_apply" ^ string_of_int count

(* An OCaml function takes its first arguments in registers, the next ones in the domain state, and the
   rest on the stack. *)
let argument_registers = [ "rax"; "rbx"; "rdi"; "rsi"; "rdx"; "rcx"; "r8"; "r9"; "r12"; "r13" ]
let in_registers = List.length argument_registers

let domain_argument position =
  if position < in_registers || position >= Proc.max_arguments_for_tailcalls then None
  else Some (offset Domain_extra_params + ((position - in_registers) * word))

let c_integer_registers = [ "rdi"; "rsi"; "rdx"; "rcx"; "r8"; "r9" ]
let c_float_registers = List.init 8 (Printf.sprintf "xmm%d")

(* In the order in which caml_call_gc saves them. *)
let root_registers =
  argument_registers @ [ "r10"; "r11" ] @ if Config.with_frame_pointers then [] else [ "rbp" ]

(* A frame descriptor. The two low bits of its size say which of the optional parts follow. *)
let stack_map name ~flags ~parts =
  Printf.sprintf
    "stack_map %s {\n\
    \    ptr return_address\n\
    \    i16 frame_size + %d\n\
    \    i16 roots\n\
    \    each slot { i16 offset }\n\
     %s    align 8\n\
     }\n"
    name flags
    (String.concat "" (List.map (Printf.sprintf "    %s\n") parts))

let stack_maps =
  let note = "i32 note - here" in
  let allocation =
    [ Printf.sprintf "each register(%s) { i16 index * 2 + 1 }" (Spelling.list root_registers);
      "i8 objects";
      "each object { i8 size / 8 - 2 }" ]
  in
  [ stack_map "plain" ~flags:0 ~parts:[];
    stack_map "located" ~flags:1 ~parts:[ "align 4"; note ];
    stack_map "gc" ~flags:2 ~parts:allocation;
    stack_map "gc_located" ~flags:3 ~parts:(allocation @ [ "align 4"; "each object { " ^ note ^ " }" ]) ]

let convention name lines =
  let pinned = Printf.sprintf "pinned %s, %s" domain_register heap_register in
  Printf.sprintf "convention %s {\n    %s\n}\n" name (String.concat "\n    " (pinned :: lines))

let conventions =
  let collecting ?(depth = "") registers =
    [ "arguments " ^ Spelling.list registers; "results rax, xmm0"; "preserves none"; "safepoint plain" ^ depth ]
    @ if Config.with_frame_pointers then [ "frame_pointer" ] else []
  in
  let shallow = collecting ~depth:" shallow" in
  let c_registers = c_integer_registers @ c_float_registers in
  let spare = Config.stack_threshold * word in
  let stack_check =
    Printf.sprintf "stack_check [%s + %d], margin %d, leaf %d, grow @nilas.grow_stack" domain_register
      (offset Domain_current_stack)
      (spare + (Domainstate.stack_ctx_words * word))
      (spare / 2)
  in
  [ convention "ml" (collecting argument_registers @ [ stack_check ]);
    (* The runtime's own entry points soon leave the OCaml stack. *)
    convention "gc_call" [ "preserves all"; "safepoint gc shallow" ];
    convention "raising" (shallow argument_registers);
    (* rax holds the C function, and r13 and r12 the two ends of its stack arguments. *)
    convention "c_call" (shallow ("rax" :: c_registers));
    convention "c_call_stack" (shallow ([ "rax"; "r13"; "r12" ] @ c_registers));
    convention "noalloc" [ Printf.sprintf "stack [%s + %d]" domain_register (offset Domain_c_stack) ] ]

(* nilas asks for stack in bytes, and the runtime counts in words. *)
let grow_stack =
  "asm \".text\\nnilas.grow_stack: shrq $3, 8(%rsp); jmp *caml_call_realloc_stack@GOTPCREL(%rip)\"\n\
   func @nilas.grow_stack() dso_local\n"

let entry_points =
  "func @caml_call_gc() convention gc_call cold\n\
   func @caml_c_call() convention c_call\n\
   func @caml_c_call_stack_args() convention c_call_stack\n\
   func @caml_raise_exn(ref) convention raising never_returns\n\
   func @caml_reraise_exn(ref) convention raising never_returns\n\
   func @caml_ml_array_bound_error() convention raising never_returns\n"

let heap =
  Printf.sprintf
    "heap minor {\n\
    \    pointer %s\n\
    \    limit [%s + %d]\n\
    \    refill @caml_call_gc\n\
    \    offset %d\n\
    \    merge %d\n\
     }\n"
    heap_register domain_register (offset Domain_young_limit) word (Config.max_young_wosize * word)

let declarations =
  String.concat ""
    ([ "mach 1\ntarget \"x86_64-linux-gnu\"\nnon_pointer 1\nno_runtime_calls\n" ]
    @ stack_maps @ conventions @ [ grow_stack; entry_points; heap ])
