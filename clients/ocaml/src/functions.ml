(* Turns a Cmm function into a Mach one: control flow, variables, and where to poll.

   Operands are evaluated from right to left. Translating an expression that never gives a value raises
   [Body.Left]. *)

open Cmm
open Body
module Variables = Backend_var.Map
module Labels = Numbers.Int.Map

type variable = Bound of value | Assignable of kind * string

(* Where a Cexit goes. *)
type target = {
  handler : handler;
  trap_depth : int;
  loop_depth : int option;  (** Set within the loop that the handler heads. *)
}

type scope = {
  body : Body.t;
  name : string;
  start : handler;  (** Where a tail call of the function itself goes. *)
  polled_start : handler;  (** The same, by way of a poll. *)
  polls_on_entry : bool ref;
  is_later : string -> bool;  (** Whether a function of this unit is defined after this one. *)
  variables : variable Variables.t;
  targets : target Labels.t;
  traps : Traps.t list;  (** Innermost first. *)
  bounds_failure : handler option ref;  (** Shared by the checks under these traps. *)
  depth : int;  (** Of loops, counting the function itself. *)
}

type place = Tail | Inner

let trap scope = List.nth_opt scope.traps 0

let bind scope name variable =
  { scope with variables = Variables.add (Backend_var.With_provenance.var name) variable scope.variables }

let bind_all scope params values =
  List.fold_left2 (fun scope (name, _) value -> bind scope name (Bound value)) scope params values

let kind_of ty = Option.get (kind_of_machtype ty)

let poll scope =
  Calls.poll scope.body (trap scope);
  scope.body.current.polled <- scope.depth

(* Every cycle must poll or allocate, so that the runtime can stop the domain. *)
let lacks_poll scope ~since = scope.body.current.polled < since

