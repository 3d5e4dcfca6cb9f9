//! Which symbols refer to which: what the module needs, and in what order to simplify it.

use crate::unit::direct_callee;
use cranelift_entity::{EntitySet, SecondaryMap};
use nilas_ir::{
    Function, Inline, Inst, Label, Linkage, Module, Op, Piece, Place, Symbol, SymbolKind, Visibility,
};
use rustc_hash::FxHashMap;

/// Callers do not wait for a function with more instructions than this, unless it is likely to be inlined.
const MAX_AWAITED_SIZE: usize = 800;

const FEW_CALLS: u32 = 8;

pub struct References {
    pub of: SecondaryMap<Symbol, Vec<Symbol>>,
    /// The symbols that the outside may need.
    roots: Vec<Symbol>,
    uses: SecondaryMap<Symbol, Uses>,
}

#[derive(Clone, Copy, Default)]
struct Uses {
    referrers: u32,
    calls: u32,
}

#[inline]
pub fn named_symbol(inst: &Inst) -> Option<Symbol> {
    match inst.op {
        Op::Symbol | Op::ThreadLocal | Op::TypeId => Some(inst.get()),
        Op::Label => Some(inst.get::<Label>().function),
        _ => None,
    }
}

/// The symbols that a function's table of calls may name.
pub fn unwinding_symbols(module: &Module, symbol: Symbol, f: &Function) -> impl Iterator<Item = Symbol> {
    let personality = module[symbol].as_function().and_then(|info| info.personality);
    let sites = personality.into_iter().flat_map(|_| f.calls.values());
    sites.flat_map(|site| site.caught_types()).chain(personality)
}

/// The data that stack maps may point to.
pub fn notes(f: &Function) -> impl Iterator<Item = Symbol> {
    f.calls.values().filter_map(|site| site.safepoint.as_ref()?.note)
}

fn is_droppable(module: &Module, symbol: Symbol) -> bool {
    let declaration = &module[symbol];
    let is_optional =
        declaration.linkage.is_local() || matches!(declaration.linkage, Linkage::Shared | Linkage::Available);
    is_optional && !declaration.is_kept && !declaration.is_retained
}

fn declared_references(kind: &SymbolKind) -> Vec<Symbol> {
    let places = |piece: &Piece| match *piece {
        Piece::Address { target, .. } => [Some(target), None],
        Piece::Distance { to, from, .. } => [Some(to), Some(from)],
        _ => [None, None],
    };
    let symbol = |place| match place {
        Place::Symbol(symbol) | Place::Label(Label { function: symbol, .. }) => symbol,
    };
    match kind {
        SymbolKind::Function(_) => Vec::new(),
        SymbolKind::Data(data) => data.pieces.iter().flat_map(places).flatten().map(symbol).collect(),
        SymbolKind::Alias { target: other, .. } | SymbolKind::Resolved { resolver: other } => vec![*other],
    }
}

impl References {
    pub fn new(module: &Module) -> References {
        let hooks = module.constructors.iter().chain(&module.destructors).map(|hook| hook.function);
        let allocators = module.records.values().filter_map(|record| record.allocator);
        let exported = module.symbols().filter(|&symbol| !is_droppable(module, symbol));
        let roots = hooks.chain(allocators).chain(module.runtime.implied_callees()).chain(exported).collect();
        let mut references = References { of: SecondaryMap::new(), roots, uses: SecondaryMap::new() };
        for symbol in module.symbols() {
            references.of[symbol] = match &module.bodies[symbol] {
                Some(body) => references.scan(body, unwinding_symbols(module, symbol, body).collect()),
                None => declared_references(&module[symbol].kind),
            };
        }
        for &target in references.of.values().flatten().chain(&references.roots) {
            references.uses[target].referrers += 1;
        }
        references
    }

    fn scan(&mut self, f: &Function, mut symbols: Vec<Symbol>) -> Vec<Symbol> {
        for (value, inst) in &f.insts {
            if let Some(symbol) = named_symbol(inst) {
                symbols.push(symbol);
            } else if matches!(inst.op, Op::Call | Op::TailCall)
                && let Some(callee) = direct_callee(f, value)
            {
                self.uses[callee].calls += 1;
            }
        }
        symbols.extend(notes(f));
        symbols
    }

