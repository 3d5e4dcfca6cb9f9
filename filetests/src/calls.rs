//! Turns `run:` lines into calls, and asks the interpreter what each should give.

use crate::values;
use anyhow::{Context, Result, bail, ensure};
use nilas::interp::{Datum, Interpreter, Stop};
use nilas::ir::{Linkage, Module, Param, Signature, Type};
use std::rc::Rc;

/// Enough for any test, and little enough that an endless loop fails soon.
const FUEL: u64 = 300_000_000;
/// The most calls that one line makes for one function.
const SAMPLE: usize = 1200;

pub struct Callee {
    pub name: String,
    pub signature: Signature,
}

pub struct Call {
    pub callee: Rc<Callee>,
    pub arguments: Vec<u128>,
    pub claim: Claim,
    /// The index of the line and function that it came from.
    group: usize,
}

/// What a line says of a call.
#[derive(Clone, PartialEq, Eq)]
pub enum Claim {
    Is(Outcome),
    Undefined,
    /// It is defined, and the interpreter knows its results.
    Defined,
    /// The same, or else it is to be left out.
    Nothing,
}

#[derive(Clone, PartialEq, Eq, Debug)]
pub enum Outcome {
    Returns(Vec<Datum>),
    Traps,
}

/// What a series of calls did.
#[derive(Default)]
pub struct Transcript {
    pub outcomes: Vec<Outcome>,
    pub stdout: Vec<u8>,
}

pub fn parse(lines: &[String], module: &Module) -> Result<Vec<Call>> {
    let mut calls = Vec::new();
    for line in lines {
        if line == "all" {
            let exported = module.symbols().filter(|&symbol| module[symbol].linkage == Linkage::Export);
            let count = calls.len();
            for (symbol, info) in exported.filter_map(|symbol| Some((symbol, module[symbol].as_function()?)))
            {
                let stars = vec!["*"; info.signature.params.len()].join(",");
                add_line(&format!("@{}({stars})", module.name(symbol)), module, &mut calls)?;
            }
            ensure!(calls.len() > count, "`run: all` finds no exported function");
        } else {
            add_line(line, module, &mut calls).with_context(|| format!("in `run: {line}`"))?;
        }
    }
    Ok(calls)
}

fn add_line(line: &str, module: &Module, calls: &mut Vec<Call>) -> Result<()> {
    let (name, rest) =
        line.strip_prefix('@').and_then(|line| line.split_once('(')).context("expected `@name(`")?;
    let (arguments, claim) = rest.split_once(')').context("expected `)`")?;
    let name = name.trim_matches('"');
    let symbol = module.find(name).filter(|&symbol| !module[symbol].linkage.is_local());
    let info = symbol.and_then(|symbol| module[symbol].as_function());
    let signature = info.with_context(|| format!("`@{name}` is not an exported function"))?.signature.clone();
    let is_scalar = |param: &Param| param.ty.as_record().is_none();
    ensure!(
        signature.params.iter().chain(&signature.results).all(is_scalar),
        "`@{name}` takes or gives a record"
    );

    let choices = typed(arguments, &signature.params, choices)?;
    let result = |ty, text: &str| {
        Ok(if text == "poison" { Datum::Poison } else { Datum::known(values::parse(ty, text)?) })
    };
    let claim = match claim.trim() {
        "" if choices.iter().all(|choices| choices.len() == 1) => Claim::Defined,
        "" => Claim::Nothing,
        "traps" => Claim::Is(Outcome::Traps),
        "undefined" => Claim::Undefined,
        other => {
            let results = other.strip_prefix("==").context("expected `==`, `traps` or `undefined`")?;
            Claim::Is(Outcome::Returns(typed(results, &signature.results, result)?))
        }
    };
    let (callee, group) = (Rc::new(Callee { name: name.to_string(), signature }), calls.len());
    let call = |arguments| Call { callee: callee.clone(), arguments, claim: claim.clone(), group };
    calls.extend(combinations(&choices).into_iter().map(call));
    Ok(())
}

/// Reads a list with one item for each of these parameters.
fn typed<T>(list: &str, params: &[Param], read: impl Fn(Type, &str) -> Result<T>) -> Result<Vec<T>> {
    let items: Vec<&str> = list.split(',').map(str::trim).filter(|item| !item.is_empty()).collect();
    ensure!(items.len() == params.len(), "expected {} values, but found {}", params.len(), items.len());
    params.iter().zip(items).map(|(param, item)| read(param.ty, item)).collect()
}

fn choices(ty: Type, text: &str) -> Result<Vec<u128>> {
    if text == "*" {
        return Ok(values::edges(ty));
    }
    let Some((from, to)) = text.split_once("..") else { return Ok(vec![values::parse(ty, text)?]) };
    let range = from.parse::<i128>()?..to.parse()?;
    ensure!(!range.is_empty(), "the range `{text}` is empty");
    Ok(range.map(|number| number as u128 & ty.mask()).collect())
}

/// All of them if at most two arguments vary, or if they are few. Otherwise, a fixed sample.
fn combinations(choices: &[Vec<u128>]) -> Vec<Vec<u128>> {
    let total = choices.iter().map(Vec::len).fold(1, usize::saturating_mul);
    if total > SAMPLE && choices.iter().filter(|choices| choices.len() > 1).count() > 2 {
        let mut random = fastrand::Rng::with_seed(total as u64);
        let mut pick = |choices: &Vec<u128>| choices[random.usize(..choices.len())];
        return (0..SAMPLE).map(|_| choices.iter().map(&mut pick).collect()).collect();
    }
    let nth = |mut index: usize| {
        let digit = |choices: &Vec<u128>| {
            let choice = choices[index % choices.len()];
            index /= choices.len();
            choice
        };
        choices.iter().map(digit).collect()
    };
    (0..total).map(nth).collect()
}

