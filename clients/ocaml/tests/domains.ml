(* A collection stops every domain, so even loops that never allocate must poll. *)

let stop = Atomic.make false
let rec spin_by_calls () = if not (Atomic.get stop) then spin_elsewhere ()
and[@inline never] spin_elsewhere () = (Sys.opaque_identity spin_by_calls) ()

let rec spin_by_itself n = if not (Atomic.get stop) then spin_by_itself (n + 1)
let own = Domain.DLS.new_key (fun () -> ref 0)

let () =
  let spinners = [ (fun () -> while not (Atomic.get stop) do () done); spin_by_calls; (fun () -> spin_by_itself 0) ] in
  List.iter
    (fun spin ->
      Atomic.set stop false;
      let spinner = Domain.spawn spin in
      for _ = 1 to 3 do Gc.minor () done;
      Atomic.set stop true;
      Domain.join spinner)
    spinners;
  let shared = Atomic.make 0 in
  let work n () =
    for i = 1 to 20_000 do
      let cell = Domain.DLS.get own in
      cell := !cell + List.length (List.init (i land 7) (( + ) n));
      Atomic.incr shared
    done;
    !(Domain.DLS.get own)
  in
  List.iter (fun d -> Printf.printf "%d\n" (Domain.join d)) (List.init 2 (fun n -> Domain.spawn (work n)));
  Printf.printf "%d\n" (Atomic.get shared)
