//! Modules whose shapes make back ends go quadratic or overflow their stack. Those here are LLVM IR.
//!
//! Each is target-neutral, has no undefined behaviour, and is O(N) in size and run time. Its `main`
//! calls `@work` with a volatile seed, and prints the result.

use super::mach_shapes as mach;
use std::fmt::{Display, Write};

/// Those in LLVM IR come first.
#[derive(Clone, Copy, PartialEq, PartialOrd, Debug, clap::ValueEnum)]
pub enum Shape {
    /// One block of N load, hash and store steps in one chain
    Straight,
    /// N if-else diamonds in a row, so the dominator tree is N deep
    Diamonds,
    /// N values, all live across N conditional blocks
    Live,
    /// A switch with N cases, half dense and half sparse, that feed one phi
    Switch,
    /// Loops nested N deep, of which the outer three run twice
    Nest,
    /// N small functions, each calling the one before on a path that never runs
    Functions,
    /// N padded records with relocations, a string of N bytes and 256 N zeros
    Data,
    /// An interpreter with N handlers, 24 live variables and one shared indirectbr
    Interp,
    /// N checked additions, each with a cold handler that rejoins
    Checked,
    /// N calls that pass the same two values in alternating registers
    Calls,
    /// N small functions, each called once from one block
    Inlines,
    /// N small functions, each calling the one before, so inlining could go N deep
    Chain,
    /// N locals in memory, each written in one of N diamonds and read at the end
    Locals,
    /// N diamonds that each build a record of one of two variants, which the next takes apart
    Records,
    /// A loop whose handler has N parameters, which each round passes on in rotation
    Parameters,
    /// N source variables, each bound to a value that the simplifier removes
    Phantoms,
    /// N diamonds in source blocks and inlined calls that nest N deep
    Locations,
    /// With -g, N diamonds of Mach text whose every name stays in scope
    Names,
}

const PRELUDE: &str = r#"@seed = internal global i64 88172645463325252
@sink = internal global i64 0
@format = private constant [8 x i8] c"%016lx\0A\00"

declare i32 @printf(ptr, ...)

define i32 @main() {
entry:
  %seed = load volatile i64, ptr @seed
  %sum = call i64 @work(i64 %seed)
  %written = call i32 (ptr, ...) @printf(ptr @format, i64 %sum)
  ret i32 0
}
"#;
const WORK: &str = "define i64 @work(i64 %seed) noinline {\nentry:";

/// Appends each format string as a line.
macro_rules! lines {
    ($text:expr, $($line:literal),+ $(,)?) => {{
        $(writeln!($text, $line).expect("a string has room");)+
    }};
}

pub(super) use lines;

impl Shape {
    pub fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }

    pub fn extension(self) -> &'static str {
        if self < Shape::Locals { "ll" } else { "mach" }
    }

    pub fn flags(self) -> &'static [&'static str] {
        if self == Shape::Names { &["-g"] } else { &[] }
    }

    pub fn module(self, n: u64) -> String {
        let write = match self {
            Shape::Straight => straight,
            Shape::Diamonds => diamonds,
            Shape::Live => live,
            Shape::Switch => switch,
            Shape::Nest => nest,
            Shape::Functions => functions,
            Shape::Data => data,
            Shape::Interp => interp,
            Shape::Checked => checked,
            Shape::Calls => calls,
            Shape::Inlines => inlines,
            Shape::Chain => chain,
            Shape::Locals => mach::locals,
            Shape::Records => mach::records,
            Shape::Parameters => mach::parameters,
            Shape::Phantoms => mach::phantoms,
            Shape::Locations => mach::locations,
            Shape::Names => mach::names,
        };
        let mut text = if self.extension() == "ll" { PRELUDE } else { mach::PRELUDE }.to_string();
        write(&mut text, n);
        text
    }
}

/// A scattered odd number of 31 bits.
pub fn odd(i: u64) -> u64 {
    ((i + 1) * 2654435761 % (1 << 31)) | 1
}

/// Defines `result` as a hash step that loses no bits of `state` or of `value`.
fn mix(text: &mut String, result: impl Display, state: impl Display, value: impl Display) {
    lines!(text, "  {result}.m = mul i64 {state}, 1000003", "  {result}.s = lshr i64 {result}.m, 29");
    lines!(text, "  {result}.x = xor i64 {result}.m, {result}.s", "  {result} = add i64 {result}.x, {value}");
}

/// The hash step from `%h{i}` to the next.
fn mix_next(text: &mut String, i: u64, value: impl Display) {
    mix(text, format!("%h{}", i + 1), format!("%h{i}"), value);
}

pub fn joined(n: u64, item: impl Fn(u64) -> String) -> String {
    (0..n).map(item).collect::<Vec<_>>().join(", ")
}

