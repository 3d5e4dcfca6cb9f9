//! The examples run, and the tutorial shows their true code and output.

#[expect(dead_code, reason = "its `main` is not called here")]
#[path = "../examples/tiny.rs"]
mod tiny;

use nilas::{Language, Options};
use nilas_toolchain::{HOST, Toolchain};

const TUTORIAL: &str = include_str!("../docs/tutorial.md");
const FIBONACCI: &str = include_str!("../examples/fibonacci.tiny");

/// What a program prints, and its exit status.
fn run(assembly: &str) -> (String, Option<i32>) {
    let (folder, tools) = (tempfile::tempdir().unwrap(), Toolchain::new(HOST));
    let (source, program) = (folder.path().join("example.s"), folder.path().join("example"));
    std::fs::write(&source, assembly).unwrap();
    tools.gcc().arg(&source).writing(&program).run_silently().unwrap();
    let output = tools.program(&program).output().unwrap();
    (String::from_utf8(output.stdout).unwrap(), output.status.code())
}

fn tutorial_blocks(language: &str) -> Vec<&'static str> {
    let fence = format!("```{language}\n");
    TUTORIAL.split(&fence).skip(1).filter_map(|rest| rest.split("```").next()).collect()
}

#[test]
fn checked_sum_exits_0_and_has_a_cold_part() {
    let source = include_str!("../examples/checked_sum.mach");
    let assembly = nilas::compile_text(source, Language::Mach, &Options::default()).unwrap();
    assert!(assembly.contains("sum.cold:"));
    assert_eq!(run(&assembly), ("the sum is 77\n".into(), Some(0)));
}

#[test]
fn fibonacci_prints_what_the_tutorial_says() {
    assert_eq!(tutorial_blocks("tiny"), [FIBONACCI]);
    let assembly = tiny::compile(FIBONACCI).unwrap();
    assert!(assembly.contains("main.cold:"));
    assert_eq!(run(&assembly), (tutorial_blocks("output")[0].into(), Some(1)));
}

#[test]
fn tiny_has_precedence_scopes_and_checked_division() {
    let source = r#"let x = 20 - 2 * (3 + 4) / 7; if 0 < x { let x = "inner"; printf("%s ", x); }
                    printf("%ld\n", x); x = x / 0;"#;
    assert_eq!(
        run(&tiny::compile(source).unwrap()),
        ("inner 18\narithmetic fails on line 2\n".into(), Some(1))
    );
}

#[test]
fn an_error_points_into_the_tiny_program() {
    let source = r#"let n = "one" + 1;"#;
    assert!(TUTORIAL.contains(source));
    let message = tiny::compile(source).unwrap_err().render("one.tiny", source);
    assert_eq!(message, tutorial_blocks("output")[1].trim_end());
}

#[test]
fn the_tutorial_quotes_the_compiler() {
    let squeezed = |code: &str| code.split_whitespace().collect::<String>();
    let compiler = squeezed(include_str!("../examples/tiny.rs"));
    assert!(tutorial_blocks("rust").len() > 5);
    for block in tutorial_blocks("rust") {
        assert!(compiler.contains(&squeezed(block)), "{block}");
    }
}
