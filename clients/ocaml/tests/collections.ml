(* Blocks move under every kind of live value. *)

type tree = Leaf | Node of tree * int * tree

let rec build depth = if depth = 0 then Leaf else Node (build (depth - 1), depth, build (depth - 1))
let rec sum = function Leaf -> 0 | Node (left, n, right) -> sum left + n + sum right

let[@inline never] many_roots n =
  let a = [ n ] and b = [ n + 1 ] and c = [ n + 2 ] and d = [ n + 3 ] and e = [ n + 4 ] in
  let f = n :: a and g = n :: b and h = n :: c and i = n :: d and j = n :: e in
  let k = f :: [ g ] and l = h :: [ i ] and m = [ j ] and x = float n *. 0.5 in
  let total = ref 0 in
  for round = 1 to 50 do
    total := !total + fst (Sys.opaque_identity (round, x))
  done;
  List.fold_left ( + ) (!total + truncate x) (List.concat ([ a; b; c; d; e; f; g; h; i; j ] @ k @ l @ m))

(* These share one block, so `odd` points into its middle. *)
let parity step =
  let rec even n seen = if n <= 0 then List.length seen else odd (n - step) (n :: seen)
  and odd n seen = if n <= 0 then -1 else even (n - step) (n :: seen) in
  odd

let walks_a_moving_string () =
  let text = Bytes.init 200 (fun i -> Char.chr (i land 127)) and cells = Array.make 200 [] in
  for round = 0 to 500 do
    for i = 0 to 199 do
      cells.(i) <- [ Bytes.get_uint8 text i + round ];
      Bytes.set_uint8 text i (List.hd cells.(i) land 127)
    done
  done;
  Digest.to_hex (Digest.bytes text)

(* The collection replaces the block by the integer in it. *)
let[@inline never] force_twice cell =
  if Obj.is_block (Obj.repr cell) then (
    let first = Lazy.force cell in
    Gc.minor ();
    first + Lazy.force cell)
  else 0

let () =
  Printf.printf "%d\n" (force_twice (lazy (Sys.opaque_identity 21)));
  Gc.set { (Gc.get ()) with minor_heap_size = 4096 };
  Printf.printf "%d\n" (sum (build 16));
  Printf.printf "%d\n" (List.fold_left ( + ) 0 (List.init 5000 many_roots));
  let odd = parity (Sys.opaque_identity 1) in
  Gc.compact ();
  Printf.printf "%d\n" (odd 100_001 []);
  print_endline (walks_a_moving_string ());
  let lazies = List.init 1000 (fun i -> lazy [ i ]) in
  for _ = 1 to 3 do
    Printf.printf "%d\n" (List.fold_left (fun n cell -> n + List.hd (Lazy.force cell)) 0 lazies);
    Gc.minor ()
  done;
  let finalised = ref 0 in
  for i = 1 to 100 do
    Gc.finalise (fun _ -> incr finalised) (ref i)
  done;
  Gc.full_major ();
  Printf.printf "%d\n" !finalised
