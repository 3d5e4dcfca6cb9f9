//! Stops a generated program at statements, and holds every value that gdb prints against the interpreter.
//!
//! The variables of a frame must all have those values at one time, in some call of its function.
//! At `-O0` that must be on the same line, and only poison may be optimised out.

use super::program;
use crate::debugger::{Debuggee, Debugger};
use anyhow::{Context, Result, bail, ensure};
use fastrand::Rng;
use nilas::interp::{Datum, Interpreter};
use nilas::ir::{Module, Symbol, Type, Value, text};
use std::collections::HashMap;
use std::path::Path;

const BREAKPOINTS: usize = 60;
/// How many times each one stops the program.
const STOPS: usize = 2;

/// With more variables than this in scope, the rest share a block, and show before they are bound.
const MAX_BLOCKS: usize = 200;

/// What gdb printed of one frame.
struct Sighting {
    function: Symbol,
    line: usize,
    /// None for one that is optimised out.
    values: Vec<(Value, Option<u128>)>,
    text: String,
}

pub fn check(seed: u64, arch: &str, folder: &Path) -> Result<()> {
    let (source, path) = (whole_program(seed, arch)?, folder.join("test.mach"));
    std::fs::write(&path, &source)?;
    let module = text::parse(&source)?;
    let line_starts: Vec<usize> = source.match_indices('\n').map(|(offset, _)| offset + 1).collect();
    let line_of = |symbol, value| {
        let position = module.bodies[symbol].as_ref().map_or(0, |function| function.position(value).0);
        1 + line_starts.partition_point(|&start| start <= position as usize)
    };
    let mut lines = Vec::new();
    run(&module, &mut |symbol, value, _| lines.push(line_of(symbol, value)))?;
    lines.sort_unstable();
    lines.dedup();
    let mut commands =
        Vec::from(["set print frame-arguments all", "set print entry-values no"].map(String::from));
    for line in Rng::with_seed(seed).choose_multiple(lines, BREAKPOINTS) {
        commands.extend([format!("break test.mach:{line}"), format!("enable count {STOPS} $bpnum")]);
    }
    commands
        .extend(["run", "while $_isvoid($_exitcode)", "backtrace full", "continue", "end"].map(String::from));

    for level in [0, 2] {
        let printed = Debuggee::of_file(&path, arch, level, folder)?.debug(Debugger::Gdb, &commands)?;
        if let Some(error) = printed.lines().find(|line| line.contains("<error")) {
            bail!("at -O{level}, gdb prints of {}: {error}", path.display());
        }
        let mut unconfirmed = sightings(&module, &source, &printed)?;
        ensure!(
            level > 0 || unconfirmed.iter().any(|it| !it.values.is_empty()),
            "gdb prints no values:\n{printed}"
        );
        run(&module, &mut |symbol, value, datums| {
            let agrees = |&(value, bits): &(Value, Option<u128>)| {
                let known = datums[value.as_u32() as usize].bits();
                known.is_none() || known == bits || bits.is_none() && level > 0
            };
            let is_here =
                |it: &Sighting| it.function == symbol && (level > 0 || it.line == line_of(symbol, value));
            unconfirmed.retain(|it| !(is_here(it) && it.values.iter().all(agrees)));
        })?;
        if let Some(wrong) = unconfirmed.first() {
            bail!(
                "at -O{level}, gdb prints of {} what the interpreter never has:\n{}",
                path.display(),
                wrong.text
            );
        }
    }
    Ok(())
}

/// Every value gets a name, and `main` makes the calls of the `run:` lines.
fn whole_program(seed: u64, arch: &str) -> Result<String> {
    let generated = program::generate(seed, arch)?.text;
    let mut main = String::from("func @main() -> i32 {\n");
    for call in generated.lines().filter_map(|line| line.strip_prefix("; run: ")).step_by(2) {
        let (callee, arguments) =
            call.trim_end_matches(')').split_once('(').context("a call has arguments")?;
        let arguments: Vec<_> =
            arguments.split(", ").filter(|it| !it.is_empty()).map(|bits| format!("bits({bits})")).collect();
        main += &format!("    call {callee}({})\n", arguments.join(", "));
    }
    Ok(format!("{}\n{main}    return 0\n}}\n", generated.replace('%', "%v")))
}

fn run(module: &Module, watcher: &mut dyn FnMut(Symbol, Value, &[Datum])) -> Result<()> {
    let mut interpreter = Interpreter::new(module).map_err(|stop| stop.into_error())?;
    interpreter.watch(watcher);
    interpreter.run_main(&["test"]).map(drop).map_err(|stop| stop.into_error().into())
}

fn sightings(module: &Module, source: &str, printed: &str) -> Result<Vec<Sighting>> {
    let mut sightings = Vec::new();
    for text in printed.split("\n#").skip(1) {
        let mut lines = text.lines();
        let head = lines.next().unwrap_or_default();
        let Some(((callee, arguments), line)) =
            head.split_once(" (").zip(head.rsplit_once("test.mach:").map(|it| it.1))
        else {
            continue;
        };
        let line: usize = line.trim().parse()?;
        let name =
            callee.split(".cold").next().and_then(|callee| callee.rsplit(' ').next()).unwrap_or_default();
        let symbol = module.find(name).with_context(|| format!("gdb shows a frame in `{name}`"))?;
        let function = module.bodies[symbol].as_ref().context("a frame's function has a body")?;
        let named: HashMap<&str, Value> =
            function.names.values.iter().map(|(value, name)| (name, value)).collect();
        let locals =
            lines.take_while(|line| line.starts_with(' ')).filter_map(|line| line.trim().split_once(" = "));
        let pairs = arguments.split(", ").filter_map(|argument| argument.split_once('=')).chain(locals);
        let is_gone = source.lines().nth(line - 1).is_some_and(|statement| statement.contains("tail_call"));
        let values = pairs.filter_map(|(name, shown)| {
            let value = *named.get(name)?;
            match shown.starts_with("<optimized out>") {
                true => (text.lines().count() < MAX_BLOCKS && !is_gone).then_some((value, None)),
                false => Some((value, Some(bits_of(function[value].ty, shown.split([' ', ')']).next()?)?))),
            }
        });
        sightings.push(Sighting { function: symbol, line, values: values.collect(), text: text.into() });
    }
    Ok(sightings)
}

/// Nothing for addresses, records, NaNs and the widest floats.
fn bits_of(ty: Type, shown: &str) -> Option<u128> {
    let bits = match ty {
        Type::F32 => shown.parse().ok().filter(|number: &f32| !number.is_nan())?.to_bits().into(),
        Type::F64 => shown.parse().ok().filter(|number: &f64| !number.is_nan())?.to_bits().into(),
        _ if !ty.is_int() => return None,
        _ if let Ok(truth) = shown.parse::<bool>() => truth.into(),
        _ if let Some(digits) = shown.strip_prefix("0x") => u128::from_str_radix(digits, 16).ok()?,
        // An `i1` that is neither must not pass for one.
        Type::I1 => return shown.parse().ok(),
        _ => shown.parse::<i128>().ok()? as u128,
    };
    Some(bits & ty.mask())
}
