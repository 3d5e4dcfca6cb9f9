(* The `source` items and `at` lines through which a debugger finds OCaml's files and lines. *)

type t = {
  items : Buffer.t;
  files : (string, string) Hashtbl.t;
  mutable functions : int;
}

(* As C, a function's name reaches the debugger as it is. *)
let create () =
  let items = Buffer.create 256 in
  if !Clflags.debug then Buffer.add_string items "source language c\n";
  { items; files = Hashtbl.create 8; functions = 0 }

(* Mach wants UTF-8 here, and a file's name need not be. *)
let text name = Spelling.quoted (if String.is_valid_utf_8 name then name else String.escaped name)

let file lines path =
  match Hashtbl.find_opt lines.files path with
  | Some label -> label
  | None ->
      let label = "!file" ^ string_of_int (Hashtbl.length lines.files) in
      Hashtbl.add lines.files path label;
      Printf.bprintf lines.items "source %s = file %s in %s\n" label (text path)
        (text (Location.rewrite_absolute_path (Sys.getcwd ())));
      label

(* The innermost frame of a position, as `!FILE:LINE:COLUMN`. *)
let line lines (position : Debuginfo.t) =
  match List.rev position with
  | item :: _ when item.dinfo_line > 0 ->
      Some
        (Printf.sprintf "%s:%d:%d" (file lines item.dinfo_file) item.dinfo_line
           (max 0 item.dinfo_char_start + 1))
  | _ -> None

(* Declares a function, and gives its label. *)
let describe lines ({ fun_name; fun_dbg; _ } : Cmm.fundecl) =
  let start =
    match line lines fun_dbg with Some start -> start | None -> file lines !Location.input_name ^ ":1"
  in
  let label = "!function" ^ string_of_int lines.functions in
  lines.functions <- lines.functions + 1;
  Printf.bprintf lines.items "source %s %s at %s = function\n" label (text fun_name) start;
  label
