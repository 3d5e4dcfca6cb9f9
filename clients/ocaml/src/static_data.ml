(* A unit's static data: one Mach object, with an alias for each label that other units can see. *)

open Cmm

let size ~at = function
  | Cdefine_symbol _ | Cglobal_symbol _ -> 0
  | Cint8 _ -> 1
  | Cint16 _ -> 2
  | Cint32 _ | Csingle _ -> 4
  | Cint _ | Cdouble _ | Csymbol_address _ -> Runtime.word
  | Cstring text -> String.length text
  | Cskip bytes -> bytes
  | Calign bytes -> Misc.align at bytes - at

let iter_placed visit items =
  let step at item =
    visit at item;
    at + size ~at item
  in
  ignore (List.fold_left step 0 items)

(* The data of the phrases, between the markers that the runtime knows. A word follows the last block, so
   that even an empty one starts before the end marker. *)
let items phrases =
  let marker name =
    let symbol = Compilenv.make_symbol (Some name) in
    [ Cglobal_symbol symbol; Cdefine_symbol symbol ]
  in
  let data = function Cdata items -> Calign Runtime.word :: items | Cfunction _ -> [] in
  List.concat
    [ marker "data_begin"; List.concat_map data phrases; [ Cint 0n ]; marker "data_end"; [ Cint 0n ] ]

let define symbols =
  iter_placed (fun at -> function Cdefine_symbol name -> Symbols.define symbols name (Datum at) | _ -> ())

let piece symbols ~at = function
  | Cint8 n -> "i8 " ^ string_of_int (n land 0xff)
  | Cint16 n -> "i16 " ^ string_of_int (n land 0xffff)
  | Cint32 n -> "i32 " ^ Int32.to_string (Nativeint.to_int32 n)
  | Cint n -> "i64 " ^ Nativeint.to_string n
  | Csingle x -> "i32 " ^ Int32.to_string (Int32.bits_of_float x)
  | Cdouble x -> "i64 " ^ Int64.to_string (Int64.bits_of_float x)
  | Csymbol_address name -> Symbols.address symbols name
  | Cstring text -> "b" ^ Spelling.quoted text
  | (Cskip _ | Calign _ | Cdefine_symbol _ | Cglobal_symbol _) as item ->
      "zeros " ^ string_of_int (size ~at item)

let print out symbols items =
  Printf.bprintf out "private kept data %s align %d =" Symbols.data Runtime.word;
  iter_placed
    (fun at item ->
      if size ~at item > 0 then (
        Buffer.add_string out (if at = 0 then "\n    " else ",\n    ");
        Buffer.add_string out (piece symbols ~at item)))
    items;
  Buffer.add_char out '\n';
  List.iter
    (function
      | Cglobal_symbol name ->
          Printf.bprintf out "alias %s = %s\n" (Spelling.symbol name) (Symbols.address symbols name)
      | _ -> ())
    items
