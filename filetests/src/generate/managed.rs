//! Random programs over references, for the runtime of the second tutorial. Its collector moves every object
//! at each allocation and wipes the old copy, while in the interpreter nothing moves.
//!
//! An object has four fields: tagged numbers at 0 and 16, and objects at 8 and 24. Each variable of a function
//! always holds a good value of its sort, so any statement may stand anywhere.

use super::Generated;
use fastrand::Rng;
use std::fmt::Write;

const RUNTIME: &str = include_str!("../../../examples/mini/runtime.mach");
const FUNCTIONS: usize = 8;
/// How many more calls do any work, each time that the program starts a function.
const FUEL: u32 = 30;

const SHARED: &str = "
record Pair boxed objects(first: ref, second: ref) header 24
local data @fuel = i64 0
local data @fixed align 8 = i64 7
local func @getenv(%name: ptr) -> ptr { return %name }

local func @make(%next: ref, %other: ref) -> ref convention mini {
    %new = allocate objects, 40
    store %new - 8, i64 40
    store %new, ref 3
    store %new + 8, %next
    store %new + 16, ref 5
    store %new + 24, %other
    return %new
}
";

/// Each sort of variable: its letter, its type and its first value.
const SORTS: [(char, &str, &str); 5] = [
    ('o', "ref", "%first"),
    ('n', "i64", "%seed"),
    // Points to a tagged number.
    ('p', "ptr", "bitcast.ptr %first"),
    // A tagged number.
    ('t', "ref", "ref 9"),
    ('r', "ref", "record Pair(%first, %first)"),
];

/// A letter in braces is a variable of that sort, `{c}` a condition, `{call}` a call and `{cold}` perhaps that word.
/// `#` is the statement's number.
const STATEMENTS: [&str; 32] = [
    "{o} = call @make({o}, {o})",
    "%a# = allocate objects, 40; store %a# - 8, i64 40; store %a#, {t}; store %a# + 8, {o}; \
     store %a# + 16, {t}; store %a# + 24, {o}; {o} = %a#",
    "{o} = load.ref {o} + 8",
    "{o} = load.ref {o} + 24",
    "store {o} + 8, {o}",
    "{o} = select {c}, {o}, {o}",
    "%a# = {o}; {o} = {o}; {o} = %a#",
    "{t} = load.ref {o} + 16",
    "{t} = load.ref {p}",
    "store {p}, {t}",
    "%a# = or {n}, 1; {t} = bitcast.ref %a#",
    "%a# = bitcast.i64 {t}; {n} = xor {n}, %a#",
    "%a# = load.i64 {p}; %b# = mul %hash, 31; %hash = add %a#, %b#",
    "%a# = rotl %hash, 7; {n} = add %a#, {n}",
    "%a# = add {n}, %hash; %hash = add %a#, -1",
    "%a# = sub {n}, %hash; {n} = add %a#, 1",
    "{p} = offset {o}, 16",
    "%a# = current_address {p}; {n} = load.i64 %a#",
    "%a# = {p}; %b# = bitcast.i64 %a#; {n} = and %b#, 7; {o} = call @make({o}, {o}); %d# = offset %a#, 8; \
     %e# = bitcast.i64 %d#; %f# = bitcast.i64 %a#; {n} = sub %e#, %f#",
    "%a# = bitcast.ptr {o}; %b# = bitcast.i64 %a#; %d# = add %b#, 16; %e# = bitcast.ptr %d#; store %e#, {t}",
    "%a# = and {n}, 1; {p} = index {o}, %a#, 16",
    "{p} = select {c}, {p}, {p}",
    "{p} = select {c}, @fixed, {p}",
    "%a# = and {n}, 56; %b# = index {p}, %a#, 1; {o} = call @make({o}, {o}); {p} = index %b#, %a#, -1",
    "{r} = record Pair({o}, {o})",
    "{o} = field Pair.second {r}",
    "{o} = {call}",
    "%a# = load.ptr @innermost_trap; store %trap, %a#; store @innermost_trap, %trap; \
     %b#, %threw#, %e# = {call} catch_jump(ref, %trap + 8); branch %threw#, caught#, past#; \
     caught#:; {o} = %e#; jump on#; past#:; store @innermost_trap, %a#; {o} = %b#; jump on#; on#:",
    "%a# = and %hash, 7; %b# = icmp.eq %a#, 0; branch %b#, raise#, on#; raise#:; call @raise({o}); unreachable; on#:",
    "branch {c}, rare#, on#; {cold}rare#:; {o} = call @make({o}, {o}); jump on#; on#:",
    "%has_payload = {c}; branch %has_payload, set#, unset#; set#:; %payload = {o}; jump on#; \
     unset#:; %payload = poison; jump on#; on#:",
    "branch %has_payload, get#, on#; {cold}get#:; {o} = %payload; jump on#; on#:",
];

const CONDITIONS: [&str; 4] =
    ["icmp.eq {o}, {o}", "icmp.eq {p}, {p}", "icmp.slt {n}, %hash", "icmp.ne {t}, {t}"];

struct Writer {
    random: Rng,
    text: String,
    /// How many objects each function so far takes, beyond its first.
    arities: Vec<usize>,
    /// How many variables of each sort the current function has.
    width: usize,
    statements: usize,
}

