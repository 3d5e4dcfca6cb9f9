//! Runs the `nilas` command as a user would.

use nilas_toolchain::{HOST, Toolchain};
use object::{Object, ObjectSection, ObjectSymbol};
use std::fs;
use std::io::{Read, Write};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::PathBuf;
use std::process::{Command, Stdio};

const DOUBLE: &str = "func @double(%x: i64) -> i64 {\n    %y = add %x, %x\n    return %y\n}\n";
const BROKEN: &str = "func @f() -> i64 {\n    return %nothing\n}\n";
const HELLO: &str =
    "func @puts(ptr) -> i32\nfunc @main() -> i32 {\n    call @puts(\"hello\")\n    return 3\n}\n";

/// A folder that holds `in.mach`.
struct Folder(tempfile::TempDir);

struct Outcome {
    status: Option<i32>,
    stdout: String,
    stderr: String,
}

impl Folder {
    fn with(text: impl AsRef<[u8]>) -> Folder {
        let folder = Folder(tempfile::tempdir().unwrap());
        folder.write("in.mach", text);
        folder
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, text: impl AsRef<[u8]>) {
        fs::write(self.path(name), text).unwrap();
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_nilas"));
        command.args(arguments.split_whitespace()).current_dir(self.0.path());
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    fn run(&self, arguments: &str, stdin: &str) -> Outcome {
        let mut child = self.command(arguments).spawn().unwrap();
        child.stdin.take().unwrap().write_all(stdin.as_bytes()).unwrap();
        let output = child.wait_with_output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Outcome { status: output.status.code(), stdout: text(output.stdout), stderr: text(output.stderr) }
    }

    #[track_caller]
    fn succeeds(&self, arguments: &str) -> String {
        let outcome = self.run(arguments, "");
        assert_eq!((outcome.status, outcome.stderr.as_str()), (Some(0), ""));
        outcome.stdout
    }

    #[track_caller]
    fn fails(&self, arguments: &str, message: &str) {
        let outcome = self.run(arguments, "");
        assert_eq!((outcome.status, outcome.stdout.as_str()), (Some(1), ""));
        assert!(
            outcome.stderr.starts_with("error: ") && outcome.stderr.contains(message),
            "{}",
            outcome.stderr
        );
    }
}

const QBE_MAIN: &str = "export function w $main() {\n@start\n\t%r =w call $three()\n\tret %r\n}";
const QBE_THREE: &str = "function w $three() {\n@start\n\tret 3\n}\n";

#[test]
fn qbe_files_make_one_module() {
    let folder = Folder::with("");
    folder.write("main.ssa", QBE_MAIN);
    folder.write("three.qbe", QBE_THREE);
    folder.write("bad.ssa", QBE_THREE.replace("ret 3", "ret %x"));
    assert!(folder.succeeds("main.ssa three.qbe --emit mach").contains("return 3"));
    assert_eq!(folder.run("run -", &format!("{QBE_THREE}{QBE_MAIN}")).status, Some(3));
    folder.fails("main.ssa bad.ssa", "bad.ssa:3:6");
    folder.fails("main.ssa three.qbe -o three.qbe", "is the input");
    folder.fails("in.mach in.mach", "several files");
}

#[test]
fn the_stand_in_takes_the_command_line_of_qbe() {
    let folder = Folder::with(QBE_MAIN);
    let stand_in = |arguments: &[&str]| {
        let mut command = Command::new(env!("CARGO_BIN_EXE_nilas-qbe"));
        let output =
            command.args(arguments).stdin(fs::File::open(folder.path("in.mach")).unwrap()).output().unwrap();
        assert!(output.status.success(), "{output:?}");
        String::from_utf8(output.stdout).unwrap()
    };
    let host = if HOST == "x86_64" { "amd64_sysv" } else { "arm64" };
    assert_eq!(stand_in(&["-t?"]), format!("{host}\n"));
    assert_eq!(folder.succeeds("-t?"), format!("{host}\n"));
    assert_eq!(stand_in(&[]), stand_in(&["-t", host, "-"]));
    assert_eq!(stand_in(&["-tamd64_sysv"]), folder.succeeds("-x qbe in.mach -t x86_64"));
}

#[test]
fn qbe_lines_make_a_table_of_an_early_version() {
    let folder = Folder::with(include_str!("../filetests/qbe/lines.ssa"));
    folder.succeeds("-c -x qbe in.mach");
    let bytes = fs::read(folder.path("in.o")).unwrap();
    let object = object::File::parse(&*bytes).unwrap();
    assert!(object.section_by_name(".debug_aranges").is_some());
    let table = object.section_by_name(".debug_line").unwrap().uncompressed_data().unwrap();
    assert!(matches!(table[4..6], [2 | 3, 0]));
}

/// Enough text and instructions for several threads.
fn large_module() -> String {
    let function = |n| {
        format!(
            "func @f{n}(%x: i64) -> i64 {{\n%y = mul.checked %x, {n} else bad\n%z = call @g(%y, \"s{n}\")\n\
             %w = add %z, %y\nreturn %w\nbad:\ntrap\n}}\n"
        )
    };
    (2..2000).map(function).chain(["func @g(i64, ptr) -> i64\n".into()]).collect()
}

#[test]
fn output_goes_to_standard_output_or_a_file() {
    let folder = Folder::with(DOUBLE);
    let assembly = folder.succeeds("in.mach");
    assert!(assembly.contains("double:"));
    assert_eq!(folder.succeeds("in.mach -o -"), assembly);
    assert_eq!(folder.succeeds("in.mach -o /dev/stdout"), assembly);
    assert_eq!(folder.succeeds("in.mach -o /dev/null"), "");
    assert_eq!(folder.succeeds("in.mach -o out.s"), "");
    assert_eq!(folder.read("out.s"), assembly);
    assert_eq!(fs::read_dir(folder.path("")).unwrap().count(), 2);
}

#[test]
fn standard_input_is_read_in_either_language() {
    let folder = Folder::with("");
    assert!(folder.run("-", DOUBLE).stdout.contains("double:"));
    assert!(folder.run("-", "define i32 @one() {\n  ret i32 1\n}\n").stdout.contains("one:"));
    assert!(folder.run("-x llvm -", DOUBLE).stderr.contains("<stdin>:1:1"));
}

#[test]
fn an_error_shows_its_line_and_leaves_the_output() {
    let folder = Folder::with(BROKEN);
    folder.write("out.s", "old");
    folder.fails("in.mach -o out.s", "in.mach:2:12");
    folder.fails("in.mach -o new.s", "return %nothing");
    assert_eq!(folder.read("out.s"), "old");
    assert!(!folder.path("new.s").exists());
}

#[test]
fn a_lack_of_memory_is_an_error_and_leaves_the_output() {
    let folder =
        Folder::with(format!("func @f() {{\n{}    return\n}}\n", "    fence.seq_cst\n".repeat(2_000_000)));
    folder.write("out.s", "old");
    let script = format!("ulimit -v 150000; exec '{}' in.mach -j1 -o out.s", env!("CARGO_BIN_EXE_nilas"));
    let output = Command::new("sh").args(["-c", &script]).current_dir(folder.path("")).output().unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert!(output.stderr.starts_with(b"error: out of memory"), "{}", output.stderr.escape_ascii());
    assert_eq!(folder.read("out.s"), "old");
}

#[test]
fn unreadable_input_is_explained() {
    let folder = Folder::with(b"; fine\n; \xff\n");
    folder.fails("in.mach", "in.mach:2:3");
    folder.fails("missing.mach", "cannot read `missing.mach`");
    folder.fails(".", "cannot read `.`");
    folder.write("in.bc", b"BC\xc0\xde\x35\x14");
    folder.fails("in.bc", "bitcode");
}

#[test]
fn unwritable_output_is_explained() {
    let folder = Folder::with(DOUBLE);
    folder.fails("in.mach -o nowhere/out.s", "cannot write `nowhere/out.s`");
    folder.fails("in.mach -o .", "cannot write `.`");
    folder.fails("in.mach -o /dev/full", "cannot write `/dev/full`");
}

#[test]
fn the_input_is_never_overwritten() {
    let folder = Folder::with(DOUBLE);
    symlink("in.mach", folder.path("soft")).unwrap();
    fs::hard_link(folder.path("in.mach"), folder.path("hard")).unwrap();
    for name in ["./in.mach", "soft", "hard"] {
        folder.fails(&format!("in.mach -o {name}"), "is the input");
    }
    assert_eq!(folder.read("in.mach"), DOUBLE);
}

#[test]
fn links_and_permissions_survive() {
    let folder = Folder::with(DOUBLE);
    symlink("real.s", folder.path("link.s")).unwrap();
    folder.succeeds("in.mach -o link.s");
    fs::set_permissions(folder.path("real.s"), fs::Permissions::from_mode(0o640)).unwrap();
    folder.succeeds("in.mach -o link.s");
    assert!(folder.path("link.s").is_symlink() && folder.read("real.s").contains("double:"));
    assert_eq!(folder.path("real.s").metadata().unwrap().permissions().mode() & 0o777, 0o640);
}

#[test]
fn a_closed_pipe_is_quiet() {
    let folder = Folder::with(large_module());
    let mut child = folder.command("in.mach").spawn().unwrap();
    child.stdout.take().unwrap().read_exact(&mut [0; 16]).unwrap();
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success() && output.stderr.is_empty());
}

