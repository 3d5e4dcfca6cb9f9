(* Calls, and little else. *)

let rec fibonacci n = if n < 2 then n else fibonacci (n - 1) + fibonacci (n - 2)
let rec tak x y z = if x <= y then z else tak (tak (x - 1) y z) (tak (y - 1) z x) (tak (z - 1) x y)
let () = Printf.printf "%d %d" (fibonacci 37) (tak 30 20 10)
