(* A signal's handler raises at a poll or at an allocation. *)

let interrupted name spin =
  Sys.set_signal Sys.sigalrm (Signal_handle (fun _ -> raise Exit));
  let kept = [ name ] in
  (try
     ignore (Unix.setitimer ITIMER_REAL { it_interval = 0.; it_value = 0.01 });
     if spin then while true do () done else while true do ignore (Sys.opaque_identity (ref kept)) done
   with Exit -> ());
  print_endline (List.hd kept)

let () =
  interrupted "poll" true;
  interrupted "allocation" false