pub fn interpreter(module: &Module) -> Result<Interpreter<'_>, Stop> {
    Interpreter::with_fuel(module, FUEL)
}

/// Holds the calls to their claims, drops those that cannot run natively, and gives what the rest do.
pub fn settle(
    calls: &mut Vec<Call>,
    module: &Module,
    describe: impl Fn(Stop) -> anyhow::Error,
) -> Result<Transcript> {
    let (mut machine, mut outcomes) = (interpreter(module).map_err(&describe)?, Vec::new());
    let (mut kept, mut dropped) = (Vec::new(), Vec::new());
    for call in calls.drain(..) {
        match (&call.claim, call.interpret(module, &mut machine)) {
            (Claim::Nothing | Claim::Undefined, Err(Stop::Undefined(_)))
            | (Claim::Nothing, Ok(Outcome::Traps)) => {
                dropped.push(call);
            }
            (_, Err(stop)) => return Err(describe(stop).context(format!("interpreting {call}"))),
            (Claim::Undefined, Ok(outcome)) => bail!("{call} is defined: the interpreter {outcome}"),
            (Claim::Is(claimed), Ok(outcome))
                if !call.allows(claimed, &outcome) || !call.allows(&outcome, claimed) =>
            {
                bail!("the line says that {call} {claimed}, but the interpreter {outcome}")
            }
            (_, Ok(outcome)) => {
                outcomes.push(outcome);
                kept.push(call);
            }
        }
    }
    let is_lost = |call: &&Call| kept.binary_search_by_key(&call.group, |kept| kept.group).is_err();
    if let Some(call) = dropped.iter().filter(|call| call.claim == Claim::Nothing).find(is_lost) {
        bail!("every call of `@{}` traps or is undefined", call.callee.name);
    }
    *calls = kept;
    if dropped.is_empty() {
        return Ok(Transcript { outcomes, stdout: machine.output().to_vec() });
    }
    // A call that was dropped may have changed the module's data first.
    settle(calls, module, describe)
}

/// What the calls do in the interpreter.
pub fn replay(calls: &[Call], module: &Module) -> Result<Transcript> {
    let mut machine = interpreter(module)?;
    let run =
        |call: &Call| call.interpret(module, &mut machine).with_context(|| format!("interpreting {call}"));
    let outcomes = calls.iter().map(run).collect::<Result<_>>()?;
    Ok(Transcript { outcomes, stdout: machine.output().to_vec() })
}

impl Call {
    /// The same call, of a function with a longer name.
    pub fn with_suffix(&self, suffix: &str) -> Call {
        let Callee { name, signature } = &*self.callee;
        let callee = Rc::new(Callee { name: format!("{name}{suffix}"), signature: signature.clone() });
        Call { callee, arguments: self.arguments.clone(), claim: self.claim.clone(), group: self.group }
    }

    fn interpret(&self, module: &Module, machine: &mut Interpreter) -> Result<Outcome, Stop> {
        let symbol = module.find(&self.callee.name).expect("no pass removes an exported function");
        let arguments: Vec<Datum> = self.arguments.iter().copied().map(Datum::known).collect();
        match machine.call(symbol, &arguments) {
            Err(Stop::Trap(_)) => Ok(Outcome::Traps),
            other => other.map(Outcome::Returns),
        }
    }

    /// Whether `found` is one of the things that `expected` may stand for.
    pub fn allows(&self, expected: &Outcome, found: &Outcome) -> bool {
        let (Outcome::Returns(expected), Outcome::Returns(found)) = (expected, found) else {
            return expected == found;
        };
        let types = self.callee.signature.results.iter().map(|result| result.ty);
        types.zip(expected.iter().zip(found)).all(|(ty, (expected, found))| {
            let (lane, bytes) = (ty.lane(), ty.lane().bytes() as usize);
            let mut starts = (0..ty.bytes() as usize).step_by(bytes);
            starts.all(|start| allows_scalar(lane, &expected.slice(start, bytes), &found.slice(start, bytes)))
        })
    }
}

fn allows_scalar(ty: Type, expected: &Datum, found: &Datum) -> bool {
    match (expected, found) {
        (&Datum::Scalar { bits, undef }, &Datum::Scalar { bits: found, undef: unknown }) => {
            (found & !undef == bits && unknown & !undef == 0)
                || (values::is_nan(ty, bits) && values::is_nan(ty, found))
        }
        (expected, _) => *expected == Datum::Poison,
    }
}

impl std::fmt::Display for Call {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        let arguments: Vec<String> = self.arguments.iter().map(|bits| format!("{bits:#x}")).collect();
        write!(f, "@{}({})", self.callee.name, arguments.join(", "))
    }
}

impl std::fmt::Display for Outcome {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        let Outcome::Returns(results) = self else { return f.write_str("traps") };
        let show = |datum: &Datum| match *datum {
            Datum::Scalar { bits, undef: 0 } => format!("{bits:#x}"),
            Datum::Scalar { bits, undef } => format!("{bits:#x} with {undef:#x} undef"),
            Datum::Spoilt { bits, poison, .. } => format!("{bits:#x} with {poison:#x} poison"),
            _ => "poison".to_string(),
        };
        write!(f, "gives {}", results.iter().map(show).collect::<Vec<_>>().join(", "))
    }
}
