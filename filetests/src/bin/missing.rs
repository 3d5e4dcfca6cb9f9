//! Lists the operations of Mach that a target does not lower yet. `cargo xtask missing` starts it.
//!
//! It compiles one small function for each operation at each type. The table of operations spells most of
//! them, and the verifier picks those that make sense.

use clap::Parser;
use nilas::{Language, Level, Options, Target};
use nilas_ir::{Attribute, Class, FloatCond, IntCond, Op, Outcome, Type, Update};
use rayon::prelude::*;
use strum::IntoEnumIterator;

/// What the table does not spell: a name, and a body that has `%a`, `%p` and `%n`, in which `TYPE` stands for
/// the type of `%a`.
const BODIES: [(&str, &str); 19] = [
    ("return", "return %a"),
    ("a constant", "return 1"),
    ("undef", "%r = freeze TYPE undef\nreturn %r"),
    ("symbol", "store @data, @f\nreturn %a"),
    ("slot", "%s = slot 16\nstore %p, %s\nreturn %a"),
    ("thread_local", "%t = thread_local @own\nstore %p, %t\nreturn %a"),
    ("call", "%r = call @f(%a, %p, %n)\nreturn %r"),
    ("call, indirect", "%r = call %p(%a, %a, %a, %a, %a, %a, %a, %a, %a, %a) -> TYPE\nreturn %r"),
    ("call, catching", "%r, _, _, _ = call @f(%a, %p, %n) catch(cleanup)\nreturn %a"),
    ("tail_call", "tail_call @f(%a, %p, %n)"),
    ("tail_call, indirect", "tail_call %p(%a) -> TYPE"),
    ("asm", "asm.volatile \"\" [\"r\"](%p)\nreturn %a"),
    ("jump", "jump next(%a)\nnext(%b: TYPE):\nreturn %b"),
    ("branch", "%c = icmp.eq %n, 0\nbranch %c, one, two\none:\nreturn %a\ntwo:\nreturn 1"),
    ("switch", "switch %n { 0, 2, 4, 6 => one, 1, 5 => two, 3, 7 => three, else => four }\nENDS"),
    (
        "jump_indirect",
        "store %p, label(0)\njump_indirect %p { 0 => one, 1 => two, 2 => three, 3 => four }\nENDS",
    ),
    ("shuffle", "%r = shuffle %a, %a, i32x4 [3, 4, 1, 0]\nreturn %r"),
    ("throw_jump", "throw_jump %p, %n"),
    ("trap", "trap"),
];
const ENDS: &str = "one:\nreturn %a\ntwo:\nreturn 1\nthree:\nreturn 2\nfour:\nreturn 3";

#[derive(Parser)]
#[command(bin_name = "cargo xtask missing")]
struct Arguments {
    target: Target,
}

/// One operation at one type.
struct Probe {
    name: String,
    types: String,
    text: String,
}

fn types() -> impl Iterator<Item = Type> {
    Type::scalars().chain(Type::vectors()).filter(|&ty| ty != Type::REF)
}

fn written_probes() -> impl Iterator<Item = Probe> {
    BODIES.into_iter().flat_map(|(name, body)| {
        types().map(move |ty| {
            let text = format!(
                "data @data\nthread_local data @own\nfunc @personality()\nfunc @f(TYPE, ptr, i64) -> TYPE\n\
                 func @probe(%a: TYPE, %p: ptr, %n: i64) -> TYPE personality(@personality) {{\n{body}\n}}\n"
            );
            let text = text.replace("ENDS", ENDS).replace("TYPE", &ty.to_string());
            Probe { name: name.into(), types: ty.to_string(), text }
        })
    })
}

/// The ways to write an operation's name, without a type.
fn spellings(op: Op) -> Vec<String> {
    fn each<Suffix: IntoEnumIterator + Into<&'static str>>(end: &str) -> Vec<String> {
        Suffix::iter().map(|suffix| format!(".{}{end}", suffix.into())).collect()
    }
    let suffixes = match op.info().attribute {
        Attribute::IntCond => each::<IntCond>(""),
        Attribute::FloatCond => each::<FloatCond>(""),
        Attribute::Access if op == Op::Atomic => each::<Update>(".seq_cst"),
        Attribute::Access => vec![String::new(), ".seq_cst".into()],
        _ => vec![String::new()],
    };
    suffixes.iter().map(|suffix| format!("{}{suffix}", op.info().name)).collect()
}

