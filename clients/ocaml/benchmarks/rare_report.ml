(* A loop that carries several values, and very seldom makes a call. *)

let reports = ref 0
let[@inline never] report n = reports := !reports + (n land 1) + 1

let run rounds =
  let a = ref 1 and b = ref 2 and c = ref 3 and d = ref 4 in
  for i = 1 to rounds do
    a := !a + i;
    b := !b lxor !a;
    c := !c + !b;
    d := !d + !c;
    if i land 0xfffff = 0 then report !d
  done;
  !a + !b + !c + !d

let () =
  let result = run (Sys.opaque_identity 150_000_000) in
  Printf.printf "%d %d" result !reports
