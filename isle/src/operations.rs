//! Shows Mach's operations to ISLE, from their table.
//!
//! A value is seen as one enum, `Shape`, behind one infallible extractor, so that rules for different
//! operations do not overlap. Each operation has a pattern: its name, the value's type, the attribute if
//! there is one, then the operands, as in `(add ty x y)` and `(icmp ty cond x y)`. `and` is a word of
//! ISLE, so the bitwise operations are `band`, `bor` and `bxor`.

use nilas_ir::{Attribute, FloatCond, IntCond, Op, Type, Update};
use std::fmt::Debug;
use strum::IntoEnumIterator;

const OPERANDS: [&str; 3] = ["a", "b", "c"];

/// How a pattern reads an attribute.
struct Reader {
    /// An extractor of `prelude.isle`.
    extractor: &'static str,
    ty: &'static str,
}

pub fn isle() -> String {
    let fields = "(ty Type) (a Value) (b Value) (c Value) (this Value)";
    let variants: String = Op::iter().map(|op| format!("({op:?} {fields})\n")).collect();
    let constants: String =
        types().map(|name| format!("(extern const ${} Type)\n", name.to_uppercase())).collect();
    format!("(type Shape extern (enum\n{variants}))\n{constants}")
        + &keywords::<Op>("Op")
        + &keywords::<IntCond>("IntCond")
        + &keywords::<FloatCond>("FloatCond")
        + &keywords::<Update>("Update")
        + &Op::iter().map(pattern).collect::<String>()
}

pub fn rust() -> String {
    // The variants are alike, so that building one is a plain copy.
    let fields = "{ ty: Type, a: Value, b: Value, c: Value, this: Value }";
    let variants: String = Op::iter().map(|op| format!("{op:?} {fields},\n")).collect();
    let arms: String =
        Op::iter().map(|op| format!("Op::{op:?} => Shape::{op:?} {{ ty, a, b, c, this }},\n")).collect();
    let constants: String =
        types().map(|name| format!("const {0}: Type = Type::{0};\n", name.to_uppercase())).collect();
    format!(
        "#[derive(Clone, Copy)] #[repr(u8)] pub enum Shape {{\n{variants}}}
         #[inline] fn shape_of(inst: &nilas_ir::Inst, this: Value) -> Shape {{
             let (ty, [a, b, c]) = (inst.ty, inst.args);
             match inst.op {{\n{arms}}}
         }}\n{constants}"
    )
}

fn types() -> impl Iterator<Item = &'static str> {
    Type::built_in().filter_map(Type::scalar_name)
}

fn keywords<T: IntoEnumIterator + Debug>(name: &str) -> String {
    let variants: String = T::iter().map(|variant| format!(" {variant:?}")).collect();
    format!("(type {name} extern (enum{variants}))\n")
}

fn pattern(op: Op) -> String {
    let name = match op {
        Op::And | Op::Or | Op::Xor => format!("b{}", op.info().name),
        _ => op.info().name.into(),
    };
    let count = op.info().operands.len();
    let (mut types, mut names, mut this) = (String::from("Type"), String::from("ty"), String::from("_"));
    if let Some(Reader { extractor, ty }) = reader(op) {
        types += &format!(" {ty}");
        names += " attribute";
        this = format!("({extractor} attribute)");
    }
    for operand in &OPERANDS[..count] {
        types += " Value";
        names += &format!(" {operand}");
    }
    let fields = OPERANDS[..count].join(" ") + &" _".repeat(OPERANDS.len() - count);
    format!(
        "(decl {name} ({types}) Value)\n(extractor ({name} {names}) (shape (Shape.{op:?} ty {fields} {this})))\n"
    )
}

/// Attributes that only index a table are left to Rust.
fn reader(op: Op) -> Option<Reader> {
    let (extractor, ty) = match op.info().attribute {
        Attribute::Bits if op == Op::Int => ("signed_attribute", "i128"),
        Attribute::Bits => ("bits_attribute", "u128"),
        Attribute::Number => ("number_attribute", "i64"),
        Attribute::Symbol => ("symbol_attribute", "Symbol"),
        Attribute::IntCond => ("int_cond_attribute", "IntCond"),
        Attribute::FloatCond => ("float_cond_attribute", "FloatCond"),
        Attribute::Access => ("access_attribute", "Access"),
        _ => return None,
    };
    Some(Reader { extractor, ty })
}
