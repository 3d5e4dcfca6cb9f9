//! Replaces calls by the bodies of their callees, which are already simplified.
//!
//! `inline always` yields only to the limits on depth and size. Otherwise a hot call is inlined if its
//! callee is small, given the constant arguments, or has few other callers or none. A small function's
//! calls of itself are inlined once, which halves their number.

use crate::edit::{self, Copier};
use crate::marks::Marks;
use crate::summary::{self, CALL_COST, Inlining};
use crate::unit::{Unit, direct_callee};
use nilas_ir::{
    Access, CallId, CallSite, Edge, Function, HandlerId, Inline, Inst, Op, Passing, Slot, Symbol, Type, Value,
};
use smallvec::SmallVec;

/// Sizes up to which a callee is inlined.
const SMALL: u32 = 50;
const SMALL_IN_LOOP: u32 = 80;
const HINTED: u32 = 80;
/// The same in a loop, for a presumed helper. It has few calls, and so will have few copies.
const HELPER_IN_LOOP: u32 = 250;
/// The same for a callee's only call, in a loop and elsewhere.
pub const ONLY_CALLED_ONCE: u32 = 3000;
const RUN_ONCE: u32 = 300;
/// A function that is unfolded grows by at most this much.
const UNFOLDED_GROWTH: u32 = 120;
/// What a pointer to a slot saves, as the slot may then be promoted.
const SLOT_ARGUMENT: u32 = 10;
/// A caller grows by at most this much, plus twice its size.
const GROWTH: u32 = 8000;
/// Even for `inline always`, a callee is no larger than this, and a caller grows by no more than that.
pub const MAX_FORCED_SIZE: u32 = 20_000;
const MAX_GROWTH: u32 = 200_000;
const MAX_DEPTH: u32 = 12;
const MAX_FORCED_DEPTH: u32 = 64;
/// A larger frame is not added to a caller, which may be recursive.
const MAX_FRAME_BYTES: u64 = 512;

#[derive(Default)]
pub struct Inliner {
    copier: Copier,
    sites: Vec<Site>,
    /// How much the function has grown, and may grow.
    growth: u32,
    budget: u32,
    /// How deeply calls have been inlined into the function.
    pub depth: u32,
}

#[derive(Clone, Copy)]
struct Site {
    handler: HandlerId,
    index: usize,
    callee: Symbol,
}

impl Site {
    fn call(&self, f: &Function) -> Value {
        f.body(self.handler)[self.index]
    }

