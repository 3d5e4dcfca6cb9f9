//! Checks the algebraic rules, the constant folder and known bits against the interpreter.
//!
//! The patterns are read from `rules.isle`, so a new rule needs no test of its own. Instances of a pattern
//! are drawn at small widths. One that fires its rule is run before and after `fold`: on every input, if it
//! has at most 17 bits of them, and else on a sample. A rule that no instance fires fails the test.

use fastrand::Rng;
use nilas_interp::{Datum, Interpreter};
use nilas_ir::{
    Attribute, Class, Declaration, Flags, Function, FunctionInfo, HandlerId, Inst, IntCond, Linkage, Module,
    Op, Outcome, Packed, Signature, Symbol, SymbolKind, Traits, Type, Value,
};
use nilas_simplify::{Pass, forget_rule_coverage, rule_coverage, run_passes};
use std::collections::{HashMap, HashSet};
use strum::IntoEnumIterator;

const RULES: &str = include_str!("../src/fold/rules.isle");
const MAX_DRAWS: usize = 3000;
/// A rule with narrow conditions gets more draws, until it has an instance.
const MAX_FRUITLESS_DRAWS: usize = 30_000;
const EXHAUSTIVE_BITS: u32 = 17;
const SAMPLES: usize = 200;
/// Narrow types are drawn most often.
const TYPES: [Type; 10] = [
    Type::I8,
    Type::I8,
    Type::I8,
    Type::I8,
    Type::I1,
    Type::I16,
    Type::I64,
    Type::I128,
    Type::PTR,
    Type::F32,
];

enum Pattern {
    Word(String),
    List(Vec<Pattern>),
}

impl Pattern {
    /// The first list in a text. A name that is bound with `@` is dropped.
    fn parse(text: &str) -> Pattern {
        let mut open: Vec<Vec<Pattern>> = vec![Vec::new()];
        for word in text.replace('(', " ( ").replace(')', " ) ").split_whitespace() {
            match word {
                "(" => open.push(Vec::new()),
                "@" => _ = open.last_mut().unwrap().pop(),
                ")" => {
                    let list = Pattern::List(open.pop().unwrap());
                    if open.len() == 1 {
                        return list;
                    }
                    open.last_mut().unwrap().push(list);
                }
                _ => open.last_mut().unwrap().push(Pattern::Word(word.into())),
            }
        }
        panic!("no list in {text}")
    }

    fn word(&self) -> &str {
        match self {
            Pattern::Word(word) => word,
            Pattern::List(items) => items[0].word(),
        }
    }
}

/// Bits that are often at an edge.
fn draw_bits(rng: &mut Rng, ty: Type) -> u128 {
    let power = 1 << rng.u32(..ty.bits());
    let choices =
        [rng.u128(..9), rng.u128(..9), power, power - 1, !(power - 1), ty.mask() >> 1, rng.u128(..)];
    choices[rng.usize(..choices.len())] & ty.mask()
}

/// Builds a function that computes an instance of a pattern. `None` is a draw that does not fit.
struct Instance<'a> {
    rng: &'a mut Rng,
    f: Function,
    values: HashMap<String, Value>,
    types: HashMap<String, Type>,
}

