//! What filetests cannot hold: odd encodings, very large input, damaged input, and the reference itself.

use nilas_ir::{Location, Op, Result, Traits, text, verify};
use strum::IntoEnumIterator;

const REFERENCE: &str = include_str!("../../docs/mach.md");

fn reprinted(source: &str) -> Result<String> {
    let module = text::parse(source)?;
    verify(&module)?;
    Ok(text::print(&module))
}

fn rendered_error(source: &str) -> String {
    reprinted(source).unwrap_err().render("f.mach", source)
}

fn reference_examples() -> Vec<&'static str> {
    let pages = [REFERENCE, include_str!("../../docs/managed.md")].into_iter();
    pages
        .flat_map(|page| page.split("```mach\n").skip(1))
        .filter_map(|rest| rest.split("```").next())
        .collect()
}

#[test]
fn the_reference_has_examples_that_read_back() {
    assert!(reference_examples().len() > 3);
    for example in reference_examples() {
        let printed =
            reprinted(example).unwrap_or_else(|error| panic!("{}", error.render("mach.md", example)));
        assert_eq!(reprinted(&printed).unwrap(), printed);
    }
}

#[test]
fn the_reference_has_every_operation_and_the_version() {
    let unwritten = [Op::Param, Op::Alias, Op::Get, Op::Set];
    for op in Op::iter().filter(|op| !op.is(Traits::CONSTANT) && !unwritten.contains(op)) {
        let name = op.info().name;
        assert!(['`', ' ', '.'].iter().any(|next| REFERENCE.contains(&format!("`{name}{next}"))), "{name}");
    }
    assert!(REFERENCE.contains(&format!("**format version {}**", text::FORMAT_VERSION)));
}

#[test]
fn line_endings_tabs_and_a_byte_order_mark_change_nothing() {
    for example in reference_examples() {
        let odd = format!("\u{feff}{}", example.trim_end().replace('\n', "\r\n").replace("    ", "\t"));
        assert_eq!(reprinted(&odd).unwrap(), reprinted(example).unwrap());
        assert_eq!(reprinted(&example.replace('\n', "\r")).unwrap(), reprinted(example).unwrap());
    }
}

#[test]
fn columns_count_characters() {
    let source = "\u{feff}; é\r\nconst\t@s = \"żółw\", oops\r\n";
    assert_eq!(text::parse(source).err().unwrap().location(), Some(Location { line: 2, column: 20 }));
    let expected = [
        "error: expected a number, a string, a symbol or `zeros`, found `oops`",
        " --> f.mach:2:20",
        "  |",
        "2 | const    @s = \"żółw\", oops",
        "  |                       ^^^^",
    ];
    assert_eq!(rendered_error(source), expected.join("\n"));
    assert!(rendered_error("\u{feff}oops").contains("f.mach:1:1\n"));
    assert!(rendered_error("; one\r; two\r\n\roops").contains("f.mach:4:1\n"));
    assert!(rendered_error("data @x =\r\n").contains("f.mach:1:10\n"));
}

#[test]
fn a_long_line_gives_a_short_message() {
    let long = "é".repeat(1 << 19);
    let message = rendered_error(&format!("const @s = \"{long}\", oops, \"{long}\""));
    assert!(message.len() < 1000 && message.contains(&format!("f.mach:1:{}\n", 16 + (1 << 19))), "{message}");
    assert!(rendered_error(&"x".repeat(1 << 20)).len() < 1000);
}

#[test]
fn input_past_a_limit_is_refused() {
    let deep = format!("layout L = {}i8{}", "[1 x ".repeat(100_000), "]".repeat(100_000));
    let doubling: String = (1..40).map(|n| format!("record R{n}(R{0}, R{0})\n", n - 1)).collect();
    for (source, expected) in [
        (deep, "at most 64 deep"),
        (format!("record R0(i8)\n{doubling}"), "more than 4096 parts"),
        ("layout L = [0x7fffffffffff x [0x7fffffffffff x i8]]".into(), "at most 2^47 bytes"),
        (format!("data @x = f64 0.{}", "1".repeat(100_000)), "at most 1200 characters"),
        ("data @x = f128 1e999999999999".into(), "at most 20000"),
        (format!("data @x = i128 {}", "9".repeat(100_000)), "at most 128 bits"),
    ] {
        assert!(rendered_error(&source).contains(expected), "{expected}");
    }
}

#[test]
fn a_long_chain_of_handlers_needs_no_stack() {
    let handlers = (1..=20_000).rev().map(|n| format!("h{n}: %{n} = add %{}, 1\njump h{}\n", n - 1, n + 1));
    let source = format!(
        "func @f(%0: i8) -> i8 {{ jump h1\nh20001: return %20000\n{}}}",
        handlers.collect::<String>()
    );
    assert_eq!(reprinted(&source).unwrap().matches("= add").count(), 20_000);
}

/// Each damaged text is refused with a message, or else reads back.
#[test]
fn damaged_text_never_panics() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut samples = reference_examples();
    samples.push(include_str!("../../filetests/text/instruction_forms.mach"));
    let rounds = std::env::var("NILAS_FUZZ_ROUNDS").map_or(300, |rounds| rounds.parse().unwrap());
    let pieces = |sample: &'static str| sample.split_inclusive([' ', '\n', ',', '(', ')', '.', '[', ']']);
    let spare: Vec<&str> = samples.iter().copied().flat_map(pieces).filter(|&piece| piece != " ").collect();
    for sample in samples.into_iter().flat_map(|sample| std::iter::repeat_n(sample, rounds)) {
        let mut damaged: Vec<&str> = pieces(sample).collect();
        for _ in 0..random.usize(1..3) {
            let (at, other) = (random.usize(..damaged.len()), spare[random.usize(..spare.len())]);
            match random.u8(..3) {
                0 => _ = damaged.remove(at),
                1 => damaged.insert(at, other),
                _ => damaged[at] = other,
            }
        }
        let source = damaged.concat();
        match reprinted(&source) {
            Ok(printed) => assert_eq!(reprinted(&printed).ok(), Some(printed), "{source}"),
            Err(error) => assert!(error.render("f.mach", &source).contains("f.mach"), "{source}"),
        }
    }
}
