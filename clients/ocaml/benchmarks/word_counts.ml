(* Mostly the standard library: buffers, hash tables and sorting. *)

let () =
  let text = Buffer.create 16 and counts = Hashtbl.create 16 in
  for i = 1 to 1_000_000 do
    for digit = 0 to 2 + (i land 1) do
      Buffer.add_char text (Char.chr (97 + (((i * i) lsr (5 * digit)) mod 13)))
    done;
    Buffer.add_char text ' '
  done;
  let count word = match Hashtbl.find counts word with n -> incr n | exception Not_found -> Hashtbl.add counts word (ref 1) in
  List.iter count (String.split_on_char ' ' (Buffer.contents text));
  let ranked = List.sort compare (Hashtbl.fold (fun word n all -> (- !n, word) :: all) counts []) in
  print_string (snd (List.hd ranked))
