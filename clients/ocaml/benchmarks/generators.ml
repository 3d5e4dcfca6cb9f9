(* Switches between fibres. *)

type _ Effect.t += Yield : int -> unit Effect.t

let rec walk depth =
  if depth = 0 then Effect.perform (Yield 1)
  else (
    walk (depth - 1);
    Effect.perform (Yield depth);
    walk (depth - 1))

let () =
  let total = ref 0 in
  (try walk 21 with effect Yield n, k -> total := !total + n; Effect.Deep.continue k ());
  print_int !total
