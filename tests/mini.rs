//! Mini runs on every target while its collector is under stress, and its tutorial is true.

#[expect(dead_code, reason = "its `main` is not called here")]
#[path = "../examples/mini/main.rs"]
mod mini;

use nilas::{Level, Options, Target};
use nilas_toolchain::{HOST, Tool, Toolchain};
use std::path::{Path, PathBuf};

const TUTORIAL: &str = include_str!("../docs/tutorial-managed.md");
const PRIMES: &str = include_str!("../examples/mini/primes.mini");

fn build(folder: &Path, source: &str, target: Target, level: Level) -> PathBuf {
    let options = Options { target: Some(target), level, verify: true, ..Options::default() };
    let assembly = mini::compile("primes.mini", source, &options)
        .unwrap_or_else(|error| panic!("{}", error.render("primes.mini", source)));
    let (file, program) = (folder.join("program.s"), folder.join("program"));
    std::fs::write(&file, assembly).unwrap();
    Toolchain::new(target.architecture()).gcc().arg(&file).writing(&program).run_silently().unwrap();
    program
}

/// Runs a program on each target, at two levels, in each of these environments.
fn assert_prints(source: &str, settings: &[&str], expected: &str) {
    let folder = tempfile::tempdir().unwrap();
    for (target, level) in Target::all()
        .iter()
        .filter(|target| !target.is_apple())
        .flat_map(|&target| [(target, Level::O0), (target, Level::O2)])
    {
        let program = build(folder.path(), source, target, level);
        for setting in settings {
            let run =
                Toolchain::new(target.architecture()).program(&program).under(Tool::new("env").arg(setting));
            let output = String::from_utf8(run.output().unwrap().stdout).unwrap();
            assert_eq!(output, expected, "on {target} at {level:?} with {setting}");
        }
    }
}

const CALM: &str = "MINI_CALM=1";
const STRESSED: &str = "MINI_STRESS=1";

fn tutorial_blocks(language: &str) -> Vec<&'static str> {
    let fence = format!("```{language}\n");
    TUTORIAL.split(&fence).skip(1).filter_map(|rest| rest.split("```").next()).collect()
}

#[test]
fn primes_prints_what_the_tutorial_says() {
    assert_prints(PRIMES, &[CALM, STRESSED], tutorial_blocks("output")[0]);
}

#[test]
fn exceptions_nest_and_leave_the_roots_whole() {
    let source = "let kept = Pair(Box(5), 7) in
        let rec dive n = if n = 0 then raise Deep(Box(30)) else Box(dive (n - 1)) in
        let unbox b = match b with | Box(x) -> x end in
        let inner = try (try dive 20 with e -> match e with | Deep(b) -> raise Again(b, Box(1)) end) with e -> e in
        let _ = match inner with | Again(a, b) -> match kept with | Pair(c, d) ->
            print (unbox a + unbox b + unbox c * d) end end in
        let _ = print (try unbox Other with e -> match e with | Match_failure -> 0 - 1 end) in
        raise Lost";
    assert_prints(source, &[CALM, STRESSED], "66\n-1\nuncaught exception\n");
}

#[test]
fn tail_calls_loop_through_many_heaps() {
    let source = "let rec count n total = match total with | Box(t) ->
        if n = 0 then t else count (n - 1) Box(t + n) end in print (count 3000000 Box(0))";
    assert_prints(source, &[CALM], "4500001500000\n");
}

#[test]
fn gdb_shows_lines_and_variables() {
    let folder = tempfile::tempdir().unwrap();
    let program = build(folder.path(), PRIMES, HOST.to_string().parse().unwrap(), Level::O2);
    let commands = ["break primes.mini:16", "run", "backtrace", "print n"];
    let gdb =
        Tool::new("gdb").args(["-batch", "-nx"]).args(commands.iter().flat_map(|command| ["-ex", command]));
    let output = String::from_utf8(gdb.arg(&program).output().unwrap().stdout).unwrap();
    let frames: Vec<&str> = output.lines().filter(|line| line.starts_with('#')).collect();
    assert!(frames[0].contains("nth") && frames[0].ends_with("primes.mini:16"), "{output}");
    assert!(frames[1].contains("program") && frames[1].ends_with("primes.mini:21"), "{output}");
    assert!(output.ends_with("$1 = 9\n"), "{output}");
}

#[test]
fn the_tutorial_quotes_the_code() {
    let squeezed = |code: &str| code.split_whitespace().collect::<String>();
    let rust =
        concat!(include_str!("../examples/mini/main.rs"), include_str!("../examples/mini/generate.rs"));
    for (language, code) in
        [("rust", rust), ("mach", include_str!("../examples/mini/runtime.mach")), ("mini", PRIMES)]
    {
        assert!(!tutorial_blocks(language).is_empty());
        for block in tutorial_blocks(language) {
            assert!(squeezed(code).contains(&squeezed(block)), "{block}");
        }
    }
}
