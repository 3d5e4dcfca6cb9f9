(* Allocates and walks short-lived binary trees. *)

type tree = Leaf | Node of tree * tree

let rec build depth = if depth = 0 then Leaf else Node (build (depth - 1), build (depth - 1))
let rec size = function Leaf -> 0 | Node (left, right) -> size left + 1 + size right

let () =
  let total = ref 0 in
  for round = 1 to 8000 do
    total := !total + size (build (10 + (round land 3)))
  done;
  print_int !total