/// The result is stored, since only the operation knows its type.
fn table_probe(op: Op, name: &str, ty: Type, stated: Option<Type>) -> Probe {
    let info = op.info();
    let type_of = |class: &Class| match class {
        Class::I1 => Type::I1,
        Class::I8 => Type::I8,
        Class::I64 => Type::I64,
        Class::Ptr => Type::PTR,
        Class::Lane => ty.lane(),
        Class::IntVector if op == Op::Blend => Type::I32X4,
        _ => ty,
    };
    let params: String =
        info.operands.iter().zip(0..).map(|(class, n)| format!("%a{n}: {}, ", type_of(class))).collect();
    let mut operands: Vec<_> = (0..info.operands.len()).map(|n| format!("%a{n}")).collect();
    operands.extend((info.attribute == Attribute::Number).then(|| "1".into()));
    let suffix = stated.map(|ty| format!(".{ty}")).unwrap_or_default();
    let mut statement = format!("{name}{suffix} {}", operands.join(", "));
    if info.result != Outcome::Nothing {
        statement = format!("%r = {statement}\nstore %out, %r");
    }
    let rest = if op == Op::VaStart { ", ..." } else { "" };
    let is_typed = info.operands.iter().any(|class| type_of(class) == ty);
    let types: Vec<_> = is_typed.then_some(ty).into_iter().chain(stated).map(|ty| ty.to_string()).collect();
    let text = format!("func @probe({params}%out: ptr{rest}) {{\n{statement}\nreturn\n}}\n");
    Probe { name: name.into(), types: types.join(">"), text }
}

fn probes() -> Vec<Probe> {
    let mut probes: Vec<_> = written_probes().collect();
    for op in Op::iter().filter(|op| !op.is_constant()) {
        let is_stated = matches!(op.info().result, Outcome::Stated(_));
        let results = if is_stated { types().map(Some).collect() } else { vec![None] };
        for name in spellings(op) {
            let mut seen = std::collections::HashSet::new();
            let all = types().flat_map(|ty| results.iter().map(move |&stated| (ty, stated)));
            let all = all.map(|(ty, stated)| table_probe(op, &name, ty, stated));
            probes.extend(all.filter(|probe| seen.insert(probe.text.clone())));
        }
    }
    let is_valid =
        |text: &str| nilas::read(text, Language::Mach).and_then(|it| nilas_ir::verify(&it)).is_ok();
    probes.into_par_iter().filter(|probe| is_valid(&probe.text)).collect()
}

/// The probes that fail, each with its error. A target that cannot return an `f80` is taken to have none.
fn failures(probes: &[Probe], target: Target) -> Vec<(&Probe, String)> {
    let options = Options { target: Some(target), level: Level::O0, verify: true, ..Options::default() };
    let compile = |probe: &Probe| nilas::compile_text(&probe.text, Language::Mach, &options);
    let has_f80 = probes.iter().any(|it| it.name == "return" && it.types == "f80" && compile(it).is_ok());
    let wanted = probes.par_iter().filter(|probe| has_f80 || !probe.types.contains("f80"));
    wanted.filter_map(|probe| Some((probe, compile(probe).err()?.message().into()))).collect()
}

fn main() {
    let target = Arguments::parse().target;
    // A term with no rule that matches panics, and nilas reports that as an error.
    std::panic::set_hook(Box::new(|_| {}));
    let probes = probes();
    let failures = failures(&probes, target);
    for alike in failures.chunk_by(|(first, _), (second, _)| first.name == second.name) {
        let types: Vec<_> = alike.iter().map(|(probe, _)| probe.types.as_str()).collect();
        println!("{} {}\n    {}", alike[0].0.name, types.join(" "), alike[0].1);
    }
    println!("{target}: {} of {} probes fail", failures.len(), probes.len());
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_operation_is_probed_and_no_target_lacks_one() {
        let probes = probes();
        let is_probed =
            |name: &str| probes.iter().any(|it| it.name == name || it.name.starts_with(&format!("{name}.")));
        let names = Op::iter().filter(|op| !op.is_constant()).map(|op| op.info().name);
        let unprobed: Vec<_> =
            names.chain(BODIES.map(|(name, _)| name)).filter(|name| !is_probed(name)).collect();
        // No rule of an ISA ever sees these.
        let shared = "param alias get set get_pinned set_pinned va_struct result type_id arrive record tag field \
                      unwinds unreachable";
        assert_eq!(unprobed.join(" "), shared);
        for &target in Target::all() {
            if let Some((probe, error)) = failures(&probes, target).first() {
                panic!("{target}: {error}\n{}", probe.text);
            }
        }
    }
}
