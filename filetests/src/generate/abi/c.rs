//! Either half of an ABI test, in C.

use super::{Item, Prototype, Shape};
use fastrand::Rng;
use nilas::ir::{Aggregate, Type};

/// A scalar within an item.
struct Leaf {
    /// As in `.f0[2].f1`.
    path: String,
    ty: Type,
}

pub fn clang_half(prototypes: &[Prototype]) -> String {
    half(prototypes, "nilas", "gcc")
}

pub fn gcc_half(prototypes: &[Prototype], seed: u64) -> String {
    let mut random = Rng::with_seed(seed);
    let definitions = prototypes.iter().flat_map(Prototype::items).map(|item| definitions(item, &mut random));
    let calls = prototypes
        .iter()
        .map(|Prototype { number, .. }| format!("  nilas_caller{number}(); gcc_caller{number}();\n"));
    let (definitions, calls): (String, String) = (definitions.collect(), calls.collect());
    format!(
        "{}{definitions}int main(void) {{\n{calls}  puts(\"done\");\n}}\n",
        half(prototypes, "gcc", "nilas")
    )
}

fn half(prototypes: &[Prototype], own: &str, other: &str) -> String {
    let mut text = String::from("#include <stdarg.h>\n#include <stdio.h>\n");
    text += "typedef int i32x4 __attribute__((vector_size(16)));\n";
    text += "typedef double f64x2 __attribute__((vector_size(16)));\n";
    for prototype in prototypes {
        for Item { name, shape } in prototype.items() {
            text += &format!("typedef {};\n", declaration(shape, &format!("T{name}")));
            text += &format!("extern T{name} value{name}; void check{name}(const T{name} *);\n");
        }
        text += &format!("{};\nvoid {other}_caller{}(void);\n", header(prototype, other), prototype.number);
        text += &(callee(prototype, own) + &caller(prototype, own, other));
    }
    text
}

fn declaration(shape: &Shape, name: &str) -> String {
    match shape {
        Shape::Scalar(ty) => format!("{} {name}", scalar_name(*ty)),
        Shape::Array { element, count } => declaration(element, &format!("{name}[{count}]")),
        Shape::Fields { kind, fields } => {
            let keyword = match kind {
                Aggregate::Struct => "struct",
                Aggregate::Packed => "struct __attribute__((packed))",
                Aggregate::Union => "union",
            };
            let fields = fields
                .iter()
                .enumerate()
                .map(|(index, field)| declaration(field, &format!("f{index}")) + "; ");
            format!("{keyword} {{ {}}} {name}", fields.collect::<String>())
        }
    }
}

fn scalar_name(ty: Type) -> &'static str {
    match ty {
        Type::I1 => "_Bool",
        Type::I8 => "signed char",
        Type::I16 => "short",
        Type::I32 => "int",
        Type::I64 => "long",
        Type::I128 => "__int128",
        Type::PTR => "void *",
        Type::F32 => "float",
        Type::F64 => "double",
        Type::I32X4 => "i32x4",
        Type::F64X2 => "f64x2",
        _ => "long double",
    }
}

fn header(prototype: &Prototype, side: &str) -> String {
    let mut params: Vec<String> =
        prototype.split_arguments().0.iter().map(|Item { name, .. }| format!("T{name} a{name}")).collect();
    params.extend(prototype.fixed.map(|_| "...".to_string()));
    let params = if params.is_empty() { "void".to_string() } else { params.join(", ") };
    let result = prototype.result.as_ref().map_or("void".to_string(), |result| format!("T{}", result.name));
    format!("{result} {side}_callee{}({params})", prototype.number)
}

fn callee(prototype: &Prototype, own: &str) -> String {
    let mut lines = vec![header(prototype, own) + " {"];
    if let ([.., last], variadic @ [_, ..]) = prototype.split_arguments() {
        lines.push(format!("  va_list list; va_start(list, a{});", last.name));
        lines.extend(
            variadic.iter().map(|Item { name, .. }| format!("  T{name} a{name} = va_arg(list, T{name});")),
        );
        lines.push("  va_end(list);".to_string());
    }
    lines.extend(prototype.arguments.iter().map(|Item { name, .. }| format!("  check{name}(&a{name});")));
    lines.extend(prototype.result.iter().map(|result| format!("  return value{};", result.name)));
    lines.join("\n") + "\n}\n"
}

fn caller(prototype: &Prototype, own: &str, other: &str) -> String {
    let arguments: Vec<String> =
        prototype.arguments.iter().map(|item| format!("value{}", item.name)).collect();
    let call = format!("{other}_callee{}({});", prototype.number, arguments.join(", "));
    let body = match &prototype.result {
        Some(Item { name, .. }) => format!("T{name} result = {call} check{name}(&result);"),
        None => call,
    };
    format!("void {own}_caller{}(void) {{ {body} }}\n", prototype.number)
}

/// An item's value, and the function that checks a copy of it.
fn definitions(Item { name, shape }: &Item, random: &mut Rng) -> String {
    let (mut values, mut differences) = (Vec::new(), Vec::new());
    for Leaf { path, ty } in leaves(shape, String::new(), random) {
        let designator = if path.is_empty() { String::new() } else { format!("{path} = ") };
        values.push(designator + &literal(ty, random));
        let lanes =
            (0..ty.lane_count()).map(|lane| if ty.is_vector() { format!("[{lane}]") } else { String::new() });
        differences.extend(lanes.map(|lane| format!("(*copy){path}{lane} != value{name}{path}{lane}")));
    }
    let is_vector = matches!(shape, Shape::Scalar(ty) if ty.is_vector());
    let values = if is_vector { values.concat() } else { format!("{{ {} }}", values.join(", ")) };
    let differences = differences.join(" || ");
    format!(
        "T{name} value{name} = {values};\n\
         __attribute__((noipa)) void check{name}(const T{name} *copy) {{\n\
         if ({differences}) puts(\"wrong {name}\");\n}}\n"
    )
}

/// Of a union, those of one member.
fn leaves(shape: &Shape, path: String, random: &mut Rng) -> Vec<Leaf> {
    match shape {
        &Shape::Scalar(ty) => vec![Leaf { path, ty }],
        Shape::Array { element, count } => {
            (0..*count).flat_map(|index| leaves(element, format!("{path}[{index}]"), random)).collect()
        }
        Shape::Fields { kind, fields } => {
            let member = random.usize(..fields.len());
            let indices = if *kind == Aggregate::Union { member..member + 1 } else { 0..fields.len() };
            indices.flat_map(|index| leaves(&fields[index], format!("{path}.f{index}"), random)).collect()
        }
    }
}

fn literal(ty: Type, random: &mut Rng) -> String {
    let (high, low) = (random.u64(..), random.u64(..));
    match ty {
        Type::I1 => (low & 1).to_string(),
        Type::I128 => format!("(__int128)((unsigned __int128){high:#x} << 64 | {low:#x})"),
        _ if ty.is_vector() => {
            let lanes: Vec<String> = (0..ty.lane_count()).map(|_| literal(ty.lane(), random)).collect();
            format!("{{ {} }}", lanes.join(", "))
        }
        _ if ty.is_float() => format!("0x1.{high:x}{low:x}p3L"),
        _ => format!("({}){low:#x}", scalar_name(ty)),
    }
}
