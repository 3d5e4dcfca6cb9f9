//! What callers know of a function once it is simplified: its size, its effects, what it refers to.

use crate::alias::{Exposure, Location, Root};
use crate::marks::Marks;
use crate::unit::{Unit, direct_callee, is_free};
use cranelift_entity::SecondaryMap;
use nilas_ir::{
    Access, Effects, Function, HandlerId, Inline, Linkage, Module, Op, Passing, Region, Symbol, Traits, Value,
};

/// A call's cost, beside its arguments, in instructions.
pub const CALL_COST: u32 = 5;

pub type Summaries = SecondaryMap<Symbol, Summary>;

#[derive(Clone, Default)]
pub struct Summary {
    /// One direct call is the only reference to it, so inlining that call removes it.
    pub has_one_caller: bool,
    /// It is local and has few calls, in a module whose front end does not say what to inline.
    pub is_presumed_helper: bool,
    /// A bit for each of the first parameters that it ignores.
    pub unused_params: u32,
    /// `None` until it is simplified, and if it can never be inlined.
    pub inlining: Option<Inlining>,
}

#[derive(Clone, Default)]
pub struct Inlining {
    /// About how many machine instructions it takes.
    pub size: u32,
    pub frame_bytes: u64,
    /// How deeply other functions were inlined into it.
    pub depth: u32,
    pub calls_itself: bool,
    /// For each parameter, about how much of `size` a constant argument would save.
    pub savings: Vec<u32>,
    /// Its handlers, each after its dominators.
    pub order: Vec<HandlerId>,
}

/// Whether the body here is the very code that will run.
pub fn is_exact(module: &Module, symbol: Symbol) -> bool {
    matches!(module[symbol].linkage, Linkage::Local | Linkage::Private | Linkage::Export)
        && !module.is_replaceable(symbol)
}

/// Whether every call of it is to be inlined.
pub fn is_forced(module: &Module, symbol: Symbol) -> bool {
    module[symbol].as_function().is_some_and(|info| info.inline == Inline::Always)
}

pub fn unused_params(unit: &Unit, live: &Marks) -> u32 {
    let Some(info) = unit.module[unit.symbol].as_function() else { return 0 };
    let params = unit.f.params(HandlerId::ENTRY).iter().zip(&info.signature.params).zip(0..u32::BITS);
    let unused =
        params.filter(|&((&value, param), _)| !live.contains(value) && param.passing == Passing::Direct);
    unused.map(|(_, index)| 1 << index).sum()
}

#[inline]
pub fn cost(f: &Function, value: Value) -> u32 {
    match f[value].op {
        Op::Call | Op::Asm => CALL_COST + f.operands(value).len() as u32,
        Op::Copy | Op::Move | Op::Fill => 3,
        Op::Switch => 2 + f.cases[f[value].get::<nilas_ir::CasesId>()].len().min(64) as u32,
        Op::Return => 0,
        op => (!is_free(op)).into(),
    }
}

/// `None` if the function depends on having a frame of its own.
pub fn inlining(unit: &mut Unit, live: &Marks, limit: u32) -> Option<Inlining> {
    let info = unit.module[unit.symbol].as_function()?;
    if info.signature.fixed_params.is_some() || info.effects.returns_twice {
        return None;
    }
    unit.need_cfg();
    let (f, order) = (&*unit.f, unit.graph.cfg.order());
    let mut summary = Inlining::default();
    for &value in order.iter().flat_map(|&handler| f.body(handler)) {
        let is_bound = match f[value].op {
            Op::Call => {
                summary.calls_itself |= direct_callee(f, value) == Some(unit.symbol);
                unit.module.call_effects(f, value).returns_twice
            }
            Op::Alloca | Op::StackSave | Op::StackRestore | Op::FrameAddress | Op::ReturnAddress => true,
            Op::VaStart | Op::JumpIndirect | Op::TailCall => true,
            _ => false,
        };
        summary.size += cost(f, value);
        if is_bound || summary.size > limit {
            return None;
        }
    }
    for value in live.iter() {
        match f[value].op {
            Op::Label => return None,
            Op::Slot => {
                let slot = f.slots[f[value].get::<nilas_ir::SlotId>()];
                summary.frame_bytes = summary.frame_bytes.saturating_add(slot.size);
            }
            _ => {}
        }
    }
    summary.savings = savings(unit);
    summary.order = unit.graph.cfg.order().to_vec();
    Some(summary)
}