/// A `@work` that hashes the `%v` which `body` makes from `%i` and `%h`, for each `%i` below `n`.
fn fold_loop(text: &mut String, n: u64, body: impl FnOnce(&mut String)) {
    lines!(text, "{WORK}", "  br label %loop", "loop:", "  %i = phi i64 [ 0, %entry ], [ %i.next, %latch ]");
    lines!(text, "  %h = phi i64 [ %seed, %entry ], [ %h.next, %latch ]");
    body(text);
    lines!(text, "  br label %latch", "latch:");
    mix(text, "%h.next", "%h", "%v");
    lines!(text, "  %i.next = add i64 %i, 1", "  %more = icmp ult i64 %i.next, {n}");
    lines!(text, "  br i1 %more, label %loop, label %exit", "exit:", "  ret i64 %h.next\n}}");
}

fn straight(text: &mut String, n: u64) {
    lines!(text, "@cells = internal global [64 x i64] zeroinitializer", "{WORK}", "  %h0 = add i64 %seed, 1");
    for i in 0..n {
        let (cell, next) = (odd(i) / 2 % 64, i + 1);
        lines!(text, "  %p{i} = getelementptr i64, ptr @cells, i64 {cell}", "  %v{i} = load i64, ptr %p{i}");
        mix_next(text, i, format!("%v{i}"));
        lines!(text, "  %k{i} = and i64 %h{next}, 63", "  %q{i} = getelementptr i64, ptr @cells, i64 %k{i}");
        lines!(text, "  store i64 %h{next}, ptr %q{i}");
    }
    lines!(text, "  ret i64 %h{n}\n}}");
}

fn diamonds(text: &mut String, n: u64) {
    lines!(text, "{WORK}", "  %h0 = add i64 %seed, 1");
    for i in 0..n {
        let (bit, factor, next) = (1u64 << (8 + i % 48), odd(i), i + 1);
        lines!(text, "  %bit{i} = and i64 %h{i}, {bit}", "  %c{i} = icmp eq i64 %bit{i}, 0");
        lines!(text, "  br i1 %c{i}, label %left{i}, label %right{i}");
        lines!(
            text,
            "left{i}:",
            "  store volatile i64 %h{i}, ptr @sink",
            "  %a{i} = mul i64 %h{i}, {factor}"
        );
        lines!(text, "  br label %join{i}", "right{i}:", "  %s{i} = load volatile i64, ptr @seed");
        mix(text, format!("%b{i}"), format!("%h{i}"), format!("%s{i}"));
        lines!(text, "  br label %join{i}", "join{i}:");
        lines!(text, "  %h{next} = phi i64 [ %a{i}, %left{i} ], [ %b{i}, %right{i} ]");
    }
    lines!(text, "  ret i64 %h{n}\n}}");
}

fn live(text: &mut String, n: u64) {
    lines!(text, "{WORK}");
    for i in 0..n {
        let number = odd(i);
        lines!(text, "  store volatile i64 {number}, ptr @sink", "  %v{i} = load volatile i64, ptr @sink");
    }
    for (i, mirror) in (0..n).zip((0..n).rev()) {
        lines!(
            text,
            "  %c{i} = icmp ult i64 %v{i}, 1073741824",
            "  br i1 %c{i}, label %side{i}, label %next{i}"
        );
        lines!(
            text,
            "side{i}:",
            "  store volatile i64 %v{mirror}, ptr @sink",
            "  br label %next{i}",
            "next{i}:"
        );
    }
    lines!(text, "  %h0 = load volatile i64, ptr @sink");
    (0..n).for_each(|i| mix_next(text, i, format!("%v{i}")));
    lines!(text, "  ret i64 %h{n}\n}}");
}

fn switch(text: &mut String, n: u64) {
    let half = n / 2;
    fold_loop(text, n + 1, |text| {
        lines!(text, "  %dense = icmp ult i64 %i, {half}", "  %spread = mul i64 %i, 1009");
        lines!(text, "  %key = select i1 %dense, i64 %i, i64 %spread", "  switch i64 %key, label %join [");
        for i in 0..n {
            let key = if i < half { i } else { i * 1009 };
            lines!(text, "    i64 {key}, label %case{i}");
        }
        lines!(text, "  ]");
        for (i, op) in (0..n).zip(["mul", "xor", "add"].iter().cycle()) {
            let number = odd(i);
            lines!(text, "case{i}:", "  %v{i} = {op} i64 %h, {number}", "  br label %join");
        }
        let arms = joined(n, |i| format!("[ %v{i}, %case{i} ]"));
        lines!(text, "join:", "  %v = phi i64 [ 7, %loop ], {arms}");
    });
}