#[test]
fn threads_change_nothing() {
    let folder = Folder::with(large_module());
    let assembly = folder.succeeds("-j1 in.mach");
    assert!(folder.succeeds("-j2 in.mach") == assembly && folder.succeeds("-j7 in.mach") == assembly);
}

#[test]
fn targets_and_processors_are_checked() {
    let folder = Folder::with(DOUBLE);
    folder.fails("-t pdp11 in.mach", "x86_64-unknown-linux-gnu");
    folder.fails("-t x86_64 --cpu z80 in.mach", "x86-64-v3");
    folder.write("in.mach", format!("target \"s390x-unknown-linux-gnu\"\n{DOUBLE}"));
    folder.fails("-t x86_64 in.mach", "written for `s390x-unknown-linux-gnu`, but the target is");
    folder.fails("in.mach", "which is not a target");
    assert!(folder.succeeds("--emit mach in.mach").contains("func @double"));
}

#[test]
fn a_processor_unlocks_its_instructions() {
    let folder = Folder::with("func @bits(%x: i64) -> i64 {\n%n = popcount %x\nreturn %n\n}\n");
    assert!(!folder.succeeds("-t x86_64 in.mach").contains("popcnt"));
    assert!(folder.succeeds("-t x86_64 --cpu x86-64-v2 in.mach").contains("popcnt"));
}

