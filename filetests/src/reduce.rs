//! Shrinks a Mach filetest that fails, for as long as it fails in the same way.
//!
//! Each round tries one kind of edit on ever smaller groups of places. An edit need not keep the
//! module valid or defined: if it does not, the test fails in another way, and the edit is undone.

use crate::TestFile;
use crate::compiler::reread;
use crate::directives::directive;
use anyhow::{Context, Result};
use nilas::ir::text::{parse, print};
use nilas::ir::{
    Function, HandlerId, Inst, Linkage, Module, Op, Symbol, Traits, Type, Value, ValueList, verify,
};
use nilas::simplify;
use std::path::{Path, PathBuf};

#[derive(Clone)]
struct Case {
    directives: Vec<String>,
    module: Module,
}

#[derive(Clone, Copy)]
enum Edit {
    DropDirective(usize),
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

struct Reducer {
    best: Case,
    path: PathBuf,
    symptom: String,
}

/// Writes the smaller test beside the original, and gives its path.
pub fn reduce(original: &Path) -> Result<PathBuf> {
    let text = crate::repeat::expand(&std::fs::read_to_string(original)?)?;
    let directives = text.lines().filter(|line| directive(line).is_some()).map(String::from).collect();
    let (best, path) = (Case { directives, module: parse(&text)? }, original.with_extension("reduced.mach"));
    let symptom = best.symptom(&path).context("it does not fail")?;
    let mut reducer = Reducer { best, path, symptom };
    let mut size = usize::MAX;
    while reducer.best.text().len() < size {
        size = reducer.best.text().len();
        reducer.round()?;
    }
    std::fs::write(&reducer.path, reducer.best.text())?;
    Ok(reducer.path)
}

impl Reducer {
    fn round(&mut self) -> Result<()> {
        self.try_edits((0..self.best.directives.len()).map(Edit::DropDirective).collect());
        self.best.directives.retain(|line| !line.is_empty());
        let module = &self.best.module;
        self.try_edits(
            module.symbols().filter(|&symbol| module.bodies[symbol].is_some()).map(Edit::DropBody).collect(),
        );
        let kinds: [fn(&Function, usize) -> Vec<Change>; 4] = [edges, removals, forwardings, settlements];
        for (kind, index) in kinds.iter().flat_map(|kind| (0..2).map(move |index| (kind, index))) {
            self.try_edits(vec![Edit::Sweep]);
            // Reading it back drops what nothing reaches.
            self.best.module = reread(&self.best.module)?;
            let bodies =
                self.best.module.bodies.iter().filter_map(|(symbol, body)| Some((symbol, body.as_deref()?)));
            let edits = bodies.flat_map(|(symbol, body)| {
                kind(body, index).into_iter().map(move |change| Edit::Within(symbol, change))
            });
            self.try_edits(edits.collect());
        }
        Ok(())
    }

    /// Keeps as many of the edits as it can.
    fn try_edits(&mut self, edits: Vec<Edit>) {
        let mut groups = vec![&edits[..]];
        while let Some(group) = groups.pop() {
            let mut case = self.best.clone();
            group.iter().for_each(|&edit| case.apply(edit));
            case.module.bodies.values_mut().flatten().for_each(|body| body.resolve_aliases());
            if verify(&case.module).is_ok() && case.symptom(&self.path).as_ref() == Some(&self.symptom) {
                self.best = case;
            } else if group.len() > 1 {
                groups.extend(group.chunks(group.len().div_ceil(2)));
            }
        }
    }
}

impl Case {
    fn text(&self) -> String {
        format!("{}\n\n{}", self.directives.join("\n"), print(&self.module))
    }

    /// How it fails, apart from the numbers.
    fn symptom(&self, path: &Path) -> Option<String> {
        let check = || {
            std::fs::write(path, self.text())?;
            TestFile::load(path)?.check()
        };
        let Ok(outcome) = std::panic::catch_unwind(std::panic::AssertUnwindSafe(check)) else {
            return Some("panic".into());
        };
        let openings: String = outcome
            .err()?
            .chain()
            .flat_map(|cause| cause.to_string().lines().next().map(String::from))
            .collect();
        Some(openings.replace(|letter: char| letter.is_ascii_hexdigit(), ""))
    }

    fn apply(&mut self, edit: Edit) {
        match edit {
            Edit::DropDirective(index) => self.directives[index].clear(),
            Edit::DropBody(symbol) => {
                (self.module.bodies[symbol], self.module[symbol].linkage) = (None, Linkage::WeakImport)
            }
            Edit::Sweep => simplify::run_passes(&mut self.module, &[simplify::Pass::Sweep]),
            Edit::Within(symbol, change) => {
                self.module.bodies[symbol].iter_mut().for_each(|body| change.apply(body))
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
