type sky = Sunny | Cloudy | Rainy

module Weather = struct
  let show n = Printf.printf "%d\n" n

  let report hour =
    let degrees = hour + 9 in
    let sky = Cloudy in
    show degrees;
    hour
end

let () = ignore (Weather.report 12)
