//! Reads malformed and unusually spelled QBE IL.

use nilas_import::qbe::read;
use nilas_ir::text::print;

const SAMPLES: [&str; 3] = [
    include_str!("../../filetests/qbe/calls.ssa"),
    include_str!("../../filetests/qbe/memory.ssa"),
    include_str!("../../filetests/qbe/temporaries.ssa"),
];

/// Bodies of `function w $f(w %word, d %double)`, with `;` between lines.
const BAD_BODIES: &[&str] = &[
    "@start;%r =w addd %word, 1;ret %r",
    "@start;%r =w add %wodr, 1;ret %r",
    "@start;%r =l add %word, 1;ret %r",
    "@start;ret %double",
    "@start;%r =d and 1, 2;ret",
    "@start;%r =w storew 1, 2;ret",
    "@start;add 1, 2;ret",
    "@start;%word =d copy 0;ret",
    "@start;%r =w add 1;ret",
    "@start;%r =w copy 0x10;ret",
    "@start;%r =l copy 18446744073709551616;ret",
    "@start;jmp @finihs;@finish;ret",
    "@start;jmp @start",
    "@start;@start;ret",
    "@start;%r =w copy 1",
    "ret",
    "@start;jnz 1, @a, @b;@a;@b;%r =w phi @a 1;ret",
    "@start;@a;@b;%r =w phi @a 1, @start 2;ret",
    "@start;@a;%r =w phi @start 1, @start 2;ret",
    "@start;@a;call $g();%r =w phi @start 1;ret",
    "@start;call $g(w 1, env 2);ret",
    "@start;call $g(:nothing 1);ret",
    "@start;vastart 0;ret",
    "@start;%p =l alloc8 -8;ret",
    "@start;blit 0, 8, %word;ret",
    "@start;ret thread $f",
];

const BAD_MODULES: &[&str] = &[
    "fucntion $f() {\n@start\nret\n}",
    "function $f() {\n@start\nret 1\n}",
    "function $f(w %a, w %a) {\n@start\nret\n}",
    "function $f() {\n@start\nret\n",
    "thread function $f() {\n@start\nret\n}",
    "data $a = { b 1 }\ndata $a = { b 2 }",
    "data $a = { b \"text }",
    "data $a = align 3 { b 1 }",
    "data $a = { w $a }",
    "data $a = { d d_1.2.3 }",
    "section \".strings\" \"aMS\" data $a = { b 0 }",
    "type :list = { l, :list }",
    "type :handle = { 16 }",
    "type :huge = { l 140737488355328 }",
];

#[test]
fn errors_say_where_and_what() {
    let bodies = BAD_BODIES
        .iter()
        .map(|body| format!("function w $f(w %word, d %double) {{\n{}\n}}", body.replace(';', "\n")));
    let texts = bodies.chain(BAD_MODULES.iter().map(|&text| text.into()));
    let messages: Vec<_> =
        texts.map(|text| read(&text).err().expect(&text).render("bad.ssa", &text)).collect();
    insta::assert_snapshot!(messages.join("\n\n"));
}

#[test]
fn line_endings_and_blanks_make_no_difference() {
    for text in SAMPLES {
        let clean = print(&read(text).unwrap());
        let spellings =
            [text.replace('\n', "\r\n"), text.replace('\t', "  "), format!("\u{feff}{}", text.trim_end())];
        for spelling in spellings {
            assert_eq!(print(&read(&spelling).unwrap()), clean);
        }
    }
}

#[test]
fn damaged_text_is_refused_or_well_formed() {
    for text in SAMPLES {
        for at in (0..text.len()).step_by(3) {
            let stray = ["", "é", "$", "\n", "\"", "}", "\\", "1"][at % 8];
            for damaged in [&text[..at], &format!("{}{stray}{}", &text[..at], &text[at + 1..])] {
                match read(damaged) {
                    Ok(module) => nilas_ir::verify(&module).expect(damaged),
                    Err(error) => assert!(error.position().locate(damaged).is_some(), "{damaged}"),
                }
            }
        }
    }
}
