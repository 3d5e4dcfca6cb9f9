//! Shrinks a module for as long as it shows some fault.
//!
//! Each round tries one kind of edit on ever smaller groups of places. An edit need not keep the
//! module valid or defined: if it does not, the fault is another, and the edit is undone.

use nilas_ir::text::{parse, print};
use nilas_ir::{
    Function, HandlerId, Inst, Linkage, Module, Op, Symbol, Traits, Type, Value, ValueList, verify,
};
use nilas_simplify::{Pass, run_passes};

#[derive(Clone, Copy)]
enum Edit {
    /// The symbol becomes an import.
    DropBody(Symbol),
    /// Dead code goes, and handlers merge.
    Sweep,
    Within(Symbol, Change),
}

#[derive(Clone, Copy)]
enum Change {
    /// The handler jumps along this one of its edges.
    KeepEdge(HandlerId, usize),
    /// The instruction goes, and a constant takes the place of its value.
    Remove(Value),
    /// The instruction is replaced by this one of its operands.
    Forward(Value, usize),
    /// The parameter is replaced by what this edge into its handler passes.
    Settle { param: Value, target: HandlerId, from: usize },
}

struct Reducer<F> {
    best: Module,
    has_fault: F,
}

/// A smaller module of which `has_fault` holds, as it must of this one. It is asked only of valid modules.
pub fn reduce(module: Module, has_fault: impl FnMut(&Module) -> bool) -> Module {
    let (mut reducer, mut size) = (Reducer { best: module, has_fault }, usize::MAX);
    while let now = print(&reducer.best).len()
        && now < size
    {
        size = now;
        reducer.round();
    }
    reducer.best
}

impl<F: FnMut(&Module) -> bool> Reducer<F> {
    fn round(&mut self) {
        let defined = self.best.symbols().filter(|&symbol| self.best.bodies[symbol].is_some());
        self.try_edits(defined.map(Edit::DropBody).collect());
        let kinds: [fn(&Function, usize) -> Vec<Change>; 4] = [edges, removals, forwardings, settlements];
        for (kind, index) in kinds.iter().flat_map(|kind| (0..2).map(move |index| (kind, index))) {
            self.try_edits(vec![Edit::Sweep]);
            let bodies =
                self.best.bodies.iter().filter_map(|(symbol, body)| Some((symbol, body.as_deref()?)));
            let edits = bodies.flat_map(|(symbol, body)| {
                kind(body, index).into_iter().map(move |change| Edit::Within(symbol, change))
            });
            self.try_edits(edits.collect());
        }
    }

    /// Keeps as many of the edits as it can.
    fn try_edits(&mut self, edits: Vec<Edit>) {
        let mut groups = vec![&edits[..]];
        while let Some(group) = groups.pop().filter(|group| !group.is_empty()) {
            // The fault that is being reduced may strike here too.
            let edited = nilas_ir::catch_panic("reduce", || {
                let mut module = self.best.clone();
                group.iter().for_each(|edit| edit.apply(&mut module));
                module.bodies.values_mut().flatten().for_each(|body| body.resolve_aliases());
                verify(&module).map(|()| module)
            });
            match edited {
                Ok(module) if (self.has_fault)(&module) => self.best = module,
                _ if group.len() > 1 => groups.extend(group.chunks(group.len().div_ceil(2))),
                _ => {}
            }
        }
        // Reading it back drops what nothing reaches.
        if let Ok(module) = parse(&print(&self.best)) {
            self.best = module;
        }
    }
}

impl Edit {
    fn apply(self, module: &mut Module) {
        match self {
            Edit::DropBody(symbol) => {
                (module.bodies[symbol], module[symbol].linkage) = (None, Linkage::WeakImport)
            }
            Edit::Sweep => run_passes(module, &[Pass::Sweep]),
            Edit::Within(symbol, change) => {
                module.bodies[symbol].iter_mut().for_each(|body| change.apply(body))
            }
        }
    }
}

fn instructions(function: &Function) -> impl Iterator<Item = Value> {
    let all = function.handlers.keys().flat_map(|handler| function.body(handler)).copied();
    all.filter(|&value| !function[value].op.is(Traits::EXIT))
}

fn edges(function: &Function, index: usize) -> Vec<Change> {
    let forks = function.handlers.iter().filter(|(_, handler)| handler.edges.len() > 1);
    forks.map(|(id, handler)| Change::KeepEdge(id, handler.edges.len() - 1 - index)).collect()
}

fn removals(function: &Function, index: usize) -> Vec<Change> {
    instructions(function).filter(|_| index == 0).map(Change::Remove).collect()
}

/// From the end, so that a `select` gives its arms.
fn forwardings(function: &Function, index: usize) -> Vec<Change> {
    let change = |value| {
        let operands = function.operands(value);
        let index = operands.len().checked_sub(index + 1)?;
        (function[operands[index]].ty == function[value].ty).then_some(Change::Forward(value, index))
    };
    instructions(function).filter_map(change).collect()
}

fn settlements(function: &Function, from: usize) -> Vec<Change> {
    let settle =
        |target| function.params(target).iter().map(move |&param| Change::Settle { param, target, from });
    function.handlers.keys().skip(1).flat_map(settle).collect()
}

impl Change {
    fn apply(self, function: &mut Function) {
        match self {
            Change::KeepEdge(handler, index) => {
                let exit = function.exit(handler);
                function[exit] = Inst::new(Op::Jump, Type::VOID, &[]);
                function[handler].edges = [function[handler].edges[index]].into_iter().collect();
            }
            Change::Remove(value) => {
                let ty = function[value].ty;
                let constant = if ty.bits() == 0 { function.poison(ty) } else { function.int(ty, 0) };
                function.replace(value, constant);
            }
            Change::Forward(value, index) => function.replace(value, function.operands(value)[index]),
            Change::Settle { param, target, from } => settle(function, param, target, from),
        }
    }
}

fn settle(function: &mut Function, param: Value, target: HandlerId, from: usize) {
    let Some(index) = function.params(target).iter().position(|&other| other == param) else { return };
    let Function { handlers, lists, .. } = function;
    let edges =
        handlers.values_mut().flat_map(|handler| &mut handler.edges).filter(|edge| edge.target == target);
    let mut passed = Vec::new();
    for edge in edges {
        let mut args = edge.args.as_slice(lists).to_vec();
        passed.push(args.remove(index));
        edge.args = ValueList::from_slice(&args, lists);
    }
    handlers[target].params.remove(index, lists);
    let value = passed.get(from).map(|&value| function.resolve(value)).filter(|&value| value != param);
    let value = value.unwrap_or_else(|| function.poison(function[param].ty));
    function.replace(param, value);
}