    fn call_site<'f>(&self, f: &'f Function) -> &'f CallSite {
        &f.calls[f[self.call(f)].get::<CallId>()]
    }

    fn is_cold(&self, unit: &Unit) -> bool {
        unit.graph.coldness.is_cold(self.handler)
            || unit.module.call_effects(unit.f, self.call(unit.f)).is_cold
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Round {
    First,
    Later,
}

impl Inliner {
    /// Starts on a function of this size.
    pub fn reset(&mut self, size: usize) {
        (self.growth, self.depth) = (0, 0);
        self.budget = (GROWTH as usize + 2 * size).min(MAX_GROWTH as usize) as u32;
    }

    pub fn run(&mut self, unit: &mut Unit) -> bool {
        self.find_calls(unit, may_be_accepted);
        if self.sites.is_empty() {
            return false;
        }
        unit.need_coldness();
        let mut sites = std::mem::take(&mut self.sites);
        // A call that came with an inlined body has other copies.
        let round = if self.growth == 0 { Round::First } else { Round::Later };
        sites.retain(|site| self.accepts(unit, site, round));
        self.sites = sites;
        let (module, summaries) = (unit.module, unit.summaries);
        self.inline_sites(unit, |callee| {
            module.bodies[callee].as_deref().zip(summaries[callee].inlining.as_ref())
        })
    }

    /// Inlines a small function's hot calls of itself, but not those that come with the copies.
    pub fn unfold(&mut self, unit: &mut Unit, live: &Marks) -> bool {
        self.find_calls(unit, |unit, call, _| unit.f.calls[unit.f[call].get::<CallId>()].heap().is_none());
        let is_recursive = self.sites.iter().any(|site| site.callee == unit.symbol);
        let own = unit.module[unit.symbol].as_function().filter(|_| is_recursive);
        if own.is_none_or(|own| own.inline == Inline::Never) || !summary::is_exact(unit.module, unit.symbol) {
            return false;
        }
        // With no slots, two levels in one frame take no more stack than they did in two.
        let Some(body) = summary::inlining(unit, live, SMALL).filter(|body| body.frame_bytes == 0) else {
            return false;
        };
        unit.need_coldness();
        self.sites.retain(|site| !site.is_cold(unit));
        // Beside a function that was too large to inline, the calls that are saved would count for little.
        let is_unfit = |site: &Site| {
            site.callee != unit.symbol
                || site.call_site(unit.f).inline == Inline::Never
                || !is_fit(unit, site)
        };
        if self.sites.iter().any(is_unfit)
            || !(1..=UNFOLDED_GROWTH).contains(&(self.sites.len() as u32 * body.size))
        {
            return false;
        }
        nilas_ir::debug::settle(unit.f);
        let original = unit.f.clone();
        self.inline_sites(unit, |_| Some((&original, &body)))
    }

    fn inline_sites<'a>(
        &mut self,
        unit: &mut Unit,
        body_of: impl Fn(Symbol) -> Option<(&'a Function, &'a Inlining)>,
    ) -> bool {
        // From the last, so that each split moves only the instructions up to the next call.
        for site in self.sites.iter().rev() {
            let (callee, summary) = body_of(site.callee).expect("an accepted callee has a body");
            inline(unit, &mut self.copier, site, callee, &summary.order);
        }
        if !self.sites.is_empty() {
            unit.graph.forget();
            unit.aliases.forget();
            unit.need_cfg();
            unit.f.resolve_aliases();
        }
        !self.sites.is_empty()
    }

    fn find_calls(&mut self, unit: &mut Unit, is_wanted: impl Fn(&Unit, Value, Symbol) -> bool) {
        unit.need_cfg();
        self.sites.clear();
        let f = &*unit.f;
        for &handler in unit.graph.cfg.order().iter().filter(|_| !f.calls.is_empty()) {
            for (index, &value) in f.body(handler).iter().enumerate() {
                if f[value].op == Op::Call
                    && let Some(callee) = direct_callee(f, value)
                    && is_wanted(unit, value, callee)
                {
                    self.sites.push(Site { handler, index, callee });
                }
            }
        }
    }

    fn accepts(&mut self, unit: &mut Unit, site: &Site, round: Round) -> bool {
        let (f, summary) = (&*unit.f, &unit.summaries[site.callee]);
        let (call, call_site) = (site.call(f), site.call_site(f));
        let (Some(callee), Some(body)) = (unit.module[site.callee].as_function(), &summary.inlining) else {
            return false;
        };
        let is_cold = site.is_cold(unit);
        let is_only_call = summary.has_one_caller && round == Round::First;
        let is_in_loop = unit.graph.loops.innermost(site.handler).is_some();
        let limit = match if call_site.inline == Inline::Auto { callee.inline } else { call_site.inline } {
            Inline::Always if body.depth < MAX_FORCED_DEPTH => None,
            Inline::Always | Inline::Never => return false,
            _ if is_cold || body.depth >= MAX_DEPTH || body.frame_bytes > MAX_FRAME_BYTES => return false,
            _ if is_only_call && is_in_loop => Some(ONLY_CALLED_ONCE),
            _ if is_only_call => Some(RUN_ONCE),
            _ if round == Round::First && is_in_loop && summary.is_presumed_helper => Some(HELPER_IN_LOOP),
            Inline::Hint => Some(HINTED),
            _ if round == Round::First && is_in_loop => Some(SMALL_IN_LOOP),
            _ => Some(SMALL),
        };
        let room = if limit.is_some() { self.budget } else { MAX_GROWTH };
        let is_accepted = limit.is_none_or(|limit| body.size <= limit.saturating_add(savings(f, call, body)))
            && self.growth + body.size < room
            && is_fit(unit, site);
        if is_accepted {
            self.growth += body.size + 1;
            self.depth = self.depth.max(body.depth + 1);
        }
        is_accepted
    }
}

/// Whether the callee's code would mean the same in the place of this call.
fn is_fit(unit: &Unit, site: &Site) -> bool {
    let call_site = site.call_site(unit.f);
    let [callee, caller] = [site.callee, unit.symbol].map(|symbol| unit.module[symbol].as_function());
    callee.zip(caller).is_some_and(|(callee, caller)| {
        call_site.signature == callee.signature
            && caller.signature.convention == callee.signature.convention
            && call_site.catch.is_none()
            && (callee.stack_protector.is_none() || caller.stack_protector.is_some())
            && callee.personality.is_none_or(|personality| caller.personality == Some(personality))
            && callee.features.iter().all(|feature| caller.features.contains(feature))
    })
}

