(* Cmm's operations that neither call nor raise: arithmetic, comparisons, loads and stores. *)

open Cmm
open Body

let integers body name operands = apply body Int name (List.map (convert body Int) operands)

let displaced address bytes =
  if bytes = 0 then address else address ^ (if bytes < 0 then " - " else " + ") ^ string_of_int (abs bytes)

(* The address of a field of the domain state, by its offset. *)
let domain_field body offset = displaced (text (define body Ptr [ "get_pinned "; Runtime.domain_register ])) offset

let add_bytes body base bytes =
  match (convert body Ptr base, bytes) with
  | base, Number n -> define body Ptr [ "offset "; text base; ", "; Nativeint.to_string n ]
  | base, _ -> define body Ptr [ "index "; text base; ", "; text (convert body Int bytes); ", 1" ]

(* Either operand of Cadda may be the block. *)
let derive body a b =
  match (kind a, kind b) with
  | Some Int, Some (Ref | Ptr) | Some Ref, Some Ptr -> add_bytes body b a
  | _ -> add_bytes body a b

let compare_words body ~order comparison a b =
  let condition =
    match comparison with
    | Ceq -> "eq"
    | Cne -> "ne"
    | Clt -> order ^ "lt"
    | Cle -> order ^ "le"
    | Cgt -> order ^ "gt"
    | Cge -> order ^ "ge"
  in
  (* The bits of two blocks can be compared only while no collection has come between reading them. *)
  let may_be_blocks = kind a = Some Ref && kind b = Some Ref && (comparison = Ceq || comparison = Cne) in
  apply body Bool ("icmp." ^ condition) (List.map (convert body (if may_be_blocks then Ref else Int)) [ a; b ])

let float_condition = function
  | CFeq -> "oeq"
  | CFneq -> "une"
  | CFlt -> "olt"
  | CFnlt -> "uge"
  | CFgt -> "ogt"
  | CFngt -> "ule"
  | CFle -> "ole"
  | CFnle -> "ugt"
  | CFge -> "oge"
  | CFnge -> "ult"

let narrow_type = function
  | Byte_unsigned | Byte_signed -> "i8"
  | Sixteen_unsigned | Sixteen_signed -> "i16"
  | Thirtytwo_unsigned | Thirtytwo_signed -> "i32"
  | Single -> "f32"
  | Word_int | Word_val | Double -> invalid_arg "Operations.narrow_type"

let load body chunk ~suffix address =
  let address = convert body Ptr address in
  let word kind = apply body kind ("load." ^ suffix ^ type_name kind) [ address ] in
  (* Cmm calls a tag immutable, but forcing a lazy value changes it. So no narrow load gets a suffix. *)
  let widened kind name = apply body kind name [ apply body kind ("load." ^ narrow_type chunk) [ address ] ] in
  match chunk with
  | Word_val -> word Ref
  | Word_int -> word Int
  | Double -> word Float
  | Single -> widened Float "fconvert.f64"
  | Byte_unsigned | Sixteen_unsigned | Thirtytwo_unsigned -> widened Int "zext.i64"
  | Byte_signed | Sixteen_signed | Thirtytwo_signed -> widened Int "sext.i64"

let store_at body address value = statement body [ "store "; address; ", "; text (storable body value) ]

let store body chunk address value =
  let stored =
    match chunk with
    | Word_val -> convert body Ref value
    | Word_int | Double -> value
    | Single -> apply body Float "fconvert.f32" [ value ]
    | _ -> integers body ("trunc." ^ narrow_type chunk) [ value ]
  in
  store_at body (text (convert body Ptr address)) stored;
  Nothing

let opaque body value =
  let value = storable body value in
  match kind value with
  | None -> value
  | Some kind ->
      let register = if kind = Float then "=x" else "=r" in
      define body kind
        [ "asm.volatile \"\" [\""; register; "\", \"0\", \"~{memory}\"]("; text value; ") -> "; type_name kind ]

(* The primitives that ocamlopt, too, turns into instructions. *)
let inline_primitive body name operands =
  let swap ty widen = apply body Int widen [ apply body Int "bswap" [ integers body ("trunc." ^ ty) operands ] ] in
  match (name, operands) with
  | "sqrt", [ Named (Float, _) ] -> Some (apply body Float "sqrt" operands)
  | "caml_bswap16_direct", _ -> Some (swap "i16" "zext.i64")
  | "caml_int32_direct_bswap", _ -> Some (swap "i32" "sext.i64")
  | ("caml_int64_direct_bswap" | "caml_nativeint_direct_bswap"), _ -> Some (integers body "bswap" operands)
  | _ -> None

let translate body operation operands =
  let integers name = integers body name operands and floats name = apply body Float name operands in
  match (operation, operands) with
  | Caddi, _ -> integers "add"
  | Csubi, _ -> integers "sub"
  | Cmuli, _ -> integers "mul"
  | Cmulhi, _ -> integers "smulh"
  | Cdivi, _ -> integers "sdiv"
  | Cmodi, _ -> integers "srem"
  | Cand, _ -> integers "and"
  | Cor, _ -> integers "or"
  | Cxor, _ -> integers "xor"
  | Clsl, _ -> integers "shl"
  | Clsr, _ -> integers "lshr"
  | Casr, _ -> integers "ashr"
  | Cnegf, _ -> floats "fneg"
  | Cabsf, _ -> floats "fabs"
  | Caddf, _ -> floats "fadd"
  | Csubf, _ -> floats "fsub"
  | Cmulf, _ -> floats "fmul"
  | Cdivf, _ -> floats "fdiv"
  | Cfloatofint, [ n ] -> apply body Float "sitof.f64" [ convert body Int n ]
  | Cintoffloat, _ -> apply body Int "freeze" [ apply body Int "ftosi.in_range.i64" operands ]
  | Ccmpi comparison, [ a; b ] -> compare_words body ~order:"s" comparison a b
  | Ccmpa comparison, [ a; b ] -> compare_words body ~order:"u" comparison a b
  | Ccmpf comparison, _ -> apply body Bool ("fcmp." ^ float_condition comparison) operands
  | Cadda, [ a; b ] -> derive body a b
  | Caddv, [ a; b ] -> convert body Ref (derive body a b)
  | Cload { memory_chunk; mutability; is_atomic }, [ address ] ->
      let suffix = if is_atomic then "seq_cst." else if mutability = Immutable then "immutable." else "" in
      load body memory_chunk ~suffix address
  | Cstore (chunk, _), [ address; value ] -> store body chunk address value
  | Copaque, [ value ] -> opaque body value
  | Cdls_get, _ -> define body Ref [ "load.ref "; domain_field body (Runtime.offset Domain_dls_root) ]
  | _ -> Misc.fatal_error "Operations: an operation has the wrong operands"
