(* Fibres start small, grow, and are suspended with live blocks and handlers in them. *)

open Effect
open Effect.Deep

type _ Effect.t += Yield : int list -> int Effect.t

let rec deep n =
  if n = 0 then perform (Yield [ 0 ])
  else
    let kept = [ n ] in
    let below = try deep (n - 1) with Exit when n mod 100 = 0 -> perform (Yield kept) in
    below + List.hd kept

let () =
  let waiting = Queue.create () and total = ref 0 in
  for depth = 1 to 300 do
    match deep (depth * 10) with
    | n -> total := !total + n
    | exception Exit -> decr total
    | effect Yield items, k -> Queue.add (items, (k : (int, unit) continuation)) waiting
  done;
  while not (Queue.is_empty waiting) do
    let items, k = Queue.take waiting in
    if Queue.length waiting mod 16 = 0 then Gc.minor ();
    if items = [ 0 ] && Queue.length waiting mod 2 = 0 then discontinue k Exit else continue k (List.hd items)
  done;
  Printf.printf "%d\n" !total