fn nest(text: &mut String, n: u64) {
    lines!(text, "{WORK}", "  store volatile i64 1, ptr @sink", "  %once = load volatile i64, ptr @sink");
    lines!(text, "  br label %head0", "head0:", "  %h0 = add i64 %seed, 1", "  br label %head1");
    for (outer, i) in (0..n).zip(1..) {
        let inner = i + 1;
        lines!(text, "head{i}:", "  %i{i} = phi i64 [ 0, %head{outer} ], [ %next{i}, %latch{i} ]");
        lines!(text, "  %h{i} = phi i64 [ %h{outer}, %head{outer} ], [ %out{i}, %latch{i} ]");
        lines!(text, "  br label %head{inner}");
    }
    let body = n + 1;
    lines!(text, "head{body}:", "  %out{body} = add i64 %h{n}, 1", "  br label %latch{n}");
    for i in (1..=n).rev() {
        let (test, outer) = (if i <= 3 { "ule" } else { "ult" }, i - 1);
        lines!(text, "latch{i}:");
        mix(text, format!("%out{i}"), format!("%out{}", i + 1), format!("%i{i}"));
        lines!(text, "  %next{i} = add i64 %i{i}, 1", "  %more{i} = icmp {test} i64 %next{i}, %once");
        lines!(text, "  br i1 %more{i}, label %head{i}, label %latch{outer}");
    }
    lines!(text, "latch0:", "  ret i64 %out1\n}}");
}

fn functions(text: &mut String, n: u64) {
    for i in 0..n {
        let before = i.saturating_sub(1);
        lines!(text, "define internal i64 @f{i}(i64 %x) noinline {{\nentry:", "  %never = icmp eq i64 %x, 0");
        lines!(text, "  br i1 %never, label %chain, label %body", "chain:");
        lines!(text, "  %inner = call i64 @f{before}(i64 1)", "  ret i64 %inner", "body:");
        mix(text, "%h", "%x", odd(i));
        lines!(text, "  ret i64 %h\n}}");
    }
    let entries = joined(n, |i| format!("ptr @f{i}"));
    lines!(text, "@table = internal constant [{n} x ptr] [{entries}]");
    fold_loop(text, n, |text| {
        lines!(text, "  %slot = getelementptr ptr, ptr @table, i64 %i", "  %callee = load ptr, ptr %slot");
        lines!(text, "  %v = call i64 %callee(i64 %h)");
    });
}

fn data(text: &mut String, n: u64) {
    let string: String = (0..n).map(|i| format!("\\{:02X}", (odd(i) >> 8) as u8)).collect();
    let pointer = |i| format!("getelementptr (i8, ptr @text, i64 {})", odd(i) % n);
    let records =
        joined(n, |i| format!("\n  %record {{ i8 {}, i64 {}, ptr {} }}", i % 128, odd(i), pointer(i)));
    let zeros = 256 * n;
    lines!(text, "%record = type {{ i8, i64, ptr }}", "@text = internal constant [{n} x i8] c\"{string}\"");
    lines!(text, "@zeros = global [{zeros} x i8] zeroinitializer");
    lines!(text, "@records = internal constant [{n} x %record] [{records}\n]");
    fold_loop(text, n, |text| {
        lines!(text, "  %number.at = getelementptr %record, ptr @records, i64 %i, i32 1");
        lines!(text, "  %pointer.at = getelementptr %record, ptr @records, i64 %i, i32 2");
        lines!(text, "  %number = load i64, ptr %number.at", "  %pointer = load ptr, ptr %pointer.at");
        lines!(text, "  %byte = load i8, ptr %pointer", "  %wide = zext i8 %byte to i64");
        lines!(text, "  %v = xor i64 %number, %wide");
    });
}

fn interp(text: &mut String, n: u64) {
    const VARIABLES: u64 = 24;
    let (count, addresses) = (n + 1, joined(n + 1, |i| format!("ptr blockaddress(@work, %op{i})")));
    lines!(text, "@labels = internal constant [{count} x ptr] [{addresses}]", "{WORK}");
    for (v, factor) in (0..VARIABLES).map(|v| (v, odd(v))) {
        lines!(text, "  %init{v} = mul i64 %seed, {factor}");
    }
    let counters = joined(n, |i| format!("[ %pc{i}, %op{i} ]"));
    lines!(text, "  br label %dispatch", "dispatch:", "  %pc = phi i64 [ 0, %entry ], {counters}");
    for v in 0..VARIABLES {
        let value = |i| if i % VARIABLES == v { format!("%new{i}") } else { format!("%r{v}") };
        let arms = joined(n, |i| format!("[ {}, %op{i} ]", value(i)));
        lines!(text, "  %r{v} = phi i64 [ %init{v}, %entry ], {arms}");
    }
    let labels = joined(n + 1, |i| format!("label %op{i}"));
    lines!(text, "  %slot = getelementptr ptr, ptr @labels, i64 %pc", "  %target = load ptr, ptr %slot");
    lines!(text, "  indirectbr ptr %target, [{labels}]");
    for i in 0..n {
        lines!(text, "op{i}:");
        mix(
            text,
            format!("%new{i}"),
            format!("%r{}", i % VARIABLES),
            format!("%r{}", odd(i) / 2 % VARIABLES),
        );
        lines!(text, "  %pc{i} = add i64 %pc, 1", "  br label %dispatch");
    }
    lines!(text, "op{n}:", "  %h0 = add i64 %seed, %pc");
    (0..VARIABLES).for_each(|v| mix_next(text, v, format!("%r{v}")));
    lines!(text, "  ret i64 %h{VARIABLES}\n}}");
}

