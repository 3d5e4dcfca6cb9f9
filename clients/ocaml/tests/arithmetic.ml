(* Every integer and float operation, on values that the compiler cannot see. *)

let hide = Sys.opaque_identity
let integers = hide [ 0; 1; -1; 2; 7; -7; 63; 1 lsl 31; max_int; min_int ]
let floats = hide [ 0.; -0.; 1.5; -2.75; 1e300; infinity; nan ]
let pairs values f = List.iter (fun a -> List.iter (f a) values) values

let () =
  pairs integers (fun a b ->
      Printf.printf "%d %d %d %d %d %d %d %b %b" (a + b) (a - b) (a * b) (a land b) (a lor b) (a lxor b)
        (compare a b) (a < b) (a >= b);
      Printf.printf " %d %d %d" (a lsl (b land 31)) (a lsr (b land 31)) (a asr (b land 31));
      Printf.printf " %d %d %d %d" (a / 7) (a mod 7) (a / 8) (a mod -8);
      (try Printf.printf " %d %d" (a / b) (a mod b) with Division_by_zero -> print_string " zero");
      let x = Int64.of_int a and y = Int32.of_int b in
      Printf.printf " %Ld %Ld %ld %ld\n" (Int64.mul x x) (Int64.div (Int64.shift_left x 1) (-1L)) (Int32.mul y y)
        (Int32.shift_right_logical y 3));
  pairs floats (fun a b ->
      let show x = if Float.is_nan x then print_string "nan " else Printf.printf "%h " x in
      List.iter show [ a +. b; a -. b; a *. b; a /. b; -.a; abs_float a; sqrt a; Float.rem a b; floor a ];
      Printf.printf "%b %b %b %b %b %d\n" (a < b) (a <= b) (a = b) (a <> b) (not (a > b)) (compare a b));
  List.iter (fun n -> Printf.printf "%h %d\n" (float n) (truncate (float (n mod 1000) /. 3.))) integers

let () =
  let bytes = Bytes.init 16 (fun i -> Char.chr (i * 17)) in
  for i = 0 to 8 do
    Printf.printf "%d %d %ld %Ld\n" (Bytes.get_int16_be bytes i) (Bytes.get_uint16_le bytes i)
      (Bytes.get_int32_be bytes i) (Bytes.get_int64_be bytes i);
    Bytes.set_int32_le bytes i (Int32.of_int (-i))
  done;
  let singles = Bigarray.(Array1.init float32 c_layout 4 (fun i -> 0.1 *. float i)) in
  let shorts = Bigarray.(Array1.init int16_signed c_layout 4 (fun i -> 30000 * i)) in
  for i = 0 to 3 do
    Printf.printf "%h %d\n" singles.{i} shorts.{i}
  done
