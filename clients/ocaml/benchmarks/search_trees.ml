(* Inserts into and searches a persistent red-black tree. *)

type colour = Red | Black
type tree = Empty | Node of colour * tree * int * tree

let balance = function
  | Black, Node (Red, Node (Red, a, x, b), y, c), z, d
  | Black, Node (Red, a, x, Node (Red, b, y, c)), z, d
  | Black, a, x, Node (Red, Node (Red, b, y, c), z, d)
  | Black, a, x, Node (Red, b, y, Node (Red, c, z, d)) ->
      Node (Red, Node (Black, a, x, b), y, Node (Black, c, z, d))
  | colour, a, x, b -> Node (colour, a, x, b)

let rec add key = function
  | Empty -> Node (Red, Empty, key, Empty)
  | Node (colour, a, x, b) as tree ->
      if key < x then balance (colour, add key a, x, b)
      else if key > x then balance (colour, a, x, add key b)
      else tree

let insert tree key = match add key tree with Node (_, a, x, b) -> Node (Black, a, x, b) | Empty -> Empty

let rec has key = function
  | Empty -> false
  | Node (_, a, x, b) -> key = x || has key (if key < x then a else b)

let () =
  let found = ref 0 in
  for round = 1 to 600 do
    let tree = ref Empty in
    for i = 1 to 2000 do
      tree := insert !tree (i * round * 7919 mod 4001);
      if has i !tree then incr found
    done
  done;
  print_int !found