fn checked(text: &mut String, n: u64) {
    lines!(text, "declare {{ i64, i1 }} @llvm.uadd.with.overflow.i64(i64, i64)");
    lines!(text, "define internal i64 @recover(i64 %x, i64 %site) cold noinline {{\nentry:");
    mix(text, "%h", "%x", "%site");
    lines!(text, "  ret i64 %h\n}}", "{WORK}", "  br label %ok0", "ok0:", "  %h0 = add i64 %seed, 1");
    for i in 0..n {
        // About one addition in 16 overflows.
        let (factor, addend, next) = (odd(i), (1 << 60) + i, i + 1);
        lines!(text, "  %x{i} = mul i64 %h{i}, {factor}");
        lines!(text, "  %pair{i} = call {{ i64, i1 }} @llvm.uadd.with.overflow.i64(i64 %x{i}, i64 {addend})");
        lines!(text, "  %sum{i} = extractvalue {{ i64, i1 }} %pair{i}, 0");
        lines!(text, "  %over{i} = extractvalue {{ i64, i1 }} %pair{i}, 1");
        lines!(text, "  br i1 %over{i}, label %cold{i}, label %ok{next}, !prof !0", "cold{i}:");
        lines!(
            text,
            "  %fixed{i} = call i64 @recover(i64 %x{i}, i64 {i})",
            "  br label %ok{next}",
            "ok{next}:"
        );
        lines!(text, "  %h{next} = phi i64 [ %sum{i}, %ok{i} ], [ %fixed{i}, %cold{i} ]");
    }
    lines!(text, "  ret i64 %h{n}\n}}", "!0 = !{{!\"branch_weights\", i32 1, i32 2000}}");
}

fn calls(text: &mut String, n: u64) {
    lines!(text, "define internal i64 @step(i64 %a, i64 %b, i64 %c) noinline {{\nentry:");
    mix(text, "%t", "%c", "%a");
    mix(text, "%h", "%t", "%b");
    lines!(text, "  ret i64 %h\n}}", "{WORK}", "  %other = mul i64 %seed, %seed", "  %h0 = add i64 %seed, 1");
    for (i, pair) in (0..n).zip(["i64 %other, i64 %seed", "i64 %seed, i64 %other"].iter().cycle()) {
        let next = i + 1;
        lines!(text, "  %h{next} = call i64 @step({pair}, i64 %h{i})");
    }
    lines!(text, "  ret i64 %h{n}\n}}");
}

fn inlines(text: &mut String, n: u64) {
    for i in 0..n {
        lines!(text, "define internal i64 @f{i}(i64 %x) {{\nentry:", "  %low = trunc i64 %x to i1");
        lines!(text, "  br i1 %low, label %odd, label %join", "odd:", "  store volatile i64 %x, ptr @sink");
        lines!(text, "  br label %join", "join:");
        mix(text, "%h", "%x", odd(i));
        lines!(text, "  ret i64 %h\n}}");
    }
    lines!(text, "{WORK}", "  %h0 = add i64 %seed, 1");
    for (i, next) in (0..n).zip(1..) {
        lines!(text, "  %h{next} = call i64 @f{i}(i64 %h{i})");
    }
    lines!(text, "  ret i64 %h{n}\n}}");
}

fn chain(text: &mut String, n: u64) {
    lines!(text, "define internal i64 @f0(i64 %x) {{\nentry:", "  ret i64 %x\n}}");
    for (before, i) in (0..n).zip(1..) {
        lines!(text, "define internal i64 @f{i}(i64 %x) {{\nentry:");
        mix(text, "%h", "%x", odd(i));
        lines!(
            text,
            "  %inner = call i64 @f{before}(i64 %h)",
            "  %sum = xor i64 %inner, %x",
            "  ret i64 %sum\n}}"
        );
    }
    lines!(text, "{WORK}", "  %h = call i64 @f{n}(i64 %seed)", "  ret i64 %h\n}}");
}