/// A constant saves what uses it, about half of what a branch on it governs, and an indirect call.
fn savings(unit: &mut Unit) -> Vec<u32> {
    const KNOWN_CALLEE: u32 = 60;
    unit.need_dominators();
    let (f, graph) = (&*unit.f, &*unit.graph);
    let params = &f.params(HandlerId::ENTRY)[..f.params(HandlerId::ENTRY).len().min(16)];
    // The parameter that a value follows from, with constants alone.
    let source = |mut value: Value| {
        for _ in 0..4 {
            match *f.operands(value) {
                _ if f[value].op.is(Traits::READS) => return None,
                [first] => value = first,
                [first, second] if f[second].op.is_constant() => value = first,
                _ => break,
            }
        }
        params.iter().position(|&param| param == value)
    };
    let mut sizes = vec![0];
    for &handler in graph.dominators.preorder() {
        sizes.push(sizes[sizes.len() - 1] + f.body(handler).iter().map(|&value| cost(f, value)).sum::<u32>());
    }
    let governed = |edge: &nilas_ir::Edge| {
        let span = graph.dominators.span(edge.target);
        let is_own = graph.cfg.predecessors(edge.target).len() == 1;
        if is_own { sizes[span.end as usize] - sizes[span.start as usize] } else { 0 }
    };
    let mut savings = vec![0u32; params.len()];
    for &handler in graph.cfg.order() {
        for &value in f.body(handler) {
            let (subject, saved) = match f[value].op {
                Op::Call => (f.operands(value)[0], KNOWN_CALLEE),
                Op::Branch => {
                    (f[value].args[0], 1 + f[handler].edges.iter().map(governed).min().unwrap_or(0))
                }
                Op::Switch => (
                    f[value].args[0],
                    cost(f, value) + f[handler].edges.iter().map(governed).sum::<u32>() / 2,
                ),
                _ => (value, cost(f, value)),
            };
            if let Some(index) = source(subject) {
                savings[index] = savings[index].saturating_add(saved);
            }
        }
    }
    savings
}

/// What a call of the function may do.
pub fn effects(unit: &mut Unit) -> Effects {
    unit.need_cfg();
    let (f, cfg) = (&*unit.f, &unit.graph.cfg);
    let returns = |&handler: &HandlerId| matches!(f[f.exit(handler)].op, Op::Return | Op::TailCall);
    let mut effects = Effects {
        reads: Region::Nothing,
        writes: Region::Nothing,
        always_returns: !cfg.has_cycle(),
        never_returns: !cfg.order().iter().any(returns),
        ..Effects::default()
    };
    for &value in cfg.order().iter().flat_map(|&handler| f.body(handler)) {
        let own = effects_of(unit, value);
        effects.reads = widest(effects.reads, own.reads);
        effects.writes = widest(effects.writes, own.writes);
        effects.always_returns &= own.always_returns;
        if effects.writes == Region::Everything {
            return Effects { never_returns: effects.never_returns, ..Effects::default() };
        }
    }
    Effects { always_returns: effects.always_returns && !effects.never_returns, ..effects }
}

fn effects_of(unit: &Unit, value: Value) -> Effects {
    let (f, inst) = (&*unit.f, &unit.f[value]);
    let through = |pointer: Value| match Location::object(f, pointer).root {
        Root::Slot(_) => Region::Nothing,
        Root::Opaque(root) if f.params(HandlerId::ENTRY).iter().take(16).any(|&p| p == root) => {
            Region::Arguments
        }
        _ => Region::Everything,
    };
    let accessed = |operand: usize| match (through(inst.args[operand]), inst.get::<Access>().class) {
        (Region::Everything, class) if class != nilas_ir::AliasClass::ALL => Region::Class(class),
        (region, _) => region,
    };
    let (reads, writes) = match inst.op {
        Op::Load if inst.get::<Access>().is_plain() => (accessed(0), Region::Nothing),
        Op::Store | Op::Fill if inst.get::<Access>().is_plain() => (Region::Nothing, accessed(0)),
        Op::Copy | Op::Move if inst.get::<Access>().is_plain() => (accessed(1), accessed(0)),
        Op::Call | Op::TailCall => {
            let called = unit.module.call_effects(f, value);
            let pointers = f.operands(value)[1..]
                .iter()
                .filter(|&&arg| matches!(f[arg].ty, nilas_ir::Type::PTR | nilas_ir::Type::REF));
            let passed = pointers.map(|&arg| through(arg)).fold(Region::Private, widest);
            let [reads, writes] =
                [called.reads, called.writes].map(|r| if r == Region::Arguments { passed } else { r });
            return Effects { reads, writes, ..called };
        }
        Op::ThrowJump | Op::GetPinned | Op::CurrentAddress => return Effects::default(),
        Op::Trap => return Effects { reads: Region::Nothing, writes: Region::Nothing, ..Effects::default() },
        op if inst.has_effect() && !op.is(Traits::EXIT) => return Effects::default(),
        _ => (Region::Nothing, Region::Nothing),
    };
    Effects { reads, writes, always_returns: true, ..Effects::default() }
}

fn widest(a: Region, b: Region) -> Region {
    match (a, b) {
        (Region::Nothing, other) | (other, Region::Nothing) => other,
        (Region::Private, other) | (other, Region::Private) => other,
        _ if a == b => a,
        _ => Region::Everything,
    }
}

/// Whether no callee can see the frame.
pub fn has_private_frame(unit: &mut Unit) -> bool {
    unit.need_cfg();
    unit.aliases.update(unit.f);
    let f = &*unit.f;
    let is_in_frame =
        |param: &nilas_ir::Param| matches!(param.passing, Passing::Struct(_) | Passing::StackCopy { .. });
    let exposes = |&value: &Value| match f[value].op {
        Op::Call => unit.module.call_effects(f, value).returns_twice,
        op => matches!(op, Op::Alloca | Op::VaStart | Op::FrameAddress),
    };
    unit.aliases.worst != Exposure::Escaped
        && unit.module[unit.symbol]
            .as_function()
            .is_some_and(|info| !info.signature.params.iter().any(is_in_frame))
        && !unit.graph.cfg.order().iter().flat_map(|&handler| f.body(handler)).any(exposes)
}
