(* Quicksort of an array of integers. *)

let rec sort (items : int array) low high =
  if low < high then (
    let pivot = items.((low + high) / 2) and i = ref low and j = ref high in
    while !i <= !j do
      while items.(!i) < pivot do incr i done;
      while items.(!j) > pivot do decr j done;
      if !i <= !j then (
        let item = items.(!i) in
        items.(!i) <- items.(!j);
        items.(!j) <- item;
        incr i;
        decr j)
    done;
    sort items low !j;
    sort items !i high)

let () =
  let items = Array.init 2_000_000 (fun i -> i * i * 2654435761 mod 1_000_003) in
  sort items 0 (Array.length items - 1);
  print_int items.(1_000_000)
