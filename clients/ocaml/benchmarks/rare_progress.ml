(* Gathers the moments of a series of floats, and shows its progress now and then. *)

let shown = ref 0
let[@inline never] show step = shown := !shown + step

let moments steps =
  let x = ref 0. and sum = ref 0. and squares = ref 0. in
  for step = 1 to steps do
    x := !x +. 0.25;
    sum := !sum +. !x;
    squares := !squares +. (!x *. !x);
    if step land 0xfffff = 0 then show step
  done;
  !squares /. !sum

let () =
  let ratio = moments (Sys.opaque_identity 100_000_000) in
  Printf.printf "%g %d" ratio !shown
