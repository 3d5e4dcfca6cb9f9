(* Which functions nilas may inline. Cmm has lost [@inline never], so it is looked up in Lambda, by position. *)

type t = (Location.t, unit) Hashtbl.t

let of_lambda (code : Lambda.lambda) : t =
  let banned = Hashtbl.create 8 in
  let rec visit (code : Lambda.lambda) =
    (match code with
    | Lfunction f -> note f
    | Lletrec (bindings, _) -> List.iter (fun (binding : Lambda.rec_binding) -> note binding.def) bindings
    | _ -> ());
    Lambda.iter_head_constructor visit code
  and note (f : Lambda.lfunction) =
    if f.attr.inline = Never_inline then Hashtbl.replace banned (Debuginfo.to_location (Debuginfo.from_location f.loc)) ()
  in
  visit code;
  banned

(* With -g, a backtrace needs the frame of every call. *)
let is_banned (banned : t) (f : Cmm.fundecl) = !Clflags.debug || Hashtbl.mem banned (Debuginfo.to_location f.fun_dbg)