impl Instance<'_> {
    fn draw(rng: &mut Rng, pattern: &Pattern) -> Option<(Module, Symbol)> {
        let mut instance =
            Instance { rng, f: Function::default(), values: HashMap::new(), types: HashMap::new() };
        instance.f.add_handler();
        let ty = instance.draw_type(Class::Any)?;
        let result = instance.value(pattern, ty)?;
        let mut f = instance.f;
        let list = f.list(&[result]);
        f.append(HandlerId::ENTRY, Inst { list, ..Inst::new(Op::Return, Type::VOID, &[]) });
        let params: Vec<Type> = f.params(HandlerId::ENTRY).iter().map(|&param| f[param].ty).collect();
        let info = FunctionInfo { signature: Signature::new(&params, &[ty]), ..FunctionInfo::default() };
        let mut module = Module::default();
        let symbol =
            module.declare("instance", Declaration::new(SymbolKind::Function(info), Linkage::Export))?;
        module.bodies[symbol] = Some(Box::new(f));
        nilas_ir::verify(&module).ok().map(|()| (module, symbol))
    }

    fn draw_type(&mut self, class: Class) -> Option<Type> {
        match class {
            Class::I1 => Some(Type::I1),
            Class::I64 => Some(Type::I64),
            Class::Ptr => Some(Type::PTR),
            Class::Float => self.rng.choice([Type::F32, Type::F64]),
            Class::Int | Class::IntOrPtr => self.rng.choice(TYPES).filter(|ty| ty.is_int()),
            _ => self.rng.choice(TYPES),
        }
    }

    fn bind_type(&mut self, name: &Pattern, ty: Type) -> Option<()> {
        let fits = match name.word() {
            "_" => true,
            "$I1" => ty == Type::I1,
            name => *self.types.entry(name.into()).or_insert(ty) == ty,
        };
        fits.then_some(())
    }

    fn named(&mut self, name: &str, ty: Type, make: impl FnOnce(&mut Self) -> Value) -> Option<Value> {
        let value = self.values.get(name).copied().unwrap_or_else(|| make(self));
        self.values.insert(name.into(), value);
        (self.f[value].ty == ty).then_some(value)
    }

    fn constant(&mut self, ty: Type) -> Value {
        self.f.constant(Inst::number(ty, draw_bits(self.rng, ty)))
    }

    /// A parameter, at times with some bits known, or a constant.
    fn variable(&mut self, ty: Type) -> Value {
        let (param, mask) = (self.f.add_param(HandlerId::ENTRY, ty), self.constant(ty));
        match self.rng.u8(..12) {
            0 => mask,
            1 if ty.is_int() => self.f.append(HandlerId::ENTRY, Inst::new(Op::Or, ty, &[param, mask])),
            2..6 if ty.is_int() => self.f.append(HandlerId::ENTRY, Inst::new(Op::And, ty, &[param, mask])),
            _ => param,
        }
    }

    fn value(&mut self, pattern: &Pattern, ty: Type) -> Option<Value> {
        let Pattern::List(items) = pattern else {
            return self.named(pattern.word(), ty, |this| this.variable(ty));
        };
        let name = pattern.word();
        if let Some(flag) = Flags::from_name(&name.to_uppercase()) {
            let value = self.value(&items[1], ty)?;
            self.f[value].flags |= flag;
            return Some(value);
        }
        if name == "number" {
            return self.named(items[1].word(), ty, |this| this.constant(ty));
        }
        self.bind_type(&items[1], ty)?;
        match name {
            "typed" => self.value(&items[2], ty),
            "int" => {
                Some(self.f.constant(Inst::number(ty, items[2].word().parse::<i128>().unwrap() as u128)))
            }
            "poison" => Some(self.f.poison(ty)),
            "undef" => Some(self.f.undef(ty)),
            "band" | "bor" | "bxor" => self.operation(name[1..].parse().unwrap(), ty, &items[2..]),
            _ => self.operation(name.parse().unwrap(), ty, &items[2..]),
        }
    }

    fn operation(&mut self, op: Op, ty: Type, items: &[Pattern]) -> Option<Value> {
        let info = op.info();
        let (attribute, patterns) = items.split_at(items.len() - info.operands.len());
        let mut operands: Vec<Value> = Vec::new();
        for (pattern, &class) in patterns.iter().zip(info.operands) {
            let operand_type = match class {
                Class::Same => self.f[*operands.last()?].ty,
                _ if info.result == Outcome::Same && class != Class::I1 => ty,
                _ => self.draw_type(class)?,
            };
            operands.push(self.value(pattern, operand_type)?);
        }
        let mut inst = Inst::new(op, ty, &operands);
        inst.attribute = match (info.attribute, attribute.first().map(Pattern::word)) {
            (_, None) => 0,
            (Attribute::IntCond, Some(word)) => {
                let named =
                    word.strip_prefix("IntCond.").map(|name| name.to_lowercase().parse::<IntCond>().unwrap());
                named.map_or(self.rng.u64(..10), IntCond::pack)
            }
            (Attribute::FloatCond, _) => self.rng.u64(1..15),
            (_, Some(word)) => word.parse().unwrap_or(self.rng.i64(-2..9)).pack(),
        };
        if self.rng.u8(..4) == 0 {
            inst.flags = Flags::from_bits_truncate(self.rng.u8(..)) & op.allowed_flags();
        }
        Some(self.f.append(HandlerId::ENTRY, inst))
    }
}

/// Every combination of arguments if there are few enough, and a sample with poison in it.
fn inputs(rng: &mut Rng, types: &[Type], exhaustive_bits: u32) -> Vec<Vec<Datum>> {
    let bits: u32 = types.iter().map(|ty| ty.bits()).sum();
    let split = |mut all: u128| {
        let mut next = |ty: &Type| {
            let own = all & ty.mask();
            all >>= ty.bits();
            Datum::known(own)
        };
        types.iter().map(&mut next).collect()
    };
    let mut draw =
        |&ty: &Type| if rng.u8(..16) == 0 { Datum::Poison } else { Datum::known(draw_bits(rng, ty)) };
    let samples = (0..if bits == 0 { 0 } else { SAMPLES }).map(|_| types.iter().map(&mut draw).collect());
    (0..if bits <= exhaustive_bits { 1 << bits } else { 0 }).map(split).chain(samples).collect()
}

