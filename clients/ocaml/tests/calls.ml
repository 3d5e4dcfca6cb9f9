(* Arguments past the registers, tail calls, closures, methods, C functions and marshalled code. *)

let[@inline never] rec rotate n a b c d e f g h i j k l m =
  if n = 0 then [ a; b; c; d; e; f; g; h; i; j; k; l; m ] else turn (n - 1) b c d e f g h i j k l m a

and[@inline never] turn n a b c d e f g h i j k l m = rotate n a b c d e f g h i j k l (m ^ "")

external weigh :
  (int[@untagged]) -> int -> int -> int -> int -> int -> (int32[@unboxed]) -> (float[@unboxed]) -> string ->
  (float[@unboxed]) = "unused" "weigh"

external call_back : (int -> int list) -> int -> int list = "call_back"

let[@inline never] apply_both f a b = f a b
let[@inline never] apply_and_keep f a b = [ f a b ]

(* The closure takes just two arguments, fewer, more, or the rest of its own. *)
let applications apply =
  let hidden = Sys.opaque_identity in
  let three a b c = a ^ b ^ c in
  [ (fun a b -> let ab = a ^ b in hidden (fun c -> ab ^ c)); (fun a -> hidden (fun b -> hidden (three a b))); three;
    Sys.opaque_identity (fun z a b -> hidden (three (z ^ a) b)) "z" ]
  |> List.iter (fun f -> print_endline (apply f "a" "b" "c"))

class counter start =
  object (self)
    val mutable count = start
    method add n = count <- count + n; self
    method count = count
  end

let () =
  print_endline (String.concat "" (rotate 1_000_003 "a" "b" "c" "d" "e" "f" "g" "h" "i" "j" "k" "l" "m"));
  let partial = Sys.opaque_identity rotate 2 "1" "2" "3" "4" "5" "6" "7" "8" "9" "10" "11" in
  print_endline (String.concat " " (partial "12" "13"));
  applications apply_both;
  applications (fun f a b -> List.hd (apply_and_keep f a b));
  Printf.printf "%g\n" (weigh 1 2 3 4 5 6 (-7l) 0.5 "eight");
  Printf.printf "%d\n" (List.length (call_back (fun n -> Gc.minor (); List.init n Fun.id) 10_000));
  print_endline (try ignore (call_back (fun _ -> raise Exit) 0); "returned" with Exit -> "raised through C");
  Printf.printf "%d\n" (((new counter 1)#add 2)#add 3)#count;
  let step = Sys.opaque_identity 5 in
  let copy : int -> int = Marshal.(from_string (to_string (fun n -> n * step) [ Closures ]) 0) in
  Printf.printf "%d\n" (copy 8)
