//! The shapes that are written in Mach, for what it has and LLVM IR lacks. `shapes.rs` lists them all.

use super::shapes::{joined, lines, odd};
use std::fmt::{Display, Write};

pub const PRELUDE: &str = r#"local data @seed = i64 88172645463325252
local data @sink = i64 0
func @printf(ptr, ...) -> i32
func @main() -> i32 {
    %seed = load.volatile.i64 @seed
    %sum = call @work(%seed)
    call @printf("%016lx\n", %sum)
    return 0
}
"#;
const WORK: &str = "func @work(%h0: i64) -> i64 inline.never {";
const SOURCE: &str = r#"source !file = file "shape.src"
source !int = signed 8
source !work at !file:1 = function -> !int"#;

/// Defines `result` as a hash step that loses no bits of `state` or of `value`.
fn mix(text: &mut String, result: impl Display, state: impl Display, value: impl Display) {
    lines!(text, "    {result}.m = mul {state}, 1000003", "    {result}.r = rotl {result}.m, 29");
    lines!(text, "    {result} = add {result}.r, {value}");
}

/// Ends a handler by going to `left{i}` or `right{i}`, by a bit of `%h{i}`.
fn fork(text: &mut String, i: u64) {
    lines!(text, "    %bit{i} = and %h{i}, 256", "    %c{i} = icmp.eq %bit{i}, 0");
    lines!(text, "    branch %c{i}, left{i}, right{i}");
}

/// A diamond from `%h{i}` to the next, which no select can replace. `note` opens each of its handlers.
fn diamond(text: &mut String, i: u64, note: &str) {
    let (factor, next) = (odd(i), i + 1);
    fork(text, i);
    lines!(text, "left{i}:{note}", "    store.volatile @sink, %h{i}", "    %a{i} = mul %h{i}, {factor}");
    lines!(text, "    jump join{i}(%a{i})", "right{i}:{note}");
    mix(text, format!("%b{i}"), format!("%h{i}"), factor);
    lines!(text, "    jump join{i}(%b{i})", "join{i}(%h{next}: i64):{note}");
}

pub fn locals(text: &mut String, n: u64) {
    lines!(text, "{WORK}");
    for i in 0..n {
        lines!(text, "    %s{i} = slot i64", "    store %s{i}, i64 {i}");
    }
    for (i, next) in (0..n).zip(1..) {
        fork(text, i);
        lines!(text, "left{i}:", "    store.volatile @sink, %h{i}", "    store %s{i}, %h{i}");
        lines!(text, "    jump right{i}", "right{i}:");
        mix(text, format!("%h{next}"), format!("%h{i}"), odd(i));
    }
    for i in n..2 * n {
        let slot = i - n;
        lines!(text, "    %v{i} = load.i64 %s{slot}");
        mix(text, format!("%h{}", i + 1), format!("%h{i}"), format!("%v{i}"));
    }
    let last = 2 * n;
    lines!(text, "    return %h{last}\n}}");
}

pub fn records(text: &mut String, n: u64) {
    lines!(text, "func @malloc(i64) -> ptr", "record Pair(first: i64, second: i64)");
    lines!(text, "record Option boxed @malloc {{ None, Some(pair: Pair) }}", "{WORK}");
    for (i, next) in (0..n).zip(1..) {
        let number = odd(i);
        fork(text, i);
        lines!(
            text,
            "left{i}:",
            "    store.volatile @sink, %h{i}",
            "    %p{i} = record Pair(%h{i}, {number})"
        );
        lines!(text, "    %some{i} = record Option.Some(%p{i})", "    jump match{i}(%some{i})", "right{i}:");
        lines!(text, "    %none{i} = record Option.None()", "    jump match{i}(%none{i})");
        lines!(text, "match{i}(%o{i}: ptr):", "    %t{i} = tag Option %o{i}");
        lines!(text, "    switch %t{i} {{ 1 => open{i}, else => join{i}(7) }}", "open{i}:");
        lines!(text, "    %q{i} = field Option.Some.pair %o{i}", "    %x{i} = field Pair.second %q{i}");
        lines!(text, "    jump join{i}(%x{i})", "join{i}(%v{i}: i64):");
        mix(text, format!("%h{next}"), format!("%h{i}"), format!("%v{i}"));
    }
    lines!(text, "    return %h{n}\n}}");
}

pub fn parameters(text: &mut String, n: u64) {
    let (first, params) = (joined(n, |i| odd(i).to_string()), joined(n, |i| format!("%p{i}: i64")));
    lines!(text, "{WORK}", "    jump again(0, %h0, {first})", "again(%round: i64, %g0: i64, {params}):");
    (0..n).for_each(|i| mix(text, format!("%g{}", i + 1), format!("%g{i}"), format!("%p{i}")));
    let rotated = joined(n, |i| format!("%p{}", (i + 1) % n));
    lines!(text, "    %next = add %round, 1", "    %more = icmp.ult %next, 3");
    lines!(text, "    branch %more, again(%next, %g{n}, {rotated}), done", "done:", "    return %g{n}\n}}");
}

pub fn phantoms(text: &mut String, n: u64) {
    lines!(text, "{SOURCE}");
    for (i, line) in (0..n).zip(2..) {
        lines!(text, "source !v{i} in !work at {line} = variable: !int");
    }
    lines!(text, "{WORK}", "    source !work", "    %dead0 = add %h0, 1");
    for (i, next) in (0..n).zip(1..) {
        let line = i + 2;
        lines!(text, "    at {line}", "    %dead{next} = xor %dead{i}, %h{i}");
        lines!(text, "    phantom !v{i} = add(%dead{next}, {i})");
        diamond(text, i, &format!("\n    at {line}"));
    }
    lines!(text, "    return %h{n}\n}}");
}

pub fn locations(text: &mut String, n: u64) {
    lines!(text, "{SOURCE}", "source !callee at !file:1 = function", "source !b0 in !callee at 1 = block");
    lines!(text, "source !x in !b0 at 1 = variable: !int");
    for (outer, i) in (0..n).zip(1..) {
        lines!(text, "source !b{i} in !b{outer} at {i} = block");
    }
    lines!(text, "{WORK}", "    source !work", "    frame !f0 = at 1");
    for (i, next) in (0..n).zip(1..) {
        let place = format!("at {next} in !b{} inlined !f{i}", if i % 2 == 0 { 0 } else { i });
        lines!(text, "    frame !f{next} = at {next} in !b0 inlined !f{i}", "    {place}");
        lines!(text, "    phantom !x inlined !f{i} = %h{i}");
        diamond(text, i, &format!("\n    {place}"));
    }
    lines!(text, "    return %h{n}\n}}");
}

pub fn names(text: &mut String, n: u64) {
    lines!(text, "{WORK}");
    (0..n).for_each(|i| diamond(text, i, ""));
    lines!(text, "    return %h{n}\n}}");
}
