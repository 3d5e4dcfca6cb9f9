(* With -g, a backtrace names the same places as ocamlopt's does. *)

let[@inline] pick items i = items.(i)
let[@inline never] inner i = if i > 5 then failwith "large" else pick [| 1; 2; i |] i + 1

let[@inline never] outer i =
  try 2 * inner i with Not_found ->                                                      1 + inner
                                                                                           (i + 1)

let[@inline never] far_to_the_right i =                                                  1 + outer i

let () =
  Printexc.record_backtrace true;
  List.iter
    (fun i ->
      match far_to_the_right i with
      | n -> Printf.printf "%d\n" n
      | exception e ->
          let backtrace = Printexc.get_backtrace () in
          print_endline (Printexc.to_string e);
          if Sys.argv.(1) = "-g" then print_string backtrace)
    [ 1; 4; 9 ]
