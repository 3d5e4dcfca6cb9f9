(* Multiplies matrices of floats, with bounds checks. *)

let multiply a b =
  let n = Array.length a in
  let product = Array.make_matrix n n 0. in
  for i = 0 to n - 1 do
    for k = 0 to n - 1 do
      for j = 0 to n - 1 do
        product.(i).(j) <- product.(i).(j) +. (a.(i).(k) *. b.(k).(j))
      done
    done
  done;
  product

let () =
  let a = Array.init_matrix 300 300 (fun i j -> float ((i * j) mod 7) /. 900.) in
  print_float (multiply (multiply (multiply a a) a) a).(17).(33)
