(* Evaluates a syntax tree: matching, closures and lists. *)

type term =
  | Number of int
  | Variable of int
  | Add of term * term
  | If_below of term * int * term * term
  | Recursive of term
  | Apply of term * term

type value = Integer of int | Closure of term * value list

let integer = function Integer n -> n | Closure _ -> failwith "not a number"
let rec lookup n = function [] -> raise Not_found | value :: rest -> if n = 0 then value else lookup (n - 1) rest

let rec evaluate scope = function
  | Number n -> Integer n
  | Variable n -> lookup n scope
  | Add (a, b) -> Integer (integer (evaluate scope a) + integer (evaluate scope b))
  | If_below (a, limit, yes, no) -> evaluate scope (if integer (evaluate scope a) < limit then yes else no)
  | Recursive body -> Closure (body, scope)
  | Apply (f, x) -> (
      match evaluate scope f with
      | Closure (body, outer) as self -> evaluate (evaluate scope x :: self :: outer) body
      | Integer _ -> failwith "not a function")

let () =
  let again n = Apply (Variable 1, Add (Variable 0, Number n)) in
  let fibonacci = Recursive (If_below (Variable 0, 2, Variable 0, Add (again (-1), again (-2)))) in
  print_int (integer (evaluate [] (Apply (fibonacci, Number 32))))
