(* Compiles an .ml file: by ocamlopt's own passes as far as Cmm, then by nilas and the assembler. *)

module Target = struct
  include Compilenv
  include Import_approx
  include Arch

  (* A closure's environment may take one more. *)
  let max_sensible_number_of_arguments = Proc.max_arguments_for_tailcalls - 1
end

let backend = (module Target : Backend_intf.S)
let keep_mach = ref false

let to_lambda (info : Compile_common.info) (typed : Typedtree.implementation) =
  let dump flag = Misc.print_if info.ppf_dump flag Printlambda.program in
  let translate = Translmod.transl_store_implementation (Unit_info.modname info.target) in
  let program = dump Clflags.dump_rawlambda Profile.(record transl translate (typed.structure, typed.coercion)) in
  dump Clflags.dump_lambda { program with code = Simplif.simplify_lambda program.code }

let to_cmm ~ppf_dump ~prefixname (program : Lambda.program) =
  Ident.Set.iter Compilenv.require_global program.required_globals;
  let clambda = Closure_middle_end.lambda_to_clambda ~backend ~prefixname ~ppf_dump program in
  let phrases = Profile.record "cmm" Cmmgen.compunit clambda in
  (* Naming every declared primitive keeps it in the program, for plug-ins that use it. *)
  let primitives = List.filter Primitive.native_name_is_external !Translmod.primitive_declarations in
  let phrases = phrases @ [ Cmm_helpers.reference_symbols (List.map Primitive.native_name primitives) ] in
  if !Clflags.dump_cmm then List.iter (Format.fprintf ppf_dump "%a@." Printcmm.phrase) phrases;
  phrases

let to_object prefix inlining phrases =
  let object_file = prefix ^ Config.ext_obj in
  Misc.remove_file object_file;
  Commands.with_file ~keep:!keep_mach prefix ".mach" @@ fun mach ->
  Profile.record "mach" (Out_channel.with_open_bin mach) (fun channel -> Mach_unit.write channel inlining phrases);
  let compile output = Profile.record "nilas" Commands.nilas (output @ [ "--"; mach ]) in
  if !Clflags.keep_asm_file || Commands.needs_own_assembler () then (
    Commands.with_file ~keep:!Clflags.keep_asm_file prefix Config.ext_asm @@ fun assembly ->
    compile [ "-o"; assembly ];
    if Profile.record "assemble" (Proc.assemble_file assembly) object_file <> 0 then
      Location.raise_errorf "The assembler failed. The option -S keeps its input")
  else compile [ "-c"; "-o"; object_file ]

let generate (info : Compile_common.info) typed =
  Compilenv.reset ?packname:!Clflags.for_package (Unit_info.modname info.target);
  Clflags.use_inlining_arguments_set Clflags.classic_arguments;
  let program = to_lambda info typed and prefixname = Unit_info.prefix info.target in
  if not (Clflags.should_stop_after Lambda) then
    Profile.(record_call generate) (fun () ->
        to_object prefixname (Inlining.of_lambda program.code) (to_cmm ~ppf_dump:info.ppf_dump ~prefixname program));
  Compilenv.save_unit_info (Unit_info.Artifact.filename (Unit_info.cmx info.target))

let compile ~(start_from : Clflags.Compiler_pass.t) ~source_file ~output_prefix =
  if start_from <> Parsing then Location.raise_errorf "ocamlopt-nilas cannot compile ocamlopt's linear code";
  Compile_common.with_info ~native:true ~tool_name:"ocamlopt" ~dump_ext:"cmx"
    (Unit_info.make ~source_file Impl output_prefix)
    (Compile_common.implementation ~backend:generate)