    pub fn has_one_caller(&self, symbol: Symbol) -> bool {
        matches!(self.uses[symbol], Uses { referrers: 1, calls: 1 })
    }

    pub fn has_few_callers(&self, module: &Module, symbol: Symbol) -> bool {
        let Uses { referrers, calls } = self.uses[symbol];
        is_droppable(module, symbol) && (referrers..=FEW_CALLS).contains(&calls)
    }

    /// Whether a function of the module might call it.
    pub fn is_referenced(&self, module: &Module, symbol: Symbol) -> bool {
        self.uses[symbol].referrers > u32::from(!is_droppable(module, symbol))
    }

    /// The symbols that the roots reach. A COMDAT group is needed whole or not at all.
    pub fn needed(&self, module: &Module) -> EntitySet<Symbol> {
        let mut groups: FxHashMap<&str, Vec<Symbol>> = FxHashMap::default();
        for symbol in module.symbols() {
            if let Some(group) = &module[symbol].group {
                groups.entry(group).or_default().push(symbol);
            }
        }
        let (mut needed, mut pending) = (EntitySet::new(), self.roots.clone());
        while let Some(symbol) = pending.pop() {
            if needed.insert(symbol) {
                pending.extend(&self.of[symbol]);
                pending.extend(
                    module[symbol]
                        .group
                        .as_deref()
                        .and_then(|group| groups.remove(group))
                        .unwrap_or_default(),
                );
            }
        }
        needed
    }

    /// The functions among `chosen`, in groups. Each comes after those that it refers to, except in
    /// cycles and for large ones.
    pub fn waves(&self, module: &Module, chosen: impl Iterator<Item = Symbol>) -> Vec<Vec<Symbol>> {
        let is_awaited = |symbol: Symbol| {
            module.bodies[symbol].as_ref().is_none_or(|body| body.insts.len() <= MAX_AWAITED_SIZE)
                || self.has_one_caller(symbol)
                || module[symbol].as_function().is_some_and(|info| info.inline == Inline::Always)
        };
        // How many waves must pass before a symbol is ready; 0 while it is on the stack.
        let mut ready: SecondaryMap<Symbol, Option<usize>> = SecondaryMap::new();
        let mut waves: Vec<Vec<Symbol>> = Vec::new();
        let mut stack: Vec<(Symbol, std::slice::Iter<Symbol>)> = Vec::new();
        // Starting from the large ones breaks a cycle at a call that would not be inlined anyway.
        let mut starts: Vec<Symbol> = chosen.collect();
        starts.sort_by_key(|&symbol| {
            std::cmp::Reverse(module.bodies[symbol].as_ref().map_or(0, |body| body.insts.len()))
        });
        for start in starts {
            let mut next = ready[start].is_none().then_some(start);
            loop {
                if let Some(symbol) = next {
                    ready[symbol] = Some(0);
                    stack.push((symbol, self.of[symbol].iter()));
                }
                let Some((symbol, rest)) = stack.last_mut() else { break };
                next = rest.find(|&&target| ready[target].is_none() && is_awaited(target)).copied();
                if next.is_none() {
                    let symbol = *symbol;
                    let wave = self.of[symbol].iter().filter_map(|&target| ready[target]).max().unwrap_or(0);
                    waves.resize_with(waves.len().max(wave + 1), Vec::new);
                    ready[symbol] = Some(wave);
                    if module.bodies[symbol].is_some() {
                        waves[wave].push(symbol);
                        ready[symbol] = Some(wave + 1);
                    }
                    stack.pop();
                }
            }
        }
        waves
    }
}

/// Turns the definitions that nothing needs into imports, for which nothing is printed.
pub fn drop_others(module: &mut Module, needed: &EntitySet<Symbol>) {
    for symbol in module.symbols().filter(|&symbol| !needed.contains(symbol)) {
        module.bodies[symbol] = None;
        let declaration = &mut module[symbol];
        match &mut declaration.kind {
            SymbolKind::Function(_) => {}
            SymbolKind::Data(data) => data.pieces.clear(),
            other => *other = SymbolKind::Data(nilas_ir::Data::default()),
        }
        (declaration.linkage, declaration.visibility) = (Linkage::Import, Visibility::Default);
        (declaration.section, declaration.group) = (None, None);
    }
}