fn inline(unit: &mut Unit, copier: &mut Copier, site: &Site, callee: &Function, order: &[HandlerId]) {
    unit.is_raw = true;
    let f = &mut *unit.f;
    let (call, signature) = (site.call(f), site.call_site(f).signature.clone());
    let rest = edit::split(f, site.handler, site.index);
    let results: SmallVec<[Value; 2]> = signature.results.iter().map(|r| f.add_param(rest, r.ty)).collect();
    let mut args: SmallVec<[Value; 8]> = f.operands(call)[1..].into();
    for (arg, param) in args.iter_mut().zip(&signature.params) {
        let slot = match param.passing {
            Passing::Struct(id) => {
                Slot { size: unit.module.layouts[id].size, align: unit.module.layouts[id].align }
            }
            Passing::StackCopy { size, align_log2 } => Slot { size: size.into(), align: 1 << align_log2 },
            _ => continue,
        };
        *arg = pass_copy(f, site.handler, *arg, slot);
    }
    let first_call = f.calls.len();
    let (first_copy, position) = (f.insts.next_key(), f.position(call));
    let entry = copier.function(f, callee, order);
    nilas_ir::debug::Trail::inline(f, callee, position, first_copy, copier.pairs());
    f.calls.values_mut().skip(first_call).for_each(|site| site.may_reuse_frame = false);
    let edge = Edge::new(entry, f.list(&args));
    edit::bind_params(f, &edge);
    edit::retain_params(f, entry, |_| false);
    f[site.handler].edges[0].target = entry;
    for handler in (entry.as_u32()..f.handlers.len() as u32).map(HandlerId::from_u32) {
        if let Inst { op: Op::Return, list, .. } = f[f.exit(handler)] {
            edit::set_jump(f, handler, Edge::new(rest, list));
        }
    }
    replace_results(f, rest, &results);
}

/// What can be told without the graph's analyses.
fn may_be_accepted(unit: &Unit, call: Value, callee: Symbol) -> bool {
    let summary = &unit.summaries[callee];
    summary.inlining.as_ref().is_some_and(|body| {
        let limit = if summary.is_presumed_helper { HELPER_IN_LOOP } else { SMALL_IN_LOOP.max(HINTED) };
        summary.has_one_caller
            || body.size <= limit.saturating_add(savings(unit.f, call, body))
            || unit.f.calls[unit.f[call].get::<CallId>()].inline == Inline::Always
            || summary::is_forced(unit.module, callee)
    })
}

fn savings(f: &Function, call: Value, body: &Inlining) -> u32 {
    let saved = |(&arg, &by_constant): (&Value, &u32)| match f[arg].op {
        Op::Slot => SLOT_ARGUMENT,
        op if op.is_constant() => by_constant + 1,
        Op::Record => SLOT_ARGUMENT + by_constant,
        _ => 1,
    };
    f.operands(call)[1..].iter().zip(&body.savings).map(saved).fold(CALL_COST, u32::saturating_add)
}

/// The callee's own copy of an argument that is passed by value.
fn pass_copy(f: &mut Function, handler: HandlerId, original: Value, slot: Slot) -> Value {
    let id = f.slots.push(slot);
    let copy = f.constant(Inst::new(Op::Slot, Type::PTR, &[]).with(id));
    let size = f.int(Type::I64, slot.size.into());
    edit::add_last(f, handler, Inst::new(Op::Copy, Type::VOID, &[copy, original, size]).with(Access::PLAIN));
    copy
}

/// Takes away the call that opens a handler, whose parameters are its results now.
fn replace_results(f: &mut Function, rest: HandlerId, results: &[Value]) {
    let call = f.body(rest)[0];
    match *results {
        [only] => edit::replace(f, call, only),
        _ => edit::remove(f, call),
    }
    if results.len() > 1 {
        for index in 1..f.body(rest).len() {
            let value = f.body(rest)[index];
            if f[value].op == Op::Result && f[value].args[0] == call {
                edit::replace(f, value, results[f[value].get::<i64>() as usize]);
            }
        }
    }
}
