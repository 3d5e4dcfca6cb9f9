(* Sets the process up, so that the driver runs outside the environment of the OCaml that built it. This is linked
   before compiler-libs, which read the variables as they start. *)

(* A small unit's time goes to touching fresh pages, and little of what a compiler keeps ever dies. *)
let () = Gc.set { (Gc.get ()) with minor_heap_size = 65536; space_overhead = 400 }

let default name value = if Sys.getenv_opt name = None then Unix.putenv name value

let () =
  if Sys.getenv_opt "CAMLLIB" = None then default "OCAMLLIB" Installation.library;
  (* Plug-ins need the program's symbols, and conda-forge's linker script exports them only if told to. *)
  default "CONDA_OCAML_MKEXE" "cc -Wl,-E";
  Unix.putenv "PATH" (String.concat ":" (Option.to_list (Sys.getenv_opt "PATH") @ [ Installation.bin ]))
