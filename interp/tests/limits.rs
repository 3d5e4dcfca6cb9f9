//! A run that cannot go on stops with its reason and its place, and never takes the host down.

use nilas_interp::{Interpreter, Stop};
use nilas_ir::text::parse;

fn stop_of(text: &str, fuel: u64) -> Stop {
    let module = parse(text).unwrap();
    nilas_ir::verify(&module).unwrap();
    Interpreter::with_fuel(&module, fuel).and_then(|mut machine| machine.run_main(&[])).unwrap_err()
}

#[test]
fn an_endless_loop_runs_out_of_fuel() {
    let stop = stop_of("func @main() {\n jump loop\nloop:\n jump loop\n}", 1000);
    assert!(matches!(stop, Stop::OutOfFuel), "{stop}");
}

#[test]
fn endless_recursion_fills_only_the_interpreters_stack() {
    let stop = stop_of(&format!("func @main() {{\n{} return\n}}", " call @main()\n".repeat(20)), u64::MAX);
    assert!(stop.to_string().contains("nest too deeply"), "{stop}");
}

#[test]
fn huge_data_is_refused() {
    let stop = stop_of("data @huge = zeros 0x10000000000", 1000);
    assert!(stop.to_string().contains("MiB of memory"), "{stop}");
}

#[test]
fn an_unknown_import_is_named() {
    let stop = stop_of("func @fork() -> i32\nfunc @main() {\n _ = call @fork()\n return\n}", 1000);
    assert!(matches!(&stop, Stop::Unsupported(error) if error.message().contains("`@fork`")), "{stop}");
}

#[test]
fn poison_is_reported_where_it_is_observed() {
    let text = "func @main() {\n %c = icmp.eq i32 poison, 0\n branch %c, done, done\ndone:\n return\n}";
    let Stop::Undefined(error) = stop_of(text, 1000) else { panic!("it is not undefined") };
    assert_eq!(error.message(), "undefined behaviour: the condition is poison");
    assert_eq!(Some(error.position().0 as usize), text.find("branch"));
}
