(* The symbols of one compilation unit: where its own are, and which others it imports. *)

type place =
  | Function
  | Datum of int  (** At this offset in [data]. *)
  | Import
  | Called_import

type t = (string, place) Hashtbl.t

(* All of a unit's static data is one object, as the runtime expects it to be contiguous. *)
let data = "@unit.data"
let create () : t = Hashtbl.create 64
let define (symbols : t) name place = Hashtbl.replace symbols name place

let address (symbols : t) name =
  match Hashtbl.find_opt symbols name with
  | Some (Datum offset) -> data ^ " + " ^ string_of_int offset
  | Some (Function | Import | Called_import) -> Spelling.symbol name
  | None ->
      define symbols name Import;
      Spelling.symbol name

let callee (symbols : t) name =
  (match Hashtbl.find_opt symbols name with
  | None | Some Import -> define symbols name Called_import
  | Some (Function | Datum _ | Called_import) -> ());
  address symbols name

let print_imports out (symbols : t) =
  Hashtbl.iter
    (fun name -> function
      | Import -> Printf.bprintf out "data %s\n" (Spelling.symbol name)
      | Called_import -> Printf.bprintf out "func %s()\n" (Spelling.symbol name)
      | Function | Datum _ -> ())
    symbols