/// Whether `new` is one of the values that `old` may be.
fn refines(ty: Type, old: &Datum, new: &Datum) -> bool {
    let is_nan = |bits: u128| match ty {
        Type::F32 => f32::from_bits(bits as u32).is_nan(),
        _ => ty == Type::F64 && f64::from_bits(bits as u64).is_nan(),
    };
    match (old, new) {
        (Datum::Poison, _) => true,
        (&Datum::Scalar { bits, undef }, &Datum::Scalar { bits: new_bits, undef: new_undef }) => {
            ((bits ^ new_bits) | new_undef) & !undef == 0 || is_nan(bits) && is_nan(new_bits)
        }
        _ => false,
    }
}

/// Compares two forms of a function, and gives how many calls that took.
fn compare(rng: &mut Rng, modules: [&Module; 2], symbol: Symbol, exhaustive_bits: u32) -> usize {
    let signature = &modules[0][symbol].as_function().unwrap().signature;
    let types: Vec<Type> = signature.params.iter().map(|param| param.ty).collect();
    let [mut before, mut after] = modules.map(|module| Interpreter::new(module).unwrap());
    let inputs = inputs(rng, &types, exhaustive_bits);
    // What `freeze` makes of poison is anybody's choice.
    let is_frozen =
        modules[0].bodies[symbol].iter().flat_map(|f| f.insts.values()).any(|inst| inst.op == Op::Freeze);
    for input in inputs.iter().filter(|input| !is_frozen || !input.contains(&Datum::Poison)) {
        let Ok(old) = before.call(symbol, input) else { continue };
        let new = after.call(symbol, input).ok();
        if !new.as_ref().is_some_and(|new| refines(signature.results[0].ty, &old[0], &new[0])) {
            let [a, b] = modules.map(nilas_ir::text::print);
            panic!("{a}\nbecame\n{b}\nand for {input:?} gives {new:?} in place of {old:?}");
        }
    }
    inputs.len()
}

/// Checks the instances that `is_wanted` accepts once they are folded, and gives how many there were.
fn check(pattern: &Pattern, mut budget: usize, is_wanted: impl Fn() -> bool) -> usize {
    let (rng, mut seen, mut count) = (&mut Rng::with_seed(1), HashSet::new(), 0);
    let mut exhaustive_bits = if budget >= 1 << 14 { EXHAUSTIVE_BITS } else { 8 };
    for draws in 0..MAX_FRUITLESS_DRAWS {
        if draws >= MAX_DRAWS && count > 0 {
            break;
        }
        let Some((before, symbol)) = Instance::draw(rng, pattern) else { continue };
        let mut after = before.clone();
        forget_rule_coverage();
        run_passes(&mut after, &[Pass::Fold]);
        if is_wanted() && seen.insert(nilas_ir::text::print(&before)) {
            nilas_ir::verify(&after).unwrap();
            count += 1;
            // One large exhaustive run is free.
            match compare(rng, [&before, &after], symbol, exhaustive_bits) {
                calls if calls >= 1 << 16 => exhaustive_bits = 9,
                calls if calls < budget => budget -= calls,
                _ => break,
            }
        }
    }
    count
}

fn check_rules() {
    let lines: Vec<&str> = RULES.lines().collect();
    let mut unfired = Vec::new();
    for (index, (place, _)) in rule_coverage().into_iter().enumerate() {
        let line: usize = place.rsplit_once(':').unwrap().1.parse().unwrap();
        let text = lines[line - 1..].join("\n");
        let pattern = Pattern::parse(text.split_once("(rewrite").unwrap().1.trim_start_matches(|c| c != '('));
        if check(&pattern, 1 << 14, || rule_coverage()[index].1) == 0 {
            unfired.push(place);
        }
    }
    assert!(unfired.is_empty(), "no instance fires these rules: {unfired:#?}");
}

fn check_constants_and_bits() {
    let is_plain =
        |op: &Op| (Op::Add as u8..=Op::Bitcast as u8).contains(&(*op as u8)) && !op.is(Traits::UNIQUE);
    for op in Op::iter().filter(is_plain) {
        let (info, count) = (op.info(), op.info().operands.len());
        let head = format!("{} _ {}", info.name, if info.attribute == Attribute::None { "" } else { "cond" });
        let with = |operands: [&str; 3]| format!("({head} {})", operands[..count].join(" "));
        assert!(check(&Pattern::parse(&with(["(number a)", "(number b)", "(number c)"])), 200, || true) > 0);
        for operands in [["x", "(number a)", "y"], ["x", "y", "z"]] {
            check(&Pattern::parse(&format!("(icmp _ cond {} (number d))", with(operands))), 8000, || true);
        }
    }
}

/// One test, since the record of fired rules is shared by the process.
#[test]
fn folding_agrees_with_the_interpreter() {
    check_rules();
    check_constants_and_bits();
}
