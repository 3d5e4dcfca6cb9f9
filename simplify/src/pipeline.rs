//! The passes, and the order in which one function goes through them.
//!
//! `fold` and `sweep` come first, and run again only after another pass has changed something. Code that
//! another optimiser has been over gets a `glance`, and at most one light turn of those two.

use crate::alias::Aliases;
use crate::duplicate::Duplicator;
use crate::edit::Copier;
use crate::fold::Fold;
use crate::hoist::Hoister;
use crate::inline::{self, Inliner};
use crate::promote::Promote;
use crate::references::{named_symbol, unwinding_symbols};
use crate::sink::Sinker;
use crate::summary::{self, Summaries, Summary, is_forced};
use crate::sweep::Sweep;
use crate::switch::Switcher;
use crate::thread::Threader;
use crate::unbox::Unboxer;
use crate::unit::{Graph, Unit};
use crate::version::Versioner;
use crate::{Level, Options, accumulate, glance, rotate, select, share, stores, tail, widen};
use nilas_ir::debug::{ExprId, Trail};
use nilas_ir::{Effects, Function, Inline, Module, Symbol};

/// How often the passes that feed each other take their turns, and how often one follows itself.
const MAX_ROUNDS: usize = 8;
const MAX_REPEATS: usize = 3;
/// Another round is not worth its time after fewer changes than one for so many handlers.
const HANDLERS_PER_CHANGE: usize = 16;
/// A larger function is seldom copied, so its branches can wait until inlining is over.
const MAX_EARLY_SHAPED_SIZE: usize = 150;
/// No constant arguments shrink a larger function enough to be inlined.
const MAX_INLINED_SIZE: u32 = 400;
/// At the cheap level, what is inlined unasked is hardly larger than its call.
const MAX_CHEAPLY_INLINED_SIZE: u32 = 10;

#[derive(Clone, Copy, PartialEq, Eq, Debug, strum::EnumIter, strum::EnumString, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Pass {
    /// Slots to values.
    Promote,
    /// Folding, value numbering, forwarding of memory, and settled branches.
    Fold,
    /// Dead code and parameters, and empty handlers. It follows every pass that changes something.
    Sweep,
    Inline,
    /// Records in parameters to their fields.
    Unbox,
    /// Trees of comparisons to switches.
    Switch,
    /// Jump threading.
    Thread,
    /// Self tail calls to loops.
    Tail,
    /// A small function's calls of itself, inlined once.
    Unfold,
    /// If-conversion.
    Select,
    /// Loop rotation.
    Rotate,
    /// Loop counters to 64 bits.
    Widen,
    /// Constants out of the chain that carries a sum round a loop.
    Accumulate,
    /// Loop-invariant motion.
    Hoist,
    /// Invariant checks out of loops.
    Version,
    /// Dead stores.
    Stores,
    /// Work into the cold handlers that need it.
    Sink,
    /// Parameters that are never defined together into one. Only `finish` runs it.
    Share,
}

impl Options {
    pub(crate) fn runs(&self, pass: Pass) -> bool {
        let is_cheap = matches!(
            pass,
            Pass::Promote
                | Pass::Fold
                | Pass::Sweep
                | Pass::Inline
                | Pass::Unbox
                | Pass::Switch
                | Pass::Share
        );

        (self.level == Level::Full || self.level == Level::Cheap && is_cheap)
            && !self.disabled.contains(&pass)
    }
}