#[test]
fn each_stage_can_be_shown() {
    let folder = Folder::with(DOUBLE);
    assert!(folder.succeeds("--emit linear in.mach").contains("func @double"));
    assert!(folder.succeeds("-t x86_64 --emit code in.mach").contains(":rax"));
    folder.write("again.mach", folder.succeeds("--emit mach in.mach"));
    assert_eq!(folder.succeeds("again.mach"), folder.succeeds("in.mach"));
    let times = folder.run("--time-passes in.mach", "").stderr;
    for pass in nilas::Pass::all().map(nilas::Pass::name) {
        assert!(folder.succeeds(&format!("--verify --stop-after {pass} in.mach")).contains("double"));
        assert!(times.lines().any(|line| line.starts_with(pass)), "{times}");
    }
}

#[test]
fn run_gives_the_programs_output_and_status() {
    let folder = Folder::with(HELLO);
    let outcome = folder.run("run in.mach", "");
    assert_eq!((outcome.status, outcome.stdout.as_str()), (Some(3), "hello\n"));
    folder.write("in.mach", "func @main() -> i32 {\n    trap\n}\n");
    folder.fails("run in.mach", "in.mach:2:5");
}

#[test]
fn an_object_has_the_sections_asked_for() {
    let folder = Folder::with(format!("{DOUBLE}data @count = i32 1\ndata @rel.ro = i32 1\n"));
    folder.succeeds("-c --function-sections --data-sections in.mach");
    let bytes = fs::read(folder.path("in.o")).unwrap();
    let file = object::File::parse(&*bytes).unwrap();
    for (symbol, section) in
        [("double", ".text.double"), ("count", ".data.count"), ("rel.ro", ".data..rel.ro")]
    {
        let index = file.symbol_by_name(symbol).unwrap().section_index().unwrap();
        assert_eq!(file.section_by_index(index).unwrap().name(), Ok(section));
    }
}