let tail_call scope (callee : Calls.callee) values =
  (* An endless chain of tail calls cannot go only to functions that are defined earlier. *)
  let may_cycle =
    match callee with
    | Indirect _ -> true
    | Direct name ->
        name = scope.name || scope.is_later name
        || List.exists (fun prefix -> String.starts_with ~prefix name) [ "caml_apply"; "caml_send" ]
  in
  let must_poll = may_cycle && lacks_poll scope ~since:1 in
  if callee = Direct scope.name then jump scope.body (if must_poll then scope.polled_start else scope.start) values
  else (
    (* OCaml's own tests expect this poll at the start, not just before the call. *)
    if must_poll then scope.polls_on_entry := true;
    Calls.tail_call scope.body callee values)

let exit scope label values =
  let target = Labels.find label scope.targets in
  let left = List.length scope.traps - target.trap_depth in
  if left > 0 then Traps.pop scope.body (List.nth scope.traps (left - 1));
  let scope = { scope with traps = List.drop left scope.traps } in
  Option.iter (fun since -> if lacks_poll scope ~since then poll scope) target.loop_depth;
  jump scope.body target.handler values

let bounds_failure scope position =
  match !(scope.bounds_failure) with
  | Some failure when not !Clflags.debug -> failure
  | _ ->
      let failure = Calls.bounds_failure scope.body (trap scope) position in
      scope.bounds_failure := Some failure;
      failure

let operation scope position operation values =
  let body = scope.body in
  match (operation, values) with
  | Cextcall (name, ty, _, may_collect), _ -> (
      match Operations.inline_primitive body name values with
      | Some value -> value
      | None -> Calls.c_call body (trap scope) position ~name ~result:(kind_of_machtype ty) ~may_collect values)
  | Calloc, _ ->
      let block = Calls.allocate body (trap scope) position values in
      body.current.polled <- scope.depth;
      block
  | Cpoll, _ ->
      poll scope;
      Nothing
  | Craise how, [ exn ] -> Calls.raise_exception body (trap scope) position how exn
  | Ccheckbound, [ length; index ] ->
      Calls.check_bounds body ~failure:(bounds_failure scope position) ~length index;
      Nothing
  | _ -> Operations.translate body operation values

(* Forcing a lazy value tests for an integer, and then switches on the tag. nilas may reuse an earlier test, but
   since then the collector may have replaced the forced block by its integer. That gets a tag outside the
   table, and is its own value, as a block with tag 0 is. *)
let is_lazy_tag = function
  | Cop (Casr, [ Cop (Cextcall ("caml_obj_tag", _, _, _), _, _); _ ], _) -> true
  | _ -> false

(* Whether an expression only names a value, which assigning the variable leaves as it is. *)
let is_fixed_beside variable = function
  | Cvar other -> not (Backend_var.same other variable)
  | Cconst_int _ -> true
  | _ -> false

(* Whether an expression has the same value at any later time, and follows from a single variable. *)
let rec can_wait scope = function
  | Cvar name -> ( match Variables.find name scope.variables with Bound _ -> true | Assignable _ -> false)
  | Cconst_symbol _ -> true
  | Cop (Cload { memory_chunk = Word_val | Word_int | Double; mutability = Immutable; is_atomic = false }, [ e ], _)
  | Cop ((Caddi | Csubi | Cmuli | Cand | Cor | Cxor | Clsl | Clsr | Casr | Cadda | Caddv), [ e; Cconst_int _ ], _) ->
      can_wait scope e
  | _ -> false

(* A path that ends with a value, and is still to be given its exit. *)
type open_end = { last : handler; value : value }

(* Continues where the paths meet. *)
let join body ends =
  match ends with
  | [] -> raise_notrace Left
  | [ { last; value } ] ->
      body.current <- last;
      value
  | _ ->
      let params =
        match List.filter_map (fun path -> kind path.value) ends with
        | first :: others when List.compare_lengths (first :: others) ends = 0 ->
            [ List.fold_left common_kind first others ]
        | _ -> []
      in
      let meeting = handler body ~params in
      List.iter
        (fun { last; value } ->
          body.current <- last;
          statement body [ "jump "; edge body meeting [ value ] ])
        ends;
      enter body meeting;
      Option.value (List.nth_opt meeting.params 0) ~default:Nothing

(* Writes one of the paths of a choice. In tail position it returns by itself, so that a path which needs no
   frame never meets one which does. *)
let path body place write =
  match write () with
  | exception Left -> []
  | value when place = Inner -> [ { last = body.current; value } ]
  | value ->
      statement body [ "return "; text (convert body Ref value) ];
      []

let call scope place position (callee : Calls.callee) values =
  locate scope.body position;
  let fits = callee = Direct scope.name || List.length values <= Proc.max_arguments_for_tailcalls in
  if place = Tail && fits then tail_call scope callee values
  else Calls.call scope.body (trap scope) position callee values

(* The runtime's [general] function jumps to the code of a closure that takes just so many arguments. Calling that
   code from here spares the jump, and gives each call its own prediction. *)
let apply_closure scope place position ~general values =
  let body = scope.body and count = List.length values - 1 in
  locate body position;
  let field = Operations.displaced (text (convert body Ref (List.nth values count))) in
  let arity = apply body Int "sext.i64" [ define body Int [ "load.i8 "; field Runtime.closure_arity ] ] in
  let fits = apply body Bool "icmp.eq" [ arity; number count ] and exact = handler body and other = handler body in
  statement body [ "branch "; text fits; ", "; edge body exact []; " weight 8, "; edge body other []; " weight 1" ];
  let through handler callee =
    enter body handler;
    path body place (fun () -> call scope place position (callee ()) values)
  in
  let first = through exact (fun () -> Indirect (define body Ptr [ "load.ptr "; field Runtime.closure_code ])) in
  join body (first @ through other (fun () -> general))

let rec expression scope place (e : expression) : value =
  let body = scope.body in
  match e with
  | Cconst_int (n, _) -> number n
  | Cconst_natint (n, _) -> Number n
  | Cconst_float (x, _) -> Named (Float, Printf.sprintf "f64 bits(0x%Lx)" (Int64.bits_of_float x))
  | Cconst_symbol (name, _) -> define body Ref [ "bitcast.ref "; Symbols.address body.tables.symbols name ]
  | Creturn_addr -> convert body Int (define body Ptr [ "return_address" ])
  | Cvar name -> (
      match Variables.find name scope.variables with
      | Bound value -> value
      | Assignable (kind, variable) -> define body kind [ variable ])
  (* The end of a `for` loop. Counting after the test spares a copy of the old count. *)
  | Clet (old, (Cvar counter as now), Csequence ((Cassign (assigned, Cop ((Caddi | Csubi), [ Cvar _; Cconst_int _ ], _)) as count),
      Cifthenelse ((Cop (Ccmpi Ceq, [ Cvar tested; limit ], _) as test), p, (Cexit _ as yes), q, (Ctuple [] as no), r)))
    when Backend_var.same counter assigned && is_fixed_beside counter (Cvar tested) && is_fixed_beside counter limit ->
      let choice = Cifthenelse (test, p, Csequence (count, yes), q, Csequence (count, no), r) in
      expression scope place (Clet (old, now, choice))
  | Clet (name, e, rest) -> expression (bind scope name (Bound (operand scope e))) place rest
  | Clet_mut (name, ty, e, rest) ->
      let kind = kind_of ty and variable = fresh body "%v" in
      declare body [ "var "; variable; ": "; type_name kind ];
      assign scope kind variable e;
      expression (bind scope name (Assignable (kind, variable))) place rest
  | Cassign (name, e) ->
      (match Variables.find name scope.variables with
      | Assignable (kind, variable) -> assign scope kind variable e
      | Bound _ -> Misc.fatal_error "Functions: an assignment to a constant");
      Nothing
  | Cphantom_let (_, _, rest) -> expression scope place rest
  | Ctuple [] -> Nothing
  | Ctuple [ e ] -> operand scope e
  | Ctuple _ -> Misc.fatal_error "Functions: a value of several words"
  | Csequence (first, rest) ->
      ignore (operand scope first);
      expression scope place rest
  | Cop (Capply _, callee :: arguments, position) -> apply scope place position callee arguments
  | Cop (((Cload _ | Cstore _) as op), at :: rest, position) ->
      let values = operands scope rest in
      let at = address scope at in
      locate body position;
      Operations.translate body op (at :: values)
  | Cop (op, arguments, position) ->
      let values = operands scope arguments in
      locate body position;
      operation scope position op values
  | Cifthenelse (condition, _, yes, _, no, position) -> choose scope place position condition ~yes ~no
  | Cswitch (e, table, cases, position) -> switch scope place position e table cases
  | Ccatch (recursion, handlers, e) -> catch scope place recursion handlers e
  | Cexit (label, arguments) -> exit scope label (operands scope arguments)
  | Ctrywith (e, name, recovery, _) -> try_with scope place e name recovery

and operand scope e = expression scope Inner e

(* What can wait does, so that it need not be saved during another operand's calls. *)
and operands scope es =
  let start e = if can_wait scope e then lazy (operand scope e) else Lazy.from_val (operand scope e) in
  List.map Lazy.force (List.fold_right (fun e started -> start e :: started) es [])

and assign scope kind variable e =
  statement scope.body [ variable; " = "; text (convert scope.body kind (operand scope e)) ]

(* Cmm reaches into strings with integer additions, which here must be seen to derive from the block. *)
and address scope = function
  | Cop (Caddi, [ base; bytes ], _) ->
      let bytes = operand scope bytes in
      Operations.add_bytes scope.body (address scope base) bytes
  | Cop (Cadda, [ (Cop (Caddi, _, _) as base); (Cconst_int _ as bytes) ], position) ->
      address scope (Cop (Caddi, [ base; bytes ], position))
  | e -> operand scope e

and apply scope place position callee arguments =
  let values = operands scope arguments in
  let callee : Calls.callee =
    match callee with Cconst_symbol (name, _) -> Direct name | code -> Indirect (operand scope code)
  in
  if callee = Direct (Runtime.apply_function (List.length values - 1)) then
    apply_closure scope place position ~general:callee values
  else call scope place position callee values

and arm scope place handler e =
  enter scope.body handler;
  path scope.body place (fun () -> expression scope place e)

and choose scope place position condition ~yes ~no =
  let body = scope.body in
  let condition = convert body Bool (operand scope condition) in
  let if_yes = handler body and if_no = handler body in
  locate body position;
  let test = body.current and to_yes = edge body if_yes [] and to_no = edge body if_no [] in
  let write handler e =
    let before = body.calls in
    let ends = arm scope place handler e in
    (ends, body.calls > before)
  in
  let first, yes_calls = write if_yes yes in
  let second, no_calls = write if_no no in
  (* A call loses every register. If just one of two paths that meet again makes one, it is taken to be the
     rarer, so that the saving and reloading fall to it. *)
  let weight calls =
    if first = [] || second = [] || yes_calls = no_calls then "" else if calls then " weight 1" else " weight 12"
  in
  body.current <- test;
  statement body [ "branch "; text condition; ", "; to_yes; weight yes_calls; ", "; to_no; weight no_calls ];
  join body (first @ second)

and switch scope place position e table cases =
  let body = scope.body in
  let key = convert body Int (operand scope e) in
  let handlers = Array.map (fun _ -> handler body) cases and outside = handler body in
  let case key index = Printf.sprintf "%d => %s" key (edge body handlers.(index) []) in
  let arms = Array.to_list (Array.mapi case table) in
  locate body position;
  statement body [ "switch "; text key; " { "; Spelling.list arms; ", else => "; edge body outside []; " }" ];
  aside body outside (fun () ->
      if is_lazy_tag e then jump body handlers.(table.(0)) [] else leave body [ "unreachable" ]);
  let write index (e, _) = if handlers.(index).is_reached then arm scope place handlers.(index) e else [] in
  join body (List.concat (Array.to_list (Array.mapi write cases)))

and catch scope place recursion cases e =
  let body = scope.body in
  let handlers =
    List.map (fun (_, params, _, _) -> handler body ~params:(List.map (fun (_, ty) -> kind_of ty) params)) cases
  in
  let with_targets scope loop_depth =
    let add targets (label, _, _, _) handler =
      Labels.add label { handler; trap_depth = List.length scope.traps; loop_depth } targets
    in
    { scope with targets = List.fold_left2 add scope.targets cases handlers }
  in
  let polled_before = body.current.polled in
  let first = path body place (fun () -> expression (with_targets scope None) place e) in
  let write (_, params, e, _) handler =
    let scope = bind_all scope params handler.params in
    match recursion with
    | Nonrecursive -> if handler.is_reached then arm scope place handler e else []
    | Recursive ->
        let depth = scope.depth + 1 in
        handler.polled <- min polled_before scope.depth;
        arm (with_targets { scope with depth } (Some depth)) place handler e
  in
  join body (first @ List.concat (List.map2 write cases handlers))

and try_with scope place e name recovery =
  let body = scope.body in
  let trap = Traps.create body in
  Traps.push body trap;
  let first =
    path body place (fun () ->
        let value = operand { scope with traps = trap :: scope.traps; bounds_failure = ref None } e in
        Traps.pop body trap;
        value)
  in
  let scope = bind scope name (Bound (List.hd trap.catch.params)) in
  join body (first @ if trap.catch.is_reached then arm scope place trap.catch recovery else [])

(* ocamlopt's own passes report a breach of [@poll error]. What they accept has no poll here either. *)
let check_poll_attribute ~later (f : fundecl) =
  if f.fun_poll = Error_poll then (
    Proc.init ();
    Reg.reset ();
    ignore (Polling.instrument_fundecl ~future_funcnames:later (Selection.fundecl ~future_funcnames:later f)))

(* [later] has this function and those that follow it in the unit. *)
let print out tables ~later (f : fundecl) =
  check_poll_attribute ~later f;
  let body = Body.create tables in
  let entry = body.current in
  if !Clflags.debug then declare body [ "source "; Source_lines.describe tables.lines f ];
  locate body f.fun_dbg;
  let kinds = List.map (fun (_, ty) -> kind_of ty) f.fun_args in
  let receive position kind =
    match Runtime.domain_argument position with
    | None -> fresh_value body kind
    | Some offset -> define body kind [ "load."; type_name kind; " "; Operations.domain_field body offset ]
  in
  let values = List.mapi receive kinds and start = handler body ~params:kinds in
  let scope =
    { body; name = f.fun_name; start; polled_start = handler body ~params:kinds; polls_on_entry = ref false;
      is_later = (fun name -> Misc.Stdlib.String.Set.mem name later);
      variables = Variables.empty; targets = Labels.empty; traps = []; bounds_failure = ref None; depth = 1 }
  in
  start.polled <- 0;
  ignore (arm (bind_all scope f.fun_args start.params) Tail start f.fun_body);
  body.current <- entry;
  statement body [ "jump "; edge body (if !(scope.polls_on_entry) then scope.polled_start else start) values ];
  if scope.polled_start.is_reached then
    aside body scope.polled_start (fun () ->
        locate body f.fun_dbg;
        poll scope;
        jump body start scope.polled_start.params);
  let params = List.filteri (fun position _ -> Runtime.domain_argument position = None) values in
  let inlining = if Inlining.is_banned tables.inlining f then " inline.never" else "" in
  let attributes = inlining ^ Spelling.own_section f.fun_name ^ if !Clflags.dlcode then "" else " dso_local" in
  Printf.bprintf out "func %s%s -> ref convention ml%s {\n" (Spelling.symbol f.fun_name) (parameters params)
    attributes;
  Body.print out body ~entry;
  Buffer.add_string out "}\n"
