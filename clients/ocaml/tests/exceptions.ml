(* Handlers see current variables and live blocks, however the exception comes. *)

exception Found of int list

let[@inline never] fail_at limit i = if i = limit then raise (Found [ i; i * i ])

let variables_at_the_raise () =
  let count = ref 0 and seen = ref [] and total = ref 0. in
  try
    for i = 1 to 100 do
      incr count;
      seen := i :: !seen;
      total := !total +. 0.5;
      fail_at 40 i
    done
  with Found items -> Printf.printf "%d %d %g %d\n" !count (List.length !seen) !total (List.nth items 1)

let rec nested depth =
  if depth = 0 then raise Not_found
  else try nested (depth - 1) + 1 with Not_found when depth mod 1000 = 0 -> depth | Exit -> -1

let leaves_two_handlers i =
  match try Some (try fail_at 2 i; i with Exit -> 0) with Failure _ -> None with
  | Some n when n > 3 -> "large"
  | Some _ | None -> "small"
  | exception Found _ -> "found"

let rec endless n = 1 + endless (n + 1)

let () =
  variables_at_the_raise ();
  Printf.printf "%d\n" (nested 50_000);
  List.iter (fun i -> print_endline (leaves_two_handlers i)) [ 1; 2; 5 ];
  let items = Array.make 3 "item" in
  for i = -1 to 3 do
    print_endline (try items.(i) with Invalid_argument message -> message)
  done;
  print_endline (try string_of_int (int_of_string "from C") with Failure message -> message);
  print_endline (try raise_notrace Exit with Exit -> "local");
  Gc.set { (Gc.get ()) with stack_limit = 200_000 };
  print_endline (try string_of_int (endless 0) with Stack_overflow -> "overflow")
