//! Turns Mach into better Mach.
//!
//! [`simplify`] works through a verified module, callees first, and gives one that can be printed, read
//! back and simplified again. [`finish`] then makes it fit for the back end, at every level. The result
//! is the same for any number of threads.

mod accumulate;
mod alias;
mod duplicate;
mod edit;
mod flatten;
mod fold;
mod glance;
mod hoist;
mod inline;
mod marks;
mod pipeline;
mod promote;
mod references;
mod rotate;
mod select;
mod share;
mod sink;
mod stores;
mod summary;
mod sweep;
mod switch;
mod tail;
mod thread;
mod unbox;
mod unit;
mod version;
mod widen;

#[cfg(feature = "rule-coverage")]
pub use fold::{forget_rule_coverage, rule_coverage};
pub use pipeline::Pass;

use nilas_ir::{Effects, Inline, Module, Symbol, SymbolKind};
use pipeline::{Job, Recipe, Scratch};
use rayon::prelude::*;
use references::References;
use std::cell::Cell;
use summary::Summaries;

#[derive(Clone, Copy, PartialEq, Eq, Debug, Default)]
pub enum Level {
    /// Nothing is simplified.
    None,
    /// Slots, folding, inlining and unboxing.
    Cheap,
    #[default]
    Full,
}

#[derive(Clone, Debug, Default)]
pub struct Options {
    pub level: Level,
    /// Passes to leave out.
    pub disabled: Vec<Pass>,
}

/// A wave with fewer instructions is not worth waking threads for.
const MIN_PARALLEL_SIZE: usize = 4000;

thread_local! {
    static SCRATCH: Cell<Option<Box<Scratch>>> = const { Cell::new(None) };
}

/// Simplifies every function, on the current rayon pool, and drops the definitions that nothing needs.
pub fn simplify(module: &mut Module, options: &Options) {
    if options.level != Level::None {
        let mut references = References::new(module);
        let needed = references.needed(module);
        let waves = references.waves(module, needed.iter());
        run_waves(module, &mut references, &waves, Recipe::Early(options));
        let needed = references.needed(module);
        references::drop_others(module, &needed);
        if options.level == Level::Full && !module.is_optimised {
            run_waves(module, &mut references, &[needed.iter().collect()], Recipe::Late(options));
        }
    }
}

/// Runs each of these passes once over every function.
pub fn run_passes(module: &mut Module, passes: &[Pass]) {
    for &pass in passes {
        let mut references = References::new(module);
        let waves = references.waves(module, module.symbols());
        run_waves(module, &mut references, &waves, Recipe::Only(pass));
    }
}

/// Turns the records that remain into scalars and memory, then shares parameters.
pub fn finish(module: &mut Module, options: &Options) {
    let (has_records, summaries) = (!module.records.is_empty(), Summaries::new());
    for symbol in module.symbols() {
        let Some(mut body) = module.bodies[symbol].take() else { continue };
        with_scratch(module, symbol, |scratch| {
            let unit = &mut scratch.unit(&mut body, symbol, module, &summaries);
            if has_records {
                flatten::run(unit);
            }
            if options.runs(Pass::Share) {
                share::run(unit);
            }
        });
        module.bodies[symbol] = Some(body);
    }
    if has_records {
        flatten::flatten_declarations(module);
    }
    // The back end can use this memory.
    SCRATCH.take();
}

/// A panic takes the thread's scratch with it, so that no later module meets it half changed.
fn with_scratch(module: &Module, symbol: Symbol, work: impl FnOnce(&mut Scratch)) {
    let mut scratch = SCRATCH.take().unwrap_or_default();
    nilas_ir::working_on(module.name(symbol), || work(&mut scratch));
    SCRATCH.set(Some(scratch));
}

fn run_waves(module: &mut Module, references: &mut References, waves: &[Vec<Symbol>], recipe: Recipe) {
    let mut summaries = Summaries::new();
    let mut functions = module.symbols().filter_map(|symbol| module[symbol].as_function());
    let has_hints = functions.any(|info| matches!(info.inline, Inline::Hint | Inline::Always));
    for symbol in module.symbols() {
        summaries[symbol].has_one_caller = references.has_one_caller(symbol);
        summaries[symbol].is_presumed_helper = !has_hints && references.has_few_callers(module, symbol);
    }
    for wave in waves {
        let job = |&symbol: &Symbol| {
            Some(Job {
                symbol,
                body: module.bodies[symbol].take()?,
                is_referenced: references.is_referenced(module, symbol),
                summary: summaries[symbol].clone(),
                effects: Effects::default(),
                references: std::mem::take(&mut references.of[symbol]),
            })
        };
        let mut jobs: Vec<Job> = wave.iter().filter_map(job).collect();
        let work = |job: &mut Job| {
            with_scratch(module, job.symbol, |scratch| scratch.simplify(job, module, &summaries, recipe))
        };
        if jobs.iter().map(|job| job.body.insts.len()).sum::<usize>() < MIN_PARALLEL_SIZE {
            jobs.iter_mut().for_each(work);
        } else {
            jobs.par_iter_mut().for_each(work);
        }
        for job in jobs {
            if let (SymbolKind::Function(info), Recipe::Early(_)) = (&mut module[job.symbol].kind, recipe) {
                info.effects = info.effects.and(job.effects);
            }
            module.bodies[job.symbol] = Some(job.body);
            summaries[job.symbol] = job.summary;
            references.of[job.symbol] = job.references;
        }
    }
}
