(* Whatever may collect or raise: calls of OCaml and of C, allocations, polls, raises and bounds checks. *)

open Body

(* The attributes that give a safepoint its position in backtraces. *)
let located ?(map = "located") ?(site = Backtrace_notes.Call) body position =
  if !Clflags.debug && not (Debuginfo.is_none position) then
    " map " ^ map ^ " note " ^ Backtrace_notes.symbol body.tables.notes site position
  else ""

let arguments values = "(" ^ Spelling.list (List.map text values) ^ ")"
let returning result = " -> " ^ Option.fold result ~none:"()" ~some:type_name

type callee = Direct of string | Indirect of value

(* Stores the arguments that travel in the domain state, and gives the text of the call with the others. *)
let ocaml_call body callee values =
  let callee =
    match callee with
    | Direct name -> Symbols.callee body.tables.symbols name
    | Indirect code -> text (convert body Ptr code)
  in
  let pass position value =
    (* Only the method cache of caml_sendN is passed by its address. *)
    let value = if kind value = Some Ptr then value else convert body Ref value in
    match Runtime.domain_argument position with
    | None -> Some value
    | Some offset ->
        Operations.store_at body (Operations.domain_field body offset) value;
        None
  in
  [ callee; arguments (List.filter_map Fun.id (List.mapi pass values)); " -> ref convention ml" ]

let call body trap position callee values =
  let words = ocaml_call body callee values in
  body.calls <- body.calls + 1;
  Traps.guard body trap Seldom ~result:(Some Ref) (("call " :: words) @ [ located body position ])

let tail_call body callee values = leave body ("tail_call " :: ocaml_call body callee values)

(* The arguments of a C function that get no register. *)
let split_c_arguments values =
  let integers = ref (List.length Runtime.c_integer_registers) in
  let floats = ref (List.length Runtime.c_float_registers) in
  let takes_register value =
    let left = if kind value = Some Float then floats else integers in
    decr left;
    !left >= 0
  in
  List.partition takes_register values

let c_call body trap position ~name ~result ~may_collect values =
  let in_registers, on_stack = split_c_arguments (List.map (storable body) values) in
  let through stub convention leading =
    let code = Named (Ptr, Symbols.address body.tables.symbols name) in
    body.calls <- body.calls + 1;
    Traps.guard body trap Seldom ~result
      [ "call "; stub; arguments ((code :: leading) @ in_registers); returning result; " convention ";
        convention; located body position ]
  in
  if on_stack <> [] then (
    let bytes = Misc.align (List.length on_stack * Runtime.word) 16 in
    let area = Operations.displaced (slot body ~bytes) in
    List.iteri (fun i value -> Operations.store_at body (area (i * Runtime.word)) value) on_stack;
    through "@caml_c_call_stack_args" "c_call_stack" [ Named (Ptr, area 0); Named (Ptr, area bytes) ])
  else if may_collect then through "@caml_c_call" "c_call" []
  else
    Traps.guard body None Hardly_ever ~result
      [ "call "; Symbols.callee body.tables.symbols name; arguments in_registers; returning result;
        " convention noalloc" ]

(* The first of the words is the header. *)
let allocate body trap position words =
  let bytes = string_of_int (List.length words * Runtime.word) in
  let block =
    Traps.guard body trap Hardly_ever ~result:(Some Ref)
      [ "allocate minor, "; bytes; located ~map:"gc_located" body position ]
  in
  List.iteri
    (fun i word -> Operations.store_at body (Operations.displaced (text block) ((i - 1) * Runtime.word)) word)
    words;
  block

(* Lets the runtime interrupt, which it asks for by raising the heap's limit. *)
let poll body trap =
  let limit = Operations.domain_field body (Runtime.offset Domain_young_limit) in
  (* A plain load can be part of the comparison. The call, which may write it, keeps it in its loop. *)
  let limit = define body Ptr [ "load.ptr "; limit ] in
  let is_asked = apply body Bool "icmp.ule" [ define body Ptr [ "get_pinned "; Runtime.heap_register ]; limit ] in
  let interrupt = handler body and next = handler body in
  statement body [ "branch "; text is_asked; ", cold "; edge body interrupt []; ", "; edge body next [] ];
  aside body interrupt (fun () ->
      ignore (Traps.guard body trap Hardly_ever ~result:None [ "call @caml_call_gc()" ]);
      jump body next []);
  enter body next

let call_to_raise body trap words =
  ignore (Traps.guard body trap (if body.current.is_cold then Hardly_ever else Seldom) ~result:None words);
  leave body [ "unreachable" ]

let raise_exception body trap position (how : Lambda.raise_kind) exn =
  let through stub =
    call_to_raise body trap
      [ "call "; stub; arguments [ convert body Ref exn ]; located ~site:Raise body position ]
  in
  match how with
  | Raise_notrace -> Traps.raise_quietly body trap exn
  | Raise_regular -> through "@caml_raise_exn"
  | Raise_reraise -> through "@caml_reraise_exn"

let bounds_failure body trap position =
  let failure = { (handler body) with is_cold = true; polled = 0 } in
  aside body failure (fun () ->
      locate body position;
      call_to_raise body trap [ "call @caml_ml_array_bound_error()"; located body position ]);
  failure

let check_bounds body ~failure ~length index =
  let index = convert body Int index and length = convert body Int length in
  statement body [ "check_bounds "; text index; ", "; text length; " else "; edge body failure [] ]
