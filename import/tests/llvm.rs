//! What a filetest cannot say of the LLVM importer: damaged text, and text that must be generated.

use nilas_import::llvm::read;
use nilas_ir::text::print;
use nilas_ir::{Piece, verify};

const SAMPLES: [&str; 4] = [
    include_str!("../../filetests/llvm/aggregates.ll"),
    include_str!("../../filetests/llvm/control_flow.ll"),
    include_str!("../../filetests/llvm/data.ll"),
    include_str!("../../filetests/llvm/hints.ll"),
];

fn mach(text: &str) -> String {
    let module = read(text).unwrap();
    verify(&module).unwrap();
    print(&module)
}

fn refusal(text: &str) -> String {
    read(text).err().expect("the text is refused").message().into()
}

#[test]
fn spacing_means_nothing() {
    for sample in SAMPLES {
        let variants = [
            sample.replace('\n', "\r\n"),
            sample.replace("\n  ", "\n\t"),
            sample.replace(", ", " ,"),
            sample.replace(" %", "  %").replace("\"%d  %d  %ld  %x  %d  %s", "\"%d %d %ld %x %d %s"),
            sample.replace('\n', " ; \"}\n"),
            format!("\u{feff}{}", sample.trim_end()),
        ];
        for variant in variants {
            assert_eq!(mach(&variant), mach(sample));
        }
    }
}

#[test]
fn damage_gives_an_error_within_the_text() {
    for sample in SAMPLES {
        for (at, _) in sample.match_indices([' ', ',', '\n', '(']) {
            let (before, after) = sample.split_at(at);
            for text in [before.into(), format!("{before}é{after}"), format!("{before} i1{after}")] {
                if let Err(error) = read(&text) {
                    assert!(text.is_char_boundary(error.position().0 as usize), "{error} in\n{text}");
                }
            }
        }
    }
}

#[test]
fn nesting_is_limited() {
    let deep = |open: &str, core: &str, close: &str| {
        format!("{}{core}{}", open.repeat(50_000), close.repeat(50_000))
    };
    let pointer = deep("bitcast (ptr ", "null", " to ptr)");
    let named: String =
        (0..50_000).map(|index| format!("%t{index} = type {{ %t{} }}\n", index + 1)).collect();
    for text in [
        format!("@a = external global {}", deep("[1 x ", "i8", "]")),
        format!("@a = global ptr {pointer}"),
        format!("define ptr @f() {{ ret ptr {pointer} }}"),
        named,
    ] {
        assert_eq!(refusal(&text), "types and constants may nest at most 200 deep");
    }
}

#[test]
fn zeros_take_no_memory() {
    let module = read("@a = global [1000000 x [1000000 x i8]] zeroinitializer").unwrap();
    let data = module[module.find("a").unwrap()].as_data().unwrap();
    assert_eq!(data.pieces, [Piece::Zeros(1_000_000_000_000)]);
}

#[test]
fn a_phi_may_have_very_many_inputs() {
    let lines = |line: fn(u32) -> String| (0..100_000).map(line).collect::<String>();
    let cases = lines(|index| format!("i32 {index}, label %b{index}\n"));
    let blocks = lines(|index| format!("b{index}: br label %join\n"));
    let inputs = lines(|index| format!(", [ {index}, %b{index} ]"));
    let text = format!(
        "define i32 @f(i32 %x) {{ switch i32 %x, label %join [{cases}]
         {blocks} join: %r = phi i32 [ -1, %0 ]{inputs} ret i32 %r }}"
    );
    let module = read(&text).unwrap();
    let function = module.bodies[module.find("f").unwrap()].as_ref().unwrap();
    let edges = function.handlers.values().flat_map(|handler| &handler.edges);
    let args = edges.flat_map(|edge| function.edge_args(edge));
    assert!(args.map(|&arg| function.as_int(arg).unwrap()).eq(-1..100_000));
}

#[test]
fn bitcode_is_recognised() {
    let error = nilas_import::llvm::refuse_bitcode(b"BC\xc0\xde\x35\x14").unwrap_err();
    assert!(error.render("a.bc", "").contains("llvm-dis"));
}

#[test]
fn what_is_not_honoured_is_refused_by_name() {
    let function = |attribute| format!("define void @f() {attribute} {{ ret void }}");
    let flag = |key| format!("!llvm.module.flags = !{{!0}}\n!0 = !{{i32 1, !\"{key}\", i32 1}}");
    for (name, text) in [
        ("shadowcallstack", function("shadowcallstack")),
        ("zero-call-used-regs", function(r#""zero-call-used-regs"="all""#)),
        ("stack-probe-size", function(r#""stack-probe-size"="1024""#)),
        ("+tpidr-el1", function(r#""target-features"="+neon,+tpidr-el1""#)),
        ("-a", function(r#""target-features"="+m,-a""#)),
        ("!pcsections", function("!pcsections !0")),
        ("no_callee_saved_registers", r#"declare void @f() "no_callee_saved_registers""#.into()),
        (
            "trap-func-name",
            r#"define void @f() { call void @llvm.trap() "trap-func-name"="g" ret void }"#.into(),
        ),
        ("bss-section", "@a = global i8 0 #0\nattributes #0 = { \"bss-section\"=\"b\" }".into()),
        ("!llvm.dependent-libraries", "!llvm.dependent-libraries = !{!0}\n!0 = !{!\"m\"}".into()),
        ("cf-protection-branch", flag("cf-protection-branch")),
    ] {
        assert!(refusal(&text).ends_with(&format!("`{name}` is not supported")), "{text}");
    }
}

#[test]
fn the_abi_that_a_module_names_decides_its_code_models() {
    let module = |abi: &str, model: u8| {
        let flags = format!(
            "!0 = !{{i32 1, !\"Code Model\", i32 {model}}}\n!1 = !{{i32 1, !\"target-abi\", !\"{abi}\"}}"
        );
        format!("!llvm.module.flags = !{{!0, !1}}\n{flags}")
    };
    assert!(read(&module("lp64d", 3)).is_ok());
    assert!(refusal(&module("lp64d", 4)).contains("code model"));
    assert!(refusal(&module("lp64", 1)).contains("target-abi"));
    assert!(refusal(&module("lp64d", 3).replace(", !1}", "}")).contains("code model"));
}