/// What is done to each function.
#[derive(Clone, Copy)]
pub enum Recipe<'a> {
    /// What callers should see the result of.
    Early(&'a Options),
    /// The rest, for a function that remains after all inlining.
    Late(&'a Options),
    Only(Pass),
}

/// One thread's storage.
#[derive(Default)]
pub struct Scratch {
    graph: Graph,
    aliases: Aliases,
    passes: Passes,
}

#[derive(Default)]
struct Passes {
    promote: Promote,
    fold: Fold,
    sweep: Sweep,
    inliner: Inliner,
    unboxer: Unboxer,
    switcher: Switcher,
    threader: Threader,
    duplicator: Duplicator,
    hoister: Hoister,
    versioner: Versioner,
    sinker: Sinker,
    copier: Copier,
}

/// A function on its way through, and then what the rest of the module learns of it.
pub struct Job {
    pub symbol: Symbol,
    pub body: Box<Function>,
    pub is_referenced: bool,
    pub summary: Summary,
    pub effects: Effects,
    pub references: Vec<Symbol>,
}

impl Scratch {
    pub fn unit<'a>(
        &'a mut self,
        f: &'a mut Function,
        symbol: Symbol,
        module: &'a Module,
        summaries: &'a Summaries,
    ) -> Unit<'a> {
        self.graph.forget();
        Unit {
            f,
            symbol,
            module,
            summaries,
            graph: &mut self.graph,
            aliases: &mut self.aliases,
            is_raw: false,
        }
    }

    pub fn simplify(&mut self, job: &mut Job, module: &Module, summaries: &Summaries, recipe: Recipe) {
        let Scratch { graph, aliases, passes } = self;
        graph.forget();
        aliases.reset();
        let unit = &mut Unit {
            f: &mut job.body,
            symbol: job.symbol,
            module,
            summaries,
            graph,
            aliases,
            is_raw: !module.is_optimised,
        };
        passes.inliner.reset(unit.f.insts.len());
        match recipe {
            Recipe::Early(options) if !unit.is_raw && !is_forced(module, job.symbol) && glance::run(unit) => {
                if (Run { passes, unit, options }).tidy_optimised() {
                    settle_phantoms(unit.f, 0);
                }
                return;
            }
            Recipe::Early(options) => {
                let is_copied = job.is_referenced && !job.summary.has_one_caller;
                Run { passes, unit, options }.early(if is_copied { Shaping::IfSmall } else { Shaping::Late });
            }
            Recipe::Late(options) => {
                Run { passes, unit, options }.late();
                return settle_phantoms(unit.f, 0);
            }
            Recipe::Only(pass) => {
                passes.run(unit, pass);
                passes.sweep.run(unit);
            }
        }
        let is_cheap = matches!(recipe, Recipe::Early(Options { level: Level::Cheap, .. }));
        job.references = passes.sweep.live.iter().filter_map(|value| named_symbol(&unit.f[value])).collect();
        job.references.extend(crate::references::notes(unit.f));
        job.references.extend(unwinding_symbols(unit.module, unit.symbol, unit.f));
        if job.is_referenced && (unit.is_raw || is_forced(module, job.symbol)) {
            passes.summarise(unit, &mut job.summary, is_cheap.then_some(MAX_CHEAPLY_INLINED_SIZE));
            if summary::is_exact(module, job.symbol) {
                job.summary.unused_params = summary::unused_params(unit, &passes.sweep.live);
                job.effects = summary::effects(unit);
            }
        }
        settle_phantoms(unit.f, job.summary.unused_params);
        let is_sparse = unit.f.insts.len() > 2 * passes.sweep.size + 16 && unit.is_raw;
        let will_move = job.summary.has_one_caller && job.summary.inlining.is_some();
        if !is_cheap && !will_move && is_sparse {
            passes.compact(unit, &mut job.summary);
        }
    }
}

impl Passes {
    fn run(&mut self, unit: &mut Unit, pass: Pass) -> bool {
        match pass {
            Pass::Promote => self.promote.run(unit),
            Pass::Fold => self.fold.run(unit),
            Pass::Sweep => self.sweep.run(unit),
            Pass::Inline => self.inliner.run(unit),
            Pass::Unbox => self.unboxer.run(unit),
            Pass::Switch => self.switcher.run(unit),
            Pass::Thread => self.threader.run(unit, &mut self.duplicator),
            Pass::Tail => tail::run(unit),
            Pass::Unfold => self.inliner.unfold(unit, &self.sweep.live),
            Pass::Select => select::run(unit) > 0,
            Pass::Rotate => rotate::run(unit, &mut self.duplicator),
            Pass::Widen => widen::run(unit),
            Pass::Accumulate => accumulate::run(unit),
            Pass::Hoist => self.hoister.run(unit),
            Pass::Version => self.versioner.run(unit, &mut self.duplicator),
            Pass::Stores => stores::run(unit),
            Pass::Sink => self.sinker.run(unit),
            Pass::Share => share::run(unit),
        }
    }

    fn summarise(&self, unit: &mut Unit, summary: &mut Summary, unasked_limit: Option<u32>) {
        let declaration = &unit.module[unit.symbol];
        let Some(info) = declaration.as_function() else { return };
        let limit = match info.inline {
            _ if unit.module.is_replaceable(unit.symbol) => return,
            Inline::Always => inline::MAX_FORCED_SIZE,
            Inline::Auto if let Some(limit) = unasked_limit => limit,
            _ if summary.has_one_caller => inline::ONLY_CALLED_ONCE,
            _ => MAX_INLINED_SIZE,
        };
        let inlining = summary::inlining(unit, &self.sweep.live, limit).filter(|body| !body.calls_itself);
        summary.inlining =
            inlining.map(|inlining| summary::Inlining { depth: self.inliner.depth, ..inlining });
    }

    /// Copies the function, which leaves its dead instructions and handlers behind.
    fn compact(&mut self, unit: &mut Unit, summary: &mut Summary) {
        unit.need_cfg();
        let mut copy = Function::default();
        copy.insts.reserve(self.sweep.size + self.sweep.size / 2);
        copy.handlers.reserve(unit.graph.cfg.order().len());
        self.copier.function(&mut copy, unit.f, unit.graph.cfg.order());
        if let Some(inlining) = &mut summary.inlining {
            inlining.order = copy.handlers.keys().collect();
        }
        Trail::transfer(unit.f, &mut copy, self.copier.pairs());
        *unit.f = copy;
    }
}

