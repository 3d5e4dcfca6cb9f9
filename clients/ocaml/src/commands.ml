(* Runs nilas and the assembler. No shell comes between: starting one takes as long as compiling a small unit. *)

let with_file ~keep prefix extension use =
  if keep then use (prefix ^ extension)
  else
    let path = Filename.temp_file "nilas" extension in
    Fun.protect (fun () -> use path) ~finally:(fun () -> Misc.remove_file path)

let run command arguments ~if_missing ~if_failed =
  if !Clflags.verbose then prerr_endline ("+ " ^ Filename.quote_command command arguments);
  match Unix.(create_process command (Array.of_list (command :: arguments)) stdin stdout stderr) with
  | exception Unix.Unix_error _ -> Location.raise_errorf "Cannot run %s. %s" command if_missing
  | child -> if snd (Unix.waitpid [] child) <> WEXITED 0 then Location.raise_errorf "%s failed. %s" command if_failed

let nilas arguments =
  let beside = Filename.concat (Filename.dirname Sys.executable_name) "nilas" in
  let command =
    match Sys.getenv_opt "NILAS" with
    | Some command when command <> "" -> command
    | _ -> if Sys.file_exists beside then beside else "nilas"
  in
  run command arguments ~if_missing:"Set NILAS to the path of nilas" ~if_failed:"The option -dmach keeps its input"

(* OCaml's own command for the assembler is needed only to map the paths in debug information. *)
let needs_own_assembler () = Misc.debug_prefix_map_flags () <> []

(* Takes over the assembling of what ocamlopt's back end still writes, such as the start-up code. *)
let adopt_assembler () =
  let assemble program object_file =
    with_file ~keep:false "" Config.ext_asm @@ fun assembly ->
    Out_channel.with_open_bin assembly (fun channel -> X86_gas.generate_asm channel program);
    run "as" [ "-o"; object_file; assembly ] ~if_missing:"It is part of GNU binutils"
      ~if_failed:"The option -dstartup keeps its input"
  in
  if not (needs_own_assembler ()) then (
    Emitaux.binary_backend_available := true;
    X86_proc.register_internal_assembler assemble)
