(* The command ocamlopt-nilas. Its options, its libraries and its linking are ocamlopt's own. *)

module Options = Main_args.Make_optcomp_options (Main_args.Default.Optmain)

let program = "ocamlopt-nilas"

(* These concern only the passes that nilas replaces. *)
let unsupported =
  [ "-save-ir-after"; "-dsel"; "-dcombine"; "-dcse"; "-dlive"; "-dspill"; "-dsplit"; "-dinterf"; "-dprefer";
    "-dalloc"; "-dreload"; "-dscheduling"; "-dlinear"; "-dinterval" ]

let refuse what = Compenv.fatal (Printf.sprintf "%s: %s is not supported, as nilas replaces that pass" program what)

let options =
  let adapt ((name, _, _) as option) =
    if List.mem name unsupported then (name, Arg.Unit (fun () -> refuse name), " (not supported)") else option
  in
  List.map adapt (Arch.command_line_options @ Options.list)
  @ [ ("-depend", Arg.Unit Makedepend.main_from_option, "<options> Compute dependencies");
      ("-dmach", Arg.Set Implementation.keep_mach, " Keep the Mach text of each unit, as <unit>.mach") ]

let object_output () =
  let name = Compenv.extract_output !Clflags.output_name in
  if List.exists (Filename.check_suffix name) [ Config.ext_obj; Config.ext_dll ] then name
  else Compenv.fatal (Printf.sprintf "The output of -output-obj must end in %s or %s" Config.ext_obj Config.ext_dll)

(* Makes a library, a pack, a plug-in or a program of the compiled units. *)
let combine () =
  let open Clflags in
  let named () = Compenv.extract_output !output_name in
  let units () = Compenv.get_objfiles ~with_ocamlparam:false in
  let make target write =
    Compmisc.init_path ();
    Compmisc.with_ppf_dump ~file_prefix:target (fun ppf_dump -> write ppf_dump target);
    Warnings.check_fatal ()
  in
  let link ppf_dump = Asmlink.link ~ppf_dump (Compenv.get_objfiles ~with_ocamlparam:true) in
  if List.length (List.filter ( ! ) [ make_archive; make_package; shared; output_c_object; Compenv.stop_early ]) > 1
  then Compenv.fatal "Only one of -a, -pack, -shared, -output-obj and -c, -i or -stop-after can be given"
  else if !make_archive then make (named ()) (fun _ -> Asmlibrarian.create_archive (units ()))
  else if !make_package then
    make (named ()) (fun ppf_dump ->
        Asmpackager.package_files ~ppf_dump (Compmisc.initial_env ()) (units ()) ~backend:Implementation.backend)
  else if !shared then make (named ()) (fun ppf_dump -> Asmlink.link_shared ~ppf_dump (units ()))
  else if (not !Compenv.stop_early) && (!objfiles <> [] || !Compenv.has_linker_inputs) then
    make (if !output_c_object then object_output () else Compenv.default_output !output_name) link

let run ppf =
  Clflags.native_code := true;
  Compenv.readenv ppf Before_args;
  Clflags.add_arguments __LOC__ options;
  Compenv.parse_arguments (ref Sys.argv) Compenv.anonymous program;
  Compmisc.read_clflags_from_env ();
  if !Clflags.plugin then Compenv.fatal "-plugin is not supported";
  if !Clflags.stop_after = Some Scheduling then refuse "-stop-after scheduling";
  (try Compenv.process_deferred_actions (ppf, Implementation.compile, Optcompile.interface, ".cmx", ".cmxa")
   with Arg.Bad message -> Compenv.fatal message);
  Compenv.readenv ppf Before_link;
  Commands.adopt_assembler ();
  combine ();
  Compmisc.with_ppf_dump ~file_prefix:"profile" (fun ppf -> Profile.print ppf !Clflags.profile_columns)

let () =
  match run Format.err_formatter with
  | () -> ()
  | exception Compenv.Exit_with_status status -> exit status
  | exception error ->
      Location.report_exception Format.err_formatter error;
      exit 2
