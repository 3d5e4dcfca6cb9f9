(* A signal's handler raises at a poll or at an allocation. *)

let interrupted name spin =
  Sys.set_signal Sys.sigalrm (Signal_handle (fun _ -> raise Exit));
  let kept = [ name ] in
  (try
     ignore (Unix.setitimer ITIMER_REAL { it_interval = 0.; it_value = 0.01 });
     spin kept
   with Exit -> ());
  print_endline (List.hd kept)

let[@inline never] rec again kept = again kept

let[@inline never] rec ping kept = pong kept
and[@inline never] pong kept = ping kept

let () =
  interrupted "loop" (fun _ -> while true do () done);
  interrupted "own tail call" again;
  interrupted "mutual tail calls" ping;
  interrupted "allocation" (fun kept -> while true do ignore (Sys.opaque_identity (ref kept)) done)
