(* Writes pseudo-random bytes to a buffer, which is flushed when it is full. *)

let buffer = Bytes.create 65536
let total = ref 0
let[@inline never] flush () = total := !total + Bytes.get_uint8 buffer 1000

let write count =
  let state = ref 1 and filled = ref 0 and sum = ref 0 in
  for i = 1 to count do
    if !filled = Bytes.length buffer then (
      flush ();
      filled := 0);
    state := !state + i;
    sum := !sum lxor !state;
    Bytes.set_uint8 buffer !filled (!sum lsr 3);
    incr filled
  done;
  !sum

let () =
  let sum = write (Sys.opaque_identity 100_000_000) in
  Printf.printf "%d %d" sum !total
