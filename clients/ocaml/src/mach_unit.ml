(* Turns the Cmm phrases of a compilation unit into the text of a Mach module. *)

module Names = Misc.Stdlib.String.Set

let own_symbol name = Spelling.symbol (Compilenv.make_symbol (Some name))

(* Marshalling finds a closure's code between two such markers. *)
let print_marker out name =
  let name = Compilenv.make_symbol (Some name) in
  Printf.bprintf out "func %s()%s { return }\n" (Spelling.symbol name) (Spelling.own_section name)

let print_functions out tables (functions : Cmm.fundecl list) =
  let print later (f : Cmm.fundecl) =
    Functions.print out tables ~later f;
    Names.remove f.fun_name later
  in
  print_marker out "code_begin";
  ignore (List.fold_left print (Names.of_list (List.map (fun f -> f.Cmm.fun_name) functions)) functions);
  print_marker out "code_end"

let write channel inlining (phrases : Cmm.phrase list) =
  let symbols = Symbols.create () and notes = Backtrace_notes.create () and lines = Source_lines.create () in
  let functions = List.filter_map (function Cmm.Cfunction f -> Some f | Cdata _ -> None) phrases in
  let data = Static_data.items phrases in
  List.iter (fun (f : Cmm.fundecl) -> Symbols.define symbols f.fun_name Function) functions;
  Static_data.define symbols data;
  let out = Buffer.create 65536 in
  print_functions out { symbols; notes; lines; inlining } functions;
  Static_data.print out symbols data;
  Symbols.print_imports out symbols;
  Printf.bprintf out "data %s align 8 = stack_maps\n" (own_symbol "frametable");
  Backtrace_notes.print out notes;
  output_string channel Runtime.declarations;
  Buffer.output_buffer channel lines.items;
  Buffer.output_buffer channel out