pub fn generate(seed: u64) -> Generated {
    let mut random = Rng::with_seed(seed);
    let runtime = RUNTIME
        .lines()
        .filter(|line| !line.starts_with("func @getenv") && !line.starts_with("func @program"));
    let mut text = super::builds(seed, random.fork());
    runtime.for_each(|line| text.extend([&line.replace("16777216", "1048576"), "\n"]));
    let mut writer = Writer { random, text: text + SHARED, arities: Vec::new(), width: 0, statements: 0 };
    (0..FUNCTIONS).for_each(|_| writer.function());
    writer.program();
    Generated { extension: "mach", text: writer.text, peer: None }
}

impl Writer {
    fn function(&mut self) {
        let arity = [0, 1, 2, 10][self.random.usize(..4)];
        let params: String = (0..arity).map(|index| format!(", %more{index}: ref")).collect();
        let inline = if self.random.bool() { "inline.never" } else { "" };
        // Only a small function is inlined into itself.
        let (number, is_small) = (self.arities.len(), self.random.u8(..3) == 0);
        self.arities.push(arity);
        self.width = if is_small { 1 } else { [1, 2, 3, 8][self.random.usize(..4)] };
        self.start(&format!(
            "local func @f{number}(%first: ref, %seed: i64{params}) -> ref convention mini {inline}"
        ));
        (0..arity).for_each(|index| self.write(&format!("{{o}} = %more{index}")));
        self.write("%a# = load.i64 @fuel; %b# = sub %a#, 1; store @fuel, %b#; %spent = icmp.slt %b#, 0");
        let stations = self.random.usize(1..if is_small { 3 } else { 7 });
        self.write(&format!("branch %spent, s{stations}, s0"));
        for station in 0..stations {
            self.write(&format!("s{station}:"));
            if is_small {
                self.write(&format!("{{o}} = {}", self.call_of(number)));
            }
            for _ in 0..self.random.usize(1..if is_small { 4 } else { 10 }) {
                let statement = STATEMENTS[self.random.usize(..STATEMENTS.len())];
                self.write(statement);
            }
            let (other, next) = (self.random.usize(..=stations), station + 1);
            self.write(&if other <= station {
                format!("%budget = sub %budget, 1; %a# = icmp.sgt %budget, 0; branch %a#, s{other}, s{next}")
            } else {
                format!("branch {{c}}, {{cold}}s{other}, s{next}")
            });
        }
        self.write(&format!("s{stations}:"));
        for _ in 0..self.width {
            self.write("%a# = load.i64 {o}; %b# = load.i64 {p}; %d# = sub %a#, %b#; %e# = mul %hash, 33; %hash = add %d#, %e#");
        }
        self.write("%a# = or %hash, 1; %b# = bitcast.ref %a#; %d# = {o}; store %d#, %b#; return %d#; }");
    }

    /// Calls the functions, and prints what they leave.
    fn program(&mut self) {
        self.text += "local func @program(%x: ref, %y: ref) -> ref convention mini {
    %first = call @make(1, 1)
    store %first + 8, %first
    store %first + 24, %first
    %result = call @rounds(%first, 12345)
    return %result
}
";
        self.width = 3;
        self.start("local func @rounds(%first: ref, %seed: i64) -> ref convention mini");
        let catching = STATEMENTS.into_iter().find(|statement| statement.contains("catch_jump"));
        for _ in 0..2 * FUNCTIONS {
            self.write(&format!("store @fuel, i64 {FUEL}; {{n}} = mul {{n}}, 77"));
            self.write(catching.expect("one statement catches"));
            for index in 0..self.width {
                self.write(&format!("%a# = load.ref %o{index}; call @print(%a#)"));
            }
        }
        self.write("return %first; }");
    }

    fn start(&mut self, header: &str) {
        _ = writeln!(self.text, "{header} {{");
        self.write("%trap = slot 16, align 16; var %hash: i64 = %seed; var %budget: i64 = 4");
        self.write("var %has_payload: i1 = false; var %payload: ref = poison");
        for (letter, ty, value) in SORTS {
            (0..self.width).for_each(|index| self.write(&format!("var %{letter}{index}: {ty} = {value}")));
        }
    }

    fn call_of(&self, callee: usize) -> String {
        format!("call @f{callee}({{o}}, {{n}}{})", ", {o}".repeat(self.arities[callee]))
    }

    /// Fills in a template, whose lines end with `; `.
    fn write(&mut self, template: &str) {
        self.statements += 1;
        for line in template.replace('#', &self.statements.to_string()).split("; ") {
            let line = self.filled(line);
            _ = writeln!(self.text, "    {line}");
        }
    }

    fn filled(&mut self, line: &str) -> String {
        let Some((before, (hole, after))) =
            line.split_once('{').and_then(|(a, b)| Some((a, b.split_once('}')?)))
        else {
            return line.into();
        };
        let filling = match hole {
            "cold" => if self.random.bool() { "cold " } else { "" }.into(),
            "c" => {
                let (name, condition) =
                    (format!("%c{}", self.statements), CONDITIONS[self.random.usize(..CONDITIONS.len())]);
                let condition = self.filled(condition);
                _ = writeln!(self.text, "    {name} = {condition}");
                name
            }
            "call" => {
                let callee = self.random.usize(..self.arities.len());
                self.filled(&self.call_of(callee))
            }
            letter => format!("%{letter}{}", self.random.usize(..self.width)),
        };
        format!("{before}{filling}{}", self.filled(after))
    }
}
