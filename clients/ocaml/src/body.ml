(* The body of a Mach function as it is being written: its handlers, its values and their types. *)

type kind =
  | Ref  (** An OCaml value, and so a root. *)
  | Int
  | Ptr  (** An address, perhaps inside a block. *)
  | Float
  | Bool

type value =
  | Nothing
  | Number of nativeint
  | Named of kind * string

(* What the functions of a compilation unit share. *)
type unit_tables = {
  symbols : Symbols.t;
  notes : Backtrace_notes.t;
  lines : Source_lines.t;
  inlining : Inlining.t;
}

type handler = {
  label : string;
  text : Buffer.t;
  mutable params : value list;
  mutable is_cold : bool;
  mutable is_reached : bool;
  mutable polled : int;
      (** Every path to here has allocated or polled since it last began a round of each loop up to this
          depth. The function itself is the loop of depth 1. *)
  mutable position : Debuginfo.t;  (** Of the last `at` line. *)
}

type t = {
  tables : unit_tables;
  handlers : handler Queue.t;
  declarations : Buffer.t;
  mutable current : handler;
  mutable names : int;
  mutable calls : int;  (** How many have been written that lose every register. *)
}

(* Raised once an exit is written: what would follow it is never run. *)
exception Left

let type_name = function Ref -> "ref" | Int -> "i64" | Ptr -> "ptr" | Float -> "f64" | Bool -> "i1"

let kind_of_machtype : Cmm.machtype -> kind option = function
  | [||] -> None
  | [| Val |] -> Some Ref
  | [| Int |] -> Some Int
  | [| Addr |] -> Some Ptr
  | [| Float |] -> Some Float
  | _ -> Misc.fatal_error "Body: a value of several words"

let kind = function Nothing -> None | Number _ -> Some Int | Named (kind, _) -> Some kind

(* The kind that can hold values of both. *)
let common_kind a b =
  match (a, b) with
  | _ when a = b -> a
  | Float, _ | _, Float -> Misc.fatal_error "Body: a float meets a word"
  | Ptr, _ | _, Ptr -> Ptr
  | Ref, _ | _, Ref -> Ref
  | _ -> Int

let empty_handler label =
  { label; text = Buffer.create 128; params = []; is_cold = false; is_reached = false; polled = max_int;
    position = Debuginfo.none }

let create tables =
  let entry = { (empty_handler "") with polled = 0 } in
  { tables; handlers = Queue.create (); declarations = Buffer.create 16; current = entry; names = 0; calls = 0 }

let fresh body prefix =
  body.names <- body.names + 1;
  prefix ^ string_of_int body.names

let fresh_value body kind = Named (kind, fresh body "%")

let handler ?(params = []) body =
  { (empty_handler (fresh body "h")) with params = List.map (fresh_value body) params }

let enter body handler =
  Queue.add handler body.handlers;
  body.current <- handler

let statement body words =
  let text = body.current.text in
  Buffer.add_string text "    ";
  List.iter (Buffer.add_string text) words;
  Buffer.add_char text '\n'

let define body kind words =
  let name = fresh body "%" in
  statement body (name :: " = " :: words);
  Named (kind, name)

let text = function
  | Nothing -> "i64 1"
  | Number n -> "i64 " ^ Nativeint.to_string n
  | Named (_, name) -> name

(* `%result = operation operands` *)
let apply body kind operation operands =
  define body kind [ operation; " "; Spelling.list (List.map text operands) ]

let rec convert body target value =
  match (value, target) with
  | Nothing, _ -> convert body target (Number 1n)
  | Number _, Int -> value
  | Number n, Ref -> Named (Ref, "ref " ^ Nativeint.to_string n)
  | Named (kind, _), _ when kind = target -> value
  | _, Bool -> apply body Bool "icmp.ne" [ convert body Int value; Number 0n ]
  | Named (Bool, _), _ -> convert body target (apply body Int "zext.i64" [ value ])
  | _ -> apply body target ("bitcast." ^ type_name target) [ value ]

(* The value as something that can be stored or passed. *)
let storable body value = if kind value = Some Bool then convert body Int value else value

let number n = Number (Nativeint.of_int n)

let declare body words =
  List.iter (Buffer.add_string body.declarations) (("    " :: words) @ [ "\n" ])

let slot body ~bytes =
  let name = fresh body "%slot" in
  declare body [ name; " = slot "; string_of_int bytes; ", align 8" ];
  name

(* Gives the statements that follow a source position, under -g. *)
let locate body position =
  if !Clflags.debug && position != body.current.position then
    Option.iter
      (fun line ->
        body.current.position <- position;
        statement body [ "at "; line ])
      (Source_lines.line body.tables.lines position)

(* The text of an edge from the current handler. *)
let edge body target arguments =
  target.is_reached <- true;
  target.polled <- min target.polled body.current.polled;
  let pass param argument = text (convert body (Option.get (kind param)) argument) in
  if target.params = [] then target.label
  else target.label ^ "(" ^ Spelling.list (List.map2 pass target.params arguments) ^ ")"

let leave body words =
  statement body words;
  raise_notrace Left

let jump body target arguments = leave body [ "jump "; edge body target arguments ]

(* Writes a handler apart from the current one. [write] must end it with an exit. *)
let aside body handler write =
  let current = body.current in
  enter body handler;
  (try write () with Left -> ());
  body.current <- current

let parameters values =
  let typed value = text value ^ ": " ^ type_name (Option.get (kind value)) in
  "(" ^ Spelling.list (List.map typed values) ^ ")"

let print out body ~entry =
  Buffer.add_buffer out body.declarations;
  Buffer.add_buffer out entry.text;
  Queue.iter
    (fun handler ->
      if handler.is_cold then Buffer.add_string out "cold ";
      Buffer.add_string out handler.label;
      if handler.params <> [] then Buffer.add_string out (parameters handler.params);
      Buffer.add_string out ":\n";
      Buffer.add_buffer out handler.text)
    body.handlers