#[test]
fn a_failing_assembler_leaves_no_object() {
    let folder = Folder::with("asm \".no_such_directive\"\n");
    let outcome = folder.run("-c in.mach", "");
    assert!(outcome.status == Some(1) && outcome.stderr.contains("cannot assemble"));
    assert!(!folder.path("in.o").exists());
}

#[test]
fn every_assembler_and_linker_makes_a_shared_library() {
    let folder = Folder::with(include_str!("library.mach"));
    folder.write("main.c", include_str!("library_user.c"));
    folder.succeeds("--verify in.mach -o in.s");
    let toolchain = Toolchain::new(HOST);
    let run = |tool: nilas_toolchain::Tool, arguments: &str| {
        tool.in_folder(folder.0.path()).args(arguments.split(' ')).run_silently().unwrap();
    };
    for assembler in [Toolchain::gcc, Toolchain::clang] {
        for linker in [Toolchain::gcc, Toolchain::gcc_with_lld] {
            run(assembler(&toolchain), "-c in.s -o in.o");
            run(linker(&toolchain), "-shared -Wl,-z,text in.o -o libin.so");
            for library in ["./libin.so", "in.o"] {
                run(linker(&toolchain), &format!("main.c {library} -o main"));
                toolchain.program(&folder.path("main")).in_folder(folder.0.path()).run_silently().unwrap();
            }
        }
    }
}

#[test]
fn the_options_of_llc_mean_the_same() {
    let folder = Folder::with("func @count(%x: i64) -> i64 {\n    %n = popcount %x\n    return %n\n}\n");
    let own = folder.succeeds("-t x86_64 --features +popcnt --function-sections in.mach");
    let llc = "-O3 -mtriple x86_64-linux-gnu -mcpu=generic -relocation-model=pic -filetype=asm in.mach -o -";
    assert_eq!(folder.succeeds(&format!("{llc} -mattr=+popcnt -function-sections")), own);
    assert!(own.contains("popcnt") && own.contains(".text.count"));
    assert!(!folder.succeeds("-march=x86-64 -mcpu=x86-64-v2 --mattr -popcnt in.mach").contains("popcnt"));
    assert!(folder.succeeds("-march=x86-64 -mcpu=znver3 -data-sections=false in.mach").contains("popcnt"));
    folder.fails("-march=x86-64 -mattr=+retpoline in.mach", "`+retpoline` is not supported");
    assert!(folder.run("-relocation-model=ropi in.mach", "").stderr.contains("--relocation-model"));
}

#[test]
fn reduce_keeps_only_what_makes_the_command_fail() {
    let refused = "func @f(%x: i64) -> i64 {\n %y = mul %x, 3\n %z = asm \"\" [\"=r\", \"?\"](%y) -> i64\n return %z\n}\n";
    let folder = Folder::with(format!("{DOUBLE}{refused}"));
    let nilas = env!("CARGO_BIN_EXE_nilas");
    let reduced = folder.succeeds(&format!("reduce in.mach -- {nilas} -O0 {{}}"));
    assert!(reduced.contains("asm") && !reduced.contains("mul") && !reduced.contains("add"), "{reduced}");
    folder.fails(&format!("reduce in.mach -- {nilas} --emit mach"), "does not fail");
}

#[test]
fn explain_says_why_it_has_nothing_to_show() {
    let folder = Folder::with(format!("local {DOUBLE}"));
    let misspelt = folder.run("explain in.mach -f duoble -o out.html", "");
    assert!(misspelt.stderr.contains("did you mean `double`?"), "{}", misspelt.stderr);
    let dropped = folder.run("explain in.mach -f double -o out.html", "");
    assert!(dropped.stderr.contains("nothing is left of `double`"), "{}", dropped.stderr);
    assert_eq!((dropped.status, folder.path("out.html").exists()), (Some(1), false));
    assert!(folder.run("explain in.mach -f @double -O0", "").stdout.starts_with("<!doctype html>"));
}
