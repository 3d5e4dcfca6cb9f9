(* Dynamic programming over two strings. *)

let distance a b =
  let row = Array.init (String.length b + 1) Fun.id in
  for i = 1 to String.length a do
    let diagonal = ref row.(0) in
    row.(0) <- i;
    for j = 1 to String.length b do
      let replace = if a.[i - 1] = b.[j - 1] then !diagonal else !diagonal + 1 in
      diagonal := row.(j);
      row.(j) <- Int.min replace (1 + Int.min row.(j) row.(j - 1))
    done
  done;
  row.(String.length b)

let text seed = String.init 7000 (fun i -> Char.chr (97 + (i * i * seed mod 1009 mod 4)))
let () = print_int (distance (text 3) (text 11))
