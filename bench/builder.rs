//! Times a generated module on its way through the builder, and through its own text.
//!
//! `cargo bench --bench builder [FUNCTIONS]` prints the best of a few rounds, on one thread. The functions
//! are what a simple front end makes: variables, loops, checked arithmetic, bounds checks and calls.

use nilas::ir::{Checked, FunctionBuilder, IntCond, Linkage, Module, Signature, Symbol, Type, Value, text};
use nilas::{Language, Level, Options, Result};
use std::num::NonZeroUsize;
use std::time::Instant;

const DEFAULT_FUNCTIONS: usize = 2000;
const LOOPS_PER_FUNCTION: usize = 6;
const ROUNDS: usize = 5;

fn main() -> Result<()> {
    let functions = std::env::args().find_map(|word| word.parse().ok()).unwrap_or(DEFAULT_FUNCTIONS);
    let source = text::print(&build(functions)?);
    let instructions = source.lines().filter(|line| line.starts_with(' ')).count();
    println!("{functions} functions, {instructions} instructions, {} bytes of text\n", source.len());
    println!("| Level | From | Module, ms | Compile, ms | Both, ns per instruction |\n|---|---|---|---|---|");
    nilas::with_threads(NonZeroUsize::MIN, || {
        for level in [Level::O0, Level::O2] {
            let options = Options { level, ..Options::default() };
            let built = best_times(|| build(functions), &options)?;
            let read = best_times(|| nilas::read_for(&source, Language::Mach, &options), &options)?;
            for (from, Times { module, compile }) in [("builder", built), ("text", read)] {
                let each = (module + compile) * 1e6 / instructions as f64;
                println!("| {level:?} | {from} | {module:.1} | {compile:.1} | {each:.0} |");
            }
        }
        Ok(())
    })
}

/// In milliseconds.
struct Times {
    module: f64,
    compile: f64,
}

fn best_times(make: impl Fn() -> Result<Module>, options: &Options) -> Result<Times> {
    let mut best = Times { module: f64::INFINITY, compile: f64::INFINITY };
    for _ in 0..ROUNDS {
        let start = Instant::now();
        let module = make()?;
        let made = Instant::now();
        std::hint::black_box(nilas::compile(module, options)?);
        best.compile = best.compile.min(made.elapsed().as_secs_f64() * 1e3);
        best.module = best.module.min((made - start).as_secs_f64() * 1e3);
    }
    Ok(best)
}

/// Never inlined, so that a profile shows it.
#[inline(never)]
fn build(functions: usize) -> Result<Module> {
    let mut module = Module::default();
    let signature = Signature::new(&[Type::PTR, Type::I64], &[Type::I64]);
    let mut callee = module.import_function("first", signature.clone())?;
    for number in 0..functions {
        let symbol = module.declare_function(&format!("f{number}"), signature.clone(), Linkage::Export)?;
        define(FunctionBuilder::new(&mut module, symbol), callee)?;
        callee = symbol;
    }
    Ok(module)
}

/// Sums over an array several times, each in its own way, and gives -1 if a check fails.
fn define(mut builder: FunctionBuilder<&mut Module>, callee: Symbol) -> Result<()> {
    let (items, length) = (builder.param(0), builder.param(1));
    let (total, failure) = (builder.variable(Type::I64), builder.cold_handler(&[]));
    builder.set(total, 0);
    for step in (1..).take(LOOPS_PER_FUNCTION) {
        let add_item = |builder: &mut FunctionBuilder<&mut Module>, index: Value| {
            let neighbour = builder.xor(index, step);
            builder.check_bounds(neighbour, length, failure);
            let address = builder.index(items, neighbour, 8);
            let item = builder.load(Type::I64, address);
            let scaled = builder.checked(Checked::Mul, item, 2 * step + 1, failure);
            let before = builder.get(total);
            let sum = builder.checked(Checked::Add, before, scaled, failure);
            builder.store(address, sum);
            builder.set(total, sum);
        };
        count_up_to(&mut builder, length, add_item);
        let so_far = builder.get(total);
        let adjusted = builder.call(callee, &[items, so_far]);
        builder.set(total, adjusted);
    }
    let result = builder.get(total);
    builder.ret(&[result]);
    builder.switch_to(failure);
    let failed = builder.int(Type::I64, -1);
    builder.ret(&[failed]);
    builder.define()
}

fn count_up_to(
    builder: &mut FunctionBuilder<&mut Module>,
    end: Value,
    body: impl FnOnce(&mut FunctionBuilder<&mut Module>, Value),
) {
    let counter = builder.variable(Type::I64);
    let [head, inside, after] = [(); 3].map(|()| builder.handler(&[]));
    builder.set(counter, 0);
    builder.jump(head);
    builder.switch_to(head);
    let index = builder.get(counter);
    let goes_on = builder.icmp(IntCond::Slt, index, end);
    builder.branch(goes_on, inside, after);
    builder.switch_to(inside);
    body(builder, index);
    let next = builder.add(index, 1);
    builder.set(counter, next);
    builder.jump(head);
    builder.switch_to(after);
}
