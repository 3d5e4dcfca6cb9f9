(* The source positions that the runtime shows in backtraces, in the form that its
   [caml_debuginfo_location] reads.

   A note is one 64-bit word for each inlined frame, innermost first. Each word holds the distance to a
   record with the function's name, and that holds the distance to the file's name. All of them are in one
   object, so the distances are known here. *)

type site = Call | Raise

type frame = {
  item : Debuginfo.item;
  flags : int;  (** Bit 0 says that an outer frame follows, and bit 1 that this is a raise. *)
}

type t = {
  offsets : (site * Debuginfo.t, int) Hashtbl.t;
  frames : frame Dynarray.t;
}

let create () = { offsets = Hashtbl.create 64; frames = Dynarray.create () }
let frame_bytes = 8
let name offset = "@note." ^ string_of_int offset

(* The symbol of the note for a site. *)
let symbol notes site (position : Debuginfo.t) =
  match Hashtbl.find_opt notes.offsets (site, position) with
  | Some offset -> name offset
  | None ->
      let offset = frame_bytes * Dynarray.length notes.frames in
      let outermost = List.length position - 1 in
      List.iteri
        (fun depth item ->
          let flags = Bool.to_int (depth < outermost) + (2 * Bool.to_int (depth = 0 && site = Raise)) in
          Dynarray.add_last notes.frames { item; flags })
        (List.rev position);
      Hashtbl.add notes.offsets (site, position) offset;
      name offset

(* The position's share of the word, and the columns if they have to go in the record instead. *)
let encode (item : Debuginfo.item) =
  let lines = item.dinfo_end_line - item.dinfo_line in
  let last_line_offset = item.dinfo_end_bol - item.dinfo_start_bol in
  let end_column = item.dinfo_char_end - last_line_offset in
  let pack = List.fold_left (fun word (n, shift) -> Int64.(logor word (shift_left (of_int n) shift))) 0L in
  let fits (n, bits) = n >= 0 && n < 1 lsl bits in
  let fields = [ item.dinfo_line; lines; item.dinfo_char_start; end_column; last_line_offset ] in
  if List.for_all fits (List.combine fields [ 12; 3; 6; 7; 9 ]) then
    (pack (List.combine fields [ 51; 48; 42; 35; 26 ]), "")
  else
    let clamp bits n = max 0 (min n ((1 lsl bits) - 1)) in
    let columns = Bytes.create 8 in
    Bytes.set_uint16_le columns 0 (clamp 16 item.dinfo_char_start);
    Bytes.set_uint16_le columns 2 (clamp 16 end_column);
    Bytes.set_int32_le columns 4 (Int32.of_int (clamp 30 item.dinfo_char_end));
    (pack [ (1, 63); (clamp 19 item.dinfo_line, 44); (clamp 18 lines, 26) ], Bytes.to_string columns)

let contents notes =
  let words = Buffer.create 256 and names = Buffer.create 256 in
  let here () = (frame_bytes * Dynarray.length notes.frames) + Buffer.length names in
  let placed = Hashtbl.create 64 in
  let place ?file text =
    match Hashtbl.find_opt placed (file, text) with
    | Some offset -> offset
    | None ->
        let offset = here () in
        Option.iter (fun file -> Buffer.add_int32_le names (Int32.of_int (file - offset))) file;
        Buffer.add_string names text;
        Buffer.add_string names (String.make (4 - (String.length text mod 4)) '\000');
        Hashtbl.add placed (file, text) offset;
        offset
  in
  Dynarray.iter
    (fun { item; flags } ->
      let position, columns = encode item in
      let file = place item.dinfo_file in
      let record = place ~file (columns ^ Debuginfo.Scoped_location.string_of_scopes item.dinfo_scopes) in
      let distance = record - Buffer.length words in
      if distance >= 1 lsl 26 then Location.raise_errorf "This unit has too many positions for backtraces";
      Buffer.add_int64_le words (Int64.add position (Int64.of_int (distance + flags))))
    notes.frames;
  Buffer.contents words ^ Buffer.contents names

(* This must follow the frame table, in its section: the runtime reads the distance to a note as unsigned. *)
let print out notes =
  if not (Dynarray.is_empty notes.frames) then (
    Printf.bprintf out "private data @unit.notes align 4 = b%s\n" (Spelling.quoted (contents notes));
    Hashtbl.iter
      (fun _ offset -> Printf.bprintf out "private alias %s = @unit.notes + %d\n" (name offset) offset)
      notes.offsets)
