(* Moves bodies under gravity: records of floats. *)

type body = { mutable x : float; mutable y : float; mutable dx : float; mutable dy : float; mass : float }

let step bodies =
  for i = 0 to Array.length bodies - 1 do
    let a = bodies.(i) in
    for j = i + 1 to Array.length bodies - 1 do
      let b = bodies.(j) in
      let x = a.x -. b.x and y = a.y -. b.y in
      let square = (x *. x) +. (y *. y) +. 0.01 in
      let pull = 0.001 /. (square *. sqrt square) in
      a.dx <- a.dx -. (x *. b.mass *. pull);
      a.dy <- a.dy -. (y *. b.mass *. pull);
      b.dx <- b.dx +. (x *. a.mass *. pull);
      b.dy <- b.dy +. (y *. a.mass *. pull)
    done
  done;
  Array.iter (fun b -> b.x <- b.x +. (0.001 *. b.dx); b.y <- b.y +. (0.001 *. b.dy)) bodies

let () =
  let body i = { x = float i; y = float (i * i mod 5); dx = 0.; dy = 0.1; mass = float (i + 1) } in
  let bodies = Array.init 8 body in
  for _ = 1 to 1_000_000 do step bodies done;
  print_float bodies.(0).x
