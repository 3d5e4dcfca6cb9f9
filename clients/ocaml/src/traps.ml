(* Exceptions. Each `try` has a record in the frame: the link to the enclosing record, and the address at
   which to land, which nilas fills in before each call. *)

open Body

type t = {
  record : string;
  catch : handler;
}

let create body =
  { record = slot body ~bytes:(2 * Runtime.word); catch = handler body ~params:[ Ref ] }

(* The runtime rewrites the chain of records when a stack moves, so all accesses to it are volatile. *)
let load body address = text (define body Ptr [ "load.volatile.ptr "; address ])
let store body address link = statement body [ "store.volatile "; address; ", "; link ]
let innermost body = Operations.domain_field body (Runtime.offset Domain_exn_handler)

let push body trap =
  store body trap.record (load body (innermost body));
  store body (innermost body) trap.record

let unlink body record =
  let link = load body record in
  store body (innermost body) link

(* Leaves the `try`, and any within it. *)
let pop body trap = unlink body trap.record

(* Raises without recording a backtrace. *)
let raise_quietly body (trap : t option) exn =
  match trap with
  | Some trap ->
      pop body trap;
      jump body trap.catch [ exn ]
  | None ->
      body.current.is_cold <- true;
      let record = load body (innermost body) in
      unlink body record;
      leave body [ "throw_jump "; Operations.displaced record Runtime.word; ", "; text (convert body Ref exn) ]

type likelihood =
  | Seldom  (** A handler that a call can reach may be where the program spends its time. *)
  | Hardly_ever

(* Writes a call or an allocation, with its exception edge if it is within a `try`. *)
let guard body (trap : t option) likelihood ~result words =
  let value = Option.fold result ~none:Nothing ~some:(fresh_value body) in
  let results = if value = Nothing then [] else [ text value ] in
  (match trap with
  | None -> statement body (if results = [] then words else text value :: " = " :: words)
  | Some trap -> (
      let raised = fresh body "%" and exn = fresh_value body Ref in
      let cell = Operations.displaced trap.record Runtime.word in
      statement body
        ((Spelling.list (results @ [ raised; text exn ]) :: " = " :: words) @ [ " catch_jump(ref, "; cell; ")" ]);
      let catch = edge body trap.catch [ exn ] in
      match likelihood with
      | Hardly_ever -> statement body [ "fail_if "; raised; ", "; catch ]
      | Seldom ->
          let next = handler body and position = body.current.position in
          statement body [ "branch "; raised; ", "; catch; " weight 1, "; edge body next []; " weight 50" ];
          enter body next;
          locate body position));
  value
