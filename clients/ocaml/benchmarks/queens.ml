(* Backtracking, which fails by raising. *)

let rec check column distance = function
  | [] -> ()
  | other :: rest ->
      if other = column || abs (other - column) = distance then raise Exit;
      check column (distance + 1) rest

let rec solutions size row placed =
  if row = size then 1
  else
    let count = ref 0 in
    for column = 1 to size do
      match check column 1 placed with
      | () -> count := !count + solutions size (row + 1) (column :: placed)
      | exception Exit -> ()
    done;
    !count

let () = print_int (solutions 12 0 [])
