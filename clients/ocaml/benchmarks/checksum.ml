(* A table-driven CRC, in unboxed 32-bit integers. *)

let table =
  let shift crc = Int32.(logxor (shift_right_logical crc 1) (if logand crc 1l = 0l then 0l else 0xedb88320l)) in
  Array.init 256 (fun byte -> List.fold_left (fun crc _ -> shift crc) (Int32.of_int byte) (List.init 8 Fun.id))

let checksum text =
  let crc = ref (-1l) in
  for i = 0 to String.length text - 1 do
    let index = Int32.to_int !crc lxor Char.code text.[i] in
    crc := Int32.logxor table.(index land 255) (Int32.shift_right_logical !crc 8)
  done;
  !crc

let () =
  let text = String.init 100_000 (fun i -> Char.chr (i * i land 255)) and total = ref 0l in
  for _ = 1 to 500 do total := Int32.add !total (checksum text) done;
  Printf.printf "%lx" !total
