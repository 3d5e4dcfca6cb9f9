(* Sums the bytes of a text in the manner of Adler, and calls out for the few that need escaping. *)

let text = String.init 100_000 (fun i -> if i mod 20_000 = 7 then '\\' else Char.chr (97 + (i * 7 mod 26)))
let[@inline never] escaped position = position land 15

let checksum text =
  let low = ref 1 and high = ref 0 and escapes = ref 0 in
  for i = 0 to String.length text - 1 do
    let letter = text.[i] in
    if letter = '\\' then escapes := !escapes + escaped i;
    low := !low + Char.code letter;
    high := !high + !low
  done;
  !low + !high + !escapes

let () =
  let total = ref 0 in
  for _ = 1 to 1500 do
    total := !total + checksum (Sys.opaque_identity text)
  done;
  print_int !total
