(* How symbols and strings are written in Mach text. *)

let quoted text =
  let out = Buffer.create (String.length text + 2) in
  Buffer.add_char out '"';
  String.iter
    (fun c ->
      if c < ' ' || c > '~' || c = '"' || c = '\\' then Printf.bprintf out "\\x%02x" (Char.code c)
      else Buffer.add_char out c)
    text;
  Buffer.add_char out '"';
  Buffer.contents out

(* The name is escaped as ocamlopt escapes it, so that the objects of both link together. *)
let prefixed prefix name = "\"" ^ X86_proc.string_of_symbol prefix name ^ "\""
let symbol name = "@" ^ prefixed "" name

let list = String.concat ", "

(* A function's attribute for -function-sections. *)
let own_section name = if !Clflags.function_sections then " section " ^ prefixed ".text.caml." name else ""