/// Callers pass nothing for a parameter that is not used, so it has no value to show.
fn settle_phantoms(f: &mut Function, unused_params: u32) {
    nilas_ir::debug::settle_with(f, |_, f, value| {
        let params = if unused_params == 0 { &[] } else { f.params(nilas_ir::HandlerId::ENTRY) };
        let is_unused = params
            .iter()
            .zip(0..u32::BITS)
            .any(|(&param, index)| param == value && unused_params >> index & 1 != 0);
        is_unused.then_some(ExprId::MISSING)
    });
}

/// When branches are threaded and turned into selects.
#[derive(Clone, Copy, PartialEq)]
enum Shaping {
    /// Before callers copy the function.
    IfSmall,
    /// Once all inlining is over.
    Late,
}

struct Run<'a, 'b> {
    passes: &'a mut Passes,
    unit: &'a mut Unit<'b>,
    options: &'a Options,
}

impl Run<'_, '_> {
    fn early(&mut self, shaping: Shaping) {
        if !self.unit.is_raw && !self.run(Pass::Inline) {
            self.fold();
            self.tidy_optimised();
            return;
        }
        self.promote_and_fold();
        self.run_and_sweep(Pass::Switch);
        // Optimised code has no late passes, and unboxing needs the threading.
        let is_urgent = self.unit.module.is_optimised || !self.unit.module.records.is_empty();
        for _ in 0..MAX_ROUNDS {
            // Each of these can make work for the others, and the earlier ones come first.
            if self.run(Pass::Inline) || self.passes.sweep.has_records && self.run(Pass::Unbox) {
                self.promote_and_fold();
                continue;
            }
            let is_copied = shaping == Shaping::IfSmall && self.passes.sweep.size <= MAX_EARLY_SHAPED_SIZE;
            if self.options.level == Level::Cheap || !(is_copied || is_urgent) {
                break;
            }
            if self.shape() == 0 && !self.passes.fold.found.is_unfinished {
                break;
            }
            self.fold();
        }
        self.run_and_sweep(Pass::Tail);
        if self.passes.sweep.size <= MAX_EARLY_SHAPED_SIZE && self.run(Pass::Unfold) {
            self.fold();
        }
    }

    /// Adds what an earlier optimiser leaves to a back end. Tells whether a loop was copied.
    fn tidy_optimised(&mut self) -> bool {
        self.run(Pass::Tail);
        self.run_and_sweep(Pass::Version)
    }

    fn late(&mut self) {
        let mut needs_fold = false;
        for _ in 0..MAX_ROUNDS {
            let changes = self.shape();
            needs_fold = changes > 0;
            if changes * HANDLERS_PER_CHANGE <= self.unit.graph.cfg.order().len() {
                break;
            }
            self.fold();
        }
        if self.run_and_sweep(Pass::Rotate) | self.run(Pass::Widen) | self.run(Pass::Accumulate) {
            self.fold();
            needs_fold = self.passes.fold.found.is_unfinished;
        }
        if self.run(Pass::Hoist) || needs_fold {
            self.fold();
        }
        if self.run_and_sweep(Pass::Version) {
            self.run(Pass::Hoist);
            self.fold();
        }
        if self.run(Pass::Stores) | self.run(Pass::Sink) {
            self.passes.sweep.run(self.unit);
        }
    }

    /// Removes branches, and tells about how many.
    fn shape(&mut self) -> usize {
        let threaded = if self.run_and_sweep(Pass::Thread) { self.passes.threader.count } else { 0 };
        // A select would hide a record from the unboxing that threading may allow.
        let may_select =
            self.options.runs(Pass::Select) && (threaded == 0 || self.unit.module.records.is_empty());
        threaded + if may_select { select::run(self.unit) } else { 0 }
    }

    fn run(&mut self, pass: Pass) -> bool {
        self.options.runs(pass) && self.passes.run(self.unit, pass)
    }

    fn run_and_sweep(&mut self, pass: Pass) -> bool {
        let changed = self.run(pass);
        if changed {
            self.passes.sweep.run(self.unit);
        }
        changed
    }

    fn fold(&mut self) {
        self.passes.fold.found = Default::default();
        self.run(Pass::Fold);
        self.passes.sweep.run(self.unit);
    }

    /// Folding shows where addresses lead, so that more slots can be promoted.
    fn promote_and_fold(&mut self) {
        self.run(Pass::Promote);
        self.fold();
        for _ in 0..MAX_REPEATS {
            if !self.run(Pass::Promote) {
                break;
            }
            self.fold();
        }
    }
}
